//! How a replica is set up, and what it reports.

use std::time::Duration;

use super::Key;
use crate::schema::AttributeId;
use crate::world::NodeId;

#[derive(Clone, Debug)]
pub struct Settings {
    /// The world's name. Nodes of other worlds may share the group, and are ignored.
    pub world: String,
    /// Stands in for the name, for a tool that knows a world only from its datagrams.
    pub world_hash: Option<u32>,
    /// This node's name, for people.
    pub name: String,
    /// With a key, every datagram is authenticated, and others are refused.
    pub key: Option<Key>,
    /// How many groups carry the state of cells. Every node must agree.
    pub pool: u16,
    /// The largest datagram, from 576 bytes up.
    pub datagram_bytes: usize,
    /// The most bytes a second. The pace drops to as little as a fiftieth of this while a receiver falls behind.
    pub rate: u64,
    pub heartbeat: Duration,
    /// A node that is silent for this long is dead.
    pub timeout: Duration,
    /// Send nothing, and so ask for no repairs, as when reading a capture.
    pub passive: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            world: "simfed".into(),
            world_hash: None,
            name: "federate".into(),
            key: None,
            pool: 0,
            datagram_bytes: 1440,
            rate: 250_000_000,
            heartbeat: Duration::from_millis(250),
            timeout: Duration::from_secs(3),
            passive: false,
        }
    }
}

impl Settings {
    /// What the world's datagrams carry in place of its name.
    #[inline]
    pub fn hashed_world(&self) -> u32 {
        self.world_hash.unwrap_or_else(|| world_hash(&self.world))
    }
}

/// What datagrams carry in place of a world's name.
#[inline]
pub fn world_hash(name: &str) -> u32 {
    AttributeId::of(name).0 as u32
}

/// Something that has happened to the federation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum News {
    /// `restart_of` is an earlier node of the same name that has stopped.
    Joined { node: NodeId, name: String, restart_of: Option<NodeId> },
    /// A node that was thought dead is back, with all that it had.
    Returned { node: NodeId, name: String },
    /// If it fell silent, its last events may be missing.
    Left { node: NodeId, name: String, fell_silent: bool },
    /// Some of a node's events are lost for good. Objects and ownership are put right; interactions are not.
    Gap { node: NodeId, datagrams: u64 },
    /// A node has classes that contradict ours, or a pool of another size.
    Mismatch { node: NodeId, cause: String },
}

/// Why a datagram, or a record in one, was not used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rejection {
    Malformed,
    OtherWorld,
    /// Its tag is missing or wrong, or it has one and we have no key.
    Unauthenticated,
    /// Its source has not shown that it hears us. What it carried is repaired once it has.
    Stranger,
    /// It has been seen, or is a replay.
    Duplicate,
    /// A table is full: of peers, of events that wait for an earlier one, or the world.
    NoRoom,
    /// It would change a protected object, and is not signed by a user who may.
    Forbidden,
}

impl Rejection {
    pub const ALL: [Self; 7] = [
        Self::Malformed,
        Self::OtherWorld,
        Self::Unauthenticated,
        Self::Stranger,
        Self::Duplicate,
        Self::NoRoom,
        Self::Forbidden,
    ];

    /// The reason's name in metrics.
    pub fn label(self) -> &'static str {
        ["malformed", "other_world", "unauthenticated", "stranger", "duplicate", "no_room", "forbidden"][self as usize]
    }
}

/// Totals since the start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    /// From other nodes. Our own datagrams come back too, and are not counted.
    pub datagrams_received: u64,
    pub bytes_received: u64,
    /// Records about objects and interactions.
    pub records_received: u64,
    /// Datagrams that were missing when a later one came. Those that were only overtaken count too.
    pub datagrams_lost: u64,
    pub nacks_sent: u64,
    /// Requests that were not made because another node had just made them.
    pub nacks_suppressed: u64,
    /// Event datagrams that are lost for good.
    pub gaps: u64,
    pub(super) rejected: [u64; Rejection::ALL.len()],
    pub sending: Sending,
}

/// The totals of the sending side.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sending {
    pub datagrams: u64,
    pub bytes: u64,
    pub records: u64,
    /// Event datagrams sent again, and objects sent for a lost update.
    pub repairs: u64,
    pub snapshots: u64,
    /// Updates that were left to a newer one because of congestion, and radio signals dropped for the same reason.
    pub merged: u64,
    /// Event and control datagrams that were pushed out before they could be sent, and records too large to send.
    pub unsent: u64,
    /// Times that the pace was cut for a receiver.
    pub slowdowns: u64,
}

impl Counters {
    pub fn rejected(&self, reason: Rejection) -> u64 {
        self.rejected[reason as usize]
    }

    pub(super) fn reject(&mut self, reason: Rejection) {
        self.rejected[reason as usize] += 1;
    }
}
