use std::net::TcpListener;

use simfed_captures::Reader;
use simfed_tests::*;

use crate::{aircraft, bytes};

#[test]
fn it_says_what_it_chose_and_ends_cleanly_on_either_signal() {
    for signal in ["INT", "TERM"] {
        let (network, folder) = (group(), tempfile::tempdir().unwrap());
        let options = ["run", "--dis", &network.to_string(), "--interface", "127.0.0.0/8", "--http", "127.0.0.1:0"];
        let gateway = Gateway::adopt(Running::start(simfed().args(options)), folder);
        assert_eq!(gateway.get("/healthz").0, 200);
        Peer::new().send(network, &bytes(aircraft(1)));
        gateway.await_metric("simfed_entities", &[], 1);
        let (status, log, _) = gateway.stop(signal);
        assert!(status.success() && log.contains("receiving 1 PDUs"), "{log}");
        assert!(log.contains(&format!("dis1: listens to multicast {network} on lo")), "{log}");
    }
}

#[test]
fn what_cannot_start_exits_with_2_and_says_where_and_why() {
    let (udp, tcp) = (Peer::new(), TcpListener::bind("127.0.0.1:0").unwrap());
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("my gateway é.toml");
    for (commands, config, words) in [
        (&["run", "validate"][..], "name = 'x'\n[[dis]]\nlisten = 'nowhere'".into(), &["line 3", "port"][..]),
        (
            &["run", "validate"],
            format!("\n[[dis]]\nlisten = '{}'\ninterface = 'eth99'", group()),
            &["line 2", "eth99", "127.0.0.1"],
        ),
        (&["run", "validate"], "[[dis]]\nlisten = '192.0.2.1:3000'".into(), &["line 1", "this host", "127.0.0.1"]),
        (&["run", "validate"], "[[dis]]\nsend = '0.0.0.0:3000'".into(), &["line 1", "needs a host"]),
        (&["run", "validate"], "[[dis]]\nsend = '127.0.0.1:3000'\nttl = 0".into(), &["line 1", "TTL of 0"]),
        (&["run", "validate"], "[http]\nlisten = '192.0.2.1:80'\nauth = 'none'".into(), &["line 2", "cannot serve"]),
        (&["validate"], "[record]\npath = 'nowhere/a.pcapng'".into(), &["[record]", "no folder"]),
        (&["run"], format!("[[dis]]\nname = 'range'\nlisten = '{}'", udp.address()), &["line 1", "range", "in use"]),
        (&["run"], format!("[http]\nlisten = '{}'", tcp.local_addr().unwrap()), &["line 2", "in use", "another port"]),
    ] {
        std::fs::write(&path, config).unwrap();
        for command in commands {
            let (status, log) = Running::start(simfed().arg(command).arg(&path)).finish();
            assert_eq!(status.code(), Some(2));
            assert!(log.contains("my gateway é.toml") && words.iter().all(|word| log.contains(word)), "{log}");
        }
    }
    // Validation takes no port, so a busy port is no fault of the file.
    let valid = simfed().arg("validate").arg(&path).output().unwrap();
    assert!(valid.status.success() && valid.stdout.starts_with(b"valid"));
}

#[test]
fn a_bad_sender_is_logged_once_and_harms_nothing() {
    let (network, vandal) = (group(), Peer::new());
    let mut gateway = Gateway::start(&bridge("a", network, ""));
    (0..100).for_each(|_| vandal.send(network, &bytes(aircraft(1))[..50]));
    vandal.send(network, &bytes(aircraft(2)));
    gateway.await_metric("simfed_entities", &[], 1);
    gateway.await_metric("simfed_pdus_dropped_total", &["reason=\"malformed\""], 100);
    assert!(gateway.process.line_with("bad-length").contains(&vandal.address().to_string()));
    assert_eq!(gateway.stop("TERM").1.matches("bad-length").count(), 1);
}

#[test]
fn the_gateway_records_what_it_hears_and_not_its_echo() {
    let (a, b, simulator) = (group(), group(), Peer::new());
    let config = bridge("a", a, "") + &bridge("b", b, "") + "[record]\npath = 'heard.pcapng'";
    let gateway = Gateway::start(&config);
    let said = [bytes(aircraft(1)), b"not DIS".to_vec()];
    said.iter().for_each(|datagram| simulator.send(a, datagram));
    gateway.await_metric("simfed_pdus_dropped_total", &[], 2);
    let (status, _, folder) = gateway.stop("INT");
    assert!(status.success());

    let mut reader = Reader::open(folder.path().join("heard.pcapng")).unwrap();
    for payload in said {
        let datagram = reader.next_datagram().unwrap().unwrap();
        assert_eq!((datagram.source, datagram.destination, datagram.payload), (simulator.address(), a, &payload[..]));
    }
    assert!(reader.next_datagram().unwrap().is_none());
    let (status, log) = Running::start(simfed().arg("run").arg(folder.path().join("simfed.toml"))).finish();
    assert!(status.code() == Some(2) && log.contains("--force"), "{log}");
}

#[test]
fn the_demo_fills_a_world_on_loopback() {
    let demo = Running::start(simfed().args(["demo", "--http", "127.0.0.1:0"]));
    let gateway = Gateway::adopt(demo, tempfile::tempdir().unwrap());
    eventually("200 entities", || (gateway.metric("simfed_entities", &[]) >= 200.0).then_some(()));
    assert!(gateway.metric("simfed_pdus_sent_total", &["bridge=\"air-picture\""]) > 0.0);
    assert!(gateway.get("/").1.contains("console/main.js"));
    let (status, log, _) = gateway.stop("INT");
    assert!(status.success(), "{log}");
    let on_loopback = [" on lo (127.0.0.1)", " on tcp://127.0.0.1:"].map(|place| log.matches(place).count());
    assert_eq!((on_loopback, log.matches(" on ").count()), ([4, 1], 5), "{log}");
}
