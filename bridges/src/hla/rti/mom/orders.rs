//! The MOM's interactions to the RTI. Those that adjust a federate or act for it become calls in its name.

use std::time::Duration;

use simfed_federation::schema::ClassId;

use super::encoding::{BAD_PARAMETER, Given, number, text};
use super::requests::unknown;
use crate::hla::Exception;
use crate::hla::messages::{
    AttributeHandle, Call, FederateHandle, InteractionClassHandle, Interval, LogicalTime, ObjectClassHandle,
    ObjectHandle, OrderType, ParameterValues, ResignAction, Tag, TransportationHandle,
};
use crate::hla::rti::{Request, Result, transportation};

type SetSwitch = fn(bool) -> Call;

const SWITCHES: [(&str, SetSwitch); 8] = [
    ("HLAconveyRegionDesignatorSets", |value| Call::SetConveyRegionDesignatorSetsSwitch { value }),
    ("HLAobjectClassRelevanceAdvisory", |value| Call::SetObjectClassRelevanceAdvisorySwitch { value }),
    ("HLAattributeRelevanceAdvisory", |value| Call::SetAttributeRelevanceAdvisorySwitch { value }),
    ("HLAattributeScopeAdvisory", |value| Call::SetAttributeScopeAdvisorySwitch { value }),
    ("HLAinteractionRelevanceAdvisory", |value| Call::SetInteractionRelevanceAdvisorySwitch { value }),
    ("HLAsendServiceReportsToFile", |value| Call::SetSendServiceReportsToFileSwitch { value }),
    ("HLAserviceReporting", |value| Call::SetServiceReportingSwitch { value }),
    ("HLAexceptionReporting", |value| Call::SetExceptionReportingSwitch { value }),
];

impl Request<'_> {
    /// What goes wrong is reported, and is no exception of the call that sent the interaction.
    pub fn obey(&mut self, class: ClassId, values: &ParameterValues) {
        let Some(name) = self.world.schema().class(class).map(|class| class.name.clone()) else { return };
        let given = Given::new(&self.execution.handles, values);
        let target = given.handle("HLAfederate").map(FederateHandle).and_then(|it| {
            let missing = || Exception::new(BAD_PARAMETER, format!("no joined federate has the handle {}", it.0));
            self.execution.federates.contains_key(&it).then_some(it).ok_or_else(missing)
        });
        let about = target.clone().unwrap_or(self.me);
        let outcome = match name.split('.').skip(2).collect::<Vec<_>>()[..] {
            ["HLAfederation", "HLArequest", request, ..] => {
                self.execution.answer_about_federation(self.world, request, &given)
            }
            ["HLAfederation", "HLAadjust", "HLAsetSwitches", ..] => given.flag("HLAautoProvide").map(|is_on| {
                self.execution.fom.set_switch("autoProvide", is_on);
                self.execution.report_federation(self.world, &["HLAautoProvide"]);
            }),
            ["HLAfederate", "HLArequest", request, ..] => {
                target.and_then(|it| self.execution.answer_about(self.world, it, request, &given))
            }
            ["HLAfederate", "HLAadjust" | "HLAservice", order, ..] => {
                target.and_then(|it| self.order(it, order, &given))
            }
            _ => Ok(()),
        };
        if let Err(exception) = outcome {
            let parameters = vec![
                ("HLAservice", text(&name)),
                ("HLAexception", text(&exception.to_string())),
                ("HLAparameterError", number(exception.name == BAD_PARAMETER)),
            ];
            self.execution.report_on(self.world, about, None, ("HLAreportMOMexception", parameters));
        }
    }

    fn act_for(&mut self, federate: FederateHandle, call: Call) -> Result<()> {
        Request::new(self.execution, self.world, federate, self.now).answer(call).map(drop)
    }

    fn order(&mut self, target: FederateHandle, name: &str, given: &Given) -> Result<()> {
        match name {
            "HLAsetTiming" => {
                let period = Duration::from_secs(given.number("HLAreportPeriod")?.into());
                let due = self.now + period;
                self.execution.federate_mut(target).reporting = (!period.is_zero()).then_some((period, due));
                self.execution.next_report = self.execution.next_report.min(due);
            }
            "HLAsetSwitches" => {
                let switches = SWITCHES.into_iter().filter(|(name, _)| given.has(name));
                let mut calls: Vec<_> = switches.map(|(name, set)| given.flag(name).map(set)).collect::<Result<_>>()?;
                if given.has("HLAautomaticResignAction") {
                    calls.push(Call::SetAutomaticResignDirective { value: action(given, "HLAautomaticResignAction")? });
                }
                calls.into_iter().try_for_each(|call| self.act_for(target, call))?;
            }
            "HLAmodifyAttributeState" => self.modify_state(target, given)?,
            "HLAresignFederationExecution" => {
                self.execution.dismissal = Some((target, action(given, "HLAresignAction")?));
            }
            _ => self.act_for(target, call(name, given)?)?,
        }
        Ok(())
    }

    /// Only an attribute that a federate of ours owns, or nobody, can be handed over.
    fn modify_state(&mut self, target: FederateHandle, given: &Given) -> Result<()> {
        let (object, attribute) =
            (ObjectHandle(given.handle("HLAobjectInstance")?), AttributeHandle(given.handle("HLAattribute")?));
        let (attributes, tag) = (vec![attribute], Tag::new());
        let divest = Call::UnconditionalAttributeOwnershipDivestiture {
            object,
            attributes: attributes.clone(),
            tag: tag.clone(),
        };
        if !given.flag("HLAattributeState")? {
            return self.act_for(target, divest);
        }
        let (execution, instance) = (&*self.execution, self.execution.instances.by_handle.get(&object));
        let class = instance.and_then(|instance| instance.known_class(target));
        let can_own = class.is_some_and(|class| execution.federates[&target].publishes(class, attribute));
        let held = instance.and_then(|instance| instance.object(self.world)).filter(|_| can_own);
        let owner =
            execution.federates.values().find(|it| held.is_some_and(|held| execution.owns(it, held, attribute)));
        match owner.map(|owner| owner.handle) {
            Some(owner) if owner == target => return Ok(()),
            Some(owner) => self.act_for(owner, divest)?,
            None => {}
        }
        self.act_for(target, Call::AttributeOwnershipAcquisitionIfAvailable { object, attributes, tag })
    }
}

fn action(given: &Given, name: &str) -> Result<ResignAction> {
    use ResignAction::*;
    let actions = [
        UnconditionallyDivestAttributes,
        DeleteObjects,
        CancelPendingOwnershipAcquisitions,
        DeleteObjectsThenDivest,
        CancelThenDeleteThenDivest,
        NoAction,
    ];
    given.choice(name, 1, &actions)
}

fn way(given: &Given) -> Result<TransportationHandle> {
    let name = given.text("HLAtransportation")?;
    let found = transportation::NAMES.into_iter().find(|(_, it)| *it == name).map(|(way, _)| way);
    found.ok_or_else(|| Exception::new(BAD_PARAMETER, "HLAtransportation is not HLAreliable or HLAbestEffort"))
}

/// The call that an interaction stands for.
#[rustfmt::skip]
fn call(name: &str, given: &Given) -> Result<Call> {
    use Call::*;
    let class = || given.handle("HLAobjectClass").map(ObjectClassHandle);
    let interaction = || given.handle("HLAinteractionClass").map(InteractionClassHandle);
    let object = || given.handle("HLAobjectInstance").map(ObjectHandle);
    let attributes = || given.handles("HLAattributeList").map(|list| list.into_iter().map(AttributeHandle).collect());
    let time = || given.time("HLAtimeStamp").map(LogicalTime);
    let lookahead = || given.time("HLAlookahead").map(Interval);
    let order = || given.choice("HLAsendOrder", 0, &[OrderType::Receive, OrderType::Timestamp]);
    let tag = || if given.has("HLAtag") { given.bytes("HLAtag").map(Tag::from_vec) } else { Ok(Tag::new()) };
    Ok(match name.trim_start_matches("HLA") {
        "setServiceReporting" => SetServiceReportingSwitch { value: given.flag("HLAreportingState")? },
        "setExceptionReporting" => SetExceptionReportingSwitch { value: given.flag("HLAreportingState")? },
        "synchronizationPointAchieved" =>
            SynchronizationPointAchieved { label: given.text("HLAlabel")?, successfully: true },
        "federateSaveBegun" => FederateSaveBegun,
        "federateSaveComplete" if given.flag("HLAsuccessIndicator")? => FederateSaveComplete,
        "federateSaveComplete" => FederateSaveNotComplete,
        "federateRestoreComplete" if given.flag("HLAsuccessIndicator")? => FederateRestoreComplete,
        "federateRestoreComplete" => FederateRestoreNotComplete,
        "publishObjectClassAttributes" => PublishObjectClassAttributes { class: class()?, attributes: attributes()? },
        "unpublishObjectClassAttributes" =>
            UnpublishObjectClassAttributes { class: class()?, attributes: attributes()? },
        "publishInteractionClass" => PublishInteractionClass { class: interaction()? },
        "unpublishInteractionClass" => UnpublishInteractionClass { class: interaction()? },
        "subscribeObjectClassAttributes" if given.flag("HLAactive")? =>
            SubscribeObjectClassAttributes { class: class()?, attributes: attributes()? },
        "subscribeObjectClassAttributes" =>
            SubscribeObjectClassAttributesPassively { class: class()?, attributes: attributes()? },
        "unsubscribeObjectClassAttributes" =>
            UnsubscribeObjectClassAttributes { class: class()?, attributes: attributes()? },
        "subscribeInteractionClass" if given.flag("HLAactive")? => SubscribeInteractionClass { class: interaction()? },
        "subscribeInteractionClass" => SubscribeInteractionClassPassively { class: interaction()? },
        "unsubscribeInteractionClass" => UnsubscribeInteractionClass { class: interaction()? },
        "deleteObjectInstance" if given.has("HLAtimeStamp") =>
            DeleteObjectInstanceWithTime { object: object()?, tag: tag()?, time: time()? },
        "deleteObjectInstance" => DeleteObjectInstance { object: object()?, tag: tag()? },
        "localDeleteObjectInstance" => LocalDeleteObjectInstance { object: object()? },
        "requestAttributeTransportationTypeChange" => RequestAttributeTransportationTypeChange {
            object: object()?, attributes: attributes()?, transportation: way(given)?,
        },
        "requestInteractionTransportationTypeChange" =>
            RequestInteractionTransportationTypeChange { class: interaction()?, transportation: way(given)? },
        "unconditionalAttributeOwnershipDivestiture" =>
            UnconditionalAttributeOwnershipDivestiture { object: object()?, attributes: attributes()?, tag: tag()? },
        "enableTimeRegulation" => EnableTimeRegulation { lookahead: lookahead()? },
        "disableTimeRegulation" => DisableTimeRegulation,
        "enableTimeConstrained" => EnableTimeConstrained,
        "disableTimeConstrained" => DisableTimeConstrained,
        "timeAdvanceRequest" => TimeAdvanceRequest { time: time()? },
        "timeAdvanceRequestAvailable" => TimeAdvanceRequestAvailable { time: time()? },
        "nextMessageRequest" => NextMessageRequest { time: time()? },
        "nextMessageRequestAvailable" => NextMessageRequestAvailable { time: time()? },
        "flushQueueRequest" => FlushQueueRequest { time: time()? },
        "enableAsynchronousDelivery" => EnableAsynchronousDelivery,
        "disableAsynchronousDelivery" => DisableAsynchronousDelivery,
        "modifyLookahead" => ModifyLookahead { lookahead: lookahead()? },
        "changeAttributeOrderType" =>
            ChangeAttributeOrderType { object: object()?, attributes: attributes()?, order: order()? },
        "changeInteractionOrderType" => ChangeInteractionOrderType { class: interaction()?, order: order()? },
        _ => return Err(unknown(name)),
    })
}
