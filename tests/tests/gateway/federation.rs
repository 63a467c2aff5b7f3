//! Gateways in one federation, on loopback.

use std::io::Write;
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use simfed_pdus::dis::*;
use simfed_pdus::native::looks_like_native;
use simfed_tests::*;

use crate::relaying::whole_pdus;
use crate::{aircraft, bytes};

const REJECTED: &str = "simfed_federation_rejected_total";
const DROPPED: &str = "simfed_pdus_dropped_total";

pub fn table(name: &str, federation: SocketAddr, more: &str) -> String {
    format!("[federation]\ngroup = '{federation}'\ninterface = '127.0.0.1'\nnode = '{name}'\n{more}\n")
}

pub fn ready(gateway: Gateway) -> Gateway {
    eventually("the gateway to be ready", || (gateway.get("/healthz").0 == 200).then_some(()));
    gateway
}

pub fn node(name: &str, federation: SocketAddr, bridges: &str) -> Gateway {
    ready(Gateway::start(&(table(name, federation, "") + bridges)))
}

pub fn fire(number: u16) -> Vec<u8> {
    bytes(Fire { firing_id: EntityId::new(1, 2, 1), fire_mission: number.into(), ..Default::default() })
}

/// The PDUs of one type, or of all others, in their order.
pub fn of_type(datagrams: &[Vec<u8>], is_wanted: impl Fn(u8) -> bool) -> Vec<&[u8]> {
    let pdus = datagrams.iter().flat_map(|datagram| frames(datagram).map(|pdu| pdu.unwrap().bytes()));
    pdus.filter(|pdu| is_wanted(pdu[2])).collect()
}

/// State and events travel apart, so only events keep their order, and neighbours in a datagram may be parted.
fn crosses(capture: &Path, more: &str) {
    let (federation, near, far) = (group(), group(), group());
    let start = |name, network| ready(Gateway::start(&(table(name, federation, more) + &bridge(name, network, ""))));
    let (_first, second) = (start("near", near), start("far", far));
    let (listener, expected) = (Peer::on(far), whole_pdus(capture));
    let options = ["--to", &near.to_string(), "--interface", "127.0.0.1", "--raw", "--speed", "50"];
    assert!(simfed().arg("replay").arg(capture).args(options).output().unwrap().status.success());
    let is_event = |kind| ![1, 26, 72].contains(&kind);
    // A pool's groups come by several sockets, so a state can be read after a newer one, which supersedes it.
    let has_pool = more.contains("pool");
    if !has_pool {
        second.await_metric("simfed_pdus_sent_total", &[], of_type(&expected, |_| true).len() as u64);
    }
    let mut heard = Vec::new();
    while of_type(&heard, is_event).len() < of_type(&expected, is_event).len() {
        heard.extend(listener.hear(1));
    }
    heard.extend(listener.hear_the_rest());
    assert!(of_type(&heard, is_event) == of_type(&expected, is_event), "the events of {} differ", capture.display());
    let [mut heard, mut expected] = [&heard, &expected].map(|datagrams| of_type(datagrams, |_| true));
    heard.sort();
    expected.sort();
    if has_pool {
        assert!(heard.len() > expected.len() / 2 && heard.windows(2).all(|pair| pair[0] != pair[1]));
        expected.retain(|pdu| heard.contains(pdu));
    }
    assert!(heard == expected, "{} differs", capture.display());
}

#[test]
fn our_capture_crosses_two_gateways_byte_for_byte() {
    crosses(&sample_capture(), "");
    crosses(&sample_capture(), "pool = '239.253.1.0/28'");
}

#[test]
#[ignore = "needs the corpus"]
fn the_corpus_crosses_two_gateways_byte_for_byte() {
    for name in ["v5-duel", "v5-battle", "v7-straight", "v7-block", "v7-turn"] {
        crosses(&corpus(&format!("captures/vrforces-{name}.pcap")), "");
    }
}

#[test]
fn a_late_gateway_is_whole_within_three_seconds_and_names_the_federate() {
    let (federation, near, far, simulator) = (group(), group(), group(), Peer::new());
    let mut first = node("north", federation, &bridge("a", near, ""));
    let mut states: Vec<_> = (1..=1000).map(|number| bytes(aircraft(number))).collect();
    for (done, batch) in states.chunks(100).enumerate() {
        batch.iter().for_each(|state| simulator.send(near, state));
        first.await_metric("simfed_entities", &[], 100 * (done as u64 + 1));
    }
    let (listener, started) = (Peer::on(far), Instant::now());
    let late = node("south", federation, &bridge("b", far, ""));
    assert_eq!(late.metric("simfed_entities", &[]), 1000.0);
    let mut heard = listener.hear(1000);
    assert!(started.elapsed() < Duration::from_secs(3), "{:?}", started.elapsed());
    heard.sort();
    states.sort();
    assert!(heard == states && listener.hear_the_rest().is_empty());

    assert_eq!(late.json("/api/entities")["entities"][0]["federate"], "north");
    assert_eq!(late.json("/api/why?entity=1:2:7")["matches"][0]["federate"], "north");
    let page = late.json("/api/federates");
    assert_eq!(json!([page["name"], page["ready"], page["federates"][0]["name"]]), json!(["south", true, "north"]));
    assert!(page["federates"][0]["round_trip"].as_f64().unwrap() < 1.0);
    assert!(late.stop("TERM").0.success());
    assert!(first.process.line_with("has left").contains("\"south\""));
    assert_eq!(first.metric("simfed_federates", &[]), 0.0);
}

/// Two gateways join the same two networks, and the first ends by `signal` while simulators go on sending.
fn hands_over(signal: &str) {
    let (federation, a, b) = (group(), group(), group());
    let bridges = bridge("a", a, "") + &bridge("b", b, "");
    let (first, mut second) = (node("first", federation, &bridges), node("second", federation, &bridges));
    assert_eq!([&first, &second].map(|it| it.metric("simfed_standby", &[])), [0.0, 2.0]);
    second.process.line_with("bridge b: stands by");
    let (on_a, on_b, simulator) = (Peer::on(a), Peer::on(b), Peer::new());
    // Each network hears its own simulator and the other's, once each.
    let exchange = |numbers: std::ops::Range<u16>, pause: Duration| {
        let mut said = Vec::new();
        for number in numbers {
            for (network, pdu) in [(a, bytes(aircraft(number))), (a, fire(number)), (b, bytes(aircraft(1000 + number)))]
            {
                simulator.send(network, &pdu);
                said.push(pdu);
            }
            std::thread::sleep(pause);
        }
        for listener in [&on_a, &on_b] {
            let mut heard = listener.hear(said.len());
            assert_eq!(of_type(&heard, |kind| kind == 2), of_type(&said, |kind| kind == 2));
            heard.sort();
            let mut said = said.clone();
            said.sort();
            assert!(heard == said);
            assert_eq!(listener.hear_the_rest().len(), 0);
        }
    };
    exchange(1..21, Duration::ZERO);
    assert_eq!(second.metric("simfed_pdus_sent_total", &[]), 0.0);
    assert!(second.metric(DROPPED, &["reason=\"standby\""]) >= 60.0);
    let why = &second.json("/api/why?entity=1:2:1")["matches"][0]["bridges"];
    assert_eq!(json!([why[0]["fate"], why[1]["fate"]]), json!(["standby", "standby"]));
    assert!(why[1]["message"].as_str().unwrap().contains("\"first\""));

    first.process.signal(signal);
    exchange(21..121, Duration::from_millis(2));
    second.process.line_with("bridge b: has taken over");
    exchange(121..141, Duration::ZERO);
    assert_eq!((second.metric("simfed_standby", &[]), second.metric("simfed_entities", &[])), (0.0, 280.0));
    assert_eq!(second.metric(DROPPED, &["reason=\"loop\""]), 0.0);
}

#[test]
fn two_gateways_deliver_each_pdu_once_and_one_takes_over_when_the_other_is_killed() {
    hands_over("KILL");
}

#[test]
fn a_gateway_that_stops_hands_over_with_nothing_lost_or_doubled() {
    hands_over("INT");
}

#[test]
fn gateways_that_misname_their_networks_make_no_storm_even_beside_an_unfederated_one() {
    let (federation, a, b) = (group(), group(), group());
    let bridges =
        |of: &str| bridge("a", a, &format!("network = 'a {of}'")) + &bridge("b", b, &format!("network = 'b {of}'"));
    let federated = ["one", "two"].map(|name| node(name, federation, &bridges(name)));
    let _third = Gateway::start(&bridges("three"));
    assert!(federated.iter().all(|gateway| gateway.metric("simfed_standby", &[]) == 0.0));
    let (listener, simulator) = (Peer::on(b), Peer::new());
    (1..=20).flat_map(|number| [bytes(aircraft(number)), fire(number)]).for_each(|pdu| simulator.send(a, &pdu));
    let heard = [listener.hear(40), listener.hear_the_rest()].concat();
    assert!(heard.len() <= 3 * 40, "{}", heard.len());
    assert!((1..=20).all(|number| heard.contains(&fire(number))));
}

#[test]
fn what_is_sent_to_one_gateway_alone_is_never_left_to_the_other() {
    let (federation, scorer) = (group(), Peer::new());
    let doors: [SocketAddr; 2] = [(); 2].map(|()| ([127, 0, 0, 1], free_port()).into());
    let bridges = |door| format!("[[dis]]\nlisten = '{door}'\n[[dis]]\nsend = '{}'\n", scorer.address());
    let gateways = doors.map(|door| node("twin", federation, &bridges(door)));
    assert_eq!(gateways[1].metric("simfed_standby", &["bridge=\"dis2\""]), 1.0);
    for (number, door) in (1..).zip(doors) {
        Peer::new().send(door, &fire(number));
        assert_eq!(scorer.hear(1), [fire(number)]);
    }
    assert_eq!(scorer.hear_the_rest().len(), 0);
}

#[test]
fn a_wrong_key_and_a_replayed_datagram_are_refused_and_counted() {
    let (federation, near, far, outside) = (group(), group(), group(), group());
    let start = |name: &str, key: &str, network| {
        let mut command = simfed();
        command.env("SIMFED_KEY", key);
        let config = table(name, federation, "key_env = 'SIMFED_KEY'") + &bridge(name, network, "");
        ready(Gateway::start_with(command, &config))
    };
    let key = "0123456789abcdef-ours";
    let (_first, mut second) = (start("near", key, near), start("far", key, far));
    let (listener, tap) = (Peer::on(far), Peer::on(federation));
    Peer::new().send(near, &fire(1));
    assert_eq!(listener.hear(1), [fire(1)]);
    let carries_fire = |datagram: &Vec<u8>| datagram.windows(fire(1).len()).any(|part| part == fire(1));
    let recorded = eventually("the event on the wire", || tap.hear(1).into_iter().find(carries_fire));
    let duplicates = second.metric(REJECTED, &["reason=\"duplicate\""]) as u64;
    (0..3).for_each(|_| tap.send(federation, &recorded));
    second.await_metric(REJECTED, &["reason=\"duplicate\""], duplicates + 3);
    assert_eq!(second.metric(REJECTED, &["reason=\"unauthenticated\""]), 0.0);

    let stranger = start("outside", "0123456789abcdef-theirs", outside);
    Peer::new().send(outside, &fire(2));
    stranger.await_metric("simfed_federation_records_sent_total", &[], 1);
    second.process.line_with("the same key");
    assert!(second.metric(REJECTED, &["reason=\"unauthenticated\""]) > 0.0);
    assert_eq!((second.metric("simfed_federates", &[]), listener.hear_the_rest().len()), (1.0, 0));
    assert!(!second.stop("INT").1.contains(key));
}

#[test]
fn the_command_line_joins_and_the_recording_has_the_others_datagrams() {
    let (federation, network) = (group(), group());
    let recorder = node("recorder", federation, "[record]\npath = 'all.pcapng'");
    let options = format!("run --federation {federation} --dis {network} --interface 127.0.0.1 --http 127.0.0.1:0");
    let mut process = Running::start(simfed().args(options.split(' ')));
    assert!(process.line_with("federation: joins").contains(&federation.to_string()));
    let _other = ready(Gateway::adopt(process, tempfile::tempdir().unwrap()));
    Peer::new().send(network, &bytes(aircraft(1)));
    recorder.await_metric("simfed_entities", &[], 1);
    let (status, _, folder) = recorder.stop("INT");
    let recorded = datagrams_in(&folder.path().join("all.pcapng"));
    assert!(status.success() && recorded.iter().all(|(_, payload)| looks_like_native(payload)));
    assert!(recorded.iter().any(|(_, payload)| payload.windows(144).any(|part| part == bytes(aircraft(1)))));
}

#[test]
#[ignore = "needs promtool"]
fn promtool_finds_no_fault_in_the_federations_metrics() {
    let federation = group();
    let gateways = ["one", "two"].map(|name| node(name, federation, &bridge("a", group(), "")));
    let page = gateways[1].get("/metrics").1;
    assert!(page.contains("simfed_federation_round_trip_seconds{rank=\"most\"}"));
    let mut promtool = Command::new("promtool").args(["check", "metrics"]).stdin(Stdio::piped()).spawn().unwrap();
    promtool.stdin.take().unwrap().write_all(page.as_bytes()).unwrap();
    assert!(promtool.wait().unwrap().success());
}
