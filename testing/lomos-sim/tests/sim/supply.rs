//! The signer: its runs, its trees and the form of its proofs.

use rand_core::{TryCryptoRng, TryRng};

use crate::*;

struct NoEntropy;

impl TryRng for NoEntropy {
    type Error = std::fmt::Error;

    fn try_next_u32(&mut self) -> Result<u32, Self::Error> {
        Err(std::fmt::Error)
    }

    fn try_next_u64(&mut self) -> Result<u64, Self::Error> {
        Err(std::fmt::Error)
    }

    fn try_fill_bytes(&mut self, _: &mut [u8]) -> Result<(), Self::Error> {
        Err(std::fmt::Error)
    }
}

impl TryCryptoRng for NoEntropy {}

/// Publishes events while no job is run, and returns how many leave. All of them have a proof.
fn burst_without_jobs(rig: &mut Rig, source: &mut Source, count: usize) -> usize {
    let mut sent = 0;
    for _ in 0..count {
        rig.publisher.handle(&source.event()[0], rig.now, &mut |output| match output {
            Output::Forward { frame, .. } => sent += usize::from(!claim(&[frame.into()]).detached),
            Output::Refused { reason, .. } => rig.refused.push(reason),
            Output::Alarm { alarm, .. } => rig.alarms.push(alarm),
            _ => {}
        });
    }
    sent
}

#[test]
fn without_entropy_nothing_starts() {
    let source = goose();
    let now = Instant::from_nanos(0);
    let publisher = Publisher::new(signing(KEY, &source), now, &mut NoEntropy);
    let subscriber = Subscriber::new(trusting(&[KEY], &source), now, &mut NoEntropy);
    assert_eq!([publisher.err(), subscriber.err()], [Some(Error::Entropy); 2]);
}

#[test]
fn without_entropy_no_tree_is_built_until_it_returns() {
    let mut source = goose();
    let mut rig = cold(&source);
    let event = source.event();
    let sent = rig.signer(|publisher, now, sink| {
        publisher.handle(&event[0], now, sink);
        publisher.run_jobs(now, &mut NoEntropy, sink);
    });
    assert_eq!((sent, &rig.alarms[..]), (NOTHING, &[Alarm::SigningFailed][..]));
    rig.wait(ms(150));
    assert_eq!(rig.delivered, event);
}

#[test]
fn a_resume_from_suspend_starts_a_new_run() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let before = claim(&rig.sign(&source.event()));
    restart_signer(&mut rig);
    assert_ne!(claim(&rig.sign(&source.event())).run, before.run);
}

#[test]
fn no_leaf_or_slot_is_opened_twice_across_restarts() {
    assert!(opened_across_restarts(Construction::Auto) > 4000);
    assert!(opened_across_restarts(Construction::Fast) > 590);
}

#[test]
fn no_token_serves_twice_across_restarts() {
    assert!(opened_across_restarts(Construction::Compact) > 590);
}

/// The world itself checks each opening on the wire.
fn opened_across_restarts(construction: Construction) -> u64 {
    let mut world = World::new(1);
    let mut source = goose();
    world.add_signer(signing_with(construction, &[source.clone()]));
    for index in 0..600 {
        world.publish(0, &mut source, index % 100 < 3);
        world.run_for(ms(50));
        if index % 170 == 0 {
            world.kill_signer(0);
            world.start_signer(0);
        }
    }
    world.tally().opened
}

#[test]
fn each_construction_proves_in_its_own_forms() {
    let cases = [
        (Construction::Auto, [Form::TriLeafShort, Form::Winternitz]),
        (Construction::TriLeaf, [Form::TriLeafShort, Form::TriLeafDigest]),
        (Construction::Winternitz, [Form::Winternitz; 2]),
        (Construction::Fast, [Form::Fast; 2]),
        (Construction::Compact, [Form::Compact; 2]),
    ];
    for (construction, forms) in cases {
        let mut source = goose();
        let mut rig = steady_with(&mut source, |signing, _| signing.construction = construction);
        for (frames, form) in [source.repeat(), source.event()].iter().zip(forms) {
            let wire = rig.sign(frames);
            assert_eq!((claim(&wire).form, &rig.receive(&wire)), (form, frames));
        }
    }
}

#[test]
fn a_short_proof_fits_no_other_sq_num_and_no_other_data() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let mut forger = source.forger();
    let wire = rig.sign(&source.repeat());
    let Ok(Frame::Message(signed)) = Frame::parse(&wire[0], &Ports::default()) else { panic!() };
    for other in [forger.repeat(), source.repeat()] {
        let Ok(Frame::Message(other)) = Frame::parse(&other[0], &Ports::default()) else {
            panic!()
        };
        let forged =
            other.add_extension(signed.extension().unwrap(), &mut [0; 1518]).unwrap().into();
        assert_refused(&mut rig, &[forged], Reason::BadProof);
    }
}

#[test]
fn an_idle_stream_rotates_well_before_expiry() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let before = claim(&rig.sign(&source.repeat()));
    rig.wait(secs(45));
    let wire = rig.sign(&source.repeat());
    assert!(claim(&wire).setup >= before.setup + 4);
    assert_eq!(rig.receive(&wire).len(), 1);
}

#[test]
fn at_most_eight_setups_exist_however_often_the_baseline_changes() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    for index in 0..100 {
        rig.send(&if index % 3 == 0 { source.event() } else { source.repeat() });
        assert!(rig.publisher.streams(rig.now).next().unwrap().spares < 8);
        rig.wait(ms(170));
    }
    assert_eq!(rig.delivered.len(), 100);
}

#[test]
fn the_reserve_takes_a_burst_and_the_rest_waits() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let sent = burst_without_jobs(&mut rig, &mut source, 300);
    assert!((96..300).contains(&sent), "{sent}");
    assert_eq!(Part::Message.among(&rig.wait_cut(ms(0))).len(), 300 - sent);
    assert_eq!((rig.refused, rig.alarms), (vec![], vec![]));
}

#[test]
fn an_overflow_is_counted_and_alarmed_and_nothing_leaves_unsigned() {
    let mut source = goose();
    let mut rig = cold(&source);
    assert_eq!(burst_without_jobs(&mut rig, &mut source, 2050), 0);
    assert_eq!((rig.refused, rig.alarms), (vec![Reason::Overflow; 2], vec![Alarm::Overflow]));
    assert!(rig.publisher.counts().refused().eq([(Reason::Overflow, 2)]));
}

#[test]
fn a_frame_waits_for_a_tree_a_second_at_most() {
    let mut source = goose();
    let mut rig = cold(&source);
    burst_without_jobs(&mut rig, &mut source, 1);
    rig.now = rig.now + ms(1000);
    assert_eq!(Part::Message.among(&rig.sign(&[])), NOTHING);
    assert_eq!(rig.refused, [Reason::NoSetup]);
}
