//! Checks a setup under ECDSA P-256 and a proof from its compact key, with no heap and no tables.
#![no_std]
#![no_main]

use core::hint::black_box;

use verify_only::{check_setup, exit, sample, step};

#[cortex_m_rt::entry]
fn main() -> ! {
    exit(run())
}

fn run() -> Option<()> {
    let (trip, stay) = black_box((&b"trip"[..], &b"stay"[..]));
    let root = step("checking a setup", || {
        check_setup(sample!(FORMAT_2_KEY), sample!(COMPACT_SETUP))?.compact().ok()
    })?;
    step("a compact proof", || {
        let proof = sample!(COMPACT);
        root.verify(trip, proof).ok().filter(|_| root.verify(stay, proof).is_err())
    })?;
    Some(())
}
