//! Native PDUs, through a replica into a world that also has DIS networks and a federate. A step is a record from a
//! peer, a whole datagram, a DIS datagram, a wait, or a deed of the federate.

use std::collections::BTreeMap;
use std::time::Duration;

use simfed_federation::replication::world_hash;
use simfed_federation::resources::ResourceId;
use simfed_federation::rpr::{attribute, class, typed};
use simfed_federation::vocabulary;
use simfed_federation::world::{Member, Notice, Registration, Terms, World};
use simfed_pdus::native::{Datagram, Echo, Header, Heartbeat, NodeId, ObjectId, Record, Stream, records};

use crate::dis;
use crate::node::Node;
use crate::steps::{self, Choices, step};

pub const US: NodeId = NodeId(5);
pub const PEERS: [NodeId; 2] = [NodeId(3), NodeId(7)];
const POOL: u16 = 4;
const STREAMS: [Stream; 7] = [Stream(0), Stream(1), Stream(2), Stream(3), Stream(4), Stream::EVENTS, Stream::CONTROL];
const WAITS_MILLIS: [u64; 6] = [1, 20, 300, 1000, 4000, 70_000];
const RESOURCE: &[u8] = b"a resource";

const RECORD: u8 = 0;
const DATAGRAM: u8 = 1;
pub const DIS: u8 = 2;
pub const WAIT: u8 = 3;
pub const DEED: u8 = 4;
pub const DEEDS: u8 = 14;

/// A node, and its federate.
pub struct Rig {
    pub node: Node,
    member: Member,
    serial: u64,
    sequences: BTreeMap<(NodeId, Stream), u64>,
    notices: usize,
}

/// Each seed is what a peer sends as it hears two PDUs and its federate acts, with the same deeds at our end.
pub fn seeds() -> Vec<Vec<u8>> {
    let mut random = fastrand::Rng::with_seed(1);
    let seed = |pdus: &[Vec<u8>]| {
        let (mut peer, mut us, mut seed) = (Rig::new(PEERS[0], US), Rig::new(US, PEERS[0]), Vec::new());
        let mut script: Vec<_> = pdus.iter().map(|pdu| step(&[DIS, 0], pdu)).collect();
        script.extend([vec![DEED, 0], vec![DEED, 1], vec![WAIT, 1]]);
        script.extend((0..8).map(|_| vec![DEED, random.u8(..DEEDS), random.u8(..), random.u8(..)]));
        script.push(vec![WAIT, 2]);
        for next in script {
            if next[0] == WAIT || random.u8(..4) == 0 {
                us.step(&next);
                peer.overhear(&us.node.sent.clone());
                seed.push(next.clone());
            }
            peer.step(&next);
            seed.extend(us.overhear(&peer.node.sent.clone()));
        }
        steps::join(&seed)
    };
    dis::pdus().chunks(2).map(seed).collect()
}

pub fn check(input: &[u8]) -> usize {
    let mut rig = Rig::new(US, PEERS[0]);
    rig.meet(PEERS[1]);
    steps::split(input).for_each(|step| rig.step(step));
    rig.finish();
    rig.notices
}

impl Rig {
    pub fn new(id: NodeId, peer: NodeId) -> Self {
        let mut node = Node::with_replica(id, POOL);
        let member = node.world.join("federate");
        node.world.subscribe_to_everything(member);
        for class in [class::AIRCRAFT, class::WEAPON_FIRE, vocabulary::class::NODE] {
            node.world.publish(member, class, None).unwrap();
        }
        let mut rig = Self { node, member, serial: 0, sequences: BTreeMap::new(), notices: 0 };
        rig.meet(peer);
        rig
    }

    /// Lets the timers come to rest, and checks the world.
    pub fn finish(&mut self) {
        self.step(&[WAIT, 4]);
        self.node.settle();
        let world = &self.node.world;
        assert_eq!(world.objects().count(), world.object_count());
        for object in world.objects() {
            assert!(world.object(object.id()).is_some_and(|found| found.slot() == object.slot()));
            assert!(world.subtree(object.id()).len() <= world.object_count());
        }
    }

    fn meet(&mut self, peer: NodeId) {
        let (now, mut body) = (self.node.now.as_nanos(), Vec::new());
        let beat = Heartbeat { name: "peer", started_at: now, pool: POOL, schema: 0, roles: vec![], leaving: false };
        Record::Heartbeat(beat).encode(&mut body);
        let echo = Echo { peer: self.node.world.node(), heard: now, held_nanos: 0, first_event: 1 };
        Record::Echo(echo).encode(&mut body);
        self.hear(peer, Stream::CONTROL, 1, &body);
        self.node.end_turn();
    }

    /// Takes each record of the datagrams as a step, and gives those steps.
    fn overhear(&mut self, datagrams: &[Vec<u8>]) -> Vec<Vec<u8>> {
        let mut steps = Vec::new();
        for datagram in datagrams.iter().map(|datagram| Datagram::new(datagram).unwrap()) {
            let stream = STREAMS.iter().position(|&it| it == datagram.header.stream).unwrap() as u8;
            for record in datagram.records() {
                let mut bytes = Vec::new();
                record.unwrap().encode(&mut bytes);
                steps.push(step(&[RECORD, 0, stream, 0, bytes[0]], &bytes[Record::HEADER_LENGTH..]));
            }
        }
        steps.iter().for_each(|step| self.step(step));
        steps
    }

    pub fn step(&mut self, step: &[u8]) {
        let mut choices = Choices(step);
        match choices.byte() % 5 {
            RECORD => {
                let peers = if self.node.world.node() == US { PEERS } else { [US; 2] };
                let (peer, stream) = (choices.one(&peers), choices.one(&STREAMS));
                let advance = choices.one(&[1, 1, 1, 0, 2, -1, 1000, i64::MAX]);
                self.hear(peer, stream, advance, &record(choices.byte(), choices.0));
            }
            DATAGRAM => self.node.hear_native(choices.0),
            DIS => self.node.hear_dis(choices.byte(), &dis::with_length(choices.0)),
            WAIT => self.node.wait(Duration::from_millis(choices.one(&WAITS_MILLIS))),
            _ => self.act(choices),
        }
        self.end_step();
    }

    pub fn end_step(&mut self) {
        self.read();
        self.node.end_turn();
    }

    fn hear(&mut self, source: NodeId, stream: Stream, advance: i64, body: &[u8]) {
        records(body).flatten().for_each(check_record);
        let sequence = self.sequences.entry((source, stream)).or_default();
        (*sequence, self.serial) = (sequence.wrapping_add_signed(advance), self.serial + 1);
        let (world, serial, sent_at) = (world_hash("simfed"), self.serial, self.node.now.as_nanos());
        let mut datagram = Vec::new();
        Header { authenticated: false, world, source, serial, sent_at, stream, sequence: *sequence }
            .encode(&mut datagram);
        datagram.extend(body);
        self.node.hear_native(&datagram);
    }

    fn act(&mut self, mut choices: Choices<'_>) {
        let (Node { world, resources, replica, now, .. }, member) = (&mut self.node, self.member);
        let (deed, now) = (choices.byte() % DEEDS, *now);
        let [id, other] = [choices.byte(), choices.byte()].map(|choice| object(world, choice));
        let motion = typed::SPATIAL.encode(&simfed_federation::motion::Kinematics {
            position: [6.4e6, f64::from(choices.byte()) * 1e4, 0.0].into(),
            ..Default::default()
        });
        let parent = vocabulary::typed::PARENT;
        // Whatever the world refuses is as good a step as any.
        match deed {
            0 => _ = world.register(member, Registration::of(class::AIRCRAFT), now),
            1 => _ = world.update(member, id, &[(attribute::SPATIAL, &motion)], now, now),
            2 => {
                let new = Registration { name: Some("twin"), ..Registration::of(vocabulary::class::NODE) };
                _ = world.register(member, new, now);
            }
            3 => _ = world.acquire(member, id, Terms::default(), now),
            4 => _ = world.offer(member, id, Terms::default(), now),
            5 => _ = world.release(member, id, None, now),
            6 => _ = world.delete(member, id, now),
            7 => _ = world.attach(member, id, vocabulary::class::NODE, now),
            8 => _ = world.update(member, id, &[(parent.id, &parent.encode(&Some(other)))], now, now),
            9 => _ = world.interact(member, class::WEAPON_FIRE, 1, &[], None, now),
            10 => _ = resources.add(simfed_federation::resources::Resource::new(RESOURCE.into())),
            11 => _ = resources.fetch(ResourceId::of(RESOURCE)),
            12 => replica.as_mut().unwrap().set_groups(world, (id == other).then(|| [1].into()), now),
            _ => _ = world.update(member, id, &[(attribute::MARKING, &[1; 12])], now, now),
        }
    }

    fn read(&mut self) {
        let now = self.node.now;
        self.node.world.read(self.member, |world, notice| {
            self.notices += 1;
            match notice {
                Notice::Discovered(object, _) | Notice::Updated(object, _) => {
                    let _ = (object.name(), world.kinematics_of(object, now), world.is_protected(object.id()));
                    // A simulator's state is kept as it came, even if it declares more records than it has.
                    let ours = object.entity_state().filter(|_| !object.is_simulated());
                    assert!(ours.is_none_or(|state| state.pdu().validate().is_ok()));
                }
                Notice::Interaction(interaction) => _ = world.parameters(interaction),
                _ => {}
            }
        });
    }
}

/// A record with its right length, which a mutation seldom leaves.
pub fn record(kind: u8, body: &[u8]) -> Vec<u8> {
    [&(u32::from(kind) << 24 | body.len() as u32).to_be_bytes(), body].concat()
}

/// Counts back from the newest.
fn object(world: &World, choice: u8) -> ObjectId {
    let count = world.object_count().max(1);
    let found = world.objects().nth(count - 1 - usize::from(choice) % count);
    found.map_or(ObjectId { node: US.0, serial: 1 }, |object| object.id())
}

fn check_record(record: Record<'_>) {
    let (mut once, mut twice) = (Vec::new(), Vec::new());
    assert!(record.encode(&mut once));
    records(&once).next().unwrap().unwrap().encode(&mut twice);
    assert_eq!(once, twice);
}

/// What a node sends as it hears these PDUs.
pub fn traffic(pdus: &[Vec<u8>]) -> Vec<Vec<u8>> {
    let (mut rig, mut sent) = (Rig::new(PEERS[0], US), Vec::new());
    let heard = pdus.iter().map(|pdu| step(&[DIS, 0], pdu));
    for step in [vec![WAIT, 2], vec![DEED, 0], vec![DEED, 1]].into_iter().chain(heard).chain([vec![WAIT, 2]]) {
        rig.step(&step);
        sent.append(&mut rig.node.sent);
    }
    sent
}
