use simfed::config::Config;

const BRIDGE: &str = "[[dis]]\nlisten = '239.1.2.3:3000'\n";

fn refusal(text: &str) -> String {
    text.parse::<Config>().expect_err(text).to_string()
}

#[test]
fn a_mistake_is_given_with_its_line_its_cause_and_the_choices() {
    for (more, words) in [
        ("lisen = '1'", &["line 3", "lisen", "`listen`", "`send`"][..]),
        ("version = 5", &["line 3", "`version` is 5", "6 or 7"]),
        ("\nexercise = 256", &["line 4", "from 1 to 255"]),
        ("send = ['239.1.2.3']", &["line 3", "port"]),
        ("send = 3000", &["line 3", "a list of addresses"]),
        ("timeout = 'soon'", &["line 3", "90s"]),
        ("heartbeat = '18446744073709551615s'", &["line 3", "10ms to 1h"]),
        ("heartbeat = '20s'\ntimeout = '12s'", &["line 3", "longer than `heartbeat`"]),
        ("accept = 'domian == \"air\"'", &["line 3", "domian", "domain"]),
        ("forward = 'class == \"Boat\"'", &["line 3", "Boat"]),
        ("wire_exercise = 7", &["line 1", "dis1", "needs `exercise`"]),
        ("send = []\nforward = 'entity == 1'", &["no `send`"]),
        ("bundle_bytes = 900", &["`bundle = true`"]),
        ("send = ['127.0.0.1:1', '127.0.0.1:1']", &["twice"]),
        ("[[dis]]\nname = 'dis1'\nsend = '127.0.0.1:1'", &["line 3", "another bridge has this name"]),
        (BRIDGE, &["line 3", "dis1", "come in twice"]),
        ("[[dis]]", &["line 3", "neither"]),
        ("[htp]", &["line 3", "`http`"]),
        ("[http]\nlisten = '0.0.0.0:8080'", &["line 4", "token_file", "auth = \"none\""]),
        ("[http]\ntoken_env = 'SIMFED_TEST_UNSET'", &["line 3", "`token_env`", "not set"]),
        ("[federation]", &["line 3", "`group`"]),
        ("[federation]\ngroup = '127.0.0.1:7700'", &["line 3", "multicast"]),
        ("[federation]\ngroup = '239.1.2.3:3000'", &["line 1", "the federation uses 239.1.2.3:3000"]),
        ("[federation]\ngroup = '239.7.7.7:1'\npool = '239.8.0.0'", &["line 5", "/24"]),
        ("[federation]\ngroup = '239.7.7.7:1'\npool = '239.8.0.0/16'", &["at most 1024"]),
        ("[federation]\ngroup = '239.7.7.7:1'\ntimeout = '100ms'", &["line 5", "1s to 5m"]),
        ("[federation]\ngroup = '239.7.7.7:1'\nrate = '5kB'", &["line 5", "100kB"]),
        ("[federation]\ngroup = '239.7.7.7:1'\nnode = ''", &["line 5", "`node`"]),
        ("[federation]\ngroup = '239.7.7.7:1'\nkey_file = 'no-such.key'", &["`key_file`", "no-such.key"]),
        ("[http]\nauth = 'basic'", &["line 4", "\"none\""]),
        ("[record]\npath = 'a.pcapng'\nrotate_size = 'big'", &["line 5", "500MB"]),
    ] {
        let refusal = refusal(&format!("{BRIDGE}{more}"));
        assert!(words.iter().all(|word| refusal.contains(word)), "{refusal}");
    }
    assert!(refusal("[dis]\nlisten = '239.1.2.3:3000'").contains("[[dis]]"));
    assert!(refusal("name = ' '").contains("printable") && refusal("[[dis]]\nname = \"\\n\"").contains("printable"));
    for key in ["key", "key_env"] {
        assert!(!refusal(&format!("[federation]\ngroup = '239.7.7.7:1'\n{key} = 'hunter2'")).contains("hunter2"));
    }
    assert!(!refusal("[http]\ntoken = 'hunter2'").contains("hunter2"));
}

#[test]
fn a_network_has_one_name_however_it_is_spelt() {
    let names = |table: &str| {
        let config: Config = format!("[[dis]]\ninterface = '127.0.0.1'\n{table}").parse().unwrap();
        let names = config.dis[0].network_names().unwrap();
        (names.hears, names.sends)
    };
    let broadcast = names("listen = '127.255.255.255:3000'");
    assert!(broadcast.0.is_some() && broadcast.0 == broadcast.1);
    assert_eq!(names("listen = '255.255.255.255:3000'"), broadcast);
    assert_eq!(names("listen = '0.0.0.0:3000'\nsend = '127.255.255.255:3000'"), broadcast);
    assert_eq!(names("listen = '127.0.0.1:3000'\nsend = '127.255.255.255:3000'"), (None, broadcast.1.clone()));
    assert_ne!(names("listen = '127.255.255.255:3001'"), broadcast);
    let group = |more: &str| names(&format!("listen = '239.1.2.3:3000'\n{more}"));
    assert_eq!(group("exercise = 7"), group("exercise = 1\nwire_exercise = 7"));
    assert_ne!(group("exercise = 7"), group("exercise = 1"));
    assert_eq!(group("network = 'range'"), names("listen = '239.9.9.9:1'\nnetwork = 'range'"));
    assert_eq!(names("listen = '127.0.0.1:3000'\nnetwork = 'range'"), (None, None));
}

#[test]
fn foms_are_merged_before_filters_are_checked() {
    let folder = tempfile::tempdir().unwrap();
    for (file, data_type) in [("boats.xml", "HLAinteger32BE"), ("other.xml", "HLAfloat64BE")] {
        let attribute = format!("<attribute><name>Oars</name><dataType>{data_type}</dataType></attribute>");
        let class = format!("<objectClass><name>Boat</name>{attribute}</objectClass>");
        let root = format!("<objectClass><name>HLAobjectRoot</name>{class}</objectClass>");
        std::fs::write(folder.path().join(file), format!("<objectModel><objects>{root}</objects></objectModel>"))
            .unwrap();
    }
    let load = |foms: &str| {
        let path = folder.path().join("simfed.toml");
        std::fs::write(&path, format!("foms = [{foms}]\n{BRIDGE}forward = 'class == \"Boat\"'")).unwrap();
        Config::load(&path).map_err(|error| error.to_string())
    };
    let playback = simfed::Playback::new(&load("'boats.xml'").unwrap());
    assert!(playback.world().schema().object_class("Boat").is_some());
    let conflict = load("'boats.xml', 'other.xml'").unwrap_err();
    assert!(["line 1", "other.xml", "Oars"].iter().all(|word| conflict.contains(word)), "{conflict}");
    assert!(load("'missing.xml'").unwrap_err().contains("missing.xml"));
}

#[test]
fn traffic_goes_only_where_the_user_said() {
    let sends = |table: &str| {
        format!("[[dis]]\n{table}").parse::<Config>().unwrap().dis[0]
            .send
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
    };
    assert_eq!(sends("listen = '239.1.2.3:3000'"), ["239.1.2.3:3000"]);
    assert_eq!(sends("listen = '127.255.255.255:3000'"), ["127.255.255.255:3000"]);
    assert_eq!(sends("listen = '239.1.2.3:3000'\nsend = '127.0.0.1:9'"), ["127.0.0.1:9"]);
    assert!(sends("listen = '0.0.0.0:3000'").is_empty() && sends("listen = '127.0.0.1:3000'").is_empty());
    let empty: Config = "".parse().unwrap();
    assert!(empty.http.is_none() && empty.dis.is_empty() && empty.record.is_none());
    assert!("[http]".parse::<Config>().unwrap().http.unwrap().listen.ip().is_loopback());
}

#[test]
fn one_network_may_have_a_bridge_for_each_exercise() {
    let text = format!("\u{feff}{BRIDGE}exercise = 1\n{BRIDGE}exercise = 1\nwire_exercise = 2\n").replace('\n', "\r\n");
    assert_eq!(text.parse::<Config>().unwrap().dis.len(), 2);
}

#[test]
fn the_annotated_example_is_valid() {
    let config = Config::load(concat!(env!("CARGO_MANIFEST_DIR"), "/simfed.example.toml").as_ref()).unwrap();
    assert!(config.dis.len() > 1);
}

#[test]
fn two_bridges_may_not_hear_one_network_under_two_names() {
    let bridge = |(listen, interface)| format!("[[dis]]\nlisten = '{listen}:3000'\ninterface = '{interface}'\n");
    for pair in [
        [("239.1.2.3", "127.0.0.1"), ("239.1.2.3", "127.0.0.0/8")],
        [("255.255.255.255", "127.0.0.1"), ("127.255.255.255", "127.0.0.1")],
        [("0.0.0.0", "127.0.0.1"), ("127.255.255.255", "127.0.0.1")],
    ] {
        assert!(refusal(&pair.map(bridge).concat()).contains("come in twice"));
    }
    for pair in [
        [("239.1.2.3", "elsewhere0"), ("239.1.2.3", "elsewhere1")],
        [("127.0.0.1", "127.0.0.1"), ("127.255.255.255", "127.0.0.1")],
    ] {
        pair.map(bridge).concat().parse::<Config>().unwrap();
    }
}
