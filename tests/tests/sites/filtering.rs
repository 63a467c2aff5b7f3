//! `forward` and `accept`.

use simfed_bridges::sites::Dropped;
use simfed_federation::rpr::attribute::FORCE_IDENTIFIER;
use simfed_federation::vocabulary::{attribute, class, typed};
use simfed_federation::world::{DisKey, ObjectId, Registration, Succession, Terms};
use simfed_pdus::dis::{EntityId, Force, frames};

use crate::rig::*;

const FRIENDS: &str = "'force == \"friendly\"'";

fn id(entity: u16) -> ObjectId {
    DisKey { exercise: 1, entity: EntityId::new(1, 1, entity) }.into()
}

fn ids(wan: &Wan, node: usize) -> Vec<ObjectId> {
    let mut ids: Vec<_> = wan.world(node).objects().map(|object| object.id()).collect();
    ids.sort();
    ids
}

fn pair(north: &str, south: &str) -> (Wan, usize, usize) {
    let mut wan = Wan::new(1);
    let (near, far) =
        (wan.start(0, &(linked("north", north) + NETWORK)), wan.start(1, &(linked("south", south) + NETWORK)));
    wan.run(1.0);
    wan.hear(near, &tank(1, Force::FRIENDLY, 0.0, wan.now));
    wan.hear(near, &tank(2, Force::OPPOSING, 0.0, wan.now));
    wan.run(0.5);
    (wan, near, far)
}

/// An object of a class under `parent`.
fn hang(wan: &mut Wan, pilot: Pilot, class: simfed_federation::schema::ClassId, parent: ObjectId) -> ObjectId {
    let child = wan.edit(pilot.node, |world, now| world.register(pilot.member, Registration::of(class), now)).unwrap();
    let value = typed::PARENT.encode(&Some(parent));
    wan.edit(pilot.node, |world, now| world.update(pilot.member, child, &[(attribute::PARENT, &value)], now, now))
        .unwrap();
    child
}

#[test]
fn what_forward_stops_is_in_no_update_snapshot_or_event() {
    let (mut wan, near, far) = pair(&format!("forward = {FRIENDS}"), "");
    wan.hear(far, &tank(3, Force::OPPOSING, 0.0, wan.now));
    wan.run(0.5);
    // From it, at it, at the other site's own, and with an event id that is written as its id is.
    for (number, from, at) in [(10, 2, 1), (11, 1, 2), (12, 1, 3), (2, 1, 0)] {
        wan.hear(near, &shot(number, from, at, wan.now));
    }
    let pilot = Pilot::join(&mut wan, near, &[class::NODE, class::CODELET, class::EVENT]);
    let [shown, hidden] = [1, 2].map(|host| {
        let child = hang(&mut wan, pilot, class::NODE, id(host));
        [child, hang(&mut wan, pilot, class::CODELET, child)]
    });
    let offered = |wan: &Wan| wan.link(near, "south").unwrap().counters.bytes_offered;
    for (target, crosses) in [(id(2), false), (hidden[1], false), (shown[1], true)] {
        let (before, value) = (offered(&wan), typed::EVENT_TARGET.encode(&Some(target)));
        let event = [(attribute::EVENT_TARGET, &value[..])];
        wan.edit(near, |world, now| world.interact(pilot.member, class::EVENT, 1, &event, None, now)).unwrap();
        assert_eq!(offered(&wan) > before, crosses);
    }
    let late = wan.start(2, &linked("west", ""));
    wan.run(4.0);
    assert_eq!(shots(&wan, far), [12, 2]);
    for node in [far, late] {
        assert_eq!(ids(&wan, node), [id(1), id(3), shown[0], shown[1]]);
    }

    // An entity that changes sides goes with all that hangs on it, and its new state stays here.
    wan.hear(near, &tank(1, Force::OPPOSING, 77.0, wan.now));
    wan.run(2.0);
    assert_eq!(ids(&wan, far), [id(3)]);
    let states =
        wan.nodes[far].sent.iter().flat_map(|(_, it)| frames(it).flatten()).filter_map(|pdu| pdu.entity_state());
    let seen: Vec<_> = states.map(|it| (it.force(), it.location()[1], it.appearance().is_deactivated())).collect();
    assert_eq!(seen, [(Force::FRIENDLY, 0.0, false), (Force::FRIENDLY, 0.0, true)]);
    wan.hear(near, &tank(1, Force::FRIENDLY, 0.0, wan.now));
    wan.run(2.0);
    assert_eq!(ids(&wan, far).len(), 4);
}

#[test]
fn what_forward_stops_cannot_be_acquired_by_a_request_that_was_under_way() {
    let (mut wan, near, far) = pair(&format!("forward = {FRIENDS}"), "");
    let [north, south] = [near, far].map(|node| Pilot::join(&mut wan, node, &[]));
    let jet = north.take_off(&mut wan, Succession::Orphan);
    let join = |wan: &mut Wan, force| {
        wan.edit(near, |world, now| world.update(north.member, jet, &[(FORCE_IDENTIFIER, &[force])], now, now))
    };
    join(&mut wan, 1).unwrap();
    wan.run(0.5);
    wan.edit(far, |world, now| world.acquire(south.member, jet, Terms::default(), now)).unwrap();
    join(&mut wan, 2).unwrap();
    wan.edit(near, |world, now| world.abandon(north.member, jet, None, &[], now)).unwrap();
    wan.run(3.0);
    assert!(wan.world(far).object(jet).is_none());
    assert!(wan.world(near).object(jet).unwrap().owner(FORCE_IDENTIFIER).is_nobody());
}

#[test]
fn a_filter_that_asks_for_shots_gets_them_without_their_entities() {
    let (mut wan, near, far) = pair("forward = 'pdu == \"Fire\"'", "");
    wan.hear(near, &shot(7, 1, 2, wan.now));
    wan.run(0.5);
    assert_eq!((shots(&wan, far), wan.world(far).object_count()), (vec![7], 0));
}

#[test]
fn what_a_site_does_not_accept_is_not_sent_and_a_new_filter_needs_no_new_link() {
    let (mut wan, near, far) = pair("", &format!("accept = {FRIENDS}"));
    let (other, before) = (wan.start(2, &linked("west", "")), wan.link(near, "south").unwrap().counters);
    for east in 1..=100 {
        wan.hear(near, &tank(2, Force::OPPOSING, east.into(), wan.now));
        wan.run(0.02);
    }
    let after = wan.link(near, "south").unwrap().counters;
    assert_eq!((after.bytes_offered, after.dropped(Dropped::Unwanted)), (before.bytes_offered, 101));
    assert!(after.bytes_sent - before.bytes_sent < 200, "only hellos");
    assert_eq!((ids(&wan, far), ids(&wan, other)), (vec![id(1)], vec![id(1), id(2)]));

    let config: simfed::Config = linked("south", "accept = 'force == \"opposing\"'").parse().unwrap();
    wan.with_hub(far, |hub, now| hub.link_sites(config.sites.unwrap().settings(hub.world.node()), now));
    wan.run(2.0);
    assert_eq!((ids(&wan, far), wan.link(near, "south").unwrap().counters.sessions), (vec![id(2)], 1));
}

#[test]
fn resources_cross_whatever_the_filters() {
    let (mut wan, near, far) = pair("forward = 'exercise == 2'", "accept = 'class == \"Aircraft\"'");
    let script = simfed_federation::resources::Bytes::from_static(b"print(1)");
    let id = wan.nodes[near].hub.resources.add(script.clone()).unwrap();
    assert!(wan.with_hub(far, |hub, _| hub.resources.fetch(id)).is_pending());
    wan.run(3.0);
    assert_eq!(wan.nodes[far].hub.resources.get(id), Some(script));
}
