//! A stream changes construction at a reload: nothing is lost or held up, and order and freshness hold.

use std::slice::from_ref;

use crate::*;

fn reload(rig: &mut Rig, source: &Source, construction: Construction) {
    let config = signing_with(construction, from_ref(source));
    let sent = rig.signer(|publisher, now, sink| publisher.reconfigure(config, now, sink).unwrap());
    rig.receive(&sent);
}

/// Every construction follows every other once.
fn tour() -> impl Iterator<Item = Construction> {
    let all = Construction::ALL;
    (1..all.len()).flat_map(move |stride| (1..=all.len()).map(move |n| all[n * stride % all.len()]))
}

fn kind_of_proof(construction: Construction) -> ProofKind {
    match construction {
        Construction::TriLeaf => ProofKind::TriLeaf,
        Construction::Fast => ProofKind::Fast,
        Construction::Compact => ProofKind::Compact,
        _ => ProofKind::Winternitz,
    }
}

#[test]
fn no_frame_waits_for_the_new_trees_and_they_take_over_within_a_second() {
    for (kind, interval) in
        [(Kind::Goose, ms(20)), (Kind::Sv, ms(2)), (Kind::Synchrophasor, ms(20))]
    {
        let mut sources = [Source::new(kind, 1)];
        let mut world = queueing_world(&mut sources);
        world.pace.build = ms(30);
        let proved_with = |world: &mut World, kind| {
            let mut count = 0;
            world.verifier(0, |half, _, _| count = half.counts().proved_with(kind));
            count
        };
        for construction in tour() {
            let mut config = signing_with(construction, &sources);
            config.queueing = Some(Queueing::default());
            world.reconfigure_signer(0, config);
            let end = world.now() + secs(1);
            let mut is_new = false;
            while world.now() < end {
                let before = proved_with(&mut world, kind_of_proof(construction));
                let sent = world.now();
                let event = world.publish(0, &mut sources[0], true);
                world.run_for(interval);
                let delay = world.delivered(0, event).map(|time| time - sent);
                assert_eq!(delay, Some(us(100)), "{kind} to {construction}");
                is_new = proved_with(&mut world, kind_of_proof(construction)) > before;
            }
            assert!(is_new, "{kind} has not changed to {construction}");
        }
        assert_eq!(alarms(&mut world), [[], []]);
    }
}

#[test]
fn a_frame_is_accepted_once_under_every_construction() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    for &construction in Construction::ALL {
        reload(&mut rig, &source, construction);
        rig.wait(secs(1));
        let wire = rig.sign(&source.event());
        assert_eq!(claim(&wire).form.kind(), kind_of_proof(construction));
        assert_eq!(rig.receive(&wire).len(), 1);
        rig.wait(ms(500));
        assert_refused_in_the_end(&mut rig, &wire, Reason::Replayed);
    }
}

#[test]
fn a_frame_of_the_old_construction_is_refused_after_one_of_the_new() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    for construction in [Construction::Compact, Construction::Fast, Construction::Auto] {
        let withheld = Part::Message.among(&rig.sign(&source.event()));
        reload(&mut rig, &source, construction);
        rig.wait(ms(300));
        let later = rig.sign(&source.event());
        assert_eq!(claim(&later).form.kind(), kind_of_proof(construction));
        assert_eq!(claim(&later).run, claim(&withheld).run);
        assert_eq!(rig.receive(&later).len(), 1);
        assert_refused(&mut rig, &withheld, Reason::Replayed);
    }
}

#[test]
fn a_frame_that_is_withheld_across_the_change_turns_stale() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    for construction in [Construction::Compact, Construction::Fast, Construction::Auto] {
        let withheld = Part::Message.among(&rig.sign(&source.event()));
        reload(&mut rig, &source, construction);
        rig.wait(ms(1100));
        assert_refused(&mut rig, &withheld, Reason::Stale);
        rig.wait(ms(500));
        assert_flows(&mut rig, &mut source);
    }
}

#[test]
fn a_build_that_was_ordered_before_the_reload_is_not_used() {
    let mut source = goose();
    let mut rig = cold(&source);
    let mut job = rig.publisher.next_job(rig.now).unwrap();
    job.run(&mut rig.dice.0);
    let config = signing_with(Construction::Compact, from_ref(&source));
    rig.signer(|publisher, now, sink| {
        publisher.reconfigure(config, now, sink).unwrap();
        publisher.finish(job, now, sink);
    });
    rig.wait(secs(1));
    assert_eq!(claim(&rig.sign(&source.event())).form, Form::Compact);
}

#[test]
fn after_a_restart_compact_setups_of_samples_start_small_again() {
    let mut source = Source::new(Kind::Sv, 1);
    let mut rig =
        steady_with(&mut source, |signing, _| signing.construction = Construction::Compact);
    let tree_bytes = |rig: &Rig| rig.publisher.streams(rig.now).next().unwrap().tree_bytes;
    let at_first = tree_bytes(&rig);
    for _ in 0..20 {
        (0..200).for_each(|_| _ = rig.sign(&source.event()));
        rig.wait(ms(40));
    }
    assert!(tree_bytes(&rig) > 4 * at_first);

    // Frames wait for the first setup, so it must be quick to build.
    let rng = &mut Dice::new(2).0;
    rig.publisher.restart(rig.now, rng, &mut |_| {}).unwrap();
    while tree_bytes(&rig) == 0 {
        let mut job = rig.publisher.next_job(rig.now).unwrap();
        job.run(rng);
        rig.publisher.finish(job, rig.now, &mut |_| {});
    }
    assert!(tree_bytes(&rig) < at_first / 2);
}

/// Sends 5,000 samples a second to a signer whose every job takes as long as `batch` of them. Returns
/// how many of the last ten batches it fails to sign.
fn unsigned_in_the_end(construction: Construction, batch: u64) -> u64 {
    let mut source = Source::new(Kind::Sv, 1);
    let mut config = signing_with(construction, std::slice::from_ref(&source));
    config.queueing = Some(Queueing::default());
    let rng = &mut Dice::new(1).0;
    let mut now = Instant::from_nanos(0);
    let mut publisher = Publisher::new(config, now, rng).unwrap();
    let signed = [(); 20].map(|()| {
        let job = publisher.next_job(now);
        for _ in 0..batch {
            while publisher.is_behind() {
                publisher.catch_up(now, &mut |_| {});
            }
            now = now + ms(1) / 5;
            source.event().iter().for_each(|frame| publisher.handle(frame, now, &mut |_| {}));
        }
        if let Some(mut job) = job {
            job.run(rng);
            publisher.finish(job, now, &mut |_| {});
        }
        publisher.counts().proved()
    });
    10 * batch - (signed[19] - signed[9])
}

#[test]
fn setups_of_samples_grow_even_if_each_takes_longer_to_sign_than_a_small_one_lasts() {
    assert_eq!(unsigned_in_the_end(Construction::Fast, 200), 0);
}

#[test]
fn a_stream_that_is_short_of_setups_is_not_taken_for_a_slow_one() {
    assert_eq!(unsigned_in_the_end(Construction::Compact, 2500), 0);
}
