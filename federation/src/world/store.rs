//! The bounded table of objects, with its indexes.

use std::collections::BTreeSet;

use super::WorldError;
use super::ids::{DisKey, ObjectId};
use super::object::Object;
use crate::tables::Table;

/// How much a world holds. Past a limit newcomers are refused; nothing established is pushed out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    pub objects: usize,
    /// The total size of all attribute values.
    pub bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { objects: 2_000_000, bytes: 2_000_000_000 }
    }
}

/// Objects live in pages, so that growing never moves them and never stalls forwarding.
const PAGE: usize = 1024;

#[derive(Debug, Default)]
pub(super) struct Store {
    limits: Limits,
    pages: Vec<Vec<Object>>,
    free: Vec<u32>,
    /// Removed objects stay readable until everyone has been told of their removal.
    leaving: Vec<u32>,
    by_id: Table<ObjectId, u32>,
    by_dis_key: Table<DisKey, u32>,
    /// The packed DIS keys and the slots of the entities whose ids do not come from those keys.
    made: BTreeSet<(u64, u32)>,
    by_name: Table<Box<str>, u32>,
    /// The objects whose names were taken when they came, as after a partition. One gets its name when that is free.
    namesakes: BTreeSet<(Box<str>, u32)>,
    entities: usize,
    bytes: usize,
    last_edited: usize,
}

impl Store {
    pub fn new(limits: Limits) -> Self {
        Self { limits, ..Self::default() }
    }

    pub fn len(&self) -> usize {
        self.by_id.len()
    }

    pub fn entities(&self) -> usize {
        self.entities
    }

    /// One more than the highest slot ever used.
    pub fn slots(&self) -> usize {
        self.pages.last().map_or(0, |last| (self.pages.len() - 1) * PAGE + last.len())
    }

    /// The object in a slot that has been used, even if it is removed.
    #[inline]
    pub fn at(&self, slot: usize) -> &Object {
        &self.pages[slot / PAGE][slot % PAGE]
    }

    #[inline]
    fn at_mut(&mut self, slot: usize) -> &mut Object {
        &mut self.pages[slot / PAGE][slot % PAGE]
    }

    /// Simulators mostly update their objects in the order in which they made them, which saves a miss in the index.
    #[inline]
    pub fn by_id(&self, id: ObjectId) -> Option<&Object> {
        let next = self.last_edited + 1;
        let guess = self.pages.get(next / PAGE).and_then(|page| page.get(next % PAGE));
        guess.filter(|it| it.id == id && !it.removed).or_else(|| self.indexed(id))
    }

    /// The same without touching any object.
    #[inline]
    pub fn indexed(&self, id: ObjectId) -> Option<&Object> {
        self.by_id.get(&id).map(|&slot| self.at(slot as usize))
    }

    #[inline]
    pub fn by_dis_key(&self, key: DisKey) -> Option<&Object> {
        self.by_dis_key.get(&key).map(|&slot| self.at(slot as usize))
    }

    pub fn made_between(&self, first: DisKey, last: DisKey) -> impl Iterator<Item = &Object> {
        self.made.range((first.packed(), 0)..=(last.packed(), u32::MAX)).map(|&(_, slot)| self.at(slot as usize))
    }

    pub fn by_name(&self, name: &str) -> Option<&Object> {
        self.by_name.get(name).map(|&slot| self.at(slot as usize))
    }

    /// Checks that `bytes` more would fit.
    #[inline]
    pub fn has_room_for(&self, bytes: usize) -> Result<(), WorldError> {
        if self.bytes + bytes > self.limits.bytes {
            return Err(WorldError::TooManyBytes(self.limits.bytes));
        }
        Ok(())
    }

    pub fn insert(&mut self, mut object: Object) -> Result<usize, WorldError> {
        if self.len() >= self.limits.objects {
            return Err(WorldError::TooManyObjects(self.limits.objects));
        }
        self.has_room_for(object.stored_bytes())?;
        if self.by_id.get(&object.id).is_some() {
            return Err(WorldError::IdInUse(object.id));
        }
        let slot = self.free.pop().unwrap_or(self.slots() as u32);
        object.slot = slot;
        self.by_id.insert(object.id, slot);
        match object.given_name() {
            Some(name) if self.by_name.get(name).is_some() => _ = self.namesakes.insert((name.into(), slot)),
            Some(name) => self.by_name.insert(name.into(), slot),
            None => {}
        }
        if let Some(key) = object.dis_key() {
            self.bind(key, object.id, slot);
        }
        self.entities += usize::from(object.placed);
        self.bytes += object.stored_bytes();
        if (slot as usize) < self.slots() {
            *self.at_mut(slot as usize) = object;
        } else if let Some(page) = self.pages.last_mut().filter(|page| page.len() < PAGE) {
            page.push(object);
        } else {
            let mut page = Vec::with_capacity(PAGE);
            page.push(object);
            self.pages.push(page);
        }
        Ok(slot as usize)
    }

    /// Changes an object, keeping the totals and the DIS index true.
    #[inline]
    pub fn edit<T>(&mut self, slot: usize, change: impl FnOnce(&mut Object) -> T) -> T {
        self.last_edited = slot;
        let object = &mut self.pages[slot / PAGE][slot % PAGE];
        let (bytes, placed, key) = (object.stored_bytes(), object.placed, object.dis_key());
        let result = change(object);
        self.bytes = self.bytes - bytes + object.stored_bytes();
        self.entities = self.entities - usize::from(placed) + usize::from(object.placed);
        let new_key = object.dis_key();
        if new_key != key {
            self.unbind(key, slot);
            if let Some(key) = new_key {
                self.bind(key, self.at(slot).id, slot as u32);
            }
        }
        result
    }

    fn bind(&mut self, key: DisKey, id: ObjectId, slot: u32) {
        self.by_dis_key.insert_new(key, slot);
        if id != key.into() {
            self.made.insert((key.packed(), slot));
        }
    }

    fn unbind(&mut self, key: Option<DisKey>, slot: usize) {
        let Some(key) = key else { return };
        self.made.remove(&(key.packed(), slot as u32));
        if self.by_dis_key.get(&key) == Some(&(slot as u32)) {
            // Another object may have come with the same key.
            let simulated = self.indexed(key.into()).filter(|it| it.dis_key() == Some(key));
            let heir = simulated.or_else(|| self.made_between(key, key).next()).map(|it| it.slot);
            match heir {
                Some(heir) => self.by_dis_key.insert(key, heir),
                None => self.by_dis_key.remove(&key),
            }
        }
    }

    fn free_name(&mut self, name: Box<str>, slot: u32) {
        if self.by_name.get(&name) != Some(&slot) {
            self.namesakes.remove(&(name, slot));
            return;
        }
        self.by_name.remove(&name);
        if let Some((name, heir)) = self.namesakes.extract_if((name.clone(), 0)..=(name, u32::MAX), |_| true).next() {
            self.by_name.insert(name, heir);
        }
    }

    pub fn remove(&mut self, slot: usize) {
        let object = &mut self.pages[slot / PAGE][slot % PAGE];
        object.removed = true;
        self.by_id.remove(&object.id);
        self.entities -= usize::from(object.placed);
        self.bytes -= object.stored_bytes();
        let (key, name) = (object.dis_key(), object.given_name().map(Box::from));
        self.unbind(key, slot);
        name.into_iter().for_each(|name| self.free_name(name, slot as u32));
        self.leaving.push(slot as u32);
    }

    /// Frees the memory and the slots of removed objects.
    #[inline]
    pub fn release_removed(&mut self) {
        while let Some(slot) = self.leaving.pop() {
            let object = self.at_mut(slot as usize);
            object.image = Vec::new();
            object.details = None;
            self.free.push(slot);
        }
    }
}
