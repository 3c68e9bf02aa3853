//! Checks a setup under ECDSA P-256 and a proof from each of its trees, with no heap.
//!
//! It reports through semihosting how deep the stack went in each step. `cargo xtask arm cortex-m4`
//! builds it and runs it under qemu.
#![no_std]
#![no_main]

mod stack;

use core::hint::black_box;

use lomos_core::{Bits, VerifiedSetup};
use p256::ecdsa::{Signature, VerifyingKey};
use semihosting::{println, process};

macro_rules! sample {
    ($name:ident) => {{
        const BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/", stringify!($name)));
        #[unsafe(link_section = ".samples")]
        static $name: [u8; BYTES.len()] = *BYTES.first_chunk().unwrap();
        // The compiler must not fit the code to these inputs.
        black_box(&$name[..])
    }};
}

#[cortex_m_rt::entry]
fn main() -> ! {
    process::exit(if run().is_some() { 0 } else { 1 })
}

fn run() -> Option<()> {
    let (trip, stay) = black_box((&b"trip"[..], &b"stay"[..]));
    let (tri_leaf, winternitz) = step("checking a setup", || {
        let key = VerifyingKey::from_sec1_bytes(sample!(KEY)).ok()?;
        let setup = VerifiedSetup::check::<Signature>(sample!(SETUP), &key).ok()?;
        Some((setup.tri_leaf::<16>().ok()?, setup.winternitz().ok()?))
    })?;
    step("a Tri-leaf proof of 32 bits", || {
        let proof = sample!(TRI_LEAF);
        tri_leaf.verify(trip, proof).ok().filter(|_| tri_leaf.verify(stay, proof).is_err())
    })?;
    step("a Tri-leaf proof of a digest", || {
        tri_leaf.verify(black_box(Bits::new(b"a message that is", 129)?), sample!(DIGEST)).ok()
    })?;
    step("a Winternitz proof", || {
        let proof = sample!(WINTERNITZ);
        winternitz.verify(trip, proof).ok().filter(|_| winternitz.verify(stay, proof).is_err())
    })?;
    Some(())
}

fn step<T>(name: &str, work: impl FnOnce() -> Option<T>) -> Option<T> {
    let (outcome, depth) = stack::deepest(work);
    println!("stack, {name}: {depth}{}", if outcome.is_some() { "" } else { " (FAILED)" });
    outcome
}

#[panic_handler]
fn panic(_: &core::panic::PanicInfo<'_>) -> ! {
    process::exit(2)
}
