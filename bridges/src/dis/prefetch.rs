//! Bringing into the cache what a batch of datagrams is about to need.
//!
//! An update follows a chain of pointers: index, object, last state. In a large world each link is a cache miss, and
//! one PDU at a time they are paid one after another. Following each link for a whole batch lets the misses overlap.

use std::hint::black_box;

use simfed_federation::world::{DisKey, World};
use simfed_pdus::dis::frames;

use super::Networks;

/// About as many misses as a core keeps in flight, with room to spare.
const GROUP: usize = 32;
const CACHE_LINE: usize = 64;

impl Networks {
    /// Makes [`Self::receive`] of these datagrams faster, and changes nothing.
    pub fn prefetch<'a>(&self, world: &World, bridge: usize, datagrams: impl Iterator<Item = &'a [u8]>) {
        let settings = &self.bridges[bridge].settings;
        let pdus = datagrams.flat_map(frames).flatten();
        let mut pdus = pdus.filter_map(|pdu| Some((pdu, settings.exercise_in(pdu.exercise())?)));
        loop {
            let (mut keys, mut count) = ([(None, 0); GROUP], 0);
            for (keys, (pdu, exercise)) in keys.iter_mut().zip(&mut pdus) {
                let entity = pdu.entity_state().map(|state| DisKey { exercise, entity: state.entity_id() });
                *keys = (entity, self.loops.key(pdu, exercise));
                count += 1;
            }
            if count < 2 {
                return;
            }
            let (keys, mut objects) = (&keys[..count], [None; GROUP]);
            objects
                .iter_mut()
                .zip(keys)
                .for_each(|(object, &(key, _))| *object = key.and_then(|key| world.entity(key)));
            keys.iter().for_each(|&(_, key)| self.loops.prefetch(key));
            for object in objects.iter().flatten() {
                black_box((object.id(), object.version(), object.heard_at()));
                self.checker.prefetch(object.slot());
                self.timeouts.prefetch(object.slot());
            }
            for state in objects.iter().flatten().filter_map(|object| object.entity_state()) {
                let bytes = state.bytes();
                black_box([bytes[CACHE_LINE], bytes[2 * CACHE_LINE], bytes[bytes.len() - 1]]);
            }
        }
    }
}
