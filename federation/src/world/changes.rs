//! What a federate does to the world: register, update, delete and interact.

use simfed_pdus::native::{Record, Succession};

use super::ids::{ObjectId, Owner, Tenure};
use super::journal::{Payload, Rank, What};
use super::member::{Declaration, Member};
use super::object::Object;
use super::{FederateId, OwnedValues, Removal, Tenures, World, WorldError};

use crate::rpr;
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::schema::{Attribute, AttributeId, Class, ClassId, Transportation};
use crate::time::Time;

/// The most bytes in one object's values, or in one interaction's. Either must fit one record with room to spare.
pub const MOST_VALUE_BYTES: usize = Record::LONGEST / 2 + 1;
/// The most bytes in an object's name.
pub const LONGEST_NAME: usize = 1024;

/// What a new object is to be.
#[derive(Clone, Copy, Debug)]
pub struct Registration<'a> {
    pub class: ClassId,
    pub name: Option<&'a str>,
    pub exercise: u8,
    pub succession: Succession,
    /// How far beyond a subscriber's own radius an entity is noticed, in metres.
    pub nimbus: f32,
}

impl Registration<'_> {
    /// An unnamed object in exercise 1, which ends with its owner.
    pub fn of(class: ClassId) -> Self {
        Self { class, name: None, exercise: 1, succession: Succession::Delete, nimbus: 0.0 }
    }
}

impl World {
    /// Creates an object. The federate owns the attributes that it publishes, and the right to delete it.
    pub fn register(&mut self, member: Member, new: Registration<'_>, now: Time) -> Result<ObjectId, WorldError> {
        let id = self.reserve_ids(1);
        self.register_as(member, id, new, now).map(|()| id)
    }

    /// Sets aside `count` consecutive ids for [`Self::register_as`], and returns the first.
    pub fn reserve_ids(&mut self, count: u64) -> ObjectId {
        self.registered += count;
        ObjectId { node: self.node.0, serial: self.registered - count }
    }

    /// Creates an object with an id that was reserved.
    pub fn register_as(
        &mut self,
        member: Member,
        id: ObjectId,
        new: Registration<'_>,
        now: Time,
    ) -> Result<(), WorldError> {
        if !self.schema.is_a(new.class, rpr::class::OBJECT_ROOT) {
            return Err(WorldError::NotAnObjectClass(self.class_name(new.class)?));
        }
        if let Some(name) = new.name.filter(|name| self.object_named(name).is_some()) {
            return Err(WorldError::NameInUse(name.to_owned()));
        }
        if let Some(name) = new.name.filter(|name| self.reserver(name).is_some_and(|it| it != member)) {
            return Err(WorldError::NameInUse(name.to_owned()));
        }
        check_name(new.name)?;
        let federate = self.federate_id(member);
        let owner = Owner::Federate(federate);
        let mut object = Object::new(id, new.class, new.exercise, owner, federate, now);
        (object.succession, object.nimbus) = (new.succession, new.nimbus.max(0.0));
        if let Some(published) = &self.published(member, new.class)?.attributes {
            let owned =
                published.iter().chain([&PRIVILEGE_TO_DELETE]).map(|&attribute| (attribute, Tenure::first(owner)));
            object.tenures = Tenures::new(Tenure::first(Owner::Nobody { custodian: self.node }), owned);
        }
        if let Some(name) = new.name {
            object.details_mut().name = Some(name.into());
        }
        if !self.is_plain && self.schema.is_a(new.class, rpr::class::BASE_ENTITY) && self.kind(&object).is_none() {
            object.redraw();
        }
        let slot = self.store.insert(object)?;
        self.record(member, now, What::Description { slot }, Payload::EMPTY);
        Ok(())
    }

    /// Gives an object the attributes of a further class, owned by this federate, whoever made the object.
    pub fn attach(&mut self, member: Member, id: ObjectId, class: ClassId, now: Time) -> Result<(), WorldError> {
        let object = self.shared(id)?;
        let (slot, published) = (object.slot(), self.published(member, class)?);
        if !self.schema.is_a(class, rpr::class::OBJECT_ROOT) {
            return Err(WorldError::NotAnObjectClass(self.class_name(class)?));
        }
        let (owner, nobody) = (Owner::Federate(self.federate_id(member)), Owner::Nobody { custodian: self.node });
        let rest = object.tenures.rest();
        let tenure = |id| Tenure {
            epoch: rest.epoch.saturating_add(1),
            owner: if published.includes(id) { owner } else { nobody },
        };
        let attributes = self.schema.class(class).into_iter().flat_map(|class| class.attributes());
        let added = attributes.filter(|it| self.attribute(object, it.id).is_err()).map(|it| (it.id, tenure(it.id)));
        let tenures = Tenures::new(rest, added.chain(object.tenures.exceptions().iter().copied()));
        let warrants = [self.warrant_for(member, id, class)?, self.warrant_for(member, id, owner)?];
        self.store.edit(slot, |object| {
            object.tenures = tenures;
            object.add_set(class);
        });
        self.spare(slot);
        self.keep_warrants(id, warrants.into_iter().flatten());
        self.record(member, now, What::Description { slot }, Payload::EMPTY);
        Ok(())
    }

    /// Changes how far an entity is noticed. It takes the right to delete it.
    pub fn set_nimbus(&mut self, member: Member, id: ObjectId, metres: f32, now: Time) -> Result<(), WorldError> {
        let object = self.existing(id)?;
        self.owned(self.federate_id(member), object, PRIVILEGE_TO_DELETE)?;
        let slot = object.slot();
        self.store.edit(slot, |object| object.nimbus = metres.max(0.0));
        self.record(member, now, What::Description { slot }, Payload::EMPTY);
        Ok(())
    }

    /// Sets attributes that the federate owns to values, in their HLA encoding, that were true at `time`.
    ///
    /// Values are kept and passed on untouched, whether or not they decode. With no values this is a heartbeat. The
    /// update is an event if the schema makes any of its attributes reliable, and otherwise may be superseded.
    #[inline]
    pub fn update(
        &mut self,
        member: Member,
        id: ObjectId,
        values: &[(AttributeId, &[u8])],
        time: Time,
        now: Time,
    ) -> Result<(), WorldError> {
        self.update_ranked(member, id, values, Rank::State, time, now)
    }

    /// The same, as an event whatever the schema says: every subscriber gets it, once and in order.
    pub fn update_reliably(
        &mut self,
        member: Member,
        id: ObjectId,
        values: &[(AttributeId, &[u8])],
        time: Time,
        now: Time,
    ) -> Result<(), WorldError> {
        self.update_ranked(member, id, values, Rank::Event, time, now)
    }

    pub(super) fn update_owned(
        &mut self,
        member: Member,
        id: ObjectId,
        values: &OwnedValues,
        now: Time,
    ) -> Result<(), WorldError> {
        let values: Vec<_> = borrowed(values).collect();
        self.update_reliably(member, id, &values, now, now)
    }

    fn update_ranked(
        &mut self,
        member: Member,
        id: ObjectId,
        values: &[(AttributeId, &[u8])],
        mut rank: Rank,
        time: Time,
        now: Time,
    ) -> Result<(), WorldError> {
        let object = self.store.by_id(id).ok_or(WorldError::UnknownObject(id))?;
        let (slot, federate) = (object.slot(), self.federate_id(member));
        let mut growth = 0;
        for &(attribute, value) in values {
            if self.owned(federate, object, attribute)?.transportation == Transportation::Reliable {
                rank = Rank::Event;
            }
            growth += value.len().saturating_sub(object.stored(attribute).map_or(0, |old| old.bytes.len()));
        }
        if values.is_empty() && !object.is_partly_owned_by(federate) {
            return Err(self.not_owner(object, PRIVILEGE_TO_DELETE));
        }
        check_size("an object's values", object.stored_bytes() + growth)?;
        self.store.has_room_for(growth)?;
        let seals = self.seals_for(member, object, values, now)?;
        self.apply(member, slot, values.iter().copied().chain(borrowed(&seals)), rank, (federate, time, now));
        Ok(())
    }

    /// Makes an update that has been checked. `origin` is who made it, when it was true, and the time now.
    #[inline]
    pub(super) fn apply<'v>(
        &mut self,
        through: Member,
        slot: usize,
        values: impl Iterator<Item = (AttributeId, &'v [u8])> + Clone,
        rank: Rank,
        (by, time, now): (FederateId, Time, Time),
    ) {
        let previous = self.journal.keep_state(self.store.at(slot));
        self.store.edit(slot, |object| object.apply(values.clone(), 0, by, time, now));
        let payload = self.journal.keep_values(values);
        self.record(through, time, What::Update { slot, rank, previous }, payload);
    }

    /// Deletes an object that the federate has the right to delete.
    pub fn delete(&mut self, member: Member, id: ObjectId, now: Time) -> Result<(), WorldError> {
        let object = self.existing(id)?;
        self.owned(self.federate_id(member), object, PRIVILEGE_TO_DELETE)?;
        let slot = object.slot();
        match self.warrant_for(member, id, super::persistence::DELETION)?.filter(|_| self.is_deleted_by_warrant(object))
        {
            Some(proof) => self.with_tag(&proof.to_bytes(), |world| world.remove(member, slot, Removal::Deleted, now)),
            None => self.remove(member, slot, Removal::Deleted, now),
        }
        Ok(())
    }

    /// Sends an interaction of a published class to its subscribers, or to just one of them.
    pub fn interact(
        &mut self,
        member: Member,
        class: ClassId,
        exercise: u8,
        parameters: &[(AttributeId, &[u8])],
        to: Option<FederateId>,
        time: Time,
    ) -> Result<(), WorldError> {
        if !self.schema.is_a(class, rpr::class::INTERACTION_ROOT) {
            return Err(WorldError::NotAnInteractionClass(self.class_name(class)?));
        }
        self.published(member, class)?;
        self.check_attributes(class, parameters.iter().map(|(parameter, _)| *parameter))?;
        check_size("an interaction's parameters", parameters.iter().map(|(_, value)| value.len()).sum())?;
        let payload = self.journal.keep_values(parameters.iter().copied());
        self.record(member, time, What::Interaction { class, exercise, from: self.federate_id(member), to }, payload);
        Ok(())
    }

    /// Every attribute of the object's class and of its attribute sets, once each.
    pub fn attributes_of<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = AttributeId> + 'a {
        attributes_in(object.classes().filter_map(|class| self.schema.class(class))).map(|it| it.id)
    }

    /// The declaration of one of the object's attributes.
    #[inline]
    pub fn attribute(&self, object: &Object, attribute: AttributeId) -> Result<&Attribute, WorldError> {
        match object
            .classes()
            .filter_map(|class| self.schema.class(class))
            .find_map(|class| class.attribute_by_id(attribute))
        {
            Some(found) => Ok(found),
            None => Err(WorldError::UnknownAttribute { class: self.class_name(object.class)?, attribute }),
        }
    }

    /// Puts a change into the journal, and keeps the indexes and the tree true to it.
    #[inline]
    pub(super) fn record(&mut self, through: Member, time: Time, what: What, payload: Payload) {
        self.journal.note(through, time, what, payload);
        match what {
            What::Description { slot } => {
                self.note_holdings(slot);
                self.list_transmitter(slot);
            }
            What::Removal { slot, cause, .. } => self.end_hosted(slot, cause, time),
            _ => {}
        }
        if let What::Update { slot, .. } | What::Description { slot } | What::Removal { slot, .. } = what {
            self.follow_in_tree(slot, time);
        }
    }

    pub(crate) fn remove(&mut self, through: Member, slot: usize, cause: Removal, now: Time) {
        self.note_removal(slot, cause);
        self.discard(slot);
        self.record(through, now, What::Removal { slot, cause, previous: None }, Payload::EMPTY);
    }

    pub(super) fn discard(&mut self, slot: usize) {
        self.store.remove(slot);
        self.close_requests(self.store.at(slot).id);
    }

    pub(super) fn existing(&self, id: ObjectId) -> Result<&Object, WorldError> {
        self.store.by_id(id).ok_or(WorldError::UnknownObject(id))
    }

    pub(super) fn class_name(&self, class: ClassId) -> Result<String, WorldError> {
        self.schema.class(class).map(|class| class.name.to_string()).ok_or(WorldError::UnknownClass(class))
    }

    fn published(&self, member: Member, class: ClassId) -> Result<&Declaration, WorldError> {
        match self.seat(member).published.iter().find(|declared| declared.class == class) {
            Some(declaration) => Ok(declaration),
            None => Err(WorldError::NotPublished(self.class_name(class)?)),
        }
    }

    #[inline]
    fn owned(&self, federate: FederateId, object: &Object, attribute: AttributeId) -> Result<&Attribute, WorldError> {
        if object.owner(attribute) != Owner::Federate(federate) {
            return Err(self.not_owner(object, attribute));
        }
        self.attribute(object, attribute)
    }

    pub(super) fn not_owner(&self, object: &Object, attribute: AttributeId) -> WorldError {
        let not_owner =
            |it: &Attribute| WorldError::NotOwner { attribute: it.name.clone(), owner: object.owner(attribute) };
        self.attribute(object, attribute).map_or_else(|unknown| unknown, not_owner)
    }
}

/// The attributes of several classes, once each.
pub(crate) fn attributes_in<'a>(
    classes: impl Iterator<Item = &'a Class> + Clone,
) -> impl Iterator<Item = &'a Attribute> {
    classes.clone().enumerate().flat_map(move |(index, class)| {
        let earlier = classes.clone().take(index);
        class.attributes().filter(move |it| earlier.clone().all(|class| class.attribute_by_id(it.id).is_none()))
    })
}

#[inline]
pub(crate) fn borrowed(values: &OwnedValues) -> impl Iterator<Item = (AttributeId, &[u8])> + Clone {
    values.iter().map(|(attribute, value)| (*attribute, &value[..]))
}

pub(super) fn check_size(what: &'static str, bytes: usize) -> Result<(), WorldError> {
    if bytes > MOST_VALUE_BYTES { Err(WorldError::TooLarge { what, most: MOST_VALUE_BYTES }) } else { Ok(()) }
}

pub(super) fn check_name(name: Option<&str>) -> Result<(), WorldError> {
    let is_long = name.is_some_and(|name| name.len() > LONGEST_NAME);
    if is_long { Err(WorldError::TooLarge { what: "a name", most: LONGEST_NAME }) } else { Ok(()) }
}
