//! Events as RFC 5424 has them, in UDP (RFC 5426) or in TCP with octet counting (RFC 6587).

use std::io::{self, ErrorKind, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs, UdpSocket};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use lomos_config::Syslog as Server;

use super::Event;
use crate::bridge::threads::lock;
use crate::text::utc;

/// The id of our structured data. LoMoS has no enterprise number, and this is RFC 5612's for examples.
const DATA_ID: &str = "lomos@32473";
/// The longest that a server may take to connect or to acknowledge.
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY: Duration = Duration::from_secs(1);
/// The most characters of a message or a field. A datagram that is too long could never be sent.
const MAX_TEXT: usize = 1500;

/// Where events are to go, and why they cannot, while that is so.
#[derive(Default)]
pub(super) struct Target {
    pub(super) server: Option<Server>,
    pub(super) error: Option<String>,
}

pub(super) struct Syslog {
    host_name: String,
    link: Option<(Server, Link)>,
}

enum Link {
    Udp(UdpSocket, SocketAddr),
    Tcp(TcpStream),
}

impl Syslog {
    pub(super) fn new() -> Self {
        let name = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .replace(|c: char| !c.is_ascii_graphic(), "");
        Self { host_name: if name.is_empty() { "-".into() } else { name }, link: None }
    }

    /// Tries until the event has been sent, or there is no server any more.
    pub(super) fn deliver(&mut self, event: &Event, target: &Mutex<Target>) {
        let current = || lock(target).server.clone();
        while let Some(server) = current() {
            let outcome = self.send(&server, &format(event, server.facility, &self.host_name));
            let Server { host, port, .. } = &server;
            let describe = |cause| format!("events cannot be sent to {host}, port {port}: {cause}");
            let mut target = lock(target);
            if target.server.as_ref() == Some(&server) {
                target.error = outcome.as_ref().err().map(describe);
            }
            drop(target);
            match outcome {
                Ok(()) => return,
                Err(_) => std::thread::sleep(RETRY),
            }
        }
        self.link = None;
    }

    fn send(&mut self, server: &Server, message: &str) -> io::Result<()> {
        let open = self.link.take().filter(|(to, link)| to == server && link.is_open());
        let mut link = open.map_or_else(|| Link::connect(server), |(_, link)| Ok(link))?;
        match &mut link {
            Link::Udp(socket, server) => _ = socket.send_to(message.as_bytes(), *server)?,
            Link::Tcp(stream) => {
                stream.write_all(format!("{} {message}", message.len()).as_bytes())?;
                await_acknowledgement(stream)?;
            }
        }
        self.link = Some((server.clone(), link));
        Ok(())
    }
}

impl Link {
    fn connect(server: &Server) -> io::Result<Self> {
        let mut outcome = Err(ErrorKind::AddrNotAvailable.into());
        for address in (&server.host[..], server.port).to_socket_addrs()? {
            outcome = outcome.or_else(|_| Self::to(address, server.is_tcp));
        }
        outcome
    }

    fn to(server: SocketAddr, is_tcp: bool) -> io::Result<Self> {
        if is_tcp {
            let stream = TcpStream::connect_timeout(&server, PATIENCE)?;
            stream.set_write_timeout(Some(PATIENCE))?;
            return Ok(Self::Tcp(stream));
        }
        let socket = match server {
            SocketAddr::V4(_) => UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)),
            SocketAddr::V6(_) => UdpSocket::bind((Ipv6Addr::UNSPECIFIED, 0)),
        };
        Ok(Self::Udp(socket?, server))
    }

    /// The first write to a server that has hung up succeeds, and would be lost.
    fn is_open(&self) -> bool {
        let Self::Tcp(stream) = self else { return true };
        let received = rustix::net::recv(stream, &mut [0; 64], rustix::net::RecvFlags::DONTWAIT);
        matches!(received, Err(rustix::io::Errno::WOULDBLOCK) | Ok((1.., _)))
    }
}

/// A write succeeds long after the path has died, so only this shows that the server has an event.
fn await_acknowledgement(stream: &TcpStream) -> io::Result<()> {
    let began = Instant::now();
    while lomos_link::tcp::unacknowledged(stream)? > 0 {
        if began.elapsed() > PATIENCE {
            // Closed with a reset, so that the kernel does not deliver a second copy later.
            rustix::net::sockopt::set_socket_linger(stream, Some(Duration::ZERO))?;
            return Err(ErrorKind::TimedOut.into());
        }
        std::thread::sleep(began.elapsed() / 2 + Duration::from_micros(200));
    }
    Ok(())
}

fn format(event: &Event, facility: u8, host_name: &str) -> String {
    let cut = |text: &str| text.chars().take(MAX_TEXT).collect::<String>();
    let escape = |text| cut(text).replace('\\', r"\\").replace('"', r#"\""#).replace(']', r"\]");
    let fields =
        event.fields.iter().map(|(field, value)| format!(" {field}=\"{}\"", escape(value)));
    format!(
        "<{}>1 {} {host_name} lomos {} {} [{DATA_ID}{}] {}",
        8 * facility + event.severity as u8,
        utc(event.time),
        std::process::id(),
        event.name,
        fields.collect::<String>(),
        cut(&event.message)
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::bridge::log::Kind;

    #[test]
    fn text_from_the_wire_stays_inside_its_field_and_its_line() {
        let mut event = Event::new(Kind::FrameRefused, "a\nb").with("stream", "x\"] \\y\n");
        event.time = Duration::from_millis(1500);
        let pid = std::process::id();
        let expected = format!(
            r#"<132>1 1970-01-01T00:00:01.500Z box lomos {pid} frame-refused [lomos@32473 stream="x\"\] \\y\\n"] a\nb"#
        );
        assert_eq!(format(&event, 16, "box"), expected);
    }
}
