//! Links with no `budget`, which must find out what their connection carries.

use std::time::Duration;

use simfed_bridges::sites::Dropped;
use simfed_pdus::dis::{Body, Force, PduType, Signal};

use crate::rig::*;

fn pair(speed: f64, delay_ms: u64) -> (Wan, usize, usize) {
    let mut wan = Wan::new(1);
    (wan.speed, wan.delay) = (speed, Duration::from_millis(delay_ms));
    let [near, far] = [(0, "north"), (1, "south")].map(|(site, name)| wan.start(site, &(linked(name, "") + NETWORK)));
    wan.run(4.0);
    (wan, near, far)
}

/// Moves tanks to anywhere, which takes about 15 bytes of a stream for each.
fn scatter(wan: &mut Wan, node: usize, tanks: u16) {
    for number in 1..=tanks {
        let east = wan.random.f64() * 1000.0;
        wan.hear(node, &tank(number, Force::FRIENDLY, east, wan.now));
    }
}

fn speak(wan: &mut Wan, node: usize, bytes: usize) {
    let data = std::iter::repeat_with(|| wan.random.u8(..)).take(bytes).collect();
    wan.hear(node, &encoded(Body::Signal(Signal { data, ..Default::default() }), wan.now));
}

/// Fires a shot after each of 300 steps of 0.1 s, and returns the longest delay among the last 200.
fn worst_delay(wan: &mut Wan, near: usize, far: usize, mut step: impl FnMut(&mut Wan)) -> f64 {
    let mut fired_at = Vec::new();
    for number in 1..=300 {
        step(wan);
        wan.hear(near, &shot(number, 1, 2, wan.now));
        fired_at.push(wan.now);
        wan.run(0.1);
    }
    wan.run(10.0);
    assert!(shots(wan, far).into_iter().eq(1..=300), "{:?}", wan.link(near, "south"));
    assert_eq!(wan.link(near, "south").unwrap().counters.sessions, 1);
    let arrivals = wan.nodes[far].sent.iter().filter(|(_, it)| it[2] == PduType::FIRE.0);
    arrivals.zip(fired_at).skip(100).map(|((arrived, _), fired)| arrived.seconds_since(fired)).fold(0.0, f64::max)
}

#[test]
fn events_do_not_queue_behind_state_on_a_slow_link() {
    for (speed, tanks, limit) in [(8e3, 150, 3.0), (16e3, 400, 2.5)] {
        let (mut wan, near, far) = pair(speed, 20);
        let delay = worst_delay(&mut wan, near, far, |wan| scatter(wan, near, tanks));
        let counters = wan.link(near, "south").unwrap().counters;
        println!("{speed} B/s: {delay} s, {counters:?}");
        assert!(delay < limit && counters.dropped(Dropped::Merged) > 0, "{delay} s at {speed}");
        assert!(wan.nodes[near].wire_bytes as f64 > 0.85 * 30.0 * speed, "the link is kept busy");
        assert_identical(&wan, "");
    }
}

#[test]
fn voice_that_a_slow_link_has_no_room_for_is_dropped_and_not_queued() {
    let (mut wan, near, far) = pair(16e3, 20);
    let delay = worst_delay(&mut wan, near, far, |wan| (0..4).for_each(|_| speak(wan, near, 800)));
    println!("{delay} s");
    assert!(delay < 2.5, "{delay} s");
    let voice = wan.nodes[far].sent.iter().filter(|(_, it)| it[2] == PduType::SIGNAL.0).count() as u64;
    assert!(voice > 400 && voice + wan.link(near, "south").unwrap().counters.dropped(Dropped::Backlog) == 1200);
}

#[test]
fn a_fast_link_takes_bursts_whole_however_far_it_goes() {
    for delay_ms in [5, 300] {
        let (mut wan, near, far) = pair(1e7, delay_ms);
        for _ in 0..4 {
            for _ in 0..3 {
                scatter(&mut wan, near, 1000);
                wan.run(0.001);
            }
            wan.run(4.0);
        }
        assert_eq!(wan.nodes[far].sent.len(), 12_000, "{delay_ms} ms");
    }
}
