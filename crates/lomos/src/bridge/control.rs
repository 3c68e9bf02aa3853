//! The Unix socket between a bridge and `lomos status` or `lomos test-mode`: one line of JSON each
//! way. Only the bridge's own user, and root, can open it.

use std::fs;
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::FileTypeExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use lomos_goose::StreamId;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::remote::Remote;
use super::test_modes::User;
use super::threads::spawn;

const VERSION: u32 = 1;
const MAX_REQUEST: u64 = 4096;
/// The longest that test mode can be asked for.
pub const MAX_TEST_MODE: Duration = Duration::from_hours(24);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    /// Answered with a [`Status`](super::status::Status).
    Status,
    /// Answered with the stream's full identity.
    TestMode {
        stream: String,
        duration: Duration,
        /// For the log. Release 0.1 neither sends nor reads it.
        #[serde(default)]
        user: Option<String>,
    },
}

#[derive(Serialize, Deserialize)]
struct Envelope<T> {
    version: u32,
    request: T,
}

/// Asks the bridge that listens at `path`.
pub fn ask<T: DeserializeOwned>(path: &Path, request: Request) -> Result<T> {
    let socket = UnixStream::connect(path).map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => {
            anyhow!("only root and the bridge's user may open {}; try sudo", path.display())
        }
        _ => anyhow!(
            "no bridge answers at {} ({error}); is it running, or does it need --socket?",
            path.display()
        ),
    })?;
    let exchange = || -> Result<Result<T, String>> {
        socket.set_read_timeout(Some(Duration::from_secs(10)))?;
        writeln!(&socket, "{}", serde_json::to_string(&Envelope { version: VERSION, request })?)?;
        Ok(serde_json::from_reader(BufReader::new(&socket))?)
    };
    exchange()
        .with_context(|| format!("the bridge at {} gave no answer", path.display()))?
        .map_err(|error| anyhow!(error))
}

/// Removes its socket when dropped.
pub(super) struct Server {
    listener: UnixListener,
    path: PathBuf,
}

impl Server {
    /// Call this before any thread starts, as it changes the umask for a moment.
    pub(super) fn bind(path: &Path) -> Result<Self> {
        if fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket()) {
            match UnixStream::connect(path) {
                Err(error) if error.kind() == ErrorKind::ConnectionRefused => {
                    _ = fs::remove_file(path)
                }
                _ => bail!("another bridge has {}", path.display()),
            }
        }
        let listener = lomos_link::process::privately(|| {
            path.parent()
                .into_iter()
                .try_for_each(fs::create_dir_all)
                .and_then(|()| UnixListener::bind(path))
        });
        Ok(Self {
            listener: listener.with_context(|| format!("cannot listen at {}", path.display()))?,
            path: path.into(),
        })
    }

    pub(super) fn serve(&self, remote: Remote) -> Result<()> {
        let listener = self.listener.try_clone()?;
        spawn("control", move || {
            for client in listener.incoming() {
                match client {
                    Ok(client) => _ = attend(&client, &remote),
                    Err(_) => std::thread::sleep(Duration::from_millis(100)),
                }
            }
        })
        .map(drop)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

fn attend(mut client: &UnixStream, remote: &Remote) -> Result<()> {
    client.set_read_timeout(Some(Duration::from_secs(1)))?;
    client.set_write_timeout(Some(Duration::from_secs(2)))?;
    let mut line = String::new();
    BufReader::new(client.take(MAX_REQUEST)).read_line(&mut line)?;
    let uid = rustix::net::sockopt::socket_peercred(client)?.uid.as_raw();
    let answer = answer(&line, uid, remote).map_err(|error| format!("{error:#}"));
    Ok(client.write_all(&serde_json::to_vec(&answer)?)?)
}

fn answer(line: &str, uid: u32, remote: &Remote) -> Result<serde_json::Value> {
    let envelope = serde_json::from_str::<Envelope<Request>>(line)
        .ok()
        .filter(|envelope| envelope.version == VERSION);
    match envelope.context("the bridge does not know this request; is it another release?")?.request
    {
        Request::Status => Ok(serde_json::to_value(remote.status()?)?),
        Request::TestMode { stream, duration, user } => {
            let duration = duration.min(MAX_TEST_MODE);
            let stream = find(&stream, remote)?;
            if !remote.call(move |engine| engine.test_mode(&stream, duration))? {
                bail!("{stream} is not in the configuration, and has never been verified");
            }
            let state = &remote.state;
            state.test_modes.set(stream, duration, &User { uid, name: user }, &state.log);
            Ok(stream.to_string().into())
        }
    }
}

/// The one subscribed stream that has this label, identity or name.
fn find(text: &str, remote: &Remote) -> Result<StreamId> {
    let snapshot = remote.snapshot()?;
    let labelled: Vec<_> = remote
        .state
        .settings()
        .listed()
        .filter(|(_, stream)| stream.label.as_deref() == Some(text))
        .map(|(_, stream)| stream.id)
        .collect();
    let matching = |is_match: &dyn Fn(&StreamId) -> bool| -> Vec<StreamId> {
        snapshot.subscribed.iter().map(|status| status.stream).filter(is_match).collect()
    };
    let mut found = matching(&|id| labelled.contains(id));
    if found.is_empty() {
        found = matching(&|id| {
            id.to_string() == text || !text.is_empty() && id.name() == text.as_bytes()
        });
    }
    match found[..] {
        [stream] => Ok(stream),
        [] => bail!(
            "the bridge subscribes to no stream {text:?}; `lomos status` lists labels and identities"
        ),
        [first, second, ..] => {
            bail!("{text:?} could be {first} or {second}; give the whole identity")
        }
    }
}
