//! Whole federations on a virtual clock and a hostile network. One seed decides everything.
//!
//! `SIMFED_SEEDS=17` replays a seed, and `SIMFED_SEEDS=0..10000` runs many; add `--profile soak` for that.

mod checks;
mod network;
mod node;
mod scenario;
mod workload;

use std::ops::Range;

use simfed_pdus::native::{FederateId, Owner, Record};

use self::network::Sabotage;

fn run_seeds(usual: Range<u64>) {
    let chosen = std::env::var("SIMFED_SEEDS").ok().map(|text| match text.split_once("..") {
        Some((first, end)) => first.parse().unwrap()..end.parse().unwrap(),
        None => text.parse().unwrap()..text.parse::<u64>().unwrap() + 1,
    });
    let failures = chosen.unwrap_or(usual).filter_map(|seed| {
        let outcome = std::panic::catch_unwind(|| scenario::run(seed, None)).unwrap_or(Err("it panicked".into()));
        outcome.err().map(|failure| format!("SIMFED_SEEDS={seed}: {failure}"))
    });
    let failures = failures.inspect(|failure| eprintln!("{failure}")).take(20).count();
    assert_eq!(failures, 0);
}

#[test]
fn federations_converge() {
    run_seeds(0..4);
}

/// A late record after others' word of an entity's end, a deletion that outwaits its source, a creation that comes
/// after a snapshot without the object, and a late record after others' word that it is far away.
#[test]
fn rare_orders_of_arrival_converge() {
    for seed in [1762, 20_136, 51_122, 66_851] {
        assert_eq!(scenario::run(seed, None), Ok(()));
    }
}

#[test]
#[ignore = "needs a few minutes"]
fn a_hundred_federations_converge() {
    run_seeds(0..100);
}

/// A test of its own, so that a second core shares the work.
#[test]
#[ignore = "needs a few minutes"]
fn a_hundred_more_federations_converge() {
    run_seeds(100..200);
}

#[test]
fn the_checks_catch_a_broken_protocol() {
    let sabotages: [(&str, Sabotage); 5] = [
        ("silently lost", |records, _| records.retain(|it| !matches!(it, Record::Interaction(it) if it.time % 7 == 0))),
        ("doubled or reordered", |records, _| {
            let again = records.iter().find(|it| matches!(it, Record::Interaction(_))).cloned();
            records.extend(again);
        }),
        // Updates vanish from datagrams that count as received, so nothing repairs them.
        ("differ", |records, _| records.retain(|it| !matches!(it, Record::Update(it) if !it.is_event))),
        // A deletion is never heard of.
        ("its keeper", |records, _| records.retain(|it| !matches!(it, Record::Gone(_)))),
        // Every node takes a grant to be for itself.
        ("two owners", |records, node| {
            for record in records {
                if let Record::Object(object) = record
                    && object.tenure.epoch > 0
                {
                    object.tenure.owner = Owner::Federate(FederateId { node, number: 1 });
                }
            }
        }),
    ];
    for (complaint, sabotage) in sabotages {
        let mut failures = (0..6).filter_map(|seed| scenario::run(seed, Some(sabotage)).err());
        assert!(failures.any(|failure| failure.contains(complaint)), "no run complained of {complaint:?}");
    }
}
