//! Which stream carries each object's state.

use glam::Vec3;
use simfed_pdus::native::Stream;

use crate::cells;
use crate::tables::BySlot;
use crate::world::{Object, ObjectId};

/// What a slot's home was worked out from.
#[derive(Clone, Copy, Debug)]
struct Basis {
    object: ObjectId,
    position: Vec3,
    nimbus: f32,
}

/// With no pool it stays empty, and every home is the base stream.
#[derive(Debug, Default)]
pub(super) struct Homes {
    /// By slot, apart from the rest so that a scan for one stream is quick.
    streams: Vec<Stream>,
    bases: BySlot<Basis>,
}

const NO_BASIS: Basis = Basis { object: ObjectId { node: 0, serial: u64::MAX }, position: Vec3::NAN, nimbus: 0.0 };

impl Homes {
    #[inline]
    pub fn of(&self, object: &Object) -> Stream {
        match self.bases.get(object.slot()) {
            Some(basis) if basis.object == object.id() => self.streams[object.slot()],
            _ => Stream::BASE,
        }
    }

    /// The slots that may have a home for which `is_wanted` holds. Check them with [`Self::of`].
    pub fn slots_where(&self, is_wanted: impl Fn(Stream) -> bool) -> Vec<usize> {
        (0..self.streams.len()).filter(|&slot| is_wanted(self.streams[slot])).collect()
    }

    /// Up to `most` slots from `start` on that may have this home, and the slot to go on from.
    pub fn next_slots(&self, home: Stream, start: usize, most: usize) -> (Vec<usize>, usize) {
        let slots: Vec<_> = (start..self.streams.len()).filter(|&slot| self.streams[slot] == home).take(most).collect();
        let end = if slots.len() == most { slots[most - 1] + 1 } else { usize::MAX };
        (slots, end)
    }

    pub fn set(&mut self, object: &Object, home: Stream) {
        let slot = object.slot();
        if slot >= self.streams.len() {
            self.streams.resize(slot + 1, Stream::BASE);
        }
        self.streams[slot] = home;
        *self.bases.entry(slot, || NO_BASIS) = Basis { object: object.id(), ..NO_BASIS };
    }

    /// Works out anew the home of an object that this node has changed. One that several nodes share is in the base
    /// stream, so that each of them hears the others.
    #[inline]
    pub fn refresh(&mut self, object: &Object, is_kept_here: bool, pool: u16) -> Stream {
        if pool == 0 {
            return Stream::BASE;
        }
        let Some(state) = object.entity_state().filter(|_| !object.is_shared()) else {
            self.set(object, Stream::BASE);
            return Stream::BASE;
        };
        let position = glam::DVec3::from(state.location());
        let basis = Basis { object: object.id(), position: position.as_vec3(), nimbus: object.nimbus() };
        let holds = |old: &Basis| {
            old.object == basis.object
                && old.nimbus == basis.nimbus
                && old.position.distance(basis.position) < cells::STRIDE
        };
        if is_kept_here && !self.bases.get(object.slot()).is_some_and(holds) {
            self.set(object, Stream(cells::group_of(position, basis.nimbus, pool)));
            *self.bases.entry(object.slot(), || NO_BASIS) = basis;
        }
        // A peer with a larger pool may have named a stream that we cannot send on.
        Some(self.of(object)).filter(|home| home.0 <= pool).unwrap_or(Stream::BASE)
    }
}
