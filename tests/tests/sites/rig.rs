//! What the tests on the virtual clock share.

use std::time::Duration;

use glam::DVec3;
use simfed_federation::motion::Kinematics;
use simfed_federation::rpr::{attribute, class, typed};
use simfed_federation::schema::ClassId;
use simfed_federation::time::Time;
use simfed_federation::world::{Member, Object, ObjectId, Registration, Succession, World};
use simfed_pdus::dis::{Body, EntityId, EntityState, EntityType, EventId, Fire, Force, Pdu, frames};
pub use simfed_tests::sites::*;

pub const FEDERATION: &str = "[federation]\ngroup = '239.255.77.1:7700'\n";
pub const GROUND: DVec3 = DVec3::new(6_378_137.0, 0.0, 0.0);

pub fn encoded(body: Body, time: Time) -> Vec<u8> {
    let mut bytes = Vec::new();
    Pdu::new(7, 1, time.into(), body).encode(&mut bytes).unwrap();
    bytes
}

/// The state of a tank that stands `east` metres from [`GROUND`].
pub fn tank(entity: u16, force: Force, east: f64, time: Time) -> Vec<u8> {
    let (entity_id, entity_type) = (EntityId::new(1, 1, entity), EntityType::new(1, 1, 225, 1, 1, 0, 0));
    let location = (GROUND + DVec3::Y * east).into();
    encoded(Body::EntityState(EntityState { entity_id, force, entity_type, location, ..Default::default() }), time)
}

pub fn shot(number: u16, from: u16, at: u16, time: Time) -> Vec<u8> {
    let (firing_id, target_id) = (EntityId::new(1, 1, from), EntityId::new(1, 1, at));
    encoded(Body::Fire(Fire { firing_id, target_id, event_id: EventId::new(1, 1, number), ..Default::default() }), time)
}

pub fn numbers_of_shots(datagrams: &[(Time, Vec<u8>)]) -> Vec<u16> {
    let bodies = datagrams.iter().flat_map(|(_, it)| frames(it).flatten()).map(|pdu| pdu.decode().unwrap().body);
    bodies.filter_map(|body| if let Body::Fire(fire) = body { Some(fire.event_id.event) } else { None }).collect()
}

/// The numbers of the shots that a node has sent to its DIS network.
pub fn shots(wan: &Wan, node: usize) -> Vec<u16> {
    numbers_of_shots(&wan.nodes[node].sent)
}

/// Plays traffic into a node from now on.
pub fn play(wan: &mut Wan, node: usize, traffic: impl IntoIterator<Item = (Duration, Vec<u8>)>) {
    let start = wan.now;
    for (time, datagram) in traffic {
        wan.run_until(start + time);
        wan.hear(node, &datagram);
    }
}

/// A native federate.
#[derive(Clone, Copy)]
pub struct Pilot {
    pub node: usize,
    pub member: Member,
}

impl Pilot {
    pub fn join(wan: &mut Wan, node: usize, classes: &[ClassId]) -> Self {
        let member = wan.edit(node, |world, _| {
            let member = world.join("pilot");
            classes.iter().chain([&class::AIRCRAFT]).for_each(|&class| world.publish(member, class, None).unwrap());
            member
        });
        Self { node, member }
    }

    pub fn take_off(self, wan: &mut Wan, succession: Succession) -> ObjectId {
        wan.edit(self.node, |world, now| {
            let new = Registration { succession, ..Registration::of(class::AIRCRAFT) };
            let id = world.register(self.member, new, now).unwrap();
            assert!(self.move_in(world, id, DVec3::ZERO, DVec3::ZERO, now));
            id
        })
    }

    /// Says whether it could.
    pub fn fly(self, wan: &mut Wan, id: ObjectId, east: f64) -> bool {
        wan.edit(self.node, |world, now| self.move_in(world, id, DVec3::Y * east, DVec3::ZERO, now))
    }

    pub fn move_in(self, world: &mut World, id: ObjectId, offset: DVec3, velocity: DVec3, now: Time) -> bool {
        let motion = Kinematics { position: GROUND + offset, velocity, ..Default::default() }.with_fitting_algorithm();
        world.update(self.member, id, &[(attribute::SPATIAL, &typed::SPATIAL.encode(&motion))], now, now).is_ok()
    }

    pub fn owns(self, wan: &Wan, id: ObjectId) -> bool {
        let world = wan.world(self.node);
        world.object(id).is_some_and(|it| it.is_held_by(world.federate_id(self.member), attribute::SPATIAL))
    }
}

pub fn east(world: &World, id: ObjectId) -> Option<f64> {
    Some(world.object(id)?.entity_state()?.location()[1])
}

/// All of a world that must be the same everywhere.
pub fn contents(world: &World) -> Vec<String> {
    let describe = |it: &Object| {
        let values: Vec<_> = it.given_values().map(|(id, value)| (id.0, hex::encode(value))).collect();
        format!("{} {:?} {:?} {} {values:?}", it.id(), it.attribute_sets(), it.tenures(), hex::encode(it.pdus()))
    };
    let mut objects: Vec<_> = world.objects().filter(|it| !it.is_derived()).map(describe).collect();
    objects.sort();
    objects
}

pub fn assert_identical(wan: &Wan, context: &str) {
    let mut worlds =
        wan.nodes.iter().enumerate().filter(|(_, it)| !it.is_dead).map(|(n, it)| (n, contents(&it.hub.world)));
    let (first, expected) = worlds.next().unwrap();
    for (node, world) in worlds {
        let only = |one: &[String], other: &[String]| one.iter().find(|it| !other.contains(it)).cloned();
        assert!(
            world == expected,
            "{context}: {first} has {:?}\nand {node} has {:?}",
            only(&expected, &world),
            only(&world, &expected)
        );
    }
}
