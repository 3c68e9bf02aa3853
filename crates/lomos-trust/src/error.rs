//! Why a file, or something in it, is of no use.

use std::fmt;
use std::path::{Path, PathBuf};

/// What is wrong with a file, a certificate or a CRL.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message describes its variant")]
pub enum Error {
    #[error("it cannot be read: {0}")]
    Unreadable(String),
    #[error("it is not a regular file; folders within this one are not read")]
    NotAFile,
    #[error("it has more than {} MiB", crate::MAX_FILE >> 20)]
    TooLarge,
    #[error(
        "it has more than {} files or {} MiB, so nothing new is read from it",
        crate::MAX_FILES,
        crate::MAX_FOLDER >> 20
    )]
    FolderTooLarge,
    #[error("it holds no certificate or CRL in PEM or DER form")]
    Unknown,
    #[error("it is a PKCS #7 bundle; unpack it with `openssl pkcs7 -print_certs`")]
    Bundle,
    #[error("it holds a private key, which must stay on its own machine")]
    PrivateKey,
    #[error("it is damaged: {0}")]
    Damaged(String),
    #[error("its PEM block {0}: {1}")]
    InBlock(usize, Box<Self>),

    #[error("its issuer, {0}, is no authority, and no certificate in the folder makes it one")]
    UnknownIssuer(String),
    #[error("it names {0} as its issuer, but that authority has not signed it")]
    WrongSignature(String),
    #[error("it is signed with {0}; use RSA or ECDSA with SHA-2, Ed25519 or ML-DSA-65")]
    Algorithm(String),
    #[error(
        "an authority needs RSA of 2048 to 8192 bits, P-256, P-384, P-521, Ed25519 or ML-DSA-65"
    )]
    AuthorityKey,
    #[error(
        "it is no authority's certificate: that needs CA:TRUE, and keyCertSign in any keyUsage"
    )]
    NoAuthority,
    #[error("it has more authorities above it than one of them allows, or than 8")]
    TooDeep,
    #[error("it has the critical extension {0}, which LoMoS does not follow")]
    CriticalExtension(String),
    #[error("its keyUsage lacks digitalSignature")]
    NotForSigning,
    #[error("its name is outside the name constraints of {0}")]
    OutsideConstraints(String),
    #[error("{0}")]
    SignerKey(String),

    #[error("the keyUsage of its issuer lacks cRLSign")]
    NoCrlSigner,
    #[error("it is a delta or indirect CRL; give the authority's own full CRL")]
    PartialCrl,
    #[error("it is older than {0}, which stays in force until a restart; put that one back")]
    OlderCrl(String),
    #[error("{0} is gone, and stays in force only until a restart; put it back")]
    MissingCrl(String),
}

impl From<der::Error> for Error {
    fn from(error: der::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Self::Unreadable(error.to_string())
    }
}

/// An [`Error`] and where it is. Its text may hold control characters from the file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// The file or the folder.
    pub path: PathBuf,
    /// The certificate or CRL in the file, if it could be read.
    pub item: Option<String>,
    /// What is wrong.
    pub cause: Error,
}

impl Problem {
    pub(crate) fn of_file(path: &Path, cause: Error) -> Self {
        Self { path: path.into(), item: None, cause }
    }

    pub(crate) fn of_item(path: &Path, item: impl fmt::Display, cause: Error) -> Self {
        Self { path: path.into(), item: Some(item.to_string()), cause }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.path.display())?;
        self.item.iter().try_for_each(|item| write!(f, "{item} is refused: "))?;
        self.cause.fmt(f)
    }
}

impl std::error::Error for Problem {}
