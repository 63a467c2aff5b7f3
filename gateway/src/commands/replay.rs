//! `simfed replay`: sends a capture's traffic again, on time.

mod native;

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use indicatif::ProgressBar;
use simfed_captures::{Datagram, Outlet, Player, Protocol, ReplayOptions, Speed};
use simfed_federation::net::{InterfaceChoice, Sender, parse_address};
use simfed_federation::time::{Clock, Time};

use crate::capture::{Capture, Selection, progress_bar, warn_of_untracked};
use crate::guest::FederationArgs;
use crate::interrupt::Interrupt;
use crate::streams::{is_stream, note};
use crate::transmission::Transmission;

/// The most datagrams that are sent together, which is the most that segmentation offload takes.
const BATCH: usize = 64;
/// Any later than this, and receivers see jumps.
const TOLERABLE_LATENESS: Duration = Duration::from_millis(500);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A pcap or pcapng capture, which may be gzipped, or - for standard input
    file: PathBuf,
    /// Where to send. The addresses in the capture are never used
    #[arg(long, value_name = "ADDR", value_parser = parse_address)]
    to: SocketAddr,
    /// A multiple of the recorded pace, or max, which implies --raw
    #[arg(long, default_value = "1")]
    speed: Speed,
    /// Send the bytes as captured, without fitting timestamps and rates to the replay
    #[arg(long)]
    raw: bool,
    /// Start again at the end, until interrupted
    #[arg(long = "loop")]
    repeat: bool,
    #[command(flatten)]
    selection: Selection,
    /// The interface to send from: a name, an address or a subnet
    #[arg(long)]
    interface: Option<InterfaceChoice>,
    /// How many routers a datagram may cross [default: 1 for multicast]
    #[arg(long)]
    ttl: Option<u8>,
    /// Which traffic to replay [default: that of the first simulation datagram]
    #[arg(long, value_parser = PossibleValuesParser::new(["dis", "native"]).map(protocol_named))]
    protocol: Option<Protocol>,
    #[command(flatten)]
    federation: FederationArgs,
    /// Which of the capture's worlds to replay: a name, or a hash as inspect shows it [default: the first]
    #[arg(long, value_name = "NAME")]
    world: Option<String>,
    /// The world to publish in [default: the one that is replayed]
    #[arg(long, value_name = "NAME")]
    into_world: Option<String>,
    /// With a key, also replay datagrams that it does not verify, such as those of a federation with another key
    #[arg(long)]
    unverified: bool,
}

fn protocol_named(name: String) -> Protocol {
    if name == "native" { Protocol::Native } else { Protocol::Dis }
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let is_stream = is_stream(&args.file);
    ensure!(!(args.repeat && is_stream), "--loop needs a file, which can be read again");
    let (span, filter) = (args.selection.span()?, args.selection.filter(std::slice::from_ref(&args.file))?);
    let bar = progress_bar();
    let mut capture = Capture::open(&args.file, &bar)?;
    let is_for_native = args.federation.pool.is_some()
        || args.federation.key()?.is_some()
        || args.world.is_some()
        || args.into_world.is_some();
    let protocol = match args.protocol.or(is_for_native.then_some(Protocol::Native)) {
        Some(protocol) => protocol,
        None => capture.skip_to(Protocol::by_content)?.unwrap_or_default(),
    };
    let options = ReplayOptions { protocol, speed: args.speed, raw: args.raw, span, filter };
    // A read of a silent pipe cannot be interrupted, so there a signal is left to end the process.
    let interrupt = if is_stream { Interrupt::default() } else { Interrupt::on_signals()? };
    if protocol == Protocol::Native && !args.raw && args.speed != Speed::Max {
        return native::republish(&args, options, capture, &bar, interrupt);
    }
    ensure!(!is_for_native, "--pool, --world, --into-world and a key are for native traffic that is not sent raw");
    if protocol == Protocol::Native {
        ensure!(options.filter.is_none(), "native datagrams cannot be filtered when they are sent raw");
        bar.suspend(|| note!("warning: live nodes ignore native traffic that is sent raw"));
    }
    let sender = Sender::open(args.to, args.interface.as_ref(), args.ttl)?;
    bar.suspend(|| note!("replaying {} to {}", capture.name(), sender.description()));

    let mut replay = Datagrams { player: Player::new(options), pacer: Pacer::new(sender, interrupt), untracked: 0 };
    let is_interrupted = play_passes(&args, capture, &mut replay, &bar)?;
    let Datagrams { player, pacer, untracked } = replay;
    warn_of_untracked(untracked);
    warn_of_lateness(args.speed, pacer.worst_lateness);
    if player.counts().foreign > 0 && args.protocol.is_none() {
        note!("warning: datagrams of the other protocol, which --protocol chooses: {}", player.counts().foreign);
    }
    report(&player, &pacer, is_interrupted)
}

/// One way to send a capture again. An interrupt is an error of that kind.
trait Replay {
    /// Returns false once the span is over.
    fn play(&mut self, datagram: &Datagram<'_>) -> io::Result<bool>;
    fn rewind(&mut self) -> io::Result<()>;
    fn flush(&mut self);
    fn position(&self) -> Duration;
    /// A count that rises with whatever is sent.
    fn progress(&self) -> u64;
}

/// Says whether the replay was interrupted.
fn play_passes(args: &Args, mut capture: Capture, replay: &mut impl Replay, bar: &ProgressBar) -> anyhow::Result<bool> {
    let mut is_first_pass = true;
    let ended = loop {
        let before = replay.progress();
        let played = play(&mut capture, replay, bar)?;
        if std::mem::take(&mut is_first_pass) {
            bar.suspend(|| capture.warn());
        }
        if played.is_err() || !args.repeat || replay.progress() == before {
            break played;
        }
        if let Err(error) = replay.rewind() {
            break Err(error);
        }
        bar.set_length(0);
        bar.set_position(0);
        capture = Capture::open(&args.file, bar)?;
    };
    replay.flush();
    bar.finish_and_clear();
    match ended {
        Err(error) if error.kind() == ErrorKind::Interrupted => Ok(true),
        ended => ended.map(|()| false).context("the replay failed"),
    }
}

/// Plays one pass. The outer error is the capture's, and the inner one the replay's.
fn play(capture: &mut Capture, replay: &mut impl Replay, bar: &ProgressBar) -> anyhow::Result<io::Result<()>> {
    let mut shown = None;
    let played = loop {
        let Some(datagram) = capture.next(&mut || replay.flush())? else { break Ok(()) };
        match replay.play(&datagram) {
            Ok(true) => {}
            outcome => break outcome.map(drop),
        }
        let second = replay.position().as_secs();
        if shown.replace(second) != Some(second) && !bar.is_hidden() {
            bar.set_message(format!("at {}", humantime::format_duration(Duration::from_secs(second))));
        }
    };
    replay.flush();
    Ok(played)
}

fn warn_of_lateness(speed: Speed, worst: Duration) {
    if speed != Speed::Max && worst > TOLERABLE_LATENESS {
        note!("warning: the replay fell up to {:.1} s behind its schedule", worst.as_secs_f64());
    }
}

/// A replay that sends datagrams to one address.
struct Datagrams {
    player: Player,
    pacer: Pacer,
    untracked: u64,
}

impl Replay for Datagrams {
    #[inline]
    fn play(&mut self, datagram: &Datagram<'_>) -> io::Result<bool> {
        let goes_on = self.player.play(datagram, &mut self.pacer)?;
        if self.pacer.is_interrupted { Err(ErrorKind::Interrupted.into()) } else { Ok(goes_on) }
    }

    fn rewind(&mut self) -> io::Result<()> {
        self.player.rewind(&mut self.pacer)
    }

    fn flush(&mut self) {
        self.untracked = self.untracked.max(self.player.untracked());
        self.pacer.flush();
    }

    fn position(&self) -> Duration {
        self.player.position()
    }

    fn progress(&self) -> u64 {
        if self.pacer.out.sent == 0 { 0 } else { (self.pacer.out.sent + self.pacer.out.failed) as u64 }
    }
}

fn report(player: &Player, pacer: &Pacer, is_interrupted: bool) -> anyhow::Result<ExitCode> {
    let counts = player.counts();
    if counts.malformed > 0 {
        note!("warning: datagrams with a malformed part, which only --raw sends: {}", counts.malformed);
    }
    pacer.out.check()?;
    match &pacer.out.first_error {
        Some(error) => note!("warning: datagrams that could not be sent: {} ({error})", pacer.out.failed),
        None if pacer.out.sent == 0 && !is_interrupted => {
            bail!("nothing to replay: the capture has no such traffic, or none within --start, --end and --filter")
        }
        None => {}
    }
    let added = match counts.added {
        0 => String::new(),
        added => format!(", of which {added} are added states, heartbeats and deactivations"),
    };
    note!("sent {} datagrams in {:.1} s{added}", pacer.out.sent, pacer.clock.now().seconds_since(pacer.started));
    Ok(ExitCode::SUCCESS)
}

/// Sleeps to absolute deadlines, so that lateness never adds up, and sends together whatever is due.
struct Pacer {
    out: Transmission,
    clock: Clock,
    started: Time,
    /// A time that is known to have passed, which saves reading the clock for each datagram of a burst.
    passed: Time,
    worst_lateness: Duration,
    interrupt: Interrupt,
    is_interrupted: bool,
}

impl Pacer {
    fn new(sender: Sender, interrupt: Interrupt) -> Self {
        // Linux otherwise lets each sleep run 50 µs over. Elsewhere there is no such file, and no harm.
        let _ = std::fs::write("/proc/self/timerslack_ns", "1000");
        let clock = Clock::start();
        Self {
            out: Transmission::new(sender),
            clock,
            started: clock.now(),
            passed: Time::ZERO,
            worst_lateness: Duration::ZERO,
            interrupt,
            is_interrupted: false,
        }
    }

    fn flush(&mut self) {
        self.out.flush();
        self.is_interrupted = self.interrupt.is_raised();
    }
}

impl Outlet for Pacer {
    fn now(&mut self) -> Time {
        self.passed = self.clock.now();
        self.passed
    }

    fn send(&mut self, due: Time, payload: &[u8]) -> io::Result<()> {
        if due > self.passed && due > self.now() {
            self.flush();
            self.is_interrupted = !self.interrupt.sleep_until(self.clock.instant(due));
        } else if self.out.waiting() == BATCH {
            self.flush();
        }
        self.worst_lateness = self.worst_lateness.max(self.passed.since(due));
        if self.is_interrupted {
            return Err(ErrorKind::Interrupted.into());
        }
        self.out.push(payload);
        Ok(())
    }
}
