//! The relay's latency while it holds a million entities, records, and answers requests without a pause.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use simfed_tests::{http_get, metric_in};

use super::load::{Load, Sending};
use super::{Kind, Relay};
use crate::machine::{self, sized};
use crate::table::{self, Target, number, quantile};
use crate::traffic::{FOR_AN_HOUR, Traffic};

const ENTITIES: usize = sized(1_000_000);
const RATE: u32 = 10_000;
/// PDUs between two looks at whether the work is done, and the fewest in a row's figures.
const STEP: usize = 5000;
const FEWEST: usize = sized(20_000);
const SCRAPE_EVERY: Duration = Duration::from_millis(100);
const TARGET: Target = Target::AtMost(1000.0);

pub fn run() {
    let traffic = Traffic::roll_call(ENTITIES);
    let columns = ["µs", "PDUs", "Median", "99th percentile", "Longest"];
    table::heading("Latency at 10,000 PDUs a second, with a million entities, while recording", &columns);
    row("Plain loop", &mut Load::new(Kind::PlainLoop, &traffic, Sending::Offloaded), Target::None, || {});

    let config = format!("{FOR_AN_HOUR}\n[record]\npath = 'exercise.pcap'");
    let mut load = Load::configured(Kind::Simfed, &config, &traffic, Sending::Offloaded);
    load.warm_up(traffic.datagrams.len());
    let Relay::Simfed(gateway) = &load.relay else { unreachable!() };
    let (http, recording) = (gateway.http, gateway.folder.path().join("exercise.pcap"));
    let recorded = || recording.metadata().unwrap().len();
    let before = recorded();
    row("simfed, asked nothing", &mut load, TARGET, || {});
    row("Listed and scraped", &mut load, TARGET, || while_scraping(http, || list(http)));
    row("Searched by a filter and by `/api/why`, and scraped", &mut load, TARGET, || {
        while_scraping(http, || {
            assert!(get(http, "/api/entities?filter=site%3D%3D60000").contains("\"entities\":[]"));
            assert!(get(http, "/api/why?entity=NOBODY").contains("never-heard"));
        });
    });
    load.assert_relay_worked();
    assert!(recorded() - before > 2 * 144 * FEWEST as u64, "the gateway records");
    table::end();
}

/// Times PDUs for as long as `work` takes. It runs on the source's core, and the gateway has all its threads on another.
fn row(label: &str, load: &mut Load<'_>, target: Target, work: impl FnOnce() + Send) {
    let mut micros = Vec::new();
    std::thread::scope(|scope| {
        let work = scope.spawn(|| machine::on_core(0, work));
        while micros.len() < FEWEST || !work.is_finished() {
            let outcome = load.time_by_kernel(STEP, RATE);
            assert_eq!(outcome.lost, 0, "arrivals are matched to departures by their order");
            micros.extend(outcome.latencies);
        }
    });
    let at = |share| quantile(&micros, share);
    table::row(label, &[micros.len().to_string(), number(at(0.5)), target.judge(at(0.99)), number(at(1.0))]);
}

fn get(http: SocketAddr, path: &str) -> String {
    let (status, body) = http_get(http, path, &[&format!("Host: {http}")]).unwrap();
    assert_eq!(status, 200, "{body}");
    body
}

fn while_scraping(http: SocketAddr, work: impl FnOnce()) {
    let is_done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            while !is_done.load(Ordering::Relaxed) {
                assert!(metric_in(&get(http, "/metrics"), "simfed_entities", &[]) >= 0.99 * ENTITIES as f64);
                std::thread::sleep(SCRAPE_EVERY);
            }
        });
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
}

/// Fetches every entity, a page at a time.
fn list(http: SocketAddr) {
    let (mut next, mut listed) = (Some("0".to_owned()), 0);
    while let Some(start) = next {
        let page = get(http, &format!("/api/entities?limit=10000&next={start}"));
        listed += page.matches("\"dis_id\"").count();
        next = page.rsplit_once("\"next\":").unwrap().1.split('"').nth(1).map(String::from);
    }
    assert!(listed * 100 >= ENTITIES * 99, "{listed} entities were listed");
}
