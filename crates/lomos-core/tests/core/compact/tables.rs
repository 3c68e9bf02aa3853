//! Tables of every size.

use std::fmt::Debug;

use lomos_core::{BaseTable, CompactKey, CompactRoot, Error, KeyTable, TableEntry};

use super::oracle::{BASE, HEIGHT, root_of, storage};
use super::{prove, public_key};
use crate::rng;

#[test]
fn any_window_serves_either_table() {
    let mut key = CompactKey::new(HEIGHT, &mut rng(20)).unwrap();
    let root = root_of(public_key(&key)).unwrap();
    for (window, base_window) in (4..=12).zip((4..=12).rev()) {
        let base = BaseTable::new(base_window, storage(base_window)).unwrap();
        let table = KeyTable::new(&root, window, storage(window)).unwrap();
        let proof = prove(&mut key, b"trip");
        assert_eq!(table.verify(&base, b"trip", &proof), Ok(key.position() - 1));
        assert_eq!(table.verify(&base, b"stay", &proof), Err(Error::BadProof));
    }
}

#[test]
fn a_table_in_used_and_larger_storage_serves_its_own_key_only() {
    let mut entries = [TableEntry::EMPTY; TableEntry::count(5)];
    let mut keys = [21, 22].map(|seed| CompactKey::new(HEIGHT, &mut rng(seed)).unwrap());
    let proofs = keys.each_mut().map(|key| prove(key, b"trip"));
    for (own, window) in [(0, 5), (1, 4)] {
        let root = root_of(public_key(&keys[own])).unwrap();
        let table = KeyTable::new(&root, window, &mut entries).unwrap();
        assert_eq!(table.verify(&BASE, b"trip", &proofs[own]), Ok(0));
        assert_eq!(table.verify(&BASE, b"trip", &proofs[1 - own]), Err(Error::BadProof));
    }
}

#[test]
fn a_table_needs_a_window_in_range_and_enough_storage() {
    for window in [0, 3, 13, 255] {
        assert_eq!(TableEntry::count(window), 0);
        assert_eq!(BaseTable::new(window, storage(8)).unwrap_err(), Error::Window);
    }
    for (window, kibibytes) in [(4, 60), (8, 480), (11, 2760)] {
        let error = BaseTable::new(window, &mut storage(window)[1..]).unwrap_err();
        assert_eq!(error, Error::ShortBuffer { needed: kibibytes * 1024 });
    }
}

// A stream builds these on one thread and uses them on another.
const _: () = {
    const fn can_be_shared<T: Send + Sync + Debug>() {}
    can_be_shared::<(CompactKey, CompactRoot)>();
    can_be_shared::<(BaseTable<Vec<TableEntry>>, KeyTable<Vec<TableEntry>>, TableEntry)>();
};
