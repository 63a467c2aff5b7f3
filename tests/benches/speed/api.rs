//! The HTTP API, the WebSocket and the store, through the real program and one client.

use std::time::{Duration, Instant};

use serde_json::{Value, json};
use simfed_tests::{Gateway, JsonFederate, Peer, bridge, group};
use tungstenite::Message;

use crate::machine::{cpu_time, sized};
use crate::table;
use crate::traffic::{FOR_AN_HOUR, Traffic};

const SIZES: [usize; 2] = [1000, sized(100_000)];
/// A small case is repeated until it has handled about this many things.
const ENOUGH: usize = sized(30_000);
const SCRAPES: usize = sized(500);
const POSTS: usize = sized(200);
/// How many commands a message has, unless it has one.
const IN_A_MESSAGE: usize = 500;

pub fn run() {
    let columns = ["Work", "Objects", "ms a time", "Done a second", "Gateway's CPU, µs each"];
    table::heading("HTTP, WebSocket and the store", &columns);
    SIZES.into_iter().for_each(reading);
    [1, 1000].into_iter().for_each(updating);
    SIZES.into_iter().for_each(storing);
    table::end();
}

fn row(label: &str, objects: usize, millis: f64, each: usize, cpu: Duration) {
    let figures = [millis, each as f64 / millis * 1e3, cpu.as_secs_f64() * 1e6 / each as f64].map(table::number);
    table::row(label, &[[objects.to_string()].as_slice(), &figures].concat());
}

/// The mean of so many `times` of a piece of work, which does `each` things.
fn measure(label: &str, gateway: &Gateway, objects: usize, [times, each]: [usize; 2], mut work: impl FnMut()) {
    let (before, start) = (cpu_time(gateway.process.id()), Instant::now());
    (0..times).for_each(|_| work());
    let (millis, cpu) = (start.elapsed().as_secs_f64() * 1e3, cpu_time(gateway.process.id()) - before);
    row(label, objects, millis / times as f64, each, cpu / times as u32);
}

/// The client only counts, so that its own parsing is no part of the time.
fn objects_in(text: &str) -> usize {
    text.matches("\"exercise\"").count()
}

fn reading(entities: usize) {
    let (network, simulator) = (group(), Peer::new());
    let gateway = Gateway::start(&bridge("range", network, FOR_AN_HOUR));
    for states in Traffic::roll_call(entities).datagrams.chunks(200) {
        simulator.send(network, &states.concat());
        gateway.get("/healthz");
    }
    gateway.await_metric("simfed_entities", &[], entities as u64);

    let amount = [ENOUGH.div_ceil(entities), entities];
    for list in ["entities", "objects"] {
        let work = || assert_eq!(objects_in(&gateway.get(&format!("/api/{list}?limit={entities}")).1), entities);
        measure(&format!("Rows of `/api/{list}`"), &gateway, entities, amount, work);
    }
    measure("Scrapes of `/metrics`", &gateway, entities, [SCRAPES, 1], || assert_eq!(gateway.get("/metrics").0, 200));
    for form in ["pdu", "brief", "full"] {
        let mut client = JsonFederate::join(&gateway, form);
        measure(&format!("States to a subscriber, `{form}`"), &gateway, entities, amount, || {
            client.send(&json!({"op": "subscribe", "form": form}));
            let messages = std::iter::repeat_with(|| client.socket.read().unwrap().into_text().unwrap());
            let snapshot = messages.take_while(|text| text.as_str() != r#"{"event":"synced"}"#);
            assert_eq!(snapshot.map(|text| objects_in(text.as_str())).sum::<usize>(), entities);
        });
    }
}

fn aircraft(step: usize) -> Value {
    json!({"latitude": 36.0 + step as f64 * 1e-6, "longitude": -122, "height": 900, "heading": 0, "speed": 200})
}

fn new_aircraft(number: usize, is_persistent: bool) -> Value {
    json!({"class": "Aircraft", "name": format!("jet {number}"), "persistent": is_persistent, "entity": aircraft(number)})
}

/// Commands in messages of so many. The last has a `ref`, and any that fails is answered before it.
fn messages(commands: impl Iterator<Item = Value>, in_each: usize) -> Vec<Message> {
    let mut commands: Vec<_> = commands.collect();
    commands.last_mut().unwrap()["ref"] = json!("last");
    commands.chunks(in_each).map(|some| Message::text(serde_json::to_string(some).unwrap())).collect()
}

fn publications(count: usize, is_persistent: bool) -> Vec<Message> {
    let publish = |number| {
        let mut command = new_aircraft(number, is_persistent);
        command["op"] = json!("publish");
        command
    };
    messages((0..count).map(publish), IN_A_MESSAGE)
}

fn send_all(client: &mut JsonFederate, messages: &[Message]) {
    messages.iter().for_each(|message| client.socket.send(message.clone()).unwrap());
    let reply = client.next("reply");
    assert!(reply["ref"] == "last" && reply["error"].is_null(), "{reply}");
}

fn updating(objects: usize) {
    let gateway = Gateway::start("");
    let mut client = JsonFederate::join(&gateway, "publisher");
    send_all(&mut client, &publications(objects, false));
    for in_each in [1, IN_A_MESSAGE] {
        let update =
            |step| json!({"op": "update", "object": format!("jet {}", step % objects), "entity": aircraft(step)});
        let updates = messages((0..ENOUGH).map(update), in_each);
        let label = format!("Updates from a publisher, {in_each} a message");
        measure(&label, &gateway, objects, [1, ENOUGH], || send_all(&mut client, &updates));
    }
}

fn storing(objects: usize) {
    let folder = tempfile::tempdir().unwrap();
    let config = format!("[store]\npath = '{}'", folder.path().join("world.redb").display());
    let gateway = Gateway::start(&config);
    let (mut client, new) = (JsonFederate::join(&gateway, "builder"), publications(objects, true));
    measure("Persistent objects from a publisher", &gateway, objects, [1, objects], || send_all(&mut client, &new));
    assert!(gateway.stop("TERM").0.success());

    let (start, gateway) = (Instant::now(), Gateway::start(&config));
    while gateway.get("/healthz").0 != 200 {
        std::thread::sleep(Duration::from_millis(2));
    }
    let millis = start.elapsed().as_secs_f64() * 1e3;
    row("Objects from the store, start to healthy", objects, millis, objects, cpu_time(gateway.process.id()));
    assert_eq!(gateway.metric("simfed_objects", &[]), objects as f64);

    let mut numbers = objects..;
    measure("Persistent objects by `POST`, one at a time", &gateway, objects, [POSTS, 1], || {
        gateway.create(new_aircraft(numbers.next().unwrap(), true));
    });
}
