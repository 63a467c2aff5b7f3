//! Captures: what they show, and that seeking is playing.

use std::time::Duration;

use glam::DVec3;
use simfed_captures::Reader;
use simfed_federation::motion::Kinematics;
use simfed_federation::time::Time;
use simfed_federation::world::DisKey;
use simfed_pdus::dis::{Appearance, PduType, PduView, patch};
use simfed_view::recording::{Recording, Traffic};
use simfed_view::scene::Scene;

use crate::rig::*;

fn index(log: &Log) -> Recording {
    Recording::index(Reader::open(Capture::of(log).path()).unwrap(), Traffic::new(None, None)).unwrap()
}

/// All that there is to a scene, without relying on how it saves itself.
fn describe(scene: &Scene, now: Time) -> String {
    let entities = scene.entities().iter().enumerate().map(|(index, it)| {
        let poses = [0, 200, 500].map(|millis| scene.pose(index, now + Duration::from_millis(millis)));
        (it.id, it.heard_at, it.state().bytes(), &it.trail, &it.details, poses)
    });
    format!("{:?} {:?} {:?}", entities.collect::<Vec<_>>(), scene.tracks(), scene.effects(now).collect::<Vec<_>>())
}

#[test]
fn a_seek_in_any_order_gives_the_scene_that_playing_does() {
    let log = synthetic(200, 240.0);
    assert!(log.len() > 12_000, "there must be several keyframes");
    // The reference never touches the index. It is taken wherever the next datagram is later.
    let (mut traffic, mut played, mut random) =
        (Traffic::new(None, None), Scene::default(), fastrand::Rng::with_seed(1));
    let mut expected = Vec::new();
    for pair in log.windows(2) {
        traffic.take(&datagram(&pair[0]), &mut played);
        if pair[1].0 > pair[0].0 + 1e-5 && random.usize(..500) == 0 {
            let now = Time::ZERO + traffic.position() + Duration::from_micros(2);
            expected.push((now, describe(&played, now), played.effects(now).count()));
        }
    }
    assert!(expected.len() > 20 && expected.iter().any(|(.., effects)| *effects > 0));

    let (mut recording, mut scene) = (index(&log), Scene::default());
    for _ in 0..2 {
        for (now, description, _) in &expected {
            recording.seek(&mut scene, *now).unwrap();
            assert!(describe(&scene, *now) == *description, "at {:.3} s", now.seconds_since(Time::ZERO));
        }
        random.shuffle(&mut expected);
    }
}

#[test]
fn entities_are_where_their_last_pdus_put_them_and_the_marks_count_the_shots() {
    let log = synthetic(24, 120.0);
    let (mut recording, mut scene) = (index(&log), Scene::default());
    recording.seek(&mut scene, at(100.0)).unwrap();
    let pdus = || log.iter().map(|(time, bytes)| (*time, PduView::new(bytes).unwrap()));
    let states = pdus().filter(|(time, _)| *time <= 100.0).filter_map(|(time, pdu)| Some((time, pdu.entity_state()?)));
    let last: std::collections::BTreeMap<_, _> =
        states.map(|(time, state)| (state.entity_id(), (time, state))).collect();
    let alive: Vec<_> = last.values().filter(|(_, state)| !state.appearance().is_deactivated()).collect();
    assert_eq!(scene.entities().len(), alive.len());
    for (time, state) in alive {
        let index = scene.index_of(DisKey { exercise: 1, entity: state.entity_id() }.into()).unwrap();
        let truth = Kinematics::from(*state).position_after(100.0 - time);
        assert!(scene.tracks()[index].position(at(100.0)).distance(truth) < 0.05);
    }
    let count = |kind| pdus().filter(|(_, pdu)| pdu.pdu_type() == kind).count() as u32;
    let sums = recording.marks.iter().fold([0; 3], |[a, b, c], it| [a + it.shots, b + it.detonations, c + it.kills]);
    assert_eq!(sums[..2], [count(PduType::FIRE), count(PduType::DETONATION)]);
    assert!(sums.iter().all(|&sum| sum > 0), "{sums:?}");
}

#[test]
fn entities_time_out_or_leave_and_come_back_on_a_seek() {
    let jet = state(1, JET, 1, pose(0.0, 0.0, 1000.0), 200.0);
    let tank = state(2, TANK, 2, pose(0.0, 0.0, 0.0), 0.0);
    let mut leaving = tank.clone();
    patch::set_appearance(&mut leaving, Appearance(0).with_deactivated(true));
    let (mut recording, mut scene) = (index(&vec![(0.0, jet), (0.0, tank), (30.0, leaving)]), Scene::default());
    for (seconds, labels) in [(30.0, ""), (11.9, "UNIT1 UNIT2"), (12.1, "UNIT2"), (0.0, "UNIT1 UNIT2"), (29.9, "UNIT2")]
    {
        recording.seek(&mut scene, at(seconds)).unwrap();
        assert_eq!(scene.entities().iter().map(|it| it.label()).collect::<Vec<_>>().join(" "), labels, "at {seconds}");
    }
}

#[test]
fn a_correction_is_smoothed_and_then_gone() {
    let [before, after] = [0.0, 20.0].map(|east| state(1, TANK, 1, pose(0.0, east, 0.0), 0.0));
    let (mut recording, mut scene) =
        (index(&vec![(0.0, before), (5.0, after.clone()), (10.0, after)]), Scene::default());
    let offsets = [4.99, 5.01, 5.3, 6.0].map(|seconds| {
        recording.seek(&mut scene, at(seconds)).unwrap();
        scene.pose(0, at(seconds)).unwrap().position.distance(HOME.to_ecef()).round()
    });
    assert_eq!(offsets, [0.0, 0.0, 10.0, 20.0]);
}

#[test]
fn a_correction_that_comes_before_the_last_has_faded_causes_no_jump() {
    let report = |(time, east)| (time, state(1, TANK, 1, pose(0.0, east, 0.0), 0.0));
    let log = [(0.0, 0.0), (5.0, 20.0), (5.3, 40.0), (5.6, 60.0), (10.0, 60.0)].map(report).to_vec();
    let (mut recording, mut scene) = (index(&log), Scene::default());
    let offsets = (490..630).map(|step| {
        let now = at(f64::from(step) / 100.0);
        recording.seek(&mut scene, now).unwrap();
        scene.pose(0, now).unwrap().position.distance(HOME.to_ecef())
    });
    let offsets: Vec<_> = offsets.collect();
    assert!(offsets.windows(2).all(|pair| (pair[1] - pair[0]).abs() < 1.0), "{offsets:?}");
    assert_eq!(offsets[offsets.len() - 1].round(), 60.0);
}

#[test]
fn damaged_pdus_and_impossible_numbers_stop_nothing() {
    let mut random = fastrand::Rng::with_seed(2);
    let mut log = synthetic(40, 40.0);
    for (_, pdu) in log.iter_mut().skip(40) {
        for _ in 0..4 {
            let place = random.usize(12..pdu.len());
            pdu[place] = [0xff, 0x7f, random.u8(..)][random.usize(..3)];
        }
    }
    for (number, location) in (1..).zip([[f64::NAN; 3], [f64::INFINITY; 3], [0.0; 3], [1e300; 3]]) {
        let mut lost = state(number, TANK, 1, pose(0.0, 0.0, 0.0), 0.0);
        patch::set_location(&mut lost, location);
        log.insert(0, (0.0, lost));
    }
    let mut driver = Driver::of(&log, "--show reckoning");
    driver.keys("]]]");
    for _ in 0..50 {
        driver.keys(["n2", "n3", "1a", "4"][random.usize(..4)]);
        driver.look(&[], |viewer, scene| {
            assert!(viewer.view.eye.is_finite() && viewer.view.eye != DVec3::ZERO && viewer.ground.is_finite());
            (0..scene.entities().len())
                .step_by(20)
                .for_each(|it| drop(simfed_view::facts::sections(scene, it, viewer.now)));
        });
    }
    assert!(driver.seen("UNIT1").is_none() && driver.seen("UNIT3").is_none());
}

#[test]
#[ignore = "needs the corpus"]
fn vr_forces_captures_show_their_entities_and_shots() {
    let corpus = std::env::var("SIMFED_CORPUS").unwrap() + "/captures";
    // The battle has 22, but its times are whole seconds, and the missile 1:3001:84 comes and goes within one.
    for (name, entities, shots) in [("v5-battle", 21, 15), ("v5-duel", 3, 1), ("v7-block", 1, 0)] {
        let reader = Reader::open(format!("{corpus}/vrforces-{name}.pcap")).unwrap();
        let (mut recording, mut scene) =
            (Recording::index(reader, Traffic::new(None, None)).unwrap(), Scene::default());
        let mut ids = std::collections::BTreeSet::new();
        for step in 0..=recording.length.as_millis() as u32 / 10 {
            recording.seek(&mut scene, at(f64::from(step) / 100.0)).unwrap();
            ids.extend(scene.entities().iter().map(|entity| entity.id));
        }
        assert_eq!(
            (ids.len(), recording.marks.iter().map(|mark| mark.shots).sum::<u32>()),
            (entities, shots),
            "{name}"
        );
    }
}
