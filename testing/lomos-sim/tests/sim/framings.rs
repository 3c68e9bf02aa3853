//! G1, G2, G3 and G7 in every framing, on Ethernet and in UDP.

use crate::*;

/// Calls `each` for every kind in every framing, with a rig in steady state.
fn in_every_framing(mut each: impl FnMut(&mut Rig, &mut Source)) {
    for &kind in Kind::ALL {
        let mut rigs = std::collections::BTreeMap::new();
        for framing in Framing::all(kind.is_routed()) {
            let mut framed = Source::new(kind, 1).framed(framing);
            let (rig, source) =
                rigs.entry(framed.stream()).or_insert_with(|| (steady(&mut framed), framed));
            source.framing = framing;
            each(rig, source);
        }
    }
}

fn fragmented(ipv6: bool) -> Source {
    let framing = Framing { ipv6, fragment: Some(48), ..Framing::default() };
    Source::new(Kind::RoutedGoose, 1).framed(framing)
}

#[test]
fn every_framing_is_delivered_byte_for_byte_also_after_rewriting() {
    in_every_framing(|rig, source| {
        assert_flows(rig, source);
        let repeat = source.repeat();
        let rewritten =
            |frames: &Frames| frames.iter().map(|frame| rewrite(frame)).collect::<Frames>();
        let wire = rig.sign(&repeat);
        assert!(rig.receive(&rewritten(&wire)) == rewritten(&repeat), "{source:?}");
    });
}

#[test]
fn no_framing_gets_through_unsigned() {
    in_every_framing(|rig, source| {
        assert_refused_in_the_end(rig, &source.event(), Reason::Unsigned);
    });
}

#[test]
fn a_packet_under_the_other_ip_versions_ether_type_is_refused() {
    for (ipv6, ether_type) in [(false, [0x86, 0xDD]), (true, [0x08, 0x00])] {
        let framing = Framing { ipv6, ..Framing::default() };
        let mut source = Source::new(Kind::RoutedGoose, 1).framed(framing);
        let mut rig = steady(&mut source);
        let mut event = source.event();
        event[0][12..14].copy_from_slice(&ether_type);
        // Read as IPv6, "don't fragment" is a next header that is of no interest.
        event[0][20] |= if ipv6 { 0 } else { 0x40 };
        assert_refused(&mut rig, &event, Reason::Malformed);
    }
}

#[test]
fn a_prp_size_that_counts_the_vlan_tag_survives_the_loss_of_the_tag() {
    let framing = Framing { vlan_tags: 1, prp: true, ..Framing::default() };
    let mut source = Source::new(Kind::Goose, 1).framed(framing);
    let mut rig = steady(&mut source);
    let mut event = source.event();
    let size_at = event[0].len() - 3;
    event[0][size_at] += 4;
    let wire = rig.sign(&event);
    assert_eq!(rig.receive(&[rewrite(&wire[0])]), [rewrite(&event[0])]);
}

#[test]
fn no_change_to_a_signed_message_reaches_the_device() {
    let tagged = Framing { vlan_tags: 1, own_extension: true, prp: true, ..Framing::default() };
    let framings = [tagged, Framing { snap: true, ipv6: true, ..Framing::default() }];
    for (&kind, framing) in
        Kind::ALL.iter().flat_map(|kind| framings.map(|framing| (kind, framing)))
    {
        let mut source = Source::new(kind, 1).framed(framing);
        let mut rig = steady(&mut source);
        // A fresh message for each change, since a harmless change uses its message up.
        for at in 0..source.clone().event()[0].len() + 48 {
            let frames = if at % 2 == 0 { source.repeat() } else { source.event() };
            let mut wire = rig.sign(&frames);
            let message = wire.iter_mut().find(|frame| Part::of(frame) == Part::Message).unwrap();
            let len = message.len();
            message[at % len] ^= 0x80 >> (at % 8);
            let received = Device::message(&rig.receive(&wire));
            assert!(received.is_none() || received == Device::message(&frames), "{at}: {source:?}");
        }
        // A changed frame may be held, and its fate is only known once it is refused.
        let delivered = rig.delivered.len();
        rig.wait(ms(1001));
        assert_eq!(rig.delivered.len(), delivered, "{source:?}");
        assert_flows(&mut rig, &mut source);
    }
}

#[test]
fn the_simulate_bit_is_authenticated() {
    let mut source = Source::new(Kind::Sv, 1);
    let mut rig = steady_with(&mut source, detached);
    let mut wire = rig.sign(&source.event());
    wire[1][18] ^= 0x80;
    assert_refused_in_the_end(&mut rig, &wire, Reason::Unsigned);
}

#[test]
fn a_frame_of_any_size_gets_through_and_up_to_700_bytes_stays_one() {
    for kind in [Kind::Goose, Kind::Sv] {
        let mut source = Source::new(kind, 1);
        let mut rig = steady(&mut source);
        for data_len in 0.. {
            source.data_len = data_len;
            let event = source.event();
            if event[0].len() > 1514 {
                break;
            }
            let wire = rig.sign(&event);
            assert!(wire.iter().all(|frame| frame.len() <= 1514));
            assert!(event[0].len() > 700 || !claim(&wire).detached);
            assert_eq!(rig.receive(&wire), event);
        }
    }
}

#[test]
fn fragments_get_through_in_any_order_and_despite_copies() {
    for mut source in [false, true].map(fragmented) {
        let mut rig = steady(&mut source);
        let mut event = source.event();
        let mut wire = rig.sign(&event);
        wire.reverse();
        event.reverse();
        wire.insert(1, wire[0].clone());
        assert_eq!(rig.receive(&wire), event);
    }
}

#[test]
fn missing_or_overlapping_fragments_are_refused() {
    for mut source in [false, true].map(fragmented) {
        let mut rig = steady(&mut source);
        let wire = rig.sign(&source.event());
        assert_refused_in_the_end(&mut rig, &wire[..wire.len() - 1], Reason::Incomplete);

        // The same datagram cut in another way, so that the lengths add up in spite of a hole.
        let mut finer = source.framed(Framing { fragment: Some(24), ..source.framing });
        let mut wire = rig.sign(&source.event());
        let finer = finer.event();
        wire.insert(1, finer[0].clone());
        rig.refused.clear();
        rig.receive(&wire);
        rig.wait(ms(1001));
        assert_eq!(rig.delivered, NOTHING);
        assert!(rig.refused.contains(&Reason::Incomplete), "{:?}", rig.refused);
    }
}

#[test]
fn fragments_that_a_device_might_take_only_in_part_are_refused() {
    // The destination MAC address, the IPv4 checksum and the IPv6 hop limit.
    for (ipv6, at) in [(false, 5), (false, 24), (true, 5), (true, 21)] {
        let mut source = fragmented(ipv6);
        let mut rig = steady(&mut source);
        let mut wire = rig.sign(&source.event());
        wire.last_mut().unwrap()[at] ^= 32;
        assert_refused(&mut rig, &wire, Reason::Incomplete);
    }
}

#[test]
fn other_traffic_passes_both_halves_in_fragments_too() {
    let mut rig = steady(&mut goose());
    for fragment in [None, Some(48)] {
        let framing = Framing { fragment, ..Framing::default() };
        let mut frames = Source::new(Kind::RoutedSv, 1).framed(framing).event();
        // Another port, and a payload that is no session.
        frames[0][36] = 9;
        frames[0][42] = 9;
        assert_eq!(rig.send(&frames), frames);
    }
    let short = vec![vec![], vec![0xFF; 13], vec![0x08; 60]];
    assert_eq!(rig.send(&short), short);
}
