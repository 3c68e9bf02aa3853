//! The `compact` construction.

mod key;
mod oracle;
mod strictness;
mod tables;

use lomos_core::CompactKey;

fn public_key<S: AsMut<[u8]>>(key: &CompactKey<S>) -> [u8; 32] {
    key.commitment().root().try_into().unwrap()
}

fn prove<S: AsMut<[u8]>>(key: &mut CompactKey<S>, message: &[u8]) -> Vec<u8> {
    key.prove(message, &mut [0; 128]).unwrap().to_vec()
}
