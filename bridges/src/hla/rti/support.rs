//! Support services: names and handles, and the switches.

use simfed_federation::schema::{Class, ClassKind};
use simfed_federation::world::Owner;

use super::discovery::Subject;
use super::federate::Switches;
use super::handles::{RTI, lineage};
use super::objects::distinct;
use super::{Request, Result, not_implemented, transportation};
use crate::hla::messages::{
    Call, DimensionHandle, FederateHandle, InteractionClassHandle, ObjectClassHandle, ObjectHandle, OrderType, Response,
};

const ORDERS: [(OrderType, &str); 2] = [(OrderType::Receive, "Receive"), (OrderType::Timestamp, "TimeStamp")];

impl Request<'_> {
    pub fn support_call(&mut self, call: Call) -> Result {
        if call.number() >= Call::GetObjectClassRelevanceAdvisorySwitch.number() {
            return self.switch_call(call);
        }
        let (schema, execution) = (self.world.schema(), &*self.execution);
        let handles = &execution.handles;
        let not_found = |what: &str, name: &str| exception!(NameNotFound, "there is no {what} named {name:?}");
        Ok(match call {
            Call::GetFederateHandle { name } => {
                Response::Federate(execution.federate_named(&name).ok_or_else(|| not_found("federate", &name))?.handle)
            }
            Call::GetFederateName { federate } => Response::Name(self.federate_name(federate)?),
            Call::GetObjectClassHandle { name } => {
                let class = schema.object_class(&name).ok_or_else(|| not_found("object class", &name))?;
                Response::ObjectClass(handles.object_class(class.id))
            }
            Call::GetObjectClassName { class } => Response::Name(self.valid_object_class(class)?.name.clone()),
            Call::GetKnownObjectClassHandle { object } => {
                Response::ObjectClass(handles.object_class(self.known(object)?.1.id))
            }
            Call::GetObjectInstanceHandle { name } => Response::Object(self.object_named(&name)?),
            Call::GetObjectInstanceName { object } => Response::Name(self.known(object)?.0.name.clone()),
            Call::GetAttributeHandle { class, name } => {
                let attribute = self.valid_object_class(class)?.attribute(&name);
                Response::Attribute(
                    handles.attribute(attribute.ok_or_else(|| not_found("attribute of the class", &name))?.id),
                )
            }
            Call::GetAttributeName { class, attribute } => {
                let class = self.valid_object_class(class)?;
                require!(
                    handles.member_id(attribute.0).is_some(),
                    InvalidAttributeHandle,
                    "no attribute has the handle {}",
                    attribute.0
                );
                Response::Name(handles.defined(class, attribute)?.name.clone())
            }
            Call::GetUpdateRateValue { rate } => Response::Rate(execution.fom.hertz(execution.fom.rate_named(&rate)?)),
            Call::GetUpdateRateValueForAttribute { object, attribute } => {
                let subscription = self.federate().subscription(self.known_with(object, &[attribute])?.1.id, attribute);
                Response::Rate(execution.fom.hertz(subscription.and_then(|it| it.rate)))
            }
            Call::GetInteractionClassHandle { name } => {
                let class = schema.interaction_class(&name).ok_or_else(|| not_found("interaction class", &name))?;
                Response::InteractionClass(handles.interaction_class(class.id))
            }
            Call::GetInteractionClassName { class } => {
                Response::Name(self.valid_interaction_class(class)?.name.clone())
            }
            Call::GetParameterHandle { class, name } => {
                let parameter = self.valid_interaction_class(class)?.attribute(&name);
                Response::Parameter(
                    handles.parameter(parameter.ok_or_else(|| not_found("parameter of the class", &name))?.id),
                )
            }
            Call::GetParameterName { class, parameter } => {
                let (class, number) = (self.valid_interaction_class(class)?, parameter.0);
                require!(
                    handles.member_id(number).is_some(),
                    InvalidParameterHandle,
                    "no parameter has the handle {number}"
                );
                let undefined = || {
                    exception!(
                        InteractionParameterNotDefined,
                        "{} has no parameter with the handle {number}",
                        class.name
                    )
                };
                Response::Name(handles.member(class, number).ok_or_else(undefined)?.name.clone())
            }
            Call::GetOrderType { name } => {
                let order = ORDERS.into_iter().find(|(_, it)| it.eq_ignore_ascii_case(&name));
                Response::Order(
                    order.ok_or_else(|| exception!(InvalidOrderName, "{name:?} is not Receive or TimeStamp"))?.0,
                )
            }
            Call::GetOrderName { order } => Response::Name(ORDERS[order as usize].1.into()),
            Call::GetTransportationTypeHandle { name } => {
                let found = transportation::NAMES.into_iter().find(|(_, it)| *it == name);
                let invalid = || exception!(InvalidTransportationName, "{name:?} is not HLAreliable or HLAbestEffort");
                Response::Transportation(found.ok_or_else(invalid)?.0)
            }
            Call::GetTransportationTypeName { transportation } => {
                Response::Name(transportation::name_of(transportation)?.into())
            }
            Call::GetAvailableDimensionsForObjectClass { class } => {
                Response::Dimensions(self.dimensions_of(self.valid_object_class(class)?))
            }
            Call::GetAvailableDimensionsForInteractionClass { class } => {
                Response::Dimensions(self.dimensions_of(self.valid_interaction_class(class)?))
            }
            Call::GetDimensionHandle { name } => {
                Response::Dimension(handles.dimension(&name).ok_or_else(|| not_found("dimension", &name))?)
            }
            Call::GetDimensionName { dimension } => Response::Name(handles.dimension_name(dimension)?.clone()),
            Call::GetDimensionUpperBound { dimension } => Response::Number(self.upper_bound(dimension)?),
            Call::NormalizeServiceGroup { group } => Response::Number(group as u32),
            Call::NormalizeFederateHandle { federate } => {
                require!(
                    self.was_given_out(federate),
                    InvalidFederateHandle,
                    "no federate has had the handle {}",
                    federate.0
                );
                Response::Number(federate.0 as u32)
            }
            Call::NormalizeObjectClassHandle { class } => {
                self.valid_object_class(class).map(|_| Response::Number(class.0 as u32))?
            }
            Call::NormalizeInteractionClassHandle { class } => {
                self.valid_interaction_class(class).map(|_| Response::Number(class.0 as u32))?
            }
            Call::NormalizeObjectInstanceHandle { object } => {
                let exists = execution.instances.by_handle.contains_key(&object);
                require!(exists, InvalidObjectInstanceHandle, "no object has the handle {}", object.0);
                Response::Number(object.0 as u32)
            }
            other => return Err(not_implemented(&other)),
        })
    }

    fn switch_call(&mut self, call: Call) -> Result {
        let (switches, fom) = (self.federate().switches, &self.execution.fom);
        Ok(Response::Bool(match call {
            Call::GetObjectClassRelevanceAdvisorySwitch => switches.class_relevance,
            Call::GetAttributeRelevanceAdvisorySwitch => switches.attribute_relevance,
            Call::GetAttributeScopeAdvisorySwitch => switches.attribute_scope,
            Call::GetInteractionRelevanceAdvisorySwitch => switches.interaction_relevance,
            Call::GetConveyRegionDesignatorSetsSwitch => switches.convey_regions,
            Call::GetAutomaticResignDirective => return Ok(Response::ResignAction(switches.automatic_resign)),
            Call::GetServiceReportingSwitch => switches.service_reporting,
            Call::GetExceptionReportingSwitch => switches.exception_reporting,
            Call::GetSendServiceReportsToFileSwitch => switches.reports_to_file,
            Call::GetAutoProvideSwitch => fom.switch("autoProvide"),
            // These say how this RTI works, whatever a FOM asks for.
            Call::GetAdvisoriesUseKnownClassSwitch => true,
            Call::GetDelaySubscriptionEvaluationSwitch
            | Call::GetAllowRelaxedDDMSwitch
            | Call::GetNonRegulatedGrantSwitch => false,
            other => return self.set_switch(switches, other),
        }))
    }

    fn set_switch(&mut self, mut switches: Switches, call: Call) -> Result {
        match call {
            Call::SetObjectClassRelevanceAdvisorySwitch { value } => switches.class_relevance = value,
            Call::SetAttributeRelevanceAdvisorySwitch { value } => switches.attribute_relevance = value,
            Call::SetAttributeScopeAdvisorySwitch { value } => switches.attribute_scope = value,
            Call::SetInteractionRelevanceAdvisorySwitch { value } => switches.interaction_relevance = value,
            Call::SetConveyRegionDesignatorSetsSwitch { value } => switches.convey_regions = value,
            Call::SetAutomaticResignDirective { value } => switches.automatic_resign = value,
            Call::SetServiceReportingSwitch { value } => {
                let is_free = !value || !self.federate().hears_service_reports();
                require!(is_free, ReportServiceInvocationsAreSubscribed, "the federate would hear of its own hearing");
                switches.service_reporting = value;
            }
            Call::SetExceptionReportingSwitch { value } => switches.exception_reporting = value,
            Call::SetSendServiceReportsToFileSwitch { value } => {
                let has_file = !value || self.execution.report_lines.is_some();
                require!(has_file, RTIinternalError, "the gateway's [hla] table has no `report_file`");
                switches.reports_to_file = value;
            }
            other => return Err(not_implemented(&other)),
        }
        self.federate_mut().switches = switches;
        self.execution.advise_all(self.world);
        Ok(Response::Done)
    }

    fn valid_object_class(&self, handle: ObjectClassHandle) -> Result<&Class> {
        self.object_class(handle).map_err(|error| exception!(InvalidObjectClassHandle, "{}", error.details))
    }

    fn valid_interaction_class(&self, handle: InteractionClassHandle) -> Result<&Class> {
        self.interaction_class(handle).map_err(|error| exception!(InvalidInteractionClassHandle, "{}", error.details))
    }

    pub fn was_given_out(&self, federate: FederateHandle) -> bool {
        federate.0 <= self.execution.last_federate || self.execution.handles.outsider_with(federate).is_some()
    }

    fn federate_name(&self, handle: FederateHandle) -> Result<String> {
        require!(self.was_given_out(handle), InvalidFederateHandle, "no federate has had the handle {}", handle.0);
        if let Some(owner) = self.execution.handles.outsider_with(handle) {
            let local = self.world.federates().find(|(id, _)| Owner::Federate(*id) == owner);
            return Ok(local.map_or_else(|| owner.to_string(), |(_, name)| name.to_owned()));
        }
        match self.execution.federates.get(&handle) {
            Some(federate) => Ok(federate.name.clone()),
            None if handle == RTI => Ok("HLArti".into()),
            None => Err(exception!(FederateHandleNotKnown, "the federate with the handle {} has resigned", handle.0)),
        }
    }

    fn object_named(&self, name: &str) -> Result<ObjectHandle> {
        let subject = match self.world.object_named(name) {
            Some(object) => Some(Subject::Object(object.id())),
            None => self.execution.management_objects().find(|subject| subject.management_name() == name),
        };
        let handle = subject.and_then(|subject| self.execution.instances.handle_of(subject));
        let known = handle.filter(|&handle| self.known(handle).is_ok());
        known.ok_or_else(|| exception!(ObjectInstanceNotKnown, "the federate knows no object named {name:?}"))
    }

    /// HLA 4 gives dimensions to object classes, and HLA Evolved to their attributes.
    pub fn dimensions_of(&self, class: &Class) -> Vec<DimensionHandle> {
        let of_attributes =
            class.attributes().filter(|_| class.kind == ClassKind::Object).flat_map(|it| &it.dimensions);
        let names = lineage(self.world.schema(), class.id).flat_map(|class| &class.dimensions).chain(of_attributes);
        distinct(names.filter_map(|name| self.execution.handles.dimension(name)).collect())
    }

    /// A dimension that states no bound has the highest that a range can reach.
    pub fn upper_bound(&self, dimension: DimensionHandle) -> Result<u32> {
        let name = self.execution.handles.dimension_name(dimension)?;
        let dimension = self.world.schema().definitions().dimensions.iter().find(|it| it.name == *name);
        Ok(dimension.and_then(|it| it.upper_bound?.try_into().ok()).unwrap_or(u32::MAX))
    }
}
