//! G7: who may speak for what, the modes, and changing them.

use crate::*;

fn in_mode(mode: Mode, source: &Source) -> SubscriberConfig {
    let mut config = trusting(&[KEY], source);
    config.streams.values_mut().for_each(|trust| trust.mode = mode);
    config
}

#[test]
fn a_key_speaks_only_for_its_own_streams() {
    let mut victim = Source::new(Kind::Goose, 2);
    let mut own = goose();
    let mut rig = steady_with(&mut own, |_, config| {
        config.streams.extend(trusting(&[OTHER_KEY], &victim).streams);
    });
    let config = publisher_config(KEY, &[own.clone(), victim.clone()]);
    rig.signer(|publisher, now, sink| publisher.reconfigure(config, now, sink).unwrap());
    let wire = rig.sign(&victim.event());
    assert_refused_in_the_end(&mut rig, &wire, Reason::UntrustedKey);
    assert_refused(&mut rig, &Source::new(Kind::Goose, 3).event(), Reason::Unlisted);
    assert_flows(&mut rig, &mut own);
}

#[test]
fn an_ambiguous_frame_needs_one_key_for_all_that_it_names() {
    for &kind in Kind::ALL {
        let mut source = Source::new(kind, 1);
        let mut rig = steady(&mut source);
        source.also_names = Some(2);
        let wire = rig.sign(&source.event());
        assert_refused_in_the_end(&mut rig, &wire, Reason::Ambiguous);
        reconfigure(&mut rig, subscriber_config(&[KEY], &[source.clone(), Source::new(kind, 2)]));
        assert_flows(&mut rig, &mut source);
    }
}

#[test]
fn a_stream_that_passes_is_no_cover_for_one_that_is_enforced() {
    let mut source = goose();
    let mut rig = Rig::new(signing(KEY, &source), in_mode(Mode::Pass, &source));
    let plain = source.event();
    assert_eq!(rig.receive(&plain), plain);
    source.also_names = Some(2);
    assert_refused_in_the_end(&mut rig, &source.event(), Reason::Unsigned);
}

#[test]
fn every_dialect_of_a_session_is_signed_and_cannot_be_forged() {
    for mut source in Source::in_dialects() {
        let mut rig = steady(&mut source);
        assert_flows(&mut rig, &mut source);
        assert_refused_in_the_end(&mut rig, &source.forger().event(), Reason::Unsigned);
    }
}

#[test]
fn encrypting_a_forgery_or_not_is_no_way_around_an_enforced_stream() {
    let plain = Source::new(Kind::RoutedGoose, 1);
    let encrypted = Source::new(Kind::RoutedSv, 1).speaking(Dialect::Encrypted);
    for (enforced, mut other) in [(&plain, encrypted.clone()), (&encrypted, plain.clone())] {
        let mut config = in_mode(Mode::Enforce, enforced);
        config.unlisted.mode = Mode::Pass;
        let mut rig = Rig::new(signing(KEY, enforced), config.clone());
        assert_refused(&mut rig, &other.event(), Reason::Unlisted);

        let elsewhere = other.framed(Framing { unicast: true, ..other.framing }).event();
        assert_eq!(rig.receive(&elsewhere), elsewhere);
        config.streams.extend(in_mode(Mode::Pass, &other).streams);
        reconfigure(&mut rig, config);
        let listed = other.event();
        let is_still_enforced = other.stream().is_encrypted();
        assert_eq!(rig.receive(&listed).is_empty(), is_still_enforced);
    }
}

#[test]
fn a_key_for_unlisted_streams_cannot_encrypt_its_way_into_a_listed_one() {
    let listed = Source::new(Kind::RoutedGoose, 1);
    let mut encrypted = listed.speaking(Dialect::Encrypted);
    let mut config = trusting(&[OTHER_KEY], &listed);
    config.unlisted = trusting(&[KEY], &encrypted).streams.pop_first().unwrap().1;
    let mut rig = Rig::new(signing(KEY, &encrypted), config);
    let wire = rig.sign(&encrypted.event());
    assert_refused(&mut rig, &wire, Reason::Unlisted);
}

#[test]
fn a_tunnelled_payload_is_refused_for_a_reason_of_its_own() {
    let mut source = Source::new(Kind::RoutedGoose, 1);
    let mut rig = steady(&mut source);
    let mut tunnelled = source.event();
    tunnelled[0][74] = 0x83;
    assert_refused(&mut rig, &tunnelled, Reason::Unsupported);
}

#[test]
fn a_further_name_needs_no_state_of_its_own() {
    let mut source = Source::new(Kind::Sv, 1);
    let mut config = trusting(&[KEY], &source);
    let mut other_name = trusting(&[KEY], &Source::new(Kind::Sv, 2)).streams;
    other_name.values_mut().for_each(|trust| trust.is_other_name = true);
    config.streams.extend(other_name);
    let mut rig = Rig::new(signing(KEY, &source), config);
    source.also_names = Some(2);
    rig.settle(std::slice::from_mut(&mut source));
    assert_flows(&mut rig, &mut source);
    assert_eq!(rig.subscriber.streams(rig.now).count(), 1);
}

#[test]
fn a_malformed_frame_is_treated_as_the_strictest_stream_is() {
    let mut source = goose();
    let cut = [source.event()[0][..60].to_vec()];
    let mut config = in_mode(Mode::Enforce, &source);
    config.unlisted.mode = Mode::Pass;
    let mut rig = Rig::new(signing(KEY, &source), config.clone());
    assert_refused(&mut rig, &cut, Reason::Malformed);
    config.streams.clear();
    reconfigure(&mut rig, config);
    assert_eq!(rig.receive(&cut), cut);
}

#[test]
fn a_roll_out_from_pass_to_enforce_loses_and_repeats_nothing() {
    let mut source = goose();
    let mut rig = Rig::new(publisher_config(KEY, &[]), in_mode(Mode::Pass, &source));
    let mut published = Vec::new();
    for stage in 0..4 {
        match stage {
            1 => reconfigure(&mut rig, in_mode(Mode::Monitor, &source)),
            2 => {
                let config = signing(KEY, &source);
                rig.signer(|publisher, now, sink| {
                    publisher.reconfigure(config, now, sink).unwrap()
                });
            }
            3 => reconfigure(&mut rig, in_mode(Mode::Enforce, &source)),
            _ => {}
        }
        for _ in 0..5 {
            published.extend(source.event());
            rig.send(&published[published.len() - 1..]);
            rig.wait(ms(60));
        }
    }
    rig.wait(secs(1));
    assert!(rig.delivered == published);
    let counts = rig.subscriber.counts();
    assert_eq!((counts.passed, counts.monitored, counts.proved()), (5, 5, 10));
}

#[test]
fn monitor_and_pass_deliver_a_forgery_without_its_proof() {
    for (mode, refused) in [(Mode::Monitor, vec![Reason::BadProof]), (Mode::Pass, vec![])] {
        let mut source = goose();
        let mut rig = steady(&mut source);
        let event = source.event();
        reconfigure(&mut rig, in_mode(mode, &source));
        let wire = rig.sign(&event);
        assert_eq!((rig.receive(&[spoilt(&wire[0])]), rig.refused), (event, refused));
    }
}

#[test]
fn a_key_is_rotated_and_the_old_one_revoked_without_loss() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let mut published = Vec::new();
    for step in 0..60 {
        match step {
            10 => reconfigure(&mut rig, trusting(&[KEY, OTHER_KEY], &source)),
            20 => {
                let config = signing(OTHER_KEY, &source);
                rig.signer(|publisher, now, sink| {
                    publisher.reconfigure(config, now, sink).unwrap()
                });
            }
            40 => reconfigure(&mut rig, trusting(&[OTHER_KEY], &source)),
            _ => {}
        }
        published.extend(if step % 7 == 0 { source.event() } else { source.repeat() });
        rig.send(&published[step..]);
        rig.wait(ms(20));
    }
    assert_eq!(rig.refused, []);
    assert!(rig.delivered == published);
    assert_eq!(status(&rig).key, Some(OTHER_KEY.id()));
}

#[test]
fn a_revoked_key_stops_at_once_with_its_pending_checks() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let setup = rig.wait_cut(secs(1)).remove(0);
    rig.checks_wait = true;
    rig.receive(&[renumbered(&setup, &source, 1000)]);
    reconfigure(&mut rig, trusting(&[OTHER_KEY], &source));
    assert!(rig.subscriber.next_job().is_none());
    let wire = rig.sign(&source.event());
    assert_refused(&mut rig, &wire, Reason::UntrustedKey);
}

#[test]
fn trusting_a_key_again_allows_no_replay() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let wire = rig.sign(&source.event());
    assert_eq!(rig.receive(&wire).len(), 1);
    rig.wait(ms(1));
    reconfigure(&mut rig, trusting(&[], &source));
    reconfigure(&mut rig, trusting(&[KEY], &source));
    assert_refused_in_the_end(&mut rig, &wire, Reason::BeforeStart);
    assert_flows(&mut rig, &mut source);
}

#[test]
fn test_mode_admits_only_simulated_frames_of_its_stream_for_its_time() {
    for kind in [Kind::Goose, Kind::Sv, Kind::RoutedGoose] {
        let mut source = Source::new(kind, 1);
        let mut rig = steady(&mut source);
        let mut test_set = source.forger();
        test_set.simulated = true;
        assert_refused_in_the_end(&mut rig, &test_set.event(), Reason::Unsigned);
        rig.verifier(|half, now, sink| {
            assert!(half.test_mode(&source.stream(), secs(3), now, sink))
        });
        assert_eq!(rig.alarms, [Alarm::TestMode]);

        let simulated = test_set.event();
        assert_eq!(rig.receive(&simulated), simulated);
        assert_flows(&mut rig, &mut source);
        assert_refused_in_the_end(&mut rig, &source.forger().event(), Reason::Unsigned);
        let mut ambiguous = test_set.clone();
        ambiguous.also_names = Some(2);
        assert_refused_in_the_end(&mut rig, &ambiguous.event(), Reason::Unsigned);
        rig.wait(secs(1));
        assert_refused_in_the_end(&mut rig, &test_set.event(), Reason::Unsigned);
    }
}
