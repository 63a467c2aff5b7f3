//! The gateway's figures at one instant, from which the metrics and the status line are both made.

use std::time::Duration;

use simfed_bridges::counters::{Counters, DropReason};
use simfed_bridges::dis::check::Rule;
use simfed_captures::RecordCounts;
use simfed_federation::codelets::CodeletTotals;
use simfed_federation::resources::ResourceTotals;
use simfed_federation::world::OwnershipTotals;
use simfed_federation::{replication, store};

use super::{HlaSnapshot, Station};

#[derive(Clone, Debug)]
pub struct Snapshot {
    pub entities: usize,
    pub objects: usize,
    pub derivation_failures: u64,
    /// The bytes held, and the totals.
    pub resources: (usize, ResourceTotals),
    pub bridges: Vec<BridgeSnapshot>,
    /// For each rule, how many senders have broken it, and how often.
    pub findings: [(Rule, usize, u64); Rule::ALL.len()],
    pub hla: Option<HlaSnapshot>,
    pub sites: Option<super::SitesSnapshot>,
    pub codelets: CodeletTotals,
    pub recording: Option<RecordCounts>,
    pub reloads: super::Reloads,
    pub store: Option<(store::Totals, store::Progress)>,
    pub federation: Option<FederationSnapshot>,
}

impl Snapshot {
    /// A reload may have moved it since another snapshot.
    pub fn bridge(&self, name: &str) -> Option<&BridgeSnapshot> {
        self.bridges.iter().find(|bridge| bridge.name == name)
    }
}

#[derive(Clone, Debug)]
pub struct BridgeSnapshot {
    pub name: String,
    pub senders: usize,
    pub queued_datagrams: usize,
    pub stands_by: bool,
    pub counters: Counters,
}

#[derive(Clone, Debug)]
pub struct FederationSnapshot {
    pub is_ready: bool,
    pub peers: usize,
    /// Shortest first.
    pub round_trips: Vec<Duration>,
    pub counters: replication::Counters,
    pub kernel_drops: u64,
    pub send_failures: u64,
    pub ownership: OwnershipTotals,
}

impl Station {
    fn federation_snapshot(&self) -> Option<FederationSnapshot> {
        let (replica, link) = (self.replica()?, &self.native.as_ref()?.link);
        let mut round_trips: Vec<_> = replica.peers().filter_map(|peer| peer.round_trip).collect();
        round_trips.sort();
        Some(FederationSnapshot {
            is_ready: self.hub.is_ready(),
            peers: replica.peers().count(),
            round_trips,
            counters: replica.counters(),
            kernel_drops: link.kernel_drops().unwrap_or(0),
            send_failures: link.send_failures(),
            ownership: self.hub.world.ownership_totals(),
        })
    }

    pub fn snapshot(&self) -> Snapshot {
        let Self { hub, links, recorder, .. } = self;
        let bridges = hub.dis.bridges().iter().zip(links).map(|(bridge, link)| {
            let mut counters = bridge.counters.clone();
            let kernel_drops = link.listener.as_ref().and_then(|listener| listener.kernel_drops());
            counters.count_drops(DropReason::Kernel, kernel_drops.unwrap_or(0));
            BridgeSnapshot {
                name: bridge.settings().name.clone(),
                senders: 0,
                queued_datagrams: bridge.outbox.len(),
                stands_by: bridge.stands_by(),
                counters,
            }
        });
        let mut bridges: Vec<_> = bridges.collect();
        hub.dis.senders().for_each(|sender| bridges[sender.bridge].senders += 1);
        Snapshot {
            entities: hub.world.entity_count(),
            objects: hub.world.object_count(),
            resources: (self.hub.resources.held_bytes(), self.hub.resources.totals()),
            derivation_failures: hub.world.derivation_failures(),
            bridges,
            reloads: self.reloads,
            store: hub.store.as_ref().map(|store| (store.keeper().totals(), store.progress())),
            federation: self.federation_snapshot(),
            sites: self.sites_snapshot(),
            codelets: hub.codelets.totals(),
            findings: hub.dis.checker().totals(),
            hla: hub.hla.as_deref().map(HlaSnapshot::of),
            recording: recorder.as_ref().map(|recorder| recorder.status().counts()),
        }
    }
}
