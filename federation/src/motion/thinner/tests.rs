use simfed_pdus::dis::{Marking, patch};

use super::*;
use crate::motion::retime_entity_state;
use crate::rpr::blank_entity_state;

const START: DVec3 = DVec3::new(6_378_137.0, 0.0, 0.0);

fn at(millis: u64) -> Time {
    Time::ZERO + Duration::from_millis(millis)
}

fn state(position: DVec3, velocity: DVec3) -> Vec<u8> {
    let mut bytes = blank_entity_state();
    Kinematics { position: START + position, velocity, ..Kinematics::default() }
        .with_fitting_algorithm()
        .write_to(&mut bytes);
    bytes
}

/// Thins what `source` gives at each of 3,000 steps of 10 ms. Returns how many states were passed on, and the
/// receiver's greatest distance from `truth` after the first second.
fn thin(source: impl Fn(u64) -> Option<Vec<u8>>, truth: impl Fn(f64) -> DVec3) -> (usize, f64) {
    let thresholds = Thresholds { heartbeat: Duration::MAX, stationary_heartbeat: Duration::MAX, ..Default::default() };
    let (mut thinner, mut newest, mut shown) = (Thinner::default(), (Vec::new(), Time::ZERO), Default::default());
    let (mut count, mut worst) = (0, 0.0_f64);
    for millis in (0..30_000).step_by(10) {
        let now = at(millis);
        let need = match source(millis) {
            Some(pdus) => {
                newest = (pdus, now);
                thinner.observe(&thresholds, &newest.0, now)
            }
            None if now >= thinner.review_at() => thinner.review(&thresholds, &newest.0, newest.1, now),
            None => Need::None,
        };
        if need != Need::None {
            let mut pdus = newest.0.clone();
            thinner.complete(&mut pdus);
            retime_entity_state(&mut pdus, now.since(newest.1));
            thinner.sent(&pdus, now);
            (shown, count) = ((Kinematics::from(EntityStateView::new(&pdus).unwrap()), now), count + 1);
        }
        let position = shown.0.position_after(now.seconds_since(shown.1)) - START;
        worst = worst.max(if millis < 1000 { 0.0 } else { position.distance(truth(millis as f64 / 1e3)) });
    }
    (count, worst)
}

fn circle(seconds: f64) -> DVec3 {
    DVec3::new(0.0, (seconds / 20.0).cos(), (seconds / 20.0).sin()) * 400.0
}

fn along_the_circle(seconds: f64) -> DVec3 {
    DVec3::new(0.0, -(seconds / 20.0).sin(), (seconds / 20.0).cos()) * 20.0
}

#[test]
fn a_fast_stream_is_cut_to_what_keeps_the_bound() {
    let source = |millis| (millis % 50 == 0).then_some(millis as f64 / 1e3);
    let (count, worst) = thin(|millis| source(millis).map(|it| state(circle(it), along_the_circle(it))), circle);
    // At 1 m/s² the error reaches a metre in 1.4 s.
    assert!((20..26).contains(&count) && worst < 1.01, "{count} states, {worst} m");
}

#[test]
fn velocity_is_estimated_for_a_source_that_gives_none() {
    let source = |millis| (millis % 50 == 0).then(|| state(circle(millis as f64 / 1e3), DVec3::ZERO));
    let (count, worst) = thin(source, circle);
    assert!(count < 35 && worst < 1.05, "{count} of 600 states, {worst} m");
}

#[test]
fn an_estimate_ends_when_its_source_falls_silent() {
    let truth = |seconds: f64| DVec3::Y * seconds.min(10.0);
    let source =
        |millis| (millis % 50 == 0 && millis <= 10_000).then(|| state(truth(millis as f64 / 1e3), DVec3::ZERO));
    let (count, worst) = thin(source, truth);
    assert!(count <= 4 && worst < 1.0, "{count} states, {worst} m");
}

#[test]
fn a_jump_is_not_taken_for_speed() {
    let truth = |seconds: f64| DVec3::Y * if seconds < 5.0 { 0.0 } else { 900.0 };
    let (count, worst) =
        thin(|millis| (millis % 50 == 0).then(|| state(truth(millis as f64 / 1e3), DVec3::ZERO)), truth);
    assert_eq!((count, worst), (2, 0.0));
}

#[test]
fn a_small_correction_is_sent_later_if_its_source_says_no_more() {
    let truth = |seconds: f64| DVec3::Y * 10.0 * seconds + DVec3::Z * 0.4 * (seconds - 2.0).max(0.0);
    let velocity = |millis| DVec3::new(0.0, 10.0, if millis < 2000 { 0.0 } else { 0.4 });
    let source =
        |millis| (millis % 50 == 0 && millis <= 2000).then(|| state(truth(millis as f64 / 1e3), velocity(millis)));
    let (count, worst) = thin(source, truth);
    assert!(count == 2 && worst < 1.0, "{count} states, {worst} m");
}

#[test]
fn other_changes_and_heartbeats_are_needed() {
    let (thresholds, mut thinner, mut pdus) = (Thresholds::default(), Thinner::default(), state(DVec3::Y, DVec3::ZERO));
    assert_eq!(thinner.observe(&thresholds, &pdus, at(0)), Need::Change);
    thinner.sent(&pdus, at(0));
    patch::set_timestamp(&mut pdus, at(50).into());
    assert_eq!(thinner.observe(&thresholds, &pdus, at(50)), Need::None);
    assert_eq!(thinner.observe(&thresholds, &pdus, at(5000)), Need::Motion(0.0));
    let (mut renamed, mut damaged) = (pdus.clone(), pdus.clone());
    patch::set_marking(&mut renamed, Marking::new("NEW"));
    patch::set_appearance(&mut damaged, EntityStateView::new(&pdus).unwrap().appearance().with_damage(1));
    for changed in [renamed, damaged] {
        assert_eq!(thinner.observe(&thresholds, &changed, at(5050)), Need::Change);
    }
}
