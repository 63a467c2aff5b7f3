//! Entities that were heard but are not in the world, so that the gateway can say why.

use std::net::SocketAddr;

use simfed_federation::time::Time;
use simfed_federation::world::DisKey;
use simfed_pdus::dis::{EntityStateView, Marking};

use super::reconfiguring::{renumber_keys, renumbered};
use crate::recent::Recent;

/// At least this many of the latest absences are kept, and at most twice as many.
const GENERATION: usize = 50_000;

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

#[derive(Debug)]
pub(super) struct Absences(Recent<(usize, DisKey), Absence>);

impl Default for Absences {
    fn default() -> Self {
        Self(Recent::new(GENERATION))
    }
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
        self.0.insert((bridge, key), Absence { cause, marking: state.marking(), sender, at });
    }

    pub fn get(&self, bridge: usize, key: DisKey) -> Option<&Absence> {
        self.0.get(&(bridge, key))
    }

    pub fn forget(&mut self, bridge: usize, key: DisKey) {
        self.0.remove(&(bridge, key));
    }

    pub fn forget_bridge(&mut self, removed: usize) {
        for generation in self.0.generations_mut() {
            renumber_keys(generation, |(bridge, key)| Some((renumbered(bridge, removed)?, key)));
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = (DisKey, &Absence)> {
        self.0.iter().map(|(&(_, key), absence)| (key, absence))
    }
}
