//! Ten thousand codelets at 10 Hz, in a real gateway that is kept to one core.

use std::fmt::Write;
use std::time::{Duration, Instant};

use simfed_tests::{Gateway, bridge, eventually, group};

use crate::machine;
use crate::table::{self, Target, number};

const CODELETS: usize = if cfg!(debug_assertions) { 200 } else { 10_000 };
const HERTZ: f64 = 10.0;
const MEASURED: Duration = Duration::from_secs(10);

/// What each does, the class of its host, and its script.
const CASES: [(&str, &str, &str); 3] = [
    ("Counts in its saved state", "Node", "state.n = 0 every(0.1, function() state.n += 1 end)"),
    (
        "Steers an aircraft round a circle, which DIS sees",
        "Aircraft",
        "host:move({ latitude = args.n % 100 / 10, longitude = args.n // 100 / 10, height = 3000, speed = 100 })
        every(0.1, function(seconds) host:move({ heading = host:pose().heading + seconds }) end)",
    ),
    (
        "Sends an event to its own host, and hears it",
        "Node",
        "on('tick', function() end) every(0.2, function() send('tick', nil, host) end)",
    ),
];

pub fn run() {
    let columns = ["Each codelet", "Share of the calls made", "Cores", "µs a call", "Seconds to start", "kB a codelet"];
    table::heading(&format!("{CODELETS} codelets at {HERTZ} calls a second each, on one core"), &columns);
    CASES.into_iter().for_each(|(label, class, script)| table::row(label, &measure(class, script)));
    table::end();
}

fn measure(class: &str, script: &str) -> Vec<String> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("it.luau"), script).unwrap();
    let mut config = format!("{}[scripts]\nfolder = '{}'\n", bridge("range", group(), ""), folder.path().display());
    for n in 0..CODELETS {
        writeln!(
            config,
            "[[scripts.codelets]]\nscript = 'it.luau'\nhost = 'host {n}'\nclass = '{class}'\narguments.n = {n}"
        )
        .unwrap();
    }
    simfed_tests::program();
    let launched = Instant::now();
    let gateway = machine::on_core(0, || Gateway::start(&config));
    let running = || gateway.metric("simfed_codelets", &["status=\"running\""]) as usize;
    eventually("the codelets to start", || (running() == CODELETS).then_some(()));
    let to_start = launched.elapsed();
    std::thread::sleep(Duration::from_secs(2));

    let process = gateway.process.id();
    let sample = || (gateway.metric("simfed_codelet_calls_total", &[]), machine::cpu_time(process), Instant::now());
    let before = sample();
    std::thread::sleep(MEASURED);
    let after = sample();
    assert_eq!(running(), CODELETS);
    let (calls, cpu, seconds) =
        (after.0 - before.0, (after.1 - before.1).as_secs_f64(), (after.2 - before.2).as_secs_f64());
    vec![
        Target::AtLeast(0.98).judge(calls / (CODELETS as f64 * HERTZ * seconds)),
        Target::AtMost(1.0).judge(cpu / seconds),
        number(cpu / calls * 1e6),
        number(to_start.as_secs_f64()),
        number(machine::peak_megabytes(process) * 1e3 / CODELETS as f64),
    ]
}
