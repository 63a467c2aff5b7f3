//! A DIS network, and a capture of a federation.

use std::net::UdpSocket;
use std::time::{Duration, Instant};

use simfed_federation::federate::{All, NewObject, Values};
use simfed_federation::net::{Inbox, Listener, Outbox, Sender};
use simfed_federation::rpr::typed;
use simfed_pdus::dis::{EntityId, patch};

use crate::rig::*;

#[test]
fn a_dis_network_is_shown_and_hears_nothing_from_the_viewer() {
    let loopback = "127.0.0.1".parse().unwrap();
    let mut listener = Listener::open("239.1.2.3:0".parse().unwrap(), Some(&loopback)).unwrap();
    let mut senders = [Sender::open(listener.local_address(), Some(&loopback), None).unwrap()];
    let mut driver = Driver::open(&format!("--dis {} --interface 127.0.0.1 --exercise 1", listener.local_address()));
    let mut foreign = state(2, TANK, 1, pose(0.0, 0.0, 0.0), 0.0);
    patch::set_exercise(&mut foreign, 2);
    let sent = [b"no PDU".to_vec(), foreign, state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.0)];
    let mut outbox = Outbox::default();
    sent.iter().for_each(|datagram| outbox.push(datagram).unwrap());
    outbox.send(&mut senders, |outcome| assert!(outcome.error.is_none()));

    let tank = eventually("the tank", || driver.seen("UNIT1"));
    driver.click(tank.at);
    driver.drag(simfed_view::viewer::Button::Left, tank.at, tank.at + 50.0);
    assert_eq!(driver.look(&[], |_, scene| scene.entities().len()), 1);
    drop(driver);
    let (mut inbox, mut heard) = (Inbox::new(), Vec::new());
    while listener.receive(&mut inbox, Duration::from_millis(500)).is_ok() && !inbox.is_empty() {
        heard.extend(inbox.iter().map(|received| received.payload.to_vec()));
    }
    assert_eq!(heard, sent);
}

#[test]
fn datagrams_that_the_viewer_was_too_slow_for_are_told_of() {
    let simulator = UdpSocket::bind("127.0.0.1:0").unwrap();
    let address = UdpSocket::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let mut driver = Driver::open(&format!("--dis {address}"));
    // It takes nothing in while a frame is being made.
    driver.look(&[], |_, _| (0..2000).for_each(|_| _ = simulator.send_to(&[0; 60_000], address).unwrap()));
    driver.until("the notice", |viewer, _| viewer.notices.iter().any(|it| it.0.contains("dropping datagrams")));
}

#[test]
fn a_native_capture_shows_an_entity_once_though_a_gateway_repeats_it_as_dis() {
    let pilot = federate("pilot");
    let mut listener = Listener::open(pilot.addresses().group, pilot.addresses().interface.as_ref()).unwrap();
    let (started, mut inbox, mut log) = (Instant::now(), Inbox::new(), Log::new());
    pilot.publish("Aircraft", All).unwrap();
    let values = Values::new()
        .with(typed::ENTITY_IDENTIFIER, &EntityId::new(1, 1, 7))
        .with(typed::SPATIAL, &pose(0.0, 0.0, 900.0).moving(0.0));
    pilot.register(NewObject::of("Aircraft").named("viper"), values).unwrap();
    while started.elapsed() < Duration::from_secs(1)
        || !log.iter().any(|(_, it)| it.windows(5).any(|it| it == b"viper"))
    {
        listener.receive(&mut inbox, Duration::from_millis(100)).unwrap();
        log.extend(inbox.iter().map(|received| (0.0, received.payload.to_vec())));
        assert!(started.elapsed() < Duration::from_secs(120));
    }
    log.extend([7, 8].map(|number| (0.5, state(number, JET, 1, pose(0.0, 0.0, 900.0), 0.0))));
    Driver::of(&log, "--at 1s").look(&[], |viewer, scene| {
        assert_eq!(scene.entities().iter().map(|it| it.label()).collect::<Vec<_>>(), ["viper", "UNIT8"]);
        assert_eq!(scene.entities()[0].details.owner, pilot.id().to_string());
        assert_eq!(viewer.picture.seen.len(), 2);
    });
    log.insert(0, (0.0, state(7, JET, 1, pose(0.0, 0.0, 900.0), 0.0)));
    let count = Driver::of(&log, "--at 1s").look(&[], |_, scene| scene.entities().len());
    assert_eq!(count, 2, "the DIS copy came first");

    let native = log[1].1.clone();
    let world = simfed_pdus::native::Datagram::new(&native).unwrap().header.world.to_be_bytes();
    let place = native.windows(4).position(|it| it == world).unwrap();
    log.extend((1..=17).map(|other| {
        let mut stranger = native.clone();
        stranger[place] ^= other;
        (0.5, stranger)
    }));
    let notices = Driver::of(&log, "").0.notices.clone();
    assert!(notices.iter().any(|it| it.0.ends_with("datagrams of others: 2")), "{notices:?}");
}
