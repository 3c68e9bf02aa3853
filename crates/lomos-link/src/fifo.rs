//! Copies of frames that wait in memory, oldest first.

use std::collections::VecDeque;

/// What a frame costs at least, which bounds their number and their buffers with their bytes.
const LEAST_COST: usize = 512;

/// Frames, each with a note. Buffers are used again, so steady traffic allocates nothing.
#[derive(Debug)]
pub(crate) struct Fifo<N> {
    frames: VecDeque<(Vec<u8>, N)>,
    bytes: usize,
    spare_buffers: Vec<Vec<u8>>,
}

impl<N> Default for Fifo<N> {
    fn default() -> Self {
        Self { frames: VecDeque::new(), bytes: 0, spare_buffers: Vec::new() }
    }
}

impl<N> Fifo<N> {
    /// Adds a frame, unless that would take the queue past `limit` bytes. Returns whether it did.
    pub(crate) fn push(&mut self, frame: &[u8], note: N, limit: usize) -> bool {
        let has_room = self.bytes + cost(frame) <= limit;
        if has_room {
            let mut buffer = self.spare_buffers.pop().unwrap_or_default();
            frame.clone_into(&mut buffer);
            self.bytes += cost(frame);
            self.frames.push_back((buffer, note));
        }
        has_room
    }

    pub(crate) fn len(&self) -> usize {
        self.frames.len()
    }

    pub(crate) fn front(&self) -> Option<(&[u8], &N)> {
        self.iter().next()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&[u8], &N)> {
        self.frames.iter().map(|(frame, note)| (&frame[..], note))
    }

    pub(crate) fn pop(&mut self) -> Option<N> {
        let (buffer, note) = self.frames.pop_front()?;
        self.bytes -= cost(&buffer);
        self.spare_buffers.push(buffer);
        Some(note)
    }
}

fn cost(frame: &[u8]) -> usize {
    frame.len().max(LEAST_COST)
}
