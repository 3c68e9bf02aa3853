//! Private and public key files. A key that is read can be written, and reads back the same.
#![no_main]

use lomos_fuzz::within;
use lomos_keys::{Algorithm, PrivateKey, PublicKey};
use lomos_sim::Dice;

fn seeds() -> Vec<Vec<u8>> {
    let files = Algorithm::ALL.map(|algorithm| {
        let private = PrivateKey::generate(algorithm, &mut Dice::new(1).0).unwrap();
        let public = private.public_key();
        [private.to_pem().as_bytes().into(), public.to_pem().into(), public.spki_der()]
    });
    files.concat()
}

fn check(file: &[u8]) {
    within((1 << 20) + 16 * file.len(), || {
        match PrivateKey::parse(file) {
            Ok(key) => {
                assert_eq!(PrivateKey::parse(key.to_pem().as_bytes()).unwrap().id(), key.id())
            }
            Err(error) => assert!(!error.to_string().contains('\x1b')),
        }
        match PublicKey::parse(file) {
            Ok(key) => {
                assert_eq!(PublicKey::parse(key.to_pem().as_bytes()).unwrap().id(), key.id())
            }
            Err(error) => assert!(!error.to_string().contains('\x1b')),
        }
    });
}

lomos_fuzz::target!(seeds(), check);
