//! Serving Prometheus metrics over HTTP.

mod page;

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use self::page::render;
use super::log::Kind;
use super::remote::Remote;
use super::threads::spawn;

/// The longest that one client can keep the others waiting, in each direction.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_REQUEST: usize = 8192;
/// How often an address that cannot be had is tried again.
const RETRY: Duration = Duration::from_secs(1);

/// At boot the management port may not have its address yet, so this keeps trying to bind it.
pub(super) fn serve(address: SocketAddr, remote: Remote) -> Result<()> {
    let log = remote.state.log.clone();
    let first = TcpListener::bind(address).inspect_err(|error| {
        let message = format!("warning: cannot serve metrics at {address} yet: {error}");
        log.say(Kind::ListenFailed, message);
    });
    spawn("metrics", move || {
        let listener = first.unwrap_or_else(|_| {
            loop {
                std::thread::sleep(RETRY);
                if let Ok(listener) = TcpListener::bind(address) {
                    log.say(Kind::Listening, format!("serving metrics at {address}"));
                    break listener;
                }
            }
        });
        for client in listener.incoming() {
            _ = client.map(|client| attend(client, &remote));
            // Each scrape takes a moment of the frame thread, so their rate is bounded.
            std::thread::sleep(Duration::from_millis(50));
        }
    })
    .map(drop)
}

fn attend(mut client: TcpStream, remote: &Remote) -> Result<()> {
    let started = Instant::now();
    let mut request = Vec::new();
    let mut chunk = [0; 1024];
    while !request.ends_with(b"\r\n\r\n") && !request.ends_with(b"\n\n") {
        client.set_read_timeout(Some(PATIENCE.saturating_sub(started.elapsed())))?;
        match client.read(&mut chunk)? {
            len @ 1.. if request.len() < MAX_REQUEST => request.extend(&chunk[..len]),
            _ => bail!("not a request"),
        }
    }
    let (code, body) = match request.strip_prefix(b"GET /metrics") {
        Some([b' ' | b'?', ..]) => ("200 OK", render(&remote.status()?)),
        _ => ("404 Not Found", "Metrics are at /metrics\n".into()),
    };
    client.set_write_timeout(Some(PATIENCE))?;
    let head = format!(
        "HTTP/1.1 {code}\r\nContent-Type: text/plain; version=0.0.4; charset=utf-8\r\nConnection: close"
    );
    Ok(client
        .write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())?)
}
