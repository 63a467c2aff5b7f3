//! Rules about how one state of an entity follows another.

use std::hash::BuildHasher;
use std::net::SocketAddr;
use std::time::Duration;

use foldhash::fast::FixedState;
use glam::DVec3;
use simfed_federation::cache;
use simfed_federation::motion::Kinematics;
use simfed_federation::sender_clock::TOLERANCE_NANOS;
use simfed_federation::time::Time;
use simfed_federation::world::{Object, Owner};
use simfed_pdus::dis::{EntityStateView, PduView};

use super::{Checker, Place, Rule, of_entity, of_pdu};
use crate::dis::Settings;
use crate::dis::senders::{SenderId, Senders};

const SMALLEST_JUMP_M: f64 = 100.0;
/// DIS 7 lets a stationary entity beat once a minute.
const STATIONARY_HEARTBEAT: Duration = Duration::from_secs(60);
/// A heartbeat is late when it takes this many times its period.
const LATE: f64 = 1.5;
/// One mismatch may be a manoeuvre. This many in a row are not.
const MISMATCHES: u8 = 3;
const NEEDLESS_UPDATES: u8 = 20;

/// What is remembered of an entity beyond its last state.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Track {
    sender: Option<SenderId>,
    frame: u64,
    /// The sender and identity that were displaced last, and when. An id that goes back to them is shared.
    displaced: Option<(SenderId, u32, Time)>,
    unannounced_moves: u8,
    mismatches: u8,
    needless: u8,
}

/// An entity's state beside the one before it.
pub(in crate::dis) struct Step<'a> {
    slot: usize,
    before: EntityStateView<'a>,
    motion_before: Kinematics,
    heard_before: Time,
    seconds: f64,
    error: f64,
}

impl<'a> Step<'a> {
    #[inline]
    pub fn between(object: &'a Object, pdu: PduView<'_>, motion: &Kinematics, time: Time) -> Option<Self> {
        let before = object.entity_state()?;
        // The sender's own interval is free of the network's jitter, if it is believable.
        let (stamped, placed) =
            (pdu.timestamp().nanos_since(before.pdu().timestamp()), time.nanos_since(object.valid_at()));
        let nanos =
            if stamped != 0 && stamped.abs_diff(placed) <= TOLERANCE_NANOS.unsigned_abs() { stamped } else { placed };
        let (motion_before, seconds) = (Kinematics::from(before), nanos as f64 * 1e-9);
        let error = motion_before.position_after(seconds).distance(motion.position);
        Some(Self { slot: object.slot(), before, motion_before, heard_before: object.heard_at(), seconds, error })
    }

    /// How far dead reckoning was out, in metres.
    #[inline]
    pub fn error(&self) -> f64 {
        self.error
    }
}

fn identity(state: EntityStateView<'_>) -> u32 {
    FixedState::default().hash_one((state.marking().bytes, state.entity_type())) as u32
}

impl Checker {
    /// What was remembered for the slot belonged to another entity.
    pub(super) fn begin_track(&mut self, place: Place<'_>, slot: usize) {
        *self.track(slot) = Track { sender: Some(place.sender), frame: place.frame, ..Track::default() };
    }

    /// The entity has changed hands, so a new sender is no rival. Returns the last one.
    pub(in crate::dis) fn end_track(&mut self, slot: usize) -> Option<SenderId> {
        std::mem::take(self.track(slot)).sender
    }

    #[inline]
    pub(in crate::dis) fn prefetch(&self, slot: usize) {
        self.tracks.get(slot).inspect(|track| cache::prefetch(*track));
    }

    #[inline]
    fn track(&mut self, slot: usize) -> &mut Track {
        self.tracks.entry(slot, Track::default)
    }

    /// A state is `sound` if its numbers are finite and its position is on Earth.
    #[inline]
    pub(super) fn follow(
        &mut self,
        place: Place<'_>,
        state: EntityStateView<'_>,
        motion: &Kinematics,
        step: &Step<'_>,
        sound: bool,
    ) {
        let mut track = *self.track(step.slot);
        if self.is_same_source(place, state, step, &mut track) {
            self.heartbeat(place, state, step);
            if sound && step.error.is_finite() && !state.appearance().is_deactivated() {
                self.movement(place, state, motion, step, &mut track);
            }
        }
        *self.track(step.slot) = Track { sender: Some(place.sender), frame: place.frame, ..track };
    }

    /// A new sender or identity may be a restart or a hand-over. A return to the one before is two entities.
    #[inline]
    fn is_same_source(
        &mut self,
        place: Place<'_>,
        state: EntityStateView<'_>,
        step: &Step<'_>,
        track: &mut Track,
    ) -> bool {
        let before = step.before;
        let same_identity = state.marking() == before.marking() && state.entity_type() == before.entity_type();
        // The state before is another owner's.
        let Some(previous) = track.sender else { return false };
        if same_identity && previous == place.sender {
            return true;
        }
        let is_recent = |time: Time| place.time.since(time) < place.settings.moving_timeout;
        let other = place.senders.get(previous);
        let returned = track
            .displaced
            .is_some_and(|(sender, was, at)| sender == place.sender && was == identity(state) && is_recent(at));
        let is_other_host = other.is_some_and(|other| other.address.ip() != place.address().ip());
        // Through a second gateway one entity can come by either way.
        let is_relayed =
            same_identity && (place.senders[place.sender].relays || other.is_some_and(|other| other.relays));
        track.displaced = Some((previous, identity(before), place.time));
        if (returned && !is_relayed) || (is_other_host && !same_identity && is_recent(step.heard_before)) {
            self.findings.report(Rule::DuplicateId, place, 1, || {
                let rival = other.map_or_else(|| place.address(), |other| other.address);
                let seen = format!(
                    "{rival} also uses this id, for {:?} of type {}",
                    before.marking().text(),
                    before.entity_type()
                );
                let advice =
                    "Give each simulator its own site and application numbers, and each entity its own number.";
                of_entity(state, seen, "one entity for each id", advice)
            });
        }
        false
    }

    pub(in crate::dis) fn owned_elsewhere(&mut self, place: Place<'_>, pdu: PduView<'_>, owner: Owner) {
        self.findings.report(Rule::DuplicateId, place, 1, || {
            let advice = "Give the simulator site and application numbers that no federate uses.";
            of_pdu(pdu, format!("the id belongs to an entity of federate {owner}"), "one entity for each id", advice)
        });
    }

    #[inline]
    fn heartbeat(&mut self, place: Place<'_>, state: EntityStateView<'_>, step: &Step<'_>) {
        let (gap, usual) = (place.time.seconds_since(step.heard_before), place.settings.heartbeat);
        if gap <= usual.as_secs_f64() * LATE {
            return;
        }
        let may_rest = step.motion_before.is_stationary() && step.before.pdu().version() >= 7;
        let period = if may_rest { STATIONARY_HEARTBEAT.max(usual) } else { usual }.as_secs_f64();
        if gap > period * LATE {
            self.findings.report(Rule::LateHeartbeat, place, 1, || {
                let advice = "Receivers remove an entity that misses about two heartbeats.";
                of_entity(
                    state,
                    format!("{gap:.1} s passed between two updates"),
                    format!("at most {period} s"),
                    advice,
                )
            });
        }
    }

    /// Reports an entity that has timed out, and returns the address that it came from.
    pub(in crate::dis) fn fell_silent(
        &mut self,
        senders: &Senders,
        settings: &Settings,
        object: &Object,
        now: Time,
    ) -> Option<SocketAddr> {
        let (track, state) = (self.tracks.get(object.slot())?, object.entity_state()?);
        let sender = track.sender.filter(|&sender| senders.get(sender).is_some())?;
        let place = Place { settings, senders, sender, frame: track.frame, time: now };
        self.findings.report(Rule::LateHeartbeat, place, 1, || {
            let seen = format!("nothing came for {:.0} s, so it timed out", now.seconds_since(object.heard_at()));
            let advice = "Keep sending while the entity exists, and set appearance bit 23 in its last Entity State.";
            of_entity(state, seen, format!("an update every {} s", settings.heartbeat.as_secs_f64()), advice)
        });
        Some(place.address())
    }

    #[inline]
    fn movement(
        &mut self,
        place: Place<'_>,
        state: EntityStateView<'_>,
        motion: &Kinematics,
        step: &Step<'_>,
        track: &mut Track,
    ) {
        let (before, seconds, error) = (&step.motion_before, step.seconds, step.error);
        track.needless = if is_needless(state, motion, step) { track.needless + 1 } else { track.needless / 2 };
        if track.needless == NEEDLESS_UPDATES {
            track.needless = 0;
            self.findings.report(Rule::TooChatty, place, NEEDLESS_UPDATES.into(), || {
                let seen =
                    format!("it is sent every {:.0} ms while dead reckoning is out by {error:.2} m", seconds * 1e3);
                let advice =
                    "Send when dead reckoning is out by a threshold, such as 1 m or 3 degrees, and as a heartbeat.";
                of_entity(state, seen, "an update only when receivers need one", advice)
            });
        }
        // A frozen entity may be put anywhere, and a tiny error means that all is well.
        if before.frozen || motion.frozen || seconds < 0.0 || error < 0.02 {
            (track.unannounced_moves, track.mismatches) = (0, 0);
            return;
        }
        let travel = motion.position - before.position;
        let is_still = |motion: &Kinematics| !motion.algorithm.moves() || motion.velocity == DVec3::ZERO;
        let fastest = before.velocity.length().max(motion.velocity.length());
        let in_a_run = track.unannounced_moves > 0 || track.mismatches > 0;
        let could_travel = if is_still(before) && is_still(motion) {
            track.unannounced_moves = track.unannounced_moves.saturating_add(1);
            if track.unannounced_moves >= 2 && error > 0.5 * seconds {
                self.static_but_moving(place, state, motion, travel.length(), seconds);
            }
            top_speed(state) * seconds
        } else {
            track.unannounced_moves = 0;
            // The mean of the two velocities allows for a manoeuvre that dead reckoning could not foresee.
            let allowed = (2.0 * seconds).max(0.3 * travel.length());
            let reported = || (before.world_velocity() + motion.world_velocity()) / 2.0;
            let mismatched = seconds >= 0.01 && error > allowed && (reported() * seconds).distance(travel) > allowed;
            track.mismatches = if mismatched { track.mismatches.saturating_add(1) } else { 0 };
            if track.mismatches >= MISMATCHES {
                self.velocity_mismatch(place, state, reported(), travel / seconds);
            }
            fastest * seconds
        };
        if error > SMALLEST_JUMP_M + could_travel && !in_a_run {
            self.findings.report(Rule::PositionJump, place, 1, || {
                let seen = format!("it is {error:.0} m from where dead reckoning put it after {seconds:.2} s");
                let advice = "Receivers see it teleport. To move an entity by hand, freeze it first.";
                of_entity(state, seen, "an error near the sender's threshold, usually 1 m", advice)
            });
        }
    }

    fn static_but_moving(
        &mut self,
        place: Place<'_>,
        state: EntityStateView<'_>,
        motion: &Kinematics,
        metres: f64,
        seconds: f64,
    ) {
        self.findings.report(Rule::StaticButMoving, place, 1, || {
            let cause = if motion.algorithm.moves() {
                "zero velocity".into()
            } else {
                format!("dead-reckoning algorithm {}", motion.algorithm.0)
            };
            let seen = format!("it moved {metres:.1} m in {seconds:.2} s with {cause}");
            of_entity(state, seen, "its true velocity and an algorithm from 2 to 9", "Receivers see it move in jerks.")
        });
    }

    fn velocity_mismatch(&mut self, place: Place<'_>, state: EntityStateView<'_>, reported: DVec3, actual: DVec3) {
        self.findings.report(Rule::VelocityMismatch, place, 1, || {
            let angle = reported.angle_between(actual).to_degrees();
            let aside = if angle.is_finite() { format!(", {angle:.0} degrees off its track") } else { String::new() };
            let seen = format!("its velocity is {:.1} m/s{aside}", reported.length());
            let advice = "Give metres a second, in Earth-centred axes for algorithms 2 to 5 and body axes for 6 to 9.";
            of_entity(state, seen, format!("{:.1} m/s along its track, as its positions show", actual.length()), advice)
        });
    }
}

/// The most, in metres a second, that could be travel and not a jump.
fn top_speed(state: EntityStateView<'_>) -> f64 {
    const MUNITION: u8 = 2;
    const AIR: u8 = 2;
    const SPACE: u8 = 5;
    let kind = state.entity_type();
    match (kind.kind, kind.domain) {
        (_, SPACE) => 12_000.0,
        (MUNITION, _) => 2_000.0,
        (_, AIR) => 1_000.0,
        _ => 60.0,
    }
}

/// Whether receivers would have shown the same without this update.
#[inline]
fn is_needless(state: EntityStateView<'_>, motion: &Kinematics, step: &Step<'_>) -> bool {
    let (was, is) = (step.motion_before.orientation, motion.orientation);
    let turn = (was.psi - is.psi).abs() + (was.theta - is.theta).abs() + (was.phi - is.phi).abs();
    let records = |state: EntityStateView<'_>| state.bytes().len() - EntityStateView::FIXED_LENGTH;
    step.seconds < 0.75
        && step.error < 0.1
        && turn < 1_f64.to_radians()
        && state.appearance() == step.before.appearance()
        && (records(state) == 0
            || state.bytes()[EntityStateView::FIXED_LENGTH..] == step.before.bytes()[EntityStateView::FIXED_LENGTH..])
}
