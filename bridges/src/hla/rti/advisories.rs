//! Advisories: what is in a federate's scope, and what others want of it. Each is the difference between what holds
//! now and what the federate was last told.

use std::collections::BTreeMap;

use foldhash::HashSet;
use simfed_federation::schema::{ClassId, ClassKind};
use simfed_federation::world::{Object, ObjectId, World};

use super::Execution;
use super::discovery::{Instance, Knower, Subject};
use super::federate::Federate;
use super::handles::lineage;
use super::objects::distinct;
use crate::hla::messages::{AttributeHandle, Callback, ObjectHandle};

impl Execution {
    /// Bridges and other nodes may want anything, so while there are any, all that is published is relevant.
    #[inline]
    pub fn notice_outsiders(&mut self, world: &World) {
        let has_outsiders = self.is_shared && world.federate_count() > self.federates.len() + 1;
        if std::mem::replace(&mut self.has_outsiders, has_outsiders) != has_outsiders {
            self.advise_all(world);
        }
    }

    /// After a change of declarations or switches.
    pub fn advise_all(&mut self, world: &World) {
        self.audiences.forget();
        self.notice_switches();
        self.notice_reporting();
        for federate in self.federates.keys().copied().collect::<Vec<_>>() {
            let wanted = self.wanted_classes(world, &self.federates[&federate]);
            let me = self.federate_mut(federate);
            let (advised, switches) = (std::mem::replace(&mut me.advised, wanted.clone()), me.switches);
            for class in distinct(wanted.symmetric_difference(&advised).copied().collect()) {
                let declared = &self.federates[&federate].declared;
                let (object_class, interaction_class) =
                    (self.handles.object_class(class), self.handles.interaction_class(class));
                let is_object = switches.class_relevance && declared.published_attributes.contains_key(&class);
                let is_interaction = switches.interaction_relevance && declared.published_interactions.contains(&class);
                let callback = match (is_object, is_interaction, wanted.contains(&class)) {
                    (true, _, true) => Callback::StartRegistrationForObjectClass { class: object_class },
                    (true, _, false) => Callback::StopRegistrationForObjectClass { class: object_class },
                    (_, true, true) => Callback::TurnInteractionsOn { class: interaction_class },
                    (_, true, false) => Callback::TurnInteractionsOff { class: interaction_class },
                    _ => continue,
                };
                self.tell(federate, callback);
            }
        }
        if self.advises_on_attributes {
            let handles = distinct(self.instances.by_handle.keys().copied().collect());
            handles.into_iter().for_each(|handle| self.advise_about(world, handle));
        }
    }

    /// The classes that a federate publishes, asks advice about, and another actively subscribes to.
    fn wanted_classes(&self, world: &World, publisher: &Federate) -> HashSet<ClassId> {
        let (declared, switches) = (&publisher.declared, publisher.switches);
        let others = self.federates.values().filter(|other| other.handle != publisher.handle);
        let wants = |other: &Federate, class: ClassId| {
            lineage(world.schema(), class).any(|above| match above.kind {
                ClassKind::Object => {
                    let mut subscriptions =
                        declared.published_attributes[&class].iter().filter_map(|&it| other.subscription(above.id, it));
                    subscriptions.any(|subscription| subscription.is_active)
                }
                ClassKind::Interaction => {
                    other.declared.subscribed_interactions.get(&above.id).is_some_and(|it| it.is_active)
                }
            })
        };
        let objects = declared.published_attributes.keys().filter(|_| switches.class_relevance);
        let interactions = declared.published_interactions.iter().filter(|_| switches.interaction_relevance);
        let is_wanted = |&class: &ClassId| self.has_outsiders || others.clone().any(|other| wants(other, class));
        objects.chain(interactions).copied().filter(is_wanted).collect()
    }

    pub fn notice_switches(&mut self) {
        let mut switches = self.federates.values().map(|federate| federate.switches);
        self.conveys_regions = switches.clone().any(|it| it.convey_regions);
        self.advises_on_attributes = switches.any(|it| it.attribute_scope || it.attribute_relevance);
    }

    pub fn advise_about_object(&mut self, world: &World, id: ObjectId) {
        if let Some(handle) = self.instances.handle_of(Subject::Object(id)) {
            self.advise_about(world, handle);
        }
    }

    /// After a change of an object's knowers or owners.
    pub fn advise_about(&mut self, world: &World, handle: ObjectHandle) {
        let instance = self.instances.by_handle.get(&handle).filter(|_| self.advises_on_attributes);
        let Some((object, count)) = instance.and_then(|it| Some((it.object(world)?, it.knowers.len()))) else { return };
        for index in 0..count {
            let instance = &self.instances.by_handle[&handle];
            let told = instance.knowers[index].clone();
            let federate = &self.federates[&told.federate];
            let (mut in_scope, mut relevant) = (told.in_scope.clone(), told.relevant.clone());
            let mut callbacks = Vec::new();
            if federate.switches.attribute_scope {
                in_scope = self.in_scope(object, federate, told.class);
                let (entered, left) = (without(&in_scope, &told.in_scope), without(&told.in_scope, &in_scope));
                callbacks.extend(entered.map(|attributes| Callback::AttributesInScope { object: handle, attributes }));
                callbacks.extend(left.map(|attributes| Callback::AttributesOutOfScope { object: handle, attributes }));
            }
            if federate.switches.attribute_relevance {
                relevant = self.relevant(instance, object, federate, told.class);
                callbacks.extend(self.relevance_changes(handle, object, &told, &relevant));
            }
            self.instances.get_mut(handle).knowers[index] = Knower { in_scope, relevant, ..told };
            callbacks.into_iter().for_each(|callback| self.tell(told.federate, callback));
        }
    }

    /// The attributes that a federate subscribes to and another owns.
    fn in_scope(&self, object: &Object, federate: &Federate, class: ClassId) -> Vec<AttributeHandle> {
        let subscribed = federate.declared.subscribed_attributes.get(&class).into_iter().flatten();
        let subscribed = subscribed.filter(|(handle, it)| self.overlaps(object, **handle, it)).map(|it| it.0);
        let owner = |handle: &AttributeHandle| self.handles.member_id(handle.0).map(|id| object.owner(id));
        subscribed.filter(|it| owner(it).is_some_and(|it| !it.is_nobody() && it != federate.owner())).copied().collect()
    }

    pub fn owns(&self, federate: &Federate, object: &Object, attribute: AttributeHandle) -> bool {
        self.handles.member_id(attribute.0).is_some_and(|id| object.owner(id) == federate.owner())
    }

    /// The attributes that a federate owns and another wants, each with the highest rate that is wanted.
    fn relevant(
        &self,
        instance: &Instance,
        object: &Object,
        owner: &Federate,
        class: ClassId,
    ) -> Vec<(AttributeHandle, Option<usize>)> {
        let published = owner.declared.published_attributes.get(&class).into_iter().flatten().copied();
        let with_rate = |attribute| {
            let others = instance.knowers.iter().filter(|knower| knower.federate != owner.handle);
            let subscriptions = others.filter_map(|it| self.federates[&it.federate].subscription(it.class, attribute));
            let rates = subscriptions
                .filter(|it| it.is_active && self.overlaps(object, attribute, it))
                .map(|it| it.rate)
                .chain(self.has_outsiders.then_some(None));
            Some((attribute, rates.min_by_key(|&rate| self.fom.spacing(rate))?))
        };
        published.filter(|&attribute| self.owns(owner, object, attribute)).filter_map(with_rate).collect()
    }

    fn relevance_changes(
        &self,
        handle: ObjectHandle,
        object: &Object,
        told: &Knower,
        relevant: &[(AttributeHandle, Option<usize>)],
    ) -> Vec<Callback> {
        let mut by_rate = BTreeMap::<_, Vec<_>>::new();
        for (attribute, rate) in without(relevant, &told.relevant).unwrap_or_default() {
            by_rate.entry(rate).or_default().push(attribute);
        }
        let turned_on =
            by_rate.into_iter().map(|(rate, attributes)| match rate.and_then(|it| self.fom.rates.get_index(it)) {
                Some((rate, _)) => {
                    Callback::TurnUpdatesOnForObjectInstanceWithRate { object: handle, attributes, rate: rate.clone() }
                }
                None => Callback::TurnUpdatesOnForObjectInstance { object: handle, attributes },
            });
        // What it no longer owns needs no advice.
        let still_owned =
            told.relevant.iter().map(|it| it.0).filter(|&it| self.owns(&self.federates[&told.federate], object, it));
        let turned_off = without(&still_owned.collect::<Vec<_>>(), &relevant.iter().map(|it| it.0).collect::<Vec<_>>());
        turned_on
            .chain(
                turned_off.map(|attributes| Callback::TurnUpdatesOffForObjectInstance { object: handle, attributes }),
            )
            .collect()
    }
}

/// What `items` has and `others` lacks, if anything.
fn without<T: Copy + PartialEq>(items: &[T], others: &[T]) -> Option<Vec<T>> {
    Some(items.iter().copied().filter(|item| !others.contains(item)).collect::<Vec<_>>()).filter(|it| !it.is_empty())
}
