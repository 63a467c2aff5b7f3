//! An entity's motion at one instant, and its extrapolation in closed form.

use std::time::Duration;

use glam::{DQuat, DVec3, Vec3};
use simfed_pdus::dis::{DeadReckoning, EntityStateView, patch};

use super::Algorithm;
use crate::geodesy::Euler;

/// How long DIS keeps a moving entity that has fallen silent: 2.4 heartbeats of 5 s.
pub const MOVING_TIMEOUT: Duration = Duration::from_secs(12);
/// The same for a stationary one, which DIS 7 lets beat once a minute.
pub const STATIONARY_TIMEOUT: Duration = Duration::from_secs(144);

/// What an update says about an entity's motion. Rates that the algorithm does not use are kept and ignored.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Kinematics {
    pub algorithm: Algorithm,
    /// World position, in metres.
    pub position: DVec3,
    /// Metres a second, in the algorithm's axes.
    pub velocity: DVec3,
    /// The rate of change of `velocity`. In body axes it is therefore zero in a steady turn.
    pub acceleration: DVec3,
    pub orientation: Euler,
    /// Radians a second about the body axes.
    pub angular_velocity: DVec3,
    /// A frozen entity stays as it is, whatever its rates.
    pub frozen: bool,
}

impl From<EntityStateView<'_>> for Kinematics {
    #[inline]
    fn from(entity: EntityStateView<'_>) -> Self {
        let dead_reckoning = entity.dead_reckoning();
        Self {
            algorithm: Algorithm(dead_reckoning.algorithm),
            position: entity.location().into(),
            velocity: Vec3::from(entity.velocity()).as_dvec3(),
            acceleration: Vec3::from(dead_reckoning.acceleration).as_dvec3(),
            orientation: entity.orientation().into(),
            angular_velocity: Vec3::from(dead_reckoning.angular_velocity).as_dvec3(),
            frozen: entity.appearance().is_frozen(),
        }
    }
}

impl Kinematics {
    /// The world position `seconds` later, or earlier if negative.
    #[inline]
    pub fn position_after(&self, seconds: f64) -> DVec3 {
        match self.algorithm {
            _ if self.frozen || !self.algorithm.moves() => self.position,
            Algorithm::FPW | Algorithm::RPW => self.position + self.velocity * seconds,
            Algorithm::RVW | Algorithm::FVW => {
                self.position + (self.velocity + self.acceleration * (0.5 * seconds)) * seconds
            }
            _ => {
                let (acceleration, spin) = (self.used_acceleration(), self.spin());
                self.position + body_axis_travel(self.orientation, self.velocity, acceleration, spin, seconds)
            }
        }
    }

    /// The orientation `seconds` later.
    pub fn orientation_after(&self, seconds: f64) -> Euler {
        let turn = self.spin() * seconds;
        if turn == DVec3::ZERO {
            return self.orientation;
        }
        Euler::from_rotation(self.orientation.to_rotation() * DQuat::from_scaled_axis(turn))
    }

    /// The whole state `seconds` later. Reckoning on from it follows the same path.
    pub fn after(&self, seconds: f64) -> Self {
        Self {
            position: self.position_after(seconds),
            velocity: self.velocity + self.used_acceleration() * seconds,
            orientation: self.orientation_after(seconds),
            ..*self
        }
    }

    /// The reported velocity in world axes, even if the entity is frozen or its algorithm static.
    #[inline]
    pub fn world_velocity(&self) -> DVec3 {
        if self.algorithm.uses_body_axes() { self.orientation.to_rotation() * self.velocity } else { self.velocity }
    }

    /// Whether dead reckoning neither moves nor turns the entity.
    #[inline]
    pub fn is_stationary(&self) -> bool {
        self.frozen
            || !self.algorithm.moves()
            || (self.velocity == DVec3::ZERO && self.used_acceleration() == DVec3::ZERO && self.spin() == DVec3::ZERO)
    }

    /// How long a DIS entity usually lasts after this state if no other follows.
    #[inline]
    pub fn timeout(&self) -> Duration {
        if self.is_stationary() { STATIONARY_TIMEOUT } else { MOVING_TIMEOUT }
    }

    /// The same state, whose rates must be in world axes, under the simplest algorithm that uses them all.
    pub fn with_fitting_algorithm(self) -> Self {
        Self { algorithm: Algorithm::fitting(self.velocity, self.acceleration, self.angular_velocity), ..self }
    }

    /// Reads a state from a sender whose body-axis acceleration (algorithms 8 and 9) includes ω × v.
    pub fn without_centripetal(self) -> Self {
        Self { acceleration: self.acceleration - self.centripetal(), ..self }
    }

    /// The state as such a sender would write it.
    pub fn with_centripetal(self) -> Self {
        Self { acceleration: self.acceleration + self.centripetal(), ..self }
    }

    /// Writes the state into an Entity State PDU. Other bytes are left as they are.
    pub fn write_to(&self, entity_state: &mut [u8]) {
        let Some(entity) = EntityStateView::new(entity_state) else { return };
        let appearance = entity.appearance().with_frozen(self.frozen);
        let orientation: [f32; 3] = self.orientation.into();
        let mut other = entity.dead_reckoning().other;
        // Version 7 may repeat the orientation there, as local angles (1) or a quaternion (2), which would be stale.
        if entity.pdu().version() >= 7 && matches!(other[0], 1 | 2) && orientation != entity.orientation() {
            other = [0; 15];
        }
        let dead_reckoning = DeadReckoning {
            algorithm: self.algorithm.0,
            other,
            acceleration: self.acceleration.as_vec3().into(),
            angular_velocity: self.angular_velocity.as_vec3().into(),
        };
        patch::set_location(entity_state, self.position.into());
        patch::set_velocity(entity_state, self.velocity.as_vec3().into());
        patch::set_orientation(entity_state, orientation);
        patch::set_appearance(entity_state, appearance);
        patch::set_dead_reckoning(entity_state, dead_reckoning);
    }

    /// The velocity and acceleration that dead reckoning applies, in world axes.
    pub(crate) fn world_rates(&self) -> (DVec3, DVec3) {
        if self.frozen || !self.algorithm.moves() {
            (DVec3::ZERO, DVec3::ZERO)
        } else if self.algorithm.uses_body_axes() {
            let turning = self.spin().cross(self.velocity);
            (self.world_velocity(), self.orientation.to_rotation() * (self.used_acceleration() + turning))
        } else {
            (self.velocity, self.used_acceleration())
        }
    }

    /// The angular velocity that dead reckoning applies.
    #[inline]
    pub(crate) fn spin(&self) -> DVec3 {
        if self.algorithm.rotates() && !self.frozen { self.angular_velocity } else { DVec3::ZERO }
    }

    #[inline]
    fn used_acceleration(&self) -> DVec3 {
        if self.algorithm.accelerates() && !self.frozen { self.acceleration } else { DVec3::ZERO }
    }

    fn centripetal(&self) -> DVec3 {
        match self.algorithm {
            Algorithm::RVB | Algorithm::FVB => self.angular_velocity.cross(self.velocity),
            _ => DVec3::ZERO,
        }
    }
}

/// The integral of `velocity + acceleration * t` as the body turns at `spin`, in world axes.
///
/// Out of line, so that the world-axis algorithms stay small enough to inline.
#[inline(never)]
fn body_axis_travel(start: Euler, velocity: DVec3, acceleration: DVec3, spin: DVec3, seconds: f64) -> DVec3 {
    let turn = spin * seconds;
    let squared = turn.length_squared();
    // Below 0.05 rad the closed forms cancel badly, and three terms of their series are good to 1e-12.
    let [a, b, c, d] = if squared < 0.05 * 0.05 {
        [[2.0, 24.0, 720.0], [6.0, 120.0, 5040.0], [3.0, 30.0, 840.0], [8.0, 144.0, 5760.0]]
            .map(|[first, second, third]| 1.0 / first - squared / second + squared * squared / third)
    } else {
        let angle = squared.sqrt();
        let (sine, cosine) = angle.sin_cos();
        let sinc = sine / angle;
        let a = (1.0 - cosine) / squared;
        [a, (1.0 - sinc) / squared, (sinc - cosine) / squared, (0.5 - sinc + a) / squared]
    };
    let gain = acceleration * seconds;
    let sideways = turn.cross(velocity * a + gain * c + turn.cross(velocity * b + gain * d));
    start.to_rotation() * ((velocity + gain * 0.5 + sideways) * seconds)
}
