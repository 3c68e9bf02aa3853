//! One frame, starting from GOOSE and SV in every framing, with and without a proof.
#![no_main]

use lomos_fuzz::frame;
use lomos_fuzz::session::SESSION;

fn seeds() -> Vec<Vec<u8>> {
    let signed = SESSION.frames.iter().map(|(_, frame)| frame.clone());
    frame::seeds(false).flatten().chain(signed).collect()
}

fn check(input: &[u8]) {
    frame::check(input);
    frame::check_default_deny(&[input]);
}

lomos_fuzz::target!(seeds(), check);
