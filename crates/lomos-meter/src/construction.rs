//! The constructions that can be timed, and their sizes.
//!
//! These are the bare trees and keys of `lomos-core`, among them the paper's 32-byte tree that no
//! stream uses. Every `match` names each of them, and a test sees that each kind of proof on the
//! wire has one.

use lomos_core::{CompactKey, FastTree, TriLeafTree, WinternitzTree};
use lomos_stream::Form;

/// A kind of tree. A compact key with its tokens counts as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Construction {
    /// Tri-leaf with the wire's 16-byte hashes.
    TriLeaf16,
    /// Tri-leaf with the paper's 32-byte hashes.
    TriLeaf32,
    /// Winternitz over SHA-256, with 16-byte hashes.
    Winternitz,
    /// Winternitz over BLAKE3, with 16-byte hashes.
    Fast,
    /// Ed25519 from tokens.
    Compact,
}

impl Construction {
    /// Every kind.
    pub const ALL: [Self; 5] =
        [Self::TriLeaf16, Self::TriLeaf32, Self::Winternitz, Self::Fast, Self::Compact];

    /// The form of its proofs in a stream.
    fn form(self) -> Form {
        match self {
            Self::TriLeaf16 | Self::TriLeaf32 => Form::TriLeafShort,
            Self::Winternitz => Form::Winternitz,
            Self::Fast => Form::Fast,
            Self::Compact => Form::Compact,
        }
    }

    /// The name in reports. Both widths of Tri-leaf have the same.
    pub fn name(self) -> &'static str {
        self.form().name()
    }

    /// The width of a hash.
    pub fn hash_bytes(self) -> usize {
        match self {
            Self::TriLeaf16 | Self::Winternitz | Self::Fast => 16,
            Self::TriLeaf32 => 32,
            Self::Compact => 64,
        }
    }

    /// The paper's height for Tri-leaf, and for the others that of a busy SV stream.
    pub fn usual_height(self) -> u8 {
        match self {
            Self::TriLeaf16 | Self::TriLeaf32 => 12,
            Self::Winternitz | Self::Fast => 9,
            Self::Compact => 13,
        }
    }

    /// The bytes that the signer holds for one tree.
    pub fn storage_len(self, height: u8) -> usize {
        match self {
            Self::TriLeaf16 => TriLeafTree::<16>::storage_len(height),
            Self::TriLeaf32 => TriLeafTree::<32>::storage_len(height),
            Self::Winternitz => WinternitzTree::storage_len(height),
            Self::Fast => FastTree::storage_len(height),
            Self::Compact => CompactKey::storage_len(height),
        }
    }

    /// A buffer length that holds any proof of a message of this many bits.
    pub fn max_proof_len(self, height: u8, bits: usize) -> usize {
        match self {
            Self::TriLeaf16 => TriLeafTree::<16>::max_proof_len(height, bits),
            Self::TriLeaf32 => TriLeafTree::<32>::max_proof_len(height, bits),
            Self::Winternitz => WinternitzTree::proof_len(height),
            Self::Fast => FastTree::proof_len(height),
            Self::Compact => CompactKey::PROOF_LEN,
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
            Self::Winternitz | Self::Fast | Self::Compact => size,
        }
    }

    /// The SHA-256 blocks in building a tree, the derivation of its secrets included. `None` if it
    /// is not built of SHA-256.
    pub fn setup_blocks(self, height: u8) -> Option<f64> {
        let (leaf, node) = match self {
            // Secrets (32 bytes a block), three nonces, the leaf.
            Self::TriLeaf16 => (1.5 + 3.0 + 1.0, 1.0),
            Self::TriLeaf32 => (3.0 + 3.0 + 2.0, 2.0),
            // The randomizer, 35 chains of 16 values, the leaf.
            Self::Winternitz => (0.5 + 560.0 + 10.0, 1.0),
            Self::Fast | Self::Compact => return None,
        };
        Some(f64::from(1 << height) * (leaf + node) - node)
    }
}

#[cfg(test)]
mod tests {
    use lomos_stream::ProofKind;

    use super::*;
    use crate::{Message, Tree};

    #[test]
    fn every_kind_of_proof_is_measured() {
        let mut measured = Construction::ALL.map(|tree| tree.form().kind()).to_vec();
        measured.dedup();
        assert_eq!(measured, ProofKind::ALL);
    }

    #[test]
    fn capacity_is_what_a_real_tree_proves() {
        for construction in Construction::ALL {
            let height = if construction.form() == Form::TriLeafShort { 10 } else { 3 };
            for bits in [1, 32, 128, 129, 256, 257, 1008] {
                let mut tree = Tree::new(construction, height).unwrap();
                let mut out = vec![0; construction.max_proof_len(height, bits)];
                let message = Message::new(&[0xA5; 126], bits).unwrap();
                let proved = (0..).take_while(|_| tree.prove(message, &mut out).is_ok()).count();
                assert_eq!(proved, construction.capacity(height, bits), "{construction:?} {bits}");
            }
        }
    }
}
