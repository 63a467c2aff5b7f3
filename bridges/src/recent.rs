//! A bounded map that forgets what has not been written lately.

use std::hash::Hash;

use foldhash::HashMap;

/// Two generations of entries. When the newer is full, or on request, the older is forgotten and its memory reused.
#[derive(Debug)]
pub struct Recent<K, V> {
    newer: HashMap<K, V>,
    older: HashMap<K, V>,
    generation_size: usize,
}

impl<K: Hash + Eq, V> Recent<K, V> {
    pub fn new(generation_size: usize) -> Self {
        Self { newer: HashMap::default(), older: HashMap::default(), generation_size }
    }

    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.newer.get(key).or_else(|| self.older.get(key))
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
}
