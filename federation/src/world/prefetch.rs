//! Bringing into the cache the objects that a group of updates is about to change.

use super::{Object, ObjectId, World};
use crate::cache::{GROUP, prefetch};

impl World {
    /// Makes updates of these objects faster, and changes nothing. Each pass follows one more link of the chain.
    #[inline]
    pub fn prefetch(objects: &[Option<&Object>]) {
        let objects = objects.iter().flatten();
        objects.clone().for_each(|&object| prefetch(object));
        for object in objects.clone() {
            prefetch(&object.image[..]);
            object.details.as_deref().inspect(|details| prefetch(*details));
        }
        objects.filter_map(|object| object.details.as_deref()).for_each(|details| prefetch(&details.values[..]));
    }

    /// The same by id, for the first [`GROUP`] of them.
    pub(crate) fn prefetch_ids(&self, ids: impl Iterator<Item = ObjectId>) {
        let (mut group, mut objects) = ([ObjectId { node: 0, serial: 0 }; GROUP], [None; GROUP]);
        let count = group.iter_mut().zip(ids).map(|(place, id)| *place = id).count();
        if count > 1 {
            objects.iter_mut().zip(&group[..count]).for_each(|(object, &id)| *object = self.store.indexed(id));
            Self::prefetch(&objects[..count]);
        }
    }
}
