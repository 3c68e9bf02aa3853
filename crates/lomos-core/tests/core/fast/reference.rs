//! A fast tree as the specification has it: slow, and on the `blake3` crate alone.

use std::sync::LazyLock;

use crypto_bigint::U256;
use rand_core::Rng;

type Hash = [u8; 16];

pub struct Reference {
    secret: [u8; 32],
    seed: Hash,
    /// The nodes of each level, from the leaves up.
    levels: Vec<Vec<Hash>>,
}

fn address(role: u8, level: usize, part: usize, index: usize) -> [u8; 4] {
    [32 * role + level as u8, part as u8, index as u8, (index >> 8) as u8]
}

fn hash(key: [Hash; 2], data: &[u8], address: [u8; 4]) -> Hash {
    let key = key.as_flattened().try_into().unwrap();
    *blake3::keyed_hash(key, &[data, &address].concat()).as_bytes().first_chunk().unwrap()
}

/// `WAYS[n][sum]` is the number of vectors of `n` numbers from 0 to 15 with that sum: a coefficient
/// of (1 + x + … + x^15)^n.
pub static WAYS: LazyLock<Vec<Vec<U256>>> = LazyLock::new(|| {
    let mut powers = vec![vec![U256::ONE]];
    for n in 0..35 {
        let mut product = vec![U256::ZERO; powers[n].len() + 15];
        for (sum, ways) in powers[n].iter().enumerate() {
            product[sum..sum + 16].iter_mut().for_each(|coefficient| *coefficient += ways);
        }
        powers.push(product);
    }
    powers
});

/// How many steps each chain has left after the value in the proof.
fn distances(digest: Hash) -> Vec<usize> {
    let mut index = U256::from_u128(u128::from_be_bytes(digest));
    let mut sum = 185;
    let distance_before = |chains_after: usize| {
        for distance in 0..16 {
            let ways = WAYS[chains_after].get(sum - distance).unwrap_or(&U256::ZERO);
            if index < *ways {
                sum -= distance;
                return distance;
            }
            index -= ways;
        }
        panic!("the digest lies past the last vector");
    };
    (0..35).rev().map(distance_before).collect()
}

impl Reference {
    pub fn new(height: u8, rng: &mut impl Rng) -> Self {
        let mut tree = Self { secret: [0; 32], seed: [0; 16], levels: Vec::new() };
        rng.fill_bytes(&mut tree.secret);
        rng.fill_bytes(&mut tree.seed);
        tree.levels.push((0..1 << height).map(|slot| tree.leaf(slot)).collect());
        for level in 1..=usize::from(height) {
            let pairs = tree.levels[level - 1].chunks(2).enumerate();
            let nodes = pairs.map(|(i, pair)| tree.hash(&pair.concat(), address(3, level, 0, i)));
            tree.levels.push(nodes.collect());
        }
        tree
    }

    pub fn root(&self) -> Hash {
        self.levels.last().unwrap()[0]
    }

    pub fn prove(&self, slot: usize, message: &[u8]) -> Vec<u8> {
        let randomizer = self.secret(slot, 35);
        let data = [&randomizer, message].concat();
        let digest = hash([self.seed, self.root()], &data, address(4, 0, 0, slot));
        let mut proof = [&(slot as u32).to_be_bytes()[..], &randomizer].concat();
        for (chain, distance) in distances(digest).into_iter().enumerate() {
            proof.extend(self.value(slot, chain, 15 - distance));
        }
        for level in 0..self.levels.len() - 1 {
            proof.extend(self.levels[level][(slot >> level) ^ 1]);
        }
        proof
    }

    fn hash(&self, data: &[u8], address: [u8; 4]) -> Hash {
        hash([self.seed, [0; 16]], data, address)
    }

    fn secret(&self, slot: usize, number: usize) -> Hash {
        let mut output = [[0; 16]; 4];
        let mut hasher = blake3::Hasher::new_keyed(&self.secret);
        hasher.update(&address(5, 0, number / 4, slot));
        hasher.finalize_xof().fill(output.as_flattened_mut());
        output[number % 4]
    }

    fn value(&self, slot: usize, chain: usize, steps: usize) -> Hash {
        (0..steps).fold(self.secret(slot, chain), |value, step| {
            self.hash(&[[0; 16], [0; 16], value].concat(), address(0, step, chain, slot))
        })
    }

    fn leaf(&self, slot: usize) -> Hash {
        let ends: Vec<Hash> = (0..35).map(|chain| self.value(slot, chain, 15)).collect();
        let groups = ends.chunks(7).enumerate();
        let groups = groups.flat_map(|(i, ends)| self.hash(&ends.concat(), address(1, 0, i, slot)));
        self.hash(&groups.collect::<Vec<u8>>(), address(2, 0, 0, slot))
    }
}
