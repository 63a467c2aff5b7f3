//! The highest rate at which a relay neither loses PDUs nor falls behind.

use std::time::Duration;

use super::Kind;
use super::load::{Load, Outcome, STEP, Sending};
use crate::table::{self, Target, number};
use crate::traffic::Traffic;

const ENTITIES: u32 = 100_000;
const TRIALS_A_SECOND: u32 = 4;
/// Buffers could hide a backlog for the length of a trial, so ending later than this counts as a failure.
const MOST_LAG: Duration = Duration::from_millis(10);
/// A trial is given up when it is this far behind.
const PATIENCE: Duration = Duration::from_millis(100);
const SEARCH: (f64, f64) = (50e3, 6.4e6);
/// Halvings of the search's range, which leave it 4% wide.
const STEPS: usize = 7;

pub fn run() {
    let traffic = Traffic::entity_states(ENTITIES, 1_000_000);
    let columns = ["Thousand PDUs a second", "simfed", "Plain loop", "Times plain loop"];
    table::heading("Lossless rate, 100,000 entities", &columns);
    for (label, sending) in
        [("Bursts by `sendmmsg`", Sending::Batched), ("Bursts with GSO and GRO", Sending::Offloaded)]
    {
        let [ours, plain_loop] = [Kind::Simfed, Kind::PlainLoop]
            .map(|kind| search(Load::new(kind, &traffic, sending), 2 * ENTITIES as usize));
        let cell = |(rate, is_source): (f64, bool)| {
            format!("{}{}", number(rate / 1e3), if is_source { " (the source's limit)" } else { "" })
        };
        table::row(label, &[cell(ours), cell(plain_loop), Target::AtLeast(2.5).judge(ours.0 / plain_loop.0)]);
    }
    table::end();
}

/// The plain loop's rate with the source that suits it better, for other sections to compare with.
pub fn of_plain_loop() -> f64 {
    // It keeps no entities, so a few serve as well as many.
    let traffic = Traffic::entity_states(1000, 10_000);
    let rate = |sending| search(Load::new(Kind::PlainLoop, &traffic, sending), STEP).0;
    rate(Sending::Batched).max(rate(Sending::Offloaded))
}

/// Gives the rate, and whether it was the source that could go no faster.
fn search(mut load: Load<'_>, warm_up: usize) -> (f64, bool) {
    load.warm_up(warm_up);
    load.assert_relay_worked();
    let relay_kept_up = |outcome: &Outcome| outcome.lost == 0 && outcome.relay_lag < MOST_LAG;
    let both_kept_up = |outcome: &Outcome| relay_kept_up(outcome) && outcome.source_lag < MOST_LAG;
    let ((mut low, mut high), mut is_source) = (SEARCH, true);
    for _ in 0..STEPS {
        let rate = (low * high).sqrt();
        let mut trial = || load.try_rate((rate as u32 / TRIALS_A_SECOND) as usize, rate as u32, PATIENCE);
        // One failure may be another program's doing.
        match Some(trial()).filter(both_kept_up).unwrap_or_else(trial) {
            outcome if both_kept_up(&outcome) => low = rate,
            outcome => (high, is_source) = (rate, relay_kept_up(&outcome)),
        }
    }
    (low, is_source)
}
