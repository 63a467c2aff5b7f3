//! `simfed simulate`: the synthetic exercise, onto a network in real time or into a capture at full speed.

use std::io::{self, BufWriter};
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use simfed_captures::synthetic::{Exercise, Scenario};
use simfed_captures::{Datagram, Format, Writer};
use simfed_federation::geodesy::Geodetic;
use simfed_federation::net::{InterfaceChoice, Sender, parse_address};
use simfed_federation::time::{Clock, Time};

use crate::interrupt::Interrupt;
use crate::output;
use crate::quantities::parse_period;
use crate::transmission::Transmission;

/// A capture starts at noon UTC on 1 January 2025, so that the same seed gives the same file.
const CAPTURE_START: Time = Time::from_nanos(1_735_732_800_000_000_000);
const CAPTURE_DURATION: Duration = Duration::from_secs(60);
const CAPTURE_SOURCE: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 3000);
const CAPTURE_DESTINATION: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(239, 1, 2, 3)), 3000);

/// The shortest sleep, which lets a large exercise send in batches.
const TICK: Duration = Duration::from_millis(1);
/// The most datagrams between two looks at the clock and the interrupt.
const BATCH: usize = 256;
/// Any further behind real time, and receivers begin to distrust the timestamps.
const TOLERABLE_LAG: Duration = Duration::from_secs(2);

#[derive(Debug, clap::Args)]
#[command(group = clap::ArgGroup::new("destination").required(true))]
pub struct Args {
    /// How many entities exist at any time, up to a million
    #[arg(long, value_name = "N", default_value_t = Scenario::default().entities)]
    entities: u32,
    /// Send in real time to this multicast, broadcast or unicast address
    #[arg(long, value_name = "ADDR", group = "destination", value_parser = parse_address)]
    to: Option<SocketAddr>,
    /// Write a .pcap or .pcapng file, as fast as possible
    #[arg(short, long, value_name = "FILE", group = "destination")]
    output: Option<PathBuf>,
    /// The same seed gives the same exercise
    #[arg(long, value_name = "S", default_value_t = Scenario::default().seed)]
    seed: u64,
    /// How long the exercise lasts [default: until interrupted, or 60s in a file]
    #[arg(long, value_name = "TIME", value_parser = parse_period)]
    duration: Option<Duration>,
    /// The interface to send from: a name, an address or a subnet
    #[arg(long, conflicts_with = "output")]
    interface: Option<InterfaceChoice>,
    /// How many routers a datagram may cross [default: 1 for multicast]
    #[arg(long, conflicts_with = "output")]
    ttl: Option<u8>,
    /// The DIS exercise id
    #[arg(long, value_name = "ID", default_value_t = Scenario::default().exercise)]
    exercise: u8,
    /// The site in entity ids. Two simulators in one exercise need different sites
    #[arg(long, value_name = "ID", default_value_t = Scenario::default().site)]
    site: u16,
    /// 6 or 7
    #[arg(long, value_name = "VERSION", default_value_t = Scenario::default().version)]
    dis_version: u8,
    /// Send every entity this many times a second [default: when it is 1 m or 3 degrees off, and every 5 s]
    #[arg(long, value_name = "HZ")]
    rate: Option<f64>,
    /// A coast with the sea to its west, in degrees [default: 36.8,-121.8, Monterey Bay]
    #[arg(long, alias = "center", value_name = "LAT,LON", allow_hyphen_values = true, value_parser = parse_place)]
    centre: Option<Geodetic>,
    /// Overwrite the file if it exists
    #[arg(long, conflicts_with = "to")]
    force: bool,
}

fn parse_place(text: &str) -> anyhow::Result<Geodetic> {
    let place = text.split_once(',').and_then(|(latitude, longitude)| {
        Some(Geodetic {
            latitude: latitude.trim().parse().ok()?,
            longitude: longitude.trim().parse().ok()?,
            height: 0.0,
        })
    });
    place.context("a place is a latitude and a longitude in degrees, as in 36.8,-121.8")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Args { entities, seed, exercise, site, dis_version: version, rate, .. } = args;
    let defaults = Scenario::default();
    let centre = args.centre.unwrap_or(defaults.centre);
    let scenario = Scenario { entities, seed, exercise, version, site, centre, rate, ..defaults };
    scenario.check()?;
    let interrupt = Interrupt::on_signals()?;
    if let Some(path) = &args.output {
        write_capture(scenario, path, args.force, args.duration.unwrap_or(CAPTURE_DURATION), &interrupt)?;
    } else if let Some(to) = args.to {
        let sender = Sender::open(to, args.interface.as_ref(), args.ttl)?;
        tracing::info!("sending {entities} entities in exercise {exercise} to {}", sender.description());
        let sent = send_live(scenario, sender, args.duration, &interrupt)?;
        tracing::info!("sent {sent} PDUs");
    }
    Ok(ExitCode::SUCCESS)
}

/// Runs the exercise in real time from now, whatever the scenario's `start`, and returns how many PDUs were sent.
///
/// It blocks until `duration` is over, or until an interrupt, on which it first deactivates its entities.
pub fn send_live(
    scenario: Scenario,
    sender: Sender,
    duration: Option<Duration>,
    interrupt: &Interrupt,
) -> anyhow::Result<usize> {
    let clock = Clock::start();
    let start = clock.now();
    let end = duration.map_or(Time::NEVER, |duration| start + duration);
    let mut exercise = Exercise::new(Scenario { start, ..scenario })?;
    let mut out = Transmission::new(sender);
    let mut has_lagged = false;
    while !interrupt.is_raised() {
        let now = clock.now();
        send_due(&mut out, &mut exercise, now.min(end))?;
        let next = exercise.next_deadline();
        let is_lagging = now.since(next) > TOLERABLE_LAG;
        if is_lagging && !std::mem::replace(&mut has_lagged, true) {
            tracing::warn!("the exercise has fallen behind real time; use fewer entities or a lower rate");
        }
        if now >= end && (next > end || is_lagging) {
            return Ok(finish(&out));
        }
        if next > now {
            interrupt.sleep_until(clock.instant(next.max(now + TICK).min(end)));
        }
    }
    exercise.end(clock.now());
    while exercise.next_deadline() != Time::NEVER {
        if exercise.next_deadline() > clock.now() {
            std::thread::sleep(TICK);
        }
        send_due(&mut out, &mut exercise, clock.now())?;
    }
    Ok(finish(&out))
}

/// Sends one batch.
fn send_due(out: &mut Transmission, exercise: &mut Exercise, now: Time) -> anyhow::Result<()> {
    let has_failed = out.failed > 0;
    while out.waiting() < BATCH
        && let Some((_, datagram)) = exercise.poll(now)
    {
        out.push(datagram);
    }
    out.flush();
    out.check()?;
    if let Some(error) = out.first_error.as_ref().filter(|_| !has_failed) {
        tracing::warn!("cannot send to {}: {error}; carrying on", out.destination());
    }
    Ok(())
}

fn finish(out: &Transmission) -> usize {
    if out.failed > 0 {
        tracing::warn!("PDUs that could not be sent: {}", out.failed);
    }
    out.sent
}

/// An interrupt leaves a shorter capture, which is whole.
fn write_capture(
    scenario: Scenario,
    path: &Path,
    force: bool,
    duration: Duration,
    interrupt: &Interrupt,
) -> anyhow::Result<()> {
    let name = path.display();
    let format = Format::of_path(path).with_context(|| format!("{name} must end in .pcap or .pcapng"))?;
    let mut exercise = Exercise::new(Scenario { start: CAPTURE_START, ..scenario })?;
    let file = BufWriter::with_capacity(1 << 18, output::create(path, force)?);
    let style = ProgressStyle::with_template("{wide_bar} {pos} of {len} s")?;
    let bar = ProgressBar::new(duration.as_secs()).with_style(style).with_finish(ProgressFinish::AndClear);

    let (mut written, mut reached) = (0, duration);
    let write = || -> io::Result<()> {
        let mut writer = Writer::new(file, format)?;
        while let Some((time, payload)) = exercise.poll(CAPTURE_START + duration) {
            writer.write(&Datagram {
                frame: 0,
                time,
                source: CAPTURE_SOURCE,
                destination: CAPTURE_DESTINATION,
                payload,
            })?;
            written += 1;
            if written % BATCH == 0 {
                let position = time.since(CAPTURE_START);
                bar.set_position(position.as_secs());
                if interrupt.is_raised() {
                    reached = position;
                    break;
                }
            }
        }
        writer.finish().map(drop)
    };
    let outcome = write();
    drop(bar);
    outcome.with_context(|| format!("cannot write {name}"))?;
    tracing::info!("wrote {written} PDUs, {:.1} s of exercise, to {name}", reached.as_secs_f64());
    Ok(())
}
