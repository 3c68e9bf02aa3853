//! The program, run as its users run it.

mod check;
mod keygen;
mod scl;
mod support;
mod usage;
