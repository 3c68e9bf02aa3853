//! TV-HORS (Wang et al.), as the wide-area paper sets it up in its sections III-B and V-A.
//!
//! A session has `P` epochs of `v` messages. Each epoch has a key of 1,024 six-byte values and a
//! ten-byte salt, and hashing it gives the key of the epoch before; epoch 0 is the public key. A tag
//! is the epoch's salt and the `t` values that the salted hash of the message picks. It is good
//! only during its epoch, so both ends need one clock.

use anyhow::{Context, Result, ensure};
use lomos_hash::{Addresses, Kernel, Midstate};

use super::announcer::{Announcer, Listener};
use super::common::{SESSION, random, sha256};
use crate::Job;
use crate::scheme::*;

const CHAINS: usize = 1024;
type Value = [u8; 6];
type Salt = [u8; 10];

#[derive(Clone, Copy)]
pub struct TvHors {
    /// `t`.
    opened: usize,
    /// `v`.
    per_epoch: usize,
}

impl TvHors {
    pub const L56: Self = Self { opened: 13, per_epoch: 4 };
    pub const L80: Self = Self { opened: 16, per_epoch: 2 };

    fn epochs(self) -> usize {
        SESSION / self.per_epoch
    }

    fn epoch(self, tick: usize) -> usize {
        1 + tick / self.per_epoch
    }

    /// The chains that a message opens.
    fn picks(self, salt: &Salt, message: &[u8]) -> impl Iterator<Item = usize> + use<> {
        let digest = sha256(&[salt, message]);
        (0..self.opened).map(move |i| {
            usize::from(u16::from_be_bytes([digest[2 * i], digest[2 * i + 1]])) % CHAINS
        })
    }
}

fn domain() -> Midstate {
    Kernel::current().midstate(b"TV-HORS")
}

/// The salt of the epoch before.
fn earlier(salt: &Salt) -> Salt {
    let digest = sha256(&[salt]);
    std::array::from_fn(|i| digest[i])
}

/// A row that hashes to a chain's value in the epoch of `salt`, from its value in the next one.
fn row(value: &[u8], salt: &Salt) -> [u8; 16] {
    let mut row = [0; 16];
    row[..6].copy_from_slice(&value[..6]);
    row[6..].copy_from_slice(salt);
    row
}

fn address(epoch: usize, chain: usize) -> u64 {
    (epoch * CHAINS + chain) as u64
}

/// Takes a whole key to the epoch before, which is `epoch`.
fn step_back(key: &Key, epoch: usize) -> Key {
    let salt = earlier(&key.salt);
    let rows = key.values.map(|value| row(&value, &salt));
    let mut out = [[0; 16]; CHAINS];
    Kernel::current().rows(&domain(), &rows, Addresses::From(address(epoch, 0)), &mut out);
    Key { salt, values: out.map(|digest| std::array::from_fn(|i| digest[i])) }
}

#[derive(Clone)]
struct Key {
    salt: Salt,
    values: [Value; CHAINS],
}

impl Key {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let (&salt, values) = bytes.split_first_chunk().context("the key is cut short")?;
        Ok(Self { salt, values: values.as_chunks().0.try_into()? })
    }
}

impl Scheme for TvHors {
    fn about(&self) -> About {
        let (id, name, security_bits) = match self.opened {
            13 => ("tv-hors-56", "TV-HORS, 56 bits", 56),
            _ => ("tv-hors-80", "TV-HORS, 80 bits", 80),
        };
        About {
            id,
            name,
            family: Family::HashBased,
            security_bits,
            quantum: Quantum::ShortKeys,
            forgery: Forgery::No,
            drawback: "needs synchronised clocks; a 6 KB public key every 1,000 messages",
        }
    }

    fn signer(&self, _: &Job) -> Result<Box<dyn Signer>> {
        let key = Announcer::new()?;
        Ok(Box::new(Sender { set: *self, key, keys: Vec::new(), public_len: 0, next_tick: 0 }))
    }

    fn verifier(&self, _: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        let key = Listener::new(key)?;
        Ok(Box::new(Receiver { set: *self, key, domain: domain(), known: None }))
    }
}

struct Sender {
    set: TvHors,
    key: Announcer,
    /// The last epoch's first.
    keys: Vec<Key>,
    public_len: usize,
    next_tick: usize,
}

impl Signer for Sender {
    fn receiver_key(&self) -> Vec<u8> {
        self.key.0.public.clone()
    }

    fn prepare(&mut self) -> Result<Session> {
        self.keys.clear();
        let mut key = Key::parse(&random(size_of::<Key>())?)?;
        for epoch in (0..self.set.epochs()).rev() {
            let before = step_back(&key, epoch);
            self.keys.push(std::mem::replace(&mut key, before));
        }
        let public = [&key.salt, key.values.as_flattened()].concat();
        self.public_len = public.len();
        self.next_tick = 0;
        Ok(Session { messages: Some(SESSION), announcement: self.key.announce(public)? })
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        ensure!(message.tick >= self.next_tick, "an epoch may sign only {}", self.set.per_epoch);
        let place = self.keys.len().checked_sub(self.set.epoch(message.tick));
        let key = &self.keys[place.context("the session is over")?];
        self.next_tick = message.tick + 1;
        tag.extend_from_slice(&key.salt);
        for chain in self.set.picks(&key.salt, message.bytes) {
            tag.extend_from_slice(&key.values[chain]);
        }
        Ok(())
    }

    // As in the paper, the long-term key that authenticates public keys is left out of all sizes.
    fn stored(&self) -> usize {
        size_of_val(&self.keys[..])
    }

    fn distributed(&self) -> usize {
        self.public_len
    }
}

struct Receiver {
    set: TvHors,
    key: Listener,
    domain: Midstate,
    known: Option<Known>,
}

/// The public key, with each value replaced by the latest that was verified. That shortens the
/// walk down a chain from half a session to a few dozen steps.
struct Known {
    key: Key,
    /// The epoch of each value.
    epochs: [u16; CHAINS],
    /// The salts of the epochs so far.
    salts: Vec<Salt>,
}

impl Receiver {
    fn check(&mut self, message: Message<'_>, tag: &[u8]) -> Option<()> {
        let known = self.known.as_mut()?;
        let epoch = self.set.epoch(message.tick);
        let (salt, values) = tag.split_first_chunk::<10>()?;
        let in_time = (known.salts.len() - 1..=self.set.epochs()).contains(&epoch);
        (in_time && values.len() == 6 * self.set.opened).then_some(())?;

        let steps = epoch + 1 - known.salts.len();
        let walk = std::iter::successors(Some(*salt), |salt| Some(earlier(salt)));
        let mut salts: Vec<Salt> = walk.take(steps + 1).collect();
        (salts.pop().as_ref() == known.salts.last()).then_some(())?;
        // A salt that hashes to a known one is the sender's, whatever the rest of the tag holds.
        known.salts.extend(salts.iter().rev());

        let opened: Vec<(usize, &Value)> =
            self.set.picks(salt, message.bytes).zip(values.as_chunks().0).collect();
        // The chains step back together. The longest walks come first, so lanes end from the right.
        let mut walks = opened.clone();
        walks.sort_unstable_by_key(|&(chain, _)| known.epochs[chain]);
        let mut rows = [[0; 16]; 16];
        let mut out = [[0; 16]; 16];
        let mut addresses = [0; 16];
        walks.iter().zip(&mut out).for_each(|((_, value), out)| out[..6].copy_from_slice(*value));
        for at in (0..epoch).rev() {
            let live = walks.partition_point(|&(chain, _)| usize::from(known.epochs[chain]) <= at);
            if live == 0 {
                break;
            }
            for (i, &(chain, _)) in walks[..live].iter().enumerate() {
                rows[i] = row(&out[i], &known.salts[at]);
                addresses[i] = address(at, chain);
            }
            Kernel::current().rows(
                &self.domain,
                &rows,
                Addresses::Each(&addresses),
                &mut out[..live],
            );
        }
        let mut ends = walks.iter().zip(out);
        ends.all(|(&(chain, _), end)| end[..6] == known.key.values[chain]).then_some(())?;
        for (chain, value) in opened {
            known.key.values[chain] = *value;
            known.epochs[chain] = epoch as u16;
        }
        Some(())
    }
}

impl Verifier for Receiver {
    fn accept(&mut self, announcement: &[u8]) -> Result<()> {
        let key = Key::parse(self.key.open(announcement)?)?;
        self.known = Some(Known { epochs: [0; CHAINS], salts: vec![key.salt], key });
        Ok(())
    }

    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        self.check(message, tag).is_some()
    }

    fn stored(&self) -> usize {
        self.known.as_ref().map_or(0, |known| size_of_val(&known.key))
    }
}
