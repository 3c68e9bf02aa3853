//! The tables of curve points that make `compact` quick to verify, and the limit on their memory.
//!
//! A table is built only for a setup whose signature holds, so no forgery costs one. It changes no
//! verdict: a setup that gets none is verified all the same, several times more slowly.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;
use core::sync::atomic::{AtomicUsize, Ordering};

use lomos_core::{BaseTable, CompactRoot, Error, KeyTable, TableEntry};
use lomos_goose::Kind;

/// One table of the base point serves every stream, so it has the widest window.
const BASE_WINDOW: u8 = 8;
/// The windows of a key's table in bits, each with the least height of a setup that repays building it.
const WINDOWS: [(u8, u8); 3] = [(8, 10), (6, 9), (4, 0)];
/// Trips, samples and synchrophasors each have an equal share, so that a thousand streams of one
/// kind cannot leave another kind with no table.
const SHARES: usize = 3;

type Base = Arc<BaseTable<Vec<TableEntry>>>;

/// One subscriber's memory for tables. Its jobs have clones, which draw on the same shares.
#[derive(Clone, Default)]
pub(crate) struct TableMemory {
    /// The most bytes of all tables together.
    pub(crate) limit: usize,
    used: Arc<[AtomicUsize; SHARES]>,
    /// It is built with the first key's table.
    base: Option<Base>,
}

impl TableMemory {
    /// Keeps the base point's table if a job has built one.
    pub(crate) fn take_back(&mut self, from_job: Self) {
        self.base = self.base.take().or(from_job.base);
    }

    /// The bytes of all tables that exist.
    pub(crate) fn used_bytes(&self) -> usize {
        let keys: usize = self.used.iter().map(|used| used.load(Ordering::Relaxed)).sum();
        keys + self.base.as_ref().map_or(0, |_| table_bytes(BASE_WINDOW))
    }

    /// Takes the memory of one table out of the share of this `kind`, if that has enough left.
    #[expect(clippy::wildcard_enum_match_arm, reason = "`Kind` is not exhaustive")]
    fn lease(&self, kind: Kind, window: u8) -> Option<Lease> {
        let share = match kind {
            Kind::Goose | Kind::RoutedGoose => 0,
            Kind::Sv | Kind::RoutedSv => 1,
            _ => 2,
        };
        let bytes = table_bytes(window);
        // Two checks run at once, and at first each may build the base point's table.
        let room = self.limit.saturating_sub(2 * table_bytes(BASE_WINDOW)) / SHARES;
        let take = |used: usize| used.checked_add(bytes).filter(|&total| total <= room);
        self.used[share].fetch_update(Ordering::Relaxed, Ordering::Relaxed, take).ok()?;
        Some(Lease { used: self.used.clone(), share, bytes })
    }

    fn base(&mut self) -> Option<Base> {
        if self.base.is_none() {
            self.base = BaseTable::new(BASE_WINDOW, storage(BASE_WINDOW)).ok().map(Arc::new);
        }
        self.base.clone()
    }
}

/// Memory that goes back to its share when this is dropped.
struct Lease {
    used: Arc<[AtomicUsize; SHARES]>,
    share: usize,
    bytes: usize,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.used[self.share].fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// A compact key, with its tables if there was room for them.
pub(crate) struct CompactVerifier {
    root: CompactRoot,
    tables: Option<Tables>,
}

struct Tables {
    key: KeyTable<Vec<TableEntry>>,
    base: Base,
    _lease: Lease,
}

impl CompactVerifier {
    /// Builds the widest table that the setup repays and that its share has room for. The signer
    /// sizes a setup by its stream's rate, so its height stands for that rate.
    pub(super) fn new(root: CompactRoot, kind: Kind, memory: &mut TableMemory) -> Self {
        let leased = repaid_windows(root.height())
            .find_map(|window| Some((window, memory.lease(kind, window)?)));
        let tables = leased.and_then(|(window, lease)| {
            let key = KeyTable::new(&root, window, storage(window)).ok()?;
            Some(Tables { key, base: memory.base()?, _lease: lease })
        });
        Self { root, tables }
    }

    /// Returns the proof's slot.
    pub(super) fn verify(&self, message: &[u8], proof: &[u8]) -> Result<u32, Error> {
        match &self.tables {
            Some(tables) => tables.key.verify(&*tables.base, message, proof),
            None => self.root.verify(message, proof),
        }
    }
}

/// The windows that a setup of this height repays, the widest first.
fn repaid_windows(height: u8) -> impl Iterator<Item = u8> {
    WINDOWS.into_iter().filter(move |&(_, least)| height >= least).map(|(window, _)| window)
}

/// The bytes of the table that a setup of this height gets when memory is plentiful.
pub(crate) fn widest_table_bytes(height: u8) -> usize {
    repaid_windows(height).next().map_or(0, table_bytes)
}

fn table_bytes(window: u8) -> usize {
    TableEntry::count(window) * size_of::<TableEntry>()
}

fn storage(window: u8) -> Vec<TableEntry> {
    vec![TableEntry::default(); TableEntry::count(window)]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::construction::{Memo, Roots, Shape, Statement};
    use crate::fixtures::{roots_of, trees};

    /// Memory in which each share has so many bytes.
    fn memory_with_shares_of(bytes: usize) -> TableMemory {
        let limit = 2 * table_bytes(BASE_WINDOW) + SHARES * bytes;
        TableMemory { limit, ..TableMemory::default() }
    }

    fn key_table_bytes(roots: &Roots) -> usize {
        let Roots::Compact(verifier) = roots else { panic!("it is no compact key") };
        verifier.tables.as_ref().map_or(0, |tables| tables._lease.bytes)
    }

    #[test]
    fn a_larger_setup_gets_a_wider_window() {
        let memory = &mut memory_with_shares_of(10_000_000);
        let bytes =
            |height| key_table_bytes(&roots_of(&trees(Shape::Compact(height)), Kind::Sv, memory));
        assert_eq!([8, 9, 10].map(bytes), [4, 6, 8].map(table_bytes));
    }

    #[test]
    fn a_full_share_gives_narrower_tables_and_then_none_and_all_verify_alike() {
        let sizes = [table_bytes(8), table_bytes(6), table_bytes(4), 0];
        let memory = &mut memory_with_shares_of(sizes.iter().sum());
        let mut key = trees(Shape::Compact(10));
        let all = sizes.map(|_| roots_of(&key, Kind::Sv, memory));
        assert_eq!(all.each_ref().map(key_table_bytes), sizes);
        assert!(memory.used_bytes() <= memory.limit);

        let digest = |byte| Statement::Digest { frame_hash: [byte; 32], elapsed: 0 };
        let stamp = key.stamp(&digest(1));
        let mut proof = vec![0; key.digest_proof_len().unwrap()];
        key.prove(&digest(1), &mut proof).unwrap();
        for roots in &all {
            let verifies =
                |byte| roots.verify(0, stamp, &digest(byte), &proof, &mut Memo::default());
            assert_eq!([1, 2].map(verifies).map(|span| span.is_some()), [true, false]);
        }
    }

    #[test]
    fn one_kind_cannot_take_anothers_share_and_a_dropped_table_frees_its_own() {
        let memory = &mut memory_with_shares_of(table_bytes(4));
        let key = trees(Shape::Compact(1));
        let kinds = [Kind::Synchrophasor, Kind::Synchrophasor, Kind::Sv, Kind::Goose];
        let all = kinds.map(|kind| roots_of(&key, kind, memory));
        assert_eq!(all.each_ref().map(|it| key_table_bytes(it) > 0), [true, false, true, true]);
        drop(all);
        assert_eq!(memory.used_bytes(), table_bytes(BASE_WINDOW));
    }
}
