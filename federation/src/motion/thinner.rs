//! Thinning another's stream of Entity States: passing on only those without which a receiver would be too wrong.

use std::hash::{BuildHasher, Hasher};
use std::time::Duration;

use foldhash::fast::FixedState;
use glam::DVec3;
use simfed_pdus::dis::{EntityStateView, VariableParameter};

use super::{Algorithm, Kinematics, MOVING_TIMEOUT, Reason, Reporter, Thresholds, articulations};
use crate::time::Time;

/// The receiver's error is foreseen for at least and at most this long, until the entity is looked at again.
const LOOK_AHEAD: (Duration, Duration) = (Duration::from_millis(20), Duration::from_secs(1));
/// Velocity is estimated over between one and two of these, which evens out jitter in the times.
const BASELINE: Duration = Duration::from_millis(150);
/// Positions further apart in time say nothing about velocity.
const LONGEST_STEP: Duration = Duration::from_secs(2);

/// Whether an entity's newest state must be passed on.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Need {
    /// The receiver's dead reckoning will do.
    None,
    /// It is about to be too wrong, or a heartbeat is due. The error is given as a multiple of its threshold.
    Motion(f64),
    /// It is the first, or something other than motion has changed.
    Change,
}

/// What one receiver believes about one entity whose states pass through us.
///
/// [`observe`](Self::observe) each state, and [`review`](Self::review) the newest at [`review_at`](Self::review_at).
/// When one is needed, [`complete`](Self::complete) a copy, send that, and say that it was [`sent`](Self::sent).
/// Each takes an Entity State with whatever is coupled to it, and the time at which that was true.
#[derive(Clone, Debug, Default)]
pub struct Thinner {
    reporter: Reporter,
    /// A digest of all but the motion of the state that was sent.
    rest: Option<u64>,
    history: History,
    look_ahead: Duration,
    lead: Duration,
    review_at: Option<Time>,
}

impl Thinner {
    /// One for a sender that takes up to `lead` to send what is needed, and so must know that much earlier.
    pub fn leading_by(lead: Duration) -> Self {
        Self { lead, ..Self::default() }
    }

    /// Whether the newest state has no velocity, and its positions show one.
    pub fn is_estimating(&self) -> bool {
        self.history.velocity.is_some()
    }

    /// Judges a new state.
    pub fn observe(&mut self, thresholds: &Thresholds, pdus: &[u8], time: Time) -> Need {
        let Some(state) = EntityStateView::new(pdus) else { return Need::Change };
        let step = self.history.add(&Kinematics::from(state), time);
        self.look_ahead = (step + step / 4).clamp(LOOK_AHEAD.0, LOOK_AHEAD.1);
        if self.rest != Some(digest_of_the_rest(state, pdus)) {
            self.review_at = None;
            return Need::Change;
        }
        self.judge(thresholds, state, time, time, time >= self.reporter.heartbeat_at(thresholds))
    }

    /// When to [`review`](Self::review) if no new state has come. A source that dead-reckons is silent while its own
    /// last state holds, and that may part from the older one that the receiver has.
    pub fn review_at(&self) -> Time {
        self.review_at.unwrap_or(Time::NEVER)
    }

    /// Judges the newest state again. If it is needed, [retime](super::retime_entity_state) it to `now`.
    pub fn review(&mut self, thresholds: &Thresholds, pdus: &[u8], time: Time, now: Time) -> Need {
        let Some(state) = EntityStateView::new(pdus) else { return Need::None };
        // A source that gives no velocity and falls silent has stopped.
        if now.since(time) > 2 * self.history.step + BASELINE {
            self.history.velocity = None;
        }
        self.look_ahead = (2 * self.look_ahead).min(LOOK_AHEAD.1);
        // The heartbeat of a source that beats more slowly than we do is ours to make, but not once it seems dead.
        let is_heard = now.since(time) < MOVING_TIMEOUT / 2;
        self.judge(thresholds, state, time, now, is_heard && now >= self.reporter.heartbeat_at(thresholds))
    }

    fn judge(
        &mut self,
        thresholds: &Thresholds,
        state: EntityStateView<'_>,
        time: Time,
        now: Time,
        is_heartbeat: bool,
    ) -> Need {
        let (truth, until) = (self.history.complete(Kinematics::from(state)), now + self.look_ahead);
        let has_drifted = |at: Time| {
            let seconds = if truth.frozen { 0.0 } else { at.seconds_since(time) };
            let parts = articulations(state).map(|part| part.after(seconds));
            self.reporter.due(thresholds, at, &truth.after(seconds), parts).is_some_and(|it| it != Reason::Heartbeat)
        };
        if is_heartbeat || has_drifted(now) || has_drifted(until + self.lead) {
            self.review_at = None;
            let sent_by = now + self.lead;
            return Need::Motion(self.reporter.error(thresholds, sent_by, &truth.after(sent_by.seconds_since(time))));
        }
        self.review_at = (now.since(time) < MOVING_TIMEOUT).then_some(until);
        Need::None
    }

    /// Gives the newest state the velocity that its positions show, if it has none of its own.
    pub fn complete(&self, pdus: &mut [u8]) {
        if let Some(state) = EntityStateView::new(pdus).filter(|_| self.is_estimating()) {
            self.history.complete(Kinematics::from(state)).write_to(pdus);
        }
    }

    /// Takes a state as the receiver's, needed or not.
    pub fn sent(&mut self, pdus: &[u8], time: Time) {
        let Some(state) = EntityStateView::new(pdus) else { return };
        let motion = Kinematics::from(state);
        self.reporter.sent(time, &motion, articulations(state));
        self.rest = Some(digest_of_the_rest(state, pdus));
        // What was sent may be rounded or estimated, and so may drift from the state that it was made of.
        self.review_at = (!motion.is_stationary()).then(|| time + self.look_ahead.max(LOOK_AHEAD.0));
    }
}

/// The recent positions of an entity.
#[derive(Clone, Debug, Default)]
struct History {
    /// The newest, and two older ones that take turns as the start of the baseline.
    fixes: Option<[(Time, DVec3); 3]>,
    /// The time between the last two.
    step: Duration,
    was_moving: bool,
    velocity: Option<DVec3>,
}

impl History {
    /// Returns the time since the position before.
    fn add(&mut self, motion: &Kinematics, time: Time) -> Duration {
        let fix = (time, motion.position);
        let [newest, middle, oldest] = self.fixes.unwrap_or([fix; 3]);
        self.step = time.since(newest.0);
        let gives_none = !motion.frozen && (!motion.algorithm.moves() || motion.velocity == DVec3::ZERO);
        let is_moving = gives_none && motion.position != newest.1 && self.step <= LONGEST_STEP;
        // One step alone may be a jump to a new place.
        let is_travelling = std::mem::replace(&mut self.was_moving, is_moving) && is_moving;
        let fixes = match is_travelling {
            false => [fix; 3],
            true if time.since(middle.0) >= BASELINE => [fix, fix, middle],
            true => [fix, middle, oldest],
        };
        let velocity = (fix.1 - fixes[2].1) / time.seconds_since(fixes[2].0);
        (self.fixes, self.velocity) = (Some(fixes), Some(velocity).filter(|it| is_travelling && it.is_finite()));
        self.step
    }

    fn complete(&self, motion: Kinematics) -> Kinematics {
        let Some(velocity) = self.velocity else { return motion };
        let algorithm = Algorithm::fitting(velocity, DVec3::ZERO, motion.spin());
        Kinematics { algorithm, velocity, acceleration: DVec3::ZERO, ..motion }
    }
}

/// A digest of everything but the timestamp, the motion and the values of articulated parts.
fn digest_of_the_rest(state: EntityStateView<'_>, pdus: &[u8]) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    // The header's start; its end, the id, the force and the types; the appearance; the marking and capabilities.
    [0..4, 8..36, 84..88, 128..EntityStateView::FIXED_LENGTH].into_iter().for_each(|part| hasher.write(&pdus[part]));
    let records = pdus[EntityStateView::FIXED_LENGTH..].chunks(VariableParameter::LENGTH);
    for (parameter, bytes) in state.parameters().zip(records) {
        match parameter {
            VariableParameter::ArticulatedPart(part) => {
                hasher.write_u64(u64::from(part.attached_to) << 32 | u64::from(part.parameter_type));
            }
            _ => hasher.write(bytes),
        }
    }
    let tail = &pdus[EntityStateView::FIXED_LENGTH + state.parameters().len() * VariableParameter::LENGTH..];
    // A coupled PDU has a timestamp of its own.
    let stamp = state.bytes().len() + 4..state.bytes().len() + 8;
    let start = pdus.len() - tail.len();
    tail.iter().zip(start..).filter(|(_, at)| !stamp.contains(at)).for_each(|(byte, _)| hasher.write_u8(*byte));
    hasher.finish()
}

#[cfg(test)]
mod tests;
