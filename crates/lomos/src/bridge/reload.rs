//! Reading the configuration again. Files and keys are read here, so the frame thread and the
//! watchdog wait for no disk.

use std::path::{Path, PathBuf};

use anyhow::Result;
use lomos_config::Config;

use super::changes;
use super::log::{Event, Kind, Log};
use super::remote::Remote;
use super::settings::Settings;
use super::state::Reload;
use super::worker::Worker;

/// Starts a thread that reloads `file` each time that it is offered `()`.
pub(super) fn start(
    file: Option<PathBuf>,
    mtu_limit: u16,
    remote: Remote,
    log: Log,
) -> Result<Worker<()>> {
    Worker::start("reload", 1, move |()| {
        let Some(file) = &file else {
            return log.say(Kind::ReloadRefused, "there is no configuration file to reload");
        };
        if let Err(error) = reload(file, mtu_limit, &remote, &log) {
            // An event is one line, and an invalid file has one for each error.
            let error = format!("{error:#}").replace('\n', " ");
            remote.state.reload().error = Some(error.clone());
            log.say(Kind::ReloadRefused, format!("error: the old configuration stays: {error}"));
        }
    })
}

fn reload(file: &Path, mtu_limit: u16, remote: &Remote, log: &Log) -> Result<()> {
    let (mut config, warnings) = Config::load(file)?;
    for warning in warnings {
        log.say(Kind::ConfigWarning, format!("{}:{warning}", file.display()));
    }
    let old = remote.state.settings();
    config.ports.mtu = config.ports.mtu.min(mtu_limit);
    let unchanged = old.hold_fixed(&mut config);
    // A publisher that has lost its key stays, with nothing to sign, until its jobs are back.
    config.key = config.key.or_else(|| old.config.key.clone());
    let changes = changes::between(&old.config, &config);

    let settings = Settings { config, bench: None };
    let halves = settings.halves(remote.state.ports.network.interface().mac());
    remote.call(|protocol| protocol.reconfigure(halves))??;
    remote.state.set_settings(settings);
    *remote.state.reload() = Reload { error: None, restart_pending: unchanged.clone() };
    for setting in unchanged {
        let message = format!("warning: the change to {setting} needs a restart");
        log.report(Event::new(Kind::RestartPending, message).with("setting", setting));
    }
    let message = format!("reloaded {}: {changes}", file.display());
    log.report(Event::new(Kind::Reloaded, message).with("changes", changes));
    Ok(())
}
