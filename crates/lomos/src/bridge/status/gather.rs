//! From the frame thread's counters to a status.

use std::collections::{BTreeSet, HashMap};

use lomos_config::Config;
use lomos_goose::StreamId;
use lomos_link::{Loss, Queue};
use lomos_stream::{Instant, KeyId, PublishedStream, Reason, SubscribedStream};
use lomos_supervision::{Fault, Role};

use super::{Counts, Gap, Moment, Port, Refusal, Status, Stream, UntrustedKey, hints, unlisted};
use crate::bridge::alarms::Alarms;
use crate::bridge::snapshot::Snapshot;
use crate::bridge::state::State;
use crate::bridge::threads::wall_time;
use crate::signer::Signer;
use crate::text::utc;

/// What a stream's status takes from beyond the stream.
pub(super) struct Context<'a> {
    pub(super) config: &'a Config,
    pub(super) listed: HashMap<(Role, StreamId), &'a lomos_config::Stream>,
    signers: HashMap<KeyId, Signer>,
    revoked: BTreeSet<KeyId>,
    now: Instant,
}

impl Status {
    pub(in crate::bridge) fn of(snapshot: Snapshot, state: &State) -> Self {
        let settings = state.settings();
        let config = &settings.config;
        let listed = settings.listed().map(|(role, stream)| ((role, stream.id), stream)).collect();
        let signers = Signer::all(&config.trust);
        let revoked = config.revoked_keys();
        let context = Context { config, listed, signers, revoked, now: snapshot.now };
        let unlisted = unlisted::streams(&snapshot, &context);
        let would_block = unlisted::would_block(&snapshot, &context);
        let mut alarms = state.alarms();
        alarms.review(&snapshot, state);
        let restart_pending = state.reload().restart_pending.iter().map(|&it| it.into()).collect();
        Self {
            version: env!("CARGO_PKG_VERSION").into(),
            uptime_seconds: context.age(state.started),
            key_id: config.key.as_ref().map(|key| key.id().to_string()),
            ports: Role::BOTH
                .iter()
                .zip(state.ports.both())
                .map(|(role, port)| Port::of(role.port(), port))
                .collect(),
            signed: Counts::of(&snapshot.signed),
            verified: Counts::of(&snapshot.verified),
            published: snapshot.published.iter().map(|it| context.published(it, &alarms)).collect(),
            subscribed: snapshot
                .subscribed
                .iter()
                .map(|it| context.subscribed(it, &alarms))
                .collect(),
            journal: snapshot.journal,
            alarms: alarms.of(None),
            restart_pending,
            events_lost: state.log.lost(),
            table_bytes: snapshot.table_bytes,
            unlisted,
            would_block,
        }
    }
}

impl Context<'_> {
    fn published(&self, stream: &PublishedStream, alarms: &Alarms) -> Stream {
        let listed = self.listed.get(&(Role::Publish, stream.stream));
        let idle = listed.is_some_and(|listed| listed.is_idle);
        Stream {
            stream: stream.stream.to_string(),
            other_names: other_names(listed),
            label: listed.and_then(|listed| listed.label.clone()),
            listed: listed.is_some(),
            mode: "sign".into(),
            key_id: self.config.key.as_ref().map(|key| key.id().to_string()),
            signer: self.config.key.as_ref().and_then(|key| self.signers.get(&key.id()).cloned()),
            counts: Counts::of(&stream.counts),
            last_message: stream.last_signed.map(|at| self.moment(at)),
            last_st_num: stream.last_st_num,
            last_refusal: stream.last_refusal.map(|it| self.refusal(it)),
            last_gap: stream.last_gap.map(|it| self.gap(it)),
            untrusted_key: None,
            idle,
            spares: stream.spares,
            waiting: stream.waiting,
            anchor_age_seconds: stream.last_answer.map(|at| self.age(at)),
            test_mode_seconds_left: None,
            alarms: alarms.of(Some((Role::Publish, stream.stream))),
            hint: hints::published(stream, self.now),
        }
        .without_needless_hint()
    }

    fn subscribed(&self, stream: &SubscribedStream, alarms: &Alarms) -> Stream {
        let listed = self.listed.get(&(Role::Subscribe, stream.stream));
        let untrusted_key = stream.untrusted_key.map(|(key, at)| UntrustedKey {
            key_id: key.to_string(),
            revoked: self.revoked.contains(&key),
            signer: self.signers.get(&key).cloned(),
            at: self.moment(at),
        });
        Stream {
            stream: stream.stream.to_string(),
            other_names: other_names(listed),
            label: listed.and_then(|listed| listed.label.clone()),
            listed: listed.is_some(),
            mode: stream.mode.name().into(),
            key_id: stream.key.map(|key| key.to_string()),
            signer: stream.key.and_then(|key| self.signers.get(&key).cloned()),
            counts: Counts::of(&stream.counts),
            last_message: stream.last_verified.map(|at| self.moment(at)),
            last_st_num: stream.last_st_num,
            last_refusal: stream.last_refusal.map(|it| self.refusal(it)),
            last_gap: stream.last_gap.map(|it| self.gap(it)),
            untrusted_key,
            idle: listed.is_some_and(|listed| listed.is_idle),
            spares: stream.spares,
            waiting: stream.held,
            anchor_age_seconds: stream.anchored.map(|at| self.age(at)),
            test_mode_seconds_left: stream
                .test_mode_until
                .map(|until| (until - self.now).as_secs_f64()),
            alarms: alarms.of(Some((Role::Subscribe, stream.stream))),
            hint: hints::subscribed(stream, self.config.udp.record_port, self.now),
        }
        .without_needless_hint()
    }

    fn age(&self, at: Instant) -> f64 {
        (self.now - at).as_secs_f64()
    }

    pub(super) fn moment(&self, at: Instant) -> Moment {
        Moment { age_seconds: self.age(at), time: utc(wall_time(at)) }
    }

    fn refusal(&self, (reason, at): (Reason, Instant)) -> Refusal {
        Refusal { reason: reason.name().into(), message: reason.to_string(), at: self.moment(at) }
    }

    fn gap(&self, gap: lomos_stream::Gap) -> Gap {
        let lomos_stream::Gap { missed, ended, st_num, sq_num, smp_cnt, .. } = gap;
        Gap { missed, st_num, sq_num, smp_cnt, at: self.moment(ended) }
    }
}

fn other_names(listed: Option<&&lomos_config::Stream>) -> Vec<String> {
    listed.iter().flat_map(|listed| &listed.other_names).map(StreamId::to_string).collect()
}

impl Stream {
    /// A hint guesses why a stream is silent. That misleads if the cause is known, or no fault.
    fn without_needless_hint(mut self) -> Self {
        let knows_cause = [Fault::WRONG_PORT, Fault::MISNAMED, Fault::SIGNER_SILENT];
        let is_explained = self.alarms.iter().any(|it| knows_cause.contains(&&it.alarm[..]));
        self.hint.take_if(|_| is_explained || self.idle && self.last_refusal.is_none());
        self
    }
}

impl Port {
    fn of(role: &str, port: &lomos_link::Port) -> Self {
        let losses = port.losses();
        let by_class =
            |loss| Queue::ALL.map(|queue| (queue.name().into(), losses.get(loss, queue))).into();
        Self {
            role: role.into(),
            name: port.interface().name().into(),
            link: port.had_link(),
            kernel_drops: losses.total(Loss::KernelDrop),
            send_drops: losses.send_drops(),
            lost: Loss::ALL.map(|loss| (loss.name().into(), by_class(loss))).into(),
        }
    }
}

impl Counts {
    fn of(counts: &lomos_stream::Counts) -> Self {
        Self {
            proved: counts.proved(),
            tri_leaf: counts.tri_leaf,
            winternitz: counts.winternitz,
            fast: counts.fast,
            compact: counts.compact,
            passed: counts.passed,
            monitored: counts.monitored,
            refused: counts
                .refused()
                .map(|(reason, count)| (reason.name().into(), count))
                .collect(),
            setups: counts.setups,
            bad_records: counts.bad_records,
            missed: counts.missed,
            delay_seconds: counts.delay.as_secs_f64(),
        }
    }
}

#[cfg(test)]
mod tests {
    use lomos_stream::ProofKind;

    use super::*;

    #[test]
    fn every_kind_of_proof_has_its_counter() {
        let counts = serde_json::to_value(Counts::of(&Default::default())).unwrap();
        for kind in ProofKind::ALL {
            assert_eq!(counts[kind.counter_name()], 0, "{kind}");
        }
    }
}
