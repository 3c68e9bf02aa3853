//! A progress line on a terminal. It is driven by reads, so it costs nothing per frame.

use std::io::{self, IsTerminal, Read, Write};
use std::time::{Duration, Instant};

const INTERVAL: Duration = Duration::from_millis(250);

pub struct Progress<R> {
    input: R,
    /// Zero if it is unknown.
    size: u64,
    done: u64,
    /// When to draw next; never if standard error is no terminal.
    due: Option<Instant>,
    drawn: bool,
}

impl<R> Progress<R> {
    pub fn new(input: R, size: u64) -> Self {
        let due = io::stderr().is_terminal().then(|| Instant::now() + INTERVAL);
        Self { input, size, done: 0, due, drawn: false }
    }

    fn line(&self) -> String {
        let [done, size] = [self.done, self.size].map(|bytes| bytes as f64 / 1e6);
        if done > size {
            return format!("{done:.1} MB read");
        }
        format!("{:3.0}% of {size:.1} MB", 100.0 * done / size)
    }
}

impl<R: Read> Read for Progress<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.due.is_some_and(|due| Instant::now() >= due) {
            draw(&self.line());
            self.due = Some(Instant::now() + INTERVAL);
            self.drawn = true;
        }
        let read = self.input.read(buffer)?;
        self.done += read as u64;
        Ok(read)
    }
}

impl<R> Drop for Progress<R> {
    fn drop(&mut self) {
        if self.drawn {
            draw("");
        }
    }
}

fn draw(line: &str) {
    // A terminal that has gone away must not stop the work.
    let _ = io::stderr().write_all(format!("\r\x1b[K{line}").as_bytes());
}
