//! G9: established streams under 20,000 forgeries a second, with slow signature checks.

use crate::*;

/// A forgery that is as close as can be to the last of the `seen` frames of its kind.
fn forgery(part: Part, seen: usize, source: &Source, world: &mut World) -> Option<Vec<u8>> {
    let genuine = world.recorded()[..seen].iter().rfind(|frame| Part::of(frame) == part)?.clone();
    let noise = world.dice.below(1 << 24) as u64 + 1;
    let is_ahead = world.dice.percent(50);
    Some(match part {
        Part::Setup => renumbered(&genuine, source, 1000 + noise),
        Part::Message if source.kind.is_routed() => source.forger().event().remove(0),
        // A setup that may be yet to come makes it wait, and prompts challenges.
        Part::Message if is_ahead => edited(&genuine, |proof| proof[20] = 1),
        _ => edited(&genuine, |bytes| {
            bytes
                .iter_mut()
                .rev()
                .zip(noise.to_le_bytes())
                .for_each(|(byte, noise)| *byte ^= noise);
        }),
    })
}

#[test]
fn an_established_stream_loses_nothing_to_a_flood() {
    for kind in [Kind::Goose, Kind::RoutedSv] {
        let mut world = World::new(1);
        let mut source = Source::new(kind, 1);
        world.pace.signature = ms(5);
        world.add_signer(signing(KEY, &source));
        world.add_verifier(trusting(&[KEY], &source), false);
        world.run_for(ms(200));
        world.publish(0, &mut source, true);
        world.run_for(ms(500));

        let proofs = if kind.is_routed() { Part::Proof } else { Part::Message };
        let parts = [Part::Message, proofs, Part::Setup, Part::Answer, Part::Challenge];
        let mut forgeries = Vec::new();
        let mut seen = world.recorded().len();
        for step in 0..1500 {
            if step % 10 == 0 {
                let twenty = parts.iter().cycle().take(20);
                forgeries =
                    twenty.map(|&part| forgery(part, seen, &source, &mut world).unwrap()).collect();
            }
            // The forger cannot outrun a frame that is still on its way.
            seen = world.recorded().len();
            forgeries.iter().for_each(|frame| world.inject(frame));
            let event = world.publish(0, &mut source, true);
            world.run_for(ms(1));
            assert!(world.delivered(0, event).is_some(), "{kind} event {step} was delayed or lost");
        }
    }
}

#[test]
fn forgeries_that_wait_for_the_next_setup_are_not_all_hashed_when_it_comes() {
    let mut source = Source::new(Kind::Sv, 1);
    let mut rig = steady(&mut source);
    // Use setups up unheard, until a frame needs one that the verifier lacks.
    let mut wire = Vec::new();
    let is_held = (0..2000).any(|_| {
        let is_setup = |frame: &Vec<u8>| Part::of(frame) == Part::Setup;
        let (setups, message): (Frames, _) =
            rig.sign(&source.event()).into_iter().partition(is_setup);
        wire.extend(setups);
        rig.receive(&message).is_empty()
    });
    assert!(is_held);
    let genuine = rig.sign(&source.event()).remove(0);
    rig.receive(&[vec![genuine.clone(); 10], vec![spoilt(&genuine); 1000]].concat());

    rig.now = rig.now + ms(1);
    rig.checks_wait = true;
    rig.receive(&wire);
    let event = source.event();
    assert_eq!(rig.send(&event), NOTHING);
    rig.checks_wait = false;
    rig.verifier(|_, _, _| {});
    let count = |reason| rig.refused.iter().filter(|&&refused| refused == reason).count();
    // Two are delivered, which allows 20 checks.
    assert_eq!([Reason::Replayed, Reason::BadProof, Reason::NoSetup].map(count), [9, 9, 991]);
    assert_eq!(rig.delivered.last(), event.last());
}

#[test]
fn forgeries_ahead_of_a_runs_first_frame_do_not_cost_that_frame() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    restart_signer(&mut rig);
    rig.wait_cut(ms(1));
    let event = source.event();
    let wire = rig.sign(&event);
    let message = wire.iter().find(|frame| Part::of(frame) == Part::Message).unwrap();
    rig.receive(&[vec![spoilt(message); 100], wire].concat());
    assert_eq!(status(&rig).held, 101);
    rig.now = rig.now + ms(1);
    rig.wait(ms(30));
    assert_eq!(rig.delivered, event);
}

#[test]
fn forged_challenges_draw_at_most_20_mbit_s_of_answers_and_setups() {
    let key = Key::long(1);
    let mut sources: Vec<_> = (0..16).map(|number| Source::new(Kind::Goose, number)).collect();
    let mut rig = Rig::new(publisher_config(key, &sources), subscriber_config(&[key], &sources));
    rig.wait_cut(ms(1));
    let challenges = rig.challenges.clone();
    assert_eq!(challenges.len(), 16);
    rig.settle(&mut sources);

    let mut second = || {
        let bytes = |_| {
            rig.challenges.clone_from(&challenges);
            [rig.answer(), rig.wait_cut(ms(10))].concat().concat().len()
        };
        (0..100).map(bytes).sum::<usize>()
    };
    let _ = second();
    let steady = second() + second();
    assert!((4_000_000..6_000_000).contains(&steady), "{steady} bytes in 2 s");
    sources.iter_mut().for_each(|source| assert_flows(&mut rig, source));

    // What the flood has left in the queue must not outlast a new verifier's challenges.
    restart_verifier(&mut rig);
    rig.wait(ms(350));
    let anchored = rig.subscriber.streams(rig.now).filter(|stream| stream.anchored.is_some());
    assert_eq!(anchored.count(), sources.len());
}

#[test]
fn invented_streams_do_not_evict_an_established_one() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, |_, config| {
        config.unlisted = config.streams.pop_first().unwrap().1;
    });
    for number in 2..3000 {
        rig.receive(&Source::new(Kind::Goose, number).event());
    }
    assert!(rig.subscriber.streams(rig.now).count() <= 1025);
    assert_flows(&mut rig, &mut source);
}
