//! How closely `simfed replay` keeps to a capture's schedule, against a loop that only sleeps and sends.

use std::net::UdpSocket;
use std::process::Command;
use std::time::{Duration, Instant};

use simfed_federation::net::{Inbox, Listener};
use simfed_pdus::dis::PduView;

use crate::machine::{self, sized};
use crate::table::{self, Target, number, quantile};
use crate::traffic::Traffic;

const RATE: u32 = 10_000;
const PDUS: usize = sized(30_000);
const ROUNDS: usize = 3;

fn traffic() -> Traffic {
    Traffic::entity_states(1000, PDUS)
}

/// The baseline: it sleeps to absolute deadlines, with the least timer slack that the replay asks for too.
pub fn sleeping_loop(arguments: &[String]) {
    std::fs::write("/proc/self/timerslack_ns", "1000").unwrap();
    let (socket, traffic) = (UdpSocket::bind("127.0.0.1:0").unwrap(), traffic());
    socket.connect(&arguments[0]).unwrap();
    let mut due = Instant::now();
    for datagram in &traffic.datagrams {
        std::thread::sleep(due.saturating_duration_since(Instant::now()));
        socket.send(datagram).unwrap();
        due += Duration::from_secs(1) / RATE;
    }
}

pub fn run() {
    let (traffic, file) = (traffic(), tempfile::NamedTempFile::new().unwrap());
    traffic.write_capture(file.path(), PDUS, RATE);
    let (mut ours, mut baseline) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(trial(simfed_tests::simfed().arg("replay").arg(file.path()).arg("--to"), &traffic));
        baseline.push(trial(&mut crate::in_role("sleeping loop"), &traffic));
    }
    table::heading("Replay at 10,000 PDUs a second", &["Median of three", "simfed", "Sleeping loop"]);
    let rows = [
        ("Drift from the first tenth to the last, µs", Target::AtMost(20.0)),
        ("Behind the schedule, median µs", Target::None),
        ("Behind the schedule, 99th percentile µs", Target::AtMost(100.0)),
        ("CPU, % of a core", Target::AtMost(25.0)),
    ];
    for (index, (label, target)) in rows.into_iter().enumerate() {
        let median = |trials: &[[f64; 4]]| quantile(&trials.iter().map(|it| it[index]).collect::<Vec<_>>(), 0.5);
        table::row(label, &[target.judge(median(&ours)), number(median(&baseline))]);
    }
    table::end();
}

/// The kernel stamps each arrival, so the sink can read at leisure and no sender pays to wake it.
fn trial(command: &mut Command, traffic: &Traffic) -> [f64; 4] {
    let (mut sink, mut inbox) = (Listener::open("127.0.0.1:0".parse().unwrap(), None).unwrap(), Inbox::new());
    command.arg(sink.local_address().to_string());
    let (mut arrivals, subject) = (Vec::new(), |datagram: &[u8]| PduView::new(datagram).unwrap().subject());
    let cpu = std::thread::scope(|scope| {
        let sender = scope.spawn(|| machine::on_core(1, || machine::cpu_time_to_run(command, &[0])));
        machine::on_core(0, || {
            loop {
                let has_ended = sender.is_finished();
                sink.receive(&mut inbox, Duration::ZERO).unwrap();
                arrivals.extend(inbox.iter().map(|it| (it.timestamp.unwrap(), subject(it.payload))));
                match (inbox.is_empty(), has_ended) {
                    (true, true) => break,
                    (true, false) => std::thread::sleep(Duration::from_millis(5)),
                    (false, _) => {}
                }
            }
        });
        sender.join().unwrap()
    });
    // The replay ends by deactivating its entities.
    arrivals.truncate(PDUS);
    assert!(arrivals.iter().map(|it| it.1).eq(traffic.datagrams.iter().map(|it| subject(it))), "all came in order");
    let seconds = |index: usize| arrivals[index].0.seconds_since(arrivals[0].0);
    let offsets: Vec<_> = (0..PDUS).map(|index| (seconds(index) - index as f64 / f64::from(RATE)) * 1e6).collect();
    // Nothing leaves early, so the most punctual PDU marks the schedule.
    let late = |share| quantile(&offsets, share) - quantile(&offsets, 0.0);
    let drift = quantile(&offsets[PDUS - PDUS / 10..], 0.5) - quantile(&offsets[..PDUS / 10], 0.5);
    [drift.abs(), late(0.5), late(0.99), 100.0 * cpu.as_secs_f64() / seconds(PDUS - 1)]
}
