//! Real gateways, linked by Zenoh on loopback.

use simfed_pdus::dis::Force;
use simfed_tests::*;

use crate::rig::{Star, THIN, make_keys, synthetic, tank};

fn await_link(gateway: &Gateway, site: &str, is_up: bool) {
    let is_so = || gateway.metric("simfed_site_link_up", &[&format!("site=\"{site}\"")]) == f64::from(is_up);
    eventually(&format!("the link to {site}"), || is_so().then_some(()));
}

#[test]
fn two_sites_link_by_tls_and_carry_dis_unchanged() {
    let ((_folder, keys), port, [here, there]) =
        (make_keys(&["north", "south"], "--host localhost"), free_port(), [group(), group()]);
    let start = |site: &str, line: String, network| {
        let keys = keys.join(site);
        Gateway::start(&format!(
            "[sites]\nsite = '{site}'\nkeys = '{}'\n{line}\n{}",
            keys.display(),
            bridge("range", network, "")
        ))
    };
    // The one that dials starts first, and keeps trying.
    let south = start("south", format!("connect = ['tls/localhost:{port}']"), there);
    let north = start("north", format!("listen = ['tls/localhost:{port}']"), here);
    await_link(&north, "south", true);
    await_link(&south, "north", true);
    let (listener, simulator) = (Peer::on(there), Peer::new());
    let traffic: Vec<_> = synthetic(10, None, 30).map(|(_, datagram)| datagram).collect();
    traffic.iter().for_each(|datagram| simulator.send(here, datagram));
    assert!(listener.hear(traffic.len()) == traffic);

    let link = &north.json("/api/sites")["links"][0];
    assert!(
        link["site"] == "south"
            && link["state"] == "up"
            && link["round_trip"].is_f64()
            && link["clock_offset"].is_f64(),
        "{link}"
    );
    assert_eq!(link["bytes_offered"], traffic.iter().map(Vec::len).sum::<usize>());
    assert!(north.metric("simfed_site_saving_ratio", &[]) > 1.0);

    assert!(north.stop("TERM").0.success());
    await_link(&south, "north", false);
    assert_eq!(south.json("/api/entities")["entities"][0]["stale"], true);
}

#[test]
fn a_real_thinned_link_has_a_twentieth_of_the_bytes() {
    let star = Star::play(synthetic(60, Some(20.0), 8), THIN, 1);
    assert!(star.message_bytes < star.tcp_bytes && 20 * star.tcp_bytes < star.dis_bytes, "{star:?}");
}

#[test]
fn a_reload_starts_changes_and_stops_the_links() {
    let (port, network) = (free_port(), group());
    let south = Gateway::start(&format!(
        "[sites]\nsite = 'south'\nlisten = 'tcp/127.0.0.1:{port}'\nstale_after = '3s'\ntimeout = '3s'"
    ));
    let mut north = Gateway::start(&bridge("range", network, ""));
    assert_eq!(north.get("/api/sites").0, 404);
    let (path, now) = (north.folder.path().join("simfed.toml"), std::time::SystemTime::now().into());
    Peer::new().send(network, &[tank(1, Force::FRIENDLY, 0.0, now), tank(2, Force::OPPOSING, 0.0, now)].concat());
    let (rest, sites) = (
        std::fs::read_to_string(&path).unwrap(),
        format!("[sites]\nsite = 'north'\nconnect = 'tcp/127.0.0.1:{port}'\n"),
    );
    let reload = |table: &str, entities: f64| {
        std::fs::write(&path, format!("{rest}{table}")).unwrap();
        north.process.signal("HUP");
        eventually("the south's entities", || (south.metric("simfed_entities", &[]) == entities).then_some(()));
    };
    reload(&sites, 2.0);
    reload(&format!("{sites}forward = 'force == \"friendly\"'"), 1.0);
    reload(&format!("{sites}listen = 'tcp/127.0.0.1:{}'", free_port()), 2.0);
    reload("", 0.0);
    reload(&sites, 2.0);

    // A port that is taken leaves the old links running.
    reload(&format!("{sites}listen = 'tcp/127.0.0.1:{port}'\nforward = 'force == \"friendly\"'"), 2.0);
    north.process.line_with("in use");
    Peer::new().send(network, &tank(3, Force::OPPOSING, 0.0, now));
    eventually("a third entity", || (south.metric("simfed_entities", &[]) == 3.0).then_some(()));
}

#[test]
fn a_table_that_would_be_unsafe_or_could_not_work_is_refused_with_its_cause() {
    let ((_folder, keys), (_other, foreign)) = (make_keys(&["north", "south", "west"], ""), make_keys(&["west"], ""));
    std::fs::copy(keys.join("north/site.key"), keys.join("south/site.key")).unwrap();
    std::fs::copy(foreign.join("ca.pem"), keys.join("west/ca.pem")).unwrap();
    let with_keys = |site: &str| format!("listen = 'tls/0.0.0.0:7447'\nkeys = '{}'", keys.join(site).display());
    let local = |line: &str| format!("listen = 'tcp/127.0.0.1:7447'\n{line}");
    for (lines, cause) in [
        (String::new(), "needs `listen` or `connect`"),
        ("listen = 'tcp/0.0.0.0:7447'".into(), "needs mutual TLS"),
        (with_keys("north") + "\nconnect = 'tcp/south.example:7447'", "needs mutual TLS"),
        ("connect = 'tls/south.example:7447'".into(), "needs `keys`"),
        ("connect = 'south.example:7447'".into(), "is not an endpoint"),
        (with_keys("east"), "east/ca.pem"),
        (with_keys("south"), "not the key of site.pem"),
        (with_keys("west"), "does not vouch for it"),
        (local("thin = { position_m = 0 }"), "must be above 0"),
        (local("budget = 1500"), "at least 2kB"),
        (local("timeout = '2s'"), "`timeout` must be from 5s"),
        (local("forward = 'class == \"Tnak\"'"), "Tnak"),
    ] {
        let error = format!("[sites]\n{lines}").parse::<simfed::Config>().unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    format!("[sites]\n{}", with_keys("north")).parse::<simfed::Config>().unwrap();
}

#[test]
#[ignore = "needs IPv6 on loopback"]
fn a_site_is_dialled_by_tls_at_an_ipv6_address() {
    let ((_folder, keys), port) = (make_keys(&["north", "south"], "--host ::1"), free_port());
    let [north, _south] = [("north", "listen"), ("south", "connect")].map(|(site, verb)| {
        let keys = keys.join(site);
        Gateway::start(&format!("[sites]\nsite = '{site}'\nkeys = '{}'\n{verb} = 'tls/[::1]:{port}'", keys.display()))
    });
    await_link(&north, "south", true);
}
