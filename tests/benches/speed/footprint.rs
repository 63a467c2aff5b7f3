//! Memory, idle cost and the time to start.

use std::time::{Duration, Instant};

use simfed_tests::{Gateway, bridge, group, sample_capture, simfed};

use crate::machine;
use crate::relay::Kind;
use crate::relay::load::{Load, STEP, Sending};
use crate::table::{self, Target};
use crate::traffic::{RATE, Traffic};

const IDLE: Duration = Duration::from_secs(3);
const MILLION: u32 = 1_000_000;

pub fn run() {
    table::heading("Memory and start", &["Measure", "simfed"]);
    let row = |label, most, figure| table::row(label, &[Target::AtMost(most).judge(figure)]);
    let start = || Gateway::start(&(bridge("a", group(), "") + &bridge("b", group(), "")));

    let healthy = median_millis(|| {
        let gateway = start();
        assert_eq!(gateway.get("/healthz").0, 200);
        gateway
    });
    row("Start to healthy, ms", 100.0, healthy);
    let inspect = || machine::cpu_time_to_run(simfed().arg("inspect").arg(sample_capture()), &[0]);
    row("`inspect` of the sample capture, ms", 20.0, median_millis(inspect));

    let gateway = start();
    gateway.get("/healthz");
    let (id, before) = (gateway.process.id(), machine::cpu_time(gateway.process.id()));
    std::thread::sleep(IDLE);
    row("Idle, % of a core", 0.5, 100.0 * (machine::cpu_time(id) - before).div_duration_f64(IDLE));
    row("Idle, resident MB", 30.0, machine::peak_megabytes(id));

    let traffic = Traffic::exercise(MILLION, MILLION as usize * 6 / 5);
    let mut load = Load::new(Kind::Simfed, &traffic, Sending::Offloaded);
    let steps = (0..traffic.datagrams.len() / STEP).map(|_| load.offer(STEP, 4 * RATE).relay_lag);
    let stall = steps.max().unwrap().as_secs_f64() * 1e3;
    load.assert_relay_worked();
    row("A million entities, peak resident MB", 1000.0, machine::peak_megabytes(load.relay.id()));
    table::row("Longest stall while they appear, ms", &[table::number(stall)]);
    table::end();
}

/// The time to drop what `work` gives does not count.
fn median_millis<T>(work: impl Fn() -> T) -> f64 {
    table::medians(11, &[work], |work| {
        let start = Instant::now();
        let _kept = work();
        start.elapsed().as_secs_f64() * 1e3
    })[0]
}
