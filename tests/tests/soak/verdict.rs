//! The table of results, and the claims that it must bear out.

use std::fmt::Debug;
use std::time::Duration;

use serde_json::Value;
use simfed_tests::{Gateway, eventually, metric_in};

use crate::consumers::Consumer;
use crate::rig::{Rig, is_ready, store_table};
use crate::run::{Footprint, Run};
use crate::traffic::Sent;

const GATEWAYS: [&str; 3] = ["gateway", "peer", "far site"];
const CONSUMERS: [&str; 5] = ["second network", "native peer", "far site", "HLA federate", "WebSocket client"];
const LOSSES: [&str; 8] = [
    "pdus_dropped",
    "federation_rejected",
    "federation_unsent",
    "federation_gaps",
    "federation_updates_merged",
    "site_dropped",
    "hla_endings",
    "websocket_events_dropped",
];
/// Threads and files that may come and go: those of Zenoh's pools, and a request's socket.
const SPARE: f64 = 6.0;

struct Verdict(Vec<String>);

impl Verdict {
    fn equal<T: Debug + PartialEq>(&mut self, what: &str, found: T, expected: T) {
        self.0.extend((found != expected).then(|| format!("{what}: {found:?}, and not {expected:?}")));
    }

    fn at_most(&mut self, what: &str, found: f64, most: f64) {
        self.0.extend((found > most).then(|| format!("{what}: {found:.0}, which is over {most:.0}")));
    }
}

/// Prints the table, and returns what does not hold.
pub fn judge(mut run: Run, sent: &Sent, length: Duration) -> Vec<String> {
    let is_empty = |gateway: &Gateway| gateway.metric("simfed_entities", &[]) == 0.0;
    run.wait_for("the last entities to time out", |run| run.rig.gateways().into_iter().all(is_empty));
    run.wait_for("the last removals", |run| run.federates.iter().all(|it| it.tally().removals >= sent.aircraft));
    let mut verdict = Verdict(std::mem::take(&mut run.failures));
    footprints(&run, length, &mut verdict);
    healthy_paths(&run, sent, &mut verdict);
    accounts(&run, sent, &mut verdict);
    files(run, &mut verdict);
    verdict.0
}

fn footprints(run: &Run, length: Duration, verdict: &mut Verdict) {
    let peak = |gateway: usize, from: Duration, to: Duration| {
        let samples = run.footprints.iter().filter(|(time, _)| (from..to).contains(time)).map(|(_, all)| all[gateway]);
        samples.fold(Footprint::default(), |most, it| Footprint {
            megabytes: most.megabytes.max(it.megabytes),
            threads: most.threads.max(it.threads),
            files: most.files.max(it.files),
        })
    };
    println!("\nPeak MB, threads, files{}", GATEWAYS.map(|name| format!("{name:>20}")).concat());
    for tenth in 1..=10 {
        let peaks = [0, 1, 2].map(|gateway| peak(gateway, length * (tenth - 1) / 10, length * tenth / 10));
        let cells = peaks.map(|it| format!("{:>12.1}{:>4}{:>4}", it.megabytes, it.threads, it.files));
        println!("{:<23}{}", format!("to {} s", (length * tenth / 10).as_secs()), cells.concat());
    }
    // The first quarter is for tables with a bound to reach it.
    for (gateway, name) in GATEWAYS.into_iter().enumerate() {
        let (early, late) = (peak(gateway, length / 4, length / 2), peak(gateway, length * 3 / 4, length));
        verdict.at_most(&format!("{name}'s MB in the last quarter"), late.megabytes, early.megabytes * 1.05 + 4.0);
        verdict.at_most(&format!("{name}'s threads in the last quarter"), late.threads, early.threads + SPARE);
        verdict.at_most(&format!("{name}'s files in the last quarter"), late.files, early.files + SPARE);
    }
}

fn healthy_paths(run: &Run, sent: &Sent, verdict: &mut Verdict) {
    let row = |name: &str, cells: &[u64]| {
        println!("{name:<23}{}", cells.iter().map(|it| format!("{it:>12}")).collect::<String>())
    };
    println!(
        "\n{:<23}{}",
        "",
        ["States", "Shots", "Faults", "Arrivals", "Removals"].map(|it| format!("{it:>12}")).concat()
    );
    row("sent", &[sent.states, sent.shots, 0, sent.entities]);
    row("sent, of aircraft", &[sent.aircraft_states, 0, 0, sent.aircraft]);
    let tallies = run.networks.iter().chain(&run.federates).map(Consumer::tally);
    for (index, (name, got)) in CONSUMERS.into_iter().zip(tallies).enumerate() {
        verdict.equal(&format!("{name}'s shots and faults"), (got.shots, got.faults), (sent.shots, 0));
        if index < run.networks.len() {
            row(name, &[got.states, got.shots, got.faults]);
            verdict.equal(&format!("{name}'s states"), got.states, sent.states);
        } else {
            row(name, &[got.states, got.shots, got.faults, got.arrivals, got.removals]);
            verdict.equal(&format!("{name}'s arrivals and removals"), [got.arrivals, got.removals], [sent.aircraft; 2]);
        }
    }
    // A WebSocket client is promised only the newest state.
    verdict.equal("HLA federate's states", run.federates[0].tally().states, sent.aircraft_states);

    let gateway = run.rig.gateway();
    let id = gateway.json("/api/codelets")["codelets"][0]["id"].take();
    let codelet = gateway.json(&format!("/api/objects/{}", id.as_str().unwrap()));
    let state: Value = serde_json::from_str(codelet["attributes"]["State"].as_str().unwrap()).unwrap();
    let shots = state["shots"].as_f64().unwrap() as u64;
    row("codelet", &[0, shots]);
    verdict.equal("codelet's shots", shots, sent.shots);

    let field = run.field.tally();
    row("field, which is cut off", &[field.states, field.shots]);
    for (name, gateway) in GATEWAYS.into_iter().zip(run.rig.gateways()) {
        let objects = gateway.metric("simfed_objects", &[]) as usize;
        verdict.equal(&format!("{name}'s objects besides the codelet and its host"), objects, run.landmarks.len() + 2);
    }
}

fn accounts(run: &Run, sent: &Sent, verdict: &mut Verdict) {
    let pages = run.rig.gateways().map(|gateway| gateway.get("/metrics").1);
    let count = |name: &str, bridge: &str, label: &str| {
        metric_in(&pages[0], &format!("simfed_pdus_{name}_total"), &[&format!("bridge=\"{bridge}\""), label]) as u64
    };
    println!("\n{:<23}{:>12}{:>12}{:>12}", "PDUs", "Received", "Sent", "Dropped");
    for bridge in ["range", "scoring", "field"] {
        let cells = ["received", "sent", "dropped"].map(|name| format!("{:>12}", count(name, bridge, "")));
        println!("{bridge:<23}{}", cells.concat());
    }
    println!();
    for (name, page) in GATEWAYS.into_iter().zip(&pages) {
        let series = page.lines().filter_map(|line| line.strip_prefix("simfed_")).filter(|line| !line.ends_with(" 0"));
        series.filter(|line| LOSSES.iter().any(|it| line.starts_with(it))).for_each(|line| println!("{name}: {line}"));
    }

    let (wanted, scoring) = (sent.states + sent.shots, run.networks[0].tally());
    verdict.equal("PDUs received on range", count("received", "range", ""), wanted + sent.strays);
    verdict.equal("PDUs of another exercise", count("dropped", "range", "exercise"), sent.strays);
    verdict.equal("malformed datagrams", count("dropped", "range", "malformed"), sent.scraps);
    let dropped = |bridge| count("dropped", bridge, "") - count("dropped", bridge, "echo");
    verdict.equal("drops on range and scoring", ["range", "scoring"].map(dropped), [sent.strays + sent.scraps, 0]);
    verdict.equal("PDUs sent on scoring", count("sent", "scoring", ""), scoring.pdus);
    verdict.equal("PDUs received from the field", count("received", "field", ""), scoring.comments);
    let refused = count("dropped", "field", "send_error") + count("dropped", "field", "queue_full");
    verdict.equal("PDUs sent to the field or refused", count("sent", "field", "") + refused, wanted);
}

/// Stops the gateway, and reads what it has left on the disk.
fn files(run: Run, verdict: &mut Verdict) {
    let Run { rig: Rig { main, peer, mut disk, .. }, federates, clock_offsets, landmarks, .. } = run;
    drop((peer, federates));
    eventually("the federation to fall silent", || (main.gateway.metric("simfed_federates", &[]) == 0.0).then_some(()));
    let names = ["datagrams_received", "federation_datagrams_received", "recorded_datagrams", "unrecorded_datagrams"];
    let [dis, native, recorded, unrecorded] =
        names.map(|name| main.gateway.metric(&format!("simfed_{name}_total"), &[]) as u64);
    let (status, log, _) = main.gateway.stop("INT");
    disk.sweep(0);
    println!(
        "\nDatagrams heard {}, recorded {recorded}, unrecorded {unrecorded}, in the files {}",
        dis + native,
        disk.datagrams
    );
    println!("Wall clock steps seen {}", disk.clock_offsets.len().saturating_sub(1));
    verdict.equal("datagrams recorded or counted as not", recorded + unrecorded, dis + native);
    verdict.equal("datagrams in the files, and torn files", (disk.datagrams, disk.torn_files), (recorded, 0));
    verdict.equal("hours that the gateway's clock was ahead", &disk.clock_offsets, &clock_offsets);
    verdict.equal("exit status after a recording with gaps", status.code(), Some(2));

    let restarted = Gateway::start(&store_table(&disk));
    eventually("the store to be read", || is_ready(&restarted).then_some(()));
    let stored = landmarks.iter().filter(|name| restarted.get(&format!("/api/objects/{name}")).0 == 200);
    verdict.equal("stored objects that were made while the disk was full", stored.count(), landmarks.len());
    if !verdict.0.is_empty() {
        println!("\nThe gateway's log:\n{log}");
    }
}
