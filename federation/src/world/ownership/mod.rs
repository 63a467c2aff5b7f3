//! Passing attributes from one owner to another.
//!
//! Every attribute has exactly one node that answers for it: its owner's, or its custodian. A request is a
//! [`Negotiation`] that goes to this node and to all others, and each acts on the attributes that it answers for. So
//! federates of one node and of different nodes go through the same steps.

mod answering;
mod asking;
mod tenure_change;

use std::collections::BTreeMap;
use std::time::Duration;

pub use simfed_pdus::native::{Move, Outcome};

pub(super) use self::tenure_change::Before;
use super::ids::{FederateId, ObjectId, Owner, RequestId};
use super::member::Member;
use crate::schema::AttributeId;
use crate::time::Time;

/// The most requests that a node's federates may have open, and the most that it queues for them.
pub(super) const MOST_REQUESTS: usize = 65_536;
/// The most bytes of values and tags in each of the two.
const MOST_REQUEST_BYTES: usize = 64 << 20;
/// An acquisition is repeated this often, in case it was lost or its attributes have changed hands.
const REPEAT_AFTER: Duration = Duration::from_secs(2);
/// A queued acquisition that is not repeated is forgotten, as when its asker has died.
const FORGET_AFTER: Duration = Duration::from_secs(7);
/// How long an owner has to answer a request for a change.
const CHANGE_PATIENCE: Duration = Duration::from_secs(60);

/// Attributes with their values in the HLA encoding.
pub type OwnedValues = Vec<(AttributeId, Vec<u8>)>;

/// The terms of a request. The default is for the whole object, with an answer or a timeout within 5 s.
#[derive(Clone, Debug)]
pub struct Terms {
    /// With none, all that the federate publishes (to acquire) or owns (to offer).
    pub attributes: Option<Vec<AttributeId>>,
    /// To acquire: do not wait for an owner that has not offered them.
    pub only_if_available: bool,
    /// To acquire: values that are applied the moment the attributes are granted.
    pub values: OwnedValues,
    /// To acquire: a DIS simulator for which a bridge asks. To offer: the only one who is invited.
    pub party: Option<Owner>,
    /// To offer: tell me who asks, and let me [release](super::World::release) them myself.
    pub confirm: bool,
    pub timeout: Duration,
    /// Bytes for the other side to see.
    pub tag: Vec<u8>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            attributes: None,
            only_if_available: false,
            values: Vec::new(),
            party: None,
            confirm: false,
            timeout: Duration::from_secs(5),
            tag: Vec::new(),
        }
    }
}

const TO_STAND_IN: &[u8] = b"simfed:stand-in";

impl Terms {
    /// To acquire a DIS entity whose simulator has fallen silent, and so cannot be asked. Its bridge asks for it back
    /// when the simulator sends it again.
    pub fn to_stand_in() -> Self {
        Self { tag: TO_STAND_IN.into(), ..Self::default() }
    }
}

/// One move in a request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Negotiation {
    pub object: ObjectId,
    pub request: RequestId,
    pub step: Move,
    pub attributes: Vec<AttributeId>,
    /// Who is to own them, or to whom alone they are offered.
    pub party: Option<Owner>,
    pub outcome: Option<Outcome>,
    pub values: OwnedValues,
    pub tag: Vec<u8>,
}

impl Negotiation {
    /// Whether it was made on [`Terms::to_stand_in`].
    pub fn is_to_stand_in(&self) -> bool {
        self.tag == TO_STAND_IN
    }

    fn bytes(&self) -> usize {
        self.values.iter().map(|value| size_of_val(value) + value.1.len()).sum::<usize>() + self.tag.len()
    }

    /// A move that carries nothing but attributes.
    fn bare(&self, step: Move, attributes: Vec<AttributeId>, outcome: Option<Outcome>) -> Self {
        Self {
            object: self.object,
            request: self.request,
            step,
            attributes,
            party: None,
            outcome,
            values: Vec::new(),
            tag: Vec::new(),
        }
    }
}

/// What a federate is told about ownership.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum OwnershipNotice {
    /// These are now the federate's to update, or for a bridge its simulator's.
    Acquired { object: ObjectId, attributes: Vec<AttributeId>, from: Owner },
    /// These are no longer. After a `conflict` the federate did not give them up: another's claim has won.
    Lost { object: ObjectId, attributes: Vec<AttributeId>, to: Owner, conflict: bool },
    /// Someone waits for these: [release](super::World::release) them or [refuse](super::World::refuse).
    ReleaseRequested(Negotiation),
    /// Someone asks for these values: [accept](super::World::accept_change) or [refuse](super::World::refuse).
    ChangeRequested(Negotiation),
    /// These may be acquired.
    Offered(Negotiation),
    /// Some attributes of the federate's request will not come. It may still be open for others.
    Denied { object: ObjectId, request: RequestId, attributes: Vec<AttributeId>, outcome: Outcome },
    /// The federate's request has ended. Every request ends with exactly one of these.
    Answered { object: ObjectId, request: RequestId, outcome: Outcome },
}

/// Changes of owner that this node has seen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OwnershipTotals {
    pub transfers: u64,
    /// Times that a federate of this node lost attributes to a higher claim.
    pub conflicts: u64,
}

/// A request that a federate of this node has open.
#[derive(Debug)]
struct Asked {
    member: Member,
    /// Its attributes are those that are still open.
    negotiation: Negotiation,
    confirm: bool,
    /// The world asked by itself, to adopt an object, so the federate expects no answer.
    is_unprompted: bool,
    failure: Option<Outcome>,
    is_cancelled: bool,
    deadline: Time,
    repeat_at: Time,
}

/// A request that waits for a federate of this node. One without attributes only keeps a place in the queue, in case
/// they come here.
#[derive(Debug)]
struct Claim {
    negotiation: Negotiation,
    /// Claims are served in this order.
    place: u64,
    expires: Time,
}

/// No less than the bytes in a table's requests. They shrink and end in many ways, so they are counted again only when
/// there seems to be no room.
#[derive(Debug)]
struct Load(usize);

impl Load {
    /// Adds a request to the `others`, if there is room.
    fn takes<'a>(&mut self, request: &Negotiation, others: impl Iterator<Item = &'a Negotiation>) -> bool {
        let bytes = request.bytes();
        if self.0 + bytes > MOST_REQUEST_BYTES {
            self.0 = others.map(Negotiation::bytes).sum();
        }
        let has_room = self.0 + bytes <= MOST_REQUEST_BYTES;
        self.0 += if has_room { bytes } else { 0 };
        has_room
    }
}

#[derive(Debug)]
pub(super) struct Desk {
    asked: BTreeMap<(ObjectId, RequestId), Asked>,
    claims: BTreeMap<(ObjectId, RequestId), Claim>,
    asked_bytes: Load,
    claimed_bytes: Load,
    counter: u64,
    /// Nothing is due before this.
    pub deadline: Time,
    totals: OwnershipTotals,
}

impl Default for Desk {
    fn default() -> Self {
        Self {
            asked: BTreeMap::new(),
            claims: BTreeMap::new(),
            asked_bytes: Load(0),
            claimed_bytes: Load(0),
            counter: 0,
            deadline: Time::NEVER,
            totals: OwnershipTotals::default(),
        }
    }
}

impl Desk {
    /// The claims on an object, the one that has waited longest first.
    fn queue(&self, object: ObjectId) -> Vec<RequestId> {
        let mut claims: Vec<_> = requests_about(&self.claims, object).collect();
        claims.sort_unstable_by_key(|(_, claim)| claim.place);
        claims.into_iter().map(|(request, _)| request).collect()
    }
}

fn ids_about<T>(table: &BTreeMap<(ObjectId, RequestId), T>, object: ObjectId) -> Vec<RequestId> {
    requests_about(table, object).map(|(request, _)| request).collect()
}

/// The requests in a table that concern one object.
fn requests_about<T>(
    table: &BTreeMap<(ObjectId, RequestId), T>,
    object: ObjectId,
) -> impl Iterator<Item = (RequestId, &T)> {
    let first = RequestId { by: FederateId::default(), number: 0 };
    table
        .range((object, first)..)
        .take_while(move |((id, _), _)| *id == object)
        .map(|((_, request), entry)| (*request, entry))
}
