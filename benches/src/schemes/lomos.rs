//! LoMoS itself, through the public interface of `lomos-core`.

use anyhow::{Context, Result};
use lomos_core::{Setup, VerifiedSetup};
use lomos_meter::{Aids, Construction, Root, Tree};

use super::announcer::{Announcer, Listener, Signature};
use crate::Job;
use crate::scheme::*;

pub struct Lomos(pub Construction);

impl Scheme for Lomos {
    fn about(&self) -> About {
        let (id, name, drawback) = match self.0 {
            Construction::TriLeaf16 => (
                "tri-leaf-16",
                "LoMoS Tri-leaf, 16-byte hashes",
                "48 bytes a message bit, up to 128 bits; the sender keeps state",
            ),
            Construction::TriLeaf32 => (
                "tri-leaf-32",
                "LoMoS Tri-leaf, 32-byte hashes",
                "96 bytes a message bit, up to 256 bits; the sender keeps state",
            ),
            Construction::Winternitz => (
                "winternitz",
                "LoMoS Winternitz",
                "a long tag; the sender keeps state, 9 KB for each message to come",
            ),
            Construction::Fast => (
                "fast",
                "LoMoS fast",
                "a long tag; the sender keeps state, 9 KB for each message to come",
            ),
            Construction::Compact => (
                "compact",
                "LoMoS compact",
                "a receiver keeps 480 KiB for each sender; a token that serves twice reveals its key",
            ),
        };
        let is_ed25519 = self.0 == Construction::Compact;
        About {
            id,
            name,
            family: Family::Lomos,
            security_bits: 128,
            quantum: if is_ed25519 { Quantum::No } else { Quantum::WithSetupKey },
            forgery: Forgery::No,
            drawback,
        }
    }

    fn signer(&self, job: &Job) -> Result<Box<dyn Signer>> {
        let height = job.height.unwrap_or(self.0.usual_height());
        Ok(Box::new(Prover {
            key: Announcer::new()?,
            construction: self.0,
            height,
            bits: job.message_bits,
            tree: None,
            proof: vec![0; self.0.max_proof_len(height, job.message_bits)],
        }))
    }

    fn verifier(&self, job: &Job, key: &[u8]) -> Result<Box<dyn Verifier>> {
        let key = Listener::new(key)?;
        Ok(Box::new(Checker { key, construction: self.0, bits: job.message_bits, root: None }))
    }
}

struct Prover {
    key: Announcer,
    construction: Construction,
    height: u8,
    bits: usize,
    tree: Option<Tree>,
    proof: Vec<u8>,
}

impl Signer for Prover {
    fn receiver_key(&self) -> Vec<u8> {
        self.key.0.public.clone()
    }

    fn prepare(&mut self) -> Result<Session> {
        let tree = match self.tree.take() {
            Some(old) => old.renew()?,
            None => Tree::new(self.construction, self.height)?,
        };
        let setup = Setup::new(&[]).with(self.tree.insert(tree).commitment());
        Ok(Session {
            messages: Some(self.construction.capacity(self.height, self.bits)),
            announcement: setup.sign::<Signature>(&self.key, &mut [0; 256])?.to_vec(),
        })
    }

    fn sign(&mut self, message: Message<'_>, tag: &mut Vec<u8>) -> Result<()> {
        let message = lomos_meter::Message::new(message.bytes, self.bits);
        let message = message.context("the message is too short")?;
        let tree = self.tree.as_mut().context("there is no tree")?;
        tag.extend_from_slice(tree.prove(message, &mut self.proof)?);
        Ok(())
    }

    fn stored(&self) -> usize {
        self.key.0.len() + self.construction.storage_len(self.height)
    }
}

struct Checker {
    key: Listener,
    construction: Construction,
    bits: usize,
    root: Option<Root>,
}

impl Verifier for Checker {
    fn accept(&mut self, announcement: &[u8]) -> Result<()> {
        let setup = VerifiedSetup::check::<Signature>(announcement, &self.key)?;
        self.root = Some(Root::of(self.construction, Aids::With, &setup)?);
        Ok(())
    }

    fn verify(&mut self, message: Message<'_>, tag: &[u8]) -> bool {
        let both = self.root.as_mut().zip(lomos_meter::Message::new(message.bytes, self.bits));
        both.is_some_and(|(root, message)| root.verify(message, tag).is_ok())
    }

    fn stored(&self) -> usize {
        self.key.0.len + self.root.as_ref().map_or(0, Root::stored_len)
    }
}
