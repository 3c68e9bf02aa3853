//! A client that signs and a server that verifies, over TCP.
//!
//! Each request is a kind (1 byte), a length (4) and a body, and is answered by one byte: 1 for
//! accepted. The first names the format version, the scheme and the job. Keys cross the connection
//! in the clear; they are made for this measurement and protect nothing.

use std::io::{BufReader, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use lomos_meter::{Samples, time};
use serde::{Deserialize, Serialize};

use crate::measure::{MESSAGES, Source};
use crate::scheme::Message;
use crate::{Job, files, schemes};

const VERSION: u32 = 1;
const HELLO: u8 = b'H';
const ANNOUNCEMENT: u8 = b'A';
const MESSAGE: u8 = b'M';
/// Well above the longest request, which is a hash list's announcement.
const MAX_BODY: usize = 1 << 20;
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct Hello {
    version: u32,
    scheme: String,
    job: Job,
    key: Vec<u8>,
}

fn tune(stream: &TcpStream) -> Result<()> {
    stream.set_nodelay(true)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    Ok(stream.set_write_timeout(Some(PATIENCE))?)
}

/// Serves one client after another, until the process ends.
pub fn serve(listener: &TcpListener) -> Result<()> {
    loop {
        let (stream, client) = listener.accept()?;
        if let Err(error) = answer(&stream) {
            files::note(&format!("{client}: {error:#}"));
        }
    }
}

/// Serves one client until it hangs up.
pub fn answer(mut stream: &TcpStream) -> Result<()> {
    tune(stream)?;
    let mut reader = BufReader::with_capacity(1 << 16, stream);
    let mut body = Vec::new();
    let mut receiver = None;
    loop {
        let mut head = [0; 5];
        match reader.read_exact(&mut head) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            result => result?,
        }
        let [kind, len @ ..] = head;
        let len = u32::from_be_bytes(len) as usize;
        ensure!(len <= MAX_BODY, "a request of {len} bytes is too long");
        body.resize(len, 0);
        reader.read_exact(&mut body)?;
        let accepted = match (kind, &mut receiver) {
            (HELLO, None) => {
                let hello: Hello = serde_json::from_slice(&body)?;
                ensure!(hello.version == VERSION, "unknown format version {}", hello.version);
                hello.job.check()?;
                let verifier = schemes::find(&hello.scheme)?.verifier(&hello.job, &hello.key)?;
                receiver = Some((verifier, hello.job.message_bytes()));
                true
            }
            (ANNOUNCEMENT, Some((verifier, _))) => verifier.accept(&body).is_ok(),
            (MESSAGE, Some((verifier, len))) => {
                let (tick, rest) = body.split_first_chunk().context("the request is cut short")?;
                let (bytes, tag) =
                    rest.split_at_checked(*len).context("the message is cut short")?;
                verifier.verify(Message { bytes, tick: u16::from_be_bytes(*tick).into() }, tag)
            }
            _ => bail!("a request of kind {kind} is out of place"),
        };
        stream.write_all(&[accepted.into()])?;
    }
}

/// A connection to a server that holds a receiver.
pub struct Client {
    stream: TcpStream,
    request: Vec<u8>,
}

impl Client {
    /// Connects, and gives the server the key and the current session of `source`.
    pub fn connect(server: SocketAddr, scheme: &str, job: &Job, source: &Source) -> Result<Self> {
        let stream = TcpStream::connect_timeout(&server, PATIENCE)
            .with_context(|| format!("cannot connect to {server}"))?;
        tune(&stream)?;
        let mut client = Self { stream, request: Vec::new() };
        let key = source.signer.receiver_key();
        let hello = Hello { version: VERSION, scheme: scheme.into(), job: *job, key };
        ensure!(client.ask(HELLO, &[&serde_json::to_vec(&hello)?])?, "the server refused the key");
        client.announce(source)?;
        Ok(client)
    }

    fn announce(&mut self, source: &Source) -> Result<()> {
        let accepted = self.ask(ANNOUNCEMENT, &[&source.session.announcement])?;
        accepted.then_some(()).context("the server refused an announcement")
    }

    /// Whether the server accepts `message` with `tag`.
    pub fn send(&mut self, message: Message<'_>, tag: &[u8]) -> Result<bool> {
        // Only sessions far shorter than 65,536 messages care for the tick.
        self.ask(MESSAGE, &[&(message.tick as u16).to_be_bytes(), message.bytes, tag])
    }

    fn ask(&mut self, kind: u8, parts: &[&[u8]]) -> Result<bool> {
        let len: usize = parts.iter().map(|part| part.len()).sum();
        self.request.clear();
        self.request.push(kind);
        self.request.extend((len as u32).to_be_bytes());
        parts.iter().for_each(|part| self.request.extend_from_slice(part));
        self.stream.write_all(&self.request)?;
        let mut answer = [0];
        self.stream.read_exact(&mut answer).context("the server gave no answer")?;
        Ok(answer == [1])
    }

    /// Times signing, sending, verifying and the answer together, for about `time_allowed`.
    /// Offline work is left out. Returns the 0th to the 100th percentile.
    pub fn measure(&mut self, source: &mut Source, time_allowed: Duration) -> Result<Vec<f64>> {
        let start = Instant::now();
        let mut trips = Samples::default();
        while trips.0.len() < MESSAGES.start
            || (trips.0.len() < MESSAGES.end && start.elapsed() < time_allowed)
        {
            if source.is_due() {
                source.prepare()?;
                self.announce(source)?;
            }
            let signing = source.sign()?;
            let (accepted, rest) = time(|| self.send(source.message(), &source.tag));
            ensure!(accepted?, "the server refused a genuine message");
            trips.push(signing + rest);
        }
        Ok((0..=100).map(|percent| trips.quantile(f64::from(percent) / 100.0)).collect())
    }
}
