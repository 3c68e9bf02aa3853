//! What every scheme provides. Keys, announcements and tags pass between the two ends as bytes.

use anyhow::Result;

use crate::Job;

/// A way to authenticate messages to several receivers.
pub trait Scheme: Sync {
    /// What the scheme is and what it promises.
    fn about(&self) -> About;
    /// Generates the long-term keys.
    fn signer(&self, job: &Job) -> Result<Box<dyn Signer>>;
    /// The receiver that was given [`Signer::receiver_key`].
    fn verifier(&self, job: &Job, key: &[u8]) -> Result<Box<dyn Verifier>>;
}

/// The sender.
pub trait Signer {
    /// What the first receiver is given before anything is sent.
    fn receiver_key(&self) -> Vec<u8>;

    /// The offline work for a new session, which replaces what is left of the last one.
    fn prepare(&mut self) -> Result<Session> {
        Ok(Session { messages: None, announcement: Vec::new() })
    }

    /// Appends the tag of `message` to `tag`. Fails if the session is used up.
    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()>;

    /// The key material held for a whole session, in bytes.
    fn stored(&self) -> usize;

    /// The key material that goes to or from the sender, in bytes.
    fn distributed(&self) -> usize {
        self.receiver_key().len()
    }
}

/// A receiver.
pub trait Verifier {
    /// The offline work for a new session.
    fn accept(&mut self, _announcement: &[u8]) -> Result<()> {
        Ok(())
    }

    /// Whether `tag` authenticates `message`.
    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool;

    /// The key material held, in bytes.
    fn stored(&self) -> usize;
}

/// The result of a sender's offline work.
pub struct Session {
    /// How many messages it is good for, or `None` if the scheme has no offline work.
    pub messages: Option<usize>,
    /// What receivers need before the first of them.
    pub announcement: Vec<u8>,
}

impl Session {
    /// A session that receivers need not hear of.
    pub fn silent(messages: usize) -> Self {
        Self { messages: Some(messages), announcement: Vec::new() }
    }
}

/// A message of the job's length.
#[derive(Clone, Copy)]
pub struct Message<'a> {
    /// Bits past the job's length are zero.
    pub bytes: &'a [u8],
    /// The time since the session began, in message periods, on a clock that both ends share.
    /// Only TV-HORS needs one.
    pub tick: usize,
}

/// A scheme's properties. They come from its definition and are not measured.
#[derive(Clone, Copy, Debug)]
pub struct About {
    /// The name on the command line and in CSV.
    pub id: &'static str,
    /// The name in the report.
    pub name: &'static str,
    /// The kind of scheme.
    pub family: Family,
    /// The security level against classical computers.
    pub security_bits: u16,
    /// What a large quantum computer does to it.
    pub quantum: Quantum,
    /// Whether receivers can pass for the sender.
    pub forgery: Forgery,
    /// What its user gives up.
    pub drawback: &'static str,
}

/// A kind of scheme.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    /// The constructions that the `lomos` program uses or offers.
    Lomos,
    /// Other signatures made of hashes alone.
    HashBased,
    /// Public-key signatures.
    Signature,
    /// Shared keys.
    Mac,
}

impl Family {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Lomos => "LoMoS",
            Self::HashBased => "other hash-based",
            Self::Signature => "public-key",
            Self::Mac => "shared-key",
        }
    }
}

/// Resistance to a large quantum computer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantum {
    /// Shor's algorithm breaks it.
    No,
    /// Only Grover's search applies.
    Yes,
    /// As good as the signature on its announcements, which is ECDSA P-256 here.
    WithSetupKey,
    /// Its keys are short enough for Grover's search.
    ShortKeys,
}

impl Quantum {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::No => "no",
            Self::Yes => "yes",
            Self::WithSetupKey => "with a post-quantum setup key",
            Self::ShortKeys => "no (short keys)",
        }
    }
}

/// Which receivers can make a tag that is accepted as the sender's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Forgery {
    /// None can.
    No,
    /// Each can for itself, so a tag proves nothing to a third party.
    OwnTagOnly,
    /// Enough of them together can.
    Coalition,
    /// Any can, to all the others.
    Yes,
}

impl Forgery {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::No => "no",
            Self::OwnTagOnly => "only to itself",
            Self::Coalition => "a coalition can",
            Self::Yes => "yes",
        }
    }
}
