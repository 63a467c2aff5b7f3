//! `simfed check`: what is wrong with an exercise, from a capture or a network.

use std::io::{self, BufWriter, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::ensure;
use serde::Serialize;
use simfed_bridges::dis::check::{Finding, Findings, Severity};
use simfed_captures::{Datagram, Protocol, Span};
use simfed_federation::net::{InterfaceChoice, parse_listen_address};

use crate::capture::{Capture, Consumer, merge, progress_bar};
use crate::config::{Config, DisConfig};
use crate::hub::Hub;
use crate::interrupt::Interrupt;
use crate::live::Gateway;
use crate::names::NameSource;
use crate::playback::Playback;
use crate::quantities::parse_period;
use crate::streams::note;

const FOUND_AN_ERROR: u8 = 1;

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("source").required(true))]
pub struct Args {
    /// A capture, or - for standard input
    #[arg(group = "source")]
    file: Option<PathBuf>,
    /// Listen on this multicast, broadcast or unicast address instead. Nothing is sent
    #[arg(long, value_name = "ADDR", group = "source", value_parser = parse_listen_address)]
    from: Option<SocketAddr>,
    /// The interface to listen on: a name, an address or a subnet
    #[arg(long, conflicts_with = "file")]
    interface: Option<InterfaceChoice>,
    /// How long to listen, unless interrupted
    #[arg(long, value_name = "TIME", conflicts_with = "file", default_value = "30s", value_parser = parse_period)]
    duration: Duration,
    /// The heartbeat that the exercise has agreed on
    #[arg(long, value_name = "TIME", default_value = "5s", value_parser = parse_period)]
    heartbeat: Duration,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    names: NameSource,
}

#[derive(Serialize)]
struct Report {
    datagrams: u64,
    pdus: u64,
    #[serde(flatten)]
    findings: Findings,
}

impl Report {
    fn of(hub: &Hub) -> Self {
        let received = &hub.dis.bridges()[0].counters.received;
        Self { datagrams: received.datagrams, pdus: received.pdus(), findings: hub.dis.checker().findings() }
    }

    fn count(&self, severity: Severity) -> usize {
        self.findings.findings.iter().filter(|finding| finding.severity == severity).count()
    }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let address = args.from.unwrap_or(SocketAddr::from(([0, 0, 0, 0], 0)));
    let mut bridge = DisConfig::from_command_line("--from", address, args.interface, 0);
    bridge.send.clear();
    let settings = &mut bridge.settings;
    settings.sends = false;
    settings.set_heartbeat(args.heartbeat);
    let config = Config { names: args.names.load()?, dis: vec![bridge], ..Config::default() };

    let report = match &args.file {
        Some(path) => check_capture(&config, path)?,
        None => check_network(&config, args.duration)?,
    };
    let mut out = BufWriter::new(io::stdout().lock());
    let printed = if args.json {
        serde_json::to_writer_pretty(&mut out, &report).map_err(io::Error::from).and_then(|()| writeln!(out))
    } else {
        print(&mut out, &report)
    };
    // The verdict stands even if nobody reads the report to its end.
    printed
        .and_then(|()| out.flush())
        .or_else(|error| if error.kind() == io::ErrorKind::BrokenPipe { Ok(()) } else { Err(error) })?;
    Ok(if report.count(Severity::Error) > 0 { ExitCode::from(FOUND_AN_ERROR) } else { ExitCode::SUCCESS })
}

fn check_capture(config: &Config, path: &Path) -> anyhow::Result<Report> {
    let bar = progress_bar();
    let mut capture = Capture::open(path, &bar)?;
    let mut playback = Playback::new(config);
    merge(std::slice::from_mut(&mut capture), Span::default(), &mut playback)?;
    bar.finish_and_clear();
    capture.warn();
    let report = Report::of(playback.hub());
    ensure!(
        report.datagrams > 0,
        "{} holds no DIS to check; native traffic is not checked, but `simfed inspect` shows its losses",
        capture.name()
    );
    Ok(report)
}

impl Consumer for Playback {
    #[inline]
    fn take(&mut self, protocol: Protocol, datagram: &Datagram<'_>, _: Duration) -> io::Result<()> {
        if protocol == Protocol::Dis {
            self.feed_dis(0, datagram);
        }
        Ok(())
    }

    fn prefetch<'a>(&mut self, datagrams: impl Iterator<Item = &'a [u8]>) {
        self.prefetch_dis(0, datagrams);
    }
}

fn check_network(config: &Config, duration: Duration) -> anyhow::Result<Report> {
    let interrupt = Interrupt::on_signals()?;
    let gateway = Gateway::start(config)?;
    note!("{}", gateway.descriptions().join("\n"));
    note!("listening for {}; press Ctrl-C to stop sooner", humantime::format_duration(duration));
    interrupt.sleep_until(Instant::now() + duration.min(Duration::from_secs(u32::MAX.into())));
    let report = Report::of(&gateway.stop()?);
    ensure!(report.datagrams > 0, "nothing was heard; check the address and --interface, or try `simfed scan`");
    Ok(report)
}

fn print(out: &mut impl Write, report: &Report) -> io::Result<()> {
    let mut findings: Vec<&Finding> = report.findings.findings.iter().collect();
    findings.sort_by_key(|finding| finding.sender);
    for group in findings.chunk_by(|a, b| a.sender == b.sender) {
        writeln!(out, "{}", group[0].sender)?;
        for Finding { severity, rule, count, frame, message, .. } in group {
            let times = if *count == 1 { "once, at".into() } else { format!("{count} times, first at") };
            writeln!(out, "  {} {}: {times} frame {frame}\n    {message}", severity.name(), rule.name())?;
        }
        writeln!(out)?;
    }
    if report.findings.unlisted > 0 {
        writeln!(out, "{} more faults came from too many senders to list.", report.findings.unlisted)?;
    }
    let (errors, warnings) = (report.count(Severity::Error), report.count(Severity::Warning));
    let plural = |count: usize| if count == 1 { "" } else { "s" };
    writeln!(out, "{errors} error{} and {warnings} warning{} in {} PDUs", plural(errors), plural(warnings), report.pdus)
}
