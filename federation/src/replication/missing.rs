//! The datagrams of one stream that have not come, and when to ask for them.

use std::collections::BTreeMap;

use crate::time::Time;

/// Beyond this the two oldest holes are taken as one, so some datagrams are asked for that have come already.
const MOST_HOLES: usize = 4096;

#[derive(Clone, Copy, Debug)]
struct Hole {
    last: u64,
    ask_at: Time,
}

#[derive(Debug, Default)]
pub(super) struct Missing {
    holes: BTreeMap<u64, Hole>,
    /// The highest number known to have been sent.
    pub tail: u64,
}

impl Missing {
    pub fn after(tail: u64) -> Self {
        Self { holes: BTreeMap::new(), tail }
    }

    pub fn first(&self) -> Option<u64> {
        self.holes.keys().next().copied()
    }

    /// Whether a datagram has yet to come.
    #[inline]
    pub fn lacks(&self, number: u64) -> bool {
        number > self.tail || self.holes.range(..=number).next_back().is_some_and(|(_, hole)| hole.last >= number)
    }

    /// Learns that all up to `last` have been sent, and returns how many of them are newly missed.
    #[inline]
    pub fn extend_to(&mut self, last: u64, ask_at: impl FnOnce() -> Time) -> u64 {
        let missed = last.saturating_sub(self.tail);
        if missed > 0 {
            self.add(self.tail + 1, last, ask_at());
            self.tail = last;
        }
        missed
    }

    /// Notes the arrival of a datagram whose predecessors are known, and says whether it was yet to come.
    #[inline]
    pub fn arrive(&mut self, number: u64) -> bool {
        if number > self.tail {
            self.tail = number;
            return true;
        }
        self.remove(number, number)
    }

    pub fn add(&mut self, first: u64, last: u64, ask_at: Time) {
        self.remove(first, last);
        self.holes.insert(first, Hole { last, ask_at });
        while self.holes.len() > MOST_HOLES
            && let (Some((first, _)), Some((_, second))) = (self.holes.pop_first(), self.holes.pop_first())
        {
            self.holes.insert(first, second);
        }
    }

    /// Says whether any of the numbers was missing.
    pub fn remove(&mut self, first: u64, last: u64) -> bool {
        let mut found = false;
        while let Some((&start, &hole)) =
            self.holes.range(..=last).next_back().filter(|(_, hole)| first <= last && hole.last >= first)
        {
            found = true;
            self.holes.remove(&start);
            if hole.last > last {
                self.holes.insert(last + 1, hole);
            }
            if start < first {
                self.holes.insert(start, Hole { last: first - 1, ..hole });
            }
        }
        found
    }

    /// Another node has asked for these, so our own request waits. Returns how many requests that put off.
    pub fn put_off(&mut self, first: u64, last: u64, until: Time) -> u64 {
        let asked = self.holes.range_mut(first..).map(|(_, hole)| hole).take_while(|hole| hole.last <= last);
        asked.filter(|hole| hole.ask_at < until).map(|hole| hole.ask_at = until).count() as u64
    }

    /// Calls `ask` for each hole that is due, and returns when the next is. While a snapshot (number 0) is awaited,
    /// nothing else is asked for.
    pub fn ask(&mut self, now: Time, again_at: Time, most: usize, mut ask: impl FnMut(u64, u64)) -> Time {
        let considered = if self.first() == Some(0) { 1 } else { usize::MAX };
        let (mut next, mut left) = (Time::NEVER, most);
        for (&first, hole) in self.holes.iter_mut().take(considered) {
            if hole.ask_at <= now && left > 0 {
                ask(first, hole.last);
                (hole.ask_at, left) = (again_at, left - 1);
            }
            next = next.min(hole.ask_at);
        }
        next
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_plain_set() {
        let mut random = fastrand::Rng::with_seed(3);
        let (mut missing, mut expected) = (Missing::default(), std::collections::BTreeSet::new());
        for _ in 0..5000 {
            let first = random.u64(1..200);
            let last = first + random.u64(..6);
            if random.bool() {
                missing.add(first, last, Time::ZERO);
                expected.extend(first..=last);
            } else {
                assert_eq!(missing.remove(first, last), expected.extract_if(first..=last, |_| true).count() > 0);
            }
            let mut asked = Vec::new();
            missing.ask(Time::ZERO, Time::ZERO, usize::MAX, |first, last| asked.extend(first..=last));
            assert!(asked.iter().eq(&expected));
            missing.tail = 1000;
            assert_eq!(missing.lacks(last + 1), expected.contains(&(last + 1)));
        }
    }
}
