//! The codelets' federate as an owner: it takes what they need, and gives up whatever is asked of it.

use std::time::Duration;

use super::Codelets;
use super::exchange::Order;
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::schema::AttributeId;
use crate::time::Time;
use crate::vocabulary::attribute::{FAULT, STATE};
use crate::world::{Member, ObjectId, OwnedValues, Owner, OwnershipNotice, RequestId, Terms, World, WorldError};

/// A request that has not been met is made again after this.
const ASK_EVERY: Duration = Duration::from_secs(2);
/// Whoever has asked for a codelet's state may keep it for this long before it is asked back.
const LOAN: Duration = Duration::from_millis(500);

impl Codelets {
    /// This federate, or the partner that owns the attribute.
    pub(super) fn writer(&self, world: &World, id: ObjectId, attribute: AttributeId) -> Member {
        let owner = world.object(id).map(|object| object.owner(attribute));
        let owns = |&partner: &Member| owner == Some(Owner::Federate(world.federate_id(partner)));
        self.partners.iter().copied().find(owns).unwrap_or(self.member)
    }

    /// Sets attributes, each through the federate of this node that owns it.
    pub(super) fn write(
        &self,
        world: &mut World,
        id: ObjectId,
        values: &OwnedValues,
        time: Time,
        now: Time,
    ) -> Result<(), WorldError> {
        for &member in std::iter::once(&self.member).chain(&self.partners) {
            let theirs = values.iter().filter(|(attribute, _)| self.writer(world, id, *attribute) == member);
            let theirs: Vec<_> = theirs.map(|(attribute, value)| (*attribute, &value[..])).collect();
            if !theirs.is_empty() {
                world.update(member, id, &theirs, time, now)?;
            }
        }
        Ok(())
    }

    /// Asks for attributes. What a partner owns comes at once.
    pub(super) fn acquire(
        &self,
        world: &mut World,
        id: ObjectId,
        terms: Terms,
        now: Time,
    ) -> Result<RequestId, WorldError> {
        let object = world.object(id).ok_or(WorldError::UnknownObject(id))?;
        let classes: Vec<_> = object.classes().filter(|&class| world.schema().class(class).is_some()).collect();
        let request = world.publishing(self.member, &classes, |world| world.acquire(self.member, id, terms, now))?;
        for &partner in &self.partners {
            let open = world.open_requests(self.member, id).find(|open| open.request == request);
            let wanted = open.into_iter().flat_map(|open| open.attributes.iter().copied());
            let theirs: Vec<_> = wanted.filter(|&attribute| self.writer(world, id, attribute) == partner).collect();
            if !theirs.is_empty() {
                world.release(partner, id, Some(&theirs), now)?;
            }
        }
        Ok(request)
    }

    pub(super) fn ask_for_state(
        &mut self,
        world: &mut World,
        id: ObjectId,
        only_if_available: bool,
        now: Time,
    ) -> Result<(), WorldError> {
        let mut next = self.placements.get(&id).map_or(now, |placement| placement.ask_after);
        if now >= next {
            let attributes = Some(vec![STATE, FAULT]);
            let terms = Terms { attributes, only_if_available, timeout: ASK_EVERY, ..Terms::default() };
            self.acquire(world, id, terms, now)?;
            next = now + ASK_EVERY;
            self.placements.entry(id).and_modify(|placement| placement.ask_after = next);
        }
        self.retries.insert((next, id));
        Ok(())
    }

    /// Takes what nobody owns of a host that has lost its owner, so that its codelet can carry on.
    pub(super) fn adopt_host(&mut self, world: &mut World, id: ObjectId, host: ObjectId, now: Time) {
        let (Some(placement), Some(object)) = (self.placements.get_mut(&id), world.object(host)) else { return };
        let is_free = |&it: &AttributeId| object.owner(it).is_nobody() && object.owner(it) != Owner::UNCLAIMED;
        if ![object.chief_attribute(), PRIVILEGE_TO_DELETE].iter().any(is_free) {
            return;
        }
        let is_due = now >= placement.adopt_after;
        if is_due {
            placement.adopt_after = now + LOAN;
        }
        self.retries.insert((placement.adopt_after, id));
        if is_due {
            let attributes = Some(world.attributes_of(object).filter(is_free).collect());
            // Without the right to it the codelet runs on, and finds that it owns nothing.
            let _ = self.acquire(world, host, Terms { attributes, only_if_available: true, ..Terms::default() }, now);
        }
    }

    pub(super) fn hear_of_ownership(&mut self, notice: &OwnershipNotice) {
        match *notice {
            OwnershipNotice::ReleaseRequested(ref request) | OwnershipNotice::ChangeRequested(ref request) => {
                let is_codelet = self.placements.contains_key(&request.object);
                if is_codelet { &mut self.dirty } else { &mut self.asked_for }.insert(request.object);
            }
            OwnershipNotice::Answered { request, outcome, .. } => {
                if let (Some((codelet, ticket)), Some(running)) = (self.requests.remove(&request), &mut self.running) {
                    running.orders.push(Order::Answer { codelet, ticket, outcome });
                }
            }
            _ => {}
        }
    }

    /// Whether a request waits for something that this federate owns of an object.
    pub(super) fn is_asked_for(&self, world: &World, id: ObjectId) -> bool {
        let (Some(object), me) = (world.object(id), world.federate_id(self.member)) else { return false };
        world.waiting_requests(id).any(|request| request.attributes.iter().any(|&it| object.is_held_by(me, it)))
    }

    /// Meets the requests for a codelet that has stopped, and so has saved its state.
    pub(super) fn hand_over(&mut self, world: &mut World, id: ObjectId, now: Time) {
        self.give_way(world, id, now);
        self.placements.entry(id).and_modify(|placement| placement.ask_after = now + LOAN);
    }

    /// Makes the changes that others have asked for, and gives them what they want.
    pub(super) fn give_way(&mut self, world: &mut World, id: ObjectId, now: Time) {
        let changes = world.waiting_requests(id).filter(|request| !request.is_acquisition());
        for request in changes.map(|change| change.request).collect::<Vec<_>>() {
            if world.accept_change(self.member, id, request, now).is_err() {
                // That fails too only if the federate owns nothing of the object any more.
                let _ = world.refuse(self.member, id, Some(request), None, now);
            }
        }
        if world.release(self.member, id, None, now).is_ok() && self.is_asked_for(world, id) {
            // A part of an Entity State cannot go to a DIS simulator by itself.
            let _ = world.refuse(self.member, id, None, None, now);
        }
    }
}
