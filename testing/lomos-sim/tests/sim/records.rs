//! Setups, their checks, fragments and detached proofs.

use crate::*;

/// Announcements of setups that the verifier does not know yet, and a frame that needs the first.
fn unknown_setups(rig: &mut Rig, source: &mut Source) -> (Frames, Frames) {
    let mut setups = Vec::new();
    for _ in 0..4 * 32 {
        setups.extend(Part::Setup.among(&rig.sign(&source.event())));
    }
    (setups, Part::Message.among(&rig.sign(&source.event())))
}

fn count_checks(rig: &mut Rig, frames: &[Vec<u8>]) -> usize {
    let mut checks = 0;
    for frame in frames {
        rig.verifier(|subscriber, now, sink| {
            subscriber.handle(frame, now, sink);
            while let Some(mut job) = subscriber.next_job() {
                checks += 1;
                job.run();
                subscriber.finish(job, now, sink);
            }
        });
    }
    checks
}

#[test]
fn a_setup_with_a_wrong_signature_counts_for_nothing() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let (setups, frame) = unknown_setups(&mut rig, &mut source);
    rig.receive(&frame);
    assert_eq!(rig.receive(&[spoilt(&setups[0])]), NOTHING);
    assert_eq!(rig.receive(&setups[..1]).len(), 1);
}

#[test]
fn known_and_superseded_setups_get_no_check() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let known = rig.wait_cut(secs(1));
    let superseded = renumbered(&known[0], &source, 0);
    assert_eq!(count_checks(&mut rig, &[&known[..], &[spoilt(&known[0])]].concat()), 0);
    (0..300).for_each(|_| assert_flows(&mut rig, &mut source));
    assert_eq!(count_checks(&mut rig, &[known[0].clone(), superseded]), 0);
}

#[test]
fn a_setup_of_another_run_only_prompts_a_challenge() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let of_this_run = rig.sign(&source.event());
    let setups = restart_signer(&mut rig);
    assert_ne!(Part::Setup.among(&setups), NOTHING);
    assert_eq!((count_checks(&mut rig, &setups), rig.challenges.len()), (0, 1));
    assert_eq!(rig.receive(&of_this_run).len(), 1);
}

#[test]
fn only_the_eight_highest_setups_are_kept() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    for _ in 0..4 {
        let (setups, _) = unknown_setups(&mut rig, &mut source);
        rig.receive(&setups);
    }
    assert_eq!(status(&rig).spares, 8);
    assert_flows(&mut rig, &mut source);
}

#[test]
fn forged_setups_are_checked_at_a_bounded_rate() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let setup = rig.wait_cut(secs(1)).remove(0);
    let mut checks = 0;
    for number in 1000..2000 {
        checks += count_checks(&mut rig, &[renumbered(&setup, &source, number)]);
        rig.wait(ms(1));
    }
    assert_eq!(checks, 16 + 19);
}

#[test]
fn a_setup_is_announced_four_times_before_use_and_then_every_second() {
    let mut source = Source::new(Kind::Sv, 1);
    let mut rig = cold(&source);
    let wire = rig.sign(&source.event());
    let before_use: Vec<_> =
        wire.iter().take_while(|frame| Part::of(frame) == Part::Setup).collect();
    assert_eq!(before_use, [&wire[0]; 4]);
    rig.wait_cut(ms(500));
    assert_eq!(rig.wait_cut(secs(3)), vec![wire[0].clone(); 3]);
}

#[test]
fn records_go_in_the_vlan_of_their_stream() {
    let mut source = goose().framed(Framing { vlan_tags: 1, ..Framing::default() });
    let mut rig = steady_with(&mut source, detached);
    let event = source.event();
    let wire = rig.sign(&event);
    rig.receive(&wire);
    let records =
        [&wire[..1], &rig.wait_cut(secs(30)), &rig.challenges.clone(), &rig.answer()].concat();
    for part in [Part::Proof, Part::Setup, Part::Challenge, Part::Answer] {
        assert_eq!(part.among(&records)[0][12..18], [&event[0][12..16], &[0x88, 0xB5]].concat());
    }
}

#[test]
fn a_forged_fragment_does_not_spoil_a_record() {
    let mut source = goose();
    let mut rig =
        steady_with(&mut source, |signing, _| signing.construction = Construction::TriLeaf);
    let event = source.event();
    let mut wire = rig.sign(&event);
    assert_eq!(Part::Fragment.among(&wire).len(), 5);
    let forged = vec![spoilt(&wire[0])];
    wire.reverse();
    assert_eq!(rig.receive(&[forged, wire].concat()), event);
}

#[test]
fn long_signatures_cross_the_smallest_mtu() {
    let key = Key::long(1);
    let mut sources = [Source::new(Kind::RoutedGoose, 1), goose()];
    let mut config = publisher_config(key, &sources);
    config.network.mtu = 576;
    let mut rig = Rig::new(config, subscriber_config(&[key], &sources));
    rig.settle(&mut sources);
    let records = rig.wait_cut(secs(2));
    assert!(!Part::Fragment.among(&records).is_empty(), "no long setup was announced");
    assert!(records.iter().all(|frame| frame.len() <= 590));
    sources.iter_mut().for_each(|source| assert_flows(&mut rig, source));
}

#[test]
fn a_detached_proof_serves_one_frame_before_or_after_it() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, detached);
    for is_reversed in [false, true] {
        let repeat = source.repeat();
        let mut wire = rig.sign(&repeat);
        assert_eq!((claim(&wire).form, &wire[1..]), (Form::Winternitz, &repeat[..]));
        if is_reversed {
            wire.reverse();
        }
        assert_eq!(rig.receive(&[&wire[..1], &wire[..]].concat()), repeat);
        rig.delivered.clear();
        rig.receive(&wire);
        // A frame without a proof is held, in case one comes.
        rig.wait(ms(1001));
        assert_eq!(rig.delivered, NOTHING);
    }
}

#[test]
fn equal_frames_use_their_proofs_from_the_lowest() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, detached);
    let twice = [(); 2].map(|()| source.clone().event()).concat();
    let wire = rig.sign(&twice);
    rig.receive(&Part::Proof.among(&wire));
    assert_eq!(rig.receive(&[&twice[..], &twice].concat()), twice);
}

#[test]
fn a_stored_proof_grows_stale() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, detached);
    let wire = rig.sign(&source.event());
    rig.receive(&wire[..1]);
    rig.wait(ms(1010));
    assert_refused_in_the_end(&mut rig, &wire[1..], Reason::Stale);
}

#[test]
fn a_forged_detached_proof_is_not_stored() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, detached);
    let wire = rig.sign(&source.event());
    assert_eq!(rig.receive(&[spoilt(&wire[0]), wire[1].clone()]), NOTHING);
    assert_eq!(rig.receive(&wire[..1]), wire[1..]);
}

#[test]
fn a_proof_of_another_version_is_refused_as_such() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let wire = rig.sign(&source.event());
    assert_refused(&mut rig, &[edited(&wire[0], |proof| proof[0] = 3)], Reason::Version);
}

#[test]
fn a_proof_holds_only_under_its_own_version_and_form() {
    for (construction, other_form) in [(Construction::Fast, 5), (Construction::Compact, 4)] {
        let mut source = goose();
        let mut rig = steady_with(&mut source, |signing, _| signing.construction = construction);
        let wire = rig.sign(&source.event());
        for (at, byte, reason) in [
            (0, 1, Reason::Malformed),
            (1, 3, Reason::Version),
            (1, 6, Reason::Version),
            (1, other_form, Reason::BadProof),
        ] {
            assert_refused(&mut rig, &[edited(&wire[0], |proof| proof[at] = byte)], reason);
        }
        assert_eq!(rig.receive(&wire).len(), 1);
    }
}

#[test]
fn no_altered_byte_of_format_2_is_delivered() {
    for construction in [Construction::Fast, Construction::Compact] {
        for &placement in Placement::ALL {
            let mut source = Source::new(Kind::Sv, 1);
            let mut rig = steady_with(&mut source, |signing, _| {
                signing.construction = construction;
                signing.placement = placement;
            });
            let sample = source.event();
            let wire = rig.sign(&sample);
            // A record's addresses only carry it, and nothing signs them.
            let first = if wire.len() == 1 { 0 } else { 12 };
            let mut device = Device::default();
            for at in first..wire[0].len() {
                let mut altered = wire.clone();
                altered[0][at] ^= 1 << (at % 8);
                let is_message = |frame: &Vec<u8>| device.receive(frame).is_some();
                let is_delivered = rig.receive(&altered).iter().any(is_message);
                assert!(!is_delivered, "{construction} {placement}: byte {at}");
            }
            assert_eq!(rig.receive(&wire), sample);
        }
    }
}
