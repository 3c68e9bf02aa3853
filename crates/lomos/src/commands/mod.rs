//! One module a command, each with an `Args` and a `run`.

#[cfg(target_os = "linux")]
pub mod bridge;
pub mod check;
pub mod demo;
pub mod inspect;
pub mod keygen;
pub mod scl;
pub mod sign;
pub mod speed;
#[cfg(target_os = "linux")]
pub mod status;
#[cfg(target_os = "linux")]
pub mod test_mode;
pub mod verify;
#[cfg(target_os = "linux")]
pub mod watch;

/// How a command ended that could do its work. An error is exit status 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// Exit status 0.
    Good,
    /// Exit status 1: a refused frame, or an error in a checked file.
    Finding,
}

impl Outcome {
    /// `Finding` if `found`, else `Good`.
    pub fn finding_if(found: bool) -> Self {
        if found { Self::Finding } else { Self::Good }
    }
}
