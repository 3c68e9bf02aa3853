//! From the bytes that an editor saved to TOML text.

/// Reads UTF-8 and UTF-16, with or without a byte-order mark, and Latin-1 for anything else.
/// Lines end in a line feed afterwards.
pub(crate) fn decode(bytes: &[u8]) -> String {
    let utf16 = |unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xff, 0xfe, ..] | [1..=0xff, 0, ..] => utf16(u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=0xff, ..] => utf16(u16::from_be_bytes),
        _ => match str::from_utf8(bytes) {
            Ok(text) => text.to_owned(),
            Err(_) => bytes.iter().copied().map(char::from).collect(),
        },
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
