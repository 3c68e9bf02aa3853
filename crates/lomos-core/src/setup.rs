//! The signed record that commits to trees: the paper's Setup and VerifySetup.
//!
//! ```text
//! "LoMoS" | version | type | key id (8) | context length (2) | context
//! | Tri-leaf commitment | Winternitz commitment | signature of all the above
//! ```
//!
//! A commitment is the hash width, then height, seed and root; width 0 stands for no tree.

use signature::{SignatureEncoding, Signer, Verifier};

use crate::hashing::{Public, truncate};
use crate::{Error, TriLeafRoot, WinternitzRoot, tri_leaf, winternitz};

const DOMAIN: &[u8; 5] = b"LoMoS";
const VERSION: u8 = 1;
const TYPE_SETUP: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Construction {
    TriLeaf,
    Winternitz,
}

/// The public part of a tree, to be signed in a [`Setup`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Commitment {
    construction: Construction,
    width: u8,
    height: u8,
    seed: [u8; 32],
    root: [u8; 32],
}

impl Commitment {
    pub(crate) fn of<const N: usize>(construction: Construction, public: &Public<N>) -> Self {
        Self::new(construction, public.height, &public.seed, &public.root)
    }

    fn new(construction: Construction, height: u8, seed: &[u8], root: &[u8]) -> Self {
        let width = seed.len();
        let mut this =
            Self { construction, width: width as u8, height, seed: [0; 32], root: [0; 32] };
        this.seed[..width].copy_from_slice(seed);
        this.root[..width].copy_from_slice(root);
        this
    }

    /// The hash at the top of the tree.
    pub fn root(&self) -> &[u8] {
        &self.root[..self.width.into()]
    }

    fn parts(&self) -> [&[u8]; 4] {
        let one = core::slice::from_ref;
        [one(&self.width), one(&self.height), &self.seed[..self.width.into()], self.root()]
    }

    fn read(construction: Construction, bytes: &mut &[u8]) -> Result<Option<Self>, Error> {
        let [width] = take(bytes)?;
        let heights = match (construction, width) {
            (_, 0) => return Ok(None),
            (Construction::TriLeaf, 16 | 32) => tri_leaf::HEIGHTS,
            (Construction::Winternitz, 16) => winternitz::HEIGHTS,
            _ => return Err(Error::MalformedSetup),
        };
        let [height] = take(bytes)?;
        let hashes = bytes.split_off(..2 * usize::from(width)).ok_or(Error::MalformedSetup)?;
        // A verifier shifts by the height and sizes proofs by it, so even a signed one is bounded.
        if !heights.contains(&height) {
            return Err(Error::MalformedSetup);
        }
        let (seed, root) = hashes.split_at(width.into());
        Ok(Some(Self::new(construction, height, seed, root)))
    }

    fn public<const N: usize>(tree: Option<Self>) -> Result<Public<N>, Error> {
        let tree = tree.filter(|tree| usize::from(tree.width) == N).ok_or(Error::NoSuchTree)?;
        Ok(Public::new(tree.height, truncate(tree.seed), truncate(tree.root)))
    }
}

/// What a signer vouches for: at most one tree of each construction, and a context of your own.
///
/// A `Setup` is either yet to be signed or [parsed](Self::parse) without a check. Only a
/// [`VerifiedSetup`] gives a root to verify against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup<'a> {
    key_id: [u8; 8],
    context: &'a [u8],
    tri_leaf: Option<Commitment>,
    winternitz: Option<Commitment>,
}

impl<'a> Setup<'a> {
    /// The most that a record has beside its context and its signature, in bytes.
    pub const OVERHEAD: usize = 17 + 66 + 34;

    /// A setup with no trees yet. `context` is signed as it is: say in it what the trees are for.
    pub fn new(context: &'a [u8]) -> Self {
        Self { key_id: [0; 8], context, tri_leaf: None, winternitz: None }
    }

    /// Adds a tree, in place of any other of its construction.
    #[must_use]
    pub fn with(mut self, tree: Commitment) -> Self {
        match tree.construction {
            Construction::TriLeaf => self.tri_leaf = Some(tree),
            Construction::Winternitz => self.winternitz = Some(tree),
        }
        self
    }

    /// Names the signing key, so that a verifier with several knows which to try. Zero by default.
    #[must_use]
    pub fn with_key_id(self, key_id: [u8; 8]) -> Self {
        Self { key_id, ..self }
    }

    /// Signs the setup, and returns the record, which is the start of `out`.
    ///
    /// # Errors
    /// [`Error::ShortBuffer`], [`Error::LongContext`] or [`Error::Signer`]. If `out` cannot hold
    /// even the unsigned record, the length in the error leaves out the signature.
    pub fn sign<'o, S: SignatureEncoding>(
        &self,
        signer: &(impl Signer<S> + ?Sized),
        out: &'o mut [u8],
    ) -> Result<&'o [u8], Error> {
        let context_len = u16::try_from(self.context.len()).map_err(|_| Error::LongContext)?;
        let head: [&[u8]; 5] = [
            DOMAIN,
            &[VERSION, TYPE_SETUP],
            &self.key_id,
            &context_len.to_be_bytes(),
            self.context,
        ];
        let trees = [&self.tri_leaf, &self.winternitz]
            .map(|tree| tree.as_ref().map_or([&[0][..], &[], &[], &[]], Commitment::parts));
        let parts = head.iter().chain(trees.as_flattened());

        let needed = parts.clone().map(|part| part.len()).sum();
        let body = out.get_mut(..needed).ok_or(Error::ShortBuffer { needed })?;
        body.iter_mut().zip(parts.copied().flatten()).for_each(|(to, from)| *to = *from);

        let signature = signer.try_sign(body).map_err(|_| Error::Signer)?.to_bytes();
        let body_len = needed;
        let needed = body_len + signature.as_ref().len();
        let record = out.get_mut(..needed).ok_or(Error::ShortBuffer { needed })?;
        record[body_len..].copy_from_slice(signature.as_ref());
        Ok(record)
    }

    /// Reads a record without checking its signature, and returns the signed bytes too.
    ///
    /// Use it to pick the key, or to skip a setup that you know. Identify a setup by its signed
    /// bytes, never by the whole record: anyone can turn one ECDSA signature into another.
    ///
    /// # Errors
    /// [`Error::MalformedSetup`] or [`Error::Version`].
    pub fn parse(record: &'a [u8]) -> Result<(Self, &'a [u8]), Error> {
        let rest = &mut &*record;
        // The domain and the type keep anything else that the key signs from passing for a setup.
        match (&take(rest)?, take(rest)?) {
            (DOMAIN, [VERSION, TYPE_SETUP]) => {}
            (DOMAIN, [version, _]) if version != VERSION => return Err(Error::Version(version)),
            _ => return Err(Error::MalformedSetup),
        }
        let key_id = take(rest)?;
        let context_len = u16::from_be_bytes(take(rest)?).into();
        let context = rest.split_off(..context_len).ok_or(Error::MalformedSetup)?;
        let tri_leaf = Commitment::read(Construction::TriLeaf, rest)?;
        let winternitz = Commitment::read(Construction::Winternitz, rest)?;
        Ok((Self { key_id, context, tri_leaf, winternitz }, &record[..record.len() - rest.len()]))
    }

    /// The id of the key that is to sign, or is said to have signed.
    pub fn key_id(&self) -> [u8; 8] {
        self.key_id
    }

    /// The context.
    pub fn context(&self) -> &'a [u8] {
        self.context
    }
}

/// A setup whose signature has been checked.
#[derive(Clone, Copy, Debug)]
pub struct VerifiedSetup<'a>(Setup<'a>);

impl<'a> VerifiedSetup<'a> {
    /// Checks that `verifier`'s key signed `record`.
    ///
    /// # Errors
    /// [`Error::BadSignature`], or those of [`Setup::parse`].
    pub fn check<S: SignatureEncoding>(
        record: &'a [u8],
        verifier: &(impl Verifier<S> + ?Sized),
    ) -> Result<Self, Error> {
        let (setup, body) = Setup::parse(record)?;
        let signature = S::try_from(&record[body.len()..]).map_err(|_| Error::BadSignature)?;
        // The body is every byte that was parsed, so no tree can be moved to another context.
        verifier.verify(body, &signature).map_err(|_| Error::BadSignature)?;
        Ok(Self(setup))
    }

    /// The context that the signer gave.
    pub fn context(&self) -> &'a [u8] {
        self.0.context
    }

    /// The root of the setup's Tri-leaf tree.
    ///
    /// # Errors
    /// [`Error::NoSuchTree`] if it has none with `N`-byte hashes.
    pub fn tri_leaf<const N: usize>(&self) -> Result<TriLeafRoot<N>, Error> {
        Commitment::public(self.0.tri_leaf).map(TriLeafRoot::new)
    }

    /// The root of the setup's Winternitz tree.
    ///
    /// # Errors
    /// [`Error::NoSuchTree`] if it has none.
    pub fn winternitz(&self) -> Result<WinternitzRoot, Error> {
        Commitment::public(self.0.winternitz).map(WinternitzRoot::new)
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Error> {
    let (head, rest) = bytes.split_first_chunk().ok_or(Error::MalformedSetup)?;
    *bytes = rest;
    Ok(*head)
}
