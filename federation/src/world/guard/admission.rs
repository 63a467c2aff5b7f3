//! What other nodes may do to a protected object. A record is tried on a copy, and judged by what it changed.

use crate::rights::{Right, Subject, WARRANTS, Warrant, seal_of};
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::schema::AttributeId;
use crate::vocabulary::attribute::RULES;
use crate::world::{NodeId, Object, Owner, Tenure, Unmerged, World};

impl World {
    /// Whether `source` may make `after` of the protected object `before`, with the warrants that it `stated`.
    pub(in crate::world) fn admits_change(
        &self,
        before: &Object,
        after: &Object,
        source: NodeId,
        stated: &[u8],
    ) -> bool {
        let warrants = Warrant::read_all(stated);
        let is_warranted = |subject: Subject| {
            self.is_warranted(before.id, warrants.clone(), subject)
                || self.is_warranted(before.id, before.warrants(), subject)
        };
        let mut moves: Vec<_> = before.tenures.pairs(&after.tenures).filter(|(old, new)| old != new).collect();
        moves.sort_unstable();
        moves.dedup();
        let may_move = |(old, new): (Tenure, Tenure)| match new.owner {
            owner if owner == old.owner => true,
            Owner::Nobody { .. } if old.owner.is_nobody() => true,
            // It is given up by its owner, or comes with an attribute set that nobody publishes whole.
            Owner::Nobody { .. } => {
                self.voices.of(before.node_for(old.owner)) == source
                    || after.attribute_sets().len() > before.attribute_sets().len()
                    || is_warranted(new.owner.into())
            }
            Owner::Simulator(_) if old.owner.is_simulator() => true,
            Owner::Federate(creator) if new.epoch == 0 && creator.node.0 == before.id.node => true,
            owner => is_warranted(owner.into()),
        };
        let mut new_sets = after.attribute_sets().iter().filter(|set| !before.attribute_sets().contains(set));
        let values = before.given_values().chain(after.given_values()).map(|(id, _)| id);
        let bytes = |object: &Object, id| object.stored(id).map(|value| value.bytes.clone());
        // A changed value and its changed seal are judged once, under the lower of their ids.
        let changed = values.filter(|&id| !UNSIGNED.contains(&id) && bytes(before, id) != bytes(after, id));
        let mut changed: Vec<_> = changed.map(|id| id.min(seal_of(id))).collect();
        changed.sort_unstable();
        changed.dedup();
        moves.into_iter().all(may_move)
            && new_sets.all(|&set| is_warranted(set.into()))
            && changed.into_iter().all(|id| [id, seal_of(id)].into_iter().any(|id| self.may_set(before, after, id)))
    }

    /// Judges an update of a protected object. One that changes nothing is still delivered if it is an event, so its
    /// values need their seals too.
    #[cold]
    pub(in crate::world) fn admit_update<'v>(
        &self,
        before: &Object,
        values: impl Iterator<Item = (AttributeId, &'v [u8])> + Clone,
        apply: Option<impl FnOnce(&mut Object)>,
        source: NodeId,
    ) -> Result<(), Unmerged> {
        let (mut sent, mut after) = (before.clone(), before.clone());
        values.clone().for_each(|(id, value)| sent.set_value(id, value, 0));
        let may_sign = |id, user| self.permits(user, before.id, self.right_to_set(before.id, id));
        let is_signed = |id| sent.signer(id).is_some_and(|user| may_sign(id, user));
        let mut pairs: Vec<_> = values.map(|(id, _)| id.min(seal_of(id))).collect();
        pairs.sort_unstable();
        pairs.dedup();
        apply.into_iter().for_each(|apply| apply(&mut after));
        let is_admitted = pairs.into_iter().all(|id| is_signed(id) || is_signed(seal_of(id)))
            && self.admits_change(before, &after, source, &[]);
        if is_admitted { Ok(()) } else { Err(Unmerged::Forbidden) }
    }

    fn may_set(&self, before: &Object, after: &Object, attribute: AttributeId) -> bool {
        // DIS has no signatures. Its values appear and go as an entity leaves a simulator or returns to one.
        let is_simulated = |object: &Object| object.owner(attribute).is_simulator();
        if crate::rpr::is_carried(attribute) && (is_simulated(before) || is_simulated(after)) {
            return true;
        }
        let Some(seal) = after.seal(attribute) else { return false };
        // After a partition the higher tenure wins, however old its value is. Old rules must never return, though.
        let is_newer = attribute != RULES || before.seal(attribute).is_none_or(|old| old.serial < seal.serial);
        is_newer
            && self.permits(seal.user, before.id, self.right_to_set(before.id, attribute))
            && after.signer(attribute).is_some()
    }

    /// Whether a node's word ends an object. A protected one ends only by whoever was granted the right to delete it.
    pub(crate) fn admits_ending(&self, object: &Object, source: NodeId) -> bool {
        let Tenure { epoch, owner } = object.tenure(PRIVILEGE_TO_DELETE);
        !self.is_protected(object.id)
            || self.is_warranted(
                object.id,
                self.warrant_to_delete().into_iter(),
                crate::world::persistence::DELETION.into(),
            )
            || (self.voices.of(object.keeper()) == source
                && match owner {
                    Owner::Nobody { .. } => false,
                    Owner::Simulator(_) => true,
                    Owner::Federate(_) => {
                        (epoch == 0 && object.warrants().all(|it| it.subject != owner.into()))
                            || self.is_warranted(object.id, object.warrants(), owner.into())
                    }
                })
    }

    /// The warrants to keep once a record has been merged: ours while they hold, and then those that it stated.
    pub(in crate::world) fn warrants_after(&self, before: &Object, stated: &[u8]) -> Vec<Warrant> {
        let ours = before.warrants().filter(|warrant| self.permits(warrant.user, before.id, Right::Change));
        let is_sound = |it: &Warrant| before.warrants().any(|held| held == *it) || it.fits(before.id);
        let theirs = Warrant::read_all(stated).take(MOST_WARRANTS).filter(is_sound);
        ours.chain(theirs).chain(before.warrants()).collect()
    }

    pub(in crate::world) fn replace_warrants(&mut self, slot: usize, warrants: Vec<Warrant>) {
        self.store.edit(slot, |object| object.set_warrants(warrants.into_iter()));
    }
}

/// Values that are no user's word: the warrants, which are checked as such, and a store's note of when it wrote.
const UNSIGNED: [AttributeId; 2] = [WARRANTS, crate::world::DATES];
/// More than an object has owners and attribute sets. It bounds the signatures that one record has us verify.
const MOST_WARRANTS: usize = 256;
