//! The whole world crosses a link, between any nodes of two sites.

use std::task::Poll;
use std::time::Duration;

use simfed_bridges::sites::State;
use simfed_federation::schema::{AttributeId, ClassId, Module};
use simfed_federation::world::{Registration, Succession, Terms};
use simfed_pdus::dis::Force;

use crate::rig::*;

/// Two sites, each of a linking gateway and another node. Returns the other nodes.
fn two_federations(wan: &mut Wan, lines: &str) -> [usize; 2] {
    let nodes = [(0, "north"), (1, "south")].map(|(site, name)| {
        wan.start(site, &(linked(name, "") + FEDERATION));
        wan.start(site, &format!("{FEDERATION}{lines}"))
    });
    wan.run(2.0);
    nodes
}

#[test]
fn dis_crosses_with_the_same_bytes_in_the_same_bundles() {
    let mut wan = Wan::new(1);
    let [near, far] = [(0, "north"), (1, "south")].map(|(site, name)| wan.start(site, &(linked(name, "") + NETWORK)));
    wan.run(1.0);
    let mut traffic: Vec<_> = synthetic(40, None, 60).collect();
    let private = [&[7, 1, 200, 0, 0, 0, 0, 9, 0, 16, 0, 0][..], b"odd!"].concat();
    for east in [1.0, 2.0] {
        let bundle =
            [tank(900, Force::FRIENDLY, east, wan.now), private.clone(), tank(901, Force::OPPOSING, east, wan.now)];
        traffic.push((Duration::from_secs(60), bundle.concat()));
    }
    play(&mut wan, near, traffic.clone());
    wan.run(1.0);
    assert!(wan.nodes[far].sent.iter().map(|(_, it)| it).eq(traffic.iter().map(|(_, it)| it)));
    assert!(wan.nodes[near].sent.is_empty(), "nothing returns");
    assert_identical(&wan, "");
}

#[test]
fn dis_crosses_between_the_other_gateways_of_two_federations() {
    let mut wan = Wan::new(2);
    let [near, far] = two_federations(&mut wan, NETWORK);
    let traffic: Vec<_> = synthetic(20, None, 40).collect();
    play(&mut wan, near, traffic.clone());
    wan.run(1.0);
    let sorted = |datagrams: Vec<&Vec<u8>>| datagrams.into_iter().cloned().collect::<std::collections::BTreeSet<_>>();
    assert_eq!(wan.nodes[far].sent.len(), traffic.len());
    assert!(
        sorted(wan.nodes[far].sent.iter().map(|it| &it.1).collect())
            == sorted(traffic.iter().map(|it| &it.1).collect())
    );
    assert_identical(&wan, "");
}

#[test]
fn a_federate_acquires_an_object_of_another_site_and_a_late_one_finds_it() {
    let mut wan = Wan::new(3);
    wan.lan_loss = 0.1;
    let [north, south] = two_federations(&mut wan, "").map(|node| Pilot::join(&mut wan, node, &[]));
    let jet = north.take_off(&mut wan, Succession::Delete);
    north.fly(&mut wan, jet, 5.0);
    wan.run(2.0);
    assert_eq!(east(wan.world(south.node), jet), Some(5.0));

    wan.edit(south.node, |world, now| world.acquire(south.member, jet, Terms::default(), now)).unwrap();
    wan.run(1.0);
    assert!(north.owns(&wan, jet) && !south.fly(&mut wan, jet, 6.0));
    assert!(!wan.edit(north.node, |world, now| world.release(north.member, jet, None, now)).unwrap().is_empty());
    wan.run(1.0);
    assert!(south.fly(&mut wan, jet, 7.0) && !north.fly(&mut wan, jet, 8.0));
    let late = wan.start(0, FEDERATION);
    wan.run(3.0);
    assert_eq!(east(wan.world(late), jet), Some(7.0));
    assert_identical(&wan, "");

    // It ends with its owner, wherever that is.
    wan.nodes[south.node].is_dead = true;
    wan.run(5.0);
    assert!([north.node, late].iter().all(|&node| wan.world(node).object_count() == 0));
}

#[test]
fn classes_and_resources_cross() {
    let mut wan = Wan::new(4);
    let [north, south] = two_federations(&mut wan, "");
    let module = r#"{"classes": [{"name": "HLAobjectRoot.Depot", "attributes": [{"name": "Stock", "data_type": "HLAinteger32BE"}]}], "data_types": []}"#;
    wan.edit(north, |world, _| world.merge_modules([serde_json::from_str::<Module>(module).unwrap()])).unwrap();
    let (class, stock) = (ClassId::of("HLAobjectRoot.Depot"), AttributeId::of("Stock"));
    let Pilot { member, .. } = Pilot::join(&mut wan, north, &[class]);
    let depot = wan.edit(north, |world, now| {
        let depot = world.register(member, Registration::of(class), now).unwrap();
        world.update(member, depot, &[(stock, &[0, 0, 0, 9])], now, now).map(|()| depot).unwrap()
    });
    let bytes: Vec<_> = std::iter::repeat_with(|| wan.random.u8(..)).take(200_000).collect();
    let id =
        wan.nodes[north].hub.resources.add(simfed_federation::resources::Resource::new(bytes.clone().into())).unwrap();
    let late = wan.start(2, &linked("west", ""));
    wan.run(2.0);
    for node in [south, late] {
        let world = wan.world(node);
        assert!(world.schema().class(class).is_some() && world.object(depot).unwrap().value(stock).unwrap()[3] == 9);
        assert!(wan.with_hub(node, |hub, _| hub.resources.fetch(id)).is_pending());
        wan.run(1.5);
        assert!(matches!(wan.nodes[node].hub.resources.fetch(id), Poll::Ready(Ok(got)) if got[..] == bytes[..]));
    }
}

#[test]
fn a_link_measures_its_round_trip_and_the_other_clock_and_corrects_for_it() {
    let mut wan = Wan::new(5);
    wan.delay = Duration::from_millis(100);
    let (near, far) =
        (wan.start(0, &linked("north", "")), wan.start_skewed(1, &linked("south", ""), Duration::from_secs(90)));
    wan.run(3.0);
    let link = wan.link(near, "south").unwrap();
    assert_eq!((link.state, link.round_trip.unwrap().as_millis()), (State::Up, 200));
    assert!((link.clock_offset.unwrap() - 90.0).abs() < 0.001);
    let (jet, at) = (Pilot::join(&mut wan, far, &[]).take_off(&mut wan, Succession::Delete), wan.now);
    wan.run(1.0);
    assert!(wan.world(near).object(jet).unwrap().valid_at().seconds_since(at).abs() < 0.001);
}
