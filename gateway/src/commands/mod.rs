//! The command line: one module per command, each with its `Args` and its `run`.

mod check;
mod completions;
mod demo;
mod dump;
mod examples;
mod export;
mod inspect;
mod keys;
mod record;
mod replay;
mod run;
mod scan;
mod simulate;
mod subtree;
mod validate;

use std::io::{self, ErrorKind, Write};
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

/// Joins simulators in one shared world, and records, replays and checks their traffic.
#[derive(Debug, Parser)]
#[command(name = "simfed", version, after_help = examples::SIMFED)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run a gateway and a synthetic exercise, all on loopback
    #[command(after_help = examples::DEMO)]
    Demo(demo::Args),
    /// Run the gateway
    #[command(after_help = examples::RUN)]
    Run(run::Args),
    /// Check a configuration without starting anything
    #[command(after_help = examples::VALIDATE)]
    Validate(validate::Args),
    /// Save a part of a running gateway's world to a file, or load one into it
    #[command(after_help = examples::SUBTREE)]
    Subtree(subtree::Args),
    /// Make keys and certificates
    #[command(after_help = examples::KEYS)]
    Keys(keys::Args),
    /// Say who is sending DIS or native traffic here, and how to join them
    #[command(after_help = examples::SCAN)]
    Scan(scan::Args),
    /// Generate a synthetic exercise, on a network or in a capture file
    #[command(after_help = examples::SIMULATE)]
    Simulate(simulate::Args),
    /// Write the datagrams that arrive to a capture
    #[command(after_help = examples::RECORD)]
    Record(record::Args),
    /// Send a capture's traffic again
    #[command(after_help = examples::REPLAY)]
    Replay(replay::Args),
    /// Say who sends what in a capture
    #[command(after_help = examples::INSPECT)]
    Inspect(inspect::Args),
    /// Print a capture's PDUs and native records as lines of JSON
    #[command(after_help = examples::DUMP)]
    Dump(dump::Args),
    /// Say what is wrong with an exercise's DIS, in a capture or live. Native traffic is not checked
    #[command(after_help = examples::CHECK)]
    Check(check::Args),
    /// Trim, filter and merge captures, or turn them into CSV, KML or Tacview tracks
    #[command(after_help = examples::EXPORT)]
    Export(export::Args),
    /// Print the script by which a shell completes commands and options
    #[command(after_help = examples::COMPLETIONS)]
    Completions(completions::Args),
}

/// The status of a command that could not run; clap uses the same for a bad command line.
const CANNOT_RUN: u8 = 2;

/// Runs the command on the process's command line.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    start_log();
    match cli.run() {
        Ok(status) => status,
        Err(error) if is_closed_pipe(&error) => ExitCode::SUCCESS,
        Err(error) => {
            // Nothing is left to tell if standard error is closed too.
            let _ = writeln!(io::stderr(), "error: {error:#}");
            ExitCode::from(CANNOT_RUN)
        }
    }
}

fn start_log() {
    // A gateway outlives its terminal, so a log that cannot be written must not end it.
    let log = tracing_subscriber::fmt().with_writer(io::stderr).with_target(false).log_internal_errors(false);
    // Zenoh's features would turn colours on, even for a file.
    let log = log.with_ansi(false).finish();
    // Zenoh's own lines name places in its source, and any stranger who connects can cause them.
    let zenoh = if std::env::var_os("SIMFED_ZENOH_LOG").is_some() { LevelFilter::INFO } else { LevelFilter::OFF };
    log.with(Targets::new().with_default(LevelFilter::INFO).with_target("zenoh", zenoh)).init();
}

impl Cli {
    /// Runs the command in this process, and returns its exit status.
    pub fn run(self) -> anyhow::Result<ExitCode> {
        match self.command {
            Command::Demo(args) => demo::run(args),
            Command::Run(args) => run::run(args),
            Command::Validate(args) => validate::run(args),
            Command::Subtree(args) => subtree::run(args),
            Command::Keys(args) => keys::run(args),
            Command::Scan(args) => scan::run(args),
            Command::Check(args) => check::run(args),
            Command::Simulate(args) => simulate::run(args),
            Command::Record(args) => record::run(args),
            Command::Replay(args) => replay::run(args),
            Command::Inspect(args) => inspect::run(args),
            Command::Dump(args) => dump::run(args),
            Command::Export(args) => export::run(args),
            Command::Completions(args) => completions::run(args),
        }
    }
}

fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>()).any(|io| io.kind() == ErrorKind::BrokenPipe)
}
