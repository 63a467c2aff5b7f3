//! From the world to datagrams.

mod objects;
mod thinning;

use std::time::Duration;

use foldhash::HashSet;
use simfed_federation::deadlines::Deadlines;
use simfed_federation::motion::{Kinematics, advance_entity_state};
use simfed_federation::net::{MAX_DATAGRAM, Outbox};
use simfed_federation::rpr;
use simfed_federation::tables::BySlot;
use simfed_federation::time::Time;
use simfed_federation::world::{Content, DisPdus, Notice, Object, ObjectId, Obstacle, Removal, Update, World};
use simfed_pdus::dis::{EntityStateView, convert_version, frames, patch};

use super::Bridge;
use super::loops::LoopMemory;
use super::senders::SenderId;
use super::settings::{Bundling, Settings};
use super::standby::Duty;
use super::transfer::Input;
use crate::counters::{Counters, DropReason};

/// DIS 7 starts each PDU of a bundle on a multiple of this.
const ALIGNMENT: usize = 8;
/// When every entity is sent again, this many go at a time: 50,000 a second.
const RESTATED_AT_ONCE: usize = 500;
const RESTATE_EVERY: Duration = Duration::from_millis(10);

/// What a bridge remembers about its sending.
#[derive(Debug, Default)]
pub(super) struct State {
    heartbeats: Deadlines,
    /// The version of the object that was last announced, and the time of its last heartbeat.
    announced: BySlot<(u64, Time)>,
    /// While every entity is being sent again: the next slot, and when.
    restating: Option<(usize, Time)>,
    objects: objects::Objects,
    pub thinning: thinning::Thinning,
    /// The incoming datagram whose PDUs the outbox's last datagram holds, or 0.
    open_datagram: u32,
    made: Vec<u8>,
    patched: Vec<u8>,
    pub transfer_inputs: Vec<Input>,
    /// Federates' entities that a simulator here has begun to send, ahead of the grant.
    pub yielded: HashSet<ObjectId>,
}

impl State {
    pub fn next_heartbeat(&self) -> Time {
        self.restating
            .map_or(Time::NEVER, |(_, due)| due)
            .min(self.heartbeats.next())
            .min(self.objects.heartbeats.next())
            .min(self.thinning.reviews.next())
    }

    /// Sends every entity again, since some of what this network should have had is lost.
    pub fn restate_all(&mut self, now: Time) {
        self.restating = Some((0, now));
    }
}

impl Bridge {
    #[inline]
    pub(super) fn deliver(
        &mut self,
        world: &mut World,
        loops: &mut LoopMemory,
        remote: Option<SenderId>,
        now: Time,
    ) -> bool {
        let member = self.member;
        let mut outlet = self.outlet(loops, now);
        world.read(member, |world, notice| {
            if outlet.duty.is_none() || outlet.is_for_this_network(notice, remote) {
                outlet.take(world, notice);
            }
        });
        outlet.announce_systems(world);
        outlet.has_queued
    }

    /// Sends a PDU that the bridge has made itself, and says whether it is in the outbox.
    pub(super) fn send_own(&mut self, bytes: &[u8], exercise: u8, loops: &mut LoopMemory, now: Time) -> bool {
        let mut outlet = self.outlet(loops, now);
        outlet.send(DisPdus { bytes, datagram: 0, padding: 0 }, exercise, true);
        outlet.has_queued
    }

    /// Repeats the entities whose owners are not DIS simulators, and so make no heartbeats of their own.
    pub(super) fn beat(&mut self, world: &World, loops: &mut LoopMemory, now: Time) {
        let (member, due) = (self.member, self.outlet.heartbeats.take_due(now));
        let mut outlet = self.outlet(loops, now);
        outlet.beat_objects(world);
        outlet.review_thinned(world, member);
        for object in due.into_iter().filter_map(|slot| world.object_at(slot)) {
            if world.is_in_scope(member, object) && !object.is_simulated() {
                outlet.announce(object, now, outlet.settings.heartbeat);
                outlet.state.announced.entry(object.slot(), Default::default).1 = now;
            }
        }
        let Some((first, _)) = outlet.state.restating.take_if(|(_, due)| *due <= now) else { return };
        let next = first + RESTATED_AT_ONCE;
        for object in world.objects_in(first..next).filter(|object| world.is_in_scope(member, object)) {
            if object.updated_by() != world.federate_id(member) && !outlet.is_from_a_twin(object) {
                outlet.announce(object, now, outlet.first_heartbeat(object));
            }
        }
        outlet.state.restating = (next < world.slots()).then_some((next, now + RESTATE_EVERY));
    }

    #[inline]
    fn outlet<'a>(&'a mut self, loops: &'a mut LoopMemory, now: Time) -> Outlet<'a> {
        let Self { settings, counters, outbox, outlet: state, duty, .. } = self;
        Outlet { settings, counters, outbox, state, duty: duty.as_deref_mut(), loops, now, has_queued: false }
    }
}

struct Outlet<'a> {
    settings: &'a Settings,
    counters: &'a mut Counters,
    outbox: &'a mut Outbox,
    state: &'a mut State,
    duty: Option<&'a mut Duty>,
    loops: &'a mut LoopMemory,
    now: Time,
    has_queued: bool,
}

impl Outlet<'_> {
    /// Stops what another gateway heard on this very network, and what the `remote` node has brought round a loop.
    fn is_for_this_network(&mut self, notice: Notice<'_>, remote: Option<SenderId>) -> bool {
        let (content, is_returning) = match notice {
            Notice::Discovered(object, update)
            | Notice::Updated(object, update)
            | Notice::LeftScope(object, update)
            | Notice::Removed(object, _, update) => (update.content, self.is_from_a_twin(object)),
            Notice::Interaction(it) => (it.content, self.duty.as_ref().is_some_and(|duty| duty.is_twin(it.from))),
            Notice::Withheld(_, content) => (content, false),
            Notice::Ownership(_) => return true,
        };
        let (Content::Dis(pdus), Some(node)) = (content, remote) else { return self.settings.sends && !is_returning };
        let mut judged =
            frames(pdus.bytes).flatten().map(|pdu| self.loops.is_loop(pdu, pdu.exercise(), node, false, self.now));
        let is_loop = judged.next().unwrap_or(false);
        // Coupled PDUs are only remembered, since another gateway may send them back on their own.
        judged.for_each(drop);
        let is_wanted = self.settings.sends && !is_returning;
        if is_wanted && is_loop {
            self.counters.count_dropped_pdus(DropReason::Loop, pdus.bytes);
        }
        is_wanted && !is_loop
    }

    fn is_from_a_twin(&self, object: &Object) -> bool {
        object.is_simulated() && self.duty.as_ref().is_some_and(|duty| duty.is_twin(object.updated_by()))
    }

    #[inline]
    fn take(&mut self, world: &World, notice: Notice<'_>) {
        let is_thinned = self.settings.thin.is_some();
        if let (true, Notice::Discovered(object, _)) = (is_thinned, notice) {
            self.state.thinning.forget(object);
        }
        match notice {
            Notice::Discovered(object, update @ Update { content: Content::Dis(_), .. })
            | Notice::Updated(object, update @ Update { content: Content::Dis(_), .. })
                if is_thinned =>
            {
                self.thin(object, update);
            }
            Notice::Discovered(object, Update { content: Content::Dis(pdus), .. })
            | Notice::Updated(object, Update { content: Content::Dis(pdus), .. })
            | Notice::Removed(object, _, Update { content: Content::Dis(pdus), .. }) => {
                self.send(pdus, object.exercise(), false);
            }
            Notice::Discovered(object, update) | Notice::Updated(object, update) if !object.is_entity() => {
                self.take_object(world, object, Some(update));
            }
            Notice::LeftScope(object, _) | Notice::Removed(object, ..) if !object.is_entity() => {
                self.take_object(world, object, None);
            }
            Notice::Discovered(object, update) => {
                // An entity that was there before is shown where it is now.
                let time = if object.heard_at() < self.now { self.now } else { update.time };
                self.announce(object, time, self.first_heartbeat(object));
            }
            // A simulator has taken the entity since these values were given.
            Notice::Updated(object, _) if object.is_simulated() => {}
            Notice::Updated(object, Update { content: Content::Values(values), time, .. }) => {
                // The object shows the end of the turn, which an earlier notice may have had announced.
                let is_news = self.state.announced.get(object.slot()).is_none_or(|it| it.0 != object.version());
                if is_news
                    && (values.is_empty() || values.iter().any(|(attribute, _)| rpr::is_carried(attribute)))
                    && (object.entity_state().is_none() || self.is_needed(object, object.pdus(), object.valid_at()))
                {
                    self.announce(object, time, self.first_heartbeat(object));
                }
            }
            Notice::LeftScope(object, update) => {
                self.count_withheld(Obstacle::Filter, update.content);
                // The state that the filter stops must not get out in the goodbye.
                self.deactivate(object, update.previous);
            }
            // The simulators here heard the same silence as we did.
            Notice::Removed(object, Removal::TimedOut, _) if object.is_simulated() => {}
            Notice::Removed(object, ..) => self.deactivate(object, None),
            Notice::Interaction(interaction) => {
                let mut made = std::mem::take(&mut self.state.made);
                if let Some(pdus) = world.as_pdus(interaction, &mut made) {
                    self.state.transfer_inputs.extend(interaction.content.pdu().and_then(Input::of_pdu));
                    self.send(pdus, interaction.exercise, matches!(interaction.content, Content::Values(_)));
                } else if world.has_pdu_for(interaction.class) {
                    self.counters.count_drops(DropReason::Malformed, 1);
                }
                self.state.made = made;
            }
            Notice::Ownership(notice) => self.state.transfer_inputs.push(Input::Notice(notice.clone())),
            Notice::Withheld(obstacle, content) => self.count_withheld(obstacle, content),
        }
    }

    fn count_withheld(&mut self, obstacle: Obstacle, content: Content<'_>) {
        let reason = match obstacle {
            Obstacle::Exercise => DropReason::Exercise,
            Obstacle::Filter => DropReason::Forward,
        };
        match content {
            Content::Dis(pdus) => self.counters.count_dropped_pdus(reason, pdus.bytes),
            Content::Values(_) => self.counters.count_drops(reason, 1),
        }
    }

    /// Entities that are updated together would beat together ever after, so each gets a phase of its own.
    fn first_heartbeat(&self, object: &Object) -> Duration {
        const GOLDEN_RATIO: f64 = 0.618_033_988_749_895;
        self.settings.heartbeat.mul_f64(1.0 - 0.8 * (object.slot() as f64 * GOLDEN_RATIO).fract())
    }

    /// Sends an entity's state as of `time`.
    fn announce(&mut self, object: &Object, time: Time, next_heartbeat: Duration) {
        let (version, last_heartbeat) = self.state.announced.entry(object.slot(), Default::default);
        // An update may have been true before the last heartbeat left, and receivers would discard it as overtaken.
        let time = time.max(*last_heartbeat);
        *version = object.version();
        if !self.state.yielded.contains(&object.id()) {
            self.send_image(object, object.entity_state(), time, false);
        }
        if !object.is_simulated() {
            self.state.heartbeats.set(object.slot(), self.now + next_heartbeat);
        }
    }

    fn deactivate(&mut self, object: &Object, last_shown: Option<EntityStateView<'_>>) {
        self.state.heartbeats.clear(object.slot());
        self.send_image(object, last_shown.or(object.entity_state()), self.now, true);
    }

    fn send_image(&mut self, object: &Object, state: Option<EntityStateView<'_>>, time: Time, deactivated: bool) {
        let (Some(state), Some(latest)) = (state, object.entity_state()) else { return };
        let mut made = std::mem::take(&mut self.state.made);
        if deactivated { state.bytes() } else { object.pdus() }.clone_into(&mut made);
        if deactivated {
            patch::set_coupled(&mut made, false);
            patch::set_appearance(&mut made, state.appearance().with_deactivated(true));
        }
        let is_thinned = self.settings.thin.is_some();
        if is_thinned && !deactivated {
            self.state.thinning.complete(object, &mut made);
        }
        // A DIS entity keeps the last time that its own simulator gave, since receivers compare timestamps.
        if object.is_simulated() {
            patch::set_timestamp(&mut made, latest.pdu().timestamp());
        } else {
            let time = time.max(object.valid_at());
            if time > object.valid_at() {
                advance_entity_state(&mut made, time.seconds_since(object.valid_at()));
            }
            patch::set_timestamp(&mut made, time.into());
        }
        if is_thinned {
            let true_at = if object.is_simulated() { object.valid_at() } else { time.max(object.valid_at()) };
            self.state.thinning.note_sent(object, &mut made, true_at);
        }
        self.send(DisPdus { bytes: &made, datagram: 0, padding: 0 }, object.exercise(), true);
        self.state.made = made;
    }

    /// Sends PDUs of the world's `exercise`, patched as this network needs. `made` ones did not arrive in this form.
    #[inline]
    fn send(&mut self, pdus: DisPdus<'_>, exercise: u8, made: bool) {
        let settings = self.settings;
        if !made && settings.wire_exercise.is_none() && settings.version.is_none() && !settings.centripetal {
            return self.enqueue(pdus);
        }
        let mut patched = std::mem::take(&mut self.state.patched);
        patched.clear();
        let mut end = 0;
        for pdu in frames(pdus.bytes).flatten() {
            patched.extend_from_slice(&pdus.bytes[end..pdu.offset()]);
            end = pdu.offset() + pdu.bytes().len();
            let start = patched.len();
            let version = settings.version.filter(|&version| version != pdu.version());
            let converted = version.is_some_and(|version| convert_version(pdu, version, &mut patched).is_ok());
            if !converted {
                self.counters.unconverted += u64::from(version.is_some());
                patched.truncate(start);
                patched.extend_from_slice(pdu.bytes());
            }
            let bytes = &mut patched[start..];
            patch::set_exercise(bytes, settings.exercise_out(exercise));
            if let Some(state) = pdu.entity_state().filter(|_| settings.centripetal) {
                rewrite_acceleration(state, Kinematics::with_centripetal, bytes);
            }
            if let Some(sent) = frames(bytes).flatten().next().filter(|_| made || converted || settings.centripetal) {
                self.loops.remember_sent(sent, exercise, self.now);
            }
        }
        self.enqueue(DisPdus { bytes: &patched, ..pdus });
        self.state.patched = patched;
    }

    #[inline]
    fn enqueue(&mut self, pdus: DisPdus<'_>) {
        if let Some(duty) = self.duty.as_mut().filter(|duty| !duty.sending.is_working()) {
            duty.unsent.push(self.now, (), pdus.bytes);
            while let Some(oldest) = duty.unsent.pop_excess() {
                self.counters.count_dropped_pdus(DropReason::Standby, oldest);
            }
            return;
        }
        let bundled_with = std::mem::replace(&mut self.state.open_datagram, pdus.datagram);
        let fitting = |limit: usize| self.outbox.last_len().filter(|length| length + pdus.bytes.len() <= limit);
        let padding = match self.settings.bundling {
            Bundling::AsReceived if pdus.datagram != 0 && pdus.datagram == bundled_with => {
                let padding =
                    |length: usize| if pdus.padding > 0 { length.next_multiple_of(ALIGNMENT) - length } else { 0 };
                fitting(MAX_DATAGRAM).map(padding)
            }
            // Receivers disagree on whether there is padding, so we bundle only where none is needed.
            Bundling::UpTo(limit) => fitting(limit).filter(|length| length % ALIGNMENT == 0).map(|_| 0),
            _ => None,
        };
        let queued = match padding {
            Some(padding) => {
                self.outbox.extend_last(&[0; ALIGNMENT][..padding]).and_then(|()| self.outbox.extend_last(pdus.bytes))
            }
            None => self.outbox.push(pdus.bytes),
        };
        self.has_queued |= queued.is_ok();
        if queued.is_err() {
            self.state.open_datagram = 0;
            self.counters.count_dropped_pdus(DropReason::QueueFull, pdus.bytes);
        }
    }
}

/// Changes the convention of a body-axis acceleration in `bytes`, which begin with a copy of `state`.
pub(super) fn rewrite_acceleration(
    state: EntityStateView<'_>,
    convert: fn(Kinematics) -> Kinematics,
    bytes: &mut [u8],
) {
    let motion = Kinematics::from(state);
    if motion.algorithm.uses_body_axes() && motion.algorithm.accelerates() {
        let mut dead_reckoning = state.dead_reckoning();
        dead_reckoning.acceleration = convert(motion).acceleration.to_array().map(|part| part as f32);
        patch::set_dead_reckoning(bytes, dead_reckoning);
    }
}
