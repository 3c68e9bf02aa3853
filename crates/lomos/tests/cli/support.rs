//! A scratch directory to run the program in.

use std::path::PathBuf;
use std::process::Command;

/// A directory that is removed when the test ends.
pub struct Scratch(tempfile::TempDir);

/// What a finished run printed.
pub struct Run {
    pub stdout: String,
    pub stderr: String,
}

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// `lomos ARGS`, to be run in this directory.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_lomos"));
        command.args(args).current_dir(self.path(""));
        command
    }

    /// Runs `lomos ARGS` in this directory and checks its exit status.
    #[track_caller]
    pub fn lomos(&self, args: &[&str], status: i32) -> Run {
        Run::of(&mut self.command(args), status)
    }

    /// The same for a command line whose words have no spaces in them.
    #[track_caller]
    pub fn typed(&self, line: &str, status: i32) -> Run {
        self.lomos(&Vec::from_iter(line.split_whitespace()), status)
    }
}

impl Run {
    /// Runs a command and checks its exit status.
    #[track_caller]
    pub fn of(command: &mut Command, status: i32) -> Self {
        let output = command.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        assert_eq!(output.status.code(), Some(status), "{command:?}\n{stdout}{stderr}");
        Self { stdout, stderr }
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
