//! The stream that is counted: a merging unit on a 60 Hz grid, after the 9-2LE guideline.

use std::f64::consts::TAU;

use anyhow::{Context, Result};
use lomos_traffic::{Protocol, ethernet, sv};

use crate::pcap;

const FRAMES_A_SECOND: usize = 4800;
const FRAMES_A_CYCLE: usize = 80;
/// A time in 2026, in microseconds since 1970.
const START: u64 = 1_780_000_000_000_000;
/// Where a setup's number lies in an extension of either format: after the extension's own header,
/// the version and the form, the key id and the run id.
const SETUP_NUMBER_AT: usize = 6 + 2 + 8 + 8;

/// A capture of the stream's first `frames`.
pub fn capture(frames: usize) -> Vec<u8> {
    let time = |index| START + (index * 1_000_000 / FRAMES_A_SECOND) as u64;
    pcap::write((0..frames).map(|index| (time(index), frame(index))))
}

/// Four currents in milliamperes and four voltages in centivolts, each with a quality word.
pub fn frame(index: usize) -> Vec<u8> {
    let mut values = Vec::new();
    for peak in [400_000.0, 19_000_000.0] {
        let turn = index as f64 / FRAMES_A_CYCLE as f64;
        let [a, b, c] =
            [0.0, 1.0, 2.0].map(|phase| (peak * (TAU * (turn - phase / 3.0)).sin()) as i32);
        values.extend([a, 0, b, 0, c, 0, a + b + c, 0].map(i32::to_be_bytes).concat());
    }
    let count = (index % FRAMES_A_SECOND) as u16;
    let pdu = sv::Sample { count, time: None, values: &values }.encode(&["Bay1MU0101"]);
    let body = ethernet::message(Protocol::Sv, 0x4000, &pdu);
    ethernet::frame(Protocol::Sv.multicast(1), ethernet::DEVICE, &[&ethernet::vlan_tag(1), &body])
}

/// What a signer has done to the stream.
pub struct Proofs {
    /// How many frames each setup has proved, in order.
    pub setup_lens: Vec<usize>,
    /// The most that a frame has gained.
    pub bytes_added: usize,
}

pub fn proofs(signed: &[u8]) -> Result<Proofs> {
    let plain_len = frame(0).len();
    let frames = pcap::frames(signed)?.into_iter().map(|frame| &signed[frame]);
    let mut setups = Vec::new();
    let mut bytes_added = 0;
    for message in frames.filter(|frame| !pcap::is_record(frame)) {
        let at = plain_len + SETUP_NUMBER_AT;
        setups.push(message.get(at..at + 8).context("a frame has no inline proof")?);
        bytes_added = bytes_added.max(message.len() - plain_len);
    }
    let setup_lens = setups.chunk_by(|a, b| a == b).map(<[_]>::len).collect();
    Ok(Proofs { setup_lens, bytes_added })
}
