//! Keeping the scripts' copy of the world up to date: a mark for each change, and a copy only when a round is due.

use fixedbitset::FixedBitSet;

use super::exchange::Batch;
use crate::world::{Object, ObjectId, Touch, World};

/// Forwarding gets a turn after this many copies.
const COPIES_AT_ONCE: usize = 256;

#[derive(Debug, Default)]
pub(super) struct Feed {
    /// The slots whose objects differ from the scripts' copies.
    marked: FixedBitSet,
    /// The slots whose objects the scripts have.
    copied: FixedBitSet,
    gone: Vec<ObjectId>,
    /// What the batch that is being gathered still lacks, and the slot that it has got to.
    lacking: FixedBitSet,
    cursor: usize,
    pub spares: Vec<Object>,
}

impl Feed {
    pub fn of_everything(world: &World) -> Self {
        let mut marked = FixedBitSet::with_capacity(world.slots());
        marked.insert_range(..);
        Self { marked, ..Self::default() }
    }

    #[inline]
    pub fn note(&mut self, world: &World, object: &Object, touch: Touch) {
        self.mark(object);
        if touch == Touch::Description {
            // Children that came first have had no parent until now.
            world.children_of(object.id()).for_each(|child| self.mark(child));
        } else if touch == Touch::Removal && self.copied.contains(object.slot()) {
            self.copied.remove(object.slot());
            self.gone.push(object.id());
        }
    }

    #[inline]
    fn mark(&mut self, object: &Object) {
        self.marked.grow_and_insert(object.slot());
    }

    /// Puts right an object that a codelet has changed in its copy, whether or not the world did as it asked.
    pub fn correct(&mut self, world: &World, id: ObjectId) {
        match world.object(id) {
            Some(object) => {
                self.mark(object);
                self.copied.grow_and_insert(object.slot());
            }
            None => self.gone.push(id),
        }
    }

    /// Starts a batch. What changes from here on is for the next, so that a busy world cannot hold a round up.
    pub fn begin(&mut self, batch: &mut Batch) {
        batch.gone = std::mem::take(&mut self.gone);
        std::mem::swap(&mut self.marked, &mut self.lacking);
        self.marked.clear();
        self.cursor = 0;
    }

    /// Adds some copies to the batch, and says whether it now has them all.
    pub fn gather(&mut self, world: &World, batch: &mut Batch) -> bool {
        const WORD: usize = usize::BITS as usize;
        let enough = batch.copies.len() + COPIES_AT_ONCE;
        for &word in &self.lacking.as_slice()[self.cursor / WORD..] {
            let slots = (0..WORD).filter(|bit| word != 0 && word >> bit & 1 == 1).map(|bit| self.cursor + bit);
            for object in slots.filter_map(|slot| world.object_at(slot)) {
                let copy = match self.spares.pop() {
                    Some(mut spare) => {
                        spare.copy_from(object);
                        spare
                    }
                    None => object.clone(),
                };
                self.copied.grow_and_insert(object.slot());
                batch.copies.push((copy, world.parent_of(object.id()).map(Object::id)));
            }
            self.cursor += WORD;
            if batch.copies.len() >= enough {
                return false;
            }
        }
        true
    }
}
