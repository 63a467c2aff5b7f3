//! Whether a message is sent in timestamp order: by the FOM, unless its sender has chosen otherwise.

use simfed_federation::rpr::attribute::PRIVILEGE_TO_DELETE;
use simfed_federation::schema::Order;
use simfed_federation::world::World;

use crate::hla::messages::{
    AttributeHandle, Call, FederateHandle, InteractionClassHandle, LogicalTime, ObjectClassHandle, ObjectHandle,
    OrderType,
};
use crate::hla::rti::routing::{Body, Message, Stamp};
use crate::hla::rti::{Execution, Request, Result};

impl From<Order> for OrderType {
    fn from(order: Order) -> Self {
        match order {
            Order::Receive => Self::Receive,
            Order::Timestamp => Self::Timestamp,
        }
    }
}

impl Execution {
    /// Whether an attribute's owner prefers timestamp order.
    fn is_ordered(&self, world: &World, owner: FederateHandle, object: ObjectHandle, handle: AttributeHandle) -> bool {
        let order = self.instances.by_handle.get(&object).and_then(|instance| {
            let attribute = self.handles.member(world.schema().class(instance.known_class(owner)?)?, handle.0)?;
            Some(instance.order.get(&handle).copied().unwrap_or(attribute.order.into()))
        });
        order == Some(OrderType::Timestamp)
    }

    /// Takes the attributes that go in receive order out of an update that is sent in timestamp order.
    #[inline]
    pub fn split_by_order(&self, world: &World, message: &mut Message) -> Option<Message> {
        let stamp = message.stamp.filter(|stamp| stamp.sent_order == OrderType::Timestamp)?;
        let Body::Reflect { object, values } = &mut message.body else { return None };
        let (object, producer) = (*object, message.producer);
        let is_ordered = |pair: &(AttributeHandle, &[u8])| self.is_ordered(world, producer, object, pair.0);
        if values.iter().all(|pair| is_ordered(&pair)) {
            return None;
        }
        let rest = Body::Reflect { object, values: values.iter().filter(|pair| !is_ordered(pair)).collect() };
        *values = values.iter().filter(is_ordered).collect();
        let stamp = Some(Stamp { sent_order: OrderType::Receive, retraction: None, ..stamp });
        Some(Message { stamp, ..message.with(rest) })
    }

    /// Gives an attribute that a federate has come to own the order that is its default.
    pub fn reset_order(&mut self, object: ObjectHandle, owner: FederateHandle, attributes: &[AttributeHandle]) {
        let (instance, defaults) = (self.instances.get_mut(object), &self.federates[&owner].declared.attribute_order);
        let Some(class) = instance.known_class(owner) else { return };
        instance.order.retain(|attribute, _| !attributes.contains(attribute));
        instance.order.extend(attributes.iter().filter_map(|&it| Some((it, *defaults.get(&(class, it))?))));
    }
}

impl Request<'_> {
    /// Whether a call asks for timestamp order. A handle that is not valid is refused by the call itself.
    #[inline]
    pub fn asks_for_order(&self, call: &Call) -> bool {
        let is_ordered = |object, attribute| self.execution.is_ordered(self.world, self.me, object, attribute);
        match call {
            Call::UpdateAttributeValuesWithTime { object, values, .. } => {
                values.iter().any(|(attribute, _)| is_ordered(*object, attribute))
            }
            Call::SendInteractionWithTime { class, .. }
            | Call::SendDirectedInteractionWithTime { class, .. }
            | Call::SendInteractionWithRegionsAndTime { class, .. } => {
                self.interaction_order(*class) == Some(OrderType::Timestamp)
            }
            Call::DeleteObjectInstanceWithTime { object, .. } => {
                is_ordered(*object, self.execution.handles.attribute(PRIVILEGE_TO_DELETE))
            }
            _ => false,
        }
    }

    fn interaction_order(&self, class: InteractionClassHandle) -> Option<OrderType> {
        let class = self.interaction_class(class).ok()?;
        Some(self.federate().declared.interaction_order.get(&class.id).copied().unwrap_or(class.order.into()))
    }

    /// The stamp of the message that the caller sends at a logical time.
    pub fn stamp(&mut self, time: LogicalTime) -> Result<Stamp> {
        let time = self.execution.time_type.time(time)?;
        let retraction = if self.is_ordered { self.execution.timeline.stamp(self.me, time)? } else { None };
        let sent_order = if retraction.is_some() { OrderType::Timestamp } else { OrderType::Receive };
        Ok(Stamp { time: LogicalTime(time), sent_order, retraction })
    }

    pub(super) fn change_attribute_order(
        &mut self,
        object: ObjectHandle,
        attributes: &[AttributeHandle],
        order: OrderType,
    ) -> Result<()> {
        self.owned(object, attributes)?;
        self.execution.instances.get_mut(object).order.extend(attributes.iter().map(|&it| (it, order)));
        Ok(())
    }

    pub(super) fn change_default_order(
        &mut self,
        class: ObjectClassHandle,
        attributes: &[AttributeHandle],
        order: OrderType,
    ) -> Result<()> {
        let class = self.class_with(class, attributes)?;
        self.federate_mut().declared.attribute_order.extend(attributes.iter().map(|&it| ((class, it), order)));
        Ok(())
    }

    pub(super) fn change_interaction_order(&mut self, class: InteractionClassHandle, order: OrderType) -> Result<()> {
        let class = self.interaction_class(class)?;
        let id = class.id;
        require!(self.federate().may_send(id), InteractionClassNotPublished, "{} is not published", class.name);
        self.federate_mut().declared.interaction_order.insert(id, order);
        Ok(())
    }
}
