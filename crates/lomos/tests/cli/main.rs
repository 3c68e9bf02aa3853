//! The program, run as its users run it.

mod keygen;
mod support;
mod usage;
