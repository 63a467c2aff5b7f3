//! The federates of this node, and what each publishes and subscribes to.

use fixedbitset::FixedBitSet;

use super::area::Watch;
use super::ids::{FederateId, ObjectId, Owner};
use super::{Object, World, WorldError};
use crate::filter::Filter;
use crate::rights::UserKey;
use crate::rpr;
use crate::schema::{AttributeId, ClassId, Schema};
use crate::time::Time;

/// The handle through which a federate of this node uses the world. It is valid until the federate resigns.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Member(pub(super) usize);

impl Member {
    /// Stands for the node itself, in changes that no one federate made.
    pub(super) const NODE: Self = Self(usize::MAX);
    /// Makes the changes to derived objects, which stay on this node.
    pub(super) const DERIVER: Self = Self(usize::MAX - 1);
}

/// A class, and some or all of its attributes.
#[derive(Clone, Debug)]
pub(super) struct Declaration {
    pub class: ClassId,
    pub attributes: Option<Vec<AttributeId>>,
}

impl Declaration {
    pub fn includes(&self, attribute: AttributeId) -> bool {
        self.attributes.as_ref().is_none_or(|attributes| attributes.contains(&attribute))
    }
}

/// What a federate wants to hear.
#[derive(Debug, Default)]
pub(super) struct Interest {
    pub classes: Vec<Declaration>,
    /// Whether `classes` holds both roots in full, as a bridge's does.
    pub everything: bool,
    /// It asks what each update changed.
    pub compares: bool,
    /// It gets PDUs, and not the objects that are derived from them.
    pub speaks_dis: bool,
    pub exercise: Option<u8>,
    pub filter: Option<Filter>,
    /// The root of the subtree that it is limited to.
    pub locale: Option<ObjectId>,
}

impl Interest {
    #[inline]
    pub fn covers(&self, schema: &Schema, class: ClassId) -> bool {
        self.everything || self.classes.iter().any(|wanted| schema.is_a(class, wanted.class))
    }

    pub fn covers_attribute(&self, schema: &Schema, class: ClassId, attribute: AttributeId) -> bool {
        self.classes.iter().any(|wanted| wanted.includes(attribute) && schema.is_a(class, wanted.class))
    }
}

/// What a federate has been told so far.
#[derive(Debug, Default)]
pub(super) struct Progress {
    /// The slots of the objects that it knows.
    pub scope: FixedBitSet,
    /// How much of the journal it has read.
    pub read: usize,
    /// Its interest changed, so every object must be judged again.
    pub review: bool,
    /// Its reviews may be done in slices.
    pub is_sliced: bool,
    /// The slot at which a review in slices goes on.
    pub resume_at: Option<usize>,
    pub watch: Option<Box<Watch>>,
}

#[derive(Debug)]
pub(super) struct Seat {
    pub id: FederateId,
    pub name: String,
    /// The member that reads for this one.
    pub host: Option<Member>,
    /// The user that it acts as.
    pub key: Option<UserKey>,
    pub published: Vec<Declaration>,
    pub interest: Interest,
    pub progress: Progress,
    /// The slots of the objects that it owns a part of, and of some that it did.
    pub holdings: FixedBitSet,
}

fn declare(list: &mut Vec<Declaration>, class: ClassId, attributes: Option<&[AttributeId]>) {
    list.retain(|declared| declared.class != class);
    list.push(Declaration { class, attributes: attributes.map(<[_]>::to_vec) });
}

impl World {
    /// Adds a federate, which publishes and hears nothing yet.
    pub fn join(&mut self, name: impl Into<String>) -> Member {
        self.joined += 1;
        let seat = Seat {
            id: FederateId { node: self.node, number: self.joined },
            name: name.into(),
            host: None,
            key: None,
            published: Vec::new(),
            interest: Interest::default(),
            progress: Progress { read: self.journal.changes.len(), ..Progress::default() },
            holdings: FixedBitSet::new(),
        };
        let index = self.seats.iter().position(Option::is_none).unwrap_or_else(|| {
            self.seats.push(None);
            self.seats.len() - 1
        });
        self.seats[index] = Some(seat);
        self.by_number.insert(self.joined, Member(index));
        self.readers.push(Member(index));
        Member(index)
    }

    /// Removes a federate. Its objects are deleted, orphaned or adopted, each as it was registered.
    pub fn resign(&mut self, member: Member, now: Time) {
        self.withdraw_requests(member, now);
        self.bequeath(member, now);
        self.journal.forget_notices(member);
        self.reserved_names.retain(|_, reserver| *reserver != member);
        self.by_number.remove(&self.federate_id(member).number);
        self.readers.retain(|&reader| reader != member);
        self.seats[member.0] = None;
        self.follow_interests();
    }

    pub(super) fn members(&self) -> impl Iterator<Item = (Member, FederateId)> {
        self.seats.iter().enumerate().filter_map(|(index, seat)| Some((Member(index), seat.as_ref()?.id)))
    }

    /// The member of a federate that is joined to this node.
    #[inline]
    pub fn member_of(&self, federate: FederateId) -> Option<Member> {
        (federate.node == self.node).then(|| self.by_number.get(&federate.number).copied())?
    }

    /// Those of some federates that are joined here, once each and in the order of [`Self::members`].
    pub(super) fn members_among(&self, federates: impl Iterator<Item = FederateId>) -> Vec<(Member, FederateId)> {
        let mut members: Vec<_> = federates.filter_map(|it| Some((self.member_of(it)?, it))).collect();
        members.sort_unstable_by_key(|(member, _)| member.0);
        members.dedup();
        members
    }

    /// How many federates are joined to this node.
    #[inline]
    pub fn federate_count(&self) -> usize {
        self.by_number.len()
    }

    /// Notes the federates that own a part of an object which is new or has new tenures.
    pub(super) fn note_holdings(&mut self, slot: usize) {
        for tenure in self.store.at(slot).tenures.iter() {
            if let Owner::Federate(federate) = tenure.owner
                && let Some(member) = self.member_of(federate)
            {
                self.seats[member.0].iter_mut().for_each(|seat| seat.holdings.grow_and_insert(slot));
            }
        }
    }

    /// The objects of which a federate owns a part. This does not search the world.
    pub fn holdings(&self, member: Member) -> impl Iterator<Item = &Object> {
        let seat = self.seat(member);
        let is_held = move |object: &&Object| object.is_partly_owned_by(seat.id);
        debug_assert!(self.objects_in(0..4096).filter(is_held).all(|object| seat.holdings.contains(object.slot())));
        seat.holdings.ones().filter_map(|slot| self.object_at(slot)).filter(is_held)
    }

    #[inline]
    pub(super) fn seat(&self, member: Member) -> &Seat {
        self.seats[member.0].as_ref().expect("the member has not resigned")
    }

    #[inline]
    pub(super) fn seat_mut(&mut self, member: Member) -> &mut Seat {
        self.seats[member.0].as_mut().expect("the member has not resigned")
    }

    #[inline]
    pub fn federate_id(&self, member: Member) -> FederateId {
        self.seat(member).id
    }

    /// The federates of this node, with the names under which they joined.
    pub fn federates(&self) -> impl Iterator<Item = (FederateId, &str)> {
        self.seats.iter().flatten().map(|seat| (seat.id, seat.name.as_str()))
    }

    /// Lets the federate register objects of a class, owning `attributes` (all, if none are named), or send
    /// interactions of a class.
    pub fn publish(
        &mut self,
        member: Member,
        class: ClassId,
        attributes: Option<&[AttributeId]>,
    ) -> Result<(), WorldError> {
        self.check_attributes(class, attributes.unwrap_or_default().iter().copied())?;
        declare(&mut self.seat_mut(member).published, class, attributes);
        Ok(())
    }

    /// Publishes those of `classes` that the federate does not, for one call. A standing publisher would adopt every
    /// orphan of its class.
    pub fn publishing<T>(
        &mut self,
        member: Member,
        classes: &[ClassId],
        call: impl FnOnce(&mut Self) -> Result<T, WorldError>,
    ) -> Result<T, WorldError> {
        let standing = self.seat(member).published.len();
        let published = classes.iter().try_for_each(|&class| {
            let is_published = self.seat(member).published.iter().any(|declared| declared.class == class);
            if is_published { Ok(()) } else { self.publish(member, class, None) }
        });
        let result = published.and_then(|()| call(self));
        self.seat_mut(member).published.truncate(standing);
        result
    }

    pub fn unpublish(&mut self, member: Member, class: ClassId) {
        self.seat_mut(member).published.retain(|declared| declared.class != class);
    }

    /// Asks for the objects or interactions of a class and its subclasses, and for updates of `attributes` (all, if
    /// none are named). Objects that exist already are discovered at the next [`World::read`].
    pub fn subscribe(
        &mut self,
        member: Member,
        class: ClassId,
        attributes: Option<&[AttributeId]>,
    ) -> Result<(), WorldError> {
        self.check_attributes(class, attributes.unwrap_or_default().iter().copied())?;
        self.change_interest(member, |interest| declare(&mut interest.classes, class, attributes));
        Ok(())
    }

    /// Asks for every object and interaction.
    pub fn subscribe_to_everything(&mut self, member: Member) {
        for root in ROOTS {
            self.change_interest(member, |interest| declare(&mut interest.classes, root, None));
        }
    }

    pub fn unsubscribe(&mut self, member: Member, class: ClassId) {
        self.change_interest(member, |interest| interest.classes.retain(|declared| declared.class != class));
    }

    /// Narrows all of the federate's subscriptions to one exercise, or widens them to all.
    pub fn set_exercise(&mut self, member: Member, exercise: Option<u8>) {
        self.change_interest(member, |interest| interest.exercise = exercise);
    }

    /// Narrows all of the federate's subscriptions to what passes a filter.
    pub fn set_filter(&mut self, member: Member, filter: Option<Filter>) {
        self.change_interest(member, |interest| interest.filter = filter);
    }

    /// Keeps [`Update::previous`](super::Update::previous) for a federate that wants heartbeats too.
    pub fn keep_previous_states(&mut self, member: Member, keep: bool) {
        self.change_interest(member, |interest| interest.compares = keep);
    }

    pub(super) fn change_interest(&mut self, member: Member, change: impl FnOnce(&mut Interest)) {
        let Seat { interest, progress, .. } = self.seat_mut(member);
        change(interest);
        let in_full = |root| interest.classes.iter().any(|wanted| wanted.class == root && wanted.attributes.is_none());
        interest.everything = ROOTS.into_iter().all(in_full);
        progress.review = true;
        self.follow_interests();
    }

    /// Has the world keep what its federates now want of it, and no more.
    fn follow_interests(&mut self) {
        let is_choosy = |interest: &Interest| {
            interest.compares
                || interest.filter.is_some()
                || interest.classes.iter().any(|wanted| wanted.attributes.is_some())
        };
        self.journal.keeps_states = self.seats.iter().flatten().any(|seat| is_choosy(&seat.interest));
        self.list_locales();
        self.reconsider_derived();
    }

    pub(super) fn check_attributes(
        &self,
        class: ClassId,
        mut attributes: impl Iterator<Item = AttributeId>,
    ) -> Result<(), WorldError> {
        let class = self.schema.class(class).ok_or(WorldError::UnknownClass(class))?;
        match attributes.find(|&attribute| class.attribute_by_id(attribute).is_none()) {
            Some(attribute) => Err(WorldError::UnknownAttribute { class: class.name.to_string(), attribute }),
            None => Ok(()),
        }
    }
}

const ROOTS: [ClassId; 2] = [rpr::class::OBJECT_ROOT, rpr::class::INTERACTION_ROOT];
