//! Work that is done in slices once a world is large, and a receiver that falls behind.

use std::collections::BTreeSet;

use glam::DVec3;
use simfed_federation::rpr::class;
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, Notice, Registration, World};

use crate::rig::*;

#[test]
fn a_sliced_review_tells_of_each_object_once_whatever_happens_meanwhile() {
    let (mut world, now) = (World::new(NodeId(1)), Time::ZERO);
    let (pilot, tower) = (world.join("pilot"), world.join("tower"));
    world.publish(pilot, class::AIRCRAFT, None).unwrap();
    let register = |world: &mut World| world.register(pilot, Registration::of(class::AIRCRAFT), now).unwrap();
    let mut fleet: Vec<_> = (0..5000).map(|_| register(&mut world)).collect();
    world.end_turn();
    world.review_in_slices(tower);
    world.subscribe(tower, class::AIRCRAFT, None).unwrap();

    let (mut known, mut random, mut slices) = (BTreeSet::new(), fastrand::Rng::with_seed(1), 0);
    while world.unreviewed(tower).is_some() {
        for _ in 0..3 {
            world.delete(pilot, fleet.swap_remove(random.usize(..fleet.len())), now).unwrap();
            world.update(pilot, fleet[random.usize(..fleet.len())], &[], now, now).unwrap();
            fleet.push(register(&mut world));
            world.read(tower, |_, notice| match notice {
                Notice::Discovered(object, _) => assert!(known.insert(object.id())),
                Notice::Removed(object, ..) => assert!(known.remove(&object.id())),
                _ => {}
            });
            world.end_turn();
        }
        assert_eq!(world.next_deadline() <= now, world.unreviewed(tower).is_some());
        world.on_time(now);
        slices += 1;
    }
    assert_eq!((known, slices), (fleet.into_iter().collect(), 5));
    assert_eq!(world.next_deadline(), Time::NEVER);
}

#[cfg(feature = "codelets")]
#[test]
fn codelets_start_in_a_large_world_a_slice_at_a_time() {
    use simfed_federation::codelets::{Codelets, ScriptFile, Settings};
    use simfed_federation::resources::{ResourceId, Resources};
    use simfed_federation::vocabulary::{class::CODELET, typed};

    let (mut world, now) = (World::new(NodeId(1)), Time::ZERO);
    let (pilot, mut resources) = (world.join("pilot"), Resources::new(&mut world, 1 << 20));
    let register = |world: &mut World, class| {
        world.publishing(pilot, &[class], |world| world.register(pilot, Registration::of(class), now)).unwrap()
    };
    let host = (0..5000).map(|_| register(&mut world, class::AIRCRAFT)).max();
    let (codelet, file) = (register(&mut world, CODELET), ScriptFile { name: "idle".into(), source: "".into() });
    let (parent, script) = (typed::PARENT.encode(&host), typed::SCRIPT.encode(&Some(ResourceId::of(&file.source))));
    world.update(pilot, codelet, &[(typed::PARENT.id, &parent), (typed::SCRIPT.id, &script)], now, now).unwrap();
    world.end_turn();
    let mut codelets = Codelets::new(&mut world, &mut resources, Settings { files: vec![file], ..Settings::default() });
    codelets.add_partner(pilot);
    codelets.begin(&world);

    let turns = [(); 3].map(|()| {
        world.on_time(now);
        codelets.on_time(&mut world, &mut resources, now);
        codelets.deliver(&mut world, &resources);
        world.end_turn();
        codelets.is_running()
    });
    assert_eq!(turns, [false, false, true]);
    assert!(world.unreviewed(codelets.member()).is_some_and(|slot| slot <= 1024));
}

#[test]
fn a_dead_nodes_objects_go_a_slice_at_a_time() {
    let mut net = Net::new(2, 0);
    let (pilot, tower) = (net.join(0), net.join(1));
    (0..1500).for_each(|_| _ = net.park(pilot, east(0.0)));
    net.run(1.0);
    assert_eq!(net.told(tower).len(), 1500);
    net.nodes[0].is_cut_off = true;
    net.run(4.0);
    let removals = net.timed(tower);
    assert_eq!((removals.len(), net.world(tower).object_count()), (1500, 0));
    assert!(removals.chunk_by(|one, next| one.0 == next.0).all(|turn| turn.len() <= 256));
}

#[test]
fn a_backlog_in_the_pools_sockets_is_not_taken_for_loss() {
    let mut net = Net::new(2, 4);
    let (pilot, tower) = (net.join(0), net.join(1));
    let jet = net.park(pilot, east(0.0));
    net.run(1.0);
    let (before, version) = (net.nodes[0].replica.counters().sending, net.world(tower).object(jet).unwrap().version());
    net.backlog = Some(Default::default());
    (0..3000).for_each(|_| net.steer(pilot, jet, east(0.0), DVec3::ZERO));
    net.run(1.0);
    let after = net.nodes[0].replica.counters().sending;
    assert_eq!(net.world(tower).object(jet).unwrap().version() - version, 3000);
    assert_eq!((after.repairs, after.snapshots), (before.repairs, before.snapshots));
    assert!(after.slowdowns > before.slowdowns + 10, "the sender is slowed for as long as the backlog lasts");
}

#[test]
fn another_nodes_names_are_held_to_the_same_length() {
    use simfed_federation::replication::{Delegate, Merging, Rejection, records};
    use simfed_federation::world::{LONGEST_NAME, Succession};
    use simfed_pdus::native::{Object, Record};

    let (mut far, mut world, now) = (World::new(NodeId(9)), World::new(NodeId(1)), Time::ZERO);
    let (pilot, mut delegate, mut buffer) = (far.join("pilot"), Delegate::new(&mut world), Vec::new());
    far.publish(pilot, class::AIRCRAFT, None).unwrap();
    let new = Registration { succession: Succession::Orphan, ..Registration::of(class::AIRCRAFT) };
    let jet = far.register(pilot, new, now).unwrap();
    let outcomes = [LONGEST_NAME + 1, LONGEST_NAME].map(|length| {
        let name = "x".repeat(length);
        let record = Object { name: Some(&name), ..records::object(far.object(jet).unwrap(), &[], &mut buffer) };
        (delegate.merge(&mut world, far.node(), 0, Record::Object(record), now), world.object_count())
    });
    assert_eq!(outcomes, [(Merging::Rejected(Rejection::NoRoom), 0), (Merging::Done, 1)]);
}
