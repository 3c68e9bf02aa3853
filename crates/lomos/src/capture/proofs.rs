//! Proofs by kind, as every capture report shows them.

use std::fmt;
use std::ops::AddAssign;

use lomos_stream::{Claim, Counts, Form};
use serde::Serialize;

#[derive(Clone, Copy, Default, Serialize)]
pub struct Proofs {
    pub tri_leaf: u64,
    pub winternitz: u64,
    /// How many of both travel in records of their own.
    pub detached: u64,
}

impl Proofs {
    pub fn total(self) -> u64 {
        self.tri_leaf + self.winternitz
    }

    pub fn add(&mut self, claim: &Claim) {
        let is_winternitz = claim.form == Form::Winternitz;
        *if is_winternitz { &mut self.winternitz } else { &mut self.tri_leaf } += 1;
        self.detached += u64::from(claim.detached);
    }
}

impl From<&Counts> for Proofs {
    fn from(counts: &Counts) -> Self {
        Self { tri_leaf: counts.tri_leaf, winternitz: counts.winternitz, detached: counts.detached }
    }
}

impl AddAssign for Proofs {
    fn add_assign(&mut self, other: Self) {
        self.tri_leaf += other.tri_leaf;
        self.winternitz += other.winternitz;
        self.detached += other.detached;
    }
}

impl fmt::Display for Proofs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kinds = [(self.tri_leaf, "Tri-leaf"), (self.winternitz, "Winternitz")];
        let kinds = kinds.iter().filter(|(n, _)| *n > 0).map(|(n, kind)| format!("{n} {kind}"));
        f.write_str(&kinds.collect::<Vec<_>>().join(", "))?;
        match self.detached {
            0 if self.total() == 0 => f.write_str("none"),
            0 => Ok(()),
            all if all == self.total() => f.write_str(" (detached)"),
            some => write!(f, " ({some} detached)"),
        }
    }
}
