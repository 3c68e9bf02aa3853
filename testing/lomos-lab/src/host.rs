//! Network namespaces, and the cables and switches between them.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::{process, thread};

/// A network namespace of its own. It sends nothing unasked: IPv6 gives it no address by itself.
pub struct Host {
    name: String,
}

impl Host {
    /// Makes the namespace.
    #[expect(clippy::new_without_default, reason = "it changes the system")]
    pub fn new() -> Self {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("lomos-{}-{}", process::id(), COUNT.fetch_add(1, Relaxed));
        assert!(Command::new("ip").args(["netns", "add", &name]).status().unwrap().success());
        let host = Self { name };
        host.set("ipv6/conf/default/addr_gen_mode", "1");
        host.set("ipv6/conf/default/accept_dad", "0");
        host.ip("link set lo up");
        host
    }

    /// Runs `ip` commands here, one a line, and returns what they print.
    pub fn ip(&self, commands: &str) -> String {
        let mut ip = Command::new("ip");
        let mut ip = ip
            .args(["-n", &self.name, "-batch", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        writeln!(ip.stdin.take().unwrap(), "{commands}").unwrap();
        let output = ip.wait_with_output().unwrap();
        assert!(output.status.success(), "ip {commands}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Sets one of this namespace's kernel settings, below `/proc/sys/net`.
    pub fn set(&self, setting: &str, value: &str) {
        self.inside(|| fs::write(format!("/proc/sys/net/{setting}"), value).unwrap());
    }

    /// Makes an interface as slow as a real link of so many Mbit/s, with Linux's three bands of
    /// priority in front of it.
    pub fn limit_rate(&self, interface: &str, megabits: u32) {
        // The overhead is Ethernet's preamble, FCS and gap.
        let shaper =
            format!("root handle 1: tbf rate {megabits}mbit burst 4k limit 4k overhead 24");
        for rule in [&shaper, "parent 1:1 pfifo_fast"] {
            self.run("tc", &format!("qdisc replace dev {interface} {rule}"));
        }
    }

    /// Runs a program here with these arguments, split at spaces, and returns what it prints.
    pub fn run(&self, program: &str, arguments: &str) -> String {
        let output = self.command(program).args(arguments.split(' ')).output().unwrap();
        let error = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{program} {arguments}: {error}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Joins a new interface here to a new one of `other`.
    pub fn cable(&self, interface: &str, other: &Self, its_interface: &str) {
        self.ip(&format!(
            "link add {interface} up type veth peer name {its_interface} netns {}",
            other.name
        ));
        other.ip(&format!("link set {its_interface} up"));
    }

    /// Moves an interface from here to `other`.
    pub fn hand_over(&self, interface: &str, other: &Self) {
        self.ip(&format!("link set {interface} netns {}", other.name));
    }

    /// A command that runs here, as the very process that is started.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new("ip");
        command.args(["netns", "exec", &self.name]).arg(program);
        command
    }

    /// What a bridge here answers at `/metrics` of this address, without the HTTP header.
    pub fn metrics(&self, address: &str) -> io::Result<String> {
        let mut client = self.inside(|| TcpStream::connect(address))?;
        client.write_all(b"GET /metrics HTTP/1.1\r\n\r\n")?;
        Ok(io::read_to_string(client)?.split_once("\r\n\r\n").unwrap().1.into())
    }

    /// Runs `act` on a thread in this namespace. Sockets that it opens stay here.
    pub fn inside<T: Send>(&self, act: impl FnOnce() -> T + Send) -> T {
        let namespace = File::open(format!("/run/netns/{}", self.name)).unwrap();
        let enter = || {
            lomos_link::process::enter_network(namespace.as_fd()).unwrap();
            act()
        };
        thread::scope(|scope| scope.spawn(enter).join().unwrap())
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        _ = Command::new("ip").args(["netns", "delete", &self.name]).status();
    }
}

/// A Linux bridge that floods multicast, as a plain substation switch does.
pub struct Switch {
    host: Host,
    ports: AtomicU32,
}

impl Switch {
    /// A switch with no ports.
    #[expect(clippy::new_without_default, reason = "it changes the system")]
    pub fn new() -> Self {
        let host = Host::new();
        host.ip("link add switch up type bridge mcast_snooping 0 forward_delay 0");
        Self { host, ports: AtomicU32::new(0) }
    }

    /// Gives `host` a new interface on this switch, and waits until the switch forwards for it.
    pub fn plug(&self, host: &Host, interface: &str) {
        let port = format!("port{}", self.ports.fetch_add(1, Relaxed));
        self.host.cable(&port, host, interface);
        self.host.ip(&format!("link set {port} master switch"));
        assert!(crate::eventually(|| self
            .host
            .ip(&format!("link show {port}"))
            .contains("state UP")));
    }

    /// Makes the switch lose one in `one_in` of the frames with this EtherType that the first host
    /// sends, or none. It needs nftables.
    pub fn lose(&self, ether_type: u16, one_in: Option<u32>) {
        self.host.run("nft", "flush ruleset");
        if let Some(one_in) = one_in {
            let hook = "type filter hook ingress device port0 priority 0";
            let rule = format!("ether type {ether_type} numgen inc mod {one_in} == 0 drop");
            self.host
                .run("nft", &format!("table netdev loss {{ chain loss {{ {hook}; {rule}; }}; }}"));
        }
    }

    /// A new host with `eth0` on this switch.
    pub fn host(&self) -> Host {
        let host = Host::new();
        self.plug(&host, "eth0");
        host
    }
}
