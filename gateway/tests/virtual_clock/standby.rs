//! Federated gateways on one DIS network, and a node that has no bridge.

use std::time::Duration;

use simfed::Hub;
use simfed_bridges::dis::{Arrival, NetworkNames};
use simfed_federation::motion::Kinematics;
use simfed_federation::replication::Settings;
use simfed_federation::rpr::{attribute, class, typed};
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, Registration};
use simfed_pdus::dis::{Body, Pdu};

use crate::rig::*;

const STEP: Duration = Duration::from_millis(10);

struct Site {
    hubs: Vec<Option<Hub>>,
    now: Time,
    /// What each hub's bridge has sent.
    sent: Vec<Vec<Vec<u8>>>,
}

impl Site {
    /// A hub for each network named, in order of seniority. Their ids fall, so that an id never favours the successor.
    fn new(networks: &[&str]) -> Self {
        let mut site = Self { hubs: Vec::new(), now: START, sent: vec![Vec::new(); networks.len()] };
        for (index, &network) in networks.iter().enumerate() {
            let mut hub = Hub::new(&"[[dis]]\nlisten = '239.0.0.1:3000'".parse().unwrap(), NodeId(100 - index as u64));
            let names = NetworkNames { hears: Some(network.into()), sends: Some(network.into()), sources: Vec::new() };
            hub.federate(Settings::default(), &[names], site.now);
            site.hubs.push(Some(hub));
            site.wait(0.5);
        }
        site
    }

    fn hub(&mut self, index: usize) -> &mut Hub {
        self.hubs[index].as_mut().unwrap()
    }

    fn wait(&mut self, seconds: f64) {
        let end = self.now + Duration::from_secs_f64(seconds);
        while self.now < end {
            let (now, mut wire) = (self.now + STEP, Vec::new());
            self.now = now;
            for hub in self.hubs.iter_mut().flatten() {
                hub.on_time(now);
                hub.federation.as_mut().unwrap().replica.transmit(&hub.world, now, |_, datagram| {
                    wire.push(datagram.to_vec());
                    true
                });
            }
            for (hub, sent) in self.hubs.iter_mut().zip(&mut self.sent) {
                let Some(hub) = hub else { continue };
                hub.receive_native(wire.iter().map(Vec::as_slice), now);
                let outbox = &mut hub.dis.bridges_mut()[0].outbox;
                sent.extend(outbox.iter().map(<[u8]>::to_vec));
                outbox.clear();
            }
        }
    }

    /// Lets the first two hubs hear a PDU, as far as they live.
    fn say(&mut self, timestamp: Time, body: impl Into<Body>) -> Vec<u8> {
        self.say_to(0..2, timestamp, body)
    }

    fn say_to(&mut self, hearers: impl Iterator<Item = usize>, timestamp: Time, body: impl Into<Body>) -> Vec<u8> {
        let payload = Pdu::new(7, 1, timestamp.into(), body).to_bytes().unwrap();
        for index in hearers {
            let Some(hub) = &mut self.hubs[index] else { continue };
            hub.receive_dis(
                0,
                Arrival { source: SIMULATOR.parse().unwrap(), time: self.now, frame: None, payload: &payload },
            );
        }
        payload
    }

    /// Registers parked entities and places them, all in one turn.
    fn park(&mut self, index: usize, count: usize) {
        let state = Pdu::new(7, 1, START.into(), tank(1)).to_bytes().unwrap();
        let (spatial, now) = (typed::SPATIAL.encode(&Kinematics::from(state_of(&state))), self.now);
        let world = &mut self.hub(index).world;
        let member = world.join("depot");
        world.publish(member, class::AIRCRAFT, None).unwrap();
        let objects: Vec<_> =
            (0..count).map(|_| world.register(member, Registration::of(class::AIRCRAFT), now).unwrap()).collect();
        objects
            .into_iter()
            .for_each(|it| world.update(member, it, &[(attribute::SPATIAL, &spatial)], now, now).unwrap());
        self.hub(index).end_turn(now);
    }

    fn take_counts(&mut self) -> Vec<usize> {
        assert!(self.sent.iter().flatten().all(|pdu| !state_of(pdu).appearance().is_deactivated()));
        self.sent.iter_mut().map(|sent| std::mem::take(sent).len()).collect()
    }
}

#[test]
fn native_objects_are_announced_once_and_keep_their_heartbeats_through_a_takeover() {
    let mut site = Site::new(&["range", "range", "depot"]);
    site.park(2, 10);
    site.wait(0.2);
    assert_eq!(site.take_counts(), [10, 0, 10]);
    site.wait(10.0);
    assert_eq!(site.take_counts(), [20, 0, 20]);
    site.hubs[0] = None;
    site.wait(10.0);
    assert_eq!(site.take_counts(), [0, 20, 20]);
}

#[test]
fn a_successor_that_could_not_hold_everything_sends_every_entity() {
    let mut site = Site::new(&["range", "range", "depot"]);
    site.hubs[0] = None;
    site.wait(2.5);
    site.park(2, 9000);
    site.wait(1.3);
    let entities: std::collections::HashSet<_> = site.sent[1].iter().map(|pdu| state_of(pdu).entity_id()).collect();
    assert_eq!(entities.len(), 9000);
}

#[test]
fn entities_outlive_their_gateway_and_nobody_is_blamed_for_the_gap() {
    let mut site = Site::new(&["range", "range", "far"]);
    let mut said = vec![site.say(site.now, jet(2, 0.0)), site.say(site.now, tank(3))];
    // This simulator's clock has stopped, so each of its heartbeats is the same.
    for second in 0..30 {
        if second % 5 == 0 {
            said.push(site.say(START, tank(1)));
        }
        site.wait(1.0);
        if second == 3 {
            site.hubs[0] = None;
        }
        let has_jet = site.hub(2).world.entity(key(2)).is_some();
        assert!(second == 11 || has_jet == (second < 11), "after {second} s");
    }
    assert_eq!(site.sent, [vec![], vec![], said]);
    for index in [1, 2] {
        assert_eq!(site.hub(index).world.entity_count(), 2);
        let findings = site.hub(index).dis.checker().findings().findings;
        assert!(findings.iter().all(|finding| finding.rule.name() != "late-heartbeat"), "{findings:?}");
    }
}

#[test]
fn a_gateway_whose_link_is_down_leaves_its_network_to_another_until_it_is_back() {
    let mut site = Site::new(&["range", "range", "far"]);
    let mut said = Vec::new();
    for (connected, working) in
        [([true; 2], 0), ([false, true], 1), ([false; 2], 1), ([true; 2], 0), ([true, false], 0)]
    {
        for _ in 0..30 {
            for (index, is_connected) in connected.into_iter().enumerate() {
                let now = site.now;
                site.hub(index).set_connected([is_connected], now);
            }
            site.wait(0.25);
            if connected.contains(&true) {
                let hearers = (0..2).filter(|&index| connected[index]);
                said.push(site.say_to(hearers, site.now, jet(2, 0.0)));
            }
            site.wait(0.25);
            assert!(site.hub(2).world.entity(key(2)).is_some() || !connected.contains(&true));
        }
        let stands_by = [0, 1].map(|index| site.hub(index).dis.bridges()[0].stands_by());
        assert_eq!(stands_by, [working != 0, working != 1], "{connected:?}");
    }
    assert_eq!(site.sent, [vec![], vec![], said]);
}

#[test]
fn what_was_due_while_a_link_was_down_and_nobody_sent_does_not_go_out_late() {
    let mut site = Site::new(&["range", "range", "depot"]);
    let (only_hears, now) = (NetworkNames { hears: Some("range".into()), ..NetworkNames::default() }, site.now);
    site.hub(1).share_networks(&[only_hears], now);
    site.park(2, 1);
    for (is_connected, seconds) in [(true, 1.0), (false, 30.0), (true, 1.0)] {
        let now = site.now;
        site.take_counts();
        site.hub(0).set_connected([is_connected], now);
        site.wait(seconds);
        assert_eq!(site.hub(0).dis.bridges()[0].stands_by(), !is_connected);
    }
    assert!(site.take_counts()[0] <= 1, "one heartbeat at most");
}
