//! Sites on hosts that are network namespaces, linked by mutual TLS. Each has a DIS network on its own loopback.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde_json::{Value, json};
use simfed_pdus::dis::Force;
use simfed_tests::*;
use tempfile::TempDir;

use crate::rig::{make_keys, numbers_of_shots, shot, tank};

const DIS: &str = "[http]\n[[dis]]\nlisten = '127.0.0.1:3000'\nsend = '127.0.0.1:3001'\ntimeout = '1h'\n";

struct Site {
    name: &'static str,
    number: u16,
    host: Host,
    gateway: Option<Gateway>,
    recorder: Option<Running>,
    folder: TempDir,
}

impl Site {
    /// Cable `n` joins the `n`th site, as 10.n.0.1, to the next, as 10.n.0.2. With `is_ring` the last has one too.
    fn row<const N: usize>(is_ring: bool) -> [Self; N] {
        let sites: [Self; N] = std::array::from_fn(|index| {
            let (host, folder) = (Host::start(), tempfile::tempdir().unwrap());
            let mut recorder =
                Running::start(host.simfed("record --from 127.0.0.1:3001 -o").arg(folder.path().join("heard.pcap")));
            recorder.line_with("127.0.0.1:3001");
            let name = ["north", "east", "south", "west"][index];
            Self { name, number: index as u16 + 1, host, gateway: None, recorder: Some(recorder), folder }
        });
        for (index, site) in sites.iter().enumerate().take(N - usize::from(!is_ring)) {
            site.host.connect(&sites[(index + 1) % N].host, &format!("cable{}", site.number), site.number as u8);
        }
        sites
    }

    fn start(&mut self, keys: &Path, lines: &str) {
        let config =
            format!("[sites]\nsite = '{}'\nkeys = '{}'\n{lines}\n{DIS}", self.name, keys.join(self.name).display());
        self.gateway = Some(Gateway::start_with(self.host.simfed(""), &config));
    }

    /// Listens, and dials the next site.
    fn start_in_a_ring(&mut self, keys: &Path) {
        self.start(keys, &format!("listen = 'tls/0.0.0.0:7447'\nconnect = 'tls/10.{}.0.2:7447'", self.number));
    }

    fn call(&self, method: &str, path: &str, body: Value) -> Value {
        // A body that the gateway does not read can have the connection reset before the answer is taken.
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let answer = self.host.http(method, path, &body).unwrap_or_else(|| panic!("{method} {path} failed"));
        serde_json::from_str(&answer).unwrap()
    }

    fn link(&self, to: &Self) -> Value {
        let page = self.call("GET", "/api/sites", Value::Null);
        page["links"].as_array().unwrap().iter().find(|link| link["site"] == to.name).cloned().unwrap_or_default()
    }

    fn await_link(&self, to: &Self, state: &str) {
        let what = format!("the link from {} to {} to be {state}", self.name, to.name);
        eventually(&what, || (self.link(to)["state"] == state).then_some(()));
    }

    fn entities(&self) -> Vec<Value> {
        let mut entities = self.call("GET", "/api/entities", Value::Null)["entities"].as_array().unwrap().clone();
        entities.sort_by_key(|entity| entity["id"].to_string());
        entities
    }

    /// A simulator here moves its tank to `east`, and fires a shot of that number.
    fn act(&self, east: u16) {
        let (now, path) = (SystemTime::now().into(), self.folder.path().join("datagram"));
        let pdus = [tank(self.number, Force::FRIENDLY, east.into(), now), shot(east, self.number, 0, now)];
        std::fs::write(&path, pdus.concat()).unwrap();
        self.host.shell(&format!("bash -c 'cat {} >/dev/udp/127.0.0.1/3000'", path.display()));
    }

    /// Ends the recording of its DIS network.
    fn shots(&mut self) -> Vec<u16> {
        let recorder = self.recorder.take().unwrap();
        recorder.signal("INT");
        assert!(recorder.finish().0.success());
        let mut shots = numbers_of_shots(&datagrams_in(&self.folder.path().join("heard.pcap")));
        shots.sort_unstable();
        shots
    }

    fn cut(&self, cable: u8) {
        self.host.shell(&format!(
            "nft 'add table ip cut; add chain ip cut i {{ type filter hook input priority 0; }};
                  add chain ip cut o {{ type filter hook output priority 0; }};
                  add rule ip cut i iif cable{cable} drop; add rule ip cut o oif cable{cable} drop'"
        ));
    }

    fn heal(&self) {
        self.host.shell("nft delete table ip cut");
    }
}

fn keys() -> (TempDir, PathBuf) {
    make_keys(
        &["north", "east", "south", "west"],
        "--host 127.0.0.1 --host 10.1.0.2 --host 10.2.0.2 --host 10.3.0.2 --host 10.4.0.2",
    )
}

fn await_links(sites: &[&Site]) {
    for (one, other) in sites.iter().flat_map(|one| sites.iter().map(move |other| (one, other))) {
        if one.name != other.name {
            one.await_link(other, "up");
        }
    }
}

/// Waits until every site has the same `count` entities, and returns them.
fn await_identical(sites: &[&Site], count: usize) -> Vec<Value> {
    let world = |site: &&Site| {
        let essence = |it: &Value| json!([it["id"], it["ecef"], it["owner"], it["marking"], it["stale"]]);
        site.entities().iter().map(essence).collect::<Vec<_>>()
    };
    eventually("identical worlds", || {
        let worlds: Vec<_> = sites.iter().map(world).collect();
        (worlds[0].len() == count && worlds.iter().all(|world| *world == worlds[0])).then(|| worlds[0].clone())
    })
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn a_link_is_cut_and_healed_in_a_star_whose_spokes_only_dial() {
    let ([mut north, mut east, mut south], (_folder, keys)) = (Site::row(false), keys());
    east.start(&keys, "listen = 'tls/0.0.0.0:7447'\ntimeout = '9s'");
    north.start(&keys, "connect = 'tls/10.1.0.2:7447'\ntimeout = '9s'");
    let hub_by_its_other_cable = "ip route add 10.1.0.2 via 10.2.0.1";
    south.host.shell(hub_by_its_other_cable);
    south.start(&keys, "connect = 'tls/10.1.0.2:7447'\ntimeout = '9s'");
    let all = [&north, &east, &south];
    await_links(&all);
    all.iter().for_each(|site| site.act(site.number));
    await_identical(&all, 3);

    north.cut(1);
    north.act(11);
    south.act(13);
    let stale = |site: &Site| site.entities().iter().filter(|it| it["stale"] == true).count();
    eventually("the north's tank to be stale", || (stale(&south) == 1).then_some(()));
    await_identical(&[&east, &south], 2);
    await_identical(&[&north], 1);
    north.heal();
    await_links(&all);
    north.act(21);
    await_identical(&all, 3);
    assert_eq!([north.shots(), east.shots(), south.shots()], [vec![2, 3], vec![1, 3, 13, 21], vec![1, 2, 21]]);
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn traffic_goes_round_a_killed_gateway_in_a_cycle_and_loses_no_event() {
    let (mut sites, (_folder, keys)) = (Site::row::<4>(true), keys());
    sites.iter_mut().for_each(|site| site.start_in_a_ring(&keys));
    let mut fired = 0;
    // The route from north to south is by one of these.
    for victim in [1, 3] {
        await_links(&sites.each_ref());
        // Links are up as soon as there is any route, and a gateway that has restarted is dialled up to 2 s later.
        let connections =
            |site: &Site| site.host.shell("ss -Htn state established '( sport 7447 or dport 7447 )'").lines().count();
        eventually("the ring to close", || sites.iter().all(|site| connections(site) == 2).then_some(()));
        for step in 0..20 {
            if step == 5 {
                sites[victim].gateway.take().unwrap().stop("KILL");
            }
            fired += 1;
            sites[0].act(fired);
        }
        sites[2].act(100 + fired);
        await_identical(&[&sites[0], &sites[2], &sites[4 - victim]], 2);
        sites[victim].start_in_a_ring(&keys);
    }
    await_identical(&sites.each_ref(), 2);
    assert!(sites[2].shots().into_iter().eq(1..=fired));
    assert_eq!(sites[0].shots(), [120, 140]);
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn a_site_with_a_certificate_of_another_authority_gets_and_gives_nothing() {
    let ([mut north, mut east, mut south], (_folder, keys), (_other, forged)) = (Site::row(true), keys(), keys());
    // It trusts the others, so that it is they who must refuse it, as it dials and as it is dialled.
    let authorities = [&keys, &forged].map(|it| std::fs::read(it.join("ca.pem")).unwrap());
    std::fs::write(forged.join("south/ca.pem"), authorities.concat()).unwrap();
    north.start_in_a_ring(&keys);
    east.start_in_a_ring(&keys);
    south.start_in_a_ring(&forged);
    await_links(&[&north, &east]);
    [&north, &east, &south].iter().for_each(|site| site.act(site.number));
    south.gateway.as_mut().unwrap().process.line_with("no other site answers");
    await_identical(&[&north, &east], 2);
    assert!(north.link(&south).is_null() && east.link(&south).is_null() && south.entities().len() == 1);

    south.gateway.take().unwrap().stop("TERM");
    south.start_in_a_ring(&keys);
    await_links(&[&north, &east, &south]);
    south.act(13);
    await_identical(&[&north, &east, &south], 3);
    assert_eq!([north.shots(), east.shots(), south.shots()], [vec![2, 13], vec![1, 13], vec![]]);
}

#[test]
#[ignore = "needs root, iproute2, nftables and python3"]
fn an_object_changes_hands_between_sites_over_a_link_with_100_ms_of_delay() {
    let ([mut north, mut east, mut south], (_folder, keys)) = (Site::row(false), keys());
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/peers/delay.py");
    let mut relay = Running::start(north.host.command("python3").args([script, "7000", "10.1.0.2", "7447", "0.1"]));
    relay.line_with("ready");
    north.start(&keys, "connect = 'tls/127.0.0.1:7000'");
    east.start_in_a_ring(&keys);
    south.start(&keys, "listen = 'tls/0.0.0.0:7447'");
    let all = [&north, &east, &south];
    await_links(&all);
    let round_trip = Duration::from_secs_f64(north.link(&south)["round_trip"].as_f64().unwrap());
    assert!(round_trip >= Duration::from_millis(200), "{round_trip:?}");

    let entity = json!({"type": "1.3.225", "marking": "NORTH", "latitude": 36.7, "longitude": -122});
    let created = north.call("POST", "/api/objects", json!({"name": "buoy", "entity": entity}));
    all.iter().for_each(|site| site.act(site.number));
    await_identical(&all, 4);
    let taken =
        south.call("PATCH", "/api/objects/buoy?acquire=true", json!({"entity": {"marking": "SOUTH", "latitude": 37}}));
    assert_ne!(taken["owner"], created["owner"]);
    assert!(taken["owner"].as_str().unwrap().starts_with(north.link(&south)["node"].as_str().unwrap()));
    let world = await_identical(&all, 4);
    assert!(world.iter().any(|it| it[2] == taken["owner"] && it[3] == "SOUTH"), "{world:?}");
    assert_eq!([north.shots(), east.shots(), south.shots()], [[2, 3], [1, 3], [1, 2]]);
}
