//! Replay on a virtual clock, judged as a receiver would.

mod traffic;

use std::io;
use std::time::Duration;

use glam::DVec3;
use simfed_captures::{Datagram, Outlet, Player, ReplayOptions, Span, Speed};
use simfed_federation::motion::{Kinematics, articulations};
use simfed_federation::time::Time;
use simfed_pdus::dis::{
    AggregateState, Appearance, ArticulatedPart, Body, DeadReckoning, Designator, ElectromagneticEmission,
    EmitterSystem, EntityState, EntityStateUpdate, EntityStateView, Fire, Force, Iff, PduView, Receiver,
    VariableParameter, frames,
};
use traffic::*;

/// The replay starts on the hour, so a timestamp is the time since.
#[derive(Default)]
struct Wire(Vec<(f64, Vec<u8>)>);

impl Outlet for Wire {
    fn now(&mut self) -> Time {
        Time::ZERO
    }

    fn send(&mut self, due: Time, payload: &[u8]) -> io::Result<()> {
        let due = due.seconds_since(Time::ZERO);
        assert!(self.0.last().is_none_or(|(last, _)| *last <= due), "time went back to {due}");
        self.0.push((due, payload.to_vec()));
        Ok(())
    }
}

impl Wire {
    fn play(&mut self, player: &mut Player, capture: &[(f64, Vec<u8>)]) {
        capture.iter().all(|(seconds, payload)| player.play(&datagram(*seconds, payload), self).unwrap());
    }

    /// Each datagram's time and PDUs, as `2.0 1#3+72#0` for entity 3's state and an Attribute PDU.
    fn outline(&self) -> Vec<String> {
        let name = |pdu: PduView<'_>| {
            let is_gone = pdu.entity_state().is_some_and(|state| state.appearance().is_deactivated());
            format!("{}#{}{}", pdu.pdu_type().0, pdu.bytes()[17], if is_gone { " off" } else { "" })
        };
        let pdus = |payload| frames(payload).map(|pdu| name(pdu.unwrap())).collect::<Vec<_>>().join("+");
        self.0.iter().map(|(due, payload)| format!("{due:.1} {}", pdus(payload))).collect()
    }

    fn states(&self) -> impl Iterator<Item = (f64, EntityStateView<'_>)> {
        self.0.iter().filter_map(|(due, payload)| Some((*due, EntityStateView::new(payload)?)))
    }
}

fn replay(options: ReplayOptions, capture: &[(f64, Vec<u8>)]) -> Wire {
    let mut wire = Wire::default();
    wire.play(&mut Player::new(options), capture);
    wire
}

fn speed(factor: f64) -> ReplayOptions {
    ReplayOptions { speed: Speed::Times(factor), ..ReplayOptions::default() }
}

fn span(start: u64, end: Option<u64>) -> Span {
    Span { start: Duration::from_secs(start), end: end.map(Duration::from_secs) }
}

fn flying(entity: u16, seconds: f64) -> (f64, Vec<u8>) {
    (seconds, encode(seconds, aircraft(entity, seconds)))
}

fn stamped(state: EntityStateView<'_>) -> f64 {
    state.pdu().timestamp().nanos_past_hour() as f64 / 1e9
}

/// How far a state is from where [`aircraft`] is `seconds` into the capture.
fn miss(state: EntityStateView<'_>, seconds: f64) -> f64 {
    DVec3::from(state.location()).distance(aircraft(0, seconds).location.into())
}

fn turret(rate: f32) -> Vec<VariableParameter> {
    let part = |parameter_type, value| ArticulatedPart { parameter_type, value, ..ArticulatedPart::default() };
    [part(4107, 0.5), part(4108, rate)].map(VariableParameter::ArticulatedPart).into()
}

#[test]
fn raw_sends_the_bytes_of_dis_flows_and_nothing_else() {
    let mut player = Player::new(ReplayOptions { raw: true, ..speed(4.0) });
    let (mut wire, good) = (Wire::default(), flying(1, 0.0).1);
    let foreign = Datagram { source: "10.0.0.9:53".parse().unwrap(), ..datagram(3.0, b"name query") };
    for datagram in [datagram(0.0, b"not yet DIS"), datagram(2.0, &good), foreign, datagram(4.0, &good[..50])] {
        assert!(player.play(&datagram, &mut wire).unwrap());
    }
    assert_eq!(wire.0, [(0.0, good.clone()), (0.5, good[..50].to_vec())]);
}

#[test]
fn max_is_raw_and_never_waits() {
    let capture = [flying(1, 0.0), flying(1, 3600.0)];
    let wire = replay(ReplayOptions { speed: Speed::Max, ..ReplayOptions::default() }, &capture);
    assert_eq!(wire.0, capture.map(|(_, payload)| (0.0, payload)));
}

#[test]
fn a_fitted_replay_leaves_out_only_the_malformed_part() {
    let (mut player, mut wire) = (Player::new(speed(1.0)), Wire::default());
    let good = flying(1, 0.0).1;
    wire.play(&mut player, &[(0.0, [&good[..], &good[..50]].concat()), (1.0, good[..50].to_vec())]);
    assert_eq!(wire.outline(), ["0.0 1#1"]);
    assert_eq!((&wire.0[0].1[8..], player.counts().malformed), (&good[8..], 2));
}

#[test]
fn receivers_reckon_the_recorded_path_at_any_speed() {
    for algorithm in 2..=9 {
        let dead_reckoning = DeadReckoning {
            algorithm,
            acceleration: [3.0, -2.0, 1.0],
            angular_velocity: [0.02, 0.01, 0.1],
            other: [0; 15],
        };
        let recorded = encode(0.0, EntityState { dead_reckoning, parameters: turret(0.2), ..aircraft(1, 0.0) });
        let truth = Kinematics::from(EntityStateView::new(&recorded).unwrap()).after(4.0);
        for factor in [0.25, 8.0] {
            let wire = replay(speed(factor), &[(0.0, recorded.clone())]);
            let (_, state) = wire.states().next().unwrap();
            let reckoned = Kinematics::from(state).after(4.0 / factor);
            assert!(reckoned.position.distance(truth.position) < 1e-3, "algorithm {algorithm} at {factor}");
            assert!(reckoned.orientation.angle_to(truth.orientation) < 1e-6, "algorithm {algorithm} at {factor}");
            assert!((articulations(state).next().unwrap().after(4.0 / factor).value - 1.3).abs() < 1e-6);
        }
    }
}

#[test]
fn updates_are_fitted_too() {
    let update =
        |factor: f32| EntityStateUpdate { velocity: [factor; 3], parameters: turret(factor), ..Default::default() };
    let wire = replay(speed(4.0), &[(0.0, encode(0.0, update(1.0)))]);
    assert_eq!(PduView::new(&wire.0[0].1).unwrap().decode().unwrap().body, update(4.0).into());
}

#[test]
fn aggregates_and_designators_are_fitted_and_events_are_not() {
    let bodies = |factor: f32| -> [Body; 3] {
        [
            AggregateState { velocity: [factor; 3], ..Default::default() }.into(),
            Designator { acceleration: [factor * factor; 3], ..Default::default() }.into(),
            Fire { velocity: [1.0; 3], ..Default::default() }.into(),
        ]
    };
    let wire = replay(speed(4.0), &bodies(1.0).map(|body| (0.0, encode(0.0, body))));
    assert!(wire.0.iter().map(|(_, payload)| PduView::new(payload).unwrap().decode().unwrap().body).eq(bodies(4.0)));
}

#[test]
fn each_of_an_entitys_systems_keeps_its_own_state() {
    let systems = |number: u8| {
        let systems = vec![EmitterSystem { number, ..Default::default() }];
        let emission = encode(0.0, ElectromagneticEmission { systems, ..Default::default() });
        let iff = encode(0.0, Iff { system_designator: number, ..Default::default() });
        let receiver = encode(0.0, Receiver { radio_number: number.into(), ..Default::default() });
        [emission, iff, receiver].map(|payload| (0.0, payload))
    };
    let capture = [&[1, 2, 1].map(systems).concat()[..], &[flying(1, 3.0)]].concat();
    let wire = replay(ReplayOptions { span: span(1, Some(2)), ..speed(1.0) }, &capture);
    assert_eq!(wire.outline(), [23, 23, 27, 27, 28, 28].map(|kind| format!("0.0 {kind}#0")));
}

#[test]
fn timestamps_leave_out_the_recorded_jitter_across_the_hour() {
    let mut random = fastrand::Rng::with_seed(4);
    let late =
        |second: u8| (f64::from(second) + f64::from(second.min(1)) * random.f64() * 0.3, flying(1, second.into()).1);
    let wire = replay(speed(2.0), &(0..20).map(late).collect::<Vec<_>>());
    assert_eq!(wire.0.len(), 20);
    for (due, state) in wire.states() {
        assert!(state.pdu().timestamp().is_absolute() && stamped(state) <= due + 1e-5);
        assert!(miss(state, stamped(state) * 2.0) < 0.5, "at {due}");
    }
}

#[test]
fn timestamps_that_say_nothing_fall_back_on_arrival() {
    for stamp_of in [|_| 10.0, |_| 3.0, |seconds| 1000.0 - seconds * 50.0] {
        let capture = [0.0, 0.5, 1.0, 1.5].map(|seconds| (seconds, encode(stamp_of(seconds), aircraft(1, seconds))));
        let errors: Vec<_> =
            replay(speed(1.0), &capture).states().map(|(due, state)| (due - stamped(state)).abs()).collect();
        assert!(errors.len() == 4 && errors.iter().all(|&error| error < 1e-5), "{errors:?}");
    }
}

#[test]
fn a_slow_replay_fills_in_heartbeats_until_the_capture_would_time_out() {
    let capture: Vec<_> =
        [flying(2, 0.0)].into_iter().chain((0..5).map(|beat| flying(1, f64::from(beat) * 5.0))).collect();
    let wire = replay(speed(0.125), &capture);
    let times =
        |entity| wire.states().filter(move |(_, state)| state.entity_id().entity == entity).map(|(due, _)| due.round());
    assert!(times(1).eq((0..=32).map(|beat| f64::from(beat) * 5.0)));
    assert_eq!(times(2).last(), Some(95.0), "12 s of the capture take 96 s");
    assert!(wire.states().all(|(_, state)| miss(state, stamped(state) / 8.0) < 0.5 && state.velocity()[0] == 12.5));
    assert_eq!(replay(speed(1.0), &capture).0.len(), capture.len());
}

#[test]
fn starting_midway_first_sends_what_is_alive_then() {
    let parked = EntityState { velocity: [0.0; 3], ..aircraft(3, 0.0) };
    let gone = EntityState { appearance: Appearance(0).with_deactivated(true), ..aircraft(4, 20.0) };
    let EntityState { entity_id, location, velocity, .. } = aircraft(5, 26.0);
    let capture = [
        (0.0, [encode(0.0, parked), flying(2, 0.0).1, transmitter(2, 1, 0.0), flying(5, 0.0).1].concat()),
        (
            20.0,
            [transmitter(1, 1, 20.0), transmitter(1, 2, 20.0), transmitter(4, 1, 20.0), transmitter(0, 1, 20.0)]
                .concat(),
        ),
        (
            21.0,
            [bare(23, 28, 1, 21.0), transmitter(1, 1, 21.0), encode(21.0, gone), encode(21.0, Fire::default())]
                .concat(),
        ),
        (25.0, coupled(flying(1, 25.0).1, 25.0)),
        (26.0, encode(26.0, EntityStateUpdate { entity_id, location, velocity, ..Default::default() })),
        flying(1, 32.0),
        flying(1, 40.0),
    ];
    let wire = replay(ReplayOptions { span: span(30, Some(40)), ..speed(1.0) }, &capture);
    let opening = ["1#3", "1#1+72#0", "1#5", "23#1", "25#0", "25#1", "25#1"].map(|pdus| format!("0.0 {pdus}"));
    assert_eq!(wire.outline(), [&opening[..], &["2.0 1#1".into()]].concat());
    assert!(wire.states().skip(1).all(|(_, state)| miss(state, 30.0 + stamped(state)) < 0.5));
}

#[test]
fn a_loop_deactivates_what_it_sent_and_does_not_drift() {
    let foe = EntityState { force: Force::OPPOSING, ..aircraft(3, 0.0) };
    let gone = EntityState { appearance: Appearance(0).with_deactivated(true), ..aircraft(2, 1.0) };
    let capture = [flying(2, 0.0), (0.0, encode(0.0, foe)), (1.0, encode(1.0, gone)), flying(1, 2.0), flying(1, 9.0)];
    let filter = Some(r#"force == "friendly""#.parse().unwrap());
    let mut player = Player::new(ReplayOptions { filter, span: span(0, Some(4)), ..speed(2.0) });
    let mut wire = Wire::default();
    for _ in 0..100 {
        wire.play(&mut player, &capture);
        player.rewind(&mut wire).unwrap();
    }
    let outline = wire.outline();
    assert_eq!(outline[..5], ["0.0 1#2", "0.5 1#2 off", "1.0 1#1", "2.0 1#1 off", "2.1 1#2"]);
    assert_eq!(outline[396], "207.9 1#2");
    assert_eq!((player.counts().replayed, player.counts().added), (300, 100));
}

#[test]
fn a_filter_judges_by_the_subject_and_keeps_coupled_pdus_together() {
    let foe = encode(0.0, EntityState { force: Force::OPPOSING, ..aircraft(2, 0.0) });
    let fire = |entity| encode(1.0, Fire { firing_id: aircraft(entity, 0.0).entity_id, ..Fire::default() });
    let odd_length = [bare(2, 100, 1, 1.0), vec![0; 4]].concat();
    let capture = [
        (0.0, [coupled(foe, 0.0), coupled(flying(1, 0.0).1, 0.0)].concat()),
        (1.0, [fire(2), odd_length.clone(), fire(1), fire(9)].concat()),
        (2.0, transmitter(2, 1, 2.0)),
    ];
    for raw in [false, true] {
        let filter = Some(r#"force != "opposing""#.parse().unwrap());
        let wire = replay(ReplayOptions { raw, filter, ..speed(1.0) }, &capture);
        assert_eq!(wire.outline(), ["0.0 1#1+72#0", "1.0 2#1+2#1"]);
        assert_eq!(wire.0[1].1.len(), odd_length.len() + fire(1).len());
    }
}

#[test]
fn an_attribute_pdu_of_another_exercise_is_coupled_to_nothing() {
    let mut datagram = coupled(flying(1, 0.0).1, 0.0);
    let attribute = frames(&datagram).nth(1).unwrap().unwrap().offset();
    datagram[attribute + 1] = 2;
    let filter = Some("exercise == 1".parse().unwrap());
    let wire = replay(ReplayOptions { raw: true, filter, ..speed(1.0) }, &[(0.0, datagram)]);
    assert_eq!(wire.outline(), ["0.0 1#1"]);
}

#[test]
fn a_restated_entity_is_coupled_to_the_attribute_pdu_of_its_last_update() {
    let update = EntityStateUpdate { entity_id: aircraft(1, 0.0).entity_id, ..Default::default() };
    let capture = [flying(1, 0.0), (1.0, coupled(encode(1.0, update), 1.0)), flying(2, 3.0)];
    let wire = replay(ReplayOptions { span: span(2, None), ..speed(1.0) }, &capture);
    assert_eq!(wire.outline()[0], "0.0 1#1+72#0");
    assert!(PduView::new(&wire.0[0].1).unwrap().is_coupled());
}

#[test]
fn mutated_traffic_never_panics_or_turns_time_back() {
    let mut random = fastrand::Rng::with_seed(5);
    let seed = [
        coupled(encode(0.0, EntityState { parameters: turret(1.0), ..aircraft(1, 0.0) }), 0.0),
        transmitter(1, 1, 0.0),
    ]
    .concat();
    for factor in [0.3, 1e6] {
        let (mut player, mut wire) =
            (Player::new(ReplayOptions { span: span(5, None), ..speed(factor) }), Wire::default());
        for step in 0..1000 {
            let mut payload = seed.clone();
            (0..6).for_each(|_| payload[random.usize(..seed.len())] = random.u8(..));
            payload[2] = random.choice([1, 1, 23, 28, 33, 67]).unwrap();
            wire.play(&mut player, &[(f64::from(step) * 0.02 + random.f64() * 2.0, payload)]);
        }
        player.rewind(&mut wire).unwrap();
        assert!(wire.0.len() > 500 && wire.0.iter().all(|(_, payload)| frames(payload).all(|pdu| pdu.is_ok())));
    }
}
