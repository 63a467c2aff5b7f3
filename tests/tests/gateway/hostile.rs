//! Floods and names that are meant to do harm.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use simfed_captures::{Datagram, Format, Writer};
use simfed_federation::federate::{Config, Federate};
use simfed_federation::link::Addresses;
use simfed_federation::replication::world_hash;
use simfed_federation::time::Time;
use simfed_pdus::dis::*;
use simfed_pdus::native::{self, Heartbeat, NodeId, Record, Stream};
use simfed_tests::*;

use crate::limits::capped;
use crate::saved_files::said;
use crate::{aircraft, bytes};

/// It clears the screen, by seven bits and by eight, and starts a line of its own.
const HARM: &str = "\x1b[2J\u{9b}2J\nforged";

fn series(gateway: &Gateway) -> BTreeSet<String> {
    gateway.get("/metrics").1.lines().map(|line| line.rsplit_once(' ').unwrap().0.into()).collect()
}

#[test]
fn a_flood_of_invented_ids_displaces_no_entity_and_adds_no_series() {
    let (network, simulator) = (group(), Peer::new());
    let gateway = Gateway::start(&format!("max_objects = 20\n{}", bridge("range", network, "timeout = '1h'")));
    let established = |marking| (1..=5).flat_map(move |n| bytes(EntityState { marking, ..aircraft(n) }));
    simulator.send(network, &established(Marking::new("BEFORE")).collect::<Vec<_>>());
    gateway.await_metric("simfed_entities", &[], 5);
    let before = series(&gateway);

    let invented = |n: u16| {
        let (entity_id, marking) = (EntityId::new(n + 2, n, n), Marking::new(&format!("FAKE {n}")));
        let entity_type = EntityType { country: n, ..aircraft(n).entity_type };
        let state = EntityState { entity_id, marking, entity_type, force: Force(n as u8), ..aircraft(n) };
        Pdu::new(7, (n % 255 + 1) as u8, Timestamp(0), state).to_bytes().unwrap()
    };
    for round in 1..=20 {
        Peer::new().send(network, &(round * 100..round * 100 + 100).flat_map(invented).collect::<Vec<_>>());
        gateway.await_metric("simfed_pdus_received_total", &[], 5 + 100 * u64::from(round));
    }
    simulator.send(network, &established(Marking::new("AFTER")).collect::<Vec<_>>());
    gateway.await_metric("simfed_pdus_received_total", &[], 2010);

    let page = gateway.json("/api/entities");
    let entities = page["entities"].as_array().unwrap();
    assert_eq!((entities.len(), entities.iter().filter(|it| it["marking"] == "AFTER").count()), (20, 5));
    assert_eq!(gateway.metric("simfed_pdus_untracked_total", &[]), 2000.0 - 15.0);
    assert_eq!(series(&gateway), before);
}

/// An entity that the checker has something to say about.
fn harmful_entity() -> Vec<u8> {
    let marking = Marking { character_set: 1, bytes: *b"\x1b[2J\x9b\nforge" };
    bytes(EntityState { marking, location: [0.0; 3], ..aircraft(1) })
}

fn harmful_node() -> Vec<u8> {
    let (mut datagram, world) = (Vec::new(), world_hash("simfed"));
    native::Header { world, source: NodeId(7), serial: 1, stream: Stream::CONTROL, ..Default::default() }
        .encode(&mut datagram);
    let heartbeat = Heartbeat { name: HARM, started_at: 0, pool: 0, schema: 0, roles: vec![], leaving: false };
    Record::Heartbeat(heartbeat).encode(&mut datagram);
    datagram
}

/// Checks that so many names are shown, and that none acts.
#[track_caller]
fn assert_harmless(output: &str, names: usize) {
    let showing: Vec<_> = output.lines().filter(|line| line.contains("forge")).collect();
    assert!(showing.len() >= names && showing.iter().all(|line| line.contains("[2J")), "{output:?}");
    assert!(!output.contains(|it: char| it.is_control() && it != '\n'), "{output:?}");
}

#[test]
fn names_in_a_capture_stay_text_in_the_terminal() {
    let (folder, source) = (tempfile::tempdir().unwrap(), "192.0.2.1:3000".parse().unwrap());
    let mut writer = Writer::new(Vec::new(), Format::Pcap).unwrap();
    for (payload, destination) in [(harmful_entity(), "239.1.2.3:3000"), (harmful_node(), "239.1.2.4:7700")] {
        let (time, destination) = (Time::from_nanos(1 << 60), destination.parse().unwrap());
        writer.write(&Datagram { frame: 0, time, source, destination, payload: &payload }).unwrap();
    }
    std::fs::write(folder.path().join("in.pcap"), writer.finish().unwrap()).unwrap();
    for (line, names) in
        [("inspect", 2), ("inspect --json", 1), ("dump", 2), ("check", 1), ("export -o - --format csv", 1)]
    {
        let output = simfed().args(line.split(' ')).arg("in.pcap").current_dir(&folder).output().unwrap();
        assert_harmless(&String::from_utf8([output.stdout, output.stderr].concat()).unwrap(), names);
    }
}

#[test]
fn names_on_the_network_stay_text_in_the_log() {
    let (network, federation) = (group(), group());
    let table = format!("[federation]\ngroup = '{federation}'\ninterface = '127.0.0.1'\n");
    let mut gateway = Gateway::start(&(table + &bridge("range", network, "")));
    let addresses = Addresses { interface: "127.0.0.1".parse().ok(), ..Addresses::new(federation) };
    let _node = Federate::join(Config::new(HARM, addresses)).unwrap();
    gateway.process.line_with("has joined");
    Peer::new().send(network, &harmful_entity());
    gateway.process.line_with("off-earth");
    assert_harmless(&gateway.stop("TERM").1, 2);
}

#[test]
fn a_flood_of_invented_senders_shares_one_record_and_adds_no_series() {
    let (address, simulator) = (SocketAddr::from(([127, 0, 0, 1], free_port())), Peer::new());
    let gateway = Gateway::start_with(capped(), &format!("[[dis]]\nlisten = '{address}'\ntimeout = '1h'"));
    simulator.send(address, &bytes(aircraft(1)));
    gateway.await_metric("simfed_entities", &[], 1);
    let (before, pdu) = (series(&gateway), bytes(aircraft(2)));
    for round in 1..=85 {
        (1..=200).for_each(|host| Peer::on(([127, 77, round, host], 0).into()).send(address, &pdu));
        gateway.await_metric("simfed_pdus_received_total", &[], 1 + 200 * u64::from(round));
    }
    assert_eq!(gateway.metric("simfed_senders", &[]), 16_384.0 + 1.0);
    assert_eq!((gateway.metric("simfed_entities", &[]), series(&gateway)), (2.0, before));
    eventually("the first sender among the crowd", || {
        let page = gateway.get("/api/senders").1;
        (page.contains("\"0.0.0.0:0\"") && page.contains(&format!("\"{}\"", simulator.address()))).then_some(())
    });
}

#[test]
fn what_federates_and_scripts_say_stays_text_in_the_log_and_the_metrics() {
    let folder = tempfile::tempdir().unwrap();
    let harm = r"'\27[2J\u{9b}2J\nforged'";
    std::fs::write(folder.path().join("loud.luau"), format!("print({harm})\nerror({harm})")).unwrap();
    let mut rti = hla::HlaGateway::start(&format!(
        "[[dis]]\nname = 'a\"}} 1\\'\nlisten = '127.0.0.1:0'\n\
         [scripts]\nfolder = {:?}\n[[scripts.codelets]]\nscript = 'loud.luau'\nhost = 'it'",
        folder.path()
    ));
    let federate = rti.join(HARM);
    rti.gateway.process.line_with("line 2");
    let page = rti.gateway.get("/metrics").1;
    assert_harmless(&page, 1);
    assert!(page.contains(r#"simfed_senders{bridge="a\"} 1\\"} 0"#), "{page}");
    federate.terminate();
    assert_harmless(&rti.gateway.stop("TERM").1, 2);
}

#[test]
fn names_in_a_faulty_file_stay_text_in_the_terminal() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let quoted = serde_json::to_string(HARM).unwrap();
    write("fom.xml", "<objectModel><objects><objectClass><\x1b[2Jforged/></objectClass></objects></objectModel>");
    write("tree.json", &format!("{{\"simfed_subtree\": 1, {quoted}: 1}}"));
    for config in [format!("{quoted} = 1"), format!("foms = [{quoted}]"), "foms = ['fom.xml']".into()] {
        write("simfed.toml", &config);
        assert_harmless(&said(folder.path(), "validate simfed.toml"), 1);
    }
    assert_harmless(&said(folder.path(), "subtree load tree.json --gateway 127.0.0.1:0"), 1);
}
