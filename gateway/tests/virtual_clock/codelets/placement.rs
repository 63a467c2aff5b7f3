//! Where codelets run, whose run at all, and what they keep when they move or change.

use serde_json::json;
use simfed_federation::rights::Rules;
use simfed_federation::rpr;
use simfed_federation::world::{Owner, Terms};

use super::*;
use crate::rig::{key, tank};

/// Counts its calls and its starts, and keeps its host flying east if it may.
const COUNTER: &str = "state.starts = (state.starts or 0) + 1
    if not host:pose() and host:is('Aircraft') then
        host:move({ latitude = 0, longitude = 0, heading = 90, speed = 100 })
    end
    every(0.1, function()
        state.n = (state.n or 0) + 1
        state.moves = host:is('Aircraft') and host:move({})
    end)";

fn three() -> Site {
    Site::of(&[trusting(DIS), trusting(DIS), trusting("")])
}

impl Site {
    fn runners(&self, codelet: ObjectId) -> Vec<usize> {
        let living = (0..self.nodes.len()).filter(|&node| self.nodes[node].is_some());
        living.filter(|&node| self.status(node, codelet).standing == Standing::Running).collect()
    }

    /// Waits in small steps, in none of which may two gateways run the codelet.
    fn wait_with_one_runner(&mut self, codelet: ObjectId, seconds: f64) {
        for _ in 0..(seconds * 100.0) as usize {
            self.wait(0.01);
            assert!(self.runners(codelet).len() <= 1);
        }
    }
}

#[test]
fn a_dis_entity_is_owned_on_the_gateway_that_hears_it() {
    let mut site = three();
    site.say(1, tank(1));
    site.wait(0.1);
    let sides = [RunsOn::Owner, RunsOn::Others, RunsOn::Everywhere];
    let codelets = sides.map(|side| site.attach(2, key(1).into(), COUNTER, side, Value::Null));
    site.wait(3.0);
    assert_eq!(codelets.map(|codelet| site.runners(codelet)), [vec![1], vec![0, 2], vec![0, 1, 2]]);
    assert_eq!(site.status(0, codelets[0]).standing, Standing::Elsewhere);

    site.wait(150.0);
    assert!(site.status(1, codelets[0]).reason.ends_with("is not here"), "the tank has timed out");
    site.say(0, tank(1));
    site.wait(1.0);
    assert_eq!(codelets.map(|codelet| site.runners(codelet)), [vec![0], vec![1, 2], vec![0, 1, 2]]);
}

#[test]
fn a_codelet_and_its_state_follow_its_host() {
    let mut site = three();
    let codelet = site.run(COUNTER);
    let host = site.status(0, codelet).host.unwrap();
    site.wait(2.5);
    // As an HLA federate of that gateway would: the codelet comes along, and may write nothing.
    let pilot = site.edit(2, |world, _, now| {
        let pilot = world.join("pilot");
        world.publish(pilot, rpr::class::AIRCRAFT, None).unwrap();
        world.acquire(pilot, host, Terms::default(), now).map(|_| pilot).unwrap()
    });
    site.wait(0.01);
    site.edit(0, |world, editor, now| world.release(editor, host, None, now).unwrap());
    site.wait_with_one_runner(codelet, 1.5);
    assert_eq!(site.runners(codelet), [2]);
    let state = site.state(1, codelet);
    assert_eq!((&state["starts"], &state["moves"]), (&json!(2), &json!(false)));
    assert!((34..=36).contains(&state["n"].as_u64().unwrap()), "no count is lost in the move: {state}");

    site.edit(2, |world, _, now| world.resign(pilot, now));
    site.wait_with_one_runner(codelet, 2.5);
    assert_eq!(site.state(0, codelet)["moves"], json!(true), "the orphan is adopted");
}

#[test]
fn one_survivor_adopts_the_host_of_a_killed_gateway() {
    let mut site = three();
    let codelet = site.run(COUNTER);
    let host = site.status(0, codelet).host.unwrap();
    site.wait(3.5);
    for starts in [2, 3] {
        let [runner] = site.runners(codelet)[..] else { panic!("one gateway runs it") };
        let before = site.state(runner, codelet)["n"].as_u64().unwrap();
        site.nodes[runner] = None;
        site.wait_with_one_runner(codelet, 10.0);
        let [heir] = site.runners(codelet)[..] else { panic!("one gateway has taken over") };
        let (state, owner) = (site.state(heir, codelet), site.object(heir, host).owner(rpr::attribute::SPATIAL));
        assert!(matches!(owner, Owner::Federate(owner) if owner.node == site.hub(heir).world.node()));
        assert_eq!((&state["starts"], &state["moves"]), (&json!(starts), &json!(true)));
        assert!(state["n"].as_u64() > Some(before + 20), "{state}");
    }
}

#[test]
fn a_replaced_script_keeps_the_state_even_after_a_broken_one() {
    let mut site = Site::new();
    let codelet = site.run(COUNTER);
    site.wait(0.5);
    let broken = site.upload(0, "not Luau");
    site.set(0, codelet, &[broken]);
    site.wait(0.1);
    assert!(site.fault(codelet).starts_with("line 1: "));
    let mended = site.upload(0, "print(state.n, args.word)");
    site.set(0, codelet, &[mended]);
    site.wait(0.1);
    site.set(0, codelet, &[(typed::ARGUMENTS.id, typed::ARGUMENTS.encode(&r#"{"word": "hello"}"#.into()))]);
    site.wait(0.1);
    assert_eq!(site.log(codelet), ["5 nil", "5 hello"]);
    assert_eq!(site.object(0, codelet).get(typed::FAULT).unwrap().0, "");
}

#[test]
fn setting_the_state_or_emptying_the_fault_starts_a_codelet_again() {
    let mut site = Site::new();
    let codelet = site.run("print(state.n) after(1, function() assert(state.n, 'no n') end)");
    site.wait(1.0);
    for (attribute, text) in [(typed::FAULT, ""), (typed::STATE, r#"{"n": 7}"#)] {
        assert_eq!(site.fault(codelet), "line 1: no n");
        let terms = Terms { values: vec![(attribute.id, attribute.encode(&text.into()))], ..Terms::default() };
        site.edit(0, |world, editor, now| world.request_change(editor, codelet, terms, now).unwrap());
        site.wait(2.0);
    }
    assert_eq!(site.log(codelet), ["nil", "nil", "7"]);
}

#[test]
fn only_own_files_and_trusted_signers_run() {
    const OWN: &str = "print('mine')";
    let stranger = UserKey::from_secret([2; 32]);
    let mut config = trusting("");
    config.scripts.files.push(simfed_federation::codelets::ScriptFile { name: "own.luau".into(), source: OWN.into() });
    let mut site = Site::of(&[config, trusting("")]);
    let host = site.create(1, class::NODE, None);
    let attach = |site: &mut Site, key: Option<&UserKey>, script| {
        site.edit(1, |world, editor, _| world.act_as(editor, key.cloned()));
        site.attach(1, host, script, RunsOn::Everywhere, Value::Null)
    };
    let (unsigned, foreign) = (attach(&mut site, None, "print(1)"), attach(&mut site, Some(&stranger), "print(2)"));
    let (own, trusted) = (attach(&mut site, None, OWN), attach(&mut site, Some(&trusted_key()), "print(3)"));
    site.wait(1.0);
    assert_eq!((site.log(own), site.log(trusted)), (vec!["mine".to_owned()], vec!["3".to_owned()]));
    assert_eq!(site.status(0, own).file.as_deref(), Some("own.luau"));
    assert_eq!(site.status(1, own).standing, Standing::Refused, "it is not the other gateway's file");

    // A trusted script with a stranger's arguments is no longer what the trusted user attached.
    site.edit(1, |world, editor, _| world.act_as(editor, Some(stranger.clone())));
    site.set(1, trusted, &[(typed::ARGUMENTS.id, typed::ARGUMENTS.encode(&"{}".into()))]);
    site.wait(1.0);
    let by_stranger = format!("signed by {}, who is not trusted here", stranger.user());
    for (codelet, what) in [
        (unsigned, "Script is not signed".into()),
        (foreign, format!("Script is {by_stranger}")),
        (trusted, format!("Arguments is {by_stranger}")),
    ] {
        let (status, reason) =
            (site.status(0, codelet), format!("its script is not one of this gateway's files, and its {what}"));
        assert_eq!((status.standing, &status.reason), (Standing::Refused, &reason));
        assert_eq!(site.object(0, codelet).get(typed::FAULT).unwrap().0, format!("refused: {reason}"));
    }
    assert!(site.status(0, foreign).log.is_empty());

    // A trusted user approves it by setting the same values.
    site.edit(1, |world, editor, _| world.act_as(editor, Some(trusted_key())));
    site.set(1, trusted, &[(typed::ARGUMENTS.id, typed::ARGUMENTS.encode(&"{}".into()))]);
    site.wait(1.0);
    assert_eq!(site.log(trusted), ["3", "3"]);
}

#[test]
fn a_codelet_waits_for_a_script_that_no_node_has_yet() {
    let mut site = Site::of(&[trusting(""), trusting("")]);
    let host = site.create(1, class::NODE, None);
    let codelet = site.attach(1, host, "print('late')", RunsOn::Others, Value::Null);
    site.hubs().for_each(|hub| _ = hub.resources.remove(ResourceId::of(b"print('late')")));
    site.wait(20.0);
    assert!(site.status(0, codelet).reason.ends_with("is not here: no node has the resource"));
    site.upload(1, "print('late')");
    site.wait(10.0);
    assert_eq!(site.log(codelet), ["late"]);
}

#[test]
fn a_gateway_that_stops_saves_the_latest_state() {
    let mut site = Site::new();
    let codelet = site.run(COUNTER);
    site.wait(0.7);
    let now = site.now;
    site.hubs().for_each(|hub| hub.end_codelets(now));
    assert_eq!(site.state(0, codelet)["n"], json!(7));
}

#[test]
fn a_codelet_is_bound_by_the_rules_of_what_it_touches() {
    let mut site = Site::new();
    let (vault, admin) = (site.create(0, class::NODE, Some("vault")), UserKey::from_secret([3; 32]));
    let rules = Rules { administer: vec![admin.user()], change: vec![admin.user()], extend: vec![admin.user()] };
    site.edit(0, |world, editor, now| {
        world.act_as(editor, Some(admin));
        world.publishing(editor, &[class::RIGHTS], |world| world.attach(editor, vault, class::RIGHTS, now)).unwrap();
    });
    site.set(0, vault, &[(typed::RULES.id, typed::RULES.encode(&rules))]);
    site.edit(0, |world, editor, _| world.act_as(editor, Some(trusted_key())));
    let codelet = site.run("local vault = world.get('vault')\nvault:set({ Neighbours = { host } })");
    let fault = site.fault(codelet);
    assert!(fault.starts_with("line 2: ") && fault.contains(r#"the rules of "vault" do not let"#), "{fault}");
    assert_eq!(site.object(0, vault).get(typed::NEIGHBOURS), None);
}

/// A store that joins with a later value puts it in place, and leaves its owner as it is.
#[test]
fn a_state_that_is_replaced_under_a_running_codelet_wins() {
    let mut site = Site::new();
    let (codelet, member) = (site.run(COUNTER), site.hub(0).codelets.member());
    let later = typed::STATE.encode(&r#"{"n": 1000}"#.into());
    site.edit(0, |world, _, now| world.update(member, codelet, &[(typed::STATE.id, &later)], now, now).unwrap());
    site.wait(3.0);
    assert!(site.state(0, codelet)["n"].as_u64() > Some(1000));
}
