//! Why a frame was refused.

use core::fmt;

macro_rules! reasons {
    ($($variant:ident $name:literal $text:literal,)*) => {
        /// Why a frame was refused, or a record discarded.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Reason {
            $(#[doc = concat!("`", $name, "`: ", $text, ".")] $variant,)*
        }

        impl Reason {
            /// Every reason.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// A stable word for reports, such as `bad-proof`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }
        }

        impl fmt::Display for Reason {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(match self { $(Self::$variant => $text,)* })
            }
        }
    };
}

reasons! {
    Unsigned "unsigned" "no proof came for it",
    Malformed "malformed" "it cannot be read, so its stream is not certain",
    Incomplete "incomplete" "the other fragments of its IP packet are missing or overlap",
    Unlisted "unlisted" "no key is listed for its stream",
    UntrustedKey "untrusted-key" "its key is not trusted for its stream",
    Ambiguous "ambiguous" "it also names a stream that its key may not speak for",
    BadProof "bad-proof" "its proof does not match: it was altered or forged",
    BadSignature "bad-signature" "the record's signature does not verify",
    Replayed "replayed" "it, or a later frame, has been accepted already",
    Duplicate "duplicate" "its PRP or HSR twin has been accepted already",
    Stale "stale" "it was sent longer ago than max-delay",
    Expired "expired" "it is stamped outside its setup's lifetime",
    BeforeStart "before-start" "it may be from before the verifier or the signer last started",
    NoAnchor "no-anchor" "the signer did not answer a challenge in time, so its age is unknown",
    OtherRun "other-run" "it is not from the run of the signer that answers challenges",
    NoSetup "no-setup" "no valid setup was available for it in time",
    Overflow "overflow" "a bounded queue or table was full",
    Version "version" "it has a format version that this release does not know",
    TooOld "too-old" "it waited in this box for too long",
    Shed "shed" "it waited in this box behind more traffic than the box can handle",
    Unsupported "unsupported" "it is a tunnelled or management payload, which has no stream to sign",
}

impl Reason {
    /// The reason for a frame that cannot be read.
    pub(crate) fn of_unreadable(error: lomos_goose::Error) -> Self {
        match error {
            lomos_goose::Error::Unsupported => Self::Unsupported,
            _ => Self::Malformed,
        }
    }
}
