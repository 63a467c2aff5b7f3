//! The world's objects and changes as native records, with version 0 and the base stream for a home.
//!
//! `source` is the node that will send the record, and `buffer` is overwritten to hold its values.

use simfed_pdus::native::{self, Bytes, OnBehalf, Record, Stream, Values};

use crate::rpr::attribute::{PRIVILEGE_TO_DELETE, SPATIAL};
use crate::rpr::class::RADIO_SIGNAL;
use crate::schema::AttributeId;
use crate::time::Time;
use crate::world::{Content, DisPdus, Interaction, Negotiation, NodeId, Object, Removal, World, borrowed};

#[inline]
fn untyped<'a, 'v>(values: impl Iterator<Item = (AttributeId, &'v [u8])>, buffer: &'a mut Vec<u8>) -> Values<'a> {
    Values::new(values.map(|(attribute, value)| (attribute.0, value)), buffer)
}

/// All that is known of an object.
pub fn object<'a>(object: &'a Object, tag: &'a [u8], buffer: &'a mut Vec<u8>) -> native::Object<'a> {
    let tenures = object.tenures();
    native::Object {
        object: object.id(),
        version: 0,
        home: Stream::BASE,
        class: object.class().0,
        sets: object.attribute_sets().iter().map(|set| set.0).collect(),
        name: object.given_name(),
        exercise: object.exercise(),
        is_entity: object.is_entity(),
        succession: object.succession(),
        nimbus: object.nimbus(),
        speaker: object.updated_by(),
        tenure: tenures.rest(),
        tenures: tenures.exceptions().iter().map(|(attribute, tenure)| (attribute.0, *tenure)).collect(),
        time: object.valid_at().as_nanos(),
        pdus: Bytes(if object.is_simulated() { object.pdus() } else { &[] }),
        values: untyped(object.given_values(), buffer),
        tag: Bytes(tag),
    }
}

/// New values that were true at `time`.
#[inline]
pub fn update<'a, 'v>(
    object: &Object,
    values: impl Iterator<Item = (AttributeId, &'v [u8])>,
    is_event: bool,
    time: Time,
    tag: &'a [u8],
    buffer: &'a mut Vec<u8>,
) -> native::Update<'a> {
    let (values, time) = (untyped(values, buffer), time.as_nanos());
    native::Update { object: object.id(), version: 0, time, is_event, values, tag: Bytes(tag) }
}

/// A state of a DIS simulator's entity.
#[inline]
pub fn entity<'a>(object: &Object, pdus: DisPdus<'a>, time: Time, source: NodeId) -> native::Entity<'a> {
    native::Entity {
        object: object.id(),
        version: 0,
        home: Stream::BASE,
        epoch: object.tenure(SPATIAL).epoch,
        bridge: object.updated_by().number,
        time: time.as_nanos(),
        datagram: pdus.datagram,
        padding: pdus.padding,
        pdus: Bytes(pdus.bytes),
        on_behalf: OnBehalf::of(object.updated_by().node, source),
    }
}

/// An object's end. One that is only out of reach may return, so no tenure is said to have ended.
pub fn gone<'a>(object: &Object, cause: Removal, tag: &'a [u8]) -> native::Gone<'a> {
    let is_final = !matches!(cause, Removal::OutOfRange | Removal::OwnerLost);
    let tenure = is_final.then(|| object.tenure(PRIVILEGE_TO_DELETE));
    native::Gone { object: object.id(), version: 0, tenure, cause, tag: Bytes(tag) }
}

/// An interaction, as the PDUs or the values that it came as.
#[inline]
pub fn interaction<'a>(it: Interaction<'a>, source: NodeId, tag: &'a [u8], buffer: &'a mut Vec<u8>) -> Record<'a> {
    let (time, on_behalf) = (it.time.as_nanos(), OnBehalf::of(it.from.node, source));
    match it.content {
        Content::Dis(DisPdus { bytes, datagram, padding }) => {
            Record::Dis(native::Dis { bridge: it.from.number, time, datagram, padding, pdus: Bytes(bytes), on_behalf })
        }
        Content::Values(values) => Record::Interaction(native::Interaction {
            class: it.class.0,
            exercise: it.exercise,
            from: it.from.number,
            to: it.to,
            time,
            values: untyped(values.iter(), buffer),
            tag: Bytes(tag),
            on_behalf,
        }),
    }
}

/// Whether an interaction is voice, which is of no use late.
#[inline]
pub fn is_signal(world: &World, interaction: Interaction<'_>) -> bool {
    use simfed_pdus::dis::PduType;
    match interaction.content.pdu() {
        Some(pdu) => matches!(pdu.pdu_type(), PduType::SIGNAL | PduType::INTERCOM_SIGNAL),
        None => world.schema().is_a(interaction.class, RADIO_SIGNAL),
    }
}

/// A move in a request. An answer has the `tag` of its change, and any other move its request's.
pub fn negotiation<'a>(it: &'a Negotiation, tag: &'a [u8], buffer: &'a mut Vec<u8>) -> native::Negotiation<'a> {
    let Negotiation { object, request, step, party, outcome, .. } = *it;
    let attributes = it.attributes.iter().map(|attribute| attribute.0).collect();
    let values = untyped(borrowed(&it.values), buffer);
    let tag = Bytes(if step == native::Move::Answer { tag } else { &it.tag });
    native::Negotiation { object, request, step, attributes, party, outcome, values, tag }
}

/// The user tag that a record carries.
#[inline]
pub(super) fn tag_of<'a>(record: &Record<'a>) -> &'a [u8] {
    match record {
        Record::Update(native::Update { tag, .. })
        | Record::Object(native::Object { tag, .. })
        | Record::Interaction(native::Interaction { tag, .. })
        | Record::Negotiation(native::Negotiation { tag, .. })
        | Record::Gone(native::Gone { tag, .. }) => tag.0,
        _ => &[],
    }
}
