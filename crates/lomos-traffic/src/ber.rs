//! The Basic Encoding Rules, with one-byte tags and the shortest lengths.

/// A tag, a length and a value of less than 64 KiB.
pub(crate) fn element(tag: u8, value: &[u8]) -> Vec<u8> {
    match (value.len() as u16).to_be_bytes() {
        [0, len @ ..0x80] => [&[tag, len], value].concat(),
        [0, len] => [&[tag, 0x81, len], value].concat(),
        [high, low] => [&[tag, 0x82, high, low], value].concat(),
    }
}

/// An integer in the fewest bytes.
pub(crate) fn integer(tag: u8, value: u32) -> Vec<u8> {
    // One more bit than the value has, for the sign.
    let len = (u32::BITS - value.leading_zeros()) as usize / 8 + 1;
    element(tag, &u64::from(value).to_be_bytes()[8 - len..])
}

pub(crate) fn boolean(tag: u8, value: bool) -> Vec<u8> {
    element(tag, &[value.into()])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_length_takes_the_fewest_bytes() {
        let heads: [(usize, &[u8]); 4] =
            [(127, &[127]), (128, &[0x81, 128]), (255, &[0x81, 255]), (256, &[0x82, 1, 0])];
        for (len, head) in heads {
            let value = vec![7; len];
            assert_eq!(element(0x80, &value), [&[0x80], head, &value].concat());
        }
    }

    #[test]
    fn no_integer_reads_as_negative() {
        assert_eq!(integer(2, 0), [2, 1, 0]);
        assert_eq!(integer(2, 127), [2, 1, 127]);
        assert_eq!(integer(2, 128), [2, 2, 0, 128]);
        assert_eq!(integer(2, u32::MAX), [2, 5, 0, 255, 255, 255, 255]);
    }
}
