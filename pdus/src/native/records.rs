//! Every record, each stated once. Bytes after a record's last field are ignored, so that later versions can add more.

use serde::Serialize;

use super::datagram::{Malformed, Stream};
use super::field::{Bytes, Field, OnBehalf, Parsed, Values, next};
use super::ids::{FederateId, NodeId, ObjectId, Owner, RequestId, Tenure};
use crate::dis::{Coupling, frames};

macro_rules! codes {
    ($($(#[$doc:meta])* $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $code:literal,)* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
        pub enum $name { $($(#[$variant_doc])* $variant = $code,)* }

        impl<'a> Field<'a> for $name {
            fn read(input: &'a [u8]) -> Parsed<'a, Self> {
                match u8::read(input)? {
                    $((rest, $code) => Ok((rest, Self::$variant)),)*
                    _ => Err(nom::Err::Error(())),
                }
            }

            fn write(&self, out: &mut Vec<u8>) {
                out.push(*self as u8);
            }
        }
    )*};
}

codes! {
    /// What becomes of an object when the federate that may delete it dies or resigns.
    Succession {
        Delete = 0,
        /// It stays, for anyone to acquire.
        Orphan = 1,
        /// It goes to a federate that publishes its class, and is an orphan if there is none.
        Adopt = 2,
    }

    /// Why an object ended.
    Removal {
        /// By its owner.
        Deleted = 0,
        /// Its DIS simulator fell silent.
        TimedOut = 1,
        /// The bridge that brought it no longer lets it in.
        Rejected = 2,
        /// Its owner's node died, or can no longer be reached.
        OwnerLost = 3,
        /// It lives on, in a cell that this node does not listen to.
        OutOfRange = 4,
    }

    /// How a request about ownership ended.
    Outcome {
        /// The attributes were acquired or taken over, or the change was applied.
        Granted = 0,
        Refused = 1,
        /// They were asked for only if available, and have an owner; or a change was asked of nobody.
        Unavailable = 2,
        Cancelled = 3,
        TimedOut = 4,
        ObjectGone = 5,
    }

    /// A move in a negotiation.
    Move {
        /// Asks for attributes, and waits for their owner.
        Acquire = 0,
        AcquireIfAvailable = 1,
        /// Asks the owner to apply values.
        Change = 2,
        /// Invites others to acquire.
        Offer = 3,
        Cancel = 4,
        Answer = 5,
    }
}

macro_rules! records {
    ($($(#[$doc:meta])* $kind:literal $name:ident $(<$life:lifetime>)? {
        $($(#[$field_doc:meta])* $field:ident: $type:ty,)*
    })*) => {
        $(
            $(#[$doc])*
            #[derive(Clone, Debug, PartialEq, Serialize)]
            pub struct $name $(<$life>)? { $($(#[$field_doc])* pub $field: $type,)* }
        )*

        /// One PDU of the federation.
        #[derive(Clone, Debug, PartialEq, Serialize)]
        #[serde(tag = "type", content = "body")]
        pub enum Record<'a> {
            $($name($name $(<$life>)?),)*
            /// A kind from a later version, which is skipped.
            Unknown { kind: u8, content: Bytes<'a> },
        }

        impl<'a> Record<'a> {
            #[inline]
            pub(super) fn decode(kind: u8, mut content: &'a [u8]) -> Result<Self, Malformed> {
                Ok(match kind {
                    $($kind => Self::$name($name {$(
                        $field: next(&mut content)
                            .map_err(|_| Malformed::Field { record: stringify!($name), field: stringify!($field) })?,
                    )*}),)*
                    _ => Self::Unknown { kind, content: Bytes(content) },
                })
            }

            /// Writes the fields, and returns the kind.
            #[inline]
            fn write_content(&self, out: &mut Vec<u8>) -> u8 {
                match self {
                    $(Self::$name(record) => {
                        $(record.$field.write(out);)*
                        $kind
                    })*
                    Self::Unknown { kind, content } => {
                        out.extend_from_slice(content.0);
                        *kind
                    }
                }
            }

            pub fn name(&self) -> &'static str {
                match self {
                    $(Self::$name(_) => stringify!($name),)*
                    Self::Unknown { .. } => "Unknown",
                }
            }
        }
    };
}

impl Record<'_> {
    pub const HEADER_LENGTH: usize = 4;
    /// The most bytes that a record's fields can take.
    pub const LONGEST: usize = 0xff_ffff;

    /// Whether its `pdus`, if it has any, are one DIS PDU and those coupled to it. A bridge judges the first and sends
    /// them all, so anything more would pass its filters unseen.
    #[inline]
    pub fn has_sound_pdus(&self) -> bool {
        let bytes = match self {
            Self::Entity(Entity { pdus, .. }) | Self::Dis(Dis { pdus, .. }) => pdus.0,
            Self::Object(Object { pdus, .. }) if !pdus.0.is_empty() => pdus.0,
            _ => return true,
        };
        let mut pdus = frames(bytes);
        let Some(Ok(first)) = pdus.next() else { return false };
        pdus.all(|next| next.is_ok_and(|next| Coupling::of(first).takes(next)))
    }

    /// Appends the record, unless it is longer than [`Self::LONGEST`], and says whether it did.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) -> bool {
        let start = out.len();
        out.extend_from_slice(&[0; Self::HEADER_LENGTH]);
        let kind = self.write_content(out);
        let length = out.len() - start - Self::HEADER_LENGTH;
        if length > Self::LONGEST {
            out.truncate(start);
            return false;
        }
        out[start..][..Self::HEADER_LENGTH].copy_from_slice(&(u32::from(kind) << 24 | length as u32).to_be_bytes());
        true
    }
}

records! {
    /// The node is alive.
    1 Heartbeat<'a> {
        name: &'a str,
        /// When it joined.
        started_at: i64,
        /// How many groups its pool has.
        pool: u16,
        /// A digest of its classes and data types.
        schema: u64,
        /// The duties that it is ready for. Of the nodes that name one, the earliest to join does it.
        roles: Vec<u64>,
        /// This is its last heartbeat.
        leaving: bool,
    }

    /// The source has heard a peer. This proves that the source is no recording, and gives the round-trip time.
    2 Echo {
        peer: NodeId,
        /// The `sent_at` of the peer's latest heartbeat, and how long ago that arrived.
        heard: i64,
        held_nanos: u64,
        /// The first event that the peer is owed, or 0 until the source has had an echo from it.
        first_event: u64,
    }

    /// The last datagram that the source has sent in a stream, so that its loss is noticed.
    3 Tail {
        stream: Stream,
        last: u64,
    }

    /// Asks a node to repair datagrams. In a state stream, number 0 stands for a snapshot.
    4 Nack {
        of: NodeId,
        stream: Stream,
        first: u64,
        last: u64,
        /// A snapshot must have begun after this event.
        after_event: u64,
    }

    /// Asks a node for one object, which it answers with an [`Object`] or a [`Gone`].
    5 Ask {
        of: NodeId,
        object: ObjectId,
    }

    /// The source can no longer repair its events up to this one.
    6 Gap {
        last: u64,
    }

    /// A node's datagrams are piling up here.
    7 Slow {
        of: NodeId,
    }

    /// The nodes of other sites that the source speaks for, of those with ids from `first` to `last`.
    8 Proxy {
        /// Rises with each change of them.
        edition: u64,
        first: NodeId,
        last: NodeId,
        /// In order of id, each with whether the link to its site is lost.
        nodes: Vec<(NodeId, bool)>,
    }

    /// All that the source knows of an object: a creation, a grant, a repair or part of a snapshot.
    16 Object<'a> {
        object: ObjectId,
        /// Rises with each record about any object that the source sends.
        version: u64,
        /// The stream that carries the object's state from now on.
        home: Stream,
        class: u64,
        sets: Vec<u64>,
        name: Option<&'a str>,
        exercise: u8,
        is_entity: bool,
        succession: Succession,
        /// How far beyond a subscriber's own radius it is noticed, in metres.
        nimbus: f32,
        /// The federate that updated it last; for a DIS entity, the bridge that speaks for it.
        speaker: FederateId,
        /// The tenure of every attribute that `tenures` does not list.
        tenure: Tenure,
        tenures: Vec<(u64, Tenure)>,
        time: i64,
        /// The last Entity State with what was coupled to it, if a DIS simulator owns the object.
        pdus: Bytes<'a>,
        values: Values<'a>,
        /// The sender's own bytes.
        tag: Bytes<'a>,
    }

    /// New values of attributes that the source owns. With none, it is a heartbeat.
    17 Update<'a> {
        object: ObjectId,
        version: u64,
        time: i64,
        /// It is delivered even if a newer one came first. The stream does not tell: long records all go as events.
        is_event: bool,
        values: Values<'a>,
        /// The sender's own bytes.
        tag: Bytes<'a>,
    }

    /// An Entity State or Entity State Update as a bridge heard it, with what was coupled to it.
    18 Entity<'a> {
        object: ObjectId,
        version: u64,
        home: Stream,
        /// The epoch of the simulator's tenure.
        epoch: u32,
        /// The bridge's number within the source.
        bridge: u32,
        time: i64,
        /// Equal for neighbours that shared a DIS datagram, and the padding before this one.
        datagram: u32,
        padding: u8,
        pdus: Bytes<'a>,
        #[serde(skip_serializing_if = "OnBehalf::is_none")]
        on_behalf: OnBehalf,
    }

    /// The object has ended.
    19 Gone<'a> {
        object: ObjectId,
        version: u64,
        /// The tenure of the right to delete under which it ended. With none, the source just does not have it.
        tenure: Option<Tenure>,
        cause: Removal,
        /// The sender's own bytes.
        tag: Bytes<'a>,
    }

    20 Interaction<'a> {
        class: u64,
        exercise: u8,
        /// The sender's number within the source.
        from: u32,
        to: Option<FederateId>,
        time: i64,
        values: Values<'a>,
        /// The sender's own bytes.
        tag: Bytes<'a>,
        #[serde(skip_serializing_if = "OnBehalf::is_none")]
        on_behalf: OnBehalf,
    }

    /// Any other DIS PDU as a bridge heard it. The fields are as in [`Entity`].
    21 Dis<'a> {
        bridge: u32,
        time: i64,
        datagram: u32,
        padding: u8,
        pdus: Bytes<'a>,
        #[serde(skip_serializing_if = "OnBehalf::is_none")]
        on_behalf: OnBehalf,
    }

    /// All that these datagrams of this stream said has been said anew, in later ones.
    22 Covered {
        first: u64,
        last: u64,
        /// The source's last event and version when it began to.
        event: u64,
        version: u64,
    }

    /// One move in a request about ownership. A grant is an [`Object`] with a higher tenure.
    23 Negotiation<'a> {
        object: ObjectId,
        request: RequestId,
        step: Move,
        attributes: Vec<u64>,
        /// Who is to own them, or to whom alone they are offered.
        party: Option<Owner>,
        /// Set in an answer.
        outcome: Option<Outcome>,
        values: Values<'a>,
        /// The sender's own bytes, for the other side to see.
        tag: Bytes<'a>,
    }

    /// Classes and data types, as JSON.
    24 Module<'a> {
        /// It is all that the source has beyond the built-in ones, and not just its latest addition.
        is_complete: bool,
        json: &'a str,
    }

    /// A piece of a record that is too long for a datagram. Only the event stream has these.
    25 Fragment<'a> {
        is_first: bool,
        is_last: bool,
        bytes: Bytes<'a>,
    }
}
