//! What scripts can do.

use serde_json::json;
use simfed_federation::federate::Pose;
use simfed_federation::motion::Kinematics;
use simfed_federation::rpr;
use simfed_federation::vocabulary::Transform;
use simfed_pdus::dis::{PduType, PduView};

use super::*;
use crate::rig::{fire, jet, key, state_of, tank};

#[test]
fn timers_go_off_in_order_and_can_be_cancelled() {
    let mut site = Site::new();
    let codelet = site.run(
        "local start, ticks = now(), 0
        local function say(what) print(what, string.format('%.2f', now() - start)) end
        after(0.5, function() say('once') end)
        cancel(after(0.6, function() say('never') end))
        local timer
        timer = every(0.4, function(seconds)
            ticks += 1
            say(string.format('tick of %.2f', seconds))
            if ticks == 3 then cancel(timer) end
        end)",
    );
    site.wait(5.0);
    assert_eq!(site.log(codelet), ["tick of 0.40 0.40", "once 0.50", "tick of 0.40 0.80", "tick of 0.40 1.20"]);
    assert_eq!(site.hub(0).codelets.next_deadline(), Time::NEVER);
}

#[test]
fn a_script_reads_the_world_by_id_filter_and_area() {
    let mut site = Site::new();
    site.say(0, tank(1));
    site.say(0, jet(2, 0.0));
    site.say(0, jet(3, 500.0));
    let codelet = site.run(
        r#"local function markings(objects)
            local all = {}
            for _, object in objects do table.insert(all, object.marking) end
            return table.concat(all, ",")
        end
        local tank = world.get("1:2:1")
        print(tank.class, tank.type, tank.dis_id, tank.owner, tank:get("ForceIdentifier"), tank:is("Platform"))
        print(world.get(tank.id) == tank, world.get("nobody"), tank:owns(), tank:set({ DamageState = "Destroyed" }))
        print(markings(world.find('domain == "air"')))
        print(markings(world.near({ latitude = 36.6, longitude = -121.9 }, 1000)))
        print(markings(world.near(world.get("1:2:3"), 100e3, 'domain == "air"')))
        local jet = world.get("1:2:2")
        local before = jet:pose()
        after(10, function()
            local flown = math.sqrt(geo.distance(before, jet) ^ 2 + (jet:pose().height - before.height) ^ 2)
            print(math.round(flown / 10), math.round(jet:pose().speed), math.round(jet.silence))
        end)
        after(13, function() print(jet.exists, jet.marking, jet:pose(), tank.exists) end)"#,
    );
    site.wait(14.0);
    let expected = [
        "GroundVehicle 1.1.225.1.1.3.0 1:2:1 dis:1:2 Friendly true",
        "true nil false false DamageState is owned by dis:1:2",
        "JET 2,JET 3",
        "TANK 1,JET 2",
        "JET 3,JET 2",
        "100 100 10",
        "false nil nil true",
    ];
    assert_eq!(site.log(codelet), expected);
}

#[test]
fn a_script_follows_the_hierarchy() {
    let mut site = Site::new();
    site.say(0, tank(1));
    let mast = site.create(0, class::NODE, Some("mast"));
    let offset = Transform { x: 30.0, y: 40.0, ..Transform::default() };
    let parent = (typed::PARENT.id, typed::PARENT.encode(&Some(key(1).into())));
    site.set(0, mast, &[parent, (typed::TRANSFORM.id, typed::TRANSFORM.encode(&offset))]);
    let script = "local a, b = host:pose(), host.parent:pose()
        print(host, host.parent.marking, host.parent:children()[1] == host, host:children()[1] == codelet)
        print(math.round(math.sqrt(geo.distance(a, b) ^ 2 + (a.height - b.height) ^ 2)))";
    let codelet = site.attach(0, mast, script, RunsOn::Owner, Value::Null);
    site.wait(0.1);
    assert_eq!(site.log(codelet), ["mast TANK 1 true true", "50"]);
}

/// Los Angeles to New York is the worked example of Ed Williams's Aviation Formulary: 2144 nm, on a course of 66°.
#[test]
fn distances_and_bearings_agree_with_the_great_circle() {
    let mut site = Site::new();
    let codelet = site.run(
        "local lax, jfk = { latitude = 33.95, longitude = -118.4 }, { latitude = 40.6333, longitude = -73.7833 }
        print(math.abs(geo.distance(lax, jfk) / (2144 * 1852) - 1) < 0.005, math.round(geo.bearing(lax, jfk)))
        local there = geo.travel(lax, 300, 50e3)
        print(math.abs(geo.distance(lax, there) - 50e3) < 1, math.round(geo.bearing(lax, there)))",
    );
    assert_eq!(site.log(codelet), ["true 66", "true 300"]);
}

#[test]
fn motion_is_sent_only_when_dead_reckoning_has_drifted() {
    let mut site = Site::new();
    let codelet = site.run(
        r#"host:set({ Marking = "GHOST", EntityType = "1.2.225.1.3.3.0" })
        host:move({ latitude = 10, longitude = 20, height = 3000, heading = 90, speed = 200 })
        local start = now()
        -- Each step is far below the thresholds, and they must add up all the same.
        every(0.05, function(seconds)
            host:move({ heading = host:pose().heading + (if now() - start > 10 then seconds else 0) })
        end)"#,
    );
    site.wait(10.0);
    let straight = std::mem::take(&mut site.sent);
    assert!((2..=5).contains(&straight.len()), "{} PDUs in level flight", straight.len());
    assert_eq!(state_of(&straight[0].1).marking().to_string(), "GHOST");
    site.wait(30.0);
    assert!((20..=60).contains(&site.sent.len()), "{} PDUs in a turn", site.sent.len());
    let last = Pose::from(Kinematics::from(state_of(&site.sent.last().unwrap().1)));
    assert!((last.attitude.heading - 120.0).abs() < 1.5 && (last.position.height - 3000.0).abs() < 1.0, "{last:?}");
    assert!(site.log(codelet).is_empty());
}

#[test]
fn spawned_objects_can_be_used_at_once_and_end_with_their_codelet() {
    let mut site = Site::with("max_spawned = 3");
    let codelet = site.run(
        r#"local decoy = world.spawn("Aircraft", { Marking = "DECOY" }, { name = "decoy" })
        decoy:move({ latitude = 1, longitude = 2 })
        decoy:attach("Model")
        decoy:set({ ModelScale = 2.5 })
        print(decoy.marking, decoy:get("ModelScale"), world.spawn("Node", nil, { name = "decoy" }))
        world.spawn("Node", nil, { name = "cairn", persistent = true })
        every(0.1, function() world.spawn("Node"):delete() end)
        after(2, function()
            world.spawn("Node")
            world.spawn("Node")
        end)"#,
    );
    site.wait(1.0);
    assert_eq!(site.log(codelet), ["DECOY 2.5 nil the name is in use"]);
    assert_eq!(site.hub(0).world.object_named("decoy").unwrap().get(typed::MODEL_SCALE), Some(2.5));
    assert_eq!(state_of(&site.sent[0].1).marking().to_string(), "DECOY");
    site.wait(2.0);
    assert_eq!(site.fault(codelet), "line 10: it has 3 objects alive, and may have no more");

    site.edit(0, |world, editor, now| world.delete(editor, codelet, now).unwrap());
    site.wait(0.1);
    let names: Vec<_> = site.hub(0).world.objects().filter_map(Object::given_name).collect();
    assert_eq!((names, site.hub(0).world.object_count()), (vec!["cairn"], 2));
    assert!(state_of(&site.sent.last().unwrap().1).appearance().is_deactivated());
    assert!(!site.hub(0).codelets.is_running());
}

#[test]
fn events_reach_all_listeners_or_only_their_target() {
    let mut site = Site::of(&[trusting(""), trusting("")]);
    let listener = "on('ping', function(data, source) print(data.n, source) end)";
    let hosts = [(0, "a"), (0, "b"), (1, "c")].map(|(node, name)| (node, site.create(node, class::NODE, Some(name))));
    let listeners = hosts.map(|(node, host)| (node, site.attach(node, host, listener, RunsOn::Owner, Value::Null)));
    site.wait(0.5);
    let sender = "send('ping', { n = 1 }) send('ping', { n = 2 }, world.get('b')) send('pong', { n = 3 })";
    site.attach(1, hosts[2].1, sender, RunsOn::Owner, Value::Null);
    site.wait(0.5);
    let logs = listeners.map(|(node, codelet)| site.status(node, codelet).log);
    assert_eq!(json!(logs), json!([["1 c"], ["1 c", "2 c"], ["1 c"]]));
}

#[test]
fn interactions_cross_to_and_from_dis() {
    let mut site = Site::new();
    site.say(0, tank(1));
    let codelet = site.run(
        r#"host:move({ latitude = 0, longitude = 0 })
        on("WeaponFire", function(shot)
            print(world.get(shot.FiringObjectIdentifier).marking)
            send("MunitionDetonation", { TargetObjectIdentifier = host.name })
        end)"#,
    );
    site.say(0, fire(1));
    site.wait(0.1);
    assert_eq!(site.log(codelet), ["TANK 1"]);
    let last = PduView::new(&site.sent.last().unwrap().1).unwrap();
    assert_eq!(last.pdu_type(), PduType::DETONATION);
}

#[test]
fn a_script_acquires_an_object_and_yields_it_on_request() {
    let mut site = Site::new();
    let pilot = site.edit(0, |world, _, _| world.join("pilot"));
    let drone = site.edit(0, |world, _, now| {
        world.publish(pilot, rpr::class::AIRCRAFT, None).unwrap();
        world.register(pilot, Registration { name: Some("drone"), ..Registration::of(rpr::class::AIRCRAFT) }, now)
    });
    let (drone, script) = (
        drone.unwrap(),
        "local drone = world.get('drone')
        drone:acquire(function(...)
            print(...)
            drone:acquire(function(...) print(drone:owns(), ...) end)
        end)
        after(9, function() print(drone:owns()) end)",
    );
    let codelet = site.run(script);
    site.wait(6.0);
    site.edit(0, |world, _, now| world.release(pilot, drone, None, now).unwrap());
    site.wait(1.0);
    site.edit(0, |world, _, now| world.acquire(pilot, drone, Default::default(), now).unwrap());
    site.wait(3.0);
    assert_eq!(site.log(codelet), ["false timed out", "true true nil", "false"]);
}

#[test]
fn mistakes_are_named_with_their_line() {
    for (script, fault) in [
        ("\nlocal x = = 1", "line 2: Expected identifier when parsing expression, got '='"),
        ("local t\n\nprint(t.x)", "line 3: attempt to index nil with 'x'"),
        ("after(0, function()\nerror({ code = 7 }) end)", r#"line 2: {"code":7}"#),
        ("\nhost:set({ Markng = 'A' })", r#"line 2: Aircraft has no "Markng"; did you mean "Marking"?"#),
        ("host:set({ Marking = 'MUCH TOO LONG A NAME' })", "line 1: a Marking is at most 11 ASCII characters"),
        ("host:move({ latitude = 91, longitude = 0 })", "line 1: argument 2: latitude must be a number from -90 to 90"),
        ("host:move({ speed = 0/0 })", "line 1: argument 2: speed must be a number from"),
        ("host:move({ lat = 1 })", r#"line 1: argument 2: a pose has no "lat"; it has latitude, longitude,"#),
        ("host:move({ speed = 1 })", "line 1: it has no position yet, so give its latitude and longitude"),
        ("host.pose()", "line 1: argument 1: expected an object; a method is called with a colon"),
        ("world.spawn('Aircarft')", r#"line 1: no class is named "Aircarft"; did you mean "Aircraft"?"#),
        ("world.spawn('Codelet')", "line 1: a script cannot spawn a codelet"),
        ("host:attach('Codelet')", "line 1: a script cannot spawn a codelet"),
        ("codelet:set({ State = '{}' })", "line 1: a script cannot change a codelet"),
        ("world.find('domian == air')", "line 1: "),
        ("every(-1, print)", "line 1: a time is 0 seconds or more"),
        ("state.route = { 1, print }", "its state cannot be saved: JSON has no form for a function, at route.2"),
        ("state.me = state", "its state cannot be saved: a table holds itself"),
        ("state.gap = { [5] = true }", "its state cannot be saved: a table's keys must be all texts, or 1, 2, 3"),
    ] {
        let mut site = Site::new();
        let codelet = site.run(script);
        site.wait(1.1);
        let reason = site.fault(codelet);
        assert!(reason.starts_with(fault), "{script}\n{reason}");
    }
}
