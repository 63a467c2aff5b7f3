//! What a store asks the other nodes before it restores an object, and what they say of one that was deleted.

use bytes::Bytes;

use super::Replica;
use crate::time::Time;
use crate::world::{ObjectId, Owner, Removal, Tenure};

/// The tenure in a Gone that says that a persistent object was deleted. No epoch comes after it.
pub(super) const FOR_GOOD: Tenure = Tenure { epoch: u32::MAX, owner: Owner::UNCLAIMED };

impl Replica {
    /// Asks every peer about an object. One that holds it sends it, and one that knows of its deletion says so.
    pub fn inquire(&mut self, id: ObjectId, now: Time) {
        for node in self.peers().map(|peer| peer.node).collect::<Vec<_>>() {
            self.want(node, id, 0, now);
        }
    }

    /// Whether some peer has yet to answer about the object.
    pub fn is_inquiring(&self, id: ObjectId) -> bool {
        self.peers().any(|peer| self.wants.has(peer.node, id))
    }

    /// Whether a peer has lately said that the object was deleted.
    pub fn has_heard_of_deletion(&self, id: ObjectId) -> bool {
        self.estate.tombstone(id).is_some_and(|it| it.tenure.is_some() && it.cause == Removal::Deleted)
    }

    /// Says so if an object was persistent and has been deleted, and returns whether that is the case.
    pub(super) fn announce_deletion(&mut self, id: ObjectId, proof: Option<&Bytes>, now: Time) -> bool {
        if let Some(proof) = proof.filter(|_| !self.settings.passive) {
            self.publisher.tag.extend_from_slice(proof);
            self.publisher.send_gone(id, Some(FOR_GOOD), Removal::Deleted, now);
            self.publisher.tag.clear();
        }
        proof.is_some()
    }
}
