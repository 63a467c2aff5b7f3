//! Thinning, compression and the budget.

use std::collections::BTreeMap;
use std::time::Duration;

use glam::DVec3;
use simfed_bridges::sites::Dropped;
use simfed_federation::rpr::attribute::MARKING;
use simfed_federation::world::{DisKey, Succession};
use simfed_pdus::dis::{Body, EntityId, EntityStateView, Force, PduType, Signal, frames};

use crate::rig::*;

fn pair(lines: &str) -> (Wan, usize, usize) {
    let mut wan = Wan::new(1);
    let (near, far) =
        (wan.start(0, &(linked("north", lines) + NETWORK)), wan.start(1, &(linked("south", "") + NETWORK)));
    wan.run(1.0);
    (wan, near, far)
}

#[test]
fn a_fast_exercise_takes_a_twentieth_of_the_bytes_within_a_metre() {
    let cost = measure_link(synthetic(60, Some(20.0), 20), THIN, Duration::from_millis(50));
    assert!(cost.saving() > 20.0 && (0.5..=1.0).contains(&cost.worst_after_delay), "{cost:?}");
}

#[test]
fn an_exercise_under_the_usual_thresholds_takes_a_third() {
    let cost = measure_link(synthetic(1000, None, 40), THIN, Duration::from_millis(50));
    assert!(cost.saving() > 3.0, "{cost:?}");
}

#[test]
fn the_far_network_has_every_event_and_appearance_and_its_heartbeats_in_order() {
    let (mut wan, near, far) = pair(THIN);
    let traffic: Vec<_> = synthetic(30, Some(10.0), 60).collect();
    play(&mut wan, near, traffic.clone());
    wan.run(0.5);
    let digest = |datagrams: Vec<&Vec<u8>>| {
        let (mut events, mut looks) = (Vec::new(), BTreeMap::<_, Vec<_>>::new());
        for pdu in datagrams.into_iter().flat_map(|it| frames(it).flatten()) {
            match pdu.entity_state() {
                Some(state) => looks.entry(state.entity_id()).or_default().push(state.appearance()),
                None => events.push(pdu.bytes().to_vec()),
            }
        }
        looks.values_mut().for_each(Vec::dedup);
        (events, looks)
    };
    let expected = digest(traffic.iter().map(|it| &it.1).collect());
    assert!(expected.0.len() > 10 && expected.1.values().any(|looks| looks.len() > 1));
    assert!(digest(wan.nodes[far].sent.iter().map(|it| &it.1).collect()) == expected);

    let mut last = BTreeMap::new();
    for (time, state) in wan.nodes[far].sent.iter().filter_map(|(time, it)| Some((*time, EntityStateView::new(it)?))) {
        if let Some((earlier, stamp)) = last.insert(state.entity_id(), (time, state.pdu().timestamp())) {
            assert!(time.seconds_since(earlier) < 5.1 && state.pdu().timestamp().nanos_since(stamp) >= 0);
        }
    }
    assert!(wan.nodes[far].sent.len() < traffic.len() / 10);

    // The heartbeats end with the simulator.
    wan.run(150.0);
    assert_eq!(wan.world(far).object_count(), 0);
}

#[test]
fn a_federate_that_gives_no_velocity_is_thinned_and_its_other_values_are_not() {
    let (mut wan, near, far) = pair(THIN);
    let pilot = Pilot::join(&mut wan, near, &[]);
    let jet = pilot.take_off(&mut wan, Succession::Delete);
    for step in 1..=400_u16 {
        pilot.fly(&mut wan, jet, f64::from(step) * 5.0);
        let marking = [1, b'A' + (step / 100) as u8, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0];
        wan.edit(near, |world, now| world.update(pilot.member, jet, &[(MARKING, &marking)], now, now)).unwrap();
        wan.run(0.05);
        let shown = wan.world(far).object(jet).unwrap();
        let truth = GROUND + DVec3::Y * f64::from(step + 1) * 5.0;
        assert!(step < 5 || shown.kinematics_at(wan.now).unwrap().position.distance(truth) < 1.0, "step {step}");
        assert_eq!(shown.value(MARKING).unwrap()[..], marking);
    }
    assert!(wan.link(near, "south").unwrap().counters.dropped(Dropped::Thinned) > 780);
}

#[test]
fn a_large_batch_has_a_key_for_each_exercise_class_and_cell() {
    let (mut wan, near, far) = pair(THIN);
    wan.nodes[far].is_cut = true;
    wan.run(7.0);
    (1..=60).for_each(|number| wan.hear(near, &tank(number, Force::FRIENDLY, f64::from(number % 2) * 200e3, wan.now)));
    wan.nodes[far].is_cut = false;
    wan.run(2.0);
    let prefix =
        format!("{}/1/{:x}/", wan.world(far).node(), wan.world(far).objects().next().unwrap().class().0 as u32);
    let keys = wan.nodes[near].keys.keys();
    assert_eq!(
        keys.filter(|key| key.starts_with(&prefix) && !key.ends_with('_')).count(),
        2,
        "{:?}",
        wan.nodes[near].keys
    );
}

#[test]
fn under_a_budget_events_and_voice_go_first_then_the_most_wrong_and_nothing_starves() {
    let (mut wan, near, far) = pair("budget = '8kB'");
    let key = |entity| DisKey { exercise: 1, entity: EntityId::new(1, 1, entity) };
    let (start, before) = (wan.now, wan.nodes[near].wire_bytes);
    // Tanks 1 to 10 jump by 20 m a step, and the other 390 creep.
    let place = |number: u16, step: u16| f64::from(step) * if number <= 10 { 20.0 } else { 0.001 };
    let (mut sent_at, mut worst_lag) = (Vec::new(), [0.0_f64; 2]);
    for step in 1..=150 {
        (1..=400).for_each(|number| wan.hear(near, &tank(number, Force::FRIENDLY, place(number, step), wan.now)));
        let data = std::iter::repeat_with(|| wan.random.u8(..)).take(160).collect();
        wan.hear(near, &encoded(Body::Signal(Signal { data, ..Default::default() }), wan.now));
        wan.hear(near, &shot(step, 1, 2, wan.now));
        sent_at.push(wan.now);
        wan.run(0.2);
        for number in (1..=400).filter(|_| step > 75) {
            let (lag, kind) = (
                wan.now.seconds_since(wan.world(far).entity(key(number)).unwrap().valid_at()),
                usize::from(number > 10),
            );
            worst_lag[kind] = worst_lag[kind].max(lag);
        }
    }
    let rate = (wan.nodes[near].wire_bytes - before) as f64 / wan.now.seconds_since(start);
    assert!((7000.0..8200.0).contains(&rate), "{rate} bytes a second");
    assert!(worst_lag[0] < 0.7 && (1.0..12.0).contains(&worst_lag[1]), "{worst_lag:?}");
    for kind in [PduType::FIRE, PduType::SIGNAL] {
        let arrivals: Vec<_> =
            wan.nodes[far].sent.iter().filter(|(_, it)| it[2] == kind.0).map(|(time, _)| *time).collect();
        assert_eq!(arrivals.len(), sent_at.len());
        assert!(arrivals.iter().zip(&sent_at).skip(5).all(|(arrival, sent)| arrival.seconds_since(*sent) < 0.15));
    }
    assert!(wan.link(near, "south").unwrap().queue_objects > 100);
    wan.run(12.0);
    assert_identical(&wan, "");
}

#[test]
fn state_keeps_a_share_when_events_would_take_the_whole_budget() {
    let (mut wan, near, far) = pair("budget = '20kB'");
    for step in 1..=600 {
        wan.hear(near, &tank(1, Force::FRIENDLY, step.into(), wan.now));
        let noise: Vec<_> = std::iter::repeat_with(|| wan.random.u8(..)).take(4084).collect();
        wan.hear(near, &[&[7, 1, 200, 0, 0, 0, 0, 0, 16, 0, 0, 0][..], &noise].concat());
        wan.run(0.05);
    }
    let link = wan.link(near, "south").unwrap();
    assert!(link.counters.dropped(Dropped::Backlog) > 100 && link.queue_bytes < 120_000, "{link:?}");
    assert!(wan.now.seconds_since(wan.world(far).objects().next().unwrap().valid_at()) < 7.0);
}
