//! The time from the source's `send` to the sink's `recv`.

use super::Kind;
use super::load::{Load, Sending};
use crate::table::{self, Target, number, optional, quantile};
use crate::traffic::Traffic;

const WARM_UP: usize = 64_000;
const MEASURED: usize = 5000;
const ROUNDS: usize = 3;

pub fn run() {
    let traffic = Traffic::entity_states(10_000, WARM_UP + ROUNDS * MEASURED);
    let start = |&kind| {
        let mut load = Load::new(kind, &traffic, Sending::Even);
        load.warm_up(WARM_UP);
        (load, Vec::new())
    };
    let mut loads: Vec<_> = Kind::installed().iter().map(start).collect();
    for _ in 0..ROUNDS {
        for (load, latencies) in &mut loads {
            let outcome = load.time_each(MEASURED, 10_000);
            assert_eq!(outcome.lost, 0, "arrivals are matched to departures by their order");
            latencies.extend(outcome.latencies);
        }
    }
    loads.iter().for_each(|(load, _)| load.assert_relay_worked());

    table::heading("Latency at 10,000 PDUs a second", &["µs", "simfed", "Plain loop", "socat", "Times plain loop"]);
    for (label, share, target) in [("Median", 0.5, Target::AtMost(1.2)), ("99th percentile", 0.99, Target::None)] {
        let micros: Vec<_> = loads.iter().map(|(_, latencies)| quantile(latencies, share)).collect();
        let socat = optional(micros.get(2).copied().map(number));
        table::row(label, &[number(micros[0]), number(micros[1]), socat, target.judge(micros[0] / micros[1])]);
    }
    table::end();
}
