//! Writing one series. An entry is written whole or not at all, and a file that someone moves,
//! replaces or truncates is started afresh.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use same_file::Handle;

use crate::Series;

/// The two files of one series.
#[derive(Debug)]
pub struct Store {
    series: Series,
    older: PathBuf,
    newer: PathBuf,
    limit: u64,
    open: Option<Open>,
}

#[derive(Debug)]
struct Open {
    file: Handle,
    /// The length of what is whole in it.
    len: u64,
}

impl Store {
    /// A series of the journal at `path`, which may take `max_size` bytes in all. It opens nothing.
    pub fn new(series: Series, path: &Path, max_size: u64) -> Self {
        let [older, newer] = series.files(path);
        Self { series, older, newer, limit: series.file_limit(max_size), open: None }
    }

    /// The file that it writes to.
    pub fn path(&self) -> &Path {
        &self.newer
    }

    /// Adds whole records. With none, it only makes sure that the file is there and sound.
    pub fn append(&mut self, records: &[u8]) -> io::Result<()> {
        let header = self.series.header()?;
        let mut open = match self.open.take() {
            Some(open) if self.is_as_left(&open) => open,
            _ => self.reopen()?,
        };
        if open.len > header.len() as u64
            && !records.is_empty()
            && open.len + records.len() as u64 > self.limit
        {
            fs::rename(&self.newer, &self.older)?;
            open = self.reopen()?;
        }
        let outcome = open.append(&header, records);
        self.open = Some(open);
        outcome
    }

    /// Whether its name still leads to it, and nobody has changed its length.
    fn is_as_left(&self, open: &Open) -> bool {
        // Opening anything but a file could block.
        self.newer.is_file()
            && Handle::from_path(&self.newer).is_ok_and(|named| named == open.file)
            && open.size().is_ok_and(|size| size == open.len)
    }

    /// Opens the file, and cuts off a record that a crash has left unfinished.
    fn reopen(&self) -> io::Result<Open> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o640);
        let file = options.read(true).append(true).create(true).open(&self.newer)?;
        let len = whole_len(&file, self.series)?;
        file.set_len(len)?;
        Ok(Open { file: Handle::from_file(file)?, len })
    }
}

impl Open {
    fn size(&self) -> io::Result<u64> {
        Ok(self.file.as_file().metadata()?.len())
    }

    fn append(&mut self, header: &[u8], records: &[u8]) -> io::Result<()> {
        let bytes = if self.len == 0 { &[header, records].concat() } else { records };
        let mut file = self.file.as_file();
        let outcome = file.write_all(bytes).and_then(|()| file.sync_data());
        // It was truncated a moment ago, so these records may stand where its header should.
        if self.size()? < self.len + if outcome.is_ok() { bytes.len() as u64 } else { 0 } {
            file.set_len(0)?;
            return match std::mem::take(&mut self.len) {
                0 => Err(io::Error::other("it does not keep what is written to it")),
                _ => self.append(header, records),
            };
        }
        match outcome {
            Ok(()) => self.len += bytes.len() as u64,
            Err(_) => _ = file.set_len(self.len),
        }
        outcome
    }
}

/// Checks that this user could keep a journal at `path`, and changes nothing.
pub fn probe(path: &Path) -> io::Result<()> {
    match File::options().read(true).append(true).open(path) {
        Ok(file) => _ = has_header(&file, &mut &file, Series::Verified)?,
        Err(error) if error.kind() == ErrorKind::NotFound => {}
        Err(error) => return Err(error),
    }
    // The journal makes new files beside its first.
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty());
    let made = tempfile::tempfile_in(folder.unwrap_or(Path::new(".")));
    made.map(drop).map_err(|error| {
        io::Error::other(format!("its folder takes no new file: {}", error.kind()))
    })
}

/// Reads the header, and returns whether it is whole. A file that is no journal is an error.
fn has_header(file: &File, reader: &mut impl Read, series: Series) -> io::Result<bool> {
    if !file.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let header = series.header()?;
    let mut start = Vec::new();
    reader.take(header.len() as u64).read_to_end(&mut start)?;
    if !header.starts_with(&start) {
        return Err(io::Error::other("it holds something else; move it away"));
    }
    Ok(start == header)
}

/// The length of a file up to the end of its last whole record.
fn whole_len(file: &File, series: Series) -> io::Result<u64> {
    let size = file.metadata()?.len();
    let mut reader = BufReader::new(file);
    if !has_header(file, &mut reader, series)? {
        return Ok(0);
    }
    let mut len = series.header()?.len() as u64;
    let mut head = [0; 16];
    while reader.read_exact(&mut head).is_ok()
        && let Some(record) = series.record_len(head).filter(|record| len + record <= size)
    {
        len += record;
        reader.seek_relative(record as i64 - 16)?;
    }
    Ok(len)
}

#[cfg(test)]
mod tests {
    use lomos_capture::{Reader, Record, Recorder, commented};

    use super::*;

    fn entry(series: Series, byte: u8) -> Vec<u8> {
        if series == Series::Unverified {
            return commented::record(0, &[byte; 57], "why");
        }
        let mut recorder = Recorder::resume(Vec::new());
        recorder.write(0, &[byte; 88]).unwrap();
        recorder.into_inner()
    }

    /// The first byte of each frame in a capture.
    fn entries(path: &Path) -> Vec<u8> {
        let mut reader = Reader::new(File::open(path).unwrap()).unwrap();
        let mut entries = Vec::new();
        while let Some(record) = reader.next_record().unwrap() {
            if let Record::Packet(packet) = record {
                entries.push(packet.frame()[0]);
            }
        }
        entries
    }

    #[test]
    fn the_journal_stays_within_its_size_and_no_series_pushes_another_out() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("j.pcap");
        for series in Series::ALL {
            let mut store = Store::new(series, &path, 8000);
            (1..=200).for_each(|byte| store.append(&entry(series, byte)).unwrap());
        }
        let files = fs::read_dir(dir.path()).unwrap();
        assert!(files.map(|file| file.unwrap().metadata().unwrap().len()).sum::<u64>() <= 8000);
        for (series, oldest) in Series::ALL.into_iter().zip([162, 190, 193]) {
            let kept = series.files(&path).map(|file| entries(&file)).concat();
            assert_eq!(kept, Vec::from_iter(oldest..=200), "{series:?}");
        }
    }

    #[test]
    fn a_file_that_is_truncated_moved_replaced_or_removed_starts_afresh() {
        let cut = |path: &Path, len| {
            File::options().write(true).open(path).unwrap().set_len(len).unwrap()
        };
        let move_away = |path: &Path| fs::rename(path, path.with_extension("old")).unwrap();
        let replace = |path: &Path| {
            move_away(path);
            fs::write(path, "").unwrap();
        };
        type Change<'a> = &'a dyn Fn(&Path);
        let changes: [(Change<'_>, &[u8]); 6] = [
            (&|path| cut(path, 0), &[3]),
            (&|path| cut(path, 10), &[3]),
            (&|path| cut(path, 200), &[1, 3]),
            (&move_away, &[3]),
            (&replace, &[3]),
            (&|path| fs::remove_file(path).unwrap(), &[3]),
        ];
        for series in Series::ALL {
            for (change, expected) in changes {
                let dir = tempfile::tempdir().unwrap();
                let mut store = Store::new(series, &dir.path().join("j.pcap"), 64_000);
                (1..=2).for_each(|byte| store.append(&entry(series, byte)).unwrap());
                change(store.path());
                store.append(&entry(series, 3)).unwrap();
                assert_eq!(entries(store.path()), expected, "{series:?}");
            }
        }
    }

    #[test]
    fn a_truncation_just_before_a_write_costs_no_entry() {
        let dir = tempfile::tempdir().unwrap();
        let series = Series::Verified;
        let mut store = Store::new(series, &dir.path().join("j.pcap"), 64_000);
        store.append(&entry(series, 1)).unwrap();
        fs::write(store.path(), "").unwrap();
        store.open.as_mut().unwrap().append(&series.header().unwrap(), &entry(series, 2)).unwrap();
        assert_eq!(entries(store.path()), [2]);
    }

    #[test]
    fn a_foreign_file_is_left_alone_and_the_probe_finds_it() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("j.pcap");
        probe(&path).unwrap();
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 0);
        fs::write(&path, "notes").unwrap();
        assert!(Store::new(Series::Verified, &path, 64_000).append(&[]).is_err());
        assert_eq!(fs::read(&path).unwrap(), b"notes");
        for unusable in [&path, dir.path(), &dir.path().join("missing/j.pcap")] {
            assert!(probe(unusable).is_err(), "{unusable:?}");
        }
    }
}
