//! Checks a setup under ECDSA P-256 and a proof from its fast tree, with no heap.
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
        check_setup(sample!(FORMAT_2_KEY), sample!(FAST_SETUP))?.fast().ok()
    })?;
    step("a fast proof", || {
        let proof = sample!(FAST);
        root.verify(trip, proof).ok().filter(|_| root.verify(stay, proof).is_err())
    })?;
    Some(())
}
