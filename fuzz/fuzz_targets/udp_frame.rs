//! A series of frames, starting from routed messages with options and in fragments.
#![no_main]

use lomos_fuzz::session::MEMORY;
use lomos_fuzz::{chunk, frame, with_length, within};

fn seeds() -> Vec<Vec<u8>> {
    let series =
        |frames: Vec<Vec<u8>>| frames.iter().flat_map(|frame| with_length(frame)).collect();
    frame::seeds(true).map(series).collect()
}

fn check(mut input: &[u8]) {
    let frames: Vec<_> = std::iter::from_fn(|| chunk(&mut input)).collect();
    frames.iter().copied().for_each(frame::check);
    within(MEMORY, || frame::check_default_deny(&frames));
}

lomos_fuzz::target!(seeds(), check);
