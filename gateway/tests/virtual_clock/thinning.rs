//! `thin`, judged by a receiver that does its own dead reckoning.

use simfed::Config;
use simfed_bridges::counters::DropReason;
use simfed_federation::rpr::{attribute, class, typed};
use simfed_federation::time::Time;
use simfed_federation::world::Registration;
use simfed_pdus::dis::*;

use crate::rig::*;

const THIN: &str = "thin = { position_m = 1.0, orientation_deg = 3.0 }";

/// A simulator on the thinned network, which knows only first-order dead reckoning.
#[derive(Default)]
struct Receiver {
    heard: Vec<(Time, Vec<u8>)>,
    worst_error: f64,
}

impl Receiver {
    fn watch(&mut self, rig: &mut Rig, truth: [f64; 3]) {
        let sent = rig.gateway.take_sent().into_iter().filter(|sent| sent.bridge == "b");
        self.heard.extend(sent.map(|sent| (sent.time, sent.payload)));
        let (at, last) = self.heard.last().unwrap();
        let (state, seconds) = (state_of(last), rig.now().seconds_since(*at));
        let speed = if state.dead_reckoning().algorithm == 1 { [0.0; 3] } else { state.velocity() };
        let shown = [0, 1, 2].map(|axis| state.location()[axis] + f64::from(speed[axis]) * seconds);
        self.worst_error = self.worst_error.max(distance(shown, truth));
    }

    fn longest_silence(&self) -> f64 {
        self.heard.windows(2).map(|pair| pair[1].0.seconds_since(pair[0].0)).fold(0.0, f64::max)
    }
}

/// At 100 m/s on a circle of 5 km.
fn circling(seconds: f64) -> EntityState {
    let ([x, y, z], (sin, cos)) = (monterey(), (seconds / 50.0).sin_cos());
    let velocity = [100.0 * cos as f32, 100.0 * sin as f32, 0.0];
    EntityState { location: [x + 5000.0 * sin, y + 5000.0 * (1.0 - cos), z], velocity, ..jet(1, 0.0) }
}

/// A minute of states at 20 Hz. Returns them, and what the receiver made of them.
fn fly(rig: &mut Rig, state: impl Fn(f64) -> EntityState) -> (Vec<Vec<u8>>, Receiver) {
    let (mut said, mut receiver) = (Vec::new(), Receiver::default());
    for step in 0..1200 {
        let state = state(f64::from(step) / 20.0);
        said.push(rig.say(state.clone()));
        receiver.watch(rig, state.location);
        rig.wait(0.05);
    }
    (said, receiver)
}

#[test]
fn a_fast_source_is_thinned_within_the_bound_and_what_goes_is_its_own_bytes() {
    let mut rig = Rig::new(&["", THIN, ""]);
    let (said, receiver) = fly(&mut rig, circling);
    assert!(receiver.worst_error <= 1.0 && receiver.heard.len() < 70, "{}", receiver.heard.len());
    assert!(receiver.heard.iter().all(|(_, pdu)| said.contains(pdu)));
    assert_eq!(rig.dropped("b", DropReason::Thinned) as usize, said.len() - receiver.heard.len());
    assert_eq!(rig.gateway.counters("c").unwrap().sent.pdus(), 1200);
}

#[test]
fn what_is_foreseen_exactly_still_has_heartbeats() {
    for state in [|seconds| jet(1, seconds), |_| tank(1)] {
        let (_, receiver) = fly(&mut Rig::new(&["", THIN]), state);
        assert!(receiver.longest_silence() <= 5.0 && (12..=14).contains(&receiver.heard.len()));
    }
    let mut rig = Rig::new(&["", THIN]);
    for _ in 0..10 {
        let heartbeat = rig.say(tank(1));
        rig.wait(4.9);
        assert_eq!(rig.sent("b"), [heartbeat]);
    }
}

#[test]
fn a_source_that_gives_no_velocity_gets_one() {
    let still = DeadReckoning { algorithm: 1, ..Default::default() };
    let bare = |seconds| EntityState { velocity: [0.0; 3], dead_reckoning: still, ..jet(1, seconds) };
    let mut rig = Rig::new(&["", THIN]);
    let (_, mut receiver) = fly(&mut rig, bare);
    assert!(receiver.worst_error <= 1.0 && receiver.heard.len() < 30, "{}", receiver.heard.len());
    // It stops without a word, and the receiver must not fly on.
    rig.wait(3.0);
    receiver.worst_error = 0.0;
    receiver.watch(&mut rig, bare(59.95).location);
    assert!(receiver.worst_error <= 1.0, "{}", receiver.worst_error);
}

#[test]
fn a_state_that_was_held_back_goes_when_it_comes_to_matter() {
    let (mut rig, mut receiver) = (Rig::new(&["", THIN]), Receiver::default());
    rig.say(jet(1, 0.0));
    rig.wait(0.1);
    rig.say(EntityState { velocity: [-100.0, 0.5, 0.0], ..jet(1, 0.1) });
    assert_eq!(rig.dropped("b", DropReason::Thinned), 1);
    for step in 1..=40 {
        rig.wait(0.1);
        let (seconds, [x, y, z]) = (f64::from(step) / 10.0, jet(1, 0.1).location);
        receiver.watch(&mut rig, [x - 100.0 * seconds, y + 0.5 * seconds, z]);
    }
    assert!(receiver.worst_error <= 1.0 && receiver.heard.len() == 2, "{}", receiver.worst_error);
}

#[test]
fn other_changes_and_events_are_never_held_back() {
    let mut rig = Rig::new(&["", THIN]);
    let marked = EntityState { marking: Marking::new("HIT"), ..tank(1) };
    let damaged = EntityState { appearance: Appearance(3 << 3), ..marked.clone() };
    let update = EntityStateUpdate { entity_id: id(1), location: monterey(), ..Default::default() };
    let bodies: [Body; 8] = [
        tank(1).into(),
        marked.into(),
        damaged.clone().into(),
        fire(1).into(),
        fire(1).into(),
        update.into(),
        damaged.clone().into(),
        deactivated(damaged).into(),
    ];
    for body in bodies {
        let said = rig.say(body);
        assert_eq!(rig.sent("b"), [said]);
        rig.wait(0.01);
    }
    // It is new again, though nothing about it differs.
    assert_eq!([rig.say(tank(1))][..], rig.sent("b"));
}

#[test]
fn a_federates_entity_is_thinned_too() {
    let (mut rig, mut receiver) = (Rig::new(&["", THIN]), Receiver::default());
    let (pilot, jet) = rig.gateway.edit(|world, now| {
        let pilot = world.join("pilot");
        world.publish(pilot, class::AIRCRAFT, None).unwrap();
        (pilot, world.register(pilot, Registration::of(class::AIRCRAFT), now).unwrap())
    });
    for step in 0..1200 {
        let state = circling(f64::from(step) / 20.0);
        let spatial = typed::SPATIAL.encode(&state_of(&rig.pdu(state.clone())).into());
        rig.gateway.edit(|world, now| world.update(pilot, jet, &[(attribute::SPATIAL, &spatial)], now, now)).unwrap();
        receiver.watch(&mut rig, state.location);
        rig.wait(0.05);
    }
    assert!(receiver.worst_error <= 1.0 && receiver.heard.len() < 80, "{}", receiver.heard.len());
    assert!(rig.dropped("b", DropReason::Thinned) > 1100);
}

#[test]
fn mistakes_are_named() {
    for (more, words) in [
        ("send = []\nthin = {}", "there is no `send`"),
        ("thin = { position_m = 0 }", "above 0"),
        ("thin = { position = 1 }", "position_m"),
        ("thin = true", "a table such as"),
    ] {
        let error = format!("[[dis]]\nlisten = '239.0.0.1:3000'\n{more}").parse::<Config>().unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
