//! The hub as a node of a federation.

use std::time::Duration;

use simfed_bridges::dis::NetworkNames;
use simfed_federation::replication::{News, Replica, Settings};
use simfed_federation::time::Time;
use simfed_federation::world::NodeId;
use simfed_pdus::native::Datagram;

use super::Hub;

/// A node that cannot get the others' objects within this carries on without them.
const LONGEST_START: Duration = Duration::from_secs(5);
/// News that nobody takes is dropped beyond this. The counters still have it.
const MOST_NEWS: usize = 1024;

/// The gateway's end of a federation.
#[derive(Debug)]
pub struct Federation {
    pub replica: Replica,
    /// When the start ends at the latest, until it has.
    starting_until: Option<Time>,
    news: Vec<News>,
}

impl Federation {
    pub fn take_news(&mut self) -> Vec<News> {
        std::mem::take(&mut self.news)
    }

    /// Says whether there was any.
    fn collect_news(&mut self) -> bool {
        let mut news = self.replica.take_news().peekable();
        let has_news = news.peek().is_some();
        self.news.extend(news.take(MOST_NEWS - self.news.len()));
        has_news
    }
}

impl Hub {
    /// Makes the world one node of a federation. Whoever drives the hub then moves the replica's datagrams.
    /// `networks` has an entry for each DIS bridge.
    pub fn federate(&mut self, settings: Settings, networks: &[NetworkNames], now: Time) {
        let mut replica = Replica::new(&mut self.world, settings, now);
        self.dis.federate(&mut self.world, &mut replica, networks);
        self.federation = Some(Federation { replica, starting_until: Some(now + LONGEST_START), news: Vec::new() });
    }

    /// Follows a change of the DIS bridges. `networks` has an entry for each.
    pub fn share_networks(&mut self, networks: &[NetworkNames], now: Time) {
        if let Some(federation) = &mut self.federation {
            self.dis.federate(&mut self.world, &mut federation.replica, networks);
            self.review_federation(now);
        }
    }

    /// Says of each DIS bridge whether its interface is connected.
    pub fn set_connected(&mut self, connected: impl IntoIterator<Item = bool>, now: Time) {
        if let Some(federation) = &mut self.federation {
            self.dis.set_connected(connected, &mut federation.replica);
            self.review_federation(now);
        }
    }

    /// Whether the node has had the federation's objects, or has waited for them as long as it will.
    pub(super) fn has_met_others(&self) -> bool {
        self.federation.as_ref().is_none_or(|federation| federation.starting_until.is_none())
    }

    /// The name of a node of the federation, which may be this one.
    pub fn node_name(&self, node: NodeId) -> Option<&str> {
        let replica = &self.federation.as_ref()?.replica;
        Some(if node == self.world.node() { &replica.settings().name } else { &replica.peer(node)?.name })
    }

    /// Hands the DIS networks to the gateways that stand by, before this one leaves.
    pub fn stand_down(&mut self, now: Time) {
        if let Some(federation) = &mut self.federation {
            self.dis.give_up_duties(&mut federation.replica);
            self.on_time(now);
        }
    }

    /// Takes a batch of datagrams from the federation.
    pub fn receive_native<'a>(&mut self, datagrams: impl IntoIterator<Item = &'a [u8]>, now: Time) {
        for datagram in datagrams {
            let Some(federation) = &mut self.federation else { return };
            federation.replica.receive(&mut self.world, datagram, now);
            if federation.collect_news() {
                self.review_federation(now);
            }
            if let Ok(datagram) = Datagram::new(datagram) {
                self.dis.expect_from(datagram.header.source);
            }
            self.end_turn(now);
        }
        self.review_federation(now);
        self.catch_up(now);
    }

    /// Passes on what was heard while no gateway worked a network that is now ours.
    pub(super) fn catch_up(&mut self, now: Time) {
        while self.dis.catch_up(&mut self.world) {
            self.end_turn(now);
        }
    }

    /// Follows what the replica has learnt of the other nodes.
    pub(super) fn review_federation(&mut self, now: Time) {
        let Some(federation) = &mut self.federation else { return };
        federation.collect_news();
        self.dis.review_duties(&federation.replica, now);
        if let Some(sites) = &mut self.sites {
            sites.review(&mut self.world, Some(&mut federation.replica), now);
        }
        federation.starting_until.take_if(|until| now >= *until || federation.replica.is_whole(now));
    }
}
