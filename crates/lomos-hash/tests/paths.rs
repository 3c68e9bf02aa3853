//! Every path that this CPU has gives what sha2 gives.

use std::io::Write;

use lomos_hash::{Addresses, CHAIN_LEN, CHAINS, Kernel, Path};
use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};
use sha2::{Digest, Sha256};

const SEED: [u8; 16] = *b"sixteen byte key";

fn random(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    ChaCha8Rng::seed_from_u64(len as u64).fill_bytes(&mut bytes);
    bytes
}

fn seeded(parts: &[&[u8]]) -> [u8; 32] {
    Sha256::digest([&SEED[..], &[0; 48], &parts.concat()].concat()).into()
}

fn chain_step(kind: u8, key_pair: u32, chain: usize, step: usize, value: &[u8; 16]) -> [u8; 16] {
    let words = [key_pair, chain as u32, step as u32].map(u32::to_be_bytes);
    *seeded(&[&[6], &[0; 8], &[kind], words.as_flattened(), value]).first_chunk().unwrap()
}

fn serial_hashes_match(kernel: Kernel) {
    for len in (0..=330).chain([1500, 9000]) {
        let input = random(len);
        for cut in [0, len / 3, len / 2, len.min(190), len] {
            let (head, tail) = input.split_at(cut);
            assert_eq!(
                kernel.hash(&[head, tail]),
                Sha256::digest(&input)[..],
                "{len} cut at {cut}"
            );
        }
        assert_eq!(kernel.hash_after(&kernel.midstate(&SEED), &[&input]), seeded(&[&input]));
    }
}

fn rows_match(kernel: Kernel) {
    let midstate = kernel.midstate(&SEED);
    for (len, width) in [(16, 16), (32, 16), (48, 16), (0, 32), (32, 32), (64, 32), (96, 32)] {
        for count in 0..=35 {
            let input = random(len * count);
            let base = 0x00AB_CDEF_00FF_FFF0;
            let counted: Vec<u64> = (base..).take(count).collect();
            let mixed: Vec<u64> =
                counted.iter().map(|a| a.wrapping_mul(0x9E37_79B9_7F4A)).collect();
            for (addresses, list) in
                [(Addresses::From(base), &counted), (Addresses::Each(&mixed), &mixed)]
            {
                let mut out = vec![0; width * count];
                kernel.rows_of(&midstate, &input, len, addresses, &mut out, width);
                for (i, digest) in out.chunks(width).enumerate() {
                    let expected = seeded(&[&input[i * len..][..len], &list[i].to_be_bytes()[1..]]);
                    assert_eq!(
                        digest,
                        &expected[..width],
                        "row {i} of {count}, {len} to {width} bytes"
                    );
                }
            }
        }
    }
}

fn chains_match(kernel: Kernel) {
    let midstate = kernel.midstate(&SEED);
    let secret = [9; 16];
    let first = 0xFFFF;
    let mut key_pairs = [[[[0; 16]; CHAIN_LEN]; CHAINS]; 3];
    kernel.grow_chains(&midstate, &secret, first, &mut key_pairs);
    for (key_pair, chains) in (first..).zip(&key_pairs) {
        for (chain, values) in chains.iter().enumerate() {
            assert_eq!(values[0], chain_step(5, key_pair, chain, 0, &secret));
            for step in 1..CHAIN_LEN {
                assert_eq!(
                    values[step],
                    chain_step(0, key_pair, chain, step - 1, &values[step - 1])
                );
            }
        }
    }

    let uniform = (0..16).map(|digit| [digit; CHAINS]);
    let mixed = random(200 * CHAINS);
    for digits in uniform.chain(mixed.as_chunks().0.iter().map(|digits| digits.map(|d| d & 15))) {
        let mut values =
            std::array::from_fn(|chain| key_pairs[1][chain][usize::from(digits[chain])]);
        kernel.finish_chains(&midstate, first + 1, &digits, &mut values);
        assert_eq!(values, key_pairs[1].map(|chain| chain[CHAIN_LEN - 1]), "digits {digits:?}");
    }
}

fn climbs_match(kernel: Kernel) {
    let midstate = kernel.midstate(&SEED);
    let leaf = [3; 16];
    for (height, slot) in [(0, 0), (1, 1), (9, 0x155), (12, 0), (12, 0xFFF), (20, 0xA_5C36)] {
        let siblings = random(16 * height);
        let siblings = siblings.as_chunks().0;
        let root = (1..).zip(siblings).fold(leaf, |node, (level, &sibling)| {
            let pair = if slot >> (level - 1) & 1 == 0 { [node, sibling] } else { [sibling, node] };
            let words = [0, level, slot >> level].map(u32::to_be_bytes);
            let parts = [&[6][..], &[0; 8], &[2], words.as_flattened(), pair.as_flattened()];
            *seeded(&parts).first_chunk().unwrap()
        });
        assert_eq!(kernel.climb(&midstate, slot, leaf, siblings), root, "slot {slot}");
    }
}

fn matches_sha2(path: Path) {
    let Some(kernel) = Kernel::new(path) else {
        // Written past the test harness's capture, so that it shows.
        _ = writeln!(std::io::stderr(), "skipped: this CPU has no {} path", path.name());
        return;
    };
    serial_hashes_match(kernel);
    rows_match(kernel);
    chains_match(kernel);
    climbs_match(kernel);
}

#[test]
fn avx512_matches_sha2() {
    matches_sha2(Path::Avx512);
}

#[test]
fn sha_ni_matches_sha2() {
    matches_sha2(Path::ShaNi);
}

#[test]
fn avx2_matches_sha2() {
    matches_sha2(Path::Avx2);
}

#[test]
fn portable_matches_sha2() {
    matches_sha2(Path::Portable);
}

#[test]
fn the_fastest_kernel_is_current_until_another_is_selected() {
    assert_eq!(Some(Kernel::current()), Kernel::available().next());
    for kernel in Kernel::available() {
        kernel.select();
        assert_eq!(Kernel::current(), kernel);
    }
}
