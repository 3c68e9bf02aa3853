//! G10: trips first. An overload costs samples, and a flood of forged trips does not stop them.

use std::time::Duration;

use crate::*;

/// What one message costs a frame thread here: two SV streams nearly fill it.
const COST: Duration = us(100);
const SAMPLE_INTERVAL: Duration = us(208);

fn sv(number: u16) -> Source {
    Source::new(Kind::Sv, number)
}

/// Each of `streams` sends `count` samples, and `each_tick` runs beside them. Returns the first
/// stream's last sample, and when it was sent.
fn play(
    world: &mut World,
    streams: &mut [Source],
    count: usize,
    mut each_tick: impl FnMut(&mut World, usize),
) -> (usize, Duration) {
    let mut last = (0, world.now());
    for tick in 0..count {
        streams.iter_mut().rev().for_each(|it| last = (world.publish(0, it, true), world.now()));
        each_tick(world, tick);
        world.run_for(SAMPLE_INTERVAL);
    }
    last
}

/// Plays samples with a trip after every tenth, and checks that each trip waits for at most two other
/// messages in each box.
#[track_caller]
fn assert_trips_come_first(world: &mut World, sources: &mut [Source], count: usize) {
    let (relay, units) = sources.split_first_mut().unwrap();
    let mut trips = Vec::new();
    play(world, units, count, |world, tick| {
        if tick % 10 == 0 {
            trips.push((world.publish(0, relay, true), world.now()));
        }
    });
    world.run_for(ms(1));
    for (trip, sent) in trips {
        let delay = world.delivered(0, trip).map(|at| at - sent);
        assert!(delay.is_some_and(|delay| delay <= us(100) + 4 * COST), "a trip took {delay:?}");
    }
}

#[test]
fn an_overload_costs_samples_and_an_alarm_and_no_trip() {
    let mut sources = [goose(), sv(1), sv(2), sv(3), sv(4)];
    let mut world = queueing_world(&mut sources);
    world.pace.message = COST;
    assert_trips_come_first(&mut world, &mut sources, 2500);
    assert!(alarms(&mut world)[0].contains(&Alarm::Shed));

    // Without shedding, the backlog would now last for a second.
    let (sample, sent) = play(&mut world, &mut sources[1..2], 1000, |_, _| {});
    world.run_for(ms(1));
    assert!(world.delivered(0, sample).is_some_and(|at| at - sent < ms(1)));
}

#[test]
fn samples_that_waited_for_a_tree_leave_one_at_a_time() {
    let mut sources = [goose(), sv(1)];
    let mut world = queueing_world(&mut sources);
    world.pace.message = COST;
    world.pace.build = ms(60);
    let (relay, units) = sources.split_first_mut().unwrap();
    // Use the reserve up, so that samples wait for each tree.
    (0..700).for_each(|_| _ = world.publish(0, &mut units[0], true));
    world.run_for(ms(50));
    world.publish(0, relay, true);
    assert_trips_come_first(&mut world, &mut sources, 1000);
}

#[test]
fn samples_that_were_held_for_an_anchor_are_judged_one_at_a_time_and_in_order() {
    let mut source = sv(1);
    let (publisher, subscriber) = queueing(KEY, &[source.clone()]);
    let mut rig = Rig::new(publisher, subscriber);
    rig.wait_cut(ms(20));
    let samples: Frames = (0..50).flat_map(|_| source.event()).collect();
    let wire = rig.sign(&samples);
    assert_eq!(rig.receive(&wire[..wire.len() - 1]), NOTHING);
    rig.wait(ms(150));
    assert_eq!((rig.delivered.len(), status(&rig).held), (0, 49));

    rig.verifier(|subscriber, now, sink| subscriber.catch_up(now, sink));
    assert!(rig.subscriber.is_behind() && rig.delivered == samples[..1]);
    rig.receive(&wire[wire.len() - 1..]);
    assert_eq!(rig.delivered, samples);
}

#[test]
fn a_flood_of_forged_trips_does_not_stop_samples() {
    let mut sources = [goose(), sv(1)];
    let mut world = queueing_world(&mut sources);
    world.publish(0, &mut sources[0], true);
    let forgery = spoilt(Part::Message.among(world.recorded()).last().unwrap());
    world.pace.message = us(20);
    // Twice as many as the verifier can check.
    let flood = |world: &mut World, _| (0..20).for_each(|_| world.inject(&forgery));
    let (sample, _) = play(&mut world, &mut sources[1..], 200, flood);
    world.run_for(ms(1));
    assert!(world.delivered(0, sample).is_some());
}

#[test]
fn a_late_sample_is_shed_unhashed_and_shares_the_fate_of_its_detached_proof() {
    let mut source = Source::new(Kind::RoutedSv, 1);
    let mut rig = steady(&mut source);
    reconfigure(&mut rig, queueing(KEY, &[source.clone()]).1);
    for (waits, refused) in [([100, 99], vec![Reason::Shed]), ([99, 100], vec![])] {
        let event = source.event();
        let mut wire = rig.sign(&event);
        // Hashing this would show as a bad record.
        wire[0] = if refused.is_empty() { wire[0].clone() } else { spoilt(&wire[0]) };
        for (frame, waited) in wire.iter().zip(waits) {
            let arrived = Instant::from_nanos(rig.now.as_nanos() - waited * 1_000_000);
            rig.verifier(|half, now, sink| half.handle_arrived(frame, 0, arrived, now, sink));
        }
        assert_eq!(rig.delivered == event, refused.is_empty());
        assert_eq!(std::mem::take(&mut rig.refused), refused);
    }
    assert_eq!((status(&rig).counts.bad_records, rig.alarms), (0, vec![Alarm::Shed]));
}

#[test]
fn trees_for_trips_are_built_first_and_never_wait_for_those_of_samples() {
    let sources = [sv(1), sv(2), sv(3), Source::new(Kind::RoutedGoose, 1)];
    let mut rig = Rig::new(queueing(KEY, &sources[..3]).0, Default::default());
    let now = rig.now;
    let jobs = |rig: &mut Rig| -> Vec<Class> {
        std::iter::from_fn(|| rig.publisher.next_job(now)).map(|job| job.class()).collect()
    };
    assert_eq!(jobs(&mut rig), [Class::Sample; 2]);
    rig.publisher.reconfigure(queueing(KEY, &sources).0, now, &mut |_| {}).unwrap();
    assert_eq!(jobs(&mut rig), [Class::Trip]);

    let mut rig = Rig::new(publisher_config(KEY, &sources), Default::default());
    assert_eq!(jobs(&mut rig), [Class::Trip, Class::Sample]);
}

#[test]
fn a_trips_setup_is_checked_before_those_of_samples() {
    let mut sources: Vec<_> = (1..=10).map(sv).chain([goose()]).collect();
    let (publisher, mut subscriber) = queueing(KEY, &sources);
    subscriber.freshness = Freshness::OneWay;
    let mut rig = Rig::new(publisher, subscriber);
    rig.checks_wait = true;
    let mut setups = rig.wait_cut(ms(0));
    setups.sort_by_key(|frame| std::cmp::Reverse(frame[3]));
    rig.receive(&setups);
    let trip = sources[10].event();
    assert_eq!(rig.send(&trip), NOTHING);
    rig.verifier(|subscriber, now, sink| {
        let mut job = subscriber.next_job().unwrap();
        job.run();
        subscriber.finish(job, now, sink);
    });
    assert_eq!(rig.delivered, trip);
}

#[test]
fn a_trips_records_leave_as_trips_but_not_what_a_challenge_draws() {
    let mut source = Source::new(Kind::RoutedGoose, 1);
    let mut rig = steady(&mut source);
    let classes = |rig: &mut Rig, act: &dyn Fn(&mut Publisher, Instant, &mut Sink<'_>)| {
        let mut seen = Vec::new();
        let sink = &mut |output: Output<'_>| {
            if let Output::Record { frame, class, .. } = output {
                seen.push((Part::of(frame), class));
            }
        };
        act(&mut rig.publisher, rig.now, sink);
        rig.publisher.run_jobs(rig.now, &mut rig.dice.0, sink);
        seen.dedup();
        seen
    };
    let event = source.event();
    let of_trip = classes(&mut rig, &|half, now, sink| half.handle(&event[0], now, sink));
    assert_eq!(of_trip, [(Part::Proof, Class::Trip)]);

    restart_verifier(&mut rig);
    let challenges = rig.challenges.clone();
    let drawn = classes(&mut rig, &|half, _, _| challenges.iter().for_each(|it| half.hear(it)));
    assert_eq!(drawn, [(Part::Answer, Class::Sample), (Part::Setup, Class::Sample)]);

    rig.now = rig.now + secs(1);
    let repeated = classes(&mut rig, &|half, now, sink| half.tick(now, sink));
    assert_eq!(repeated, [(Part::Setup, Class::Trip)]);
}

#[test]
fn setups_do_not_overtake_the_answer_that_names_their_run() {
    let mut source = [goose()];
    let mut world = queueing_world(&mut source);
    let earlier = world.recorded().len();
    world.kill_verifier(0);
    world.start_verifier(0);
    // The answer and its setups are then all in the queues at once.
    world.stall_verifier(0, ms(5));
    world.run_for(ms(20));
    // Setups that came first would be discarded, and asked for again.
    assert_eq!(Part::Challenge.among(&world.recorded()[earlier..]).len(), 1);
    let trip = world.publish(0, &mut source[0], true);
    world.run_for(ms(1));
    assert!(world.delivered(0, trip).is_some());
}

#[test]
fn fragments_keep_the_class_of_their_first() {
    let in_fragments = Framing { fragment: Some(48), ..Framing::default() };
    let mut unrelated = Source::new(Kind::RoutedGoose, 3).framed(in_fragments).event();
    unrelated[0][42] = 0;
    let packets = [
        (Source::new(Kind::RoutedGoose, 1).framed(in_fragments).event(), Class::Trip),
        (Source::new(Kind::RoutedSv, 2).framed(in_fragments).event(), Class::Sample),
        (unrelated, Class::Bulk),
    ];
    let mut sorter = Sorter::default();
    for index in 0..3 {
        for (fragments, class) in &packets {
            assert_eq!(sorter.sort(&fragments[index], &Ports::default()), *class);
        }
    }
}

#[test]
fn an_answer_to_many_streams_leaves_one_stream_at_a_time() {
    let sources: Vec<_> = (0..5).map(|number| Source::new(Kind::Goose, number)).collect();
    let (publisher, subscriber) = queueing(KEY, &sources);
    let mut rig = Rig::new(publisher, subscriber);
    rig.wait_cut(ms(1));
    rig.challenges.iter().for_each(|challenge| rig.publisher.hear(challenge));
    let mut answers = |act: &dyn Fn(&mut Publisher, Instant, &mut Sink<'_>)| {
        let mut count = 0;
        act(&mut rig.publisher, rig.now, &mut |output| {
            let Output::Record { frame, .. } = output else { return };
            count += usize::from(Part::of(frame) == Part::Answer);
        });
        count
    };
    assert_eq!(answers(&|half, now, sink| half.run_jobs(now, &mut Dice::new(2).0, sink)), 0);
    assert_eq!([(); 6].map(|()| answers(&Publisher::catch_up)), [1, 1, 1, 1, 1, 0]);
}

#[test]
fn what_only_looks_like_a_trip_is_forwarded_as_bulk() {
    let mut junk = Source::new(Kind::RoutedGoose, 1).event().remove(0);
    // Another port, and no session header after its first three bytes.
    junk[37] = 99;
    junk[46] = 0;
    let mut rig = cold(&goose());
    let mut classes = Vec::new();
    let sink = &mut |output: Output<'_>| {
        if let Output::Forward { class, .. } = output {
            classes.push(class);
        }
    };
    rig.publisher.handle(&junk, rig.now, sink);
    rig.subscriber.handle(&junk, rig.now, sink);
    assert_eq!(classes, [Class::Bulk; 2]);
}

#[test]
fn a_running_stream_gets_its_trees_ahead_of_streams_that_have_stopped() {
    let mut sources: Vec<_> = (0..20).map(sv).collect();
    let mut world = World::new(1);
    world.pace.build = ms(10);
    world.add_signer(queueing(KEY, &sources).0);
    play(&mut world, &mut sources[..1], 1000, |_, _| {});
    world.signer(0, |half, now, _| assert!(half.streams(now).next().unwrap().spares >= 3));
}
