//! The JSON bridge on a virtual clock, with the client's side driven by hand.

use std::task::Waker;
use std::time::Duration;

use serde_json::{Value, json};
use simfed_bridges::json::{Command, JsonBridge, MOST_EVENTS, Writer};
use simfed_federation::rpr::class;
use simfed_federation::time::Time;
use simfed_federation::world::{FederateId, NodeId, World};
use simfed_pdus::names::Names;

struct Rig {
    world: World,
    bridge: JsonBridge,
    now: Time,
}

struct Client(FederateId, Writer);

impl Rig {
    fn new() -> Self {
        let mut world = World::new(NodeId(7));
        Self { bridge: JsonBridge::new(&mut world, None), world, now: Time::ZERO }
    }

    fn join(&mut self) -> Client {
        let id = self.bridge.connect(&mut self.world, "test", None, Waker::noop().clone()).unwrap();
        Client(id, Writer::new(Names::builtin().clone()))
    }

    fn end_turn(&mut self) {
        (0..4).for_each(|_| self.bridge.deliver(&mut self.world, self.now));
        self.world.end_turn();
    }

    fn send(&mut self, client: &Client, message: Value) {
        for command in Command::parse(message.to_string().as_bytes()) {
            let context = command.look_up(&self.world, self.now);
            self.bridge.obey(&mut self.world, client.0, command.encode(context), self.now);
            self.end_turn();
        }
    }

    /// All that is due for a client, `millis` from now.
    fn hear_after(&mut self, millis: u64, Client(id, writer): &mut Client) -> Vec<Value> {
        self.now += Duration::from_millis(millis);
        self.world.on_time(self.now);
        self.end_turn();
        let mut heard = Vec::new();
        loop {
            let batch = self.bridge.collect(&self.world, *id, self.now).unwrap();
            let is_last = batch.pause != Some(Duration::ZERO);
            heard.extend(writer.write(batch).iter().map(|text| serde_json::from_str::<Value>(text).unwrap()));
            if is_last {
                return heard;
            }
        }
    }

    fn hear(&mut self, client: &mut Client) -> Vec<Value> {
        self.hear_after(1000, client)
    }
}

fn jet(name: &str, force: u8) -> Value {
    let entity = json!({"type": "1.2.225.1", "force": force, "latitude": 36.5, "longitude": -122.0, "heading": 90});
    json!({"op": "publish", "name": name, "entity": entity})
}

fn update(name: &str, entity: Value) -> Value {
    json!({"op": "update", "object": name, "entity": entity})
}

fn kinds(messages: &[Value]) -> Vec<&str> {
    messages.iter().map(|message| message["event"].as_str().unwrap()).collect()
}

fn objects(messages: &[Value]) -> Vec<&Value> {
    messages.iter().filter_map(|message| message["objects"].as_array()).flatten().collect()
}

fn only<'a>(messages: &'a [Value], kind: &str) -> &'a Value {
    let found: Vec<_> = messages.iter().filter(|message| message["event"] == kind).collect();
    assert_eq!(found.len(), 1, "{kind} in {messages:?}");
    found[0]
}

#[test]
fn a_snapshot_comes_in_pieces_and_then_only_what_changed() {
    let mut rig = Rig::new();
    let (pilot, mut tower) = (rig.join(), rig.join());
    rig.send(&pilot, (0..1200).map(|number| jet(&format!("jet {number}"), 1 + number as u8 % 2)).collect());
    rig.send(&tower, json!({"op": "subscribe", "filter": "force == opposing"}));
    let snapshot = rig.hear(&mut tower);
    assert_eq!((kinds(&snapshot), objects(&snapshot).len()), (vec!["objects", "objects", "objects", "synced"], 600));
    assert_eq!(objects(&snapshot)[0]["attributes"]["ForceIdentifier"], "Opposing");

    rig.send(&pilot, json!([update("jet 0", json!({"damage": 1})), update("jet 1", json!({"damage": 3}))]));
    let changes = rig.hear(&mut tower);
    let [changed] = objects(&changes)[..] else { panic!("{changes:?}") };
    assert_eq!((&changed["name"], &changed["attributes"]), (&json!("jet 1"), &json!({"DamageState": "Destroyed"})));

    rig.send(&pilot, update("jet 1", json!({"force": 1})));
    assert_eq!(rig.hear(&mut tower), [json!({"event": "removed", "id": changed["id"], "cause": "left"})]);
    rig.send(&tower, json!({"op": "subscribe", "classes": []}));
    assert_eq!(kinds(&rig.hear(&mut tower)), [vec!["removed"; 599], vec!["synced"]].concat());
}

#[test]
fn state_keeps_to_the_rate_and_events_do_not_wait_for_it() {
    let mut rig = Rig::new();
    let (pilot, mut tower) = (rig.join(), rig.join());
    rig.send(&pilot, jet("jet", 1));
    rig.send(&tower, json!({"op": "subscribe", "rate": 2, "form": "brief"}));
    rig.hear(&mut tower);
    let mut heights = Vec::new();
    for step in 1..=20 {
        rig.send(&pilot, update("jet", json!({"height": step})));
        rig.send(&pilot, json!({"op": "interact", "class": "WeaponFire", "parameters": {"QuantityFired": step}}));
        let heard = rig.hear_after(100, &mut tower);
        assert_eq!(only(&heard, "interaction")["parameters"]["QuantityFired"], step);
        heights.extend(objects(&heard).iter().map(|object| object["entity"]["height"].as_f64().unwrap()));
    }
    assert_eq!(heights, [5.0, 10.0, 15.0, 20.0]);
}

#[test]
fn a_stalled_client_gets_every_event_and_the_newest_state() {
    let mut rig = Rig::new();
    let (pilot, mut tower) = (rig.join(), rig.join());
    rig.send(&pilot, jet("jet", 1));
    rig.send(&tower, json!({"op": "subscribe"}));
    rig.hear(&mut tower);
    (1..=100).for_each(|height| rig.send(&pilot, update("jet", json!({"height": height}))));
    for force in [2, 3] {
        rig.send(&pilot, json!({"op": "update", "object": "jet", "entity": {"force": force}, "reliable": true}));
    }
    rig.send(
        &pilot,
        json!([update("jet", json!({"force": 1})), jet("mayfly", 1), {"op": "delete", "object": "mayfly"}]),
    );
    let heard = rig.hear(&mut tower);
    assert_eq!(kinds(&heard), ["updated", "updated", "objects", "removed", "objects"]);
    assert_eq!([0, 1].map(|index| &heard[index]["attributes"]["ForceIdentifier"]), ["Opposing", "Neutral"]);
    let [mayfly, jet] = objects(&heard)[..] else { panic!("{heard:?}") };
    assert_eq!((&mayfly["id"], &jet["entity"]["height"]), (&heard[3]["id"], &json!(100.0)));
    // It is as in the last state that was sent, but the events have said otherwise since.
    assert_eq!(jet["attributes"]["ForceIdentifier"], "Friendly");
}

#[test]
fn an_overflow_is_counted_and_told_and_the_objects_come_right() {
    let mut rig = Rig::new();
    let (pilot, mut tower) = (rig.join(), rig.join());
    rig.send(&pilot, json!([jet("stays", 1), jet("goes", 1)]));
    rig.send(&tower, json!({"op": "subscribe", "form": "brief"}));
    let gone = objects(&rig.hear(&mut tower))[1]["id"].clone();
    let (gunner, event) = (rig.world.join("gunner"), class::INTERACTION_ROOT);
    rig.world.publish(gunner, event, None).unwrap();
    (0..MOST_EVENTS + 5).for_each(|_| rig.world.interact(gunner, event, 1, &[], None, rig.now).unwrap());
    rig.send(&pilot, json!([jet("comes", 1), {"op": "delete", "object": "goes"}]));
    rig.send(&tower, json!({"op": "delete", "object": "nothing"}));
    assert_eq!(rig.bridge.counts().dropped, 6);

    let heard = rig.hear(&mut tower);
    let (events, rest) = heard.split_at(MOST_EVENTS);
    assert!(events.iter().all(|event| event["event"] == "interaction"));
    assert_eq!(kinds(rest), ["reply", "missed", "objects", "removed", "synced"]);
    assert_eq!((&rest[1]["count"], &rest[3]["id"]), (&json!(6), &gone));
    assert_eq!(objects(rest).iter().map(|it| &it["name"]).collect::<Vec<_>>(), ["stays", "comes"]);
}

#[test]
fn attributes_change_hands_on_request_and_on_offer() {
    let mut rig = Rig::new();
    let (mut pilot, mut rival, mut tower) = (rig.join(), rig.join(), rig.join());
    rig.send(&pilot, jet("jet", 1));
    rig.send(&tower, json!({"op": "subscribe", "form": "pdu"}));
    rig.hear(&mut tower);
    for (accept, outcome) in [(false, "refused"), (true, "granted")] {
        rig.send(&rival, json!({"op": "acquire", "ref": "a", "object": "jet", "attributes": ["Spatial"]}));
        let asked = rig.hear(&mut pilot).remove(0);
        assert_eq!((&asked["event"], &asked["attributes"]), (&json!("release-requested"), &json!(["Spatial"])));
        rig.send(&pilot, json!({"op": "answer", "object": asked["id"], "request": asked["request"], "accept": accept}));
        assert_eq!(only(&rig.hear(&mut rival), "reply")["outcome"], outcome);
    }
    assert_eq!(only(&rig.hear(&mut pilot), "lost")["to"], json!(rival.0));
    let seen = rig.hear(&mut tower);
    assert_eq!(
        (&objects(&seen)[0]["owner"], &objects(&seen)[0]["owners"]["Marking"]),
        (&json!(rival.0), &json!(pilot.0))
    );

    rig.send(&rival, json!({"op": "change", "ref": 1, "object": "jet", "entity": {"marking": "MINE", "height": 9}}));
    let asked = rig.hear(&mut pilot).remove(0);
    assert_eq!(asked["values"]["Marking"]["MarkingData"], "MINE");
    rig.send(&pilot, json!({"op": "answer", "object": "jet", "request": asked["request"], "accept": true}));
    assert_eq!(only(&rig.hear(&mut rival), "reply")["outcome"], "granted");
    let state = rig.world.object_named("jet").unwrap().entity_state().unwrap();
    assert_eq!(state.marking().text(), "MINE");

    rig.send(&rival, json!({"op": "divest", "object": "jet", "timeout": 2}));
    assert_eq!((rig.hear(&mut pilot), rig.hear(&mut rival)[0]["outcome"].clone()), (vec![], json!("timed-out")));
    rig.send(&pilot, json!({"op": "declare", "classes": ["Aircraft"]}));
    rig.send(&rival, json!({"op": "divest", "ref": 2, "object": "jet"}));
    assert_eq!(kinds(&rig.hear(&mut pilot)), ["offered"]);
    rig.send(&pilot, json!({"op": "acquire", "object": "jet", "only_if_available": true}));
    assert_eq!(only(&rig.hear(&mut rival), "reply")["outcome"], "granted");

    rig.hear(&mut tower);
    rig.bridge.disconnect(&mut rig.world, pilot.0, rig.now);
    assert_eq!(only(&rig.hear(&mut tower), "removed")["cause"], "deleted");
}

#[test]
fn a_partial_pose_keeps_the_rest_of_the_motion() {
    let mut rig = Rig::new();
    let mut pilot = rig.join();
    rig.send(
        &pilot,
        json!([jet("jet", 1), update("jet", json!({"speed": 100})), {"op": "subscribe", "form": "brief"}]),
    );
    let mut entity_after = |millis, change: Value| {
        rig.hear_after(millis, &mut pilot);
        rig.send(&pilot, update("jet", change));
        objects(&rig.hear_after(100, &mut pilot))[0]["entity"].clone()
    };
    let climbed = entity_after(10_000, json!({"height": 500}));
    // 1,010 m east, where a degree of longitude is 89,593 m.
    assert!((climbed["longitude"].as_f64().unwrap() - (-122.0 + 1010.0 / 89_593.0)).abs() < 1e-5, "{climbed}");
    assert!((climbed["velocity"][1].as_f64().unwrap() - 100.0).abs() < 0.01, "{climbed}");
    let turned = entity_after(0, json!({"heading": 180}));
    assert!((turned["velocity"][0].as_f64().unwrap() + 100.0).abs() < 0.01, "{turned}");
    assert!((turned["height"].as_f64().unwrap() - 500.0).abs() < 0.1, "{turned}");
}

#[test]
fn mistakes_are_named_and_change_nothing() {
    let mut rig = Rig::new();
    let (pilot, mut other) = (rig.join(), rig.join());
    rig.send(&pilot, jet("jet", 1));
    for (command, cause) in [
        (json!(7), "a JSON object"),
        (json!({"op": "fly"}), "one of subscribe"),
        (json!({"op": "subscribe", "rat": 1}), "unknown field `rat`"),
        (json!({"op": "subscribe", "rate": 0}), "`rate` must be from"),
        (json!({"op": "subscribe", "filter": "force == blue"}), "column 10"),
        (json!({"op": "publish", "class": "Aircarft"}), "did you mean \"Aircraft\""),
        (json!({"op": "publish", "class": "WeaponFire"}), "not an object class"),
        (json!({"op": "publish", "class": "Aircraft", "entity": {"heading": 3}}), "needs `latitude`"),
        (json!({"op": "publish", "class": "Aircraft", "entity": {"force": "x"}}), "entity.force"),
        (json!({"op": "publish", "class": "Aircraft", "attributes": {"DamageState": "Bent"}}), "DamageState"),
        (json!({"op": "publish", "class": "Node", "parent": "nobody"}), "parent: no object"),
        (jet("jet", 1), "exists"),
        (update("jet", json!({"latitude": 91})), "from -90 to 90"),
        (update("jet", json!({"marking": "TWELVE CHARS"})), "at most 11"),
        (update("jet", json!({"height": 1})), "Spatial is owned by"),
        (json!({"op": "delete"}), "needs `object`"),
        (json!({"op": "answer", "object": "jet", "request": "1", "accept": true}), "no request"),
    ] {
        rig.send(&other, command);
        let reply = rig.hear(&mut other).remove(0);
        assert!(reply["error"].as_str().unwrap().contains(cause), "{cause} in {reply}");
    }
    assert_eq!((rig.world.object_count(), rig.bridge.counts().refusals), (1, 17));
}

#[test]
fn commands_that_depend_on_earlier_ones_are_looked_up_after_them() {
    let run = |commands: Value| Command::independent(&Command::parse(commands.to_string().as_bytes()));
    assert_eq!(run(json!([jet("a", 1), jet("b", 1), update("c", json!({})), update("a", json!({}))])), 3);
    assert_eq!(run(json!([jet("a", 1), {"op": "publish", "class": "Node", "parent": "a"}])), 1);
    let [id, other] = ["a", "b"].map(|digit| update(&digit.repeat(32), json!({})));
    assert_eq!(run(json!([id, other, update("c", json!({}))])), 2, "c may be the name of either");
    assert_eq!(run((0..100).map(|number| jet(&number.to_string(), 1)).collect()), 64);
}
