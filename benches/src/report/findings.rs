//! Where each construction of LoMoS wins and where it loses, sorted by this run's own numbers.

use crate::run::Entry;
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

const TABLES: Cost =
    Cost { title: "Keys at a receiver", of: |e| e.cost.receiver_stored as f64, show: bytes };

/// What the constructions are held against.
#[derive(Clone, Copy)]
enum Rival {
    /// The scheme of this family, at full strength, that costs least.
    Best(Family),
    /// It is a public-key signature too, and the one that comes closest to the trees.
    Compact,
}

const CONTESTS: [(Cost, Rival); 11] = [
    (ONLINE, Rival::Best(Family::Signature)),
    (DELAY, Rival::Best(Family::Signature)),
    (WIRE, Rival::Best(Family::Signature)),
    (CPU, Rival::Best(Family::Signature)),
    (MEMORY, Rival::Best(Family::Signature)),
    (TABLES, Rival::Best(Family::Signature)),
    (ONLINE, Rival::Compact),
    (DELAY, Rival::Compact),
    (CPU, Rival::Compact),
    (ONLINE, Rival::Best(Family::Mac)),
    (WIRE, Rival::Best(Family::Mac)),
];

impl Rival {
    fn find<'a>(self, entries: &'a [Entry], cost: &Cost) -> Option<&'a Entry> {
        let is_candidate = |entry: &&Entry| match self {
            Self::Best(family) => entry.about.family == family && entry.about.security_bits >= 128,
            Self::Compact => entry.about.id == "compact",
        };
        entries.iter().filter(is_candidate).min_by(|a, b| (cost.of)(a).total_cmp(&(cost.of)(b)))
    }

    fn describe(self, entry: &Entry) -> String {
        match self {
            Self::Best(family) => {
                format!("the best {} rival ({})", family.name(), entry.about.name)
            }
            Self::Compact => "compact (Ed25519 from tokens and tables)".into(),
        }
    }
}

/// Each contest puts each construction in one of the two lists. `None` if none was measured.
pub fn of(entries: &[Entry]) -> Option<Findings> {
    let mut ours: Vec<_> = entries.iter().filter(|e| e.about.family == Family::Lomos).collect();
    if ours.is_empty() {
        return None;
    }
    let mut findings = Findings::default();
    for (cost, rival) in CONTESTS {
        let Some(other) = rival.find(entries, &cost) else { continue };
        let theirs = (cost.of)(other);
        let mut winners = Vec::new();
        let mut losers = Vec::new();
        ours.sort_by(|a, b| (cost.of)(a).total_cmp(&(cost.of)(b)));
        for entry in ours.iter().filter(|entry| entry.about.id != other.about.id) {
            let own = (cost.of)(entry);
            let start = format!("{} {}", entry.about.id, (cost.show)(own));
            if own <= theirs {
                winners.push(format!("{start} ({} times less)", number(theirs / own)));
            } else {
                losers.push(format!("{start} ({} times as much)", number(own / theirs)));
            }
        }
        let against = format!("the {} of {}", (cost.show)(theirs), rival.describe(other));
        for (list, clauses) in [(&mut findings.wins, winners), (&mut findings.losses, losers)] {
            if !clauses.is_empty() {
                list.push(format!("{}, against {against}: {}.", cost.title, clauses.join("; ")));
            }
        }
    }
    if entries.iter().any(|entry| entry.about.forgery == Forgery::Yes) {
        findings.wins.push("No receiver can forge. With a group key, every receiver can.".into());
    }
    if Rival::Compact.find(entries, &ONLINE).is_some() {
        let quantum = "A quantum computer breaks compact, whatever key signs its setups.";
        findings.losses.push(quantum.into());
    }
    Some(findings)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::{Measurement, Spread};
    use crate::{Preset, schemes};

    fn entry(id: &str, verify_us: f64, tag_bytes: usize) -> Entry {
        let ns = 1e3 * verify_us;
        let verify = Spread { median: ns, p99: ns, mean: ns, samples: 1 };
        let cost =
            Measurement { verify, tag_bytes, max_tag_bytes: tag_bytes, ..Default::default() };
        Entry { about: schemes::find(id).unwrap().about(), job: Preset::Goose.into(), cost }
    }

    #[test]
    fn a_tree_can_beat_compact_on_time_and_lose_to_it_on_a_slow_link() {
        let entries = [
            entry("fast", 4.0, 724),
            entry("compact", 12.0, 100),
            entry("ecdsa-p256", 60.0, 64),
            // It is quicker, but too weak to count.
            entry("ecdsa-secp112r2", 1.0, 28),
        ];
        let Findings { wins, losses } = of(&entries).unwrap();
        let has = |list: &[String], words: [&str; 3]| {
            list.iter().any(|line| words.iter().all(|word| line.contains(word)))
        };
        assert!(has(&wins, ["Signing and verifying", "(ECDSA P-256)", "compact 12"]), "{wins:?}");
        assert!(has(&wins, ["Signing and verifying", "of compact", "fast 4"]), "{wins:?}");
        assert!(has(&losses, ["Delay", "of compact", "fast"]), "{losses:?}");
        assert!(!has(&wins, ["Delay", "of compact", "fast"]), "{wins:?}");
        assert!(of(&entries[2..]).is_none());
    }
}
