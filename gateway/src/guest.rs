//! A command that joins a federation for a while, as a node of its own.

use std::collections::BTreeSet;
use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::task::Poll;
use std::time::Duration;

use ipnet::IpNet;
use simfed_captures::Venue;
use simfed_federation::link::{Addresses, Link};
use simfed_federation::net::Inbox;
use simfed_federation::replication::{Key, News, Replica, Settings};
use simfed_federation::time::{Clock, Time};
use simfed_federation::world::{NodeId, World};
use tokio::runtime::Runtime;

use crate::interrupt::Interrupt;
use crate::streams::note;

/// How often a condition is looked at while it is waited for.
const STEP: Duration = Duration::from_millis(10);
/// A node that leaves stays this long after its last datagram, so that the others can have it repaired.
const LINGER: Duration = Duration::from_millis(300);
const LONGEST_WAIT: Duration = Duration::from_secs(10);

/// What a command needs to know of a federation, besides its base group.
#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Native traffic")]
pub struct FederationArgs {
    /// The federation's pool of groups, such as 239.255.78.0/24
    #[arg(long, value_name = "SUBNET")]
    pub pool: Option<IpNet>,
    /// A file that holds the federation's key
    #[arg(long, value_name = "FILE")]
    key_file: Option<PathBuf>,
    /// The name of an environment variable that holds the federation's key
    #[arg(long, value_name = "NAME")]
    key_env: Option<String>,
}

impl FederationArgs {
    pub fn key(&self) -> anyhow::Result<Option<Key>> {
        crate::key::read(self.key_file.clone(), self.key_env.clone(), ["--key-file", "--key-env"])
            .map_err(anyhow::Error::msg)
    }
}

/// A node that its caller drives, blocking.
pub struct Guest {
    pub replica: Replica,
    pub link: Link,
    /// The most nodes that it has known at once.
    pub most_peers: usize,
    pub worst_lateness: Duration,
    world: World,
    inbox: Inbox,
    clock: Clock,
    interrupt: Interrupt,
    runtime: Runtime,
}

impl Guest {
    /// One that `hears_pool` is sent the state of every cell.
    pub fn join(
        addresses: &Addresses,
        settings: Settings,
        hears_pool: bool,
        interrupt: Interrupt,
    ) -> anyhow::Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (mut link, mut world, clock) = (Link::open(addresses)?, World::new(NodeId::random()), Clock::start());
        let mut replica = Replica::new(&mut world, Settings { pool: addresses.pool_size(), ..settings }, clock.now());
        replica.set_groups(&mut world, (!hears_pool).then(BTreeSet::new), clock.now());
        link.listen_to(replica.groups())?;
        let (inbox, worst_lateness) = (Inbox::new(), Duration::ZERO);
        Ok(Self { replica, link, most_peers: 0, worst_lateness, world, inbox, clock, interrupt, runtime })
    }

    /// Serves until the node has met the others and has their objects, and says whether that came about.
    pub fn settle(&mut self) -> io::Result<bool> {
        self.serve_until(|guest, now| guest.replica.is_whole(now))
    }

    /// Serves repairs for a moment, even if interrupted, and then says goodbye.
    pub fn leave(&mut self) -> io::Result<()> {
        self.interrupt = Interrupt::default();
        self.serve_until(|guest, _| guest.replica.is_flushed())?;
        self.serve(self.clock.now() + LINGER)?;
        self.replica.leave(&mut self.world, self.clock.now());
        let Self { runtime, link, replica, world, clock, .. } = self;
        runtime.block_on(poll_fn(|cx| link.poll_send(cx, replica, world, clock.now())));
        Ok(())
    }

    fn serve_until(&mut self, is_done: impl Fn(&Self, Time) -> bool) -> io::Result<bool> {
        let latest = self.clock.now() + LONGEST_WAIT;
        while self.clock.now() < latest {
            self.serve(self.clock.now() + STEP)?;
            if is_done(self, self.clock.now()) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Takes at least one turn, and more until `end` and while the pace is holding changes back.
    fn serve(&mut self, end: Time) -> io::Result<()> {
        let Self { runtime, link, replica, world, inbox, clock, interrupt, .. } = self;
        runtime.block_on(async {
            loop {
                // Sockets are seen to be ready only when the runtime gets a turn.
                tokio::task::yield_now().await;
                let now = clock.now();
                if poll_fn(|cx| Poll::Ready(link.poll_receive(cx, inbox))).await?.is_ready() {
                    inbox.iter().for_each(|received| replica.receive(world, received.payload, now));
                }
                replica.on_time(world, now);
                world.on_time(now);
                replica.deliver(world, now);
                world.end_turn();
                poll_fn(|cx| link.poll_send(cx, replica, world, now)).await;
                if interrupt.is_raised() {
                    return Err(io::Error::from(ErrorKind::Interrupted));
                }
                if now >= end && !replica.is_congested() {
                    return Ok(());
                }
                let wake = replica.next_deadline().min(now + STEP).min(if now < end { end } else { Time::NEVER });
                let received = poll_fn(|cx| link.poll_receive(cx, inbox));
                if let Ok(received) = tokio::time::timeout_at(clock.instant(wake).into(), received).await {
                    received?;
                    inbox.iter().for_each(|received| replica.receive(world, received.payload, clock.now()));
                }
            }
        })?;
        self.most_peers = self.most_peers.max(self.replica.peers().count());
        for news in self.replica.take_news() {
            if let News::Mismatch { node, cause } = news {
                note!("warning: node {node}: {}", cause.escape_debug());
            }
        }
        Ok(())
    }
}

impl Venue for Guest {
    fn now(&mut self) -> Time {
        self.clock.now()
    }

    fn run_until(&mut self, due: Time) -> io::Result<()> {
        self.serve(due)?;
        self.worst_lateness = self.worst_lateness.max(self.clock.now().since(due));
        Ok(())
    }

    fn world(&mut self) -> &mut World {
        &mut self.world
    }
}
