//! Adding, changing and removing bridges while the others carry on.

use std::net::SocketAddr;

use simfed_federation::rpr::class::{INTERACTION_ROOT, OBJECT_ROOT};
use simfed_federation::time::Time;
use simfed_federation::world::{Member, Object, Removal, World};

use super::{Bridge, Networks, Settings, outlet};
use crate::counters::DropReason;

/// How many slots are cleared of a removed bridge's entities before other work has its turn.
const SLICE: usize = 1024;

/// A removed bridge, and the slot at which the search for its entities goes on.
#[derive(Debug)]
pub(super) struct Departure {
    member: Member,
    slot: usize,
    due: Time,
}

/// What becomes of a bridge's index when the bridge at `removed` goes.
pub(super) fn renumbered(bridge: usize, removed: usize) -> Option<usize> {
    (bridge != removed).then(|| bridge - usize::from(bridge > removed))
}

/// Gives a map's entries new keys, and drops those that get none.
pub(super) fn renumber_keys<K, V, M>(map: &mut M, renumber: impl Fn(K) -> Option<K>)
where
    M: Default + IntoIterator<Item = (K, V)> + FromIterator<(K, V)>,
{
    *map = std::mem::take(map).into_iter().filter_map(|(key, value)| Some((renumber(key)?, value))).collect();
}

impl Networks {
    /// Joins a further bridge to the world. At the next [`Self::deliver`] its network is sent the entities that exist.
    pub fn add_bridge(&mut self, world: &mut World, settings: Settings) {
        let (member, (counters, outbox, outlet)) = (world.join(&settings.name), Default::default());
        let bridge = Bridge { settings, member, counters, outbox, outlet, duty: None };
        world.review_in_slices(member);
        bridge.subscribe(world);
        self.bridges.push(bridge);
    }

    /// Gives a bridge new settings, and keeps its counters, its senders and the entities that it speaks for.
    /// `has_moved` says that it now sends to other addresses. Call this between turns.
    pub fn change_bridge(&mut self, world: &mut World, index: usize, settings: Settings, has_moved: bool) {
        let bridge = &mut self.bridges[index];
        let old = std::mem::replace(&mut bridge.settings, settings);
        let exercise = |it: &Settings| (it.exercise, it.wire_exercise);
        if old.thin != bridge.settings.thin {
            bridge.outlet.thinning = Default::default();
        }
        if has_moved || exercise(&old) != exercise(&bridge.settings) {
            bridge.start_afresh(world);
            bridge.subscribe(world);
        } else if old.forward != bridge.settings.forward {
            world.set_filter(bridge.member, bridge.settings.forward.clone());
        }
    }

    /// Takes a bridge away, and moves those after it down by one. The entities that it spoke for time out: in a
    /// small world at once, and otherwise a slice at each deadline. They are not deactivated, since another gateway may
    /// go on passing them. End the turn after this.
    pub fn remove_bridge(&mut self, world: &mut World, index: usize, now: Time) {
        let member = self.bridges.remove(index).member;
        self.departures.push(Departure { member, slot: 0, due: now });
        self.go_on_departing(world, now);
        self.transfers.forget_bridge(index);
        self.senders.forget_bridge(index);
        self.absences.forget_bridge(index);
        self.checker.forget_bridge(index);
    }

    pub(super) fn next_departure(&self) -> Time {
        self.departures.last().map_or(Time::NEVER, |it| it.due)
    }

    /// Times out the next slice of a removed bridge's entities, and resigns it after the last.
    pub(super) fn go_on_departing(&mut self, world: &mut World, now: Time) {
        let Some(Departure { member, slot: first, .. }) = self.departures.pop() else { return };
        let is_its = |object: &&Object| object.is_simulated() && object.updated_by() == world.federate_id(member);
        let entities = world.objects_in(first..first + SLICE).filter(is_its).map(|it| (it.id(), it.slot()));
        for (id, slot) in entities.collect::<Vec<_>>() {
            self.timeouts.clear(slot);
            // It fails only if the entity has gone with an earlier one.
            _ = world.withdraw(member, id, Removal::TimedOut, now);
        }
        if first + SLICE < world.slots() {
            self.departures.push(Departure { member, slot: first + SLICE, due: now });
        } else {
            world.resign(member, now);
        }
    }

    /// Names the addresses that the gateway sends from, so that what comes from them is dropped as an echo.
    pub fn set_own_sources(&mut self, addresses: impl Iterator<Item = SocketAddr>) {
        self.own_sources = addresses.collect();
    }
}

impl Bridge {
    pub(super) fn subscribe(&self, world: &mut World) {
        // In a federation, one that sends nothing still reads, to tell the loop memory what the federation has carried.
        if self.settings.sends || self.duty.is_some() {
            world.subscribe_as_dis(self.member);
            world.set_exercise(self.member, self.settings.exercise);
            world.set_filter(self.member, self.settings.forward.clone());
        }
    }

    /// Forgets what the former audience was told, with no goodbye: the new one must not hear of it.
    fn start_afresh(&mut self, world: &mut World) {
        [OBJECT_ROOT, INTERACTION_ROOT].into_iter().for_each(|root| world.unsubscribe(self.member, root));
        world.forget_scope(self.member);
        self.outbox.iter().for_each(|unsent| self.counters.count_dropped_pdus(DropReason::QueueFull, unsent));
        (self.outbox, self.outlet) = (Default::default(), outlet::State::default());
    }
}
