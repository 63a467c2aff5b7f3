//! What DIS, native federates and other gateways do to the world, as our federates see it.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::io::Write;

use simfed_federation::rpr;
use simfed_federation::rpr::attribute::{PRIVILEGE_TO_DELETE, SPATIAL};
use simfed_federation::schema::AttributeId;
use simfed_federation::time::Time;
use simfed_federation::world::{Content, Envelope, Interaction, Notice, Object, Owner, Update, World};
use simfed_pdus::dis::Timestamp;

use super::Execution;
use super::discovery::Subject;
use super::handles::RTI;
use super::routing::{Body, Message};
use crate::hla::messages::{AttributeHandle, AttributeValues, FederateHandle, ObjectHandle, Tag, TransportationHandle};

/// The user tag of RPR: a DIS timestamp in hexadecimal, and a NUL.
fn rpr_tag(timestamp: Timestamp) -> Tag {
    let mut tag = [0; 9];
    write!(&mut tag[..], "{:08X}", timestamp.0).expect("eight digits fit");
    Tag::from_slice(&tag)
}

fn tag_of(content: Content<'_>, envelope: Envelope<'_>) -> Tag {
    content.pdu().map_or_else(|| Tag::from_slice(envelope.tag), |pdu| rpr_tag(pdu.timestamp()))
}

/// Who answers for an object's existence.
pub(super) fn author(object: &Object) -> Owner {
    object.owner(PRIVILEGE_TO_DELETE)
}

impl Execution {
    /// Tells our federates what has changed in the world since the last time.
    #[inline]
    pub fn catch_up(&mut self, world: &mut World, now: Time) {
        self.now = now;
        self.handles.refresh(world);
        loop {
            let mut chores = Vec::new();
            world.read_with_envelopes(self.host, |world, notice, envelope| match notice {
                Notice::Ownership(notice) => chores.extend(self.hear_of_ownership(world, notice, envelope)),
                notice => self.hear(world, notice, envelope),
            });
            if chores.is_empty() {
                return;
            }
            chores.into_iter().for_each(|chore| chore.run(world, now));
        }
    }

    /// Skips the change that a federate has just made, since it is routed from the call.
    #[inline]
    pub fn pass_over(&self, world: &mut World) {
        world.read(self.host, |_, _| {});
    }

    fn hear(&mut self, world: &World, notice: Notice<'_>, envelope: Envelope<'_>) {
        match notice {
            Notice::Discovered(object, update) | Notice::Updated(object, update) => {
                let handle = self.instances.handle_of(Subject::Object(object.id()));
                if let Some(handle) = handle.filter(|_| !update.superseded || update.is_event) {
                    self.reflect_update(world, handle, object, update, tag_of(update.content, envelope));
                }
                self.offer_for_discovery(world, object, handle);
            }
            Notice::Removed(object, _, update) | Notice::LeftScope(object, update) => {
                if let Some(handle) = self.instances.end(Subject::Object(object.id())) {
                    // Even a federate that owned it is told, if it ended by another's claim.
                    let producer = self.handles.outsider(author(object));
                    let message =
                        Message::new(Body::Remove { object: handle }, tag_of(update.content, envelope), producer);
                    self.route(world, message, None);
                }
            }
            Notice::Interaction(interaction) => self.receive(world, interaction, envelope),
            _ => {}
        }
    }

    /// A PDU gives the attributes that it changed, and Spatial always, since its time has moved on.
    fn reflect_update(&mut self, world: &World, handle: ObjectHandle, object: &Object, update: Update<'_>, tag: Tag) {
        if let Content::Values(values) = update.content {
            return self.reflect(
                world,
                handle,
                object,
                values.iter().map(|(id, value)| (id, value.into())),
                &tag,
                None,
            );
        }
        let state = update.content.pdu().and_then(|pdu| pdu.entity_state());
        let value = |id| match state {
            Some(state) => Some((id, rpr::read_attribute(state, id)?.into())),
            None => Some((id, object.value(id)?)),
        };
        if update.previous.is_some() {
            let changed = update.attributes(object).filter(|&id| id != SPATIAL).chain([SPATIAL]);
            self.reflect(world, handle, object, changed.filter_map(value), &tag, None);
        } else {
            self.reflect(world, handle, object, world.attributes_of(object).filter_map(value), &tag, None);
        }
    }

    /// Gives a federate the values that the world has of attributes which none of our federates owns.
    pub fn reflect_from_world(
        &mut self,
        world: &World,
        object: &Object,
        to: FederateHandle,
        attributes: &[AttributeHandle],
    ) {
        let Some(handle) = self.instances.handle_of(Subject::Object(object.id())) else { return };
        let tag = match object.entity_state() {
            Some(state) if object.is_simulated() => rpr_tag(state.pdu().timestamp()),
            _ if object.is_entity() || author(object).is_simulator() => rpr_tag(object.valid_at().into()),
            _ => Tag::new(),
        };
        let mut ids = self.handles.ids(attributes);
        ids.retain(|&id| self.federate_owning(object.owner(id)).is_none());
        self.reflect(
            world,
            handle,
            object,
            ids.into_iter().filter_map(|id| Some((id, object.value(id)?))),
            &tag,
            Some(to),
        );
    }

    /// Routes values in one message for each owner and transportation.
    fn reflect<'v>(
        &mut self,
        world: &World,
        handle: ObjectHandle,
        object: &Object,
        values: impl Iterator<Item = (AttributeId, Cow<'v, [u8]>)>,
        tag: &Tag,
        only: Option<FederateHandle>,
    ) {
        let mut messages = BTreeMap::<(Owner, TransportationHandle), AttributeValues>::new();
        for (id, value) in values {
            let Ok(attribute) = world.attribute(object, id) else { continue };
            let key = (object.owner(id), attribute.transportation.into());
            messages.entry(key).or_default().push(self.handles.attribute(id), &value);
        }
        for ((owner, transportation), values) in messages {
            // The world shows the end of the turn, by which the sender may have handed over to one of our federates.
            let is_ours = self.federate_owning(owner).is_some();
            let producer = if is_ours { RTI } else { self.handles.outsider(owner) };
            let message = Message::new(Body::Reflect { object: handle, values }, tag.clone(), producer);
            self.route(world, Message { transportation, ..message }, only);
        }
    }

    fn receive(&mut self, world: &World, interaction: Interaction<'_>, envelope: Envelope<'_>) {
        let Some(class) = world.schema().class(interaction.class) else { return };
        if class.is_a(super::mom::MANAGER) || self.audience(world, class.id).is_empty() {
            return;
        }
        let only = match interaction.to.map(|id| self.federate_with_id(id)) {
            Some(None) => return,
            addressee => addressee.flatten().map(|federate| federate.handle),
        };
        let parameters =
            world.parameters(interaction).into_iter().filter(|(id, _)| class.attribute_by_id(*id).is_some());
        let values = parameters.map(|(id, value)| (self.handles.parameter(id), value)).collect();
        let simulator = interaction.content.pdu().and_then(|pdu| pdu.origin()).map(Owner::Simulator);
        let producer = self.handle_of(simulator.unwrap_or(Owner::Federate(interaction.from)));
        let body = Body::Receive { class: class.id, target: None, values };
        let message = Message::new(body, tag_of(interaction.content, envelope), producer);
        self.route(world, Message { transportation: class.transportation.into(), ..message }, only);
    }
}
