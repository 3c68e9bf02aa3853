//! A verifier's tables for compact keys stay within their limit, and change no verdict.

use std::slice::from_ref;

use allocation_counter::{measure, opt_out};

use crate::*;

fn compact(signing: &mut Signing, _: &mut SubscriberConfig) {
    signing.construction = Construction::Compact;
}

fn lacks_table(rig: &Rig) -> bool {
    rig.subscriber.streams(rig.now).any(|stream| stream.lacks_table)
}

#[test]
fn a_thousand_pmus_stay_within_the_limit_and_leave_a_trip_its_tables() {
    const LIMIT: usize = 20_000_000;
    let mut sources: Vec<_> = (0..1000).map(|n| Source::new(Kind::Synchrophasor, n)).collect();
    let mut signer = signing_with(Construction::Compact, &sources);
    signer.reserve = false;
    sources.push(goose());
    let mut verifier = subscriber_config(&[KEY], &sources);
    verifier.table_memory = LIMIT;
    verifier.freshness = Freshness::OneWay;
    let mut rig = Rig::new(signer, verifier.clone());
    let mut wire = rig.wait_cut(ms(0));
    sources[..1000].iter_mut().for_each(|source| wire.extend(rig.sign(&source.event())));
    rig.publisher = spare_signer(&mut rig, signing_with(Construction::Compact, &[goose()]));
    let trip = [rig.wait_cut(ms(0)), rig.sign(&goose().event())].concat();

    let heap = measure(|| {
        let mut subscriber = Subscriber::new(verifier, rig.now, &mut Dice::new(1).0).unwrap();
        let [with_pmus, with_trip] = [&wire, &trip].map(|frames| {
            for frame in frames {
                subscriber.handle(frame, rig.now, &mut |_| {});
                subscriber.run_jobs(rig.now, &mut |_| {});
            }
            subscriber.table_bytes()
        });
        opt_out(|| assert_eq!(subscriber.counts().compact, 1001));
        assert!((LIMIT / 4..LIMIT / 2).contains(&with_pmus), "{with_pmus}");
        assert!(with_trip > with_pmus, "the trip got no table");
    });
    assert!(heap.bytes_max < LIMIT as u64, "{}", heap.bytes_max);
}

#[test]
fn a_forged_setup_gets_no_table() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, compact);
    let setup = rig.wait_cut(secs(1)).remove(0);
    let before = rig.subscriber.table_bytes();
    for number in 100..150 {
        rig.receive(&[renumbered(&setup, &source, number)]);
        rig.wait(ms(100));
        assert_eq!(rig.subscriber.table_bytes(), before);
    }
    assert!(rig.subscriber.counts().bad_records > 10);
    assert_flows(&mut rig, &mut source);
}

#[test]
fn with_no_memory_for_tables_frames_verify_and_forgeries_do_not() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, |signing, verifier| {
        compact(signing, verifier);
        verifier.table_memory = 0;
    });
    let wire = rig.sign(&source.event());
    assert_refused(&mut rig, &[spoilt(&wire[0])], Reason::BadProof);
    let other_s = edited(&wire[0], |proof| proof.last_chunk_mut::<64>().unwrap()[0] ^= 1);
    assert_refused(&mut rig, &[other_s], Reason::BadProof);
    assert_eq!((rig.receive(&wire).len(), rig.subscriber.table_bytes()), (1, 0));
    assert!(lacks_table(&rig));
}

#[test]
fn no_frame_or_check_waits_for_a_table() {
    let mut sources = [1, 2].map(|number| Source::new(Kind::Sv, number));
    let mut verifier = subscriber_config(&[KEY], &sources);
    verifier.freshness = Freshness::OneWay;
    let mut rig = Rig::new(signing_with(Construction::Compact, &sources), verifier);
    rig.checks_wait = true;
    let setups = rig.wait_cut(ms(0));

    // The setups come one by one, and no table that is handed out comes back.
    let mut tables = Vec::new();
    for setup in setups {
        rig.receive(&[setup]);
        rig.verifier(|subscriber, now, sink| {
            while let Some(mut job) = subscriber.next_job() {
                job.run();
                if job.is_build() { tables.push(job) } else { subscriber.finish(job, now, sink) }
            }
        });
    }
    assert_eq!((tables.len(), rig.subscriber.counts().setups), (1, 8));
    sources.iter_mut().for_each(|source| assert_flows(&mut rig, source));
    assert!(lacks_table(&rig));

    rig.checks_wait = false;
    rig.verifier(|subscriber, now, sink| subscriber.finish(tables.remove(0), now, sink));
    sources.iter_mut().for_each(|source| assert_flows(&mut rig, source));
    assert!(!lacks_table(&rig));
}

#[test]
fn a_busy_stream_frees_its_spent_tables_and_their_frames_stay_refused() {
    let mut source = Source::new(Kind::Sv, 1);
    let mut rig = steady_with(&mut source, compact);
    let first = Part::Message.among(&rig.sign(&source.event()));
    rig.receive(&first);
    let mut peak = 0;
    // At 1,000 frames a second, this spends more setups than a verifier would otherwise keep.
    while claim(&rig.sign(&source.event())).setup < claim(&first).setup + 10 {
        for _ in 0..200 {
            assert_flows(&mut rig, &mut source);
        }
        rig.wait(ms(200));
        peak = peak.max(rig.subscriber.table_bytes());
    }
    assert_refused(&mut rig, &first, Reason::Replayed);

    let signing = signing_with(Construction::Compact, from_ref(&source)).streams[&source.stream()];
    let planned = signing.table_bytes(&source.stream(), 1000.0);
    // The base point has a table too, as large as one of the stream's seven.
    assert!((planned / 2..=planned * 8 / 7).contains(&peak), "{peak} of {planned}");
}

#[test]
fn the_spares_of_a_run_that_has_ended_get_no_tables() {
    let mut source = goose();
    let for_one_run = steady_with(&mut source, compact).subscriber.table_bytes();
    let mut rig = steady_with(&mut source, |signing, verifier| {
        compact(signing, verifier);
        verifier.freshness = Freshness::OneWay;
        verifier.table_memory = 0;
    });
    let mut roomy = trusting(&[KEY], &source);
    roomy.freshness = Freshness::OneWay;
    rig.verifier(|subscriber, now, sink| subscriber.reconfigure(roomy, now, sink).unwrap());
    let setups = restart_signer(&mut rig);
    rig.receive(&setups);
    assert_eq!(rig.subscriber.table_bytes(), for_one_run);
}
