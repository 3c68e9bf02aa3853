//! The program, run as its users run it.

mod check;
mod corpus;
mod demo;
mod forensic;
mod frames;
mod inspect;
mod keygen;
mod missed;
mod released;
mod scl;
mod sign;
mod speed;
mod support;
#[cfg(unix)]
mod tools;
mod trust;
mod usage;
mod vectors;
mod verify;
