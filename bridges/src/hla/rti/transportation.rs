//! Object management: whether attributes and interactions travel reliably. A change takes effect at once.

use simfed_federation::schema::{Attribute, AttributeId, Class, Transportation};

use super::discovery::Instance;
use super::federate::Federate;
use super::{Execution, Request, Result, not_implemented};
use crate::hla::messages::{
    AttributeHandle, Call, Callback, FederateHandle, ObjectHandle, Response, TransportationHandle,
};

pub(super) const NAMES: [(TransportationHandle, &str); 2] =
    [(TransportationHandle::RELIABLE, "HLAreliable"), (TransportationHandle::BEST_EFFORT, "HLAbestEffort")];

impl From<Transportation> for TransportationHandle {
    #[inline]
    fn from(transportation: Transportation) -> Self {
        match transportation {
            Transportation::Reliable => Self::RELIABLE,
            Transportation::BestEffort => Self::BEST_EFFORT,
        }
    }
}

pub(super) fn name_of(handle: TransportationHandle) -> Result<&'static str> {
    let name = NAMES.into_iter().find(|(it, _)| *it == handle).map(|(_, name)| name);
    name.ok_or_else(|| exception!(InvalidTransportationTypeHandle, "no transportation has the handle {}", handle.0))
}

impl Instance {
    #[inline]
    pub fn transportation_of(&self, handle: AttributeHandle, attribute: &Attribute) -> TransportationHandle {
        self.transportation.get(&handle).copied().unwrap_or(attribute.transportation.into())
    }
}

impl Federate {
    pub fn transportation_of(&self, class: &Class) -> TransportationHandle {
        self.declared.interaction_transportation.get(&class.id).copied().unwrap_or(class.transportation.into())
    }
}

impl Execution {
    /// Gives attributes that a federate has come to own the transportation and the order that are its defaults.
    pub fn reset_transportation(&mut self, object: ObjectHandle, owner: FederateHandle, attributes: &[AttributeId]) {
        self.reset_order(object, owner, &self.handles.attributes(attributes.iter().copied()));
        let (instance, defaults) =
            (self.instances.get_mut(object), &self.federates[&owner].declared.attribute_transportation);
        let Some(class) = instance.known_class(owner) else { return };
        for attribute in self.handles.attributes(attributes.iter().copied()) {
            match defaults.get(&(class, attribute)) {
                Some(&transportation) => instance.transportation.insert(attribute, transportation),
                None => instance.transportation.remove(&attribute),
            };
        }
    }
}

impl Request<'_> {
    pub fn transportation_call(&mut self, call: Call) -> Result {
        match call {
            Call::RequestAttributeTransportationTypeChange { object, attributes, transportation } => {
                self.owned(object, &attributes)?;
                name_of(transportation)?;
                let chosen = &mut self.execution.instances.get_mut(object).transportation;
                chosen.extend(attributes.iter().map(|&attribute| (attribute, transportation)));
                self.reply(Callback::ConfirmAttributeTransportationTypeChange { object, attributes, transportation });
            }
            Call::ChangeDefaultAttributeTransportationType { class, attributes, transportation } => {
                let class = self.class_with(class, &attributes)?;
                name_of(transportation)?;
                let defaults = &mut self.federate_mut().declared.attribute_transportation;
                defaults.extend(attributes.into_iter().map(|attribute| ((class, attribute), transportation)));
            }
            Call::QueryAttributeTransportationType { object, attribute } => {
                let (instance, class) = self.known(object)?;
                let transportation =
                    instance.transportation_of(attribute, self.execution.handles.defined(class, attribute)?);
                self.reply(Callback::ReportAttributeTransportationType { object, attribute, transportation });
            }
            Call::RequestInteractionTransportationTypeChange { class, transportation } => {
                let Class { id, name, .. } = self.interaction_class(class)?;
                let id = *id;
                require!(self.federate().may_send(id), InteractionClassNotPublished, "{name} is not published");
                name_of(transportation)?;
                self.federate_mut().declared.interaction_transportation.insert(id, transportation);
                self.reply(Callback::ConfirmInteractionTransportationTypeChange { class, transportation });
            }
            Call::QueryInteractionTransportationType { federate, class } => {
                let defined = self.interaction_class(class)?;
                let sender = self.execution.federates.get(&federate);
                let transportation = sender.map_or(defined.transportation.into(), |it| it.transportation_of(defined));
                self.reply(Callback::ReportInteractionTransportationType { federate, class, transportation });
            }
            other => return Err(not_implemented(&other)),
        }
        Ok(Response::Done)
    }
}
