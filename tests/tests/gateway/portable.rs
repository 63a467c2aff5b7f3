//! The programs with one system call per datagram, as systems other than Linux run them.

use std::time::Duration;

use simfed_federation::net::{Inbox, Listener};
use simfed_tests::*;

const SWITCH: &str = "SIMFED_PORTABLE_UDP";

#[test]
#[cfg(target_os = "linux")]
fn the_switch_turns_segmentation_offload_off() {
    let expected = datagrams_in(&sample_capture()).len();
    let hand_overs = |switch: Option<(&str, &str)>| {
        let mut listener = Listener::open("127.0.0.1:0".parse().unwrap(), None).unwrap();
        let options = ["--speed", "max", "--to", &listener.local_address().to_string()];
        let replay =
            simfed().env_remove(SWITCH).envs(switch).arg("replay").arg(sample_capture()).args(options).output();
        assert!(replay.unwrap().status.success());
        let (mut inbox, mut datagrams, mut hand_overs) = (Inbox::new(), 0, 0);
        while datagrams < expected {
            listener.receive(&mut inbox, Duration::from_secs(30)).unwrap();
            assert!(!inbox.is_empty(), "only {datagrams} came");
            (datagrams, hand_overs) = (datagrams + inbox.iter().count(), hand_overs + inbox.message_count());
        }
        hand_overs
    };
    assert_eq!(hand_overs(Some((SWITCH, "1"))), expected);
    assert!(std::env::var_os(SWITCH).is_some() || hand_overs(None) < expected);
}

/// They run in a copy of this program, whose gateways inherit the switch. Those that ask where a datagram to a wildcard
/// socket was sent are left out, since this path cannot tell.
#[test]
fn the_tests_of_relaying_and_federating_pass() {
    let tests = ["relaying::", "federation::our_capture", "native_tools::an_object", "scanning::a_program"];
    let mut again = std::process::Command::new(std::env::current_exe().unwrap());
    let output = again.env(SWITCH, "1").args(tests).output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && tests.iter().all(|name| report.contains(name)), "{report}");
}
