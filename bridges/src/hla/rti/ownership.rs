//! Ownership management, on the world's requests and notices.
//!
//! What an Entity State carries passes to or from a DIS simulator only as a whole, so a federate can come to own
//! attributes that it does not publish. It is never told of these *followers*, and they go wherever Spatial goes.

use std::collections::BTreeMap;
use std::time::Duration;

use simfed_federation::rpr::attribute::SPATIAL;
use simfed_federation::schema::{AttributeId, ClassId};
use simfed_federation::time::Time;
use simfed_federation::world::{
    Envelope, Member, Move, Negotiation, Object, ObjectId, Outcome, OwnershipNotice, RequestId, Terms, World,
};

use super::discovery::Subject;
use super::objects::distinct;
use super::{Execution, Request, Result, not_implemented};
use crate::hla::messages::{AttributeHandle, Call, Callback, FederateHandle, ObjectHandle, Response, Tag};

/// A tag is kept for as long as its request is open.
const LONGEST_KEPT_TAG: usize = 16 << 10;

/// An object and some of its attributes, as the world names them.
pub(super) struct Part {
    id: ObjectId,
    /// The caller's known class.
    class: ClassId,
    attributes: Vec<AttributeId>,
}

/// What the RTI answers for a federate, which HLA gives no way to ask.
pub(super) enum Chore {
    RefuseChange(Member, ObjectId, RequestId),
    ReleaseFollowers(Member, ObjectId, Vec<AttributeId>),
}

impl Chore {
    /// It fails only if the federate has lost the attributes since, and then there is nothing to answer.
    pub fn run(self, world: &mut World, now: Time) {
        match self {
            Self::RefuseChange(member, id, request) => _ = world.refuse(member, id, Some(request), None, now),
            Self::ReleaseFollowers(member, id, attributes) => _ = world.release(member, id, Some(&attributes), now),
        }
    }
}

/// A request of HLA stays open until it is answered or cancelled.
fn terms(attributes: Vec<AttributeId>, tag: &Tag) -> Result<Terms> {
    require!(
        tag.len() <= LONGEST_KEPT_TAG,
        RTIinternalError,
        "the tag of a request has at most {LONGEST_KEPT_TAG} bytes"
    );
    Ok(Terms { attributes: Some(attributes), timeout: Duration::MAX, tag: tag.to_vec(), ..Terms::default() })
}

fn offers(world: &World, member: Member, id: ObjectId) -> impl Iterator<Item = &Negotiation> {
    world.open_requests(member, id).filter(|request| request.step == Move::Offer)
}

fn acquisitions(world: &World, member: Member, id: ObjectId) -> impl Iterator<Item = &Negotiation> {
    world.open_requests(member, id).filter(|request| request.is_acquisition())
}

fn attributes_in<'a>(requests: impl Iterator<Item = &'a Negotiation>) -> Vec<AttributeId> {
    requests.flat_map(|request| request.attributes.iter().copied()).collect()
}

impl Request<'_> {
    pub fn ownership_call(&mut self, call: Call) -> Result {
        let (member, now) = (self.member, self.now);
        match call {
            Call::UnconditionalAttributeOwnershipDivestiture { object, attributes, tag } => {
                let (id, going) = self.going(self.owned(object, &attributes)?);
                self.world.tagged(&tag, |world| world.abandon(member, id, Some(&going), &tag, now))?;
            }
            Call::NegotiatedAttributeOwnershipDivestiture { object, attributes, tag } => {
                self.offer(object, &attributes, &tag)?
            }
            Call::ConfirmDivestiture { object, attributes, tag } => {
                let part = self.offered(object, &attributes)?;
                let wanted = attributes_in(self.world.waiting_acquisitions(part.id));
                let is_wanted = part.attributes.iter().all(|it| wanted.contains(it));
                require!(is_wanted, NoAcquisitionPending, "nobody is waiting for some of these attributes");
                let (id, going) = self.going(part);
                self.world.tagged(&tag, |world| world.release(member, id, Some(&going), now))?;
            }
            Call::CancelNegotiatedAttributeOwnershipDivestiture { object, attributes } => {
                let (id, staying) = self.going(self.offered(object, &attributes)?);
                let open: Vec<_> = offers(self.world, member, id).map(|it| it.request).collect();
                open.into_iter().for_each(|request| self.world.cancel_part(id, request, &staying, now));
            }
            Call::AttributeOwnershipAcquisition { object, attributes, tag } => {
                self.acquire(object, attributes, &tag, false)?
            }
            Call::AttributeOwnershipAcquisitionIfAvailable { object, attributes, tag } => {
                self.acquire(object, attributes, &tag, true)?
            }
            Call::CancelAttributeOwnershipAcquisition { object, attributes } => {
                self.cancel_acquisition(object, &attributes)?
            }
            Call::AttributeOwnershipReleaseDenied { object, attributes, tag } => {
                let (id, staying) = self.going(self.owned(object, &attributes)?);
                self.world.tagged(&tag, |world| world.refuse(member, id, None, Some(&staying), now))?;
            }
            Call::AttributeOwnershipDivestitureIfWanted { object, attributes, tag } => {
                let (id, going) = self.going(self.owned(object, &attributes)?);
                let gone = self.world.tagged(&tag, |world| world.release(member, id, Some(&going), now))?;
                let gone = self.execution.handles.attributes(gone).into_iter().filter(|it| attributes.contains(it));
                return Ok(Response::Attributes(distinct(gone.collect())));
            }
            Call::QueryAttributeOwnership { object, attributes } => self.report_owners(object, distinct(attributes))?,
            Call::IsAttributeOwnedByFederate { object, attribute } => {
                self.known_with(object, &[attribute])?;
                return Ok(Response::Bool(self.owned(object, &[attribute]).is_ok()));
            }
            other => return Err(not_implemented(&other)),
        }
        Ok(Response::Done)
    }

    /// Attributes that the caller owns.
    pub fn owned(&self, handle: ObjectHandle, attributes: &[AttributeHandle]) -> Result<Part> {
        let (instance, class) = self.known_with(handle, attributes)?;
        let Some(object) = instance.object(self.world) else {
            return Err(exception!(AttributeNotOwned, "{:?} is the RTI's, or has been deleted", instance.name));
        };
        let attributes = distinct(self.execution.handles.ids(attributes));
        for attribute in attributes.iter().filter_map(|&id| class.attribute_by_id(id)) {
            let owner = object.owner(attribute.id);
            require!(owner == self.federate().owner(), AttributeNotOwned, "{} is owned by {owner}", attribute.name);
        }
        Ok(Part { id: object.id(), class: class.id, attributes })
    }

    /// Attributes that the caller is divesting by negotiation.
    fn offered(&self, handle: ObjectHandle, attributes: &[AttributeHandle]) -> Result<Part> {
        let part = self.owned(handle, attributes)?;
        let offered = attributes_in(offers(self.world, self.member, part.id));
        let is_offered = part.attributes.iter().all(|it| offered.contains(it));
        require!(is_offered, AttributeDivestitureWasNotRequested, "some of these attributes are not being divested");
        Ok(part)
    }

    /// The attributes of an object that the caller is waiting for.
    pub fn acquiring(&self, id: ObjectId) -> impl Iterator<Item = AttributeId> {
        attributes_in(acquisitions(self.world, self.member, id)).into_iter()
    }

    fn going(&self, Part { id, class, attributes }: Part) -> (ObjectId, Vec<AttributeId>) {
        (id, self.world.object(id).map(|object| self.with_followers(object, class, attributes)).unwrap_or_default())
    }

    pub fn with_followers(
        &self,
        object: &Object,
        class: ClassId,
        mut attributes: Vec<AttributeId>,
    ) -> Vec<AttributeId> {
        let me = self.federate();
        if attributes.contains(&SPATIAL) {
            let follows = |&id: &AttributeId| {
                object.owner(id) == me.owner() && !me.publishes(class, self.execution.handles.attribute(id))
            };
            attributes.extend(self.world.attributes_of(object).filter(follows));
        }
        distinct(attributes)
    }

    fn offer(&mut self, object: ObjectHandle, attributes: &[AttributeHandle], tag: &Tag) -> Result<()> {
        let part = self.owned(object, attributes)?;
        let offered = attributes_in(offers(self.world, self.member, part.id));
        let is_new = !part.attributes.iter().any(|it| offered.contains(it));
        require!(is_new, AttributeAlreadyBeingDivested, "some of these attributes are being divested");
        let (id, going) = self.going(part);
        // Those who asked before the offer are not announced again by the world.
        let confirmations = self.world.waiting_acquisitions(id).filter_map(|claim| {
            let mut wanted = self.execution.handles.attributes(claim.attributes.iter().copied());
            wanted.retain(|it| attributes.contains(it));
            (!wanted.is_empty()).then(|| Callback::RequestDivestitureConfirmation {
                object,
                attributes: wanted,
                tag: Tag::from_slice(&claim.tag),
            })
        });
        let confirmations: Vec<_> = confirmations.collect();
        self.world.offer(self.member, id, Terms { confirm: true, ..terms(going, tag)? }, self.now)?;
        confirmations.into_iter().for_each(|callback| self.reply(callback));
        Ok(())
    }

    fn acquire(
        &mut self,
        handle: ObjectHandle,
        attributes: Vec<AttributeHandle>,
        tag: &Tag,
        only_if_available: bool,
    ) -> Result<()> {
        let ((instance, class), me) = (self.known_with(handle, &attributes)?, self.federate());
        require!(
            me.declared.published_attributes.contains_key(&class.id),
            ObjectClassNotPublished,
            "{} is not published",
            class.name
        );
        for &attribute in &attributes {
            let name = &self.execution.handles.defined(class, attribute)?.name;
            require!(
                me.publishes(class.id, attribute),
                AttributeNotPublished,
                "{name} of {} is not published",
                class.name
            );
        }
        let Some(object) = instance.object(self.world) else {
            self.reply(Callback::AttributeOwnershipUnavailable { object: handle, attributes, tag: Tag::new() });
            return Ok(());
        };
        let (id, mut wanted) = (object.id(), self.execution.handles.ids(&attributes));
        require!(
            wanted.iter().all(|&it| object.owner(it) != me.owner()),
            FederateOwnsAttributes,
            "the federate owns some of these attributes"
        );
        let open = |step| attributes_in(acquisitions(self.world, self.member, id).filter(|it| it.step == step));
        let (firm, tentative) = (open(Move::Acquire), open(Move::AcquireIfAvailable));
        let is_asked = only_if_available && wanted.iter().any(|it| firm.contains(it));
        require!(!is_asked, AttributeAlreadyBeingAcquired, "some of these attributes are being acquired");
        wanted.retain(|it| !(if only_if_available { &tentative } else { &firm }).contains(it));
        if !wanted.is_empty() {
            self.world.acquire(self.member, id, Terms { only_if_available, ..terms(wanted, tag)? }, self.now)?;
        }
        Ok(())
    }

    fn cancel_acquisition(&mut self, handle: ObjectHandle, attributes: &[AttributeHandle]) -> Result<()> {
        let (instance, _) = self.known_with(handle, attributes)?;
        let Some(object) = instance.object(self.world) else {
            return Err(exception!(AttributeAcquisitionWasNotRequested, "{:?} cannot be acquired", instance.name));
        };
        let (id, mut cancelled) = (object.id(), self.execution.handles.ids(attributes));
        let is_owned = cancelled.iter().any(|&it| object.owner(it) == self.federate().owner());
        require!(!is_owned, AttributeAlreadyOwned, "the federate has acquired some of these attributes");
        let firm = || acquisitions(self.world, self.member, id).filter(|it| it.step == Move::Acquire);
        let (open, asked): (Vec<_>, _) = (firm().map(|it| it.request).collect(), attributes_in(firm()));
        let is_asked = cancelled.iter().all(|it| asked.contains(it));
        require!(is_asked, AttributeAcquisitionWasNotRequested, "some of these attributes are not being acquired");
        if object.is_simulated() && !cancelled.is_empty() {
            cancelled = asked;
        }
        open.into_iter().for_each(|request| self.world.cancel_part(id, request, &cancelled, self.now));
        Ok(())
    }

    fn report_owners(&mut self, object: ObjectHandle, attributes: Vec<AttributeHandle>) -> Result<()> {
        let Some(known) = self.known_with(object, &attributes)?.0.object(self.world) else {
            self.reply(Callback::AttributeIsOwnedByRTI { object, attributes });
            return Ok(());
        };
        let mut by_owner = BTreeMap::<_, Vec<_>>::new();
        for (id, attribute) in self.execution.handles.ids(&attributes).into_iter().zip(attributes) {
            by_owner.entry(Some(known.owner(id)).filter(|it| !it.is_nobody())).or_default().push(attribute);
        }
        for (owner, attributes) in by_owner {
            let callback = match owner.map(|owner| self.execution.handle_of(owner)) {
                Some(federate) => Callback::InformAttributeOwnership { object, attributes, federate },
                None => Callback::AttributeIsNotOwned { object, attributes },
            };
            self.reply(callback);
        }
        Ok(())
    }
}

impl Execution {
    /// Turns a notice for one of our federates into its callbacks.
    pub fn hear_of_ownership(
        &mut self,
        world: &World,
        notice: &OwnershipNotice,
        envelope: Envelope<'_>,
    ) -> Option<Chore> {
        let (member, tag) = (envelope.to, Tag::from_slice(envelope.tag));
        let me = self.federate_with_id(world.federate_id(member))?.handle;
        match notice {
            OwnershipNotice::Acquired { object: id, attributes: gained, .. } => {
                let acquired = world.object(*id)?;
                // The world gives an orphan to any federate that publishes its class.
                if self.visible(me, *id, &[]).is_none() {
                    self.discover(world, acquired, me, acquired.class());
                }
                let (object, attributes) = self.visible(me, *id, gained)?;
                self.reset_transportation(object, me, gained);
                self.instances.get_mut(object).regions.retain(|attribute, _| !attributes.contains(attribute));
                if !attributes.is_empty() {
                    self.tell(me, Callback::AttributeOwnershipAcquisitionNotification { object, attributes, tag });
                }
                self.offer_for_discovery(world, acquired, None);
            }
            OwnershipNotice::Lost { object: id, attributes, .. } => {
                let (object, _) = self.visible(me, *id, &[])?;
                self.instances.get_mut(object).held_spatial.take_if(|_| attributes.contains(&SPATIAL));
                self.advise_about(world, object);
            }
            OwnershipNotice::ReleaseRequested(claim) => {
                let (object, wanted) = self.visible(me, claim.object, &claim.attributes)?;
                if wanted.is_empty() {
                    return Some(Chore::ReleaseFollowers(member, claim.object, claim.attributes.clone()));
                }
                let offered = self.handles.attributes(attributes_in(offers(world, member, claim.object)));
                let (attributes, others): (Vec<_>, Vec<_>) = wanted.into_iter().partition(|it| offered.contains(it));
                let tag = Tag::from_slice(&claim.tag);
                if !attributes.is_empty() {
                    self.tell(me, Callback::RequestDivestitureConfirmation { object, attributes, tag: tag.clone() });
                }
                if !others.is_empty() {
                    self.tell(me, Callback::RequestAttributeOwnershipRelease { object, attributes: others, tag });
                }
            }
            OwnershipNotice::ChangeRequested(change) => {
                return Some(Chore::RefuseChange(member, change.object, change.request));
            }
            OwnershipNotice::Offered(offer) => self.invite(world, me, offer.object, &offer.attributes, &offer.tag),
            OwnershipNotice::Denied { object: id, attributes, outcome, .. } => {
                let (object, attributes) = self.visible(me, *id, attributes).filter(|(_, it)| !it.is_empty())?;
                let callback = match outcome {
                    Outcome::Cancelled => {
                        Callback::ConfirmAttributeOwnershipAcquisitionCancellation { object, attributes }
                    }
                    _ => Callback::AttributeOwnershipUnavailable { object, attributes, tag },
                };
                self.tell(me, callback);
            }
            OwnershipNotice::Answered { .. } => {}
        }
        None
    }

    /// The handle of an object that a federate knows, and those of the attributes that it publishes.
    fn visible(
        &self,
        federate: FederateHandle,
        id: ObjectId,
        attributes: &[AttributeId],
    ) -> Option<(ObjectHandle, Vec<AttributeHandle>)> {
        let handle = self.instances.handle_of(Subject::Object(id))?;
        let class = self.instances.by_handle[&handle].known_class(federate)?;
        let mut attributes = self.handles.attributes(attributes.iter().copied());
        attributes.retain(|&attribute| self.federates[&federate].publishes(class, attribute));
        Some((handle, distinct(attributes)))
    }

    /// Asks a federate to assume the attributes that it could own and has not asked for.
    fn invite(&mut self, world: &World, federate: FederateHandle, id: ObjectId, offered: &[AttributeId], tag: &[u8]) {
        let me = &self.federates[&federate];
        let asked = attributes_in(acquisitions(world, me.member, id));
        let is_open = |it: &AttributeId| {
            !asked.contains(it) && world.object(id).is_some_and(|object| object.owner(*it) != me.owner())
        };
        let open: Vec<_> = offered.iter().copied().filter(is_open).collect();
        if let Some((object, attributes)) = self.visible(federate, id, &open).filter(|(_, it)| !it.is_empty()) {
            self.tell(
                federate,
                Callback::RequestAttributeOwnershipAssumption { object, attributes, tag: Tag::from_slice(tag) },
            );
        }
    }

    /// Invites a federate that has just become able to own attributes, if they were divested or are on offer here.
    pub fn repeat_offers(
        &mut self,
        world: &World,
        object: &Object,
        federate: FederateHandle,
        attributes: &[AttributeHandle],
    ) {
        if attributes.is_empty() {
            return;
        }
        let (id, attributes) = (object.id(), self.handles.ids(attributes));
        let was_divested = |it: &AttributeId| object.owner(*it).is_nobody() && object.tenure(*it).epoch > 0;
        self.invite(world, federate, id, &attributes.iter().copied().filter(was_divested).collect::<Vec<_>>(), &[]);
        for offer in self.federates.values().flat_map(|owner| offers(world, owner.member, id)).collect::<Vec<_>>() {
            let offered: Vec<_> = offer.attributes.iter().copied().filter(|it| attributes.contains(it)).collect();
            self.invite(world, federate, id, &offered, &offer.tag);
        }
    }
}
