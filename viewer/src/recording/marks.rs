//! The events that a timeline shows.

use std::collections::BTreeMap;

use simfed_federation::time::Time;
use simfed_pdus::dis::EntityStateView;

use crate::scene::{Change, EffectKind, Scene};

/// Beyond this many, neighbours are merged.
const MOST_MARKS: usize = 4096;

/// The events in one stretch of a capture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    /// When the first happened.
    pub time: Time,
    pub shots: u32,
    pub detonations: u32,
    /// Entities that were destroyed.
    pub kills: u32,
}

/// A capture's events, in bounded memory.
#[derive(Debug, Default)]
pub struct Marks {
    by_stretch: BTreeMap<i64, Mark>,
    /// A stretch starts at a quarter of a second, and has been doubled this often.
    doublings: u32,
}

impl Marks {
    /// Takes a change that is about to be applied to `scene`.
    pub(super) fn note(&mut self, scene: &Scene, time: Time, change: &Change<'_>) {
        let none = Mark { time, ..Mark::default() };
        self.add(match change {
            Change::Effect(effect) if effect.kind == EffectKind::Detonation => Mark { detonations: 1, ..none },
            Change::Effect(_) => Mark { shots: 1, ..none },
            Change::State { id, image, .. }
                if EntityStateView::new(image).is_some_and(|state| state.appearance().damage() == 3)
                    && scene.index_of(*id).is_some_and(|index| !scene.tracks()[index].is_destroyed) =>
            {
                Mark { kills: 1, ..none }
            }
            _ => return,
        });
        while self.by_stretch.len() > MOST_MARKS {
            self.doublings += 1;
            std::mem::take(&mut self.by_stretch).into_values().for_each(|mark| self.add(mark));
        }
    }

    fn add(&mut self, mark: Mark) {
        let stretch = (mark.time.as_nanos() / 250_000_000) >> self.doublings;
        let sum = self.by_stretch.entry(stretch).or_insert(Mark { time: mark.time, ..Mark::default() });
        sum.shots = sum.shots.saturating_add(mark.shots);
        sum.detonations = sum.detonations.saturating_add(mark.detonations);
        sum.kills = sum.kills.saturating_add(mark.kills);
    }

    /// Earliest first.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Mark> {
        self.by_stretch.values()
    }
}
