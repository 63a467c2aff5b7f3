//! How a federate reads the turn's changes.

use std::mem;

use super::journal::{Change, Payload, What};
use super::member::Member;
use super::notice::Notice;
use super::object::Object;
use super::reader::Reader;
use super::{Envelope, World};
use crate::schema::AttributeId;

impl World {
    /// Tells a federate what others have changed since it last asked, in order.
    #[inline]
    pub fn read(&mut self, member: Member, mut tell: impl FnMut(&World, Notice<'_>)) {
        self.read_with_envelopes(member, |world, notice, _| tell(world, notice));
    }

    /// The same, with each notice's user tag and addressee.
    #[inline]
    pub fn read_with_envelopes(&mut self, member: Member, mut tell: impl FnMut(&World, Notice<'_>, Envelope<'_>)) {
        let written = self.journal.changes.len();
        let mut watch = self.take_watch(member);
        let from = mem::replace(&mut self.seat_mut(member).progress.read, written);
        let review = self.unreviewed(member).map(|_| self.take_review(member));
        if review.is_none()
            && watch.is_none()
            && self.journal.changes[from..].iter().all(|change| change.is_own_update(member))
        {
            return;
        }
        let mut scope = mem::take(&mut self.seat_mut(member).progress.scope);
        scope.grow(self.store.slots());
        let mut reader =
            Reader { world: self, member, seat: self.seat(member), scope: &mut scope, watch: watch.as_deref_mut() };
        for change in &self.journal.changes[from..] {
            if let Some(notice) = reader.judge(change) {
                let to = if let What::Notice(_, to) = change.what { to } else { member };
                tell(self, notice, Envelope { tag: self.tag_of(change), to });
            }
        }
        if let Some(slots) = review {
            self.objects_in(slots)
                .filter_map(|object| reader.review(object))
                .for_each(|notice| tell(self, notice, Envelope { tag: &[], to: member }));
        }
        if let Some(due) = reader.watch.as_mut().map(|watch| watch.take_due()) {
            due.filter_map(|slot| reader.review(self.object_at(slot)?))
                .for_each(|notice| tell(self, notice, Envelope { tag: &[], to: member }));
        }
        watch.iter_mut().for_each(|watch| watch.plan(&self.store));
        let progress = &mut self.seat_mut(member).progress;
        (progress.scope, progress.watch) = (scope, watch);
    }

    /// Whether any federate has sent an interaction that this one has yet to read. One that subscribes to no objects
    /// and to nothing from DIS need read only then.
    #[inline]
    pub fn has_interactions_for(&self, member: Member) -> bool {
        let mut unread = self.journal.changes[self.seat(member).progress.read..].iter();
        unread.any(|it| matches!((it.what, &it.payload), (What::Interaction { .. }, Payload::Values(_))))
    }

    /// How many changes the turn has had. If it grows while federates read, they must read again.
    #[inline]
    pub fn changes_in_turn(&self) -> usize {
        self.journal.changes.len()
    }

    /// Ends the turn and forgets its changes. Every federate that subscribes must have read them.
    #[inline]
    pub fn end_turn(&mut self) {
        for reader in &self.readers {
            self.seats[reader.0].iter_mut().for_each(|seat| seat.progress.read = 0);
        }
        self.journal.clear();
        self.store.release_removed();
    }

    /// Whether the federate has been told of the object, and not yet that it left.
    #[inline]
    pub fn is_in_scope(&self, member: Member, object: &Object) -> bool {
        self.seat(member).progress.scope.contains(object.slot())
    }

    /// Whether the federate's subscriptions name this attribute of the object.
    #[inline]
    pub fn subscribes_to(&self, member: Member, object: &Object, attribute: AttributeId) -> bool {
        object.classes().any(|class| self.seat(member).interest.covers_attribute(&self.schema, class, attribute))
    }
}

impl Change {
    #[inline]
    fn is_own_update(&self, member: Member) -> bool {
        self.through == member && !matches!(self.what, What::Removal { .. })
    }
}
