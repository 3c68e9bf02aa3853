//! The subscriber as a whole. The input is an adversary's script over valid signed traffic.
#![no_main]

use lomos_fuzz::session::{MEMORY, SESSION, Watched};
use lomos_fuzz::{chunk, with_length, within};
use lomos_sim::{Dice, ms, rewrite};

fn seeds() -> Vec<Vec<u8>> {
    let all = SESSION.frames.len() as u8;
    let spelt_out = SESSION.frames[SESSION.opening..].iter().step_by(3).map(|(_, frame)| {
        [&[0, SESSION.opening as u8, 5, 0][..], &with_length(frame), &[0, all]].concat()
    });
    let each_step = (0..12).map(|step| vec![0, all / 2, step, all / 2, 0, 20, 1, 0, all]);
    spelt_out.chain(each_step).chain([vec![0, all]]).collect()
}

/// Takes one step off the script.
fn step(script: &mut &[u8], next: &mut usize, watched: &mut Watched) -> Option<()> {
    let &[step, value] = script.split_off(..2)? else { return None };
    let frames = &SESSION.frames;
    let chosen = &frames[usize::from(value) % frames.len()].1;
    match step % 12 {
        0 => {
            let end = frames.len().min(*next + usize::from(value));
            watched.play(&frames[std::mem::replace(next, end)..end]);
        }
        1 => *next = usize::from(value).min(frames.len()),
        2 => watched.receive(chosen),
        3 => {
            let &[high, low, change] = script.split_off(..3)? else { return None };
            let mut altered = chosen.clone();
            altered[usize::from(u16::from_be_bytes([high, low])) % chosen.len()] ^= change;
            watched.receive(&altered);
        }
        4 => watched.receive(&rewrite(chosen)),
        5 => watched.receive(chunk(script)?),
        6 => watched.now = watched.now + ms(u64::from(value).pow(2)),
        7 => watched.checks_wait = !watched.checks_wait,
        8 => watched.call(|subscriber, now, sink| {
            subscriber.restart(now, &mut Dice::new(256 + u64::from(value)).0, sink).unwrap();
        }),
        9 => watched.call(|subscriber, now, sink| {
            let mut config = SESSION.config.clone();
            let mut streams = 0..;
            config.streams.retain(|_, _| streams.next().is_some_and(|bit| value >> bit & 1 == 0));
            subscriber.reconfigure(config, now, sink).unwrap();
        }),
        10 => watched.call(|subscriber, now, sink| subscriber.flush(now, sink)),
        _ => watched.call(|subscriber, now, _| {
            assert!(subscriber.streams(now).count() <= SESSION.config.streams.len());
        }),
    }
    Some(())
}

fn check(mut script: &[u8]) {
    let mut watched = Watched::default();
    let mut next = 0;
    within(MEMORY, || {
        (0..64).try_for_each(|_| step(&mut script, &mut next, &mut watched));
    });
}

lomos_fuzz::target!(seeds(), check);
