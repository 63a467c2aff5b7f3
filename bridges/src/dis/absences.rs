//! Entities that were heard but are not in the world, so that the gateway can say why.

use std::net::SocketAddr;
use std::ops::Range;

use foldhash::HashMap;
use simfed_federation::time::Time;
use simfed_federation::world::DisKey;
use simfed_pdus::dis::{EntityStateView, Marking};

use super::reconfiguring::{renumber_keys, renumbered};

/// The most absences that are kept. The latest half of this always are.
pub const MOST_ABSENCES: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    /// The key has the exercise as numbered on the wire.
    OtherExercise,
    Rejected,
    TimedOut {
        stationary: bool,
    },
    Deactivated,
    OwnedElsewhere,
    NoRoom,
}

#[derive(Clone, Debug)]
pub(super) struct Absence {
    pub cause: Cause,
    pub marking: Marking,
    pub sender: Option<SocketAddr>,
    pub at: Time,
}

impl Absence {
    /// Whether the bridge turned the entity away, as opposed to seeing it end.
    pub fn is_refusal(&self) -> bool {
        matches!(self.cause, Cause::OtherExercise | Cause::Rejected | Cause::OwnedElsewhere)
    }
}

/// The bridge and the entity.
type Key = (usize, DisKey);

/// A ring, in which nothing moves, so that it can be searched a part at a time.
#[derive(Debug, Default)]
pub(super) struct Absences {
    ring: Vec<(Key, Absence)>,
    /// How many have been put into the ring.
    count: u64,
    /// The count at which each was put in. An entry of the ring that this does not lead to is out of date.
    numbers: HashMap<Key, u64>,
}

fn place(number: u64) -> usize {
    (number % MOST_ABSENCES as u64) as usize
}

impl Absences {
    pub fn note(
        &mut self,
        bridge: usize,
        key: DisKey,
        cause: Cause,
        state: EntityStateView<'_>,
        sender: Option<SocketAddr>,
        at: Time,
    ) {
        let entry = ((bridge, key), Absence { cause, marking: state.marking(), sender, at });
        if let Some(&number) = self.numbers.get(&entry.0).filter(|&it| self.count - it < MOST_ABSENCES as u64 / 2) {
            return self.ring[place(number)] = entry;
        }
        let next = place(self.count);
        if next < self.ring.len() && self.is_current(next) {
            self.numbers.remove(&self.ring[next].0);
        }
        self.numbers.insert(entry.0, self.count);
        self.count += 1;
        if next < self.ring.len() { self.ring[next] = entry } else { self.ring.push(entry) }
    }

    fn is_current(&self, index: usize) -> bool {
        self.numbers.get(&self.ring[index].0).is_some_and(|&number| place(number) == index)
    }

    pub fn get(&self, bridge: usize, key: DisKey) -> Option<&Absence> {
        self.numbers.get(&(bridge, key)).map(|&number| &self.ring[place(number)].1)
    }

    pub fn forget(&mut self, bridge: usize, key: DisKey) {
        self.numbers.remove(&(bridge, key));
    }

    pub fn forget_bridge(&mut self, removed: usize) {
        renumber_keys(&mut self.numbers, |(bridge, key)| Some((renumbered(bridge, removed)?, key)));
        self.numbers.iter().for_each(|(&key, &number)| self.ring[place(number)].0 = key);
    }

    /// Those in a part of the ring that pass a test.
    pub fn search(
        &self,
        part: Range<usize>,
        passes: impl Fn(DisKey, &Absence) -> bool,
    ) -> impl Iterator<Item = (DisKey, &Absence)> {
        (part.start..part.end.min(self.ring.len())).filter_map(move |index| {
            let ((_, key), absence) = &self.ring[index];
            (passes(*key, absence) && self.is_current(index)).then_some((*key, absence))
        })
    }
}

#[cfg(test)]
mod tests {
    use simfed_pdus::dis::{EntityId, EntityState, Pdu, Timestamp};

    use super::*;

    #[test]
    fn the_latest_are_kept_once_each_and_the_oldest_give_way() {
        let bytes = Pdu::new(7, 1, Timestamp(0), EntityState::default()).to_bytes().unwrap();
        let key =
            |number: usize| DisKey { exercise: 1, entity: EntityId::new(1, (number >> 16) as u16, number as u16) };
        let mut absences = Absences::default();
        // The first is heard again now and then.
        for number in (0..MOST_ABSENCES + 1000).map(|it| if it % 30_000 == 0 { 0 } else { it }) {
            absences.note(0, key(number), Cause::Rejected, EntityStateView::new(&bytes).unwrap(), None, Time::ZERO);
        }
        absences.forget(0, key(5000));
        for (number, is_kept) in [(0, true), (1, false), (2000, true), (5000, false), (MOST_ABSENCES + 999, true)] {
            let found = absences.search(0..MOST_ABSENCES, |it, _| it == key(number)).count();
            assert_eq!((absences.get(0, key(number)).is_some(), found), (is_kept, is_kept.into()), "{number}");
        }
        assert!(absences.numbers.len() <= MOST_ABSENCES);
    }
}
