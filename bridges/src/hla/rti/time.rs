//! Time management: its calls, and the messages that wait for a constrained federate. [`Timeline`] decides.

mod agenda;
mod arithmetic;
mod deletion;
mod member;
mod order;
#[cfg(test)]
mod tests;
mod timeline;

use simfed_federation::world::World;

use super::routing::{Body, Message};
use super::{Execution, Request, Result, not_implemented};
use crate::hla::messages::{Call, Callback, FederateHandle, Interval, LogicalTime, OrderType, Response};
pub(super) use deletion::Deletion;
pub(super) use member::Standing;
use member::{Advance, Event};
pub(super) use timeline::Timeline;

impl Request<'_> {
    pub fn time_call(&mut self, call: Call) -> Result {
        let (me, time_type, timeline) = (self.me, self.execution.time_type, &mut self.execution.timeline);
        timeline.join(me, time_type);
        let mut advance = |kind, time| timeline.request(me, kind, time_type.time(time)?);
        let query = |time: Option<u64>| Response::TimeQuery(time.map(|it| time_type.logical(it)).into());
        match call {
            Call::TimeAdvanceRequest { time } => advance(Advance::To, time),
            Call::TimeAdvanceRequestAvailable { time } => advance(Advance::ToAvailable, time),
            Call::NextMessageRequest { time } => advance(Advance::Next, time),
            Call::NextMessageRequestAvailable { time } => advance(Advance::NextAvailable, time),
            Call::FlushQueueRequest { time } => advance(Advance::Flush, time),
            Call::EnableTimeRegulation { lookahead } => timeline.regulate(me, time_type.lookahead(lookahead)?),
            Call::DisableTimeRegulation => timeline.change(me).stop_regulating(),
            Call::EnableTimeConstrained => timeline.change(me).constrain(),
            Call::DisableTimeConstrained => timeline.change(me).unconstrain(),
            Call::EnableAsynchronousDelivery => timeline.change(me).set_asynchronous(true),
            Call::DisableAsynchronousDelivery => timeline.change(me).set_asynchronous(false),
            Call::ModifyLookahead { lookahead } => timeline.change(me).set_lookahead(time_type.lookahead(lookahead)?),
            Call::Retract { retraction } => {
                timeline.retract(me, retraction).map(|()| self.execution.undo_deletion(self.world, retraction))
            }
            Call::QueryGALT => return Ok(query(timeline.galt(me))),
            Call::QueryLITS => return Ok(query(timeline.lits(me))),
            Call::QueryLogicalTime => return Ok(Response::Time(LogicalTime(timeline.time(me)))),
            Call::QueryLookahead => return timeline.lookahead(me).map(|it| Response::Interval(Interval(it))),
            Call::ChangeAttributeOrderType { object, attributes, order } => {
                self.change_attribute_order(object, &attributes, order)
            }
            Call::ChangeDefaultAttributeOrderType { class, attributes, order } => {
                self.change_default_order(class, &attributes, order)
            }
            Call::ChangeInteractionOrderType { class, order } => self.change_interaction_order(class, order),
            other => Err(not_implemented(&other)),
        }?;
        Ok(Response::Done)
    }
}

impl Execution {
    /// Hands a message over, or keeps it for those of its receivers whose time has not come.
    #[inline]
    pub fn post_in_time(&mut self, to: &[FederateHandle], message: Message) {
        if self.timeline.is_unused() {
            return self.hand_over(to, message, OrderType::Receive);
        }
        let time = message.stamp.filter(|stamp| stamp.sent_order == OrderType::Timestamp).map(|stamp| stamp.time.0);
        let retraction = message.stamp.and_then(|stamp| stamp.retraction);
        let mut ready = smallvec::SmallVec::<[FederateHandle; 8]>::new();
        for &federate in to {
            if self.timeline.must_wait(federate, time) {
                self.timeline.hold(federate, time, retraction, weight(&message), message.clone());
            } else {
                self.timeline.note_delivery(federate, retraction);
                ready.push(federate);
            }
        }
        self.tell_time_events();
        if !ready.is_empty() {
            self.hand_over(&ready, message, OrderType::Receive);
        }
    }

    /// Gives the messages and the grants that have become safe. Time stands still during a save or a restore.
    #[inline]
    pub fn settle_time(&mut self, world: &mut World) {
        if self.timeline.is_unsettled() && self.pause.is_none() {
            self.settle(world);
        }
    }

    fn settle(&mut self, world: &mut World) {
        self.timeline.settle();
        self.tell_time_events();
        self.finish_deletions(world, None);
        self.follow_standings(world);
        if self.timeline.is_ready_to_save() {
            self.begin_timed_save(world);
        }
    }

    /// Tells the outbox and the MOM of federates that have begun or ended an advance, or the like.
    pub fn follow_standings(&mut self, world: &World) {
        let stirred = self.timeline.take_stirred().into_iter().filter_map(|it| self.federates.get(&it));
        let standings = stirred.map(|it| (it.handle, it.standing, self.timeline.standing(it.handle)));
        for (handle, old, new) in standings.filter(|(_, old, new)| old != new).collect::<Vec<_>>() {
            let (now, federate) = (self.now, self.federate_mut(handle));
            federate.counts.spend(old, now);
            federate.standing = new;
            let session = federate.session;
            self.outbox.set_resting(session, !new.takes_unordered());
            self.report_standing(world, handle, old, new);
        }
    }

    /// A federate's logical time, for metrics.
    pub fn logical_time(&self, federate: FederateHandle) -> f64 {
        self.time_type.number(self.timeline.time(federate))
    }

    fn tell_time_events(&mut self) {
        while let Some((federate, event)) = self.timeline.next_event() {
            let callback = match event {
                Event::Message(message, order) => {
                    self.release(federate, message, order);
                    continue;
                }
                Event::Early(message) => {
                    self.federate_mut(federate).counts.early += 1;
                    self.release(federate, message, OrderType::Receive);
                    continue;
                }
                Event::Regulating(time) => Callback::TimeRegulationEnabled { time: LogicalTime(time) },
                Event::Constrained(time) => Callback::TimeConstrainedEnabled { time: LogicalTime(time) },
                Event::Granted(time) => Callback::TimeAdvanceGrant { time: LogicalTime(time) },
                Event::Flushed { time, optimistic } => {
                    Callback::FlushQueueGrant { time: LogicalTime(time), optimistic_time: LogicalTime(optimistic) }
                }
                Event::Retracted(retraction) => Callback::RequestRetraction { retraction },
            };
            self.tell(federate, callback);
        }
    }

    fn release(&mut self, receiver: FederateHandle, message: Message, order: OrderType) {
        if let Some(message) = self.still_wanted(receiver, message) {
            self.timeline.note_delivery(receiver, message.stamp.and_then(|stamp| stamp.retraction));
            self.hand_over(&[receiver], message, order);
        }
    }

    /// While a message waited, its receiver may have unsubscribed or ceased to know the object.
    pub fn still_wanted(&self, receiver: FederateHandle, mut message: Message) -> Option<Message> {
        let federate = self.federates.get(&receiver)?;
        let known = |object: &_| self.instances.by_handle.get(object)?.known_class(receiver);
        let is_wanted = match &mut message.body {
            Body::Reflect { object, values } => {
                let class = known(object)?;
                *values = values.iter().filter(|(it, _)| federate.subscription(class, *it).is_some()).collect();
                !values.is_empty()
            }
            Body::Receive { class, target: None, .. } => federate.declared.subscribed_interactions.contains_key(class),
            Body::Receive { class, target: Some(object), .. } => {
                known(object).is_some() && federate.declared.subscribed_directed.keys().any(|pair| pair.1 == *class)
            }
            Body::Remove { object } => known(object).is_some(),
        };
        is_wanted.then_some(message)
    }
}

/// Roughly the bytes that a waiting message takes.
pub(super) fn weight(message: &Message) -> usize {
    const PER_VALUE: usize = 16;
    const PER_REGION: usize = 128;
    let values: usize = match &message.body {
        Body::Reflect { values, .. } => values.iter().map(|(_, value)| PER_VALUE + value.len()).sum(),
        Body::Receive { values, .. } => values.iter().map(|(_, value)| PER_VALUE + value.len()).sum(),
        Body::Remove { .. } => 0,
    };
    size_of::<Message>() + message.tag.len() + values + PER_REGION * message.regions.as_ref().map_or(0, Vec::len)
}
