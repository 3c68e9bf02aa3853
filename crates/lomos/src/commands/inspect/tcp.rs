//! Substation protocols over TCP, which LoMoS does not protect.

pub enum Protocol {
    Synchrophasors,
    Mms,
}

/// What the frame's TCP segment starts with.
pub fn protocol(frame: &[u8]) -> Option<Protocol> {
    let segment = segment(frame)?;
    let payload = segment.get(4 * usize::from(segment.get(12)? >> 4)..)?;
    let has_port = |port| [0, 2].iter().any(|&at| be16(segment, at) == Some(port));
    let size = be16(payload, 2)?;
    match *payload {
        // A sync byte, a frame type and a version. Away from the usual ports the size must fit too.
        [0xaa, kind, ..] if kind >> 4 <= 5 && (1..=3).contains(&(kind & 15)) && size >= 16 => {
            let fits = matches!(payload.get(size..), Some([] | [0xaa, ..]));
            (fits || has_port(4712) || has_port(4713)).then_some(Protocol::Synchrophasors)
        }
        [3, 0, ..] if has_port(102) => Some(Protocol::Mms),
        _ => None,
    }
}

fn segment(frame: &[u8]) -> Option<&[u8]> {
    const TCP: u8 = 6;
    let mut rest = frame.get(12..)?;
    loop {
        rest = match rest {
            [0x81, 0x00, _, _, rest @ ..] | [0x88, 0xa8, _, _, rest @ ..] => rest,
            [0x89, 0x2f, _, _, _, _, rest @ ..] => rest,
            [0x08, 0x00, ip @ ..] if *ip.get(9)? == TCP => {
                return ip.get(4 * usize::from(ip[0] & 15)..be16(ip, 2)?);
            }
            [0x86, 0xdd, ip @ ..] if *ip.get(6)? == TCP => return ip.get(40..40 + be16(ip, 4)?),
            _ => return None,
        }
    }
}

fn be16(bytes: &[u8], at: usize) -> Option<usize> {
    Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?).into())
}
