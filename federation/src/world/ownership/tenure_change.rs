//! The one place where an object's tenures change, and all that follows from it.

use simfed_pdus::dis::SimulationAddress;
use simfed_pdus::native::Succession;

use super::*;
use crate::rights::Right;
use crate::rpr::attribute::{PRIVILEGE_TO_DELETE, SPATIAL};
use crate::world::journal::{Payload, What};
use crate::world::{Object, Removal, Tenures, World};

/// An object's tenures and speaker before a change.
pub(in crate::world) struct Before {
    tenures: Tenures,
    speaker: FederateId,
}

impl Before {
    pub fn of(object: &Object) -> Self {
        Self { tenures: object.tenures.clone(), speaker: object.updated_by }
    }

    fn holder(&self, attribute: AttributeId) -> Option<FederateId> {
        Object::holder(self.tenures.of(attribute).owner, self.speaker)
    }
}

impl World {
    /// Passes attributes that this node answers for to a new owner, under a higher epoch.
    pub(in crate::world) fn pass(
        &mut self,
        id: ObjectId,
        attributes: &[AttributeId],
        owner: Owner,
        bridge: Option<FederateId>,
        now: Time,
    ) {
        let Some(object) = self.store.by_id(id) else { return };
        let (slot, before) = (object.slot(), Before::of(object));
        let all: Vec<_> = self.attributes_of(object).collect();
        let tenures = object.tenures.passed(attributes, &all, owner);
        self.store.edit(slot, |object| {
            object.set_tenures(tenures, &all);
            if let Some(bridge) = bridge.filter(|_| owner.is_simulator()) {
                (object.updated_by, object.heard_at) = (bridge, now);
            }
        });
        self.note_handover(slot, &before, now);
        self.record(Member::NODE, now, What::Description { slot }, Payload::EMPTY);
        self.tenures_changed(slot, &before, false, now);
    }

    /// Tells the bridges if a simulator has given the entity up. Coming first, it has each of them announce it once.
    pub(in crate::world) fn note_handover(&mut self, slot: usize, before: &Before, now: Time) {
        if before.tenures.of(SPATIAL).owner.is_simulator() && !self.store.at(slot).is_simulated() {
            self.store.edit(slot, |object| object.version += 1);
            self.record(Member::NODE, now, What::Handover { slot }, Payload::EMPTY);
        }
    }

    /// Notes that one DIS simulator has handed an entity to another. Only the node that speaks for the entity does so,
    /// and the others follow it.
    pub fn follow_transfer(&mut self, id: ObjectId, to: SimulationAddress, now: Time) {
        let Some(object) = self.store.by_id(id) else { return };
        let (from, to) = (object.owner(SPATIAL), Owner::Simulator(to));
        if from.is_simulator() && from != to && object.node_for(from) == self.node {
            let attributes: Vec<_> = self.attributes_of(object).filter(|&it| object.owner(it) == from).collect();
            self.pass(id, &attributes, to, None, now);
        }
    }

    /// Tells the federates that have gained or lost, and moves every request about the object on.
    pub(in crate::world) fn tenures_changed(&mut self, slot: usize, before: &Before, is_imposed: bool, now: Time) {
        self.note_holdings(slot);
        let object = self.store.at(slot);
        let id = object.id;
        let changed: Vec<_> =
            self.attributes_of(object).filter(|&it| object.tenure(it) != before.tenures.of(it)).collect();
        let is_transfer =
            before.tenures.pairs(&object.tenures).any(|(old, new)| new.epoch > old.epoch && !new.owner.is_nobody());
        self.desk.totals.transfers += u64::from(is_transfer);

        let holders_before = before.tenures.iter().filter_map(|it| Object::holder(it.owner, before.speaker));
        for (member, federate) in self.members_among(holders_before.chain(object.holders())) {
            let had = |attribute| before.holder(attribute) == Some(federate);
            let moved = |gained: bool| {
                let is_moved = |&it: &AttributeId| had(it) != gained && object.is_held_by(federate, it) == gained;
                changed.iter().copied().filter(is_moved).collect::<Vec<_>>()
            };
            if let attributes @ [first, ..] = &moved(false)[..] {
                self.desk.totals.conflicts += u64::from(is_imposed);
                let (attributes, to) = (attributes.to_vec(), object.owner(*first));
                self.journal.notify(member, OwnershipNotice::Lost { object: id, attributes, to, conflict: is_imposed });
            }
            if let attributes @ [first, ..] = &moved(true)[..] {
                let (attributes, from) = (attributes.to_vec(), before.tenures.of(*first).owner);
                self.journal.notify(member, OwnershipNotice::Acquired { object: id, attributes, from });
            }
        }

        // Claims on what has gone to another node are made again there, and keep their places.
        for request in ids_about(&self.desk.claims, id) {
            let claim = &mut self.desk.claims.get_mut(&(id, request)).expect("it was just listed").negotiation;
            let party = claim.party.filter(|_| claim.is_acquisition());
            claim.attributes.retain(|&it| object.node_of(it) == self.node && Some(object.owner(it)) != party);
            let is_served = changed.iter().any(|&it| Some(object.owner(it)) == party);
            if claim.attributes.is_empty() && (is_served || claim.step != Move::Acquire) {
                self.desk.claims.remove(&(id, request));
            }
        }
        self.renounce_for_the_departed(id, now);
        self.serve_claims(id, now);
        for request in self.desk.queue(id) {
            self.prompt(id, request, |attribute| changed.contains(&attribute), now);
        }
        for request in ids_about(&self.desk.asked, id) {
            self.advance(id, request, now);
            let is_affected = |Asked { negotiation, .. }: &Asked| {
                negotiation.step != Move::Offer && negotiation.attributes.iter().any(|it| changed.contains(it))
            };
            if self.desk.asked.get(&(id, request)).is_some_and(is_affected) {
                self.repeat(id, request, now);
            }
        }
        if changed.contains(&PRIVILEGE_TO_DELETE) {
            self.find_adopter(id, before.holder(PRIVILEGE_TO_DELETE), now);
        }
    }

    /// A grant can arrive for a federate that has resigned since it asked.
    fn renounce_for_the_departed(&mut self, id: ObjectId, now: Time) {
        let Some(object) = self.store.by_id(id) else { return };
        let has_left =
            |owner| matches!(owner, Owner::Federate(it) if it.node == self.node && self.member_of(it).is_none());
        let stray: Vec<_> = self.attributes_of(object).filter(|&attribute| has_left(object.owner(attribute))).collect();
        if !stray.is_empty() {
            self.pass(id, &stray, Owner::Nobody { custodian: self.node }, None, now);
        }
    }

    fn find_adopter(&mut self, id: ObjectId, former: Option<FederateId>, now: Time) {
        let is_orphan = |object: &&Object| {
            object.owner(PRIVILEGE_TO_DELETE).is_nobody() && object.owner(PRIVILEGE_TO_DELETE) != Owner::UNCLAIMED
        };
        let Some(object) =
            self.store.by_id(id).filter(is_orphan).filter(|object| object.succession == Succession::Adopt)
        else {
            return;
        };
        let publishes_class =
            |member| self.seat(member).published.iter().any(|declared| declared.class == object.class);
        let may_adopt = |member| publishes_class(member) && self.entitled(member, id, Right::Change).is_ok();
        let adopter = self.members().find(|&(member, federate)| Some(federate) != former && may_adopt(member));
        if let Some((member, _)) = adopter {
            let is_wanted = |&it: &AttributeId| object.owner(it).is_nobody() && self.publishes(member, object, it);
            self.adopt(member, id, self.attributes_of(object).filter(is_wanted).collect(), now);
        }
    }

    /// Deals with what a resigning federate owns as if it had died.
    pub(in crate::world) fn bequeath(&mut self, member: Member, now: Time) {
        let owner = Owner::Federate(self.federate_id(member));
        for id in self.holdings(member).map(Object::id).collect::<Vec<_>>() {
            self.object(id).map(Object::slot).into_iter().for_each(|slot| self.spare(slot));
            match self.object(id) {
                Some(object)
                    if object.succession == Succession::Delete && object.owner(PRIVILEGE_TO_DELETE) == owner =>
                {
                    self.remove(member, object.slot(), Removal::Deleted, now);
                }
                // It fails only if the federate has lost everything meanwhile.
                _ => drop(self.abandon(member, id, None, &[], now)),
            }
        }
    }
}
