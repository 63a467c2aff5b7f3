//! Tables for the packet path, which must never stop it for long.

use std::borrow::Borrow;
use std::hash::{BuildHasher, Hash};

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

const SHARDS: usize = 256;
const PAGE: usize = 256;

/// A hash map in many parts that grow one at a time. A whole one of a million entries takes tens of milliseconds.
#[derive(Debug)]
pub struct Table<K, V> {
    hasher: RandomState,
    shards: Box<[HashTable<(K, V)>; SHARDS]>,
    len: usize,
}

impl<K, V> Default for Table<K, V> {
    fn default() -> Self {
        Self { hasher: RandomState::default(), shards: Box::new([const { HashTable::new() }; SHARDS]), len: 0 }
    }
}

/// A part goes by the lowest bits of a hash and the highest seven.
#[inline]
fn shard(hash: u64) -> usize {
    (hash >> 48) as usize % SHARDS
}

impl<K: Hash + Eq, V> Table<K, V> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn get<Q: Hash + Eq + ?Sized>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        let hash = self.hasher.hash_one(key);
        self.shards[shard(hash)].find(hash, |(other, _)| other.borrow() == key).map(|(_, value)| value)
    }

    #[inline]
    pub fn insert(&mut self, key: K, value: V) {
        let hash = self.hasher.hash_one(&key);
        let entry = self.shards[shard(hash)].entry(hash, |it| it.0 == key, |it| self.hasher.hash_one(&it.0));
        self.len += usize::from(matches!(entry, Entry::Vacant(_)));
        entry.insert((key, value));
    }

    /// Leaves an entry that is there as it is.
    pub fn insert_new(&mut self, key: K, value: V) {
        if self.get(&key).is_none() {
            self.insert(key, value);
        }
    }

    pub fn remove<Q: Hash + Eq + ?Sized>(&mut self, key: &Q)
    where
        K: Borrow<Q>,
    {
        let hash = self.hasher.hash_one(key);
        if let Ok(entry) = self.shards[shard(hash)].find_entry(hash, |(other, _)| other.borrow() == key) {
            entry.remove();
            self.len -= 1;
        }
    }

    /// Keeps the memory.
    pub fn clear(&mut self) {
        self.shards.iter_mut().for_each(HashTable::clear);
        self.len = 0;
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.shards.iter().flatten().map(|(key, value)| (key, value))
    }
}

/// A bounded map that forgets what has not been written lately.
///
/// It has two generations. When the newer is full, or on request, the older is forgotten and its memory reused.
#[derive(Debug)]
pub struct Recent<K, V> {
    newer: Table<K, V>,
    older: Table<K, V>,
    generation_size: usize,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    pub fn new(generation_size: usize) -> Self {
        Self { newer: Table::default(), older: Table::default(), generation_size }
    }

    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.newer.get(key).or_else(|| self.older.get(key))
    }

    /// The same, and keeps the entry from being forgotten.
    #[inline]
    pub fn renew(&mut self, key: K) -> Option<V>
    where
        V: Copy,
    {
        self.newer.get(&key).copied().or_else(|| self.older.get(&key).copied().inspect(|&old| self.insert(key, old)))
    }

    #[inline]
    pub fn insert(&mut self, key: K, value: V) {
        if self.newer.len() >= self.generation_size {
            self.age();
        }
        self.newer.insert(key, value);
    }

    pub fn remove(&mut self, key: &K) {
        self.newer.remove(key);
        self.older.remove(key);
    }

    /// Starts a new generation.
    pub fn age(&mut self) {
        std::mem::swap(&mut self.newer, &mut self.older);
        self.newer.clear();
    }

    pub fn iter(&self) -> impl Iterator<Item = (&K, &V)> {
        self.newer.iter().chain(self.older.iter().filter(|(key, _)| self.newer.get(*key).is_none()))
    }
}

/// An entry for each object's [slot](crate::world::Object::slot), in pages that are made when first written. A vector
/// would be filled in one piece when a large world's last slot is the first to need an entry.
#[derive(Debug)]
pub struct BySlot<T> {
    pages: Vec<Option<Box<[T; PAGE]>>>,
}

impl<T> Default for BySlot<T> {
    fn default() -> Self {
        Self { pages: Vec::new() }
    }
}

impl<T> BySlot<T> {
    /// A slot that was never written has no entry, or a blank one.
    #[inline]
    pub fn get(&self, slot: usize) -> Option<&T> {
        Some(&self.pages.get(slot / PAGE)?.as_ref()?[slot % PAGE])
    }

    #[inline]
    pub fn get_mut(&mut self, slot: usize) -> Option<&mut T> {
        Some(&mut self.pages.get_mut(slot / PAGE)?.as_mut()?[slot % PAGE])
    }

    /// The slot's entry, which starts as `blank` makes it.
    #[inline]
    pub fn entry(&mut self, slot: usize, blank: fn() -> T) -> &mut T {
        if self.get(slot).is_none() {
            self.add_page(slot / PAGE, blank);
        }
        self.get_mut(slot).expect("its page is there")
    }

    #[cold]
    fn add_page(&mut self, page: usize, blank: fn() -> T) {
        self.pages.resize_with(self.pages.len().max(page + 1), || None);
        self.pages[page] = Some(Box::new(std::array::from_fn(|_| blank())));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_high_slot_takes_the_memory_of_one_page() {
        let mut table = BySlot::default();
        let used = allocation_counter::measure(|| *table.entry(1_000_000, || 7_u64) += 1).bytes_max;
        assert!(used < 100_000, "{used}");
        assert_eq!([0, 1_000_000, 1_000_001, 2_000_000].map(|slot| table.get(slot)), [None, Some(&8), Some(&7), None]);
    }

    #[test]
    fn consecutive_keys_spread_over_the_parts() {
        let mut table = Table::default();
        (0..100_000_u64).chain(0..10).for_each(|key| table.insert(key, ()));
        table.remove(&7);
        table.remove(&7);
        assert_eq!((table.len(), table.iter().count()), (99_999, 99_999));
        assert!(table.shards.iter().all(|shard| shard.len() < 100_000 / 32));
    }

    #[test]
    fn what_is_renewed_outlasts_the_generations() {
        let mut recent = Recent::new(2);
        for key in 0..10 {
            recent.insert(key, key);
            assert_eq!(recent.renew(0), Some(0));
        }
        assert_eq!([1, 9].map(|key| recent.get(&key)), [None, Some(&9)]);
    }
}
