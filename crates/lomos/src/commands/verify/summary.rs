//! The report of `lomos verify`.

use std::collections::BTreeMap;
use std::fmt;

use lomos_goose::StreamId;
use lomos_stream::{Instant, Reason, SubscribedStream, Subscriber};
use serde::Serialize;

use crate::capture::{Proofs, Summary, Usable};
use crate::text::{count, table};

/// The refused frames that the report names for each reason, as JSON and as text.
const NAMED: usize = 100;
const SHOWN: usize = 5;

/// Why a frame did not get through.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Refused(Reason),
    Snapped,
    NotEthernet,
}

impl Cause {
    pub fn of_flaw(flaw: Usable) -> Self {
        if flaw == Usable::Snapped { Self::Snapped } else { Self::NotEthernet }
    }

    fn words(self) -> (&'static str, String) {
        match self {
            Self::Refused(reason) => (reason.name(), reason.to_string()),
            Self::Snapped => ("snapped", "the capture has only its start".into()),
            Self::NotEthernet => ("not-ethernet", "the capture lacks its Ethernet header".into()),
        }
    }
}

/// For each cause, how many messages and the first of them.
#[derive(Default)]
pub struct Refusals(BTreeMap<Cause, (u64, Vec<Named>)>);

#[derive(Serialize)]
struct Named {
    frame: u64,
    stream: Option<String>,
}

impl Refusals {
    pub fn add(&mut self, frame: u64, stream: Option<&StreamId>, cause: Cause) {
        let (messages, named) = self.0.entry(cause).or_default();
        *messages += 1;
        if named.len() < NAMED {
            named.push(Named { frame, stream: stream.map(StreamId::to_string) });
        }
    }
}

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub capture: Summary,
    pub verified: u64,
    #[serde(flatten)]
    proofs: Proofs,
    pub refused: u64,
    /// PRP and HSR twins, which are dropped but are no finding.
    duplicates: u64,
    bad_records: u64,
    refusals: Vec<Refusal>,
    streams: Vec<Stream>,
}

#[derive(Serialize)]
struct Refusal {
    reason: &'static str,
    meaning: String,
    count: u64,
    first: Vec<Named>,
}

#[derive(Serialize)]
struct Stream {
    stream: String,
    key_id: Option<String>,
    verified: u64,
    #[serde(flatten)]
    proofs: Proofs,
    refused: u64,
    reasons: BTreeMap<&'static str, u64>,
}

impl Report {
    pub fn new(
        capture: Summary,
        subscriber: &Subscriber,
        now: Instant,
        refusals: Refusals,
    ) -> Self {
        let Refusals(mut causes) = refusals;
        let twins = causes.remove(&Cause::Refused(Reason::Duplicate));
        let refusals = causes.into_iter().map(|(cause, (count, mut first))| {
            let (reason, meaning) = cause.words();
            first.sort_by_key(|named| named.frame);
            Refusal { reason, meaning, count, first }
        });
        let refusals: Vec<_> = refusals.collect();
        let streams = subscriber.streams(now).map(Stream::of);
        Self {
            capture,
            verified: subscriber.counts().proved(),
            proofs: subscriber.counts().into(),
            refused: refusals.iter().map(|refusal| refusal.count).sum(),
            duplicates: twins.map_or(0, |(count, _)| count),
            bad_records: subscriber.counts().bad_records,
            refusals,
            streams: streams.filter(|stream| stream.verified + stream.refused > 0).collect(),
        }
    }
}

impl Stream {
    fn of(status: SubscribedStream) -> Self {
        let reasons = status.counts.refused().filter(|(reason, _)| *reason != Reason::Duplicate);
        let reasons: BTreeMap<_, _> =
            reasons.map(|(reason, count)| (reason.name(), count)).collect();
        Self {
            stream: status.stream.to_string(),
            key_id: status.key.filter(|_| status.last_verified.is_some()).map(|id| id.to_string()),
            verified: status.counts.proved(),
            proofs: (&status.counts).into(),
            refused: reasons.values().sum(),
            reasons,
        }
    }

    fn row(&self) -> Vec<String> {
        let key = self.key_id.clone().unwrap_or_default();
        vec![self.stream.clone(), self.verified.to_string(), self.refused.to_string(), key]
    }
}

impl Refusal {
    fn row(&self) -> Vec<String> {
        let mut frames: Vec<_> =
            self.first.iter().take(SHOWN).map(|it| it.frame.to_string()).collect();
        frames.extend((self.count > SHOWN as u64).then(|| "...".to_owned()));
        vec![self.count.to_string(), self.reason.to_owned(), self.meaning.clone(), frames.join(" ")]
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.streams.is_empty() {
            let headings = ["Stream", ">Verified", ">Refused", "Key"];
            writeln!(f, "{}", table(&headings, self.streams.iter().map(Stream::row)))?;
        }
        if !self.refusals.is_empty() {
            let headings = [">Refused", "Reason", "Meaning", "Frames"];
            writeln!(f, "{}", table(&headings, self.refusals.iter().map(Refusal::row)))?;
        }
        if self.duplicates > 0 {
            writeln!(f, "Dropped {} (PRP or HSR).", count(self.duplicates, "duplicate"))?;
        }
        if self.bad_records > 0 {
            let records = count(self.bad_records, "record");
            writeln!(f, "Ignored {records}: damaged, forged or from an untrusted key.")?;
        }
        let frames = count(self.capture.frames, "frame");
        let verified = count(self.verified, "message");
        writeln!(f, "Read {frames}: {verified} verified, {} refused.", self.refused)
    }
}
