//! The signer's side of every construction behind one type, so that a workload is written once.

use getrandom::SysRng;
use lomos_core::{Commitment, CompactKey, Error, FastTree, TriLeafTree, WinternitzTree};

use crate::{Construction, Message};

/// A signer's tree of any construction, from the operating system's entropy.
#[expect(missing_docs, reason = "the variants are those of `Construction`")]
pub enum Tree {
    TriLeaf16(TriLeafTree<16>),
    TriLeaf32(TriLeafTree<32>),
    Winternitz(WinternitzTree),
    Fast(FastTree),
    Compact(CompactKey),
}

impl Tree {
    /// Builds a tree in new memory.
    pub fn new(construction: Construction, height: u8) -> Result<Self, Error> {
        Ok(match construction {
            Construction::TriLeaf16 => Self::TriLeaf16(TriLeafTree::new(height, &mut SysRng)?),
            Construction::TriLeaf32 => Self::TriLeaf32(TriLeafTree::new(height, &mut SysRng)?),
            Construction::Winternitz => Self::Winternitz(WinternitzTree::new(height, &mut SysRng)?),
            Construction::Fast => Self::Fast(FastTree::new(height, &mut SysRng)?),
            Construction::Compact => Self::Compact(CompactKey::new(height, &mut SysRng)?),
        })
    }

    /// Builds a new tree in this one's memory.
    pub fn renew(self) -> Result<Self, Error> {
        Ok(match self {
            Self::TriLeaf16(tree) => Self::TriLeaf16(tree.renew(&mut SysRng)?.finish()),
            Self::TriLeaf32(tree) => Self::TriLeaf32(tree.renew(&mut SysRng)?.finish()),
            Self::Winternitz(tree) => Self::Winternitz(tree.renew(&mut SysRng)?.finish()),
            Self::Fast(tree) => Self::Fast(tree.renew(&mut SysRng)?.finish()),
            Self::Compact(key) => Self::Compact(key.renew(&mut SysRng)?.finish()),
        })
    }

    /// What a setup signs.
    pub fn commitment(&self) -> Commitment {
        match self {
            Self::TriLeaf16(tree) => tree.commitment(),
            Self::TriLeaf32(tree) => tree.commitment(),
            Self::Winternitz(tree) => tree.commitment(),
            Self::Fast(tree) => tree.commitment(),
            Self::Compact(key) => key.commitment(),
        }
    }

    /// Proves `message` into the start of `out`.
    pub fn prove<'o>(
        &mut self,
        message: Message<'_>,
        out: &'o mut [u8],
    ) -> Result<&'o [u8], Error> {
        match self {
            Self::TriLeaf16(tree) => tree.prove(message.bits, out),
            Self::TriLeaf32(tree) => tree.prove(message.bits, out),
            Self::Winternitz(tree) => tree.prove(message.bits, out),
            Self::Fast(tree) => tree.prove(&message.statement(), out),
            Self::Compact(key) => key.prove(&message.statement(), out),
        }
    }
}
