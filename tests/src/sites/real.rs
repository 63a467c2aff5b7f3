//! Real gateways on loopback, linked by TLS through a relay that counts the bytes.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::{Gateway, Peer, bridge, eventually, free_port, group, simfed};

/// An authority and a folder of keys for each site, as a user makes them.
pub fn make_keys(sites: &[&str], options: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let commands = sites.iter().map(|site| format!("keys site {site} --ca keys {options}"));
    for command in ["keys ca keys".into()].into_iter().chain(commands) {
        let output = simfed().args(command.split_whitespace()).current_dir(&folder).output().expect("the program runs");
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    let keys = folder.path().join("keys");
    (folder, keys)
}

/// A gateway that has heard some traffic, and the sites that dialled it.
#[derive(Debug)]
pub struct Star {
    pub near: Gateway,
    pub far: Vec<Gateway>,
    pub dis_bytes: usize,
    /// What it wrote to its TCP connections meanwhile.
    pub tcp_bytes: usize,
    /// The messages within that, by its own count.
    pub message_bytes: usize,
}

impl Star {
    /// Plays the traffic in real time into a gateway whose `[sites]` has these further lines.
    pub fn play(traffic: impl Iterator<Item = (Duration, Vec<u8>)>, lines: &str, far_sites: usize) -> Self {
        let ((_folder, keys), port, network) = (make_keys(&["site"], "--host 127.0.0.1"), free_port(), group());
        let table = format!("[sites]\nkeys = '{}'", keys.join("site").display());
        let near = Gateway::start(&format!(
            "{table}\nlisten = 'tls/127.0.0.1:{port}'\n{lines}\n{}",
            bridge("range", network, "")
        ));
        let count = Arc::new(AtomicUsize::new(0));
        let dial =
            |_| Gateway::start(&format!("{table}\nconnect = 'tls/127.0.0.1:{}'", counting_relay(port, count.clone())));
        let far: Vec<_> = (0..far_sites).map(dial).collect();
        eventually("the links", || (near.metric("simfed_site_link_up", &[]) == far_sites as f64).then_some(()));
        let (simulator, start, before, mut dis_bytes) = (Peer::new(), Instant::now(), count.load(Ordering::Relaxed), 0);
        let sent = || near.metric("simfed_site_bytes_sent_total", &[]);
        let sent_before = sent();
        for (time, datagram) in traffic {
            std::thread::sleep(time.saturating_sub(start.elapsed()));
            simulator.send(network, &datagram);
            dis_bytes += datagram.len();
        }
        let entities = |gateway: &Gateway| gateway.metric("simfed_entities", &[]);
        eventually("the entities", || far.iter().all(|it| entities(it) == entities(&near)).then_some(()));
        // On a busy machine some may still be on their way.
        let sent = sent();
        let received = || far.iter().map(|it| it.metric("simfed_site_bytes_received_total", &[])).sum::<f64>();
        eventually("the messages", || (received() >= sent).then_some(()));
        let (tcp_bytes, message_bytes) = (count.load(Ordering::Relaxed) - before, (sent - sent_before) as usize);
        Self { near, far, dis_bytes, tcp_bytes, message_bytes }
    }
}

/// Relays one connection to a port, counts what comes back from there, and returns its own port.
fn counting_relay(to: u16, count: Arc<AtomicUsize>) -> u16 {
    fn carry(mut from: &TcpStream, mut to: &TcpStream, count: &AtomicUsize) {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(length @ 1..) = from.read(&mut buffer)
            && to.write_all(&buffer[..length]).is_ok()
        {
            count.fetch_add(length, Ordering::Relaxed);
        }
        _ = to.shutdown(Shutdown::Both);
    }
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let port = listener.local_addr().expect("it is bound").port();
    std::thread::spawn(move || {
        let (dialler, _) = listener.accept().expect("the gateway dials");
        let listener = TcpStream::connect(("127.0.0.1", to)).expect("the gateway listens");
        _ = (dialler.set_nodelay(true), listener.set_nodelay(true));
        std::thread::scope(|scope| {
            scope.spawn(|| carry(&dialler, &listener, &AtomicUsize::new(0)));
            carry(&listener, &dialler, &count);
        });
    });
    port
}
