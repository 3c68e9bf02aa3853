//! Evidence: each verified GOOSE state change with its proof and setup, as an ordinary capture.
//!
//! The journal is `PATH` and, before it, `PATH.1`; each takes half of the size limit. An entry is
//! written whole or not at all. A slow, full or broken disk loses entries, never frames.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use lomos_capture::Recorder;
use lomos_goose::StreamId;
use lomos_stream::Verified;
use serde::{Deserialize, Serialize};

use super::log::Log;
use super::worker::Worker;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct JournalCounts {
    pub written: u64,
    pub lost: u64,
}

#[derive(Default)]
struct Counters {
    written: AtomicU64,
    lost: AtomicU64,
}

enum Item {
    /// Capture records.
    Entry(Vec<u8>),
    Flush(mpsc::Sender<()>),
}

pub(super) struct Journal {
    worker: Worker<Item>,
    counters: Arc<Counters>,
    last_st_num: HashMap<StreamId, u64>,
}

impl Journal {
    pub(super) fn open(settings: &lomos_config::Journal, log: Log) -> Result<Self> {
        let path = settings.path.clone();
        let counters = Arc::new(Counters::default());
        let mut store = Store { path: path.clone(), limit: settings.max_size / 2, open: None };
        // Each entry tries again, and raises the alarm if it is lost.
        if let Err(error) = store.file() {
            log.line(format!("error: cannot use {} as the journal: {error}", path.display()));
        }
        let shared = counters.clone();
        let mut is_failing = false;
        let worker = Worker::start("journal", 1024, move |item| match item {
            Item::Flush(done) => _ = done.send(()),
            Item::Entry(entry) => {
                let outcome = store.append(&entry);
                if outcome.is_ok() { &shared.written } else { &shared.lost }.fetch_add(1, Relaxed);
                if let (false, Err(error)) =
                    (std::mem::replace(&mut is_failing, outcome.is_err()), outcome)
                {
                    log.line(format!(
                        "error: the journal {} is losing entries: {error}",
                        path.display()
                    ));
                }
            }
        })?;
        Ok(Self { worker, counters, last_st_num: HashMap::new() })
    }

    /// Called once the message has gone to the device.
    pub(super) fn note(&mut self, verified: &Verified<'_>) {
        let Some(st_num) = verified.message.st_num() else { return };
        if self.last_st_num.insert(*verified.message.stream(), st_num) == Some(st_num) {
            return;
        }
        let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let mut entry = Recorder::resume(Vec::new());
        let mut is_whole = true;
        verified.evidence(|frame| is_whole &= entry.write(time, frame).is_ok());
        if !(is_whole && self.worker.offer(Item::Entry(entry.into_inner()))) {
            self.counters.lost.fetch_add(1, Relaxed);
        }
    }

    pub(super) fn counts(&self) -> JournalCounts {
        JournalCounts {
            written: self.counters.written.load(Relaxed),
            lost: self.counters.lost.load(Relaxed),
        }
    }

    pub(super) fn flush(&self) {
        let (done, written) = mpsc::channel();
        self.worker.offer(Item::Flush(done));
        _ = written.recv_timeout(Duration::from_secs(2));
    }
}

struct Store {
    path: PathBuf,
    limit: u64,
    /// The file, and the length of what is whole in it.
    open: Option<(File, u64)>,
}

impl Store {
    fn append(&mut self, entry: &[u8]) -> io::Result<()> {
        // It may have been moved away as evidence.
        if !self.path.exists() {
            self.open = None;
        }
        let len = self.file()?.1;
        if len > 0 && len + entry.len() as u64 > self.limit {
            let mut older = self.path.clone().into_os_string();
            older.push(".1");
            fs::rename(&self.path, older)?;
            self.open = None;
        }
        let (file, len) = self.file()?;
        let bytes = if *len == 0 { &[&header()?, entry].concat() } else { entry };
        file.write_all_at(bytes, *len)
            .and_then(|()| file.sync_data())
            .inspect_err(|_| _ = file.set_len(*len))?;
        *len += bytes.len() as u64;
        Ok(())
    }

    /// Opens the file if need be, and cuts off a record that a crash has left unfinished.
    fn file(&mut self) -> io::Result<&mut (File, u64)> {
        if let Some(open) = self.open.take() {
            return Ok(self.open.insert(open));
        }
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .mode(0o640)
            .open(&self.path)?;
        let mut len = whole_len(&file)?;
        let header = header()?;
        // With a full disk the header waits for the first entry that can be written.
        if len == 0 && file.write_all_at(&header, 0).is_ok() {
            len = header.len() as u64;
        }
        file.set_len(len)?;
        Ok(self.open.insert((file, len)))
    }
}

fn header() -> io::Result<Vec<u8>> {
    Recorder::new(Vec::new()).map(Recorder::into_inner)
}

/// The length of a journal up to the end of its last whole record. Any other file is an error.
fn whole_len(file: &File) -> io::Result<u64> {
    let size = file.metadata()?.len();
    let header = header()?;
    let mut reader = BufReader::new(file);
    let mut start = Vec::new();
    reader.by_ref().take(header.len() as u64).read_to_end(&mut start)?;
    if !header.starts_with(&start) {
        return Err(io::Error::other("it holds something else; move it away"));
    }
    let mut len = if start == header { header.len() as u64 } else { 0 };
    let mut record = [0; 16];
    while reader.read_exact(&mut record).is_ok() {
        let frame = u32::from_le_bytes([record[8], record[9], record[10], record[11]]);
        if frame == 0 || len + 16 + u64::from(frame) > size {
            break;
        }
        len += 16 + u64::from(frame);
        reader.seek_relative(frame.into())?;
    }
    Ok(len)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn entry(byte: u8) -> Vec<u8> {
        let mut recorder = Recorder::resume(Vec::new());
        recorder.write(0, &[byte; 84]).unwrap();
        recorder.into_inner()
    }

    #[test]
    fn the_journal_stays_within_its_limit_and_keeps_the_newest() {
        let dir = tempfile::tempdir().unwrap();
        let mut store = Store { path: dir.path().join("j.pcap"), limit: 250, open: None };
        (1..=5).for_each(|byte| store.append(&entry(byte)).unwrap());
        let read = |name| fs::read(dir.path().join(name)).unwrap();
        assert_eq!(read("j.pcap.1"), [header().unwrap(), entry(3), entry(4)].concat());
        assert_eq!(read("j.pcap"), [header().unwrap(), entry(5)].concat());
    }

    #[test]
    fn a_torn_record_is_cut_off_and_a_foreign_file_is_left_alone() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("j.pcap");
        fs::write(&path, [&header().unwrap(), &entry(1), &entry(2)[..50]].concat()).unwrap();
        Store { path: path.clone(), limit: 1000, open: None }.append(&entry(3)).unwrap();
        assert_eq!(fs::read(&path).unwrap(), [header().unwrap(), entry(1), entry(3)].concat());

        fs::write(&path, "notes").unwrap();
        assert!(Store { path: path.clone(), limit: 1000, open: None }.append(&entry(4)).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"notes");
    }
}
