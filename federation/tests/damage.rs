//! A peer that has been introduced sends extreme and damaged datagrams.
//! `SEED=n` runs one seed, and `SEEDS=n` that many.

use std::time::{Duration, Instant};

use fastrand::Rng;
use simfed_federation::replication::{Replica, Settings, world_hash};
use simfed_federation::rpr::{self, attribute, class};
use simfed_federation::time::Time;
use simfed_federation::world::{DisKey, Member, Notice, Registration, Terms, World};
use simfed_pdus::dis::{EntityId, SimulationAddress, patch};
use simfed_pdus::native::*;

const US: NodeId = NodeId(5);
const PEERS: [NodeId; 2] = [NodeId(3), NodeId(u64::MAX)];
const MODULE: &str =
    r#"{"classes":[{"name":"HLAobjectRoot.Depot","attributes":[{"name":"Stock","data_type":"HLAoctet"}]}]}"#;

/// Draws fields that are mostly plausible, so that they get far, and otherwise extreme.
struct Draw {
    random: Rng,
    now: Time,
}

impl Draw {
    fn one<T: Copy, const N: usize>(&mut self, of: [T; N]) -> T {
        of[self.random.usize(..N)]
    }

    fn near(&mut self, usual: u64) -> u64 {
        let extreme = self.one([0, 1, 1 << 32, 1 << 63, u64::MAX - 2, u64::MAX - 1, u64::MAX]);
        if self.random.u8(..12) == 0 { extreme } else { usual.saturating_add(self.random.u64(..3)) }
    }

    fn number(&mut self) -> u64 {
        let usual = self.random.u64(..40);
        self.near(usual)
    }

    fn time(&mut self) -> i64 {
        let now = self.now.as_nanos();
        self.one([now, now, now, now - 1_000_000_000, 0, -1, i64::MIN, i64::MAX])
    }

    fn node(&mut self) -> NodeId {
        self.one([US, US, PEERS[0], PEERS[0], PEERS[1], NodeId(9), NodeId::NONE])
    }

    fn stream(&mut self) -> Stream {
        Stream(self.one([0, 0, 0, 1, 4, 5, 1025, 0xfffd, 0xfffe, 0xfffe, 0xffff]))
    }

    fn federate(&mut self) -> FederateId {
        FederateId { node: self.node(), number: self.one([0, 1, 2, 2, u32::MAX]) }
    }

    fn object(&mut self) -> ObjectId {
        let dis = DisKey { exercise: 1, entity: EntityId::new(1, 1, self.random.u16(..2)) };
        let native = ObjectId { node: self.one([US.0, PEERS[0].0, u64::MAX]), serial: self.one([0, 1, 2, u64::MAX]) };
        self.one([dis.into(), native, native])
    }

    fn tenure(&mut self) -> Tenure {
        let (federate, nobody) = (Owner::Federate(self.federate()), Owner::Nobody { custodian: self.node() });
        let owner = self.one([federate, federate, nobody, Owner::Simulator(SimulationAddress::new(1, 1))]);
        Tenure { epoch: self.one([0, 0, 0, 1, 2, u32::MAX]), owner }
    }

    fn attribute(&mut self) -> u64 {
        use attribute::*;
        self.one([SPATIAL.0, SPATIAL.0, PRIVILEGE_TO_DELETE.0, ENTITY_TYPE.0, ENTITY_IDENTIFIER.0, MARKING.0, 0])
    }

    fn class(&mut self) -> u64 {
        self.one([
            class::AIRCRAFT.0,
            class::AIRCRAFT.0,
            class::OBJECT_ROOT.0,
            class::WEAPON_FIRE.0,
            class::DIS_PDU.0,
            0,
        ])
    }

    fn some<T>(&mut self, item: impl Fn(&mut Self) -> T) -> Vec<T> {
        (0..self.random.usize(..4)).map(|_| item(self)).collect()
    }

    fn record(&mut self, is_control: bool, out: &mut Vec<u8>) {
        let (mut state, mut buffer, mut inner) = (rpr::blank_entity_state(), Vec::new(), Vec::new());
        patch::set_entity_id(&mut state, EntityId::new(1, 1, self.random.u16(..2)));
        patch::set_location(&mut state, [self.one([6.4e6, 0.0, f64::MAX, f64::NAN]), self.one([0.0, 1e6]), 0.0]);
        let spatial = rpr::read_attribute(simfed_pdus::dis::EntityStateView::new(&state).unwrap(), attribute::SPATIAL);
        let (spatial, odd) = (spatial.unwrap(), vec![self.one([0, 1, 0xff]); self.one([0, 6, 8, 12, 900])]);
        let values = self.some(|it| (it.attribute(), it.one([&spatial[..], &odd])));
        let (values, pdus) = (Values::new(values, &mut buffer), Bytes(self.one([&state, &state, &state[..20], &[]])));
        let (object, version, time, flag) = (self.object(), self.number(), self.time(), self.random.bool());
        let (of, stream, first, last) = (self.node(), self.stream(), self.number(), self.number());
        let (tenure, bridge) = (self.tenure(), self.federate().number);
        let record = match if is_control { self.random.u8(..7) } else { self.random.u8(6..19) } {
            0 => {
                let (roles, leaving) = (self.some(Self::number), self.random.u8(..30) == 0);
                Record::Heartbeat(Heartbeat {
                    name: "\u{1b}é",
                    started_at: time,
                    pool: stream.0,
                    schema: last,
                    roles,
                    leaving,
                })
            }
            1 => Record::Echo(Echo { peer: of, heard: time, held_nanos: last, first_event: first }),
            2 => Record::Tail(Tail { stream, last }),
            3 => Record::Nack(Nack { of, stream, first, last, after_event: version }),
            4 => Record::Ask(Ask { of, object }),
            5 => Record::Gap(Gap { last }),
            6 if flag => {
                let (first, last) = (NodeId(first), NodeId(last));
                Record::Proxy(Proxy { edition: version, first, last, nodes: vec![(of, false)] })
            }
            6 => Record::Slow(Slow { of }),
            7..=9 => Record::Object(Object {
                object,
                version,
                home: stream,
                class: self.class(),
                sets: self.some(Self::class),
                name: self.one([None, Some("twin"), Some("")]),
                exercise: 1,
                is_entity: flag,
                succession: self.one([Succession::Delete, Succession::Orphan, Succession::Adopt]),
                nimbus: self.one([0.0, -1.0, f32::NAN, f32::INFINITY]),
                speaker: self.federate(),
                tenure,
                tenures: self.some(|it| (it.attribute(), it.tenure())),
                time,
                pdus,
                values,
                tag: pdus,
            }),
            10 => Record::Update(Update { object, version, time, is_event: flag, values, tag: pdus }),
            11 => {
                let (home, epoch) = (stream, tenure.epoch);
                Record::Entity(Entity {
                    object,
                    version,
                    home,
                    epoch,
                    bridge,
                    time,
                    datagram: bridge,
                    padding: 255,
                    pdus,
                    on_behalf: OnBehalf(flag.then_some(of)),
                })
            }
            12 => Record::Gone(Gone {
                object,
                version,
                tenure: flag.then_some(tenure),
                cause: Removal::OutOfRange,
                tag: pdus,
            }),
            13 => Record::Interaction(Interaction {
                class: self.class(),
                exercise: 1,
                from: bridge,
                to: None,
                time,
                values,
                tag: pdus,
                on_behalf: OnBehalf(flag.then_some(of)),
            }),
            14 => Record::Dis(Dis { bridge, time, datagram: bridge, padding: 255, pdus, on_behalf: OnBehalf(None) }),
            15 => Record::Covered(Covered { first: first * u64::from(flag), last, event: self.number(), version }),
            16 => Record::Negotiation(Negotiation {
                object,
                request: RequestId { by: self.federate(), number: self.random.u32(..8) },
                step: self.one([
                    Move::Acquire,
                    Move::AcquireIfAvailable,
                    Move::Change,
                    Move::Offer,
                    Move::Cancel,
                    Move::Answer,
                ]),
                attributes: self.some(Self::attribute),
                party: flag.then_some(tenure.owner),
                outcome: self.one([None, Some(Outcome::Granted), Some(Outcome::Refused)]),
                values,
                tag: pdus,
            }),
            17 if self.random.u8(..40) == 0 => Record::Module(Module { is_complete: flag, json: MODULE }),
            _ => {
                self.record(false, &mut inner);
                Record::Fragment(Fragment { is_first: flag, is_last: self.random.bool(), bytes: Bytes(&inner) })
            }
        };
        record.encode(out);
    }
}

struct Victim {
    world: World,
    replica: Replica,
    member: Member,
    notices: u64,
}

impl Victim {
    fn turn(&mut self, datagram: &[u8], now: Time) {
        let Self { world, replica, member, notices } = self;
        replica.receive(world, datagram, now);
        replica.on_time(world, now);
        world.on_time(now);
        world.read(*member, |world, notice| {
            *notices += 1;
            match notice {
                Notice::Discovered(object, _) | Notice::Updated(object, _) => _ = object.kinematics_at(now),
                Notice::Interaction(interaction) => _ = world.as_pdus(interaction, &mut Vec::new()),
                _ => {}
            }
        });
        replica.deliver(world, now);
        world.end_turn();
        replica.transmit(world, now, |_, datagram| looks_like_native(datagram) || panic!("sent {datagram:02x?}"));
        replica.take_news().for_each(drop);
    }
}

/// Returns how many changes reached the victim's federate.
fn run(seed: u64) -> u64 {
    let mut draw = Draw { random: Rng::with_seed(seed), now: Time::from_nanos(1 << 60) };
    let mut world = World::new(US);
    let settings = Settings { pool: draw.one([0, 4]), passive: seed % 4 == 3, ..Settings::default() };
    let (replica, member) = (Replica::new(&mut world, settings, draw.now), world.join("victim"));
    world.subscribe_to_everything(member);
    world.publish(member, class::AIRCRAFT, None).unwrap();
    let mut victim = Victim { world, replica, member, notices: 0 };
    // Extreme numbers in a header end a peer's usefulness, so half of the seeds do without.
    let (is_wild, mut sequences) = (draw.random.bool(), std::collections::BTreeMap::new());
    for step in 0..600 {
        draw.now += Duration::from_millis(if draw.random.u8(..) == 0 { 4000 } else { draw.random.u64(..12) });
        let (now, source, is_introduction) = (draw.now, PEERS[step % 2], step % 100 < 2);
        let stream =
            if is_introduction { Stream::CONTROL } else { draw.one([0, 1, 0xfffe, 0xfffe, 0xffff].map(Stream)) };
        let sequence = *sequences.entry((source, stream)).and_modify(|it| *it += 1).or_insert(1);
        let (world, serial, sent_at) = (world_hash("simfed"), step as u64 + 1, now.as_nanos());
        let mut header = Header { authenticated: false, world, source, serial, sent_at, stream, sequence };
        if is_wild && step > 1 && draw.random.u8(..4) == 0 {
            let serial = if step > 400 { draw.near(serial) } else { serial };
            header =
                Header { serial, sent_at: draw.time(), stream: draw.stream(), sequence: draw.near(sequence), ..header };
        }
        let mut datagram = Vec::new();
        header.encode(&mut datagram);
        if is_introduction {
            let (started_at, first_event) = (draw.time(), if is_wild { draw.near(0) } else { 1 });
            Record::Heartbeat(Heartbeat {
                name: "peer",
                started_at,
                pool: 4,
                schema: 0,
                roles: vec![],
                leaving: false,
            })
            .encode(&mut datagram);
            Record::Echo(Echo { peer: US, heard: sent_at, held_nanos: draw.number(), first_event })
                .encode(&mut datagram);
        } else {
            (0..draw.random.u8(..4)).for_each(|_| draw.record(header.stream == Stream::CONTROL, &mut datagram));
            if datagram.len() > Header::LENGTH && draw.random.u8(..5) == 0 {
                let at = draw.random.usize(Header::LENGTH..datagram.len());
                datagram[at] = draw.one([0, 1, 0x80, 0xff]);
            }
        }
        // The victim's own federate carries on, and is refused whatever it no longer owns.
        let (world, object) = (&mut victim.world, draw.object());
        match draw.random.u8(..40) {
            0 => _ = world.register(member, Registration::of(class::AIRCRAFT), now),
            1 => _ = world.acquire(member, object, Terms::default(), now),
            2 => _ = world.release(member, object, None, now),
            3 => _ = world.delete(member, object, now),
            4 => victim.replica.set_groups(world, draw.random.bool().then(|| [1].into()), now),
            5..10 => _ = world.update(member, object, &[(attribute::MARKING, &[1; 12])], now, now),
            _ => {}
        }
        victim.turn(&datagram, now);
    }
    victim.turn(&[], draw.now + Duration::from_secs(1));
    assert!(victim.replica.next_deadline() > draw.now, "it would spin");
    victim.notices
}

#[test]
fn nothing_that_a_peer_sends_panics_hangs_or_takes_much_memory() {
    let number = |name| std::env::var(name).ok().map(|text| text.parse::<u64>().unwrap());
    let seeds = number("SEED").map_or(0..number("SEEDS").unwrap_or(60), |seed| seed..seed + 1);
    let mut notices = 0;
    for seed in seeds.clone() {
        println!("seed {seed}");
        let started = Instant::now();
        let memory = allocation_counter::measure(|| notices += run(seed));
        assert!(memory.bytes_max < 8 << 20 && started.elapsed() < Duration::from_secs(20), "{memory:?}");
    }
    assert!(seeds.end - seeds.start == 1 || notices > 20 * seeds.end, "only {notices} changes got through");
}
