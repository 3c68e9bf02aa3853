//! Output files that appear whole or not at all.
//!
//! A regular file is written beside its place and renamed into it, so the output may be the input.
//! Standard output (`-`), devices and FIFOs are written directly and never replaced.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use lomos_keys::PrivateKey;
use tempfile::{NamedTempFile, TempPath};

/// A buffered output. Dropped before [`commit`](Self::commit), it leaves a regular file as it was.
pub struct Output {
    name: String,
    writer: BufWriter<Sink>,
}

enum Sink {
    Direct(Box<dyn Write>),
    /// The reader of a pipe has left. The command still finishes and reports.
    Closed,
    Staged {
        file: File,
        /// `None` while the file has no name, so that not even a killed command leaves it behind.
        name: Option<TempPath>,
        place: PathBuf,
    },
}

impl Output {
    /// Opens `path` for writing, or standard output for `-`.
    pub fn create(path: &Path) -> Result<Self> {
        let (name, sink) = if is_stdout(path) {
            ("standard output".to_owned(), Ok(Sink::Direct(Box::new(io::stdout()))))
        } else {
            (path.display().to_string(), Sink::open(path))
        };
        let sink = sink.with_context(|| format!("cannot write {name}"))?;
        Ok(Self { name, writer: BufWriter::with_capacity(1 << 18, sink) })
    }

    /// Puts the finished output in its place.
    pub fn commit(self) -> Result<()> {
        let sink = self.writer.into_inner().map_err(io::IntoInnerError::into_error);
        sink.and_then(Sink::commit).with_context(|| format!("cannot write {}", self.name))
    }
}

/// Writes a whole file through an [`Output`].
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let mut output = Output::create(path)?;
    output.write_all(contents.as_ref())?;
    output.commit()
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.writer.write(bytes).map_err(|error| named(&self.name, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer.flush().map_err(|error| named(&self.name, error))
    }
}

fn named(name: &str, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("cannot write {name}: {error}"))
}

impl Sink {
    fn open(path: &Path) -> Result<Self> {
        let existing = match fs::metadata(path) {
            Ok(metadata) => Some(metadata),
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            Err(error) => return Err(error.into()),
        };
        let mut place = path.to_owned();
        if let Some(metadata) = &existing {
            if metadata.is_dir() {
                bail!("it is a directory");
            }
            // Opening first also refuses a read-only file, which a rename would replace.
            let file = File::options().write(true).open(path)?;
            if !metadata.is_file() {
                return Ok(Self::Direct(Box::new(file)));
            }
            if holds_key(path) {
                bail!("it holds a key, and a key is never overwritten");
            }
            // A symbolic link is written through, not replaced.
            place = fs::canonicalize(path)?;
        }
        let (file, name) = match nameless::create(directory_of(&place)) {
            Some(file) => (file, None),
            None => {
                let (file, name) = beside(&place, |name| File::create_new(name))?.into_parts();
                (file, Some(name))
            }
        };
        if let Some(metadata) = existing {
            file.set_permissions(metadata.permissions())?;
        }
        Ok(Self::Staged { file, name, place })
    }

    fn commit(mut self) -> io::Result<()> {
        self.flush()?;
        if let Self::Staged { file, name, place } = self {
            file.sync_all()?;
            let link = || beside(&place, |name| nameless::link(&file, name));
            let name = name.map_or_else(|| link().map(NamedTempFile::into_temp_path), Ok)?;
            name.persist(&place)?;
        }
        Ok(())
    }

    fn unless_closed<T>(&mut self, result: io::Result<T>, instead: T) -> io::Result<T> {
        match result {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => {
                *self = Self::Closed;
                Ok(instead)
            }
            result => result,
        }
    }
}

impl Write for Sink {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let result = match self {
            Self::Direct(writer) => writer.write(bytes),
            Self::Closed => Ok(bytes.len()),
            Self::Staged { file, .. } => file.write(bytes),
        };
        self.unless_closed(result, bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let Self::Direct(writer) = self else { return Ok(()) };
        let result = writer.flush();
        self.unless_closed(result, ())
    }
}

/// The directory that holds `path`.
pub fn directory_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether `path` means standard output.
pub fn is_stdout(path: &Path) -> bool {
    ["-", "/dev/stdout", "/dev/fd/1"].iter().any(|name| path == Path::new(name))
}

/// Calls `make` with an unused name next to `place`. The name is removed unless it is persisted.
pub fn beside<F>(
    place: &Path,
    make: impl FnMut(&Path) -> io::Result<F>,
) -> io::Result<NamedTempFile<F>> {
    tempfile::Builder::new().prefix(".lomos-").make_in(directory_of(place), make)
}

fn holds_key(path: &Path) -> bool {
    let is_key = |bytes: Vec<u8>| {
        use lomos_keys::Error::{Encrypted, NotPrivate, Several, Unsupported};
        matches!(
            PrivateKey::parse(&bytes),
            Ok(_) | Err(Encrypted | NotPrivate | Several(_) | Unsupported(_))
        )
    };
    fs::metadata(path).is_ok_and(|metadata| metadata.len() < 1 << 16)
        && fs::read(path).is_ok_and(is_key)
}

#[cfg(target_os = "linux")]
mod nameless {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::{File, Path, io};

    /// `None` where the file system cannot do this, or `/proc` is missing.
    pub fn create(directory: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(directory, flags, Mode::from_raw_mode(0o666)).ok()?.into();
        Path::new(&handle(&file)).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> String {
        format!("/proc/self/fd/{}", file.as_raw_fd())
    }
}

#[cfg(not(target_os = "linux"))]
mod nameless {
    use super::{File, Path, io};

    pub fn create(_: &Path) -> Option<File> {
        None
    }

    pub fn link(_: &File, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{FileTypeExt, PermissionsExt, symlink};

    use super::*;

    #[test]
    fn an_abandoned_output_leaves_the_old_file_and_nothing_else() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("out");
        fs::write(&path, "old").unwrap();
        Output::create(&path).unwrap().write_all(&[0; 1 << 20]).unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"old");
        assert_eq!(fs::read_dir(dir.path()).unwrap().count(), 1);
    }

    #[test]
    fn a_link_is_written_through_and_the_mode_is_kept() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("out");
        let link = dir.path().join("link");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
        symlink(&path, &link).unwrap();
        write(&link, "new").unwrap();
        assert_eq!(fs::read(&path).unwrap(), b"new");
        assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o777, 0o640);
    }

    #[test]
    fn a_fifo_is_written_and_not_replaced() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("fifo");
        let Some(mut mkfifo) = lomos_testkit::tool("mkfifo") else { return };
        assert!(mkfifo.arg(&path).status().unwrap().success());
        std::thread::scope(|scope| {
            let reader = scope.spawn(|| fs::read(&path).unwrap());
            write(&path, "through").unwrap();
            assert_eq!(reader.join().unwrap(), b"through");
        });
        assert!(fs::metadata(&path).unwrap().file_type().is_fifo());
    }

    #[test]
    fn neither_half_of_a_key_is_overwritten() {
        let dir = tempfile::tempdir().unwrap();
        let path = dir.path().join("relay");
        let key = crate::commands::keygen::generate(Default::default()).unwrap();
        for pem in [&*key.to_pem(), &key.public_key().to_pem()] {
            fs::write(&path, pem).unwrap();
            assert!(format!("{:#}", write(&path, "x").unwrap_err()).contains("holds a key"));
        }
    }
}
