//! What the far site has been told of each object.

use glam::{DVec3, Vec3};
use simfed_federation::cells;
use simfed_federation::motion::Thinner;
use simfed_federation::time::Time;
use simfed_federation::world::{Object, ObjectId};

use super::{Outgoing, agenda};
use crate::sites::keys::Topic;

/// An object that the far site has, or is to get.
#[derive(Debug)]
pub(super) struct Told {
    id: ObjectId,
    pub is_sent: bool,
    pub thinner: Thinner,
    /// Its place on the agenda, while it has one.
    pub due: Option<Time>,
    /// More than its motion waits to be sent.
    pub needs_whole: bool,
    /// A digest of the values beside `Spatial` in the last update that had any.
    pub other_values: u64,
    pub topic: Topic,
    /// Where it was when its cell was worked out.
    placed_at: Vec3,
}

impl Outgoing {
    #[inline]
    pub(super) fn told(&self, object: &Object) -> Option<&Told> {
        self.told.get(object.slot())?.as_deref().filter(|told| told.id == object.id())
    }

    pub(super) fn is_unsent(&self, object: &Object) -> bool {
        self.told(object).is_some_and(|told| !told.is_sent)
    }

    /// The object's entry, which is made if need be.
    #[inline]
    pub(super) fn entry(&mut self, object: &Object) -> &mut Told {
        if self.told(object).is_none() {
            self.forget(object.slot());
            self.objects += 1;
            self.agenda.unsent += 1;
        }
        self.told.entry(object.slot(), || None).get_or_insert_with(|| {
            Box::new(Told {
                id: object.id(),
                is_sent: false,
                thinner: Thinner::leading_by(agenda::MOTION_BATCH),
                due: None,
                needs_whole: true,
                other_values: 0,
                topic: Topic::of(object.exercise(), object.class()),
                placed_at: Vec3::INFINITY,
            })
        })
    }

    pub(super) fn forget(&mut self, slot: usize) {
        if let Some(told) = self.told.get_mut(slot).and_then(Option::take) {
            self.objects -= 1;
            self.agenda.unsent -= usize::from(!told.is_sent);
            self.agenda.waiting -= usize::from(told.due.is_some());
        }
    }

    #[inline]
    pub(super) fn topic(&mut self, object: &Object) -> Topic {
        let told = self.entry(object);
        if let Some(position) = object.entity_state().map(|state| DVec3::from(state.location()))
            && told.placed_at.distance(position.as_vec3()) >= cells::STRIDE
        {
            (told.topic.cell, told.placed_at) = (cells::short_name(position), position.as_vec3());
        }
        told.topic
    }

    pub(super) fn note_sent(&mut self, object: &Object, pdus: &[u8], time: Time) {
        self.entry(object).thinner.sent(pdus, time);
        self.settle(object);
    }

    /// Takes an object whose motion has been sent off the agenda, unless more of it waits.
    #[inline]
    pub(super) fn settle(&mut self, object: &Object) {
        let Some(Some(told)) = self.told.get_mut(object.slot()) else { return };
        self.agenda.unsent -= usize::from(!std::mem::replace(&mut told.is_sent, true));
        self.agenda.waiting -= usize::from(told.due.take_if(|_| !told.needs_whole).is_some());
        if self.thin.is_some() {
            self.reviews.set(object.slot(), told.thinner.review_at());
        }
    }
}
