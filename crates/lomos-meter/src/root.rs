//! The verifier's side of every construction behind one type.

use std::sync::LazyLock;

use lomos_core::{
    BaseTable, CompactRoot, Error, FastRoot, KeyTable, KnownNodes, TableEntry, TriLeafRoot,
    VerifiedSetup, WinternitzRoot,
};

use crate::{Construction, Message};

/// The windows of the base point's table and of a key's, as in a subscriber with a busy stream.
const BASE_WINDOW: u8 = 8;
const KEY_WINDOW: u8 = 8;

/// As in a subscriber, it is built once and serves every key.
static BASE: LazyLock<Result<BaseTable<Vec<TableEntry>>, Error>> =
    LazyLock::new(|| BaseTable::new(BASE_WINDOW, table_storage(BASE_WINDOW)));

fn table_storage(window: u8) -> Vec<TableEntry> {
    vec![TableEntry::EMPTY; TableEntry::count(window)]
}

/// Whether a verifier spends memory to save time. Format 1 has no way to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aids {
    /// As a subscriber does: a fast root remembers nodes, and a compact one has tables.
    With,
    /// Each proof is checked against the root alone.
    Without,
}

/// A verifier's root of any construction.
pub struct Root(Kind);

enum Kind {
    TriLeaf16(TriLeafRoot<16>),
    TriLeaf32(TriLeafRoot<32>),
    Winternitz(WinternitzRoot),
    Fast(FastRoot),
    FastWithNodes(FastRoot, Box<KnownNodes>),
    Compact(CompactRoot),
    CompactWithTables(KeyTable<Vec<TableEntry>>, &'static BaseTable<Vec<TableEntry>>),
}

impl Root {
    /// The root of this construction in `setup`. This builds a compact key's table.
    pub fn of(
        construction: Construction,
        aids: Aids,
        setup: &VerifiedSetup<'_>,
    ) -> Result<Self, Error> {
        Ok(Self(match (construction, aids) {
            (Construction::TriLeaf16, _) => Kind::TriLeaf16(setup.tri_leaf()?),
            (Construction::TriLeaf32, _) => Kind::TriLeaf32(setup.tri_leaf()?),
            (Construction::Winternitz, _) => Kind::Winternitz(setup.winternitz()?),
            (Construction::Fast, Aids::Without) => Kind::Fast(setup.fast()?),
            (Construction::Fast, Aids::With) => Kind::FastWithNodes(setup.fast()?, Box::default()),
            (Construction::Compact, Aids::Without) => Kind::Compact(setup.compact()?),
            (Construction::Compact, Aids::With) => {
                let table =
                    KeyTable::new(&setup.compact()?, KEY_WINDOW, table_storage(KEY_WINDOW))?;
                Kind::CompactWithTables(table, BASE.as_ref().map_err(|&error| error)?)
            }
        }))
    }

    /// Checks a proof.
    pub fn verify(&mut self, message: Message<'_>, proof: &[u8]) -> Result<(), Error> {
        match &mut self.0 {
            Kind::TriLeaf16(root) => root.verify(message.bits, proof).map(drop),
            Kind::TriLeaf32(root) => root.verify(message.bits, proof).map(drop),
            Kind::Winternitz(root) => root.verify(message.bits, proof).map(drop),
            Kind::Fast(root) => root.verify(&message.statement(), proof).map(drop),
            Kind::FastWithNodes(root, known) => {
                root.verify_with(known, &message.statement(), proof).map(drop)
            }
            Kind::Compact(root) => root.verify(&message.statement(), proof).map(drop),
            Kind::CompactWithTables(table, base) => {
                table.verify(base, &message.statement(), proof).map(drop)
            }
        }
    }

    /// The bytes that it holds: a seed and a root or a public key, and its aids.
    pub fn stored_len(&self) -> usize {
        let entries = TableEntry::count(BASE_WINDOW) + TableEntry::count(KEY_WINDOW);
        match self.0 {
            Kind::TriLeaf16(_) | Kind::Winternitz(_) | Kind::Fast(_) | Kind::Compact(_) => 32,
            Kind::TriLeaf32(_) => 64,
            Kind::FastWithNodes(..) => 32 + size_of::<KnownNodes>(),
            Kind::CompactWithTables(..) => 32 + entries * size_of::<TableEntry>(),
        }
    }
}

#[cfg(test)]
mod tests {
    use getrandom::SysRng;
    use lomos_core::Setup;
    use lomos_keys::{Algorithm, PrivateKey, Signature};

    use super::*;
    use crate::Tree;

    #[test]
    fn every_root_checks_the_whole_frame_with_aids_and_without() {
        let key = PrivateKey::generate(Algorithm::P256, &mut SysRng).unwrap();
        let frame = [7; 126];
        let mut altered = frame;
        altered[125] ^= 1;
        let [frame, altered] = [&frame, &altered].map(|it| Message::new(it, 8 * 126).unwrap());
        for construction in Construction::ALL {
            let mut tree = Tree::new(construction, 9).unwrap();
            let record = &mut [0; 256];
            let record = Setup::new(b"").with(tree.commitment()).sign::<Signature>(&key, record);
            let setup = VerifiedSetup::check::<Signature>(record.unwrap(), &key.public_key());
            let proof = &mut vec![0; construction.max_proof_len(9, 8 * 126)];
            let proof = tree.prove(frame, proof).unwrap();
            for aids in [Aids::With, Aids::Without] {
                let mut root = Root::of(construction, aids, &setup.unwrap()).unwrap();
                assert_eq!(root.verify(frame, proof), Ok(()), "{construction:?}");
                assert_eq!(root.verify(altered, proof), Err(Error::BadProof), "{construction:?}");
            }
        }
    }
}
