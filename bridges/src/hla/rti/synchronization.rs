//! Federation management: synchronization points.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use simfed_federation::world::LONGEST_NAME;

use super::{Execution, Request, Result, not_implemented};
use crate::hla::messages::{Call, Callback, FederateHandle, Response, SynchronizationFailure, Tag};

const MOST_POINTS: usize = 1024;
const LONGEST_TAG: usize = 64 << 10;

/// The points that have been announced and not yet reached by all, by their labels.
pub(super) type Points = BTreeMap<String, Point>;

#[derive(Clone, Debug)]
pub(super) struct Point {
    tag: Tag,
    /// It was registered with no set, so federates that join later take part.
    is_for_all: bool,
    /// Whether each member succeeded, once it has said.
    pub members: BTreeMap<FederateHandle, Option<bool>>,
}

pub(super) fn check_label(label: &str) -> Result<()> {
    require!(label.len() <= LONGEST_NAME, RTIinternalError, "a label has at most {LONGEST_NAME} bytes");
    Ok(())
}

impl Request<'_> {
    pub fn synchronization_call(&mut self, call: Call) -> Result {
        match call {
            Call::RegisterFederationSynchronizationPoint { label, tag } => self.register_point(label, tag, &[])?,
            Call::RegisterFederationSynchronizationPointWithSet { label, tag, federates } => {
                self.register_point(label, tag, &federates)?;
            }
            Call::SynchronizationPointAchieved { label, successfully } => {
                let member = self.execution.points.get_mut(&label).and_then(|point| point.members.get_mut(&self.me));
                let Some(outcome @ None) = member else {
                    return Err(exception!(SynchronizationPointLabelNotAnnounced, "{label:?} does not await it"));
                };
                *outcome = Some(successfully);
                self.execution.close_points();
            }
            other => return Err(not_implemented(&other)),
        }
        Ok(Response::Done)
    }

    fn register_point(&mut self, label: String, tag: Tag, set: &[FederateHandle]) -> Result<()> {
        check_label(&label)?;
        require!(tag.len() <= LONGEST_TAG, RTIinternalError, "a point's tag has at most {LONGEST_TAG} bytes");
        for &handle in set {
            require!(self.was_given_out(handle), InvalidFederateHandle, "no federate has had the handle {}", handle.0);
        }
        let Execution { points, federates, .. } = &*self.execution;
        let failure = if points.contains_key(&label) {
            Some(SynchronizationFailure::LabelNotUnique)
        } else {
            set.iter().any(|it| !federates.contains_key(it)).then_some(SynchronizationFailure::SetMemberNotJoined)
        };
        if let Some(reason) = failure {
            self.reply(Callback::SynchronizationPointRegistrationFailed { label, reason });
            return Ok(());
        }
        require!(points.len() < MOST_POINTS, RTIinternalError, "at most {MOST_POINTS} points can be open at once");
        let members: BTreeSet<_> = federates.keys().copied().filter(|it| set.is_empty() || set.contains(it)).collect();
        self.reply(Callback::SynchronizationPointRegistrationSucceeded { label: label.clone() });
        let announcement = Callback::AnnounceSynchronizationPoint { label: label.clone(), tag: tag.clone() };
        self.execution.tell_each(members.iter().copied(), announcement);
        let members = members.into_iter().map(|member| (member, None)).collect();
        self.execution.points.insert(label, Point { tag, is_for_all: set.is_empty(), members });
        Ok(())
    }
}

impl Execution {
    /// Queues one callback for several federates.
    pub fn tell_each(&mut self, federates: impl IntoIterator<Item = FederateHandle>, callback: Callback) {
        federates.into_iter().for_each(|it| self.outbox.address(self.federates[&it].session, Default::default()));
        self.outbox.seal(callback);
    }

    /// Adds a federate that has just joined to the points that are for all.
    pub fn announce_points(&mut self, federate: FederateHandle) {
        for (label, point) in self.points.iter_mut().filter(|(_, point)| point.is_for_all) {
            point.members.insert(federate, None);
            let announcement = Callback::AnnounceSynchronizationPoint { label: label.clone(), tag: point.tag.clone() };
            self.outbox.push(self.federates[&federate].session, announcement);
        }
    }

    /// Nobody waits for a federate that has resigned.
    pub fn leave_points(&mut self, federate: FederateHandle) {
        self.points.values_mut().for_each(|point| _ = point.members.remove(&federate));
        self.close_points();
    }

    fn close_points(&mut self) {
        let points = std::mem::take(&mut self.points).into_iter();
        let reached: Points;
        (reached, self.points) = points.partition(|(_, point)| point.members.values().all(Option::is_some));
        for (label, Point { members, .. }) in reached {
            let failed = members.iter().filter(|(_, outcome)| **outcome == Some(false)).map(|it| *it.0).collect();
            self.tell_each(members.into_keys(), Callback::FederationSynchronized { label, failed });
        }
    }
}
