//! Neither construction of format 2 needs a heap. This is a program of its own because it counts
//! allocations with its own allocator.

use ed25519_dalek::{Signature, SigningKey};
use lomos_core::{Commitment, FastTree, KnownNodes, Setup, VerifiedSetup};
use rand_chacha::ChaCha8Rng;
use rand_core::SeedableRng;

fn allocations(work: impl FnOnce()) -> u64 {
    allocation_counter::measure(work).count_total
}

fn verified(tree: Commitment, buffer: &mut [u8; 256]) -> VerifiedSetup<'_> {
    let key = SigningKey::from_bytes(&[1; 32]);
    let record = Setup::new(b"").with(tree).sign::<Signature>(&key, buffer).unwrap();
    VerifiedSetup::check::<Signature>(record, &key.verifying_key()).unwrap()
}

#[test]
fn a_fast_tree_in_borrowed_storage_allocates_nothing() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    assert_eq!(allocations(|| drop(FastTree::new(2, rng))), 1);
    let borrowed = allocations(|| {
        let mut storage = [0; FastTree::storage_len(2)];
        let mut tree = FastTree::start(2, &mut storage, rng).unwrap().finish();
        let root = verified(tree.commitment(), &mut [0; 256]).fast().unwrap();
        let mut proof = [0; FastTree::proof_len(2)];
        let proof = tree.prove(&[7; 3000], &mut proof).unwrap();
        assert_eq!(root.verify(&[7; 3000], proof), Ok(0));
        assert_eq!(root.verify_with(&mut KnownNodes::default(), &[7; 3000], proof), Ok(0));
    });
    assert_eq!(borrowed, 0);
}

#[cfg(feature = "compact")]
#[test]
fn a_compact_key_and_tables_in_borrowed_storage_allocate_nothing() {
    use lomos_core::{BaseTable, CompactKey, KeyTable, TableEntry};
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    assert_eq!(allocations(|| drop(CompactKey::new(2, rng))), 1);
    let borrowed = allocations(|| {
        let mut storage = [0; CompactKey::storage_len(2)];
        let mut key = CompactKey::start(2, &mut storage, rng).unwrap().finish();
        let root = verified(key.commitment(), &mut [0; 256]).compact().unwrap();
        let [of_base, of_key] = &mut [[TableEntry::EMPTY; TableEntry::count(4)]; 2];
        let base = BaseTable::new(4, of_base).unwrap();
        let table = KeyTable::new(&root, 4, of_key).unwrap();
        let mut proof = [0; CompactKey::PROOF_LEN];
        let proof = key.prove(b"trip", &mut proof).unwrap();
        assert_eq!(root.verify(b"trip", proof), Ok(0));
        assert_eq!(table.verify(&base, b"trip", proof), Ok(0));
    });
    assert_eq!(borrowed, 0);
}
