//! What a site's filters let across.

use serde_json::Value;
use simfed_federation::filter::{Filter, Subject};
use simfed_federation::replication::{Happening, records};
use simfed_federation::vocabulary::{class, typed};
use simfed_federation::world::{Content, DisKey, Interaction, Object, World};
use simfed_pdus::dis::{PduType, PduView, frames};

/// A filter, and the world that it judges.
#[derive(Clone, Copy)]
pub(super) struct Screen<'a> {
    pub world: &'a World,
    pub filter: &'a Filter,
}

impl Screen<'_> {
    /// Whether an object passes, with all that it is a part of.
    pub fn shows(self, object: &Object) -> bool {
        self.shows_as(object, None)
    }

    /// `pdu` is the type of an event that names the object, so that a filter which asks for that type gets it.
    fn shows_as(self, object: &Object, pdu: Option<PduType>) -> bool {
        let Self { world, filter } = self;
        let passes = |object: &Object| {
            if !object.is_entity() && world.kind(object).is_some() {
                return world.shows(filter, object);
            }
            let subject = world.subject(object);
            let is_asked_for = || pdu.is_some() && filter.evaluate(&Subject { pdu_type: pdu, ..subject }) == Some(true);
            filter.evaluate(&subject).unwrap_or(!object.is_entity()) || is_asked_for()
        };
        let mut top = object;
        for part in std::iter::once(object).chain(world.ancestors_of(object.id())) {
            if !passes(part) {
                return false;
            }
            top = part;
        }
        // A parent that is not known, or not named yet, may be one that the filter stops.
        top.get(typed::PARENT).flatten().is_none() && !world.carries(top, class::CODELET)
    }

    /// Whether a change passes. An entity may have moved on within the turn, so its PDU is judged too.
    pub fn passes(self, happening: &Happening<'_>) -> bool {
        let Self { world, filter } = self;
        match *happening {
            Happening::Described(object) => self.shows(object),
            Happening::Updated(object, update) | Happening::Removed(object, _, update) => {
                let entity = update.content.pdu().and_then(|pdu| pdu.entity_state());
                let said = || filter.evaluate(&Subject { entity, ..world.subject(object) }) == Some(true);
                self.shows(object) && (entity.is_none() || said())
            }
            Happening::Interaction(it) => {
                world.schema().is_a(it.class, class::RESOURCE) || world.admits_interaction(filter, it)
            }
            Happening::Negotiation(it) => world.object(it.object).is_some_and(|object| self.shows(object)),
        }
    }

    /// Whether an interaction names an object of this site that the filter stops.
    pub fn betrays(self, interaction: Interaction<'_>) -> bool {
        let (world, mut made) = (self.world, Vec::new());
        let pdus = world.as_pdus(interaction, &mut made).map_or(&[][..], |pdus| pdus.bytes);
        let kind = PduView::new(pdus).ok().map(|pdu| pdu.pdu_type());
        let is_hidden = |object: &Object| !world.voices().contains(object.keeper()) && !self.shows_as(object, kind);
        let entity = |entity| world.entity(DisKey { exercise: interaction.exercise, entity });
        let names_hidden =
            |text: &str| text.parse().ok().and_then(entity).or_else(|| world.object_named(text)).is_some_and(is_hidden);
        let is_signal = records::is_signal(world, interaction);
        let in_pdu = |pdu: PduView<'_>| {
            let body = || serde_json::to_value(pdu.decode().ok()?.body).ok();
            pdu.subject().and_then(entity).is_some_and(is_hidden)
                || (!is_signal && body().is_some_and(|body| any_text(&body, &names_hidden)))
        };
        let (Content::Values(values), Some(class)) = (interaction.content, world.schema().class(interaction.class))
        else {
            return frames(pdus).flatten().any(in_pdu);
        };
        let in_value = |(parameter, bytes)| {
            let value = class.attribute_by_id(parameter).and_then(|it| world.schema().to_json(it, bytes).ok());
            value.is_some_and(|value| any_text(&value, &names_hidden))
        };
        // Resources are named by their hashes, and are not worth decoding.
        !class.is_a(class::RESOURCE) && (frames(pdus).flatten().any(in_pdu) || values.iter().any(in_value))
    }
}

fn any_text(value: &Value, test: &impl Fn(&str) -> bool) -> bool {
    match value {
        Value::String(text) => test(text),
        Value::Array(items) => items.iter().any(|item| any_text(item, test)),
        // An event's id is written as an entity's is.
        Value::Object(fields) => {
            fields.iter().any(|(name, field)| !name.ends_with("event_id") && any_text(field, test))
        }
        _ => false,
    }
}
