//! The `lomos-compare` program.

use std::net::{SocketAddr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::Parser;
use lomos_compare::run::{Order, compare};
use lomos_compare::{Job, Preset, files, report, round_trip, schemes};

/// Which ways to authenticate messages meet your delay, rate and bandwidth on this hardware?
#[derive(Parser)]
#[command(name = "lomos-compare", version, after_help = AFTER_HELP)]
struct Args {
    /// The directory for report.html and the CSV files
    #[arg(short, long, value_name = "DIR", required_unless_present_any = ["list", "serve", "worker"])]
    output: Option<PathBuf>,
    /// Take fewer samples of every scheme
    #[arg(long)]
    quick: bool,
    /// The traffic; the options below change parts of it
    #[arg(long, value_enum, default_value = "goose", ignore_case = true)]
    preset: Preset,
    /// The length of a message in bytes, up to 9000
    #[arg(long, value_name = "N", visible_alias = "message-size")]
    message_bytes: Option<usize>,
    /// The length of a message in bits
    #[arg(long, value_name = "N", conflicts_with = "message_bytes")]
    message_bits: Option<usize>,
    /// Messages a second
    #[arg(long, value_name = "N")]
    rate: Option<f64>,
    /// Receivers of each message, up to 1000
    #[arg(long, value_name = "N")]
    receivers: Option<usize>,
    /// The link's speed in Mbit/s
    #[arg(long, value_name = "N")]
    link_mbit: Option<f64>,
    /// Microseconds allowed for signing, transmitting and verifying
    #[arg(long, value_name = "N")]
    budget_us: Option<f64>,
    /// Measure only these schemes
    #[arg(long, value_name = "ID,...", value_delimiter = ',')]
    only: Vec<String>,
    /// Name the schemes
    #[arg(long, exclusive = true)]
    list: bool,
    /// Make round trips to this box, which runs --serve, and not over loopback
    #[arg(long, value_name = "IP:PORT")]
    server: Option<SocketAddr>,
    /// Be the far end of another box's round trips
    #[arg(long, value_name = "IP:PORT", conflicts_with = "output")]
    serve: Option<SocketAddr>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
    /// Stop serving when standard input closes
    #[arg(long, hide = true, requires = "serve")]
    attached: bool,
    /// Measure one scheme for a parent process
    #[arg(long, hide = true, exclusive = true)]
    worker: Option<String>,
}

const AFTER_HELP: &str = "\
Example:
  lomos-compare --quick -o results
  lomos-compare --preset sv --link-mbit 100 --budget-us 500 -o results

Exit status: 0 all measured, 1 a scheme could not be measured, 2 bad usage.";

impl Args {
    fn job(&self) -> Result<Job> {
        let preset = Job::from(self.preset);
        let bits = self.message_bits.or(self.message_bytes.map(|bytes| bytes.saturating_mul(8)));
        let job = Job {
            message_bits: bits.unwrap_or(preset.message_bits),
            rate: self.rate.unwrap_or(preset.rate),
            receivers: self.receivers.unwrap_or(preset.receivers),
            link_mbit: self.link_mbit.unwrap_or(preset.link_mbit),
            budget_us: self.budget_us.unwrap_or(preset.budget_us),
            height: None,
        };
        job.check().map(|()| job)
    }

    fn run(&self) -> Result<ExitCode> {
        if let Some(directory) = &self.output {
            return self.compare(directory);
        } else if let Some(order) = &self.worker {
            let cost = serde_json::from_str::<Order>(order)?.carry_out()?;
            files::print(&serde_json::to_string(&cost)?)?;
        } else if let Some(address) = self.serve {
            self.serve(address)?;
        } else {
            for about in schemes::ALL.iter().map(|scheme| scheme.about()) {
                files::print(&format!("{:24} {}", about.id, about.name))?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn serve(&self, address: SocketAddr) -> Result<()> {
        let listener =
            TcpListener::bind(address).with_context(|| format!("cannot listen on {address}"))?;
        files::print(&format!("listening on {}", listener.local_addr()?))?;
        if !self.attached {
            return round_trip::serve(&listener);
        }
        std::thread::spawn(move || round_trip::serve(&listener));
        std::io::copy(&mut std::io::stdin(), &mut std::io::sink())?;
        Ok(())
    }

    fn compare(&self, directory: &Path) -> Result<ExitCode> {
        // Whatever can be refused is refused before the long wait.
        let job = self.job()?;
        self.only.iter().try_for_each(|id| schemes::find(id).map(drop))?;
        let mut chosen = schemes::ALL.to_vec();
        chosen.retain(|each| {
            self.only.is_empty() || self.only.iter().any(|id| id == each.about().id)
        });
        if let Some(server) = self.server {
            TcpStream::connect_timeout(&server, Duration::from_secs(5))
                .with_context(|| format!("cannot connect to {server}; run --serve there"))?;
        }
        std::fs::create_dir_all(directory)
            .and_then(|()| tempfile::tempfile_in(directory))
            .with_context(|| format!("cannot write in {directory:?}"))?;
        if cfg!(debug_assertions) {
            files::note("warning: this build is not optimised; use cargo's --release");
        }

        let results = compare(&chosen, job, self.quick, self.server)?;
        for (name, text) in report::files(&results) {
            files::replace(&directory.join(name), &text)?;
        }
        files::print(&if self.json { report::json(&results) } else { report::text(&results) })?;
        files::note(&format!("wrote {}", directory.join("report.html").display()));
        Ok(ExitCode::from(u8::from(!results.failures.is_empty())))
    }
}

fn main() -> ExitCode {
    Args::parse().run().unwrap_or_else(|error| {
        files::note(&format!("error: {error:#}"));
        ExitCode::from(2)
    })
}
