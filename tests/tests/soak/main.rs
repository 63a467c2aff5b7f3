//! A gateway with every bridge on, under entities that come and go and faults that repeat. `docs/testing.md` has the method.
#![cfg(target_os = "linux")]

mod consumers;
mod disk;
mod faults;
mod rig;
mod run;
mod traffic;
mod verdict;

use std::time::Duration;

fn setting(name: &str, default: u32) -> u32 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

#[test]
#[ignore = "needs root, unshare, iproute2 and libfaketime"]
fn memory_stays_flat_healthy_paths_lose_nothing_and_every_pdu_is_accounted_for() {
    let length = Duration::from_secs(setting("SIMFED_SOAK_SECONDS", 48).into());
    let plan = traffic::Plan::new(setting("SIMFED_SOAK_ENTITIES", 1000), length);
    let mut run = run::Run::start(plan);
    let simulators = std::thread::spawn(move || plan.play(rig::RANGE));
    faults::inflict(&mut run, length);
    while !simulators.is_finished() {
        run.tick();
    }
    let failures = verdict::judge(run, &simulators.join().unwrap(), length);
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
