//! What happens to frames between bridges.

use std::time::Duration;

use lomos_goose::{Frame, Ports};

use crate::{Dice, Frames, us};

const LATENCY: Duration = us(100);

/// What a frame is to the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// A device's message with or without a proof, or anything that is no record.
    Message,
    /// A setup.
    Setup,
    /// An answer.
    Answer,
    /// A challenge.
    Challenge,
    /// A detached proof.
    Proof,
    /// A fragment of a record.
    Fragment,
}

impl Part {
    const ALL: [Self; 6] =
        [Self::Message, Self::Setup, Self::Answer, Self::Challenge, Self::Proof, Self::Fragment];

    /// What `frame` is.
    pub fn of(frame: &[u8]) -> Self {
        let Ok(Frame::Record(record)) = Frame::parse(frame, &Ports::default()) else {
            return Self::Message;
        };
        let part = record.payload().get(6).and_then(|&code| Self::ALL.get(usize::from(code)));
        part.copied().unwrap_or(Self::Message)
    }

    /// Those of `frames` that are this part.
    pub fn among(self, frames: &[Vec<u8>]) -> Frames {
        frames.iter().filter(|frame| Self::of(frame) == self).cloned().collect()
    }
}

/// The chances, in percent, for each frame on its way to each receiver. The default is a clean link.
#[derive(Clone, Copy, Debug, Default)]
pub struct Network {
    /// That it is lost.
    pub loss: usize,
    /// That it is held back, by up to `longest_delay`.
    pub delay: usize,
    /// That a copy follows, up to `longest_delay` later.
    pub replay: usize,
    /// That an altered copy overtakes it.
    pub tamper: usize,
    /// The longest that a frame is held back.
    pub longest_delay: Duration,
    /// If set, only this part suffers.
    pub only: Option<Part>,
}

impl Network {
    /// An adversary with a taste of its own, so that each weakness is sometimes tried alone.
    pub(crate) fn hostile(max_delay: Duration, dice: &mut Dice) -> Self {
        Self {
            loss: dice.pick(&[0, 0, 10, 50]),
            delay: dice.pick(&[0, 10, 50, 100]),
            replay: dice.pick(&[0, 20, 60]),
            tamper: dice.pick(&[0, 10, 40]),
            longest_delay: dice.pick(&[us(500), max_delay / 4, max_delay, 3 * max_delay]),
            only: dice.percent(50).then(|| dice.pick(&Part::ALL)),
        }
    }

    /// What arrives, and how much later. `earlier` is any frame that the adversary has recorded.
    pub(crate) fn carry(
        &self,
        frame: &[u8],
        earlier: &[u8],
        dice: &mut Dice,
    ) -> Vec<(Duration, Vec<u8>)> {
        if self.only.is_some_and(|part| part != Part::of(frame)) {
            return vec![(LATENCY, frame.into())];
        }
        let mut copies = Vec::new();
        if dice.percent(self.tamper) {
            copies.push((LATENCY / 2, tamper(frame, earlier, dice)));
        }
        if !dice.percent(self.loss) {
            let is_late = dice.percent(self.delay);
            let delay = if is_late { dice.span(self.longest_delay) } else { Duration::ZERO };
            copies.push((LATENCY + delay, frame.into()));
        }
        if dice.percent(self.replay) {
            copies.push((LATENCY + dice.span(self.longest_delay), frame.into()));
        }
        copies
    }
}

fn tamper(frame: &[u8], earlier: &[u8], dice: &mut Dice) -> Vec<u8> {
    let mut copy = frame.to_vec();
    let at = dice.below(frame.len());
    match dice.below(8) {
        0 => copy.truncate(at),
        1 => copy.push(at as u8),
        2 => copy = [&frame[..at], earlier.get(at..).unwrap_or_default()].concat(),
        3 => {
            let Ok(Frame::Message(message)) = Frame::parse(frame, &Ports::default()) else {
                return copy;
            };
            return message.remove_extension(&mut copy).unwrap_or(frame).into();
        }
        // Most of a frame is hash values, and the fields with meaning come first.
        4 | 5 => copy[at % 256] ^= 1 << dice.below(8),
        _ => copy[at] ^= 1 << dice.below(8),
    }
    copy
}
