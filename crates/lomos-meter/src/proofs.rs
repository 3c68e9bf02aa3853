//! Setup, Prove and Verify over whole trees.

use anyhow::{Context, Result, ensure};
use getrandom::SysRng;
use lomos_core::{Setup, VerifiedSetup};
use lomos_keys::{Algorithm, PrivateKey, PublicKey, Signature};
use rand_chacha::ChaCha8Rng;
use rand_core::{Rng, SeedableRng};

use crate::{Aids, Construction, Message, Root, Samples, Tree, time};

/// Messages that are timed together, since reading the clock costs about as much as a short proof.
const BATCH: usize = 8;

/// What to measure.
#[derive(Clone, Copy, Debug)]
pub struct Case {
    /// The kind of tree.
    pub construction: Construction,
    /// The tree has `2^height` leaves or slots.
    pub height: u8,
    /// The length of every message.
    pub message_bits: usize,
    /// What the verifier may keep.
    pub aids: Aids,
}

impl Case {
    /// The paper's 32-bit command for Tri-leaf, and a whole SV frame for the others, each in a tree
    /// of its [usual height](Construction::usual_height) and verified as a subscriber does.
    pub fn usual(construction: Construction) -> Self {
        let message_bits = match construction {
            Construction::TriLeaf16 | Construction::TriLeaf32 => 32,
            Construction::Winternitz | Construction::Fast | Construction::Compact => 8 * 126,
        };
        Self { construction, height: construction.usual_height(), message_bits, aids: Aids::With }
    }

    /// The same work for a verifier with no aids, if the construction has any.
    pub fn unaided(self) -> Option<Self> {
        let height = match self.construction {
            Construction::TriLeaf16 | Construction::TriLeaf32 | Construction::Winternitz => {
                return None;
            }
            Construction::Fast => self.height,
            // The height changes nothing in a compact proof, and a smaller key is sooner used up.
            Construction::Compact => self.height.min(7),
        };
        Some(Self { height, aids: Aids::Without, ..self })
    }

    /// How many messages one tree proves.
    pub fn capacity(self) -> usize {
        self.construction.capacity(self.height, self.message_bits)
    }
}

/// Nanoseconds for the steps of one setup.
#[derive(Clone, Copy, Debug)]
pub struct SetupTimes {
    /// Building the tree in the memory of the one before.
    pub build: f64,
    /// Signing its root with P-256.
    pub sign: f64,
    /// Checking that signature.
    pub check: f64,
    /// Making the verifier's root, which for a compact key is building its table.
    pub root: f64,
}

/// Means over a few consecutive messages.
#[derive(Clone, Copy, Debug)]
pub struct Batch {
    /// Nanoseconds to prove one.
    pub prove: f64,
    /// Nanoseconds to verify one.
    pub verify: f64,
    /// The length of a proof.
    pub proof_bytes: f64,
}

/// The samples of [`Proofs::whole_tree`]: one a tree, or one a [`Batch`].
#[derive(Clone, Debug, Default)]
#[expect(missing_docs, reason = "the fields are those of `SetupTimes` and `Batch`")]
pub struct Costs {
    pub build: Samples,
    pub sign: Samples,
    pub check: Samples,
    pub root: Samples,
    pub prove: Samples,
    pub verify: Samples,
    pub proof_bytes: Samples,
}

/// A signer and a verifier that work through tree after tree.
pub struct Proofs {
    case: Case,
    keys: (PrivateKey, PublicKey),
    tree: Option<Tree>,
    root: Option<Root>,
    /// The messages that the tree can still prove.
    left: usize,
    rng: ChaCha8Rng,
    messages: Vec<u8>,
    proofs: Vec<u8>,
}

impl Proofs {
    /// Makes a key and takes the tree's memory, so that neither is in any timing.
    pub fn new(case: Case) -> Result<Self> {
        let Case { construction, height, message_bits, .. } = case;
        let tree = Tree::new(construction, height)?;
        ensure!(message_bits > 0 && case.capacity() > 0, "no message of {case:?} fits its tree");
        let key = PrivateKey::generate(Algorithm::P256, &mut SysRng)?;
        let public = key.public_key();
        Ok(Self {
            case,
            keys: (key, public),
            tree: Some(tree),
            root: None,
            left: 0,
            rng: ChaCha8Rng::seed_from_u64(getrandom::u64()?),
            messages: vec![0; BATCH * message_bits.div_ceil(8)],
            proofs: vec![1; BATCH * construction.max_proof_len(height, message_bits)],
        })
    }

    /// Builds, signs and checks a new tree.
    pub fn setup(&mut self) -> Result<SetupTimes> {
        let old = self.tree.take().context("an earlier setup failed")?;
        let (tree, build) = time(|| old.renew());
        let setup = Setup::new(b"speed").with(self.tree.insert(tree?).commitment());
        let mut record = [0; 256];
        let (record, sign) = time(|| setup.sign::<Signature>(&self.keys.0, &mut record));
        let record = record?;
        let (verified, check) = time(|| VerifiedSetup::check::<Signature>(record, &self.keys.1));
        let verified = verified?;
        let (made, root) = time(|| Root::of(self.case.construction, self.case.aids, &verified));
        self.root = Some(made?);
        self.left = self.case.capacity();
        Ok(SetupTimes { build, sign, check, root })
    }

    /// Proves a few new messages and verifies them, after a new setup if the tree is used up.
    pub fn batch(&mut self) -> Result<Batch> {
        if self.left == 0 {
            self.setup()?;
        }
        let (tree, root) = self.tree.as_mut().zip(self.root.as_mut()).context("no setup")?;
        let count = self.left.min(BATCH);
        self.left -= count;
        self.rng.fill_bytes(&mut self.messages);
        let bits = self.case.message_bits;
        let messages = self.messages.chunks(bits.div_ceil(8)).take(count);
        let messages: Vec<_> = messages.filter_map(|bytes| Message::new(bytes, bits)).collect();
        let room = self.proofs.len() / BATCH;

        let mut proofs: [&[u8]; BATCH] = [&[]; BATCH];
        let slots = messages.iter().zip(self.proofs.chunks_mut(room)).zip(&mut proofs);
        let (proved, prove) = time(|| {
            for ((&message, out), proof) in slots {
                *proof = tree.prove(message, out)?;
            }
            anyhow::Ok(())
        });
        proved?;
        let (verified, verify) = time(|| {
            messages
                .iter()
                .zip(proofs)
                .try_for_each(|(&message, proof)| root.verify(message, proof))
        });
        verified?;
        let bytes = proofs.iter().map(|proof| proof.len()).sum::<usize>() as f64;
        let count = count as f64;
        Ok(Batch { prove: prove / count, verify: verify / count, proof_bytes: bytes / count })
    }

    /// Sets up one tree and uses all of it.
    pub fn whole_tree(&mut self, costs: &mut Costs) -> Result<()> {
        let setup = self.setup()?;
        costs.build.push(setup.build);
        costs.sign.push(setup.sign);
        costs.check.push(setup.check);
        costs.root.push(setup.root);
        while self.left > 0 {
            let batch = self.batch()?;
            costs.prove.push(batch.prove);
            costs.verify.push(batch.verify);
            costs.proof_bytes.push(batch.proof_bytes);
        }
        Ok(())
    }
}
