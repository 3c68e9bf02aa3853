//! `cargo xtask wire`: builds the program and the wire benchmark, and runs that.

use anyhow::Result;

use crate::shell;

/// Measure live bridges in network namespaces (needs root)
#[derive(clap::Args)]
#[command(disable_help_flag = true)]
pub struct Args {
    /// The experiment and its options; `--help` lists them
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    rest: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    shell::run(shell::cargo().args(["build", "--release", "--package", "lomos"]))?;
    shell::run(
        shell::cargo().args(["run", "--release", "--package", "lomos-lab", "--"]).args(&args.rest),
    )
}
