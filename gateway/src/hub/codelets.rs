//! The hub's codelets, whose start and end depend on the rest of it.

use simfed_federation::codelets::{Codelets, Settings};
use simfed_federation::resources::Resources;
use simfed_federation::time::Time;
use simfed_federation::world::World;

use super::Hub;
use crate::config::Config;

/// Enough steps to stop a million codelets.
const LONGEST_END: usize = 1 << 20;

fn settings(config: &Config) -> Settings {
    Settings { key: config.rights.key.clone(), trusted: config.rights.trusted.clone(), ..config.scripts.clone() }
}

pub(super) fn join(world: &mut World, resources: &mut Resources, config: &Config) -> Codelets {
    Codelets::new(world, resources, settings(config))
}

impl Hub {
    /// Applies a new `[scripts]` table, and a new list of trusted users.
    pub fn configure_codelets(&mut self, config: &Config, now: Time) {
        self.codelets.configure(&mut self.world, &mut self.resources, settings(config), now);
    }

    /// Codelets begin once the node has the federation's objects, so that it makes none of those again.
    pub(super) fn codelets_deadline(&self) -> Time {
        if !self.codelets.has_begun() && self.is_ready() { Time::ZERO } else { self.codelets.next_deadline() }
    }

    pub(super) fn tend_codelets(&mut self, now: Time) {
        if !self.codelets.has_begun() && self.is_ready() {
            self.codelets.begin(&self.world);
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
