//! Counting the messages that never came from the device, by its own counters.

use lomos_goose::Message;

/// A GOOSE counter that leaps further than this has been set, as by a test set that takes over.
const LONGEST_GOOSE_GAP: u64 = 1000;
/// A counter goes back when it wraps, when the device restarts, and with a late frame or twin. The
/// step forward again is no gap, so nothing is counted for this many messages.
const SETTLING: u8 = 8;

#[derive(Default)]
pub(super) struct Sequence {
    last: Option<Counters>,
    /// How many more messages show nothing.
    settling: u8,
}

/// The counters of one message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Counters {
    Goose { st_num: u64, sq_num: u64 },
    Samples { first: u16, last: u16 },
}

impl Sequence {
    /// Takes the next message's counters, and returns how many are missing before it.
    pub(super) fn advance(&mut self, next: Option<Counters>) -> u64 {
        let earlier = core::mem::replace(&mut self.last, next);
        let Some((earlier, next)) = earlier.zip(next).filter(|(earlier, next)| earlier != next)
        else {
            return 0;
        };
        let is_settled = self.settling == 0;
        let missed = next.missed_since(earlier);
        self.settling = if missed.is_some() { self.settling.saturating_sub(1) } else { SETTLING };
        missed.filter(|_| is_settled).unwrap_or(0)
    }
}

impl Counters {
    /// `None` for a message with no counters, and for a simulated one, which may be another device's.
    pub(super) fn of(message: &Message<'_>) -> Option<Self> {
        if message.is_simulated() {
            return None;
        }
        Some(match message.smp_cnt() {
            Some([first, last]) => Self::Samples { first, last },
            None => Self::Goose { st_num: message.st_num()?, sq_num: message.sq_num()? },
        })
    }

    /// How many messages are missing since `earlier`, at least. `None` if this does not follow it.
    fn missed_since(self, earlier: Self) -> Option<u64> {
        match (earlier, self) {
            (
                Self::Goose { st_num: old_state, sq_num: old_count },
                Self::Goose { st_num, sq_num },
            ) => {
                let skipped_counts =
                    sq_num.checked_sub(old_count).and_then(|step| step.checked_sub(1));
                let missed = match (st_num.checked_sub(old_state)?, skipped_counts) {
                    (0, _) => skipped_counts?,
                    // Some devices let sqNum run on into a new state.
                    (states, Some(skipped)) => skipped.max(states - 1),
                    // Some start a state at sqNum 0, and some at 1.
                    (states, None) => (states - 1).saturating_add(sq_num.saturating_sub(1)),
                };
                (missed <= LONGEST_GOOSE_GAP).then_some(missed)
            }
            (Self::Samples { last: old_last, .. }, Self::Samples { first, last }) => {
                let skipped = first.checked_sub(old_last)?.checked_sub(1)?;
                Some(u64::from(skipped) / (u64::from(last.checked_sub(first)?) + 1))
            }
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn missed(counters: impl IntoIterator<Item = Option<Counters>>) -> u64 {
        let mut sequence = Sequence::default();
        counters.into_iter().map(|next| sequence.advance(next)).sum()
    }

    fn sample(count: u16) -> Option<Counters> {
        Some(Counters::Samples { first: count, last: count })
    }

    #[test]
    fn a_goose_gap_counts_lost_repeats_and_lost_states_but_no_restart() {
        let goose = |(st_num, sq_num)| Some(Counters::Goose { st_num, sq_num });
        let next =
            [(5, 8), (5, 7), (5, 10), (6, 0), (6, 1), (6, 3), (6, 8), (8, 0), (1, 4), (9000, 0)];
        let missed = next.map(|next| missed([(5, 7), next].map(goose)));
        assert_eq!(missed, [0, 0, 2, 0, 0, 2, 0, 2, 0, 0]);
    }

    #[test]
    fn a_gap_in_samples_counts_whole_messages() {
        let samples = |(first, last)| Some(Counters::Samples { first, last });
        let next = [(100, 100), (103, 103), (100, 107), (116, 123), (0, 0), (108, 3)];
        assert_eq!(next.map(|next| missed([(92, 99), next].map(samples))), [0, 3, 0, 2, 0, 0]);
    }

    #[test]
    fn wraps_twins_and_simulation_are_no_loss_and_counting_goes_on_after_them() {
        let with_twins =
            |lag: u16| (0..200).flat_map(move |n| [n + lag, n].map(|it| sample(it % 80)));
        assert_eq!([0, 1, 5].map(|lag| missed(with_twins(lag))), [0; 3]);
        assert_eq!(missed((0..200).filter(|n| n % 80 != 40).map(|n| sample(n % 80))), 2);
        assert_eq!(missed([sample(1), None, None, sample(4), sample(6)]), 1);
    }
}
