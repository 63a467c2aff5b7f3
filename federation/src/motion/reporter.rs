//! The sender's side: run the receivers' dead reckoning, and send when it has drifted from the truth.

use std::time::Duration;

use super::articulation::Unit;
use super::{Articulation, Kinematics};
use crate::time::Time;

/// How wrong a receiver may be, and how long it may hear nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Thresholds {
    /// The distance between the true and the dead-reckoned position.
    pub position_m: f64,
    /// The smallest turn between the true and the dead-reckoned orientation.
    pub orientation_deg: f64,
    /// For a part's azimuth, elevation and rotation.
    pub articulation_deg: f64,
    /// For a part's extension and its x, y and z.
    pub articulation_m: f64,
    /// For a part's position, which runs from 0 to 1.
    pub articulation_fraction: f64,
    /// The longest silence of an entity that moves.
    pub heartbeat: Duration,
    /// The longest silence of one that does not. DIS 7 allows a minute, but older receivers give up after 12 s.
    pub stationary_heartbeat: Duration,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            position_m: 1.0,
            orientation_deg: 3.0,
            articulation_deg: 3.0,
            articulation_m: 0.1,
            articulation_fraction: 0.1,
            heartbeat: Duration::from_secs(5),
            stationary_heartbeat: Duration::from_secs(5),
        }
    }
}

/// Why an update is due. Of several reasons, the first in this list is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Reason {
    /// Nothing has been sent yet.
    First,
    Position,
    Orientation,
    /// A part drifted, appeared or went away.
    Articulation,
    /// The entity froze, thawed, set off or came to rest.
    Mode,
    Heartbeat,
}

/// What receivers believe about one entity. Changes of appearance and the like are the caller's to notice.
#[derive(Clone, Debug, Default)]
pub struct Reporter {
    sent_at: Option<Time>,
    kinematics: Kinematics,
    parts: Vec<Articulation>,
}

impl Reporter {
    /// Says why the state that is true at `now` must be sent, if it must, and then takes it as sent.
    pub fn update(
        &mut self,
        thresholds: &Thresholds,
        now: Time,
        truth: &Kinematics,
        parts: impl IntoIterator<Item = Articulation> + Clone,
    ) -> Option<Reason> {
        let reason = self.due(thresholds, now, truth, parts.clone())?;
        self.sent(now, truth, parts);
        Some(reason)
    }

    /// Why the state that is true at `now` must be sent, if it must.
    pub fn due(
        &self,
        thresholds: &Thresholds,
        now: Time,
        truth: &Kinematics,
        parts: impl IntoIterator<Item = Articulation>,
    ) -> Option<Reason> {
        let Some(sent_at) = self.sent_at else { return Some(Reason::First) };
        let seconds = now.seconds_since(sent_at);
        let sent = &self.kinematics;
        if exceeds(sent.position_after(seconds).distance(truth.position), thresholds.position_m) {
            Some(Reason::Position)
        } else if exceeds(
            sent.orientation_after(seconds).angle_to(truth.orientation).to_degrees(),
            thresholds.orientation_deg,
        ) {
            Some(Reason::Orientation)
        } else if self.parts_drifted(thresholds, if sent.frozen { 0.0 } else { seconds }, parts.into_iter()) {
            Some(Reason::Articulation)
        } else if truth.frozen != sent.frozen || truth.is_stationary() != sent.is_stationary() {
            Some(Reason::Mode)
        } else {
            (now >= self.heartbeat_at(thresholds)).then_some(Reason::Heartbeat)
        }
    }

    /// The greater of the receivers' errors in position and orientation, each as a multiple of its threshold.
    pub fn error(&self, thresholds: &Thresholds, now: Time, truth: &Kinematics) -> f64 {
        let shown = self.kinematics.after(self.sent_at.map_or(0.0, |sent_at| now.seconds_since(sent_at)));
        let turn = shown.orientation.angle_to(truth.orientation).to_degrees();
        (shown.position.distance(truth.position) / thresholds.position_m).max(turn / thresholds.orientation_deg)
    }

    /// Takes the state that is true at `now` as sent, due or not.
    pub fn sent(&mut self, now: Time, kinematics: &Kinematics, parts: impl IntoIterator<Item = Articulation>) {
        self.sent_at = Some(now);
        self.kinematics = *kinematics;
        self.parts.clear();
        self.parts.extend(parts);
    }

    /// When an update is due even if nothing drifts.
    pub fn heartbeat_at(&self, thresholds: &Thresholds) -> Time {
        let stationary = self.kinematics.is_stationary();
        let silence = if stationary { thresholds.stationary_heartbeat } else { thresholds.heartbeat };
        self.sent_at.map_or(Time::ZERO, |sent_at| sent_at + silence)
    }

    fn parts_drifted(
        &self,
        thresholds: &Thresholds,
        seconds: f64,
        mut truth: impl Iterator<Item = Articulation>,
    ) -> bool {
        let drifted = self.parts.iter().any(|sent| {
            let Some(part) = truth.next().filter(|part| part.parameter == sent.parameter) else { return true };
            let limit = match part.unit() {
                Unit::Radians => thresholds.articulation_deg.to_radians(),
                Unit::Metres => thresholds.articulation_m,
                Unit::Fraction => thresholds.articulation_fraction,
                Unit::Unknown => 0.0,
            };
            exceeds(sent.after(seconds).distance_to(part), limit)
        });
        drifted || truth.next().is_some()
    }
}

/// An error that is not a number counts, or one bad state would hide every good one until the heartbeat.
fn exceeds(error: f64, limit: f64) -> bool {
    error > limit || error.is_nan()
}
