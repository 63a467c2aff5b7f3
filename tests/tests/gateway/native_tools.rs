//! The capture commands, and a node written from the specification, in a real federation.

use std::io::{BufRead, BufReader};
use std::net::SocketAddr;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use simfed_tests::*;

use crate::{aircraft, bytes};

/// A gateway that has one parked aircraft from DIS, and the address of its DIS network.
fn gateway_with_an_aircraft(federation: SocketAddr, more: &str) -> (Gateway, SocketAddr) {
    let dis = group();
    let gateway = Gateway::start(&format!("{}{}", federated(federation, more), bridge("range", dis, "")));
    eventually("the aircraft", || {
        Peer::new().send(dis, &bytes(aircraft(1)));
        marked(&gateway, "JET 1")
    });
    (gateway, dis)
}

fn federated(group: SocketAddr, more: &str) -> String {
    format!("[federation]\ngroup = '{group}'\ninterface = '127.0.0.1'\n{more}\n")
}

fn marked(gateway: &Gateway, marking: &str) -> Option<Value> {
    gateway.json("/api/entities")["entities"].as_array()?.iter().find(|it| it["marking"] == marking).cloned()
}

#[test]
fn a_federation_with_a_pool_and_a_key_is_recorded_read_and_replayed_elsewhere() {
    let folder = tempfile::tempdir().unwrap();
    let (key, pool, first, second) = (folder.path().join("key"), "239.253.1.0/26", group(), group());
    std::fs::write(&key, "a secret that is long enough\n").unwrap();
    let table = format!("pool = '{pool}'\nkey_file = '{}'\nnode = 'north'", key.display());
    let command = |line: &str| {
        let mut command = simfed();
        command.args(line.split(' ')).current_dir(&folder);
        command
    };
    let output = |line: &str| {
        let output = command(line).output().unwrap();
        (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
    };
    let joining = format!("--interface 127.0.0.1 --pool {pool} --key-file key");

    // The aircraft never sends again, so only a snapshot can bring it into the capture.
    let _source = gateway_with_an_aircraft(first, &table);
    let mut recorder = Running::start(&mut command(&format!("record --from {first} -o in.pcapng --join {joining}")));
    assert_eq!(recorder.line_with("recording multicast").matches("0.0.0.0").count(), 1);
    recorder.line_with("fetched the objects of 1 nodes");
    recorder.signal("INT");
    assert!(recorder.finish().0.success());

    let report: Value = serde_json::from_str(&output("inspect in.pcapng --json").0).unwrap();
    let north = report["native"]["nodes"].as_array().unwrap().iter().find(|it| it["name"] == "north").unwrap();
    assert_eq!((&north["pool"], &north["authenticated"], &report["pdus"]), (&json!(64), &json!(true), &json!(0)));
    assert_eq!(report["object_list"][0]["name"], "JET 1");
    assert!(output("inspect in.pcapng").0.contains("Aircraft"));
    let lines = output(r#"dump in.pcapng --filter domain=="air""#).0;
    let line: Value = serde_json::from_str(lines.lines().next().unwrap()).unwrap();
    assert_eq!(line["body"]["pdus"][0]["body"]["marking"], "JET 1");
    assert!(line["destination"].as_str().unwrap().starts_with("239.253.1."));
    assert!(output("export in.pcapng -o - --format csv").0.contains("JET 1"));
    assert!(output("check in.pcapng").1.contains("native traffic is not checked"));
    assert!(output(r#"dump in.pcapng --filter class=="Depot""#).1.contains("invalid --filter"));
    let scan = output(&format!("scan --only --group {first} --interface 127.0.0.1 --duration 1s")).0;
    assert!(scan.contains("north"), "{scan}");

    let target = Gateway::start(&format!("name = 'other'\n{}", federated(second, &table)));
    let line = format!("replay in.pcapng --to {second} --into-world other --loop {joining}");
    let replay = Running::start(&mut command(&line));
    assert_eq!(eventually("the replayed aircraft", || marked(&target, "JET 1"))["dis_id"], "1:2:1");
    replay.signal("INT");
    let (status, log) = replay.finish();
    assert!(status.success() && log.contains("nodes that heard them: 1"), "{log}");

    let (ear, sent) = (Peer::new(), datagrams_in(&folder.path().join("in.pcapng")));
    assert!(output(&format!("replay in.pcapng --to {} --speed max", ear.address())).1.contains("live nodes ignore"));
    assert!(ear.hear(sent.len()).iter().eq(sent.iter().map(|(_, payload)| payload)));
}

#[test]
fn an_object_of_an_added_class_is_found_by_it_in_a_late_recording() {
    let federation = group();
    let gateway = Gateway::start(&federated(federation, ""));
    let module = include_bytes!("../../../federation/tests/schema/depot.xml");
    assert_eq!(gateway.request("POST", "/api/modules", module).0, 201);
    gateway.create(json!({"class": "Depot", "name": "north"}));

    let capture = gateway.folder.path().join("late.pcapng");
    let options = ["--join", "--from", &federation.to_string(), "--interface", "127.0.0.1", "-o"];
    let mut recorder = Running::start(simfed().arg("record").args(options).arg(&capture));
    recorder.line_with("fetched the objects of 1 nodes");
    recorder.signal("INT");
    assert!(recorder.finish().0.success());
    let dump = simfed().arg("dump").arg(capture).args(["--filter", "class == Depot"]).output().unwrap();
    assert!(String::from_utf8_lossy(&dump.stdout).contains(r#""class":"HLAobjectRoot.Depot""#), "{dump:?}");
}

#[test]
#[ignore = "needs python3"]
fn a_node_written_from_the_specification_publishes_and_reads() {
    let federation = group();
    let (gateway, dis) = gateway_with_an_aircraft(federation, "");
    let mut python = Command::new("python3")
        .arg(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/native_peer.py"))
        .args([federation.ip().to_string(), federation.port().to_string()])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (sender, lines) = std::sync::mpsc::channel::<Value>();
    let stdout = BufReader::new(python.stdout.take().unwrap());
    std::thread::spawn(move || {
        stdout.lines().try_for_each(|it| sender.send(serde_json::from_str(&it.unwrap()).unwrap()))
    });
    let read = |kind: &str, number: u16| {
        let pdus = bytes(aircraft(number));
        let expected = json!({"record": kind, "exercise": 1, "dis_id": format!("1:2:{number}"), "pdus": pdus});
        eventually(kind, || lines.try_iter().find(|line| *line == expected));
    };

    let entity = eventually("the aircraft from Python", || marked(&gateway, "PYTHON"));
    assert_eq!(entity["type"], "1.2.225.1.3.3.0");
    for (key, value) in [("latitude", 0.0), ("longitude", 90.0), ("height", 1000.0)] {
        assert!((entity[key].as_f64().unwrap() - value).abs() < 1e-3, "{key} in {entity}");
    }
    read("Object", 1);
    Peer::new().send(dis, &bytes(aircraft(2)));
    read("Entity", 2);

    drop(python.stdin.take());
    assert!(python.wait().unwrap().success());
    eventually("its aircraft to end with it", || marked(&gateway, "PYTHON").is_none().then_some(()));
}
