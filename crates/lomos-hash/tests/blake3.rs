//! Every BLAKE3 kernel that this CPU has gives what the `blake3` crate gives.

use std::io::Write;

use lomos_hash::{Blake3, CHAIN_LEN, CHAINS, Kernel, Path, TreeKey};
use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};

type Hash = [u8; 16];
type KeyPair = [[Hash; CHAIN_LEN]; CHAINS];

const SEED: Hash = *b"sixteen byte key";
const SECRET: [u8; 32] = *b"thirty-two bytes of secret bytes";
/// One past the last slot or node that an address can name.
const END: u32 = 1 << 16;
/// Counts on either side of each number of lanes, and of a batch of leaves.
const COUNTS: [usize; 14] = [0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 32, 33];

fn random(len: usize) -> Vec<u8> {
    let mut bytes = vec![0; len];
    ChaCha8Rng::seed_from_u64(len as u64).fill_bytes(&mut bytes);
    bytes
}

fn address(role: u8, level: usize, part: usize, index: u32) -> [u8; 4] {
    [32 * role + level as u8, part as u8, index as u8, (index >> 8) as u8]
}

fn keyed(key: [Hash; 2], data: &[u8], address: [u8; 4]) -> Hash {
    let key = key.as_flattened().try_into().unwrap();
    *blake3::keyed_hash(key, &[data, &address].concat()).as_bytes().first_chunk().unwrap()
}

fn hash(values: &[Hash], address: [u8; 4]) -> Hash {
    keyed([SEED, [0; 16]], values.as_flattened(), address)
}

fn secret(slot: u32, number: usize) -> Hash {
    let mut output = [[0; 16]; 4];
    let mut hasher = blake3::Hasher::new_keyed(&SECRET);
    hasher.update(&address(5, 0, number / 4, slot));
    hasher.finalize_xof().fill(output.as_flattened_mut());
    output[number % 4]
}

fn key_pair(slot: u32) -> KeyPair {
    std::array::from_fn(|chain| {
        let mut values = [secret(slot, chain); CHAIN_LEN];
        for step in 0..CHAIN_LEN - 1 {
            let input = [[0; 16], [0; 16], values[step]];
            values[step + 1] = hash(&input, address(0, step, chain, slot));
        }
        values
    })
}

fn ends(chains: &KeyPair) -> [Hash; CHAINS] {
    chains.map(|chain| chain[CHAIN_LEN - 1])
}

fn leaf(slot: u32, ends: &[Hash; CHAINS]) -> Hash {
    let groups = ends.chunks(7).enumerate();
    let groups: Vec<_> =
        groups.map(|(group, ends)| hash(ends, address(1, 0, group, slot))).collect();
    hash(&groups, address(2, 0, 0, slot))
}

fn slots_match(kernel: Blake3, key: &TreeKey) {
    // The first slots, those whose number carries into its second byte, and the last.
    for first in [0, 250, END - 33] {
        let expected: Vec<_> = (first..first + 33).map(key_pair).collect();
        for count in COUNTS {
            let mut chains = vec![[[[0; 16]; CHAIN_LEN]; CHAINS]; count];
            let mut randomizers = vec![[0; 16]; count];
            let mut leaves = vec![[0; 16]; count];
            kernel.grow_chains(key, &SECRET, first, &mut chains, &mut randomizers);
            kernel.leaves(key, first, &chains, &mut leaves);
            for (at, slot) in (first..).take(count).enumerate() {
                assert!(chains[at] == expected[at], "the chains of slot {slot}, among {count}");
                assert_eq!(randomizers[at], secret(slot, CHAINS), "slot {slot}, among {count}");
                let ends = ends(&expected[at]);
                assert_eq!(leaves[at], leaf(slot, &ends), "slot {slot}, among {count}");
                assert_eq!(kernel.leaf(key, slot, &ends), leaves[at], "slot {slot} alone");
            }
        }
    }
}

fn finished_chains_match(kernel: Blake3, key: &TreeKey) {
    let uniform = (0..16).map(|digit| [digit; CHAINS]);
    // One whole chain among finished ones, and the reverse.
    let lone = (0..CHAINS).flat_map(|lone| {
        [0, 15].map(|digit| std::array::from_fn(|at| if at == lone { digit } else { 15 - digit }))
    });
    let bytes = random(200 * CHAINS);
    let mixed = bytes.as_chunks::<CHAINS>().0;
    // Chains of every greatest length, since the longest one can decide the schedule.
    let short = mixed.iter().zip((1..=15).cycle());
    let short = short.map(|(bytes, longest)| bytes.map(|byte| 15 - byte % (longest + 1)));
    // The mixed digits keep their high bits, which must not count.
    let all: Vec<_> = uniform.chain(lone).chain(short).chain(mixed.iter().copied()).collect();
    for slot in [0, END - 1] {
        let chains = key_pair(slot);
        for digits in &all {
            let mut values = std::array::from_fn(|at| chains[at][usize::from(digits[at] & 15)]);
            kernel.finish_chains(key, slot, digits, &mut values);
            assert_eq!(values, ends(&chains), "slot {slot}, digits {digits:?}");
        }
    }
}

fn parents_match(kernel: Blake3, key: &TreeKey) {
    for (level, first) in [(1, 0), (9, 250), (16, END - 33)] {
        for count in COUNTS {
            let children = random(32 * count);
            let children = children.as_chunks().0.as_chunks().0;
            let mut nodes = vec![[0; 16]; count];
            kernel.parents(key, level, first, children, &mut nodes);
            for ((index, pair), node) in (first..).zip(children).zip(nodes) {
                let expected = hash(pair, address(3, level.into(), 0, index));
                assert_eq!(node, expected, "node {index} of level {level}, among {count}");
                assert_eq!(kernel.parent(key, level, index, pair), expected, "node {index} alone");
            }
        }
    }
}

fn digests_match(kernel: Blake3) {
    let root = [3; 16];
    let randomizer = [4; 16];
    // With the randomizer and the address, these lie around the ends of BLAKE3's 1,024-byte chunks.
    let long = [1, 2, 3, 4, 5, 8, 9].into_iter().flat_map(|n| 1024 * n - 25..=1024 * n - 14);
    for len in (0..=200).chain(long) {
        let message = random(len);
        let slot = END - 1 - len as u32;
        let data = [&randomizer, &message[..]].concat();
        let expected = keyed([SEED, root], &data, address(4, 0, 0, slot));
        assert_eq!(kernel.digest(&SEED, &root, slot, &randomizer, &message), expected, "{len}");
    }
}

fn matches_the_crate(kernel: Blake3) {
    let key = &TreeKey::new(&SEED);
    slots_match(kernel, key);
    finished_chains_match(kernel, key);
    parents_match(kernel, key);
    digests_match(kernel);
}

/// Tests the kernel of `path` if it runs on these registers, and else says that it cannot.
fn matches_if_present(path: Path, registers: &str) {
    let kernel = Kernel::new(path).map(Kernel::blake3);
    match kernel.filter(|kernel| format!("{kernel:?}").contains(registers)) {
        Some(kernel) => matches_the_crate(kernel),
        // Written past the test harness's capture, so that it shows.
        None => _ = writeln!(std::io::stderr(), "skipped: this CPU has no {registers} for BLAKE3"),
    }
}

#[test]
fn avx512_matches_the_crate() {
    matches_if_present(Path::Avx512, "Avx512");
}

#[test]
fn avx2_matches_the_crate() {
    matches_if_present(Path::Avx2, "Avx2");
}

#[test]
fn sse2_matches_the_crate() {
    matches_if_present(Path::Portable, "Sse2");
}

#[test]
fn neon_matches_the_crate() {
    matches_if_present(Path::Portable, "Neon");
}

#[test]
fn plain_code_matches_the_crate() {
    matches_the_crate(Blake3::PLAIN);
}

// Otherwise a path that fell back to plain code would only be reported as skipped.
#[cfg(target_arch = "x86_64")]
#[test]
fn each_path_has_its_widest_registers() {
    for kernel in Kernel::available() {
        let registers = match kernel.path() {
            Path::Avx512 => "Avx512",
            Path::Avx2 => "Avx2",
            Path::ShaNi if Kernel::new(Path::Avx2).is_some() => "Avx2",
            Path::ShaNi | Path::Portable => "Sse2",
        };
        assert_eq!(format!("{:?}", kernel.blake3()), format!("Blake3({registers})"));
    }
}
