//! The cost of one SHA-256 block on the current hash path: the unit that trees are judged in.

use std::hint::black_box;

use lomos_hash::{Addresses, CHAIN_LEN, CHAINS, Kernel};

use crate::time;

/// Nanoseconds for a block that waits on the one before it. One sample.
pub fn dependent_ns() -> f64 {
    const BLOCKS: usize = 256;
    // The padding takes nine bytes of the last block.
    let input = [0x5A; 64 * BLOCKS - 9];
    time(|| Kernel::current().hash(&[black_box(&input)])).1 / BLOCKS as f64
}

/// Nanoseconds for a block among many independent ones, in the quicker of the two kernels that
/// build trees, with all data in the cache. One sample.
pub fn parallel_ns() -> f64 {
    const ROWS: usize = 1024;
    const KEY_PAIRS: usize = 16;
    let kernel = Kernel::current();
    let seed = kernel.midstate(&[1; 16]);

    let input = vec![[2; 16]; ROWS];
    let mut out = vec![[3; 16]; ROWS];
    let ((), rows) =
        time(|| kernel.rows(&seed, black_box(&input), Addresses::From(0), black_box(&mut out)));

    let mut values = vec![[[[4; 16]; CHAIN_LEN]; CHAINS]; KEY_PAIRS];
    let ((), chains) = time(|| kernel.grow_chains(&seed, &[5; 16], 0, black_box(&mut values)));
    (rows / ROWS as f64).min(chains / (KEY_PAIRS * CHAINS * CHAIN_LEN) as f64)
}
