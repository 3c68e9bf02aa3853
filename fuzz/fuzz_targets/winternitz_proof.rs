//! Winternitz proofs.
#![no_main]

use std::sync::LazyLock;

use lomos_core::{Bits, WinternitzRoot, WinternitzTree};
use lomos_fuzz::{proof, within};
use lomos_sim::Dice;

static PROVED: LazyLock<(WinternitzRoot, Vec<Vec<u8>>)> = LazyLock::new(|| {
    let mut tree = WinternitzTree::new(4, &mut Dice::new(1).0).unwrap();
    let inputs = proof::MESSAGES.map(|(message, bits)| {
        let out = &mut [0; 1000];
        proof::input(message, bits, tree.prove(Bits::new(message, bits).unwrap(), out).unwrap())
    });
    (proof::verified(tree.commitment()).winternitz().unwrap(), inputs.into())
});

fn check(input: &[u8]) {
    let ((root, inputs), Some((message, proof))) = (&*PROVED, proof::read(input)) else { return };
    let is_genuine = inputs.iter().any(|genuine| genuine == input);
    within(0, || assert_eq!(root.verify(message, proof).is_ok(), is_genuine));
}

lomos_fuzz::target!(PROVED.1.clone(), check);
