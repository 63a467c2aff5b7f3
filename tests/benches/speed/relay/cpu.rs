//! The CPU time that a relay spends on each PDU.

use super::Kind;
use super::load::{Load, Outcome, Sending};
use crate::table::{self, Target, number, optional};
use crate::traffic::{RATE, Traffic};

/// Enough for a gateway to meet every entity and to grow its tables.
const WARM_UP: usize = 160_000;
/// The last of those, which come at the rate that is measured.
const SETTLING: usize = 4000;
const MEASURED: usize = 40_000;
const ROUNDS: usize = 3;
const TRIES: usize = 3;

/// Shares of the plain loop's CPU and of socat's.
const IN_BURSTS: [Target; 2] = [Target::AtMost(0.5), Target::AtMost(1.0 / 6.0)];
const OTHERWISE: [Target; 2] = [Target::AtMost(1.2), Target::None];

pub fn run() {
    let columns =
        ["CPU µs per PDU", "Source", "simfed", "Plain loop", "socat", "Share of plain loop", "Share of socat"];
    table::heading("Relay at 100,000 datagrams a second", &columns);
    let (few, many) = (10_000, 100_000);
    let traffic = Traffic::entity_states(few, WARM_UP + MEASURED);
    compare("10,000 entities, bursts by `sendmmsg`", &traffic, Sending::Batched, IN_BURSTS);
    compare("10,000 entities, bursts by `send`", &traffic, Sending::Singly, IN_BURSTS);
    compare("10,000 entities, bursts that arrive whole", &traffic, Sending::Whole, IN_BURSTS);
    compare("10,000 entities, bursts with GSO and GRO", &traffic, Sending::Offloaded, IN_BURSTS);
    compare("10,000 entities, evenly spaced", &traffic, Sending::Even, OTHERWISE);
    let traffic = Traffic::entity_states(many, WARM_UP + MEASURED);
    compare("100,000 entities, bursts by `sendmmsg`", &traffic, Sending::Batched, IN_BURSTS);
    compare("100,000 entities, bursts by `send`", &traffic, Sending::Singly, IN_BURSTS);
    compare("100,000 entities, bursts that arrive whole", &traffic, Sending::Whole, IN_BURSTS);
    let traffic = Traffic::exercise(few, WARM_UP + MEASURED);
    compare("Synthetic exercise, mixed sizes, bursts by `sendmmsg`", &traffic, Sending::Batched, OTHERWISE);
    if let Some(traffic) = Traffic::corpus() {
        compare("Corpus captures, mixed sizes, bursts by `sendmmsg`", &traffic, Sending::Batched, OTHERWISE);
    }
    table::end();
}

fn compare(label: &str, traffic: &Traffic, sending: Sending, [of_plain_loop, of_socat]: [Target; 2]) {
    let mut source = Vec::new();
    let micros = table::medians(ROUNDS, Kind::installed(), |&kind| {
        let outcome = measure(kind, traffic, sending);
        source.extend((kind == Kind::Simfed).then(|| outcome.source_time.as_secs_f64() * 1e6 / outcome.pdus as f64));
        outcome.micros_per_pdu(MEASURED)
    });
    let (ours, plain_loop, socat) = (micros[0], micros[1], micros.get(2).copied());
    let shares = [of_plain_loop.judge(ours / plain_loop), optional(socat.map(|socat| of_socat.judge(ours / socat)))];
    table::row(
        label,
        &[
            &[number(table::quantile(&source, 0.5)), number(ours), number(plain_loop), optional(socat.map(number))],
            &shares[..],
        ]
        .concat(),
    );
}

/// A run of the gateway counts only if it lost nothing, which on a busy machine may take another try.
fn measure(kind: Kind, traffic: &Traffic, sending: Sending) -> Outcome {
    for _ in 0..TRIES {
        let mut load = Load::new(kind, traffic, sending);
        if kind == Kind::Simfed {
            load.warm_up(WARM_UP - SETTLING);
        }
        let warm_up = load.offer(SETTLING, RATE);
        let outcome = load.offer(MEASURED, RATE);
        if kind != Kind::Simfed || warm_up.lost + outcome.lost == 0 {
            load.assert_relay_worked();
            return outcome;
        }
        eprintln!(
            "the gateway lost {} datagrams while warming up and {} after; trying again",
            warm_up.lost, outcome.lost
        );
    }
    panic!("the gateway lost datagrams in {TRIES} runs in a row");
}
