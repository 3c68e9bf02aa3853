use std::time::Duration;

use lomos_compare::measure::measure;
use lomos_compare::{Job, formulas, schemes, wide_area};

#[test]
fn real_keys_and_tags_have_the_sizes_of_the_wide_area_paper() {
    for (id, paper) in wide_area::PAPER {
        let (cost, _) =
            measure(schemes::find(id).unwrap(), &Job::wide_area(), Duration::ZERO).unwrap();
        let mut expected = paper;
        // The paper's ECDSA tags have the length of DER, and it counts 20 bytes for a number of 161 bits.
        if id.starts_with("ecdsa") {
            expected[3] -= 6;
        }
        if id.contains("secp160r2") {
            expected[1] = paper[1] / 20 * 21;
        }
        assert_eq!(wide_area::sizes(&cost), expected, "{id}");
    }
}

#[test]
fn tri_leaf_agrees_with_the_lomos_paper_but_for_the_explained_terms() {
    for bits in [1, 32, 256] {
        let counts = formulas::count(bits).unwrap();
        assert_eq!(counts.setup, counts.paper_setup);

        let [least, mean, most] = counts.proof_bytes;
        let [best, worst] = counts.paper_proof_bytes;
        assert!((best..=worst).contains(&(mean - 4.0)) && counts.within > 0.8, "{counts:?}");
        let values = 4.0 + 96.0 * (bits + 2) as f64;
        assert!(least >= values && most <= values + 32.0 * 2.0 * 11.0, "{counts:?}");

        // The paper leaves out the nodes above the opened leaves, of which there are about m + 1.
        let left_out = 2.0 * (bits + 1) as f64;
        assert!((counts.verify - counts.paper_verify as f64 - left_out).abs() < 3.0, "{counts:?}");
    }
}
