//! What must hold for any input to each parser. The fuzzers in the folder above call these checks, and so does the
//! test that replays what they have found. `docs/testing.md` says how to run both.

mod capture;
mod dis;
mod filter;
mod fom;
mod hla;
mod json;
mod names;
mod native;
mod node;
#[path = "linked/samples/mod.rs"]
#[expect(dead_code, reason = "the codec's tests use the rest")]
mod samples;
mod sites;
mod steps;
mod stored;
mod values;

use std::time::Duration;

use cpu_time::ThreadTime;

/// A parser with its checks.
#[derive(Debug)]
pub struct Target {
    pub name: &'static str,
    /// Inputs to start from, all of our own making.
    pub seeds: fn() -> Vec<Vec<u8>>,
    check: fn(&[u8]) -> usize,
    /// The most memory at any moment: so many bytes, and so many more for each of the input.
    memory: (u64, u64),
}

pub const TARGETS: &[Target] = &[
    Target { name: "capture", seeds: capture::seeds, check: capture::check, memory: (32 << 20, 1024) },
    Target { name: "dis", seeds: dis::seeds, check: dis::check, memory: (64 << 10, 512) },
    Target { name: "filter", seeds: filter::seeds, check: filter::check, memory: (1 << 20, 512) },
    Target { name: "fom", seeds: fom::seeds, check: fom::check, memory: (48 << 20, 1024) },
    Target { name: "hla", seeds: hla::seeds, check: hla::check, memory: (16 << 20, 4096) },
    Target { name: "json", seeds: json::seeds, check: json::check, memory: (4 << 20, 1024) },
    Target { name: "names", seeds: names::seeds, check: names::check, memory: (48 << 20, 512) },
    Target { name: "native", seeds: native::seeds, check: native::check, memory: (8 << 20, 1024) },
    Target { name: "sites", seeds: sites::seeds, check: sites::check, memory: (12 << 20, 4096) },
    Target { name: "stored", seeds: stored::seeds, check: stored::check, memory: (32 << 20, 1024) },
    Target { name: "values", seeds: values::seeds, check: values::check, memory: (1 << 20, 2048) },
];

impl Target {
    pub fn named(name: &str) -> &'static Self {
        TARGETS.iter().find(|target| target.name == name).unwrap_or_else(|| panic!("no target is named {name}"))
    }

    /// Panics on a fault. Otherwise it says how many of the input's PDUs, calls or values got all the way through.
    pub fn run(&self, input: &[u8]) -> usize {
        let (mut accepted, most) = (0, self.memory.0 + self.memory.1 * input.len() as u64);
        let mut peak = || allocation_counter::measure(|| accepted = (self.check)(input)).bytes_max;
        // The first run may have filled a table that the program keeps for good.
        if peak() > most {
            let peak = peak();
            assert!(peak <= most, "{} bytes took {peak} bytes of memory", input.len());
        }
        accepted
    }

    /// The same in so much CPU time, and 0.1 ms for each byte. Unlike libFuzzer's timeout, that holds on a busy machine.
    pub fn run_within(&self, time: Duration, input: &[u8]) {
        let start = ThreadTime::now();
        self.run(input);
        let taken = start.elapsed();
        assert!(taken < time + Duration::from_micros(100) * input.len() as u32, "{} bytes took {taken:?}", input.len());
    }
}

/// A message for people must not be able to steer a terminal or to flood a log.
#[track_caller]
fn check_message(error: &impl std::fmt::Display) {
    let message = error.to_string();
    assert!((1..8192).contains(&message.len()) && !message.contains(char::is_control), "{message:?}");
}

#[cfg(test)]
mod tests {
    use super::*;

    fn greedy() -> Target {
        let check = |input: &[u8]| std::hint::black_box(input.repeat(input.len())).len();
        Target { name: "greedy", seeds: Vec::new, check, memory: (100, 10) }
    }

    #[test]
    #[should_panic(expected = "20 bytes took 400 bytes of memory")]
    fn memory_out_of_proportion_is_a_fault() {
        assert_eq!(greedy().run(&[0; 10]), 100);
        greedy().run(&[0; 20]);
    }

    #[test]
    #[should_panic(expected = "1 bytes took")]
    fn time_out_of_proportion_is_a_fault() {
        let check = |_: &[u8]| {
            let start = ThreadTime::now();
            (0..usize::MAX).take_while(|_| start.elapsed() < Duration::from_millis(2)).count()
        };
        Target { check, ..greedy() }.run_within(Duration::from_millis(1), &[0]);
    }

    #[test]
    #[should_panic(expected = "[2J")]
    fn a_message_with_a_control_character_is_a_fault() {
        check_message(&"\x1b[2J");
    }
}
