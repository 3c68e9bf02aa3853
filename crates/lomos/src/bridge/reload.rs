//! Reading the configuration again. Files and keys are read here, so the frame thread and the
//! watchdog wait for no disk.

use std::path::{Path, PathBuf};

use anyhow::Result;
use lomos_config::Config;

use super::log::Log;
use super::remote::Remote;
use super::settings::Settings;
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
            return log.line("there is no configuration file to reload".into());
        };
        let error = reload(file, mtu_limit, &remote, &log).err().map(|error| format!("{error:#}"));
        remote.state.reload_error().clone_from(&error);
        log.line(match error {
            None => format!("reloaded {}", file.display()),
            Some(error) => format!("error: the old configuration stays: {error}"),
        });
    })
}

fn reload(file: &Path, mtu_limit: u16, remote: &Remote, log: &Log) -> Result<()> {
    let (mut config, warnings) = Config::load(file)?;
    warnings.iter().for_each(|warning| log.line(format!("{}:{warning}", file.display())));
    let old = remote.state.settings();
    config.ports.mtu = config.ports.mtu.min(mtu_limit);
    let unchanged = old.hold_fixed(&mut config);
    // A publisher that has lost its key stays, with nothing to sign, until its jobs are back.
    config.key = config.key.or_else(|| old.config.key.clone());

    let settings = Settings { config, bench: None };
    let halves = settings.halves(remote.state.ports.network.interface().mac());
    remote.call(|protocol| protocol.reconfigure(halves))??;
    remote.state.set_settings(settings);
    for setting in unchanged {
        log.line(format!("warning: the change to {setting} needs a restart"));
    }
    Ok(())
}
