//! Objects, interactions and PDUs as filters see them.

use std::borrow::Cow;

use simfed_pdus::dis::{EntityStateView, PduType, PduView};

use super::{Content, DisKey, Interaction, Object, ValueList, World};
use crate::filter::{Filter, Subject, Values};
use crate::rpr;
use crate::schema::{AttributeId, Schema};

impl World {
    /// An object as filters see it.
    pub fn subject<'a>(&'a self, object: &'a Object) -> Subject<'a> {
        object.subject(&self.schema)
    }

    /// Whether a filter lets an interaction through, judging it as its PDU if DIS has one.
    pub fn admits_interaction(&self, filter: &Filter, interaction: Interaction<'_>) -> bool {
        let mut encoded = Vec::new();
        match (self.as_pdus(interaction, &mut encoded), interaction.content) {
            (Some(pdus), _) => PduView::new(pdus.bytes).is_ok_and(|pdu| self.admits(filter, interaction.exercise, pdu)),
            (None, Content::Values(values)) => {
                let subject = Subject {
                    exercise: Some(interaction.exercise),
                    schema: Some(&self.schema),
                    class: Some(interaction.class),
                    values: Some(&values),
                    ..Subject::default()
                };
                passes(filter, &subject)
            }
            (None, Content::Dis(_)) => false,
        }
    }

    /// Whether a filter lets a PDU of `exercise` through, judging an event by the last state of the entity it is about.
    pub fn admits(&self, filter: &Filter, exercise: u8, pdu: PduView<'_>) -> bool {
        let known = pdu.subject().and_then(|entity| self.entity(DisKey { exercise, entity }));
        let mut subject = Subject::of_pdu(pdu, known.and_then(Object::entity_state));
        subject.exercise = Some(exercise);
        subject.schema = Some(&self.schema);
        subject.class = (pdu.pdu_type() == PduType::SIGNAL).then(|| rpr::pdu_class(pdu));
        if pdu.pdu_type() == PduType::AGGREGATE_STATE {
            let Some(likeness) = super::directory::likeness_of_pdu(pdu) else { return false };
            let (entity, class) = (EntityStateView::new(&likeness), Some(rpr::class::AGGREGATE_ENTITY));
            return filter.evaluate(&Subject { entity, class, ..subject }) == Some(true);
        }
        passes(filter, &subject)
    }
}

impl Object {
    #[inline]
    pub(crate) fn subject<'a>(&'a self, schema: &'a Schema) -> Subject<'a> {
        let entity = self.entity_state();
        Subject {
            pdu_type: entity.map(|_| PduType::ENTITY_STATE),
            version: entity.map(|state| state.pdu().version()),
            exercise: Some(self.exercise),
            entity_id: entity.map(|state| state.entity_id()),
            entity,
            position: None,
            schema: Some(schema),
            class: Some(self.class),
            values: Some(self),
        }
    }
}

/// An undecided answer stops what concerns an entity, so that nothing leaks about one that the filter hides.
pub(super) fn passes(filter: &Filter, subject: &Subject<'_>) -> bool {
    filter.evaluate(subject).unwrap_or(subject.entity_id.is_none())
}

impl Values for ValueList<'_> {
    fn value(&self, attribute: AttributeId) -> Option<Cow<'_, [u8]>> {
        self.get(attribute).map(Cow::from)
    }
}
