use glam::DVec3;
use simfed_federation::geodesy::{Attitude, Geodetic};
use simfed_federation::motion::{Algorithm, Kinematics};
use simfed_federation::vocabulary::{Transform, typed};
use simfed_federation::world::*;

use crate::rig::*;

const HARBOUR: Geodetic = Geodetic { latitude: 36.6, longitude: -121.9, height: 0.0 };
/// 80 m aft and 15 m up, facing to starboard.
const DECK: Transform = Transform { x: -80.0, y: 0.0, z: -15.0, heading: 90.0, pitch: 0.0, roll: 0.0 };

/// Northwards at 10 m/s, turning to starboard by 3° a second.
fn ship() -> Kinematics {
    Kinematics {
        algorithm: Algorithm::RPB,
        position: HARBOUR.to_ecef(),
        velocity: DVec3::X * 10.0,
        orientation: Attitude::default().to_euler(&HARBOUR),
        angular_velocity: DVec3::Z * 3_f64.to_radians(),
        ..Kinematics::default()
    }
}

/// A ship on node 0, with a helicopter of node 1 on its deck.
fn landed(net: &mut Net) -> (Federate, Federate, ObjectId, ObjectId) {
    let (navy, pilot) = (net.join(0), net.join(1));
    let frigate = net.park(navy, east(0.0));
    let new =
        Registration { succession: Succession::Orphan, ..Registration::of(simfed_federation::rpr::class::AIRCRAFT) };
    let helicopter = net.launch(pilot, new, east(5.0), DVec3::ZERO);
    net.set(navy, frigate, simfed_federation::rpr::typed::SPATIAL, ship()).unwrap();
    net.adopt(pilot, helicopter, frigate).unwrap();
    net.set(pilot, helicopter, typed::TRANSFORM, DECK).unwrap();
    (navy, pilot, frigate, helicopter)
}

/// Where the deck is after so long, by plane geometry: north, east and down from the harbour.
fn deck_after(seconds: f64) -> DVec3 {
    let (rate, heading) = (3_f64.to_radians(), 3_f64.to_radians() * seconds);
    let ship = DVec3::new(heading.sin(), 1.0 - heading.cos(), 0.0) * (10.0 / rate);
    let local = ship + DVec3::new(-80.0 * heading.cos(), -80.0 * heading.sin(), -15.0);
    HARBOUR.to_ecef() + HARBOUR.local_to_world() * local
}

/// As DIS has it: from the Entity State alone.
fn seen(net: &Net, node: usize, id: ObjectId) -> Kinematics {
    net.nodes[node].world.object(id).unwrap().kinematics_at(net.now).unwrap()
}

#[test]
fn a_helicopter_stays_on_the_deck_of_a_turning_ship() {
    let mut net = Net::new(3, 0);
    let (.., helicopter) = landed(&mut net);
    for second in 1..=60 {
        net.run(1.0);
        let motion = seen(&net, 2, helicopter);
        assert!(motion.position.distance(deck_after(second.into())) < 0.2, "at {second} s");
        let heading = Attitude::from_euler(motion.orientation, &HARBOUR).heading;
        assert!((heading - (90.0 + 3.0 * f64::from(second))).abs() < 0.6, "{heading}° at {second} s");
    }
    let updates = net.nodes[2].world.object(helicopter).unwrap().version();
    assert!(updates < 40, "dead reckoning does most of the work, yet there were {updates} updates");
}

#[test]
fn an_orphan_is_carried_by_its_custodian() {
    let mut net = Net::new(3, 0);
    let (_, pilot, _, helicopter) = landed(&mut net);
    net.run(1.0);
    net.resign(pilot);
    net.nodes[1].is_cut_off = true;
    net.run(29.0);
    assert!(seen(&net, 0, helicopter).position.distance(deck_after(30.0)) < 0.2);
    assert!(seen(&net, 2, helicopter).position.distance(deck_after(30.0)) < 0.2);
}

#[test]
fn a_child_stops_when_its_parent_ends_and_is_free_once_it_leaves() {
    let mut net = Net::new(3, 0);
    let (navy, pilot, frigate, helicopter) = landed(&mut net);
    net.run(10.0);
    net.act(navy, |world, member, now| world.delete(member, frigate, now)).unwrap();
    net.run(10.0);
    assert!(seen(&net, 2, helicopter).position.distance(deck_after(10.0)) < 0.3);

    net.set(pilot, helicopter, typed::PARENT, None).unwrap();
    net.steer(pilot, helicopter, east(1.0), eastward(50.0));
    net.run(2.0);
    assert!(seen(&net, 2, helicopter).position.distance(east(1.1)) < 0.2);
}

#[test]
fn nodes_are_placed_through_their_ancestors() {
    let mut net = Net::new(2, 0);
    let user = net.join(0);
    let (base, hangar) = (net.node(user, "base"), net.node(user, "hangar"));
    let jet = net.park(user, east(50.0));
    net.set(user, base, typed::PLACE, HARBOUR).unwrap();
    net.adopt(user, hangar, base).unwrap();
    net.set(user, hangar, typed::TRANSFORM, Transform { x: 100.0, heading: 90.0, ..Default::default() }).unwrap();
    net.adopt(user, jet, hangar).unwrap();
    net.run(0.1);
    assert!(seen(&net, 1, jet).position.distance(east(50.0)) < 1e-6, "without a transform it only belongs there");

    net.set(user, jet, typed::TRANSFORM, Transform { x: 20.0, ..Default::default() }).unwrap();
    net.run(0.1);
    let expected = HARBOUR.to_ecef() + HARBOUR.local_to_world() * DVec3::new(100.0, 20.0, 0.0);
    assert!(seen(&net, 1, jet).position.distance(expected) < 1e-3);
    assert_eq!(
        net.agreed(|world| world.subtree(base).iter().map(|it| it.id()).collect::<Vec<_>>()),
        [base, hangar, jet]
    );
}

#[test]
fn a_cycle_and_an_endless_chain_are_refused() {
    let mut net = Net::new(1, 0);
    let user = net.join(0);
    let chain: Vec<_> = (0..=DEEPEST_TREE + 1).map(|n| net.node(user, &format!("node {n}"))).collect();
    chain.windows(2).take(DEEPEST_TREE).for_each(|pair| net.adopt(user, pair[1], pair[0]).unwrap());
    assert_eq!(net.adopt(user, chain[0], chain[0]), Err(WorldError::Cycle { child: chain[0], parent: chain[0] }));
    assert_eq!(net.adopt(user, chain[2], chain[9]), Err(WorldError::Cycle { child: chain[2], parent: chain[9] }));
    let too_deep = "a chain of parents can be at most 64 long";
    assert_eq!(net.adopt(user, chain[65], chain[64]).unwrap_err().to_string(), too_deep);
    assert_eq!(net.adopt(user, chain[0], chain[65]).unwrap_err().to_string(), too_deep);
    assert_eq!(net.world(user).ancestors_of(chain[64]).count(), 64);
}

#[test]
fn cycles_that_nodes_close_between_them_are_cut_alike_everywhere() {
    let mut cut = 0;
    for seed in 0..20 {
        let (mut net, mut random) = (Net::new(3, 0), fastrand::Rng::with_seed(seed));
        let users: Vec<_> = (0..3).map(|node| net.join(node)).collect();
        let nodes: Vec<_> = (0..6).map(|n| net.node(users[n % 3], &format!("node {n}"))).collect();
        net.run(0.1);
        for _ in 0..3 {
            for n in 0..6 {
                // A cycle that a node can see is refused.
                let _ = net.adopt(users[n % 3], nodes[n], nodes[random.usize(..6)]);
            }
            net.run(0.1);
        }
        net.add_node();
        net.run(1.0);
        for &id in &nodes {
            let ancestors = net.agreed(|world| world.ancestors_of(id).map(Object::id).collect::<Vec<_>>());
            assert!(ancestors.len() < 6 && !ancestors.contains(&id), "seed {seed}");
            let declared = net.nodes[0].world.object(id).unwrap().get(typed::PARENT).flatten();
            cut += usize::from(declared.is_some() && ancestors.is_empty());
        }
    }
    assert!(cut >= 5, "only {cut} cycles arose");
}

#[test]
fn a_locale_is_a_subtree_and_its_neighbours() {
    let mut net = Net::new(2, 0);
    let (builder, visitor) = (net.join(0), net.join(1));
    let [hall, yard, tower, table] = ["hall", "yard", "tower", "table"].map(|name| net.node(builder, name));
    let truck = net.park(builder, east(1.0));
    net.act(visitor, |world, member, _| world.set_locale(member, Some(hall)));
    net.adopt(builder, table, hall).unwrap();
    net.adopt(builder, truck, yard).unwrap();
    let mut after = |change: &dyn Fn(&mut Net)| {
        change(&mut net);
        net.run(0.1);
        net.told(visitor)
    };
    assert_eq!(after(&|_| ()), [hall, table].map(Told::Discovered));
    assert_eq!(
        after(&|net| net.set(builder, hall, typed::NEIGHBOURS, vec![yard]).unwrap()),
        [yard, truck].map(Told::Discovered)
    );
    assert_eq!(after(&|net| net.adopt(builder, truck, tower).unwrap()), [Told::Left(truck)]);
    assert_eq!(after(&|net| net.adopt(builder, tower, table).unwrap()), [tower, truck].map(Told::Discovered));
    let deleted = after(&|net| net.act(builder, |world, member, now| world.delete(member, table, now)).unwrap());
    assert_eq!(deleted, [Told::Removed(table), Told::Left(tower), Told::Left(truck)]);
}
