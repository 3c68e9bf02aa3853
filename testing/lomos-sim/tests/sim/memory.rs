//! Memory bounds, and no allocation on the frame path.

use allocation_counter::{measure, opt_out};
use lomos_core::{Setup, TriLeafTree, VerifiedSetup, WinternitzTree};
use lomos_goose::Route;

use crate::*;

const VERIFIER_BYTES: u64 = 16_000_000 + 64_000;

/// The most that a signer holds while `play` feeds it, with builds that take 3 ms.
fn signer_peak(
    source: &Source,
    construction: Construction,
    play: impl Fn(u64) -> Vec<bool>,
) -> u64 {
    let mut source = source.clone();
    let mut dice = Dice::new(1);
    let mut now = Instant::from_nanos(0);
    let config = signing_with(construction, std::slice::from_ref(&source));
    let peak = measure(|| {
        let mut publisher = Publisher::new(config, now, &mut dice.0).unwrap();
        let mut jobs = Vec::new();
        let sink = &mut |_: Output<'_>| {};
        for step in 0..800 {
            now = now + ms(3);
            jobs.drain(..).for_each(|job| publisher.finish(job, now, sink));
            publisher.tick(now, sink);
            for is_event in play(step) {
                let frames = if is_event { source.event() } else { source.repeat() };
                publisher.handle(&frames[0], now, sink);
            }
            jobs.extend(std::iter::from_fn(|| publisher.next_job(now)));
            jobs.iter_mut().for_each(|job| job.run(&mut dice.0));
        }
        assert_eq!(publisher.counts().refused().count(), 0);
    });
    peak.bytes_max
}

#[test]
fn a_signer_holds_at_most_3_mb_for_a_goose_stream() {
    // Bursts grow the trees, and retransmissions between them change the baseline.
    let play = |step| match step % 200 {
        0..70 => vec![true; 3],
        step => vec![step % 30 == 0],
    };
    for &construction in Construction::ALL {
        let peak = signer_peak(&goose(), construction, play);
        assert!(peak <= 3_000_000, "{construction:?}: {peak}");
    }
}

#[test]
fn a_signer_holds_at_most_32_mb_for_an_sv_stream() {
    for construction in [Construction::Auto, Construction::TriLeaf, Construction::Fast] {
        let peak = signer_peak(&Source::new(Kind::Sv, 1), construction, |_| vec![false; 15]);
        assert!(peak <= 32_000_000, "{construction:?}: {peak}");
    }
}

/// The most that a verifier holds, which trusts eight keys for any stream and never gets to run a
/// check, while `flood` feeds it. The time moves on by a microsecond a frame.
fn verifier_peak(flood: impl FnOnce(&mut dyn FnMut(&[u8]))) -> u64 {
    let mut config = SubscriberConfig::default();
    let mut now = Instant::from_nanos(0);
    config.unlisted.keys.extend((1..=8).map(|name| Key::new(name).public()));
    let peak = measure(|| {
        let mut subscriber = Subscriber::new(config, now, &mut Dice::new(1).0).unwrap();
        flood(&mut |frame| {
            now = now + us(1);
            subscriber.handle(frame, now, &mut |_| {});
            subscriber.tick(now, &mut |_| {});
        });
    });
    peak.bytes_max
}

#[test]
fn a_verifier_holds_at_most_16_mb_whatever_is_invented() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let setup = rig.wait_cut(secs(1)).remove(0);
    let route = Route::ethernet([1; 6], [2; 6], None);
    let peak = verifier_peak(|receive| {
        for number in 0..2000_u16 {
            let mut invented = Source::new(Kind::Goose, 1000 + number);
            invented.data_len = 1300;
            let frame = invented.event().remove(0);
            (0..20).for_each(|_| receive(&frame));
            for key in 1..=8 {
                receive(&edited(&setup, |setup| {
                    let name = invented.stream().encode(&mut [0; _]).to_vec();
                    let old = terms_at(&source);
                    setup[7..15].fill(key);
                    setup[16] += (18 + name.len() - old) as u8;
                    setup.splice(18..old, name);
                }));
            }
            let framing = Framing { fragment: Some(1200), ..Framing::default() };
            let mut datagram = Source::new(Kind::RoutedSv, 1).framed(framing);
            datagram.data_len = 30_000;
            if number % 10 == 0 {
                for mut piece in datagram.event().into_iter().skip(1) {
                    piece[18..20].copy_from_slice(&number.to_be_bytes());
                    piece[24..26].fill(0);
                    receive(&piece);
                }
            }
            let part = number.to_be_bytes();
            let hash = lomos_hash::Kernel::current().hash(&[&part]);
            receive(
                route.write(&[b"LoMoS\x01\x05\x00\x02", &hash[..16], &part], &mut [0; 99]).unwrap(),
            );
        }
    });
    assert!((6_000_000..=VERIFIER_BYTES).contains(&peak), "{peak}");
}

#[test]
fn a_trickle_does_not_keep_the_memory_of_a_flood() {
    let mut config = SubscriberConfig::default();
    let mut now = Instant::from_nanos(0);
    config.unlisted.keys.push(KEY.public());
    let frames: Frames = (0..50).flat_map(|number| Source::new(Kind::Sv, number).event()).collect();
    let peak = measure(|| {
        let mut subscriber = Subscriber::new(config, now, &mut Dice::new(1).0).unwrap();
        for flooded in &frames {
            for frame in std::iter::repeat_n(flooded, 2048).chain(&frames) {
                subscriber.handle(frame, now, &mut |_| {});
            }
            now = now + ms(600);
        }
    });
    assert!(peak.bytes_max <= VERIFIER_BYTES, "{}", peak.bytes_max);
}

#[test]
fn frames_in_steady_state_allocate_nothing() {
    let cases =
        Kind::ALL.iter().flat_map(|&kind| Construction::ALL.iter().map(move |&it| (kind, it)));
    for (kind, construction) in cases {
        let mut source = Source::new(kind, 1);
        let mut rig = steady_with(&mut source, |signing, _| signing.construction = construction);
        for index in 0..150 {
            let frames = if index < 20 { source.repeat() } else { source.event() };
            let mut wire = Vec::new();
            let signing = measure(|| {
                rig.publisher.handle(&frames[0], rig.now, &mut |output| {
                    if let Output::Forward { frame, .. } | Output::Record { frame, .. } = output {
                        opt_out(|| wire.push(frame.to_vec()));
                    }
                });
            });
            let (setups, wire): (Frames, Frames) =
                wire.into_iter().partition(|frame| Part::of(frame) == Part::Setup);
            rig.receive(&setups);
            let verifying = measure(|| {
                wire.iter().for_each(|frame| rig.subscriber.handle(frame, rig.now, &mut |_| {}));
            });
            let counts = [signing, verifying].map(|heap| (heap.count_total, heap.count_current));
            assert_eq!(counts, [(0, 0); 2], "{kind}, {construction:?}, frame {index}");
            rig.wait(ms(2));
        }
        assert_eq!(rig.subscriber.counts().proved(), 151);
    }
}

#[test]
fn prove_and_verify_allocate_nothing() {
    let rng = &mut Dice::new(1).0;
    let record = &mut [0; 256];
    let out = &mut [0; 8000];
    let mut tri_leaf = TriLeafTree::<16>::new(9, rng).unwrap();
    let mut winternitz = WinternitzTree::new(2, rng).unwrap();
    let setup = Setup::new(b"").with(tri_leaf.commitment()).with(winternitz.commitment());
    let setup = VerifiedSetup::check(setup.sign(&KEY, record).unwrap(), &KEY).unwrap();
    let roots = (setup.tri_leaf::<16>().unwrap(), setup.winternitz().unwrap());
    let heap = measure(|| {
        for message in [&b"trip"[..], &[7; 200]] {
            roots.0.verify(message, tri_leaf.prove(message, out).unwrap()).unwrap();
            roots.1.verify(message, winternitz.prove(message, out).unwrap()).unwrap();
        }
    });
    assert_eq!(heap.count_total, 0);
}
