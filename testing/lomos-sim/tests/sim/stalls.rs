//! G5: a frame's age counts from its arrival at the signing box, whichever box stands still.

use std::time::Duration;

use crate::*;

/// Gives the publisher frames that have waited in its queue, and returns what it sends.
fn sign_after(rig: &mut Rig, frames: &[Vec<u8>], waited: Duration) -> Frames {
    let arrived = rig.now;
    rig.now = rig.now + waited;
    rig.signer(|publisher, now, sink| {
        frames.iter().for_each(|frame| publisher.handle_arrived(frame, 0, arrived, now, sink));
    })
}

#[test]
fn a_trip_that_waits_out_a_stall_is_dropped_and_alarmed_and_the_others_arrive() {
    for (side, stall) in [World::stall_signer, World::stall_verifier].into_iter().enumerate() {
        let mut source = [goose()];
        let mut world = queueing_world(&mut source);
        let mut trip_then_wait = |world: &mut World, wait| {
            let trip = world.publish(0, &mut source[0], true);
            world.run_for(wait);
            trip
        };
        let before = trip_then_wait(&mut world, ms(10));
        stall(&mut world, 0, secs(3));
        let during = trip_then_wait(&mut world, ms(2900));
        let near_the_end = trip_then_wait(&mut world, ms(200));
        let after = trip_then_wait(&mut world, secs(2));

        let arrived =
            [before, during, near_the_end, after].map(|it| world.delivered(0, it).is_some());
        assert_eq!(arrived, [true, false, true, true]);
        assert_eq!(alarms(&mut world)[side], [Alarm::TooOld]);
    }
}

#[test]
fn waits_in_both_boxes_add_up() {
    for (each, is_delivered) in [(ms(450), true), (ms(700), false)] {
        let mut source = [goose()];
        let mut world = queueing_world(&mut source);
        world.stall_signer(0, each);
        world.stall_verifier(0, 2 * each);
        let trip = world.publish(0, &mut source[0], true);
        world.run_for(secs(3));
        assert_eq!(world.delivered(0, trip).is_some(), is_delivered);
    }
}

#[test]
fn a_setup_that_is_built_after_a_frame_arrived_still_dates_it_from_then() {
    let mut source = goose();
    let (publisher, subscriber) = queueing(KEY, &[source.clone()]);
    let mut rig = Rig::new(publisher, subscriber);
    rig.settle(std::slice::from_mut(&mut source));
    rig.wait(secs(1));
    // More than the reserve, so the last of them needs a new setup.
    let wire =
        sign_after(&mut rig, &(0..300).flat_map(|_| source.event()).collect::<Vec<_>>(), ms(700));
    rig.receive(&Part::Setup.among(&wire));
    rig.now = rig.now + ms(700);
    assert_refused(&mut rig, &Part::Message.among(&wire)[299..], Reason::Stale);
}

#[test]
fn the_wait_for_a_tree_counts_together_with_the_wait_in_the_queue() {
    let mut source = [goose()];
    let mut world = World::new(1);
    world.pace.build = ms(1200);
    world.add_signer(queueing(KEY, &source).0);
    world.stall_signer(0, ms(700));
    world.publish(0, &mut source[0], true);
    world.run_for(secs(2));
    assert_eq!(world.tally().signed, 0);
    world.signer(0, |half, _, _| assert!(half.counts().refused().eq([(Reason::NoSetup, 1)])));
}

#[test]
fn nothing_late_leaves_in_any_form_or_mode() {
    let in_fragments = Framing { fragment: Some(48), ..Framing::default() };
    let frames = [
        goose().event(),
        vec![goose().event()[0][..60].to_vec()],
        Source::new(Kind::RoutedGoose, 1).framed(in_fragments).event(),
    ];
    let (publisher, mut subscriber) = queueing(KEY, &[]);
    subscriber.unlisted.mode = Mode::Pass;
    let mut rig = Rig::new(publisher, subscriber);
    for (waited, expected) in [(ms(999), frames.concat()), (ms(1000), NOTHING)] {
        let arrived = rig.now;
        assert_eq!(sign_after(&mut rig, &frames.concat(), waited), expected);
        rig.verifier(|half, now, sink| {
            frames.concat().iter().for_each(|it| half.handle_arrived(it, 0, arrived, now, sink));
        });
        assert_eq!(std::mem::take(&mut rig.delivered), expected);
    }
    // Whatever may be a message is counted, an unreadable frame and each fragment too.
    let all = (Reason::TooOld, frames.concat().len() as u64);
    for counts in [rig.publisher.counts(), rig.subscriber.counts()] {
        assert!(counts.refused().any(|it| it == all), "{counts:?}");
    }
}

#[test]
fn a_frame_from_before_a_suspend_is_not_signed() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let arrived = rig.now;
    rig.now = rig.now + ms(1);
    restart_signer(&mut rig);
    rig.signer(|half, now, sink| half.handle_arrived(&source.event()[0], 0, arrived, now, sink));
    assert_eq!(rig.refused, [Reason::TooOld]);
}

#[test]
fn a_new_streams_first_trip_reaches_a_verifier_that_started_after_the_signer() {
    let mut world = World::new(1);
    let (mut publisher, mut subscriber) = queueing(KEY, &[]);
    publisher.unlisted = Some(Signing::default());
    subscriber.unlisted.keys.push(KEY.public());
    world.add_signer(publisher);
    world.run_for(ms(50));
    world.add_verifier(subscriber, false);
    world.run_for(ms(50));
    let trip = world.publish(0, &mut goose(), true);
    world.run_for(ms(100));
    assert!(world.delivered(0, trip).is_some(), "{:?}", world.tally());
}

#[test]
fn a_delivered_frame_may_wait_on_its_way_out_only_until_it_turns_stale() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let wire = rig.sign(&source.event());
    rig.now = rig.now + ms(900);
    let mut left = Vec::new();
    rig.subscriber.handle(&wire[0], rig.now, &mut |output| {
        if let Output::Forward { deadline, .. } = output {
            left.extend(deadline.map(|deadline| (deadline - rig.now + us(500)).as_millis()));
        }
    });
    assert_eq!(left, [100]);
}

#[test]
fn a_late_frame_of_another_devices_stream_is_no_loss() {
    let mut rig = cold(&goose());
    let arrived = rig.now;
    rig.now = rig.now + secs(2);
    let other = Source::new(Kind::Goose, 2).event();
    rig.verifier(|half, now, sink| half.handle_arrived(&other[0], 0, arrived, now, sink));
    assert_eq!(rig.refused, [Reason::Unlisted]);
}
