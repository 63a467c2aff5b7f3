//! The scripts that `simfed demo` runs, and the `[scripts]` table that starts them.

use simfed_federation::federate::Pose;
use simfed_federation::geodesy::Geodetic;
use simfed_federation::motion::Kinematics;
use simfed_federation::world::Owner;
use simfed_pdus::dis::{EntityState, EntityStateView};

use super::*;
use crate::rig::{distance, id, jet, key, tank};

const FOLDER: &str = concat!("folder = '", env!("CARGO_MANIFEST_DIR"), "/scripts'\n");
const STAND_IN: &str = "[[scripts.codelets]]\nscript = 'stand-in.luau'\nhost = 'stand-in'\narguments.hold = 100";

impl Site {
    fn named(&self, name: &str) -> ObjectId {
        self.hub(0).world.object_named(name).unwrap().id()
    }

    /// What the gateways have sent about a simulator's entity.
    fn states_of(&self, number: u16) -> Vec<(Time, EntityStateView<'_>)> {
        let states = self.sent.iter().filter_map(|(time, bytes)| Some((*time, EntityStateView::new(bytes)?)));
        states.filter(|(_, state)| state.entity_id() == id(number)).collect()
    }

    fn owner_of(&self, number: u16) -> Option<Owner> {
        Some(self.hub(0).world.entity(key(number))?.owner(simfed_federation::rpr::attribute::SPATIAL))
    }

    /// A simulator beats for some entities, every 5 s.
    fn simulate(&mut self, node: usize, beats: u32, entities: impl Fn(f64) -> Vec<EntityState>) {
        for _ in 0..beats {
            entities(self.now.seconds_since(START)).into_iter().for_each(|entity| self.say(node, entity));
            self.wait(5.0);
        }
    }
}

#[test]
fn the_patrol_flies_its_route_and_the_zone_reports_it() {
    let demo = include_str!("../../../scripts/demo.toml").replace("[[codelets]]", "[[scripts.codelets]]");
    let mut site = Site::with(&format!("{FOLDER}{demo}"));
    let ears = site.run(
        "on('patrol.reached', function(it) print(it.leg) end) on('zone.entered', function(it) print(it.marking) end)",
    );
    site.wait(300.0);
    assert_eq!(site.log(ears), ["PATROL", "2", "3", "4", "1", "PATROL", "2"]);
    let passage = ["PATROL entered bay", "PATROL left bay"];
    assert_eq!(site.log(site.named("bay/zone.luau")), [passage, passage].concat());

    let track: Vec<_> = site.sent.iter().map(|(_, pdu)| Kinematics::from(EntityStateView::new(pdu).unwrap())).collect();
    for (latitude, longitude, height) in [(36.76, -121.93, 1500.0), (36.76, -122.05, 2000.0), (36.83, -122.05, 2000.0)]
    {
        let corner = Geodetic { latitude, longitude, height }.to_ecef();
        assert!(track.iter().any(|motion| motion.position.distance(corner) < 1000.0), "{latitude} {longitude}");
    }
    assert!(track.iter().skip(1).all(|motion| (motion.velocity.length() - 150.0).abs() < 0.01));
}

/// On one gateway, and with the simulator on another than the stand-in.
fn with_a_stand_in(test: impl Fn(&mut Site, usize)) {
    let config = trusting(&format!("{DIS}[scripts]\n{FOLDER}{STAND_IN}"));
    test(&mut Site::of(std::slice::from_ref(&config)), 0);
    test(&mut Site::of(&[config, trusting(DIS)]), 1);
}

#[test]
fn the_stand_in_keeps_a_silent_simulators_entities_alive_and_gives_them_back() {
    with_a_stand_in(|site, node| {
        site.simulate(node, 4, |seconds| vec![jet(1, seconds), jet(2, seconds), tank(3)]);
        let simulator = site.owner_of(1).unwrap();
        assert!(simulator.is_simulator(), "a simulator that beats is left alone");
        let (fell_silent, last) =
            (site.now - Duration::from_secs(5), site.hub(0).world.entity(key(1)).unwrap().clone());
        site.sent.clear();
        site.wait(55.0);
        for number in 1..=3 {
            let states = site.states_of(number);
            let times: Vec<_> =
                [fell_silent].into_iter().chain(states.iter().map(|it| it.0)).chain([site.now]).collect();
            assert!(times.windows(2).all(|pair| pair[1].seconds_since(pair[0]) < 8.0), "no receiver times it out");
            assert!(states.iter().all(|(_, state)| !state.appearance().is_deactivated()));
        }
        let (_, latest) = *site.states_of(1).last().unwrap();
        let before = last.entity_state().unwrap();
        assert_eq!((latest.marking(), latest.entity_type()), (before.marking(), before.entity_type()));
        assert!((5000.0..6100.0).contains(&distance(latest.location(), before.location())));
        let heights = site.states_of(1).into_iter().map(|(_, it)| Pose::from(Kinematics::from(it)).position.height);
        let heights: Vec<_> = heights.skip(2).collect();
        assert!(heights.iter().all(|height| (height - heights[0]).abs() < 1.0), "it flies level: {heights:?}");

        // It comes back without one of its jets.
        site.simulate(node, 1, |seconds| vec![jet(1, seconds), tank(3)]);
        assert_eq!([1, 3].map(|number| site.owner_of(number)), [Some(simulator); 2]);
        site.sent.clear();
        site.simulate(node, 4, |seconds| vec![jet(1, seconds), tank(3)]);
        assert_eq!(site.owner_of(2), None);
        assert!(site.states_of(2).last().unwrap().1.appearance().is_deactivated());
        assert_eq!(site.states_of(1).len(), 4 * node, "only the simulator's own PDUs go on, to the other network");
        assert!(site.hub(node).dis.checker().findings().findings.iter().all(|it| it.rule.name() != "duplicate-id"));
        let log = ["dis:1:2 has fallen silent: standing in for 3 of its entities", "dis:1:2 is back"];
        assert_eq!(site.log(site.named("stand-in/stand-in.luau")), log);

        // The second time it stays away.
        site.wait(90.0);
        assert!(matches!(site.owner_of(1), Some(Owner::Federate(_))));
        site.wait(20.0);
        assert_eq!(site.hub(0).world.entity_count(), 0);
    });
}

#[test]
fn a_simulator_that_starts_again_is_not_judged_by_where_the_stand_in_went() {
    with_a_stand_in(|site, node| {
        let started = site.now.seconds_since(START);
        site.simulate(node, 2, |seconds| vec![jet(1, seconds)]);
        site.wait(40.0);
        assert!(matches!(site.owner_of(1), Some(Owner::Federate(_))));
        let lost = site.now.seconds_since(START) - started;
        site.simulate(node, 3, |seconds| vec![jet(1, seconds - lost)]);
        assert!(site.owner_of(1).unwrap().is_simulator());
        let findings = site.hub(node).dis.checker().findings().findings;
        assert!(findings.iter().all(|it| it.rule.name() != "position-jump"), "{findings:?}");
    });
}

#[test]
fn the_stand_in_leaves_a_living_simulator_alone() {
    with_a_stand_in(|site, node| {
        site.say(node, jet(9, 0.0));
        for _ in 0..15 {
            site.say(node, jet(1, site.now.seconds_since(START)));
            site.wait(1.0);
        }
        assert_eq!(site.owner_of(9), None, "an entity that it drops times out");
        let greedy = site.run("world.get('1:2:1'):stand_in(print)");
        site.wait(0.1);
        assert_eq!(site.log(greedy), ["false refused"]);
        assert!(site.log(site.named("stand-in/stand-in.luau")).is_empty());
    });
}

#[test]
fn a_second_gateway_with_the_same_table_makes_nothing_twice() {
    let text = format!("[scripts]\n{FOLDER}{STAND_IN}\npersistent = true");
    let mut site = Site::of(&[trusting(&text), trusting("")]);
    let mut hub = Hub::new(&trusting(&text.replace("100", "200")), NodeId(9));
    hub.federate(Settings::default(), &[], site.now);
    site.nodes.push(Some(Node { editor: hub.world.join("editor"), hub }));
    site.wait(5.0);
    let codelet = site.named("stand-in/stand-in.luau");
    assert_eq!([0, 1, 2].map(|node| site.hub(node).world.object_count()), [2; 3]);
    assert_eq!(site.object(0, codelet).get(typed::ARGUMENTS).unwrap().0, r#"{"hold":200}"#);
    assert!(site.log(codelet).is_empty());
}

#[test]
fn mistakes_in_the_table_are_found_before_the_start() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("bad.luau"), "print(1)\nprint(").unwrap();
    let codelet = |more: &str| format!("{FOLDER}[[scripts.codelets]]\nscript = 'zone.luau'\nhost = 'z'\n{more}");
    for (table, cause) in [
        (format!("folder = '{}'", folder.path().display()), "bad.luau, line 2: Expected"),
        ("folder = 'no/such/folder'".into(), "line 2: `folder`: cannot read no/such/folder"),
        ("memory = '1kB'".into(), "line 2: `memory` must be from 64kB to 1TB"),
        ("time = '2s'".into(), "line 2: `time` is a share of each second"),
        (codelet("").replace("zone.luau", "zon.luau"), r#"line 4: `folder` has no "zon.luau"; it has ["patrol.luau","#),
        (codelet("class = 'Aircarft'"), r#"did you mean "Aircraft"?"#),
        (codelet("attributes.Plaec = 1"), r#"`attributes`: Node has no "Plaec"; did you mean "Place"?"#),
        (codelet("runs_on = 'all'"), "expected one of `owner`, `others`, `everywhere`"),
        (codelet(&codelet("").replace(FOLDER, "")), r#""z" has the script "zone.luau" already"#),
    ] {
        let error = format!("[scripts]\n{table}").parse::<Config>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_new_configuration_replaces_scripts_removes_codelets_and_withdraws_trust() {
    let folder = tempfile::tempdir().unwrap();
    let configure = |script: &str, hosts: &[&str]| {
        std::fs::write(folder.path().join("it.luau"), script).unwrap();
        let codelet = |host| format!("[[scripts.codelets]]\nscript = 'it.luau'\nhost = '{host}'\n");
        let codelets: String = hosts.iter().map(codelet).collect();
        format!("[scripts]\nfolder = '{}'\n{codelets}", folder.path().display())
    };
    let mut site = Site::of(&[trusting(&configure("state.word = 'kept'", &["a", "b"]))]);
    let signed = site.run("print('signed')");
    let (keyless, now) = (configure("print(state.word)", &["a", "c"]).parse().unwrap(), site.now);
    site.hubs().for_each(|hub| hub.configure_codelets(&keyless, now));
    site.wait(0.1);
    assert_eq!(["a/it.luau", "c/it.luau"].map(|name| site.log(site.named(name))), [["kept"], ["nil"]]);
    assert!(["b", "b/it.luau"].iter().all(|name| site.hub(0).world.object_named(name).is_none()));
    assert_eq!(site.status(0, signed).standing, Standing::Refused);
}
