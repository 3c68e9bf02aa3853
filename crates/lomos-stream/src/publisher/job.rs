//! A publisher's slow work.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use lomos_core::{Setup, TriLeafTree, WinternitzTree};
use lomos_goose::StreamId;
use rand_core::TryCryptoRng;

use super::shape::Shape;
use crate::SigningKey;
use crate::keys::MAX_SIGNATURE;
use crate::wire::Terms;

/// Work from [`Publisher::next_job`](crate::Publisher::next_job), to be run on any thread.
#[must_use = "a job must be run and given back"]
pub struct PublisherJob(pub(super) Task);

#[expect(clippy::large_enum_variant, reason = "boxing would allocate on the frame thread")]
pub(super) enum Task {
    Build(Build),
    Wipe(Option<Trees>),
    Answer(AnswerTask),
}

impl PublisherJob {
    /// Whether it builds or wipes trees, which takes milliseconds. Other jobs are one signature
    /// that a verifier waits for, so do not queue them behind builds.
    pub fn is_build(&self) -> bool {
        !matches!(self.0, Task::Answer(_))
    }

    /// Does the work. `rng` must give fresh entropy from the operating system or the hardware.
    pub fn run(&mut self, rng: &mut (impl TryCryptoRng + ?Sized)) {
        match &mut self.0 {
            Task::Build(build) if !build.is_done => build.is_done = build.run(rng).is_ok(),
            Task::Build(_) => {}
            Task::Wipe(trees) => *trees = None,
            Task::Answer(answer) => answer.run(),
        }
    }
}

impl fmt::Debug for PublisherJob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PublisherJob").field("is_build", &self.is_build()).finish_non_exhaustive()
    }
}

/// A setup's secrets and its record. They travel together, so the frame thread frees nothing.
pub(super) struct Trees {
    pub(super) shape: Shape,
    pub(super) tri_leaf: Option<TriLeafTree<16>>,
    pub(super) winternitz: Option<WinternitzTree>,
    pub(super) record: Vec<u8>,
}

impl Trees {
    pub(super) fn is_used(&self) -> bool {
        self.tri_leaf.as_ref().is_some_and(|tree| tree.position() > 0)
            || self.winternitz.as_ref().is_some_and(|tree| tree.position() > 0)
    }
}

pub(super) struct Build {
    pub(super) key: SigningKey,
    pub(super) stream: StreamId,
    pub(super) terms: Terms,
    pub(super) shape: Shape,
    /// Spent trees whose memory can serve again, until `is_done`; then the new ones.
    pub(super) trees: Option<Trees>,
    pub(super) is_done: bool,
}

impl Build {
    fn run(&mut self, rng: &mut (impl TryCryptoRng + ?Sized)) -> Result<(), lomos_core::Error> {
        let shape = self.shape;
        let (tri_leaf, winternitz) = match self.trees.take().filter(|spent| spent.shape == shape) {
            Some(spent) => (
                spent.tri_leaf.map(|tree| tree.renew(rng)).transpose()?.map(|tree| tree.finish()),
                spent.winternitz.map(|tree| tree.renew(rng)).transpose()?.map(|tree| tree.finish()),
            ),
            None => (
                shape.tri_leaf.map(|height| TriLeafTree::new(height, rng)).transpose()?,
                shape.winternitz.map(|height| WinternitzTree::new(height, rng)).transpose()?,
            ),
        };
        let commitments = [
            tri_leaf.as_ref().map(TriLeafTree::commitment),
            winternitz.as_ref().map(WinternitzTree::commitment),
        ];
        let mut context = [0; _];
        let setup = Setup::new(self.terms.write(self.key.algorithm, &self.stream, &mut context));
        let setup =
            commitments.into_iter().flatten().fold(setup.with_key_id(self.key.id().0), Setup::with);
        let mut buffer = vec![0; Setup::OVERHEAD + Terms::MAX_LEN + MAX_SIGNATURE];
        let record = setup.sign(&*self.key.signer, &mut buffer)?.into();
        self.trees = Some(Trees { shape, tri_leaf, winternitz, record });
        Ok(())
    }
}

pub(super) struct AnswerTask {
    key: SigningKey,
    /// The body, and then its signature.
    record: Vec<u8>,
    is_signed: bool,
    pub(super) streams: Vec<StreamId>,
}

impl AnswerTask {
    pub(super) fn new(key: SigningKey, body: Vec<u8>, streams: Vec<StreamId>) -> Self {
        Self { key, record: body, is_signed: false, streams }
    }

    pub(super) fn record(&self) -> Option<&[u8]> {
        self.is_signed.then_some(&self.record)
    }

    fn run(&mut self) {
        if !self.is_signed
            && let Ok(signature) = self.key.signer.try_sign(&self.record)
        {
            self.record.extend(signature.0);
            self.is_signed = true;
        }
    }
}
