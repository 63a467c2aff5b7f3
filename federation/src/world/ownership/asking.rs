//! The side that makes a request, and sees that it ends.

use std::time::Duration;

use super::*;
use crate::rights::{WARRANTS, is_always_signed};
use crate::rpr;
use crate::world::changes::check_size;
use crate::world::{Object, World, WorldError};

/// How long a cancellation waits to learn whether a grant has crossed it.
const CANCEL_PATIENCE: Duration = Duration::from_secs(2);
/// Requests that fall due this close together are served in one pass.
const GRAIN: Duration = Duration::from_millis(20);

impl World {
    /// Asks for attributes that the federate publishes. What has no owner, or is on offer, is granted at once.
    ///
    /// What an Entity State carries passes to or from a DIS simulator only as a whole, so such a request is widened.
    pub fn acquire(
        &mut self,
        member: Member,
        id: ObjectId,
        mut terms: Terms,
        now: Time,
    ) -> Result<RequestId, WorldError> {
        let object = self.shared(id)?;
        let party =
            terms.party.filter(|party| party.is_simulator()).unwrap_or(Owner::Federate(self.federate_id(member)));
        let may_own = |attribute: &AttributeId| party.is_simulator() || self.publishes(member, object, *attribute);
        let mut attributes =
            terms.attributes.take().unwrap_or_else(|| self.attributes_of(object).filter(may_own).collect());
        attributes.extend(terms.values.iter().map(|(attribute, _)| *attribute));
        attributes.iter().try_for_each(|&attribute| self.attribute(object, attribute).map(drop))?;
        if attributes.is_empty() || !attributes.iter().all(may_own) {
            return Err(WorldError::NotPublished(self.class_name(object.class())?));
        }
        if (party.is_simulator() || object.is_simulated()) && attributes.iter().any(|&it| goes_with_entity_state(it)) {
            let owner = object.owner(rpr::attribute::SPATIAL);
            attributes.extend(
                self.attributes_of(object).filter(|&it| goes_with_entity_state(it) || object.owner(it) == owner),
            );
        }
        let step = if terms.only_if_available { Move::AcquireIfAvailable } else { Move::Acquire };
        terms.values.extend(self.warrant_for(member, id, party)?.map(|warrant| (WARRANTS, warrant.to_bytes())));
        self.open(member, id, step, attributes, Terms { party: Some(party), ..terms }, now)
    }

    /// Asks the owners of attributes to apply values.
    pub fn request_change(
        &mut self,
        member: Member,
        id: ObjectId,
        mut terms: Terms,
        now: Time,
    ) -> Result<RequestId, WorldError> {
        let object = self.existing(id)?;
        let attributes: Vec<_> = terms.values.iter().map(|(attribute, _)| *attribute).collect();
        attributes.iter().try_for_each(|&attribute| self.attribute(object, attribute).map(drop))?;
        if let Some(&signed) = attributes.iter().find(|&&it| is_always_signed(it)) {
            let name = &self.attribute(object, signed)?.name;
            return Err(WorldError::Forbidden(format!("{name} is signed by whoever sets it, so it must be acquired")));
        }
        let warrant = self.warrant_for(member, id, Owner::Federate(self.federate_id(member)))?;
        terms.values.extend(warrant.map(|warrant| (WARRANTS, warrant.to_bytes())));
        self.open(member, id, Move::Change, attributes, terms, now)
    }

    /// Invites others to take attributes over. The federate keeps them until someone does.
    ///
    /// An offer to a DIS simulator of anything that an Entity State carries is widened to all that the federate owns.
    pub fn offer(&mut self, member: Member, id: ObjectId, terms: Terms, now: Time) -> Result<RequestId, WorldError> {
        let mut attributes = self.held(member, id, terms.attributes.as_deref())?;
        if (terms.party.is_some_and(Owner::is_simulator) || self.existing(id)?.is_simulated())
            && attributes.iter().any(|&it| goes_with_entity_state(it))
        {
            attributes = self.held(member, id, None)?;
        }
        let request = self.open(member, id, Move::Offer, attributes, terms, now)?;
        self.serve_claims(id, now);
        Ok(request)
    }

    /// Withdraws a request. It is still answered: as cancelled, or as granted if the grant was on its way.
    pub fn cancel(&mut self, id: ObjectId, request: RequestId, now: Time) {
        let Some(asked) = self.desk.asked.get_mut(&(id, request)) else { return };
        if asked.negotiation.step == Move::Offer {
            return self.close(id, request, Outcome::Cancelled);
        }
        (asked.is_cancelled, asked.repeat_at) = (true, Time::NEVER);
        asked.deadline = asked.deadline.min(now + CANCEL_PATIENCE);
        self.desk.deadline = self.desk.deadline.min(asked.deadline);
        let cancel = asked.negotiation.bare(Move::Cancel, asked.negotiation.attributes.clone(), None);
        self.negotiate(cancel, now);
    }

    /// Withdraws some attributes of a request, which stays open for the others. Those of an acquisition are
    /// [denied](OwnershipNotice::Denied) as cancelled, unless their grant was on its way.
    pub fn cancel_part(&mut self, id: ObjectId, request: RequestId, attributes: &[AttributeId], now: Time) {
        let Some(Asked { negotiation, .. }) = self.desk.asked.get_mut(&(id, request)) else { return };
        if negotiation.step == Move::Offer {
            negotiation.attributes.retain(|it| !attributes.contains(it));
            if negotiation.attributes.is_empty() {
                self.close(id, request, Outcome::Cancelled);
            }
            return;
        }
        let part: Vec<_> = negotiation.attributes.iter().copied().filter(|it| attributes.contains(it)).collect();
        if !part.is_empty() {
            let cancel = negotiation.bare(Move::Cancel, part, None);
            self.negotiate(cancel, now);
        }
    }

    /// The acquisitions that wait for federates of this node to release attributes of an object.
    pub fn waiting_acquisitions(&self, id: ObjectId) -> impl Iterator<Item = &Negotiation> {
        requests_about(&self.desk.claims, id).map(|(_, claim)| &claim.negotiation).filter(|it| it.is_acquisition())
    }

    /// The federate's open requests about an object, each with the attributes that are still open.
    pub fn open_requests(&self, member: Member, id: ObjectId) -> impl Iterator<Item = &Negotiation> {
        requests_about(&self.desk.asked, id)
            .filter(move |(_, asked)| asked.member == member)
            .map(|(_, asked)| &asked.negotiation)
    }

    pub(crate) fn has_open_requests(&self, id: ObjectId) -> bool {
        requests_about(&self.desk.asked, id).next().is_some()
    }

    pub fn ownership_totals(&self) -> OwnershipTotals {
        self.desk.totals
    }

    /// Ends the requests that have timed out, and repeats those that wait.
    pub(in crate::world) fn tend_requests(&mut self, now: Time) {
        if now < self.desk.deadline {
            return;
        }
        self.desk.claims.retain(|_, claim| claim.expires > now);
        let due = self.desk.asked.iter().filter(|(_, asked)| asked.deadline.min(asked.repeat_at) <= now);
        for (id, request) in due.map(|(key, _)| *key).collect::<Vec<_>>() {
            match self.desk.asked.get(&(id, request)) {
                Some(asked) if asked.deadline > now => self.repeat(id, request, now),
                Some(asked) => self.give_up(
                    id,
                    request,
                    if asked.is_cancelled { Outcome::Cancelled } else { Outcome::TimedOut },
                    now,
                ),
                None => {}
            }
        }
        let asked = self.desk.asked.values().map(|asked| asked.deadline.min(asked.repeat_at));
        let next = asked.chain(self.desk.claims.values().map(|claim| claim.expires)).min();
        self.desk.deadline = next.map_or(Time::NEVER, |next| next.max(now + GRAIN));
    }

    fn open(
        &mut self,
        member: Member,
        id: ObjectId,
        step: Move,
        mut attributes: Vec<AttributeId>,
        terms: Terms,
        now: Time,
    ) -> Result<RequestId, WorldError> {
        if self.desk.asked.len() >= MOST_REQUESTS {
            return Err(WorldError::TooManyRequests(MOST_REQUESTS));
        }
        let values = terms.values.iter().map(|(_, value)| value.len());
        check_size("a request's values and tag", values.sum::<usize>() + terms.tag.len())?;
        attributes.sort_by_key(|attribute| attribute.0);
        attributes.dedup();
        let request = self.next_request(member);
        let Terms { values, party, confirm, timeout, tag, .. } = terms;
        let negotiation = Negotiation { object: id, request, step, attributes, party, outcome: None, values, tag };
        if !self.desk.asked_bytes.takes(&negotiation, self.desk.asked.values().map(|asked| &asked.negotiation)) {
            return Err(WorldError::TooLarge {
                what: "the values and tags of all open requests",
                most: MOST_REQUEST_BYTES,
            });
        }
        let deadline = now + timeout;
        let asked = Asked {
            member,
            negotiation,
            confirm,
            is_unprompted: false,
            failure: None,
            is_cancelled: false,
            deadline,
            repeat_at: Time::NEVER,
        };
        self.desk.asked.insert((id, request), asked);
        self.desk.deadline = self.desk.deadline.min(deadline);
        self.advance(id, request, now);
        self.repeat(id, request, now);
        Ok(request)
    }

    pub(super) fn next_request(&mut self, member: Member) -> RequestId {
        self.desk.counter += 1;
        RequestId { by: self.federate_id(member), number: self.desk.counter as u32 }
    }

    /// Acquires an orphan for a federate that has not asked for it.
    pub(super) fn adopt(&mut self, member: Member, id: ObjectId, attributes: Vec<AttributeId>, now: Time) {
        let first_notice = self.journal.notices.len();
        let terms = Terms { attributes: Some(attributes), only_if_available: true, ..Terms::default() };
        // With too many requests open it stays an orphan.
        let Ok(request) = self.acquire(member, id, terms, now) else { return };
        match self.desk.asked.get_mut(&(id, request)) {
            Some(asked) => asked.is_unprompted = true,
            None => self.journal.forget_answers(first_notice, request),
        }
    }

    pub(super) fn repeat(&mut self, id: ObjectId, request: RequestId, now: Time) {
        let Some(asked) = self.desk.asked.get_mut(&(id, request)).filter(|asked| !asked.is_cancelled) else { return };
        if asked.negotiation.is_acquisition() {
            asked.repeat_at = now + REPEAT_AFTER;
            self.desk.deadline = self.desk.deadline.min(asked.repeat_at);
        }
        let negotiation = asked.negotiation.clone();
        self.negotiate(negotiation, now);
    }

    /// Strikes from a request the attributes that have gone where it wants them, and ends it if that is all.
    pub(super) fn advance(&mut self, id: ObjectId, request: RequestId, now: Time) {
        let (Some(asked), Some(object)) = (self.desk.asked.get_mut(&(id, request)), self.store.by_id(id)) else {
            return;
        };
        let (member, negotiation) = (asked.member, &mut asked.negotiation);
        let (step, party) = (negotiation.step, negotiation.party);
        negotiation.attributes.retain(|&attribute| match step {
            Move::Offer => object.is_held_by(request.by, attribute),
            Move::Change => true,
            _ => Some(object.owner(attribute)) != party,
        });
        let is_done = negotiation.attributes.is_empty();
        let is_acquisition = negotiation.is_acquisition();
        let is_granted = |(attribute, _): &mut (AttributeId, Vec<u8>)| {
            is_acquisition && *attribute != WARRANTS && object.is_held_by(request.by, *attribute)
        };
        let granted: OwnedValues = negotiation.values.extract_if(.., is_granted).collect();
        if !granted.is_empty() && self.update_owned(member, id, &granted, now).is_err() {
            self.desk.asked.entry((id, request)).and_modify(|asked| asked.failure = Some(Outcome::Refused));
        }
        if is_done {
            self.close(id, request, Outcome::Granted);
        }
    }

    pub(super) fn hear_answer(&mut self, answer: &Negotiation, now: Time) {
        let (id, request) = (answer.object, answer.request);
        let (Some(asked), Some(outcome)) = (self.desk.asked.get_mut(&(id, request)), answer.outcome) else { return };
        let attributes: Vec<_> =
            asked.negotiation.attributes.extract_if(.., |it| answer.attributes.contains(it)).collect();
        let is_done = asked.negotiation.attributes.is_empty();
        if outcome != Outcome::Granted && !attributes.is_empty() {
            asked.failure = Some(outcome);
            if !asked.is_unprompted {
                self.journal.notify(asked.member, OwnershipNotice::Denied { object: id, request, attributes, outcome });
            }
        }
        match outcome {
            _ if !is_done => {}
            Outcome::Granted | Outcome::Cancelled => self.close(id, request, outcome),
            // A repeat may have crossed the answer, and other nodes keep a place for the request.
            _ => self.give_up(id, request, outcome, now),
        }
    }

    fn give_up(&mut self, id: ObjectId, request: RequestId, outcome: Outcome, now: Time) {
        let waiting = self.desk.asked.get(&(id, request)).filter(|asked| asked.negotiation.step != Move::Offer);
        let cancel = waiting.map(|asked| asked.negotiation.bare(Move::Cancel, Vec::new(), None));
        self.close(id, request, outcome);
        cancel.into_iter().for_each(|cancel| self.negotiate(cancel, now));
    }

    fn close(&mut self, id: ObjectId, request: RequestId, outcome: Outcome) {
        if let Some(asked) = self.desk.asked.remove(&(id, request)).filter(|asked| !asked.is_unprompted) {
            let outcome = if outcome == Outcome::Granted { asked.failure.unwrap_or(outcome) } else { outcome };
            self.journal.notify(asked.member, OwnershipNotice::Answered { object: id, request, outcome });
        }
    }

    /// Ends everything that concerns an object which has ended.
    #[inline]
    pub(in crate::world) fn close_requests(&mut self, id: ObjectId) {
        for request in ids_about(&self.desk.asked, id) {
            self.close(id, request, Outcome::ObjectGone);
        }
        for request in ids_about(&self.desk.claims, id) {
            self.desk.claims.remove(&(id, request));
        }
    }

    pub(in crate::world) fn withdraw_requests(&mut self, member: Member, now: Time) {
        let theirs = self.desk.asked.iter().filter(|(_, asked)| asked.member == member);
        for (id, request) in theirs.map(|(key, _)| *key).collect::<Vec<_>>() {
            self.give_up(id, request, Outcome::Cancelled, now);
        }
    }

    pub(super) fn publishes(&self, member: Member, object: &Object, attribute: AttributeId) -> bool {
        self.seat(member).published.iter().any(|declared| {
            let has_it =
                || self.schema.class(declared.class).is_some_and(|class| class.attribute_by_id(attribute).is_some());
            (declared.includes(attribute) || attribute == rpr::attribute::PRIVILEGE_TO_DELETE)
                && object.classes().any(|class| self.schema.is_a(class, declared.class))
                && has_it()
        })
    }
}

pub(super) fn goes_with_entity_state(attribute: AttributeId) -> bool {
    rpr::is_carried(attribute) || attribute == rpr::attribute::PRIVILEGE_TO_DELETE
}

impl Negotiation {
    pub fn is_acquisition(&self) -> bool {
        matches!(self.step, Move::Acquire | Move::AcquireIfAvailable)
    }
}
