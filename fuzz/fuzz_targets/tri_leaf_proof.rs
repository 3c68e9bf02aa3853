//! Tri-leaf proofs at both hash widths.
#![no_main]

use std::sync::LazyLock;

use lomos_core::{Bits, TriLeafRoot, TriLeafTree};
use lomos_fuzz::{proof, within};
use lomos_sim::Dice;

struct Proved<const N: usize> {
    root: TriLeafRoot<N>,
    inputs: Vec<Vec<u8>>,
}

impl<const N: usize> Proved<N> {
    fn new() -> Self {
        let mut tree = TriLeafTree::<N>::new(10, &mut Dice::new(1).0).unwrap();
        let inputs = proof::MESSAGES.map(|(message, bits)| {
            let out = &mut [0; 30_000];
            proof::input(message, bits, tree.prove(Bits::new(message, bits).unwrap(), out).unwrap())
        });
        Self { root: proof::verified(tree.commitment()).tri_leaf().unwrap(), inputs: inputs.into() }
    }

    fn check(&self, input: &[u8]) {
        let Some((message, proof)) = proof::read(input) else { return };
        let is_genuine = self.inputs.iter().any(|genuine| genuine == input);
        within(0, || assert_eq!(self.root.verify(message, proof).is_ok(), is_genuine));
    }
}

static NARROW: LazyLock<Proved<16>> = LazyLock::new(Proved::new);
static WIDE: LazyLock<Proved<32>> = LazyLock::new(Proved::new);

fn check(input: &[u8]) {
    NARROW.check(input);
    WIDE.check(input);
}

lomos_fuzz::target!([&NARROW.inputs[..], &WIDE.inputs].concat(), check);
