//! The signer's side: making tokens and proving.
//!
//! All arithmetic on secrets is `curve25519-dalek`'s, which takes constant time.

use core::fmt;
use core::ops::Range;

use curve25519_dalek::scalar::clamp_integer;
use curve25519_dalek::{EdwardsPoint, Scalar};
use rand_core::TryCryptoRng;
use sha2::{Digest, Sha512};
use zeroize::{Zeroize, Zeroizing};

use super::curve::{quarter_turn, x_from_turned};
use super::proof::{PROOF_LEN, challenge};
use crate::building::Grow;
use crate::setup::{Construction, FORMAT_2_HEIGHTS};
use crate::storage::Wiped;
use crate::{Building, Commitment, Error, Heap};

/// How many tokens share one inversion.
const BATCH: usize = 16;

/// The secret r, the encoding of R = r·B, and R's x.
///
/// R too is secret until its proof is sent: whoever knows many R in advance and chooses the messages
/// can forge (Benhamouda et al., "On the (in)security of ROS").
type Token = [[u8; 32]; 3];

/// A fresh Ed25519 key and its `2^height` tokens. A message of any length spends one.
///
/// A token is the part of a signature that does not depend on the message, so a proof costs one
/// hash and one multiplication of scalars. Two proofs from one token reveal the key. The storage
/// holds every secret, and is wiped when the key is dropped. It needs the `compact` feature.
///
/// A proof is the slot (4 bytes, big-endian), an RFC 8032 signature of `"LoMoS"`, the byte 2, the
/// slot and the message, and then the x coordinate of the signature's R. Unlike a tree's proof, it
/// does not withstand a quantum computer.
///
/// ```
/// use ed25519_dalek::{Signature, SigningKey};
/// use getrandom::SysRng;
/// use lomos_core::{BaseTable, CompactKey, KeyTable, Setup, TableEntry, VerifiedSetup};
///
/// # fn main() -> Result<(), Box<dyn std::error::Error>> {
/// # let long_term = SigningKey::from_bytes(&[1; 32]);
/// // The signer, ahead of time: 256 tokens, and a setup under its long-term key.
/// let mut key = CompactKey::new(8, &mut SysRng)?;
/// let mut record = [0; 256];
/// let setup = Setup::new(b"bay 1").with(key.commitment());
/// let record = setup.sign::<Signature>(&long_term, &mut record)?;
///
/// // The verifier, ahead of time: one base table for all keys, and a table for this one.
/// let root = VerifiedSetup::check::<Signature>(record, &long_term.verifying_key())?.compact()?;
/// let storage = |window| vec![TableEntry::EMPTY; TableEntry::count(window)];
/// let base = BaseTable::new(8, storage(8))?;
/// let table = KeyTable::new(&root, 6, storage(6))?;
///
/// // When the message comes. With no memory for tables, the root gives the same answers.
/// let mut proof = [0; CompactKey::PROOF_LEN];
/// let proof = key.prove(b"trip", &mut proof)?;
/// assert_eq!(table.verify(&base, b"trip", proof), Ok(0));
/// assert_eq!(root.verify(b"trip", proof), Ok(0));
/// assert!(table.verify(&base, b"stay", proof).is_err());
/// # Ok(()) }
/// ```
pub struct CompactKey<S: AsMut<[u8]> = Heap> {
    height: u8,
    public: [u8; 32],
    storage: Wiped<S>,
    slot: u32,
}

/// The storage, by what it holds. The key is in it so that a move leaves no copy behind.
struct Parts<'a> {
    /// The secret scalar a.
    scalar: &'a mut [u8; 32],
    /// What the tokens are derived from. It is wiped once they are made.
    prefix: &'a mut [u8; 32],
    tokens: &'a mut [Token],
}

impl<'a> Parts<'a> {
    fn of(bytes: &'a mut [u8]) -> Self {
        let (scalar, rest) = bytes.as_chunks_mut().0.split_at_mut(1);
        let (prefix, tokens) = rest.split_at_mut(1);
        Self { scalar: &mut scalar[0], prefix: &mut prefix[0], tokens: tokens.as_chunks_mut().0 }
    }
}

impl CompactKey {
    /// The length of every proof.
    pub const PROOF_LEN: usize = PROOF_LEN;

    /// The bytes of storage for a key of this height, or 0 if the height is not 1 to 16.
    pub const fn storage_len(height: u8) -> usize {
        if height < *FORMAT_2_HEIGHTS.start() || height > *FORMAT_2_HEIGHTS.end() {
            return 0;
        }
        2 * 32 + (size_of::<Token>() << height)
    }

    /// Makes a key and its tokens on the heap.
    ///
    /// # Errors
    /// [`Error::Height`] or [`Error::Entropy`].
    #[cfg(feature = "alloc")]
    pub fn new(height: u8, rng: &mut (impl TryCryptoRng + ?Sized)) -> Result<Self, Error> {
        Ok(Self::start(height, Heap::zeroed(Self::storage_len(height)), rng)?.finish())
    }
}

impl<S: AsMut<[u8]>> CompactKey<S> {
    /// Begins a key in the first [`storage_len`](CompactKey::storage_len) bytes of `storage`.
    ///
    /// A token counts as 300 blocks in a [`step`](Building::step). Tokens are cheapest in steps of
    /// 16 or more.
    ///
    /// # Errors
    /// [`Error::Height`], [`Error::ShortBuffer`] or [`Error::Entropy`].
    pub fn start(
        height: u8,
        storage: S,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Building<Self>, Error> {
        if !FORMAT_2_HEIGHTS.contains(&height) {
            return Err(Error::Height);
        }
        Self::draw(height, Wiped::new(storage, CompactKey::storage_len(height))?, rng)
    }

    /// Wipes this key, and begins a new one of the same height in its storage.
    ///
    /// # Errors
    /// [`Error::Entropy`].
    pub fn renew(
        mut self,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Building<Self>, Error> {
        let bytes = self.storage.bytes();
        bytes.fill(0);
        zeroize::optimization_barrier(bytes);
        Self::draw(self.height, self.storage, rng)
    }

    /// Makes a key as in RFC 8032, section 5.1.5.
    fn draw(
        height: u8,
        mut storage: Wiped<S>,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Building<Self>, Error> {
        let mut secret = Zeroizing::new([0; 32]);
        rng.try_fill_bytes(&mut *secret).map_err(|_| Error::Entropy)?;
        let expanded = hash_secret(&secret, &[]);
        let halves = expanded.as_chunks().0;
        let parts = Parts::of(storage.bytes());
        *parts.scalar = clamp_integer(halves[0]);
        *parts.prefix = halves[1];
        let public = Zeroizing::new(EdwardsPoint::mul_base(&read_secret(parts.scalar))).compress();
        Ok(Building::new(Self { height, public: public.0, storage, slot: 0 }))
    }

    /// What a [`Setup`](crate::Setup) signs for this key.
    pub fn commitment(&self) -> Commitment {
        Commitment::new(Construction::Compact, self.height, &[], &self.public)
    }

    /// The slot of the next proof.
    pub fn position(&self) -> u32 {
        self.slot
    }

    /// How many more messages the key can prove.
    pub fn remaining(&self) -> u32 {
        (1 << self.height) - self.slot
    }

    /// Proves `message`, and returns the proof, which is the start of `out`. It allocates nothing.
    ///
    /// # Errors
    /// [`Error::Exhausted`] or [`Error::ShortBuffer`]. Neither spends a token.
    pub fn prove<'o>(&mut self, message: &[u8], out: &'o mut [u8]) -> Result<&'o [u8], Error> {
        let slot = self.slot;
        let parts = Parts::of(self.storage.bytes());
        let [secret, encoded_r, x] = parts.tokens.get_mut(slot as usize).ok_or(Error::Exhausted)?;
        let proof = out.get_mut(..PROOF_LEN).ok_or(Error::ShortBuffer { needed: PROOF_LEN })?;
        // Spend and wipe the token before any of the proof is revealed. A second S for the same r
        // gives away the key, and so does r itself beside its S.
        self.slot += 1;
        let r = read_secret(secret);
        secret.zeroize();

        let h = challenge(encoded_r, &self.public, slot, message);
        let product = Zeroizing::new(h * *read_secret(parts.scalar));
        let s = *r + *product;
        proof[..4].copy_from_slice(&slot.to_be_bytes());
        proof[4..].copy_from_slice([*encoded_r, s.to_bytes(), *x].as_flattened());
        Ok(proof)
    }
}

fn hash_secret(secret: &[u8; 32], suffix: &[u8]) -> Zeroizing<[u8; 64]> {
    let mut digest = Zeroizing::new([0; 64]);
    let mut hash = Sha512::new();
    hash.update(secret);
    hash.update(suffix);
    hash.finalize_into_reset((&mut *digest).into());
    digest
}

fn read_secret(bytes: &[u8; 32]) -> Zeroizing<Scalar> {
    Zeroizing::new(Scalar::from_bytes_mod_order(*bytes))
}

impl<S: AsMut<[u8]>> Grow for CompactKey<S> {
    // A token takes about as long as this much hashing.
    const LEAF_BLOCKS: usize = 300;
    const NODE_BLOCKS: usize = 1;
    const LEAF_BATCH: usize = BATCH;

    fn height(&self) -> u8 {
        self.height
    }

    fn grow_leaves(&mut self, slots: Range<usize>) {
        let parts = Parts::of(self.storage.bytes());
        let tokens = &mut parts.tokens[slots.clone()];
        // The projective coordinates of R tell something of r.
        let mut points = Zeroizing::new([EdwardsPoint::default(); 2 * BATCH]);
        let pairs = points.as_chunks_mut().0;
        for ((slot, [secret, ..]), pair) in slots.zip(&mut *tokens).zip(pairs) {
            // Even a slight bias in r gives the key away over many proofs. 512 bits leave none.
            let wide = hash_secret(parts.prefix, &(slot as u32).to_be_bytes());
            let r = Zeroizing::new(Scalar::from_bytes_mod_order_wide(&wide));
            *secret = r.to_bytes();
            let [point, turned] = pair;
            *point = EdwardsPoint::mul_base(&r);
            *turned = quarter_turn(point);
        }
        let encoded = EdwardsPoint::compress_batch(&points);
        for ([_, encoded_r, x], [point, turned]) in tokens.iter_mut().zip(encoded.as_chunks().0) {
            *encoded_r = point.0;
            *x = x_from_turned(turned).to_bytes();
        }
    }

    /// Nothing stands above the tokens: the public key vouches for them all.
    fn grow_nodes(&mut self, _level: u8, _nodes: Range<usize>) {}

    fn crown(&mut self, _at: usize) {
        Parts::of(self.storage.bytes()).prefix.zeroize();
    }
}

impl<S: AsMut<[u8]>> fmt::Debug for CompactKey<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CompactKey")
            .field("height", &self.height)
            .field("position", &self.slot)
            .finish_non_exhaustive()
    }
}
