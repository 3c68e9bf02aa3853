//! What the other threads share without the frame thread.

use std::sync::{Arc, Mutex, MutexGuard};

use anyhow::Result;
use lomos_stream::Instant;

use super::alarms::Alarms;
use super::journal::Writer;
use super::log::Log;
use super::ports::Ports;
use super::settings::Settings;
use super::test_modes::TestModes;
use super::threads::{lock, now};

/// What a status shows beside the streams. The frame thread takes none of these locks.
pub(super) struct State {
    pub(super) ports: Ports,
    pub(super) started: Instant,
    pub(super) log: Log,
    pub(super) journal: Writer,
    pub(super) test_modes: TestModes,
    /// This lock is taken before any other.
    alarms: Mutex<Alarms>,
    settings: Mutex<Arc<Settings>>,
    reload: Mutex<Reload>,
}

/// What reloads have left undone.
#[derive(Default)]
pub(super) struct Reload {
    /// Why the last one failed, if it did.
    pub(super) error: Option<String>,
    /// The settings whose change needs a restart.
    pub(super) restart_pending: Vec<&'static str>,
}

impl State {
    pub(super) fn new(
        settings: Settings,
        ports: Ports,
        started: Instant,
        log: Log,
    ) -> Result<Self> {
        let settings = Arc::new(settings);
        let mut alarms = Alarms::default();
        alarms.configure(&settings, started);
        Ok(Self {
            ports,
            started,
            journal: Writer::start(settings.config.journal.clone(), log.clone())?,
            log,
            test_modes: TestModes::default(),
            alarms: Mutex::new(alarms),
            settings: Mutex::new(settings),
            reload: Mutex::default(),
        })
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).clone()
    }

    pub(super) fn set_settings(&self, settings: Settings) {
        let settings = Arc::new(settings);
        self.alarms().configure(&settings, now());
        *lock(&self.settings) = settings;
    }

    pub(super) fn alarms(&self) -> MutexGuard<'_, Alarms> {
        lock(&self.alarms)
    }

    pub(super) fn reload(&self) -> MutexGuard<'_, Reload> {
        lock(&self.reload)
    }
}
