use lomos_core::{Bits, Error, TriLeafTree};
use lomos_hash::Kernel;
use proptest::collection::vec;
use proptest::prelude::*;

use crate::reference::{BREAK, Reference, pack};
use crate::{rng, seeded_cases, tri_leaf_root};

fn bits(bytes: &[u8], len: usize) -> Bits<'_> {
    Bits::new(bytes, len).unwrap()
}

fn agrees_with_reference<const N: usize>(seed: u64, height: u8, messages: &[Vec<bool>]) {
    let reference = Reference::new(N, height, &mut rng(seed));
    let mut tree = TriLeafTree::<N>::new(height, &mut rng(seed)).unwrap();
    assert_eq!(tree.commitment().root(), reference.root());
    let root = tri_leaf_root::<N>(tree.commitment());
    for message in messages {
        let bytes = pack(message);
        let offset = tree.position();
        let mut buffer = vec![0; TriLeafTree::<N>::max_proof_len(height, message.len())];
        let proof = tree.prove(bits(&bytes, message.len()), &mut buffer);
        let Some((expected, next)) = reference.prove(offset as usize, message) else {
            assert_eq!((proof, tree.position()), (Err(Error::Exhausted), offset));
            continue;
        };
        assert_eq!(proof, Ok(&expected[..]));
        assert_eq!(root.verify(bits(&bytes, message.len()), &expected), Ok(offset..next as u32));
    }
}

fn message() -> impl Strategy<Value = Vec<bool>> {
    let len =
        prop_oneof![6 => 0..50usize, 1 => 126..131usize, 1 => 254..259usize, 1 => 0..600usize];
    len.prop_flat_map(|len| vec(any::<bool>(), len))
}

proptest! {
    #![proptest_config(seeded_cases(32))]

    #[test]
    fn the_fast_tree_agrees_with_the_reference(seed: u64, height in 2..10u8, messages in vec(message(), 1..6)) {
        let kernels: Vec<_> = Kernel::available().collect();
        kernels[seed as usize % kernels.len()].select();
        agrees_with_reference::<16>(seed, height, &messages);
        agrees_with_reference::<32>(seed, height, &messages);
    }
}

#[test]
fn figure_4_of_the_paper_gives_its_sibling_set() {
    let reference = Reference::new(32, 3, &mut rng(0));
    let mut tree = TriLeafTree::<32>::new(3, &mut rng(0)).unwrap();
    let mut buffer = [0; 1024];
    tree.prove(bits(&[0b1000_0000], 2), &mut buffer).unwrap();
    let second = tree.prove(bits(&[0b0100_0000], 2), &mut buffer).unwrap();
    // The second message opens h3 to h6, and needs h2, h7 and h8.
    assert_eq!(second[..4], [0, 0, 0, 3]);
    let siblings = [reference.node(0, 2), reference.node(0, 7), reference.node(1, 0)];
    assert_eq!(second[4 + 4 * 96..], siblings.concat());
}

/// Section V-B of the paper. The forger has seen `BREAK 1 0 BREAK 0 1 BREAK`, and so can open any
/// run of those leaves, but only to those symbols. This tries every message on every run.
#[test]
fn cropped_appended_and_merged_messages_fail() {
    let seen = [BREAK, 1, 0, BREAK, 0, 1, BREAK];
    let reference = Reference::new(16, 3, &mut rng(0));
    let root = tri_leaf_root::<16>(TriLeafTree::<16>::new(3, &mut rng(0)).unwrap().commitment());
    let mut accepted = vec![];
    for first in 0..seen.len() {
        for end in first + 1..=seen.len() {
            let proof = reference.open(first, &[], &seen[first..end]);
            for len in 0..=6 {
                for value in 0..1u8 << len {
                    let message = [(u16::from(value) << (8 - len)) as u8];
                    if root.verify(bits(&message, len), &proof).is_ok() {
                        accepted.push((first, len, value));
                    }
                }
            }
        }
    }
    assert_eq!(accepted, [(0, 2, 0b10), (3, 2, 0b01)]);
}

#[test]
fn two_breaks_in_a_row_prove_nothing() {
    let proof = Reference::new(16, 8, &mut rng(0)).open(0, &[], &[BREAK, BREAK]);
    let root = tri_leaf_root::<16>(TriLeafTree::<16>::new(8, &mut rng(0)).unwrap().commitment());
    assert_eq!(root.verify(b"", &proof), Err(Error::ProofLength));
}

#[test]
fn the_proof_of_a_long_message_does_not_prove_its_digest() {
    let reference = Reference::new(16, 8, &mut rng(0));
    let mut tree = TriLeafTree::<16>::new(8, &mut rng(0)).unwrap();
    let root = tri_leaf_root::<16>(tree.commitment());
    let proof = tree.prove(&[7; 40], &mut [0; 8192]).unwrap().to_vec();
    // A forger reads the digest off the proof; here, by comparing with an opening to all zeros.
    let zeros = reference.open(0, &proof[4..20], &[0; 131]);
    let opened: Vec<bool> = (1..130)
        .map(|leaf| 20 + 48 * leaf)
        .map(|at| proof[at..at + 16] != zeros[at..at + 16])
        .collect();
    let symbols: Vec<usize> =
        [BREAK].into_iter().chain(opened.iter().map(|&bit| bit.into())).chain([BREAK]).collect();
    assert_eq!(reference.open(0, &proof[4..20], &symbols), proof);
    for len in [128, 129] {
        for forged in [
            proof.clone(),
            reference.open(0, &[], &symbols),
            reference.open(0, &[], &symbols[..130]),
        ] {
            assert!(root.verify(bits(&pack(&opened), len), &forged).is_err());
        }
    }
}

#[test]
fn any_change_to_a_proof_is_refused() {
    let mut tree = TriLeafTree::<16>::new(6, &mut rng(1)).unwrap();
    let root = tri_leaf_root::<16>(tree.commitment());
    tree.prove(b"a", &mut [0; 1024]).unwrap();
    let proof = tree.prove(b"b", &mut [0; 1024]).unwrap().to_vec();
    assert_eq!(root.verify(b"b", &proof), Ok(9..18));
    for at in 0..proof.len() {
        let mut altered = proof.clone();
        altered[at] ^= 1 << (at % 8);
        assert!(root.verify(b"b", &altered).is_err(), "byte {at}");
        assert_eq!(root.verify(b"b", &proof[..at]), Err(Error::ProofLength));
    }
    assert_eq!(root.verify(b"b", &[&proof[..], &[0; 16]].concat()), Err(Error::ProofLength));
    assert_eq!(root.verify(b"b", &[&[0xFF; 4], &proof[4..]].concat()), Err(Error::OutOfRange));
}

#[test]
fn a_short_buffer_spends_no_leaf() {
    let mut tree = TriLeafTree::<16>::new(4, &mut rng(2)).unwrap();
    let needed = tree.proof_len(8).unwrap();
    assert_eq!(tree.prove(b"x", &mut vec![0; needed - 1]), Err(Error::ShortBuffer { needed }));
    assert_eq!(tree.position(), 0);
    assert_eq!(tree.prove(b"x", &mut vec![0; needed]).map(<[u8]>::len), Ok(needed));
}

#[test]
fn a_tree_built_in_steps_is_the_same_tree_and_is_wiped_when_dropped() {
    let mut storage = [0; TriLeafTree::<16>::storage_len(7)];
    let mut building = TriLeafTree::<16, _>::start(7, &mut storage, &mut rng(3)).unwrap();
    let steps = std::iter::from_fn(|| (!building.step(24)).then_some(())).count();
    assert!(steps >= 128 * 6 / 24, "{steps} steps");
    let tree = building.finish();
    assert_eq!(tree.commitment(), TriLeafTree::<16>::new(7, &mut rng(3)).unwrap().commitment());
    drop(tree);
    assert!(storage.iter().all(|&byte| byte == 0));
}

#[test]
fn bad_heights_and_short_storage_are_errors() {
    for height in [0, 1, 23, 255] {
        assert_eq!(TriLeafTree::<32>::new(height, &mut rng(0)).err(), Some(Error::Height));
    }
    let start = TriLeafTree::<16, _>::start(2, [0; 511], &mut rng(0));
    assert_eq!(start.err(), Some(Error::ShortBuffer { needed: 512 }));
}
