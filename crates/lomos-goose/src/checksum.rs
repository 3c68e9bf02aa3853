//! The checksums of the wire formats.

/// CRC-16/X-25, which IEC 62351-6 puts in Reserved2.
pub(crate) fn crc_x25(bytes: &[u8]) -> u16 {
    !bytes.iter().fold(0xFFFF, |crc: u16, &byte| {
        let x = crc as u8 ^ byte;
        let x = u16::from(x ^ x << 4);
        crc >> 8 ^ x << 8 ^ x << 3 ^ x >> 4
    })
}

/// CRC-16/CCITT-FALSE, which ends a C37.118 frame. It is zero over a whole frame.
pub(crate) fn crc_ccitt(bytes: &[u8]) -> u16 {
    bytes.iter().fold(0xFFFF, |crc: u16, &byte| {
        let x = (crc >> 8) as u8 ^ byte;
        let x = u16::from(x ^ x >> 4);
        crc << 8 ^ x << 12 ^ x << 5 ^ x
    })
}

/// The Internet checksum (RFC 1071). Only the last part may have an odd length.
pub(crate) fn internet(parts: &[&[u8]]) -> u16 {
    let word = |pair: &[u8]| u64::from(pair[0]) << 8 | u64::from(pair.get(1).copied().unwrap_or(0));
    let mut sum: u64 = parts.iter().flat_map(|part| part.chunks(2)).map(word).sum();
    while sum > 0xFFFF {
        sum = (sum & 0xFFFF) + (sum >> 16);
    }
    !(sum as u16)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checksums_give_their_published_check_values() {
        assert_eq!(crc_x25(b"123456789"), 0x906E);
        assert_eq!(crc_x25(b"\x88\xB8\x00\x01\x00\x91\x00\x22"), 0x3167);
        assert_eq!(crc_ccitt(b"123456789"), 0x29B1);
        assert_eq!(internet(&[b"\x00\x01\xF2\x03", b"\xF4\xF5\xF6\xF7"]), !0xDDF2);
    }
}
