//! Deletions in timestamp order. The world keeps the object for as long as the deletion may be retracted, or the owner
//! of another part has yet to reach its time.

use simfed_federation::world::World;

use crate::hla::messages::{FederateHandle, RetractionHandle, Tag};
use crate::hla::rti::Execution;
use crate::hla::rti::discovery::{Knower, Subject};
use crate::hla::rti::outside::author;

#[derive(Clone, Debug)]
pub struct Deletion {
    pub retraction: RetractionHandle,
    pub tag: Tag,
    /// Those who no longer know the object, and will again if this is retracted.
    pub told: Vec<Knower>,
}

impl Execution {
    /// Deletes from the world what need wait no longer, and all that a federate which is `leaving` has deleted.
    pub fn finish_deletions(&mut self, world: &mut World, leaving: Option<FederateHandle>) {
        for handle in std::mem::take(&mut self.instances.deleting) {
            let Some(instance) = self.instances.by_handle.get(&handle) else { continue };
            let (Some(deletion), Some(object)) = (&instance.deletion, instance.object(world)) else { continue };
            let Some(deleter) = self.federate_owning(author(object)) else {
                // The right to delete was lost to another node.
                self.instances.get_mut(handle).deletion = None;
                continue;
            };
            let is_in_use = instance.knowers.iter().any(|it| self.federates[&it.federate].owns_part_of(object));
            if leaving != Some(deleter.handle) && (is_in_use || self.timeline.may_yet_retract(deletion.retraction)) {
                self.instances.deleting.insert(handle);
                continue;
            }
            let (id, member, now) = (object.id(), deleter.member, self.now);
            let deleted = world.tagged(&deletion.tag, |world| world.delete(member, id, now));
            self.instances.get_mut(handle).deletion = None;
            if deleted.is_ok() {
                self.instances.end(Subject::Object(id));
            }
            self.catch_up(world, now);
        }
    }

    /// Brings an object back, if the message that has been retracted was its deletion.
    pub(super) fn undo_deletion(&mut self, world: &World, retraction: RetractionHandle) {
        for handle in self.instances.deleting.clone() {
            let Some(instance) = self.instances.by_handle.get_mut(&handle) else { continue };
            let Some(deletion) = instance.deletion.take_if(|it| it.retraction == retraction) else { continue };
            instance.knowers.extend(deletion.told);
            instance.judged = None;
            if let Some(object) = instance.object(world) {
                self.offer_for_discovery(world, object, Some(handle));
            }
        }
    }
}
