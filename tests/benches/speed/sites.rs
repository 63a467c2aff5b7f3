//! What a link between sites costs, and how wrong it leaves the far site.
//!
//! Bytes and errors come from two hubs on a virtual clock, and do not depend on the machine. Memory and time come
//! from real gateways.

use std::time::Duration;

use simfed_tests::sites::{Cost, Star, THIN, captured, measure_link, synthetic};
use simfed_tests::{Gateway, sample_capture};

use crate::machine;
use crate::table::{self, Target};

const DELAY: Duration = Duration::from_millis(50);
const SECONDS: u64 = 120;

fn row(label: &str, cost: Cost, saving: Target, error: Target) {
    let rate = |bytes: usize| table::number(bytes as f64 / cost.seconds);
    let errors = [cost.mean_at_once, cost.worst_at_once].map(table::number);
    let cells = [rate(cost.dis_bytes), rate(cost.message_bytes), rate(cost.wire_bytes), saving.judge(cost.saving())];
    table::row(label, &[&cells[..], &errors, &[error.judge(cost.worst_after_delay)]].concat());
}

pub fn run() {
    let columns = [
        "Traffic",
        "DIS, B/s",
        "Messages, B/s",
        "With headers, B/s",
        "Times fewer",
        "Mean error, m",
        "Worst",
        "Worst, less the delay",
    ];
    table::heading("A site link with 50 ms of delay, on a virtual clock", &columns);
    for (label, entities, rate, lines, saving, error) in [
        ("100 entities at 20 Hz, thinned", 100, Some(20.0), THIN, Target::AtLeast(20.0), Target::AtMost(1.0)),
        ("The same, not thinned", 100, Some(20.0), "", Target::None, Target::None),
        ("1,000 at 20 Hz, thinned", 1000, Some(20.0), THIN, Target::AtLeast(20.0), Target::AtMost(1.0)),
        ("100 under DIS thresholds, thinned", 100, None, THIN, Target::AtLeast(3.0), Target::None),
        ("1,000 under DIS thresholds, thinned", 1000, None, THIN, Target::AtLeast(3.0), Target::None),
        ("The same, not thinned", 1000, None, "", Target::None, Target::None),
        ("5,000 under DIS thresholds, thinned", 5000, None, THIN, Target::AtLeast(3.0), Target::None),
    ] {
        row(label, measure_link(synthetic(entities, rate, SECONDS), lines, DELAY), saving, error);
    }
    for path in machine::corpus_files(&["captures"]).into_iter().chain([sample_capture()]) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        row(&format!("`{name}`, thinned"), measure_link(captured(&path), THIN, DELAY), Target::None, Target::None);
    }
    table::end();

    real_links();
}

fn real_links() {
    const LOADED: u32 = 20_000;
    const FOR: u64 = 30;
    let columns = [
        "Far sites",
        "Times fewer bytes in TCP, each",
        "Sender, % of a core",
        "Sender, MB",
        "Receiver, % of a core",
        "Receiver, MB",
    ];
    table::heading("Thinned TLS links from a gateway with 20,000 entities under DIS thresholds", &columns);
    for sites in [0, 1, 4] {
        let star = Star::play(synthetic(LOADED, None, FOR), THIN, sites);
        let costs = |gateway: Option<&Gateway>| {
            let process = gateway.map(|gateway| gateway.process.id());
            let cpu = process.map(|it| 100.0 * machine::cpu_time(it).as_secs_f64() / FOR as f64);
            [cpu, process.map(machine::peak_megabytes)].map(|figure| figure.map(table::number).unwrap_or_default())
        };
        let saving = (sites > 0).then(|| table::number((sites * star.dis_bytes) as f64 / star.tcp_bytes as f64));
        table::row(
            &sites.to_string(),
            &[&[saving.unwrap_or_default()][..], &costs(Some(&star.near)), &costs(star.far.first())].concat(),
        );
    }
    table::end();
}
