//! G8 as an eavesdropper sees it: every leaf, slot and token that a signer opens on the wire.
//!
//! Proofs and setups are read here by the offsets in `docs/protocol.md`.

use std::collections::HashMap;

use lomos_goose::{Frame, Ports, StreamId};

use crate::be16;

/// Key id, run id and setup number.
type SetupName = [u8; 24];

#[derive(Default)]
pub(crate) struct Leaves {
    /// The setup that each root was signed in.
    roots: HashMap<Vec<u8>, SetupName>,
    /// Each setup's tick width and baseline sqNum.
    baselines: HashMap<SetupName, (u32, u64)>,
    /// What each slot (true) or leaf (false) has shown.
    opened: HashMap<(SetupName, bool, usize), Vec<u8>>,
    /// The proof that each token, known by its R, has made.
    tokens: HashMap<[u8; 32], Vec<u8>>,
    /// A signer sends a record's fragments one after the other.
    fragments: Vec<u8>,
}

impl Leaves {
    pub(crate) fn count(&self) -> usize {
        self.opened.len()
    }

    /// Watches a frame leave a signer.
    pub(crate) fn watch(&mut self, frame: &[u8]) {
        match Frame::parse(frame, &Ports::default()) {
            Ok(Frame::Message(message)) => {
                if let Some(extension) = message.extension() {
                    self.proof(&extension[1..], message.sq_num());
                }
            }
            Ok(Frame::Record(record)) => self.record(record.payload()),
            _ => {}
        }
    }

    fn record(&mut self, record: &[u8]) {
        match (record[6], &record[7..]) {
            (1, setup) => self.setup(record[5], setup),
            (4, proof) => self.proof(&after_stream(proof)[32..], None),
            (5, &[index, count, ref rest @ ..]) => {
                self.fragments.extend(&rest[8 * usize::from(count)..]);
                if index + 1 == count {
                    let whole = std::mem::take(&mut self.fragments);
                    self.record(&whole);
                }
            }
            _ => {}
        }
    }

    fn setup(&mut self, version: u8, setup: &[u8]) {
        let (context, mut trees) = setup[10..].split_at(be16(setup, 8).expect("a length"));
        let terms = after_stream(&context[1..]);
        let name = array(&[&setup[..8], &terms[..16]].concat());
        if version == 2 {
            return self.root(&trees[2..34], name);
        }
        if terms[73] == 1 {
            self.baselines
                .insert(name, (terms[40].into(), u64::from_be_bytes(array(&terms[106..]))));
        }
        for _ in ["Tri-leaf", "Winternitz"] {
            if trees[0] != 0 {
                self.root(&trees[18..34], name);
            }
            trees = &trees[if trees[0] == 0 { 1 } else { 34 }..];
        }
    }

    fn root(&mut self, root: &[u8], setup: SetupName) {
        let first = self.roots.entry(root.into()).or_insert(setup);
        assert_eq!(*first, setup, "G8: one tree or key is in two setups");
    }

    /// `proof` starts with its form.
    fn proof(&mut self, proof: &[u8], sq_num: Option<u64>) {
        let form = proof[0];
        let name = array(&proof[1..]);
        let stamp_len = match form {
            1 => 2,
            2 | 3 => 8,
            _ => 4,
        };
        let (position, values) = proof[25 + stamp_len..].split_at(4);
        if form == 5 {
            // Two signatures with one R give away the setup's key, whichever slots they name.
            let before = self.tokens.entry(array(values)).or_insert_with(|| proof.into());
            assert!(before == proof, "G8: a token serves twice");
        }
        let first = u32::from_be_bytes(array(position)) as usize;
        let shown: Vec<&[u8]> = match form {
            1 => {
                let (tick_bits, baseline) = self.baselines[&name];
                let difference = sq_num.expect("a retransmission has a sqNum") - baseline;
                let bits = tick_bits + u64::BITS - difference.leading_zeros();
                values.chunks(48).take(bits as usize + 2).collect()
            }
            2 => values[16..].chunks(48).take(131).collect(),
            _ => vec![values],
        };
        for (index, shown) in (first..).zip(shown) {
            let before =
                self.opened.entry((name, form >= 3, index)).or_insert_with(|| shown.into());
            assert!(before == shown, "G8: leaf or slot {index} is opened in two ways");
        }
    }
}

fn after_stream(bytes: &[u8]) -> &[u8] {
    StreamId::decode(bytes).expect("a signer names its stream").1
}

fn array<const N: usize>(bytes: &[u8]) -> [u8; N] {
    *bytes.first_chunk().expect("a signer's records are whole")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A compact proof in this slot, whose R and S are these bytes repeated.
    fn compact(slot: u8, r: u8, s: u8) -> Vec<u8> {
        [&[5][..], &[0; 24 + 4], &[0, 0, 0, slot], &[r; 32], &[s; 32], &[0; 32]].concat()
    }

    #[test]
    #[should_panic = "a token serves twice"]
    fn a_token_in_two_slots_is_noticed() {
        let mut leaves = Leaves::default();
        leaves.proof(&compact(0, 1, 1), None);
        leaves.proof(&compact(1, 1, 2), None);
    }
}
