//! What the forms of the report all say.

use crate::Job;
use crate::run::{Entry, Results};
use crate::units::{duration, number, whole};

/// A caution, if the box was too busy for the results to be fair.
pub(super) fn interruptions(results: &Results) -> Option<String> {
    let count = results.schemes.iter().filter(|entry| entry.cost.was_interrupted).count();
    (count > 0).then(|| {
        format!(
            "Other programs took the core from {count} of the schemes, which lengthens their delay \
             and lowers their rate. Run again on an idle box."
        )
    })
}

pub(super) fn describe(job: &Job) -> String {
    let plain = |value: f64| if value.fract() == 0.0 { whole(value) } else { number(value) };
    let length = match job.message_bits % 8 {
        0 => format!("{}-byte", job.message_bytes()),
        _ => format!("{}-bit", job.message_bits),
    };
    format!(
        "{length} messages, {} a second, to {} receiver{} over {} Mbit/s, within {}.",
        plain(job.rate),
        job.receivers,
        if job.receivers == 1 { "" } else { "s" },
        plain(job.link_mbit),
        duration(1e3 * job.budget_us)
    )
}

pub(super) fn by_delay(results: &Results) -> Vec<&Entry> {
    let mut entries: Vec<&Entry> = results.schemes.iter().collect();
    entries.sort_by(|a, b| a.cost.delay(&a.job).total_cmp(&b.cost.delay(&b.job)));
    entries
}

pub(super) fn verdict(entry: &Entry) -> String {
    match &entry.cost.misses(&entry.job)[..] {
        [] => "meets".into(),
        misses => format!("misses {}", misses.join(", ")),
    }
}

pub(super) fn hardware() -> String {
    let path = lomos_hash::Kernel::current().path().name();
    format!("{}, hash path {path}, {}", lomos_meter::cpu_name(), openssl::version::version())
}
