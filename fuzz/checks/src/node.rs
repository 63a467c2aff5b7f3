//! A gateway's world with its bridges, wired as the gateway wires them, which checks all that it sends.

use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use simfed_bridges::dis::check::Checker;
use simfed_bridges::dis::{self, Arrival, Bundling, Networks};
use simfed_bridges::hla::rti::{Rti, RtiSettings};
use simfed_bridges::hla::session::{SessionSettings, Sessions};
use simfed_bridges::json::JsonBridge;
use simfed_bridges::sites::Sites;
use simfed_federation::replication::{Replica, Settings};
use simfed_federation::resources::Resources;
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, World};
use simfed_pdus::dis::frames;
use simfed_pdus::names::Names;
use simfed_pdus::native::Datagram;

pub const START: Time = Time::from_nanos(1 << 60);

pub fn address(port: u8) -> SocketAddr {
    (Ipv4Addr::LOCALHOST, port.into()).into()
}

pub struct Node {
    pub now: Time,
    pub world: World,
    pub resources: Resources,
    pub json: JsonBridge,
    pub replica: Option<Replica>,
    pub hla: Option<(Rti, Sessions)>,
    pub sites: Option<Sites>,
    /// The replica's datagrams.
    pub sent: Vec<Vec<u8>>,
    dis: Networks,
}

impl Node {
    pub fn new(id: NodeId) -> Self {
        let mut world = World::new(id);
        let plain = dis::Settings::default();
        let (name, forward) = ("old".into(), "not frozen".parse().ok());
        let old = dis::Settings { name, forward, version: Some(6), bundling: Bundling::UpTo(600), ..plain.clone() };
        let dis = Networks::new(&mut world, [plain, old], Checker::new(Names::builtin().clone()));
        let resources = Resources::new(&mut world, 1 << 20);
        let json = JsonBridge::new(&mut world, None);
        Self { now: START, world, resources, json, replica: None, hla: None, sites: None, sent: Vec::new(), dis }
    }

    pub fn with_replica(id: NodeId, pool: u16) -> Self {
        let mut node = Self::new(id);
        node.replica = Some(Replica::new(&mut node.world, Settings { pool, ..Settings::default() }, START));
        node
    }

    pub fn with_rti(settings: SessionSettings) -> Self {
        let mut node = Self::new(NodeId(1));
        let rti = Rti::new(
            &mut node.world,
            RtiSettings { name: "world".into(), exercise: 9, fom_folder: None, report_file: None },
        );
        node.hla = Some((rti, Sessions::new(settings)));
        node
    }

    pub fn hear_dis(&mut self, from: u8, payload: &[u8]) {
        let arrival = Arrival { source: address(from % 4), time: self.now, frame: None, payload };
        self.dis.receive(&mut self.world, usize::from(from % 2), arrival);
    }

    pub fn hear_native(&mut self, datagram: &[u8]) {
        self.replica.as_mut().unwrap().receive(&mut self.world, datagram, self.now);
    }

    pub fn hear_site(&mut self, message: &[u8]) {
        let sites = self.sites.as_mut().unwrap();
        if let Some(source) = sites.receive(&mut self.world, self.replica.as_mut(), message, self.now) {
            self.dis.expect_from(source);
        }
    }

    /// Lets time pass, and runs the timers. The caller ends the turn.
    pub fn wait(&mut self, duration: Duration) {
        self.now += duration;
        let Self { now, ref mut world, .. } = *self;
        world.on_time(now);
        self.replica.iter_mut().for_each(|replica| replica.on_time(world, now));
        self.sites.iter_mut().for_each(|sites| sites.on_time(world, self.replica.as_mut(), now));
        self.dis.on_time(world, now);
        if let Some((rti, sessions)) = &mut self.hla {
            sessions.on_time(now);
            rti.on_time(world, now);
        }
    }

    /// Checks that the timers come to rest, or else the gateway would spin.
    pub fn settle(&mut self) {
        for _ in 0..100 {
            self.wait(Duration::ZERO);
            self.end_turn();
            if self.deadlines().iter().all(|&deadline| deadline > self.now) {
                return;
            }
        }
        panic!("at {:?} the deadlines stay {:?}", self.now, self.deadlines());
    }

    fn deadlines(&self) -> [Time; 6] {
        let replica = self.replica.as_ref().map_or(Time::NEVER, Replica::next_deadline);
        let hla = self.hla.as_ref().map_or(Time::NEVER, |(rti, it)| rti.next_deadline().min(it.next_deadline()));
        let sites = self.sites.as_ref().map_or(Time::NEVER, Sites::next_deadline);
        [self.world.next_deadline(), self.dis.next_deadline(), self.resources.next_deadline(), replica, hla, sites]
    }

    pub fn end_turn(&mut self) {
        let Self { now, ref mut world, .. } = *self;
        let is_still = (0..64).any(|_| {
            let changes = world.changes_in_turn();
            self.dis.deliver(world, now);
            if let Some((rti, sessions)) = &mut self.hla {
                rti.deliver(world, now, sessions);
                while let Some((session, ending)) = sessions.take_ended() {
                    rti.session_ended(world, session, &ending.to_string(), now);
                    rti.deliver(world, now, sessions);
                }
            }
            self.json.deliver(world, now);
            self.resources.deliver(world, now);
            world.changes_in_turn() == changes
        });
        assert!(is_still, "the bridges answer each other without end");
        self.sites.iter_mut().for_each(|sites| sites.deliver(world, now));
        self.replica.iter_mut().for_each(|replica| replica.deliver(world, now));
        world.end_turn();
        self.transmit();
    }

    fn transmit(&mut self) {
        for bridge in self.dis.bridges_mut() {
            for datagram in bridge.outbox.iter() {
                assert!(frames(datagram).all(|pdu| pdu.is_ok()), "sent {}", hex::encode(datagram));
            }
            bridge.outbox.clear();
        }
        let Some(replica) = &mut self.replica else { return };
        self.sent.clear();
        replica.transmit(&self.world, self.now, |_, datagram| {
            let is_sound = Datagram::new(datagram).unwrap().records().all(|record| record.is_ok());
            assert!(is_sound && datagram.len() <= Settings::default().datagram_bytes, "{}", hex::encode(datagram));
            self.sent.push(datagram.to_vec());
            true
        });
        replica.take_news().for_each(drop);
    }
}
