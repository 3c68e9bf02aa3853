//! Frames that wait for a setup, an anchor or a proof.

use crate::*;

#[test]
fn held_frames_are_judged_in_the_order_of_arrival() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    restart_signer(&mut rig);
    rig.wait_cut(ms(1));
    let events = [(); 5].map(|()| source.event()).concat();
    assert_eq!(rig.send(&events), NOTHING);
    rig.wait(ms(30));
    assert_eq!(rig.delivered, events);
}

#[test]
fn a_frame_that_can_be_checked_does_not_wait_behind_one_that_cannot() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let wire = rig.sign(&source.event());
    let of_no_setup = edited(&wire[0], |proof| proof[20] = 1);
    rig.receive(&[&[of_no_setup], &source.forger().event()[..]].concat());
    assert_eq!(status(&rig).held, 2);
    assert_flows(&mut rig, &mut source);
}

#[test]
fn a_frame_is_held_for_max_delay_at_most() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    rig.receive(&source.event());
    rig.verifier(|subscriber, now, sink| subscriber.tick(now + ms(999), sink));
    assert_eq!(rig.refused, []);
    rig.verifier(|subscriber, now, sink| subscriber.tick(now + ms(1000), sink));
    assert_eq!((&rig.refused[..], rig.delivered.len()), (&[Reason::Unsigned][..], 0));
}

#[test]
fn the_queue_of_held_frames_is_bounded() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    rig.receive(&vec![source.forger().event().remove(0); 3000]);
    assert_eq!((status(&rig).held, rig.refused.len()), (2048, 3000 - 2048));
    assert_flows(&mut rig, &mut source);
}

#[test]
fn the_first_frame_of_an_unlisted_stream_is_delivered() {
    for &kind in Kind::ALL {
        let mut publisher = publisher_config(KEY, &[]);
        let mut subscriber = SubscriberConfig::default();
        publisher.unlisted = Some(Signing::default());
        subscriber.unlisted.keys.push(KEY.public());
        let mut rig = Rig::new(publisher, subscriber);
        let event = Source::new(kind, 1).event();
        rig.wait(ms(1));
        rig.send(&event);
        rig.wait(ms(30));
        assert_eq!(rig.delivered, event);
    }
}
