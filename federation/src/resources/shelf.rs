//! The resources that a node has. Those that were added here stay; fetched ones make room, least recently used first.

use std::cell::Cell;
use std::collections::BTreeMap;

use bytes::Bytes;

use super::{LARGEST_RESOURCE, ResourceError, ResourceId};

/// What each resource counts for beyond its bytes, which bounds their number too.
const OVERHEAD: usize = 1024;

#[derive(Debug)]
pub(super) struct Shelf {
    room: usize,
    taken: usize,
    entries: BTreeMap<ResourceId, Entry>,
    uses: Cell<u64>,
}

#[derive(Debug)]
struct Entry {
    bytes: Bytes,
    is_added: bool,
    used: Cell<u64>,
}

impl Shelf {
    pub fn new(room: usize) -> Self {
        Self { room, taken: 0, entries: BTreeMap::new(), uses: Cell::new(0) }
    }

    pub fn bytes(&self) -> usize {
        self.taken - self.entries.len() * OVERHEAD
    }

    pub fn list(&self) -> impl Iterator<Item = (ResourceId, usize, bool)> {
        self.entries.iter().map(|(id, entry)| (*id, entry.bytes.len(), entry.is_added))
    }

    pub fn get(&self, id: ResourceId) -> Option<Bytes> {
        let entry = self.entries.get(&id)?;
        entry.used.set(self.next_use());
        Some(entry.bytes.clone())
    }

    pub fn put(&mut self, id: ResourceId, bytes: Bytes, is_added: bool) -> Result<(), ResourceError> {
        if bytes.len() > LARGEST_RESOURCE {
            return Err(ResourceError::TooLarge(bytes.len() as u64));
        }
        if let Some(entry) = self.entries.get_mut(&id) {
            entry.is_added |= is_added;
            return Ok(());
        }
        let cost = bytes.len() + OVERHEAD;
        self.make_room(cost)?;
        self.taken += cost;
        self.entries.insert(id, Entry { bytes, is_added, used: Cell::new(self.next_use()) });
        Ok(())
    }

    pub fn unpin(&mut self, id: ResourceId) {
        self.entries.entry(id).and_modify(|entry| entry.is_added = false);
    }

    pub fn remove(&mut self, id: ResourceId) -> bool {
        self.entries.remove(&id).inspect(|entry| self.taken -= entry.bytes.len() + OVERHEAD).is_some()
    }

    fn make_room(&mut self, cost: usize) -> Result<(), ResourceError> {
        if self.taken + cost <= self.room {
            return Ok(());
        }
        let fetched = self.entries.iter().filter(|(_, entry)| !entry.is_added);
        let mut fetched: Vec<_> = fetched.map(|(id, it)| (it.used.get(), *id, it.bytes.len() + OVERHEAD)).collect();
        if self.taken + cost - fetched.iter().map(|(.., cost)| cost).sum::<usize>() > self.room {
            return Err(ResourceError::Full(self.room));
        }
        fetched.sort_unstable();
        for (_, id, _) in fetched {
            if self.taken + cost <= self.room {
                break;
            }
            self.remove(id);
        }
        Ok(())
    }

    fn next_use(&self) -> u64 {
        self.uses.replace(self.uses.get() + 1)
    }
}
