//! Which queue to serve next.

use super::Class;

/// How many turns in a row a class gets while a lower one waits.
const STREAK: u8 = 7;

/// Serves the classes in strict order, but leaves every eighth turn to the classes below.
///
/// Anyone can forge GOOSE, so without that share a flood would stop samples and challenges. A trip
/// still waits for one other frame at most, and for one more after each seven trips ahead of it.
#[derive(Clone, Debug, Default)]
pub struct Turns {
    /// For trips and for samples: the turns taken since a lower class had one or wanted none.
    streaks: [u8; 2],
}

impl Turns {
    /// The class to take one frame of, among those that have one waiting. Ask before each frame.
    pub fn next(&mut self, mut is_waiting: impl FnMut(Class) -> bool) -> Option<Class> {
        let waiting = Class::ALL.map(&mut is_waiting);
        for (rank, streak) in self.streaks.iter_mut().enumerate() {
            let is_contested = waiting[rank + 1..].contains(&true);
            let must_yield = is_contested && *streak == STREAK;
            if waiting[rank] && !must_yield {
                *streak = if is_contested { *streak + 1 } else { 0 };
                return Some(Class::ALL[rank]);
            }
            *streak = 0;
        }
        waiting[Class::Bulk as usize].then_some(Class::Bulk)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn full_queues_share_the_turns_seven_to_one() {
        let mut turns = Turns::default();
        let mut served = [0; 3];
        for _ in 0..640 {
            served[turns.next(|_| true).unwrap() as usize] += 1;
        }
        assert_eq!(served, [560, 70, 10]);
    }

    #[test]
    fn a_lone_trip_is_next_whenever_it_comes() {
        let mut turns = Turns::default();
        for others in 1..40 {
            (0..others).for_each(|_| _ = turns.next(|class| class != Class::Trip));
            assert_eq!(turns.next(|_| true), Some(Class::Trip));
        }
        assert_eq!(turns.next(|_| false), None);
    }
}
