//! The names of nodes, federates, objects and owners.

use std::fmt;
use std::hash::{BuildHasher, RandomState};
use std::num::ParseIntError;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::dis::SimulationAddress;

/// One run of one program that holds a world. A restart is a new node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u64);

impl NodeId {
    /// No node has this id.
    pub const NONE: Self = Self(0);

    pub fn random() -> Self {
        Self(RandomState::new().hash_one(()).max(1))
    }
}

/// A participant: a simulator, a bridge or an HLA federate, numbered from 1 within its node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FederateId {
    pub node: NodeId,
    pub number: u32,
}

/// An object's identity: its creator's node and a serial number, or for a DIS entity zero and its exercise and id.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId {
    pub node: u64,
    pub serial: u64,
}

/// One request about ownership.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RequestId {
    pub by: FederateId,
    pub number: u32,
}

/// Whose updates of an attribute count. The order of the variants is part of the protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Owner {
    /// The custodian keeps the value for late joiners, and grants the attribute to whoever asks first.
    Nobody {
        custodian: NodeId,
    },
    /// A DIS simulator, for which any bridge that hears it may speak.
    Simulator(SimulationAddress),
    Federate(FederateId),
}

impl Owner {
    /// The owner has died, and no node has taken custody yet.
    pub const UNCLAIMED: Self = Self::Nobody { custodian: NodeId::NONE };

    /// The node that answers for this owner. For a simulator it is the `speaker`, whose bridge hears it.
    #[inline]
    pub fn node(self, speaker: NodeId) -> NodeId {
        match self {
            Self::Nobody { custodian } => custodian,
            Self::Simulator(_) => speaker,
            Self::Federate(federate) => federate.node,
        }
    }

    pub fn is_nobody(self) -> bool {
        matches!(self, Self::Nobody { .. })
    }

    pub fn is_simulator(self) -> bool {
        matches!(self, Self::Simulator(_))
    }
}

/// An owner's hold on an attribute. The greater tenure wins: the higher epoch, then the higher owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Tenure {
    pub epoch: u32,
    pub owner: Owner,
}

impl Tenure {
    pub const fn first(owner: Owner) -> Self {
        Self { epoch: 0, owner }
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl fmt::Display for FederateId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.node, self.number)
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:016x}{:016x}", self.node, self.serial)
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}#{}", self.by, self.number)
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nobody { .. } => f.write_str("nobody"),
            Self::Simulator(address) => write!(f, "dis:{address}"),
            Self::Federate(federate) => federate.fmt(f),
        }
    }
}

impl FromStr for ObjectId {
    type Err = ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u128::from_str_radix(text, 16).map(|id| Self { node: (id >> 64) as u64, serial: id as u64 })
    }
}

macro_rules! serialize_as_text {
    ($($type:ty),*) => {$(
        impl Serialize for $type {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }
    )*};
}
serialize_as_text!(NodeId, FederateId, ObjectId, RequestId, Owner);
