//! The signed record that commits to trees: the paper's Setup and VerifySetup.
//!
//! ```text
//! "LoMoS" | version | type | key id (8) | context length (2) | context | commitments
//! | signature of all the above
//! ```

mod commitment;

use signature::{SignatureEncoding, Signer, Verifier};

pub use self::commitment::Commitment;
use self::commitment::Commitments;
pub(crate) use self::commitment::{Construction, FORMAT_2_HEIGHTS};
use crate::{Error, FastRoot, TriLeafRoot, WinternitzRoot};

const DOMAIN: &[u8; 5] = b"LoMoS";
const TYPE_SETUP: u8 = 1;

/// What a signer vouches for: its trees, and a context of your own.
///
/// Format 1 has at most one Tri-leaf tree and one Winternitz tree. Format 2 has one fast tree or one
/// compact key, and nothing else. The format follows from what you add.
///
/// A `Setup` is either yet to be signed or [parsed](Self::parse) without a check. Only a
/// [`VerifiedSetup`] gives a root to verify against.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setup<'a> {
    key_id: [u8; 8],
    context: &'a [u8],
    commitments: Commitments,
}

impl<'a> Setup<'a> {
    /// The most that a record has beside its context and its signature, in bytes.
    pub const OVERHEAD: usize = 17 + 66 + 34;

    /// A setup with no trees yet. `context` is signed as it is: say in it what the trees are for.
    pub fn new(context: &'a [u8]) -> Self {
        Self { key_id: [0; 8], context, commitments: Commitments::NONE }
    }

    /// Adds a tree, in place of any other of its construction and of any that its format cannot have
    /// beside it.
    #[must_use]
    pub fn with(mut self, tree: Commitment) -> Self {
        self.commitments.add(tree);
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
            &[self.version(), TYPE_SETUP],
            &self.key_id,
            &context_len.to_be_bytes(),
            self.context,
        ];
        let commitments = self.commitments.parts();
        let parts = head.iter().chain(commitments.as_flattened());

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
        let version = match (&take(rest)?, take(rest)?) {
            (DOMAIN, [version @ (1 | 2), TYPE_SETUP]) => version,
            (DOMAIN, [version, _]) if version != 1 => return Err(Error::Version(version)),
            _ => return Err(Error::MalformedSetup),
        };
        let key_id = take(rest)?;
        let context_len = u16::from_be_bytes(take(rest)?).into();
        let context = rest.split_off(..context_len).ok_or(Error::MalformedSetup)?;
        let commitments = Commitments::read(version, rest)?;
        Ok((Self { key_id, context, commitments }, &record[..record.len() - rest.len()]))
    }

    /// The format version of its record: 2 with a fast tree or a compact key, and else 1.
    pub fn version(&self) -> u8 {
        self.commitments.version()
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

    /// The format version of its record.
    pub fn version(&self) -> u8 {
        self.0.version()
    }

    /// The root of the setup's Tri-leaf tree.
    ///
    /// # Errors
    /// [`Error::NoSuchTree`] if it has none with `N`-byte hashes.
    pub fn tri_leaf<const N: usize>(&self) -> Result<TriLeafRoot<N>, Error> {
        self.commitment(Construction::TriLeaf)?.public().map(TriLeafRoot::new)
    }

    /// The root of the setup's Winternitz tree.
    ///
    /// # Errors
    /// [`Error::NoSuchTree`] if it has none.
    pub fn winternitz(&self) -> Result<WinternitzRoot, Error> {
        self.commitment(Construction::Winternitz)?.public().map(WinternitzRoot::new)
    }

    /// The root of the setup's fast tree.
    ///
    /// # Errors
    /// [`Error::NoSuchTree`] if it has none.
    pub fn fast(&self) -> Result<FastRoot, Error> {
        FastRoot::of(self.commitment(Construction::Fast)?)
    }

    /// The setup's commitment of this construction. The signature covers the construction, so one
    /// cannot be taken for another.
    pub(crate) fn commitment(&self, construction: Construction) -> Result<&Commitment, Error> {
        self.0.commitments.find(construction).ok_or(Error::NoSuchTree)
    }
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Result<[u8; N], Error> {
    let (head, rest) = bytes.split_first_chunk().ok_or(Error::MalformedSetup)?;
    *bytes = rest;
    Ok(*head)
}
