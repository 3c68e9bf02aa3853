//! The bump in the wire: a thin shell of sockets and threads around `lomos-stream`.
//!
//! One thread moves frames, and never waits for another. Workers build trees and check signatures.
//! The main thread watches signals and links; control, metrics, log and journal have a thread each.

pub mod control;
mod engine;
mod hints;
mod inbox;
mod journal;
mod links;
mod log;
mod metrics;
mod outputs;
mod settings;
pub mod status;
mod systemd;
mod worker;

use std::path::PathBuf;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use lomos_config::Config;
use lomos_link::{Clock, Port, Signal, Signals, process};
use lomos_stream::Instant;

use self::engine::{Engine, Remote};
use self::links::Links;
use self::log::Log;
pub use self::settings::{Bench, Settings};
use self::status::Status;
use self::systemd::Systemd;
use crate::report;

/// How often the links are looked at.
const WATCH: Duration = Duration::from_millis(20);

/// The two ports.
struct Ports {
    device: Port,
    network: Port,
}

fn now() -> Instant {
    Instant::from_nanos(Clock::now())
}

fn spawn<T: Send + 'static>(
    name: &str,
    body: impl FnOnce() -> T + Send + 'static,
) -> Result<thread::JoinHandle<T>> {
    thread::Builder::new().name(name.into()).spawn(body).context("cannot start a thread")
}

/// Runs until SIGTERM or SIGINT, and returns the last status. SIGHUP reads `file` again.
pub fn run(mut settings: Settings, file: Option<PathBuf>) -> Result<Status> {
    // Taken first: frames sent from this moment on are newer than any that an earlier bridge saw.
    let started = now();
    let signals = Signals::catch().context("cannot catch signals")?;
    // Half a bridge must not look alive, so a failure on any thread ends the process.
    let usual_hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        usual_hook(panic);
        std::process::abort();
    }));
    process::return_freed_memory();
    if settings.config.realtime.lock_memory {
        process::lock_memory()
            .context("cannot lock memory; it needs CAP_IPC_LOCK or a higher memlock limit")?;
    }

    let ports = Arc::new(open_ports(&mut settings)?);
    let config = settings.config.clone();
    // Traffic matters more than status and metrics, so a socket that cannot be had is no reason to stop.
    let control = control::Server::bind(&config.control_socket)
        .inspect_err(|error| {
            report::warn(format_args!("`lomos status` will not reach this bridge: {error:#}"))
        })
        .ok();
    let metrics = config.metrics.map(metrics::bind).and_then(|listener| {
        listener.inspect_err(|error| report::warn(format_args!("{error:#}"))).ok()
    });
    let log = Log::start()?;
    let mut links = Links::start(&ports, config.ports.propagate_link_loss, &log);
    let (remote, frames) = Engine::start(settings, ports.clone(), started, log.clone())?;
    control.iter().try_for_each(|server| server.serve(remote.clone()))?;
    metrics.into_iter().try_for_each(|listener| metrics::serve(listener, remote.clone()))?;

    let mut systemd = Systemd::from_environment();
    systemd.notify("READY=1");
    log.line(format!(
        "ready: {} (device) to {} (network)",
        config.ports.device, config.ports.network
    ));
    while !frames.is_finished() {
        match signals.next(WATCH) {
            Some(Signal::Stop) => break,
            Some(Signal::Reload) => reload(file.as_ref(), &remote, &log),
            None => {}
        }
        links.watch();
        systemd.feed_watchdog(|| remote.call(|_| ()).is_ok());
    }

    systemd.notify("STOPPING=1");
    if !frames.is_finished() {
        _ = remote.call(Engine::stop);
    }
    let status = frames.join().map_err(|_| anyhow!("the frame thread failed"))?;
    links.release();
    log.flush();
    status
}

fn open_ports(settings: &mut Settings) -> Result<Ports> {
    let open = |name: &str| {
        Port::open(name).map_err(|error| match error.kind() {
            std::io::ErrorKind::PermissionDenied => {
                anyhow!("cannot open {name}: run as root, or with CAP_NET_RAW and CAP_NET_ADMIN")
            }
            _ => anyhow!("cannot open {name}: {error}"),
        })
    };
    let wanted = &mut settings.config.ports;
    if wanted.device == wanted.network {
        bail!("the device port and the network port are both {}", wanted.device);
    }
    let ports = Ports { device: open(&wanted.device)?, network: open(&wanted.network)? };
    let mtu = ports
        .network
        .interface()
        .mtu()
        .with_context(|| format!("cannot read the MTU of {}", wanted.network))?;
    if mtu < wanted.mtu.into() {
        report::warn(format_args!(
            "{} has an MTU of {mtu}, which applies in place of {}",
            wanted.network, wanted.mtu
        ));
        wanted.mtu = mtu as u16;
    }
    Ok(ports)
}

fn reload(file: Option<&PathBuf>, remote: &Remote, log: &Log) {
    let Some(file) = file else {
        return log.line("there is no configuration file to reload".into());
    };
    let outcome = Config::load(file).map_err(anyhow::Error::from).and_then(|(config, warnings)| {
        warnings.iter().for_each(|warning| log.line(format!("{}:{warning}", file.display())));
        remote.call(|engine| engine.reload(config))?
    });
    match outcome {
        Ok(unchanged) => {
            unchanged.iter().for_each(|setting| {
                log.line(format!("warning: the change to {setting} needs a restart"))
            });
            log.line(format!("reloaded {}", file.display()));
        }
        Err(error) => {
            log.line(format!("error: the old configuration stays: {error:#}"));
            _ = remote.call(move |engine| engine.reload_error = Some(format!("{error:#}")));
        }
    }
}
