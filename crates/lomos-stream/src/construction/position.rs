//! The order of proofs within one run of a signer.

/// A place in a run's setups. Each proof starts at one and ends at a later one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Position {
    /// The number of the setup.
    pub(crate) setup: u64,
    pub(super) place: Place,
}

/// A place in one setup's trees.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    /// The leaf of its Tri-leaf tree, or 0 if it has none.
    pub(super) offset: u32,
    /// The slot of its Winternitz tree, fast tree or compact key, or 0 if it has none.
    pub(super) slot: u32,
}

/// The positions at which a verified proof starts and ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: Position,
    pub(super) end: Position,
    /// A short message signs no slot, and has 0 for it in both positions.
    pub(super) signs_slot: bool,
    /// That of a short message, or 0. It only serves to count the proofs before it.
    pub(super) sq_num_difference: u16,
}

impl Span {
    /// Whether the proof was made before the one that left the verifier's mark at `mark`.
    pub(crate) fn is_behind(&self, mark: Position) -> bool {
        if self.start.setup != mark.setup {
            return self.start.setup < mark.setup;
        }
        // The offset alone orders a short message: every digest before it has signed an offset at
        // or below its own, and every digest after it has signed one above.
        let start = self.start.place;
        let is_slot_behind = self.signs_slot && start.slot < mark.place.slot;
        start.offset < mark.place.offset || is_slot_behind
    }

    /// Where the mark goes from `mark` when this proof is accepted.
    pub(crate) fn mark_after(&self, mark: Option<Position>) -> Position {
        // A short message must not take the slot back to 0, which would let old digests in again.
        let mut end = self.end;
        if let Some(mark) = mark.filter(|mark| mark.setup == end.setup) {
            end.place.slot = end.place.slot.max(mark.place.slot);
        }
        end
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(setup: u64, offset: u32, slot: u32) -> Position {
        Position { setup, place: Place { offset, slot } }
    }

    fn digest(setup: u64, offset: u32, slot: u32) -> Span {
        Span {
            start: at(setup, offset, slot),
            end: at(setup, offset, slot + 1),
            signs_slot: true,
            sq_num_difference: 0,
        }
    }

    fn short(setup: u64, offset: u32) -> Span {
        Span {
            start: at(setup, offset, 0),
            end: at(setup, offset + 10, 0),
            signs_slot: false,
            sq_num_difference: 0,
        }
    }

    #[test]
    fn a_proof_is_behind_the_mark_that_it_or_any_later_proof_leaves() {
        let in_order =
            [digest(4, 0, 0), digest(4, 0, 1), short(4, 0), digest(4, 10, 2), short(4, 10)];
        let in_order = [&in_order[..], &[short(5, 0), digest(5, 10, 0)]].concat();
        let mut mark = None;
        for (accepted, span) in in_order.iter().enumerate() {
            let moved = span.mark_after(mark);
            // The same must hold if all the proofs before this one were lost.
            for mark in [moved, span.mark_after(None)] {
                for (index, other) in in_order.iter().enumerate() {
                    assert_eq!(other.is_behind(mark), index <= accepted, "{other:?} at {mark:?}");
                }
            }
            mark = Some(moved);
        }
    }

    #[test]
    fn a_short_message_keeps_the_marks_slot_only_within_its_setup() {
        assert_eq!(short(4, 0).mark_after(Some(at(4, 0, 7))), at(4, 10, 7));
        assert_eq!(short(5, 0).mark_after(Some(at(4, 0, 7))), at(5, 10, 0));
    }
}
