//! What a dead node leaves: objects that end with it, and attributes that wait for a custodian.

use simfed_pdus::native::Succession;

use super::journal::{Payload, What};
use super::ownership::Before;
use super::{Member, NodeId, Object, ObjectId, Owner, Removal, Tenure, Tenures, World};
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::time::Time;

/// A dead node's tenures are vacant at the same epoch, so that it gets them back if it was only cut off.
pub(crate) fn vacated(tenures: &Tenures, is_alive: &impl Fn(NodeId) -> bool) -> Tenures {
    let is_dead = |owner: Owner| !owner.is_simulator() && !is_alive(owner.node(NodeId::NONE));
    tenures.map(|tenure| if is_dead(tenure.owner) { Tenure { owner: Owner::UNCLAIMED, ..tenure } } else { tenure })
}

/// Whether an object with this right to delete has ended with its owner.
pub(crate) fn has_died(succession: Succession, right: Tenure, is_alive: &impl Fn(NodeId) -> bool) -> bool {
    succession == Succession::Delete && matches!(right.owner, Owner::Federate(owner) if !is_alive(owner.node))
}

impl World {
    /// Deals with what a dead node had a part in among some slots, and returns the slots of what lives on. `ended` is
    /// told of each object that ends, with its right to delete.
    pub(crate) fn mourn(
        &mut self,
        through: Member,
        node: NodeId,
        slots: std::ops::Range<usize>,
        is_alive: &impl Fn(NodeId) -> bool,
        now: Time,
        mut ended: impl FnMut(ObjectId, Tenure),
    ) -> Vec<usize> {
        if slots.start == 0 {
            self.forget_requests_of(node);
        }
        let concerned = self.objects_in(slots).filter(|object| object.nodes().any(|it| it == node));
        let mut slots: Vec<_> = concerned.map(Object::slot).collect();
        slots.retain(|&slot| {
            self.spare(slot);
            let object = self.store.at(slot);
            let right = object.tenure(PRIVILEGE_TO_DELETE);
            if has_died(object.succession, right, is_alive) {
                ended(object.id, right);
                self.remove(through, slot, Removal::OwnerLost, now);
                return false;
            }
            let tenures = vacated(&object.tenures, is_alive);
            self.store.edit(slot, |object| object.set_tenures(tenures, &[]));
            true
        });
        slots
    }

    /// Takes custody of whatever no node answers for.
    pub(crate) fn take_custody(&mut self, id: ObjectId, now: Time) {
        let Some(object) = self.store.by_id(id) else { return };
        let ours = Owner::Nobody { custodian: self.node };
        let tenures =
            object.tenures.map(|it| if it.owner == Owner::UNCLAIMED { Tenure { owner: ours, ..it } } else { it });
        if tenures != object.tenures {
            let (slot, before) = (object.slot(), Before::of(object));
            self.store.edit(slot, |object| object.set_tenures(tenures, &[]));
            self.record(Member::NODE, now, What::Description { slot }, Payload::EMPTY);
            self.tenures_changed(slot, &before, false, now);
        }
    }
}
