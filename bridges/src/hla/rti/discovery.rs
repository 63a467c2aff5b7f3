//! Which federates know each object, and by what class.

use std::collections::BTreeSet;
use std::time::Duration;

use foldhash::HashMap;
use simfed_federation::schema::{Class, ClassId};
use simfed_federation::time::Time;
use simfed_federation::world::{Object, ObjectId, World};

use super::federate::Federate;
use super::handles::lineage;
use super::objects::distinct;
use super::outside::author;
use super::regions::RegionsByAttribute;
use super::time::Deletion;
use super::{Execution, Request, Result};
use crate::hla::Outlet;
use crate::hla::messages::{
    AttributeHandle, Callback, FederateHandle, ObjectHandle, OrderType, Tag, TransportationHandle,
};

/// A new subscriber is told of the objects in this many slots at a time, and only while it keeps up.
const SEARCH_STEP: usize = 64;
const SEARCH_STEPS_PER_TURN: usize = 16;
const SEARCH_PAUSE: Duration = Duration::from_millis(1);

/// What an object instance handle stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Subject {
    Object(ObjectId),
    /// The MOM's objects are not in the world, since they describe only this gateway.
    Federation,
    Federate(FederateHandle),
}

/// An object that some federate knows, or has known.
#[derive(Clone, Debug)]
pub(super) struct Instance {
    pub subject: Subject,
    pub name: String,
    pub knowers: Vec<Knower>,
    /// The regions that owners have associated for updates.
    pub regions: RegionsByAttribute,
    /// One of our federates registered it.
    pub is_registered_here: bool,
    /// It has been deleted, and stays only until its knowers have been told.
    pub is_gone: bool,
    /// A deletion that the world has yet to hear of.
    pub deletion: Option<Box<Deletion>>,
    /// [`Execution::circumstances`] when it was last offered to all for discovery.
    pub judged: Option<u64>,
    /// Where an owner has chosen another transportation than the FOM's.
    pub transportation: HashMap<AttributeHandle, TransportationHandle>,
    /// The same for the order.
    pub order: HashMap<AttributeHandle, OrderType>,
    /// A position that waits for the entity's type and identifier, and when it was true.
    pub held_spatial: Option<(Vec<u8>, Time)>,
}

#[derive(Clone, Debug)]
pub(super) struct Knower {
    pub federate: FederateHandle,
    /// The known class.
    pub class: ClassId,
    /// What the federate was last told is in its scope.
    pub in_scope: Vec<AttributeHandle>,
    /// What it was last told to update, and at what rate.
    pub relevant: Vec<(AttributeHandle, Option<usize>)>,
    pub has_updated: bool,
    pub has_reflected: bool,
}

impl Instance {
    #[inline]
    pub fn known_class(&self, federate: FederateHandle) -> Option<ClassId> {
        self.knowers.iter().find(|knower| knower.federate == federate).map(|knower| knower.class)
    }

    /// Its object in the world, unless that has been deleted or it is the MOM's.
    #[inline]
    pub fn object<'w>(&self, world: &'w World) -> Option<&'w Object> {
        if let (Subject::Object(id), false) = (self.subject, self.is_gone) { world.object(id) } else { None }
    }
}

#[derive(Debug, Default)]
pub(super) struct Instances {
    pub by_handle: HashMap<ObjectHandle, Instance>,
    by_subject: HashMap<Subject, ObjectHandle>,
    /// Every instance that has a `deletion`, and some that had.
    pub deleting: BTreeSet<ObjectHandle>,
    last_handle: u64,
}

impl Instances {
    #[inline]
    pub fn handle_of(&self, subject: Subject) -> Option<ObjectHandle> {
        self.by_subject.get(&subject).copied()
    }

    #[inline]
    pub fn get_mut(&mut self, handle: ObjectHandle) -> &mut Instance {
        self.by_handle.get_mut(&handle).expect("the handle has been checked")
    }

    /// Notes that a federate knows something, which gets a handle if it has none.
    pub fn learn(&mut self, subject: Subject, name: &str, federate: FederateHandle, class: ClassId) -> ObjectHandle {
        let handle = *self.by_subject.entry(subject).or_insert_with(|| {
            self.last_handle += 1;
            ObjectHandle(self.last_handle)
        });
        let instance = self.by_handle.entry(handle).or_insert_with(|| Instance {
            subject,
            name: name.to_owned(),
            knowers: Vec::new(),
            regions: RegionsByAttribute::new(),
            is_registered_here: false,
            is_gone: false,
            deletion: None,
            judged: None,
            transportation: HashMap::default(),
            order: HashMap::default(),
            held_spatial: None,
        });
        instance.knowers.reserve_exact(1);
        let (in_scope, relevant, has_updated, has_reflected) = Default::default();
        instance.knowers.push(Knower { federate, class, in_scope, relevant, has_updated, has_reflected });
        handle
    }

    /// Brings back an instance under the handle that it had, in place of any other of its subject.
    pub fn put(&mut self, handle: ObjectHandle, instance: Instance) {
        if !instance.is_gone
            && let Some(other) = self.by_subject.insert(instance.subject, handle)
        {
            self.by_handle.remove(&other);
        }
        self.deleting.extend(instance.deletion.is_some().then_some(handle));
        self.by_handle.insert(handle, instance);
    }

    /// Notes that something has been deleted. If it comes back, as a DIS entity may, it is a new instance.
    pub fn end(&mut self, subject: Subject) -> Option<ObjectHandle> {
        let handle = self.by_subject.remove(&subject)?;
        self.get_mut(handle).is_gone = true;
        self.forget(handle, &[]);
        Some(handle)
    }

    /// Notes that federates no longer know an instance.
    pub fn forget(&mut self, handle: ObjectHandle, federates: &[FederateHandle]) {
        let Some(instance) = self.by_handle.get_mut(&handle) else { return };
        instance.knowers.retain(|knower| !federates.contains(&knower.federate));
        instance.judged = None;
        if instance.is_gone && instance.knowers.is_empty() {
            self.by_handle.remove(&handle);
        }
    }

    /// The same for federates that have made or been told of its deletion, which may yet be retracted.
    pub fn forget_deleted(&mut self, handle: ObjectHandle, federates: &[FederateHandle]) {
        if let Some(Instance { deletion: Some(deletion), knowers, .. }) = self.by_handle.get_mut(&handle) {
            deletion.told.extend(knowers.iter().filter(|knower| federates.contains(&knower.federate)).cloned());
        }
        self.forget(handle, federates);
    }

    pub fn forget_federate(&mut self, federate: FederateHandle) {
        self.by_handle.retain(|_, instance| {
            instance.knowers.retain(|knower| knower.federate != federate);
            instance.deletion.iter_mut().for_each(|it| it.told.retain(|knower| knower.federate != federate));
            !instance.is_gone || !instance.knowers.is_empty()
        });
    }

    pub fn clear(&mut self) {
        *self = Self { last_handle: self.last_handle, ..Self::default() };
    }
}

impl Federate {
    /// The nearest class at or above `class` to which the federate subscribes.
    #[inline]
    pub fn candidate_class(&self, world: &World, class: ClassId) -> Option<ClassId> {
        let subscribed = &self.declared.subscribed_attributes;
        lineage(world.schema(), class).map(|class| class.id).find(|class| subscribed.contains_key(class))
    }
}

impl Execution {
    /// A number that changes whenever someone may have come to discover an object.
    #[inline]
    fn circumstances(&self, world: &World, object: &Object) -> u64 {
        const MIXER: u64 = 0x9E37_79B9_7F4A_7C15;
        let epochs = object.tenures().iter().map(|tenure| u64::from(tenure.epoch));
        epochs
            .fold(self.declarations + world.schema_changes(), |sum, epoch| sum.wrapping_mul(MIXER).wrapping_add(epoch))
    }

    /// Lets every federate that should know an object discover it.
    #[inline]
    pub fn offer_for_discovery(&mut self, world: &World, object: &Object, handle: Option<ObjectHandle>) {
        let circumstances = Some(self.circumstances(world, object));
        if handle.is_some_and(|handle| self.instances.by_handle[&handle].judged == circumstances) {
            return;
        }
        if self.pause.is_some() {
            return self.saves.is_search_due = true;
        }
        // A search that has yet to reach an object from outside will bring its whole state, at the federate's pace.
        let is_ours = self.federate_owning(author(object)).is_some();
        let is_reached = |federate: &&Federate| is_ours || federate.search_from.is_none_or(|next| next > object.slot());
        let audience = object.classes().flat_map(|class| self.audience(world, class).to_vec()).collect();
        let federates = distinct(audience).into_iter().map(|it| &self.federates[&it]).filter(is_reached);
        let found: Vec<_> =
            federates.filter_map(|it| Some((it.handle, self.discovery_class(world, object, it)?))).collect();
        found.into_iter().for_each(|(federate, class)| self.discover(world, object, federate, class));
        if let Some(handle) = self.instances.handle_of(Subject::Object(object.id())) {
            self.instances.get_mut(handle).judged = circumstances;
            self.advise_about(world, handle);
        }
    }

    /// The class by which a federate that does not know an object should discover it.
    fn discovery_class(&self, world: &World, object: &Object, federate: &Federate) -> Option<ClassId> {
        let class = object.classes().find_map(|class| federate.candidate_class(world, class))?;
        let instance = self.instances.handle_of(Subject::Object(object.id())).map(|it| &self.instances.by_handle[&it]);
        if instance.is_some_and(|it| it.deletion.is_some() || it.known_class(federate.handle).is_some()) {
            return None;
        }
        // What nobody owns still counts if it has a value, or a persistent object would be seen by no one.
        let is_there = |id| !object.owner(id).is_nobody() || object.value(id).is_some();
        let subscribed = federate.declared.subscribed_attributes[&class].iter();
        let met = subscribed.filter(|(handle, subscription)| self.overlaps(object, **handle, subscription));
        met.filter_map(|(handle, _)| self.handles.member_id(handle.0)).any(is_there).then_some(class)
    }

    /// Tells a federate of an object, with the values that no federate of ours would provide.
    pub fn discover(&mut self, world: &World, object: &Object, federate: FederateHandle, class: ClassId) {
        let producer = self.handle_of(author(object));
        self.introduce(Subject::Object(object.id()), object.name().into_owned(), federate, class, producer);
        let declared = &self.federates[&federate].declared;
        let subscribed: Vec<_> =
            declared.subscribed_attributes.get(&class).into_iter().flat_map(|it| it.keys()).copied().collect();
        let published: Vec<_> = declared.published_attributes.get(&class).into_iter().flatten().copied().collect();
        self.reflect_from_world(world, object, federate, &subscribed);
        if self.fom.switch("autoProvide") {
            self.ask_owners(object, &subscribed, Some(federate), &Tag::new());
        }
        self.repeat_offers(world, object, federate, &published);
    }

    pub fn introduce(
        &mut self,
        subject: Subject,
        name: String,
        federate: FederateHandle,
        class: ClassId,
        producer: FederateHandle,
    ) -> ObjectHandle {
        let object = self.instances.learn(subject, &name, federate, class);
        self.federate_mut(federate).counts.discovered += 1;
        self.tell(
            federate,
            Callback::DiscoverObjectInstance { object, class: self.handles.object_class(class), name, producer },
        );
        object
    }

    /// Starts to look through the world for what a federate's changed subscriptions let it discover.
    pub fn begin_search(&mut self, world: &World, federate: FederateHandle, now: Time) {
        self.declarations += 1;
        self.audiences.forget();
        self.federate_mut(federate).search_from = Some(0);
        self.next_search = now;
        self.discover_management_objects(world, federate);
        self.search_step(world, federate);
    }

    pub fn search(&mut self, world: &World, now: Time, outlet: &mut impl Outlet) {
        let searching = self.federates.values().filter(|federate| federate.search_from.is_some());
        for (federate, session) in searching.map(|it| (it.handle, it.session)).collect::<Vec<_>>() {
            for _ in 0..SEARCH_STEPS_PER_TURN {
                if self.pause.is_none() && !outlet.is_backed_up(session) {
                    self.search_step(world, federate);
                    self.outbox.flush(now, outlet);
                }
            }
        }
        let is_done = self.federates.values().all(|federate| federate.search_from.is_none());
        self.next_search = if is_done { Time::NEVER } else { now + SEARCH_PAUSE };
    }

    fn search_step(&mut self, world: &World, federate: FederateHandle) {
        let Some(first) = self.federates[&federate].search_from else { return };
        let (end, exercise) = (first + SEARCH_STEP, self.exercise);
        // The host would not be told of the end of an object that it has yet to meet.
        if world.unreviewed(self.host).is_some_and(|slot| slot < end) {
            return;
        }
        for object in world.objects_in(first..end).filter(|object| object.exercise() == exercise) {
            if let Some(class) = self.discovery_class(world, object, &self.federates[&federate]) {
                self.discover(world, object, federate, class);
                self.advise_about_object(world, object.id());
            }
        }
        self.federate_mut(federate).search_from = (end < world.slots()).then_some(end);
    }
}

impl Request<'_> {
    /// An instance that the caller knows, and the class by which it does.
    #[inline]
    pub fn known(&self, handle: ObjectHandle) -> Result<(&Instance, &Class)> {
        let instance = self.execution.instances.by_handle.get(&handle);
        let known = instance.and_then(|it| Some((it, self.world.schema().class(it.known_class(self.me)?)?)));
        known.ok_or_else(|| {
            exception!(ObjectInstanceNotKnown, "the federate knows no object with the handle {}", handle.0)
        })
    }

    /// The same, if that class has all these attributes.
    pub fn known_with(&self, handle: ObjectHandle, attributes: &[AttributeHandle]) -> Result<(&Instance, &Class)> {
        let (instance, class) = self.known(handle)?;
        attributes.iter().try_for_each(|&attribute| self.execution.handles.defined(class, attribute).map(drop))?;
        Ok((instance, class))
    }

    /// The objects of the world that the caller knows, each with its handle and known class.
    pub fn known_objects(&self) -> impl Iterator<Item = (ObjectHandle, &Object, ClassId)> {
        self.execution.instances.by_handle.iter().filter_map(|(handle, instance)| {
            let class = instance.known_class(self.me)?;
            Some((*handle, instance.object(self.world)?, class))
        })
    }
}
