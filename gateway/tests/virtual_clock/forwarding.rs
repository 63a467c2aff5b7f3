use simfed::Playback;
use simfed_bridges::counters::DropReason;
use simfed_captures::Reader;
use simfed_pdus::dis::*;

use crate::rig::*;

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/skirmish.pcap");

#[test]
fn a_capture_leaves_as_it_came_and_the_same_every_time() {
    let config = "[[dis]]\nlisten = '239.0.0.1:3000'\n[[dis]]\nlisten = '239.0.0.2:3000'".parse().unwrap();
    let play = || {
        let mut playback = Playback::new(&config);
        playback.play("dis1", SAMPLE).unwrap();
        playback
    };
    let (first, second) = (play(), play());
    let mut reader = Reader::open(SAMPLE).unwrap();
    for sent in first.sent() {
        let datagram = reader.next_datagram().unwrap().unwrap();
        assert_eq!((sent.bridge.as_str(), sent.time, &sent.payload[..]), ("dis2", datagram.time, datagram.payload));
    }
    assert!(reader.next_datagram().unwrap().is_none());
    assert_eq!(first.sent(), second.sent());
    let ids = |playback: &Playback| playback.world().objects().map(|object| object.id()).collect::<Vec<_>>();
    assert_eq!(ids(&first), ids(&second));
    assert_eq!(first.findings(), []);

    let error = play().play("range", SAMPLE).unwrap_err().to_string();
    assert!(error.contains("\"range\"") && error.contains("dis2"), "{error}");
}

#[test]
fn old_versions_private_types_and_radios_on_no_entity_cross() {
    let mut rig = Rig::new(&["", ""]);
    let mut datagrams: Vec<_> =
        (4..=7).map(|version| Pdu::new(version, 1, START.into(), tank(version.into())).to_bytes().unwrap()).collect();
    datagrams.extend([raw(137, 129, 20, b"private"), raw(26, 4, 32, &[]), raw(200, 200, 60_000, b"large")]);
    datagrams.iter().for_each(|datagram| rig.hear("a", datagram));
    assert_eq!(rig.sent("b"), datagrams);
    assert_eq!(rig.entities(), 4);
}

#[test]
fn bundles_keep_their_shape_and_their_padding() {
    let mut rig = Rig::new(&["", ""]);
    let odd = raw(200, 200, 20, b"odd");
    let padded = [&odd[..], &[0; 4], &rig.pdu(tank(1))].concat();
    let packed = [&odd[..], &rig.pdu(tank(2)), &coupled(rig.pdu(tank(3)))].concat();
    for datagram in [&padded, &packed, &odd] {
        rig.hear("a", datagram);
    }
    assert_eq!(rig.sent("b"), [padded, packed, odd]);
    let counters = rig.gateway.counters("a").unwrap();
    assert_eq!(
        counters.received.by_type().map(|(kind, count)| (kind.0, count)).collect::<Vec<_>>(),
        [(1, 3), (72, 1), (200, 3)]
    );
}

#[test]
fn whole_pdus_go_on_and_the_rest_is_counted() {
    let mut rig = Rig::new(&["", ""]);
    let (whole, cut) = (rig.pdu(tank(1)), rig.pdu(tank(2)));
    rig.hear("a", &[&whole[..], &cut[..100]].concat());
    rig.hear("a", &cut[..100]);
    rig.hear("a", b"");
    rig.hear("a", b"GET / HTTP/1.1\r\n");
    let too_short_for_its_type = raw(1, 1, 40, &[0, 1, 0, 2, 0, 9]);
    rig.hear("a", &too_short_for_its_type);
    assert_eq!(rig.sent("b"), [whole, too_short_for_its_type]);
    assert_eq!((rig.dropped("a", DropReason::Malformed), rig.entities()), (4, 1));
}

#[test]
fn damaged_traffic_never_harms_the_rest() {
    let mut random = fastrand::Rng::with_seed(7);
    let mut rig =
        Rig::new(&["centripetal = true", "", "version = 6\nbundle = true\nforward = 'speed > 1 or pdu == \"Fire\"'"]);
    let update = EntityStateUpdate { entity_id: id(1), ..Default::default() };
    let seeds = [coupled(rig.pdu(jet(1, 0.0))), rig.pdu(fire(1)), rig.pdu(update), rig.pdu(tank(2))];
    rig.hear("a", &seeds[0]);
    for _ in 0..20_000 {
        let mut datagram = [random.choice(&seeds).unwrap().clone(), random.choice(&seeds).unwrap().clone()].concat();
        for _ in 0..random.usize(..8) {
            let at = random.usize(..datagram.len());
            datagram[at] = random.choice([0, 0x7f, 0xff, random.clone().u8(..)]).unwrap();
        }
        datagram.truncate(random.usize(..datagram.len() * 4));
        rig.hear("a", &datagram);
        rig.wait(0.01);
        rig.gateway.take_sent();
    }
    let (a, b) = (rig.gateway.counters("a").unwrap(), rig.gateway.counters("b").unwrap());
    assert_eq!(a.received.pdus(), b.sent.pdus());
    assert!(a.received.pdus() > 20_000 && a.reckoning_error.sum().is_finite());
    let healthy = rig.say(tank(999));
    assert_eq!(rig.sent("b"), [healthy]);
}

#[test]
fn exercises_stay_apart() {
    let mut rig = Rig::new(&["", "", "exercise = 2"]);
    let first = rig.pdu(tank(1));
    let second = in_exercise(2, first.clone());
    rig.hear("a", &first);
    rig.hear_from("a", ANOTHER, &second);
    let sent: Vec<_> = rig.gateway.take_sent().into_iter().map(|sent| (sent.bridge, sent.payload)).collect();
    assert_eq!(sent, [("b".into(), first), ("b".into(), second.clone()), ("c".into(), second)]);
    assert_eq!((rig.entities(), rig.dropped("c", DropReason::Exercise)), (2, 1));
    rig.hear("c", &rig.pdu(tank(5)));
    assert_eq!((rig.entities(), rig.dropped("c", DropReason::Exercise)), (2, 2));
}

#[test]
fn an_exercise_is_renumbered_both_ways_in_coupled_pdus_too() {
    let mut rig = Rig::new(&["", "exercise = 1\nwire_exercise = 7"]);
    let as_seven = |mut unit: Vec<u8>| {
        (unit[1], unit[145]) = (7, 7);
        unit
    };
    let (out, back) = (coupled(rig.pdu(tank(1))), coupled(rig.pdu(tank(2))));
    rig.hear("a", &out);
    assert_eq!(rig.sent("b"), [as_seven(out)]);
    rig.hear("b", &as_seven(back.clone()));
    assert_eq!(rig.sent("a"), [back]);
    assert!(rig.entity(2).is_some());
    rig.hear("b", &rig.pdu(tank(3)));
    assert_eq!((rig.sent("a").len(), rig.dropped("b", DropReason::Exercise)), (0, 1));
}

#[test]
fn versions_convert_and_what_cannot_goes_as_it_is() {
    let mut rig = Rig::new(&["version = 7", "version = 6"]);
    let unit = coupled(rig.pdu(tank(1)));
    rig.hear("a", &unit);
    let mut expected = unit;
    (expected[0], expected[10]) = (6, 0);
    assert_eq!(rig.sent("b"), [expected]);
    assert_eq!(rig.gateway.counters("b").unwrap().unconverted, 1);

    let mut old = rig.pdu(fire(1));
    old[0] = 6;
    rig.hear("b", &old);
    old[0] = 7;
    assert_eq!(rig.sent("a"), [old]);
}

#[test]
fn bundles_are_split_or_packed_on_request() {
    let mut rig = Rig::new(&["", "bundle = false", "bundle = true\nbundle_bytes = 300"]);
    let units = [
        rig.pdu(tank(1)),
        rig.pdu(tank(2)),
        coupled(rig.pdu(tank(3))),
        raw(200, 200, 20, b"odd"),
        raw(201, 200, 16, b""),
    ];
    rig.hear("a", &units.concat());
    let sent = rig.gateway.take_sent();
    let on =
        |bridge| sent.iter().filter(|sent| sent.bridge == bridge).map(|sent| sent.payload.clone()).collect::<Vec<_>>();
    assert_eq!(on("b"), units);
    assert_eq!(on("c"), [units[..2].concat(), units[2..4].concat(), units[4].clone()]);
}

#[test]
fn a_partial_update_changes_the_entity_and_crosses_as_it_is() {
    let mut rig = Rig::new(&["", ""]);
    let update =
        |number| EntityStateUpdate { entity_id: id(number), location: jet(1, 1.0).location, ..Default::default() };
    let first = rig.say(jet(1, 0.0));
    rig.wait(1.0);
    let (known, unknown) = (rig.say(update(1)), rig.say(update(2)));
    let state = rig.entity(1).unwrap().entity_state().unwrap();
    assert_eq!((state.location(), &*state.marking().text()), (jet(1, 1.0).location, "JET 1"));
    assert_eq!((rig.sent("b"), rig.entities()), (vec![first, known, unknown], 1));
}

#[test]
fn a_deactivation_removes_the_entity_and_crosses_even_for_a_stranger() {
    let mut rig = Rig::new(&["", ""]);
    let said = [rig.say(tank(1)), rig.say(deactivated(tank(1))), rig.say(deactivated(tank(2)))];
    assert_eq!((rig.sent("b"), rig.entities()), (said.to_vec(), 0));
}

#[test]
fn a_full_world_keeps_its_entities_and_still_forwards() {
    let mut rig = Rig::with("max_objects = 2", &["", ""]);
    let said: Vec<_> = (1..=5).map(|number| rig.say(tank(number))).collect();
    assert_eq!(rig.sent("b"), said);
    assert!(rig.entity(1).is_some() && rig.entity(2).is_some());
    assert_eq!((rig.entities(), rig.gateway.counters("a").unwrap().untracked), (2, 3));
}

#[test]
fn the_centripetal_term_is_taken_out_and_put_back() {
    let mut rig = Rig::new(&["centripetal = true", ""]);
    // Turning right at 0.1 rad/s and 100 m/s takes 10 m/s² towards the right wing.
    let turning = |number, acceleration| EntityState {
        velocity: [100.0, 0.0, 0.0],
        dead_reckoning: DeadReckoning {
            algorithm: 8,
            acceleration,
            angular_velocity: [0.0, 0.0, 0.1],
            ..Default::default()
        },
        ..jet(number, 0.0)
    };
    let acceleration = |sent: Vec<Vec<u8>>| state_of(&sent[0]).dead_reckoning().acceleration.map(f64::from);
    rig.say(turning(1, [0.0, 10.0, 0.0]));
    assert!(distance(acceleration(rig.sent("b")), [0.0; 3]) < 1e-5);
    rig.hear("b", &rig.pdu(turning(2, [0.0; 3])));
    assert!(distance(acceleration(rig.sent("a")), [0.0, 10.0, 0.0]) < 1e-5);
}
