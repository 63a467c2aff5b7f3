//! `/api/objects`, `/api/classes`, `/api/modules` and the OpenAPI description.

use serde_json::{Value, json};
use simfed_pdus::dis::*;
use simfed_tests::*;

use crate::{aircraft, bytes};

const DEPOT: &str = r#"<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010"><objects>
<objectClass><name>HLAobjectRoot</name><objectClass><name>Depot</name>
<attribute><name>Litres</name><dataType>HLAinteger32BE</dataType><transportation>HLAreliable</transportation></attribute>
</objectClass></objectClass></objects></objectModel>"#;

fn names(page: &Value) -> Vec<&str> {
    page["objects"].as_array().unwrap().iter().map(|object| object["name"].as_str().unwrap()).collect()
}

#[test]
fn objects_of_a_new_class_are_created_listed_changed_and_deleted() {
    let gateway = Gateway::start("");
    let depot = json!({"class": "Depot", "name": "north", "persistent": true, "attributes": {"Litres": 5}});
    assert_eq!(gateway.call("POST", "/api/objects", &depot).0, 400);
    let (status, added) = gateway.request("POST", "/api/modules", DEPOT.as_bytes());
    assert_eq!((status, added.as_str()), (201, r#"{"classes":[{"name":"HLAobjectRoot.Depot","kind":"object"}]}"#));
    let litres = json!({"name": "Litres", "type": "HLAinteger32BE", "reliable": true, "default": 0});
    assert_eq!(gateway.json("/api/classes/Depot")["attributes"][1], litres);
    assert_eq!(gateway.request("POST", "/api/modules", DEPOT.replace("integer32", "float32").as_bytes()).0, 409);
    assert_eq!(gateway.request("POST", "/api/modules", b"<objectModel>").0, 400);

    let (status, made) = gateway.call("POST", "/api/objects", &depot);
    assert_eq!((status, &made), (201, &gateway.json(&format!("/api/objects/{}", made["id"].as_str().unwrap()))));
    depot.as_object().unwrap().iter().for_each(|(key, value)| assert_eq!(&made[key], value));
    assert_eq!(gateway.call("POST", "/api/objects", &depot).0, 409);
    let tank = gateway.create(json!({"class": "Depot", "name": "tank", "parent": "north"}));
    assert_eq!((&tank["parent"], &tank["sets"], &tank["persistent"]), (&made["id"], &json!(["Node"]), &json!(false)));

    let (status, cycle) = gateway.call("PATCH", "/api/objects/north", &json!({"parent": "tank"}));
    assert_eq!(status, 400, "{cycle}");
    let change = json!({"sets": ["Model"], "attributes": {"Litres": 6, "ModelScale": 2}});
    let changed = gateway.call("PATCH", "/api/objects/north", &change).1;
    assert_eq!(changed["attributes"], json!({"Litres": 6, "ModelScale": 2.0}));
    for (query, expected) in [
        ("", &["north", "tank"][..]),
        ("class=Model", &["north"]),
        ("parent=north", &["tank"]),
        ("filter=attr.Litres%3E5", &["north"]),
        ("limit=1&next=1", &["tank"]),
    ] {
        assert_eq!(names(&gateway.json(&format!("/api/objects?{query}"))), expected, "{query}");
    }
    assert_eq!(gateway.call("PATCH", "/api/objects/tank", &json!({"parent": null})).1["parent"], json!(null));
    assert_eq!([(); 2].map(|()| gateway.request("DELETE", "/api/objects/north", b"").0), [204, 404]);
    assert_eq!(names(&gateway.json("/api/objects")), ["tank"]);
}

#[test]
fn what_another_federate_owns_changes_only_with_its_consent() {
    let gateway = Gateway::start("");
    let mut owner = JsonFederate::join(&gateway, "owner");
    owner.ask(
        json!({"op": "publish", "name": "jet", "succession": "orphan", "entity": {"type": "1.2", "marking": "A"}}),
    );
    let mut answered = |method, path, marking: &str, kind, accept: bool| {
        let (status, _) = std::thread::scope(|scope| {
            scope.spawn(|| {
                let request = owner.next(kind)["request"].take();
                owner.ask(json!({"op": "answer", "object": "jet", "request": request, "accept": accept}));
            });
            gateway.call(method, path, &json!({"entity": {"marking": marking}}))
        });
        let jet = gateway.json("/api/objects/jet");
        (status, jet["attributes"]["Marking"]["MarkingData"].clone(), jet["owners"]["Marking"].is_string())
    };
    assert_eq!(answered("PATCH", "/api/objects/jet", "B", "change-requested", false), (409, json!("A"), false));
    assert_eq!(answered("PATCH", "/api/objects/jet", "C", "change-requested", true), (200, json!("C"), false));
    assert_eq!(answered("DELETE", "/api/objects/jet", "", "release-requested", false), (409, json!("C"), false));
    assert_eq!(
        answered("PATCH", "/api/objects/jet?acquire=true", "D", "release-requested", true),
        (200, json!("D"), true)
    );

    // The API's member agrees to anything, and takes what has no owner.
    assert_eq!(owner.ask(json!({"op": "change", "object": "jet", "entity": {"marking": "E"}}))["outcome"], "granted");
    assert_eq!(owner.ask(json!({"op": "acquire", "object": "jet"}))["outcome"], "granted");
    drop(owner);
    eventually("an orphan", || (gateway.json("/api/objects/jet")["owner"] == "nobody").then_some(()));
    let moved = gateway.call("PATCH", "/api/objects/jet", &json!({"entity": {"latitude": 1, "longitude": 2}})).1;
    assert_eq!((&moved["entity"]["marking"], &moved["entity"]["longitude"]), (&json!("E"), &json!(2.0)));
    assert_eq!(gateway.request("DELETE", "/api/objects/jet", b"").0, 204);
}

#[test]
fn a_dis_entity_takes_sets_and_children_and_keeps_its_state() {
    let network = group();
    let gateway = Gateway::start(&bridge("range", network, ""));
    Peer::new().send(network, &bytes(aircraft(1)));
    gateway.await_metric("simfed_entities", &[], 1);
    let (listener, jet) = (Peer::on(network), gateway.json("/api/objects")["objects"][0].take());
    let path = format!("/api/objects/{}", jet["id"].as_str().unwrap());
    let (status, refusal) = gateway.call("PATCH", &path, &json!({"sets": ["Model"], "entity": {"damage": 3}}));
    assert!(status == 409 && refusal["error"].as_str().unwrap().contains("dis:1:2"), "{refusal}");
    assert_eq!(gateway.json(&path), jet);
    let dressed = gateway.call("PATCH", &path, &json!({"sets": ["Model"], "attributes": {"ModelScale": 3}})).1;
    assert_eq!((&dressed["owner"], &dressed["attributes"]["ModelScale"]), (&json!("dis:1:2"), &json!(3.0)));

    let transform = json!({"X": 0, "Y": 0, "Z": 2, "Heading": 0, "Pitch": 0, "Roll": 0});
    gateway.create(json!({"parent": jet["id"], "entity": {"type": "2.1", "marking": "STORE"}, "attributes": {"Transform": transform}}));
    let heard = std::iter::repeat_with(|| listener.hear(1).remove(0));
    let store =
        heard.into_iter().find(|pdu| EntityStateView::new(pdu).is_some_and(|it| it.marking().text() == "STORE"));
    let location = glam::DVec3::from(EntityStateView::new(&store.unwrap()).unwrap().location());
    assert!((location.distance(crate::PLACE.to_ecef()) - 2.0).abs() < 1e-3);
}

#[test]
fn an_object_made_on_one_gateway_is_changed_and_deleted_on_another() {
    let config = format!("[federation]\ngroup = '{}'\ninterface = '127.0.0.1'", group());
    let [first, second] = [(); 2].map(|()| Gateway::start(&config));
    let made = first.create(json!({"class": "Avatar", "name": "kai", "attributes": {"Participant": "Kai"}}));
    eventually("the object", || (second.get("/api/objects/kai").0 == 200).then_some(()));
    let (status, changed) = second.call("PATCH", "/api/objects/kai", &json!({"attributes": {"Participant": "Kim"}}));
    assert_eq!(
        (status, &changed["attributes"]["Participant"], &changed["owner"]),
        (200, &json!("Kim"), &made["owner"])
    );
    assert_eq!(second.request("DELETE", "/api/objects/kai", b"").0, 204);
    eventually("its end", || (first.get("/api/objects/kai").0 == 404).then_some(()));
}

#[test]
fn every_route_of_the_description_is_served_and_in_the_manual() {
    let (gateway, manual) = (Gateway::start(""), include_str!("../../../docs/api.md"));
    let description = gateway.json("/api/openapi.json");
    let paths = description["paths"].as_object().unwrap();
    assert!(paths.len() > 12);
    for (path, methods) in paths {
        assert!(manual.contains(&format!(" {path}")), "{path} is not in the manual");
        for method in methods.as_object().unwrap().keys() {
            let (status, body) = gateway.request(&method.to_uppercase(), &path.replace(['{', '}'], ""), b"");
            assert!(status != 405 && !body.contains("no such page"), "{method} {path}: {status} {body}");
        }
    }
    for reference in description.to_string().split("\"#/components/schemas/").skip(1) {
        let name = reference.split('"').next().unwrap();
        assert!(description["components"]["schemas"][name].is_object(), "{name} is not defined");
    }
    let (status, refusal) = gateway.call("PUT", "/api/objects", &json!({}));
    assert_eq!((status, refusal["error"].is_string()), (405, true));
}

#[test]
#[ignore = "needs python3 with openapi-spec-validator"]
fn the_description_is_valid_openapi() {
    let gateway = Gateway::start("");
    let file = gateway.folder.path().join("openapi.json");
    std::fs::write(&file, gateway.get("/api/openapi.json").1).unwrap();
    let validator = std::process::Command::new("python3").args(["-m", "openapi_spec_validator"]).arg(file).status();
    assert!(validator.unwrap().success());
}

#[test]
#[cfg(target_os = "linux")]
fn a_long_page_takes_little_more_memory_than_its_text() {
    let (network, simulator) = (group(), Peer::new());
    let gateway = Gateway::start(&bridge("range", network, ""));
    for first in (0..5000).step_by(250) {
        simulator.send(network, &(1..=250).flat_map(|number| bytes(aircraft(first + number))).collect::<Vec<_>>());
        gateway.await_metric("simfed_entities", &[], u64::from(first) + 250);
    }
    let peak = || {
        let status = std::fs::read_to_string(format!("/proc/{}/status", gateway.process.id())).unwrap();
        let kilobytes = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap();
        kilobytes.parse::<usize>().unwrap() * 1024
    };
    let (before, page) = (peak(), gateway.get("/api/objects?limit=5000").1);
    assert_eq!(page.matches("\"attributes\"").count(), 5000);
    assert!(peak() < before + 5 * page.len(), "{} bytes for a page of {}", peak() - before, page.len());
}
