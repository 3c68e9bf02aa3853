//! The synchrophasor frames of IEEE C37.118.2.

use crate::words;

/// Their usual UDP port.
pub const PORT: u16 = 4713;

/// A data frame, which is 16 bytes longer than `data`. `time` is SOC, then FRACSEC.
pub fn data_frame(idcode: u16, time: [u8; 8], data: &[u8]) -> Vec<u8> {
    let header = words(&[0xAA02, 16 + data.len() as u16, idcode]);
    let mut frame = [&header, &time[..], data].concat();
    frame.extend(crc_ccitt(&frame).to_be_bytes());
    frame
}

fn crc_ccitt(bytes: &[u8]) -> u16 {
    bytes.iter().fold(0xFFFF, |crc, &byte| {
        (0..8).fold(crc ^ u16::from(byte) << 8, |crc, _| crc << 1 ^ ((crc >> 15) * 0x1021))
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_crc_gives_its_published_check_value() {
        assert_eq!(super::crc_ccitt(b"123456789"), 0x29B1);
    }
}
