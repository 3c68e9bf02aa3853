//! G5: a withheld frame is refused, with no time source.

use crate::*;

#[test]
fn a_withheld_frame_is_refused_after_max_delay() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let [first, second] = [(); 2].map(|()| rig.sign(&source.event()));
    rig.wait(ms(999));
    assert_eq!(rig.receive(&first).len(), 1);
    rig.wait(ms(2));
    assert_refused(&mut rig, &second, Reason::Stale);
    assert_eq!(rig.challenges.len(), 1, "a stale frame prompts a challenge");
}

#[test]
fn a_short_message_has_one_tick_more() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    rig.wait(ms(200));
    let [first, second] = [(); 2].map(|()| rig.sign(&source.repeat()));
    assert_eq!(claim(&first).form, Form::TriLeafShort);
    rig.wait(ms(999));
    assert_eq!(rig.receive(&first).len(), 1);
    rig.wait(ms(252));
    assert_refused(&mut rig, &second, Reason::Stale);
}

#[test]
fn clocks_may_drift_apart_by_200_ppm() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, |_, config| config.max_delay = ms(10));
    // Only setups get through for 200 s, which allows 40 ms.
    let setups = rig.wait_cut(secs(200));
    rig.receive(&setups);
    let [first, second] = [(); 2].map(|()| rig.sign(&source.event()));
    rig.now = rig.now + ms(45);
    assert_eq!(rig.receive(&first).len(), 1);
    rig.now = rig.now + ms(10);
    assert_refused(&mut rig, &second, Reason::Stale);
}

#[test]
fn a_frame_outside_the_lifetime_of_its_setup_is_refused() {
    let mut source = Source::new(Kind::Sv, 1);
    let mut rig = cold(&source);
    rig.wait_cut(ms(0));
    let mut records = [rig.answer(), rig.wait_cut(ms(50))].concat();
    for frame in records.iter_mut().filter(|frame| Part::of(frame) == Part::Setup) {
        *frame = edited(frame, |setup| {
            setup[terms_at(&source) + 32..][..4].copy_from_slice(&1_000_000_u32.to_be_bytes());
            setup.truncate(setup.len() - 64);
            setup.extend(KEY.signature(setup));
        });
    }
    rig.receive(&records);
    assert_flows(&mut rig, &mut source);
    rig.wait_cut(ms(950));
    let wire = rig.sign(&source.event());
    assert_refused(&mut rig, &wire, Reason::Expired);
}

#[test]
fn a_wall_clock_changes_nothing() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    for wall_time in [secs(1 << 40), secs(1), std::time::Duration::MAX] {
        rig.publisher.set_wall_time(rig.now, wall_time);
        rig.wait(secs(45));
        assert_flows(&mut rig, &mut source);
        let withheld = rig.sign(&source.event());
        rig.wait(ms(1010));
        assert_refused(&mut rig, &withheld, Reason::Stale);
    }
}

#[test]
fn on_a_one_way_link_the_first_frame_is_the_anchor() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, |_, config| config.freshness = Freshness::OneWay);
    let [first, second] = [(); 2].map(|()| rig.sign(&source.event()));
    assert_eq!(rig.receive(&first).len(), 1);
    assert_refused(&mut rig, &first, Reason::Replayed);
    rig.wait_cut(ms(1010));
    assert_refused(&mut rig, &second, Reason::Stale);

    let setups = restart_signer(&mut rig);
    rig.receive(&setups);
    assert_flows(&mut rig, &mut source);
    assert_refused(&mut rig, &first, Reason::Replayed);
    assert_eq!(rig.challenges, NOTHING);
}

#[test]
fn forensic_mode_checks_only_who_signed() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, |_, config| config.freshness = Freshness::Forensic);
    let [first, second] = [(); 2].map(|()| rig.sign(&source.event()));
    rig.wait(secs(5));
    assert_refused(&mut rig, &[spoilt(&first[0])], Reason::BadProof);
    assert_eq!(rig.receive(&[&second[..], &first, &first].concat()).len(), 3);
}
