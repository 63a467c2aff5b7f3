//! The receiver's side: show the newest dead reckoning plus an error that fades, so that an update causes no jump
//! and an entity that was where we expected does not lag.

use std::time::Duration;

use glam::{DQuat, DVec3};

use super::Kinematics;
use crate::geodesy::turn_between;
use crate::time::Time;

/// A correction longer than this is a relocation, which should not be shown as a flight.
const LONGEST_SMOOTHED_M: f64 = 500.0;

/// How the error that an update reveals is removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convergence {
    /// At once.
    Snap,
    /// At a steady rate over this time. Position and attitude are continuous.
    Linear(Duration),
    /// Along a cubic over this time. Velocity is continuous too.
    Cubic(Duration),
}

/// Where to draw an entity.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pose {
    /// World position, in metres.
    pub position: DVec3,
    /// World velocity, in metres a second.
    pub velocity: DVec3,
    /// Takes body axes to world axes.
    pub rotation: DQuat,
    /// Radians a second about world axes.
    pub spin: DVec3,
}

impl Pose {
    fn of(state: Kinematics) -> Self {
        let rotation = state.orientation.to_rotation();
        let velocity = if state.is_stationary() { DVec3::ZERO } else { state.world_velocity() };
        Self { position: state.position, velocity, rotation, spin: rotation * state.spin() }
    }
}

/// An error and its rate of change.
#[derive(Clone, Copy, Debug, Default)]
struct Offset {
    value: DVec3,
    rate: DVec3,
}

impl Offset {
    /// What is left of the error `seconds` after it was found.
    fn faded(self, convergence: Convergence, seconds: f64) -> Self {
        let (Convergence::Linear(period) | Convergence::Cubic(period)) = convergence else { return Self::default() };
        let period = period.as_secs_f64();
        if seconds >= period {
            return Self::default();
        }
        let done = seconds / period;
        let left = 1.0 - done;
        match convergence {
            Convergence::Cubic(_) => Self {
                value: (self.value * (1.0 + 2.0 * done) + self.rate * seconds) * left * left,
                rate: (self.rate * (1.0 - 3.0 * done) - self.value * (6.0 * done / period)) * left,
            },
            _ => Self { value: self.value * left, rate: -self.value / period },
        }
    }
}

/// One remote entity's smoothed pose.
#[derive(Clone, Copy, Debug)]
pub struct Smoother {
    convergence: Convergence,
    state: Kinematics,
    true_at: Time,
    corrected_at: Time,
    displacement: Offset,
    turn: Offset,
}

impl Smoother {
    /// Starts from an entity's first state, which held at `true_at`.
    pub fn new(convergence: Convergence, state: Kinematics, true_at: Time) -> Self {
        let none = Offset::default();
        Self { convergence, state, true_at, corrected_at: true_at, displacement: none, turn: none }
    }

    /// Takes a state that held at `true_at` and arrived at `now`. A correction of over 500 m is made at once.
    pub fn update(&mut self, now: Time, state: Kinematics, true_at: Time) {
        let shown = self.pose(now);
        *self = Self::new(self.convergence, state, true_at);
        let target = self.reckoned(now);
        let displacement = Offset { value: shown.position - target.position, rate: shown.velocity - target.velocity };
        let turn = Offset { value: turn_between(target.rotation, shown.rotation), rate: shown.spin - target.spin };
        let finite = (displacement.rate + turn.value + turn.rate).is_finite();
        if finite && displacement.value.length() <= LONGEST_SMOOTHED_M {
            *self = Self { corrected_at: now, displacement, turn, ..*self };
        }
    }

    /// The pose to show at `now`.
    pub fn pose(&self, now: Time) -> Pose {
        let seconds = now.seconds_since(self.corrected_at).max(0.0);
        let displacement = self.displacement.faded(self.convergence, seconds);
        let turn = self.turn.faded(self.convergence, seconds);
        let reckoned = self.reckoned(now);
        Pose {
            position: reckoned.position + displacement.value,
            velocity: reckoned.velocity + displacement.rate,
            rotation: DQuat::from_scaled_axis(turn.value) * reckoned.rotation,
            spin: reckoned.spin + turn.rate,
        }
    }

    /// When the error that is fading was found, and its parts, for whoever must save a smoother exactly.
    pub fn correction(&self) -> (Time, [DVec3; 4]) {
        (self.corrected_at, [self.displacement.value, self.displacement.rate, self.turn.value, self.turn.rate])
    }

    /// The same smoother with a saved [correction](Self::correction).
    pub fn with_correction(self, corrected_at: Time, [value, rate, angle, spin]: [DVec3; 4]) -> Self {
        Self { corrected_at, displacement: Offset { value, rate }, turn: Offset { value: angle, rate: spin }, ..self }
    }

    fn reckoned(&self, now: Time) -> Pose {
        Pose::of(self.state.after(now.seconds_since(self.true_at)))
    }
}
