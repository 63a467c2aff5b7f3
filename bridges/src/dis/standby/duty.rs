//! Which gateway works a network, and which bridges of other gateways are on it: its *twins*.
//!
//! All of it is read from the roles in heartbeats. A role is the hash of a word and a network's name. The words `both`,
//! `hears` and `sends` offer to do that work. `bridge` and `source` are announcements: a federate's number, or an address
//! that it sends from, is folded into the hash's low bits.

use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use simfed_federation::replication::{Peer, Replica};
use simfed_federation::time::Time;
use simfed_federation::world::FederateId;

use super::Overheard;
use super::held::Held;

const NUMBER_BITS: u32 = 32;
const ADDRESS_BITS: u32 = 48;
/// The entities that a dead twin spoke for outlive it.
const TWIN_MEMORY: Duration = Duration::from_secs(3600);
/// Its port may go to a simulator.
const SOURCE_MEMORY: Duration = Duration::from_secs(10);
const MOST_TWINS: usize = 256;

/// What the gateways of a federation call the networks of a bridge. Equal names are the same network.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct NetworkNames {
    /// None if nobody else can hear what the bridge does.
    pub hears: Option<String>,
    pub sends: Option<String>,
    /// The addresses that the bridge sends from.
    pub sources: Vec<SocketAddr>,
}

fn role(word: &str, network: &str) -> u64 {
    let hash = blake3::Hasher::new().update(word.as_bytes()).update(b" ").update(network.as_bytes()).finalize();
    u64::from_be_bytes(*hash.as_bytes().first_chunk().expect("a hash is longer than a role"))
}

#[inline]
fn packed(address: SocketAddr) -> u64 {
    let host = match address.ip() {
        IpAddr::V4(ip) => ip.to_bits(),
        IpAddr::V6(ip) => ip.to_bits() as u32,
    };
    u64::from(host) << 16 | u64::from(address.port())
}

/// One direction of a bridge's work.
#[derive(Debug)]
pub(in crate::dis) struct Task {
    /// The role that it takes, and that of a bridge which does both directions and so comes first.
    roles: Option<(u64, u64)>,
    is_working: bool,
    /// The role of a bridge that does only this direction.
    single_role: Option<u64>,
    /// Its link is down, so it is left to a gateway that offers to do it.
    gives_way: bool,
    /// The name of the node that does it instead.
    holder: Option<String>,
    covered_until: Time,
}

impl Task {
    fn new(direction: &str, does_both: bool, network: Option<&str>) -> Self {
        let word = if does_both { "both" } else { direction };
        let roles = network.map(|network| (role(word, network), role("both", network)));
        let single_role = network.map(|network| role(direction, network));
        let is_working = roles.is_none();
        Self { roles, is_working, single_role, gives_way: false, holder: None, covered_until: Time::ZERO }
    }

    fn has_other_offer(&self, replica: &Replica) -> bool {
        let roles = [self.single_role, self.roles.map(|(_, both)| both)];
        replica.peers().flat_map(Peer::roles).any(|&role| roles.contains(&Some(role)))
    }

    #[inline]
    pub fn is_working(&self) -> bool {
        self.is_working
    }

    pub fn holder(&self) -> Option<&str> {
        self.holder.as_deref()
    }

    /// When another gateway was last known to be doing it.
    pub fn covered_until(&self) -> Time {
        self.covered_until
    }

    fn review(&mut self, replica: &Replica, now: Time) {
        let Some((own, both)) = self.roles else { return };
        let senior = |role| replica.peers().filter(|peer| peer.roles().contains(&role)).min_by_key(|it| it.seniority());
        let outranks = senior(both).filter(|_| own != both);
        self.is_working = outranks.is_none() && replica.holds_role(own, now);
        let holder: Option<&Peer> = outranks.or_else(|| senior(own)).filter(|_| !self.is_working);
        self.covered_until = holder.map_or(self.covered_until, |peer| peer.heard_at);
        if self.holder() != holder.map(|peer| peer.name.as_str()) {
            self.holder = holder.map(|peer| peer.name.clone());
        }
    }
}

/// A bridge's share of the work on its networks.
#[derive(Debug)]
pub(in crate::dis) struct Duty {
    pub(super) names: NetworkNames,
    pub hearing: Task,
    pub sending: Task,
    pub(super) heard: Held<Overheard>,
    pub unsent: Held<()>,
    pub(super) checked_at: Time,
    is_offered: bool,
    announcements: Vec<u64>,
    bridge_roles: Vec<u64>,
    source_role: Option<u64>,
    twins: Vec<(FederateId, Time)>,
    twin_sources: Vec<(u64, Time)>,
}

impl Duty {
    pub(super) fn new(names: &NetworkNames, federate: FederateId) -> Self {
        let (hears, sends) = (names.hears.as_deref(), names.sends.as_deref());
        let bridge_roles: Vec<_> = hears.into_iter().chain(sends).map(|network| role("bridge", network)).collect();
        let bridge = bridge_roles.first().map(|role| role ^ u64::from(federate.number));
        let sources = sends.iter().flat_map(|it| names.sources.iter().map(|&from| role("source", it) ^ packed(from)));
        Self {
            names: names.clone(),
            hearing: Task::new("hears", hears == sends, hears),
            sending: Task::new("sends", hears == sends, sends),
            heard: Held::default(),
            unsent: Held::default(),
            checked_at: Time::ZERO,
            is_offered: true,
            announcements: bridge.into_iter().chain(sources).collect(),
            bridge_roles,
            source_role: hears.map(|network| role("source", network)),
            twins: Vec::new(),
            twin_sources: Vec::new(),
        }
    }

    pub(super) fn roles(&self) -> impl Iterator<Item = u64> {
        let [hears, sends] = [&self.hearing, &self.sending].map(|task| task.roles.map(|(own, _)| own));
        let is_kept = |&role: &u64| {
            let is_left = |task: &&Task| task.gives_way && task.roles.is_some_and(|(own, _)| own == role);
            self.is_offered && ![&self.hearing, &self.sending].iter().any(is_left)
        };
        let offers = hears.into_iter().chain(sends.filter(|_| sends != hears)).filter(is_kept);
        offers.chain(self.announcements.iter().copied())
    }

    /// Says whether this changes what is offered. With no other offer the work is kept, or what is held meanwhile
    /// would go out late.
    pub(super) fn set_connected(&mut self, is_connected: bool, replica: &Replica) -> bool {
        let mut has_changed = false;
        for task in [&mut self.hearing, &mut self.sending] {
            let gives_way = !is_connected && task.has_other_offer(replica);
            has_changed |= std::mem::replace(&mut task.gives_way, gives_way) != gives_way;
        }
        has_changed
    }

    pub(super) fn give_up(&mut self) {
        self.is_offered = false;
    }

    pub(super) fn review(&mut self, replica: &Replica, now: Time) {
        self.hearing.review(replica, now);
        self.sending.review(replica, now);
        // A gateway that only hears has taken the network. What is due to go out meanwhile must not go late.
        if self.hearing.gives_way && self.sending.holder.is_none() {
            self.sending.covered_until = now;
        }
        self.twins.retain(|(_, seen)| now.since(*seen) < TWIN_MEMORY);
        self.twin_sources.retain(|(_, seen)| now.since(*seen) < SOURCE_MEMORY);
        for (node, role) in replica.peers().flat_map(|peer| peer.roles().iter().map(|role| (peer.node, role))) {
            let folded = |base: &u64, bits: u32| Some(role ^ base).filter(|rest| rest >> bits == 0);
            if let Some(number) = self.bridge_roles.iter().find_map(|base| folded(base, NUMBER_BITS)) {
                refresh(&mut self.twins, FederateId { node, number: number as u32 }, now);
            } else if let Some(address) = self.source_role.and_then(|base| folded(&base, ADDRESS_BITS)) {
                refresh(&mut self.twin_sources, address, now);
            }
        }
    }

    /// Whether the federate is another gateway's bridge to this network.
    #[inline]
    pub fn is_twin(&self, federate: FederateId) -> bool {
        self.twins.iter().any(|(twin, _)| *twin == federate)
    }

    #[inline]
    pub(super) fn is_twin_source(&self, source: SocketAddr) -> bool {
        self.twin_sources.iter().any(|(address, _)| *address == packed(source))
    }
}

fn refresh<T: PartialEq>(list: &mut Vec<(T, Time)>, item: T, now: Time) {
    if let Some((_, seen)) = list.iter_mut().find(|(other, _)| *other == item) {
        *seen = now;
    } else if list.len() < MOST_TWINS {
        list.push((item, now));
    } else if let Some(oldest) = list.iter_mut().min_by_key(|(_, seen)| *seen) {
        *oldest = (item, now);
    }
}
