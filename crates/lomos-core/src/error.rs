//! Why an operation failed. A failed operation changes nothing.

/// The errors of this crate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The tree's height is outside the supported range.
    #[error("the tree height is out of range")]
    Height,
    /// The storage or the output buffer is too short.
    #[error("the buffer is too short: {needed} bytes are needed")]
    ShortBuffer {
        /// The length that would do.
        needed: usize,
    },
    /// The random number generator failed.
    #[error("no entropy is available")]
    Entropy,
    /// The tree has too few leaves or slots left for the message.
    #[error("the tree is used up")]
    Exhausted,
    /// A setup's context is longer than 65,535 bytes.
    #[error("the context is too long")]
    LongContext,
    /// The signer returned an error.
    #[error("the signer failed")]
    Signer,
    /// The bytes are not a setup.
    #[error("the setup is malformed")]
    MalformedSetup,
    /// The setup has a format version, or a construction in it, that this release does not know.
    #[error("the setup has unknown format version {0}")]
    Version(u8),
    /// The key did not sign this setup.
    #[error("the setup's signature does not verify")]
    BadSignature,
    /// The setup has no tree of the kind and width that was asked for.
    #[error("the setup has no such tree")]
    NoSuchTree,
    /// The proof names leaves or a slot outside the tree.
    #[error("the proof lies outside the tree")]
    OutOfRange,
    /// The proof does not have the one length that its position and message call for.
    #[error("the proof has the wrong length")]
    ProofLength,
    /// The proof does not lead to the signed root: it or the message is altered or forged.
    #[error("the proof does not match the message")]
    BadProof,
    /// A table's window is outside the supported range.
    #[error("the table's window is out of range")]
    Window,
}
