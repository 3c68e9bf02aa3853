//! Building a tree a little at a time.

use core::ops::Range;

use crate::storage::level_start;

/// A tree that is not built yet, and so can neither prove nor be signed.
///
/// Call [`finish`](Self::finish) to build it at once. On a chip with no second thread, call
/// [`step`](Self::step) whenever there is time.
#[must_use = "a tree is of no use until it is finished"]
pub struct Building<T> {
    tree: T,
    level: u8,
    /// How many nodes of `level` are done.
    done: usize,
}

/// The steps that build a tree.
pub(crate) trait Grow {
    /// Blocks to hash for one leaf.
    const LEAF_BLOCKS: usize;
    /// Blocks to hash for one node above the leaves.
    const NODE_BLOCKS: usize;
    /// How many leaves stay in the first-level cache between their passes. Even.
    const LEAF_BATCH: usize;

    fn height(&self) -> u8;
    /// The range starts and ends on an even leaf.
    fn grow_leaves(&mut self, leaves: Range<usize>);
    fn grow_nodes(&mut self, level: u8, nodes: Range<usize>);
    /// Takes note of the root, which is node number `at`.
    fn crown(&mut self, at: usize);
}

#[expect(private_bounds, reason = "only this crate's trees can be built")]
impl<T: Grow> Building<T> {
    pub(crate) fn new(tree: T) -> Self {
        Self { tree, level: 0, done: 0 }
    }

    /// Hashes about `blocks` blocks of 64 bytes, and returns whether the tree is now complete.
    ///
    /// The least that a step does is two leaves: 12 or 16 blocks in a Tri-leaf tree, 1,142 in a
    /// Winternitz tree, and 1,092 in a fast one.
    pub fn step(&mut self, mut blocks: usize) -> bool {
        let height = self.tree.height();
        while self.level <= height {
            let width = 1 << (height - self.level);
            let (cost, most) = match self.level {
                0 => (T::LEAF_BLOCKS, T::LEAF_BATCH),
                _ => (T::NODE_BLOCKS, width),
            };
            let count = ((blocks / cost) & !1).max(2).min(most).min(width - self.done);
            let range = self.done..self.done + count;
            match self.level {
                0 => self.tree.grow_leaves(range),
                level => self.tree.grow_nodes(level, range),
            }
            self.done += count;
            if self.done == width {
                self.level += 1;
                self.done = 0;
            }
            blocks = blocks.saturating_sub(count * cost);
            if blocks < 2 * cost {
                break;
            }
        }
        self.is_complete()
    }

    /// Whether [`finish`](Self::finish) has nothing left to hash.
    pub fn is_complete(&self) -> bool {
        self.level > self.tree.height()
    }

    /// Does the rest of the work and returns the tree.
    pub fn finish(mut self) -> T {
        while !self.step(usize::MAX) {}
        let height = self.tree.height();
        self.tree.crown(level_start(1 << height, height));
        self.tree
    }
}

impl<T> core::fmt::Debug for Building<T> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Building").field("level", &self.level).finish_non_exhaustive()
    }
}
