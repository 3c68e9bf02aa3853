//! Writes a configuration for a person to finish.

use std::fmt::{self, Formatter, Write};
use std::path::PathBuf;

use lomos_goose::{Kind, StreamId};

use crate::{Construction, Mode, Ports, Published, Settings, Stream, Subscribed, VERSION};

/// A configuration to be written; its `Display` is the file. Key paths are written as given, so
/// they should be absolute or relative to the file.
#[derive(Clone, Debug, PartialEq)]
pub struct Draft {
    /// A comment at the top, of any number of lines.
    pub heading: String,
    /// The two interfaces.
    pub ports: Ports,
    /// The box's private key.
    pub key: Option<PathBuf>,
    /// The mode of unlisted streams.
    pub default_mode: Mode,
    /// UDP ports that carry streams, beyond 102 and 4713.
    pub udp_ports: Vec<u16>,
    /// More settings. They take the place of any above.
    pub settings: Settings,
    /// The streams to sign.
    pub publish: Vec<Published>,
    /// The streams to verify.
    pub subscribe: Vec<Subscribed<PathBuf>>,
}

impl Default for Draft {
    /// No streams, on `eth0` and `eth1`, in the mode that blocks nothing.
    fn default() -> Self {
        Self {
            heading: String::new(),
            ports: Ports::new("eth0", "eth1"),
            key: None,
            default_mode: Mode::Monitor,
            udp_ports: Vec::new(),
            settings: Settings::default(),
            publish: Vec::new(),
            subscribe: Vec::new(),
        }
    }
}

impl fmt::Display for Draft {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        for line in self.heading.lines() {
            let line: String = line.chars().map(|c| if is_plain(c) { c } else { '?' }).collect();
            writeln!(f, "{}", format!("# {line}").trim_end())?;
        }
        self.all_settings().fmt(f)?;
        for entry in &self.publish {
            write!(f, "\n[[publish]]\n{}", entry.stream.to_toml())?;
            write_construction(f, entry.construction)?;
            let usual = Published::from(entry.stream.clone());
            if entry.placement != usual.placement {
                writeln!(f, "placement = \"{}\"", entry.placement)?;
            }
        }
        for entry in &self.subscribe {
            write!(f, "\n[[subscribe]]\n{}", entry.stream.to_toml())?;
            write_construction(f, entry.construction)?;
            writeln!(f, "mode = \"{}\"", entry.mode)?;
            if !entry.keys.is_empty() || entry.signers.is_empty() {
                let keys = entry.keys.iter().map(|key| key.to_string_lossy());
                writeln!(f, "keys = {}", quoted_list(keys))?;
            }
            if !entry.signers.is_empty() {
                writeln!(f, "signers = {}", quoted_list(&entry.signers))?;
            }
        }
        Ok(())
    }
}

impl Draft {
    fn all_settings(&self) -> Settings {
        let mut all = Settings::default();
        all.set("", "version", VERSION);
        if let Some(key) = &self.key {
            all.set("", "key", quoted(&key.to_string_lossy()));
        }
        let mode = self.default_mode;
        all.set("", "default-mode", format!("\"{mode}\" # for streams that are not listed"));
        set_ports(&mut all, &self.ports);
        if !self.udp_ports.is_empty() {
            all.set("udp", "ports", format!("{:?}", self.udp_ports));
        }
        all.overlay(&self.settings);
        all
    }
}

fn set_ports(all: &mut Settings, ports: &Ports) {
    let usual = Ports::new("", "");
    let mut set = |key, value: String| all.set("ports", key, value);
    set("device", format!("{} # toward the relay or merging unit", quoted(&ports.device)));
    set("network", format!("{} # toward the switch", quoted(&ports.network)));
    set("speed", format!("\"{}Mbit/s\"", ports.speed as f64 / 1e6));
    if ports.mtu != usual.mtu {
        set("mtu", ports.mtu.to_string());
    }
    for (name, value, default) in [
        ("propagate-link-loss", ports.propagate_link_loss, usual.propagate_link_loss),
        ("leave-alone", ports.leave_alone, usual.leave_alone),
        ("transparent-clock", ports.transparent_clock, usual.transparent_clock),
    ] {
        if value != default {
            set(name, value.to_string());
        }
    }
}

fn write_construction(f: &mut Formatter<'_>, construction: Construction) -> fmt::Result {
    if construction == Construction::default() {
        return Ok(());
    }
    writeln!(f, "construction = \"{construction}\"")
}

impl Stream {
    /// The lines of an entry that say what this does.
    pub fn to_toml(&self) -> impl fmt::Display {
        fmt::from_fn(|f| write_stream(f, self))
    }

    /// The value of `other-names`: each name alone, or in a table if more than the name differs.
    pub(crate) fn other_names_to_toml(&self) -> String {
        let each = self.other_names.iter().map(|other| {
            let only_name_differs =
                (other.kind(), other.appid()) == (self.id.kind(), self.id.appid());
            match str::from_utf8(other.name()) {
                Ok(name) if only_name_differs => quoted(name).to_string(),
                _ => format!("{{ {} }}", identity_lines(other).join(", ")),
            }
        });
        format!("[{}]", Vec::from_iter(each).join(", "))
    }
}

fn identity_lines(id: &StreamId) -> Vec<String> {
    let mut lines = vec![
        format!("kind = \"{}\"", id.kind()),
        format!("destination = \"{}\"", id.destination()),
    ];
    if id.kind() == Kind::Synchrophasor {
        lines.push(format!("idcode = {}", id.appid()));
    } else if id.is_encrypted() {
        lines.push("encrypted = true".into());
    } else {
        lines.push(format!("appid = 0x{:04X}", id.appid()));
        lines.push(match str::from_utf8(id.name()) {
            Ok(name) => format!("name = {}", quoted(name)),
            Err(_) => format!("name = {:?}", id.name()),
        });
    }
    lines
}

fn write_stream(f: &mut Formatter<'_>, stream: &Stream) -> fmt::Result {
    if let Some(label) = &stream.label {
        writeln!(f, "label = {}", quoted(label))?;
    }
    writeln!(f, "{}", identity_lines(&stream.id).join("\n"))?;
    if !stream.other_names.is_empty() {
        writeln!(f, "other-names = {}", stream.other_names_to_toml())?;
    }
    let numbers = [
        ("vlan", stream.vlan.map(f64::from)),
        ("priority", stream.priority.map(f64::from)),
        ("rate", stream.rate),
        ("frame-size", stream.frame_size.map(f64::from)),
    ];
    numbers.iter().try_for_each(|(key, number)| match number {
        Some(number) => writeln!(f, "{key} = {number}"),
        None => Ok(()),
    })?;
    if stream.is_idle { writeln!(f, "idle = true") } else { Ok(()) }
}

/// Whether `c` shows as itself in an editor or terminal.
fn is_plain(c: char) -> bool {
    matches!(c, ' '..='~') || c.is_alphanumeric()
}

/// A TOML array of strings, on one line.
pub fn quoted_list(texts: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let each = texts.into_iter().map(|text| quoted(text.as_ref()).to_string());
    format!("[{}]", each.collect::<Vec<_>>().join(", "))
}

/// A TOML string that holds any text on one line.
pub fn quoted(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        f.write_char('"')?;
        text.chars().try_for_each(|c| match c {
            '"' | '\\' => write!(f, "\\{c}"),
            _ if is_plain(c) => f.write_char(c),
            '\0'..='\u{ffff}' => write!(f, "\\u{:04X}", u32::from(c)),
            _ => write!(f, "\\U{:08X}", u32::from(c)),
        })?;
        f.write_char('"')
    })
}
