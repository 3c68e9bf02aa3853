//! A port's queue discipline, which decides whether a trip can overtake frames in the kernel.
//!
//! systemd's default, `fq_codel`, ignores the priorities of the bridge's sockets.

use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;

/// Those that serve priorities in order, or queue nothing.
const RESPECTING: [&str; 6] = ["pfifo_fast", "prio", "mqprio", "taprio", "ets", "noqueue"];
/// Those that only hold other disciplines or filters, and the one of a port that is off.
const NEUTRAL: [&str; 4] = ["mq", "clsact", "ingress", "noop"];

/// One line of `tc -json qdisc show`.
#[derive(Deserialize)]
struct Discipline {
    kind: String,
    /// `0:` for a default. The kernel numbers whatever an administrator adds.
    handle: String,
}

#[derive(Debug, PartialEq, Eq)]
enum Verdict<'a> {
    Respects,
    /// A default of this kind ignores priority.
    Default(&'a str),
    /// An administrator's choice of this kind ignores priority.
    Chosen(&'a str),
}

/// Replaces a default discipline that ignores priority, if it `may_change` it, and returns its
/// kind. It is an error if the port is left with one that ignores priority.
pub(super) fn respect_priority(port: &str, may_change: bool) -> Result<Option<String>> {
    let listing = tc(&["-json", "qdisc", "show", "dev", port])?;
    let all: Vec<Discipline> =
        serde_json::from_slice(&listing).context("cannot read what tc says")?;
    match judge(&all) {
        Verdict::Respects => Ok(None),
        Verdict::Default(kind) if may_change => {
            tc(&["qdisc", "replace", "dev", port, "root", "pfifo_fast"])?;
            Ok(Some(kind.into()))
        }
        Verdict::Default(kind) | Verdict::Chosen(kind) => {
            bail!("its queue discipline {kind} ignores priority; use pfifo_fast")
        }
    }
}

fn judge(all: &[Discipline]) -> Verdict<'_> {
    let mut queueing = all.iter().filter(|it| !NEUTRAL.contains(&it.kind.as_str()));
    // A shaper is fine above a discipline that respects priority, and the other way round.
    if queueing.clone().any(|it| RESPECTING.contains(&it.kind.as_str())) {
        return Verdict::Respects;
    }
    let is_chosen = queueing.clone().any(|it| it.handle != "0:");
    match queueing.next() {
        None => Verdict::Respects,
        Some(first) if is_chosen => Verdict::Chosen(&first.kind),
        Some(first) => Verdict::Default(&first.kind),
    }
}

fn tc(arguments: &[&str]) -> Result<Vec<u8>> {
    let output = Command::new("tc").args(arguments).output();
    let output = output.context("cannot run tc, which is in iproute2")?;
    ensure!(output.status.success(), "tc: {}", String::from_utf8_lossy(&output.stderr).trim());
    Ok(output.stdout)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_default_that_ignores_priority_is_to_be_replaced() {
        for (listing, verdict) in [
            ("noqueue 0:", Verdict::Respects),
            ("mq 0:,pfifo_fast 0:,pfifo_fast 0:", Verdict::Respects),
            ("tbf 1:,pfifo_fast 8001:", Verdict::Respects),
            ("fq_codel 0:,clsact ffff:", Verdict::Default("fq_codel")),
            ("mq 0:,fq_codel 0:,fq_codel 0:", Verdict::Default("fq_codel")),
            ("mq 0:,fq 0:,fq 8001:", Verdict::Chosen("fq")),
            ("tbf 8001:", Verdict::Chosen("tbf")),
        ] {
            let lines = listing.split(',').filter_map(|line| line.split_once(' '));
            let all: Vec<_> = lines
                .map(|(kind, handle)| Discipline { kind: kind.into(), handle: handle.into() })
                .collect();
            assert_eq!(judge(&all), verdict, "{listing}");
        }
    }
}
