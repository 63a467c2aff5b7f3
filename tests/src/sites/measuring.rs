//! What a link costs, and how wrong it leaves the far site. Neither depends on the machine.

use std::collections::VecDeque;
use std::path::Path;
use std::time::Duration;

use glam::DVec3;
use simfed_captures::synthetic::{Exercise, Scenario};
use simfed_federation::motion::Kinematics;
use simfed_federation::time::Time;
use simfed_federation::world::{DisKey, World};
use simfed_pdus::dis::frames;

use super::{NETWORK, Wan, linked};

/// Before this the entities are being announced, which a long exercise does not feel.
const WARM_UP: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    pub seconds: f64,
    /// The bytes of the PDUs, without UDP and IP.
    pub dis_bytes: usize,
    /// The bytes of the link in that direction: its messages alone, and with Zenoh, TLS, TCP and IP.
    pub message_bytes: usize,
    pub wire_bytes: usize,
    /// The far gateway's greatest distance from a position that was reported, in metres: at that very time, and once
    /// the link's delay and a batch have passed.
    pub worst_at_once: f64,
    pub worst_after_delay: f64,
    pub mean_at_once: f64,
}

impl Cost {
    /// How many times fewer bytes the link has with all its headers than the PDUs have without theirs.
    pub fn saving(&self) -> f64 {
        self.dis_bytes as f64 / self.wire_bytes as f64
    }
}

/// The datagrams of a synthetic exercise, each with its time from the start.
pub fn synthetic(entities: u32, rate: Option<f64>, seconds: u64) -> impl Iterator<Item = (Duration, Vec<u8>)> {
    let mut exercise = Exercise::new(Scenario { entities, rate, ..Scenario::default() }).expect("a valid scenario");
    let end = Time::ZERO + Duration::from_secs(seconds);
    std::iter::from_fn(move || exercise.poll(end).map(|(time, datagram)| (time.since(Time::ZERO), datagram.to_vec())))
}

/// The same for a capture.
pub fn captured(path: &Path) -> impl Iterator<Item = (Duration, Vec<u8>)> + use<> {
    let datagrams = crate::datagrams_in(path);
    let start = datagrams.first().map_or(Time::ZERO, |(time, _)| *time);
    datagrams.into_iter().map(move |(time, payload)| (time.since(start), payload))
}

fn error(world: &World, (time, key, position): (Time, DisKey, DVec3)) -> Option<f64> {
    let object = world.entity(key)?;
    let motion = Kinematics::from(object.entity_state()?);
    Some(motion.position_after(time.seconds_since(object.valid_at())).distance(position))
}

/// Plays DIS traffic at one of two sites, whose `[sites]` has these further lines.
pub fn measure_link(traffic: impl Iterator<Item = (Duration, Vec<u8>)>, lines: &str, delay: Duration) -> Cost {
    let mut wan = Wan::new(1);
    wan.delay = delay;
    let (near, far) = (wan.start(0, &(linked("near", lines) + NETWORK)), wan.start(1, &linked("far", "")));
    wan.run(2.0);
    let lag = delay + wan.nodes[near].hub.sites.as_ref().expect("it is linked").settings().batch;
    let (start, before) = (wan.now, (wan.nodes[near].message_bytes, wan.nodes[near].wire_bytes));
    let (mut cost, mut samples, mut count) = (Cost::default(), VecDeque::<(Time, DisKey, DVec3)>::new(), 0);
    for (time, datagram) in traffic {
        while let Some(sample) = samples.pop_front_if(|(at, ..)| *at + lag <= start + time) {
            wan.run_until(sample.0 + lag);
            cost.worst_after_delay = cost.worst_after_delay.max(error(wan.world(far), sample).unwrap_or(0.0));
        }
        wan.run_until(start + time);
        wan.hear(near, &datagram);
        cost.dis_bytes += datagram.len();
        cost.seconds = time.as_secs_f64();
        for state in frames(&datagram).flatten().filter_map(|pdu| pdu.entity_state()).filter(|_| time > WARM_UP) {
            let key = DisKey { exercise: state.pdu().exercise(), entity: state.entity_id() };
            let Some(object) = wan.world(near).entity(key) else { continue };
            let sample = (object.valid_at(), key, state.location().into());
            samples.push_back(sample);
            if let Some(error) = error(wan.world(far), sample) {
                (cost.worst_at_once, cost.mean_at_once) = (cost.worst_at_once.max(error), cost.mean_at_once + error);
                count += 1;
            }
        }
    }
    wan.run(0.1);
    let (message_bytes, wire_bytes) = (wan.nodes[near].message_bytes - before.0, wan.nodes[near].wire_bytes - before.1);
    Cost { message_bytes, wire_bytes, mean_at_once: cost.mean_at_once / f64::from(count.max(1)), ..cost }
}
