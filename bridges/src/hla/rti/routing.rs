//! The one way by which updates, interactions and removals reach federates.
//!
//! [`Execution::route`] finds the receivers of a message and cuts it to what each subscribes to. [`Execution::post`]
//! sees each message with its receivers, and [`Execution::hand_over`] makes the callback.

use std::time::Duration;

use simfed_federation::schema::ClassId;
use simfed_federation::world::{Object, World};
use smallvec::SmallVec;

use super::Execution;
use super::federate::{Federate, Reach, Tally};
use super::handles::lineage;
use crate::hla::messages::{
    AttributeValues, Callback, ConveyedRegion, FederateHandle, LogicalTime, ObjectHandle, OrderType, ParameterValues,
    RetractionHandle, Tag, TransportationHandle,
};

#[derive(Clone, Debug)]
pub(super) struct Message {
    pub body: Body,
    pub tag: Tag,
    pub transportation: TransportationHandle,
    pub producer: FederateHandle,
    pub stamp: Option<Stamp>,
    /// The regions with which it was sent.
    pub regions: Option<Vec<ConveyedRegion>>,
}

#[derive(Clone, Debug)]
pub(super) enum Body {
    Reflect {
        object: ObjectHandle,
        values: AttributeValues,
    },
    /// A directed interaction has a target.
    Receive {
        class: ClassId,
        target: Option<ObjectHandle>,
        values: ParameterValues,
    },
    Remove {
        object: ObjectHandle,
    },
}

/// The logical time that a message was sent with.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stamp {
    pub time: LogicalTime,
    pub sent_order: OrderType,
    pub retraction: Option<RetractionHandle>,
}

impl Message {
    /// A reliable message with no time and no regions.
    #[inline]
    pub fn new(body: Body, tag: Tag, producer: FederateHandle) -> Self {
        Self { body, tag, transportation: TransportationHandle::RELIABLE, producer, stamp: None, regions: None }
    }

    /// Whether a newer message may replace it.
    fn is_state(&self) -> bool {
        matches!(self.body, Body::Reflect { .. }) && self.transportation == TransportationHandle::BEST_EFFORT
    }

    /// The same message with another body.
    pub fn with(&self, body: Body) -> Self {
        Self { body, tag: self.tag.clone(), regions: self.regions.clone(), ..*self }
    }
}

/// What one federate gets of a message.
enum Share {
    Nothing,
    Whole,
    Part(Box<Body>),
}

impl Execution {
    /// Sends a message to all who should get it but its producer, or with `only` to one of those at most.
    #[inline]
    pub fn route(&mut self, world: &World, mut message: Message, only: Option<FederateHandle>) {
        if let Some(unordered) = self.split_by_order(world, &mut message) {
            self.route(world, unordered, only);
        }
        let placed = self.place_update(world, &mut message);
        let audience = match message.body {
            Body::Receive { class, target: None, .. } => Some(self.audience(world, class)),
            Body::Receive { target: Some(object), .. } => {
                Some(self.instances.by_handle[&object].knowers.iter().map(|knower| knower.federate).collect())
            }
            _ => None,
        };
        let (mut whole, mut parts) = (SmallVec::<[FederateHandle; 8]>::new(), Vec::new());
        let is_addressed = |federate| federate != message.producer && only.is_none_or(|only| only == federate);
        let mut sort = |federate, share| match share {
            Share::Nothing => {}
            Share::Whole => whole.push(federate),
            Share::Part(body) => parts.push((federate, body)),
        };
        match &message.body {
            Body::Reflect { object, values } => {
                for knower in self.instances.by_handle[object].knowers.iter().filter(|it| is_addressed(it.federate)) {
                    sort(
                        knower.federate,
                        share_of_update(self, &self.federates[&knower.federate], knower.class, *object, placed, values),
                    );
                }
            }
            Body::Receive { class, target, values } => {
                for federate in
                    audience.iter().flat_map(|it| &**it).filter(|it| is_addressed(**it)).map(|it| &self.federates[it])
                {
                    sort(
                        federate.handle,
                        self.share_of_interaction(world, federate, *class, *target, values, message.regions.as_deref()),
                    );
                }
            }
            Body::Remove { object } => {
                let knowers = self.instances.by_handle.get(object).into_iter().flat_map(|it| &it.knowers);
                knowers.filter(|it| is_addressed(it.federate)).for_each(|it| sort(it.federate, Share::Whole));
            }
        }
        for (federate, body) in parts {
            self.post(&[federate], message.with(*body));
        }
        if !whole.is_empty() {
            self.post(&whole, message);
        }
    }

    /// The nearest class at or above `class` as which a federate receives an interaction.
    pub fn received_class(
        &self,
        world: &World,
        federate: &Federate,
        class: ClassId,
        target: Option<ObjectHandle>,
    ) -> Option<ClassId> {
        let (declared, mut classes) = (&federate.declared, lineage(world.schema(), class).map(|class| class.id));
        let Some(target) = target else {
            return classes.find(|class| declared.subscribed_interactions.contains_key(class));
        };
        let instance = &self.instances.by_handle[&target];
        let targets = lineage(world.schema(), instance.known_class(federate.handle)?);
        let is_owner = instance.object(world).is_some_and(|object| federate.owns_part_of(object));
        classes.find(|&class| {
            let mut reaches =
                targets.clone().filter_map(|target| declared.subscribed_directed.get(&(target.id, class)));
            reaches.any(|&reach| is_owner || reach == Reach::Universal)
        })
    }

    fn share_of_interaction(
        &self,
        world: &World,
        federate: &Federate,
        sent: ClassId,
        target: Option<ObjectHandle>,
        values: &ParameterValues,
        regions: Option<&[ConveyedRegion]>,
    ) -> Share {
        let received = match regions {
            Some(regions) => self.class_in_regions(world, federate, sent, regions),
            None => self.received_class(world, federate, sent, target),
        };
        match received.and_then(|class| world.schema().class(class)) {
            None => Share::Nothing,
            Some(class) if class.id == sent => Share::Whole,
            Some(class) => {
                let values = values.iter().filter(|(handle, _)| self.handles.member(class, handle.0).is_some());
                Share::Part(Box::new(Body::Receive { class: class.id, target, values: values.collect() }))
            }
        }
    }

    /// Takes a message that is the same for all these federates.
    #[inline]
    pub fn post(&mut self, to: &[FederateHandle], message: Message) {
        if self.pause.is_some() && !message.is_state() {
            self.put_off(to, message);
        } else {
            self.post_now(to, message);
        }
    }

    /// The same, even during a save or a restore.
    #[inline]
    pub fn post_now(&mut self, to: &[FederateHandle], message: Message) {
        if message.regions.is_some() {
            for federate in to {
                let regions = message.regions.clone().filter(|_| self.federates[federate].switches.convey_regions);
                self.post_in_time(&[*federate], Message { regions, ..message.clone() });
            }
        } else {
            self.post_in_time(to, message);
        }
    }

    /// Queues the callback. A removal takes effect for its receivers now.
    #[inline]
    pub fn hand_over(&mut self, to: &[FederateHandle], message: Message, received_order: OrderType) {
        self.count_by_class(to, &message);
        for &handle in to {
            let spacing = self.spacing(handle, &message);
            let federate = self.federates.get_mut(&handle).expect("a receiver is joined");
            *match message.body {
                Body::Reflect { .. } => &mut federate.counts.reflections,
                Body::Receive { .. } => &mut federate.counts.interactions_received,
                Body::Remove { .. } => &mut federate.counts.removed,
            } += 1;
            self.outbox.address(federate.session, spacing);
        }
        if let Body::Remove { object } = message.body {
            self.instances.forget_deleted(object, to);
        }
        self.outbox.seal(self.callback(message, received_order));
    }

    /// The receivers of an update are in the order of the object's knowers.
    #[inline]
    fn count_by_class(&mut self, to: &[FederateHandle], message: &Message) {
        match message.body {
            Body::Reflect { object, .. } => {
                let mut knowers = self.instances.get_mut(object).knowers.iter_mut();
                for knower in to.iter().map_while(|&handle| knowers.find(|knower| knower.federate == handle)) {
                    let Some(Federate { counts, .. }) = self.federates.get_mut(&knower.federate) else { continue };
                    counts.add(Tally::Reflections(message.transportation), knower.class);
                    if !std::mem::replace(&mut knower.has_reflected, true) {
                        counts.add(Tally::ObjectsReflected, knower.class);
                    }
                }
            }
            Body::Receive { class, .. } => to
                .iter()
                .for_each(|&it| self.federate_mut(it).counts.add(Tally::Received(message.transportation), class)),
            Body::Remove { .. } => {}
        }
    }

    /// The least time between updates that the federate has asked for, by the fastest of their attributes.
    #[inline]
    fn spacing(&self, federate: FederateHandle, message: &Message) -> Duration {
        let (Body::Reflect { object, values }, false) = (&message.body, self.fom.rates.is_empty()) else {
            return Duration::ZERO;
        };
        let class = self.instances.by_handle.get(object).and_then(|instance| instance.known_class(federate));
        let rates =
            values.iter().filter_map(|(attribute, _)| self.federates[&federate].subscription(class?, attribute));
        rates.map(|subscription| self.fom.spacing(subscription.rate)).min().unwrap_or_default()
    }

    #[inline]
    fn callback(&self, message: Message, received_order: OrderType) -> Callback {
        let Message { body, tag, transportation, producer, stamp, regions } = message;
        /// A callback, or its twin with the time.
        macro_rules! either {
            ($plain:ident, $timed:ident { $($field:ident),* }) => {
                match stamp {
                    None => Callback::$plain { $($field,)* tag, producer },
                    Some(Stamp { time, sent_order, retraction }) => {
                        Callback::$timed { $($field,)* tag, producer, time, sent_order, received_order, retraction }
                    }
                }
            };
        }
        match body {
            Body::Reflect { object, values } => {
                either!(
                    ReflectAttributeValues,
                    ReflectAttributeValuesWithTime { object, values, transportation, regions }
                )
            }
            Body::Receive { class, target: None, values } => {
                let class = self.handles.interaction_class(class);
                either!(ReceiveInteraction, ReceiveInteractionWithTime { class, values, transportation, regions })
            }
            Body::Receive { class, target: Some(object), values } => {
                let class = self.handles.interaction_class(class);
                either!(
                    ReceiveDirectedInteraction,
                    ReceiveDirectedInteractionWithTime { class, object, values, transportation }
                )
            }
            Body::Remove { object } => either!(RemoveObjectInstance, RemoveObjectInstanceWithTime { object }),
        }
    }
}

#[inline]
fn share_of_update(
    execution: &Execution,
    federate: &Federate,
    known: ClassId,
    object: ObjectHandle,
    placed: Option<&Object>,
    values: &AttributeValues,
) -> Share {
    let wanted = values.iter().filter(|(attribute, _)| {
        let subscription = federate.subscription(known, *attribute);
        subscription.is_some_and(|it| placed.is_none_or(|object| execution.overlaps(object, *attribute, it)))
    });
    match wanted.clone().count() {
        0 => Share::Nothing,
        count if count == values.len() => Share::Whole,
        _ => Share::Part(Box::new(Body::Reflect { object, values: wanted.collect() })),
    }
}
