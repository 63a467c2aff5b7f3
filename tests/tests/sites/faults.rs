//! Lost links, lost messages and lost gateways.

use std::time::Duration;

use simfed_bridges::sites::{Dropped, State};
use simfed_federation::world::{ObjectId, Succession, Terms};
use simfed_pdus::dis::{Force, frames};

use crate::rig::*;

fn stale(wan: &Wan, node: usize) -> usize {
    wan.world(node).objects().filter(|it| wan.world(node).is_stale(it)).count()
}

fn deactivations(node: &Node) -> usize {
    let states = node.sent.iter().flat_map(|(_, it)| frames(it).flatten()).filter_map(|pdu| pdu.entity_state());
    states.filter(|state| state.appearance().is_deactivated()).count()
}

#[test]
fn a_lost_link_makes_entities_stale_then_removes_them_and_fires_no_old_shots() {
    let mut wan = Wan::new(1);
    let north = wan.start(0, &(linked("north", "") + NETWORK));
    let (gateway, south) =
        (wan.start(1, &(linked("south", "") + FEDERATION)), wan.start(1, &format!("{FEDERATION}{NETWORK}")));
    wan.run(2.0);
    let pilot = Pilot::join(&mut wan, north, &[]);
    let jets = [(); 2].map(|()| pilot.take_off(&mut wan, Succession::Delete));
    wan.hear(north, &tank(1, Force::FRIENDLY, 0.0, wan.now));
    wan.hear(north, &shot(1, 1, 2, wan.now));
    wan.run(1.0);
    assert_eq!((wan.world(south).object_count(), stale(&wan, south)), (3, 0));

    // A short cut loses nothing.
    wan.nodes[north].is_cut = true;
    wan.hear(north, &shot(2, 1, 2, wan.now));
    wan.run(2.0);
    wan.nodes[north].is_cut = false;
    wan.run(3.0);
    assert_eq!(shots(&wan, south), [1, 2]);

    // After a longer one, what ended meanwhile is found out.
    wan.nodes[north].is_cut = true;
    wan.hear(north, &shot(3, 1, 2, wan.now));
    wan.edit(north, |world, now| world.delete(pilot.member, jets[0], now)).unwrap();
    wan.run(7.0);
    assert_eq!((wan.state(gateway, "north"), stale(&wan, gateway), stale(&wan, south)), (State::Stale, 3, 3));
    wan.nodes[north].is_cut = false;
    wan.run(8.0);
    assert_eq!((wan.world(south).object_count(), stale(&wan, south), deactivations(&wan.nodes[south])), (2, 0, 1));

    wan.nodes[north].is_cut = true;
    wan.hear(north, &shot(4, 1, 2, wan.now));
    wan.run(16.0);
    assert_eq!((wan.state(gateway, "north"), wan.world(south).object_count()), (State::Down, 0));
    assert_eq!(deactivations(&wan.nodes[south]), 3);
    wan.nodes[north].is_cut = false;
    wan.run(2.0);
    wan.hear(north, &shot(5, 1, 2, wan.now));
    wan.run(1.0);
    assert_eq!((wan.world(south).object_count(), shots(&wan, south)), (2, vec![1, 2, 5]));
    assert_eq!(wan.link(north, "south").unwrap().counters.dropped(Dropped::LinkDown), 2);
    assert_identical(&wan, "");
}

#[test]
fn entities_are_stale_exactly_while_their_link_is() {
    let leave: fn(&mut Wan, usize) = |wan, node| wan.with_hub(node, |hub, now| hub.leave_sites(now));
    for end_link in [leave, |wan, node| wan.nodes[node].is_cut = true] {
        let mut wan = Wan::new(1);
        let (north, south) = (wan.start(0, &(linked("north", "") + NETWORK)), wan.start(1, &linked("south", "")));
        wan.run(2.0);
        wan.hear(north, &tank(1, Force::FRIENDLY, 0.0, wan.now));
        wan.run(1.003);
        end_link(&mut wan, north);
        for _ in 0..8000 {
            wan.run(0.001);
            assert_eq!(stale(&wan, south), usize::from(wan.state(south, "north") == State::Stale));
        }
        assert_eq!(stale(&wan, south), 1);
    }
}

#[test]
fn a_cut_just_short_of_stale_after_loses_nothing_whenever_it_begins() {
    let mut wan = Wan::new(1);
    let nodes = [(0, "north"), (1, "south")].map(|(site, name)| wan.start(site, &(linked(name, "") + NETWORK)));
    for number in 1..=20 {
        wan.run(3.0 + 0.05 * f64::from(number));
        wan.nodes[nodes[0]].is_cut = true;
        nodes.into_iter().for_each(|node| wan.hear(node, &shot(number, node as u16 + 1, 9, wan.now)));
        wan.run(4.95);
        wan.nodes[nodes[0]].is_cut = false;
    }
    wan.run(4.0);
    assert_eq!(nodes.map(|node| shots(&wan, node)), [(); 2].map(|()| Vec::from_iter(1..=20)));
}

#[test]
fn an_object_that_both_sites_claimed_while_apart_goes_to_the_higher_epoch() {
    let mut wan = Wan::new(2);
    let [north, south] = [(0, "north"), (1, "south")].map(|(site, name)| {
        let node = wan.start(site, &linked(name, ""));
        Pilot::join(&mut wan, node, &[])
    });
    let [taken, left, deleted] = [(); 3].map(|()| north.take_off(&mut wan, Succession::Orphan));
    wan.run(2.0);
    wan.nodes[north.node].is_cut = true;
    wan.edit(north.node, |world, now| world.delete(north.member, deleted, now)).unwrap();
    wan.run(18.0);
    wan.edit(south.node, |world, now| world.acquire(south.member, taken, Terms::default(), now)).unwrap();
    assert!(south.fly(&mut wan, taken, 2.0) && north.fly(&mut wan, taken, 1.0) && north.fly(&mut wan, left, 3.0));
    wan.nodes[north.node].is_cut = false;
    wan.run(3.0);
    assert!(south.owns(&wan, taken) && !north.owns(&wan, taken) && north.owns(&wan, left));
    assert_eq!([taken, left, deleted].map(|id| east(wan.world(south.node), id)), [Some(2.0), Some(3.0), None]);
    assert_eq!(wan.world(north.node).ownership_totals().conflicts, 1);
    assert_identical(&wan, "");
}

#[test]
fn a_grant_that_is_lost_with_its_link_arrives_when_that_returns() {
    let mut wan = Wan::new(2);
    let [north, south] = [(0, "north"), (1, "south")].map(|(site, name)| {
        let node = wan.start(site, &linked(name, ""));
        Pilot::join(&mut wan, node, &[])
    });
    let jet = north.take_off(&mut wan, Succession::Delete);
    wan.run(2.0);
    wan.edit(south.node, |world, now| world.acquire(south.member, jet, Terms::default(), now)).unwrap();
    wan.run(0.5);
    wan.nodes[north.node].is_cut = true;
    assert!(!wan.edit(north.node, |world, now| world.release(north.member, jet, None, now)).unwrap().is_empty());
    wan.run(8.0);
    wan.nodes[north.node].is_cut = false;
    wan.run(8.0);
    assert!(south.owns(&wan, jet));
    assert_identical(&wan, "");
}

/// Of two gateways of the north, the one that speaks for it fails in this way.
fn fail_over(fail: impl FnOnce(&mut Node)) {
    let mut wan = Wan::new(3);
    let twins = [(); 2].map(|()| wan.start(0, &(linked("north", "") + FEDERATION)));
    let (north, south) =
        (wan.start(0, &format!("{FEDERATION}{NETWORK}")), wan.start(1, &(linked("south", "") + NETWORK)));
    wan.run(2.0);
    let pilots = [north, south].map(|node| Pilot::join(&mut wan, node, &[]));
    let jets = pilots.map(|pilot| pilot.take_off(&mut wan, Succession::Delete));
    let exchange = |wan: &mut Wan, number: u16| {
        for (pilot, jet) in pilots.into_iter().zip(jets) {
            wan.hear(pilot.node, &tank(pilot.node as u16, Force::FRIENDLY, number.into(), wan.now));
            wan.hear(pilot.node, &shot(number, pilot.node as u16, 9, wan.now));
            pilot.fly(wan, jet, number.into());
        }
        wan.run(1.0);
        assert_identical(wan, &format!("exchange {number}"));
    };
    exchange(&mut wan, 1);
    let is_active = |wan: &Wan, node: usize| wan.nodes[node].hub.sites.as_ref().unwrap().is_active();
    let (first, second) = if is_active(&wan, twins[0]) { (twins[0], twins[1]) } else { (twins[1], twins[0]) };
    assert_eq!((is_active(&wan, second), wan.state(second, "south")), (false, State::Standby));
    fail(&mut wan.nodes[first]);
    wan.run(9.0);
    assert!(is_active(&wan, second) && wan.state(south, "north") == State::Up);
    exchange(&mut wan, 2);
    wan.nodes[first].is_cut = false;
    wan.run(20.0);
    exchange(&mut wan, 3);
    assert!(is_active(&wan, second), "a gateway that returns does not displace the one that works");
    for node in [north, south] {
        assert_eq!((shots(&wan, node), deactivations(&wan.nodes[node]), stale(&wan, node)), (vec![1, 2, 3], 0, 0));
    }
}

#[test]
fn a_second_gateway_takes_over_from_one_that_dies() {
    fail_over(|gateway| gateway.is_dead = true);
}

#[test]
fn a_second_gateway_takes_over_from_one_that_loses_its_links() {
    fail_over(|gateway| gateway.is_cut = true);
}

#[test]
fn the_shots_that_a_failover_loses_are_counted_at_both_sites() {
    let mut wan = Wan::new(3);
    let twins = [(); 2].map(|()| wan.start(0, &(linked("north", "") + FEDERATION)));
    let (north, south) =
        (wan.start(0, &format!("{FEDERATION}{NETWORK}")), wan.start(1, &(linked("south", "") + NETWORK)));
    wan.run(4.0);
    let is_first_active = wan.nodes[twins[0]].hub.sites.as_ref().unwrap().is_active();
    let [first, second] = if is_first_active { twins } else { [twins[1], twins[0]] };
    for number in 1..=300 {
        wan.nodes[first].is_dead = number > 100;
        [north, south].into_iter().for_each(|node| wan.hear(node, &shot(number, node as u16, 9, wan.now)));
        wan.run(0.1);
    }
    // What was under way, or went to both gateways, may have arrived.
    for (receiver, sender, site) in [(south, second, "south"), (north, south, "north")] {
        let lost = 300 - shots(&wan, receiver).len() as u64;
        let counted = wan.link(sender, site).unwrap().counters.dropped(Dropped::LinkDown);
        assert!(lost > 10 && (lost - 1..lost + 50).contains(&counted), "{site} lost {lost}, of which {counted}");
    }
}

#[test]
fn every_event_arrives_once_and_in_order_over_a_link_that_loses_and_reorders() {
    let mut wan = Wan::new(4);
    let [near, far] = [(0, "north"), (1, "south")]
        .map(|(site, name)| wan.start(site, &(linked(name, "stale_after = '10s'") + NETWORK)));
    wan.run(1.0);
    (wan.loss, wan.jitter) = (0.1, Duration::from_millis(60));
    for number in 1..=400 {
        wan.hear(near, &shot(number, 1, 2, wan.now));
        wan.run(0.05);
    }
    wan.run(8.0);
    assert!(shots(&wan, far).into_iter().eq(1..=400));
    assert!(wan.link(near, "south").unwrap().counters.messages_repeated > 20);
}

/// Prints each change in what the nodes have of the object that `SIMFED_TRACE` names.
fn trace(wan: &Wan, last: &mut String) {
    let Some(id) = std::env::var("SIMFED_TRACE").ok().and_then(|id| id.parse().ok()) else { return };
    let view = |node: &Node| {
        let (world, is_active) = (&node.hub.world, node.hub.sites.as_ref().is_some_and(|it| it.is_active()));
        let held =
            world.object(id).map(|it| format!("{:.4} at {}", it.keeper().to_string(), it.tenures().rest().epoch));
        let marks = [(is_active, "*"), (node.is_cut, " cut"), (node.is_dead, " dead")]
            .map(|(is, mark)| if is { mark } else { "" });
        format!("{:.4}{}: {}", world.node().to_string(), marks.concat(), held.unwrap_or_default())
    };
    let views = wan.nodes.iter().map(view).collect::<Vec<_>>().join(" | ");
    if std::mem::replace(last, views) != *last {
        eprintln!("{:.2} {last}", wan.now.nanos_past_hour() as f64 / 1e9);
    }
}

/// Three sites create, move, trade and delete objects while links are cut and a gateway dies.
fn chaos(seed: u64) {
    let mut wan = Wan::new(seed);
    (wan.loss, wan.lan_loss, wan.jitter) = (0.02, 0.02, Duration::from_millis(30));
    let federation = format!("{FEDERATION}{}", if seed % 4 < 2 { "" } else { "pool = '239.255.78.0/28'\n" });
    let config = |site| linked(site, "batch = '50ms'") + &federation;
    let mut gateways =
        [(0, "north"), (0, "north"), (1, "south")].map(|(site, name)| wan.start(site, &config(name))).to_vec();
    gateways.push(wan.start_skewed(2, &(linked("west", "batch = '50ms'") + NETWORK), Duration::from_secs(7)));
    let nodes =
        [wan.start(0, &format!("{federation}{NETWORK}")), wan.start(1, &format!("{federation}{NETWORK}")), gateways[3]];
    let pilots = nodes.map(|node| Pilot::join(&mut wan, node, &[]));
    let (mut jets, mut random) = (Vec::<ObjectId>::new(), fastrand::Rng::with_seed(seed));
    let mut last = String::new();
    for step in 1..=400 {
        let (pilot @ Pilot { node, member }, jet) = (pilots[random.usize(..3)], random.choice(&jets).copied());
        match (random.u8(..100), jet) {
            (0..8, _) | (_, None) => {
                jets.push(pilot.take_off(&mut wan, [Succession::Delete, Succession::Orphan][random.usize(..2)]))
            }
            (8..25, Some(jet)) => _ = wan.edit(node, |world, now| world.acquire(member, jet, Terms::default(), now)),
            (25..45, _) => {
                wan.edit(node, |world, now| jets.iter().for_each(|&jet| drop(world.release(member, jet, None, now))))
            }
            (45..50, Some(jet)) => _ = wan.edit(node, |world, now| world.delete(member, jet, now)),
            (50..53, Some(jet)) => _ = wan.edit(node, |world, now| world.abandon(member, jet, None, &[], now)),
            (53..55, _) => wan.nodes[gateways[random.usize(..4)]].is_cut ^= true,
            (55..65, _) => wan.hear(node, &shot(step, 1, 2, wan.now)),
            (65..75, _) => {
                wan.hear(node, &tank(10 * node as u16 + random.u16(1..4), Force::FRIENDLY, step.into(), wan.now))
            }
            _ => jets.iter().for_each(|&jet| _ = pilot.fly(&mut wan, jet, step.into())),
        }
        wan.nodes[gateways[seed as usize % 2]].is_dead |= step == 250;
        wan.run(0.15);
        trace(&wan, &mut last);
    }
    wan.nodes.iter_mut().for_each(|node| node.is_cut = false);
    (wan.loss, wan.lan_loss) = (0.0, 0.0);
    for _ in 0..250 {
        wan.run(0.1);
        trace(&wan, &mut last);
    }
    let context = format!("seed {seed}; SIMFED_SEEDS={seed}..{} runs it again", seed + 1);
    assert_identical(&wan, &context);
    assert!(wan.world(nodes[0]).object_count() > 3, "{context}");
    for mut shots in nodes.map(|node| shots(&wan, node)) {
        shots.sort_unstable();
        assert!(shots.windows(2).all(|pair| pair[0] != pair[1]), "{context}: a shot came twice");
    }
}

#[test]
fn worlds_agree_after_seeded_faults() {
    let seeds = std::env::var("SIMFED_SEEDS").unwrap_or("4..8".into());
    let (first, end) = seeds.split_once("..").expect("SIMFED_SEEDS is a range such as 0..100");
    let fails = |&seed: &u64| std::panic::catch_unwind(|| chaos(seed)).is_err();
    let failed: Vec<_> = (first.parse().unwrap()..end.parse().unwrap()).filter(fails).collect();
    assert!(failed.is_empty(), "the seeds {failed:?} failed");
}

#[test]
fn a_link_stays_up_when_its_ends_have_different_patience() {
    let mut wan = Wan::new(1);
    let (hasty, _) = (wan.start(0, &linked("north", "stale_after = '1s'")), wan.start(1, &linked("south", "")));
    wan.run(3.0);
    for _ in 0..1000 {
        wan.run(0.01);
        assert_eq!(wan.state(hasty, "south"), State::Up);
    }
}

#[test]
fn a_large_lost_site_is_removed_a_part_at_a_time() {
    let mut wan = Wan::new(1);
    let (north, south) = (wan.start(0, &(linked("north", "") + NETWORK)), wan.start(1, &linked("south", "")));
    let pilot = Pilot::join(&mut wan, north, &[]);
    for number in 1..=1500 {
        pilot.take_off(&mut wan, Succession::Delete);
        wan.hear(north, &tank(number, Force::FRIENDLY, 0.0, wan.now));
    }
    wan.run(5.0);
    assert_eq!(wan.world(south).object_count(), 3000);
    let (hub, mut now) = (&mut wan.nodes[south].hub, wan.now);
    while now < wan.now + Duration::from_secs(17) {
        let before = hub.world.object_count();
        now = hub.next_deadline().max(now + Duration::from_micros(1));
        hub.on_time(now);
        assert!(before - hub.world.object_count() <= 1024);
    }
    assert_eq!(hub.world.object_count(), 0);
}
