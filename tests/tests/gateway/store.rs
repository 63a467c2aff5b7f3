//! `[store]`, in real gateways that are killed.

use std::fs;
use std::io::{Read, Write};
use std::path::Path;
use std::process::Command;
use std::sync::Mutex;

use flate2::Compression;
use flate2::read::GzDecoder;
use flate2::write::GzEncoder;
use serde_json::{Value, json};
use simfed_pdus::dis::EntityStateView;
use simfed_tests::*;

use crate::federation::ready;
use crate::{aircraft, bytes};

pub const DEPOT: &str = r#"<objectModel xmlns="http://standards.ieee.org/IEEE1516-2010"><objects>
<objectClass><name>HLAobjectRoot</name><objectClass><name>Depot</name>
<attribute><name>Litres</name><dataType>HLAinteger32BE</dataType></attribute>
</objectClass></objectClass></objects></objectModel>"#;
const SCRIPT: &str = "-- It does nothing.\nreturn {}\n";
const FIXTURE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/store-1.redb.gz");

fn table(path: &Path) -> String {
    format!("[store]\npath = '{}'\n", path.display())
}

fn start(path: &Path, more: &str) -> Gateway {
    ready(Gateway::start(&(table(path) + more)))
}

/// What a gateway says when it will not start on the file, or `None` if it does.
fn refusal(path: &Path) -> Option<String> {
    let config = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    fs::write(&config, table(path)).unwrap();
    let mut process = Running::start(simfed().arg("run").arg(&config));
    let line = process.line_with("store");
    if line.contains(" holds ") {
        return None;
    }
    assert_eq!(process.finish().0.code(), Some(2), "{line}");
    Some(line)
}

pub fn upload(gateway: &Gateway, bytes: &[u8]) -> String {
    let (status, answer) = gateway.request("POST", "/api/resources", bytes);
    assert_eq!(status, 201, "{answer}");
    serde_json::from_str::<Value>(&answer).unwrap()["id"].as_str().unwrap().into()
}

/// One of everything that a store holds.
fn furnish(gateway: &Gateway) {
    assert_eq!(gateway.request("POST", "/api/modules", DEPOT.as_bytes()).0, 201);
    let script = upload(gateway, SCRIPT.as_bytes());
    gateway.create(json!({"class": "Depot", "name": "north", "persistent": true, "attributes": {"Litres": 5}}));
    gateway.create(json!({"name": "jet", "persistent": true, "entity": {"type": "1.2.225.1", "marking": "VIPER",
        "latitude": 36.6, "longitude": -121.9, "height": 1000}}));
    gateway.create(json!({"class": "Codelet", "name": "counter", "parent": "north",
        "attributes": {"Script": script, "State": "{\"laps\":3}"}}));
    gateway.create(json!({"class": "Node", "name": "passing"}));
    gateway.create(json!({"class": "Node", "name": "deleted", "persistent": true}));
    assert_eq!(gateway.request("DELETE", "/api/objects/deleted", b"").0, 204);
}

fn assert_furnished(gateway: &Gateway) {
    let [north, jet, counter] = ["north", "jet", "counter"].map(|name| gateway.json(&format!("/api/objects/{name}")));
    assert_eq!((&north["class"], &north["attributes"]["Litres"]), (&json!("Depot"), &json!(5)));
    assert_eq!((&jet["entity"]["marking"], &jet["entity"]["latitude"]), (&json!("VIPER"), &json!(36.6)));
    assert_eq!((&counter["parent"], &counter["attributes"]["State"]), (&north["id"], &json!("{\"laps\":3}")));
    let script = format!("/api/resources/{}", counter["attributes"]["Script"].as_str().unwrap());
    assert_eq!(gateway.get(&script), (200, SCRIPT.into()));
    assert_eq!(gateway.json("/api/objects")["objects"].as_array().unwrap().len(), 3);
}

fn fixture() -> Vec<u8> {
    let mut file = Vec::new();
    GzDecoder::new(fs::File::open(FIXTURE).unwrap()).read_to_end(&mut file).unwrap();
    file
}

#[test]
fn all_that_is_persistent_returns_with_its_id_after_a_kill() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("world.redb");
    let gateway = start(&path, "");
    furnish(&gateway);
    let (id, unused) = (gateway.json("/api/objects/jet")["id"].take(), upload(&gateway, b"named by nothing"));
    gateway.stop("KILL");
    for signal in ["KILL", "TERM", "TERM"] {
        let gateway = start(&path, "");
        assert_furnished(&gateway);
        assert_eq!(gateway.json("/api/objects/jet")["id"], id);
        assert_eq!(gateway.get(&format!("/api/resources/{unused}")).1, "named by nothing");
        assert_eq!(gateway.metric("simfed_store_restored_total", &[]), 3.0);
        assert_eq!(gateway.stop(signal).0.success(), signal == "TERM");
    }
    // A new format gets a new fixture this way. The old ones stay as they are.
    if let Ok(new) = std::env::var("SIMFED_NEW_FIXTURE") {
        let mut packed = GzEncoder::new(fs::File::create_new(new).unwrap(), Compression::best());
        packed.write_all(&fs::read(&path).unwrap()).unwrap();
    }
}

#[test]
fn the_first_format_still_opens() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("world.redb"), fixture()).unwrap();
    assert_furnished(&start(&folder.path().join("world.redb"), ""));
}

#[test]
fn a_kill_in_the_middle_of_writes_loses_none_that_was_acknowledged() {
    let folder = tempfile::tempdir().unwrap();
    let (path, acknowledged) = (folder.path().join("world.redb"), Mutex::new(Vec::new()));
    for round in 0..=4 {
        let gateway = start(&path, "");
        let page = gateway.json("/api/objects");
        let names: Vec<_> = page["objects"].as_array().unwrap().iter().map(|it| it["name"].as_str().unwrap()).collect();
        let lost = |all: &Vec<String>| all.iter().filter(|name| !names.contains(&name.as_str())).count();
        assert_eq!(lost(&acknowledged.lock().unwrap()), 0, "round {round}");
        std::thread::scope(|scope| {
            for writer in 0..3 {
                let (address, acknowledged) = (gateway.http, &acknowledged);
                scope.spawn(move || {
                    for name in (0..60).map(|number| format!("{round}.{writer}.{number}")) {
                        let body = json!({"class": "Node", "name": name, "persistent": true}).to_string();
                        let headers = [&*format!("Host: {address}"), &format!("Content-Length: {}", body.len())];
                        let Ok((201, _)) = http_request(address, "POST", "/api/objects", &headers, body.as_bytes())
                        else {
                            return;
                        };
                        acknowledged.lock().unwrap().push(name);
                    }
                });
            }
            let enough = names.len() + 10;
            eventually("some writes", || (acknowledged.lock().unwrap().len() >= enough).then_some(()));
            gateway.process.signal("KILL");
        });
    }
}

#[test]
fn a_file_that_is_damaged_in_use_or_something_else_is_refused_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let (path, sound) = (folder.path().join("world.redb"), fixture());
    let mut flipped = sound.clone();
    (0..sound.len()).filter(|&at| sound[at..].starts_with(b"VIPER")).for_each(|at| flipped[at] ^= 1);
    let headless = [&[0; 512][..], &sound[512..]].concat();
    for damaged in [&flipped[..], &headless, &sound[..sound.len() / 2], &sound[..100], b"", b"name = 'simfed'"] {
        fs::write(&path, damaged).unwrap();
        let said = refusal(&path).expect("it is refused");
        assert!(said.contains("world.redb is damaged or is no store") && said.contains("line 2"), "{said}");
        assert!(fs::read(&path).unwrap() == damaged);
    }
    fs::write(&path, &sound).unwrap();
    let first = start(&path, "");
    assert!(refusal(&path).unwrap().contains("in use by another program"));
    assert_furnished(&first);
}

#[test]
#[ignore = "needs unshare and root"]
fn a_full_disk_is_reported_and_the_changes_follow_when_there_is_room() {
    let folder = tempfile::tempdir().unwrap();
    let script =
        format!("mount -t tmpfs -o size=2m disk '{}'; echo ready >&2; exec sleep 600", folder.path().display());
    let mut namespace = Running::start(Command::new("unshare").args(["--mount", "sh", "-ec", &script]));
    namespace.line_with("ready");
    let disk = Path::new(&format!("/proc/{}/root", namespace.id())).join(folder.path().strip_prefix("/").unwrap());
    let (path, ballast) = (disk.join("world.redb"), disk.join("ballast"));
    let fill = || assert!(fs::write(&ballast, vec![1; 3 << 20]).is_err());

    fill();
    assert!(refusal(&path).unwrap().contains("disk is full") && !path.exists());
    fs::remove_file(&ballast).unwrap();
    let mut gateway = start(&path, "");
    furnish(&gateway);
    fill();
    let big = |name: &str| json!({"class": "Codelet", "name": name, "persistent": true, "attributes": {"State": "1".repeat(200_000)}});
    let (status, answer) = gateway.call("POST", "/api/objects", &big("late"));
    assert!(status == 507 && answer["error"].as_str().unwrap().contains("disk is full"), "{answer}");
    gateway.process.line_with("disk is full");
    assert_eq!(gateway.metric("simfed_store_failing", &[]), 1.0);
    gateway.create(json!({"class": "Node", "name": "not for the store"}));

    fs::remove_file(&ballast).unwrap();
    eventually("the store to recover", || (gateway.metric("simfed_store_failing", &[]) == 0.0).then_some(()));
    fill();
    assert_eq!(gateway.call("POST", "/api/objects", &big("lost")).0, 507);
    let (status, log, _) = gateway.stop("TERM");
    assert!(status.code() == Some(2) && log.contains("the last changes are lost"), "{log}");

    fs::remove_file(&ballast).unwrap();
    let gateway = start(&path, "");
    assert_eq!(gateway.request("DELETE", "/api/objects/late", b"").0, 204);
    assert_furnished(&gateway);
}

/// `joining` is what each of the two has in its configuration to meet the other.
fn restart_in_the_wrong_order(joining: impl Fn(&str) -> String) {
    let folder = tempfile::tempdir().unwrap();
    let start = |name: &str| start(&folder.path().join(name), &joining(name));
    let (first, second) = (start("first"), start("second"));
    furnish(&first);
    first.create(json!({"class": "Depot", "name": "south", "persistent": true}));
    second.await_metric("simfed_store_resources", &[], 1);
    second.await_metric("simfed_store_objects", &[], 4);
    assert_eq!(first.call("PATCH", "/api/objects/north", &json!({"attributes": {"Litres": 4}})).0, 200);
    first.stop("TERM");
    let change = json!({"attributes": {"Litres": 5}});
    eventually("the change", || (second.call("PATCH", "/api/objects/north", &change).0 == 200).then_some(()));
    assert_eq!(second.request("DELETE", "/api/objects/south", b"").0, 204);
    second.stop("KILL");

    let first = start("first");
    assert_eq!(
        (first.json("/api/objects/north")["attributes"]["Litres"].take(), first.get("/api/objects/south").0),
        (json!(4), 200)
    );
    let second = start("second");
    assert_furnished(&second);
    assert_eq!(second.metric("simfed_store_restored_total", &[]), 0.0);
    eventually("the correction", || {
        (first.json("/api/objects/north")["attributes"]["Litres"] == 5 && first.get("/api/objects/south").0 == 404)
            .then_some(())
    });
    assert_furnished(&first);
}

#[test]
fn two_gateways_that_restart_in_the_wrong_order_end_with_the_newest() {
    let group = group();
    restart_in_the_wrong_order(|_| format!("[federation]\ngroup = '{group}'\ninterface = '127.0.0.1'\n"));
}

#[test]
fn two_sites_do_too() {
    let port = free_port();
    restart_in_the_wrong_order(|site| {
        let way = if site == "first" { "listen" } else { "connect" };
        format!("[sites]\nsite = '{site}'\n{way} = 'tcp/127.0.0.1:{port}'\nstale_after = '3s'\ntimeout = '3s'\n")
    });
}

#[test]
fn a_persistent_entity_outlasts_its_simulator_which_gets_it_back() {
    let folder = tempfile::tempdir().unwrap();
    let (path, near, far, simulator) = (folder.path().join("world.redb"), group(), Peer::new(), Peer::new());
    let timeouts = "heartbeat = '1s'\nstationary_timeout = '3s'";
    let bridges = format!("{}[[dis]]\nsend = '{}'\n", bridge("range", near, timeouts), far.address());
    let gateway = start(&path, &bridges);
    let object = eventually("the entity to be marked", || {
        simulator.send(near, &bytes(aircraft(1)));
        let object = format!("/api/objects/{}", gateway.json("/api/entities")["entities"][0]["id"].as_str()?);
        (gateway.call("PATCH", &object, &json!({"persistent": true})).0 == 200).then_some(object)
    });
    eventually("it to be left unowned", || (gateway.json(&object)["owner"] == "nobody").then_some(()));
    gateway.stop("KILL");
    far.hear_the_rest();

    let gateway = start(&path, &bridges);
    let heard = far.hear(1).remove(0);
    let shown = EntityStateView::new(&heard).unwrap();
    assert_eq!((shown.entity_id(), shown.marking()), (aircraft(1).entity_id, aircraft(1).marking));
    eventually("the simulator to have it back", || {
        simulator.send(near, &bytes(aircraft(1)));
        (gateway.json(&object)["owner"] == "dis:1:2").then_some(())
    });
}
