//! The frame path of a publisher: choosing a setup and a form, proving and sending.

use lomos_core::{Bits, WinternitzTree};
use lomos_goose::Message;

use super::Shared;
use super::outlet::Outlet;
use super::supply::Prepared;
use crate::backlog::Arrival;
use crate::wire::{self, Baseline, MAX_INLINE_HEADER, Position, Proof, Stamp, Writer};
use crate::{Claim, Class, Form, Instant, Output, Placement, Sink};

/// A retransmission as a short message.
#[derive(Clone, Copy)]
struct Short {
    tick: u16,
    bits: [u8; 4],
    len: usize,
}

impl Outlet {
    /// Signs and sends a message. Returns false if no setup can take it.
    pub(super) fn prove(
        &mut self,
        message: &Message<'_>,
        baseline: Option<Baseline>,
        arrival: Arrival<'_>,
        now: Instant,
        shared: &mut Shared,
        sink: &mut Sink<'_>,
    ) -> bool {
        self.supply.retire_expired(now);
        let room = match self.signing.placement {
            Placement::Inline => {
                message.extension_room(shared.config.network.mtu).saturating_sub(MAX_INLINE_HEADER)
            }
            Placement::Detached => 0,
        };
        let short =
            baseline.and_then(|baseline| self.find_short(&baseline, room, arrival.at, shared));
        let digest = || self.supply.setups.iter().position(Prepared::has_room_for_a_digest);
        let Some(index) = short.map(|(index, _)| index).or_else(digest) else { return false };
        self.supply.retire(index, now);

        let (setup, route) = (&mut self.supply.setups[0], message.route());
        setup.announce(Instant::NEVER, &mut |record| {
            shared.send(record, &self.stream, &route, self.class, sink)
        });
        let short = short.map(|(_, short)| short);
        // A failed inline attempt spends its leaves unseen, and the frame then goes detached.
        let sent = send(setup, message, short, room, arrival, shared, sink)
            .or_else(|| send(setup, message, None, 0, arrival, shared, sink));
        let Some((form, detached)) = sent else { return false };

        if form != Form::TriLeafShort {
            self.supply.sizer.count(now);
        }
        shared.counts.prove(form, detached);
        self.history.counts.prove(form, detached);
        (self.history.last_proved, self.history.last_st_num) = (Some(now), message.st_num());
        true
    }

    /// The first setup that can take the frame as a short message of at most `room` bytes.
    fn find_short(
        &self,
        frame: &Baseline,
        room: usize,
        arrived: Instant,
        shared: &Shared,
    ) -> Option<(usize, Short)> {
        let usable = self
            .supply
            .setups
            .iter()
            .enumerate()
            .filter(|&(index, setup)| index == 0 || setup.is_announced());
        let (index, setup, short, proof_len) = usable
            .filter_map(|(index, setup)| {
                let (terms, difference) = (&setup.terms, setup.terms.baseline?.difference(frame)?);
                let tick = u16::try_from(elapsed(setup, arrived, shared) / terms.tick_len).ok()?;
                let (bits, len) = wire::short_message(tick, terms.tick_bits, difference)?;
                Some((
                    index,
                    setup,
                    Short { tick, bits, len },
                    setup.trees.tri_leaf.as_ref()?.proof_len(len).ok()?,
                ))
            })
            .next()?;
        // A short message dates from the start of its tick. A verifier that has just asked may have
        // started since then, and would have to refuse it.
        let tick_start = setup.terms.created.plus(u32::from(short.tick) * setup.terms.tick_len);
        let is_datable = self.last_answer.is_none_or(|answer| shared.run_time(answer) < tick_start);
        // With queueing a setup's first ticks lie before it was ordered, which would date it earlier still.
        let is_backdated = tick_start < shared.run_time(setup.created);
        (proof_len <= room && is_datable && !is_backdated).then_some((index, short))
    }
}

/// Microseconds from the setup's creation to a frame's arrival, so that the verifier counts its wait
/// in this box too. A setup is retired long before this could overflow.
fn elapsed(setup: &Prepared, arrived: Instant, shared: &Shared) -> u32 {
    shared.run_time(arrived).0.saturating_sub(setup.terms.created.0).try_into().unwrap_or(u32::MAX)
}

/// Proves the message, inline if the proof fits `room`. Returns its form and whether it is detached.
fn send(
    setup: &mut Prepared,
    message: &Message<'_>,
    short: Option<Short>,
    room: usize,
    arrival: Arrival<'_>,
    shared: &mut Shared,
    sink: &mut Sink<'_>,
) -> Option<(Form, bool)> {
    let elapsed = elapsed(setup, arrival.at, shared);
    let trees = &mut setup.trees;
    let at = Position {
        setup: setup.terms.number,
        offset: trees.tri_leaf.as_ref().map_or(0, |tree| tree.position()),
        slot: trees.winternitz.as_ref().map_or(0, |tree| tree.position()),
    };
    let (form, stamp, proof_len) = match (short, trees.shape.winternitz) {
        (Some(short), _) => (Form::TriLeafShort, Stamp::Tick(short.tick), room),
        (None, Some(height)) => (
            Form::Winternitz,
            Stamp::Exact { elapsed, other_tree: at.offset },
            WinternitzTree::proof_len(height),
        ),
        (None, None) => {
            let len = trees.tri_leaf.as_ref()?.proof_len(usize::MAX).ok()?;
            (Form::TriLeafDigest, Stamp::Exact { elapsed, other_tree: at.slot }, len)
        }
    };
    let claim = Claim {
        key: shared.config.key.id(),
        run: shared.run,
        setup: at.setup,
        form,
        detached: proof_len > room,
    };
    let frame_hash = if short.is_some() { [0; 32] } else { wire::short_hash(&message.covered()) };
    let digest = wire::digest_message(&frame_hash, elapsed, at);
    let bits = match &short {
        Some(short) => Bits::new(&short.bits, short.len)?,
        None => Bits::from(&digest),
    };

    let mut writer = Writer::new(&mut shared.proof);
    Proof::write_header(&claim, stamp, (message.stream(), &frame_hash), &mut writer);
    let proved = match form {
        Form::Winternitz => trees
            .winternitz
            .as_mut()
            .map(|tree| writer.fill(|out| tree.prove(bits, out).map(<[u8]>::len))),
        _ => trees
            .tri_leaf
            .as_mut()
            .map(|tree| writer.fill(|out| tree.prove(bits, out).map(<[u8]>::len))),
    };
    proved?.ok()?;

    let class = Class::of(message.stream().kind());
    if claim.detached {
        let mtu = shared.config.network.mtu_for(message.stream());
        wire::send(writer.done(), &message.route(), mtu, &mut shared.frame, &mut |frame| {
            sink(Output::Record { frame, class, is_proof: true })
        });
        arrival.forward(class, sink);
    } else {
        sink(Output::Forward {
            frame: message.add_extension(writer.done(), &mut shared.frame).ok()?,
            tag: arrival.tag,
            class,
            deadline: None,
        });
    }
    Some((form, claim.detached))
}
