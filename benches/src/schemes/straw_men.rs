//! The LoMoS paper's two straw men (section V-A), with its 32-byte hashes.
//!
//! Both hold two nonces a message bit, and open one of them beside the digest of the other. A
//! message of more than 256 bits is signed by its SHA-256. All messages have one length and start
//! at a multiple of it, which shuts out the cutting and joining that the paper warns of.

use anyhow::{Context, Result, ensure};
use lomos_hash::{Addresses, Kernel, Midstate};

use super::announcer::{Announcer, Listener};
use super::common::{random, sha256};
use crate::Job;
use crate::scheme::*;

type Hash = [u8; 32];

/// The message bits of a session: as many as the leaves of the Tri-leaf tree beside it.
const BITS: usize = 1 << 12;

// The first byte of an address.
const NONCE: u64 = 1 << 48;
const PAIR: u64 = 2 << 48;
const NODE: u64 = 3 << 48;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StrawMan {
    /// The announcement lists the hash of every bit's two digests.
    HashList,
    /// The announcement has the root of a Merkle tree over Lamport keys.
    LamportTree,
}

#[derive(Clone, Copy)]
struct Shape {
    kind: StrawMan,
    by_digest: bool,
    /// The bits that one message opens.
    bits: usize,
    /// A power of two.
    messages: usize,
}

impl Shape {
    fn of(kind: StrawMan, job: &Job) -> Self {
        let bits = job.message_bits.min(256);
        Self { kind, by_digest: job.message_bits > 256, bits, messages: 1 << (BITS / bits).ilog2() }
    }

    fn height(self) -> usize {
        if self.kind == StrawMan::HashList { 0 } else { self.messages.ilog2() as usize }
    }

    /// The bits to open.
    fn symbols(self, message: &[u8]) -> impl Iterator<Item = usize> + Clone + use<> {
        let mut bytes = [0; 32];
        if self.by_digest {
            bytes = sha256(&[message]);
        } else {
            bytes.iter_mut().zip(message).for_each(|(to, from)| *to = *from);
        }
        (0..self.bits).map(move |bit| usize::from(bytes[bit / 8] >> (7 - bit % 8) & 1))
    }
}

/// Hashes each pair of `children`.
fn pairs(seed: &Midstate, children: &[Hash], address: u64) -> Vec<Hash> {
    let mut out = vec![[0; 32]; children.len() / 2];
    let rows = children.as_flattened().as_chunks::<64>().0;
    Kernel::current().rows(seed, rows, Addresses::From(address), &mut out);
    out
}

/// The leaf above one Lamport public key.
fn leaf(seed: &Midstate, digests: &[Hash], index: usize) -> Hash {
    let address = (PAIR | index as u64).to_be_bytes();
    Kernel::current().hash_after(seed, &[digests.as_flattened(), &address[1..]])
}

fn node_address(level: usize, index: usize) -> u64 {
    NODE | (level as u64) << 40 | index as u64
}

impl Scheme for StrawMan {
    fn about(&self) -> About {
        let (id, name, drawback) = match self {
            Self::HashList => (
                "hash-list",
                "Straw man: hash list",
                "64 bytes a bit in the tag and 32 more in the announcement; one message length",
            ),
            Self::LamportTree => (
                "lamport-tree",
                "Straw man: tree of Lamport keys",
                "64 bytes a bit; every message costs as much as the longest",
            ),
        };
        About {
            id,
            name,
            family: Family::HashBased,
            security_bits: 128,
            quantum: Quantum::WithSetupKey,
            forgery: Forgery::No,
            drawback,
        }
    }

    fn signer(&self, job: &Job) -> Result<Box<dyn Signer>> {
        let shape = Shape::of(*self, job);
        let values = vec![[0; 32]; 2 * shape.bits * shape.messages];
        Ok(Box::new(Opener {
            key: Announcer::new()?,
            shape,
            nonces: values.clone(),
            digests: values,
            levels: Vec::new(),
            next: shape.messages,
        }))
    }

    fn verifier(&self, job: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        let key = Listener::new(key)?;
        let shape = Shape::of(*self, job);
        Ok(Box::new(Checker { key, shape, seed: None, signed: Vec::new() }))
    }
}

struct Opener {
    key: Announcer,
    shape: Shape,
    nonces: Vec<Hash>,
    digests: Vec<Hash>,
    /// The levels of the tree below its root.
    levels: Vec<Vec<Hash>>,
    next: usize,
}

impl Signer for Opener {
    fn receiver_key(&self) -> Vec<u8> {
        self.key.0.public.clone()
    }

    fn prepare(&mut self) -> Result<Session> {
        let kernel = Kernel::current();
        let entropy = random(64)?;
        let secret = &entropy.as_chunks::<32>().0[0];
        let public = &entropy.as_chunks::<32>().0[1];
        let seed = kernel.midstate(public);
        let nonces = self.nonces.as_flattened_mut();
        kernel.rows_of(&kernel.midstate(secret), &[], 0, Addresses::From(0), nonces, 32);
        kernel.rows(&seed, &self.nonces, Addresses::From(NONCE), &mut self.digests);

        let keys = self.digests.chunks(2 * self.shape.bits).enumerate();
        let mut top = match self.shape.kind {
            StrawMan::HashList => pairs(&seed, &self.digests, PAIR),
            StrawMan::LamportTree => keys.map(|(index, key)| leaf(&seed, key, index)).collect(),
        };
        self.levels.clear();
        for level in 1..=self.shape.height() {
            let above = pairs(&seed, &top, node_address(level, 0));
            self.levels.push(std::mem::replace(&mut top, above));
        }
        self.next = 0;
        let announcement = self.key.announce([public, top.as_flattened()].concat())?;
        Ok(Session { messages: Some(self.shape.messages), announcement })
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        let index = self.next;
        ensure!(index < self.shape.messages, "the session is used up");
        self.next += 1;
        tag.extend((index as u32).to_be_bytes());
        let first = 2 * index * self.shape.bits;
        let start = tag.len();
        tag.extend_from_slice(self.digests[first..][..2 * self.shape.bits].as_flattened());
        let values = tag[start..].as_chunks_mut().0;
        for (bit, symbol) in self.shape.symbols(message.bytes).enumerate() {
            values[2 * bit + symbol] = self.nonces[first + 2 * bit + symbol];
        }
        for (level, nodes) in self.levels.iter().enumerate() {
            tag.extend_from_slice(&nodes[(index >> level) ^ 1]);
        }
        Ok(())
    }

    fn stored(&self) -> usize {
        let nodes: usize = self.levels.iter().map(Vec::len).sum();
        self.key.0.len() + 32 * (self.nonces.len() + self.digests.len() + nodes)
    }
}

struct Checker {
    key: Listener,
    shape: Shape,
    seed: Option<Midstate>,
    /// The list, or the root alone.
    signed: Vec<Hash>,
}

impl Checker {
    fn check(&self, message: &[u8], tag: &[u8]) -> Option<bool> {
        let shape = self.shape;
        let seed = self.seed.as_ref()?;
        let (index, rest) = tag.split_first_chunk()?;
        let index = u32::from_be_bytes(*index) as usize;
        if index >= shape.messages || rest.len() != 32 * (2 * shape.bits + shape.height()) {
            return None;
        }
        let (values, siblings) = rest.as_chunks::<32>().0.split_at(2 * shape.bits);
        let opened = shape.symbols(message).enumerate().map(|(bit, symbol)| 2 * bit + symbol);
        let first = index * shape.bits;
        let (nonces, addresses): (Vec<Hash>, Vec<u64>) =
            opened.clone().map(|at| (values[at], NONCE | (2 * first + at) as u64)).unzip();
        let mut hashed = vec![[0; 32]; shape.bits];
        let mut digests = values.to_vec();
        Kernel::current().rows(seed, &nonces, Addresses::Each(&addresses), &mut hashed);
        opened.zip(hashed).for_each(|(at, digest)| digests[at] = digest);

        if shape.kind == StrawMan::HashList {
            let listed = self.signed.get(first..first + shape.bits)?;
            return Some(pairs(seed, &digests, PAIR | first as u64) == listed);
        }
        let mut node = [leaf(seed, &digests, index)];
        for (level, &sibling) in siblings.iter().enumerate() {
            let mut children = [sibling; 2];
            children[index >> level & 1] = node[0];
            let address = Addresses::From(node_address(level + 1, index >> (level + 1)));
            let row = children.as_flattened().as_chunks::<64>().0;
            Kernel::current().rows(seed, row, address, &mut node);
        }
        Some(self.signed == node)
    }
}

impl Verifier for Checker {
    fn accept(&mut self, announcement: &[u8]) -> Result<()> {
        let hashes = self.key.open(announcement)?.as_chunks::<32>().0;
        let (seed, signed) = hashes.split_first().context("the announcement is empty")?;
        self.seed = Some(Kernel::current().midstate(seed));
        self.signed = signed.to_vec();
        Ok(())
    }

    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        self.check(message.bytes, tag) == Some(true)
    }

    fn stored(&self) -> usize {
        self.key.0.len + 32 * (1 + self.signed.len())
    }
}
