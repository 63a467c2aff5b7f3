//! Object management: sending interactions, to all or directed at an object.

use simfed_federation::rpr::attribute::PRIVILEGE_TO_DELETE;
use simfed_federation::schema::{AttributeId, ClassId};
use simfed_federation::world::{FederateId, Object, Owner};
use smallvec::SmallVec;

use super::federate::Tally;
use super::handles::lineage;
use super::mom;
use super::routing::{Body, Message};
use super::{Request, Result, not_implemented};
use crate::hla::messages::{
    Call, InteractionClassHandle, ObjectHandle, ParameterHandle, ParameterValues, Response, Tag,
};

impl Request<'_> {
    pub fn interaction_call(&mut self, call: Call) -> Result {
        let (class, target, values, tag, time) = match call {
            Call::SendInteraction { class, values, tag } => (class, None, values, tag, None),
            Call::SendInteractionWithTime { class, values, tag, time } => (class, None, values, tag, Some(time)),
            Call::SendDirectedInteraction { class, object, values, tag } => (class, Some(object), values, tag, None),
            Call::SendDirectedInteractionWithTime { class, object, values, tag, time } => {
                (class, Some(object), values, tag, Some(time))
            }
            other => return Err(not_implemented(&other)),
        };
        let message = self.interaction(class, target, values, tag)?;
        let stamp = time.map(|time| self.stamp(time)).transpose()?;
        self.send(Message { stamp, ..message })?;
        Ok(stamp.map_or(Response::Done, |stamp| Response::Retraction(stamp.retraction.into())))
    }

    /// The message for an interaction that the caller may send.
    pub fn interaction(
        &self,
        class: InteractionClassHandle,
        target: Option<ObjectHandle>,
        values: ParameterValues,
        tag: Tag,
    ) -> Result<Message> {
        let (class, me) = (self.interaction_class(class)?, self.federate());
        let is_published = match target {
            None => me.declared.published_interactions.contains(&class.id),
            Some(target) => lineage(self.world.schema(), self.known(target)?.1.id)
                .any(|known| me.declared.published_directed.contains(&(known.id, class.id))),
        };
        let how = if target.is_some() { " as directed at this object's class" } else { "" };
        require!(is_published, InteractionClassNotPublished, "{} is not published{how}", class.name);
        for (handle, _) in values.iter() {
            let is_defined = self.execution.handles.member(class, handle.0).is_some();
            require!(
                is_defined,
                InteractionParameterNotDefined,
                "{} has no parameter with the handle {}",
                class.name,
                handle.0
            );
        }
        let message = Message::new(Body::Receive { class: class.id, target, values }, tag, self.me);
        Ok(Message { transportation: me.transportation_of(class), ..message })
    }

    /// Sends an interaction to our federates, and through the world to everyone else.
    pub fn send(&mut self, message: Message) -> Result<()> {
        let Body::Receive { class, target, ref values } = message.body else { return Ok(()) };
        let order = self.world.schema().is_a(class, mom::MANAGER).then(|| values.clone());
        match target.map(|target| self.outside_keeper(target)) {
            // The MOM is about this gateway alone.
            _ if order.is_some() => {}
            Some(None) => {}
            to => self.send_outside(class, values, &message.tag, to.flatten())?,
        }
        let counts = &mut self.federate_mut().counts;
        counts.interactions_sent += 1;
        counts.add(Tally::Sent(message.transportation), class);
        self.execution.route(self.world, message, None);
        if let Some(values) = order {
            self.obey(class, &values);
        }
        Ok(())
    }

    /// The world has no interactions that are directed at an object, so outside HLA one goes to the object's owner.
    fn outside_keeper(&self, target: ObjectHandle) -> Option<FederateId> {
        let object: &Object = self.execution.instances.by_handle[&target].object(self.world)?;
        match object.owner(PRIVILEGE_TO_DELETE) {
            Owner::Federate(id) if self.execution.federate_with_id(id).is_none() => Some(id),
            _ => None,
        }
    }

    fn send_outside(
        &mut self,
        class: ClassId,
        values: &ParameterValues,
        tag: &[u8],
        to: Option<FederateId>,
    ) -> Result<()> {
        let (member, exercise, now) = (self.member, self.execution.exercise, self.now);
        let time = self.federate_mut().time_of(tag, now);
        let with_id =
            |(handle, value): (ParameterHandle, _)| Some((self.execution.handles.member_id(handle.0)?, value));
        let parameters: SmallVec<[(AttributeId, &[u8]); 16]> = values.iter().filter_map(with_id).collect();
        self.world.tagged(tag, |world| world.interact(member, class, exercise, &parameters, to, time))?;
        self.execution.pass_over(self.world);
        Ok(())
    }
}
