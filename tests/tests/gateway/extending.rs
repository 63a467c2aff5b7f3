//! The tree, resources and rights, through the API of real gateways.

use std::path::Path;

use glam::DVec3;
use serde_json::{Value, json};
use simfed_federation::geodesy::Geodetic;
use simfed_federation::motion::Kinematics;
use simfed_pdus::dis::*;
use simfed_tests::*;

use crate::bytes;
use crate::federation::node;

fn post(gateway: &Gateway, path: &str, body: &[u8]) -> Value {
    let (status, answer) = gateway.request("POST", path, body);
    assert_eq!(status, 201, "{answer}");
    serde_json::from_str(&answer).unwrap()
}

#[test]
fn dis_sees_a_helicopter_on_a_dis_ship_in_world_coordinates() {
    let network = group();
    let (gateway, simulator) = (Gateway::start(&bridge("range", network, "")), Peer::on(network));
    let sail = |latitude| {
        let place = Geodetic { latitude, longitude: -122.0, height: 0.0 };
        let orientation = simfed_federation::geodesy::Attitude::default().to_euler(&place).into();
        let (entity_id, location) = (EntityId::new(1, 2, 3), place.to_ecef().into());
        simulator.send(network, &bytes(EntityState { entity_id, location, orientation, ..Default::default() }));
        place.to_ecef() + place.local_to_world() * DVec3::new(-80.0, 0.0, -15.0)
    };
    sail(36.0);
    let ship = eventually("the ship", || gateway.json("/api/entities")["entities"].get(0).map(|it| it["id"].clone()));
    let deck = json!({"X": -80, "Y": 0, "Z": -15, "Heading": 0, "Pitch": 0, "Roll": 0});
    gateway.create(
        json!({"entity": {"type": "1.2.225.21", "marking": "HELO"}, "parent": ship, "attributes": {"Transform": deck}}),
    );
    for latitude in [36.0, 36.1] {
        let expected = sail(latitude);
        let is_on_deck = |datagram: &Vec<u8>| {
            let state = EntityStateView::new(datagram).filter(|state| state.marking().text() == "HELO");
            state.is_some_and(|state| Kinematics::from(state).position.distance(expected) < 0.01)
        };
        eventually("the helicopter to be on deck", || simulator.hear(1).iter().any(is_on_deck).then_some(()));
    }
}

#[test]
fn a_resource_added_on_one_gateway_is_had_on_another() {
    let federation = group();
    let (first, second) = (node("first", federation, ""), node("second", federation, ""));
    let model: String = (0..300_000).map(|n| format!("{n},")).collect();
    let id = post(&first, "/api/resources", model.as_bytes())["id"].clone();
    let path = format!("/api/resources/{}", id.as_str().unwrap());
    assert!(second.get(&path) == (200, model.clone()));
    assert_eq!(second.json("/api/resources"), json!({"resources": [{"id": id, "size": model.len(), "added": false}]}));
    assert_eq!(second.metric("simfed_resource_fetches_total", &["outcome=\"fetched\""]), 1.0);

    assert_eq!([&first, &second, &second].map(|gateway| gateway.request("DELETE", &path, b"").0), [204, 204, 404]);
    assert_eq!(second.get(&path), (404, r#"{"error":"no node has the resource"}"#.into()));
    assert_eq!(second.get("/api/resources/tank.glb").0, 400);
}

#[test]
fn a_fom_module_is_a_resource_too() {
    let federation = group();
    let (first, second) = (node("first", federation, ""), node("second", federation, ""));
    let xml =
        std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("../federation/tests/schema/depot.xml")).unwrap();
    let id = post(&first, "/api/resources", &xml)["id"].clone();
    let added = post(&second, &format!("/api/modules?resource={}", id.as_str().unwrap()), b"");
    let class = added["classes"][0]["name"].as_str().unwrap();
    eventually("the class", || (first.get(&format!("/api/classes/{class}")).0 == 200).then_some(()));
}

#[test]
fn gateways_act_as_their_users_and_a_forbidden_edit_is_refused() {
    let (federation, keys) = (group(), tempfile::tempdir().unwrap());
    let [(alice, as_alice), (bob, as_bob), (eve, as_eve)] = ["alice", "bob", "eve"].map(|name| {
        let file = keys.path().join(name);
        let user = String::from_utf8(simfed().args(["keys", "user"]).arg(&file).output().unwrap().stdout).unwrap();
        (user.trim().to_owned(), node(name, federation, &format!("[rights]\nkey_file = {file:?}")))
    });
    let rules = json!({"Administer": [alice], "Change": [bob], "Extend": []});
    as_alice.create(json!({"class": "Node", "name": "range", "sets": ["Rights"], "attributes": {"Rules": rules}}));
    let target = json!({"type": "1.1.222", "marking": "FIRST", "latitude": 36.0, "longitude": -122.0});
    as_alice.create(json!({"name": "target", "parent": "range", "entity": target}));
    let all_show = |marking: &str| {
        for gateway in [&as_alice, &as_bob, &as_eve] {
            let shown = || gateway.call("GET", "/api/objects/target", &Value::Null).1["entity"]["marking"] == marking;
            eventually(marking, || shown().then_some(()));
        }
    };
    all_show("FIRST");

    let rename = |gateway: &Gateway, query, marking| {
        gateway.call("PATCH", &format!("/api/objects/target{query}"), &json!({"entity": {"marking": marking}}))
    };
    let refusal = json!({"error": format!("the rules of \"range\" do not let the user {eve} change \"target\"")});
    assert_eq!(rename(&as_eve, "", "EVE"), (403, refusal.clone()));
    assert_eq!(rename(&as_eve, "?acquire=true", "EVE"), (403, refusal.clone()));
    assert_eq!(as_eve.call("DELETE", "/api/objects/target", &Value::Null), (403, refusal));
    assert_eq!(as_eve.call("POST", "/api/objects", &json!({"class": "Node", "parent": "range"})).0, 403);
    assert_eq!(as_eve.json("/api/objects")["objects"].as_array().unwrap().len(), 2);

    for (query, marking) in [("", "ASKED"), ("?acquire=true", "TAKEN")] {
        assert_eq!(rename(&as_bob, query, marking).0, 200);
        all_show(marking);
    }
    assert_eq!(as_eve.metric("simfed_federation_rejected_total", &["reason=\"forbidden\""]), 0.0);
}

#[test]
fn an_orphan_can_be_protected_and_a_refused_parent_keeps_its_reason() {
    let (federation, keys) = (group(), tempfile::tempdir().unwrap());
    let file = keys.path().join("alice");
    let alice = String::from_utf8(simfed().args(["keys", "user"]).arg(&file).output().unwrap().stdout).unwrap();
    let (maker, gateway) =
        (node("maker", federation, ""), node("alice", federation, &format!("[rights]\nkey_file = {file:?}")));
    maker.create(json!({"class": "Node", "name": "range", "persistent": true}));
    maker.create(json!({"class": "Node", "name": "hut", "persistent": true, "parent": "range"}));
    let owner = |name| gateway.call("GET", &format!("/api/objects/{name}"), &Value::Null).1["owner"].clone();
    eventually("the objects", || owner("hut").is_string().then_some(()));
    maker.stop("TERM");
    eventually("the orphans", || (owner("range") == "nobody").then_some(()));

    let (status, answer) = gateway.call("PATCH", "/api/objects/range", &json!({"parent": "hut"}));
    assert!(
        status == 400 && answer["error"].as_str().unwrap().contains("cannot be the parent of"),
        "{status} {answer}"
    );
    let rules = json!({"Administer": [alice.trim()], "Change": [], "Extend": []});
    let (status, answer) =
        gateway.call("PATCH", "/api/objects/range", &json!({"sets": ["Rights"], "attributes": {"Rules": rules}}));
    assert_eq!((status, &answer["attributes"]["Rules"]), (200, &rules), "{answer}");
}
