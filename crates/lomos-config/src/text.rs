//! From the bytes that an editor saved to TOML text.

use encoding_rs::{UTF_16BE, UTF_16LE, mem};

/// Reads UTF-8 and UTF-16, with or without a byte-order mark, and Latin-1 for anything else.
/// Lines end in a line feed afterwards.
pub(crate) fn decode(bytes: &[u8]) -> String {
    // A line feed that a tool has appended to UTF-16 as a single byte is not part of the text.
    let whole_units = &bytes[..bytes.len() & !1];
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => UTF_16LE.decode_without_bom_handling(whole_units).0,
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => UTF_16BE.decode_without_bom_handling(whole_units).0,
        _ => str::from_utf8(bytes).map_or_else(|_| mem::decode_latin1(bytes), Into::into),
    };
    // DOS tools end a file with Ctrl-Z.
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\x1a');
    let text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace('\r', "\n");
    // Text pasted from a page brings no-break spaces.
    text.split_inclusive('\n').fold(String::new(), |mut out, line| {
        let (code, quoted) = line.split_at(line.find(['"', '\'']).unwrap_or(line.len()));
        out.extend(code.chars().map(|c| if c == '\u{a0}' { ' ' } else { c }));
        out + quoted
    })
}

/// The likely fix for a line that is not TOML.
pub(crate) fn syntax_hint(line: &str) -> &'static str {
    let value = line.split_once('=').map(|(_, value)| value.trim());
    match value {
        _ if line.contains(['“', '”', '„', '‘', '’']) => "; use straight quotes (\")",
        Some(value) if value.contains('\\') => "; write paths with / in place of \\",
        Some(value) if value.starts_with(char::is_alphanumeric) && !value.contains('"') => {
            "; put the value in quotes, unless it is a plain number, true or false"
        }
        _ => "",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// In both byte orders.
    fn utf16(units: &[u16]) -> [Vec<u8>; 2] {
        [u16::to_le_bytes, u16::to_be_bytes]
            .map(|order| units.iter().copied().flat_map(order).collect())
    }

    #[test]
    fn unicode_reads_with_or_without_a_mark() {
        let text = "a = 'Süd 東 🔌'\n";
        for saved in [text.to_owned(), format!("\u{feff}{text}"), format!("\u{feff}\u{feff}{text}")]
        {
            assert_eq!(decode(saved.as_bytes()), text);
            for bytes in utf16(&saved.encode_utf16().collect::<Vec<_>>()) {
                assert_eq!(decode(&bytes), text);
            }
        }
    }

    #[test]
    fn an_odd_last_byte_of_utf16_is_left_out() {
        for mut bytes in utf16(&[0xFEFF, 0x61]) {
            bytes.push(b'\n');
            assert_eq!(decode(&bytes), "a");
        }
    }

    #[test]
    fn half_a_surrogate_pair_spoils_only_itself() {
        for bytes in utf16(&[0x61, 0xD800, 0x62, 0xDC00, 0xD800]) {
            assert_eq!(decode(&bytes), "a\u{fffd}b\u{fffd}\u{fffd}");
        }
    }

    #[test]
    fn what_is_not_utf8_is_latin_1_and_not_windows_1252() {
        assert_eq!(decode(b"S\xFCd \x80\x93"), "Süd \u{80}\u{93}");
    }

    #[test]
    fn every_line_ending_becomes_a_line_feed_and_ctrl_z_goes() {
        assert_eq!(decode(b"a\r\nb\rc\r\r\nd\n\x1a\x1a"), "a\nb\nc\nd\n");
    }

    #[test]
    fn a_no_break_space_is_kept_only_from_the_first_quote_on() {
        assert_eq!(decode("a\u{a0}= 'b\u{a0}c'".as_bytes()), "a = 'b\u{a0}c'");
    }
}
