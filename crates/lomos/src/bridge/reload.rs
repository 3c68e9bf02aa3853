//! Reading the configuration again. Files, keys and certificates are read here, so the frame thread
//! and the watchdog wait for no disk.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use anyhow::Result;
use lomos_config::trust::wall_clock;
use lomos_config::{Config, changes};

use super::journal::Journal;
use super::log::{Event, Kind};
use super::metrics::Server;
use super::remote::Remote;
use super::settings::Settings;
use super::state::Reload;
use super::threads::now;
use super::worker::Worker;

/// The main thread's hold on the thread that reloads.
pub(super) struct Reloads {
    worker: Worker<()>,
    is_file_due: Arc<AtomicBool>,
    remote: Remote,
}

struct Reloader {
    mtu_limit: u16,
    metrics: Server,
    remote: Remote,
}

impl Reloads {
    pub(super) fn start(
        file: Option<PathBuf>,
        mtu_limit: u16,
        metrics: Server,
        remote: Remote,
    ) -> Result<Self> {
        let mut reloader = Reloader { mtu_limit, metrics, remote: remote.clone() };
        let is_file_due = Arc::new(AtomicBool::new(false));
        let is_due = is_file_due.clone();
        let worker = Worker::start("reload", 1, move |()| {
            let log = reloader.remote.state.log.clone();
            let outcome = match (is_due.swap(false, SeqCst), &file) {
                (false, _) => reloader.follow_clock(),
                (true, Some(file)) => reloader.reload(file),
                (true, None) => {
                    return log
                        .say(Kind::ReloadRefused, "there is no configuration file to reload");
                }
            };
            if let Err(error) = outcome {
                // An event is one line, and an invalid file has one for each error.
                let error = format!("{error:#}").replace('\n', " ");
                reloader.remote.state.reload().error = Some(error.clone());
                log.say(
                    Kind::ReloadRefused,
                    format!("error: the old configuration stays: {error}"),
                );
            }
        })?;
        Ok(Self { worker, is_file_due, remote })
    }

    pub(super) fn read_file(&self) {
        self.is_file_due.store(true, SeqCst);
        self.worker.offer(());
    }

    /// With `enforce-expiry`, has the keys changed when a certificate's date passes.
    pub(super) fn watch_dates(&self) {
        if self.remote.state.settings().config.trust.is_outdated(wall_clock()) {
            self.worker.offer(());
        }
    }
}

impl Reloader {
    fn reload(&mut self, file: &Path) -> Result<()> {
        let began = now();
        let state = self.remote.state.clone();
        let old = &state.settings().config;
        let (mut config, warnings) = old.reload(file)?;
        for warning in warnings {
            state.log.say(Kind::ConfigWarning, format!("{}:{warning}", file.display()));
        }
        config.ports.mtu = config.ports.mtu.min(self.mtu_limit);
        let unchanged = changes::hold_fixed(old, &mut config);
        // A publisher that has lost its key stays, with nothing to sign, until its jobs are back.
        config.key = config.key.or_else(|| old.key.clone());
        let changes = self.apply(old, config)?;

        *state.reload() = Reload { error: None, restart_pending: unchanged.clone() };
        for setting in unchanged {
            let message = format!("warning: the change to {setting} needs a restart");
            state.log.report(Event::new(Kind::RestartPending, message).with("setting", setting));
        }
        let message = format!("reloaded {}: {changes}", file.display());
        let seconds = format!("{:.3}", (now() - began).as_secs_f64());
        let event = Event::new(Kind::Reloaded, message).with("changes", changes);
        state.log.report(event.with("seconds", seconds));
        Ok(())
    }

    /// No file is read, since one may be in the middle of being edited.
    fn follow_clock(&mut self) -> Result<()> {
        let old = &self.remote.state.settings().config;
        if old.trust.is_outdated(wall_clock()) {
            let mut config = old.clone();
            config.certify(wall_clock());
            let changes = self.apply(old, config)?;
            let message = format!("a certificate's date has been passed: {changes}");
            let event = Event::new(Kind::DatePassed, message).with("changes", changes);
            self.remote.state.log.report(event);
        }
        Ok(())
    }

    /// Puts `config` in force, and says what that has changed.
    fn apply(&mut self, old: &Config, config: Config) -> Result<String> {
        let state = &self.remote.state;
        let changes = changes::summary(&changes::between(old, &config));
        let settings = Settings { config, bench: None };
        let config = &settings.config;
        let halves = settings.halves(state.ports.network.interface().mac());
        let is_journal_moved = old.journal != config.journal;
        if is_journal_moved && config.journal.is_some() {
            state.journal.set(config.journal.clone());
        }
        // A new file starts with each stream's state, so what has been noted is forgotten.
        let journal = config.journal.as_ref().map(|_| Journal::new(state.journal.clone()));
        let journal = is_journal_moved.then_some(journal);
        // The former journal comes back, to be freed here.
        let _former = self.remote.call(|protocol| {
            protocol.reconfigure(halves)?;
            anyhow::Ok(journal.map(|it| std::mem::replace(&mut protocol.outputs.journal, it)))
        })??;
        state.journal.set(config.journal.clone());
        state.log.set_syslog(config.syslog.clone());
        let metrics = config.metrics;
        state.set_settings(settings);
        self.metrics.listen(metrics).map(|()| changes)
    }
}
