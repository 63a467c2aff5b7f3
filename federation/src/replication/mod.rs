//! Keeping one node's world the same as every other's, over multicast, with no server.
//!
//! A [`Replica`] is a federate of its world that speaks for all other nodes. It has no sockets and no clock. Its driver
//! repeats four steps:
//!
//! 1. [`receive`](Replica::receive) each datagram, and call [`on_time`](Replica::on_time) at the
//!    [next deadline](Replica::next_deadline);
//! 2. let the node's federates read and change the world;
//! 3. [`deliver`](Replica::deliver) their changes, and then end the world's turn;
//! 4. [`transmit`](Replica::transmit), and listen to the [`groups`](Replica::groups).
//!
//! `docs/native-protocol.md` specifies what is sent, and why the worlds converge.
//!
//! ```
//! use simfed_federation::replication::{Replica, Settings};
//! use simfed_federation::rpr::class::AIRCRAFT;
//! use simfed_federation::time::Time;
//! use simfed_federation::world::{NodeId, Registration, World};
//! use std::time::Duration;
//!
//! let mut now = Time::ZERO + Duration::from_secs(1);
//! let mut nodes = [1, 2].map(|id| {
//!     let mut world = World::new(NodeId(id));
//!     (Replica::new(&mut world, Settings::default(), now), world)
//! });
//! let world = &mut nodes[0].1;
//! let pilot = world.join("pilot");
//! world.publish(pilot, AIRCRAFT, None)?;
//! let jet = world.register(pilot, Registration::of(AIRCRAFT), now)?;
//!
//! // A list stands for the network, and the clock is virtual.
//! let mut in_flight: Vec<Vec<u8>> = Vec::new();
//! for _ in 0..500 {
//!     now += Duration::from_millis(1);
//!     let arrived = std::mem::take(&mut in_flight);
//!     for (replica, world) in &mut nodes {
//!         arrived.iter().for_each(|datagram| replica.receive(world, datagram, now));
//!         replica.on_time(world, now);
//!         replica.deliver(world, now);
//!         world.end_turn();
//!         replica.transmit(world, now, |_group, datagram| {
//!             in_flight.push(datagram.to_vec());
//!             true
//!         });
//!     }
//! }
//! assert_eq!(nodes[1].1.object(jet).unwrap().keeper(), NodeId(1));
//! # Ok::<(), simfed_federation::world::WorldError>(())
//! ```

mod authentication;
mod classes;
mod delegate;
mod event_log;
mod happening;
mod homes;
mod inquiry;
mod membership;
mod merging;
mod missing;
mod pace;
mod peer;
mod proxies;
mod publishing;
mod reception;
pub mod records;
mod repair;
mod restatements;
mod restating;
mod settings;
mod succession;
mod transmitter;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

pub use authentication::Key;
#[cfg(feature = "store")]
pub(crate) use classes::additions;
pub use delegate::{Delegate, Merging};
pub use happening::Happening;
pub use peer::Peer;
pub use proxies::MOST_FAR_NODES;
pub use settings::{Counters, News, Rejection, Sending, Settings, world_hash};
use simfed_pdus::native::Stream;

use self::publishing::Publisher;
use crate::time::Time;
use crate::world::{Member, NodeId, Voices, World};

/// The largest pool of groups.
pub const LARGEST_POOL: u16 = 1024;
/// The most roles that one node can offer. They must fit a heartbeat.
pub const MOST_ROLES: usize = 128;
/// A node that has just joined listens this long before it takes on a role.
const SETTLING: Duration = Duration::from_millis(350);
/// News that nobody takes is dropped beyond this, oldest first. The counters still have it.
const MOST_NEWS: usize = 1024;

/// One node's end of a federation.
#[derive(Debug)]
pub struct Replica {
    settings: Settings,
    node: NodeId,
    member: Member,
    started_at: Time,
    random: fastrand::Rng,
    /// The groups of the pool that are heard, or `None` for all.
    groups: Option<BTreeSet<u16>>,
    roles: Vec<u64>,
    /// Offered one by one, apart from those.
    single_roles: BTreeSet<u64>,
    /// It speaks for the nodes of other sites.
    is_delegate: bool,
    proxies: proxies::Proxies,
    peers: BTreeMap<NodeId, Peer>,
    pulse: membership::Pulse,
    publisher: Publisher,
    /// Nothing needs repair before this.
    repair_at: Time,
    wants: repair::Wants,
    sweep: repair::Sweep,
    estate: succession::Estate,
    classes: classes::Classes,
    is_overrun: bool,
    news: VecDeque<News>,
    counters: Counters,
}

impl Replica {
    /// Joins the federation. Objects that the world has already are sent to the nodes that it meets.
    pub fn new(world: &mut World, mut settings: Settings, now: Time) -> Self {
        settings.pool = settings.pool.min(LARGEST_POOL);
        let node = world.node();
        let mut publisher = Publisher::new(node, &settings, now);
        for object in world.objects() {
            let home = publisher.refresh_home(object);
            publisher.transmitter.open_stream(home);
        }
        Self {
            node,
            member: world.join("federation"),
            started_at: now,
            random: fastrand::Rng::with_seed(node.0),
            groups: None,
            roles: Vec::new(),
            single_roles: BTreeSet::new(),
            is_delegate: false,
            proxies: proxies::Proxies::default(),
            peers: BTreeMap::new(),
            pulse: membership::Pulse::new(now),
            publisher,
            repair_at: Time::NEVER,
            wants: repair::Wants::default(),
            sweep: repair::Sweep::default(),
            estate: succession::Estate::default(),
            classes: classes::Classes::new(world),
            is_overrun: false,
            news: VecDeque::new(),
            counters: Counters::default(),
            settings,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// Takes what this node's federates have changed. Call it before each [`World::end_turn`].
    #[inline]
    pub fn deliver(&mut self, world: &mut World, now: Time) {
        if self.settings.passive {
            return;
        }
        self.announce_classes(world, now);
        let (publisher, estate) = (&mut self.publisher, &mut self.estate);
        publisher.turn.begin();
        world.read_changes(self.member, |world, change, content| {
            if change.through != self.member {
                publisher.publish(world, change, content, estate, now);
            }
        });
    }

    /// Hands over the datagrams that may go now, each with its group: 0 for the base group, else its place in the pool
    /// from 1. If `send` returns false the datagram is kept, and offered again.
    pub fn transmit(&mut self, world: &World, now: Time, mut send: impl FnMut(u16, &[u8]) -> bool) {
        if !self.settings.passive && self.publisher.transmit(world, now, &mut send) {
            self.pulse.follow_up(now);
        }
    }

    /// When [`Self::on_time`] or [`Self::transmit`] next has something to do.
    pub fn next_deadline(&self) -> Time {
        let sending = if self.settings.passive { Time::NEVER } else { self.publisher.next_deadline() };
        sending.min(self.pulse.next()).min(self.repair_at).min(self.estate.next_deadline())
    }

    /// Makes heartbeats, asks for repairs, and deals with nodes that have fallen silent.
    pub fn on_time(&mut self, world: &mut World, now: Time) {
        if now >= self.pulse.next() {
            self.beat(world, now);
        }
        if now >= self.repair_at {
            self.ask_for_repairs(world, now);
        }
        if now >= self.estate.next_deadline() {
            self.settle_estate(world, now);
        }
    }

    /// The groups of the pool to listen to, besides the base group.
    pub fn groups(&self) -> impl Iterator<Item = u16> {
        (1..=self.settings.pool).filter(|&group| self.hears(Stream(group)))
    }

    /// Chooses the groups of the pool, or with `None` all of them. Objects in those that are left are let go, and the
    /// state of those that are joined is fetched. Join the sockets first.
    pub fn set_groups(&mut self, world: &mut World, groups: Option<BTreeSet<u16>>, now: Time) {
        if groups == self.groups {
            return;
        }
        let left: BTreeSet<_> =
            self.groups().filter(|group| groups.as_ref().is_some_and(|it| !it.contains(group))).collect();
        self.groups = groups;
        self.peers.values_mut().for_each(|peer| peer.states.retain(|stream, _| !left.contains(&stream.0)));
        self.evict_all(world, now);
        let known: Vec<_> = self
            .peers
            .iter()
            .flat_map(|(&node, peer)| peer.tails.iter().map(move |(&stream, &last)| (node, stream, last)))
            .collect();
        known.into_iter().for_each(|(node, stream, last)| self.hear_tail(node, stream, last, now));
    }

    #[inline]
    fn hears(&self, stream: Stream) -> bool {
        let group = stream.group();
        group == 0 || (group <= self.settings.pool && self.groups.as_ref().is_none_or(|groups| groups.contains(&group)))
    }

    /// Says that the socket has dropped datagrams, so that the busiest senders are asked to slow down.
    pub fn note_overrun(&mut self) {
        self.is_overrun = true;
    }

    /// Whether more is being sent than the pace allows. State is then merged, so only the newest goes out.
    /// A publisher that must not skip a value waits while this holds.
    #[inline]
    pub fn is_congested(&self) -> bool {
        self.publisher.transmitter.is_congested()
    }

    /// Whether the backlog is under a quarter of what counts as congestion, which leaves room for a cut of the pace.
    #[inline]
    pub fn has_headroom(&self) -> bool {
        self.publisher.transmitter.has_headroom()
    }

    /// Whether everything has been sent at least once.
    pub fn is_flushed(&self) -> bool {
        self.publisher.is_idle()
    }

    /// Whether this node has met the others and has their objects.
    pub fn is_whole(&self, now: Time) -> bool {
        now >= self.started_at + SETTLING && self.peers.values().all(|peer| peer.is_caught_up(now))
    }

    /// Offers to do these duties, of which each is done by one node at a time.
    pub fn set_roles(&mut self, roles: Vec<u64>) {
        self.roles = roles;
        self.pulse.beat_at_once();
    }

    /// Offers to do one more duty, or stops offering to, whatever [`Self::set_roles`] says.
    pub fn offer_role(&mut self, role: u64, is_offered: bool) {
        if if is_offered { self.single_roles.insert(role) } else { self.single_roles.remove(&role) } {
            self.pulse.beat_at_once();
        }
    }

    fn roles(&self) -> impl Iterator<Item = u64> {
        self.single_roles.iter().chain(&self.roles).copied()
    }

    /// Whether the duty is this node's: of the living nodes that offer it, the one that joined first.
    pub fn holds_role(&self, role: u64, now: Time) -> bool {
        let ours = (self.started_at.as_nanos(), self.node);
        let is_senior = |peer: &Peer| peer.roles.contains(&role) && peer.seniority() < ours;
        now >= self.started_at + SETTLING && self.roles().any(|it| it == role) && !self.peers().any(is_senior)
    }

    /// The other nodes that are alive.
    pub fn peers(&self) -> impl Iterator<Item = &Peer> {
        self.peers.values().filter(|peer| peer.is_alive())
    }

    /// Another node, which may have died lately.
    pub fn peer(&self, node: NodeId) -> Option<&Peer> {
        self.peers.get(&node)
    }

    pub fn counters(&self) -> Counters {
        Counters { sending: self.publisher.transmitter.counters, ..self.counters }
    }

    /// What has happened to the federation since the last call.
    pub fn take_news(&mut self) -> impl Iterator<Item = News> {
        self.news.drain(..)
    }

    fn tell(&mut self, news: News) {
        if self.news.len() == MOST_NEWS {
            self.news.pop_front();
        }
        self.news.push_back(news);
    }

    /// A test of whether a node is this one, a living peer or spoken for, which leaves the rest of the replica free.
    fn liveness<'a>(
        node: NodeId,
        peers: &'a BTreeMap<NodeId, Peer>,
        far: &Voices,
    ) -> impl Fn(NodeId) -> bool + use<'a> {
        let far = far.clone();
        move |other| other == node || peers.get(&other).is_some_and(Peer::is_alive) || far.contains(other)
    }

    /// The node of this federation that answers for `node`, which may be of another site.
    #[inline]
    fn voice_of(&self, node: NodeId) -> NodeId {
        self.publisher.voices.of(node)
    }
}
