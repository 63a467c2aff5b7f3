use std::future::poll_fn;
use std::net::UdpSocket;
use std::time::{Instant, SystemTime};

use socket2::{Domain, Socket, Type};

use super::*;
use crate::time::Time;

const LOOPBACK: &str = "127.0.0.1";

#[test]
fn every_kind_of_address_carries_every_size_in_order_on_both_paths() {
    for host in ["239.77.0.1", "127.255.255.255", "255.255.255.255", LOOPBACK] {
        for (portable_listener, portable_sender) in [(false, false), (false, true), (true, false), (true, true)] {
            let mut listener = listen(&format!("{host}:0"), LOOPBACK);
            let mut sender = sender(host, listener.local_address().port(), LOOPBACK);
            if portable_listener {
                listener.use_portable_path().unwrap();
            }
            if portable_sender {
                sender.use_portable_path();
            }
            for (sizes, longest) in [(&[144, 96, 144][..], 70), (&[0, 1, 0, 6000, 160], 4), (&[MAX_DATAGRAM], 2)] {
                let datagrams = runs_of(sizes, longest, 1);
                send(&mut sender, &datagrams);
                assert!(hear(&mut listener, datagrams.len()) == datagrams, "{host} {sizes:?}");
            }
        }
    }
}

#[test]
fn a_plain_socket_sees_ordinary_datagrams() {
    let plain = UdpSocket::bind("127.0.0.1:0").unwrap();
    plain.set_read_timeout(Some(PATIENCE)).unwrap();
    let mut sender = sender(LOOPBACK, plain.local_addr().unwrap().port(), LOOPBACK);
    let datagrams = runs_of(&[144, 100, 160], 20, 2);
    send(&mut sender, &datagrams);
    for datagram in datagrams {
        let mut buffer = [0; 2000];
        let (size, source) = plain.recv_from(&mut buffer).unwrap();
        assert_eq!((&buffer[..size], source), (&datagram[..], sender.local_address()));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_burst_arrives_as_one_message_with_its_source_destination_and_time() {
    let mut listener = listen("0.0.0.0:0", LOOPBACK);
    let mut inbox = Inbox::new();
    for (host, timestamps) in [("127.0.0.7", true), ("127.255.255.255", true), (LOOPBACK, false)] {
        listener.set_timestamps(timestamps).unwrap();
        let mut sender = sender(host, listener.local_address().port(), LOOPBACK);
        let before = Time::from(SystemTime::now());
        send(&mut sender, &[[7; 144]; 32]);
        listener.receive(&mut inbox, PATIENCE).unwrap();
        assert_eq!((inbox.messages.len(), inbox.iter().count()), (1, 32));
        for received in inbox.iter() {
            assert_eq!((received.source, received.destination), (sender.local_address(), host.parse().unwrap()));
            let is_recent = |time| (before..=SystemTime::now().into()).contains(&time);
            assert_eq!(received.timestamp.map(is_recent), timestamps.then_some(true));
        }
    }
}

#[test]
fn a_listener_hears_only_its_own_groups() {
    let mut listener = listen("239.77.0.1:0", LOOPBACK);
    let port = listener.local_address().port();
    let mut other = listen(&format!("239.77.0.2:{port}"), LOOPBACK);
    let mut wildcard = listen(&format!("0.0.0.0:{port}"), LOOPBACK);
    for host in [LOOPBACK, "127.255.255.255", "239.77.0.2", "239.77.0.1"] {
        send(&mut sender(host, port, LOOPBACK), &[host]);
    }
    assert_eq!(hear_words(&mut listener, 1), ["239.77.0.1"]);
    assert_eq!(hear_words(&mut other, 1), ["239.77.0.2"]);
    assert_eq!(hear_words(&mut wildcard, 2), [LOOPBACK, "127.255.255.255"]);
}

#[test]
fn a_broadcast_listener_hears_both_kinds_of_broadcast_and_no_unicast() {
    for address in ["127.255.255.255:0", "255.255.255.255:0"] {
        let mut listener = listen(address, LOOPBACK);
        for host in [LOOPBACK, "127.255.255.255", "255.255.255.255"] {
            send(&mut sender(host, listener.local_address().port(), LOOPBACK), &[host]);
        }
        assert_eq!(hear_words(&mut listener, 2), ["127.255.255.255", "255.255.255.255"]);
        assert!(listener.description().starts_with(&format!("broadcast {} and ", listener.local_address())));
    }
}

#[test]
fn a_port_is_shared_whichever_option_the_other_program_set_but_unicast_is_not() {
    for share in [Socket::set_reuse_address, Socket::set_reuse_port] {
        let other = Socket::new(Domain::IPV4, Type::DGRAM, None).unwrap();
        other.bind(&SocketAddr::from(([0; 4], 0)).into()).unwrap();
        let port = other.local_addr().unwrap().as_socket().unwrap().port();
        let open = |host: &str| Listener::open(format!("{host}:{port}").parse().unwrap(), Some(&choice(LOOPBACK)));
        assert!(open("239.77.0.1").unwrap_err().to_string().contains("does not share it"));

        share(&other, true).unwrap();
        other.set_read_timeout(Some(PATIENCE)).unwrap();
        let other = UdpSocket::from(other);
        for (host, to) in
            [("239.77.0.1", "239.77.0.1"), ("127.255.255.255", "127.255.255.255"), ("0.0.0.0", "127.255.255.255")]
        {
            let mut listener = open(host).unwrap();
            send(&mut sender(to, port, LOOPBACK), &["both"]);
            assert_eq!(hear_words(&mut listener, 1), ["both"]);
            assert_eq!(other.recv(&mut [0; 9]).unwrap(), 4);
        }
        let message = open(LOOPBACK).unwrap_err().to_string();
        assert!(message.contains(&format!("127.0.0.1:{port}: the port is in use")), "{message}");
    }
}

#[test]
fn a_closed_port_does_not_disturb_a_sender() {
    let closed = listen("127.0.0.77:0", LOOPBACK).local_address();
    let mut sender = Sender::open(closed, None, None).unwrap();
    (0..3).for_each(|_| send(&mut sender, &["a", "bb", "ccc"]));
    let mut listener = Listener::open(closed, None).unwrap();
    send(&mut sender, &["heard"]);
    assert_eq!(hear_words(&mut listener, 1), ["heard"]);
}

#[test]
#[cfg(target_os = "linux")]
fn what_overflows_the_buffer_is_counted() {
    let mut listener = listen("127.0.0.1:0", LOOPBACK);
    let mut sender = Sender::open(listener.local_address(), None, None).unwrap();
    assert_eq!(listener.kernel_drops(), Some(0));
    let count = 2 * listener.receive_buffer_size() / 60_000 + 20;
    (0..count).for_each(|_| send(&mut sender, &[[0; 60_000]]));
    let heard = hear(&mut listener, 1).len();
    assert!(heard < count);
    assert_eq!(listener.kernel_drops(), Some((count - heard) as u64));
}

#[test]
fn a_blocking_receive_ends_empty_when_its_time_is_up() {
    let (mut listener, mut inbox) = (listen("127.0.0.1:0", LOOPBACK), Inbox::new());
    let start = Instant::now();
    listener.receive(&mut inbox, Duration::from_millis(20)).unwrap();
    assert!(inbox.is_empty() && start.elapsed() >= Duration::from_millis(20));
}

#[test]
fn tokio_listeners_share_an_inbox_and_wake_after_short_and_full_batches() {
    let mut listeners = [listen("239.77.0.1:0", LOOPBACK), listen("127.0.0.1:0", LOOPBACK)];
    listeners[1].use_portable_path().unwrap();
    let mut senders =
        listeners.each_ref().map(|it| Sender::open(it.local_address(), Some(&choice(LOOPBACK)), None).unwrap());
    let mut inbox = Inbox::new();
    block_on(async {
        for count in [1, 64, 1, 150, 63] {
            // Growing sizes make a message each.
            let datagrams: Vec<_> = (1..=count).map(|size| vec![size as u8; size]).collect();
            let (mut outbox, mut sent) = (outbox_of(&datagrams), [0; 2]);
            poll_fn(|cx| outbox.poll_send(cx, &mut senders, |it| sent[it.sender] += it.datagrams.len())).await;
            assert!(outbox.is_empty() && sent == [count; 2]);
            for listener in &mut listeners {
                let mut heard = Vec::new();
                while heard.len() < count {
                    poll_fn(|cx| listener.poll_receive(cx, &mut inbox)).await.unwrap();
                    heard.extend(inbox.iter().map(|it| it.payload.to_vec()));
                }
                assert_eq!(heard, datagrams);
                assert!(poll_fn(|cx| listener.poll_receive(cx, &mut inbox).is_pending().into()).await);
            }
        }
    });
}
