//! Turning what was copied out of the world into a client's messages.

use foldhash::HashMap;
use glam::DVec3;
use serde::Serialize;
use serde_json::{Map, Value, json};
use simfed_federation::federate::differences;
use simfed_federation::geodesy::Geodetic;
use simfed_federation::rpr;
use simfed_federation::schema::{Attribute, AttributeId, ClassId, Schema};
use simfed_federation::time::Time;
use simfed_federation::world::{Negotiation, Object, ObjectId, Outcome, OwnedValues, OwnershipNotice, Removal};
use simfed_pdus::dis::PduView;
use simfed_pdus::names::Names;

use super::entity::{ShownEntity, rounded};
use super::feed::{Event, Form, Item, ReliableUpdate, Reply};
use super::shown::{class_name, entry, values_of};
use super::{Batch, Fault, ShownObject};

/// What the client knows of an object.
#[derive(Debug, Default)]
struct Told {
    /// The state that it was last sent, if it may have attributes to compare.
    state: Option<Box<Object>>,
    /// Attributes that a reliable update has set since.
    unsettled: Vec<AttributeId>,
    /// A snapshot is under way, and has yet to bring it.
    is_stale: bool,
}

/// The client's side of its subscription.
#[derive(Debug)]
pub struct Writer {
    names: Names,
    form: Form,
    told: HashMap<ObjectId, Told>,
}

#[derive(Serialize)]
#[serde(tag = "event", rename = "objects")]
struct Objects<'a> {
    time: Time,
    objects: &'a [ShownObject],
}

impl Writer {
    pub fn new(names: Names) -> Self {
        Self { names, form: Form::default(), told: HashMap::default() }
    }

    /// The messages for a batch, in order.
    pub fn write(&mut self, batch: Batch) -> Vec<String> {
        let Batch { schema, time, items, stale, .. } = batch;
        let (mut messages, mut objects) = (Vec::new(), Vec::new());
        let flush = |objects: &mut Vec<ShownObject>, messages: &mut Vec<String>| {
            if !objects.is_empty() {
                messages.push(serde_json::to_string(&Objects { time, objects }).expect("its keys are text"));
                objects.clear();
            }
        };
        for item in items {
            match item {
                Item::State(object) => {
                    let is_stale = stale.contains(&object.keeper());
                    let mut shown = self.show(object, &schema, time);
                    shown.stale = is_stale.then_some(true);
                    objects.push(shown);
                }
                event => {
                    flush(&mut objects, &mut messages);
                    self.tell(event, &schema, |message| messages.push(message.to_string()));
                }
            }
        }
        flush(&mut objects, &mut messages);
        messages
    }

    fn show(&mut self, object: Box<Object>, schema: &Schema, now: Time) -> ShownObject {
        let (mut shown, told) = (ShownObject::bare(&object, schema), self.told.entry(object.id()).or_default());
        let Told { state: earlier, unsettled: mut changed, .. } = std::mem::take(told);
        let state = object.entity_state().filter(|_| self.form == Form::Pdu);
        match state {
            Some(state) => {
                shown.pdu = Some(hex::encode(state.bytes()));
                shown.age = Some(rounded(now.seconds_since(object.valid_at()), 1e6));
            }
            None => shown.entity = ShownEntity::of(&object, &self.names, now),
        }
        if self.form == Form::Brief || (state.is_some() && object.given_values().next().is_none()) {
            return shown;
        }
        earlier.iter().for_each(|earlier| differences(earlier, &object, |attribute| changed.push(attribute)));
        let is_news = |id| (earlier.is_none() || changed.contains(&id)) && !(state.is_some() && rpr::is_carried(id));
        shown.attributes = Some(values_of(&object, schema, is_news)).filter(|it| state.is_none() || it.get() != "{}");
        told.state = Some(object);
        shown
    }

    fn tell(&mut self, item: Item, schema: &Schema, mut send: impl FnMut(Value)) {
        match item {
            Item::State(_) => unreachable!("states are gathered into one message"),
            Item::SnapshotStart(form) => {
                self.form = form;
                self.told.values_mut().for_each(|told| *told = Told { is_stale: true, ..Told::default() });
            }
            Item::SnapshotEnd => {
                self.told.extract_if(|_, told| told.is_stale).for_each(|(id, _)| send(removal(id, None)));
                send(json!({ "event": "synced" }));
            }
            Item::Reliable(update) => {
                let ReliableUpdate { object, classes, time, values } = *update;
                self.told.entry(object).and_modify(|told| {
                    told.unsettled.extend(values.iter().map(|(attribute, _)| attribute));
                    told.unsettled.sort_by_key(|attribute| attribute.0);
                    told.unsettled.dedup();
                });
                send(
                    json!({ "event": "updated", "id": object, "time": time, "attributes": named(schema, &classes, &values) }),
                );
            }
            Item::Gone(id, cause) => self.told.remove(&id).into_iter().for_each(|_| send(removal(id, cause))),
            Item::Interaction(event) => send(interaction(&event, schema)),
            Item::Ownership(notice, classes) => ownership(&notice, &classes, schema).into_iter().for_each(send),
            Item::Missed(count) => send(json!({ "event": "missed", "count": count })),
            Item::Reply(it) => send(reply(*it)),
        }
    }
}

fn attribute<'s>(schema: &'s Schema, classes: &[ClassId], id: AttributeId) -> Option<&'s Attribute> {
    classes.iter().find_map(|&class| schema.class(class)?.attribute_by_id(id))
}

fn named(schema: &Schema, classes: &[ClassId], values: &OwnedValues) -> Map<String, Value> {
    values.iter().filter_map(|(id, value)| Some(entry(schema, attribute(schema, classes, *id)?, value))).collect()
}

fn removal(id: ObjectId, cause: Option<Removal>) -> Value {
    let cause = match cause {
        Some(Removal::Deleted) => "deleted",
        Some(Removal::TimedOut) => "timed-out",
        Some(Removal::OwnerLost) => "owner-lost",
        _ => "left",
    };
    json!({ "event": "removed", "id": id, "cause": cause })
}

fn interaction(event: &Event, schema: &Schema) -> Value {
    let Event { class, exercise, from, time, ref pdu, ref parameters } = *event;
    let name = class_name(schema, class);
    let mut message =
        json!({ "event": "interaction", "class": name, "from": from, "exercise": exercise, "time": time });
    match parameters {
        Some(parameters) => message["parameters"] = named(schema, &[class], parameters).into(),
        None => message["pdu"] = pdu.as_ref().map(hex::encode).into(),
    }
    let location = pdu.as_ref().and_then(|pdu| PduView::new(pdu).ok()?.event_location()).map(DVec3::from);
    if let Some(place) = location.filter(|it| *it != DVec3::ZERO).map(Geodetic::from_ecef) {
        message["location"] =
            json!([rounded(place.latitude, 1e8), rounded(place.longitude, 1e8), rounded(place.height, 1e3)]);
    }
    message
}

fn ownership(notice: &OwnershipNotice, classes: &[ClassId], schema: &Schema) -> Option<Value> {
    let names = |ids: &[AttributeId]| -> Vec<&str> {
        ids.iter().filter_map(|&id| Some(attribute(schema, classes, id)?.name.as_str())).collect()
    };
    let request = |event: &str, it: &Negotiation| {
        json!({
            "event": event, "id": it.object, "request": it.request, "from": it.request.by,
            "attributes": names(&it.attributes), "values": named(schema, classes, &it.values),
        })
    };
    Some(match notice {
        OwnershipNotice::Acquired { object, attributes, from } => {
            json!({ "event": "acquired", "id": object, "attributes": names(attributes), "from": from })
        }
        OwnershipNotice::Lost { object, attributes, to, conflict } => {
            json!({ "event": "lost", "id": object, "attributes": names(attributes), "to": to, "conflict": conflict })
        }
        OwnershipNotice::ReleaseRequested(it) => request("release-requested", it),
        OwnershipNotice::ChangeRequested(it) => request("change-requested", it),
        OwnershipNotice::Offered(it) => request("offered", it),
        OwnershipNotice::Denied { .. } | OwnershipNotice::Answered { .. } => return None,
    })
}

fn reply(Reply { reference, is_request, result, .. }: Reply) -> Value {
    let mut message = json!({ "event": "reply", "ref": reference });
    let outcome = match result {
        Ok(object) => {
            object.into_iter().for_each(|id| message["id"] = json!(id));
            is_request.then_some(Outcome::Granted)
        }
        Err(refusal) => {
            message["error"] = refusal.message.into();
            if let Fault::Denied(outcome) = refusal.fault { Some(outcome) } else { None }
        }
    };
    if let Some(outcome) = outcome {
        message["outcome"] = match outcome {
            Outcome::Granted => "granted",
            Outcome::Refused => "refused",
            Outcome::Unavailable => "unavailable",
            Outcome::Cancelled => "cancelled",
            Outcome::TimedOut => "timed-out",
            Outcome::ObjectGone => "object-gone",
        }
        .into();
    }
    message
}
