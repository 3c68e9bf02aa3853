//! Waiting for frames, for other threads and for signals.

use std::fs::File;
use std::io::{self, Read, Write};
use std::marker::PhantomData;
use std::mem::zeroed;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::ptr;
use std::time::Duration;

use crate::own;

/// A set of descriptors to wait on.
pub struct Poller<'a> {
    fds: Vec<libc::pollfd>,
    borrowed: PhantomData<BorrowedFd<'a>>,
}

impl<'a> Poller<'a> {
    /// Their order gives the indices for [`is_ready`](Self::is_ready).
    pub fn new(fds: impl IntoIterator<Item = BorrowedFd<'a>>) -> Self {
        let fds = fds.into_iter().map(|fd| libc::pollfd {
            fd: fd.as_raw_fd(),
            events: libc::POLLIN,
            revents: 0,
        });
        Self { fds: fds.collect(), borrowed: PhantomData }
    }

    /// Waits until one is readable, or for `timeout`.
    #[allow(clippy::field_reassign_with_default, reason = "some targets have private padding")]
    pub fn wait(&mut self, timeout: Duration) {
        let mut time = libc::timespec::default();
        time.tv_sec = timeout.as_secs().min(3600) as _;
        time.tv_nsec = timeout.subsec_nanos() as _;
        // SAFETY: the pointers are to `fds`, with its length, and to `time`.
        if unsafe {
            libc::ppoll(self.fds.as_mut_ptr(), self.fds.len() as _, &raw const time, ptr::null())
        } < 0
        {
            self.fds.iter_mut().for_each(|fd| fd.revents = 0);
        }
    }

    /// Whether the last wait found it readable, or with an error to be read.
    pub fn is_ready(&self, index: usize) -> bool {
        self.fds[index].revents != 0
    }

    /// Whether the last wait found an error on any of them. It ends each wait until it is read.
    pub fn has_error(&self) -> bool {
        self.fds.iter().any(|fd| fd.revents & libc::POLLERR != 0)
    }
}

/// Lets any thread end a [`Poller`]'s wait.
#[derive(Debug)]
pub struct Waker(File);

impl Waker {
    /// A waker that is not set.
    pub fn new() -> io::Result<Self> {
        // SAFETY: the call takes no pointer.
        own(unsafe { libc::eventfd(0, libc::EFD_CLOEXEC | libc::EFD_NONBLOCK) })
            .map(|fd| Self(fd.into()))
    }

    /// Makes it readable.
    pub fn wake(&self) {
        // It fails only if it is readable already.
        _ = (&self.0).write(&1u64.to_ne_bytes());
    }

    /// Makes it unreadable. Call this before looking for what the waking was about.
    pub fn clear(&self) {
        _ = (&self.0).read(&mut [0; 8]);
    }
}

impl AsFd for Waker {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// What a signal asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Signal {
    /// SIGTERM or SIGINT.
    Stop,
    /// SIGHUP.
    Reload,
}

/// Signals as something to read.
#[derive(Debug)]
pub struct Signals(File);

impl Signals {
    /// Takes over the signals. Call this before starting any thread.
    pub fn catch() -> io::Result<Self> {
        // SAFETY: the set is plain data, and is initialised before it is used.
        own(unsafe {
            let mut set = zeroed();
            libc::sigemptyset(&raw mut set);
            for signal in [libc::SIGTERM, libc::SIGINT, libc::SIGHUP] {
                libc::sigaddset(&raw mut set, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &raw const set, ptr::null_mut());
            // A journal that meets a file size limit must fail to write, not end the process.
            libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
            libc::signalfd(-1, &raw const set, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK)
        })
        .map(|fd| Self(fd.into()))
    }

    /// Waits at most `timeout` for a signal.
    pub fn next(&self, timeout: Duration) -> Option<Signal> {
        Poller::new([self.0.as_fd()]).wait(timeout);
        let mut info = [0; size_of::<libc::signalfd_siginfo>()];
        (&self.0).read_exact(&mut info).ok()?;
        Some(if i32::from_ne_bytes(*info.first_chunk()?) == libc::SIGHUP {
            Signal::Reload
        } else {
            Signal::Stop
        })
    }
}
