//! The keys as publishers and subscribers take them.

use std::sync::Arc;

use lomos_stream::{SigningKey, VerifyingKey};
use signature::Signer;

use crate::{PrivateKey, PublicKey, Signature};

impl PrivateKey {
    /// The key for a publisher, which shares it.
    pub fn shared(self: Arc<Self>) -> SigningKey {
        let algorithm = self.algorithm().code();
        let id = self.id();
        SigningKey::new(Shared(self), algorithm, id)
    }
}

impl From<PrivateKey> for SigningKey {
    fn from(key: PrivateKey) -> Self {
        Arc::new(key).shared()
    }
}

impl From<PublicKey> for VerifyingKey {
    fn from(key: PublicKey) -> Self {
        let algorithm = key.algorithm().code();
        let id = key.id();
        Self::new::<Signature>(key, algorithm, id)
    }
}

struct Shared(Arc<PrivateKey>);

impl Signer<Signature> for Shared {
    fn try_sign(&self, message: &[u8]) -> signature::Result<Signature> {
        self.0.try_sign(message)
    }
}
