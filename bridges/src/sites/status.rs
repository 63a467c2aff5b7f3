//! What a gateway reports about its links.

use std::fmt;
use std::time::Duration;

use serde::Serialize;
use simfed_federation::world::NodeId;

/// Why something was not sent to a site, or not taken from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dropped {
    /// Our `forward` keeps it here.
    Forward,
    /// The other site's `accept` does not want it.
    Unwanted,
    /// The other site's dead reckoning will do.
    Thinned,
    /// A newer state took its place while it waited.
    Merged,
    /// An event or voice that would have waited too long.
    Backlog,
    /// An interaction that the other site is not known to have got, as the link was lost or changed gateways.
    LinkDown,
    Malformed,
    /// Another gateway of that site speaks for its source.
    Duplicate,
    /// The world is full.
    NoRoom,
    /// It would change a protected object without the right to.
    Forbidden,
}

impl Dropped {
    /// Each reason, with its name in metrics.
    pub const ALL: [(Self, &str); 10] = [
        (Self::Forward, "forward"),
        (Self::Unwanted, "unwanted"),
        (Self::Thinned, "thinned"),
        (Self::Merged, "merged"),
        (Self::Backlog, "backlog"),
        (Self::LinkDown, "link_down"),
        (Self::Malformed, "malformed"),
        (Self::Duplicate, "duplicate"),
        (Self::NoRoom, "no_room"),
        (Self::Forbidden, "forbidden"),
    ];
}

/// One link's totals, over all the far site's gateways. Bytes are those of our messages, without what Zenoh, TLS and TCP add.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub bytes_sent: u64,
    pub bytes_received: u64,
    /// The PDUs and values that passed the filters, as they would be without thinning and compression.
    pub bytes_offered: u64,
    /// Bytes that were waiting or under way when the link was lost.
    pub bytes_lost: u64,
    pub messages_repeated: u64,
    /// Times that the link came up, each with a resynchronisation.
    pub sessions: u64,
    dropped: [u64; Dropped::ALL.len()],
}

impl Counters {
    pub fn dropped(&self, reason: Dropped) -> u64 {
        self.dropped[reason as usize]
    }

    #[inline]
    pub(super) fn drop(&mut self, reason: Dropped) {
        self.drop_many(reason, 1);
    }

    #[inline]
    pub(super) fn drop_many(&mut self, reason: Dropped, count: u64) {
        self.dropped[reason as usize] += count;
    }

    pub(super) fn add(&mut self, other: Self) {
        self.bytes_sent += other.bytes_sent;
        self.bytes_received += other.bytes_received;
        self.bytes_offered += other.bytes_offered;
        self.bytes_lost += other.bytes_lost;
        self.messages_repeated += other.messages_repeated;
        self.sessions += other.sessions;
        self.dropped.iter_mut().zip(other.dropped).for_each(|(ours, theirs)| *ours += theirs);
    }

    /// How many times more bytes were offered than sent.
    pub fn saving(&self) -> Option<f64> {
        (self.bytes_offered > 0 && self.bytes_sent > 0).then(|| self.bytes_offered as f64 / self.bytes_sent as f64)
    }
}

/// The state of a link, best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "lowercase")]
#[schema(as = LinkState)]
pub enum State {
    /// Both sites' changes cross.
    Up,
    /// It is lost, and the other site's objects are still here.
    Stale,
    /// The gateways hear each other, and one of them leaves its site to another.
    Standby,
    Down,
}

/// One link at one instant.
#[derive(Clone, Debug)]
pub struct Status {
    /// It comes from the network.
    pub site: String,
    /// The far gateway.
    pub node: NodeId,
    pub state: State,
    /// Whether what we send is thinned.
    pub is_thinned: bool,
    pub budget: Option<u64>,
    pub round_trip: Option<Duration>,
    /// Its clock less ours, in seconds.
    pub clock_offset: Option<f64>,
    /// How long it has been silent.
    pub age: Duration,
    pub objects_sent: usize,
    pub objects_received: usize,
    pub queue_bytes: usize,
    /// Objects whose newest state waits for room.
    pub queue_objects: usize,
    pub counters: Counters,
}

/// Something that an operator should know. Its text is safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum News {
    Linked(String),
    Stale(String),
    Lost(String),
    /// A site, and what is wrong with what it sends.
    Trouble(String, String),
    /// Whether this gateway now speaks for its site.
    Active(bool),
}

impl News {
    pub fn is_bad(&self) -> bool {
        !matches!(self, Self::Linked(_) | Self::Active(_))
    }
}

impl fmt::Display for News {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Linked(site) => write!(f, "the link to {site:?} is up"),
            Self::Stale(site) => write!(f, "the link to {site:?} is lost, and its entities are stale"),
            Self::Lost(site) => write!(f, "the link to {site:?} has not returned, and its entities are removed"),
            Self::Trouble(site, cause) => write!(f, "{site:?}: {}", cause.escape_debug()),
            Self::Active(true) => f.write_str("this gateway speaks for its site"),
            Self::Active(false) => f.write_str("this gateway leaves its site's links to another"),
        }
    }
}
