//! Callbacks on their way to sessions. A federate that is behind, or has asked for a lower rate, gets only the newest
//! best-effort state of each object.

use std::collections::BTreeSet;
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use simfed_federation::time::Time;

use crate::hla::messages::{AttributeValues, Callback, ObjectHandle, OrderType, TransportationHandle};
use crate::hla::{Outlet, SessionId};

/// How often a session that is backed up is looked at again.
const RETRY_AFTER: Duration = Duration::from_millis(5);

#[derive(Debug, Default)]
pub(super) struct Outbox {
    /// Each with the end of its addresses.
    callbacks: Vec<(Callback, usize)>,
    /// Each session with the least time that it wants between updates. One that has resigned is `None`.
    addresses: Vec<Option<(SessionId, Duration)>>,
    backlogs: HashMap<SessionId, Backlog>,
    /// Constrained federates between two advances, whose backlogs wait for the next grant.
    resting: HashSet<SessionId>,
    /// The sessions that get the callback in hand at once.
    ready: Vec<SessionId>,
}

/// At most one entry for each object that the federate knows.
#[derive(Debug, Default)]
struct Backlog {
    held: HashMap<ObjectHandle, Held>,
    queue: BTreeSet<(Time, ObjectHandle)>,
    retry_at: Time,
    /// The federate has been told to save or restore, and not yet how that ended.
    is_paused: bool,
}

#[derive(Debug)]
struct Held {
    /// `None` while the last update is only too recent for another.
    update: Option<Box<Callback>>,
    due: Time,
    spacing: Duration,
}

impl Outbox {
    pub fn push(&mut self, session: SessionId, callback: Callback) {
        self.address(session, Duration::ZERO);
        self.seal(callback);
    }

    /// Names a receiver of the callback that is [sealed](Self::seal) next.
    #[inline]
    pub fn address(&mut self, session: SessionId, spacing: Duration) {
        self.addresses.push(Some((session, spacing)));
    }

    #[inline]
    pub fn seal(&mut self, callback: Callback) {
        self.callbacks.push((callback, self.addresses.len()));
    }

    /// Discards what waits for a federate that has resigned.
    pub fn forget(&mut self, session: SessionId) {
        self.addresses.iter_mut().for_each(|address| _ = address.take_if(|(to, _)| *to == session));
        self.backlogs.remove(&session);
        self.resting.remove(&session);
    }

    pub fn set_resting(&mut self, session: SessionId, is_resting: bool) {
        _ = if is_resting { self.resting.insert(session) } else { self.resting.remove(&session) };
    }

    /// Discards the state that is held for an object which the federate no longer knows.
    pub fn forget_object(&mut self, session: SessionId, object: ObjectHandle) {
        self.backlogs.get_mut(&session).and_then(|backlog| backlog.take(object));
    }

    pub fn next_deadline(&self) -> Time {
        let open = self.backlogs.iter().filter(|(session, it)| !it.is_paused && !self.resting.contains(session));
        let due = open.filter_map(|(_, backlog)| Some(backlog.queue.first()?.0.max(backlog.retry_at)));
        due.min().unwrap_or(Time::NEVER)
    }

    #[inline]
    pub fn flush(&mut self, now: Time, outlet: &mut impl Outlet) {
        if !self.backlogs.is_empty() {
            self.backlogs.retain(|&session, it| self.resting.contains(&session) || it.release(session, now, outlet));
        }
        let mut start = 0;
        for (callback, end) in &self.callbacks {
            let (object, is_state) = concern(callback);
            self.ready.clear();
            for &(session, spacing) in self.addresses[std::mem::replace(&mut start, *end)..*end].iter().flatten() {
                let is_paused = || self.backlogs.get(&session).is_some_and(|backlog| backlog.is_paused);
                let waits = is_state && (outlet.is_backed_up(session) || is_paused());
                let is_kept = match object {
                    Some(object) if waits || (is_state && !spacing.is_zero()) => {
                        self.backlogs.entry(session).or_default().offer(object, callback, waits, spacing, now)
                    }
                    Some(object) => {
                        // Whatever else is said of an object must not overtake its state.
                        let held = self.backlogs.get_mut(&session).and_then(|backlog| backlog.take(object));
                        held.inspect(|update| outlet.callback(session, update));
                        false
                    }
                    None => {
                        prepare(&mut self.backlogs, session, callback, now, outlet);
                        false
                    }
                };
                self.ready.extend((!is_kept).then_some(session));
            }
            self.ready.iter().for_each(|&session| outlet.callback(session, callback));
        }
        self.callbacks.clear();
        self.addresses.clear();
    }
}

/// Held state goes ahead of a grant, and stays held during a save or a restore.
#[inline]
fn prepare(
    backlogs: &mut HashMap<SessionId, Backlog>,
    session: SessionId,
    callback: &Callback,
    now: Time,
    outlet: &mut impl Outlet,
) {
    match callback {
        Callback::TimeAdvanceGrant { .. } | Callback::FlushQueueGrant { .. } => {
            backlogs.entry(session).and_modify(|backlog| _ = backlog.release(session, now, outlet));
        }
        Callback::InitiateFederateSave { .. }
        | Callback::InitiateFederateSaveWithTime { .. }
        | Callback::FederationRestoreBegun => backlogs.entry(session).or_default().is_paused = true,
        Callback::FederationSaved
        | Callback::FederationNotSaved { .. }
        | Callback::FederationRestored
        | Callback::FederationNotRestored { .. } => {
            backlogs.entry(session).and_modify(|backlog| backlog.is_paused = false);
        }
        _ => {}
    }
}

impl Backlog {
    /// Says whether it has kept the update for later.
    fn offer(&mut self, object: ObjectHandle, update: &Callback, waits: bool, spacing: Duration, now: Time) -> bool {
        match self.held.get_mut(&object) {
            Some(held) => held.update = Some(Box::new(merged(held.update.as_deref_mut(), update.clone()))),
            None if waits => self.hold(object, Held { update: Some(Box::new(update.clone())), due: now, spacing }),
            None => {
                self.hold(object, Held { update: None, due: now + spacing, spacing });
                return false;
            }
        }
        true
    }

    fn hold(&mut self, object: ObjectHandle, held: Held) {
        self.queue.insert((held.due, object));
        self.held.insert(object, held);
    }

    fn take(&mut self, object: ObjectHandle) -> Option<Box<Callback>> {
        let held = self.held.remove(&object)?;
        self.queue.remove(&(held.due, object));
        held.update
    }

    /// Sends what is due, the longest held first, and says whether anything is left.
    fn release(&mut self, session: SessionId, now: Time, outlet: &mut impl Outlet) -> bool {
        while let Some(&(_, object)) = self.queue.first().filter(|(due, _)| *due <= now && !self.is_paused) {
            if outlet.is_backed_up(session) {
                self.retry_at = now + RETRY_AFTER;
                break;
            }
            let spacing = self.held[&object].spacing;
            let Some(update) = self.take(object) else { continue };
            outlet.callback(session, &update);
            if !spacing.is_zero() {
                self.hold(object, Held { update: None, due: now + spacing, spacing });
            }
        }
        self.is_paused || !self.held.is_empty()
    }
}

/// The object that a callback is about, and whether it is state that a newer one may replace.
#[inline]
fn concern(callback: &Callback) -> (Option<ObjectHandle>, bool) {
    match *callback {
        Callback::ReflectAttributeValues { object, transportation, .. }
        | Callback::ReflectAttributeValuesWithTime {
            object,
            transportation,
            received_order: OrderType::Receive,
            retraction: None,
            ..
        } => (Some(object), transportation == TransportationHandle::BEST_EFFORT),
        Callback::ReflectAttributeValuesWithTime { object, .. }
        | Callback::RemoveObjectInstance { object, .. }
        | Callback::RemoveObjectInstanceWithTime { object, .. }
        | Callback::AttributesOutOfScope { object, .. }
        | Callback::AttributeOwnershipAcquisitionNotification { object, .. } => (Some(object), false),
        _ => (None, false),
    }
}

fn values_of(callback: &mut Callback) -> Option<&mut AttributeValues> {
    match callback {
        Callback::ReflectAttributeValues { values, .. } | Callback::ReflectAttributeValuesWithTime { values, .. } => {
            Some(values)
        }
        _ => None,
    }
}

/// The newer update, with the values that only the older has.
fn merged(older: Option<&mut Callback>, mut newer: Callback) -> Callback {
    if let (Some(old), Some(new)) = (older.and_then(values_of), values_of(&mut newer)) {
        for (attribute, value) in old.iter() {
            if new.get(attribute).is_none() {
                new.push(attribute, value);
            }
        }
    }
    newer
}
