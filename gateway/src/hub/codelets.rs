//! The hub's codelets, whose start and end depend on the rest of it.

use simfed_federation::codelets::{Codelets, Settings};
use simfed_federation::resources::Resources;
use simfed_federation::time::Time;
use simfed_federation::world::World;

use super::Hub;
use crate::config::Config;

/// Enough steps to stop a million codelets.
const LONGEST_END: usize = 1 << 20;

pub(super) fn join(world: &mut World, resources: &mut Resources, config: &Config) -> Codelets {
    let (key, trusted) = (config.rights.key.clone(), config.rights.trusted.clone());
    Codelets::new(world, resources, Settings { key, trusted, ..config.scripts.clone() })
}

impl Hub {
    /// Codelets begin once the node has the federation's objects, so that it makes none of those again.
    pub(super) fn codelets_deadline(&self) -> Time {
        if !self.codelets.has_begun() && self.is_ready() { Time::ZERO } else { self.codelets.next_deadline() }
    }

    pub(super) fn tend_codelets(&mut self, now: Time) {
        if !self.codelets.has_begun() && self.is_ready() {
            self.codelets.begin(&mut self.world, now);
        }
        self.codelets.on_time(&mut self.world, &mut self.resources, now);
    }

    /// Has every codelet save its state and stop, and waits for that.
    pub fn end_codelets(&mut self, now: Time) {
        self.codelets.end();
        for _ in 0..LONGEST_END {
            if !self.codelets.is_running() {
                return;
            }
            self.codelets.on_time(&mut self.world, &mut self.resources, now);
            self.end_turn(now);
        }
    }
}
