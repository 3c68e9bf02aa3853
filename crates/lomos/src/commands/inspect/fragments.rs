//! IP reassembly that is good enough to name a stream. It decides nothing.

use std::collections::{BTreeMap, VecDeque};
use std::net::IpAddr;

use lomos_goose::{Frame, IpFragment, Ports};

const MAX_PACKETS: usize = 128;
const MAX_PAYLOAD: usize = 1 << 16;

/// The packets of which some fragments have come. The oldest gives way to a new one.
#[derive(Default)]
pub struct Fragments(VecDeque<Partial>);

struct Partial {
    id: ([IpAddr; 2], u32),
    first_frame: Vec<u8>,
    parts: BTreeMap<usize, Vec<u8>>,
    received: usize,
    len: Option<usize>,
}

impl Fragments {
    /// Returns the whole packet in one frame, if this fragment completes it.
    pub fn add(&mut self, frame: &[u8], fragment: &IpFragment<'_>) -> Option<Vec<u8>> {
        let id = fragment.packet_id();
        let known = self.0.iter().position(|partial| partial.id == id);
        let mut partial = known.and_then(|at| self.0.remove(at)).unwrap_or_else(|| Partial {
            id,
            first_frame: Default::default(),
            parts: Default::default(),
            received: Default::default(),
            len: Default::default(),
        });
        let offset = fragment.offset();
        let data = fragment.data();
        let replaced = partial.parts.insert(offset, data.to_vec());
        partial.received = partial.received + data.len() - replaced.map_or(0, |part| part.len());
        if offset == 0 {
            partial.first_frame = frame.to_vec();
        }
        if fragment.is_last() {
            partial.len = Some(offset + data.len());
        }
        if partial.received >= partial.len.unwrap_or(MAX_PAYLOAD) {
            return partial.assemble();
        }
        if self.0.len() == MAX_PACKETS {
            self.0.pop_front();
        }
        self.0.push_back(partial);
        None
    }
}

impl Partial {
    fn assemble(self) -> Option<Vec<u8>> {
        let Ok(Frame::IpFragment(first)) = Frame::parse(&self.first_frame, &Ports::default())
        else {
            return None;
        };
        let payload: Vec<u8> = self.parts.into_values().flatten().collect();
        first
            .reassemble(&payload, &mut vec![0; self.first_frame.len() + payload.len()])
            .ok()
            .map(Vec::from)
    }
}
