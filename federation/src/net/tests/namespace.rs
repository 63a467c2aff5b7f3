use std::future::poll_fn;
use std::io::{ErrorKind, Read};
use std::process::Command;

use socket2::{Domain, Protocol, Socket, Type};

use super::*;

/// Two networks, on `a0` and `b0`, whose far ends have no address.
const NETWORKS: &str = "
    ip link set lo up
    for n in a b; do
        ip link add ${n}0 type veth peer name ${n}1
        ip link set ${n}0 addrgenmode none up
        ip link set ${n}1 addrgenmode none up
    done
    ip address add 10.1.0.1/24 dev a0; ip address add fd01::1/64 dev a0 nodad; ip address add fe80::a/64 dev a0 nodad
    ip address add 10.2.0.1/24 brd + dev b0; ip address add fd02::1/64 dev b0 nodad
    until [ $(ip -6 route show table local | grep -c 'ff00::/8 dev [ab]0\\|^local f[de]') = 5 ]; do sleep 0.02; done
";

fn shell(script: &str) {
    assert!(Command::new("timeout").args(["20", "sh", "-ec", script]).status().unwrap().success(), "{script}");
}

/// Runs the current test again in a network namespace of its own, where it calls `test`.
fn isolated(test: impl FnOnce()) {
    const MARK: &str = "SIMFED_TEST_IN_NAMESPACE";
    if std::env::var_os(MARK).is_some() {
        assert_eq!(Interface::all().unwrap(), [], "the namespace is not a new one");
        shell(NETWORKS);
        return test();
    }
    let mut again = Command::new("unshare");
    again.arg("-rn").arg(std::env::current_exe().unwrap()).env(MARK, "1");
    let output = again.args(["--ignored", "--exact", std::thread::current().name().unwrap()]).output().unwrap();
    let (out, err) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    assert!(output.status.success() && out.contains(" 1 passed"), "{out}{err}");
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn a_listener_hears_only_its_interface() {
    isolated(|| {
        for (host, to) in [
            ("239.1.2.3", "239.1.2.3"),
            ("[ff15::1]", "ff15::1"),
            ("[ff02::77]", "ff02::77"),
            ("255.255.255.255", "255.255.255.255"),
            ("0.0.0.0", "255.255.255.255"),
        ] {
            let mut listeners = ["a0", "10.2.0.0/16"].map(|it| listen(&format!("{host}:3000"), it));
            send(&mut sender(to, 3000, "10.1.0.1"), &["a"]);
            send(&mut sender(to, 3000, "b0"), &["b"]);
            assert_eq!(listeners.each_mut().map(|it| hear_words(it, 1)), [["a"], ["b"]], "{host}");
        }
        let mut directed = Listener::open("10.1.0.255:3000".parse().unwrap(), None).unwrap();
        for (to, interface) in [("255.255.255.255", "b0"), ("255.255.255.255", "a0"), ("10.1.0.255", "a0")] {
            send(&mut sender(to, 3000, interface), &[interface]);
        }
        assert_eq!(hear_words(&mut directed, 2), ["a0", "a0"]);
    });
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn the_routing_table_picks_the_interface_and_mistakes_are_explained() {
    isolated(|| {
        let open = |address: &str, interface: Option<&str>| {
            let (address, choice) = (address.parse().unwrap(), interface.map(choice));
            let sender = Sender::open(address, choice.as_ref(), None).map(|it| it.description());
            sender.unwrap_or_else(|error| error.to_string())
        };
        assert!(open("239.1.2.3:3000", None).starts_with("no route to 239.1.2.3"));
        shell("ip route add default dev b0; ip route add 239.9.0.0/16 dev lo");
        for (address, interface, expected) in [
            ("239.1.2.3:3000", None, "multicast 239.1.2.3:3000 on b0 (10.2.0.1)"),
            ("239.9.2.3:3000", None, "on lo (127.0.0.1)"),
            ("10.1.0.255:3000", None, "broadcast 10.1.0.255:3000 on a0 (10.1.0.1)"),
            ("[fd01::9]:3000", None, "on a0 (fd01::1)"),
            ("10.1.0.255:3000", Some("b0"), "neither an address of b0"),
            ("10.1.0.9:3000", Some("lo"), "cannot be reached from lo"),
            ("239.1.2.3:3000", Some("10.0.0.0/8"), "are in 10.0.0.0/8, so name one"),
            ("239.1.2.3:3000", Some("a1"), "b0 (10.2.0.1/24)"),
            ("0.0.0.0:3000", None, "a destination needs a host"),
        ] {
            let result = open(address, interface);
            assert!(result.contains(expected), "{address}: {result}");
        }
        let foreign = Listener::open("10.1.0.9:3000".parse().unwrap(), None).unwrap_err().to_string();
        assert!(foreign.contains("neither an address of this host"), "{foreign}");
    });
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn datagrams_above_the_mtu_arrive_and_smaller_ones_keep_the_offload() {
    isolated(|| {
        shell("ip link set lo mtu 1500");
        for (host, to) in [
            ("239.1.2.3", "239.1.2.3"),
            ("10.1.0.255", "10.1.0.255"),
            ("[ff15::1]", "ff15::1"),
            ("[fe80::a]", "fe80::a"),
            ("[::]", "fd01::1"),
        ] {
            let (mut listener, mut sender) = (listen(&format!("{host}:3000"), "a0"), sender(to, 3000, "a0"));
            let datagrams = runs_of(&[144, 6000, 1473, 1472, 1453, 1452, MAX_DATAGRAM, 144], 3, 3);
            send(&mut sender, &datagrams);
            assert!(hear(&mut listener, datagrams.len()) == datagrams, "{host}");

            let mut inbox = Inbox::new();
            send(&mut sender, &[[1; 1452]; 8]);
            listener.receive(&mut inbox, PATIENCE).unwrap();
            assert_eq!((inbox.messages.len(), inbox.iter().count()), (1, 8), "{host}");
            let received = inbox.iter().next().unwrap();
            assert_eq!((received.source, received.destination), (sender.local_address(), to.parse().unwrap()));
        }
    });
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn the_ip_header_has_the_ttl_and_allows_fragments() {
    isolated(|| {
        let _member = listen("239.1.2.3:3000", "a0");
        let mut raw = Socket::new(Domain::IPV4, Type::RAW, Some(Protocol::UDP)).unwrap();
        raw.set_read_timeout(Some(PATIENCE)).unwrap();
        for (to, ttl, expected) in [("239.1.2.3", None, 1), ("239.1.2.3", Some(9), 9), ("10.1.0.1", Some(5), 5)] {
            let destination = SocketAddr::new(to.parse().unwrap(), 3000);
            send(&mut Sender::open(destination, Some(&choice("a0")), ttl).unwrap(), &["x"]);
            let mut packet = [0; 64];
            assert_eq!(raw.read(&mut packet).unwrap(), 29);
            assert_eq!((packet[8], packet[6] & 0x40), (expected, 0));
        }
    });
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn a_failing_sender_reports_each_datagram_and_spares_the_others() {
    isolated(|| {
        let mut listener = listen("239.1.2.3:3000", "b0");
        let mut senders = ["a0", "b0"].map(|it| sender("239.1.2.3", 3000, it));
        shell("ip link delete a0");
        let (datagrams, mut failed) = (runs_of(&[144, 200], 5, 4), Vec::new());
        outbox_of(&datagrams).send(&mut senders, |outcome| {
            assert_eq!(outcome.error.is_some(), outcome.sender == 0);
            failed.extend(outcome.datagrams.filter(|_| outcome.sender == 0).map(<[u8]>::to_vec));
        });
        assert_eq!(failed, datagrams);
        assert_eq!(hear(&mut listener, datagrams.len()), datagrams);
    });
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn sockets_follow_an_interface_that_is_made_anew() {
    isolated(|| {
        let mut pairs = [
            ("239.1.2.3:3000", "239.1.2.3", "a0"),
            ("239.1.2.3:3001", "239.1.3.1", "10.1.0.0/24"),
            ("[ff15::1]:3002", "ff15::1", "a0"),
            ("10.1.0.255:3003", "255.255.255.255", "a0"),
            ("0.0.0.0:3004", "10.1.0.255", "a0"),
            ("[fe80::a]:3005", "fe80::a", "a0"),
        ]
        .map(|(address, to, interface)| {
            let listener = listen(address, interface);
            (sender(to, listener.local_address().port(), interface), listener)
        });
        pairs[1].1.hear_pool(&std::collections::BTreeSet::from([[239, 1, 3, 1].into()])).unwrap();
        let mut follow = |expected: Option<bool>| {
            let interfaces = Interfaces::list().unwrap();
            for (sender, listener) in &mut pairs {
                let outcomes = [listener.follow(&interfaces).ok(), sender.follow(&interfaces).ok()];
                assert_eq!(outcomes, [expected; 2], "{}", listener.description());
                if expected.is_some() {
                    send(sender, &["heard"]);
                    assert_eq!(hear_words(listener, 1), ["heard"], "{}", listener.description());
                }
            }
        };
        follow(Some(false));
        // First between two looks, and then with a look while it is away and another address afterwards.
        shell(&format!("ip link delete a0; ip link delete b0; {NETWORKS}"));
        follow(Some(true));
        shell("ip link delete a0; ip link delete b0");
        follow(None);
        shell(&NETWORKS.replace("10.1.0.1/", "10.1.0.7/"));
        follow(Some(true));
        follow(Some(false));
        assert_eq!(pairs[0].0.local_address().ip().to_string(), "10.1.0.7");
    });
}

/// Makes `a0` slow, with a queue longer than a socket's buffer, so that sends would block.
fn throttle(rate: &str) {
    shell(&format!("tc qdisc replace dev a0 root tbf rate {rate} burst 100kb limit 50mb"));
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn a_full_buffer_delays_datagrams_and_loses_none() {
    isolated(|| {
        shell("ip address add 10.3.0.1/24 dev a1; echo 1 > /proc/sys/net/ipv4/conf/a1/accept_local");
        shell("for c in all a1; do echo 0 > /proc/sys/net/ipv4/conf/$c/rp_filter; done");
        let datagrams: Vec<_> = (0..2500u32).map(|number| number.to_be_bytes().repeat(350)).collect();
        let mut far_end = listen("239.1.2.3:3000", "a1");
        let mut senders = [sender("239.1.2.3", 3000, "a0"), sender("239.1.2.3", 3000, "b0")];
        throttle("8bit");
        block_on(async {
            let (mut outbox, mut sent) = (outbox_of(&datagrams), [Vec::new(), Vec::new()]);
            let mut poll = |cx: &mut std::task::Context<'_>, outbox: &mut Outbox| {
                outbox.poll_send(cx, &mut senders, |outcome| {
                    assert!(outcome.error.is_none());
                    sent[outcome.sender].extend(outcome.datagrams.map(<[u8]>::to_vec));
                })
            };
            assert!(poll_fn(|cx| poll(cx, &mut outbox).is_pending().into()).await);
            assert!((1..datagrams.len()).contains(&outbox.len()));
            assert_eq!(outbox.extend_last(b"late"), Err(Refused::NothingToExtend));
            throttle("100mbit");
            send(&mut sender("239.1.2.4", 3000, "a0"), &["restarts the queue"]);
            poll_fn(|cx| poll(cx, &mut outbox)).await;
            assert!(sent[0] == datagrams && sent[1] == datagrams);
        });
        // The receive buffer may be the smaller, and the kernel's merging hides how many datagrams a drop was.
        let heard = hear(&mut far_end, 1);
        assert!(heard[0] == datagrams[0] && heard.is_sorted());
        send(&mut senders[0], &datagrams);
    });
}

#[test]
#[ignore = "needs unshare and iproute2"]
fn a_stalled_sender_loses_its_backlog_and_holds_up_no_other() {
    isolated(|| {
        let mut senders = ["a0", "b0"].map(|it| sender("239.1.2.3", 3000, it));
        throttle("8bit");
        let (mut outbox, mut sent, mut dropped) = (Outbox::new(100, 1 << 20), [0; 2], [0; 2]);
        block_on(poll_fn(|cx| {
            for _ in 0..500 {
                (0..10).for_each(|_| outbox.push(&[0; 1400]).unwrap());
                let _ = outbox.poll_send(cx, &mut senders, |outcome| {
                    assert!(outcome.error.as_ref().is_none_or(|it| it.kind() == ErrorKind::WouldBlock));
                    let counts = if outcome.error.is_some() { &mut dropped } else { &mut sent };
                    counts[outcome.sender] += outcome.datagrams.len();
                });
            }
            std::task::Poll::Ready(())
        }));
        assert_eq!((sent[1], dropped[1]), (5000, 0));
        assert!(dropped[0] > 0);
        assert_eq!(sent[0] + dropped[0] + outbox.len(), 5000);
    });
}
