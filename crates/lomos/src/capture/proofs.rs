//! Proofs by kind, as every capture report shows them.

use std::fmt;
use std::ops::AddAssign;

use lomos_stream::{Claim, Construction, Counts, ProofKind};
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Default)]
pub struct Proofs {
    /// In the order of [`ProofKind::ALL`].
    by_kind: [u64; ProofKind::ALL.len()],
    /// How many of them all travel in records of their own.
    detached: u64,
}

impl Proofs {
    pub fn total(self) -> u64 {
        self.by_kind.iter().sum()
    }

    pub fn add(&mut self, claim: &Claim) {
        *self += Self::new(|kind| u64::from(kind == claim.form.kind()), claim.detached.into());
    }

    /// The construction to configure for a stream with these proofs.
    pub fn construction(self) -> Construction {
        let seen: Vec<_> = self.kinds().filter(|&(_, count)| count > 0).collect();
        match seen[..] {
            [(ProofKind::Fast, _)] => Construction::Fast,
            [(ProofKind::Compact, _)] => Construction::Compact,
            _ => Construction::default(),
        }
    }

    fn new(count: impl Fn(ProofKind) -> u64, detached: u64) -> Self {
        Self { by_kind: std::array::from_fn(|index| count(ProofKind::ALL[index])), detached }
    }

    fn kinds(self) -> impl Iterator<Item = (ProofKind, u64)> {
        ProofKind::ALL.iter().copied().zip(self.by_kind)
    }
}

impl From<&Counts> for Proofs {
    fn from(counts: &Counts) -> Self {
        Self::new(|kind| counts.proved_with(kind), counts.detached)
    }
}

impl AddAssign for Proofs {
    fn add_assign(&mut self, other: Self) {
        for (own, other) in self.by_kind.iter_mut().zip(other.by_kind) {
            *own += other;
        }
        self.detached += other.detached;
    }
}

impl Serialize for Proofs {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let kinds = self.kinds().map(|(kind, count)| (kind.counter_name(), count));
        serializer.collect_map(kinds.chain([("detached", self.detached)]))
    }
}

impl fmt::Display for Proofs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let seen = self.kinds().filter(|&(_, count)| count > 0);
        let seen: Vec<_> = seen.map(|(kind, count)| format!("{count} {kind}")).collect();
        f.write_str(&seen.join(", "))?;
        match self.detached {
            0 if self.total() == 0 => f.write_str("none"),
            0 => Ok(()),
            all if all == self.total() => f.write_str(" (detached)"),
            some => write!(f, " ({some} detached)"),
        }
    }
}
