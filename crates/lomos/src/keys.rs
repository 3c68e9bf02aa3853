//! Keys from files, in the form that a publisher or subscriber takes.

use std::sync::Arc;

use lomos_keys::{PrivateKey, PublicKey, Signature};
use lomos_stream::{KeyId, SigningKey, VerifyingKey};
use signature::Signer;

pub fn signing(key: Arc<PrivateKey>) -> SigningKey {
    let (algorithm, id) = (key.algorithm().code(), KeyId(key.id().0));
    SigningKey::new(Shared(key), algorithm, id)
}

pub fn verifying(key: PublicKey) -> VerifyingKey {
    let (algorithm, id) = (key.algorithm().code(), KeyId(key.id().0));
    VerifyingKey::new(key, algorithm, id)
}

struct Shared(Arc<PrivateKey>);

impl Signer<Signature> for Shared {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Signature> {
        self.0.try_sign(message)
    }
}
