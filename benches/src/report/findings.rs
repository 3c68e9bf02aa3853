//! Where LoMoS wins and where it loses. Each sentence is sorted by its own numbers.

use crate::run::{Entry, Results};
use crate::scheme::{Family, Forgery};
use crate::units::{duration, number, whole};

#[derive(Default)]
pub struct Findings {
    pub wins: Vec<String>,
    pub losses: Vec<String>,
}

/// A cost, of which less is better.
struct Cost {
    title: &'static str,
    of: fn(&Entry) -> f64,
    show: fn(f64) -> String,
}

fn bytes(count: f64) -> String {
    whole(count) + " bytes"
}

const ONLINE: Cost =
    Cost { title: "Signing and verifying", of: |e| e.cost.online(), show: duration };
const DELAY: Cost =
    Cost { title: "Delay on this link", of: |e| e.cost.delay(&e.job), show: duration };
const CPU: Cost =
    Cost { title: "CPU time with offline work", of: |e| e.cost.cpu_per_message, show: duration };
const WIRE: Cost =
    Cost { title: "Bytes on the wire", of: |e| e.cost.bytes_per_message(), show: bytes };
const MEMORY: Cost =
    Cost { title: "Keys at the sender", of: |e| e.cost.sender_stored as f64, show: bytes };

/// The entry of `family`, at full strength, that costs least.
fn best<'a>(results: &'a Results, family: Family, cost: &Cost) -> Option<&'a Entry> {
    let entries = results.schemes.iter();
    let peers = entries.filter(|e| e.about.family == family && e.about.security_bits >= 128);
    peers.min_by(|a, b| (cost.of)(a).total_cmp(&(cost.of)(b)))
}

/// The LoMoS construction with the least delay, and how it fares against the best of the others.
pub fn of(results: &Results) -> Option<(&Entry, Findings)> {
    let ours = best(results, Family::Lomos, &DELAY)?;
    let mut findings = Findings::default();
    let contests = [
        (WIRE, Family::Signature),
        (ONLINE, Family::Signature),
        (ONLINE, Family::Mac),
        (WIRE, Family::Mac),
        (DELAY, Family::Signature),
        (CPU, Family::Signature),
        (MEMORY, Family::Signature),
    ];
    for (cost, family) in contests {
        let Some(rival) = best(results, family, &cost) else { continue };
        let own = (cost.of)(ours);
        let other = (cost.of)(rival);
        let (list, how) = match own <= other {
            true => (&mut findings.wins, format!("{} times less than", number(other / own))),
            false => (&mut findings.losses, format!("{} times", number(own / other))),
        };
        list.push(format!(
            "{}: {}, {how} the {} of the best {} scheme ({}).",
            cost.title,
            (cost.show)(own),
            (cost.show)(other),
            family.name(),
            rival.about.name
        ));
    }
    if results.schemes.iter().any(|entry| entry.about.forgery == Forgery::Yes) {
        findings.wins.push("No receiver can forge. With a group key, every receiver can.".into());
    }
    Some((ours, findings))
}
