//! What crosses between the world's thread and the scripts': a batch one way, and then its report the other.

use bytes::Bytes;

use super::Caps;
use crate::resources::ResourceId;
use crate::schema::{ClassId, Schema};
use crate::time::Time;
use crate::world::{FederateId, Object, ObjectId, Outcome, OwnedValues};

/// Everything that the scripts need for one round.
#[derive(Debug, Default)]
pub(super) struct Batch {
    pub now: Time,
    pub schema: Schema,
    pub caps: Caps,
    /// The federates whose attributes codelets may write. The first is their own.
    pub writers: Vec<FederateId>,
    /// The first of [`IDS_AT_ONCE`] further ids for objects that codelets spawn.
    pub ids: Option<ObjectId>,
    /// Objects that have ended. They are forgotten before `copies` are taken.
    pub gone: Vec<ObjectId>,
    /// Objects that are new or have changed, each with its parent.
    pub copies: Vec<(Object, Option<ObjectId>)>,
    pub orders: Vec<Order>,
    pub messages: Vec<Message>,
}

pub(super) const IDS_AT_ONCE: u64 = 16_384;

#[derive(Debug)]
pub(super) enum Order {
    Start(Box<Start>),
    /// Always answered with [`Deed::Stopped`].
    Stop(ObjectId),
    /// How a codelet's request for ownership has ended.
    Answer {
        codelet: ObjectId,
        ticket: u64,
        outcome: Outcome,
    },
}

#[derive(Debug)]
pub(super) struct Start {
    pub codelet: ObjectId,
    pub host: ObjectId,
    pub exercise: u8,
    pub script: ResourceId,
    pub source: Bytes,
    pub arguments: String,
    pub state: String,
    /// Whether its state is saved as it runs, and not only when it stops.
    pub shares_state: bool,
}

/// An event or another interaction.
#[derive(Debug)]
pub(super) struct Message {
    pub class: ClassId,
    pub exercise: u8,
    pub values: OwnedValues,
}

/// What the codelets did in one round.
#[derive(Debug, Default)]
pub(super) struct Report {
    /// The batch's time.
    pub now: Time,
    pub actions: Vec<Action>,
    /// When the next timer is due, if there is one.
    pub next: Option<Time>,
    pub needs_ids: bool,
    pub calls: u64,
    pub seconds: f64,
    pub memory: usize,
    pub dropped_lines: u64,
    /// Copies that newer ones have replaced, whose memory the next batch reuses.
    pub spares: Vec<Object>,
}

#[derive(Debug)]
pub(super) struct Action {
    pub codelet: ObjectId,
    pub line: Option<usize>,
    pub deed: Deed,
}

#[derive(Debug)]
pub(super) enum Deed {
    Update {
        object: ObjectId,
        values: OwnedValues,
    },
    Spawn {
        object: ObjectId,
        class: ClassId,
        name: Option<String>,
        is_persistent: bool,
    },
    Attach {
        object: ObjectId,
        class: ClassId,
    },
    Delete {
        object: ObjectId,
    },
    Acquire {
        object: ObjectId,
        ticket: u64,
        stands_in: bool,
    },
    Send {
        class: ClassId,
        values: OwnedValues,
    },
    Listen(ClassId),
    Print(String),
    Saved(String),
    /// The codelet has ended, for this reason.
    Failed(String),
    Stopped,
}

impl Deed {
    /// About how much memory it takes while it waits.
    pub fn bytes(&self) -> usize {
        size_of::<Action>()
            + match self {
                Self::Update { values, .. } | Self::Send { values, .. } => bytes_in(values),
                Self::Spawn { name, .. } => size_of::<Object>() + name.as_ref().map_or(0, String::len),
                Self::Print(text) | Self::Saved(text) | Self::Failed(text) => text.len(),
                _ => 0,
            }
    }
}

pub(super) fn bytes_in(values: &OwnedValues) -> usize {
    values.iter().map(|value| size_of_val(value) + value.1.len()).sum()
}

/// A reason, after its line if that is known.
pub(super) fn at_line(line: Option<usize>, reason: impl std::fmt::Display) -> String {
    line.map_or_else(|| reason.to_string(), |line| format!("line {line}: {reason}"))
}
