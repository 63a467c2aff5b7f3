//! Where a message goes, as a Zenoh key expression.

use std::fmt::Write;

use simfed_federation::replication::world_hash;
use simfed_federation::schema::ClassId;
use simfed_federation::world::NodeId;

/// What the records of a message have in common.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Topic {
    pub exercise: Option<u8>,
    pub class: Option<u32>,
    /// An H3 cell, without the digits that all cells of its size share.
    pub cell: Option<u32>,
}

impl Topic {
    pub fn of(exercise: u8, class: ClassId) -> Self {
        Self { exercise: Some(exercise), class: Some(class.0 as u32), cell: None }
    }

    #[inline]
    pub fn shared_with(self, other: Self) -> Self {
        Self {
            exercise: self.exercise.filter(|_| self.exercise == other.exercise),
            class: self.class.filter(|_| self.class == other.class),
            cell: self.cell.filter(|_| self.cell == other.cell),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Address {
    All,
    Hello(NodeId),
    Stream(NodeId, Topic),
}

/// A message for the network.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub(super) address: Address,
    pub payload: Vec<u8>,
}

impl Envelope {
    /// The gateway that it is for, unless it is for all.
    pub fn to(&self) -> Option<NodeId> {
        match self.address {
            Address::All => None,
            Address::Hello(node) | Address::Stream(node, _) => Some(node),
        }
    }

    /// Whether it should overtake data that waits.
    pub fn is_urgent(&self) -> bool {
        !matches!(self.address, Address::Stream(..))
    }

    /// Its key, below the root of its world.
    pub fn key(&self) -> String {
        match self.address {
            Address::All => "all".into(),
            Address::Hello(node) => format!("{node}/hello"),
            Address::Stream(node, Topic { exercise, class, cell }) => {
                let mut key = exercise.map_or_else(|| format!("{node}/_"), |exercise| format!("{node}/{exercise}"));
                for part in [class, cell] {
                    match part {
                        Some(part) => write!(key, "/{part:x}").expect("a string takes anything"),
                        None => key.push_str("/_"),
                    }
                }
                key
            }
        }
    }
}

/// What all keys of a world start with.
pub(super) fn root(world: &str) -> String {
    format!("simfed/{:08x}", world_hash(world))
}

/// The key expressions that a gateway subscribes to, below the root.
pub(super) fn subscriptions(node: NodeId) -> [String; 2] {
    ["all".into(), format!("{node}/**")]
}

/// Other expressions that match the same keys, and so are declared apart from those.
pub(super) fn spare_subscriptions(node: NodeId) -> [String; 2] {
    ["all/**".into(), format!("{node}/*/**")]
}
