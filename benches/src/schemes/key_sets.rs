//! The incomplete key sets of Canetti et al., as the wide-area paper sets them up (section III-C).
//!
//! The sender appends a MAC under each of its keys, and a receiver holds only some of them. A key
//! server derives the sender's keys from primary ones; a receiver here keeps the derived keys, which
//! are the same size. The message is hashed once, and each MAC is then one SHA-256 block over the
//! key and that digest, so that many run side by side on the kernel that LoMoS uses.

use std::f64::consts::E;

use anyhow::{Result, ensure};
use lomos_hash::{Addresses, Kernel, Midstate};

use super::common::{random, sha256};
use crate::Job;
use crate::scheme::*;

/// `w`: the largest coalition that is provided for.
const COALITION: usize = 10;
/// `q`: the chance that such a coalition holds all of another receiver's keys.
const COVERED: f64 = 1e-4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Variant {
    Basic,
    /// The paper's communication-efficient variant: four times the keys, and one bit from each.
    OneBit,
    /// The paper's perfectly secure variant: one key a receiver.
    Perfect,
}

#[derive(Clone, Copy)]
pub struct KeySet {
    pub variant: Variant,
    /// The length of a key, and of a whole MAC.
    pub key_bytes: usize,
}

impl KeySet {
    /// How many keys the sender has, and which of them the first receiver has.
    fn plan(self, job: &Job) -> (usize, Vec<usize>) {
        let times = match self.variant {
            Variant::Perfect => return (job.receivers, vec![0]),
            Variant::Basic => 1,
            Variant::OneBit => 4,
        };
        let each = E * (1.0 / COVERED).ln();
        let all = times * (each * (COALITION + 1) as f64).ceil() as usize;
        // One key at random from each run of w + 1. The choice is public.
        let held = (0..times * each as usize).map(|run| {
            let choice = usize::from(sha256(&[&(run as u32).to_be_bytes()])[0]);
            run * (COALITION + 1) + choice % (COALITION + 1)
        });
        (all, held.collect())
    }

    fn tag_len(self, keys: usize) -> usize {
        if self.variant == Variant::OneBit { keys.div_ceil(8) } else { keys * self.key_bytes }
    }
}

impl Scheme for KeySet {
    fn about(&self) -> About {
        let (id, name) = match (self.variant, self.key_bytes) {
            (Variant::Basic, 7) => ("key-set-basic-56", "Key set, basic, 56 bits"),
            (Variant::Basic, _) => ("key-set-basic-80", "Key set, basic, 80 bits"),
            (Variant::OneBit, 7) => ("key-set-one-bit-56", "Key set, one-bit MACs, 56 bits"),
            (Variant::OneBit, _) => ("key-set-one-bit-80", "Key set, one-bit MACs, 80 bits"),
            (Variant::Perfect, 7) => ("key-set-perfect-56", "Key set, perfect, 56 bits"),
            (Variant::Perfect, _) => ("key-set-perfect-80", "Key set, perfect, 80 bits"),
        };
        let (forgery, drawback) = match self.variant {
            Variant::Perfect => {
                (Forgery::OwnTagOnly, "needs a key server; time and bytes grow with the receivers")
            }
            _ => (Forgery::Coalition, "needs a key server; provides for 10 colluding receivers"),
        };
        let family = Family::Mac;
        let quantum = Quantum::ShortKeys;
        About {
            id,
            name,
            family,
            security_bits: 8 * self.key_bytes as u16,
            quantum,
            forgery,
            drawback,
        }
    }

    fn signer(&self, job: &Job) -> Result<Box<dyn Signer>> {
        let (all, held) = self.plan(job);
        let keys = random(all * self.key_bytes)?;
        Ok(Box::new(End::new(*self, all, held, keys, 0..all)))
    }

    fn verifier(&self, job: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        let (all, held) = self.plan(job);
        ensure!(key.len() == held.len() * self.key_bytes, "the keys have the wrong length");
        Ok(Box::new(End::new(*self, all, held.clone(), key.to_vec(), held)))
    }
}

struct End {
    set: KeySet,
    all: usize,
    /// The numbers of the first receiver's keys.
    held: Vec<usize>,
    keys: Vec<u8>,
    /// For each key of this end: its number, the row that is hashed, and the result.
    numbers: Vec<u64>,
    rows: Vec<[u8; 48]>,
    macs: Vec<[u8; 16]>,
    domain: Midstate,
}

impl End {
    fn new(
        set: KeySet,
        all: usize,
        held: Vec<usize>,
        keys: Vec<u8>,
        numbers: impl IntoIterator<Item = usize>,
    ) -> Self {
        let numbers: Vec<u64> = numbers.into_iter().map(|number| number as u64).collect();
        let mut rows = vec![[0; 48]; numbers.len()];
        let macs = vec![[0; 16]; numbers.len()];
        for (row, key) in rows.iter_mut().zip(keys.chunks(set.key_bytes)) {
            row[..key.len()].copy_from_slice(key);
        }
        let domain = Kernel::current().midstate(b"incomplete key set");
        Self { set, all, held, keys, numbers, rows, macs, domain }
    }

    fn compute(&mut self, message: &[u8]) {
        let digest = sha256(&[message]);
        self.rows.iter_mut().for_each(|row| row[16..].copy_from_slice(&digest));
        let addresses = Addresses::Each(&self.numbers);
        Kernel::current().rows(&self.domain, &self.rows, addresses, &mut self.macs);
    }
}

impl Signer for End {
    fn receiver_key(&self) -> Vec<u8> {
        let len = self.set.key_bytes;
        self.held.iter().flat_map(|number| &self.keys[number * len..][..len]).copied().collect()
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        self.compute(message.bytes);
        if self.set.variant == Variant::OneBit {
            let pack = |macs: &[[u8; 16]]| macs.iter().rfold(0, |byte, mac| byte << 1 | mac[0] & 1);
            tag.extend(self.macs.chunks(8).map(pack));
        } else {
            self.macs.iter().for_each(|mac| tag.extend_from_slice(&mac[..self.set.key_bytes]));
        }
        Ok(())
    }

    fn stored(&self) -> usize {
        self.keys.len()
    }

    fn distributed(&self) -> usize {
        self.keys.len()
    }
}

impl Verifier for End {
    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        if tag.len() != self.set.tag_len(self.all) {
            return false;
        }
        self.compute(message.bytes);
        let len = self.set.key_bytes;
        self.held.iter().zip(&self.macs).all(|(&number, mac)| match self.set.variant {
            Variant::OneBit => tag[number / 8] >> (number % 8) & 1 == mac[0] & 1,
            _ => tag[number * len..][..len] == mac[..len],
        })
    }

    fn stored(&self) -> usize {
        self.keys.len()
    }
}
