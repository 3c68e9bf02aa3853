//! Events with their fields, by journald's native protocol.

use std::env;
use std::os::unix::net::UnixDatagram;

use super::Event;

const SOCKET: &str = "/run/systemd/journal/socket";

pub(super) struct Journald(UnixDatagram);

impl Journald {
    /// `None` unless standard error leads to journald, as systemd then says in `JOURNAL_STREAM`.
    pub(super) fn behind_standard_error() -> Option<Self> {
        let file = rustix::fs::fstat(std::io::stderr()).ok()?;
        let is_behind =
            env::var("JOURNAL_STREAM").ok()? == format!("{}:{}", file.st_dev, file.st_ino);
        is_behind.then(UnixDatagram::unbound)?.ok().map(Self)
    }

    /// Returns whether journald has taken it.
    pub(super) fn send(&self, event: &Event) -> bool {
        // No text of an event has a line feed, so none can start a field of its own.
        let mut entry = format!(
            "MESSAGE={}\nPRIORITY={}\nSYSLOG_IDENTIFIER=lomos\nLOMOS_EVENT={}\n",
            event.message, event.severity as u8, event.name
        );
        for (field, value) in &event.fields {
            entry += &format!("LOMOS_{}={value}\n", field.to_uppercase());
        }
        self.0.send_to(entry.as_bytes(), SOCKET).is_ok()
    }
}
