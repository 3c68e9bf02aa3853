//! Classifying frames, and adding and removing the extension.

mod classify;
mod corpus;
mod extension;
mod session;

use lomos_goose::*;
use lomos_sim::{Framing, Source};

fn parse(frame: &[u8]) -> Result<Frame<'_>, Error> {
    Frame::parse(frame, &Ports::default())
}

#[track_caller]
fn message(frame: &[u8]) -> Message<'_> {
    match parse(frame) {
        Ok(Frame::Message(message)) => message,
        other => panic!("not a message: {other:?}"),
    }
}

/// A source of each kind in each framing that leaves its message in one frame.
fn sources() -> impl Iterator<Item = Source> {
    Kind::ALL.iter().flat_map(|&kind| {
        let framings = Framing::all(kind.is_routed()).filter(|framing| framing.fragment.is_none());
        framings.map(move |framing| Source::new(kind, 1).framed(framing))
    })
}

fn goose(framing: Framing) -> Vec<u8> {
    Source::new(Kind::Goose, 1).framed(framing).event().remove(0)
}

/// Checks that an extension, if it can be added, is found and comes out again without a trace.
#[track_caller]
fn round_trip(original: &Message<'_>, contents: &[u8]) -> Option<Vec<u8>> {
    let wire = original.add_extension(contents, &mut [0; 6000]).ok()?.to_vec();
    let signed = message(&wire);
    assert_eq!((signed.stream(), signed.extension()), (original.stream(), Some(contents)));
    assert_eq!(signed.remove_extension(&mut [0; 6000]), Ok(original.frame()));
    Some(wire)
}
