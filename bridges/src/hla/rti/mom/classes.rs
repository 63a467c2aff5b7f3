//! The classes and data types of the standard MIM of 2010, with the switches that HLA 4 adds to `HLAsetSwitches`.

use simfed_federation::rpr::class::INTERACTION_ROOT;
use simfed_federation::schema::{
    ArrayEncoding, AttributeDefinition, ClassDefinition, ClassId, DataType, Dimension, Enumerator, Extent, Module,
    NO_TYPE, Schema, TypeKind,
};

use super::{FEDERATE, FEDERATION, OF_FEDERATE, OF_FEDERATION};

/// The class above all of the MOM's interactions.
pub const MANAGER: ClassId = INTERACTION_ROOT.child("HLAmanager");
pub const FEDERATE_REPORT: ClassId = MANAGER.child("HLAfederate").child("HLAreport");
pub const FEDERATION_REPORT: ClassId = MANAGER.child("HLAfederation").child("HLAreport");
pub const SERVICE_REPORT: ClassId = FEDERATE_REPORT.child("HLAreportServiceInvocation");

/// Parents below `HLAmanager`, each with its subclasses and their parameters. Every name lacks its prefix `HLA`.
const INTERACTIONS: [(&str, &str); 8] = [
    ("", "federate federate"),
    (
        "federate.adjust",
        "setTiming reportPeriod, modifyAttributeState objectInstance attribute attributeState,
        setServiceReporting reportingState, setExceptionReporting reportingState,
        setSwitches conveyRegionDesignatorSets conveyProducingFederate objectClassRelevanceAdvisory
            attributeRelevanceAdvisory attributeScopeAdvisory interactionRelevanceAdvisory serviceReporting
            exceptionReporting sendServiceReportsToFile automaticResignAction",
    ),
    (
        "federate.request",
        "requestPublications, requestSubscriptions, requestObjectInstancesThatCanBeDeleted,
        requestObjectInstancesUpdated, requestObjectInstancesReflected, requestUpdatesSent, requestInteractionsSent,
        requestReflectionsReceived, requestInteractionsReceived, requestObjectInstanceInformation objectInstance,
        requestFOMmoduleData FOMmoduleIndicator",
    ),
    (
        "federate.report",
        "reportObjectClassPublication numberOfClasses objectClass attributeList,
        reportInteractionPublication interactionClassList,
        reportObjectClassSubscription numberOfClasses objectClass active maxUpdateRate attributeList,
        reportInteractionSubscription interactionClassList, reportObjectInstancesThatCanBeDeleted objectInstanceCounts,
        reportObjectInstancesUpdated objectInstanceCounts, reportObjectInstancesReflected objectInstanceCounts,
        reportUpdatesSent transportation updateCounts, reportReflectionsReceived transportation reflectCounts,
        reportInteractionsSent transportation interactionCounts,
        reportInteractionsReceived transportation interactionCounts,
        reportObjectInstanceInformation objectInstance ownedInstanceAttributeList registeredClass knownClass,
        reportException service exception, reportMOMexception service exception parameterError,
        reportServiceInvocation service successIndicator suppliedArguments returnedArguments exception serialNumber,
        reportFederateLost federateName timeStamp faultDescription,
        reportFOMmoduleData FOMmoduleIndicator FOMmoduleData",
    ),
    (
        "federate.service",
        "resignFederationExecution resignAction, synchronizationPointAchieved label, federateSaveBegun,
        federateSaveComplete successIndicator, federateRestoreComplete successIndicator,
        publishObjectClassAttributes objectClass attributeList, unpublishObjectClassAttributes objectClass attributeList,
        publishInteractionClass interactionClass, unpublishInteractionClass interactionClass,
        subscribeObjectClassAttributes objectClass attributeList active,
        unsubscribeObjectClassAttributes objectClass attributeList, subscribeInteractionClass interactionClass active,
        unsubscribeInteractionClass interactionClass, deleteObjectInstance objectInstance tag timeStamp,
        localDeleteObjectInstance objectInstance,
        requestAttributeTransportationTypeChange objectInstance attributeList transportation,
        requestInteractionTransportationTypeChange interactionClass transportation,
        unconditionalAttributeOwnershipDivestiture objectInstance attributeList, enableTimeRegulation lookahead,
        disableTimeRegulation, enableTimeConstrained, disableTimeConstrained, timeAdvanceRequest timeStamp,
        timeAdvanceRequestAvailable timeStamp, nextMessageRequest timeStamp, nextMessageRequestAvailable timeStamp,
        flushQueueRequest timeStamp, enableAsynchronousDelivery, disableAsynchronousDelivery, modifyLookahead lookahead,
        changeAttributeOrderType objectInstance attributeList sendOrder,
        changeInteractionOrderType interactionClass sendOrder",
    ),
    ("federation.adjust", "setSwitches autoProvide"),
    (
        "federation.request",
        "requestSynchronizationPoints, requestSynchronizationPointStatus, requestFOMmoduleData FOMmoduleIndicator,
        requestMIMdata",
    ),
    (
        "federation.report",
        "reportSynchronizationPoints syncPoints, reportSynchronizationPointStatus syncPointName syncPointFederates,
        reportFOMmoduleData FOMmoduleIndicator FOMmoduleData, reportMIMdata MIMdata",
    ),
];

/// The MOM's classes. They name no data types, so any edition's MIM merges over them.
pub fn standard_classes() -> Module {
    let class = |name: String, members: Vec<String>| {
        let member = |name| AttributeDefinition { name, data_type: NO_TYPE.into(), delivery: Default::default() };
        let mut class =
            ClassDefinition { attributes: members.into_iter().map(member).collect(), name, ..Default::default() };
        let is_report = class.name.contains("HLAfederate.HLAreport.");
        let dimensions = [("HLAfederate", is_report), ("HLAserviceGroup", ClassId::of(&class.name) == SERVICE_REPORT)];
        class.delivery.dimensions = dimensions.into_iter().filter(|it| it.1).map(|it| it.0.into()).collect();
        class
    };
    let mut classes = vec![
        class(FEDERATION.into(), OF_FEDERATION.iter().map(|it| it.0.into()).collect()),
        class(FEDERATE.into(), OF_FEDERATE.iter().map(|it| it.0.into()).collect()),
    ];
    for (parent, rows) in INTERACTIONS {
        for mut words in rows.split(',').map(str::split_ascii_whitespace) {
            let path = parent.split_terminator('.').chain(words.next());
            let name = path.fold(String::from("HLAinteractionRoot.HLAmanager"), |name, part| name + ".HLA" + part);
            classes.push(class(name, words.map(|word| format!("HLA{word}")).collect()));
        }
    }
    let dimensions = ["HLAfederate", "HLAserviceGroup"].map(|name| Dimension { name: name.into(), upper_bound: None });
    Module { name: "HLAstandardMIM".into(), classes, dimensions: dimensions.into(), ..Module::default() }
}

/// The same, unless the schema has them.
pub fn missing_classes(schema: &Schema) -> Option<Module> {
    schema.class(SERVICE_REPORT).is_none().then(standard_classes)
}

/// The data types of the MIM that FOMs borrow, as far as neither the schema nor these modules define them.
pub fn missing_types(schema: &Schema, modules: &[Module]) -> Module {
    let integer = || TypeKind::Simple { representation: "HLAinteger32BE".into() };
    let array = |element: &str| TypeKind::Array {
        element: element.into(),
        cardinality: vec![Extent::DYNAMIC],
        encoding: ArrayEncoding::Variable,
    };
    let enumerators =
        [("Enabled", 1), ("Disabled", 0)].map(|(name, value)| Enumerator { name: name.into(), values: vec![value] });
    let types = [
        ("HLAcount HLAseconds HLAmsec HLAindex HLAnormalizedFederateHandle", integer()),
        ("HLAhandle HLAlogicalTime HLAtimeInterval", array("HLAbyte")),
        ("HLAtransportationName HLAupdateRateName", array("HLAunicodeChar")),
        ("HLAargumentList HLAmoduleDesignatorList", array("HLAunicodeString")),
        ("HLAhandleList", array("HLAhandle")),
        (
            "HLAswitch",
            TypeKind::Enumerated { representation: "HLAinteger32BE".into(), enumerators: enumerators.into() },
        ),
    ];
    let defined = modules.iter().chain([schema.definitions()]).flat_map(|module| &module.data_types);
    let types = types
        .iter()
        .flat_map(|(names, kind)| names.split(' ').map(|name| DataType { name: name.into(), kind: kind.clone() }));
    let data_types = types.filter(|ours| defined.clone().all(|it| it.name != ours.name)).collect();
    Module { name: "HLAstandardMIM".into(), data_types, ..Module::default() }
}
