//! `simfed record`: writes what arrives to a capture, before any decoding.

use std::io;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use indicatif::{HumanBytes, ProgressBar};
use simfed_captures::{Format, RecordCounts, RecordError, RecordOptions, Recorder, Venue};
use simfed_federation::link::Addresses;
use simfed_federation::net::{InterfaceChoice, Listener, parse_listen_address};
use simfed_federation::replication::Settings;
use simfed_federation::schema::Schema;
use simfed_federation::time::Time;

use crate::guest::{FederationArgs, Guest};
use crate::interrupt::Interrupt;
use crate::listeners::Listeners;
use crate::quantities::{parse_period, parse_size};
use crate::streams::{is_standard_stream, note, standard_output};

/// How often the recorder is polled and the status line redrawn.
const TICK: Duration = Duration::from_millis(100);
/// Nodes take turns to send a newcomer their classes.
const VISIT: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A multicast, broadcast or unicast address to listen on; may be given several times
    #[arg(long, value_name = "ADDR", required = true, value_parser = parse_listen_address)]
    from: Vec<SocketAddr>,
    /// The file to write: pcapng unless it ends in .pcap, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The interface to listen on: a name, an address or a subnet
    #[arg(long)]
    interface: Option<InterfaceChoice>,
    /// Stop after this long [default: when interrupted]
    #[arg(long, value_name = "TIME", value_parser = parse_period)]
    duration: Option<Duration>,
    /// Start a new numbered file at this size, such as 500MB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    rotate_size: Option<u64>,
    /// Start a new numbered file this often, such as 1h
    #[arg(long, value_name = "TIME", value_parser = parse_period)]
    rotate_every: Option<Duration>,
    /// Overwrite files that exist
    #[arg(long)]
    force: bool,
    #[command(flatten)]
    federation: FederationArgs,
    /// Join this world for a moment on the first --from, so that its nodes send their objects and classes
    #[arg(long, value_name = "WORLD", num_args = 0..=1, default_missing_value = "simfed")]
    join: Option<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let mut listeners: Vec<Listener> = Vec::new();
    for &address in &args.from {
        let is_repeat = listeners.iter().any(|listener| listener.local_address() == address);
        ensure!(!is_repeat, "--from {address} is given twice, which would record each datagram twice");
        listeners.push(Listener::open(address, args.interface.as_ref())?);
    }
    let (group, pool, key) = (listeners[0].local_address(), args.federation.pool, args.federation.key()?);
    ensure!(key.is_none() || args.join.is_some(), "a key is for --join; listening alone needs none");
    let addresses = Addresses { pool, interface: args.interface.clone(), ..Addresses::new(group) };
    if let Some(pool) = pool {
        addresses.check().context("the first --from is the base group of --pool")?;
        let is_in_pool = |it: &&SocketAddr| pool.contains(&it.ip()) && it.port() == group.port();
        if let Some(address) = args.from.iter().find(is_in_pool) {
            bail!("--from {address} is in --pool, which would record each datagram twice");
        }
        listeners[0].hear_pool(&(1..=addresses.pool_size()).filter_map(|it| addresses.pool_group(it)).collect())?;
    }
    let interrupt = Interrupt::on_signals()?;
    let settings = args.join.clone().map(|world| Settings { world, name: "record".into(), key, ..Settings::default() });
    let join = settings.map(|settings| {
        let interrupt = interrupt.clone();
        move || Guest::join(&addresses, settings.clone(), true, interrupt.clone())
    });
    let guest = join.as_ref().map(|join| join()).transpose()?;
    let mut session = Session { recorder: start(&args)?, listeners: Listeners::new(listeners) };
    for listener in session.listeners.iter() {
        note!("recording {}", listener.description());
    }
    pool.into_iter().for_each(|pool| note!("recording the pool {}", pool.trunc()));
    let visit = guest.zip(join).map(|(guest, join)| std::thread::spawn(move || visit(guest, Some(&join))));

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let end = args.duration.map_or(Time::NEVER, |duration| session.listeners.clock.now() + duration);
    let received = runtime.block_on(session.record_until(end, &interrupt)).and_then(|()| session.drain());

    interrupt.raise();
    // It fails only if the thread has panicked, which it has reported.
    let _ = visit.map(std::thread::JoinHandle::join);

    let status = Arc::clone(session.recorder.status());
    let finished = session.recorder.finish();
    if matches!(&finished, Err(RecordError::Write { cause, .. }) if cause.kind() == io::ErrorKind::BrokenPipe) {
        // Whoever read our output has seen enough.
        return Ok(ExitCode::SUCCESS);
    }
    let counts = status.counts();
    note!("recorded {}", summary(counts));
    let kernel_drops: u64 = session.listeners.iter().filter_map(Listener::kernel_drops).sum();
    if kernel_drops > 0 {
        note!("warning: the kernel dropped at least {kernel_drops} datagrams; raise net.core.rmem_max");
    }
    if counts.dropped > 0 {
        note!("warning: datagrams lost because the disk was too slow or had failed: {}", counts.dropped);
    }
    received.context("cannot receive")?;
    finished?;
    Ok(ExitCode::SUCCESS)
}

/// The answers to a newcomer go to the groups, and so into the recording.
///
/// Objects may be sent before their classes, and a reader of the capture could then neither name nor filter them. So a
/// world with added classes is visited `again`.
fn visit(mut guest: Guest, again: Option<&dyn Fn() -> anyhow::Result<Guest>>) {
    let until = guest.now() + VISIT;
    let settled = guest.run_until(until).and_then(|()| guest.settle());
    let has_added_classes = guest.world().schema().definitions() != Schema::builtin().definitions();
    let again = again.filter(|_| has_added_classes && settled.is_ok());
    match settled {
        Ok(_) if again.is_some() => {}
        Ok(_) if guest.most_peers == 0 => note!("warning: no node answered --join; check the world's name and the key"),
        Ok(true) => note!("fetched the objects of {} nodes", guest.most_peers),
        Ok(false) => note!("warning: some nodes did not send all their objects in time"),
        Err(error) => note!("warning: --join did not finish: {error}"),
    }
    guest.leave().unwrap_or_else(|error| note!("warning: cannot leave the federation: {error}"));
    match again.map(|join| join()) {
        Some(Ok(guest)) => visit(guest, None),
        Some(Err(error)) => note!("warning: --join did not finish: {error}"),
        None => {}
    }
}

fn start(args: &Args) -> anyhow::Result<Recorder> {
    let Args { rotate_size, rotate_every, force, .. } = *args;
    if is_standard_stream(&args.output) {
        ensure!(rotate_size.is_none() && rotate_every.is_none(), "standard output cannot be rotated");
        ensure!(!io::IsTerminal::is_terminal(&io::stdout()), "a capture is not text; pipe it, as in `| simfed dump -`");
        return Ok(Recorder::to_stream(standard_output()?, "standard output", Format::Pcapng)?);
    }
    match Recorder::start(RecordOptions { path: args.output.clone(), overwrite: force, rotate_size, rotate_every }) {
        Err(error @ RecordError::Exists(_)) => bail!("{error}; give --force to overwrite it"),
        started => Ok(started?),
    }
}

fn summary(counts: RecordCounts) -> String {
    let files = if counts.files > 1 { format!(" in {} files", counts.files) } else { String::new() };
    format!("{} datagrams, {}{files}", counts.written, HumanBytes(counts.bytes))
}

struct Session {
    listeners: Listeners,
    recorder: Recorder,
}

impl Session {
    /// Also returns when the recorder has failed.
    async fn record_until(&mut self, end: Time, interrupt: &Interrupt) -> io::Result<()> {
        let line = ProgressBar::new_spinner().with_finish(indicatif::ProgressFinish::AndClear);
        loop {
            let (now, status) = (self.listeners.clock.now(), self.recorder.status());
            if now >= end || interrupt.is_raised() || status.failure().is_some() {
                return Ok(());
            }
            line.set_message(summary(status.counts()));
            let tick = self.recorder.poll(now).min(now + TICK).min(end);
            self.listeners.receive_until(tick, interrupt, |_, datagram| self.recorder.record(datagram)).await?;
        }
    }

    fn drain(&mut self) -> io::Result<()> {
        self.listeners.drain(|_, datagram| self.recorder.record(datagram))
    }
}
