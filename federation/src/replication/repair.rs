//! Asking for what is missing, and answering those who ask.

use std::collections::BTreeMap;
use std::time::Duration;

use simfed_pdus::native::{Ask, Nack, Record, Stream};

use super::Replica;
use super::peer::Events;
use crate::time::Time;
use crate::world::{NodeId, Object, ObjectId, World};

/// With more objects than this to ask about, a snapshot is fetched in their place.
const MOST_WANTS: usize = 65_536;
/// The most requests to one peer for one stream, and for objects, in one pass.
const MOST_PER_PASS: usize = 256;
/// What we want is usually on its way already.
const WANT_AFTER: Duration = Duration::from_millis(150);
const CONFIRM_AFTER: Duration = Duration::from_secs(2);
/// A version that no record exceeds, for a want that only an answer can satisfy.
const UNASKED: u64 = u64::MAX;
pub(super) const OTHER_SOCKETS: Duration = Duration::from_millis(30);
const SWEEP_SLICE: usize = 4096;
const GRAIN: Duration = Duration::from_millis(2);

/// Objects about which we need a particular node's word, each with the version that it must exceed and when to ask.
/// Those under our own id are objects on which another node needs ours.
#[derive(Debug, Default)]
pub(super) struct Wants(BTreeMap<(NodeId, ObjectId), (u64, Time)>);

/// A search for the objects that snapshots have not mentioned.
#[derive(Debug, Default)]
pub(super) struct Sweep {
    /// The version at which the snapshot of each node's stream began.
    versions: BTreeMap<(NodeId, Stream), u64>,
    next_slot: usize,
}

impl Wants {
    #[inline]
    pub fn satisfy(&mut self, node: NodeId, object: ObjectId, version: u64) {
        if self.0.get(&(node, object)).is_some_and(|(after, _)| version > *after) {
            self.0.remove(&(node, object));
        }
    }

    pub fn has(&self, node: NodeId, object: ObjectId) -> bool {
        self.0.contains_key(&(node, object))
    }

    pub fn forget(&mut self, node: NodeId) {
        self.0.retain(|(of, _), _| *of != node);
    }
}

impl Replica {
    /// Asks a node about an object until it says something newer than `after`.
    pub(super) fn want(&mut self, node: NodeId, object: ObjectId, after: u64, now: Time) {
        let node = self.voice_of(node);
        if self.settings.passive || !self.peers.get(&node).is_some_and(|peer| peer.is_alive()) {
            return;
        }
        if self.wants.0.len() >= MOST_WANTS {
            self.wants.forget(node);
            return self.resynchronise(node, now);
        }
        let (version, ask_at) = self.wants.0.entry((node, object)).or_insert((after, now + WANT_AFTER));
        *version = after.max(*version);
        self.repair_at = self.repair_at.min(*ask_at);
    }

    /// Asks a node about an object once all that is now on its way has come, whatever that says.
    pub(super) fn confirm_later(&mut self, node: NodeId, object: ObjectId, now: Time) {
        self.want(node, object, UNASKED, now);
        self.wants.0.entry((self.voice_of(node), object)).and_modify(|(_, ask_at)| *ask_at = now + CONFIRM_AFTER);
    }

    /// Sends our view of an object to a node that is behind. The delay keeps any disagreement from becoming a storm.
    pub(super) fn correct(&mut self, object: ObjectId, now: Time) {
        if !self.settings.passive && self.wants.0.len() < MOST_WANTS {
            let (_, at) = self.wants.0.entry((self.node, object)).or_insert((0, now + WANT_AFTER));
            self.repair_at = self.repair_at.min(*at);
        }
    }

    pub(super) fn ask_for_repairs(&mut self, world: &mut World, now: Time) {
        self.repair_at = Time::NEVER;
        self.sweep(world, now);
        let due = self.wants.0.extract_if(.., |(of, _), (_, at)| *of == self.node && *at <= now);
        due.collect::<Vec<_>>().into_iter().for_each(|((_, id), _)| self.answer(world, id, now));
        let (transmitter, mut next, mut hopeless) = (&mut self.publisher.transmitter, self.repair_at, Vec::new());
        for peer in self.peers.values_mut().filter(|peer| peer.is_alive()) {
            let (of, again_at) = (peer.node, now + peer.patience().mul_f64(1.0 + 0.5 * self.random.f64()));
            let events = peer.events.iter_mut().map(|events| (Stream::EVENTS, 0, &mut events.missing));
            let states = peer.states.iter_mut().map(|(stream, state)| (*stream, state.after_event, &mut state.missing));
            for (stream, after_event, missing) in events.chain(states) {
                if self.settings.passive && stream != Stream::EVENTS {
                    missing.remove(0, missing.tail);
                }
                if stream.group() != 0 && now < peer.pool_read_at && missing.first().is_some() {
                    next = next.min(peer.pool_read_at);
                    continue;
                }
                next = next.min(missing.ask(now, again_at, MOST_PER_PASS, |first, last| {
                    if self.settings.passive {
                        return hopeless.push((of, last));
                    }
                    self.counters.nacks_sent += 1;
                    transmitter.push_control(&Record::Nack(Nack { of, stream, first, last, after_event }));
                }));
            }
        }
        let mut left = MOST_PER_PASS;
        for (&(of, object), (version, ask_at)) in &mut self.wants.0 {
            if *ask_at <= now && left > 0 {
                transmitter.push_control(&Record::Ask(Ask { of, object }));
                *version = if *version == UNASKED { 0 } else { *version };
                (*ask_at, left) = (now + 2 * WANT_AFTER, left - 1);
            }
            next = next.min(*ask_at);
        }
        self.repair_at = next.max(now + GRAIN);
        hopeless.into_iter().for_each(|(node, last)| self.give_up_events(world, node, last, now));
    }

    /// Asks about the objects that a snapshot should have mentioned and did not: they have ended or moved unheard.
    /// Each call looks at one slice of the world, for all the snapshots that had ended when the first slice was due.
    fn sweep(&mut self, world: &World, now: Time) {
        let Sweep { mut versions, mut next_slot } = std::mem::take(&mut self.sweep);
        if versions.is_empty() {
            next_slot = 0;
            for peer in self.peers.values_mut() {
                for (stream, state) in peer.states.iter_mut().filter(|(_, state)| state.needs_sweep) {
                    state.needs_sweep = false;
                    versions.insert((peer.node, *stream), state.snapshot_version);
                }
            }
        }
        // With no room it goes on when some have been answered.
        if versions.is_empty() || self.wants.0.len() + SWEEP_SLICE >= MOST_WANTS {
            return self.sweep = Sweep { versions, next_slot };
        }
        let unmentioned = |object: &Object| {
            let version = *versions.get(&(self.voice_of(object.keeper()), self.publisher.homes.of(object)))?;
            (world.keepers_stamp(object) <= version).then_some((object.keeper(), object.id(), version))
        };
        let unmentioned: Vec<_> =
            world.objects_in(next_slot..next_slot + SWEEP_SLICE).filter_map(unmentioned).collect();
        next_slot += SWEEP_SLICE;
        if next_slot >= world.slots() {
            versions.clear();
        }
        unmentioned.into_iter().for_each(|(keeper, id, version)| self.want(keeper, id, version, now));
        (self.sweep, self.repair_at) = (Sweep { versions, next_slot }, now);
    }

    /// Takes a control record from a living peer.
    pub(super) fn hear_request(&mut self, world: &mut World, node: NodeId, record: Record<'_>, now: Time) {
        match record {
            Record::Tail(tail) => {
                // No echo tells a passive node where its events start.
                if self.settings.passive
                    && tail.stream == Stream::EVENTS
                    && let Some(peer) = self.peers.get_mut(&node)
                {
                    peer.events.get_or_insert_with(|| Events::starting_at(tail.last.saturating_add(1)));
                }
                if (1..=self.settings.pool).contains(&tail.stream.0) {
                    self.peers.entry(node).and_modify(|peer| _ = peer.tails.insert(tail.stream, tail.last));
                }
                // A heartbeat comes by another socket than a cell's datagrams, and may be read before them.
                let unread = if tail.stream.group() == 0 { Duration::ZERO } else { OTHER_SOCKETS };
                self.hear_tail(node, tail.stream, tail.last, now + unread);
            }
            Record::Proxy(proxy) => self.hear_proxy(world, node, &proxy, false, now),
            Record::Gap(gap) => self.give_up_events(world, node, gap.last, now),
            Record::Nack(nack) if nack.of == self.node => self.publisher.repair(&nack, now),
            Record::Nack(nack) => self.overhear(&nack, now),
            Record::Ask(ask) if ask.of == self.node => self.answer(world, ask.object, now),
            Record::Slow(slow) if slow.of == self.node => self.publisher.transmitter.slow_down(now),
            _ => {}
        }
    }

    /// Another node has asked for something. If we lack it too, its repair will serve us.
    fn overhear(&mut self, nack: &Nack, now: Time) {
        let Some(peer) = self.peers.get_mut(&nack.of).filter(|_| !self.settings.passive) else { return };
        let serves_us = peer.states.get(&nack.stream).is_none_or(|state| state.after_event <= nack.after_event);
        let until = now + peer.patience().mul_f64(1.0 + 0.5 * self.random.f64());
        if let Some(missing) = peer.missing(nack.stream).filter(|_| serves_us) {
            self.counters.nacks_suppressed += missing.put_off(nack.first, nack.last, until);
        }
    }
}
