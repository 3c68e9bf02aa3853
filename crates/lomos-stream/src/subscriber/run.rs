//! What a verifier knows of one run of a signer, and the rules of authenticity, order and freshness.

use alloc::vec::Vec;
use core::time::Duration;

use lomos_core::{Bits, TriLeafRoot, WinternitzRoot};
use lomos_goose::Message;

use crate::time::RunTime;
use crate::wire::{self, Baseline, MAX_SETUPS, Position, Proof, RunId, Stamp, Terms};
use crate::{Claim, Form, Freshness, Instant, Reason, SubscriberConfig};

/// Two clocks are taken to drift apart by at most one part in this many: 200 ppm.
const DRIFT: i64 = 5000;
const MAX_STORED: usize = 128;

/// A verified setup.
pub(super) struct Known {
    pub(super) terms: Terms,
    pub(super) tri_leaf: Option<TriLeafRoot<16>>,
    pub(super) winternitz: Option<WinternitzRoot>,
    /// Empty unless evidence is kept.
    pub(super) record: Vec<u8>,
}

/// The signer's clock showed `theirs` no earlier than ours showed `ours`.
#[derive(Clone, Copy)]
pub(super) struct Anchor {
    pub(super) ours: Instant,
    pub(super) theirs: RunTime,
}

/// What a valid proof shows about a frame.
#[derive(Clone, Copy)]
pub(super) struct Proved {
    pub(super) claim: Claim,
    pub(super) from: Position,
    to: Position,
    /// For a short message, the start of its tick.
    sent: RunTime,
    /// How much later than `sent` it may have been sent, in microseconds.
    blur: u32,
    pub(super) signed_at: Option<Duration>,
}

/// A detached proof that waits for its frame.
pub(super) struct Stored {
    pub(super) proved: Proved,
    pub(super) frame_hash: [u8; 32],
    /// Empty unless evidence is kept.
    pub(super) record: Vec<u8>,
}

/// What a proof is said to be of.
#[derive(Clone, Copy)]
pub(super) enum Subject<'a> {
    Frame(&'a Message<'a>),
    Hash(&'a [u8; 32]),
}

pub(super) struct Run {
    pub(super) id: RunId,
    pub(super) anchor: Option<Anchor>,
    /// The place of the mark, once a frame of this run has been accepted.
    mark: Option<Position>,
    pub(super) last_used: Option<Instant>,
    /// By rising number, except in forensic mode, where they are in the order of arrival.
    setups: Vec<Known>,
    /// By rising position.
    pub(super) stored: Vec<Stored>,
}

impl Run {
    pub(super) fn new(id: RunId) -> Self {
        Self {
            id,
            anchor: None,
            mark: None,
            last_used: None,
            setups: Vec::new(),
            stored: Vec::with_capacity(4),
        }
    }

    pub(super) fn setup(&self, number: u64) -> Option<&Known> {
        self.setups.iter().find(|known| known.terms.number == number)
    }

    pub(super) fn newest(&self) -> Option<&Known> {
        self.setups.last()
    }

    pub(super) fn spares(&self) -> usize {
        let ahead = self
            .setups
            .iter()
            .filter(|known| self.mark.is_none_or(|mark| mark.setup < known.terms.number));
        ahead.count().saturating_sub(self.mark.is_none().into())
    }

    /// Whether no frame under this setup can be accepted any more.
    pub(super) fn is_superseded(&self, number: u64, freshness: Freshness) -> bool {
        let is_behind_mark = self.mark.is_some_and(|mark| number < mark.setup);
        let is_below_all = self.setups.len() == MAX_SETUPS && number < self.setups[0].terms.number;
        freshness != Freshness::Forensic && (is_behind_mark || is_below_all)
    }

    pub(super) fn wants(&self, number: u64, freshness: Freshness) -> bool {
        self.setup(number).is_none() && !self.is_superseded(number, freshness)
    }

    /// Keeps a setup that this run [wants](Self::wants), in place of the lowest if need be.
    pub(super) fn keep(&mut self, known: Known, freshness: Freshness) {
        if self.setups.len() == MAX_SETUPS {
            self.setups.remove(0);
        }
        let at = match freshness {
            Freshness::Forensic => self.setups.len(),
            _ => self.setups.partition_point(|other| other.terms.number < known.terms.number),
        };
        self.setups.insert(at, known);
    }

    /// Whether frames can be placed on the verifier's clock.
    pub(super) fn is_anchored(&self, config: &SubscriberConfig, now: Instant) -> bool {
        config.freshness != Freshness::Challenge
            || self.anchor.is_some_and(|anchor| now - anchor.ours <= config.anchor_life)
    }

    /// Checks order and freshness. `mark_time` is when the mark was made or last moved.
    pub(super) fn admits(
        &self,
        proved: &Proved,
        mark_time: Instant,
        config: &SubscriberConfig,
        now: Instant,
    ) -> Result<(), Reason> {
        if config.freshness == Freshness::Forensic {
            return Ok(());
        }
        if self.mark.is_some_and(|mark| proved.is_behind(mark)) {
            return Err(Reason::Replayed);
        }
        if !self.is_anchored(config, now) {
            return Err(Reason::NoAnchor);
        }
        // On a one-way link, the first frame is its own anchor.
        let Some(anchor) = self.anchor else { return Ok(()) };

        let Dating { sent, allowance, oldest } =
            proved.date(anchor, config).ok_or(Reason::Stale)?;
        if i128::from(now.as_nanos()) - sent > oldest {
            return Err(Reason::Stale);
        }
        // Positions do not compare across runs, nor with what an earlier verifier accepted.
        let is_first = self.mark.is_none() && config.freshness == Freshness::Challenge;
        if is_first && sent - allowance <= i128::from(mark_time.as_nanos()) {
            return Err(Reason::BeforeStart);
        }
        Ok(())
    }

    /// When a frame that this run has [accepted](Self::accept) turns stale.
    pub(super) fn fresh_until(
        &self,
        proved: &Proved,
        config: &SubscriberConfig,
    ) -> Option<Instant> {
        let Dating { sent, oldest, .. } = proved.date(self.anchor?, config)?;
        Some(Instant::from_nanos((sent + oldest).try_into().ok()?))
    }

    /// Moves the mark past a frame that this run [admits](Self::admits).
    pub(super) fn accept(&mut self, proved: &Proved, freshness: Freshness, now: Instant) {
        self.last_used = Some(now);
        if freshness == Freshness::Forensic {
            return;
        }
        self.anchor.get_or_insert(Anchor { ours: now, theirs: proved.sent });
        let mut to = proved.to;
        if let Some(mark) = self.mark.filter(|mark| mark.setup == to.setup) {
            to.slot = to.slot.max(mark.slot);
        }
        self.mark = Some(to);
        self.stored.retain(|stored| !stored.proved.is_behind(to));
    }

    /// Stores a detached proof, once a position. The lowest gives way if there are too many.
    pub(super) fn store(&mut self, stored: Stored) {
        if let Err(at) =
            self.stored.binary_search_by_key(&stored.proved.from, |other| other.proved.from)
        {
            self.stored.insert(at, stored);
        }
        if self.stored.len() > MAX_STORED {
            self.stored.remove(0);
        }
    }
}

/// Where a frame lies on the verifier's clock, in nanoseconds.
struct Dating {
    /// When it was sent at the earliest, but for drift.
    sent: i128,
    /// How far the clocks may have drifted apart since the anchor.
    allowance: i128,
    /// The greatest age at which it is fresh.
    oldest: i128,
}

impl Proved {
    /// `None` if it is centuries from the anchor.
    fn date(&self, anchor: Anchor, config: &SubscriberConfig) -> Option<Dating> {
        let since_anchor = (i128::from(self.sent.0) - i128::from(anchor.theirs.0)) * 1000;
        let since_anchor = i64::try_from(since_anchor).ok()?;
        let sent = i128::from(anchor.ours.as_nanos()) + i128::from(since_anchor);
        let allowance = i128::from((since_anchor / DRIFT).abs());
        let oldest = config.max_delay.as_nanos() as i128 + 1000 * i128::from(self.blur) + allowance;
        Some(Dating { sent, allowance, oldest })
    }

    fn is_behind(&self, mark: Position) -> bool {
        // A short message signs no slot. Every digest before it has signed an offset at or below
        // its own, and every digest after it one above, so the offset alone orders it.
        let is_slot_behind = self.claim.form != Form::TriLeafShort && self.from.slot < mark.slot;
        self.from.setup < mark.setup
            || self.from.setup == mark.setup && (self.from.offset < mark.offset || is_slot_behind)
    }
}

impl Known {
    /// Checks a proof against this setup. Returns also a hash that stands for the frame.
    pub(super) fn authenticate(
        &self,
        proof: &Proof<'_>,
        subject: Subject<'_>,
    ) -> Result<(Proved, [u8; 32]), Reason> {
        let terms = &self.terms;
        let at = |offset, slot| Position { setup: terms.number, offset, slot };
        let own = u32::from_be_bytes(*proof.bytes.first_chunk().ok_or(Reason::BadProof)?);
        let tri_leaf = |bits: Bits<'_>| self.tri_leaf.as_ref()?.verify(bits, proof.bytes).ok();

        let (hash, elapsed, blur, span) = match (proof.stamp, subject) {
            (Stamp::Tick(tick), Subject::Frame(message)) => {
                let frame = Baseline::of(message).ok_or(Reason::BadProof)?;
                let difference = terms.baseline.and_then(|baseline| baseline.difference(&frame));
                let short = difference
                    .and_then(|difference| wire::short_message(tick, terms.tick_bits, difference));
                let leaves = short.and_then(|(bits, len)| tri_leaf(Bits::new(&bits, len)?));
                let span = leaves.map(|leaves| (at(leaves.start, 0), at(leaves.end, 0)));
                (frame.hash, u32::from(tick).saturating_mul(terms.tick_len), terms.tick_len, span)
            }
            (Stamp::Tick(_), Subject::Hash(_)) => return Err(Reason::BadProof),
            (Stamp::Exact { elapsed, other_tree }, _) => {
                let hash = match subject {
                    Subject::Frame(message) => wire::short_hash(&message.covered()),
                    Subject::Hash(hash) => *hash,
                };
                let span = if proof.claim.form == Form::Winternitz {
                    let (from, root) = (at(other_tree, own), self.winternitz.as_ref());
                    let slot = root.and_then(|root| {
                        root.verify(&wire::digest_message(&hash, elapsed, from), proof.bytes).ok()
                    });
                    slot.map(|slot| (from, at(other_tree, slot + 1)))
                } else {
                    let from = at(own, other_tree);
                    tri_leaf((&wire::digest_message(&hash, elapsed, from)).into())
                        .map(|leaves| (from, at(leaves.end, other_tree)))
                };
                (hash, elapsed, 0, span)
            }
        };
        let (from, to) = span.ok_or(Reason::BadProof)?;
        if elapsed >= terms.lifetime {
            return Err(Reason::Expired);
        }
        let signed_at = (terms.wall_time != 0)
            .then(|| Duration::from_micros(terms.wall_time.saturating_add(elapsed.into())));
        Ok((
            Proved {
                claim: proof.claim,
                from,
                to,
                sent: terms.created.plus(elapsed),
                blur,
                signed_at,
            },
            hash,
        ))
    }
}
