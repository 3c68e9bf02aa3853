//! The key server and its members. Most tests run both on virtual time, in `world`.

mod access;
mod hostile;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod machine;
#[cfg(target_os = "linux")]
mod program;
mod rekeys;
mod released;
mod restarts;
mod station;
#[cfg(target_os = "linux")]
mod strongswan;
mod tshark;
mod world;
