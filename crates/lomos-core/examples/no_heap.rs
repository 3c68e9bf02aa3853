//! Both sides with no heap, and a tree built in bounded steps between other work.
//!
//! All but `main` would compile as it is for a microcontroller, without the `alloc` feature.

use ed25519_dalek::{Signature, SigningKey, VerifyingKey};
use lomos_core::{Error, Setup, TriLeafRoot, TriLeafTree, VerifiedSetup};

const HEIGHT: u8 = 7;
const CONTEXT: &[u8] = b"breaker 1 commands";

/// A receiver that takes each command once, and in order.
struct Receiver {
    root: TriLeafRoot<16>,
    next_leaf: u32,
}

impl Receiver {
    /// A real one must also refuse an old setup, say by a number in its context.
    fn new(setup: &[u8], key: &VerifyingKey) -> Option<Self> {
        let setup = VerifiedSetup::check::<Signature>(setup, key).ok()?;
        let root = setup.tri_leaf().ok().filter(|_| setup.context() == CONTEXT)?;
        Some(Self { root, next_leaf: 0 })
    }

    fn accepts(&mut self, command: u8, proof: &[u8]) -> bool {
        let leaves = self.root.verify(&[command], proof).ok();
        leaves
            .filter(|leaves| leaves.start >= self.next_leaf)
            .map(|leaves| self.next_leaf = leaves.end)
            .is_some()
    }
}

fn main() -> Result<(), Error> {
    // On a chip: a key from protected storage, and the hardware's random number generator.
    let key = SigningKey::from_bytes(&[7; 32]);
    let rng = &mut getrandom::SysRng;

    let mut storage = [0; TriLeafTree::<16>::storage_len(HEIGHT)];
    let mut building = TriLeafTree::<16, _>::start(HEIGHT, &mut storage, rng)?;
    let mut turns = 1;
    while !building.step(50) {
        turns += 1; // The main loop's other work goes here.
    }
    let mut tree = building.finish();

    let mut buffer = [0; Setup::OVERHEAD + CONTEXT.len() + Signature::BYTE_SIZE];
    let setup = Setup::new(CONTEXT).with(tree.commitment()).sign::<Signature>(&key, &mut buffer)?;
    let mut receiver = Receiver::new(setup, &key.verifying_key()).ok_or(Error::BadSignature)?;

    let mut buffer = [0; TriLeafTree::<16>::max_proof_len(HEIGHT, 8)];
    let proof = tree.prove(&[0x81], &mut buffer)?;
    assert!(!receiver.accepts(0x80, proof), "an altered command");
    assert!(receiver.accepts(0x81, proof));
    assert!(!receiver.accepts(0x81, proof), "a replay");
    println!("built the tree in {turns} turns of about 50 SHA-256 blocks, and took one command");
    Ok(())
}
