//! How one DIS network is joined, apart from its addresses.

use std::time::Duration;

use simfed_federation::filter::Filter;
use simfed_federation::motion::{Kinematics, MOVING_TIMEOUT, STATIONARY_TIMEOUT, Thresholds};
use simfed_pdus::dis::SimulationAddress;

/// The settings of one DIS bridge. The default carries everything, unchanged.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub name: String,
    /// Whether anything is heard from this network.
    pub listens: bool,
    /// Whether anything is sent to it.
    pub sends: bool,
    /// The one exercise to carry, by the world's number for it.
    pub exercise: Option<u8>,
    /// This network's number for that exercise.
    pub wire_exercise: Option<u8>,
    /// The version to send.
    pub version: Option<u8>,
    /// The site and application in whose name the bridge transfers ownership.
    pub simulation_address: SimulationAddress,
    pub accept: Option<Filter>,
    pub forward: Option<Filter>,
    /// How wrong receivers may be about an entity before it is sent. The heartbeats in it are not used.
    pub thin: Option<Thresholds>,
    pub bundling: Bundling,
    /// On this network the body-axis acceleration of algorithms 8 and 9 includes the centripetal term.
    pub centripetal: bool,
    /// How often an entity is repeated: by us for federates' entities, and by moving DIS entities.
    pub heartbeat: Duration,
    pub moving_timeout: Duration,
    pub stationary_timeout: Duration,
}

/// How outgoing PDUs share datagrams. Coupled PDUs always stay together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bundling {
    AsReceived,
    Never,
    /// PDUs that are ready at the same time share datagrams of at most this many bytes.
    UpTo(usize),
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            name: "dis".into(),
            listens: true,
            sends: true,
            exercise: None,
            wire_exercise: None,
            version: None,
            simulation_address: SimulationAddress::new(65_000, 1),
            accept: None,
            forward: None,
            thin: None,
            bundling: Bundling::AsReceived,
            centripetal: false,
            heartbeat: Duration::from_secs(5),
            moving_timeout: MOVING_TIMEOUT,
            stationary_timeout: STATIONARY_TIMEOUT,
        }
    }
}

impl Settings {
    /// Sets the heartbeat and the timeouts that go with it: DIS times an entity out after 2.4 heartbeats.
    pub fn set_heartbeat(&mut self, heartbeat: Duration) {
        (self.heartbeat, self.moving_timeout) = (heartbeat, heartbeat.saturating_mul(12) / 5);
        self.stationary_timeout = self.stationary_timeout.max(self.moving_timeout);
    }

    /// The world's number for an exercise heard on this network, if the bridge carries it.
    #[inline]
    pub(super) fn exercise_in(&self, wire: u8) -> Option<u8> {
        match self.exercise {
            None => Some(wire),
            Some(exercise) => (wire == self.exercise_out(exercise)).then_some(exercise),
        }
    }

    /// This network's number for an exercise that the bridge carries.
    #[inline]
    pub(super) fn exercise_out(&self, exercise: u8) -> u8 {
        self.wire_exercise.unwrap_or(exercise)
    }

    #[inline]
    pub(super) fn timeout(&self, motion: &Kinematics) -> Duration {
        if motion.is_stationary() { self.stationary_timeout } else { self.moving_timeout }
    }
}
