//! The gateway and its neighbours, on hosts of their own.
//!
//! ```text
//! simulators ── range ──┐           ┌── scoring
//!                       ├─ gateway ─┼── federation ── peer ── DIS
//! field ── switch ── lan┘           └── TLS ── far site ── DIS
//! ```

use std::fs;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use simfed_tests::hla::HlaGateway;
use simfed_tests::sites::make_keys;
use simfed_tests::{Gateway, Host, Peer, bridge, eventually, simfed};
use socket2::SockRef;
use tempfile::TempDir;

use crate::disk::Disk;

const fn group(number: u8) -> SocketAddr {
    SocketAddr::new(IpAddr::V4(Ipv4Addr::new(239, 1, 0, number)), 3000 + number as u16)
}

pub const RANGE: SocketAddr = group(1);
pub const SCORING: SocketAddr = group(2);
pub const FIELD: SocketAddr = group(3);
pub const PEER_OUTPUT: SocketAddr = group(4);
pub const FAR_OUTPUT: SocketAddr = group(5);
pub const FEDERATION: SocketAddr = group(6);

const TALLY: &str = "state.shots = state.shots or 0\non('WeaponFire', function() state.shots += 1 end)";

pub struct Rig {
    pub main: HlaGateway,
    pub peer: Gateway,
    pub far: Gateway,
    pub disk: Disk,
    pub home: Host,
    switch: Host,
    field: Host,
    folder: TempDir,
}

pub fn federation_table() -> String {
    format!("[federation]\ngroup = '{FEDERATION}'\ninterface = 'lo'\n")
}

pub fn store_table(disk: &Disk) -> String {
    format!("[store]\npath = {:?}\n", disk.path("world.redb"))
}

pub fn is_ready(gateway: &Gateway) -> bool {
    gateway.get("/healthz").0 == 200
}

impl Rig {
    /// Moves this thread, and all that it starts from now on, to the gateway's host.
    pub fn start() -> Self {
        let [home, switch, field] = [(); 3].map(|()| Host::start());
        home.plug_into(&switch, 1);
        field.plug_into(&switch, 2);
        home.enter();
        let disk = Disk::mount(&home);
        let (folder, keys) = make_keys(&["site"], "--host 127.0.0.1");
        let (scripts, clock) = (folder.path().join("scripts"), folder.path().join("clock"));
        fs::create_dir(&scripts).and_then(|()| fs::write(scripts.join("tally.luau"), TALLY)).unwrap();
        fs::write(&clock, "+0").unwrap();

        let sites = format!("[sites]\nkeys = {:?}", keys.join("site"));
        let config = [
            bridge("range", RANGE, "exercise = 1"),
            bridge("scoring", SCORING, ""),
            format!("[[dis]]\nname = 'field'\nlisten = '{FIELD}'\ninterface = 'lan'\nforward = 'site == 1'"),
            federation_table(),
            format!("{sites}\nsite = 'near'\nlisten = 'tls/127.0.0.1:7447'"),
            "[hla]\nlisten = '127.0.0.1:15164'\nresume_window = '2s'".into(),
            format!("[record]\npath = {:?}\nrotate_size = '4MB'", disk.path("soak.pcap")),
            store_table(&disk),
            format!("[scripts]\nfolder = {scripts:?}"),
            "[[scripts.codelets]]\nscript = 'tally.luau'\nhost = 'umpire'\nclass = 'Node'\npersistent = true".into(),
        ];
        let mut command = simfed();
        command.env("FAKETIME_TIMESTAMP_FILE", clock).envs([
            ("LD_PRELOAD", "/usr/$LIB/faketime/libfaketimeMT.so.1"),
            ("FAKETIME_CACHE_DURATION", "1"),
            ("FAKETIME_DONT_FAKE_MONOTONIC", "1"),
        ]);
        let gateway = Gateway::start_with(command, &config.join("\n"));
        let main = HlaGateway { gateway, addresses: vec![([127, 0, 0, 1], 15164).into()] };
        let output = |to| format!("[[dis]]\nsend = '{to}'\ninterface = 'lo'\n");
        let peer = Gateway::start(&(output(PEER_OUTPUT) + &federation_table()));
        let far =
            Gateway::start(&format!("{}{sites}\nsite = 'far'\nconnect = 'tls/127.0.0.1:7447'", output(FAR_OUTPUT)));
        let rig = Self { main, peer, far, disk, home, switch, field, folder };
        eventually("the gateways", || rig.gateways().into_iter().all(is_ready).then_some(()));
        rig.gateway().await_metric("simfed_federates", &[], 1);
        rig.gateway().await_metric("simfed_codelets", &["running"], 1);
        [rig.gateway(), &rig.far].into_iter().for_each(|it| it.await_metric("simfed_site_link_up", &[], 1));
        rig
    }

    pub fn gateway(&self) -> &Gateway {
        &self.main.gateway
    }

    pub fn gateways(&self) -> [&Gateway; 3] {
        [self.gateway(), &self.peer, &self.far]
    }

    /// A simulator's socket at the other end of the interface that fails.
    pub fn field_socket(&self) -> Peer {
        self.field.enter();
        let (peer, address) = (Peer::on(FIELD), Ipv4Addr::new(10, 77, 0, 2));
        self.home.enter();
        let IpAddr::V4(group) = FIELD.ip() else { unreachable!() };
        peer.0.join_multicast_v4(&group, &address).unwrap();
        SockRef::from(&peer.0).set_multicast_if_v4(&address).unwrap();
        peer
    }

    pub fn make_interface(&self) {
        self.home.plug_into(&self.switch, 1);
    }

    /// Sets the wall clock of the gateway's process alone.
    pub fn set_clock(&self, hours_ahead: i64) {
        let [draft, clock] = ["draft", "clock"].map(|name| self.folder.path().join(name));
        fs::write(&draft, format!("{hours_ahead:+}h")).and_then(|()| fs::rename(draft, clock)).unwrap();
    }
}
