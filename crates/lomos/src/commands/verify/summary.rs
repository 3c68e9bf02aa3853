//! The report of `lomos verify`.

use std::collections::{BTreeMap, HashSet};
use std::fmt;

use lomos_goose::StreamId;
use lomos_stream::{Instant, Reason, SubscribedStream, Subscriber, Verified};
use serde::Serialize;

use super::policy::Policy;
use crate::capture::{OtherNames, Proofs, Summary, Unreadable, Usable};
use crate::signer::Signer;
use crate::text::{also_named, count, place_of_gap, table};

/// The refused frames that the report names for each reason, and the gaps, as JSON and as text.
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

/// What is noted while a capture is read.
#[derive(Default)]
pub struct Findings {
    /// The file that is being read, if that is not the one that was named.
    pub other_file: Option<String>,
    /// The frames that a journal marks as unverified.
    pub sampled: u64,
    /// The refused frames that their stream's mode lets through.
    pub monitored: u64,
    /// The frames that the box of `--config` publishes itself.
    pub own: u64,
    pub unreadable: Unreadable,
    pub other_names: OtherNames,
    /// For each cause, how many messages and the first of them.
    refusals: BTreeMap<Cause, (u64, Vec<Named>)>,
    gap_count: u64,
    gaps: Vec<Gap>,
}

#[derive(Serialize)]
struct Named {
    #[serde(skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    frame: u64,
    stream: Option<String>,
}

/// Missing messages, and the verified one that shows them to be missing.
#[derive(Serialize)]
struct Gap {
    stream: String,
    missed: u64,
    before_frame: u64,
    st_num: Option<u64>,
    sq_num: Option<u64>,
    smp_cnt: Option<u16>,
}

impl Findings {
    pub fn add_refusal(&mut self, frame: u64, stream: Option<&StreamId>, cause: Cause) {
        let (messages, named) = self.refusals.entry(cause).or_default();
        *messages += 1;
        if named.len() < NAMED {
            let file = self.other_file.clone();
            named.push(Named { file, frame, stream: stream.map(StreamId::to_string) });
        }
    }

    pub fn add_gap(&mut self, Verified { message, missed, tag, .. }: &Verified<'_>) {
        self.gap_count += 1;
        if self.gaps.len() < NAMED {
            self.gaps.push(Gap {
                stream: message.stream().to_string(),
                missed: *missed,
                before_frame: *tag,
                st_num: message.st_num(),
                sq_num: message.sq_num(),
                smp_cnt: message.smp_cnt().map(|[first, _]| first),
            });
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
    /// Messages that were signed and are not among the verified. They are no finding.
    missed: u64,
    gap_count: u64,
    gaps: Vec<Gap>,
    #[serde(skip)]
    sampled: u64,
    /// Those of the refused that reach the device, since their stream is only monitored.
    monitored: u64,
    /// Messages that reach the device unchecked.
    passed: u64,
    own: u64,
    /// The subscribed streams of which the capture has no message.
    absent: Vec<String>,
    /// PRP and HSR twins, which are dropped but are no finding.
    duplicates: u64,
    bad_records: u64,
    refusals: Vec<Refusal>,
    unreadable: Unreadable,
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
    other_names: Vec<String>,
    key_id: Option<String>,
    signer: Option<Signer>,
    verified: u64,
    #[serde(flatten)]
    proofs: Proofs,
    refused: u64,
    missed: u64,
    /// The last key that was named for it and may not sign it.
    untrusted_key_id: Option<String>,
    untrusted_key_is_revoked: bool,
    reasons: BTreeMap<&'static str, u64>,
}

impl Report {
    pub fn new(
        capture: Summary,
        subscriber: &Subscriber,
        now: Instant,
        findings: Findings,
        policy: &Policy,
    ) -> Self {
        let Findings {
            refusals: mut causes,
            gap_count,
            gaps,
            sampled,
            monitored,
            own,
            unreadable,
            other_names,
            ..
        } = findings;
        let twins = causes.remove(&Cause::Refused(Reason::Duplicate));
        let refusals = causes.into_iter().map(|(cause, (count, mut first))| {
            let (reason, meaning) = cause.words();
            first.sort_by_key(|named| (named.file.clone(), named.frame));
            Refusal { reason, meaning, count, first }
        });
        let refusals: Vec<_> = refusals.collect();
        let streams =
            subscriber.streams(now).map(|status| Stream::of(status, policy, &other_names));
        let has_message = |it: &SubscribedStream| {
            it.counts.proved() + it.counts.passed > 0 || it.last_refusal.is_some()
        };
        let present: HashSet<_> =
            subscriber.streams(now).filter(has_message).map(|it| it.stream).collect();
        let absent = policy.subscribed.iter().filter(|stream| !present.contains(stream));
        Self {
            capture,
            verified: subscriber.counts().proved(),
            proofs: subscriber.counts().into(),
            refused: refusals.iter().map(|refusal| refusal.count).sum(),
            missed: subscriber.counts().missed,
            gap_count,
            gaps,
            sampled,
            monitored,
            passed: subscriber.counts().passed,
            own,
            absent: absent.map(StreamId::to_string).collect(),
            duplicates: twins.map_or(0, |(count, _)| count),
            bad_records: subscriber.counts().bad_records,
            refusals,
            unreadable,
            streams: streams.filter(|stream| stream.verified + stream.refused > 0).collect(),
        }
    }

    pub fn has_no_message(&self) -> bool {
        self.verified + self.refused + self.sampled + self.passed + self.own == 0
    }
}

impl Stream {
    fn of(status: SubscribedStream, policy: &Policy, other_names: &OtherNames) -> Self {
        let key = status.key.filter(|_| status.last_verified.is_some());
        let untrusted_key = status.untrusted_key.map(|(key, _)| key);
        let reasons = status.counts.refused().filter(|(reason, _)| *reason != Reason::Duplicate);
        let reasons: BTreeMap<_, _> =
            reasons.map(|(reason, count)| (reason.name(), count)).collect();
        Self {
            stream: status.stream.to_string(),
            other_names: other_names.as_text(&status.stream),
            key_id: key.map(|id| id.to_string()),
            signer: key.and_then(|id| policy.signers.get(&id).cloned()),
            verified: status.counts.proved(),
            proofs: (&status.counts).into(),
            refused: reasons.values().sum(),
            missed: status.counts.missed,
            untrusted_key_id: untrusted_key.map(|key| key.to_string()),
            untrusted_key_is_revoked: untrusted_key.is_some_and(|id| policy.revoked.contains(&id)),
            reasons,
        }
    }

    fn row(&self) -> Vec<String> {
        let standing = if self.untrusted_key_is_revoked { "revoked" } else { "not trusted" };
        let untrusted = self.untrusted_key_id.as_ref().map(|id| format!("{id} ({standing})"));
        let mut key = self.key_id.clone().or(untrusted).unwrap_or_default();
        key.extend(self.signer.iter().map(|signer| format!(" ({})", signer.name())));
        let [verified, refused, missed] =
            [self.verified, self.refused, self.missed].map(|it| it.to_string());
        let names = self.stream.clone() + &also_named(&self.stream, &self.other_names);
        vec![names, verified, refused, missed, key]
    }
}

impl Gap {
    fn row(&self) -> Vec<String> {
        let place = place_of_gap(self.st_num, self.sq_num, self.smp_cnt);
        vec![self.missed.to_string(), self.before_frame.to_string(), place, self.stream.clone()]
    }
}

impl Refusal {
    fn row(&self) -> Vec<String> {
        let place = |Named { file, frame, .. }: &Named| match file {
            Some(file) => format!("{file}:{frame}"),
            None => frame.to_string(),
        };
        let mut frames: Vec<_> = self.first.iter().take(SHOWN).map(place).collect();
        frames.extend((self.count > SHOWN as u64).then(|| "...".to_owned()));
        vec![self.count.to_string(), self.reason.to_owned(), self.meaning.clone(), frames.join(" ")]
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.streams.is_empty() {
            let headings = ["Stream", ">Verified", ">Refused", ">Missed", "Key"];
            writeln!(f, "{}", table(&headings, self.streams.iter().map(Stream::row)))?;
        }
        if !self.refusals.is_empty() {
            let headings = [">Refused", "Reason", "Meaning", "Frames"];
            writeln!(f, "{}", table(&headings, self.refusals.iter().map(Refusal::row)))?;
        }
        if self.unreadable.count() > 0 {
            writeln!(f, "{}", self.unreadable)?;
        }
        if !self.gaps.is_empty() {
            let headings = [">Missed", ">Before frame", "Which is", "Stream"];
            write!(f, "{}", table(&headings, self.gaps.iter().take(SHOWN).map(Gap::row)))?;
            if let more @ 1.. = self.gap_count.saturating_sub(SHOWN as u64) {
                writeln!(f, "and {}", count(more, "more gap"))?;
            }
            writeln!(f)?;
        }
        if !self.absent.is_empty() {
            writeln!(
                f,
                "Subscribed to, and not in the capture:\n  {}\n",
                self.absent.join("\n  ")
            )?;
        }
        if self.monitored > 0 {
            let frames = count(self.monitored, "refused frame");
            writeln!(f, "The device would get {frames} all the same, in monitor mode.")?;
        }
        if self.passed > 0 {
            writeln!(f, "The device would get {} unchecked.", count(self.passed, "message"))?;
        }
        if self.own > 0 {
            writeln!(f, "Left out {} that this box publishes.", count(self.own, "message"))?;
        }
        if self.sampled > 0 {
            writeln!(f, "The journal marks {} as unverified.", count(self.sampled, "frame"))?;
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
        let missed =
            if self.missed > 0 { format!(", {} missed", self.missed) } else { String::new() };
        writeln!(f, "Read {frames}: {verified} verified, {} refused{missed}.", self.refused)
    }
}
