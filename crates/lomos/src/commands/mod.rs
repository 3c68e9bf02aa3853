//! One module a command, each with an `Args` and a `run`.

#[cfg(target_os = "linux")]
pub mod bridge;
pub mod check;
pub mod demo;
pub mod inspect;
pub mod keygen;
pub mod scl;
mod several;
pub mod sign;
pub mod speed;
#[cfg(target_os = "linux")]
pub mod status;
#[cfg(target_os = "linux")]
pub mod test_mode;
pub mod verify;
#[cfg(target_os = "linux")]
pub mod watch;

pub use lomos_program::Outcome;
