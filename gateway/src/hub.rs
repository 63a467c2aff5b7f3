//! The gateway without sockets or a clock: one world and its bridges.

mod codelets;
mod federation;
mod hla;
mod sites;
mod store;

use simfed_bridges::dis::check::Checker;
use simfed_bridges::dis::{Arrival, Networks};
use simfed_bridges::json::JsonBridge;
use simfed_bridges::sites::Sites;
use simfed_federation::codelets::Codelets;
use simfed_federation::resources::Resources;
use simfed_federation::store::Store;
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, World};

pub use self::federation::Federation;
pub use self::hla::{Hla, ReadCall};
use crate::config::Config;

/// Federates that answer each other's answers for longer than this within one turn are cut short.
const MOST_READINGS: usize = 64;

/// A world and the bridges that serve it. The running gateway, `simfed check` and [`Playback`](crate::Playback) all
/// drive one of these.
#[derive(Debug)]
pub struct Hub {
    pub world: World,
    pub dis: Networks,
    pub resources: Resources,
    pub codelets: Codelets,
    pub json: JsonBridge,
    pub federation: Option<Federation>,
    pub hla: Option<Box<Hla>>,
    pub sites: Option<Box<Sites>>,
    pub store: Option<Box<Store>>,
}

impl Hub {
    pub fn new(config: &Config, node: NodeId) -> Self {
        let mut world = World::with_limits(node, config.limits);
        world.set_timeouts(config.timeouts);
        if !config.foms.is_empty() {
            world.merge_modules(config.foms.iter().cloned()).expect("the configuration has merged them once");
        }
        let bridges = config.dis.iter().map(|bridge| bridge.settings.clone());
        let dis = Networks::new(&mut world, bridges, Checker::new(config.names.clone()));
        let hla = config.hla.as_ref().map(|hla| Hla::new(&mut world, &config.name, hla).into());
        let mut resources = Resources::new(&mut world, Resources::ROOM);
        let mut codelets = codelets::join(&mut world, &mut resources, config);
        let json = JsonBridge::new(&mut world, config.rights.key.clone());
        codelets.add_partner(json.editor.member());
        Self { world, dis, resources, codelets, json, hla, federation: None, sites: None, store: None }
    }

    /// Takes a datagram from a DIS network, and says whether it left anything in an outbox.
    #[inline]
    pub fn receive_dis(&mut self, bridge: usize, arrival: Arrival<'_>) -> bool {
        self.dis.receive(&mut self.world, bridge, arrival);
        self.end_turn(arrival.time)
    }

    /// The same for a datagram to one of this host's own addresses, which no other gateway has heard.
    pub fn receive_addressed_dis(&mut self, bridge: usize, arrival: Arrival<'_>) -> bool {
        self.dis.receive_addressed(&mut self.world, bridge, arrival);
        self.end_turn(arrival.time)
    }

    /// When [`Self::on_time`] next has something to do.
    pub fn next_deadline(&self) -> Time {
        let federation = self.federation.as_ref().map_or(Time::NEVER, |it| it.replica.next_deadline());
        let hla = self.hla.as_ref().map_or(Time::NEVER, |hla| hla.next_deadline());
        self.dis
            .next_deadline()
            .min(self.world.next_deadline())
            .min(federation)
            .min(hla)
            .min(self.sites.as_ref().map_or(Time::NEVER, |sites| sites.next_deadline()))
            .min(self.store.as_ref().map_or(Time::NEVER, |store| store.next_deadline()))
            .min(self.resources.next_deadline())
            .min(self.codelets_deadline())
    }

    pub fn on_time(&mut self, now: Time) {
        self.world.on_time(now);
        if let Some(federation) = &mut self.federation {
            federation.replica.on_time(&mut self.world, now);
            self.review_federation(now);
        }
        self.tend_store(now);
        self.with_sites(|sites, world, replica| sites.on_time(world, replica, now));
        self.dis.on_time(&mut self.world, now);
        if let Some(hla) = &mut self.hla {
            hla.on_time(&mut self.world, now);
        }
        self.tend_codelets(now);
        self.end_turn(now);
        self.catch_up(now);
    }

    /// Lets every bridge read what has changed, and says whether that left anything in an outbox.
    #[inline]
    pub fn end_turn(&mut self, now: Time) -> bool {
        let mut queued = false;
        // A bridge may change the world as it reads, after others have had their turn.
        for _ in 0..MOST_READINGS {
            let changes = self.world.changes_in_turn();
            queued |= self.dis.deliver(&mut self.world, now);
            if let Some(hla) = &mut self.hla {
                hla.deliver(&mut self.world, now);
            }
            self.resources.deliver(&mut self.world, now);
            self.json.deliver(&mut self.world, now);
            if self.world.changes_in_turn() == changes {
                break;
            }
        }
        if let Some(federation) = &mut self.federation {
            federation.replica.deliver(&mut self.world, now);
        }
        self.codelets.deliver(&mut self.world, &self.resources);
        if let Some(store) = &mut self.store {
            store.deliver(&mut self.world, now);
        }
        if let Some(sites) = &mut self.sites {
            sites.deliver(&mut self.world, now);
        }
        self.world.end_turn();
        queued
    }
}
