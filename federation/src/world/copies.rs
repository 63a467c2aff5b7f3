//! For a federate that keeps copies of objects on another thread: what has changed, and what its own changes will do.

use super::journal::{Rank, What};
use super::{Member, Object, World};
use crate::rpr::attribute::{PRIVILEGE_TO_DELETE, SPATIAL};
use crate::schema::AttributeId;
#[cfg(feature = "codelets")]
use {
    super::{FederateId, ObjectId, OwnedValues, Owner, Registration, Tenure, Tenures},
    crate::rpr,
    crate::schema::{Class, Schema},
    crate::time::Time,
};

/// What a change did to an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Touch {
    /// The federate itself set values.
    OwnUpdate,
    Update,
    /// It may be new, or have new owners or attribute sets.
    Description,
    Removal,
}

impl World {
    /// Whether the turn has brought any federate a notice about ownership. One that subscribes to nothing need not
    /// read otherwise.
    #[inline]
    pub fn has_ownership_notices(&self) -> bool {
        !self.journal.notices.is_empty()
    }

    /// The objects that have changed since a federate last [read](Self::read), whatever it subscribes to.
    #[inline]
    pub fn touched(&self, member: Member) -> impl Iterator<Item = (&Object, Touch)> {
        self.journal.changes[self.seat(member).progress.read..].iter().filter_map(move |change| {
            let (slot, touch) = match change.what {
                What::Update { slot, .. } if change.through == member => (slot, Touch::OwnUpdate),
                // A DIS entity begins with an update.
                What::Update { slot, rank: Rank::Event, .. } | What::Description { slot } => (slot, Touch::Description),
                What::Update { slot, .. } | What::Handover { slot } => (slot, Touch::Update),
                What::Removal { slot, .. } => (slot, Touch::Removal),
                _ => return None,
            };
            Some((self.store.at(slot), touch))
        })
    }
}

impl Object {
    /// The attribute whose owner is said to own the object: `Spatial` of an entity, and otherwise the right to delete.
    pub fn chief_attribute(&self) -> AttributeId {
        if self.is_entity() { SPATIAL } else { PRIVILEGE_TO_DELETE }
    }
}

#[cfg(feature = "codelets")]
impl Object {
    /// The object that a registration will make.
    pub(crate) fn foreseen(schema: &Schema, id: ObjectId, new: Registration<'_>, by: FederateId, now: Time) -> Self {
        let mut object = Self::new(id, new.class, new.exercise, Owner::Federate(by), by, now);
        object.details_mut().name = new.name.map(Into::into);
        if schema.is_a(new.class, rpr::class::BASE_ENTITY) && rpr::Kind::of_class(schema, new.class).is_none() {
            object.redraw();
        }
        object
    }

    /// Does to a copy what an update will do.
    pub(crate) fn foresee(&mut self, values: &OwnedValues, by: FederateId, now: Time) {
        self.apply(super::borrowed(values), 0, by, now, now);
    }

    /// Does to a copy what attaching a class will do.
    pub(crate) fn foresee_set(&mut self, schema: &Schema, class: &Class, by: FederateId) {
        let has = |id| self.classes().filter_map(|it| schema.class(it)).any(|it| it.attribute_by_id(id).is_some());
        let added = class.attributes().filter(|it| !has(it.id)).map(|it| (it.id, Tenure::first(Owner::Federate(by))));
        self.tenures = Tenures::new(self.tenures.rest(), added.chain(self.tenures.exceptions().iter().copied()));
        self.add_set(class.id);
    }
}
