//! The rules of the frame path and of the supply of trees, through a whole publisher.

use alloc::vec::Vec;

use getrandom::SysRng;
use lomos_goose::{Ports, Route};

use super::*;
use crate::fixtures::{Goose, Outputs, at, challenge, claim, message, signing_key, stream};
use crate::{Alarm, Claim, Construction, Form, Output, Placement, Queueing, Reason, Signing};

fn config(signing: Signing) -> PublisherConfig {
    let mut config = PublisherConfig::new(signing_key(1));
    config.streams.insert(stream("trip"), signing);
    config
}

/// A publisher that starts at 0, and what it puts out.
struct Scene {
    publisher: Publisher,
    outputs: Outputs,
}

impl Scene {
    fn new(config: PublisherConfig) -> Self {
        let publisher = Publisher::new(config, at(0), &mut SysRng).unwrap();
        Self { publisher, outputs: Outputs::default() }
    }

    /// With its first trees ready.
    fn built(signing: Signing) -> Self {
        let mut scene = Self::new(config(signing));
        scene.work(0);
        scene
    }

    /// With setups whose baseline is event 1, which were ordered at 1,000 ms.
    fn with_baseline(config: PublisherConfig) -> Self {
        let mut scene = Self::new(config);
        scene.work(0);
        scene.send(Goose::event(1), 1000);
        scene.work(1000);
        scene.work(1020);
        scene
    }

    /// Does what is due at `millis`, jobs included.
    fn work(&mut self, millis: i64) {
        let sink = &mut |output: Output<'_>| self.outputs.add(output);
        self.publisher.tick(at(millis), sink);
        self.publisher.run_jobs(at(millis), &mut SysRng, sink);
    }

    /// Handles a frame, and returns the claim of its proof if that leaves at once.
    fn send(&mut self, goose: Goose, millis: i64) -> Option<Claim> {
        let before = self.outputs.sent.len();
        self.publisher.handle(&goose.frame(), at(millis), &mut |output| self.outputs.add(output));
        self.outputs.sent[before..].iter().find_map(|frame| claim(frame))
    }

    fn form_of_retransmission(&mut self, millis: i64) -> Form {
        self.send(Goose { sq_num: 1, ..Goose::event(1) }, millis).unwrap().form
    }

    /// The stNum of each message that has left.
    fn st_nums(&self) -> Vec<u64> {
        let messages = self.outputs.sent.iter().filter(|frame| record_type(frame).is_none());
        messages.map(|frame| message(frame).st_num().unwrap()).collect()
    }
}

fn record_type(frame: &[u8]) -> Option<Type> {
    match Frame::parse(frame, &Ports::default()) {
        Ok(Frame::Record(record)) => Some(Type::of(record.payload()).unwrap().0),
        _ => None,
    }
}

#[test]
fn frames_wait_for_a_tree_and_then_leave_signed_and_in_order() {
    let mut scene = Scene::new(config(Signing::default()));
    assert_eq!([1, 2, 3].map(|st_num| scene.send(Goose::event(st_num), 0)), [None; 3]);
    assert_eq!(scene.st_nums(), []);
    scene.work(999);
    assert_eq!(scene.st_nums(), [1, 2, 3]);
    assert_eq!(scene.publisher.counts().proved(), 3);
}

#[test]
fn a_frame_that_finds_no_tree_for_a_second_is_dropped_and_alarmed() {
    let mut scene = Scene::new(config(Signing::default()));
    scene.send(Goose::event(1), 0);
    scene.work(1000);
    assert_eq!(scene.st_nums(), []);
    assert_eq!(scene.outputs.refused, [Reason::NoSetup]);
    assert_eq!(scene.outputs.alarms, [Alarm::Overflow]);
}

#[test]
fn a_frame_that_is_late_or_from_before_the_run_is_not_signed() {
    for (arrived, now) in [(0, 1000), (-1, 0)] {
        let mut scene = Scene::built(Signing::default());
        let sink = &mut |output: Output<'_>| scene.outputs.add(output);
        scene.publisher.handle_arrived(&Goose::event(1).frame(), 0, at(arrived), at(now), sink);
        assert_eq!(scene.st_nums(), []);
        assert_eq!(scene.outputs.refused, [Reason::TooOld]);
    }
}

#[test]
fn a_setup_is_announced_four_times_before_its_first_use() {
    let mut scene = Scene::new(config(Signing::default()));
    scene.send(Goose::event(1), 0);
    scene.work(0);
    let types: Vec<_> = scene.outputs.sent.iter().take(5).map(|it| record_type(it)).collect();
    assert_eq!(types, [[Some(Type::Setup); 4].as_slice(), &[None]].concat());
}

#[test]
fn a_proof_goes_in_its_frame_if_it_may_and_fits_and_else_ahead_of_the_unchanged_frame() {
    let cases = [
        (Construction::Auto, Placement::Inline, 0, Form::Winternitz, false),
        (Construction::Auto, Placement::Inline, 1000, Form::Winternitz, true),
        (Construction::Auto, Placement::Detached, 0, Form::Winternitz, true),
        (Construction::TriLeaf, Placement::Inline, 0, Form::TriLeafDigest, true),
    ];
    for (construction, placement, data_len, form, detached) in cases {
        let mut scene = Scene::built(Signing { construction, placement, vlan: None });
        let goose = Goose { data_len, ..Goose::event(1) };
        let claim = scene.send(goose, 0).unwrap();
        assert_eq!((claim.form, claim.detached), (form, detached));
        assert_eq!(scene.outputs.sent.last() == Some(&goose.frame()), detached);
    }
}

#[test]
fn only_a_retransmission_of_the_baseline_is_a_short_message() {
    let mut scene = Scene::with_baseline(config(Signing::default()));
    assert_eq!(scene.form_of_retransmission(1020), Form::TriLeafShort);
    assert_eq!(scene.send(Goose::event(2), 1020).unwrap().form, Form::Winternitz);
}

#[test]
fn no_short_message_is_dated_before_the_last_answer() {
    let mut scene = Scene::with_baseline(config(Signing::default()));
    let route = Route::ethernet([0xFF; 6], [2; 6], None);
    let buffer = &mut [0; 300];
    scene.publisher.hear(route.write(&[challenge(1).write(&mut [0; _])], buffer).unwrap());
    scene.work(1100);
    assert!(scene.outputs.sent.iter().any(|frame| record_type(frame) == Some(Type::Answer)));
    assert_eq!(scene.form_of_retransmission(1249), Form::Winternitz);
    assert_eq!(scene.form_of_retransmission(1250), Form::TriLeafShort);
}

#[test]
fn no_short_message_is_dated_before_its_setup_was_ordered() {
    // The setups date from the run's start, so the tick from 750 ms began before their order.
    let mut scene = Scene::new(PublisherConfig {
        queueing: Some(Queueing::default()),
        ..config(Signing::default())
    });
    scene.work(0);
    scene.send(Goose::event(1), 800);
    scene.work(800);
    scene.work(820);
    assert_eq!(scene.form_of_retransmission(999), Form::Winternitz);
    assert_eq!(scene.form_of_retransmission(1000), Form::TriLeafShort);
}

#[test]
fn the_reserve_takes_a_burst_with_no_build() {
    let mut scene = Scene::built(Signing::default());
    let signed = (1..).take_while(|&st_num| scene.send(Goose::event(st_num), 0).is_some());
    assert_eq!(signed.count(), 4 * 32);
}

#[test]
fn an_idle_streams_setups_are_replaced_after_40_seconds() {
    let mut scene = Scene::built(Signing::default());
    scene.work(39_000);
    assert_eq!(scene.publisher.counts().setups, 4);
    scene.work(40_000);
    scene.work(40_020);
    assert_eq!(scene.send(Goose::event(1), 40_020).unwrap().setup, 4);
}

#[test]
fn a_restart_starts_a_new_run_and_takes_no_tree_from_the_old_one() {
    let mut scene = Scene::built(Signing::default());
    let before = scene.send(Goose::event(1), 0).unwrap();
    let mut under_way = scene.publisher.next_job(at(0)).unwrap();
    under_way.run(&mut SysRng);
    scene.publisher.restart(at(1), &mut SysRng, &mut |_| {}).unwrap();
    scene.publisher.finish(under_way, at(1), &mut |_| {});
    assert_eq!(scene.send(Goose::event(2), 1), None);
    scene.work(1);
    assert_ne!(scene.send(Goose::event(3), 1).unwrap().run, before.run);
}

#[test]
fn a_build_that_fails_is_alarmed_and_tried_again_after_100_ms() {
    let mut scene = Scene::new(config(Signing::default()));
    let not_run = scene.publisher.next_job(at(0)).unwrap();
    scene.publisher.finish(not_run, at(0), &mut |output| scene.outputs.add(output));
    assert_eq!(scene.outputs.alarms, [Alarm::SigningFailed]);
    scene.work(99);
    assert_eq!(scene.publisher.counts().setups, 0);
    scene.work(100);
    assert_eq!(scene.publisher.counts().setups, 4);
}

#[test]
fn a_stream_that_falls_behind_keeps_its_spent_trees_to_build_over() {
    let mut scene = Scene::built(Signing::default());
    let tree_bytes = |scene: &Scene| scene.publisher.streams(at(0)).next().unwrap().tree_bytes;
    let one_setup = tree_bytes(&scene) / 4;
    (1..=33).for_each(|st_num| _ = scene.send(Goose::event(st_num), 0));
    let _slow_build = scene.publisher.next_job(at(0)).unwrap();
    (34..=4 * 32).for_each(|st_num| _ = scene.send(Goose::event(st_num), 0));
    scene.work(0);
    assert_eq!(tree_bytes(&scene), 3 * one_setup);
}
