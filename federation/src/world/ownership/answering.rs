//! The side that holds attributes, and answers for them.

use super::asking::goes_with_entity_state;
use super::*;
use crate::rights::WARRANTS;
use crate::world::changes::check_size;
use crate::world::{NodeId, Object, World, WorldError};

impl World {
    /// Hands attributes (all that the federate owns, if none are named) to those who have waited longest for them,
    /// and returns those that went. The others stay.
    pub fn release(
        &mut self,
        member: Member,
        id: ObjectId,
        attributes: Option<&[AttributeId]>,
        now: Time,
    ) -> Result<Vec<AttributeId>, WorldError> {
        let mut attributes = self.held(member, id, attributes)?;
        self.grant_claims(id, &attributes, now);
        let (object, federate) = (self.existing(id)?, self.federate_id(member));
        attributes.retain(|&attribute| !object.is_held_by(federate, attribute));
        Ok(attributes)
    }

    /// Gives attributes up whether or not anyone wants them, and tells those who might.
    pub fn abandon(
        &mut self,
        member: Member,
        id: ObjectId,
        attributes: Option<&[AttributeId]>,
        tag: &[u8],
        now: Time,
    ) -> Result<(), WorldError> {
        check_size("a tag", tag.len())?;
        let mut attributes = self.held(member, id, attributes)?;
        let released = self.release(member, id, Some(&attributes), now)?;
        attributes.retain(|attribute| !released.contains(attribute));
        if !attributes.is_empty() {
            let nobody = Owner::Nobody { custodian: self.node };
            // Nodes that never saw this federate own them take its user's word.
            let warrant = self.warrant_for(member, id, nobody).ok().flatten();
            self.pass(id, &attributes, nobody, None, now);
            self.keep_warrants(id, warrant);
            let (request, values, tag) = (self.next_request(member), Vec::new(), tag.to_vec());
            self.negotiate(
                Negotiation {
                    object: id,
                    request,
                    step: Move::Offer,
                    attributes,
                    party: None,
                    outcome: None,
                    values,
                    tag,
                },
                now,
            );
        }
        Ok(())
    }

    /// Turns down a request for the federate's attributes: one, or with none named every one that waits.
    pub fn refuse(
        &mut self,
        member: Member,
        id: ObjectId,
        request: Option<RequestId>,
        attributes: Option<&[AttributeId]>,
        now: Time,
    ) -> Result<(), WorldError> {
        let attributes = self.held(member, id, attributes)?;
        let waiting = requests_about(&self.desk.claims, id).map(|(request, _)| request);
        for request in waiting.filter(|&each| request.is_none_or(|one| one == each)).collect::<Vec<_>>() {
            self.answer_claim(id, request, &attributes, Outcome::Refused, now);
        }
        Ok(())
    }

    /// Applies the values that a request asks of the federate. A request that has ended changes nothing.
    pub fn accept_change(
        &mut self,
        member: Member,
        id: ObjectId,
        request: RequestId,
        now: Time,
    ) -> Result<(), WorldError> {
        let held = self.held(member, id, None)?;
        let Some(claim) = self.desk.claims.get(&(id, request)).filter(|claim| claim.negotiation.step == Move::Change)
        else {
            return Ok(());
        };
        // Rules may have come to apply while it waited.
        if !self.may_ask(&claim.negotiation) {
            self.answer_claim(id, request, &held, Outcome::Refused, now);
            return Ok(());
        }
        let is_open = |attribute| held.contains(attribute) && claim.negotiation.attributes.contains(attribute);
        let values: OwnedValues =
            claim.negotiation.values.iter().filter(|(attribute, _)| is_open(attribute)).cloned().collect();
        self.update_owned(member, id, &values, now)?;
        self.answer_claim(id, request, &held, Outcome::Granted, now);
        Ok(())
    }

    /// Turns down an offer that names its taker, so that whoever made it need not wait.
    pub fn decline(&mut self, offer: &Negotiation, now: Time) {
        if offer.step == Move::Offer && offer.party.is_some() {
            self.answer(offer, offer.attributes.clone(), Outcome::Refused, now);
        }
    }

    /// The requests that wait for federates of this node, the oldest first, each with the attributes that it waits for.
    pub fn waiting_requests(&self, id: ObjectId) -> impl Iterator<Item = &Negotiation> {
        let claims = self.desk.queue(id).into_iter().map(move |request| &self.desk.claims[&(id, request)].negotiation);
        claims.filter(|claim| !claim.attributes.is_empty())
    }

    /// Forgets what a dead node has asked for, so that nothing is granted to it.
    pub(crate) fn forget_requests_of(&mut self, node: NodeId) {
        self.desk.claims.retain(|(_, request), _| request.by.node != node);
    }

    /// The named attributes if the federate holds them all, or else all that it holds.
    pub(super) fn held(
        &self,
        member: Member,
        id: ObjectId,
        named: Option<&[AttributeId]>,
    ) -> Result<Vec<AttributeId>, WorldError> {
        let (object, federate) = (self.existing(id)?, self.federate_id(member));
        let all = || self.attributes_of(object).filter(|&attribute| object.is_held_by(federate, attribute)).collect();
        let attributes: Vec<_> = named.map_or_else(all, <[_]>::to_vec);
        let stranger = attributes
            .iter()
            .copied()
            .find(|&it| self.attribute(object, it).is_err() || !object.is_held_by(federate, it));
        match stranger
            .or((attributes.is_empty() && named.is_none()).then_some(crate::rpr::attribute::PRIVILEGE_TO_DELETE))
        {
            Some(attribute) => Err(self.not_owner(object, attribute)),
            None => Ok(attributes),
        }
    }

    /// Makes a move: here, and through the journal on every other node.
    pub(super) fn negotiate(&mut self, negotiation: Negotiation, now: Time) {
        self.merge_negotiation(Member::NODE, negotiation, now);
    }

    /// Acts on the attributes that this node answers for.
    pub(crate) fn hear_negotiation(&mut self, mut negotiation: Negotiation, now: Time) {
        let Some(object) = self.store.by_id(negotiation.object) else { return };
        match negotiation.step {
            Move::Answer => return self.hear_answer(&negotiation, now),
            Move::Offer => return self.spread_offer(&negotiation),
            Move::Cancel => self.desk.strike_from_claim(&negotiation),
            _ => {}
        }
        let party = negotiation.party.filter(|_| negotiation.is_acquisition());
        let known: Vec<_> = self.attributes_of(object).collect();
        let keeps_a_place = negotiation.step == Move::Acquire
            && negotiation.attributes.iter().any(|&it| Some(object.owner(it)) != party);
        negotiation
            .attributes
            .retain(|&it| object.node_of(it) == self.node && Some(object.owner(it)) != party && known.contains(&it));
        if negotiation.step == Move::Cancel {
            return self.answer(&negotiation, negotiation.attributes.clone(), Outcome::Cancelled, now);
        }
        if (negotiation.attributes.is_empty() && !keeps_a_place)
            || (negotiation.is_acquisition() && party.is_none_or(Owner::is_nobody))
        {
            return;
        }
        negotiation.attributes.sort_unstable();
        negotiation.attributes.dedup();
        negotiation.attributes.shrink_to_fit();
        if negotiation.attributes.is_empty() {
            negotiation.values.retain(|(id, _)| *id == WARRANTS);
            negotiation.tag = Vec::new();
        }
        if !self.may_ask(&negotiation) || !self.desk.makes_room_for(&negotiation) {
            return self.answer(&negotiation, negotiation.attributes.clone(), Outcome::Refused, now);
        }
        self.queue(negotiation, now);
    }

    fn queue(&mut self, negotiation: Negotiation, now: Time) {
        let (id, request, step) = (negotiation.object, negotiation.request, negotiation.step);
        let earlier = self.desk.claims.remove(&(id, request));
        self.desk.counter += 1;
        let place = earlier.as_ref().map_or(self.desk.counter, |claim| claim.place);
        let expires = now + if step == Move::Change { CHANGE_PATIENCE } else { FORGET_AFTER };
        self.desk.deadline = self.desk.deadline.min(expires);
        self.desk.claims.insert((id, request), Claim { negotiation, place, expires });
        self.serve_claims(id, now);
        let is_new = |it| earlier.as_ref().is_none_or(|claim| !claim.negotiation.attributes.contains(&it));
        self.prompt(id, request, is_new, now);
    }

    /// Tells the holders of what a claim newly waits for, and answers for what it cannot have.
    pub(super) fn prompt(&mut self, id: ObjectId, request: RequestId, is_new: impl Fn(AttributeId) -> bool, now: Time) {
        let (Some(claim), Some(object)) = (self.desk.claims.get(&(id, request)), self.store.by_id(id)) else { return };
        let step = claim.negotiation.step;
        let (unavailable, mut waiting): (Vec<_>, Vec<_>) =
            claim.negotiation.attributes.iter().partition(|&&attribute| match step {
                Move::AcquireIfAvailable => {
                    !object.owner(attribute).is_nobody()
                        && self.offer_of(object, attribute, &claim.negotiation).is_none()
                }
                Move::Change => object.owner(attribute).is_nobody(),
                _ => false,
            });
        waiting.retain(|&attribute| is_new(attribute));
        let notice =
            if step == Move::Change { OwnershipNotice::ChangeRequested } else { OwnershipNotice::ReleaseRequested };
        let notices: Vec<_> = self
            .members_among(object.holders())
            .into_iter()
            .map(|(member, federate)| {
                (member, waiting.iter().copied().filter(|&it| object.is_held_by(federate, it)).collect::<Vec<_>>())
            })
            .filter(|(_, theirs)| !theirs.is_empty())
            .map(|(member, attributes)| (member, notice(Negotiation { attributes, ..claim.negotiation.clone() })))
            .collect();
        notices.into_iter().for_each(|(member, notice)| self.journal.notify(member, notice));
        // What an Entity State carries is not to be had in part.
        let is_spoilt = moves_entity_state(object, &claim.negotiation) && !unavailable.is_empty();
        let unavailable = if is_spoilt { claim.negotiation.attributes.clone() } else { unavailable };
        self.answer_claim(id, request, &unavailable, Outcome::Unavailable, now);
    }

    /// The open offer of an attribute that a request may take up.
    fn offer_of(&self, object: &Object, attribute: AttributeId, to: &Negotiation) -> Option<&Asked> {
        requests_about(&self.desk.asked, object.id).map(|(_, asked)| asked).find(
            |Asked { negotiation: offer, .. }| {
                offer.step == Move::Offer
                    && offer.attributes.contains(&attribute)
                    && object.is_held_by(offer.request.by, attribute)
                    && (offer.party.is_none() || offer.party == to.party)
            },
        )
    }

    /// Grants what needs nobody's consent.
    pub(super) fn serve_claims(&mut self, id: ObjectId, now: Time) {
        self.grant_claims(id, &[], now);
    }

    fn is_free(&self, object: &Object, attribute: AttributeId, claim: &Negotiation) -> bool {
        match object.owner(attribute) {
            Owner::Nobody { .. } => true,
            // A simulator never sets what its Entity State has no place for.
            Owner::Simulator(_) if !moves_entity_state(object, claim) => true,
            _ => self.offer_of(object, attribute, claim).is_some_and(|offer| !offer.confirm),
        }
    }

    /// Grants what is free and what has been `released`, to those who have waited longest.
    fn grant_claims(&mut self, id: ObjectId, released: &[AttributeId], now: Time) {
        let Some(tenures) = self.store.by_id(id).map(|object| object.tenures.clone()) else { return };
        for request in self.desk.queue(id) {
            let (Some(claim), Some(object)) = (self.desk.claims.get(&(id, request)), self.store.by_id(id)) else {
                continue;
            };
            let claim = &claim.negotiation;
            let Some(party) = claim.party.filter(|_| claim.is_acquisition() && self.may_ask(claim)) else { continue };
            let may_go = |&it: &AttributeId| {
                let is_released = released.contains(&it) && object.tenure(it) == tenures.of(it);
                object.node_of(it) == self.node && (is_released || self.is_free(object, it, claim))
            };
            let granted: Vec<_> = claim.attributes.iter().copied().filter(may_go).collect();
            let splits_a_state = moves_entity_state(object, claim)
                && self.attributes_of(object).any(|it| goes_with_entity_state(it) && !granted.contains(&it));
            if !granted.is_empty() && !splits_a_state {
                let warrants: Vec<_> = claim.warrants().collect();
                self.pass(id, &granted, party, Some(request.by), now);
                self.keep_warrants(id, warrants);
            }
        }
    }

    fn answer_claim(
        &mut self,
        id: ObjectId,
        request: RequestId,
        attributes: &[AttributeId],
        outcome: Outcome,
        now: Time,
    ) {
        let Some(claim) = self.desk.claims.get_mut(&(id, request)) else { return };
        let answered: Vec<_> =
            claim.negotiation.attributes.extract_if(.., |attribute| attributes.contains(attribute)).collect();
        let negotiation = claim.negotiation.clone();
        if negotiation.attributes.is_empty() && !answered.is_empty() {
            self.desk.claims.remove(&(id, request));
        }
        self.answer(&negotiation, answered, outcome, now);
    }

    fn answer(&mut self, to: &Negotiation, attributes: Vec<AttributeId>, outcome: Outcome, now: Time) {
        if !attributes.is_empty() {
            self.negotiate(to.bare(Move::Answer, attributes, Some(outcome)), now);
        }
    }

    /// Tells the federates that could take an offer up. One for a DIS simulator goes to the bridges.
    fn spread_offer(&mut self, offer: &Negotiation) {
        let Some(object) = self.store.by_id(offer.object) else { return };
        let invitation = |(member, federate): (Member, FederateId)| {
            let is_invited = |&attribute: &AttributeId| match offer.party {
                Some(Owner::Simulator(_)) => self.seat(member).interest.everything,
                party => {
                    party.is_none_or(|party| party == Owner::Federate(federate))
                        && self.publishes(member, object, attribute)
                }
            };
            let attributes: Vec<_> = offer.attributes.iter().copied().filter(is_invited).collect();
            (federate != offer.request.by && !attributes.is_empty())
                .then(|| (member, Negotiation { attributes, ..offer.clone() }))
        };
        for (member, offer) in self.members().filter_map(invitation).collect::<Vec<_>>() {
            self.journal.notify(member, OwnershipNotice::Offered(offer));
        }
    }
}

/// Whether an acquisition would move what an Entity State carries to or from a DIS simulator.
fn moves_entity_state(object: &Object, claim: &Negotiation) -> bool {
    claim.is_acquisition()
        && (object.is_simulated() || claim.party.is_some_and(Owner::is_simulator))
        && claim.attributes.iter().any(|&it| goes_with_entity_state(it))
}

impl Desk {
    /// Says whether a claim fits. A repeat takes the place of the one before.
    fn makes_room_for(&mut self, claim: &Negotiation) -> bool {
        let key = (claim.object, claim.request);
        let others = self.claims.iter().filter(|(other, _)| **other != key).map(|(_, other)| &other.negotiation);
        (self.claims.len() < MOST_REQUESTS || self.claims.contains_key(&key)) && self.claimed_bytes.takes(claim, others)
    }

    /// A cancellation that names no attribute is of them all.
    fn strike_from_claim(&mut self, cancel: &Negotiation) {
        let key = (cancel.object, cancel.request);
        let Some(Claim { negotiation, .. }) = self.claims.get_mut(&key) else { return };
        negotiation.attributes.retain(|it| !cancel.attributes.is_empty() && !cancel.attributes.contains(it));
        if negotiation.attributes.is_empty() {
            self.claims.remove(&key);
        }
    }
}
