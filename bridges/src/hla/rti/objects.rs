//! Object management: names, registration, updates, deletion and requests for values.

use std::collections::BTreeMap;

use simfed_federation::rpr::attribute::{ENTITY_IDENTIFIER, ENTITY_TYPE, PRIVILEGE_TO_DELETE, SPATIAL};
use simfed_federation::schema::AttributeId;
use simfed_federation::time::Time;
use simfed_federation::world::{LONGEST_NAME, Object, ObjectId, Registration, WorldError};
use smallvec::SmallVec;

use super::discovery::Subject;
use super::federate::{Federate, Tally};
use super::routing::{Body, Message, Stamp};
use super::time::Deletion;
use super::{Execution, Request, Result, not_implemented};
use crate::hla::messages::{
    AttributeHandle, AttributeValues, Call, Callback, FederateHandle, ObjectClassHandle, ObjectHandle, Response, Tag,
    TransportationHandle,
};

/// DIS hears of an entity only once it has all of these.
const IDENTITY: [AttributeId; 2] = [ENTITY_TYPE, ENTITY_IDENTIFIER];

impl Request<'_> {
    #[inline]
    pub fn object_call(&mut self, call: Call) -> Result {
        match call {
            Call::UpdateAttributeValues { object, values, tag } => self.update(object, values, tag, None)?,
            Call::UpdateAttributeValuesWithTime { object, values, tag, time } => {
                let stamp = self.stamp(time)?;
                self.update(object, values, tag, Some(stamp))?;
                return Ok(Response::Retraction(stamp.retraction.into()));
            }
            Call::ReserveObjectInstanceName { name } => {
                let callback = match self.reserve(std::slice::from_ref(&name))? {
                    true => Callback::ObjectInstanceNameReservationSucceeded { name },
                    false => Callback::ObjectInstanceNameReservationFailed { name },
                };
                self.reply(callback);
            }
            Call::ReserveMultipleObjectInstanceNames { mut names } => {
                require!(!names.is_empty(), NameSetWasEmpty, "no name was given");
                names.sort_unstable();
                names.dedup();
                let callback = match self.reserve(&names)? {
                    true => Callback::MultipleObjectInstanceNameReservationSucceeded { names },
                    false => Callback::MultipleObjectInstanceNameReservationFailed { names },
                };
                self.reply(callback);
            }
            Call::ReleaseObjectInstanceName { name } => self.release_names(&[name])?,
            Call::ReleaseMultipleObjectInstanceNames { names } => self.release_names(&names)?,
            Call::RegisterObjectInstance { class } => return self.register(class, None).map(Response::Object),
            Call::RegisterObjectInstanceWithName { class, name } => {
                return self.register(class, Some(&name)).map(Response::Object);
            }
            Call::DeleteObjectInstance { object, tag } => self.delete(object, tag, None)?,
            Call::DeleteObjectInstanceWithTime { object, tag, time } => {
                let stamp = self.stamp(time)?;
                self.delete(object, tag, Some(stamp))?;
                return Ok(Response::Retraction(stamp.retraction.into()));
            }
            Call::LocalDeleteObjectInstance { object } => self.delete_locally(object)?,
            Call::RequestInstanceAttributeValueUpdate { object, attributes, tag } => {
                self.known_with(object, &attributes)?;
                self.request_values(object, &distinct(attributes), &tag);
            }
            Call::RequestClassAttributeValueUpdate { class, attributes, tag } => {
                let attributes = distinct(attributes);
                for object in self.instances_of(class, &attributes)? {
                    self.request_values(object, &attributes, &tag);
                }
            }
            other => return Err(not_implemented(&other)),
        }
        Ok(Response::Done)
    }

    /// Reserves all of the names or none.
    fn reserve(&mut self, names: &[String]) -> Result<bool> {
        for name in names {
            require!(name.len() <= LONGEST_NAME, IllegalName, "a name has at most {LONGEST_NAME} bytes");
            require!(!name.is_empty() && !name.starts_with("HLA"), IllegalName, "{name:?} is empty or starts with HLA");
        }
        let reserved = names.iter().take_while(|name| self.world.reserve_name(self.member, name)).count();
        if reserved < names.len() {
            names[..reserved].iter().for_each(|name| _ = self.world.release_name(self.member, name));
        }
        Ok(reserved == names.len())
    }

    fn check_reserved(&self, name: &str) -> Result<()> {
        let is_reserved = self.world.reserver(name) == Some(self.member);
        require!(is_reserved, ObjectInstanceNameNotReserved, "the federate has not reserved {name:?}");
        Ok(())
    }

    fn release_names(&mut self, names: &[String]) -> Result<()> {
        names.iter().try_for_each(|name| self.check_reserved(name))?;
        names.iter().for_each(|name| _ = self.world.release_name(self.member, name));
        Ok(())
    }

    /// Others discover the object when the call ends.
    pub fn register(&mut self, class: ObjectClassHandle, name: Option<&str>) -> Result<ObjectHandle> {
        let class = self.object_class(class)?;
        let published = self.federate().declared.published_attributes.get(&class.id);
        let Some(published) = published.map(|it| self.execution.handles.ids(it)) else {
            return Err(exception!(ObjectClassNotPublished, "{} is not published", class.name));
        };
        let class = class.id;
        name.map_or(Ok(()), |name| self.check_reserved(name))?;
        let new = Registration { name, exercise: self.execution.exercise, ..Registration::of(class) };
        let id = self.world.register(self.member, new, self.now)?;
        let object = self.world.object(id).expect("it was just registered");
        let handle = self.execution.instances.learn(Subject::Object(id), &object.name(), self.me, class);
        self.execution.instances.get_mut(handle).is_registered_here = true;
        self.execution.federate_mut(self.me).counts.registered += 1;
        self.execution.reset_transportation(handle, self.me, &published);
        if self.execution.is_shared && object.is_entity() {
            let needed = self.execution.handles.attributes(IDENTITY.into_iter().chain([SPATIAL]));
            self.execution.ask_owners(object, &needed, None, &Tag::new());
        }
        Ok(handle)
    }

    /// Attributes that travel differently go in separate messages.
    #[inline]
    pub fn update(
        &mut self,
        object: ObjectHandle,
        values: AttributeValues,
        tag: Tag,
        stamp: Option<Stamp>,
    ) -> Result<()> {
        let (instance, class) = self.known(object)?;
        let mut pairs = SmallVec::<[(AttributeId, &[u8]); 8]>::new();
        let mut ways = SmallVec::<[TransportationHandle; 8]>::new();
        for (handle, value) in values.iter() {
            let attribute = self.execution.handles.defined(class, handle)?;
            pairs.push((attribute.id, value));
            ways.push(instance.transportation_of(handle, attribute));
        }
        let Some(target) = instance.object(self.world) else {
            return Err(exception!(AttributeNotOwned, "{:?} is the RTI's, or has been deleted", instance.name));
        };
        let (id, is_event) = (target.id(), ways.contains(&TransportationHandle::RELIABLE));
        let is_unplaced = self.execution.is_shared && target.is_entity() && target.entity_state().is_none();
        self.execution.offer_for_discovery(self.world, self.world.object(id).expect("it was just found"), Some(object));

        let now = self.now;
        let time = self.federate_mut().time_of(&tag, now);
        if is_unplaced {
            self.update_unplaced(object, id, &pairs, &tag, time)?;
        } else {
            self.store(id, &pairs, &tag, is_event, time)?;
        }
        drop(pairs);
        self.federate_mut().counts.updates_sent += 1;

        let Some(&transportation) = ways.first() else { return Ok(()) };
        if ways.iter().all(|&way| way == transportation) {
            self.count_update(object, transportation);
            let message = Message::new(Body::Reflect { object, values }, tag, self.me);
            self.execution.route(self.world, Message { transportation, stamp, ..message }, None);
            return Ok(());
        }
        for transportation in [TransportationHandle::RELIABLE, TransportationHandle::BEST_EFFORT] {
            self.count_update(object, transportation);
            let values = values.iter().zip(&ways).filter(|(_, way)| **way == transportation).map(|(pair, _)| pair);
            let message = Message::new(Body::Reflect { object, values: values.collect() }, tag.clone(), self.me);
            self.execution.route(self.world, Message { transportation, stamp, ..message }, None);
        }
        Ok(())
    }

    #[inline]
    fn count_update(&mut self, object: ObjectHandle, transportation: TransportationHandle) {
        let Execution { instances, federates, .. } = &mut *self.execution;
        let knower = instances.get_mut(object).knowers.iter_mut().find(|knower| knower.federate == self.me);
        let (Some(knower), Some(Federate { counts, .. })) = (knower, federates.get_mut(&self.me)) else { return };
        counts.add(Tally::Updates(transportation), knower.class);
        if !std::mem::replace(&mut knower.has_updated, true) {
            counts.add(Tally::ObjectsUpdated, knower.class);
        }
    }

    /// Puts an update into the world, for everyone but our federates.
    #[inline]
    fn store(
        &mut self,
        id: ObjectId,
        values: &[(AttributeId, &[u8])],
        tag: &[u8],
        is_event: bool,
        time: Time,
    ) -> Result<()> {
        let (member, now) = (self.member, self.now);
        self.world.tagged(tag, |world| match is_event {
            true => world.update_reliably(member, id, values, time, now),
            false => world.update(member, id, values, time, now),
        })?;
        self.execution.pass_over(self.world);
        Ok(())
    }

    /// DIS hears of an entity when it has a position, so the world gets none until type and identifier are known.
    #[cold]
    fn update_unplaced(
        &mut self,
        handle: ObjectHandle,
        id: ObjectId,
        values: &[(AttributeId, &[u8])],
        tag: &[u8],
        time: Time,
    ) -> Result<()> {
        let object = self.world.object(id).expect("the caller has found it");
        let given = |attribute| values.iter().rev().find(|(it, _)| *it == attribute).map(|(_, value)| *value);
        let is_identified = IDENTITY.into_iter().all(|it| given(it).is_some() || object.value(it).is_some());
        if object.owner(SPATIAL) != self.federate().owner() {
            return self.store(id, values, tag, true, time);
        }
        let others: Vec<_> = values.iter().copied().filter(|(attribute, _)| *attribute != SPATIAL).collect();
        match given(SPATIAL) {
            Some(spatial) if !is_identified => {
                self.store(id, &others, tag, true, time)?;
                self.execution.instances.get_mut(handle).held_spatial = Some((spatial.to_vec(), time));
            }
            spatial => {
                self.store(id, values, tag, true, time)?;
                let held = self.execution.instances.get_mut(handle).held_spatial.take_if(|_| is_identified);
                if let (None, Some((spatial, time))) = (spatial, held) {
                    self.store(id, &[(SPATIAL, &spatial)], &[], true, time)?;
                }
            }
        }
        Ok(())
    }

    pub fn delete(&mut self, object: ObjectHandle, tag: Tag, stamp: Option<Stamp>) -> Result<()> {
        let (instance, _) = self.known(object)?;
        let deletable =
            instance.object(self.world).filter(|it| it.owner(PRIVILEGE_TO_DELETE) == self.federate().owner());
        let Some(id) = deletable.map(Object::id) else {
            return Err(exception!(DeletePrivilegeNotHeld, "the federate may not delete {:?}", instance.name));
        };
        if let Some(retraction) = stamp.and_then(|stamp| stamp.retraction) {
            // The tag must be one that the world will take.
            self.world.tagged(&tag, |_| Ok::<_, WorldError>(()))?;
            let deletion = Deletion { retraction, tag: tag.clone(), told: Vec::new() };
            self.execution.instances.get_mut(object).deletion = Some(deletion.into());
            self.execution.instances.deleting.insert(object);
            self.execution.timeline.unsettle();
        } else {
            let (member, now) = (self.member, self.now);
            self.world.tagged(&tag, |world| world.delete(member, id, now))?;
            self.execution.instances.end(Subject::Object(id));
        }
        self.federate_mut().counts.deleted += 1;
        self.execution.instances.forget_deleted(object, &[self.me]);
        self.forget(object);
        self.execution.route(
            self.world,
            Message { stamp, ..Message::new(Body::Remove { object }, tag, self.me) },
            None,
        );
        Ok(())
    }

    /// The federate discovers the object again at its next update.
    fn delete_locally(&mut self, handle: ObjectHandle) -> Result<()> {
        let (instance, _) = self.known(handle)?;
        if let Some(object) = instance.object(self.world) {
            let (name, is_acquiring) = (&instance.name, self.acquiring(object.id()).next().is_some());
            require!(!is_acquiring, OwnershipAcquisitionPending, "attributes of {name:?} are being acquired");
            require!(
                !self.federate().owns_part_of(object),
                FederateOwnsAttributes,
                "the federate owns part of {name:?}"
            );
        }
        self.forget(handle);
        Ok(())
    }

    fn forget(&mut self, handle: ObjectHandle) {
        self.execution.instances.forget(handle, &[self.me]);
        self.execution.outbox.forget_object(self.federate().session, handle);
    }

    /// The instances of a class and its subclasses that any federate knows, in the order of their handles.
    pub fn instances_of(&self, class: ObjectClassHandle, attributes: &[AttributeHandle]) -> Result<Vec<ObjectHandle>> {
        let (class, schema) = (self.class_with(class, attributes)?, self.world.schema());
        let instances = self.execution.instances.by_handle.iter().filter(|(_, instance)| {
            let mut classes = instance
                .object(self.world)
                .into_iter()
                .flat_map(Object::classes)
                .chain(instance.subject.management_class());
            classes.any(|it| schema.is_a(it, class))
        });
        Ok(distinct(instances.map(|(handle, _)| *handle).collect()))
    }

    /// Our federates are asked for what they own. The RTI answers for everyone else.
    pub fn request_values(&mut self, handle: ObjectHandle, attributes: &[AttributeHandle], tag: &Tag) {
        match self.execution.instances.by_handle[&handle].object(self.world) {
            Some(object) => {
                self.execution.ask_owners(object, attributes, Some(self.me), tag);
                self.execution.reflect_from_world(self.world, object, self.me, attributes);
            }
            None => self.execution.reflect_management(self.world, handle, attributes, Some(self.me)),
        }
    }
}

impl Execution {
    /// Asks those of our federates that own these attributes for their values.
    pub fn ask_owners(
        &mut self,
        object: &Object,
        attributes: &[AttributeHandle],
        asker: Option<FederateHandle>,
        tag: &Tag,
    ) {
        let Some(handle) = self.instances.handle_of(Subject::Object(object.id())) else { return };
        let mut by_owner = BTreeMap::<_, Vec<_>>::new();
        for &attribute in attributes {
            let owner = self.handles.member_id(attribute.0).and_then(|id| self.federate_owning(object.owner(id)));
            let class = |owner| self.instances.by_handle[&handle].known_class(owner);
            let is_told = |owner: &&Federate| class(owner.handle).is_some_and(|it| owner.publishes(it, attribute));
            if let Some(owner) = owner.filter(|owner| Some(owner.handle) != asker).filter(is_told) {
                by_owner.entry(owner.handle).or_default().push(attribute);
            }
        }
        for (owner, attributes) in by_owner {
            self.tell(owner, Callback::ProvideAttributeValueUpdate { object: handle, attributes, tag: tag.clone() });
        }
    }
}

/// A set arrives as a list, which may repeat itself.
pub(super) fn distinct<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}
