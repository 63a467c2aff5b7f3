//! Federation management.

use std::io::{Cursor, Write};

use simfed_bridges::hla::messages::{Call::*, *};
use simfed_tests::hla::{Federate, HlaGateway, dial, module};

use crate::fleet::*;

fn join(federation: &str, name: &str, modules: impl Into<Vec<FomModule>>) -> Call {
    let (name, federate_type, federation) = (name.into(), "test".into(), federation.into());
    JoinFederationExecutionWithNameAndModules { name, federate_type, federation, modules: modules.into() }
}

fn class_with(name: &str, attribute: &str, data_type: &str) -> FomModule {
    tables(&format!(
        "<objects><objectClass><name>HLAobjectRoot</name><objectClass><name>{name}</name>\
         <attribute><name>{attribute}</name><dataType>{data_type}</dataType></attribute>\
         </objectClass></objectClass></objects>"
    ))
}

fn zipped(content: &[u8]) -> FomModule {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    archive.start_file("fleet.xml", zip::write::SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    archive.write_all(content).unwrap();
    FomModule::Compressed(archive.finish().unwrap().into_inner())
}

#[test]
fn calls_come_in_the_order_connect_join_resign_disconnect() {
    let (fleet, [mut federate]) = Fleet::with();
    federate.fails(Connect, "AlreadyConnected");
    federate.fails(Disconnect, "FederateIsExecutionMember");
    federate.fails(join(&fleet.name, "again", []), "FederateAlreadyExecutionMember");
    federate.ok(resign(ResignAction::NoAction));
    federate.fails(resign(ResignAction::NoAction), "FederateNotExecutionMember");
    federate.fails(GetObjectClassHandle { name: "Vehicle".into() }, "FederateNotExecutionMember");
    federate.ok(Disconnect);
    federate.fails(ListFederationExecutions, "NotConnected");
    federate.ok(ConnectWithCredentials { credentials: Credentials::default() });
    federate.ok(JoinFederationExecution { federate_type: "test".into(), federation: fleet.name.clone() });
    assert_eq!(federate.ok(GetFederateName { federate: FederateHandle(2) }), Response::Name("HLAfederate2".into()));
}

#[test]
fn executions_are_created_listed_and_destroyed() {
    let (gateway, federation) = (SharedGateway::get(), unique_name());
    let (mut first, mut second) = (gateway.connect(), gateway.connect());
    let with_time = |time_type: &str| CreateFederationExecutionWithTime {
        federation: federation.clone(),
        module: module(FOM),
        time_type: time_type.into(),
    };
    let (destroy, members) = (
        DestroyFederationExecution { federation: federation.clone() },
        ListFederationExecutionMembers { federation: federation.clone() },
    );
    first.fails(join(&federation, "first", []), "FederationExecutionDoesNotExist");
    first.fails(with_time("Sundial"), "CouldNotCreateLogicalTimeFactory");
    first.ok(with_time("HLAinteger64Time"));
    second.fails(with_time(""), "FederationExecutionAlreadyExists");
    assert_eq!(first.join(&federation, "first", []).time_type, "HLAinteger64Time");
    second.fails(join(&federation, "first", []), "FederateNameAlreadyInUse");

    second.ok(ListFederationExecutions);
    let Callback::ReportFederationExecutions { report } = second.callback() else { panic!("no report") };
    assert_eq!(report[0].name, "simfed");
    assert!(report.contains(&ExecutionInfo { name: federation.clone(), time_type: "HLAinteger64Time".into() }));
    second.ok(members.clone());
    let report = vec![MemberInfo { name: "first".into(), federate_type: "test".into() }];
    assert_eq!(
        second.callback(),
        Callback::ReportFederationExecutionMembers { federation: federation.clone(), report }
    );

    second.fails(destroy.clone(), "FederatesCurrentlyJoined");
    first.ok(resign(ResignAction::NoAction));
    second.ok(destroy.clone());
    second.fails(destroy, "FederationExecutionDoesNotExist");
    second.ok(members);
    assert_eq!(second.callback(), Callback::ReportFederationExecutionDoesNotExist { federation });
}

#[test]
fn the_shared_world_always_exists_and_other_executions_are_bounded() {
    let gateway = HlaGateway::start("");
    let mut federate = gateway.connect();
    federate.fails(create("simfed", [module(FOM)]), "FederationExecutionAlreadyExists");
    federate.fails(DestroyFederationExecution { federation: "simfed".into() }, "FederatesCurrentlyJoined");
    federate.join("simfed", "first", []);
    assert_ne!(federate.object_class("Vehicle"), federate.object_class("BaseEntity"));
    (0..32).for_each(|number| _ = federate.ok(create(&number.to_string(), [])));
    assert!(federate.fails(create("one more", []), "RTIinternalError").contains("at most 32"));
}

#[test]
fn modules_merge_all_or_nothing_and_leave_handles_alone() {
    let (fleet, [mut first]) = Fleet::with();
    let mut second = fleet.gateway.connect();
    let (depot, clash) =
        (class_with("Depot", "Stock", "HLAinteger32BE"), class_with("Vehicle", "Fuel", "HLAfloat32BE"));
    assert!(
        second.fails(join(&fleet.name, "late", [depot.clone(), clash]), "InconsistentFOM").contains("Vehicle.Fuel")
    );
    second.fails(join(&fleet.name, "late", [depot.clone(), class_with("Shed", "Key", "Undefined")]), "InvalidFOM");
    second.fails(join(&fleet.name, "late", [depot.clone(), module("<objectModel>")]), "ErrorReadingFOM");
    second.fails(join(&fleet.name, "0", [depot.clone()]), "FederateNameAlreadyInUse");
    first.fails(GetObjectClassHandle { name: "Depot".into() }, "NameNotFound");

    second.join(&fleet.name, "late", [module(FOM), depot, class_with("Vehicle", "Colour", "HLAinteger32BE")]);
    assert_eq!(first.object_class("Depot"), second.object_class("HLAobjectRoot.Depot"));
    assert_eq!((second.object_class("Truck"), second.attribute(fleet.truck, "Cargo")), (fleet.truck, fleet.cargo));
    assert!(!fleet.all().contains(&first.attribute(fleet.truck, "Colour")));
}

#[test]
fn a_built_in_name_is_free_in_a_separate_execution_and_refused_clearly_in_the_shared_world() {
    let gateway = HlaGateway::start("");
    let mut federate = gateway.connect();
    for (class, attribute) in [("BaseEntity", "Spatial"), ("Node", "Parent"), ("Node", "Address"), ("Rights", "Holder")]
    {
        let (name, modules) = (unique_name(), [class_with(class, attribute, "HLAcount")]);
        let details = federate.fails(join("simfed", "first", modules.clone()), "InconsistentFOM");
        assert!([class, attribute, "of another name"].iter().all(|it| details.contains(it)), "{details}");
        federate.ok(create(&name, modules));
        federate.join(&name, "first", []);
        federate.fails(GetInteractionClassHandle { name: "WeaponFire".into() }, "NameNotFound");
        let class = federate.object_class(class);
        let attribute = federate.attribute(class, attribute);
        federate.publish(class, &[attribute]);
        let object = federate.register(class);
        federate.update(object, &[(attribute, &[0, 0, 0, 7])]);
        federate.ok(resign(ResignAction::DeleteObjects));
    }
}

#[test]
fn calls_behind_one_with_modules_wait_for_it() {
    let (gateway, name) = (SharedGateway::get(), unique_name());
    let mut federate = gateway.connect();
    let calls = [
        create(&name, [zipped(FOM.as_bytes())]),
        join(&name, "first", [module(FOM)]),
        GetObjectClassHandle { name: "Truck".into() },
    ];
    calls.iter().for_each(|call| federate.send(call));
    let responses = [(); 3].map(|()| federate.response().unwrap());
    assert!(matches!(responses, [Response::Done, Response::Joined(_), Response::ObjectClass(_)]));
}

#[test]
fn a_module_may_be_zipped_or_named_but_is_never_fetched() {
    let folder = tempfile::tempdir().unwrap();
    let foms = folder.path().join("foms");
    std::fs::create_dir(&foms).unwrap();
    std::fs::write(foms.join("fleet.xml"), FOM).unwrap();
    std::fs::write(folder.path().join("outside.xml"), FOM).unwrap();
    let gateway = HlaGateway::start(&format!("[hla]\nlisten = '127.0.0.1:0'\nfom_folder = '{}'", foms.display()));
    let mut federate = gateway.connect();
    let url = |url: &str| FomModule::Url(url.into());
    for (name, module) in
        [("zip", zipped(FOM.as_bytes())), ("name", url("fleet.xml")), ("url", url("file:///a/fleet.xml"))]
    {
        federate.ok(create(name, [module]));
        federate.join(name, "first", []);
        federate.object_class("Truck");
        federate.ok(resign(ResignAction::NoAction));
    }
    let server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (served, outside) =
        (format!("http://{}/outside.xml", server.local_addr().unwrap()), folder.path().join("outside.xml"));
    for address in ["../outside.xml", "..", "", outside.to_str().unwrap(), &served] {
        federate.fails(create("bad", [url(address)]), "CouldNotOpenFOM");
    }
    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err(), "the URL was fetched");

    federate.fails(create("bad", [FomModule::Absent]), "CouldNotOpenFOM");
    federate.fails(create("bad", [FomModule::Compressed(FOM.into())]), "ErrorReadingFOM");
    assert!(federate.fails(create("bad", [zipped(&vec![b' '; 33 << 20])]), "ErrorReadingFOM").contains("longer than"));
    let with_mim = |mim| CreateFederationExecutionWithMIM { federation: "bad".into(), modules: Vec::new(), mim };
    federate.fails(with_mim(url("HLAstandardMIM")), "DesignatorIsHLAstandardMIM");
    federate.fails(with_mim(url("missing.xml")), "CouldNotOpenMIM");
    federate.fails(with_mim(module("no XML")), "ErrorReadingMIM");
    federate.fails(join("bad", "first", []), "FederationExecutionDoesNotExist");

    let mut evolved = Federate::open(dial(gateway.addresses[0]));
    let configuration =
        Configuration { additional_settings: "API.version=IEEE 1516-2010".into(), ..Default::default() };
    evolved.ok(ConnectWithConfiguration { configuration });
    evolved.fails(join("zip", "old", [class_with("Vehicle", "Fuel", "HLAfloat32BE")]), "InconsistentFDD");
    evolved.fails(join("zip", "old", [class_with("Shed", "Key", "Undefined")]), "ErrorReadingFOM");
    evolved.join("zip", "old", []);
    evolved.fails(GetTransportationTypeName { transportation: TransportationHandle(9) }, "InvalidTransportationType");
}

#[test]
fn resigning_deletes_or_divests_as_asked() {
    let (fleet, [mut first, mut second, mut third]) = Fleet::with();
    let object = fleet.shared_truck([&mut first, &mut second, &mut third]);
    first.fails(resign(ResignAction::NoAction), "FederateOwnsAttributes");
    third.ok(AttributeOwnershipAcquisition { object, attributes: vec![fleet.fuel], tag: tag("") });
    third.fails(resign(ResignAction::DeleteObjectsThenDivest), "OwnershipAcquisitionPending");
    third.ok(resign(ResignAction::CancelPendingOwnershipAcquisitions));

    first.ok(resign(ResignAction::UnconditionallyDivestAttributes));
    let attributes = [vec![fleet.privilege], fleet.all()].concat();
    assert_eq!(
        second.callbacks(),
        [Callback::RequestAttributeOwnershipAssumption { object, attributes, tag: tag("") }]
    );
    second.ok(AttributeOwnershipAcquisition { object, attributes: vec![fleet.fuel], tag: tag("") });
    second.fails(resign(ResignAction::DeleteObjects), "FederateOwnsAttributes");
    second.ok(AttributeOwnershipAcquisition { object, attributes: vec![fleet.privilege], tag: tag("") });
    first.callbacks();
    first.join(&fleet.name, "0", []);
    first.subscribe(fleet.vehicle, &[fleet.fuel]);
    second.ok(resign(ResignAction::DeleteObjects));
    assert_eq!(told(&mut first), ["DiscoverObjectInstance", "RemoveObjectInstance"]);
}

#[test]
fn a_session_that_ends_resigns_by_its_directive() {
    let (fleet, [mut deleting, mut divesting, mut watcher]) = Fleet::with();
    let deleted = fleet.shared_truck([&mut deleting, &mut divesting, &mut watcher]);
    divesting.ok(SetAutomaticResignDirective { value: ResignAction::NoAction });
    let divested = divesting.register(fleet.truck);
    watcher.callbacks();
    let producer = deleting.handle;
    deleting.terminate();
    assert_eq!(watcher.callback(), Callback::RemoveObjectInstance { object: deleted, tag: tag(""), producer });
    divesting.terminate();
    assert!(
        matches!(watcher.callback(), Callback::RequestAttributeOwnershipAssumption { object, .. } if object == divested)
    );
    watcher.fails(GetFederateName { federate: producer }, "FederateHandleNotKnown");
}

#[test]
#[ignore = "needs the corpus"]
fn the_full_rpr_fom_the_mim_and_netn_merge_with_the_shared_world() {
    let modules = |folder: &str| {
        let files = std::fs::read_dir(format!("{}/../../shared/corpus/foms/{folder}", env!("CARGO_MANIFEST_DIR")));
        let paths = files.expect("the corpus").map(|entry| entry.unwrap().path());
        let file = |path: std::path::PathBuf| FomModule::File {
            content: std::fs::read(&path).unwrap(),
            name: path.display().to_string(),
        };
        paths.map(file).partition::<Vec<_>, _>(|it| !matches!(it, FomModule::File { name, .. } if name.contains("MIM")))
    };
    let ((rpr, mim), (netn, _)) = (modules("rpr2"), modules("netn"));
    let gateway = HlaGateway::start("");
    let mut first = gateway.join("first");
    let aircraft = first.object_class("Aircraft");
    gateway.connect().join("simfed", "rpr", rpr.clone());
    gateway.connect().join("simfed", "netn", [rpr, netn].concat());
    gateway.connect().join("simfed", "mim", mim);
    assert_eq!(first.object_class("BaseEntity.PhysicalEntity.Platform.Aircraft"), aircraft);
    first.object_class("EmbeddedSystem.RadioTransmitter");
    first.interaction_class("HLAmanager.HLAfederate.HLAreport");
}
