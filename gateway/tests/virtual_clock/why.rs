use simfed_bridges::dis::{Fate, Query};
use simfed_federation::world::DisKey;

use crate::rig::*;

fn fates(rig: &Rig, key: Option<DisKey>) -> Vec<(Fate, Option<&'static str>)> {
    let explanations = rig.gateway.hub().dis.explain(rig.gateway.world(), key, rig.now());
    explanations.into_iter().map(|explanation| (explanation.fate, explanation.setting)).collect()
}

#[test]
fn each_bridge_says_what_it_does_with_a_live_entity() {
    let mut rig = Rig::new(&["", "", "exercise = 2", "forward = 'domain == \"air\"'", "send = []"]);
    rig.say(tank(1));
    let expected = [
        (Fate::Heard, None),
        (Fate::Forwarded, None),
        (Fate::OtherExercise, Some("exercise")),
        (Fate::Filtered, Some("forward")),
        (Fate::NotConnected, Some("send")),
    ];
    assert_eq!(fates(&rig, Some(key(1))), expected);
    assert_eq!(fates(&rig, None), [(Fate::NeverHeard, Some("listen")); 5]);
    let object = rig.entity(1).unwrap();
    for name in ["1:2:1", " tank 1", &object.id().to_string()] {
        assert_eq!(Query::new(name).find(object), Some((key(1), "TANK 1".into())));
    }
    assert_eq!(Query::new("TANK").find(object), None);
}

#[test]
fn an_absent_entity_is_found_with_its_cause() {
    let mut rig = Rig::with("max_objects = 2", &["exercise = 1\naccept = 'entity != 2'"]);
    rig.hear("a", &in_exercise(5, rig.pdu(tank(1))));
    for state in [tank(2), tank(3), deactivated(tank(3)), jet(4, 0.0), tank(5), tank(6)] {
        rig.say(state);
    }
    rig.wait(20.0);
    for (marking, fate, setting) in [
        ("TANK 1", Fate::OtherExercise, Some("exercise")),
        ("TANK 2", Fate::Filtered, Some("accept")),
        ("TANK 3", Fate::Deactivated, None),
        ("JET 4", Fate::TimedOut, Some("timeout")),
        ("TANK 6", Fate::NotTracked, Some("max_objects")),
    ] {
        let found: Vec<_> = rig.gateway.hub().dis.absent(&Query::new(marking), 0..usize::MAX).collect();
        assert_eq!(found.len(), 1, "{marking}");
        assert_eq!(fates(&rig, Some(found[0].0)), [(fate, setting)]);
    }
    let timed_out = rig.gateway.hub().dis.explain(rig.gateway.world(), Some(key(4)), rig.now()).remove(0);
    assert!(timed_out.message.contains("8.0 s ago") && timed_out.message.contains(SIMULATOR), "{}", timed_out.message);

    rig.say(jet(4, 20.0));
    assert_eq!(fates(&rig, Some(key(4))), [(Fate::Heard, None)]);
}

#[test]
fn only_the_bridge_that_stopped_an_entity_names_a_setting() {
    let mut rig = Rig::new(&["accept = 'domain == \"air\"'", ""]);
    rig.say(tank(1));
    assert_eq!(fates(&rig, Some(key(1))), [(Fate::Filtered, Some("accept")), (Fate::NeverHeard, None)]);
}
