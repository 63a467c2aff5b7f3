//! Gateways on hosts that are network namespaces, whose federation loses a fifth of its datagrams.

use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::Value;
use simfed_tests::*;

use crate::federation::of_type;
use crate::relaying::whole_pdus;

/// Every host uses this on its own loopback, where it is a network apart.
const LOCAL: &str = "239.1.2.3:3000";

fn lossy_hosts<const N: usize>(switch: &Host) -> [Host; N] {
    std::array::from_fn(|index| {
        let host = Host::start();
        host.plug_into(switch, index as u8 + 1);
        host.shell(
            "nft 'add table ip t; add chain ip t c { type filter hook input priority 0; };
                  add rule ip t c udp dport 7700 numgen random mod 5 == 0 drop'",
        );
        host
    })
}

fn get(host: &Host, path: &str) -> Option<String> {
    host.http("GET", path, "")
}

fn metric(host: &Host, name: &str) -> f64 {
    metric_in(&get(host, "/metrics").unwrap(), name, &[])
}

fn gateway(host: &Host, bridges: &str) -> Gateway {
    let config = format!("[http]\n[federation]\ngroup = '239.255.77.1:7700'\ninterface = 'lan'\n{bridges}");
    let gateway = Gateway::start_with(host.simfed(""), &config);
    eventually("the gateway to be ready", || get(host, "/healthz"));
    gateway
}

fn local_bridge() -> String {
    bridge("local", LOCAL.parse().unwrap(), "timeout = '1h'")
}

/// What must be the same on every node, and does not depend on the time of asking.
fn world(host: &Host) -> Vec<String> {
    let page: Value = serde_json::from_str(&get(host, "/api/entities").unwrap()).unwrap();
    let describe = |it: &Value| ["id", "marking", "type", "damage", "owner"].map(|key| it[key].to_string()).join(" ");
    let mut entities: Vec<_> = page["entities"].as_array().unwrap().iter().map(describe).collect();
    entities.sort();
    entities
}

fn replay(host: &Host, capture: &Path, to: &str, interface: &str, speed: u32) -> Running {
    Running::start(host.simfed(&format!("replay --raw --speed {speed} --to {to} --interface {interface}")).arg(capture))
}

/// Records a network while `action` runs.
fn heard_during(host: &Host, from: &str, interface: &str, action: impl FnOnce()) -> Vec<Vec<u8>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("heard.pcapng");
    let mut recorder =
        Running::start(host.simfed(&format!("record --from {from} --interface {interface} -o")).arg(&path));
    recorder.line_with(from);
    action();
    recorder.signal("INT");
    assert!(recorder.finish().0.success());
    datagrams_in(&path).into_iter().map(|(_, payload)| payload).collect()
}

fn last_states(datagrams: &[Vec<u8>]) -> std::collections::BTreeMap<&[u8], &[u8]> {
    of_type(datagrams, |kind| kind == 1).into_iter().map(|state| (&state[12..18], state)).collect()
}

#[test]
#[ignore = "needs root, unshare, iproute2, nftables and the corpus"]
fn three_gateways_converge_through_loss_and_a_late_one_is_whole_within_three_seconds() {
    let switch = Host::start();
    let [near, far, late] = lossy_hosts(&switch);
    let _gateways = [&near, &far].map(|host| gateway(host, &local_bridge()));
    assert_eq!(metric(&far, "simfed_standby"), 0.0);
    for capture in [sample_capture(), corpus("captures/vrforces-v5-battle.pcap")] {
        let heard = heard_during(&far, LOCAL, "lo", || {
            assert!(replay(&near, &capture, LOCAL, "lo", 40).finish().0.success());
            std::thread::sleep(Duration::from_secs(2));
        });
        let said = whole_pdus(&capture);
        let is_event = |kind| ![1, 26].contains(&kind);
        assert!(of_type(&heard, is_event) == of_type(&said, is_event), "the events of {} differ", capture.display());
        // A lost state gives way to a newer one, but none is altered, and the last always arrives.
        let states = of_type(&said, |kind| kind == 1);
        assert!(of_type(&heard, |kind| kind == 1).iter().all(|state| states.contains(state)));
        assert!(last_states(&heard) == last_states(&said), "the last states of {} differ", capture.display());
        assert_eq!(world(&near), world(&far));
    }
    assert!(metric(&far, "simfed_federation_datagrams_lost_total") > 10.0);
    assert!(metric(&near, "simfed_federation_repairs_total") > 10.0);
    assert_eq!(metric(&far, "simfed_federation_gaps_total"), 0.0);

    near.shell(&format!("{:?} simulate --to {LOCAL} --interface lo --entities 900 --duration 6s", program()));
    let (expected, started) = (world(&near), Instant::now());
    let _late = gateway(&late, &local_bridge());
    let elapsed = started.elapsed();
    assert!(elapsed < Duration::from_secs(3), "{elapsed:?}");
    assert!(expected.len() >= 12 && world(&late) == expected && world(&far) == expected);
}

#[test]
#[ignore = "needs root, unshare, iproute2 and nftables"]
fn two_hosts_share_two_networks_through_loss_and_one_takes_over() {
    let (switch, simulator) = (Host::start(), Host::start());
    let hosts: [_; 2] = lossy_hosts(&switch);
    simulator.plug_into(&switch, 9);
    // The two broadcast addresses are one network.
    let bridges = |broadcast| {
        format!(
            "[[dis]]\nlisten = '{broadcast}:3000'\ninterface = 'lan'\n[[dis]]\nlisten = '239.1.2.4:3001'\ninterface = 'lan'"
        )
    };
    let first = gateway(&hosts[0], &bridges("10.77.0.255"));
    let _second = gateway(&hosts[1], &bridges("255.255.255.255"));
    assert_eq!(hosts.each_ref().map(|host| metric(host, "simfed_standby")), [0.0, 2.0]);
    let said = whole_pdus(&sample_capture());
    let send = || assert!(replay(&simulator, &sample_capture(), "10.77.0.255:3000", "lan", 40).finish().0.success());

    let heard = heard_during(&simulator, "239.1.2.4:3001", "lan", || {
        send();
        std::thread::sleep(Duration::from_secs(2));
    });
    assert!(heard == said, "heard {} of {}", heard.len(), said.len());

    let heard = heard_during(&simulator, "239.1.2.4:3001", "lan", || {
        first.stop("KILL");
        send();
        eventually("the takeover", || (metric(&hosts[1], "simfed_standby") == 0.0).then_some(()));
        std::thread::sleep(Duration::from_secs(1));
    });
    assert!(heard == said, "heard {} of {}", heard.len(), said.len());
}

#[test]
#[ignore = "needs root, unshare and iproute2"]
fn a_gateway_and_a_recorder_go_on_when_their_interface_is_made_anew_with_another_address() {
    let [switch, first, second, simulator] = [(); 4].map(|()| Host::start());
    [&first, &second, &simulator].into_iter().zip(1..).for_each(|(host, number)| host.plug_into(&switch, number));
    let networks @ [input, output] = ["239.1.2.3:3000", "239.1.2.4:3001"];
    let bridges = networks.map(|group| format!("[[dis]]\nlisten = '{group}'\ninterface = 'lan'\n")).concat();
    let _gateways = [&first, &second].map(|host| gateway(host, &bridges));
    let stands_by = |count| (metric(&second, "simfed_standby") == count).then_some(());
    let heard = heard_during(&first, output, "lan", || {
        first.shell("ip link delete lan");
        eventually("the takeover", || stands_by(0.0));
        first.plug_into(&switch, 9);
        eventually("the first to return", || stands_by(2.0));
        // The recorder says nothing when it has followed.
        std::thread::sleep(Duration::from_secs(2));
        assert!(replay(&simulator, &sample_capture(), input, "lan", 40).finish().0.success());
        let said = whole_pdus(&sample_capture()).len() as f64;
        eventually("the echoes", || {
            let page = get(&first, "/metrics")?;
            let count = |name, labels: &[&str]| metric_in(&page, &format!("simfed_{name}_total"), labels);
            let has_sent_all = count("datagrams_sent", &[]) == said;
            (has_sent_all && count("pdus_dropped", &["echo"]) == count("pdus_sent", &[])).then_some(())
        });
    });
    assert!(heard == whole_pdus(&sample_capture()), "heard {}", heard.len());
}

#[test]
#[ignore = "needs root, unshare and iproute2"]
fn a_gateway_whose_dis_cable_is_pulled_leaves_that_network_to_the_other() {
    let [switch, first, second] = [(); 3].map(|()| Host::start());
    let _gateways = [(&first, 1), (&second, 2)].map(|(host, number)| {
        host.plug_into(&switch, number);
        host.shell(&format!(
            "ip link add range up type veth peer name wall; ip link set wall up; ip address add 10.78.0.{number}/24 dev range"
        ));
        gateway(host, "[[dis]]\nlisten = '239.1.2.3:3000'\ninterface = 'range'")
    });
    for (cable, expected) in [("up", [0.0, 1.0]), ("down", [1.0, 0.0]), ("up", [0.0, 1.0])] {
        first.shell(&format!("ip link set wall {cable}"));
        eventually("the roles", || {
            ([&first, &second].map(|it| metric(it, "simfed_standby")) == expected).then_some(())
        });
    }
}
