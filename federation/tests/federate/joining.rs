//! Coming and going.

use serde_json::json;
use simfed_federation::federate::{Key, NewObject, News, Succession};
use simfed_federation::schema::Module;

use super::*;

fn refusal(addresses: &Addresses, adjust: impl FnOnce(&mut Config)) -> String {
    let mut config = Config::new("odd", addresses.clone());
    adjust(&mut config);
    Federate::join(config).unwrap_err().to_string()
}

#[test]
fn a_late_joiner_is_whole_when_join_returns() {
    let early = join("early", &loopback(), |_| {});
    early.add_modules([Module::from_xml(&std::fs::read(DEPOT).unwrap()).unwrap()]).unwrap();
    early.publish("Depot", All).unwrap();
    (0..2000).for_each(|number| _ = early.register("Depot", json!({"Größe": number})).unwrap());
    std::thread::sleep(Duration::from_millis(200));

    let late = join("late", early.addresses(), |_| {});
    late.subscribe("Depot", All).unwrap();
    let frame = late.tick().unwrap();
    let sizes = frame.objects().map(|depot| depot.values().json("Größe").unwrap().as_i64().unwrap());
    assert_eq!((frame.object_count(), sizes.sum::<i64>()), (2000, (0..2000).sum()));
    assert_eq!(late.federates().iter().map(|peer| peer.name.as_str()).collect::<Vec<_>>(), ["early"]);
}

#[test]
fn a_stalled_program_stays_a_member_and_a_dropped_one_says_all_and_leaves() {
    let (leaver, stayer) = pair_with(|config| {
        (config.settings.heartbeat, config.settings.timeout) = (Duration::from_millis(50), Duration::from_secs(1));
        config.settings.rate = 200_000;
    });
    let lasting = leaver.register(NewObject::of("Depot").succession(Succession::Orphan), ()).unwrap();
    leaver.register("Depot", ()).unwrap();
    std::thread::sleep(Duration::from_millis(1500));
    assert_eq!((stayer.federates().len(), stayer.tick().unwrap().object_count()), (1, 2));

    // At this pace they take longer to send than a node lingers.
    (0..1500).for_each(|number| leaver.send("Order", json!({"From": number.to_string()})).unwrap());
    drop(leaver);
    let mut orders = 0;
    let fell_silent = change_where(&stayer, |change| match change {
        Change::Interaction(order) => {
            assert_eq!(order.parameters.json("From").unwrap(), orders.to_string());
            orders += 1;
            None
        }
        Change::News(News::Left { fell_silent, .. }) => Some(*fell_silent),
        _ => None,
    });
    assert_eq!((orders, fell_silent), (1500, false));
    assert_eq!(stayer.tick().unwrap().objects().map(|it| it.id()).collect::<Vec<_>>(), [lasting]);
}

#[test]
fn a_node_that_suits_no_other_is_told_why() {
    let key = || Key::from_secret(b"a secret of this test");
    let first = join("first", &loopback(), |config| config.settings.key = key());
    let addresses = first.addresses();
    assert_eq!(refusal(addresses, |_| {}), "cannot join: the nodes of this world use a key");
    let pooled = refusal(addresses, |config| {
        (config.settings.key, config.addresses.pool) = (key(), "239.255.78.0/28".parse().ok());
    });
    assert!(pooled.contains(r#""first" does not suit this one: its pool has 0 groups"#), "{pooled}");
    assert_eq!(join("second", addresses, |config| config.settings.key = key()).federates().len(), 1);
    assert!(join("apart", addresses, |config| config.settings.world = "other".into()).federates().is_empty());
}

#[test]
fn a_node_without_the_key_cannot_keep_the_first_that_has_it_from_starting() {
    for strays_key in [None, Key::from_secret(b"another secret of this test")] {
        let stray = join("stray", &loopback(), |config| {
            (config.settings.key, config.settings.heartbeat) = (strays_key, Duration::from_millis(20));
        });
        let first =
            join("first", stray.addresses(), |config| config.settings.key = Key::from_secret(b"a secret of this test"));
        assert!(first.federates().is_empty());
        let warning =
            change_where(&first, |it| if let Change::Warning(text) = it { Some(text.to_owned()) } else { None });
        assert!(warning.contains("another key, or none"), "{warning}");
    }
}

#[test]
fn a_bad_configuration_is_named() {
    let check = |cause: &str, adjust: fn(&mut Config)| {
        let error = refusal(&loopback(), adjust);
        assert!(error.contains(cause), "{error}");
    };
    check("cannot read the FOM missing.xml", |config| config.foms.push("missing.xml".into()));
    check("the world needs a name", |config| config.settings.world.clear());
    check("heartbeat", |config| config.settings.heartbeat = Duration::ZERO);
    check("multicast group", |config| config.addresses.group = "127.0.0.1:0".parse().unwrap());
    check("the time ran out", |config| config.join_timeout = Duration::ZERO);
}
