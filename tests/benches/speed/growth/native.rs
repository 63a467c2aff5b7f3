//! Nodes of a federation, joined by a queue that loses nothing.

use std::time::Duration;

use simfed_federation::federate::Pose;
use simfed_federation::replication::{Replica, Settings};
use simfed_federation::rpr::{attribute, class, typed};
use simfed_federation::time::Time;
use simfed_federation::world::{Member, NodeId, Notice, ObjectId, OwnershipNotice, Registration, Terms, World};

use super::cost;
use crate::machine::sized;

/// One federate, which flies aircraft, hears all others and releases whatever is asked of it.
pub struct Node {
    pub world: World,
    replica: Replica,
    member: Member,
    fleet: Vec<ObjectId>,
    updates: usize,
    acquired: usize,
    sent: Vec<Vec<u8>>,
}

pub struct Mesh {
    pub nodes: Vec<Node>,
    now: Time,
    tick: Duration,
}

fn spatial(index: usize) -> Vec<u8> {
    typed::SPATIAL.encode(&Pose::at(40.0 + (index % 1000) as f64 / 100.0, 10.0, 3000.0).moving(200.0))
}

impl Mesh {
    pub fn new(tick_millis: u64) -> Self {
        Self { nodes: Vec::new(), now: Time::ZERO + Duration::from_secs(1), tick: Duration::from_millis(tick_millis) }
    }

    /// Adds a node that has so many aircraft already.
    pub fn add(&mut self, entities: usize) {
        let (mut world, now) = (World::new(NodeId(self.nodes.len() as u64 + 1)), self.now);
        let (member, spatial) = (world.join("federate"), spatial(0));
        world.publish(member, class::AIRCRAFT, None).unwrap();
        world.subscribe(member, class::AIRCRAFT, None).unwrap();
        let register = |_| {
            let id = world.register(member, Registration::of(class::AIRCRAFT), now).unwrap();
            world.update(member, id, &[(attribute::SPATIAL, &spatial)], now, now).unwrap();
            world.end_turn();
            id
        };
        let fleet = (0..entities).map(register).collect();
        let replica = Replica::new(&mut world, Settings::default(), now);
        self.nodes.push(Node { world, replica, member, fleet, updates: 0, acquired: 0, sent: Vec::new() });
    }

    /// Each node in turn hears what the others last sent, and answers.
    pub fn step(&mut self) {
        self.now += self.tick;
        for index in 0..self.nodes.len() {
            let (before, rest) = self.nodes.split_at_mut(index);
            let (node, after) = rest.split_first_mut().unwrap();
            for datagram in after.iter().chain(&*before).flat_map(|other| &other.sent) {
                node.replica.receive(&mut node.world, datagram, self.now);
                node.end_turn(self.now);
            }
            node.world.on_time(self.now);
            node.replica.on_time(&mut node.world, self.now);
            node.end_turn(self.now);
            node.sent.clear();
            node.replica.transmit(&node.world, self.now, |_, datagram| {
                node.sent.push(datagram.to_vec());
                true
            });
        }
    }

    fn run_until(&mut self, is_done: impl Fn(&Self) -> bool) {
        let limit = self.now + Duration::from_secs(60);
        while !is_done(self) {
            assert!(self.now < limit, "the nodes do not settle");
            self.step();
        }
    }

    /// Runs until every node has every object.
    pub fn settle(&mut self) {
        let objects: usize = self.nodes.iter().map(|node| node.fleet.len()).sum();
        let is_whole = |node: &Node, now| node.world.object_count() == objects && node.replica.is_whole(now);
        self.run_until(|mesh| mesh.nodes.iter().all(|node| is_whole(node, mesh.now)));
    }
}

impl Node {
    fn end_turn(&mut self, now: Time) {
        loop {
            let mut wanted = Vec::new();
            self.world.read(self.member, |_, notice| match notice {
                Notice::Updated(..) => self.updates += 1,
                Notice::Ownership(OwnershipNotice::Acquired { .. }) => self.acquired += 1,
                Notice::Ownership(OwnershipNotice::ReleaseRequested(request)) => wanted.push(request.object),
                _ => {}
            });
            if wanted.is_empty() {
                break;
            }
            wanted.into_iter().for_each(|id| _ = self.world.release(self.member, id, None, now).unwrap());
        }
        self.replica.deliver(&mut self.world, now);
        self.world.end_turn();
    }
}

/// Each peer updates 20 aircraft 20 times a second. The cost of their heartbeats is included.
pub fn peers(count: usize) -> f64 {
    const ENTITIES: usize = 20;
    let (mut mesh, rounds) = (Mesh::new(50), sized(20));
    (0..count).for_each(|_| mesh.add(ENTITIES));
    mesh.settle();
    let updates = |mesh: &Mesh| mesh.nodes.iter().map(|node| node.updates).sum::<usize>();
    let (before, expected) = (updates(&mesh), rounds * ENTITIES * count * (count - 1));
    cost(expected, || {
        for round in 0..rounds {
            let (spatial, now) = (spatial(round + 1), mesh.now);
            for node in &mut mesh.nodes {
                for &id in &node.fleet {
                    node.world.update(node.member, id, &[(attribute::SPATIAL, &spatial)], now, now).unwrap();
                }
            }
            mesh.step();
        }
        mesh.run_until(|mesh| updates(mesh) - before >= expected);
    })
}

/// The time of both nodes.
pub fn late_join(entities: usize) -> f64 {
    let mut mesh = Mesh::new(2);
    mesh.add(entities);
    mesh.settle();
    mesh.add(0);
    cost(entities, || mesh.settle())
}

/// One node asks for all of another's aircraft at once.
pub fn transfers(count: usize) -> f64 {
    let mut mesh = Mesh::new(2);
    [count, 0].into_iter().for_each(|entities| mesh.add(entities));
    mesh.settle();
    cost(count, || {
        let [owner, asker] = &mut mesh.nodes[..] else { unreachable!() };
        for &id in &owner.fleet {
            asker.world.acquire(asker.member, id, Terms::default(), mesh.now).unwrap();
        }
        mesh.run_until(|mesh| mesh.nodes[1].acquired == count);
    })
}
