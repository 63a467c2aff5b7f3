//! The hub as its site's link to other sites.

use simfed_bridges::sites::{Settings, Sites};
use simfed_federation::replication::Replica;
use simfed_federation::time::Time;
use simfed_federation::world::World;

use super::Hub;

impl Hub {
    /// Starts linking to other sites, or changes how. Whoever drives the hub then moves the links' messages.
    pub fn link_sites(&mut self, settings: Settings, now: Time) {
        match &mut self.sites {
            Some(sites) => sites.reconfigure(settings),
            None => self.sites = Some(Sites::new(&mut self.world, settings, now).into()),
        }
    }

    /// Takes a message from another site.
    pub fn receive_from_site(&mut self, message: &[u8], now: Time) {
        let source = self.with_sites(|sites, world, replica| sites.receive(world, replica, message, now));
        if let Some(source) = source.flatten() {
            self.dis.expect_from(source);
        }
        self.end_turn(now);
    }

    /// Tells the other sites that this gateway speaks for its own no more.
    pub fn leave_sites(&mut self, now: Time) {
        self.with_sites(|sites, world, replica| sites.leave(world, replica, now));
        self.end_turn(now);
    }

    pub(super) fn with_sites<T>(
        &mut self,
        work: impl FnOnce(&mut Sites, &mut World, Option<&mut Replica>) -> T,
    ) -> Option<T> {
        let replica = self.federation.as_mut().map(|federation| &mut federation.replica);
        Some(work(self.sites.as_mut()?, &mut self.world, replica))
    }
}
