//! Objects that end only when they are deleted, and then for good. These rules hold on every node, store or no store.

use std::collections::VecDeque;

use bytes::Bytes;
use foldhash::HashMap;
use simfed_pdus::native::{self, Succession};

use super::dates::{DATES, Dates};
use super::ids::{NodeId, ObjectId, Owner};
use super::member::Member;
use super::object::Object;
use super::{Removal, World};
use crate::rights::Warrant;
use crate::rpr::class::OBJECT_ROOT;
use crate::schema::ClassId;
use crate::time::Time;
use crate::vocabulary::class::{CODELET, PERSISTENT};
use crate::vocabulary::typed::PARENT;

/// How many deletions of persistent objects a node, or a store, remembers.
pub const MOST_DELETIONS: usize = 262_144;

/// A warrant for this set, which no class can be named for, is a user's word that the object is deleted.
pub(super) const DELETION: ClassId = OBJECT_ROOT.child(".deleted");

/// The persistent objects that have been deleted, and the protected ones that outlive their owners. No store or
/// custodian may bring them back.
#[derive(Debug, Default)]
pub(crate) struct Deletions {
    /// The warrant of whoever deleted a protected one, and else nothing.
    proofs: HashMap<ObjectId, Bytes>,
    /// Oldest first.
    order: VecDeque<ObjectId>,
    total: u64,
}

impl Deletions {
    pub fn contains(&self, id: ObjectId) -> bool {
        self.proofs.contains_key(&id)
    }

    pub fn proof(&self, id: ObjectId) -> Option<&Bytes> {
        self.proofs.get(&id)
    }

    /// The same if the record would bring its object back. A DIS simulator may use an id again; a store may not.
    pub fn proof_against(&self, record: &native::Object<'_>) -> Option<&Bytes> {
        self.proof(record.object).filter(|_| record.object.node != NodeId::NONE.0 || Dates::in_record(record).is_some())
    }

    pub fn note(&mut self, id: ObjectId, proof: Bytes) {
        if !self.contains(id) {
            self.proofs.insert(id, proof);
            self.order.push_back(id);
            self.total += 1;
        }
        if self.order.len() > MOST_DELETIONS {
            self.order.pop_front().map(|oldest| self.proofs.remove(&oldest));
        }
    }
}

#[cfg(feature = "store")]
impl Deletions {
    /// A simulator has made an entity again under the same id.
    pub fn forget(&mut self, id: ObjectId) {
        self.proofs.remove(&id);
    }

    #[inline]
    pub fn total(&self) -> u64 {
        self.total
    }

    /// Those after the first `seen`, which is moved on.
    pub fn since(&self, seen: &mut u64) -> Vec<(ObjectId, Bytes)> {
        let new = self.total - std::mem::replace(seen, self.total);
        let ids = self.order.range(self.order.len().saturating_sub(new as usize)..);
        ids.filter_map(|&id| Some((id, self.proof(id)?.clone()))).collect()
    }
}

impl World {
    /// Whether the object has the `Persistent` set, is a codelet of one that has, or came out of a store.
    #[inline]
    pub fn is_persistent(&self, object: &Object) -> bool {
        let is_marked = |object: &Object| object.classes().any(|class| class == PERSISTENT);
        let has_such_a_host = || self.is_codelet(object) && self.parent_of(object.id).is_some_and(is_marked);
        !self.is_plain && (is_marked(object) || object.is_restored() || has_such_a_host())
    }

    #[inline]
    fn is_codelet(&self, object: &Object) -> bool {
        object.details.as_ref().is_some_and(|details| details.bears_on_tree) && self.schema.is_a(object.class, CODELET)
    }

    /// Keeps a persistent object from ending with its owner, who is about to go.
    pub(super) fn spare(&mut self, slot: usize) {
        if self.is_persistent(self.store.at(slot)) {
            self.store.edit(slot, Object::outlive_owner);
        }
    }

    /// Whether its deletion needs a proof that any node can show. A protected object that outlives its owner may be
    /// in the custody of a node that did not hear of the deletion, and takes nobody's bare word for it.
    pub(super) fn is_deleted_by_warrant(&self, object: &Object) -> bool {
        self.is_protected(object.id) && (object.succession != Succession::Delete || self.is_persistent(object))
    }

    /// Remembers an object that is being removed, if that is the deletion of a persistent one or has a warrant.
    #[inline]
    pub(super) fn note_removal(&mut self, slot: usize, cause: Removal) {
        let object = self.store.at(slot);
        let has_lost_host = || {
            self.is_codelet(object) && object.get(PARENT).flatten().is_some_and(|host| self.deletions.contains(host))
        };
        let is_warranted = || self.warrant_to_delete().is_some() && self.is_deleted_by_warrant(object);
        if cause == Removal::Deleted && (self.is_persistent(object) || has_lost_host() || is_warranted()) {
            let proof = self.warrant_to_delete().map(Warrant::to_bytes).unwrap_or_default();
            self.deletions.note(object.id, proof.into());
        }
    }

    /// The warrant that is the tag of the deletion under way. Any node can show it to one that restores the object.
    pub(super) fn warrant_to_delete(&self) -> Option<Warrant> {
        Warrant::read_all(&self.journal.bytes[self.journal.tag.clone()])
            .next()
            .filter(|it| it.subject == DELETION.into())
    }

    /// Ends an entity whose simulator has fallen silent. A persistent one is left unowned instead.
    pub(crate) fn time_out(&mut self, through: Member, slot: usize, now: Time) {
        let object = self.store.at(slot);
        if !self.is_persistent(object) {
            return self.remove(through, slot, Removal::TimedOut, now);
        }
        let simulated: Vec<_> = self.attributes_of(object).filter(|&it| object.owner(it).is_simulator()).collect();
        self.pass(object.id, &simulated, Owner::Nobody { custodian: self.node }, None, now);
    }
}

impl Object {
    #[inline]
    pub(super) fn is_restored(&self) -> bool {
        self.details.as_ref().and_then(|details| details.values.last()).is_some_and(|last| last.attribute == DATES)
    }

    pub(super) fn outlive_owner(&mut self) {
        if self.succession == Succession::Delete {
            self.succession = Succession::Orphan;
        }
    }
}
