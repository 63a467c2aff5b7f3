//! Cameras, picking, labels, the list and the inspector, with no GPU.

use glam::{Vec2, Vec3};
use simfed_federation::federate::Pose;
use simfed_pdus::dis::{ArticulatedPart, VariableParameter, patch};
use simfed_view::listing::Listing;
use simfed_view::picture::labels::Labels;
use simfed_view::viewer::{Button, Input, Key};

use crate::rig::*;

const FROM_ABOVE: &str = "--at 1s --camera top-down --look-at 36.8,-121.5 --distance 1000";

fn trio() -> Log {
    standing(&[
        state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.0),
        state(10, TANK, 2, pose(0.0, 200.0, 0.0), 0.0),
        state(2, JET, 3, pose(100.0, 0.0, 0.0), 0.0),
    ])
}

#[test]
fn the_action_is_framed_whether_it_is_a_truck_or_a_theatre() {
    let mut driver = Driver::of(
        &standing(&[state(1, "1.1.225.6.1.0.0", 1, pose(0.0, 0.0, 800.0), 0.0)]),
        "--at 1s --hide enlargement",
    );
    let truck = driver.seen("UNIT1").unwrap();
    assert!(truck.at.distance(WINDOW / 2.0) < 1.0 && (30.0..150.0).contains(&truck.radius), "{truck:?}");

    for span in [0.01, 1.0, 20.0] {
        let place = |number: u16| {
            Pose::at(50.0 + span * f64::from(number % 5) / 4.0, 179.0 + span * f64::from(number / 5) / 3.0, 0.0)
        };
        let mut states: Vec<_> = (0..20).map(|number| state(number + 1, TANK, 1, place(number), 0.0)).collect();
        // A stray, as from a simulator that has no position yet.
        states.extend((span < 10.0).then(|| state(99, TANK, 1, Pose::at(0.0, 0.0, 0.0), 0.0)));
        Driver::of(&standing(&states), "--at 1s").look(&[], |viewer, _| {
            let places = viewer.picture.seen.iter().map(|seen| seen.at / WINDOW);
            let (low, high) = places.fold((Vec2::MAX, Vec2::MIN), |(low, high), at| (low.min(at), high.max(at)));
            assert_eq!(viewer.picture.seen.len(), 20, "{span}");
            assert!(
                low.min_element() > 0.0 && high.max_element() < 1.0 && (high - low).max_element() > 0.5,
                "{low} {high}"
            );
        });
    }
}

#[test]
fn top_down_has_north_up_and_clicks_select() {
    let mut driver = Driver::of(&trio(), FROM_ABOVE);
    let scale = pixels_per_metre(WINDOW.y, 1000.0);
    for (name, east, north) in [("UNIT1", 0.0, 0.0), ("UNIT10", 200.0, 0.0), ("UNIT2", 0.0, 100.0)] {
        let expected = WINDOW / 2.0 + Vec2::new(east, -north) * scale;
        assert!(driver.seen(name).unwrap().at.distance(expected) < 0.5, "{name}");
        driver.click(expected + 4.0);
        assert_eq!(driver.selected().unwrap(), name);
    }
    driver.act(&[Input::Moved { to: Vec2::ONE, is_covered: true }, Input::Pressed(Button::Left), Input::Released]);
    assert_eq!(driver.selected().unwrap(), "UNIT2", "a click on a panel is not the scene's");
    driver.click(Vec2::ONE);
    assert_eq!(driver.selected(), None);
}

#[test]
fn panning_and_zooming_keep_the_ground_under_the_pointer() {
    let mut driver = Driver::of(&trio(), FROM_ABOVE);
    let from = driver.seen("UNIT10").unwrap().at;
    let to = from + Vec2::new(-60.0, 90.0);
    driver.drag(Button::Other, from, to);
    assert!(driver.seen("UNIT10").unwrap().at.distance(to) < 1.0);
    driver.act(&[Input::Scrolled(3.0)]);
    assert!(driver.seen("UNIT10").unwrap().at.distance(to) < 1.0 && driver.0.rig.distance < 600.0);
}

#[test]
fn follow_keeps_the_subject_centred_and_the_cockpit_looks_ahead() {
    let log = standing(&[
        state(1, JET, 1, pose(0.0, 0.0, 500.0).heading(90.0), 200.0),
        state(2, JET, 2, pose(0.0, 5000.0, 500.0), 0.0),
    ]);
    let mut driver = Driver::of(&log, "--select UNIT1");
    driver.keys("2");
    assert!((0..10).all(|_| driver.seen("UNIT1").unwrap().at.distance(WINDOW / 2.0) < 0.01));
    driver.keys("3");
    assert!(driver.seen("UNIT1").is_none() && driver.seen("UNIT2").unwrap().at.distance(WINDOW / 2.0) < 2.0);
    driver.act(&[Input::Key(Key::Escape)]);
    driver.keys("2");
    assert_eq!((driver.0.rig.mode().name(), &*driver.0.notices[0].0), ("Orbit", "Select an entity first"));
}

#[test]
fn millimetres_survive_to_the_gpu() {
    let log = standing(&[state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.01)]);
    let mut driver = Driver::of(&log, "--camera top-down --look-at 36.8,-121.5 --distance 20");
    let mut origin = || driver.look(&[], |viewer, _| Vec3::from(viewer.picture.parts[0].1.transform[3]));
    let origins: Vec<_> = (0..20).map(|_| origin()).collect();
    assert!(origins.windows(2).all(|pair| (pair[0].distance(pair[1]) - 0.001).abs() < 2e-5), "{origins:?}");
}

#[test]
fn a_turret_turns_at_its_rate() {
    let mut tank = state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.0);
    let part = |parameter_type, value| {
        VariableParameter::ArticulatedPart(ArticulatedPart { parameter_type, value, ..Default::default() })
    };
    patch::set_parameters(&mut tank, &[part(4096 + 11, 0.5), part(4096 + 12, 0.25)]).unwrap();
    Driver::of(&standing(&[tank]), FROM_ABOVE).look(&[], |viewer, _| {
        let [hull, turret] = [0, 1].map(|part| viewer.picture.parts[part].1.transform.map(Vec3::from));
        assert!((turret[0].dot(hull[1]).atan2(turret[0].dot(hull[0])) - 0.75).abs() < 1e-3);
    });
}

#[test]
fn far_entities_are_points_and_the_earth_hides_what_is_behind_it() {
    let log =
        standing(&[state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.0), state(2, JET, 1, Pose::at(-36.8, 58.5, 9000.0), 0.0)]);
    for (distance, models) in [(5_000, 1), (5_000_000, 0)] {
        let mut driver = Driver::of(&log, &format!("--at 1s --camera top-down --select UNIT1 --distance {distance}"));
        assert_eq!(driver.look(&[], |viewer, _| (viewer.picture.seen.len(), viewer.picture.model_count)), (1, models));
    }
}

#[test]
fn labels_never_overlap_and_the_selected_has_one() {
    for entities in [30, 400, 4000] {
        Driver::of(&synthetic(entities, 3.0), "--at 2s").look(&[], |viewer, scene| {
            let (mut labels, urgent) = (Labels::default(), viewer.picture.seen[17].index);
            labels.place((&viewer.picture, scene, &viewer.view.viewport), &[urgent], true, |_| Vec2::new(60.0, 14.0));
            assert!(labels.placed.len() >= 10 && labels.placed[0].seen.index == urgent, "{}", labels.placed.len());
            for (rank, a) in labels.placed.iter().map(|label| label.corners).enumerate() {
                assert!(
                    labels.placed[..rank]
                        .iter()
                        .all(|b| (a[1].min(b.corners[1]) - a[0].max(b.corners[0])).min_element() < 0.0)
                );
            }
        });
    }
}

#[test]
fn the_list_follows_the_search_and_the_filter() {
    let cases = [
        ("", "", "UNIT1 UNIT2 UNIT10"),
        ("", " unit1", "UNIT1 UNIT10"),
        ("", "f-16", "UNIT2"),
        ("", "1:1:10", "UNIT10"),
        ("--filter force!=opposing", "abrams", "UNIT1"),
        ("--filter class==Aircraft", "", "UNIT2"),
    ];
    for (filter, search, expected) in cases {
        Driver::of(&trio(), &format!("{FROM_ABOVE} {filter}")).look(&[], |viewer, scene| {
            let mut listing = Listing::default();
            listing.refresh(scene, search);
            assert_eq!(
                listing.rows.iter().map(|&id| scene.entity(id).unwrap().label()).collect::<Vec<_>>().join(" "),
                expected
            );
            assert_eq!(viewer.picture.seen.len(), listing.counts.iter().sum::<usize>());
            assert_eq!(viewer.picture.seen.len() == 3, filter.is_empty());
        });
    }
}

#[test]
fn the_search_finds_an_entity_by_a_marking_that_it_got_later() {
    let (mut scene, mut listing) = (simfed_view::scene::Scene::default(), Listing::default());
    let found = [1, 2].map(|number| {
        let image = &state(number, TANK, 1, pose(0.0, 0.0, 0.0), 0.0);
        scene.apply(at(0.0), simfed_view::scene::Change::State { id: Default::default(), true_at: at(0.0), image });
        listing.refresh(&scene, "unit2");
        listing.rows.len()
    });
    assert_eq!(found, [0, 1]);
}

#[test]
fn a_time_is_read_as_the_other_commands_read_it() {
    let log = [0.0, 600.0].map(|time| (time, state(1, TANK, 1, pose(0.0, 0.0, 0.0), 0.0))).to_vec();
    let now = |time| Driver::of(&log, &format!("--at {time}")).look(&[], |viewer, _| viewer.now);
    assert_eq!(["90", "2M"].map(now), [at(90.0), at(120.0)]);
}

#[test]
fn the_inspector_has_the_owner_and_the_attributes() {
    let rows =
        Driver::of(&trio(), FROM_ABOVE).look(&[], |viewer, scene| simfed_view::facts::sections(scene, 1, viewer.now));
    let rows: Vec<_> = rows.iter().flat_map(|(_, rows)| rows).map(|(name, value)| format!("{name}={value}")).collect();
    for row in [
        "Owner=dis:1:1",
        "Class=GroundVehicle",
        "Latitude=36.80000° N",
        "ForceIdentifier=Opposing",
        "DamageState=NoDamage",
    ] {
        assert!(rows.iter().any(|it| it == row), "{row} is not in {rows:?}");
    }
}

#[test]
fn keys_play_step_and_skip_both_ways() {
    let mut driver = Driver::of(&trio(), "--at 30s");
    let text = Key::Text;
    let steps = [
        (Key::Right, 40.0),
        (Key::Left, 30.0),
        (text('.'), 30.1),
        (text(','), 30.0),
        (text(']'), 30.0),
        (text(' '), 30.2),
        (Key::End, 60.0),
        (Key::Home, 0.0),
        (Key::Left, 0.0),
    ];
    for (key, seconds) in steps {
        driver.act(&[Input::Key(key)]);
        assert!((driver.look(&[], |viewer, _| viewer.now.seconds_since(at(0.0))) - seconds).abs() < 1e-6, "{key:?}");
    }
}
