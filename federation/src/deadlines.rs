//! One deadline per object, cheap to move on every update.

use std::time::Duration;

use crate::tables::BySlot;
use crate::time::Time;

/// Deadlines are summarised in blocks, so that finding the due ones skips most of the table.
const BLOCK: usize = 64;
/// Deadlines this close together are served in one pass.
const GRAIN: Duration = Duration::from_millis(10);
/// More than this wait for the next pass, so that a mass timeout does not hold up forwarding.
const MOST_PER_PASS: usize = 1024;

/// A deadline for each [slot](crate::world::Object::slot). Unlike a heap it never holds more than one per slot.
#[derive(Debug)]
pub struct Deadlines {
    times: BySlot<Time>,
    /// No deadline of the block is earlier.
    block_floors: Vec<Time>,
    floor: Time,
    not_before: Time,
}

impl Default for Deadlines {
    fn default() -> Self {
        Self { times: BySlot::default(), block_floors: Vec::new(), floor: Time::NEVER, not_before: Time::ZERO }
    }
}

impl Deadlines {
    #[inline]
    pub fn set(&mut self, slot: usize, time: Time) {
        if slot / BLOCK >= self.block_floors.len() {
            self.block_floors.resize(slot / BLOCK + 1, Time::NEVER);
        }
        *self.times.entry(slot, || Time::NEVER) = time;
        let block_floor = &mut self.block_floors[slot / BLOCK];
        *block_floor = time.min(*block_floor);
        self.floor = time.min(self.floor);
    }

    /// Brings a slot's deadline into the cache.
    #[inline]
    pub fn prefetch(&self, slot: usize) {
        self.times.get(slot).inspect(|time| crate::cache::prefetch(*time));
    }

    pub fn clear(&mut self, slot: usize) {
        if let Some(time) = self.times.get_mut(slot) {
            *time = Time::NEVER;
        }
    }

    /// When to call [`Self::take_due`]. It may then find that the deadline has been put off.
    #[inline]
    pub fn next(&self) -> Time {
        self.floor.max(self.not_before)
    }

    /// Clears the deadlines that have come, and returns their slots.
    pub fn take_due(&mut self, now: Time) -> Vec<usize> {
        let mut due = Vec::new();
        if now < self.next() {
            return due;
        }
        self.floor = Time::NEVER;
        for (block, floor) in self.block_floors.iter_mut().enumerate() {
            if *floor <= now && due.len() < MOST_PER_PASS {
                *floor = Time::NEVER;
                for slot in block * BLOCK..(block + 1) * BLOCK {
                    let Some(time) = self.times.get_mut(slot) else { break };
                    if *time <= now {
                        due.push(slot);
                        *time = Time::NEVER;
                    }
                    *floor = (*floor).min(*time);
                }
            }
            self.floor = self.floor.min(*floor);
        }
        self.not_before = if self.floor <= now { now } else { now + GRAIN };
        due
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_deadline_comes_once_and_within_the_grain() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut deadlines = Deadlines::default();
        let mut expected = vec![Time::NEVER; 5000];
        for _ in 0..20_000 {
            let slot = random.usize(..expected.len());
            // Most fall on one instant, which takes several passes.
            expected[slot] = Time::ZERO + Duration::from_millis(random.u64(..3000).min(900));
            deadlines.set(slot, expected[slot]);
        }
        while deadlines.next() != Time::NEVER {
            let now = deadlines.next();
            let due = deadlines.take_due(now);
            assert!(due.len() < MOST_PER_PASS + BLOCK);
            for slot in due {
                assert!(expected[slot] <= now && now <= expected[slot] + GRAIN);
                expected[slot] = Time::NEVER;
            }
        }
        assert!(expected.iter().all(|&time| time == Time::NEVER));
    }
}
