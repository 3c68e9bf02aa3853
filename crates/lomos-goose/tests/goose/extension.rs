//! The extension that carries a proof.

use crate::*;

#[test]
fn adding_and_then_removing_changes_nothing_in_any_framing() {
    for mut source in sources() {
        let frame = source.event().remove(0);
        let original = message(&frame);
        let is_routed = source.kind.is_routed();
        assert_eq!(original.extension(), None);
        assert_eq!(original.remove_extension(&mut [0; 2000]), Err(Error::NoExtension));
        for len in [0, 1, original.extension_room(1500)] {
            let wire = round_trip(&original, &vec![0xFB; len]);
            assert_eq!(wire.is_none(), is_routed);
            assert!(wire.is_none_or(|wire| wire.len() <= 1518));
        }
    }
}

#[test]
fn the_extension_lies_outside_length_and_before_the_device_s_own() {
    let frame = goose(Framing { own_extension: true, ..Framing::default() });
    let wire = round_trip(&message(&frame), b"proof").unwrap();
    let apdu_end = frame.len() - 8;
    assert_eq!((&wire[..18], &wire[22..apdu_end]), (&frame[..18], &frame[22..apdu_end]));
    assert_eq!(wire[18..20], [0, 11]);
    assert_eq!(wire[apdu_end..], [b"LM\x00\x08\x12\x34proof", &frame[apdu_end..]].concat());
    assert!(round_trip(&message(&wire), b"another").is_some());
}

#[test]
fn the_sizes_of_prp_hsr_and_802_3_grow_with_the_frame() {
    let grown = |framing| round_trip(&message(&goose(framing)), &[0; 700]).unwrap();
    let size =
        |frame: &[u8], at: usize| usize::from(frame[at] & 15) << 8 | usize::from(frame[at + 1]);
    let prp = grown(Framing { prp: true, ..Framing::default() });
    assert_eq!((size(&prp, prp.len() - 4), prp.ends_with(&[0x88, 0xFB])), (prp.len() - 14, true));
    let hsr = grown(Framing { hsr: true, ..Framing::default() });
    assert_eq!(size(&hsr, 14), hsr.len() - 14);
    let snap = grown(Framing { snap: true, ..Framing::default() });
    assert_eq!(size(&snap, 12), snap.len() - 14);
}

/// Six bytes that are a PRP trailer at the end of an untagged frame of this length.
fn trailer(frame_len: usize) -> Vec<u8> {
    [7, 0xA000 | (frame_len as u16 - 14), 0x88FB].map(u16::to_be_bytes).concat()
}

#[test]
fn data_or_a_proof_that_ends_like_a_prp_trailer_is_not_one() {
    let mut frame = goose(Framing::default());
    let len = frame.len();
    frame[len - 6..].copy_from_slice(&trailer(len));
    let original = message(&frame);
    assert!(!original.is_redundant());
    assert_eq!(original.covered().concat(), frame);
    let wire = round_trip(&original, &trailer(len + 12)).unwrap();
    assert!(!message(&wire).is_redundant());
}

#[test]
fn padding_that_would_become_a_prp_trailer_leaves_no_room() {
    let plain = goose(Framing::default());
    let frame = [plain.clone(), trailer(plain.len() + 6 + 11)].concat();
    assert_eq!(message(&frame).add_extension(b"proof", &mut [0; 2000]), Err(Error::NoRoom));
    assert!(round_trip(&message(&frame), b"longer").is_some());
}

#[test]
fn an_802_3_length_never_grows_past_1500() {
    let mut frame = goose(Framing { snap: true, ..Framing::default() });
    for (length, fits) in [(1494_u16, true), (1495, false), (1535, false)] {
        frame[12..14].copy_from_slice(&length.to_be_bytes());
        assert_eq!(round_trip(&message(&frame), b"").is_some(), fits);
    }
}

#[test]
fn a_wrong_crc_is_no_extension_and_a_short_buffer_is_an_error() {
    let frame = goose(Framing::default());
    let needed = frame.len() + 11;
    let short = &mut vec![0; needed - 1];
    assert_eq!(message(&frame).add_extension(b"proof", short), Err(Error::ShortBuffer { needed }));
    let mut wire = round_trip(&message(&frame), b"proof").unwrap();
    wire[21] ^= 1;
    assert_eq!(message(&wire).extension(), None);
}
