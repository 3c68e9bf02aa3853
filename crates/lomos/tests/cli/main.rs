//! The program, run as its users run it.

mod check;
mod corpus;
mod demo;
mod devices;
mod forensic;
mod frames;
mod habits;
mod inspect;
mod keygen;
mod missed;
mod released;
mod scl;
mod sign;
mod speed;
mod support;
mod taps;
#[cfg(unix)]
mod tools;
mod trust;
mod usage;
mod vectors;
mod verify;
