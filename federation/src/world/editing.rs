//! Changing one object, so that its image, its values and its owners stay true to each other.

use std::borrow::Cow;

use simfed_pdus::dis::patch;

use super::ids::{FederateId, default_entity_id};
use super::object::{Details, Object, Value};
use super::tenures::Tenures;
use crate::rpr;
use crate::rpr::attribute::{ENTITY_TYPE, PRIVILEGE_TO_DELETE, SPATIAL};
use crate::schema::{AttributeId, ClassId};
use crate::time::Time;
use crate::vocabulary::attribute::{NEIGHBOURS, PARENT, RULES, TRANSFORM};

impl Object {
    /// Becomes a copy of `other`, in the memory that it has.
    pub(crate) fn copy_from(&mut self, other: &Self) {
        let (mut image, details) = (std::mem::take(&mut self.image), self.details.take());
        image.clone_from(&other.image);
        let details = other.details.as_ref().map(|theirs| {
            let mut ours = details.unwrap_or_default();
            ours.name.clone_from(&theirs.name);
            ours.sets.clone_from(&theirs.sets);
            ours.values.resize_with(theirs.values.len(), || theirs.values[0].clone());
            for (value, source) in ours.values.iter_mut().zip(&theirs.values) {
                value.bytes.clone_from(&source.bytes);
                *value = Value { bytes: std::mem::take(&mut value.bytes), ..*source };
            }
            (ours.value_bytes, ours.bears_on_tree) = (theirs.value_bytes, theirs.bears_on_tree);
            ours
        });
        *self = Self { image, details, tenures: other.tenures.clone(), ..*other };
    }

    pub(super) fn details_mut(&mut self) -> &mut Details {
        self.details.get_or_insert_default()
    }

    pub(super) fn add_set(&mut self, class: ClassId) {
        if let Err(at) = self.attribute_sets().binary_search_by_key(&class.0, |set| set.0) {
            self.details_mut().sets.insert(at, class);
        }
    }

    /// Replaces the tenures of an object whose attributes are `all`.
    pub(super) fn set_tenures(&mut self, tenures: Tenures, all: &[AttributeId]) {
        let old = std::mem::replace(&mut self.tenures, tenures);
        if old.of(SPATIAL).owner.is_simulator() && !self.is_simulated() {
            // From here on the values are the truth, and the image follows them.
            for &attribute in all {
                if let Some(value) = self.value(attribute).map(Cow::into_owned) {
                    self.set_value(attribute, &value, 0);
                }
            }
            self.redraw();
        }
        if self.is_simulated() && !old.of(SPATIAL).owner.is_simulator() {
            // From here on the image is the truth.
            let tenures = self.tenures.clone();
            self.drop_values(|value| {
                rpr::is_carried(value.attribute) && tenures.of(value.attribute).owner.is_simulator()
            });
        }
        self.forget_stamps(|object, it| object.node_for(old.of(it).owner) != object.node_of(it));
    }

    /// Forgets the versions of the attributes that another node now sends: those of two nodes do not compare.
    pub(super) fn forget_stamps(&mut self, has_moved: impl Fn(&Self, AttributeId) -> bool) {
        let (has_new_keeper, moved): (_, Vec<_>) =
            (has_moved(self, PRIVILEGE_TO_DELETE), self.given_values().map(|(it, _)| has_moved(self, it)).collect());
        let values = self.details.iter_mut().flat_map(|details| &mut details.values);
        values.zip(moved).filter(|(_, has_moved)| *has_moved).for_each(|(value, _)| value.stamp = 0);
        if has_new_keeper {
            self.stamp = 0;
        }
    }

    /// Makes the image anew from the values alone, so that it is the same on every node.
    pub(super) fn redraw(&mut self) {
        self.image = rpr::blank_entity_state();
        patch::set_entity_id(&mut self.image, default_entity_id(self.id));
        self.placed = false;
        let values = self.details.iter().flat_map(|details| &details.values);
        // The type decides what the appearance bits mean, so it goes first.
        for value in values.clone().filter(|value| value.attribute == ENTITY_TYPE).chain(values) {
            let is_written = rpr::write_attribute(&mut self.image, value.attribute, &value.bytes).is_ok();
            self.placed |= is_written && value.attribute == SPATIAL;
        }
    }

    #[inline]
    pub(super) fn replace_image(&mut self, pdus: &[u8], by: FederateId, time: Time, now: Time) {
        self.image.clear();
        self.image.extend_from_slice(pdus);
        (self.placed, self.valid_at) = (true, time);
        (self.version, self.updated_by, self.heard_at) = (self.version + 1, by, now);
    }

    /// Takes values that were true at `time`. One that does not decode is kept, and leaves the image as it was.
    #[inline]
    pub(super) fn apply<'v>(
        &mut self,
        values: impl Iterator<Item = (AttributeId, &'v [u8])>,
        stamp: u64,
        by: FederateId,
        time: Time,
        now: Time,
    ) {
        let follows_values = self.is_entity() && !self.is_simulated();
        let mut is_retyped = false;
        for (attribute, value) in values {
            is_retyped |= attribute == ENTITY_TYPE && self.stored(attribute).is_none_or(|old| old.bytes != value);
            self.set_value(attribute, value, stamp);
            if follows_values && rpr::write_attribute(&mut self.image, attribute, value).is_ok() && attribute == SPATIAL
            {
                (self.placed, self.valid_at) = (true, time);
            }
        }
        if follows_values && is_retyped {
            self.redraw();
        }
        if !self.is_entity() {
            self.valid_at = time;
        }
        self.version += 1;
        if !self.is_simulated() {
            (self.updated_by, self.heard_at) = (by, now);
        }
    }

    #[inline]
    pub(super) fn set_value(&mut self, attribute: AttributeId, bytes: &[u8], stamp: u64) {
        let Details { values, value_bytes, bears_on_tree, .. } = self.details_mut();
        if let Some(dates) = values.last_mut().filter(|last| last.attribute == super::DATES) {
            *value_bytes -= super::dates::strike(&mut dates.bytes, attribute);
        }
        let at = values.binary_search_by_key(&attribute.0, |value| value.attribute.0).unwrap_or_else(|at| {
            *bears_on_tree |= matches!(attribute, PARENT | TRANSFORM | NEIGHBOURS | RULES);
            values.insert(at, Value { attribute, bytes: Vec::new(), stamp });
            at
        });
        *value_bytes = *value_bytes - values[at].bytes.len() + bytes.len();
        bytes.clone_into(&mut values[at].bytes);
        values[at].stamp = stamp;
    }

    pub(super) fn drop_values(&mut self, mut is_dropped: impl FnMut(&Value) -> bool) {
        let Some(details) = &mut self.details else { return };
        details.value_bytes -=
            details.values.extract_if(.., |value| is_dropped(value)).map(|value| value.bytes.len()).sum::<usize>();
    }
}
