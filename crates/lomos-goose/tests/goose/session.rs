//! The sessions of real programs, and what their leniencies must not let through.

use lomos_sim::Dialect;
use lomos_traffic::{ethernet, ip};

use crate::*;

/// Where the UDP payload starts in a plain frame, and the first element in version 1.
const PAYLOAD: usize = 42;
const ELEMENT: usize = 32;
/// An element with the shortest GOOSE PDU, which names "b".
const HIDDEN: &[u8] = b"\x81\0\0\x01\0\x05\x61\x03\x80\x01b";

fn session(kind: Kind, dialect: Dialect) -> Vec<u8> {
    Source::new(kind, 1).speaking(dialect).event().remove(0).split_off(PAYLOAD)
}

fn in_frame(parts: &[&[u8]]) -> Vec<u8> {
    let addresses = ip::Addresses::V4([10, 0, 0, 1].into(), [239, 0, 0, 1].into());
    let body = ip::Header::new(addresses, 1).packet(&ip::udp(102, 102, &parts.concat()));
    ethernet::frame([1; 6], ethernet::DEVICE, &[&body])
}

/// The names in a frame, or the words of its flaw.
fn names(frame: &[u8]) -> Result<Vec<String>, String> {
    if let Some(flaw) = Flaw::of(frame, &Ports::default()) {
        return Err(flaw.to_string());
    }
    let mut names = vec![*message(frame).stream()];
    message(frame).other_streams(|other| names.push(*other));
    Ok(names.iter().map(|stream| String::from_utf8_lossy(stream.name()).into()).collect())
}

#[track_caller]
fn assert_flaw(parts: &[&[u8]], words: &str) {
    let found = names(&in_frame(parts));
    assert!(found.as_ref().is_err_and(|flaw| flaw.contains(words)), "{found:?}");
}

#[test]
fn every_dialect_gives_its_stream_whatever_its_mac_or_cipher_starts_with() {
    for mut source in Source::in_dialects() {
        for _ in 0..256 {
            let frame = source.repeat().remove(0);
            let read = message(&frame);
            assert_eq!(*read.stream(), source.stream(), "{source:?}");
            assert_eq!(read.covered()[2], &frame[PAYLOAD..]);
            read.other_streams(|other| panic!("{other}"));
        }
    }
}

#[test]
fn a_session_with_an_iv_that_can_be_read_is_its_own_stream() {
    let framing = Framing { session_2: true, ..Framing::default() };
    let mut source = Source::new(Kind::RoutedGoose, 1).framed(framing);
    assert!(!message(&source.event()[0]).stream().is_encrypted());
    let encrypted = source.speaking(Dialect::Encrypted).stream();
    assert_eq!(encrypted.to_string(), "r-goose/239.0.0.1/encrypted");
    assert!(encrypted.overlaps(&source.stream()) && source.stream().overlaps(&encrypted));
    assert!(!encrypted.overlaps(&Source::new(Kind::Synchrophasor, 1).stream()));
}

#[test]
fn a_session_that_claims_no_cipher_is_not_taken_as_encrypted() {
    let mut scrambled = session(Kind::RoutedGoose, Dialect::Encrypted);
    scrambled[22] = 0;
    assert_flaw(&[&scrambled], "payload type");
}

#[test]
fn a_message_in_the_clear_is_not_taken_as_encrypted_for_what_follows_it() {
    let mut claims_cipher = session(Kind::RoutedGoose, Dialect::Plain);
    claims_cipher[22] = 1;
    assert_flaw(&[&claims_cipher, &[0]], "neither padding nor a MAC");
}

#[test]
fn tunnelled_and_management_payloads_have_an_error_of_their_own() {
    for (tag, identifier, words) in [(0x83, 0xA0, "tunnelled"), (0x84, 0xA3, "management")] {
        let mut alone = session(Kind::RoutedGoose, Dialect::Plain);
        let second = [&alone[..], &[tag], &[0; 40]].concat();
        alone[ELEMENT] = tag;
        let mut encrypted = session(Kind::RoutedGoose, Dialect::Encrypted);
        encrypted[2] = identifier;
        for payload in [alone, second, encrypted] {
            assert_eq!(parse(&in_frame(&[&payload])).err(), Some(Error::Unsupported));
            assert_flaw(&[&payload], words);
        }
    }
}

#[test]
fn padding_hides_no_pdu() {
    let plain = session(Kind::RoutedGoose, Dialect::Plain);
    for mac in [&[][..], &[0x85; 34], &[7; 32]] {
        assert!(names(&in_frame(&[&plain, &[0xAF, 200], &[0; 200], mac])).is_ok());
    }
    assert_flaw(&[&plain, &[0xAF, 11], HIDDEN], "padding");
    assert_flaw(&[&plain, &[0xAF, 0x61], &[3; 0x61]], "padding");
    assert_flaw(&[&plain, &[0xAF, 6], &HIDDEN[..6], &[0x85; 18]], "padding");
    assert_flaw(&[&plain, &[0xAF, 9, 0]], "padding");
    assert_flaw(&[&plain, &[0xAF, 0], HIDDEN], "neither padding nor a MAC");
    assert_flaw(&[&plain, &[0xAF, 0], &[0x85; 35]], "neither padding nor a MAC");
}

#[test]
fn a_bare_mac_hides_no_element() {
    let plain = session(Kind::RoutedGoose, Dialect::Plain);
    // One that reads as an element is one.
    let with_hidden = names(&in_frame(&[&plain, HIDDEN, &[0x85; 5]]));
    assert_eq!(with_hidden.unwrap(), ["P1PROT/LLN0$GO$Trip", "b"]);

    assert_flaw(&[&plain, b"\x81\0\0\x01\0\x0A\x61\x80\x80\x04trip\0\0"], "indefinite length");

    let mac = [&[0, 0], HIDDEN, &[0; 3]].concat();
    assert!(names(&in_frame(&[&plain, &mac])).is_ok());
    assert_flaw(&[&plain, &mac, &[0]], "neither padding nor a MAC");
    let mut reaches_in = plain.clone();
    reaches_in[ELEMENT - 1] += 3;
    assert_flaw(&[&reaches_in, &mac], "neither padding nor a MAC");
    let mut lands_short = plain.clone();
    lands_short[ELEMENT + 5] -= 6;
    assert_flaw(&[&lands_short, &mac], "neither padding nor a MAC");
}

#[test]
fn an_overstated_sav_pdu_is_read_only_where_no_name_could_follow() {
    let overstated = session(Kind::RoutedSv, Dialect::Overstated);
    for (less, mac_start) in (0..8).flat_map(|less| (0..=255).map(move |start| (less, start))) {
        let mut session = overstated.clone();
        session[ELEMENT + 7] -= less;
        let frame = in_frame(&[&session, &[0x85, mac_start], &[9; 15]]);
        assert_eq!(names(&frame).unwrap(), ["MU0001"]);
    }
    assert_flaw(&[&overstated, b"\xA2\x06\x30\x04\x80\x02MU"], "APDU length");
    let mut further = overstated.clone();
    further[ELEMENT + 7] += 1;
    assert_flaw(&[&further], "the length of the savPdu goes past the end of the frame (byte 80)");
    assert_flaw(&[&session(Kind::RoutedGoose, Dialect::Overstated)], "length of the goosePdu");
}
