//! Where a proof travels: in its frame, or in a record just ahead of the unchanged frame.

use lomos_goose::Message;

use super::form::Unsigned;
use super::shared::Shared;
use crate::arrival::Arrival;
use crate::codec::Writer;
use crate::construction::{Stamp, Statement};
use crate::wire::{self, DetachedProof, MAX_INLINE_HEADER, Proof};
use crate::{Claim, Class, Form, Network, Output, Placement, Sink};

/// The longest tree's proof that may go inside this message.
pub(super) fn inline_room(message: &Message<'_>, placement: Placement, network: &Network) -> usize {
    match placement {
        Placement::Inline => message.extension_room(network.mtu).saturating_sub(MAX_INLINE_HEADER),
        Placement::Detached => 0,
    }
}

/// Whether a proof that has room can go inside this message. It cannot if trailing bytes would
/// pass for a PRP trailer at the new length.
pub(super) fn can_extend(
    message: &Message<'_>,
    form: Form,
    proof_len: usize,
    shared: &mut Shared,
) -> bool {
    const PRP_SUFFIX: [u8; 2] = [0x88, 0xFB];
    if !message.frame().ends_with(&PRP_SUFFIX) {
        return true;
    }
    let len = MAX_INLINE_HEADER - Stamp::MAX_LEN + form.stamp_len() + proof_len;
    let trial = shared.proof_buffer.get(..len);
    trial.is_some_and(|trial| message.add_extension(trial, &mut shared.frame_buffer).is_ok())
}

/// Writes all that comes before the tree's proof. Gives `None` for a detached short message, which
/// the format does not have.
pub(super) fn write_header(
    message: &Message<'_>,
    claim: &Claim,
    stamp: Stamp,
    statement: &Statement,
    writer: &mut Writer<'_>,
) -> Option<()> {
    match statement {
        _ if !claim.detached => Proof::write_inline_header(claim, stamp, writer),
        Statement::Digest { frame_hash, .. } => {
            DetachedProof::write_header(message.stream(), frame_hash, claim, stamp, writer);
        }
        Statement::Short(_) => return None,
    }
    Some(())
}

/// Sends a frame and its `proof`, header included, and returns the frame as it has left. Gives
/// `None`, having sent nothing, if the extended frame does not fit in `buffer`.
pub(super) fn send<'a>(
    frame: &Unsigned<'a>,
    proof: &[u8],
    is_detached: bool,
    network: &Network,
    buffer: &'a mut [u8],
    sink: &mut Sink<'_>,
) -> Option<Arrival<'a>> {
    let Unsigned { message, arrival, .. } = *frame;
    let class = Class::of(message.stream().kind());
    let sent = if is_detached {
        let mtu = network.mtu_for(message.stream());
        wire::send(proof, &message.route(), mtu, buffer, &mut |frame| {
            sink(Output::Record { frame, class, is_proof: true })
        });
        arrival
    } else {
        Arrival::new(message.add_extension(proof, buffer).ok()?, arrival.tag, arrival.at)
    };
    sent.forward(class, sink);
    Some(sent)
}
