//! A publisher's slow work.

use alloc::vec;
use alloc::vec::Vec;
use core::fmt;

use lomos_core::{Building, Setup, TriLeafTree, WinternitzTree};
use lomos_goose::StreamId;
use rand_core::TryCryptoRng;

use super::shape::Shape;
use crate::keys::MAX_SIGNATURE;
use crate::wire::Terms;
use crate::{Class, SigningKey};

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

    /// [`Class::Trip`] for a build that a trip may wait for, which should not queue behind the
    /// others, and else [`Class::Sample`].
    pub fn class(&self) -> Class {
        match &self.0 {
            Task::Build(build) => Class::of(build.stream.kind()),
            Task::Wipe(_) | Task::Answer(_) => Class::Sample,
        }
    }

    /// Does the work. `rng` must give fresh entropy from the operating system or the hardware.
    pub fn run(&mut self, rng: &mut (impl TryCryptoRng + ?Sized)) {
        while !self.step(usize::MAX, rng) {}
    }

    /// Does a part of the work, on a chip with no second thread. Returns whether the job is ready
    /// to be given back.
    ///
    /// A step is about `blocks` SHA-256 blocks (1,142 at the least), or else one signature, or the
    /// clearing of one setup's memory.
    pub fn step(&mut self, blocks: usize, rng: &mut (impl TryCryptoRng + ?Sized)) -> bool {
        match &mut self.0 {
            Task::Build(build) => return build.step(blocks, rng).unwrap_or(true),
            Task::Wipe(trees) => *trees = None,
            Task::Answer(answer) => answer.run(),
        }
        true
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
    pub(super) tri_leaf: Option<TriLeafTree<16, Vec<u8>>>,
    pub(super) winternitz: Option<WinternitzTree<Vec<u8>>>,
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
    /// At first, spent trees whose memory can serve again; once `is_done`, the new ones.
    pub(super) trees: Option<Trees>,
    pub(super) growing: Option<Growing>,
    pub(super) is_done: bool,
}

/// A setup's trees while they are being built.
pub(super) struct Growing {
    tri_leaf: Option<Building<TriLeafTree<16, Vec<u8>>>>,
    winternitz: Option<Building<WinternitzTree<Vec<u8>>>>,
}

impl Build {
    /// Returns whether the setup is done.
    fn step(
        &mut self,
        blocks: usize,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<bool, lomos_core::Error> {
        if self.is_done {
            return Ok(true);
        }
        let Some(mut growing) = self.growing.take() else {
            self.growing = Some(self.start(rng)?);
            return Ok(false);
        };
        if let Some(tree) = growing.tri_leaf.as_mut().filter(|tree| !tree.is_complete()) {
            tree.step(blocks);
        } else if let Some(tree) = growing.winternitz.as_mut().filter(|tree| !tree.is_complete()) {
            tree.step(blocks);
        } else {
            return self.sign(growing).map(|()| true);
        }
        self.growing = Some(growing);
        Ok(false)
    }

    fn start(
        &mut self,
        rng: &mut (impl TryCryptoRng + ?Sized),
    ) -> Result<Growing, lomos_core::Error> {
        let shape = self.shape;
        if let Some(spent) = self.trees.take().filter(|spent| spent.shape == shape) {
            return Ok(Growing {
                tri_leaf: spent.tri_leaf.map(|tree| tree.renew(rng)).transpose()?,
                winternitz: spent.winternitz.map(|tree| tree.renew(rng)).transpose()?,
            });
        }
        let tri_leaf = |height| {
            TriLeafTree::start(height, vec![0; TriLeafTree::<16>::storage_len(height)], rng)
        };
        let tri_leaf = shape.tri_leaf.map(tri_leaf).transpose()?;
        let winternitz = |height| {
            WinternitzTree::start(height, vec![0; WinternitzTree::storage_len(height)], rng)
        };
        Ok(Growing { tri_leaf, winternitz: shape.winternitz.map(winternitz).transpose()? })
    }

    fn sign(&mut self, grown: Growing) -> Result<(), lomos_core::Error> {
        let (tri_leaf, winternitz) =
            (grown.tri_leaf.map(Building::finish), grown.winternitz.map(Building::finish));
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
        self.trees = Some(Trees { shape: self.shape, tri_leaf, winternitz, record });
        self.is_done = true;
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
