//! The commands that read captures, against tshark.

use std::process::Command;

use simfed_tests::simfed;

use crate::machine::{self, cpu_time_to_run};
use crate::table::{self, Target, number, optional};
use crate::traffic::{RATE, Traffic};

const DATAGRAMS: usize = 1_000_000;
const ROUNDS: usize = 3;

/// tshark's arguments, and how many datagrams it reads in a second or so.
const SUMMARY: (&[&str], usize) = (&[], 100_000);
const JSON: (&[&str], usize) = (&["-T", "json"], 10_000);

pub fn run() {
    table::heading("Captures", &["CPU ns per PDU", "simfed", "tshark", "Times as fast"]);
    compare("synthetic exercise", &Traffic::exercise(10_000, DATAGRAMS));
    if let Some(traffic) = Traffic::corpus() {
        compare("corpus repeated", &traffic);
    }
    table::end();
}

fn compare(name: &str, traffic: &Traffic) {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("traffic.pcap");
    let [summary, json] = [SUMMARY, JSON].map(|(arguments, count)| {
        let seconds = |count| {
            let pdus = traffic.write_capture(&file, count, RATE);
            let run = |_: &()| cpu_time_to_run(Command::new("tshark").arg("-nr").arg(&file).args(arguments), &[0]);
            (table::medians(ROUNDS, &[()], |it| run(it).as_secs_f64())[0], pdus)
        };
        // tshark reads a shorter file, so its start is left out.
        let per_pdu = |(seconds, pdus), (start, _)| (seconds - start) * 1e9 / pdus;
        machine::is_installed("tshark").then(|| per_pdu(seconds(count), seconds(1)))
    });

    let pdus = traffic.write_capture(&file, DATAGRAMS, RATE);
    let report = simfed().args(["inspect", "--json"]).arg(&file).output().unwrap().stdout;
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&report).unwrap()["pdus"].as_f64(), Some(pdus));
    let commands = [
        ("inspect", summary, 30.0),
        ("dump", json, 50.0),
        ("check", summary, 10.0),
        ("export --format csv -o -", summary, 10.0),
    ];
    let nanos = table::medians(ROUNDS, &commands, |(command, ..)| {
        // `check` exits with 1 when it finds a fault in the traffic.
        cpu_time_to_run(simfed().args(command.split(' ')).arg(&file), &[0, 1]).as_nanos() as f64 / pdus
    });
    for ((command, tshark, target), ours) in commands.into_iter().zip(nanos) {
        let times = optional(tshark.map(|tshark| Target::AtLeast(target).judge(tshark / ours)));
        let label = format!("`{}`, {name}", command.trim_end_matches(" -o -"));
        table::row(&label, &[number(ours), optional(tshark.map(number)), times]);
    }
}
