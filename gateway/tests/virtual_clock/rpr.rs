//! Radios, emitters, designators, IFF, aggregates and simulation management, between DIS and federates.

mod cases;
mod from_dis;
mod literal;
mod to_dis;

use std::collections::BTreeMap;
use std::time::Duration;

use simfed::Hub;
use simfed_bridges::dis::Arrival;
use simfed_federation::rpr::{attribute, class, typed};
use simfed_federation::schema::{AttributeId, ClassId};
use simfed_federation::time::Time;
use simfed_federation::world::{Member, NodeId, Notice, ObjectId, Registration, World};
use simfed_pdus::dis::{Body, Pdu};

use crate::rig::*;

type Values = BTreeMap<u64, Vec<u8>>;

/// A gateway with one DIS network and one federate, which writes down what it is told.
struct Observer {
    hub: Hub,
    member: Member,
    now: Time,
    /// The class and the values of each discovery, update and interaction.
    values: Vec<(ClassId, Values)>,
}

impl Observer {
    fn new(config: &str) -> Self {
        let config = format!("{config}\n[[dis]]\nlisten = '239.0.0.1:3000'").parse().unwrap();
        let mut hub = Hub::new(&config, NodeId(1));
        Self { member: hub.world.join("observer"), hub, now: START, values: Vec::new() }
    }

    fn subscribe(&mut self, class: ClassId) -> String {
        self.hub.world.subscribe(self.member, class, None).unwrap();
        self.read()
    }

    fn hear(&mut self, payload: &[u8]) -> String {
        let arrival = Arrival { source: SIMULATOR.parse().unwrap(), time: self.now, frame: None, payload };
        self.hub.dis.receive(&mut self.hub.world, 0, arrival);
        self.read()
    }

    fn say(&mut self, body: impl Into<Body>) -> String {
        self.hear(&Pdu::new(7, 1, self.now.into(), body).to_bytes().unwrap())
    }

    fn wait(&mut self, seconds: u64) -> String {
        self.now += Duration::from_secs(seconds);
        if self.hub.next_deadline() <= self.now {
            self.hub.world.on_time(self.now);
        }
        self.read()
    }

    /// Ends the turn, and gives its notices in brief.
    fn read(&mut self) -> String {
        let mut notices = Vec::new();
        self.hub.world.read(self.member, |world, notice| {
            let (sign, class, values): (_, _, Vec<_>) = match notice {
                Notice::Discovered(it, _) => {
                    ("+", it.class(), it.given_values().map(|(id, v)| (id, v.into())).collect())
                }
                Notice::Updated(it, update) => {
                    ("~", it.class(), update.attributes(it).map(|id| (id, it.value(id).unwrap().into())).collect())
                }
                Notice::Removed(it, ..) => ("-", it.class(), Vec::new()),
                Notice::LeftScope(it, _) => ("<", it.class(), Vec::new()),
                Notice::Interaction(it) => ("!", it.class, world.parameters(it)),
                _ => return,
            };
            notices.push(format!("{sign}{}", world.schema().class(class).unwrap().leaf_name()));
            self.values.push((class, values.into_iter().map(|(id, value)| (id.0, value)).collect()));
        });
        self.hub.end_turn(self.now);
        notices.join(" ")
    }
}

fn borrowed(values: &Values) -> Vec<(AttributeId, &[u8])> {
    values.iter().map(|(&id, value)| (AttributeId(id), &value[..])).collect()
}

fn values(named: &[(&str, &[u8])]) -> Values {
    named.iter().map(|(name, value)| (AttributeId::of(name).0, value.to_vec())).collect()
}

fn register(world: &mut World, by: Member, class: ClassId, name: Option<&str>, values: &Values, now: Time) -> ObjectId {
    world.publish(by, class, None).unwrap();
    let object = world.register(by, Registration { name, ..Registration::of(class) }, now).unwrap();
    world.update(by, object, &borrowed(values), now, now).unwrap();
    object
}

/// Joins a federate with a friendly aircraft 1:2:3, named "jet", that stands at the Earth's centre.
fn pilot(world: &mut World, now: Time) -> (Member, ObjectId) {
    let (member, mut spatial) = (world.join("pilot"), vec![0; 48]);
    spatial[0] = 1;
    let values = [
        (attribute::ENTITY_IDENTIFIER.0, typed::ENTITY_IDENTIFIER.encode(&id(3))),
        (attribute::FORCE_IDENTIFIER.0, vec![1]),
        (attribute::SPATIAL.0, spatial),
    ];
    (member, register(world, member, class::AIRCRAFT, Some("jet"), &values.into(), now))
}
