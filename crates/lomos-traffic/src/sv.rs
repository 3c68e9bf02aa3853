//! The Sampled Values PDU of IEC 61850-9-2.

use crate::ber;

/// One sample. It is always in revision 1 of its configuration, and synchronised to a global clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sample<'a> {
    /// The smpCnt.
    pub count: u16,
    /// The optional refrTm.
    pub time: Option<[u8; 8]>,
    /// The measured values. They end the PDU.
    pub values: &'a [u8],
}

impl Sample<'_> {
    /// A PDU that holds this sample once under each svID in `names`.
    pub fn encode(&self, names: &[impl AsRef<[u8]>]) -> Vec<u8> {
        let asdus: Vec<u8> = names.iter().flat_map(|name| self.asdu(name.as_ref())).collect();
        let fields = [ber::integer(0x80, names.len() as u32), ber::element(0xA2, &asdus)];
        ber::element(0x60, &fields.concat())
    }

    fn asdu(&self, name: &[u8]) -> Vec<u8> {
        let fields = [
            ber::element(0x80, name),
            ber::element(0x82, &self.count.to_be_bytes()),
            ber::element(0x83, &1_u32.to_be_bytes()), // confRev
            self.time.map(|time| ber::element(0x84, &time)).unwrap_or_default(),
            ber::element(0x85, &[2]), // smpSynch
            ber::element(0x87, self.values),
        ];
        ber::element(0x30, &fields.concat())
    }
}
