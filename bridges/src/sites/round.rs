//! Looking at every object every so often, a few at a time.

use std::ops::Range;
use std::time::Duration;

use simfed_federation::time::Time;
use simfed_federation::world::World;

/// How long a round takes, unless that would mean more slots a second than this.
const PERIOD: Duration = Duration::from_secs(1);
const FASTEST: f64 = 20_000.0;

#[derive(Debug, Default)]
pub(super) struct Round {
    /// The next slot, with the part of one that has been earned.
    at: f64,
    looked_at: Option<Time>,
}

impl Round {
    /// The slots to look at now, which are at least `least` unless the round ends.
    pub fn next(&mut self, world: &World, least: usize, now: Time) -> Range<usize> {
        let passed = self.looked_at.replace(now).map_or(Duration::ZERO, |last| now.since(last).min(PERIOD));
        let pace = (world.slots() as f64 / PERIOD.as_secs_f64()).min(FASTEST);
        let (start, end) = (self.at, self.at + (pace * passed.as_secs_f64()).max(least as f64));
        self.at = if end as usize >= world.slots() { 0.0 } else { end };
        start as usize..end as usize
    }
}
