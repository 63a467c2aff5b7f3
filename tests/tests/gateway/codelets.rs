//! Codelets in real gateways, which users extend over HTTP.

use std::net::SocketAddr;
use std::path::Path;

use serde_json::{Value, json};
use simfed_federation::federate::Pose;
use simfed_federation::motion::Kinematics;
use simfed_federation::rights::UserKey;
use simfed_pdus::dis::*;
use simfed_tests::*;

use crate::federation::{ready, table};
use crate::{aircraft, bytes};

const DRONE: &str = r#"<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010"><objects>
<objectClass><name>HLAobjectRoot</name><objectClass><name>BaseEntity</name><objectClass><name>PhysicalEntity</name>
<objectClass><name>Platform</name><objectClass><name>Aircraft</name><objectClass><name>Drone</name>
<attribute><name>Sorties</name><dataType>HLAinteger32BE</dataType><transportation>HLAreliable</transportation></attribute>
</objectClass></objectClass></objectClass></objectClass></objectClass></objectClass></objects></objectModel>"#;

/// Climbs by 10 m at every step, which dead reckoning cannot imitate, and counts the gateways that have flown it.
const CLIMB: &str = "
    state.sorties = (state.sorties or 0) + 1
    every(0.1, function()
        if host:owns() then
            state.steps = (state.steps or 0) + 1
            host:set({ Sorties = state.sorties })
            host:move({ latitude = 36, longitude = -122, height = 10 * state.steps })
        end
    end)";

/// The `[rights]` of a gateway that acts as a new user, and that user.
fn user(folder: &Path, name: &str) -> (String, String) {
    let (key, path) = (UserKey::generate(), folder.join(name));
    std::fs::write(&path, key.to_pem()).unwrap();
    (format!("[rights]\nkey_file = '{}'\n", path.display()), key.user().to_string())
}

fn upload(gateway: &Gateway, bytes: &[u8]) -> Value {
    let (status, body) = gateway.request("POST", "/api/resources", bytes);
    assert_eq!(status, 201, "{body}");
    serde_json::from_str::<Value>(&body).unwrap()["id"].take()
}

fn attach(gateway: &Gateway, name: &str, host: &str, script: &str, runs_on: &str) {
    let attributes = json!({"Script": upload(gateway, script.as_bytes()), "RunsOn": runs_on});
    gateway.create(json!({"class": "Codelet", "name": name, "parent": host, "attributes": attributes}));
}

fn codelet(gateway: &Gateway, name: &str) -> Value {
    let mut page = gateway.json("/api/codelets");
    let codelets = page["codelets"].as_array_mut().unwrap();
    codelets.iter_mut().find(|codelet| codelet["name"] == name).map(Value::take).unwrap_or_default()
}

fn await_status(gateway: &Gateway, name: &str, status: &str) -> Value {
    eventually(&format!("{name} to be {status}"), || Some(codelet(gateway, name)).filter(|it| it["status"] == status))
}

/// Listens from now on until the drone has climbed by 100 m, and gives its id and the height at which it was first.
fn hear_it_climb(network: SocketAddr) -> (EntityId, f64) {
    let (listener, mut first) = (Peer::on(network), None);
    eventually("the drone to climb", || {
        let pdu = listener.hear(1).remove(0);
        let state = EntityStateView::new(&pdu).filter(|state| state.marking().text() == "DRONE")?;
        assert!(!state.appearance().is_deactivated());
        let height = Pose::from(Kinematics::from(state)).position.height;
        let (id, start) = *first.get_or_insert((state.entity_id(), height));
        (height > start + 99.0).then_some((id, start))
    })
}

/// The one gateway that runs the drone's codelet, once it also owns the drone and all have seen this sortie begin.
fn pilot_of(gateways: &[Gateway], sortie: u64) -> &Gateway {
    eventually("one gateway to fly the drone", || {
        let running: Vec<_> = gateways.iter().filter(|it| codelet(it, "climb")["status"] == "running").collect();
        let [pilot] = running[..] else { return None };
        let node = pilot.json("/api/federates")["node"].take();
        let agrees = |gateway: &Gateway| {
            let drone = serde_json::from_str::<Value>(&gateway.get("/api/objects/drone").1).unwrap();
            drone["owner"].as_str().is_some_and(|owner| owner.starts_with(node.as_str().unwrap()))
                && drone["attributes"]["Sorties"].as_u64() >= Some(sortie)
        };
        gateways.iter().all(agrees).then_some(pilot)
    })
}

fn saved(gateway: &Gateway, field: &str) -> u64 {
    let codelet = gateway.json("/api/objects/climb");
    let state = serde_json::from_str::<Value>(codelet["attributes"]["State"].as_str().unwrap_or("{}"));
    state.unwrap()[field].as_u64().unwrap_or(0)
}

#[test]
fn what_a_user_adds_on_one_gateway_runs_on_all_and_outlives_each() {
    let (folder, federation, network) = (tempfile::tempdir().unwrap(), group(), group());
    let (signing, user) = user(folder.path(), "user.key");
    let start = |name: &str| {
        let rights = if name == "first" { signing.clone() } else { format!("[rights]\ntrust = ['{user}']\n") };
        let store = format!("[store]\npath = '{}'\n", folder.path().join(name).display());
        Gateway::start(&(table(name, federation, "") + &bridge("range", network, "") + &rights + &store))
    };
    let mut gateways = Vec::from(["first", "second", "third"].map(start).map(ready));

    let first = &gateways[0];
    assert_eq!(first.request("POST", "/api/modules", DRONE.as_bytes()).0, 201);
    let model = format!("glTF{}", "a model of several chunks ".repeat(10_000));
    let model_id = upload(first, model.as_bytes());
    let entity = json!({"type": "1.2.225.50", "marking": "DRONE", "latitude": 36, "longitude": -122});
    first.create(json!({
        "class": "Drone", "name": "drone", "persistent": true, "entity": entity,
        "sets": ["Model"], "attributes": {"ModelResource": model_id},
    }));
    attach(first, "climb", "drone", CLIMB, "Owner");
    attach(first, "watch", "drone", "print(host.class, host:get('ModelResource'))", "Others");

    let model_path = format!("/api/resources/{}", model_id.as_str().unwrap());
    for other in &gateways[1..] {
        let line = eventually("the others to run it", || codelet(other, "watch")["log"][0].as_str().map(String::from));
        assert_eq!(line, format!("Drone {}", model_id.as_str().unwrap()));
        assert!(other.get(&model_path).1 == model);
    }
    assert_eq!(pilot_of(&gateways, 1).http, first.http);
    let (id, _) = hear_it_climb(network);
    let steps = eventually("its state to spread", || {
        Some(saved(&gateways[1], "steps").min(saved(&gateways[2], "steps"))).filter(|&it| it >= 20)
    });

    assert!(!gateways.remove(0).stop("KILL").0.success());
    let heir = pilot_of(&gateways, 2);
    let (same_id, height) = hear_it_climb(network);
    assert!(same_id == id && height >= 10.0 * steps as f64 - 0.1, "{same_id} at {height} m after {steps} steps");
    let steps = eventually("the heir to save", || Some(saved(heir, "steps")).filter(|&it| it > steps + 10));

    for gateway in gateways {
        let (status, log, _) = gateway.stop("TERM");
        assert!(status.success(), "{log}");
    }
    let mut gateways = Vec::from(["second", "third"].map(start).map(ready));
    // Its store is out of date.
    gateways.push(ready(start("first")));
    pilot_of(&gateways, 3);
    let (same_id, height) = hear_it_climb(network);
    assert!(same_id == id && height >= 10.0 * steps as f64 - 0.1, "{same_id} at {height} m after {steps} steps");
    for gateway in &gateways {
        assert_eq!(gateway.metric("simfed_entities", &[]), 1.0);
        assert_eq!(gateway.json("/api/objects/drone")["class"], "Drone");
        assert!(gateway.get(&model_path).1 == model);
    }
}

#[test]
fn a_loop_a_hog_and_a_stranger_are_each_refused_with_a_reason() {
    let (folder, federation) = (tempfile::tempdir().unwrap(), group());
    let [(ours, _), (theirs, stranger)] = ["ours", "theirs"].map(|name| user(folder.path(), name));
    let scripts = "[scripts]\nmemory = '1MB'\n";
    let mut gateway = ready(Gateway::start(&(table("ours", federation, "") + &ours + scripts)));
    let other = ready(Gateway::start(&(table("theirs", federation, "") + &theirs)));
    gateway.create(json!({"class": "Node", "name": "host"}));
    other.create(json!({"class": "Node", "name": "their host"}));
    attach(&gateway, "loop", "host", "print('round\\nand round')\nwhile true do end", "Owner");
    attach(&gateway, "hog", "host", "local s = 'x'\n\nwhile true do s ..= s end", "Owner");
    attach(&other, "stranger", "their host", "print('hello')", "Everywhere");

    let distrust = format!(
        "its script is not one of this gateway's files, and its Script is signed by {stranger}, who is not trusted here"
    );
    for (name, status, reason) in [
        ("loop", "failed", "line 2: it used more than its 100ms of processor time in a second"),
        ("hog", "failed", "line 3: it needs more than its 1000000 bytes of memory"),
        ("stranger", "refused", &distrust),
    ] {
        assert_eq!(await_status(&gateway, name, status)["reason"], reason);
        assert!(gateway.process.line_with(reason).contains(&format!("codelet {name}: ")));
    }
    gateway.process.line_with(r"codelet loop: round\nand round");
    assert!(gateway.json("/api/objects/hog")["attributes"]["Fault"].as_str().unwrap().starts_with("line 3"));
    assert_eq!(gateway.metric("simfed_codelet_faults_total", &[]), 2.0);
    assert_eq!(gateway.metric("simfed_codelets", &["status=\"refused\""]), 1.0);
    let page = gateway.json("/api/codelets?limit=2");
    let rest = gateway.json(&format!("/api/codelets?next={}", page["next"].as_str().unwrap()));
    assert_eq!([&page, &rest].map(|page| page["codelets"].as_array().unwrap().len()), [2, 1]);

    let mended = json!({"attributes": {"Script": upload(&gateway, b"print('mended')")}});
    assert_eq!(gateway.call("PATCH", "/api/objects/loop", &mended).0, 200);
    gateway.process.line_with("codelet loop: mended");
}

#[test]
fn forwarding_goes_on_in_the_middle_of_a_round_that_spins() {
    let (folder, near, far) = (tempfile::tempdir().unwrap(), group(), group());
    std::fs::write(folder.path().join("spin.luau"), "while true do end").unwrap();
    // All of them start in the first few rounds, which together take minutes.
    let codelet = |host| format!("[[scripts.codelets]]\nscript = 'spin.luau'\nhost = 'host {host}'\n");
    let codelets: String = (0..200).map(codelet).collect();
    let scripts = format!("[scripts]\nfolder = '{}'\ntime = '1s'\n{codelets}", folder.path().display());
    let gateway = Gateway::start(&(bridge("near", near, "") + &bridge("far", far, "") + &scripts));
    eventually("the codelets to start", || {
        (gateway.metric("simfed_codelets", &["status=\"waiting\""]) == 0.0
            && gateway.metric("simfed_codelets", &[]) == 200.0)
            .then_some(())
    });
    let (simulator, listener) = (Peer::new(), Peer::on(far));
    for number in 1..=50 {
        simulator.send(near, &bytes(aircraft(number)));
        assert_eq!(listener.hear(1), [bytes(aircraft(number))]);
    }
    assert!(gateway.metric("simfed_codelet_faults_total", &[]) < 200.0, "the scripts' thread is still at it");
    assert!(gateway.stop("TERM").0.success(), "stopping does not wait for the round either");
}

#[test]
fn a_reload_takes_an_edited_script_and_refuses_a_broken_one() {
    let folder = tempfile::tempdir().unwrap();
    let write = |script| std::fs::write(folder.path().join("it.luau"), script).unwrap();
    write("state.word = 'kept' print('first')");
    let codelet = "[[scripts.codelets]]\nscript = 'it.luau'\nhost = 'it'";
    let mut gateway = Gateway::start(&format!("[scripts]\nfolder = '{}'\n{codelet}", folder.path().display()));
    gateway.process.line_with("codelet it/it.luau: first");
    for (script, line) in [("\nprint(", "it.luau, line 2: Expected"), ("print(state.word)", "it/it.luau: kept")] {
        write(script);
        gateway.process.signal("HUP");
        gateway.process.line_with(line);
    }
}

#[test]
fn the_demo_runs_the_examples_and_its_console_may_edit_them() {
    let demo = Running::start(simfed().args(["demo", "--entities", "20", "--http", "127.0.0.1:0"]));
    let mut gateway = Gateway::adopt(demo, tempfile::tempdir().unwrap());
    for name in ["patrol/patrol.luau", "bay/zone.luau", "stand-in/stand-in.luau"] {
        assert_eq!(await_status(&gateway, name, "running")["file"].as_str(), name.split('/').nth(1));
    }
    gateway.process.line_with("PATROL entered bay");
    gateway.process.line_with("has fallen silent: standing in for ");

    let path = format!("/api/objects/{}", codelet(&gateway, "patrol/patrol.luau")["id"].as_str().unwrap());
    let edit = json!({"attributes": {"Script": upload(&gateway, b"print('edited at leg', state.leg)")}});
    assert_eq!(gateway.call("PATCH", &path, &edit).0, 200);
    gateway.process.line_with("edited at leg 2");
}
