//! One host's `ip xfrm` input, as a shell script that can be run any number of times.
//!
//! Names from the file appear only in comments, reduced to harmless characters. Keys go to `ip` on
//! standard input, so no process listing shows them.

use std::fmt;

use super::keyring::KeyedGroup;

/// Marks the states and policies that these scripts own.
const MARK: u32 = 61850;
/// By number, as a small host may have no `/etc/protocols`.
const UDP: u8 = 17;

pub struct Script<'a> {
    pub host: &'a str,
    pub groups: &'a [&'a KeyedGroup],
}

impl fmt::Display for Script<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let spis: String =
            self.groups.iter().map(|group| format!("{:#010x} ", group.spi)).collect();
        writeln!(
            f,
            r#"#!/bin/sh
# IPsec multicast for {}, from `lomos scl ipsec` (format 1). Run it as root at every boot.
# SECRET: whoever reads this file can read these groups and impersonate their publishers.
set -eu

# Remove the keys that this host should no longer hold. The others stay in use.
current=' {spis}'
held=$(ip xfrm state list reqid {MARK})
for spi in $(echo "$held" | sed -n 's/.* spi \(0x[0-9a-f]*\) .*/\1/p'); do
    case $current in
    *" $spi "*) ;;
    *) ip xfrm state deleteall proto esp spi "$spi" reqid {MARK} ;;
    esac
done"#,
            comment(self.host)
        )?;
        self.groups.iter().try_for_each(|group| self.group(f, group))
    }
}

impl Script<'_> {
    fn group(&self, f: &mut fmt::Formatter<'_>, group: &KeyedGroup) -> fmt::Result {
        let KeyedGroup { address, spi, key, .. } = group;
        let (any, bits) = if address.is_ipv4() { ("0.0.0.0", 32) } else { ("::", 128) };
        // A sender names its own key, as it may also hold other publishers' for this address.
        let (verb, direction, chosen) = match group.publisher == self.host {
            true => ("Publishes", "out", format!(" spi {spi:#010x}")),
            false => ("Receives", "in", String::new()),
        };
        let blocks: Vec<_> = group.control_blocks.iter().map(|block| comment(block)).collect();
        writeln!(f, "\n# {verb} {} of {}", blocks.join(", "), comment(&group.publisher))?;
        // A unicast address also carries the host's other traffic, so there the port counts too.
        let ports = match address.is_multicast() {
            true => vec![String::new()],
            false => group.ports.iter().map(|port| format!(" dport {port}")).collect(),
        };
        for port in ports {
            writeln!(
                f,
                "ip xfrm policy update src {any}/0 dst {address}/{bits} proto {UDP}{port} \
                 dir {direction} priority {MARK} \\\n    \
                 tmpl src {any} dst {address} proto esp{chosen} reqid {MARK} mode transport"
            )?;
        }
        let id = format!("src {any} dst {address} proto esp spi {spi:#010x}");
        writeln!(
            f,
            "ip xfrm state get {id} >/dev/null 2>&1 || ip -batch - <<'END'\n\
             xfrm state add {id} reqid {MARK} mode transport aead rfc4106(gcm(aes)) 0x{key} 128\n\
             END"
        )
    }
}

fn comment(name: &str) -> String {
    name.replace(|c: char| !c.is_ascii_alphanumeric() && !"_-/".contains(c), "?")
}
