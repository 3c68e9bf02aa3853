//! HMAC-SHA-256 and AES-128-GMAC, with 16-byte tags and their key schedules computed once.

use anyhow::{Result, ensure};
use hmac::{KeyInit, Mac};
use openssl::cipher::Cipher;
use openssl::cipher_ctx::CipherCtx;
use sha2::Sha256;

use super::common::random;
use crate::Job;
use crate::scheme::*;

const TAG: usize = 16;
const HMAC_KEY: usize = 32;
const IV: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hmac {
    /// A key and a tag for each receiver.
    PerDestination,
    GroupKey,
}

impl Hmac {
    fn tags(self, job: &Job) -> usize {
        if self == Self::GroupKey { 1 } else { job.receivers }
    }
}

impl Scheme for Hmac {
    fn about(&self) -> About {
        let (id, name, forgery, drawback) = match self {
            Self::PerDestination => (
                "hmac-per-destination",
                "HMAC, a key for each receiver",
                Forgery::OwnTagOnly,
                "time and bytes grow with the receivers; a secret to share with each",
            ),
            Self::GroupKey => (
                "hmac-group",
                "HMAC, group key",
                Forgery::Yes,
                "one captured receiver can pass for the sender",
            ),
        };
        let family = Family::Mac;
        let quantum = Quantum::Yes;
        About { id, name, family, security_bits: 128, quantum, forgery, drawback }
    }

    fn signer(&self, job: &Job) -> Result<Box<dyn Signer>> {
        Ok(Box::new(HmacEnd::new(random(HMAC_KEY * self.tags(job))?, self.tags(job))?))
    }

    fn verifier(&self, job: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        ensure!(key.len() == HMAC_KEY, "the key has the wrong length");
        Ok(Box::new(HmacEnd::new(key.to_vec(), self.tags(job))?))
    }
}

struct HmacEnd {
    keys: Vec<u8>,
    keyed: Vec<hmac::Hmac<Sha256>>,
    tags: usize,
}

impl HmacEnd {
    fn new(keys: Vec<u8>, tags: usize) -> Result<Self> {
        let keyed = keys.chunks(HMAC_KEY).map(KeyInit::new_from_slice).collect::<Result<_, _>>()?;
        Ok(Self { keys, keyed, tags })
    }
}

impl Signer for HmacEnd {
    fn receiver_key(&self) -> Vec<u8> {
        self.keys[..HMAC_KEY].to_vec()
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        for keyed in &self.keyed {
            let full = keyed.clone().chain_update(message.bytes).finalize().into_bytes();
            tag.extend_from_slice(&full[..TAG]);
        }
        Ok(())
    }

    fn stored(&self) -> usize {
        self.keys.len()
    }

    fn distributed(&self) -> usize {
        self.keys.len()
    }
}

impl Verifier for HmacEnd {
    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        let mac = self.keyed[0].clone().chain_update(message.bytes);
        tag.len() == TAG * self.tags && mac.verify_truncated_left(&tag[..TAG]).is_ok()
    }

    fn stored(&self) -> usize {
        self.keys.len()
    }
}

pub struct Gmac;

impl Scheme for Gmac {
    fn about(&self) -> About {
        About {
            id: "aes-gmac",
            name: "AES-128-GMAC, group key",
            drawback: "one captured receiver can pass for the sender; an IV must never repeat",
            ..Hmac::GroupKey.about()
        }
    }

    fn signer(&self, _: &Job) -> Result<Box<dyn Signer>> {
        Ok(Box::new(GmacEnd::new(&random(16)?)?))
    }

    fn verifier(&self, _: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        Ok(Box::new(GmacEnd::new(key)?))
    }
}

struct GmacEnd {
    key: [u8; 16],
    context: CipherCtx,
    sent: u128,
}

impl GmacEnd {
    fn new(key: &[u8]) -> Result<Self> {
        let (key, mut context): ([u8; 16], _) = (key.try_into()?, CipherCtx::new()?);
        context.encrypt_init(Some(Cipher::aes_128_gcm()), Some(&key), None)?;
        Ok(Self { key, context, sent: 0 })
    }

    fn tag(&mut self, iv: &[u8], message: &[u8]) -> Result<[u8; TAG]> {
        let mut tag = [0; TAG];
        self.context.encrypt_init(None, None, Some(iv))?;
        self.context.cipher_update(message, None)?;
        self.context.cipher_final(&mut [])?;
        self.context.tag(&mut tag)?;
        Ok(tag)
    }
}

impl Signer for GmacEnd {
    fn receiver_key(&self) -> Vec<u8> {
        self.key.to_vec()
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        self.sent += 1;
        let iv = &self.sent.to_le_bytes()[..IV];
        tag.extend_from_slice(iv);
        tag.extend(self.tag(iv, message.bytes)?);
        Ok(())
    }

    fn stored(&self) -> usize {
        self.key.len()
    }
}

impl Verifier for GmacEnd {
    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        tag.len() == IV + TAG
            && self
                .tag(&tag[..IV], message.bytes)
                .is_ok_and(|expected| openssl::memcmp::eq(&expected, &tag[IV..]))
    }

    fn stored(&self) -> usize {
        self.key.len()
    }
}
