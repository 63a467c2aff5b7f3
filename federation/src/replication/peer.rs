//! What is known of another node.

use std::collections::BTreeMap;
use std::time::Duration;

use simfed_pdus::native::Stream;

use super::missing::Missing;
use crate::time::Time;
use crate::world::NodeId;

/// How long a node that does not show that it hears us keeps us from being whole.
pub(super) const INTRODUCTION: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    /// We have heard it since then, and it has not shown that it hears us.
    Stranger(Time),
    Alive,
    Dead,
}

/// Another node.
#[derive(Debug)]
pub struct Peer {
    pub node: NodeId,
    /// It comes from the network.
    pub name: String,
    pub round_trip: Option<Duration>,
    /// When a fresh datagram last came.
    pub heard_at: Time,
    pub datagrams_received: u64,
    pub datagrams_lost: u64,
    pub(super) standing: Standing,
    pub(super) has_lived: bool,
    /// By its own clock.
    pub(super) started_at: i64,
    pub(super) roles: Vec<u64>,
    pub(super) schema: u64,
    /// The latest edition of the nodes that it speaks for.
    pub(super) proxy_edition: u64,
    /// When to send it our classes if its digest still differs, and how long to wait after that.
    pub(super) classes_due: Option<(Time, Duration)>,
    /// Our clock less its clock, with the least delay seen.
    pub(super) offset: i64,
    /// Its latest heartbeat's `sent_at`, and when that arrived.
    pub(super) heartbeat: (i64, Time),
    /// The first of our events that it is owed, or 0 until it has echoed us.
    pub(super) first_event: u64,
    /// Datagrams with a lower serial are from before it showed that it hears us.
    pub(super) least_serial: u64,
    pub(super) highest_serial: u64,
    pub(super) control_serial: u64,
    pub(super) slowed_at: Time,
    /// Until then, what its heartbeat says that it has sent to the pool is likely to be waiting in our sockets.
    pub(super) pool_read_at: Time,
    pub(super) events: Option<Events>,
    /// The state streams that it has and we hear.
    pub(super) states: BTreeMap<Stream, State>,
    /// The last datagram of each state stream that it has, heard or not.
    pub(super) tails: BTreeMap<Stream, u64>,
}

/// A peer's events on their way to us.
#[derive(Debug)]
pub(super) struct Events {
    /// All before this have been delivered or given up.
    pub next: u64,
    pub missing: Missing,
    /// Bodies that wait for an earlier one.
    pub held: BTreeMap<u64, Vec<u8>>,
    pub held_bytes: usize,
    /// The fragments so far of a long record.
    pub partial: Option<Vec<u8>>,
}

/// One of a peer's state streams.
#[derive(Debug)]
pub(super) struct State {
    pub missing: Missing,
    /// A snapshot that began before this event would lack something.
    pub after_event: u64,
    /// The datagram in which the first snapshot ended.
    pub snapshot_end: Option<u64>,
    /// The version at which the latest snapshot began. An object not mentioned since has ended or moved unheard.
    pub snapshot_version: u64,
    /// Such objects have yet to be looked for.
    pub needs_sweep: bool,
}

impl Events {
    pub fn starting_at(next: u64) -> Self {
        let next = next.max(1);
        Self { next, missing: Missing::after(next - 1), held: BTreeMap::new(), held_bytes: 0, partial: None }
    }
}

impl Peer {
    pub(super) fn new(node: NodeId, offset: i64, now: Time) -> Self {
        Self {
            node,
            name: String::new(),
            round_trip: None,
            heard_at: now,
            datagrams_received: 0,
            datagrams_lost: 0,
            standing: Standing::Stranger(now),
            has_lived: false,
            started_at: 0,
            roles: Vec::new(),
            schema: 0,
            proxy_edition: 0,
            classes_due: None,
            offset,
            heartbeat: (0, now),
            first_event: 0,
            least_serial: 0,
            highest_serial: 0,
            control_serial: 0,
            slowed_at: Time::ZERO,
            pool_read_at: Time::ZERO,
            events: None,
            states: BTreeMap::new(),
            tails: BTreeMap::new(),
        }
    }

    /// The duties that it offers to do.
    pub fn roles(&self) -> &[u64] {
        &self.roles
    }

    /// Of the nodes that offer a duty, the one with the least of this does it.
    pub fn seniority(&self) -> (i64, NodeId) {
        (self.started_at, self.node)
    }

    #[inline]
    pub(super) fn is_alive(&self) -> bool {
        self.standing == Standing::Alive
    }

    /// One of its times, by our clock.
    #[inline]
    pub(super) fn local_time(&self, nanos: i64) -> Time {
        Time::from_nanos(nanos.saturating_add(self.offset))
    }

    pub(super) fn is_caught_up(&self, now: Time) -> bool {
        let has_snapshot =
            |state: &State| state.snapshot_end.is_some_and(|end| state.missing.first().is_none_or(|first| first > end));
        match self.standing {
            Standing::Stranger(since) => now >= since + INTRODUCTION,
            Standing::Alive => self.states.values().all(has_snapshot),
            Standing::Dead => true,
        }
    }

    /// How long to wait for a repair before asking again.
    pub(super) fn patience(&self) -> Duration {
        (2 * self.round_trip.unwrap_or_default()).clamp(Duration::from_millis(30), Duration::from_secs(1))
    }

    pub(super) fn missing(&mut self, stream: Stream) -> Option<&mut Missing> {
        match stream {
            Stream::EVENTS => self.events.as_mut().map(|events| &mut events.missing),
            _ => self.states.get_mut(&stream).map(|state| &mut state.missing),
        }
    }

    /// The last of its events that has been dealt with.
    pub(super) fn last_event(&self) -> u64 {
        self.events.as_ref().map_or(0, |events| events.next - 1)
    }
}
