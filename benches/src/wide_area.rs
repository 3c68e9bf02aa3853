//! The sizes that Tesfay and Le Boudec print in Tables II and III of the wide-area paper.

use crate::measure::Measurement;

/// What the four sizes are, in bytes.
pub const COLUMNS: [&str; 4] =
    ["Keys distributed", "Stored at the PMU", "Stored at the concentrator", "Tag"];

/// Each scheme's id, and its sizes in the paper.
pub const PAPER: [(&str, [usize; 4]); 12] = [
    ("ecdsa-secp112r2", [29, 14, 29, 34]),
    ("ecdsa-secp160r2", [41, 20, 41, 48]),
    ("ecdsa-secp112r2-tokens", [29, 28_014, 29, 34]),
    ("ecdsa-secp160r2-tokens", [41, 40_020, 41, 48]),
    ("tv-hors-56", [6154, 1_538_500, 6154, 88]),
    ("tv-hors-80", [6154, 3_077_000, 6154, 106]),
    ("key-set-basic-56", [1932, 1932, 175, 1932]),
    ("key-set-basic-80", [2760, 2760, 250, 2760]),
    ("key-set-one-bit-56", [7728, 7728, 700, 138]),
    ("key-set-one-bit-80", [11_040, 11_040, 1000, 138]),
    ("key-set-perfect-56", [350, 350, 7, 350]),
    ("key-set-perfect-80", [500, 500, 10, 500]),
];

/// The same four sizes, as measured under [`Job::wide_area`](crate::Job::wide_area).
pub fn sizes(cost: &Measurement) -> [usize; 4] {
    [cost.sender_distributed, cost.sender_stored, cost.receiver_stored, cost.tag_bytes]
}
