//! The nodes of other sites within this federation: the gateway that holds the site links speaks for them.

use std::collections::BTreeMap;

use simfed_pdus::native::{Proxy, Record};

use super::{Rejection, Replica};
use crate::time::Time;
use crate::world::{NodeId, Voice, Voices, World};

/// The most nodes of other sites that a node knows.
pub const MOST_FAR_NODES: usize = 16_384;
/// So many fit the smallest datagram.
const PER_RECORD: usize = 48;
/// For this many timeouts a node that nobody speaks for stays alive, so that a gateway which stands by can take over.
const GRACE: u32 = 3;

#[derive(Debug, Default)]
pub(super) struct Proxies {
    /// Those that this node speaks for, each with the far gateway that it is heard through.
    own: Voices,
    edition: u64,
    /// Those that another node speaks or spoke for, and when it last said so.
    heard: BTreeMap<NodeId, (Voice, Time)>,
}

impl Proxies {
    /// Records that between them cover every id, and list the nodes that this one speaks for.
    fn records(&self) -> Vec<Record<'static>> {
        let all: Vec<_> = self.own.iter().map(|(node, voice)| (node, voice.is_stale)).collect();
        let count = all.len().div_ceil(PER_RECORD).max(1);
        let start = |part: usize| if part == 0 { 0 } else { all[part * PER_RECORD].0.0 };
        let record = |part: usize| Proxy {
            edition: self.edition,
            first: NodeId(start(part)),
            last: NodeId(if part + 1 == count { u64::MAX } else { start(part + 1) - 1 }),
            nodes: all.iter().skip(part * PER_RECORD).take(PER_RECORD).copied().collect(),
        };
        (0..count).map(|part| Record::Proxy(record(part))).collect()
    }
}

impl Replica {
    /// Speaks for these nodes from now on. Those that are no longer listed are dead.
    pub(super) fn speak_for(&mut self, world: &mut World, far: Voices, now: Time) {
        if far == self.proxies.own {
            return;
        }
        self.proxies.heard.retain(|&node, _| !far.contains(node));
        (self.proxies.own, self.proxies.edition) = (far, self.proxies.edition + 1);
        // As events they come before any object of those nodes.
        self.proxies.records().iter().for_each(|record| self.publisher.transmitter.push_event(record, now));
        self.review_voices(world, now);
    }

    /// Leaves the nodes of other sites for another gateway to speak for.
    pub(super) fn stop_speaking(&mut self, world: &mut World, now: Time) {
        let own = std::mem::take(&mut self.proxies.own);
        self.proxies.heard.extend(own.iter().map(|(node, it)| (node, (Voice { through: NodeId::NONE, ..it }, now))));
        self.review_voices(world, now);
    }

    /// Adds to a heartbeat whom this node speaks for.
    pub(super) fn repeat_proxies(&mut self) {
        if self.proxies.edition > 0 && self.is_delegate {
            self.proxies.records().iter().for_each(|record| self.publisher.transmitter.push_control(record));
        }
    }

    pub(super) fn hear_proxy(&mut self, world: &mut World, source: NodeId, proxy: &Proxy, is_event: bool, now: Time) {
        let Some(peer) = self.peers.get_mut(&source).filter(|peer| peer.proxy_edition <= proxy.edition) else { return };
        peer.proxy_edition = proxy.edition;
        if proxy.first > proxy.last || !proxy.nodes.is_sorted() {
            return self.counters.reject(Rejection::Malformed);
        }
        let (Proxies { own, heard, .. }, mut has_gained) = (&mut self.proxies, false);
        let is_listed = |node| proxy.nodes.binary_search_by_key(&node, |(listed, _)| *listed).is_ok();
        let is_dropped = |node: &NodeId, (voice, _): &mut (Voice, Time)| voice.through == source && !is_listed(*node);
        let mut has_changed = heard.extract_if(proxy.first..=proxy.last, is_dropped).count() > 0;
        for &(node, is_stale) in proxy.nodes.iter().filter(|(node, _)| !own.contains(*node)) {
            let (known, voice) = (heard.get(&node).copied(), Voice { through: source, is_stale });
            // While two gateways both speak, the one that began last has it.
            let is_taken =
                known.is_some_and(|(it, at)| it.through != source && now.since(at) < 3 * self.settings.heartbeat);
            if known.is_none() && heard.len() >= MOST_FAR_NODES {
                self.counters.reject(Rejection::NoRoom);
            } else if is_event || !is_taken {
                has_gained |= known.is_none_or(|(it, _)| it.through != source && !is_event);
                has_changed |= known.is_none_or(|(it, _)| it != voice);
                heard.insert(node, (voice, now));
            }
        }
        if has_changed {
            self.review_voices(world, now);
        }
        // We may have passed over their objects, as those of the dead.
        if has_gained && !is_event {
            self.resynchronise(source, now);
        }
    }

    /// Tells the world who speaks for whom, and mourns those for whom nobody does any more.
    pub(super) fn review_voices(&mut self, world: &mut World, now: Time) {
        let (timeout, Proxies { own, heard, .. }) = (self.settings.timeout, &mut self.proxies);
        heard.retain(|_, (_, at)| now.since(*at) < GRACE * timeout);
        let heard = heard.iter().map(|(&node, &(voice, at))| {
            (node, Voice { is_stale: voice.is_stale || now.since(at) > timeout, ..voice })
        });
        let is_far = |(node, _): &(NodeId, Voice)| {
            ![self.node, NodeId::NONE].contains(node) && !self.peers.get(node).is_some_and(|peer| peer.is_alive())
        };
        let ours = own.iter().map(|(node, voice)| (node, Voice { through: self.node, ..voice }));
        self.publisher.voices = heard.clone().chain(ours).filter(is_far).collect();
        let voices: Voices = heard.chain(own.iter()).filter(is_far).collect();
        if voices != *world.voices() {
            let mut gone = world.set_voices(voices);
            gone.retain(|node| !self.peers.get(node).is_some_and(|peer| peer.is_alive()));
            gone.into_iter().for_each(|node| self.mourn(world, node, now));
        }
    }
}
