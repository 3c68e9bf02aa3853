//! The keys as publishers and subscribers take them.

use lomos_stream::{SigningKey, VerifyingKey};

use crate::{PrivateKey, PublicKey, Signature};

impl From<PrivateKey> for SigningKey {
    fn from(key: PrivateKey) -> Self {
        let (algorithm, id) = (key.algorithm().code(), key.id());
        Self::new::<Signature>(key, algorithm, id)
    }
}

impl From<PublicKey> for VerifyingKey {
    fn from(key: PublicKey) -> Self {
        let (algorithm, id) = (key.algorithm().code(), key.id());
        Self::new::<Signature>(key, algorithm, id)
    }
}
