//! Drives a subscriber over captures, and notes what it makes of them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use getrandom::SysRng;
use lomos_capture::{Packet, Record};
use lomos_goose::{Frame, Ports};
use lomos_journal::Mark;
use lomos_stream::{Instant, Output, Reason, Sink, Subscriber, SubscriberConfig};

use super::forensic::Listing;
use super::original;
use super::policy::Policy;
use super::summary::{self, Findings, Report};
use crate::capture::{self, Capture, Rewriter, Summary, Usable};
use crate::commands::Outcome;
use crate::report;

/// A subscriber, and all that listens to it.
pub struct Verifier<'a> {
    subscriber: Subscriber,
    out: Rewriter,
    ports: Ports,
    policy: &'a Policy,
    findings: Findings,
    listing: Option<Listing>,
    now: Instant,
}

impl<'a> Verifier<'a> {
    pub fn new(
        config: &SubscriberConfig,
        policy: &'a Policy,
        listing: Option<Listing>,
    ) -> Result<Self> {
        let now = Instant::from_nanos(0);
        Ok(Self {
            subscriber: Subscriber::new(config.clone(), now, &mut SysRng)?,
            out: Rewriter::new(None)?,
            ports: config.network.ports,
            policy,
            findings: Findings::default(),
            listing,
            now,
        })
    }

    /// Reads `files` into one report, which goes by the first of those that were `named`.
    pub fn read_all(
        mut self,
        named: &[PathBuf],
        files: &[PathBuf],
        warnings: Vec<String>,
        output: Option<&Path>,
    ) -> Result<(Report, Outcome, Option<Listing>)> {
        let mut capture = Summary {
            file: named[0].display().to_string(),
            format: "pcap",
            frames: 0,
            mirrored: 0,
            warnings: [self.policy.warnings.clone(), warnings].concat(),
        };
        let mut has_damaged_file = false;
        for file in files {
            let is_first_named = *file == named[0];
            self.findings.other_file = (!is_first_named).then(|| file.display().to_string());
            let read = match self.read(file, output) {
                // A damaged file beside the named one must not hide what the others hold.
                Err(error) if !is_first_named || named.len() > 1 => {
                    report::warn(format_args!("{error:#}"));
                    capture.warnings.push(format!("{error:#}"));
                    has_damaged_file = true;
                    self.flush()?;
                    continue;
                }
                read => read?,
            };
            capture.frames += read.frames;
            capture.mirrored += read.mirrored;
            if is_first_named {
                capture.warnings.extend(read.warnings);
                capture.file = read.file;
                capture.format = read.format;
            } else {
                capture
                    .warnings
                    .extend(read.warnings.iter().map(|it| format!("{}: {it}", read.file)));
            }
        }

        let mut report =
            Report::new(capture, &self.subscriber, self.now, self.findings, self.policy);
        if report.has_no_message() {
            report::warn(format_args!("{}: {}", report.capture.file, capture::NOTHING_PROTECTED));
            report.capture.warnings.push(capture::NOTHING_PROTECTED.to_owned());
        }
        let outcome = Outcome::finding_if(report.refused > 0 || has_damaged_file);
        Ok((report, outcome, self.listing))
    }

    /// Reads one file to its end.
    fn read(&mut self, file: &Path, output: Option<&Path>) -> Result<Summary> {
        let capture = Capture::open(file, self.ports)?;
        self.out = Rewriter::new(output)?;
        self.listing.iter_mut().for_each(|listing| listing.begin_file(file));
        let mut summary = capture.read(|record, usable| self.take(record, usable))?;
        self.flush()?;
        let kept = output.map(|output| original::keep(file, output)).transpose()?.flatten();
        std::mem::replace(&mut self.out, Rewriter::new(None)?).commit()?;
        if let Some(kept) = kept {
            let warning = format!(
                "it now has neither proofs nor refused frames; the evidence is kept as {}",
                kept.display()
            );
            report::warn(format_args!("{}: {warning}", summary.file));
            summary.warnings.push(warning);
        }
        Ok(summary)
    }

    #[inline]
    fn take(&mut self, record: &Record<'_>, usable: Usable) -> Result<()> {
        if let (Some(listing), Record::Packet(packet)) = (&mut self.listing, record)
            && let Some(mark) = packet.comment().and_then(Mark::parse)
        {
            self.findings.sampled += 1;
            listing.add_unverified(packet, mark, &self.ports);
            return Ok(());
        }
        match (record, usable) {
            (Record::Packet(packet), Usable::Whole) => {
                self.now = capture::timestamp(packet);
                self.drive(Some(packet), |subscriber, now, sink| {
                    if subscriber.next_deadline().is_some_and(|due| due <= now) {
                        subscriber.tick(now, sink);
                    }
                    subscriber.handle_tagged(packet.frame(), packet.number(), now, sink);
                    subscriber.run_jobs(now, sink);
                })
            }
            (Record::Packet(packet), Usable::Snapped | Usable::NotEthernet) => {
                self.findings.add_refusal(packet.number(), None, summary::Cause::of_flaw(usable));
                Ok(())
            }
            (Record::Other(block), _) if block.starts_section() => {
                self.flush()?;
                self.out.copy(record)
            }
            _ => self.out.copy(record),
        }
    }

    /// Refuses whatever still waits for a setup or a proof.
    fn flush(&mut self) -> Result<()> {
        self.drive(None, Subscriber::flush)
    }

    #[inline]
    fn drive(
        &mut self,
        at_hand: Option<&Packet<'_>>,
        act: impl FnOnce(&mut Subscriber, Instant, &mut Sink<'_>),
    ) -> Result<()> {
        let watch = |output: &Output<'_>| match output {
            // A box's own frames are in a capture of its link, and never come in by it.
            Output::Refused { stream: Some(stream), reason: Reason::Unlisted, .. }
                if self.policy.published.contains(stream) =>
            {
                self.findings.own += 1;
            }
            &Output::Refused { stream, reason, tag, forwarded, frame, .. } => {
                let findings = &mut self.findings;
                findings.monitored += u64::from(forwarded && reason != Reason::Duplicate);
                findings.add_refusal(tag, stream, summary::Cause::Refused(reason));
                if matches!(reason, Reason::Malformed | Reason::Unsupported) {
                    findings.unreadable.add(
                        findings.other_file.as_deref(),
                        tag,
                        frame,
                        &self.ports,
                    );
                } else if let Ok(Frame::Message(message)) = Frame::parse(frame, &self.ports) {
                    findings.other_names.add(&message);
                }
            }
            Output::Verified(verified) => {
                self.findings.other_names.add(verified.message);
                match &mut self.listing {
                    Some(listing) => listing.add(verified, self.now, self.policy),
                    None if verified.missed > 0 => self.findings.add_gap(verified),
                    None => {}
                }
            }
            _ => {}
        };
        self.out.pass(at_hand, watch, |sink| act(&mut self.subscriber, self.now, sink))
    }
}
