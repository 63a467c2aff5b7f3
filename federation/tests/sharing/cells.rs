use std::collections::BTreeSet;

use glam::DVec3;
use h3o::{LatLng, Resolution};
use simfed_federation::cells::{group_of, groups_within};
use simfed_federation::geodesy::{Geodetic, LocalFrame};
use simfed_federation::time::Time;
use simfed_federation::world::{Area, NodeId, World};

fn place(latitude: f64, longitude: f64) -> Geodetic {
    Geodetic { latitude, longitude, height: 0.0 }
}

/// The poles, the antimeridian, the twelve pentagons, and so many random places.
fn places(random: &mut fastrand::Rng, more: usize) -> Vec<Geodetic> {
    let pentagons = Resolution::Four.pentagons().map(LatLng::from).map(|it| place(it.lat(), it.lng()));
    let others = (0..more).map(|_| place((2.0 * random.f64() - 1.0).asin().to_degrees(), 360.0 * random.f64() - 180.0));
    [place(90.0, 0.0), place(-90.0, 0.0), place(10.0, 180.0)].into_iter().chain(pentagons).chain(others).collect()
}

#[test]
fn a_cover_has_the_group_of_every_point_within_it() {
    let mut random = fastrand::Rng::with_seed(1);
    for centre in places(&mut random, 60) {
        let frame = LocalFrame::at(Geodetic { height: 30e3 * random.f64() - 10e3, ..centre });
        for radius in [0.0, 3e3, 26e3, 150e3] {
            let groups = groups_within(frame.origin, radius, 1024).unwrap();
            for _ in 0..60 {
                let direction = DVec3::from_array([1.0, 1.0, 0.1].map(|scale| scale * (random.f64() - 0.5)));
                let point = frame.to_world(direction.normalize() * radius * random.f64().powf(0.1));
                assert!(groups.contains(&group_of(point, 0.0, 1024)), "{centre:?} {radius}");
            }
        }
    }
}

#[test]
fn absurd_input_falls_back_on_groups_that_are_heard() {
    let here = place(36.6, -121.9).to_ecef();
    for radius in [2e6, 7e6, 1e300, f64::INFINITY, f64::NAN] {
        assert_eq!(groups_within(here, radius, 254), None);
    }
    for centre in [DVec3::NAN, DVec3::INFINITY, DVec3::ZERO] {
        assert_eq!(groups_within(centre, 5e4, 254), None);
    }
    assert_eq!([groups_within(here, 1.0, 0), groups_within(here, 1.0, 1)], [None, None]);
    assert_eq!([group_of(DVec3::NAN, 0.0, 254), group_of(here, 2001.0, 254), group_of(here, 0.0, 0)], [0; 3]);
    assert!([DVec3::ZERO, DVec3::MAX].into_iter().all(|position| group_of(position, 0.0, 254) <= 254));
}

fn watcher() -> impl FnMut(DVec3) -> BTreeSet<u16> {
    let mut world = World::new(NodeId(1));
    let member = world.join("observer");
    move |centre| {
        world.set_area(member, Some(Area::around(centre, 20e3)));
        world.groups_wanted(254, Time::ZERO).unwrap()
    }
}

#[test]
fn twenty_kilometres_take_under_a_twentieth_of_a_thousand_kilometre_square() {
    const SIDE: usize = 80;
    let mut random = fastrand::Rng::with_seed(2);
    let mut groups_at = watcher();
    for middle in places(&mut random, 10) {
        let frame = LocalFrame::at(middle);
        let at = |north: f64, east: f64| frame.to_world(DVec3::new(north - 0.5, east - 0.5, 0.0) * 1e6);
        let mut counts = [0; 255];
        for point in 0..SIDE * SIDE {
            let [north, east] = [point / SIDE, point % SIDE].map(|step| (step as f64 + 0.5) / SIDE as f64);
            counts[usize::from(group_of(at(north, east), 0.0, 254))] += 1;
        }
        for _ in 0..150 {
            let groups = groups_at(at(random.f64(), random.f64()));
            let heard: usize = groups.iter().map(|&group| counts[usize::from(group)]).sum();
            assert!(heard * 20 < SIDE * SIDE, "{heard} in {} groups near {middle:?}", groups.len());
        }
    }
}

#[test]
fn groups_do_not_flap_as_a_centre_goes_to_and_fro() {
    for kilometre in 0..60 {
        let mut groups_at = watcher();
        let [there, back] = [0.0, 1.5].map(|step| crate::rig::east(f64::from(kilometre) + step));
        groups_at(back);
        assert_eq!(groups_at(there), groups_at(back));
    }
}
