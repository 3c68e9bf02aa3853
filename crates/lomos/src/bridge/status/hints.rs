//! What to look at next, from a stream's state.

use std::time::Duration;

use lomos_stream::{Instant, Mode, PublishedStream, Reason, SubscribedStream};

/// Longer than any GOOSE heartbeat.
const SILENCE: Duration = Duration::from_secs(65);
/// A signer repeats its setup every second.
const RECORD_SILENCE: Duration = Duration::from_secs(5);
const STALLED: &str =
    "this box stood still: look for swapping, a suspend, or a program that takes its CPU";
const OVERLOADED: &str = "this box is overloaded: compare the load with `lomos speed`";
const NO_TABLE: &str =
    "it has no table, and is verified several times more slowly: if this lasts, raise table-memory";

pub(super) fn published(stream: &PublishedStream, now: Instant) -> Option<String> {
    let hint = match (stream.last_signed, stream.last_refusal) {
        (_, Some((Reason::TooOld, at))) if now - at < SILENCE => STALLED,
        (_, Some((Reason::Shed, at))) if now - at < SILENCE => OVERLOADED,
        (_, Some((_, at))) if now - at < SILENCE => {
            "trees are not built fast enough: compare the load with `lomos speed`"
        }
        (None, _) => {
            "nothing of it has come from the device: compare its identity with `lomos inspect`, and check that the ports are not swapped"
        }
        (Some(at), _) if now - at > SILENCE => "the device has stopped publishing it",
        _ if stream.last_answer.is_none() => {
            "no subscriber's bridge has challenged it: none lists this key, or challenges do not get here"
        }
        _ => return None,
    };
    Some(hint.into())
}

pub(super) fn subscribed(
    stream: &SubscribedStream,
    record_port: u16,
    now: Instant,
) -> Option<String> {
    let is_routed = stream.stream.kind().is_routed();
    let records =
        if is_routed { format!("UDP port {record_port}") } else { "EtherType 0x88B5".into() };
    let has_records = stream.last_record.is_some_and(|at| now - at < RECORD_SILENCE);
    let Some((reason, _)) = stream.last_refusal.filter(|&(_, at)| now - at < SILENCE) else {
        let is_silent = stream.mode != Mode::Pass
            && stream.counts.passed == 0
            && stream.last_verified.is_none_or(|at| now - at > SILENCE);
        if !is_silent {
            return stream.lacks_table.then(|| NO_TABLE.into());
        }
        return Some(match has_records {
            true => "setups but no frames: the publisher's bridge runs, so check its device and its status".into(),
            false => "nothing of it arrives: check its identity, its VLAN and the switch's multicast filters".into(),
        });
    };
    Some(match reason {
        Reason::NoAnchor | Reason::NoSetup | Reason::OtherRun if !has_records => format!("proofs but no setups: is {records} filtered?"),
        Reason::NoAnchor if is_routed => format!("challenges get no answer: does {records} get back to the publisher's address?"),
        Reason::NoAnchor => format!("challenges get no answer: do broadcasts with {records} reach the publisher's bridge?"),
        Reason::NoSetup if stream.counts.bad_records > 0 => "setups fail their check: someone forges them, or frames are damaged".into(),
        Reason::NoSetup => "setups are lost or late: look for kernel drops and an overloaded link".into(),
        Reason::OtherRun => "frames of another run: a replayed recording, or a second box with the same key".into(),
        Reason::Unsigned if has_records => "unsigned frames beside the signer's records: another device sends this stream, or frames are altered".into(),
        Reason::Unsigned => format!("frames without proofs: is the publisher's bridge signing this stream, and does {records} get through?"),
        Reason::UntrustedKey => "another key signs it: after replacing a box or a key, add its public key or its certificate here".into(),
        Reason::BadProof => "frames are altered on the way, or forged".into(),
        Reason::Replayed => "frames come twice or out of order: a loop, a mirror port or a replay".into(),
        Reason::Stale => "frames are later than max-delay: a congested link, or someone withholds them".into(),
        Reason::Ambiguous => "frames also name another stream: add that to other-names, as `lomos inspect` shows it".into(),
        Reason::Version => "the publisher's bridge has a newer format: upgrade this one".into(),
        Reason::TooOld => STALLED.into(),
        Reason::Shed if stream.lacks_table => NO_TABLE.into(),
        Reason::Shed => OVERLOADED.into(),
        _ => return None,
    })
}
