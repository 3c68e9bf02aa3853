//! Checks a setup of format 1 under ECDSA P-256 and a proof from each of its trees, with no heap.
#![no_std]
#![no_main]

use core::hint::black_box;

use lomos_core::Bits;
use verify_only::{check_setup, exit, sample, step};

#[cortex_m_rt::entry]
fn main() -> ! {
    exit(run())
}

fn run() -> Option<()> {
    let (trip, stay) = black_box((&b"trip"[..], &b"stay"[..]));
    let (tri_leaf, winternitz) = step("checking a setup", || {
        let setup = check_setup(sample!(KEY), sample!(SETUP))?;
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
