//! SIGHUP, on a real gateway.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use simfed_pdus::dis::*;
use simfed_tests::*;

use crate::federation::fire;
use crate::{aircraft, bytes};

const HTTP: &str = "[http]\nlisten = '127.0.0.1:0'\n";

/// Replaces the file, and waits until the gateway has dealt with it.
fn hang_up(gateway: &Gateway, text: &str, result: &str) {
    let label = format!("result=\"{result}\"");
    let before = gateway.metric("simfed_reloads_total", &[&label]);
    std::fs::write(gateway.folder.path().join("simfed.toml"), text).unwrap();
    gateway.process.signal("HUP");
    gateway.await_metric("simfed_reloads_total", &[&label], before as u64 + 1);
}

fn reload(gateway: &Gateway, config: &str) {
    hang_up(gateway, &format!("{config}\n{HTTP}"), "applied");
}

fn one_way(from: SocketAddr, to: SocketAddr) -> String {
    format!("[[dis]]\nlisten = '{from}'\n[[dis]]\nsend = '{to}'\n")
}

fn unicast() -> SocketAddr {
    ([127, 0, 0, 1], free_port()).into()
}

/// The entity's number, and whether it is deactivated.
fn state(datagram: &[u8]) -> (u16, bool) {
    let state = EntityStateView::new(datagram).expect("an Entity State");
    (state.entity_id().entity, state.appearance().is_deactivated())
}

#[test]
fn bridges_that_stay_lose_nothing_while_others_come_and_go() {
    let (near, far, extra) = (unicast(), Peer::new(), group());
    // The two have no names, so they are renamed whenever a bridge goes before them.
    let steady = one_way(near, far.address());
    let gateway = Gateway::start(&(bridge("first", group(), "") + &steady));
    let (is_done, simulator) = (AtomicBool::new(false), Peer::new());
    std::thread::scope(|scope| {
        let traffic = scope.spawn(|| {
            for burst in (0..6000).take_while(|_| !is_done.load(Ordering::Relaxed)) {
                let sent: Vec<_> = (0..10).map(|shot| fire(burst * 10 + shot)).collect();
                sent.iter().for_each(|shot| simulator.send(near, shot));
                assert!(far.hear(sent.len()) == sent, "burst {burst} differs");
                std::thread::sleep(Duration::from_millis(1));
            }
        });
        for _ in 0..4 {
            reload(&gateway, &steady);
            reload(&gateway, &(bridge("extra", extra, "") + &steady));
            reload(&gateway, &(steady.clone() + &bridge("extra", extra, "version = 6")));
        }
        is_done.store(true, Ordering::Relaxed);
        traffic.join().unwrap();
    });
    assert!(gateway.metric("simfed_pdus_received_total", &[]) >= 10.0);
    assert_eq!(far.hear_the_rest().len(), 0);
    let (status, log, _) = gateway.stop("TERM");
    assert!(status.success() && log.contains("reload: removed bridge first"), "{log}");
    assert!(log.contains(&format!("reload: added bridge extra: listens to multicast {extra}")), "{log}");
}

#[test]
fn a_new_network_is_told_what_exists_and_a_new_filter_takes_entities_away() {
    let (near, far, other) = (group(), Peer::new(), Peer::new());
    let config =
        |to: &Peer, more| format!("{}[[dis]]\nname = 'out'\nsend = '{}'\n{more}", bridge("in", near, ""), to.address());
    let gateway = Gateway::start(&bridge("in", near, ""));
    [1, 2].into_iter().for_each(|number| Peer::new().send(near, &bytes(aircraft(number))));
    gateway.await_metric("simfed_entities", &[], 2);
    let heard = |peer: &Peer, count| peer.hear(count).iter().map(|it| state(it)).collect::<Vec<_>>();

    reload(&gateway, &config(&far, ""));
    assert_eq!(heard(&far, 2), [(1, false), (2, false)]);
    reload(&gateway, &config(&far, "forward = 'marking == \"JET 1\"'"));
    assert_eq!(heard(&far, 1), [(2, true)]);
    // The new address hears nothing of what only the old one was allowed.
    reload(&gateway, &config(&other, "forward = 'marking == \"JET 2\"'"));
    assert_eq!(heard(&other, 1), [(2, false)]);
    assert_eq!((other.hear_the_rest().len(), far.hear_the_rest().len()), (0, 0));
    assert_eq!(gateway.metric("simfed_pdus_sent_total", &["bridge=\"out\""]), 4.0);
}

#[test]
fn a_removed_bridge_takes_its_entities_senders_and_port_with_it() {
    let (first, second) = (unicast(), unicast());
    let table = |name, address| format!("[[dis]]\nname = '{name}'\nlisten = '{address}'\n");
    let gateway = Gateway::start(&(table("first", first) + &table("second", second)));
    let (one, other) = (Peer::new(), Peer::new());
    one.send(first, &bytes(aircraft(1)));
    other.send(second, &bytes(aircraft(2)));
    [(&one, first), (&other, second)].iter().for_each(|(peer, to)| peer.send(*to, b"not a PDU at all"));
    gateway.await_metric("simfed_pdus_dropped_total", &["malformed"], 2);

    reload(&gateway, &table("second", second));
    other.send(second, b"not a PDU at all");
    gateway.await_metric("simfed_pdus_dropped_total", &["malformed"], 2);
    assert_eq!(gateway.json("/api/entities")["entities"][0]["dis_id"], "1:2:2");
    assert_eq!((gateway.metric("simfed_entities", &[]), gateway.metric("simfed_senders", &["second"])), (1.0, 1.0));
    let findings = gateway.json("/api/findings")["findings"].as_array().unwrap().clone();
    assert!(findings.iter().all(|it| it["bridge"] == "second") && findings.iter().any(|it| it["count"] == 2));
    std::net::UdpSocket::bind(first).expect("the port is free again");
}

#[test]
fn no_counter_falls_when_a_bridge_moves_to_another_socket() {
    let (first, simulator) = (unicast(), Peer::new());
    let table = |address| format!("[[dis]]\nname = 'range'\nlisten = '{address}'\n");
    let gateway = Gateway::start(&table(first));
    simulator.send(first, &bytes(aircraft(1)));
    eventually("the socket's buffer to overflow", || {
        gateway.process.signal("STOP");
        (0..2000).for_each(|_| simulator.send(first, &[0; 60_000]));
        gateway.process.signal("CONT");
        (gateway.metric("simfed_pdus_dropped_total", &["kernel"]) > 0.0).then_some(())
    });
    let before = gateway.get("/metrics").1;
    reload(&gateway, &table(unicast()));
    let after = gateway.get("/metrics").1;
    for line in before.lines().filter(|line| line.starts_with("simfed_") && line.contains("_total")) {
        let series = line.rsplit_once(' ').unwrap().0;
        assert!(metric_in(&after, series, &[]) >= metric_in(&before, series, &[]), "{line}");
    }
}

#[test]
fn a_bad_file_or_a_busy_port_leaves_everything_as_it_was() {
    let (near, far, busy, fresh) = (unicast(), Peer::new(), Peer::new(), unicast());
    let mut gateway = Gateway::start(&one_way(near, far.address()));
    let listen = |address| format!("[[dis]]\nlisten = '{address}'\n");
    for (round, (text, words)) in [
        ("[[dis]]\nlisten = 'nowhere'".into(), "line 2"),
        (format!("[[dis]]\nsend = '{}'\nforward = 'colour == 1'", far.address()), "colour"),
        (listen(fresh) + &listen(busy.address()), "in use"),
        (String::new(), "no settings at all"),
    ]
    .into_iter()
    .enumerate()
    {
        hang_up(&gateway, &text, "refused");
        assert!(gateway.process.line_with(words).contains("reload refused"));
        Peer::new().send(near, &fire(round as u16));
        assert_eq!(far.hear(1), [fire(round as u16)]);
    }
    std::net::UdpSocket::bind(fresh).expect("what a refused reload opened is closed again");
    assert_eq!(gateway.metric("simfed_reload_failed", &[]), 1.0);
    reload(&gateway, &one_way(near, far.address()));
    gateway.process.line_with("reloaded, with no change");
    assert_eq!(gateway.metric("simfed_reload_failed", &[]), 0.0);
}

#[test]
fn settings_that_need_a_restart_are_named_and_the_rest_is_applied() {
    let mut gateway = Gateway::start("name = 'one'");
    let text = format!("name = 'two'\n{}[hla]\n[http]\nlisten = '{}'", bridge("new", group(), ""), unicast());
    hang_up(&gateway, &text, "applied");
    assert!(gateway.process.line_with("a restart is needed").ends_with("[hla], `listen` in [http], `name`"));
    gateway.process.line_with("added bridge new");
    assert_eq!(gateway.metric("simfed_settings_awaiting_restart", &[]), 3.0);
    reload(&gateway, "name = 'one'");
    assert_eq!(gateway.metric("simfed_settings_awaiting_restart", &[]), 0.0);
}

#[test]
fn in_a_federation_an_added_bridge_stands_by_and_a_removed_one_hands_over() {
    let (near, far) = (group(), Peer::new());
    let federation = format!("[federation]\ngroup = '{}'\ninterface = '127.0.0.1'\n", group());
    let out = format!("[[dis]]\nname = 'out'\nsend = '{}'\n", far.address());
    let senior = Gateway::start(&(federation.clone() + &bridge("range", near, "") + &out));
    eventually("the first to be ready", || (senior.get("/healthz").0 == 200).then_some(()));
    let junior = Gateway::start(&federation);
    eventually("the second to be ready", || (junior.get("/healthz").0 == 200).then_some(()));
    let crosses_once = |number| {
        Peer::new().send(near, &fire(number));
        assert_eq!((far.hear(1), far.hear_the_rest().len()), (vec![fire(number)], 0));
    };

    reload(&junior, &(federation.clone() + &bridge("range", near, "")));
    assert_eq!(junior.metric("simfed_standby", &["range"]), 1.0);
    crosses_once(1);
    reload(&senior, &(federation + &out));
    eventually("the second to take over", || (junior.metric("simfed_standby", &["range"]) == 0.0).then_some(()));
    crosses_once(2);
}
