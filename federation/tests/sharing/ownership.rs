//! Each case runs with its federates in one world, and again with a node for each.

use std::time::Duration;

use glam::DVec3;
use simfed_federation::rpr::attribute::{AFTERBURNER_ON, MARKING, PRIVILEGE_TO_DELETE, SPATIAL};
use simfed_federation::rpr::class;
use simfed_federation::schema::AttributeId;
use simfed_federation::world::Outcome::*;
use simfed_federation::world::OwnershipNotice::*;
use simfed_federation::world::*;
use simfed_pdus::dis::SimulationAddress;

use crate::rig::*;

const MOMENT: f64 = 0.05;
const A_SIMULATOR: Owner = Owner::Simulator(SimulationAddress::new(7, 7));

/// A jet, its owner, and two others. The others joined first, so their ids are the lower.
struct Case {
    net: Net,
    jet: ObjectId,
    owner: Federate,
    others: [Federate; 2],
    requests: Vec<RequestId>,
    answers: Vec<(RequestId, Outcome)>,
    notices: Vec<(Federate, OwnershipNotice)>,
    present: Vec<Federate>,
}

fn both_ways(test: impl Fn(&mut Case, Federate, [Federate; 2])) {
    with(Succession::Delete, &[1, 3], test);
}

fn with(succession: Succession, node_counts: &[usize], test: impl Fn(&mut Case, Federate, [Federate; 2])) {
    for &nodes in node_counts {
        println!("on {nodes} nodes");
        let mut net = Net::new(nodes, 0);
        let (others, owner) = ([net.join(0), net.join(1 % nodes)], net.join(nodes - 1));
        let jet =
            net.launch(owner, Registration { succession, ..Registration::of(class::AIRCRAFT) }, east(0.0), DVec3::ZERO);
        let (present, (requests, answers, notices)) = (vec![owner, others[0], others[1]], Default::default());
        let mut case = Case { net, jet, owner, others, requests, answers, notices, present };
        case.run(1.0);
        test(&mut case, owner, others);
        case.run(70.0);
        let mut answered: Vec<_> = case.answers.iter().map(|(request, _)| *request).collect();
        answered.sort();
        case.requests.sort();
        assert_eq!(answered, case.requests, "each request ends in exactly one answer");
    }
}

fn only(attributes: &[AttributeId]) -> Terms {
    Terms { attributes: Some(attributes.to_vec()), ..patient() }
}

fn patient() -> Terms {
    Terms { timeout: Duration::from_secs(60), ..Terms::default() }
}

fn if_available() -> Terms {
    Terms { only_if_available: true, ..patient() }
}

fn afterburner() -> Terms {
    Terms { values: vec![(AFTERBURNER_ON, vec![1])], ..only(&[]) }
}

type Ask = fn(&mut World, Member, ObjectId, Terms, simfed_federation::time::Time) -> Result<RequestId, WorldError>;

impl Case {
    fn run(&mut self, seconds: f64) {
        self.net.run(seconds);
        for &federate in &self.present {
            for told in self.net.told(federate) {
                match told {
                    Told::Ownership(Answered { request, outcome, .. }) => self.answers.push((request, outcome)),
                    Told::Ownership(notice) => self.notices.push((federate, notice)),
                    _ => {}
                }
            }
        }
    }

    /// Makes a request, and lets no time pass.
    fn start(&mut self, federate: Federate, ask: Ask, terms: Terms) -> RequestId {
        let request = self.net.act(federate, |world, member, now| ask(world, member, self.jet, terms, now)).unwrap();
        self.requests.push(request);
        request
    }

    fn ask(&mut self, federate: Federate, ask: Ask, terms: Terms) -> RequestId {
        let request = self.start(federate, ask, terms);
        self.run(MOMENT);
        request
    }

    fn release(&mut self, federate: Federate) {
        self.net.act(federate, |world, member, now| world.release(member, self.jet, None, now)).unwrap();
        self.run(MOMENT);
    }

    fn abandon(&mut self, federate: Federate, attributes: Option<&[AttributeId]>) {
        self.net.act(federate, |world, member, now| world.abandon(member, self.jet, attributes, b"bye", now)).unwrap();
    }

    fn cancel(&mut self, federate: Federate, request: RequestId) {
        self.net.act(federate, |world, _, now| world.cancel(self.jet, request, now));
    }

    /// Resigns a federate, or on a node of its own lets it die.
    fn lose(&mut self, federate: Federate, dies: bool) {
        self.present.retain(|it| *it != federate);
        let id = self.net.world(federate).federate_id(federate.member);
        self.requests.retain(|request| request.by != id);
        self.answers.retain(|(request, _)| request.by != id);
        if dies {
            self.net.nodes[federate.node].is_cut_off = true;
        } else {
            self.net.resign(federate);
        }
        self.run(if dies { 4.0 } else { MOMENT });
    }

    fn outcome(&self, request: RequestId) -> Option<Outcome> {
        self.answers.iter().find(|(it, _)| *it == request).map(|(_, outcome)| *outcome)
    }

    /// What every node says of the jet.
    fn agreed<T: PartialEq + std::fmt::Debug>(&self, read: impl Fn(&Object) -> T) -> Option<T> {
        let mut views: Vec<_> = self.present.iter().map(|&it| self.net.world(it).object(self.jet).map(&read)).collect();
        views.dedup();
        assert_eq!(views.len(), 1, "{views:?}");
        views.remove(0)
    }

    fn owner_of(&self, attribute: AttributeId) -> Owner {
        self.agreed(|jet| jet.owner(attribute)).unwrap()
    }

    fn as_owner(&self, federate: Federate) -> Owner {
        Owner::Federate(self.net.world(federate).federate_id(federate.member))
    }

    #[track_caller]
    fn assert_owns(&self, federate: Federate, attribute: AttributeId) {
        assert_eq!(self.owner_of(attribute), self.as_owner(federate));
    }

    fn is_lit(&self) -> bool {
        self.agreed(|jet| jet.value(AFTERBURNER_ON).is_some_and(|value| *value == [1])).unwrap()
    }

    fn take(&mut self, federate: Federate) -> Vec<OwnershipNotice> {
        self.notices.extract_if(.., |(it, _)| *it == federate).map(|(_, notice)| notice).collect()
    }
}

#[test]
fn a_whole_object_passes_with_its_values_when_its_owner_releases_it() {
    both_ways(|case, owner, [taker, _]| {
        let request = case.ask(taker, World::acquire, Terms { tag: b"please".to_vec(), ..patient() });
        case.run(10.0);
        assert!(
            matches!(&case.take(owner)[..], [ReleaseRequested(it)] if it.request == request && it.tag == b"please")
        );
        assert_eq!(case.outcome(request), None);

        case.net.steer(owner, case.jet, east(5.0), DVec3::ZERO);
        case.release(owner);
        assert_eq!(case.outcome(request), Some(Granted));
        [SPATIAL, MARKING, PRIVILEGE_TO_DELETE].into_iter().for_each(|attribute| case.assert_owns(taker, attribute));
        assert_eq!(case.agreed(|jet| jet.entity_state().unwrap().location()), Some(east(5.0).into()));
        assert!(matches!(case.take(owner)[..], [Lost { to, conflict: false, .. }] if to == case.as_owner(taker)));
        assert!(matches!(case.take(taker)[..], [Acquired { from, .. }] if from == case.as_owner(owner)));
        let late = case.net.act(owner, |world, member, now| world.delete(member, case.jet, now));
        assert!(matches!(late, Err(WorldError::NotOwner { .. })));
    });
}

#[test]
fn attributes_pass_singly_and_one_request_can_go_to_two_owners() {
    both_ways(|case, owner, [first, second]| {
        case.ask(first, World::acquire, only(&[MARKING]));
        case.release(owner);
        case.assert_owns(first, MARKING);
        case.assert_owns(owner, SPATIAL);

        let request = case.ask(second, World::acquire, only(&[MARKING, SPATIAL]));
        case.net.act(first, |world, member, now| world.refuse(member, case.jet, Some(request), None, now)).unwrap();
        case.run(MOMENT);
        assert!(
            matches!(&case.take(second)[..], [Denied { attributes, outcome: Refused, .. }] if *attributes == [MARKING])
        );
        assert_eq!(case.outcome(request), None);
        case.release(owner);
        assert_eq!(case.outcome(request), Some(Refused));
        case.assert_owns(second, SPATIAL);
        case.assert_owns(first, MARKING);
    });
}

#[test]
fn an_offer_goes_to_one_taker_only() {
    both_ways(|case, owner, [first, second]| {
        let requests = [second, first].map(|taker| case.ask(taker, World::acquire, patient()));
        let offer = case.ask(owner, World::offer, patient());
        case.run(5.0);
        assert_eq!([offer, requests[0], requests[1]].map(|it| case.outcome(it)), [Some(Granted), Some(Granted), None]);
        case.assert_owns(second, SPATIAL);
    });
}

#[test]
fn an_offer_may_name_its_taker_and_ask_for_confirmation() {
    both_ways(|case, owner, [invited, other]| {
        let offer =
            case.ask(owner, World::offer, Terms { party: Some(case.as_owner(invited)), confirm: true, ..patient() });
        assert!(matches!(case.take(invited)[..], [Offered(_)]) && case.take(other).is_empty());
        let requests = [other, invited].map(|taker| case.ask(taker, World::acquire, if_available()));
        assert_eq!(requests.map(|it| case.outcome(it)), [Some(Unavailable), None]);
        assert!(matches!(&case.take(owner)[..], [ReleaseRequested(it)] if it.request == requests[1]));
        case.release(owner);
        assert_eq!([offer, requests[1]].map(|it| case.outcome(it)), [Some(Granted); 2]);
        case.assert_owns(invited, SPATIAL);
    });
}

#[test]
fn what_is_abandoned_keeps_its_values_and_goes_to_exactly_one_who_asks() {
    both_ways(|case, owner, others| {
        case.abandon(owner, None);
        case.run(5.0);
        assert!(case.owner_of(SPATIAL).is_nobody());
        assert!(matches!(&case.take(others[0])[..], [Offered(offer)] if offer.tag == b"bye"));
        let requests = others.map(|taker| case.start(taker, World::acquire, if_available()));
        case.run(MOMENT);
        assert_eq!(requests.map(|it| case.outcome(it)), [Some(Granted), Some(Unavailable)]);
        assert_eq!(case.agreed(|jet| jet.entity_state().unwrap().location()), Some(east(0.0).into()));
    });
}

#[test]
fn those_who_wait_are_served_in_order_by_each_owner_in_turn() {
    both_ways(|case, owner, [first, second]| {
        let third = case.net.join(second.node);
        case.present.push(third);
        let line = [third, second, first];
        let requests = line.map(|taker| case.ask(taker, World::acquire, patient()));
        case.run(20.0);
        let mut holder = owner;
        for (place, taker) in line.into_iter().enumerate() {
            let asked = case.take(holder).into_iter().filter(|notice| matches!(notice, ReleaseRequested(_)));
            assert_eq!(asked.count(), line.len() - place);
            case.release(std::mem::replace(&mut holder, taker));
            case.assert_owns(taker, SPATIAL);
            assert_eq!(case.outcome(requests[place]), Some(Granted));
        }
    });
}

#[test]
fn a_request_made_just_after_a_release_reaches_the_new_owner() {
    both_ways(|case, owner, [first, second]| {
        case.ask(first, World::acquire, patient());
        case.net.act(owner, |world, member, now| world.release(member, case.jet, None, now)).unwrap();
        let request = case.ask(second, World::acquire, patient());
        case.abandon(first, None);
        case.run(MOMENT);
        assert_eq!(case.outcome(request), Some(Granted));
    });
}

#[test]
fn cancelled_and_expired_requests_are_not_granted_later() {
    both_ways(|case, owner, [first, second]| {
        let cancelled = case.ask(first, World::acquire, patient());
        let expired = case.ask(second, World::acquire, Terms::default());
        let change =
            case.ask(second, World::request_change, Terms { timeout: Duration::from_secs(5), ..afterburner() });
        let offer = case.ask(owner, World::offer, Terms { confirm: true, ..Terms::default() });
        case.cancel(first, cancelled);
        case.run(4.5);
        assert_eq!([cancelled, expired].map(|it| case.outcome(it)), [Some(Cancelled), None]);
        case.run(0.6);
        assert_eq!([expired, change, offer].map(|it| case.outcome(it)), [Some(TimedOut); 3]);

        let offer = case.ask(owner, World::offer, patient());
        case.cancel(owner, offer);
        let late = case.ask(first, World::acquire, if_available());
        case.net.act(owner, |world, member, now| world.accept_change(member, case.jet, change, now)).unwrap();
        case.release(owner);
        assert_eq!([offer, late].map(|it| case.outcome(it)), [Some(Cancelled), Some(Unavailable)]);
        case.assert_owns(owner, SPATIAL);
        assert!(!case.is_lit());
    });
}

#[test]
fn a_grant_that_crosses_a_cancellation_stands() {
    both_ways(|case, owner, [taker, _]| {
        let request = case.ask(taker, World::acquire, patient());
        case.abandon(owner, None);
        case.cancel(taker, request);
        case.run(MOMENT);
        assert_eq!(case.outcome(request), Some(Granted));
        case.assert_owns(taker, SPATIAL);
    });
}

#[test]
fn a_refusal_that_crosses_a_repeat_stands() {
    both_ways(|case, owner, [taker, _]| {
        let request = case.start(taker, World::acquire, patient());
        case.run(2.0);
        case.net.act(owner, |world, member, now| world.refuse(member, case.jet, None, None, now)).unwrap();
        case.run(MOMENT);
        case.release(owner);
        assert_eq!(case.outcome(request), Some(Refused));
        case.assert_owns(owner, SPATIAL);
    });
}

#[test]
fn an_owner_applies_or_refuses_a_change_and_keeps_the_attribute() {
    both_ways(|case, owner, [asker, _]| {
        let refused = case.ask(asker, World::request_change, afterburner());
        assert!(matches!(&case.take(owner)[..], [ChangeRequested(it)] if it.values == afterburner().values));
        case.net.act(owner, |world, member, now| world.refuse(member, case.jet, Some(refused), None, now)).unwrap();
        let accepted = case.ask(asker, World::request_change, afterburner());
        assert!(!case.is_lit());
        case.net.act(owner, |world, member, now| world.accept_change(member, case.jet, accepted, now)).unwrap();
        case.run(MOMENT);
        assert!(case.is_lit());
        case.assert_owns(owner, AFTERBURNER_ON);
        case.abandon(owner, None);
        let unowned = case.ask(asker, World::request_change, afterburner());
        assert_eq!([refused, accepted, unowned].map(|it| case.outcome(it)), [Refused, Granted, Unavailable].map(Some));
    });
}

#[test]
fn a_request_for_a_change_follows_the_attribute_to_its_new_owner() {
    both_ways(|case, owner, [asker, taker]| {
        let change = case.ask(asker, World::request_change, afterburner());
        case.ask(taker, World::acquire, patient());
        case.release(owner);
        assert!(matches!(case.take(taker)[..], [Acquired { .. }, ChangeRequested(_)]));
        case.net.act(taker, |world, member, now| world.accept_change(member, case.jet, change, now)).unwrap();
        case.run(MOMENT);
        assert!(case.is_lit() && case.outcome(change) == Some(Granted));
    });
}

#[test]
fn a_change_can_come_with_the_ownership() {
    both_ways(|case, owner, [taker, _]| {
        let request = case.ask(taker, World::acquire, afterburner());
        assert!(!case.is_lit());
        case.release(owner);
        assert!(case.is_lit() && case.outcome(request) == Some(Granted));
        case.assert_owns(taker, AFTERBURNER_ON);
        case.assert_owns(owner, SPATIAL);
    });
}

#[test]
fn a_simulator_gets_an_entity_state_whole_or_not_at_all() {
    both_ways(|case, owner, [bridge, _]| {
        case.abandon(owner, Some(&[MARKING]));
        let request = case.ask(bridge, World::acquire, Terms { party: Some(A_SIMULATOR), ..only(&[SPATIAL]) });
        case.net.act(owner, |world, member, now| world.release(member, case.jet, Some(&[SPATIAL]), now)).unwrap();
        case.run(MOMENT);
        assert_eq!(case.agreed(|jet| jet.tenures().iter().any(|it| it.owner == A_SIMULATOR)), Some(false));
        case.release(owner);
        assert_eq!(case.outcome(request), Some(Granted));
        assert_eq!([SPATIAL, MARKING].map(|it| case.owner_of(it)), [A_SIMULATOR; 2]);
    });
}

#[test]
fn bad_requests_are_refused_at_once() {
    with(Succession::Delete, &[1], |case, owner, [other, _]| {
        let jet = case.jet;
        let mut error = |federate, ask: Ask, terms| {
            case.net.act(federate, |world, member, now| ask(world, member, jet, terms, now)).unwrap_err()
        };
        assert!(matches!(error(other, World::offer, patient()), WorldError::NotOwner { .. }));
        assert!(matches!(error(other, World::acquire, only(&[AttributeId(1)])), WorldError::UnknownAttribute { .. }));
        let huge = Terms { tag: vec![0; MOST_VALUE_BYTES + 1], ..patient() };
        assert!(matches!(error(owner, World::offer, huge), WorldError::TooLarge { .. }));
        case.net.act(other, |world, member, now| {
            world.unpublish(member, class::AIRCRAFT);
            assert!(matches!(world.acquire(member, jet, patient(), now), Err(WorldError::NotPublished(_))));
        });
    });
}

/// Runs a test with a resignation within a world, one on another node, and a death.
fn each_departure(succession: Succession, test: impl Fn(&mut Case, bool)) {
    with(succession, &[1, 3], |case, _, _| test(case, false));
    with(succession, &[3], |case, _, _| test(case, true));
}

#[test]
fn an_object_may_end_with_its_owner() {
    each_departure(Succession::Delete, |case, dies| {
        let request = case.ask(case.others[0], World::acquire, patient());
        case.lose(case.owner, dies);
        assert_eq!((case.agreed(Object::id), case.outcome(request)), (None, Some(ObjectGone)));
    });
}

#[test]
fn an_orphan_goes_to_whoever_waits_or_asks() {
    each_departure(Succession::Orphan, |case, dies| {
        let [waiter, asker] = case.others;
        case.ask(waiter, World::acquire, only(&[MARKING]));
        case.lose(case.owner, dies);
        case.assert_owns(waiter, MARKING);
        assert!(case.owner_of(SPATIAL).is_nobody());
        case.ask(asker, World::acquire, only(&[SPATIAL]));
        case.assert_owns(asker, SPATIAL);
    });
}

#[test]
fn exactly_one_publisher_adopts() {
    each_departure(Succession::Adopt, |case, dies| {
        case.lose(case.owner, dies);
        let adopters = case.notices.iter().filter(|(_, notice)| matches!(notice, Acquired { .. }));
        let [(adopter, _)] = adopters.collect::<Vec<_>>()[..] else { panic!("{:?}", case.notices) };
        [SPATIAL, PRIVILEGE_TO_DELETE].into_iter().for_each(|attribute| case.assert_owns(*adopter, attribute));
    });
}

#[test]
fn the_departed_lose_their_attributes_and_their_place_in_the_queue() {
    each_departure(Succession::Delete, |case, dies| {
        let [leaver, waiter] = case.others;
        case.ask(leaver, World::acquire, only(&[MARKING]));
        case.release(case.owner);
        case.ask(leaver, World::acquire, only(&[SPATIAL]));
        case.ask(waiter, World::acquire, only(&[SPATIAL]));
        case.lose(leaver, dies);
        case.release(case.owner);
        case.assert_owns(waiter, SPATIAL);
        assert!(case.owner_of(MARKING).is_nobody());
    });
}

#[test]
fn after_a_partition_the_higher_epoch_wins_and_the_loser_is_told() {
    with(Succession::Adopt, &[3], |case, owner, _| {
        case.net.nodes[owner.node].is_cut_off = true;
        case.run(6.0);
        case.net.nodes[owner.node].is_cut_off = false;
        case.run(3.0);
        assert_ne!(case.owner_of(SPATIAL), case.as_owner(owner));
        assert!(matches!(case.take(owner)[..], [Lost { conflict: true, .. }]));
        assert_eq!(case.net.world(owner).ownership_totals().conflicts, 1);
    });
}

#[test]
fn an_earlier_keeper_does_not_bring_back_what_ended_with_its_owner() {
    // The earlier keeper returns before the owner's death is known, and after.
    for silence in [2.5, 5.0] {
        with(Succession::Delete, &[3], |case, owner, [_, taker]| {
            case.abandon(owner, None);
            case.run(1.0);
            case.net.nodes[owner.node].is_cut_off = true;
            case.run(4.0);
            case.ask(taker, World::acquire, patient());
            case.net.nodes[taker.node].is_cut_off = true;
            case.present.retain(|it| *it != taker);
            case.run(silence);
            case.net.nodes[owner.node].is_cut_off = false;
            case.run(5.0);
            assert_eq!(case.agreed(Object::id), None);

            case.net.nodes[taker.node].is_cut_off = false;
            case.present.push(taker);
            case.run(3.0);
            case.assert_owns(taker, SPATIAL);
        });
    }
}

#[test]
fn an_update_counts_though_it_overtakes_the_loss_and_return_of_its_attribute() {
    with(Succession::Delete, &[3], |case, owner, [borrower, observer]| {
        case.net.nodes[observer.node].is_cut_off = true;
        for (asker, giver) in [(borrower, owner), (owner, borrower)] {
            case.ask(asker, World::acquire, patient());
            case.release(giver);
        }
        case.net.nodes[observer.node].is_cut_off = false;
        case.net.steer(owner, case.jet, east(5.0), DVec3::ZERO);
        case.lose(borrower, true);
        assert_eq!(case.agreed(|jet| jet.entity_state().unwrap().location()), Some(east(5.0).into()));
    });
}

#[test]
fn requests_that_wait_are_bounded_in_bytes() {
    let (mut world, now) = (World::new(NodeId(1)), simfed_federation::time::Time::ZERO);
    let (owner, asker) = (world.join("owner"), world.join("asker"));
    [owner, asker].into_iter().for_each(|member| world.publish(member, class::AIRCRAFT, None).unwrap());
    let jet = world.register(owner, Registration::of(class::AIRCRAFT), now).unwrap();
    let ask = |world: &mut World, bytes| {
        world.end_turn();
        world.acquire(asker, jet, Terms { tag: vec![0; bytes], ..Terms::default() }, now)
    };
    let open: Vec<_> = (0..8).map(|_| ask(&mut world, 8 << 20).unwrap()).collect();
    let refusal = ask(&mut world, 1).unwrap_err().to_string();
    assert_eq!(refusal, "the values and tags of all open requests can be at most 67108864 long");
    ask(&mut world, 0).unwrap();

    // Repeats are not counted twice, and another node finds no room until a request ends.
    world.on_time(now + Duration::from_secs(3));
    assert_eq!(world.waiting_requests(jet).count(), 9);
    let mut delegate = simfed_federation::replication::Delegate::new(&mut world);
    let by = FederateId { node: NodeId(2), number: 1 };
    let (request, party) = (RequestId { by, number: 1 }, Some(Owner::Federate(by)));
    let far = Negotiation { request, party, tag: vec![0], ..world.waiting_requests(jet).last().unwrap().clone() };
    let mut is_queued = |world: &mut World| {
        let mut buffer = Vec::new();
        let record = simfed_federation::replication::records::negotiation(&far, &[], &mut buffer);
        delegate.merge(world, by.node, 0, simfed_pdus::native::Record::Negotiation(record), now);
        world.waiting_requests(jet).any(|it| it.request == request)
    };
    assert!(!is_queued(&mut world));
    world.cancel(jet, open[0], now);
    assert!(is_queued(&mut world));
}

#[test]
fn of_objects_that_a_partition_gave_one_name_and_dis_id_the_last_is_found_by_both() {
    let mut net = Net::new(3, 0);
    let key = DisKey { exercise: 1, entity: "1:2:3".parse().unwrap() };
    net.nodes.iter_mut().for_each(|node| node.is_cut_off = true);
    let twins = [0, 1, 2].map(|node| {
        let (owner, new) = (net.join(node), Registration { name: Some("twin"), ..Registration::of(class::AIRCRAFT) });
        let jet = net.launch(owner, new, east(0.0), DVec3::ZERO);
        net.set(owner, jet, simfed_federation::rpr::typed::ENTITY_IDENTIFIER, key.entity).unwrap();
        (owner, jet)
    });
    net.nodes.iter_mut().for_each(|node| node.is_cut_off = false);
    net.run(2.0);
    assert_eq!(net.agreed(World::object_count), 3);

    let found = |world: &World| [world.object_named("twin"), world.entity(key)].map(|it| it.map(Object::id));
    for (owner, jet) in [twins[0], twins[2]] {
        net.act(owner, |world, member, now| world.delete(member, jet, now)).unwrap();
        net.run(1.0);
    }
    assert_eq!(net.agreed(found), [Some(twins[1].1); 2]);
    net.resign(twins[1].0);
    net.run(1.0);
    assert_eq!(net.agreed(found), [None; 2]);
}
