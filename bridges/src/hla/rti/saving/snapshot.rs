//! What a save keeps of an execution, and how it is put back.
//!
//! Only the federates' own objects are rolled back: those that one of them registered, and whose right to delete has not
//! left them. Of all others a save keeps just who knew them, so that the federates can be told what has changed since.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::{replace, take};

use foldhash::{HashMap, HashSet};
use simfed_federation::schema::{AttributeId, ClassId};
use simfed_federation::time::Time;
use simfed_federation::world::{Member, Object, ObjectId, Owner, Registration, Terms, World};

use crate::hla::messages::{Callback, FederateHandle, ObjectHandle, RegionHandle, Tag};
use crate::hla::rti::discovery::{Instance, Knower, Subject};
use crate::hla::rti::federate::{Declarations, Switches};
use crate::hla::rti::handles::RTI;
use crate::hla::rti::outside::author;
use crate::hla::rti::regions::Region;
use crate::hla::rti::routing::Message;
use crate::hla::rti::synchronization::Points;
use crate::hla::rti::time::Timeline;
use crate::hla::rti::{Execution, Result};

/// Of the objects, names and waiting messages in one save, roughly.
const MOST_BYTES: usize = 128_000_000;
/// What an entry in a small table is taken to cost.
const ENTRY_BYTES: usize = 64;

/// Federates appear by the handles that they had at the save.
#[derive(Debug)]
pub(super) struct Snapshot {
    federates: BTreeMap<FederateHandle, SavedFederate>,
    regions: Vec<(RegionHandle, Region)>,
    instances: BTreeMap<ObjectHandle, (Instance, Option<OwnObject>)>,
    timeline: Timeline<Message>,
    points: Points,
}

#[derive(Debug)]
struct SavedFederate {
    name: String,
    federate_type: String,
    declared: Declarations,
    switches: Switches,
    advised: HashSet<ClassId>,
    reserved: Vec<String>,
}

/// What a restore does to the world.
struct Plan<'a> {
    /// The objects to bring back, each with its id if it still exists.
    saved: Vec<(ObjectHandle, &'a Instance, &'a OwnObject, Option<ObjectId>)>,
    /// The objects to delete, each with the federate that may.
    newer: BTreeMap<ObjectId, FederateHandle>,
}

#[derive(Debug)]
struct OwnObject {
    id: ObjectId,
    class: ClassId,
    author: FederateHandle,
    /// The attributes that were a federate's or nobody's.
    owners: Vec<(AttributeId, Option<FederateHandle>)>,
    values: Vec<(AttributeId, Vec<u8>)>,
}

/// The object of an instance that is the federates' own, and the one that may delete it.
fn own<'w>(execution: &Execution, world: &'w World, instance: &Instance) -> Option<(&'w Object, FederateHandle)> {
    let object = instance.object(world).filter(|_| instance.is_registered_here)?;
    Some((object, execution.federate_owning(author(object))?.handle))
}

fn is_outsider(execution: &Execution, owner: Owner) -> bool {
    !owner.is_nobody() && execution.federate_owning(owner).is_none()
}

impl Snapshot {
    /// `None` if it would be too large.
    pub fn take(execution: &Execution, world: &World) -> Option<Self> {
        let (mut instances, mut room) = (BTreeMap::new(), MOST_BYTES.checked_sub(execution.timeline.weight())?);
        let mut reserved = HashMap::<_, Vec<_>>::default();
        for (name, member) in world.reservations() {
            room = room.checked_sub(ENTRY_BYTES + name.len())?;
            reserved.entry(member).or_default().push(name.to_owned());
        }
        for (&handle, instance) in &execution.instances.by_handle {
            let own = own(execution, world, instance).map(|(object, author)| {
                let ours = world.attributes_of(object).filter(|&id| !is_outsider(execution, object.owner(id)));
                let owners = ours.map(|id| (id, execution.federate_owning(object.owner(id)).map(|it| it.handle)));
                let values = object.given_values().map(|(id, value)| (id, value.to_vec())).collect();
                OwnObject { id: object.id(), class: object.class(), author, owners: owners.collect(), values }
            });
            let values = own.iter().flat_map(|it| &it.values).map(|(_, value)| ENTRY_BYTES + value.len());
            let owners = own.as_ref().map_or(0, |it| size_of_val(&it.owners[..]));
            let entries = 4 + instance.knowers.len() + instance.regions.values().map(BTreeSet::len).sum::<usize>();
            room = room.checked_sub(values.sum::<usize>() + owners + entries * ENTRY_BYTES + instance.name.len())?;
            instances.insert(handle, (instance.clone(), own));
        }
        let federates = execution.federates.values().map(|it| {
            let (name, federate_type) = (it.name.clone(), it.federate_type.clone());
            let (declared, switches, advised) = (it.declared.clone(), it.switches, it.advised.clone());
            let reserved = reserved.remove(&it.member).unwrap_or_default();
            (it.handle, SavedFederate { name, federate_type, declared, switches, advised, reserved })
        });
        let regions = execution.regions.by_handle.clone().into_iter().collect();
        let (timeline, points) = (execution.timeline.clone(), execution.points.clone());
        Some(Self { federates: federates.collect(), regions, instances, timeline, points })
    }

    /// The name under which each federate's state was saved, if there are as many of each type as then. A federate
    /// keeps its name if it can.
    pub fn names_for(&self, execution: &Execution) -> Option<BTreeMap<FederateHandle, String>> {
        let (mut names, mut left) = (BTreeMap::new(), Vec::from_iter(self.federates.values()));
        for by_name in [true, false] {
            for it in execution.federates.values() {
                let fits = |saved: &&SavedFederate| {
                    saved.federate_type == it.federate_type && (!by_name || saved.name == it.name)
                };
                if let Some(index) = left.iter().position(fits).filter(|_| !names.contains_key(&it.handle)) {
                    names.insert(it.handle, left.remove(index).name.clone());
                }
            }
        }
        (left.is_empty() && names.len() == execution.federates.len()).then_some(names)
    }

    /// The handle that a federate of the save has now.
    fn successor(&self, execution: &Execution, saved: FederateHandle) -> FederateHandle {
        execution.federate_named(&self.federates[&saved].name).expect("the federates have been renamed").handle
    }

    fn member(&self, execution: &Execution, saved: FederateHandle) -> Member {
        execution.federates[&self.successor(execution, saved)].member
    }

    /// A saved instance, with the handles that its knowers have now.
    fn revived(&self, execution: &Execution, saved: &Instance) -> Instance {
        let mut instance = Instance { judged: None, ..saved.clone() };
        let told = instance.deletion.iter_mut().flat_map(|deletion| &mut deletion.told);
        instance.knowers.iter_mut().chain(told).for_each(|it| it.federate = self.successor(execution, it.federate));
        instance
    }

    /// Puts the federates' state back. They have done the same to their own, so they get no callback for it.
    ///
    /// If the world refuses a step, the state from before is put back in the same way.
    pub fn restore(&self, execution: &mut Execution, world: &mut World, now: Time) -> Result<()> {
        let plan = self.plan(execution, world)?;
        let (present, outbox) = (Self::take(execution, world), take(&mut execution.outbox));
        let outcome = self.roll_back(plan, execution, world, now);
        if let Some(present) = present.filter(|_| outcome.is_err()) {
            _ = present.plan(execution, world).and_then(|plan| present.roll_back(plan, execution, world, now));
        }
        execution.outbox = outbox;
        outcome
    }

    fn plan(&self, execution: &Execution, world: &World) -> Result<Plan<'_>> {
        let mut saved = Vec::new();
        for (&handle, (instance, own)) in &self.instances {
            let Some(own) = own else { continue };
            let current = execution.instances.by_handle.get(&handle).and_then(|it| it.object(world));
            match current.or_else(|| world.object(own.id)) {
                Some(object) if is_outsider(execution, author(object)) => {}
                object => saved.push((handle, instance, own, object.map(Object::id))),
            }
        }
        let staying: HashSet<_> = saved.iter().filter_map(|it| it.3).collect();
        let owned = execution.instances.by_handle.values().filter_map(|it| own(execution, world, it));
        let newer: BTreeMap<_, _> =
            owned.map(|(it, author)| (it.id(), author)).filter(|it| !staying.contains(&it.0)).collect();
        for (_, instance, ..) in saved.iter().filter(|it| it.3.is_none()) {
            let is_free = world.object_named(&instance.name).is_none_or(|it| newer.contains_key(&it.id()));
            require!(is_free, ObjectInstanceNameInUse, "another's object is now named {:?}", instance.name);
        }
        Ok(Plan { saved, newer })
    }

    fn roll_back(&self, plan: Plan<'_>, execution: &mut Execution, world: &mut World, now: Time) -> Result<()> {
        for (federate, name) in self.names_for(execution).expect("no federate has joined or resigned") {
            execution.federate_mut(federate).name = name;
            world.restore_reservations(execution.federates[&federate].member, &[]);
        }
        for (id, author) in plan.newer {
            world.delete(execution.federates[&author].member, id, now)?;
        }
        execution.catch_up(world, now);
        self.restore_federates(execution, world)?;
        let mut restored = Vec::new();
        for (handle, instance, own, id) in plan.saved {
            let id = match id {
                Some(id) => id,
                None => self.register_again(execution, world, &instance.name, own, now)?,
            };
            let instance = Instance { subject: Subject::Object(id), ..self.revived(execution, instance) };
            execution.instances.put(handle, instance.clone());
            self.restore_object(execution, world, id, own, now)?;
            restored.push((handle, instance));
        }
        execution.catch_up(world, now);
        // Handing attributes back has changed the instances.
        restored.into_iter().for_each(|(handle, instance)| execution.instances.put(handle, instance));
        for (&handle, saved) in &self.federates {
            execution.federate_mut(self.successor(execution, handle)).advised = saved.advised.clone();
            world.restore_reservations(self.member(execution, handle), &saved.reserved);
        }
        let successors: BTreeMap<_, _> = self.federates.keys().map(|&it| (it, self.successor(execution, it))).collect();
        execution.timeline.restore(&self.timeline, &successors);
        execution.points = self.points.clone();
        for point in execution.points.values_mut() {
            point.members = point.members.iter().map(|(it, outcome)| (successors[it], *outcome)).collect();
        }
        Ok(())
    }

    fn restore_federates(&self, execution: &mut Execution, world: &mut World) -> Result<()> {
        for (&handle, SavedFederate { declared, switches, .. }) in &self.federates {
            let federate = execution.federate_mut(self.successor(execution, handle));
            let (member, newer) = (federate.member, replace(&mut federate.declared, declared.clone()));
            federate.switches = *switches;
            newer.published_attributes.into_keys().for_each(|class| world.unpublish(member, class));
            for (&class, attributes) in &declared.published_attributes {
                world.publish(member, class, Some(&execution.handles.ids(attributes)))?;
            }
            for &class in
                declared.published_interactions.iter().chain(declared.published_directed.iter().map(|it| &it.1))
            {
                world.publish(member, class, None)?;
            }
        }
        execution.regions.clear();
        for (handle, mut region) in self.regions.iter().cloned() {
            region.creator = self.successor(execution, region.creator);
            execution.regions.insert(handle, region);
        }
        Ok(())
    }

    /// The federate that could delete it may have known it only by a superclass, so publishes its class for a moment.
    fn register_again(
        &self,
        execution: &Execution,
        world: &mut World,
        name: &str,
        own: &OwnObject,
        now: Time,
    ) -> Result<ObjectId> {
        let author = &execution.federates[&self.successor(execution, own.author)];
        let is_published = author.declared.published_attributes.contains_key(&own.class);
        if !is_published {
            world.publish(author.member, own.class, None)?;
        }
        let new = Registration { name: Some(name), exercise: execution.exercise, ..Registration::of(own.class) };
        let id = world.register(author.member, new, now);
        if !is_published {
            world.unpublish(author.member, own.class);
        }
        Ok(id?)
    }

    /// Hands attributes back, and sets their values. What an outsider has acquired since stays as it is.
    fn restore_object(
        &self,
        execution: &Execution,
        world: &mut World,
        id: ObjectId,
        own: &OwnObject,
        now: Time,
    ) -> Result<()> {
        for federate in execution.federates.values() {
            let open: Vec<_> = world.open_requests(federate.member, id).map(|it| it.request).collect();
            open.into_iter().for_each(|request| world.cancel(id, request, now));
        }
        let mut held = BTreeMap::<_, Vec<_>>::new();
        for &(attribute, saved) in &own.owners {
            let owner = world.object(id).map(|it| it.owner(attribute)).filter(|&it| !is_outsider(execution, it));
            let Some(owner) = owner else { continue };
            let (from, to) =
                (execution.federate_owning(owner).map(|it| it.member), saved.map(|it| self.member(execution, it)));
            if let Some(from) = from.filter(|&from| Some(from) != to) {
                world.abandon(from, id, Some(&[attribute]), &[], now)?;
            }
            if let Some(to) = to.filter(|&to| Some(to) != from) {
                let terms = Terms { attributes: Some(vec![attribute]), only_if_available: true, ..Terms::default() };
                world.acquire(to, id, terms, now)?;
            }
            if let (Some(saved), Some((_, value))) = (saved, own.values.iter().find(|it| it.0 == attribute)) {
                held.entry(saved).or_default().push((attribute, &value[..]));
            }
        }
        for (saved, values) in held {
            world.update_reliably(self.member(execution, saved), id, &values, now, now)?;
        }
        Ok(())
    }

    /// Tells the restored federates what has become of others' objects: which have gone, changed or come.
    pub fn reconcile(&self, execution: &mut Execution, world: &World, now: Time) {
        let federates: Vec<_> = execution.federates.values().map(|it| (it.handle, it.session)).collect();
        let everyone: Vec<_> = federates.iter().map(|it| it.0).collect();
        for handle in execution.instances.by_handle.keys().copied().collect::<Vec<_>>() {
            federates.iter().for_each(|&(_, session)| execution.outbox.forget_object(session, handle));
            if !self.instances.contains_key(&handle) {
                execution.instances.forget(handle, &everyone);
            }
        }
        for (&handle, (saved, _)) in &self.instances {
            let revived = self.revived(execution, saved);
            if saved.is_gone {
                // Its removal waits in the timeline again.
                execution.instances.put(handle, revived);
                continue;
            }
            let Instance { knowers, deletion, .. } = revived;
            if execution.instances.by_handle.get(&handle).is_none_or(|it| it.is_gone) {
                execution.instances.forget(handle, &everyone);
                let removal = Callback::RemoveObjectInstance { object: handle, tag: Tag::new(), producer: RTI };
                execution.tell_each(knowers.iter().map(|it| it.federate), removal);
                continue;
            }
            execution.instances.deleting.extend(deletion.is_some().then_some(handle));
            let instance = execution.instances.get_mut(handle);
            (instance.knowers, instance.deletion) = (knowers.clone(), deletion);
            let Some(object) = instance.object(world) else { continue };
            for Knower { federate, class, .. } in knowers {
                let subscribed = execution.federates[&federate].declared.subscribed_attributes.get(&class);
                let mut attributes: Vec<_> = subscribed.into_iter().flat_map(|it| it.keys()).copied().collect();
                let owner = |attribute: u64| execution.handles.member_id(attribute).map(|id| object.owner(id));
                attributes.retain(|it| owner(it.0).is_some_and(|owner| is_outsider(execution, owner)));
                execution.reflect_from_world(world, object, federate, &attributes);
            }
        }
        everyone.into_iter().for_each(|federate| execution.begin_search(world, federate, now));
        execution.advise_all(world);
    }
}
