//! Nodes joined by queues, and federates that note what they are told.

use std::collections::VecDeque;
use std::time::Duration;

use glam::DVec3;
use simfed_federation::geodesy::{Geodetic, LocalFrame};
use simfed_federation::motion::Kinematics;
use simfed_federation::replication::{Replica, Settings};
use simfed_federation::resources::Resources;
use simfed_federation::rpr::{Encoding, Typed, attribute, class, typed};
use simfed_federation::time::Time;
use simfed_federation::vocabulary;
use simfed_federation::world::*;

const LATENCY: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Federate {
    pub node: usize,
    pub member: Member,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Told {
    Discovered(ObjectId),
    Left(ObjectId),
    Removed(ObjectId),
    Interaction,
    Ownership(OwnershipNotice),
}

/// Something that takes part in each of a node's turns, and says when it needs the next.
pub type Guest = Box<dyn FnMut(&mut World, &mut Replica, &mut Resources, Time) -> Time>;

pub struct Node {
    pub world: World,
    pub replica: Replica,
    pub resources: Resources,
    pub guest: Option<Guest>,
    guest_due: Time,
    /// Nothing reaches it or leaves it.
    pub is_cut_off: bool,
    /// In what it sends, the first bytes are replaced by the second.
    pub forgery: Option<(Vec<u8>, Vec<u8>)>,
}

pub struct Net {
    pub nodes: Vec<Node>,
    pub now: Time,
    /// If there is one, the pool's datagrams wait here and are read one in a turn, as from a busy socket.
    pub backlog: Option<VecDeque<(u16, Vec<u8>)>>,
    pool: u16,
    logs: Vec<(Federate, Vec<(Time, Told)>)>,
    in_flight: Vec<(u16, Vec<u8>)>,
}

impl Net {
    pub fn new(nodes: usize, pool: u16) -> Self {
        let now = Time::ZERO + Duration::from_secs(1000);
        let mut net = Self { nodes: Vec::new(), now, backlog: None, pool, logs: Vec::new(), in_flight: Vec::new() };
        (0..nodes).for_each(|_| net.add_node());
        net.run(1.0);
        net
    }

    pub fn add_node(&mut self) {
        let mut world = World::new(NodeId(self.nodes.len() as u64 + 1));
        let replica = Replica::new(&mut world, Settings { pool: self.pool, ..Settings::default() }, self.now);
        let resources = Resources::new(&mut world, 1 << 20);
        self.nodes.push(Node {
            world,
            replica,
            resources,
            guest: None,
            guest_due: Time::NEVER,
            is_cut_off: false,
            forgery: None,
        });
    }

    /// A federate that publishes aircraft and hears everything.
    pub fn join(&mut self, node: usize) -> Federate {
        let world = &mut self.nodes[node].world;
        let federate = Federate { node, member: world.join("federate") };
        world.publish(federate.member, class::AIRCRAFT, None).unwrap();
        world.subscribe_to_everything(federate.member);
        self.logs.push((federate, Vec::new()));
        federate
    }

    #[cfg(feature = "store")]
    pub fn federates(&self) -> impl Iterator<Item = Federate> {
        self.logs.iter().map(|(federate, _)| *federate)
    }

    pub fn resign(&mut self, federate: Federate) {
        self.logs.retain(|(it, _)| *it != federate);
        self.act(federate, |world, member, now| world.resign(member, now));
    }

    pub fn act<T>(&mut self, federate: Federate, act: impl FnOnce(&mut World, Member, Time) -> T) -> T {
        act(&mut self.nodes[federate.node].world, federate.member, self.now)
    }

    pub fn world(&self, federate: Federate) -> &World {
        &self.nodes[federate.node].world
    }

    pub fn launch(&mut self, federate: Federate, new: Registration<'_>, position: DVec3, velocity: DVec3) -> ObjectId {
        let id = self.act(federate, |world, member, now| world.register(member, new, now).unwrap());
        self.steer(federate, id, position, velocity);
        id
    }

    pub fn park(&mut self, federate: Federate, position: DVec3) -> ObjectId {
        self.launch(federate, Registration::of(class::AIRCRAFT), position, DVec3::ZERO)
    }

    pub fn steer(&mut self, federate: Federate, id: ObjectId, position: DVec3, velocity: DVec3) {
        self.report(federate, id, Kinematics { position, velocity, ..Default::default() });
    }

    pub fn report(&mut self, federate: Federate, id: ObjectId, motion: Kinematics) {
        let value = typed::SPATIAL.encode(&motion.with_fitting_algorithm());
        self.act(federate, |world, member, now| world.update(member, id, &[(attribute::SPATIAL, &value)], now, now))
            .unwrap();
    }

    pub fn set<T: Encoding>(
        &mut self,
        by: Federate,
        id: ObjectId,
        attribute: Typed<T>,
        value: T,
    ) -> Result<(), WorldError> {
        let value = attribute.encode(&value);
        self.act(by, |world, member, now| world.update(member, id, &[(attribute.id, &value)], now, now))
    }

    /// Gives an object an attribute set, unless it has it.
    pub fn attach(
        &mut self,
        by: Federate,
        id: ObjectId,
        set: simfed_federation::schema::ClassId,
    ) -> Result<(), WorldError> {
        self.act(by, |world, member, now| {
            world.publish(member, set, None)?;
            if world.carries(world.object(id).unwrap(), set) { Ok(()) } else { world.attach(member, id, set, now) }
        })
    }

    /// A plain `Node` that outlives its owner.
    pub fn node(&mut self, by: Federate, name: &str) -> ObjectId {
        let new = Registration {
            name: Some(name),
            succession: Succession::Orphan,
            ..Registration::of(vocabulary::class::NODE)
        };
        self.act(by, |world, member, now| world.publish(member, new.class, None).and(world.register(member, new, now)))
            .unwrap()
    }

    pub fn adopt(&mut self, by: Federate, child: ObjectId, parent: ObjectId) -> Result<(), WorldError> {
        self.attach(by, child, vocabulary::class::NODE)?;
        self.set(by, child, vocabulary::typed::PARENT, Some(parent))
    }

    /// What every node answers, which must be the same.
    #[track_caller]
    pub fn agreed<T: PartialEq + std::fmt::Debug>(&self, ask: impl Fn(&World) -> T) -> T {
        let mut answers: Vec<_> = self.nodes.iter().map(|node| ask(&node.world)).collect();
        assert!(answers.iter().all(|answer| *answer == answers[0]), "the nodes differ: {answers:?}");
        answers.remove(0)
    }

    /// What a federate has been told since anyone last asked, and when.
    pub fn timed(&mut self, federate: Federate) -> Vec<(Time, Told)> {
        std::mem::take(&mut self.logs.iter_mut().find(|(it, _)| *it == federate).unwrap().1)
    }

    pub fn told(&mut self, federate: Federate) -> Vec<Told> {
        self.timed(federate).into_iter().map(|(_, told)| told).collect()
    }

    /// Goes from deadline to deadline, so whatever sets none is missed.
    pub fn run(&mut self, seconds: f64) {
        let end = self.now + Duration::from_secs_f64(seconds);
        while self.now < end {
            self.turn();
            let deadlines = self.nodes.iter().map(|node| {
                node.world
                    .next_deadline()
                    .min(node.replica.next_deadline())
                    .min(node.guest_due)
                    .min(node.resources.next_deadline())
            });
            let is_quiet = self.in_flight.is_empty() && self.backlog.as_ref().is_none_or(VecDeque::is_empty);
            let next = if is_quiet { deadlines.fold(end, Time::min) } else { self.now };
            self.now = next.max(self.now + LATENCY).min(end);
        }
    }

    fn turn(&mut self) {
        let (mut arriving, now) = (std::mem::take(&mut self.in_flight), self.now);
        if let Some(backlog) = &mut self.backlog {
            backlog.extend(arriving.extract_if(.., |(group, _)| *group != 0));
            arriving.extend(backlog.pop_front());
        }
        for (index, Node { world, replica, resources, guest, guest_due, is_cut_off, forgery }) in
            self.nodes.iter_mut().enumerate()
        {
            for (group, datagram) in arriving.iter().filter(|_| !*is_cut_off) {
                if *group == 0 || replica.groups().any(|it| it == *group) {
                    replica.receive(world, datagram, now);
                }
            }
            replica.on_time(world, now);
            world.on_time(now);
            let groups = world.groups_wanted(self.pool, now);
            replica.set_groups(world, groups, now);
            *guest_due = guest.as_mut().map_or(Time::NEVER, |guest| guest(world, replica, resources, now));
            for (federate, log) in self.logs.iter_mut().filter(|(it, _)| it.node == index) {
                world.read(federate.member, |_, notice| log.extend(summary(notice).map(|told| (now, told))));
            }
            resources.deliver(world, now);
            replica.deliver(world, now);
            world.end_turn();
            replica.transmit(world, now, |group, datagram| {
                self.in_flight.extend((!*is_cut_off).then(|| (group, forged(datagram, forgery))));
                true
            });
        }
    }
}

fn forged(datagram: &[u8], forgery: &Option<(Vec<u8>, Vec<u8>)>) -> Vec<u8> {
    let mut datagram = datagram.to_vec();
    if let Some((from, to)) = forgery
        && let Some(at) = datagram.windows(from.len()).position(|bytes| bytes == from)
    {
        datagram[at..at + to.len()].copy_from_slice(to);
    }
    datagram
}

fn summary(notice: Notice<'_>) -> Option<Told> {
    Some(match notice {
        Notice::Discovered(object, _) => Told::Discovered(object.id()),
        Notice::LeftScope(object, _) => Told::Left(object.id()),
        Notice::Removed(object, ..) => Told::Removed(object.id()),
        Notice::Interaction(_) => Told::Interaction,
        Notice::Ownership(notice) => Told::Ownership(notice.clone()),
        _ => return None,
    })
}

/// The point so many kilometres east of Monterey, on a straight line.
pub fn east(kilometres: f64) -> DVec3 {
    let frame = LocalFrame::at(Geodetic { latitude: 36.6, longitude: -121.9, height: 0.0 });
    frame.to_world(DVec3::Y * kilometres * 1e3)
}

pub fn eastward(metres_a_second: f64) -> DVec3 {
    (east(1.0) - east(0.0)) / 1e3 * metres_a_second
}
