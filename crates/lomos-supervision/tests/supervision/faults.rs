//! Each fault raises one alarm in time, which names it and clears. Ordinary changes raise none.

use lomos_config::Stream;
use lomos_goose::{Kind, StreamId};
use lomos_sim::{Framing, Key, Source, ms};
use lomos_stream::{Construction, Mode, Reason, Signing};
use lomos_supervision::Role::{Publish, Subscribe};
use lomos_supervision::{Listed, Remark};

use crate::{Bay, KEY, listed, signing, trusting};

const OTHER_KEY: Key = Key::new(2);
const NONE: [&str; 0] = [];

fn relay() -> Source {
    Source::new(Kind::Goose, 1)
}

/// A bay in which a stream has run for three seconds and `phase` milliseconds.
fn running(source: &mut Source, phase: u64) -> Bay {
    let rate = (!matches!(source.kind, Kind::Goose | Kind::RoutedGoose)).then_some(1.0);
    let mut bay = Bay::new(&[Stream { rate, ..source.stream().into() }]);
    bay.wait(ms(phase));
    bay.heartbeats(source, 3);
    bay
}

#[test]
fn a_silent_device_and_a_dead_signer_are_told_apart_within_five_seconds() {
    for &kind in Kind::ALL {
        for (phase, is_cut) in
            [0, 300, 600, 950].into_iter().flat_map(|it| [(it, false), (it, true)])
        {
            let source = &mut Source::new(kind, 1);
            let mut bay = running(source, phase);
            let last_frame = bay.elapsed() - ms(1000);
            bay.is_cut = is_cut;
            if is_cut {
                bay.heartbeats(source, 8)
            } else {
                bay.wait(ms(8000))
            }
            let delay = bay.first_alarm_after(Subscribe, last_frame);
            assert!(delay <= ms(5000), "{kind} {phase} {is_cut}: {delay:?}");

            bay.is_cut = false;
            bay.wait(ms(900));
            bay.heartbeats(source, 5);
            let expected = [if is_cut { "signer-silent" } else { "silent" }, "-"];
            assert_eq!(bay.story(Subscribe), expected, "{kind} {phase}");
            assert_eq!(bay.story(Publish), if is_cut { &NONE[..] } else { &expected }, "{kind}");
        }
    }
}

#[test]
fn a_stream_that_never_comes_is_silent_by_its_rate_unless_it_may_be_idle() {
    let first_alarm = |kind, rate, is_idle| {
        let mut bay = Bay::new(&[Stream { rate, is_idle, ..Source::new(kind, 1).stream().into() }]);
        bay.wait(ms(40_000));
        assert_eq!(bay.story(Publish), bay.story(Subscribe));
        bay.changes.first().map(|(at, _, names)| (at.as_secs(), names[0]))
    };
    assert_eq!(first_alarm(Kind::Goose, Some(1.0), false), Some((3, "silent")));
    assert_eq!(first_alarm(Kind::Goose, Some(0.1), false), Some((30, "silent")));
    assert_eq!(first_alarm(Kind::Goose, None, false), Some((12, "silent")));
    assert_eq!(first_alarm(Kind::Sv, None, false), Some((3, "silent")));
    assert_eq!(first_alarm(Kind::Synchrophasor, None, false), Some((3, "silent")));
    assert_eq!(first_alarm(Kind::Sv, None, true), None);
}

#[test]
fn a_dead_signer_shows_long_before_a_slow_heartbeat_is_due() {
    let mut bay = Bay::new(&[Stream { rate: Some(0.02), ..relay().stream().into() }]);
    bay.wait(ms(10_000));
    bay.is_cut = true;
    bay.wait(ms(4000));
    assert_eq!(bay.story(Subscribe), ["signer-silent"]);
}

#[test]
fn a_wrong_key_is_named_and_so_is_its_revocation() {
    let source = &mut relay();
    let mut bay = running(source, 0);
    let changed = bay.elapsed();
    let config = signing(OTHER_KEY, &listed(source), Signing::default());
    bay.rig.signer(|publisher, now, sink| publisher.reconfigure(config, now, sink).unwrap());
    bay.heartbeats(source, 20);
    assert!(bay.first_alarm_after(Subscribe, changed) <= ms(5000));
    assert!(bay.message(Subscribe).ends_with("key 0202020202020202, which is not listed for it"));

    bay.config.revoked.insert(OTHER_KEY.id());
    bay.supervisor.configure(&bay.config, bay.rig.now);
    bay.heartbeats(source, 1);
    assert!(bay.message(Subscribe).ends_with("which is revoked"));

    let config = trusting(&[OTHER_KEY], &listed(source), Mode::Enforce);
    bay.rig.verifier(|subscriber, now, sink| subscriber.reconfigure(config, now, sink).unwrap());
    bay.heartbeats(source, 6);
    assert_eq!(bay.story(Subscribe), ["refused", "-"]);
    assert_eq!(bay.remarks, []);
}

#[test]
fn unsigned_frames_are_an_outage_when_enforced_and_none_when_monitored() {
    for (mode, expected) in
        [(Mode::Enforce, &["refused"][..]), (Mode::Monitor, &[]), (Mode::Pass, &[])]
    {
        let source = &mut relay();
        let mut bay = Bay::new(&listed(source));
        let config = trusting(&[KEY], &listed(source), mode);
        bay.rig
            .verifier(|subscriber, now, sink| subscriber.reconfigure(config, now, sink).unwrap());
        bay.is_cut = true;
        for _ in 0..20 {
            bay.rig.receive(&source.repeat());
            bay.wait(ms(1000));
        }
        assert_eq!(bay.story(Subscribe), expected, "{mode}");
        bay.wait(ms(20_000));
        let stopped = if mode == Mode::Enforce { "signer-silent" } else { "silent" };
        assert_eq!(bay.in_force[Subscribe as usize], [stopped], "{mode}");
    }
}

#[test]
fn forgeries_beside_a_healthy_stream_are_an_event_a_minute_and_no_alarm() {
    let source = &mut relay();
    let mut bay = running(source, 0);
    for _ in 0..90 {
        bay.rig.receive(&source.forger().event());
        bay.heartbeats(source, 1);
    }
    assert_eq!(bay.changes, []);
    let counts = bay.remarks.iter().map(|remark| match remark {
        (Subscribe, Remark::Forgeries { count, reason: Reason::Unsigned }) => *count,
        other => panic!("{other:?}"),
    });
    assert_eq!(counts.collect::<Vec<_>>(), [2, 60]);
}

#[test]
fn loss_that_goes_on_is_an_alarm_on_its_own_side_of_the_signer() {
    for role in [Publish, Subscribe] {
        let source = &mut Source::new(Kind::Sv, 1);
        let mut bay = Bay::new(&listed(source));
        let mut run = |bay: &mut Bay, seconds: u32, lost_every: u32| {
            for number in 1..=50 * seconds {
                let frames = source.repeat();
                match role {
                    _ if number % lost_every != 5 => bay.send(&frames),
                    Publish => {}
                    Subscribe => _ = bay.rig.sign(&frames),
                }
                bay.wait(ms(20));
            }
        };
        run(&mut bay, 15, u32::MAX);
        assert_eq!(bay.changes, [], "one gap is no alarm");
        assert!(
            matches!(bay.remarks[..], [(of, Remark::Missed { count: 1, gap })] if of == role && gap.smp_cnt == Some(6))
        );
        run(&mut bay, 10, 10);
        assert!(bay.first_alarm_after(role, ms(15_000)) <= ms(5000));
        run(&mut bay, 15, 1);
        assert_eq!(bay.story(role), ["lossy", "-"]);
        assert_eq!(bay.changes.len(), 2);
    }
}

#[test]
fn a_stream_on_the_wrong_port_is_named_at_once_but_an_echo_of_a_healthy_one_is_not() {
    for (role, other, is_healthy) in
        [(Subscribe, Publish, false), (Publish, Subscribe, false), (Publish, Subscribe, true)]
    {
        let source = &mut relay();
        let mut bay = if is_healthy { running(source, 0) } else { Bay::new(&listed(source)) };
        let mut one_box = bay.config.clone();
        if role == Publish {
            one_box.subscribe.clear()
        } else {
            one_box.publish.clear()
        }
        bay.sightings.set_listed(Listed::of(&one_box));
        bay.sightings.note(other, &source.stream(), &source.clone().repeat()[0], bay.rig.now);
        bay.wait(ms(500));
        assert_eq!(bay.story(role), if is_healthy { &NONE[..] } else { &["wrong-port"] });
        bay.heartbeats(source, 8);
        assert_eq!(bay.in_force[role as usize], NONE);
    }
}

#[test]
fn a_misspelt_stream_is_named_but_no_likeness_alarms_a_stream_that_may_yet_come() {
    for (name, is_cut, early, late) in [
        ("P1PROT/LLN0$GO$trip", true, &["misnamed"][..], "misnamed"),
        ("P1PROT/LLN0$GO$trip", false, &[], "misnamed"),
        ("P2PROT/LLN0$GO$Trip", false, &[], "silent"),
    ] {
        let meant = relay().stream();
        let seen = StreamId::new(meant.kind(), meant.destination(), meant.appid(), name.as_bytes());
        let mut bay = Bay::new(&listed(&relay()));
        bay.is_cut = is_cut;
        bay.sightings.note(Subscribe, &seen.unwrap(), &[2; 60], bay.rig.now);
        bay.wait(ms(5000));
        assert_eq!(bay.story(Subscribe), early);
        bay.wait(ms(10_000));
        assert_eq!(bay.story(Subscribe), [late]);
        assert!(bay.message(Subscribe).contains(&format!("{name} comes from 02-02-02-02-02-02")));
    }
}

#[test]
fn a_frame_from_the_network_does_not_make_an_idle_or_a_stopped_device_look_swapped() {
    for is_idle in [true, false] {
        let source = &mut relay();
        let mut bay = Bay::new(&[Stream { is_idle, ..source.stream().into() }]);
        bay.heartbeats(source, usize::from(!is_idle));
        bay.config.subscribe.clear();
        bay.sightings.set_listed(Listed::of(&bay.config));
        bay.sightings.note(Subscribe, &source.stream(), &[2; 60], bay.rig.now);
        bay.sightings.note_unreadable(Publish, &[3; 60], Reason::Malformed, true, bay.rig.now);
        bay.wait(ms(5000));
        assert_eq!(bay.story(Publish), if is_idle { &NONE[..] } else { &["silent"] });
        let clues = "by the other port) (frames that cannot be read come from 03-03-03-03-03-03)";
        assert!(is_idle || bay.message(Publish).contains(clues));
    }
}

#[test]
fn a_forged_time_allowed_to_live_does_not_put_a_monitored_streams_alarm_off() {
    let source = &mut relay();
    let mut bay = running(source, 0);
    let config = trusting(&[KEY], &listed(source), Mode::Monitor);
    bay.rig.verifier(|subscriber, now, sink| subscriber.reconfigure(config, now, sink).unwrap());
    let mut forged = source.forger().event().remove(0);
    let field = forged.windows(4).position(|bytes| bytes == [0x81, 2, 0x07, 0xD0]).unwrap();
    forged[field + 2] = 0x7F;
    assert_eq!(bay.rig.receive(&[forged]).len(), 1);
    bay.wait(ms(5000));
    assert_eq!(bay.story(Subscribe), ["silent"]);
}

#[test]
fn twins_reloads_a_new_key_and_restarts_raise_nothing() {
    let source = &mut relay().framed(Framing { prp: true, ..Framing::default() });
    let streams = listed(source);
    let mut bay = running(source, 0);
    let mut with_twins = |bay: &mut Bay| {
        for _ in 0..5 {
            let wire = bay.rig.sign(&source.repeat());
            bay.rig.receive(&[&wire[..], &wire].concat());
            bay.wait(ms(1000));
        }
    };
    let trust = |bay: &mut Bay, keys: &[Key], mode| {
        let config = trusting(keys, &streams, mode);
        bay.rig.verifier(|it, now, sink| it.reconfigure(config, now, sink).unwrap());
        bay.supervisor.configure(&bay.config, bay.rig.now);
    };
    for mode in [Mode::Pass, Mode::Monitor, Mode::Enforce] {
        trust(&mut bay, &[KEY, OTHER_KEY], mode);
        with_twins(&mut bay);
    }
    for &construction in Construction::ALL {
        let mut how = Signing::default();
        how.construction = construction;
        let config = signing(OTHER_KEY, &streams, how);
        bay.rig.signer(|it, now, sink| it.reconfigure(config, now, sink).unwrap());
        with_twins(&mut bay);
        trust(&mut bay, &[OTHER_KEY], Mode::Enforce);
    }
    let mut dice = lomos_sim::Dice::new(7);
    bay.rig.signer(|it, now, sink| it.restart(now, &mut dice.0, sink).unwrap());
    with_twins(&mut bay);
    bay.rig.verifier(|it, now, sink| it.restart(now, &mut dice.0, sink).unwrap());
    bay.wait(ms(50));
    with_twins(&mut bay);
    assert!(bay.rig.refused.contains(&Reason::Duplicate));
    assert_eq!((bay.changes, bay.remarks), (vec![], vec![]));
}
