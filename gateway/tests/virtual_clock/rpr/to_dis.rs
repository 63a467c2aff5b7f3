//! The lives of federates' objects on a DIS network.

use simfed_pdus::dis::PduView;

use super::cases::{cases, perform};
use super::*;

/// A rig whose pilot has registered the objects of the first case of a PDU type.
fn with_case(settings: &str, pdu_type: u8) -> (Rig, Member, ObjectId, Vec<ObjectId>) {
    let mut rig = Rig::new(&[settings]);
    let (pilot, jet) = rig.gateway.edit(pilot);
    let objects = perform(&mut rig, pilot, &cases().into_iter().find(|case| case.pdu[2] == pdu_type).unwrap().parts);
    rig.gateway.take_sent();
    (rig, pilot, jet, objects)
}

/// What has been sent, but for Entity States.
fn bodies(rig: &mut Rig) -> Vec<Body> {
    rig.sent("a").iter().filter(|it| it[2] != 1).map(|it| PduView::new(it).unwrap().decode().unwrap().body).collect()
}

fn update(rig: &mut Rig, pilot: Member, object: ObjectId, name: &str, value: &[u8]) -> Vec<Body> {
    rig.gateway.edit(|world, now| world.update(pilot, object, &[(AttributeId::of(name), value)], now, now).unwrap());
    bodies(rig)
}

fn delete(rig: &mut Rig, pilot: Member, object: ObjectId) -> Vec<Body> {
    rig.gateway.edit(|world, now| world.delete(pilot, object, now).unwrap());
    bodies(rig)
}

/// The number, state and frequency of each transmitter.
fn radios(bodies: Vec<Body>) -> Vec<(u16, u8, u64)> {
    let radio = |body| match body {
        Body::Transmitter(radio) => (radio.radio_number, radio.state.0, radio.frequency),
        other => panic!("{other:?}"),
    };
    bodies.into_iter().map(radio).collect()
}

#[test]
fn every_kind_has_heartbeats_and_one_last_pdu() {
    for (pdu_type, beats) in [(25, 30), (27, 12), (23, 12), (24, 12), (28, 12), (33, 12)] {
        let (mut rig, pilot, _, objects) = with_case("", pdu_type);
        rig.wait(60.0);
        assert_eq!(bodies(&mut rig).len(), beats, "type {pdu_type}");
        let has_ended = match &delete(&mut rig, pilot, objects[0])[..] {
            [Body::Transmitter(radio)] => radio.state.0 == 0,
            [Body::Receiver(radio)] => radio.state.0 == 0,
            [Body::ElectromagneticEmission(emission)] => emission.systems[0].beams.is_empty(),
            [Body::Designator(laser)] => laser.power == 0.0,
            [Body::Iff(iff)] => iff.system_status & 1 == 0,
            [Body::AggregateState(unit)] => unit.entities.is_empty() && unit.silent_entities.is_empty(),
            other => panic!("{other:?}"),
        };
        rig.wait(60.0);
        assert!(has_ended && bodies(&mut rig).is_empty(), "type {pdu_type}");
    }
}

#[test]
fn only_a_change_is_sent_and_a_new_number_ends_the_old() {
    let (mut rig, pilot, _, objects) = with_case("", 25);
    assert_eq!(radios(update(&mut rig, pilot, objects[0], "Frequency", &9u64.to_be_bytes())), [(5, 2, 9)]);
    assert_eq!(radios(update(&mut rig, pilot, objects[0], "Frequency", &9u64.to_be_bytes())), []);
    assert_eq!(radios(update(&mut rig, pilot, objects[0], "RadioIndex", &[0, 6])), [(5, 0, 9), (6, 2, 9)]);
}

#[test]
fn a_radio_follows_its_host_out_of_a_filter_and_back() {
    let (mut rig, pilot, jet, objects) = with_case("forward = 'force == \"friendly\"'", 25);
    update(&mut rig, pilot, jet, "ForceIdentifier", &[2]);
    assert_eq!(radios(update(&mut rig, pilot, objects[0], "Frequency", &9u64.to_be_bytes())), [(5, 0, 250_000_000)]);
    rig.wait(10.0);
    assert_eq!(update(&mut rig, pilot, jet, "ForceIdentifier", &[1]), []);
    rig.wait(2.0);
    assert_eq!(radios(bodies(&mut rig)), [(5, 2, 9)]);
}

#[test]
fn a_beam_goes_out_with_its_system() {
    let (mut rig, pilot, _, objects) = with_case("", 23);
    let beams = |bodies: Vec<Body>| match &bodies[..] {
        [Body::ElectromagneticEmission(it)] => it.systems[0].beams.iter().map(|it| it.number).collect::<Vec<_>>(),
        other => panic!("{other:?}"),
    };
    assert_eq!(beams(update(&mut rig, pilot, objects[2], "BeamIdentifier", &[3])), [1, 3]);
    assert_eq!(beams(delete(&mut rig, pilot, objects[1])), [3]);
}

#[test]
fn an_aggregate_is_dead_reckoned_from_its_last_position() {
    let (mut rig, pilot, _, objects) = with_case("", 33);
    rig.wait(7.0);
    rig.gateway.take_sent();
    let [Body::AggregateState(unit)] = &update(&mut rig, pilot, objects[0], "AggregateState", &[1])[..] else {
        panic!()
    };
    assert_eq!(unit.center_of_mass[0], 4_194_304.0 + 70.0);
}

#[test]
fn audio_finds_its_radio_by_the_stream_tag() {
    let (mut rig, pilot, _, objects) = with_case("", 25);
    update(&mut rig, pilot, objects[0], "StreamTag", b"anything");
    let audio = [&b"anything"[..], &[0, 0, 0, 1, 0, 0, 31, 64, 0, 8, 0, 0, 0, 0, 0, 1, 0x7f]].concat();
    perform(&mut rig, pilot, &[(class::ENCODED_AUDIO_RADIO_SIGNAL, values(&[("AudioData", &audio)]))]);
    let [Body::Signal(signal)] = &bodies(&mut rig)[..] else { panic!() };
    assert_eq!((signal.entity_id, signal.radio_number, &signal.data[..]), (id(3), 5, &[0x7f][..]));
}

#[test]
fn heartbeats_are_spread_out() {
    let (mut rig, pilot, ..) = with_case("", 25);
    let radio = |number: u16| values(&[("HostObjectIdentifier", b"jet\0"), ("RadioIndex", &number.to_be_bytes())]);
    perform(&mut rig, pilot, &(100..300).map(|it| (class::RADIO_TRANSMITTER, radio(it))).collect::<Vec<_>>());
    rig.gateway.take_sent();
    let per_tenth: Vec<_> = (0..20).map(|_| (rig.wait(0.1), bodies(&mut rig).len()).1).collect();
    assert!(per_tenth.iter().sum::<usize>() >= 199 && per_tenth.iter().all(|&count| count < 20), "{per_tenth:?}");
}

#[test]
fn a_malformed_interaction_is_counted_and_one_that_dis_lacks_is_not() {
    let mut rig = Rig::new(&[""]);
    let (pilot, _) = rig.gateway.edit(pilot);
    let parts = [
        (class::WEAPON_FIRE, values(&[("FiringLocation", &[1, 2, 3])])),
        (class::DIS_PDU, values(&[("PDU", &[7])])),
        (class::RADIO_SIGNAL, Values::new()),
    ];
    perform(&mut rig, pilot, &parts);
    assert_eq!((bodies(&mut rig), rig.dropped("a", simfed_bridges::counters::DropReason::Malformed)), (vec![], 2));
}
