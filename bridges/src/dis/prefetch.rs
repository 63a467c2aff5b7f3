//! Bringing into the cache what a batch of datagrams is about to need.

use simfed_federation::cache::GROUP;
use simfed_federation::world::{DisKey, World};
use simfed_pdus::dis::frames;

use super::Networks;

impl Networks {
    /// Makes [`Self::receive`] of these datagrams faster, and changes no outcome.
    pub fn prefetch<'a>(&mut self, world: &World, bridge: usize, datagrams: impl Iterator<Item = &'a [u8]>) {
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
            World::prefetch(&objects[..count]);
            for object in objects[..count].iter().flatten() {
                self.checker.prefetch(object.slot());
                self.timeouts.prefetch(object.slot());
            }
            keys.iter().for_each(|&(_, key)| self.loops.prefetch(key));
        }
    }
}
