//! Where an entity has been.

use glam::{DVec3, Vec4, Vec4Swizzles};
use serde::{Deserialize, Serialize};
use simfed_federation::time::Time;

use super::{is_a_place, saved};

const MOST_POINTS: usize = 32;
const LEAST_SECONDS: f64 = 1.5;
/// A step that is faster than any orbit is a relocation, and starts a new trail.
const FASTEST: f64 = 12_000.0;

/// Some of an entity's latest reports. Dead reckoning has them sent where the path bends, which is where a trail needs them.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Trail {
    head: DVec3,
    #[serde(with = "saved::time")]
    time: Time,
    /// Oldest first: metres from the head, and seconds before it.
    points: Vec<Vec4>,
}

impl Trail {
    /// How many seconds a trail takes to fade.
    pub const SPAN: f64 = 60.0;

    pub(super) fn extend(&mut self, time: Time, position: DVec3) {
        let (seconds, step) = (time.seconds_since(self.time), self.head - position);
        if !is_a_place(position) || (!self.points.is_empty() && (seconds < LEAST_SECONDS || step == DVec3::ZERO)) {
            return;
        }
        if step.length() > FASTEST * seconds {
            self.points.clear();
        }
        let shift = step.as_vec3().extend(seconds as f32);
        self.points.iter_mut().for_each(|point| *point += shift);
        if self.points.len() == MOST_POINTS || self.points.get(1).is_some_and(|it| f64::from(it.w) > Self::SPAN) {
            self.points.remove(0);
        }
        self.points.push(Vec4::ZERO);
        (self.head, self.time) = (position, time);
    }

    /// Newest first, each with its age in seconds.
    pub fn points(&self, now: Time) -> impl Iterator<Item = (DVec3, f64)> {
        let age = now.seconds_since(self.time);
        self.points.iter().rev().map(move |point| (self.head + point.xyz().as_dvec3(), age + f64::from(point.w)))
    }
}
