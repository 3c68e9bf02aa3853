//! Where a bridge reports: metrics, the journal and syslog.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::Path;

use crate::keys::Files;
use crate::table::Table;
use crate::{Journal, OwnKey, Syslog, units};

const METRICS_PORT: u16 = 9850;
const SYSLOG_PORT: u16 = 514;
/// Where the packaged service has its configuration, and the one folder that it may write to.
const SERVICE_CONFIGURATION: &str = "/etc/lomos";
const SERVICE_STATE: &str = "/var/lib/lomos";
const FACILITIES: [(&str, u8); 12] = [
    ("daemon", 3),
    ("user", 1),
    ("auth", 4),
    ("authpriv", 10),
    ("local0", 16),
    ("local1", 17),
    ("local2", 18),
    ("local3", 19),
    ("local4", 20),
    ("local5", 21),
    ("local6", 22),
    ("local7", 23),
];

pub(crate) fn metrics(table: &Table<'_>) -> Option<SocketAddr> {
    let loopback = |port| SocketAddr::from((Ipv4Addr::LOCALHOST, port));
    let address = |text: &str| {
        let port = text.trim_start_matches("localhost").trim_start_matches(':');
        (text.parse().ok())
            .or_else(|| text.parse().ok().map(|ip| SocketAddr::new(ip, METRICS_PORT)))
            .or_else(|| port.parse().ok().map(loopback))
            .ok_or_else(|| {
                format!("write a port or an address, such as \"127.0.0.1:{METRICS_PORT}\"")
            })
    };
    let listen = table.get("listen").and_then(|value| Some((value, value.parse(address)?)));
    if !table.flag("enabled").unwrap_or(table.exists()) {
        return None;
    }
    let Some((value, address)) = listen else { return Some(loopback(METRICS_PORT)) };
    if !address.ip().is_loopback() {
        value.warn("metrics have no password, and anyone who can reach this address can read them");
    }
    Some(address)
}

pub(crate) fn journal(table: &Table<'_>, files: &Files<'_>, own_key: OwnKey) -> Option<Journal> {
    let size = |text: &str| match units::size(text)? {
        size @ 64_000.. => Ok(size),
        _ => Err("the journal needs at least 64kB".to_owned()),
    };
    let max_size = table.get("max-size").and_then(|value| value.parse(size)).unwrap_or(64_000_000);
    let value =
        table.exists().then(|| table.require("path", "\"/var/lib/lomos/journal.pcap\""))??;
    let path = files.path(value)?;
    // A file that is checked without its key is not on its box.
    if matches!(own_key, OwnKey::Load) {
        obstacle(&path, files).into_iter().for_each(|obstacle| value.warn(obstacle));
    }
    Some(Journal { path, max_size })
}

/// Why a journal could not be written at `path`, if it could not.
fn obstacle(path: &Path, files: &Files<'_>) -> Option<String> {
    let is_for_service = files.folder().is_some_and(|it| it == Path::new(SERVICE_CONFIGURATION));
    let path = &std::path::absolute(path).ok()?;
    if is_for_service && !path.starts_with(SERVICE_STATE) {
        return Some(format!(
            "lomos.service can write only in {SERVICE_STATE}, unless you give it ReadWritePaths="
        ));
    }
    // systemd makes that folder when the service first starts.
    if path.parent().is_some_and(|it| it == Path::new(SERVICE_STATE) && !it.exists()) {
        return None;
    }
    let error = lomos_journal::probe(path).err()?;
    Some(format!("this user cannot write the journal {}: {error}", path.display()))
}

pub(crate) fn syslog(table: &Table<'_>) -> Option<Syslog> {
    let facility =
        table.get("facility").and_then(|value| value.word(&FACILITIES, |(name, _)| name));
    let (_, facility) = facility.unwrap_or(FACILITIES[0]);
    let advice =
        || format!("write a server such as \"udp://192.0.2.5:{SYSLOG_PORT}\" or \"tcp://logs\"");
    table.get("syslog")?.parse(|text| server(text, facility).ok_or_else(advice))
}

fn server(text: &str, facility: u8) -> Option<Syslog> {
    let (scheme, address) = text.split_once("://").unwrap_or(("udp", text));
    let is_tcp = match &scheme.to_ascii_lowercase()[..] {
        "udp" => false,
        "tcp" => true,
        _ => return None,
    };
    let ip = |text: &str| text.trim_matches(['[', ']']).parse::<IpAddr>().ok();
    let (host, port) = match address.rsplit_once(':') {
        Some((host, port)) if ip(address).is_none() => {
            (host, port.parse().ok().filter(|&it| it > 0)?)
        }
        _ => (address, SYSLOG_PORT),
    };
    // A name with no letter is a mistyped address.
    let is_name = host.len() <= 253
        && host.contains(|c: char| c.is_ascii_alphabetic())
        && host.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    let host = ip(host).map(|ip| ip.to_string()).or(is_name.then(|| host.into()))?;
    Some(Syslog { host, port, is_tcp, facility })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_syslog_server_is_a_host_with_an_optional_transport_and_port() {
        let read =
            |text| server(text, 3).map(|it| format!("{} {} {}", it.host, it.port, it.is_tcp));
        assert_eq!(read("192.0.2.5").unwrap(), "192.0.2.5 514 false");
        assert_eq!(read("TCP://logs.example:601").unwrap(), "logs.example 601 true");
        assert_eq!(read("udp://[2001:db8::5]:1514").unwrap(), "2001:db8::5 1514 false");
        assert_eq!(read("2001:db8::5").unwrap(), "2001:db8::5 514 false");
        for wrong in ["", "tls://logs", "logs:0", "logs:x", "/dev/log", "192.0.2.555", "514", "a b"]
        {
            assert_eq!(read(wrong), None, "{wrong}");
        }
    }
}
