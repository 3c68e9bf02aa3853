//! What the fuzz targets share.

pub mod frame;
pub mod proof;
pub mod session;

use std::fs;
use std::path::Path;

/// Declares a target. Before it starts, it writes its valid inputs where cargo-fuzz looks for them.
#[macro_export]
macro_rules! target {
    ($seeds:expr, $check:expr) => {
        libfuzzer_sys::fuzz_target!(
            init: $crate::sow(env!("CARGO_BIN_NAME"), $seeds),
            |input: &[u8]| $check(input)
        );
    };
}

pub fn sow(target: &str, seeds: Vec<Vec<u8>>) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
    fs::create_dir_all(&corpus).expect("the corpus directory can be made");
    for (index, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{index}")), seed).expect("a seed can be written");
    }
}

/// Runs `work`, which may hold at most `limit` bytes of heap at a time.
pub fn within(limit: usize, work: impl FnOnce()) {
    let peak = allocation_counter::measure(work).bytes_max;
    assert!(peak <= limit as u64, "{peak} bytes were held, and the bound is {limit}");
}

/// Takes bytes that follow their 2-byte length off the front of `input`, or all that is left.
pub fn chunk<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = u16::from_be_bytes(input.split_off(..2)?.try_into().ok()?);
    input.split_off(..input.len().min(len.into()))
}

/// What [`chunk`] reads.
pub fn with_length(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u16).to_be_bytes(), bytes].concat()
}
