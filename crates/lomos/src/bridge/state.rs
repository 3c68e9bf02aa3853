//! What the other threads share without the frame thread.

use std::sync::{Arc, Mutex, MutexGuard};

use lomos_stream::Instant;

use super::log::Log;
use super::loss_alarms::LossAlarms;
use super::ports::Ports;
use super::settings::Settings;
use super::threads::lock;

/// What a status shows beside the streams. The frame thread takes none of these locks.
pub(super) struct State {
    pub(super) ports: Ports,
    pub(super) started: Instant,
    pub(super) loss_alarms: LossAlarms,
    settings: Mutex<Arc<Settings>>,
    reload_error: Mutex<Option<String>>,
}

impl State {
    pub(super) fn new(settings: Settings, ports: Ports, started: Instant, log: Log) -> Self {
        Self {
            ports,
            started,
            loss_alarms: LossAlarms::new(log),
            settings: Mutex::new(Arc::new(settings)),
            reload_error: Mutex::default(),
        }
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        lock(&self.settings).clone()
    }

    pub(super) fn set_settings(&self, settings: Settings) {
        *lock(&self.settings) = Arc::new(settings);
    }

    /// Why the last reload failed, if it did.
    pub(super) fn reload_error(&self) -> MutexGuard<'_, Option<String>> {
        lock(&self.reload_error)
    }
}
