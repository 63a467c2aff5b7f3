//! The same exchange by plain Zenoh: one key, 144 bytes an update, over TCP, with nothing dropped and no world kept.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::mpsc::channel;
use std::time::Duration;

use simfed_federation::time::Clock;
use zenoh::Wait;
use zenoh::qos::CongestionControl;

use super::nodes::{Report, cpu_time};

const KEY: &str = "benchmark/entities";

/// Each subscriber listens on a port of its own, and the publisher dials them all.
pub fn run(arguments: &[String]) {
    let [role, ports, updates] = arguments else { panic!("{arguments:?}") };
    let (is_publisher, updates) = (role == "publisher", updates.parse::<u64>().unwrap());
    let endpoints: Vec<_> = ports.split(',').map(|port| format!("tcp/127.0.0.1:{port}")).collect();
    let (listen, connect) = if is_publisher { (&[][..], &endpoints[..]) } else { (&endpoints[..], &[][..]) };
    let config = serde_json::json!({
        "listen": {"endpoints": listen},
        "connect": {"endpoints": connect},
        "scouting": {"multicast": {"enabled": false}, "gossip": {"enabled": false}},
    });
    let session = zenoh::open(zenoh::Config::from_json5(&config.to_string()).unwrap()).wait().unwrap();
    let clock = Clock::start();
    if is_publisher {
        let publisher = session.declare_publisher(KEY).congestion_control(CongestionControl::Block).wait().unwrap();
        eprintln!("joined");
        std::thread::sleep(Duration::from_millis(200));
        let (time, cpu) = (clock.now(), cpu_time());
        (0..updates).for_each(|update| publisher.put(vec![update as u8; 144]).wait().unwrap());
        return Report { time, updates, repairs: 0, cpu: cpu_time() - cpu }.print_and_wait();
    }
    let ((ending, ended), count) = (channel(), Arc::new(AtomicU64::new(0)));
    let counted = Arc::clone(&count);
    let subscriber = session.declare_subscriber(KEY).callback(move |sample| {
        if sample.payload().len() == 144 && counted.fetch_add(1, Ordering::Relaxed) + 1 == updates {
            ending.send(()).unwrap();
        }
    });
    let (_subscriber, cpu) = (subscriber.wait().unwrap(), cpu_time());
    eprintln!("joined");
    // What has not come by then is reported as lost.
    let _ = ended.recv_timeout(Duration::from_secs(15));
    Report { time: clock.now(), updates: count.load(Ordering::Relaxed), repairs: 0, cpu: cpu_time() - cpu }
        .print_and_wait();
}
