//! One setup, answer, challenge or detached proof. It is tried as it is, and as the key that is
//! trusted for another stream would sign it.
#![no_main]

use lomos_fuzz::session::{MEMORY, ROGUE, SESSION, Watched, check_records};
use lomos_fuzz::within;
use lomos_goose::{Frame, Kind, Ports, Route};
use lomos_sim::{Dice, Key, Source, publisher_config};
use lomos_stream::{Output, Publisher};

fn seeds() -> Vec<Vec<u8>> {
    let mut seeds: Vec<Vec<u8>> = SESSION.records().map(Vec::from).collect();
    let now = Watched::default().now;
    let config = SESSION.config.clone();
    let mut subscriber = lomos_stream::Subscriber::new(config, now, &mut Dice::new(1).0).unwrap();
    subscriber.tick(now, &mut |output| {
        if let Output::Record { frame, .. } = output
            && let Ok(Frame::Record(challenge)) = Frame::parse(frame, &Ports::default())
        {
            seeds.push(challenge.payload().into());
        }
    });
    seeds
}

fn check(record: &[u8]) {
    let body = &record[..record.len().saturating_sub(64)];
    let records = [record.into(), [body, &ROGUE.signature(body)].concat()];
    within(MEMORY, || check_records(&records));

    let config = publisher_config(Key::new(1), &[Source::new(Kind::Goose, 1)]);
    let mut publisher = Publisher::new(config, SESSION.frames[0].0, &mut Dice::new(1).0).unwrap();
    let route = Route::ethernet([0xFF; 6], [2; 6], None);
    if let Ok(frame) = route.write(&[record], &mut vec![0; record.len() + 60]) {
        publisher.hear(frame);
    }
}

lomos_fuzz::target!(seeds(), check);
