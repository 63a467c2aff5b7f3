//! The lives of the objects that are derived from PDUs.

use simfed_federation::replication::{Replica, Settings};
use simfed_federation::world::{Terms, WorldError};
use simfed_pdus::dis::*;

use super::*;

fn radio(host: u16, frequency: u64) -> Transmitter {
    Transmitter { entity_id: id(host), radio_number: 1, frequency, ..Default::default() }
}

fn emission(is_whole: bool, beams: &[(u8, u8)]) -> ElectromagneticEmission {
    let beam = |&(number, status)| EmitterBeam { number, status, frequency: 9e9, ..Default::default() };
    let systems = vec![EmitterSystem { number: 1, beams: beams.iter().map(beam).collect(), ..Default::default() }];
    let update = EmissionUpdate((!is_whole).into());
    ElectromagneticEmission { entity_id: id(1), update, systems, ..Default::default() }
}

fn platoon(force: Force) -> AggregateState {
    AggregateState { aggregate_id: id(1), force, center_of_mass: monterey(), ..Default::default() }
}

#[test]
fn nothing_is_made_until_someone_subscribes_who_then_gets_the_latest() {
    let mut observer = Observer::new("");
    observer.say(radio(1, 100));
    observer.say(radio(1, 200));
    observer.say(emission(true, &[(1, 0)]));
    observer.say(emission(false, &[(2, 0)]));
    assert_eq!(observer.hub.world.object_count(), 0);
    assert_eq!(observer.subscribe(class::RADIO_TRANSMITTER), "+RadioTransmitter");
    assert_eq!(observer.values[0].1[&AttributeId::of("Frequency").0], 200u64.to_be_bytes());
    assert_eq!(observer.hub.world.object_count(), 1);
    assert_eq!(observer.subscribe(class::EMITTER_BEAM), "+RadarBeam +RadarBeam");
    observer.hub.world.resign(observer.member, START);
    assert_eq!(observer.hub.world.object_count(), 0);
}

#[test]
fn an_update_has_what_changed_and_silence_ends_the_object() {
    let mut observer = Observer::new("[timeouts]\ntransmitter = '10s'");
    observer.subscribe(class::EMBEDDED_SYSTEM);
    assert_eq!(observer.say(radio(1, 100)), "+RadioTransmitter");
    assert_eq!(observer.say(Iff { entity_id: id(1), ..Default::default() }), "+IFF");
    assert_eq!(observer.say(radio(1, 200)), "~RadioTransmitter");
    assert_eq!(observer.values[2].1, values(&[("Frequency", &200u64.to_be_bytes())]));
    assert_eq!([observer.wait(9), observer.say(radio(1, 200)), observer.wait(9)], [""; 3]);
    assert_eq!([observer.wait(1), observer.wait(4), observer.wait(1)], ["-RadioTransmitter", "", "-IFF"]);
}

#[test]
fn a_pdu_or_the_end_of_the_host_ends_objects() {
    let mut observer = Observer::new("");
    observer.say(tank(1));
    for class in [class::EMBEDDED_SYSTEM, class::EMITTER_BEAM, class::AGGREGATE_ENTITY] {
        observer.subscribe(class);
    }
    let laser = |power| Designator { entity_id: id(1), power, ..Default::default() };
    assert_eq!([observer.say(laser(5.0)), observer.say(laser(0.0))], ["+Designator", "-Designator"]);
    assert_eq!(
        observer.say(emission(true, &[(1, 0), (2, 0), (3, 0)])),
        "+EmitterSystem +RadarBeam +RadarBeam +RadarBeam"
    );
    assert_eq!(observer.say(emission(false, &[(1, 1)])), "-RadarBeam");
    assert_eq!(observer.say(emission(true, &[(2, 0)])), "-RadarBeam");
    assert_eq!(observer.say(emission(false, &[])), "-RadarBeam -EmitterSystem");

    observer.say(radio(1, 100));
    observer.say(radio(2, 100));
    observer.say(platoon(Force::FRIENDLY));
    assert_eq!(observer.say(deactivated(tank(1))), "-RadioTransmitter");
    assert_eq!((observer.hub.world.object_count(), observer.hub.world.entity_count()), (2, 0));
}

#[test]
fn filters_go_by_the_host() {
    for filter in ["force == 'friendly'", "class != 'Aircraft' and force != 'opposing'"] {
        let mut observer = Observer::new("");
        observer.hub.world.set_filter(observer.member, Some(filter.replace('\'', "\"").parse().unwrap()));
        observer.subscribe(class::RADIO_TRANSMITTER);
        observer.subscribe(class::AGGREGATE_ENTITY);
        assert_eq!(observer.say(radio(1, 100)), "", "its host is not known");
        observer.say(tank(1));
        assert_eq!(observer.say(radio(1, 100)), "+RadioTransmitter");
        assert_eq!(observer.say(platoon(Force::OPPOSING)), "");
        observer.say(EntityState { force: Force::OPPOSING, ..tank(1) });
        assert_eq!([observer.say(radio(1, 200)), observer.say(radio(1, 300))], ["<RadioTransmitter", ""]);
        assert_eq!(observer.say(platoon(Force::FRIENDLY)), "+AggregateEntity");
    }

    let mut observer = Observer::new("");
    observer.hub.world.set_filter(observer.member, Some("class != \"Aircraft\"".parse().unwrap()));
    observer.subscribe(class::RADIO_TRANSMITTER);
    observer.say(jet(1, 0.0));
    observer.say(tank(2));
    assert_eq!([1, 2, 3].map(|host| observer.say(radio(host, 100))), ["", "+RadioTransmitter", ""]);
}

#[test]
fn a_derived_object_cannot_change_hands() {
    let mut observer = Observer::new("");
    observer.subscribe(class::RADIO_TRANSMITTER);
    observer.say(radio(1, 100));
    let Observer { hub: Hub { world, .. }, member, .. } = &mut observer;
    let radio = world.objects().next().unwrap().id();
    world.publish(*member, class::RADIO_TRANSMITTER, None).unwrap();
    assert!(matches!(world.acquire(*member, radio, Terms::default(), START), Err(WorldError::NotOwner { .. })));
}

#[test]
fn each_node_derives_the_same_objects_and_sends_none() {
    let mut nodes = [1, 2, 3].map(|number| {
        let mut world = World::new(NodeId(number));
        let member = world.join("federate");
        (Replica::new(&mut world, Settings::default(), START), world, member)
    });
    let mut now = START;
    // Runs for two seconds, and gives the interactions that the second node's federate hears.
    let mut run = |nodes: &mut [(Replica, World, Member); 3], mut loses: usize| {
        let mut heard = Vec::new();
        for _ in 0..200 {
            now += Duration::from_millis(10);
            let mut datagrams = Vec::new();
            for (index, (replica, world, member)) in nodes.iter_mut().enumerate() {
                replica.on_time(world, now);
                replica.deliver(world, now);
                world.read(*member, |_, notice| match notice {
                    Notice::Interaction(it) if index == 1 => heard.push(it.class),
                    _ => {}
                });
                world.end_turn();
                replica.transmit(world, now, |_, bytes| (datagrams.push((index, bytes.to_vec())), true).1);
            }
            for (from, bytes) in datagrams.iter().filter(|_| loses == 0) {
                let others = nodes.iter_mut().enumerate().filter(|(index, _)| index != from);
                others.for_each(|(_, (replica, world, _))| replica.receive(world, bytes, now));
            }
            loses = loses.saturating_sub(1);
        }
        heard
    };
    for (_, world, member) in &mut nodes[..2] {
        for class in [class::RADIO_TRANSMITTER, class::RADIO_SIGNAL, class::COMMENT] {
            world.subscribe(*member, class, None).unwrap();
        }
    }
    run(&mut nodes, 0);

    let (bytes, (_, world, member)) = (Pdu::new(7, 1, START.into(), radio(1, 100)).to_bytes().unwrap(), &mut nodes[0]);
    let (pdu, pdus) =
        (PduView::new(&bytes).unwrap(), simfed_federation::world::DisPdus { bytes: &bytes, datagram: 1, padding: 0 });
    world.relay(*member, simfed_federation::world::Heard { pdu, pdus, exercise: 1, time: START, arrival: START });
    run(&mut nodes, 0);
    let ids = nodes.each_ref().map(|(_, world, _)| world.objects().map(|it| it.id().to_string()).collect::<String>());
    assert_eq!(ids, ["d1500001000000010001000100020001", "d1500001000000010001000100020001", ""]);

    // A federate's signal that is lost stays lost, and any other interaction is repaired.
    for (loses, expected) in [(0, &[class::RAW_BINARY_RADIO_SIGNAL, class::COMMENT][..]), (10, &[class::COMMENT])] {
        let (_, world, member) = &mut nodes[0];
        for class in [class::RAW_BINARY_RADIO_SIGNAL, class::COMMENT] {
            world.publish(*member, class, None).unwrap();
            world.interact(*member, class, 1, &[], None, START).unwrap();
        }
        let mut heard = run(&mut nodes, loses);
        heard.sort_by_key(|&class| class == class::COMMENT);
        assert_eq!(heard, expected);
    }
}

#[test]
fn a_bridge_judges_an_aggregate_state_by_its_own_fields() {
    let filter = "'force == \"friendly\" and domain == \"land\" and within(36.6, -121.9, 100km)'";
    for bridges in [[format!("accept = {filter}"), String::new()], [String::new(), format!("forward = {filter}")]] {
        let mut rig = Rig::new(&[&bridges[0], &bridges[1]]);
        let mut near = AggregateState { center_of_mass: monterey(), ..platoon(Force::FRIENDLY) };
        near.aggregate_type.domain = 1;
        let wanted = rig.say(near.clone());
        rig.say(AggregateState { force: Force::OPPOSING, ..near.clone() });
        rig.say(AggregateState { center_of_mass: [6_378_137.0, 0.0, 0.0], ..near.clone() });
        rig.say(AggregateState { aggregate_type: Default::default(), ..near });
        assert_eq!(rig.sent("b"), [wanted]);
    }
}
