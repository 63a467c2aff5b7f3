//! The MOM's requests, reports, adjustments and services. Values are spelt out as the MIM of 2010 encodes them.

use std::collections::BTreeMap;

use simfed_bridges::hla::messages::{Call::*, Callback::*, *};
use simfed_federation::schema::Module;
use simfed_tests::hla::{Federate, HlaGateway};

use crate::fleet::*;
use crate::regions::region;
use crate::synchronization::{achieve, point};

type Report = BTreeMap<String, Vec<u8>>;

fn words<const N: usize>(words: [u64; N]) -> Vec<u8> {
    words.into_iter().flat_map(|word| (word as u32).to_be_bytes()).collect()
}

fn text(bytes: &[u8]) -> String {
    String::from_utf16(&bytes[4..].as_chunks().0.iter().map(|unit| u16::from_be_bytes(*unit)).collect::<Vec<_>>())
        .unwrap()
}

fn send(tool: &mut Federate, name: &str, about: Option<FederateHandle>, parameters: &[(&str, Vec<u8>)]) {
    let (class, about) = (tool.interaction_class(name), about.map(|it| ("HLAfederate", words([4, it.0]))));
    let values = parameters.iter().chain(&about).map(|(name, value)| (tool.parameter(class, name), value)).collect();
    tool.ok(PublishInteractionClass { class });
    tool.ok(SendInteraction { class, values, tag: tag("") });
}

fn listen(tool: &mut Federate, name: &str) {
    let class = tool.interaction_class(name);
    tool.ok(SubscribeInteractionClass { class });
}

fn reports(tool: &mut Federate) -> Vec<Report> {
    let callbacks = tool.callbacks();
    let report = |callback| {
        let ReceiveInteraction { class, values, .. } = callback else { panic!("{callback:?}") };
        let named = values.iter().map(|(parameter, value)| match tool.ok(GetParameterName { class, parameter }) {
            Response::Name(name) => (name, value.to_vec()),
            other => panic!("{other:?}"),
        });
        named.collect()
    };
    callbacks.into_iter().map(report).collect()
}

/// One parameter of each report of a class that a request brings.
fn ask(tool: &mut Federate, about: Option<FederateHandle>, request: &str, report: &str, name: &str) -> Vec<Vec<u8>> {
    listen(tool, report);
    send(tool, request, about, &[]);
    let class = tool.interaction_class(report);
    tool.ok(UnsubscribeInteractionClass { class });
    reports(tool).into_iter().map(|mut report| report.remove(name).expect(name)).collect()
}

#[test]
fn requests_bring_a_federates_declarations_and_counts() {
    let (fleet, [mut writer, mut reader, mut tool]) = Fleet::with();
    let Fleet { truck, order, position, fuel, privilege, .. } = fleet;
    writer.publish(truck, &[fuel, position]);
    writer.ok(PublishInteractionClass { class: order });
    reader.subscribe(truck, &[fuel]);
    reader.ok(SubscribeInteractionClassPassively { class: order });
    let object = writer.register(truck);
    (0..3).for_each(|_| writer.update(object, &[(fuel, b"1")]));
    writer.update(object, &[(position, b"1")]);
    writer.ok(SendInteraction { class: order, values: values(&[]), tag: tag("") });
    let (count, none) = (|class, count| words([1, 4, class, count]), words([0]));
    let (writer, reader, owned) = (writer.handle, reader.handle, words([3, 4, privilege.0, 4, position.0, 4, fuel.0]));
    for (about, request, report, name, expected) in [
        (writer, "Publications", "ObjectClassPublication", "attributeList", vec![owned.clone()]),
        (reader, "Publications", "ObjectClassPublication", "numberOfClasses", vec![none.clone()]),
        (writer, "Publications", "InteractionPublication", "interactionClassList", vec![words([1, 4, order.0])]),
        (reader, "Subscriptions", "ObjectClassSubscription", "attributeList", vec![words([1, 4, fuel.0])]),
        (reader, "Subscriptions", "InteractionSubscription", "interactionClassList", vec![count(order.0, 0)]),
        (writer, "UpdatesSent", "", "updateCounts", vec![count(truck.0, 3), count(truck.0, 1)]),
        (reader, "ReflectionsReceived", "", "reflectCounts", vec![count(truck.0, 3), none.clone()]),
        (writer, "InteractionsSent", "", "interactionCounts", vec![count(order.0, 1), none.clone()]),
        (reader, "InteractionsReceived", "", "interactionCounts", vec![count(order.0, 1), none.clone()]),
        (writer, "ObjectInstancesUpdated", "", "objectInstanceCounts", vec![count(truck.0, 1)]),
        (reader, "ObjectInstancesReflected", "", "objectInstanceCounts", vec![count(truck.0, 1)]),
        (writer, "ObjectInstancesThatCanBeDeleted", "", "objectInstanceCounts", vec![count(truck.0, 1)]),
    ] {
        let report = format!("HLAreport{}", if report.is_empty() { request } else { report });
        let found = ask(&mut tool, Some(about), &format!("HLArequest{request}"), &report, &format!("HLA{name}"));
        assert_eq!(found, expected, "{report}");
    }
    listen(&mut tool, "HLAreportObjectInstanceInformation");
    send(
        &mut tool,
        "HLArequestObjectInstanceInformation",
        Some(writer),
        &[("HLAobjectInstance", words([4, object.0]))],
    );
    let report = &reports(&mut tool)[0];
    assert_eq!([&report["HLAownedInstanceAttributeList"], &report["HLAknownClass"]], [&owned, &words([4, truck.0])]);
}

#[test]
fn the_federation_reports_its_points_modules_saves_and_fdd() {
    let (_fleet, [mut tool, mut other]) = Fleet::with();
    other.ok(point("go"));
    other.ok(achieve("go", true));
    tool.callbacks();
    let status = "SynchronizationPointStatus";
    let found =
        ask(&mut tool, None, &format!("HLArequest{status}"), &format!("HLAreport{status}"), "HLAsyncPointFederates");
    assert_eq!(found, [words([2, 4, 1, 2, 4, 2, 3])]);
    let mim = ask(&mut tool, None, "HLArequestMIMdata", "HLAreportMIMdata", "HLAMIMdata");
    assert!(text(&mim[0]).contains("<name>HLAreportServiceInvocation</name>"));
    listen(&mut tool, "HLAfederation.HLAreport.HLAreportFOMmoduleData");
    send(&mut tool, "HLAfederation.HLArequest.HLArequestFOMmoduleData", None, &[("HLAFOMmoduleIndicator", words([0]))]);
    assert_eq!(text(&reports(&mut tool)[0]["HLAFOMmoduleData"]), FOM);

    let class = tool.object_class("HLAfederation");
    let [fdd, saved] = ["HLAcurrentFDD", "HLAlastSaveName"].map(|name| tool.attribute(class, name));
    tool.subscribe(class, &[fdd, saved]);
    let value = |tool: &mut Federate, attribute| {
        let Some(ReflectAttributeValues { values, .. }) = tool.callbacks().pop() else { panic!("no reflection") };
        text(values.get(attribute).unwrap())
    };
    let classes = Module::from_xml(value(&mut tool, fdd).as_bytes()).unwrap().classes;
    assert!(classes.iter().any(|class| class.name == "HLAobjectRoot.Vehicle.Truck"));
    for call in [RequestFederationSave { label: "noon".into() }, FederateSaveBegun, FederateSaveComplete] {
        _ = other.call(call.clone());
        _ = tool.call(call);
    }
    assert_eq!(value(&mut tool, saved), "noon");
}

#[test]
fn a_tool_acts_for_a_federate_and_hears_of_its_mistakes() {
    let (fleet, [mut tool, mut subject, lost]) = Fleet::with();
    let (about, class) = (Some(subject.handle), tool.object_class("HLAfederate"));
    let [regulating, time] = ["HLAtimeRegulating", "HLAlogicalTime"].map(|name| tool.attribute(class, name));
    tool.subscribe(class, &[regulating, time]);
    tool.callbacks();
    let five = [&words([8])[..], &5.0_f64.to_be_bytes()].concat();
    send(&mut tool, "HLAenableTimeRegulation", about, &[("HLAlookahead", five.clone())]);
    send(&mut tool, "HLAtimeAdvanceRequest", about, &[("HLAtimeStamp", five.clone())]);
    assert_eq!(told(&mut subject), ["TimeRegulationEnabled", "TimeAdvanceGrant"]);
    send(&mut tool, "HLAsetTiming", about, &[("HLAreportPeriod", words([1]))]);
    for (attribute, expected) in [(regulating, words([1])), (time, five.clone()), (time, five)] {
        assert!(
            matches!(tool.callback(), ReflectAttributeValues { values, .. } if values.get(attribute) == Some(&expected))
        );
    }
    tool.ok(UnsubscribeObjectClass { class });
    tool.callbacks();

    listen(&mut tool, "HLAreportMOMexception");
    send(&mut tool, "HLAdisableTimeConstrained", about, &[]);
    send(&mut tool, "HLAtimeAdvanceRequest", about, &[("HLAtimeStamp", vec![1])]);
    send(&mut tool, "HLArequestPublications", Some(FederateHandle(99)), &[]);
    let found = reports(&mut tool);
    assert!(text(&found[0]["HLAexception"]).starts_with("TimeConstrainedIsNotEnabled"));
    assert_eq!(found.iter().map(|it| it["HLAparameterError"][3]).collect::<Vec<_>>(), [0, 1, 1]);

    let object = fleet.shared_truck([&mut subject, &mut tool]);
    let state = [
        ("HLAobjectInstance", words([4, object.0])),
        ("HLAattribute", words([4, fleet.fuel.0])),
        ("HLAattributeState", words([1])),
    ];
    let me = Some(tool.handle);
    send(&mut tool, "HLAmodifyAttributeState", me, &state);
    tool.update(object, &[(fleet.fuel, b"mine")]);
    send(&mut tool, "HLAresignFederationExecution", about, &[("HLAresignAction", words([2]))]);
    assert_eq!(told(&mut subject).pop(), Some("FederateResigned"));
    subject.fails(QueryLogicalTime, "FederateNotExecutionMember");
    assert!(told(&mut tool).contains(&"RemoveObjectInstance"));

    listen(&mut tool, "HLAreportFederateLost");
    lost.terminate();
    assert!(
        matches!(tool.callback(), ReceiveInteraction { values, .. } if values.iter().any(|it| it.1 == b"\0\0\0\x01\x002"))
    );
}

#[test]
fn calls_callbacks_and_exceptions_are_reported_by_service_group() {
    let (_fleet, [mut tool, mut subject]) = Fleet::with();
    let class = tool.interaction_class("HLAreportServiceInvocation");
    let regions = vec![region(&mut tool, "HLAserviceGroup", 4, 5)];
    tool.ok(SubscribeInteractionClassWithRegions { class, active: true, regions });
    tool.fails(SetServiceReportingSwitch { value: true }, "ReportServiceInvocationsAreSubscribed");
    send(&mut tool, "HLAsetServiceReporting", Some(subject.handle), &[("HLAreportingState", words([1]))]);
    assert_eq!(subject.ok(GetServiceReportingSwitch), Response::Bool(true));
    subject.fails(SubscribeInteractionClass { class }, "FederateServiceInvocationsAreBeingReportedViaMOM");
    subject.fails(SetSendServiceReportsToFileSwitch { value: true }, "RTIinternalError");
    subject.ok(EnableTimeConstrained);
    subject.fails(QueryLookahead, "TimeRegulationIsNotEnabled");
    let found: Vec<_> =
        reports(&mut tool).iter().map(|it| (text(&it["HLAservice"]), it["HLAsuccessIndicator"][3])).collect();
    assert_eq!(
        found,
        [("enableTimeConstrained".into(), 1), ("timeConstrainedEnabled".into(), 1), ("queryLookahead".into(), 0)]
    );

    listen(&mut tool, "HLAreportException");
    subject.ok(SetServiceReportingSwitch { value: false });
    subject.ok(SetExceptionReportingSwitch { value: true });
    subject.fails(QueryLookahead, "TimeRegulationIsNotEnabled");
    let [report] = &reports(&mut tool)[..] else { panic!("not one report") };
    assert!(text(&report["HLAexception"]).starts_with("TimeRegulationIsNotEnabled: "));
}

#[test]
fn service_reports_are_appended_to_the_gateways_file() {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, "older\n").unwrap();
    let gateway =
        HlaGateway::start(&format!("[hla]\nlisten = '127.0.0.1:0'\nreport_file = '{}'", file.path().display()));
    let mut federate = gateway.join("pilot");
    federate.ok(SetSendServiceReportsToFileSwitch { value: true });
    federate.ok(SetServiceReportingSwitch { value: true });
    federate.fails(GetObjectClassHandle { name: "x".repeat(5000) }, "NameNotFound");
    let written = std::fs::read_to_string(&file).unwrap();
    let line: serde_json::Value = serde_json::from_str(written.lines().last().unwrap()).unwrap();
    assert!(written.starts_with("older\n") && line["arguments"][0].as_str().unwrap().len() < 1100);
    assert_eq!([&line["federate"], &line["service"]], ["pilot", "getObjectClassHandle"]);
}
