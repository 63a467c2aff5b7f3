//! A federate of the gateway's own world, beside DIS networks.

use simfed_federation::motion::Kinematics;
use simfed_federation::rpr::{attribute, class, typed};
use simfed_federation::world::{Member, Notice, ObjectId, Registration};

use crate::rig::*;

fn pilot(rig: &mut Rig) -> Member {
    rig.gateway.edit(|world, _| {
        let member = world.join("pilot");
        world.publish(member, class::AIRCRAFT, None).unwrap();
        world.publish(member, class::WEAPON_FIRE, None).unwrap();
        member
    })
}

/// Registers the rig's jet as an object of the federate.
fn launch(rig: &mut Rig, pilot: Member, number: u16) -> ObjectId {
    let (state, bytes) = (jet(number, 0.0), rig.pdu(jet(number, 0.0)));
    let object = rig.gateway.edit(|world, now| world.register(pilot, Registration::of(class::AIRCRAFT), now).unwrap());
    let values = [
        (attribute::SPATIAL, typed::SPATIAL.encode(&Kinematics::from(state_of(&bytes)))),
        (attribute::MARKING, typed::MARKING.encode(&state.marking)),
        (attribute::ENTITY_IDENTIFIER, typed::ENTITY_IDENTIFIER.encode(&state.entity_id)),
        (attribute::ENTITY_TYPE, typed::ENTITY_TYPE.encode(&state.entity_type)),
        (attribute::FORCE_IDENTIFIER, typed::FORCE_IDENTIFIER.encode(&state.force)),
    ];
    let values = values.each_ref().map(|(attribute, value)| (*attribute, &value[..]));
    rig.gateway.edit(|world, now| world.update(pilot, object, &values, now, now).unwrap());
    object
}

#[test]
fn an_object_becomes_an_entity_with_heartbeats_and_a_deactivation() {
    let mut rig = Rig::new(&[""]);
    let pilot = pilot(&mut rig);
    let object = launch(&mut rig, pilot, 1);
    assert_eq!(rig.sent("a"), [rig.pdu(jet(1, 0.0))]);

    rig.wait(30.0);
    let beats = rig.gateway.take_sent();
    assert_eq!(beats.len(), 6);
    for beat in beats {
        let state = state_of(&beat.payload);
        assert!(distance(state.location(), jet(1, beat.time.seconds_since(START)).location) < 0.001);
        assert_eq!(state.pdu().timestamp(), beat.time.into());
    }

    rig.gateway.edit(|world, now| world.delete(pilot, object, now).unwrap());
    rig.wait(30.0);
    let last = rig.sent("a");
    assert!(last.len() == 1 && state_of(&last[0]).appearance().is_deactivated());
}

#[test]
fn an_update_that_was_true_before_a_heartbeat_is_not_stamped_earlier() {
    let mut rig = Rig::new(&[""]);
    let pilot = pilot(&mut rig);
    let object = launch(&mut rig, pilot, 1);
    rig.wait(5.5);
    let beat = rig.gateway.take_sent().pop().unwrap().time;
    let earlier = beat - std::time::Duration::from_millis(300);
    let truth = rig.pdu(jet(1, earlier.seconds_since(START)));
    let spatial = typed::SPATIAL.encode(&Kinematics::from(state_of(&truth)));
    rig.gateway
        .edit(|world, now| world.update(pilot, object, &[(attribute::SPATIAL, &spatial)], earlier, now).unwrap());

    let sent = rig.sent("a");
    let state = state_of(&sent[0]);
    assert_eq!(state.pdu().timestamp(), beat.into());
    assert!(distance(state.location(), jet(1, beat.seconds_since(START)).location) < 0.001);
}

#[test]
fn heartbeats_are_spread_out() {
    let mut rig = Rig::new(&[""]);
    let pilot = pilot(&mut rig);
    for number in 1..=500 {
        launch(&mut rig, pilot, number);
    }
    rig.wait(10.0);
    rig.gateway.take_sent();
    let per_tenth: Vec<_> = (0..50).map(|_| (rig.wait(0.1), rig.gateway.take_sent().len()).1).collect();
    assert!((495..=505).contains(&per_tenth.iter().sum::<usize>()));
    assert!(per_tenth.iter().all(|&count| count < 30), "{per_tenth:?}");
}

#[test]
fn a_simulator_cannot_move_a_federates_entity() {
    let mut rig = Rig::new(&["", ""]);
    let pilot = pilot(&mut rig);
    launch(&mut rig, pilot, 1);
    rig.gateway.take_sent();
    let clash = rig.say(tank(1));
    assert_eq!(rig.sent("b"), [clash]);
    assert_eq!(rig.entity(1).unwrap().entity_state().unwrap().marking().text(), "JET 1");
    assert_eq!(rig.gateway.findings()[0].rule.name(), "duplicate-id");
}

#[test]
fn shots_cross_both_ways_with_names_for_ids() {
    let mut rig = Rig::new(&[""]);
    let pilot = pilot(&mut rig);
    let shooter = launch(&mut rig, pilot, 1).to_string();
    rig.gateway.take_sent();
    let parameters = [(attribute::FIRING_OBJECT_IDENTIFIER, &[shooter.as_bytes(), b"\0"].concat()[..])];
    rig.gateway.edit(|world, now| world.interact(pilot, class::WEAPON_FIRE, 1, &parameters, None, now).unwrap());
    let shot = rig.sent("a").remove(0);
    assert_eq!((shot[2], &shot[12..18]), (2, &[0, 1, 0, 2, 0, 1][..]));

    let mut hub =
        simfed::Hub::new(&"[[dis]]\nlisten = '239.0.0.1:3000'".parse().unwrap(), simfed_federation::world::NodeId(1));
    let observer = hub.world.join("observer");
    hub.world.subscribe(observer, class::WEAPON_FIRE, None).unwrap();
    for payload in [&rig.pdu(tank(2)), &rig.pdu(fire(2))] {
        let arrival =
            simfed_bridges::dis::Arrival { source: SIMULATOR.parse().unwrap(), time: START, frame: None, payload };
        hub.dis.receive(&mut hub.world, 0, arrival);
    }
    let mut shooters = Vec::new();
    hub.world.read(observer, |world, notice| {
        let Notice::Interaction(shot) = notice else { panic!("{notice:?}") };
        let parameters = world.parameters(shot).into_iter();
        shooters.extend(parameters.filter(|(id, _)| *id == attribute::FIRING_OBJECT_IDENTIFIER).map(|(_, name)| name));
    });
    assert_eq!(shooters, [format!("{}\0", hub.world.entity(key(2)).unwrap().name()).into_bytes()]);
}
