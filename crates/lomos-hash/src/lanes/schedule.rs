//! Which lane takes which step when a verifier finishes the chains of a key pair.
//!
//! Chains differ in length, so they are scheduled by McNaughton's wrap-around rule: laid end to end
//! and cut into one equal stretch a lane. A stretch is at least as long as any chain, so a chain
//! that is cut never runs in two lanes at once.

use crate::{CHAIN_LEN, CHAINS};

const LAST: usize = CHAIN_LEN - 1;
/// The entry of a lane with nothing to do: a step of a spare chain after the real ones.
const SPARE: usize = CHAINS << 8;

/// The stretches, lane after lane. An entry is a chain in its high byte and a step in its low one.
pub(crate) struct Schedule([u16; 1024]);

impl Schedule {
    #[inline(always)]
    pub(crate) fn idle() -> Self {
        Self([SPARE as u16; _])
    }

    /// Lays out the steps from each digit to its chain's end, and returns the length of a stretch.
    #[inline(always)]
    pub(crate) fn plan(&mut self, digits: &[u8; CHAINS], lanes: usize) -> usize {
        let lengths = digits.iter().map(|digit| LAST as u8 - (digit & 15));
        let total: usize = lengths.clone().map(usize::from).sum();
        let rounds = total.div_ceil(lanes).max(lengths.fold(0, u8::max).into());
        let mut start = 0;
        let mut cut = rounds;
        for (chain, digit) in digits.iter().enumerate() {
            let digit = usize::from(digit & 15);
            let end = start + LAST - digit;
            // The part past the cut opens the next lane, so it takes the chain's first steps.
            // Whatever is laid past `end` is overwritten.
            let past = end.saturating_sub(cut);
            self.lay(start, (chain << 8) + digit + past);
            self.lay(end - past, (chain << 8) + digit);
            cut += if end >= cut { rounds } else { 0 };
            start = end;
        }
        self.lay(total, SPARE);
        rounds
    }

    #[inline(always)]
    fn lay(&mut self, at: usize, first: usize) {
        for (entry, step) in self.0[at..at + CHAIN_LEN].iter_mut().zip(0..) {
            *entry = first as u16 + step;
        }
    }

    #[inline(always)]
    pub(crate) fn entry(&self, at: usize) -> u32 {
        self.0[at % self.0.len()].into()
    }
}
