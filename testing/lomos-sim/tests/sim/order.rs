//! G4: once and in order.

use crate::*;

#[test]
fn a_frame_is_accepted_once() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    for (frames, form) in
        [(source.repeat(), Form::TriLeafShort), (source.event(), Form::Winternitz)]
    {
        let wire = Part::Message.among(&rig.sign(&frames));
        assert_eq!(claim(&wire).form, form);
        assert_eq!(rig.receive(&wire), frames);
        assert_refused(&mut rig, &wire, Reason::Replayed);
    }
}

/// Signs two messages in these forms, and shows that the first is refused after the second.
fn assert_not_overtaken(forms: [Form; 2]) {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let mut changed = source.clone();
    let [first, second] = forms.map(|form| {
        let frames = if form == Form::Winternitz { changed.event() } else { source.repeat() };
        let wire = rig.sign(&frames);
        assert_eq!(claim(&wire).form, form);
        wire
    });
    assert_eq!(claim(&first).setup, claim(&second).setup);
    assert_eq!(rig.receive(&second).len(), 1);
    assert_refused(&mut rig, &first, Reason::Replayed);
}

#[test]
fn a_digest_is_refused_after_a_later_digest() {
    assert_not_overtaken([Form::Winternitz, Form::Winternitz]);
}

#[test]
fn a_digest_is_refused_after_a_later_short_message() {
    assert_not_overtaken([Form::Winternitz, Form::TriLeafShort]);
}

#[test]
fn a_short_message_is_refused_after_a_later_digest() {
    assert_not_overtaken([Form::TriLeafShort, Form::Winternitz]);
}

#[test]
fn a_short_message_is_refused_after_a_later_one() {
    assert_not_overtaken([Form::TriLeafShort, Form::TriLeafShort]);
}

#[test]
fn a_frame_is_refused_after_one_of_a_later_setup() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let withheld = rig.sign(&source.event());
    (0..40).for_each(|_| assert_flows(&mut rig, &mut source));
    assert_refused(&mut rig, &withheld, Reason::Replayed);
}

#[test]
fn a_forged_proof_does_not_move_the_mark() {
    for is_event in [true, false] {
        let mut source = goose();
        let mut rig = steady(&mut source);
        let [first, second] =
            [(); 2].map(|()| rig.sign(&if is_event { source.event() } else { source.repeat() }));
        assert_refused(&mut rig, &[spoilt(&second[0])], Reason::BadProof);
        assert_eq!(rig.receive(&[first, second].concat()).len(), 2);
    }
}

#[test]
fn the_counters_of_the_device_play_no_part() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    for st_num in [900, 0, 0, 7, 3] {
        source.st_num = st_num;
        assert_flows(&mut rig, &mut source);
    }
}

#[test]
fn nothing_from_before_a_verifier_started_is_accepted() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let wire = rig.sign(&source.event());
    assert_eq!(rig.receive(&wire).len(), 1);
    rig.wait(ms(1));
    restart_verifier(&mut rig);
    rig.wait(ms(30));
    assert_refused(&mut rig, &wire, Reason::BeforeStart);
    assert_flows(&mut rig, &mut source);
}

#[test]
fn nothing_from_before_a_signer_restarted_is_accepted_after_its_new_run() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let old = rig.sign(&source.event());
    let setups = restart_signer(&mut rig);
    rig.receive(&setups);
    rig.wait(ms(30));
    assert_flows(&mut rig, &mut source);
    assert_refused_in_the_end(&mut rig, &old, Reason::OtherRun);
}

#[test]
fn a_frame_of_another_run_must_be_later_than_the_mark() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let mut other = spare_signer(&mut rig, signing(KEY, &source));
    std::mem::swap(&mut rig.publisher, &mut other);
    let earlier = Part::Message.among(&rig.sign(&source.event()));
    rig.wait_cut(ms(10));
    std::mem::swap(&mut rig.publisher, &mut other);
    assert_flows(&mut rig, &mut source);

    rig.publisher = other;
    assert_refused_in_the_end(&mut rig, &earlier, Reason::BeforeStart);
    assert_flows(&mut rig, &mut source);
}

#[test]
fn a_frame_within_the_drift_allowance_of_the_start_is_refused() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, |_, config| config.max_delay = secs(60));
    restart_verifier(&mut rig);
    let [within, past] = [3, 7].map(|millis| {
        rig.wait_cut(ms(millis));
        rig.sign(&source.event())
    });
    // The anchor comes 30 s later, so the allowance is 6 ms.
    rig.wait_cut(secs(30));
    rig.challenges.clear();
    rig.wait(ms(200));
    assert_refused(&mut rig, &within, Reason::BeforeStart);
    assert_eq!(rig.receive(&past).len(), 1);
}

#[test]
fn a_twin_is_a_duplicate_and_a_late_twin_is_a_replay() {
    for (prp, hsr) in [(true, false), (false, true)] {
        let mut source = goose().framed(Framing { prp, hsr, ..Framing::default() });
        let mut rig = steady(&mut source);
        let wire = rig.sign(&source.event());
        assert_eq!(rig.receive(&wire).len(), 1);
        assert_refused(&mut rig, &wire, Reason::Duplicate);
        assert_eq!(status(&rig).last_refusal, None);
        rig.wait(ms(401));
        assert_refused(&mut rig, &wire, Reason::Replayed);
    }
}
