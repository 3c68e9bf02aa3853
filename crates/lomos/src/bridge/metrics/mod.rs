//! Serving Prometheus metrics over HTTP.

mod page;

use std::io::{self, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use self::page::render;
use super::log::Kind;
use super::remote::Remote;
use super::threads::{lock, spawn};

/// The longest that one client can keep the others waiting, in each direction.
const PATIENCE: Duration = Duration::from_secs(2);
const MAX_REQUEST: usize = 8192;
/// How often an address that cannot be had is tried again.
const RETRY: Duration = Duration::from_secs(1);

/// Serves at one address, which a reload may change.
pub(super) struct Server {
    remote: Remote,
    endpoint: Option<Arc<Endpoint>>,
}

struct Endpoint {
    address: SocketAddr,
    is_closed: AtomicBool,
    /// A second handle to the listener, by which it is shut down.
    listener: Mutex<Option<TcpListener>>,
}

impl Server {
    pub(super) fn new(remote: Remote) -> Self {
        Self { remote, endpoint: None }
    }

    /// At boot the management port may not have its address yet, so this keeps trying to bind it.
    pub(super) fn listen(&mut self, address: Option<SocketAddr>) -> Result<()> {
        if self.endpoint.as_ref().map(|endpoint| endpoint.address) == address {
            return Ok(());
        }
        self.endpoint.take().into_iter().for_each(|endpoint| endpoint.close());
        let Some(address) = address else { return Ok(()) };
        let endpoint =
            Arc::new(Endpoint { address, is_closed: false.into(), listener: None.into() });
        let remote = self.remote.clone();
        let first = endpoint.bind().inspect_err(|error| {
            let message = format!("warning: cannot serve metrics at {address} yet: {error}");
            remote.state.log.say(Kind::ListenFailed, message);
        });
        let own = endpoint.clone();
        spawn("metrics", move || own.serve(first.ok(), &remote))?;
        self.endpoint = Some(endpoint);
        Ok(())
    }
}

impl Endpoint {
    fn bind(&self) -> io::Result<TcpListener> {
        let mut handle = lock(&self.listener);
        if self.is_closed.load(SeqCst) {
            return Err(io::ErrorKind::NotConnected.into());
        }
        let listener = TcpListener::bind(self.address)?;
        *handle = Some(listener.try_clone()?);
        Ok(listener)
    }

    /// Frees the port at once, and ends a wait for a client.
    fn close(&self) {
        self.is_closed.store(true, SeqCst);
        if let Some(listener) = lock(&self.listener).take() {
            _ = rustix::net::shutdown(listener, rustix::net::Shutdown::Both);
        }
    }

    fn serve(&self, mut listener: Option<TcpListener>, remote: &Remote) {
        while !self.is_closed.load(SeqCst) {
            if let Some(listener) = &listener {
                _ = listener.accept().map(|(client, _)| attend(client, remote));
                // Each scrape takes a moment of the frame thread, so their rate is bounded.
                std::thread::sleep(Duration::from_millis(50));
                continue;
            }
            std::thread::sleep(RETRY);
            listener = self.bind().ok();
            if listener.is_some() {
                let message = format!("serving metrics at {}", self.address);
                remote.state.log.say(Kind::Listening, message);
            }
        }
    }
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
