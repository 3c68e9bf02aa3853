//! The three kinds of tree behind one type, so that a workload is written once.
//!
//! These are bare trees from `lomos-core`, among them the paper's 32-byte one that no stream uses.
//! Every `match` names each of them, and a test sees that each kind of proof on the wire has one.

use getrandom::SysRng;
use lomos_core::{
    Bits, Commitment, Error, TriLeafRoot, TriLeafTree, VerifiedSetup, WinternitzRoot,
    WinternitzTree,
};
use lomos_stream::Form;

/// A kind of tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construction {
    /// Tri-leaf with the wire's 16-byte hashes.
    TriLeaf16,
    /// Tri-leaf with the paper's 32-byte hashes.
    TriLeaf32,
    /// Winternitz, with 16-byte hashes.
    Winternitz,
}

impl Construction {
    /// Every kind.
    pub const ALL: [Self; 3] = [Self::TriLeaf16, Self::TriLeaf32, Self::Winternitz];

    /// The form of its proofs in a stream.
    fn form(self) -> Form {
        match self {
            Self::TriLeaf16 | Self::TriLeaf32 => Form::TriLeafShort,
            Self::Winternitz => Form::Winternitz,
        }
    }

    /// The name that both widths share.
    pub fn name(self) -> &'static str {
        self.form().name()
    }

    /// The width of a hash.
    pub fn hash_bytes(self) -> usize {
        match self {
            Self::TriLeaf16 | Self::Winternitz => 16,
            Self::TriLeaf32 => 32,
        }
    }

    /// The bytes that the signer holds for one tree.
    pub fn storage_len(self, height: u8) -> usize {
        match self {
            Self::TriLeaf16 => TriLeafTree::<16>::storage_len(height),
            Self::TriLeaf32 => TriLeafTree::<32>::storage_len(height),
            Self::Winternitz => WinternitzTree::storage_len(height),
        }
    }

    /// A buffer length that holds any proof of a message of this many bits.
    pub fn max_proof_len(self, height: u8, bits: usize) -> usize {
        match self {
            Self::TriLeaf16 => TriLeafTree::<16>::max_proof_len(height, bits),
            Self::TriLeaf32 => TriLeafTree::<32>::max_proof_len(height, bits),
            Self::Winternitz => WinternitzTree::proof_len(height),
        }
    }

    /// How many messages of this many bits one tree proves.
    pub fn capacity(self, height: u8, bits: usize) -> usize {
        let size = 1 << height;
        let digest_bits = 8 * self.hash_bytes();
        match self {
            Self::TriLeaf16 | Self::TriLeaf32 => {
                // A digest opens one leaf more than its bits, and each message one more to end it.
                let opened = if (1..=digest_bits).contains(&bits) { bits } else { digest_bits + 1 };
                (size - 1) / (opened + 1)
            }
            Self::Winternitz => size,
        }
    }

    /// The SHA-256 blocks in building a tree, the derivation of its secrets included.
    pub fn setup_blocks(self, height: u8) -> f64 {
        let (leaf, node) = match self {
            // Secrets (32 bytes a block), three nonces, the leaf.
            Self::TriLeaf16 => (1.5 + 3.0 + 1.0, 1.0),
            Self::TriLeaf32 => (3.0 + 3.0 + 2.0, 2.0),
            // The randomizer, 35 chains of 16 values, the leaf.
            Self::Winternitz => (0.5 + 560.0 + 10.0, 1.0),
        };
        f64::from(1 << height) * (leaf + node) - node
    }
}

/// A signer's tree of any construction, from the operating system's entropy.
#[expect(missing_docs, reason = "the variants are those of `Construction`")]
pub enum Tree {
    TriLeaf16(TriLeafTree<16>),
    TriLeaf32(TriLeafTree<32>),
    Winternitz(WinternitzTree),
}

impl Tree {
    /// Builds a tree in new memory.
    pub fn new(construction: Construction, height: u8) -> Result<Self, Error> {
        Ok(match construction {
            Construction::TriLeaf16 => Self::TriLeaf16(TriLeafTree::new(height, &mut SysRng)?),
            Construction::TriLeaf32 => Self::TriLeaf32(TriLeafTree::new(height, &mut SysRng)?),
            Construction::Winternitz => Self::Winternitz(WinternitzTree::new(height, &mut SysRng)?),
        })
    }

    /// Builds a new tree in this one's memory.
    pub fn renew(self) -> Result<Self, Error> {
        Ok(match self {
            Self::TriLeaf16(tree) => Self::TriLeaf16(tree.renew(&mut SysRng)?.finish()),
            Self::TriLeaf32(tree) => Self::TriLeaf32(tree.renew(&mut SysRng)?.finish()),
            Self::Winternitz(tree) => Self::Winternitz(tree.renew(&mut SysRng)?.finish()),
        })
    }

    /// What a setup signs.
    pub fn commitment(&self) -> Commitment {
        match self {
            Self::TriLeaf16(tree) => tree.commitment(),
            Self::TriLeaf32(tree) => tree.commitment(),
            Self::Winternitz(tree) => tree.commitment(),
        }
    }

    /// Proves `message` into the start of `out`.
    pub fn prove<'o>(&mut self, message: Bits<'_>, out: &'o mut [u8]) -> Result<&'o [u8], Error> {
        match self {
            Self::TriLeaf16(tree) => tree.prove(message, out),
            Self::TriLeaf32(tree) => tree.prove(message, out),
            Self::Winternitz(tree) => tree.prove(message, out),
        }
    }
}

/// A verifier's root of any construction.
#[expect(missing_docs, reason = "the variants are those of `Construction`")]
pub enum Root {
    TriLeaf16(TriLeafRoot<16>),
    TriLeaf32(TriLeafRoot<32>),
    Winternitz(WinternitzRoot),
}

impl Root {
    /// The root of this construction in `setup`.
    pub fn of(construction: Construction, setup: &VerifiedSetup<'_>) -> Result<Self, Error> {
        match construction {
            Construction::TriLeaf16 => setup.tri_leaf().map(Self::TriLeaf16),
            Construction::TriLeaf32 => setup.tri_leaf().map(Self::TriLeaf32),
            Construction::Winternitz => setup.winternitz().map(Self::Winternitz),
        }
    }

    /// Checks a proof.
    pub fn verify(&self, message: Bits<'_>, proof: &[u8]) -> Result<(), Error> {
        match self {
            Self::TriLeaf16(root) => root.verify(message, proof).map(drop),
            Self::TriLeaf32(root) => root.verify(message, proof).map(drop),
            Self::Winternitz(root) => root.verify(message, proof).map(drop),
        }
    }
}

#[cfg(test)]
mod tests {
    use lomos_stream::ProofKind;

    use super::*;

    #[test]
    fn every_kind_of_proof_is_measured() {
        let mut measured = Construction::ALL.map(|tree| tree.form().kind()).to_vec();
        measured.dedup();
        assert_eq!(measured, ProofKind::ALL);
    }

    #[test]
    fn capacity_is_what_a_real_tree_proves() {
        for construction in Construction::ALL {
            let height = if construction == Construction::Winternitz { 3 } else { 10 };
            for bits in [1, 32, 128, 129, 256, 257, 1008] {
                let mut tree = Tree::new(construction, height).unwrap();
                let mut out = vec![0; construction.max_proof_len(height, bits)];
                let message = Bits::new(&[0xA5; 126], bits).unwrap();
                let proved = (0..).take_while(|_| tree.prove(message, &mut out).is_ok()).count();
                assert_eq!(proved, construction.capacity(height, bits), "{construction:?} {bits}");
            }
        }
    }
}
