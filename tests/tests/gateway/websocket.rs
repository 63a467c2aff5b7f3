//! `/ws`, between real sockets.

use std::process::Command;

use serde_json::json;
use simfed_federation::geodesy::Geodetic;
use simfed_pdus::dis::*;
use simfed_tests::*;
use tungstenite::client::IntoClientRequest;

use crate::{PLACE, aircraft, bytes};

fn place_of(state: EntityStateView<'_>) -> Geodetic {
    Geodetic::from_ecef(state.location().into())
}

#[test]
fn a_client_puts_an_entity_and_a_shot_on_dis_and_they_end_with_it() {
    let network = group();
    let (listener, gateway) = (Peer::on(network), Gateway::start(&bridge("range", network, "")));
    let mut client = JsonFederate::join(&gateway, "pilot");
    let entity = json!({"type": "1.2.225.1", "dis_id": "9:8:7", "marking": "WS", "latitude": 48.85, "longitude": 2.35});
    let id = client.ask(json!({"op": "publish", "entity": entity}))["id"].take();
    let heard = listener.hear(1).remove(0);
    let state = EntityStateView::new(&heard).unwrap();
    assert_eq!((state.entity_id(), &*state.marking().text()), (EntityId::new(9, 8, 7), "WS"));
    assert!((place_of(state).latitude - 48.85).abs() < 1e-9 && (place_of(state).longitude - 2.35).abs() < 1e-9);
    let members = gateway.json("/api/federates")["members"].take();
    assert!(members.as_array().unwrap().iter().any(|it| it["id"] == client.id && it["name"] == "pilot"), "{members}");

    // The last command is not waited for.
    client.send(&json!({"op": "interact", "class": "WeaponFire", "parameters": {"FiringObjectIdentifier": id}}));
    client.socket.close(None).unwrap();
    let mut pdus = std::iter::repeat_with(|| PduView::new(&listener.hear(1)[0]).unwrap().decode().unwrap().body);
    assert!(pdus.any(|body| matches!(body, Body::Fire(fire) if fire.firing_id == EntityId::new(9, 8, 7))));
    assert!(pdus.any(|body| matches!(body, Body::EntityState(last) if last.appearance.is_deactivated())));
    assert_eq!(gateway.metric("simfed_websocket_clients", &[]), 0.0);
}

#[test]
fn dis_reaches_clients_in_each_form() {
    let (network, simulator) = (group(), Peer::new());
    let gateway = Gateway::start(&bridge("range", network, ""));
    let state = bytes(aircraft(1));
    simulator.send(network, &state);
    gateway.await_metric("simfed_entities", &[], 1);
    let [(mut full, whole), (_, brief), (mut raw, pdu)] = ["full", "brief", "pdu"].map(|form| {
        let mut client = JsonFederate::join(&gateway, form);
        client.ask(json!({"op": "subscribe", "form": form}));
        let object = client.next("objects")["objects"][0].take();
        assert_eq!((&object["owner"], &object["class"]), (&json!("dis:1:2"), &json!("Aircraft")));
        (client, object)
    });
    assert_eq!((&whole["attributes"]["Marking"]["MarkingData"], &brief["attributes"]), (&json!("JET 1"), &json!(null)));
    let place = ["latitude", "longitude", "height", "heading"].map(|key| brief["entity"][key].as_f64().unwrap());
    assert_eq!((place, &pdu["pdu"]), ([36.6, -121.9, 1000.0, 90.0], &json!(hex::encode(state))));

    let fire = bytes(Fire { firing_id: EntityId::new(1, 2, 1), location: PLACE.to_ecef().into(), ..Fire::default() });
    simulator.send(network, &fire);
    let shot = full.next("interaction");
    assert_eq!((&shot["class"], &shot["location"]), (&json!("WeaponFire"), &json!([36.6, -121.9, 1000.0])));
    assert_eq!(shot["parameters"]["FiringObjectIdentifier"], whole["id"]);
    assert_eq!(raw.next("interaction")["pdu"], hex::encode(fire));
}

#[test]
fn a_client_that_stops_reading_slows_no_one_and_then_gets_the_newest_state() {
    const ENTITIES: u16 = 100;
    const ROUNDS: u16 = 60;
    let gateway = Gateway::start("");
    let [mut stalled, mut source] = ["stalled", "source"].map(|name| JsonFederate::join(&gateway, name));
    stalled.ask(json!({"op": "subscribe", "rate": 100}));
    let name = |number| format!("{number:>1000}");
    for number in 0..ENTITIES {
        source.send(&json!({"op": "publish", "name": name(number), "class": "Avatar"}));
    }
    // About 15 MB of JSON, were every state sent, which is more than the sockets hold.
    for round in 1..=ROUNDS {
        let update =
            |number| json!({"op": "update", "object": name(number), "attributes": {"Participant": name(round)}});
        source.send(&(1..ENTITIES).map(update).collect());
        assert_eq!(source.ask(update(0))["error"], json!(null));
    }
    let (mut states, mut newest) = (0, 0);
    while newest < ENTITIES {
        let objects = stalled.next("objects")["objects"].take();
        for object in objects.as_array().unwrap() {
            states += 1;
            newest += u16::from(object["attributes"]["Participant"] == name(ROUNDS));
        }
    }
    assert!(states < ENTITIES * ROUNDS, "{states} states");
    assert_eq!(gateway.metric("simfed_websocket_events_dropped_total", &[]), 0.0);
}

#[test]
fn each_update_in_a_message_builds_on_the_one_before_however_it_names_the_object() {
    let gateway = Gateway::start("");
    let mut client = JsonFederate::join(&gateway, "pilot");
    let entity = json!({"type": "1.2.225.1", "latitude": 1, "longitude": 2});
    let id = client.ask(json!({"op": "publish", "name": "jet", "entity": entity}))["id"].take();
    client.send(&json!([
        {"op": "update", "object": "jet", "entity": {"latitude": 10}},
        {"op": "update", "object": id, "entity": {"longitude": 20}},
        {"op": "update", "object": "jet", "entity": {"height": 30}, "ref": "last"},
    ]));
    assert_eq!(client.next("reply"), json!({"event": "reply", "ref": "last", "id": id}));
    let entity = gateway.json("/api/objects/jet")["entity"].take();
    assert_eq!(["latitude", "longitude", "height"].map(|key| entity[key].as_f64().unwrap()), [10.0, 20.0, 30.0]);
}

#[test]
fn a_browser_gives_its_token_as_a_subprotocol_and_other_sites_are_kept_out() {
    let mut command = simfed();
    command.env("SIMFED_TOKEN", "open sesame");
    let gateway = Gateway::start_with(command, "[http]\nlisten = '127.0.0.1:0'\ntoken_env = 'SIMFED_TOKEN'");
    let status = |token: &str, origin: &str| {
        let mut request = format!("ws://{}/ws", gateway.http).into_client_request().unwrap();
        let protocols = format!("simfed, bearer.{}", hex::encode(token));
        request.headers_mut().insert("Sec-WebSocket-Protocol", protocols.parse().unwrap());
        request.headers_mut().insert("Origin", origin.parse().unwrap());
        match tungstenite::connect(request) {
            Ok((_, response)) => response.status(),
            Err(tungstenite::Error::Http(response)) => response.status(),
            Err(error) => panic!("{error}"),
        }
    };
    let ours = format!("http://{}", gateway.http);
    assert_eq!([status("open sesame", &ours), status("open", &ours)], [101, 401]);
    assert_eq!(status("open sesame", "http://example.com"), 403);
}

#[test]
#[ignore = "needs python3 with websockets"]
fn the_python_example_flies_on_the_dis_network() {
    let network = group();
    let (listener, gateway) = (Peer::on(network), Gateway::start(&bridge("range", network, "")));
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/websocket/drone.py");
    let _python = Running::start(Command::new("python3").args([script, &format!("ws://{}/ws", gateway.http)]));
    let heard = listener.hear(2);
    let [first, second] = [0, 1].map(|index| EntityStateView::new(&heard[index]).unwrap());
    assert_eq!((&*first.marking().text(), first.entity_type().to_string()), ("DRONE 1", "1.2.225.50.4.0.0".into()));
    assert!((place_of(first).longitude + 121.9125).abs() < 1e-6 && (place_of(first).height - 1500.0).abs() < 1e-3);
    // It says where it is going: a second on, it is about where its velocity put it.
    let [from, to] = [first, second].map(|state| glam::DVec3::from(state.location()));
    assert!((from + glam::Vec3::from(first.velocity()).as_dvec3()).distance(to) < 1.0);
}
