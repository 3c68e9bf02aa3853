//! Counting the messages that never came from the device, by its own counters.
//!
//! Devices restart and wrap their counters, so one that goes back shows nothing.

use lomos_goose::Message;

/// A GOOSE counter that leaps further than this has been set, as by a test set that takes over.
const LONGEST_GOOSE_GAP: u64 = 1000;

/// The counters of one message.
#[derive(Clone, Copy)]
pub(super) enum Sequence {
    Goose { st_num: u64, sq_num: u64 },
    Samples { first: u16, last: u16 },
}

impl Sequence {
    /// `None` for a message with no counters, and for a simulated one, which has counters of its own.
    pub(super) fn of(message: &Message<'_>) -> Option<Self> {
        if message.is_simulated() {
            return None;
        }
        Some(match message.smp_cnt() {
            Some([first, last]) => Self::Samples { first, last },
            None => Self::Goose { st_num: message.st_num()?, sq_num: message.sq_num()? },
        })
    }

    /// How many messages are missing between `earlier` and this one, at least.
    pub(super) fn missed_since(self, earlier: Self) -> u64 {
        match (earlier, self) {
            (
                Self::Goose { st_num: old_state, sq_num: old_count },
                Self::Goose { st_num, sq_num },
            ) => {
                let missed = match st_num.checked_sub(old_state) {
                    None => 0,
                    Some(0) => sq_num.saturating_sub(old_count).saturating_sub(1),
                    // Some devices start a state at sqNum 0, and some at 1.
                    Some(states) => (states - 1).saturating_add(sq_num.saturating_sub(1)),
                };
                if missed <= LONGEST_GOOSE_GAP { missed } else { 0 }
            }
            (Self::Samples { last: old_last, .. }, Self::Samples { first, last })
                if old_last < first =>
            {
                // If smpCnt wraps within this message, it does not tell how many samples one holds.
                let Some(span) = last.checked_sub(first) else { return 0 };
                u64::from(first - old_last - 1) / (u64::from(span) + 1)
            }
            _ => 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_goose_gap_counts_lost_repeats_and_lost_states_but_no_restart() {
        let goose = |(st_num, sq_num)| Sequence::Goose { st_num, sq_num };
        let next =
            [(5, 8), (5, 7), (5, 10), (6, 0), (6, 1), (6, 3), (8, 0), (1, 4), (5, 1), (9000, 0)];
        let missed = next.map(|next| goose(next).missed_since(goose((5, 7))));
        assert_eq!(missed, [0, 0, 2, 0, 0, 2, 2, 0, 0, 0]);
    }

    #[test]
    fn a_gap_in_samples_counts_whole_messages_and_no_wrap() {
        let samples = |(first, last)| Sequence::Samples { first, last };
        let next = [(100, 100), (103, 103), (100, 107), (116, 123), (0, 0), (99, 99), (108, 3)];
        let missed = next.map(|next| samples(next).missed_since(samples((92, 99))));
        assert_eq!(missed, [0, 3, 0, 2, 0, 0, 0]);
    }
}
