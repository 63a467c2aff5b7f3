//! A replay of native traffic, as a live node of the federation.

use std::io;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use indicatif::ProgressBar;
use simfed_captures::{Datagram, ReplayOptions, RepublishCounts, Republisher, Venue};
use simfed_federation::link::Addresses;
use simfed_federation::replication::{Settings, world_hash};
use simfed_pdus::native::{self, looks_like_native};

use super::{Args, Replay, play_passes, warn_of_lateness};
use crate::capture::Capture;
use crate::guest::Guest;
use crate::interrupt::Interrupt;
use crate::streams::note;

pub fn republish(
    args: &Args,
    options: ReplayOptions,
    mut capture: Capture,
    bar: &ProgressBar,
    interrupt: Interrupt,
) -> anyhow::Result<ExitCode> {
    let is_chosen = |hash| args.world.as_ref().is_none_or(|it| world_hash(it) == hash || *it == format!("{hash:08x}"));
    let world_of = |payload: &[u8]| {
        let world = native::Datagram::new(payload).ok()?.header.world;
        (is_chosen(world) && looks_like_native(payload)).then_some(world)
    };
    let Some(world) = capture.skip_to(world_of)? else {
        bail!("nothing to replay: the capture has no native traffic, or none of --world");
    };
    let key = args.federation.key()?;
    let world_hash = Some(args.into_world.as_deref().map_or(world, world_hash));
    let settings = Settings { world_hash, name: "replay".into(), key: key.clone(), ..Settings::default() };
    let addresses =
        Addresses { group: args.to, pool: args.federation.pool, interface: args.interface.clone(), ttl: args.ttl };
    let mut guest = Guest::join(&addresses, settings, false, interrupt)?;
    bar.suspend(|| note!("replaying {} to {}", capture.name(), guest.link.description()));
    // An interrupt or a failure here comes again at the first datagram.
    let _ = guest.settle();

    let republisher = Republisher::new(options, world, key.filter(|_| !args.unverified), guest.world());
    let started = guest.now();
    let mut replay = Node { republisher, guest };
    let played = play_passes(args, capture, &mut replay, bar);
    let Node { mut republisher, mut guest } = replay;
    let seconds = guest.now().seconds_since(started);
    // After an interrupt the pass's last moment may be far off. Its objects then end with the node.
    let is_cut_short = matches!(played, Ok(true)) || republisher.rewind(&mut guest).is_err();
    guest.leave().context("cannot leave the federation")?;
    let is_interrupted = played? || is_cut_short;

    warn_of_lateness(args.speed, guest.worst_lateness);
    warn(republisher.counts(), args.protocol.is_none() && args.world.is_none());
    if let Some(error) = guest.link.take_send_error() {
        note!("warning: datagrams that could not be sent: {} ({error})", guest.link.send_failures());
    }
    let changes = republisher.counts().changes;
    ensure!(
        changes > 0 || is_interrupted,
        "nothing to replay: the capture has no objects or interactions, or none within --start, --end and --filter"
    );
    if guest.most_peers == 0 {
        note!("warning: no node answered; check --to, --interface, the world and the key");
    }
    note!("published {changes} changes in {seconds:.1} s; nodes that heard them: {}", guest.most_peers);
    Ok(ExitCode::SUCCESS)
}

fn warn(counts: &RepublishCounts, chose_by_itself: bool) {
    let warnings = [
        (counts.undescribed, "updates of objects that the capture does not describe, as `record --join` makes it"),
        (counts.unverified, "datagrams that the key does not verify, which --unverified replays"),
        (counts.gaps, "datagrams of events that the capture lacks"),
        (
            counts.foreign * u64::from(chose_by_itself),
            "datagrams of DIS or other worlds, which --protocol and --world choose",
        ),
    ];
    warnings.into_iter().filter(|&(count, _)| count > 0).for_each(|(count, what)| note!("warning: {what}: {count}"));
    if let Some(cause) = &counts.last_refusal {
        note!("warning: changes that could not be made: {} ({})", counts.refused, cause.escape_debug());
    }
}

struct Node {
    republisher: Republisher,
    guest: Guest,
}

impl Replay for Node {
    fn play(&mut self, datagram: &Datagram<'_>) -> io::Result<bool> {
        self.republisher.play(datagram, &mut self.guest)
    }

    fn rewind(&mut self) -> io::Result<()> {
        self.republisher.rewind(&mut self.guest)
    }

    fn flush(&mut self) {
        let now = self.guest.now();
        // An interrupt or a failure comes again at the next datagram.
        let _ = self.guest.run_until(now);
    }

    fn position(&self) -> Duration {
        self.republisher.position()
    }

    fn progress(&self) -> u64 {
        self.republisher.counts().changes
    }
}
