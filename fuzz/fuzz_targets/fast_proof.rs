//! Fast proofs: only genuine ones verify, and remembered nodes change no verdict.
//!
//! An input is a run of messages and proofs, each after its length, for one verifier.
#![no_main]

use std::sync::LazyLock;

use lomos_core::{FastRoot, FastTree, KnownNodes};
use lomos_fuzz::{chunk, proof, with_length, within};
use lomos_sim::Dice;

struct Proved {
    root: FastRoot,
    /// The message and the proof of each slot.
    slots: Vec<[Vec<u8>; 2]>,
}

static PROVED: LazyLock<Proved> = LazyLock::new(|| {
    let mut tree = FastTree::new(3, &mut Dice::new(1).0).unwrap();
    // These lie around the ends of a block and of a chunk of BLAKE3.
    let slots = [0, 1, 36, 44, 45, 126, 1004, 1005].map(|len| {
        let message = vec![7; len];
        let proof = tree.prove(&message, &mut [0; 1000]).unwrap().to_vec();
        [message, proof]
    });
    Proved { root: proof::verified(tree.commitment()).fast().unwrap(), slots: slots.into() }
});

fn check(mut input: &[u8]) {
    let Proved { root, slots } = &*PROVED;
    let mut known = KnownNodes::default();
    while let Some((message, proof)) = chunk(&mut input).zip(chunk(&mut input)) {
        let genuine_slot = slots.iter().position(|genuine| *genuine == [message, proof]);
        within(0, || {
            let verdict = root.verify(message, proof);
            assert_eq!(verdict.ok(), genuine_slot.map(|slot| slot as u32));
            assert_eq!(root.verify_with(&mut known, message, proof), verdict);
        });
    }
}

fn seeds() -> Vec<Vec<u8>> {
    let runs: [&[usize]; 6] = [&[0], &[7], &[0, 1], &[1, 2, 3], &[4, 4], &[6, 5, 2]];
    let seed = |run: &[usize]| {
        run.iter()
            .flat_map(|&slot| &PROVED.slots[slot])
            .flat_map(|part| with_length(part))
            .collect()
    };
    runs.map(seed).into()
}

lomos_fuzz::target!(seeds(), check);
