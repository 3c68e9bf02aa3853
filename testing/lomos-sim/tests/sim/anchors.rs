//! Challenges and answers.

use crate::*;

/// A rig whose verifier has just started again and sent its first challenge.
fn asking(source: &mut Source) -> Rig {
    let mut rig = steady(source);
    restart_verifier(&mut rig);
    assert_eq!(rig.challenges.len(), 1);
    rig
}

#[test]
fn a_new_verifier_has_its_anchor_before_any_traffic() {
    let mut rig = cold(&goose());
    assert_eq!(rig.subscriber.next_deadline(), Some(rig.now));
    rig.wait_cut(ms(0));
    let answer = rig.answer();
    rig.receive(&answer);
    assert_eq!(status(&rig).anchored, Some(rig.now));
}

#[test]
fn an_answer_counts_only_for_a_challenge_of_this_verifier() {
    let mut source = goose();
    let mut rig = asking(&mut source);
    let mut recording = rig.answer();
    rig.wait_cut(ms(5));
    recording.extend(rig.sign(&source.event()));
    assert_eq!(rig.receive(&recording).len(), 1);

    rig.wait(secs(5));
    restart_verifier(&mut rig);
    rig.delivered.clear();
    rig.receive(&recording);
    assert_eq!(status(&rig).anchored, None);
    rig.wait_cut(ms(1001));
    assert_eq!(rig.delivered, NOTHING);
    assert_eq!(rig.refused, [Reason::NoAnchor]);
}

#[test]
fn a_challenge_cannot_be_relayed_to_another_stream_of_the_key() {
    let mut source = goose();
    let other = Source::new(Kind::Goose, 2);
    let mut rig = asking(&mut source);
    rig.publisher = spare_signer(&mut rig, signing(KEY, &other));
    rig.challenges = vec![edited(&rig.challenges[0], |challenge| {
        let name = other.stream().encode(&mut [0; _]).to_vec();
        challenge[15..][..name.len()].copy_from_slice(&name);
    })];
    let answer = Part::Answer.among(&rig.answer());
    assert_eq!(answer.len(), 1);
    rig.receive(&answer);
    assert_eq!(status(&rig).anchored, None);
}

#[test]
fn a_challenge_lapses_after_a_quarter_of_max_delay() {
    for (delay, counts) in [(250, true), (251, false)] {
        let mut rig = asking(&mut goose());
        let answer = rig.answer();
        rig.wait_cut(ms(delay));
        rig.receive(&answer);
        assert_eq!(status(&rig).anchored.is_some(), counts);
    }
}

#[test]
fn a_forged_answer_neither_counts_nor_uses_the_challenge_up() {
    let mut rig = asking(&mut goose());
    let answer = Part::Answer.among(&rig.answer());
    rig.receive(&[spoilt(&answer[0])]);
    assert_eq!(status(&rig).anchored, None);
    rig.receive(&answer);
    assert_eq!(status(&rig).anchored, Some(rig.now));
}

#[test]
fn a_late_answer_does_not_bring_back_the_run_before() {
    let mut source = goose();
    let mut rig = asking(&mut source);
    let challenges = rig.challenges.clone();
    let of_old_run = rig.answer();
    restart_signer(&mut rig);
    rig.challenges = challenges;
    let of_new_run = [rig.answer(), rig.wait_cut(ms(50))].concat();
    rig.receive(&of_new_run);
    assert_flows(&mut rig, &mut source);
    rig.receive(&of_old_run);
    assert_flows(&mut rig, &mut source);
}

#[test]
fn the_answer_to_the_newest_challenge_is_the_anchor() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let stale = rig.sign(&source.event());
    rig.wait(ms(1100));
    rig.receive(&stale);
    let tight = rig.answer();
    rig.wait_cut(ms(100));
    let asked = rig.now;
    rig.wait_cut(ms(50));
    let loose = rig.answer();
    rig.receive(&[loose, tight].concat());
    assert_eq!(status(&rig).anchored, Some(asked));
}

#[test]
fn an_anchor_is_refreshed_and_the_third_miss_raises_an_alarm() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    rig.wait(secs(60));
    assert!(rig.now - status(&rig).anchored.unwrap() < secs(2));
    rig.wait_cut(secs(88));
    assert_eq!(rig.alarms, []);
    rig.wait_cut(secs(3));
    assert_eq!(rig.alarms, [Alarm::AnchorOverdue]);
    rig.challenges.clear();
    rig.wait(secs(31));
    assert_eq!(status(&rig).alarms, []);
}

#[test]
fn an_anchor_lapses_after_anchor_life() {
    let mut source = goose();
    let mut rig = steady_with(&mut source, |_, config| config.anchor_life = secs(20));
    rig.wait_cut(secs(18));
    assert_flows(&mut rig, &mut source);
    rig.wait_cut(secs(2));
    assert_eq!(rig.send(&source.event()), NOTHING);
    rig.wait_cut(ms(1001));
    assert_eq!(rig.refused, [Reason::NoAnchor]);
}

#[test]
fn traffic_prompts_ten_challenges_a_second_for_max_delay() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    restart_signer(&mut rig);
    for _ in 0..50 {
        rig.send(&source.event());
        rig.wait_cut(ms(1));
    }
    assert_eq!(rig.challenges.len(), 1);
    rig.wait_cut(secs(5));
    assert_eq!(rig.challenges.len(), 11);
}

#[test]
fn the_setups_follow_an_answer() {
    let mut source = goose();
    let mut rig = asking(&mut source);
    let records = rig.answer();
    assert_eq!(Part::of(&records[0]), Part::Answer);
    rig.receive(&records);
    rig.wait_cut(ms(1));
    assert_flows(&mut rig, &mut source);
}

#[test]
fn a_retransmission_just_after_a_verifier_started_gets_through() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    rig.wait(ms(100));
    restart_verifier(&mut rig);
    rig.wait(ms(2));
    let repeat = source.repeat();
    assert_eq!(rig.send(&repeat), repeat);
}

#[test]
fn a_flood_of_challenges_is_answered_at_a_bounded_rate() {
    let mut rig = asking(&mut goose());
    let challenge = rig.challenges[0].clone();
    let mut answers = 0;
    for _ in 0..100 {
        rig.challenges = vec![challenge.clone(); 20];
        answers += Part::Answer.among(&[rig.answer(), rig.wait_cut(ms(1))].concat()).len();
    }
    assert_eq!(answers, 11);
}

#[test]
fn a_challenge_that_comes_after_a_flood_has_its_chance() {
    let mut rig = asking(&mut goose());
    let genuine = rig.challenges[0].clone();
    rig.challenges = [vec![spoilt(&genuine); 1000], vec![genuine; 50]].concat();
    let sent = [rig.answer(), rig.wait_cut(ms(50))].concat();
    rig.receive(&Part::Answer.among(&sent));
    assert!(status(&rig).anchored.is_some());
}

#[test]
fn two_live_signers_raise_an_alarm_and_a_restart_does_not() {
    let mut source = goose();
    let mut rig = steady(&mut source);
    let mut other = spare_signer(&mut rig, signing(KEY, &source));
    for alarms in [&[][..], &[Alarm::TwoSigners]] {
        std::mem::swap(&mut rig.publisher, &mut other);
        rig.send(&source.event());
        rig.wait(ms(200));
        assert_eq!(rig.alarms, alarms);
    }
}
