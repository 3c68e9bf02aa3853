//! The two protocols of IEC 61850, which share their headers.

/// What a PDU is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    /// GOOSE.
    Goose,
    /// Sampled Values.
    Sv,
}

impl Protocol {
    /// The MAC address with this `index` in the protocol's block of multicast addresses.
    pub fn multicast(self, index: u16) -> [u8; 6] {
        let block = match self {
            Self::Goose => 1,
            Self::Sv => 4,
        };
        let [high, low] = index.to_be_bytes();
        [0x01, 0x0C, 0xCD, block, high, low]
    }
}
