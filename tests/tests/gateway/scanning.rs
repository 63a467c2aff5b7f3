//! `simfed scan`, on loopback.

use std::net::SocketAddr;
use std::process::Command;

use serde_json::{Value, json};
use simfed_tests::*;

use crate::{aircraft, bytes};

/// Runs a scan for as long as `meanwhile` takes, and returns its output and its log.
pub fn scan(mut command: Command, meanwhile: impl FnOnce()) -> (String, String) {
    let output = tempfile::NamedTempFile::new().unwrap();
    let mut scan = Running::start(command.args(["--duration", "500y"]).stdout(output.reopen().unwrap()));
    scan.line_with("listening");
    meanwhile();
    scan.signal("INT");
    let (status, log) = scan.finish();
    assert!(status.success(), "{log}");
    (std::fs::read_to_string(output).unwrap(), log)
}

/// A shell that runs a line as it was printed.
pub fn pasted(mut shell: Command, line: &str) -> Command {
    let script = format!(r#"simfed() {{ exec "$PROGRAM" "$@"; }}; {line} --http 127.0.0.1:0"#);
    shell.env("PROGRAM", program()).arg("-c").arg(script);
    shell
}

fn on_loopback(options: &str) -> Command {
    let mut command = simfed();
    command.args(["scan", "--only", "--interface", "127.0.0.1"]).args(options.split_whitespace());
    command
}

#[test]
fn each_sender_is_listed_with_a_line_that_joins_it() {
    let (group, port, simulator) = (group(), free_port(), Peer::new());
    let mut destinations = vec![group];
    destinations.extend([[127, 255, 255, 255], [127, 0, 0, 1], [127, 0, 0, 9]].map(|ip| SocketAddr::from((ip, port))));
    let (output, _) = scan(on_loopback(&format!("--json --port {port} --group {group},{group}")), || {
        for (&to, entities) in destinations.iter().zip([4, 3, 2, 1]) {
            (1..=entities).for_each(|number| simulator.send(to, &bytes(aircraft(number))));
        }
        Peer::new().send(group, b"not DIS");
    });
    let report: Value = serde_json::from_str(&output).unwrap();
    let senders = report["senders"].as_array().unwrap();
    assert_eq!((senders.len(), &report["other_datagrams"], &report["unheard"]), (4, &json!(1), &json!([])));
    for ((sender, to), entities) in senders.iter().zip(destinations).zip([4, 3, 2, 1]) {
        let fields = ["address", "destination", "exercises", "versions", "simulations", "pdus", "entities"];
        let expected = json!([simulator.address(), to, [1], [7], ["1:2"], entities, entities]);
        assert_eq!(json!(fields.map(|field| &sender[field])), expected);
        let pdus = sender["rate"].as_f64().unwrap() * report["duration"].as_f64().unwrap();
        assert!((pdus - f64::from(entities)).abs() < 1e-6, "the rate is over the whole scan");

        let process = Running::start(&mut pasted(Command::new("sh"), sender["run"].as_str().unwrap()));
        let gateway = Gateway::adopt(process, tempfile::tempdir().unwrap());
        simulator.send(to, &bytes(aircraft(1)));
        gateway.await_metric("simfed_entities", &[], 1);
    }
}

#[test]
fn a_program_that_has_the_port_keeps_its_unicast_and_is_sent_nothing() {
    let port = free_port();
    let (owner, simulator) = (Peer::on(([0, 0, 0, 0], port).into()), Peer::new());
    let (output, log) = scan(on_loopback(&format!("--port {port}")), || {
        // From many ports, since a shared port deals senders out among its sockets.
        (0..20).for_each(|_| Peer::new().send(([127, 0, 0, 1], port).into(), &bytes(aircraft(1))));
        simulator.send(([127, 255, 255, 255], port).into(), &bytes(aircraft(2)));
    });
    assert_eq!(owner.hear_the_rest().len(), 21);
    assert!(log.contains(&format!("unicast to port {port}")), "{log}");
    let line = format!("simfed run --dis 127.255.255.255:{port} --interface lo");
    for words in ["1 sender of DIS", &simulator.address().to_string(), &line] {
        assert!(output.contains(words), "{output}");
    }
}

#[test]
fn silence_is_explained_and_what_cannot_be_scanned_exits_with_2() {
    let silent = on_loopback(&format!("--port {} --duration 50ms", free_port())).output().unwrap();
    assert!(silent.status.success() && String::from_utf8_lossy(&silent.stdout).contains("--group"));

    let group = group();
    let _unsharing = std::net::UdpSocket::bind(group).unwrap();
    let mut unknown_interface = simfed();
    unknown_interface.args(["scan", "--interface", "eth99"]);
    for (mut command, words) in [
        (on_loopback("--group 127.0.0.1:3000"), "not a multicast group"),
        (on_loopback("--group 239.1.2.3"), "needs a --port"),
        (on_loopback(&format!("--group {group}")), "does not share"),
        (unknown_interface, "127.0.0.1"),
    ] {
        let (status, log) = Running::start(&mut command).finish();
        assert!(status.code() == Some(2) && log.contains(words), "{log}");
    }
}
