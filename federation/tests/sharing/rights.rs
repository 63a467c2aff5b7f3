use simfed_federation::replication::Rejection;
use simfed_federation::rights::{Rules, UserKey};
use simfed_federation::rpr::attribute::MARKING;
use simfed_federation::vocabulary::{attribute, class, typed};
use simfed_federation::world::*;

use crate::rig::*;

fn key(number: u8) -> UserKey {
    UserKey::from_secret([number; 32])
}

/// Node 0 administers `range` and owns `jet` in it. Node 1 may change it, 2 may extend it, and 3 may do nothing.
struct Range {
    net: Net,
    users: [Federate; 4],
    range: ObjectId,
    jet: ObjectId,
}

fn rules() -> Rules {
    Rules { administer: vec![key(0).user()], change: vec![key(1).user()], extend: vec![key(2).user()] }
}

impl Range {
    /// `before` runs while the range has no rules yet.
    fn after(before: impl FnOnce(&mut Self)) -> Self {
        let mut net = Net::new(4, 0);
        let users = [0, 1, 2, 3].map(|node| net.join(node));
        for user in users {
            net.act(user, |world, member, _| world.act_as(member, Some(key(user.node as u8))));
        }
        let new = Registration {
            succession: Succession::Orphan,
            ..Registration::of(simfed_federation::rpr::class::AIRCRAFT)
        };
        let (range, jet) = (net.node(users[0], "range"), net.launch(users[0], new, east(0.0), eastward(0.0)));
        net.adopt(users[0], jet, range).unwrap();
        let mut this = Self { net, users, range, jet };
        this.mark(0, "FIRST").unwrap();
        this.net.run(0.1);
        before(&mut this);
        this.net.attach(users[0], range, class::RIGHTS).unwrap();
        this.set_rules(rules());
        this
    }

    fn new() -> Self {
        Self::after(|_| ())
    }

    fn set_rules(&mut self, rules: Rules) {
        self.net.set(self.users[0], self.range, typed::RULES, rules).unwrap();
        self.net.run(0.1);
    }

    fn mark(&mut self, user: usize, text: &str) -> Result<(), WorldError> {
        let (jet, value) = (self.jet, marking(text));
        self.net.act(self.users[user], |world, member, now| world.update(member, jet, &[(MARKING, &value)], now, now))
    }

    fn marking_on(&self, node: usize) -> Vec<u8> {
        self.net.nodes[node].world.object(self.jet).unwrap().value(MARKING).unwrap().into_owned()
    }

    /// Asks for the jet, and has its owner release it.
    fn hand_over(&mut self, from: usize, to: usize) -> Result<(), WorldError> {
        let jet = self.jet;
        self.net.act(self.users[to], |world, member, now| world.acquire(member, jet, Terms::default(), now))?;
        self.net.run(0.1);
        self.net.act(self.users[from], |world, member, now| world.release(member, jet, None, now))?;
        self.net.run(0.1);
        Ok(())
    }

    fn refusals(&self, node: usize) -> u64 {
        self.net.nodes[node].replica.counters().rejected(Rejection::Forbidden)
    }
}

fn marking(text: &str) -> Vec<u8> {
    format!("\x01{text:\0<11}").into_bytes()
}

#[test]
fn permitted_users_edit_and_every_node_sees_who_signed() {
    let mut it = Range::new();
    it.hand_over(0, 1).unwrap();
    it.mark(1, "SECOND").unwrap();
    it.net.run(0.1);
    it.net.add_node();
    it.net.run(1.0);
    let jet = it.jet;
    assert_eq!(it.net.agreed(|world| world.object(jet).unwrap().signer(MARKING)), Some(key(1).user()));
    assert_eq!(it.marking_on(4), marking("SECOND"));

    it.net.act(it.users[1], |world, member, now| world.delete(member, jet, now)).unwrap();
    it.net.run(0.1);
    assert!(it.net.agreed(|world| world.object(jet).is_none()));
    assert_eq!((0..5).map(|node| it.refusals(node)).sum::<u64>(), 0);
}

#[test]
fn a_forbidden_edit_is_refused_with_its_reason() {
    let mut it = Range::new();
    let (jet, range, stranger) = (it.jet, it.range, it.users[3]);
    let reason = |verb, object| format!("the rules of \"range\" do not let the user {} {verb} {object}", key(3).user());
    assert_eq!(it.hand_over(0, 3).unwrap_err().to_string(), reason("change", format!("\"{jet}\"")));
    assert_eq!(
        it.net.attach(stranger, range, class::MODEL).unwrap_err().to_string(),
        reason("change", "\"range\"".into())
    );
    let shed = it.net.node(stranger, "shed");
    assert_eq!(it.net.adopt(stranger, shed, range).unwrap_err().to_string(), reason("extend", "\"range\"".into()));
    let terms = Terms { values: vec![(MARKING, marking("MINE"))], ..Terms::default() };
    let asked = it.net.act(stranger, |world, member, now| world.request_change(member, jet, terms, now));
    assert!(matches!(asked, Err(WorldError::Forbidden(_))));

    it.net.act(stranger, |world, member, _| world.act_as(member, None));
    let refusal = it.net.adopt(stranger, shed, range).unwrap_err().to_string();
    assert_eq!(refusal, "\"range\" is protected, and only a user with a key may extend it");
}

#[test]
fn those_who_may_extend_change_only_what_they_added() {
    let mut it = Range::new();
    let (author, range) = (it.users[2], it.range);
    let shed = it.net.node(author, "shed");
    it.net.adopt(author, shed, range).unwrap();
    it.net.run(0.1);
    it.net.attach(author, shed, class::MODEL).unwrap();
    it.net.set(author, shed, typed::MODEL_SCALE, 2.0).unwrap();
    it.net.run(0.1);
    assert_eq!(it.net.agreed(|world| world.object(shed).unwrap().get(typed::MODEL_SCALE)), Some(2.0));
    assert_eq!(it.net.agreed(|world| world.parent_of(shed).map(Object::id)), Some(range));
    assert!(it.hand_over(0, 2).is_err());
    it.net.attach(author, shed, class::RIGHTS).unwrap();
    assert!(it.net.set(author, shed, typed::RULES, Rules { administer: vec![key(2).user()], ..rules() }).is_err());

    // What a user has added leaves the tree with their right, and stays under its rules.
    it.set_rules(Rules { extend: Vec::new(), ..rules() });
    assert_eq!(it.net.agreed(|world| (world.parent_of(shed).is_some(), world.is_protected(shed))), (false, true));
    assert!(it.net.set(author, shed, typed::MODEL_SCALE, 3.0).is_err());
}

#[test]
fn a_parents_rule_binds_its_children() {
    let mut it = Range::new();
    let (admin, jet) = (it.users[0], it.jet);
    it.net.attach(admin, jet, class::RIGHTS).unwrap();
    let wider = Rules { administer: vec![key(0).user()], change: vec![key(3).user()], extend: Vec::new() };
    it.net.set(admin, jet, typed::RULES, wider).unwrap();
    it.net.run(0.1);
    assert!(it.hand_over(0, 3).unwrap_err().to_string().starts_with("the rules of \"range\""));
    assert!(it.hand_over(0, 1).unwrap_err().to_string().starts_with(&format!("the rules of \"{jet}\"")));
}

#[test]
fn nobody_locks_anothers_object_or_makes_rules_that_cannot_be_changed() {
    let mut net = Net::new(1, 0);
    let (owner, other) = (net.join(0), net.join(0));
    let shed = net.node(owner, "shed");
    net.attach(other, shed, class::RIGHTS).unwrap();
    let mut refusal = |key, rules| {
        net.act(other, |world, member, _| world.act_as(member, key));
        net.set(other, shed, typed::RULES, rules).unwrap_err().to_string()
    };
    assert_eq!(refusal(None, rules()), "only a user with a key may set rules");
    assert_eq!(refusal(Some(key(0)), rules()), "only the owner of \"shed\" may bring it under rules");
    let no_administrator = Rules { administer: Vec::new(), ..rules() };
    assert_eq!(refusal(Some(key(0)), no_administrator), "rules need an administrator, or nobody could change them");
}

#[test]
fn a_value_that_is_changed_on_its_way_is_refused_and_later_repaired() {
    let mut it = Range::new();
    it.net.nodes[0].forgery = Some((b"SECOND".to_vec(), b"FORGED".to_vec()));
    it.mark(0, "SECOND").unwrap();
    it.net.run(5.0);
    assert_eq!(it.marking_on(1), marking("FIRST"));
    assert!(it.refusals(1) > 0);
    it.net.nodes[0].forgery = None;
    it.net.run(5.0);
    assert_eq!([1, 2, 3].map(|node| it.marking_on(node)), [(); 3].map(|()| marking("SECOND")));
}

/// Node 3 misses the rules, and acts as a node that ignores them would.
#[test]
fn other_nodes_refuse_what_a_node_does_against_the_rules() {
    let mut it = Range::after(|it| it.net.nodes[3].is_cut_off = true);
    let (rogue, jet, range) = (it.users[3], it.jet, it.range);
    it.net.run(6.0);
    it.net.act(rogue, |world, member, now| world.acquire(member, jet, Terms::default(), now)).unwrap();
    it.mark(3, "STOLEN").unwrap();
    it.net.attach(rogue, range, class::PERSISTENT).unwrap();
    let shed = it.net.node(rogue, "shed");
    it.net.adopt(rogue, shed, range).unwrap();
    it.net.run(0.1);
    it.net.nodes[3].is_cut_off = false;
    it.net.run(5.0);
    it.net.act(rogue, |world, member, now| world.resign(member, now));
    let owner = Owner::Federate(it.net.world(it.users[0]).federate_id(it.users[0].member));
    for node in 0..3 {
        let world = &it.net.nodes[node].world;
        assert_eq!((it.marking_on(node), world.object(jet).unwrap().owner(MARKING)), (marking("FIRST"), owner));
        assert_eq!(world.object(range).unwrap().attribute_sets(), [class::RIGHTS]);
        assert_eq!(world.children_of(range).map(Object::id).collect::<Vec<_>>(), [jet]);
        assert!(it.refusals(node) > 0);
    }
}

#[test]
fn other_nodes_refuse_a_deletion_against_the_rules() {
    let mut it = Range::after(|it| it.net.nodes[3].is_cut_off = true);
    let (rogue, jet) = (it.users[3], it.jet);
    it.net.run(6.0);
    it.net.act(rogue, |world, member, now| {
        world.acquire(member, jet, Terms::default(), now).and_then(|_| world.delete(member, jet, now)).unwrap()
    });
    it.net.run(0.1);
    it.net.nodes[3].is_cut_off = false;
    it.net.run(5.0);
    assert_eq!([0, 1, 2].map(|node| it.marking_on(node)), [(); 3].map(|()| marking("FIRST")));
}

#[test]
fn a_node_that_missed_a_change_from_before_the_rules_catches_up() {
    let mut it = Range::after(|it| {
        it.net.nodes[3].is_cut_off = true;
        it.hand_over(0, 1).unwrap();
        it.mark(1, "UNSIGNED").unwrap();
        it.net.run(40.0);
    });
    it.net.nodes[3].is_cut_off = false;
    it.net.run(10.0);
    let jet = it.jet;
    it.net.agreed(|world| world.object(jet).unwrap().tenure(MARKING));
    assert_eq!(it.marking_on(3), marking("UNSIGNED"));
}

#[test]
fn a_protected_orphan_keeps_its_signatures_and_goes_only_to_a_permitted_user() {
    let mut it = Range::new();
    let jet = it.jet;
    it.net.nodes[0].is_cut_off = true;
    it.net.run(6.0);
    it.net.add_node();
    it.net.run(1.0);
    assert_eq!(it.net.nodes[4].world.object(jet).unwrap().signer(MARKING), Some(key(0).user()));
    assert!(it.net.act(it.users[3], |world, member, now| world.acquire(member, jet, Terms::default(), now)).is_err());
    it.net.act(it.users[1], |world, member, now| world.acquire(member, jet, Terms::default(), now)).unwrap();
    it.net.run(0.1);
    it.mark(1, "ADOPTED").unwrap();
    it.net.nodes[0].is_cut_off = false;
    it.net.run(10.0);
    assert_eq!([0, 1, 2, 3, 4].map(|node| it.marking_on(node)), [(); 5].map(|()| marking("ADOPTED")));
}

#[test]
fn code_is_signed_anywhere_and_never_on_anothers_behalf() {
    let mut net = Net::new(2, 0);
    let (author, other) = (net.join(0), net.join(1));
    let codelet = net.act(author, |world, member, now| {
        world.act_as(member, Some(key(0)));
        world.publish(member, class::CODELET, None).unwrap();
        world.register(member, Registration::of(class::CODELET), now).unwrap()
    });
    net.set(author, codelet, typed::ARGUMENTS, "1".into()).unwrap();
    net.run(0.1);
    let signer = |world: &World| world.object(codelet).unwrap().signer(attribute::ARGUMENTS);
    assert_eq!(net.agreed(signer), Some(key(0).user()));

    let terms =
        Terms { values: vec![(attribute::ARGUMENTS, typed::ARGUMENTS.encode(&"2".into()))], ..Terms::default() };
    let asked = net.act(other, |world, member, now| world.request_change(member, codelet, terms, now));
    assert_eq!(asked.unwrap_err().to_string(), "Arguments is signed by whoever sets it, so it must be acquired");

    net.act(author, |world, member, _| world.act_as(member, None));
    net.set(author, codelet, typed::ARGUMENTS, "3".into()).unwrap();
    net.run(0.1);
    assert_eq!(net.agreed(signer), None);
}

/// The first test vector of RFC 8032, in the form of RFC 8410.
#[test]
fn a_key_file_is_standard() {
    let pem = "-----BEGIN PRIVATE KEY-----\nMC4CAQAwBQYDK2VwBCIEIJ1hsZ3v/VpguoRK9JLsLMREScVpezJpGXA7rAMcrn9g\n-----END PRIVATE KEY-----\n";
    let key: UserKey = pem.replace('\n', "\r\n").parse().unwrap();
    assert_eq!(key.user().to_string(), "d75a980182b10ab7d54bfed3c964073a0ee172f3daa62325af021a68f707511a");
    assert_eq!(key.to_pem(), pem);
    assert!(!format!("{key:?}").contains("9d61b19d"));
}

/// Signatures must not cost what replication promises: among permitted users, worlds converge.
#[test]
fn protected_objects_converge_through_outages_and_transfers() {
    let (mut edits, mut transfers) = (0, 0);
    let chosen = std::env::var("SIMFED_RIGHTS_SEEDS").unwrap_or("8".into());
    let (first, end) = chosen.split_once("..").unwrap_or(("0", &chosen));
    for seed in first.parse::<u64>().unwrap()..end.parse().unwrap() {
        let (mut it, mut random) = (Range::new(), fastrand::Rng::with_seed(seed));
        let jet = it.jet;
        it.set_rules(Rules { change: (1..4).map(|user| key(user).user()).collect(), ..rules() });
        for step in 0..60 {
            let (node, terms) =
                (random.usize(..4), Terms { attributes: random.bool().then(|| vec![MARKING]), ..Terms::default() });
            let user = it.users[node];
            // Most of these are refused, since the user is not the owner.
            match random.u8(..10) {
                0 => it.net.nodes[node].is_cut_off ^= true,
                1..3 => _ = it.net.act(user, |world, member, now| world.acquire(member, jet, terms, now)),
                3 => _ = it.net.act(user, |world, member, now| world.abandon(member, jet, None, &[], now)),
                4 => _ = it.net.attach(user, jet, class::MODEL),
                5..7 => {
                    for user in it.users {
                        let released = it.net.act(user, |world, member, now| world.release(member, jet, None, now));
                        transfers += usize::from(released.is_ok_and(|attributes| !attributes.is_empty()));
                    }
                }
                _ => edits += (0..4).filter(|&user| it.mark(user, &format!("{user} AT {step}")).is_ok()).count(),
            }
            it.net.run(random.choice([0.001, 0.05, 0.5, 2.0]).unwrap());
        }
        it.net.nodes.iter_mut().for_each(|node| node.is_cut_off = false);
        it.net.run(30.0);
        println!("seed {seed}");
        it.net.agreed(|world| {
            let jet = world.object(jet).unwrap();
            (jet.tenures().clone(), jet.attribute_sets().to_vec(), jet.value(MARKING).map(|it| it.to_vec()))
        });
    }
    assert!(edits > 50 && transfers > 5, "{edits} edits and {transfers} transfers");
}

#[test]
fn only_an_administrator_adds_a_child_that_has_rules() {
    for knows_the_rules in [true, false] {
        let mut it = Range::after(|it| it.net.nodes[2].is_cut_off = !knows_the_rules);
        let (author, range) = (it.users[2], it.range);
        let shed = it.net.node(author, "shed");
        it.net.attach(author, shed, class::RIGHTS).unwrap();
        it.net.set(author, shed, typed::RULES, Rules { administer: vec![key(2).user()], ..Rules::default() }).unwrap();
        assert_eq!(it.net.adopt(author, shed, range).is_err(), knows_the_rules);
        it.net.nodes[2].is_cut_off = false;
        it.net.run(5.0);
        assert_eq!(
            it.net.agreed(|world| (world.object(shed).is_some(), world.parent_of(shed).is_some())),
            (true, false)
        );
    }
}

#[test]
fn a_change_that_was_asked_for_before_the_rules_is_not_signed_after_them() {
    let mut request = None;
    let mut it = Range::after(|it| {
        let (jet, terms) = (it.jet, Terms { values: vec![(MARKING, marking("MINE"))], ..Terms::default() });
        request = it.net.act(it.users[3], |world, member, now| world.request_change(member, jet, terms, now)).ok();
        it.net.run(0.1);
    });
    let jet = it.jet;
    it.net.act(it.users[0], |world, member, now| world.accept_change(member, jet, request.unwrap(), now)).unwrap();
    assert_eq!(it.marking_on(0), marking("FIRST"));
}

#[test]
fn a_child_returns_to_the_tree_with_its_authors_right() {
    let mut it = Range::new();
    let (author, range) = (it.users[2], it.range);
    let (shed, shelf) = (it.net.node(author, "shed"), it.net.node(author, "shelf"));
    it.net.adopt(author, shed, range).unwrap();
    it.net.adopt(author, shelf, shed).unwrap();
    for (extend, ancestors) in [(rules().extend, 2), (Vec::new(), 0), (rules().extend, 2)] {
        it.set_rules(Rules { extend, ..rules() });
        assert_eq!(it.net.agreed(|world| world.ancestors_of(shelf).count()), ancestors);
    }
}

#[test]
fn an_orphan_that_was_deleted_during_a_partition_stays_deleted() {
    // The longer outlasts the deletion's event and its tombstone.
    for seconds in [6.0, 90.0] {
        let mut it = Range::new();
        let jet = it.jet;
        it.net.nodes[0].is_cut_off = true;
        it.net.run(5.0);
        it.net.act(it.users[0], |world, member, now| world.delete(member, jet, now)).unwrap();
        it.net.run(seconds);
        assert!(it.net.nodes[1].world.object(jet).unwrap().owner(MARKING).is_nobody());
        it.net.nodes[0].is_cut_off = false;
        it.net.run(10.0);
        assert!(it.net.agreed(|world| world.object(jet).is_none()), "after {seconds} s");
    }
}
