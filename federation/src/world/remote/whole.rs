//! Merging a record of a whole object: its owners, its attribute sets and its values.

use simfed_pdus::dis::PduView;
use simfed_pdus::native;

use super::{MOST_ATTRIBUTES, Origin, typed};
use crate::rights::WARRANTS;
use crate::rpr::attribute::{PRIVILEGE_TO_DELETE, SPATIAL};
use crate::schema::{AttributeId, ClassId};
use crate::time::Time;
use crate::world::changes::check_name;
use crate::world::dates::{self, DATES};
use crate::world::journal::{Payload, Rank, What};
use crate::world::ownership::Before;
use crate::world::vacancies::vacated;
use crate::world::{DisPdus, Member, NodeId, Object, Owner, Tenure, Tenures, Voices, World, WorldError};

/// What merging a whole object did.
#[derive(Debug)]
pub(crate) struct Merged {
    pub slot: usize,
    /// The record's view of the object is the freshest that we have had.
    pub is_news: bool,
    /// The nodes whose own word is yet to come: those that answer for something new or disputed, and the keeper.
    pub awaited: Vec<NodeId>,
    /// The nodes that have lost a part, each with the version of its last value that we took. Until one says something
    /// newer, that value may be from a later tenure whose grant is still on its way.
    pub last_words: Vec<(NodeId, u64)>,
    /// The source lacks something that is ours, or that it must know.
    pub is_behind: bool,
}

pub(crate) fn tenures_in(record: &native::Object<'_>) -> Tenures {
    Tenures::new(record.tenure, record.tenures.iter().map(|&(id, tenure)| (AttributeId(id), tenure)))
}

impl World {
    pub(crate) fn merge_object(
        &mut self,
        origin: Origin,
        record: &native::Object<'_>,
        is_alive: &impl Fn(NodeId) -> bool,
    ) -> Result<Merged, WorldError> {
        let known = self.slot_for_record(record.object).map(|slot| self.store.at(slot));
        let held =
            known.map_or(0, |it| it.given_values().count() + it.tenures.exceptions().len() + it.attribute_sets().len());
        if (record.tenures.len() + record.sets.len()).max(record.values.iter().count()).max(held / 3) > MOST_ATTRIBUTES
        {
            return Err(WorldError::TooLarge { what: "an object's attributes", most: MOST_ATTRIBUTES });
        }
        check_name(record.name)?;
        let stated = tenures_in(record);
        let theirs = vacated(&stated, is_alive);
        let (is_new, voices) = (known.is_none(), self.voices.clone());
        let is_source = |node| voices.of(node) == origin.node;
        let merge_into = |object: &mut Object, all: &[AttributeId]| {
            let (old, is_speaker_alive) = (object.tenures.clone(), is_alive(object.updated_by.node));
            object.set_tenures(old.merged(&theirs), all);
            let is_raised = |object: &Object, attribute| is_new || object.tenure(attribute) != old.of(attribute);
            dates::carry(object, record, |object| {
                take_from(object, record, &stated, (origin, &voices), is_raised, is_speaker_alive)
            })
        };
        let mut warrants = None;
        if let Some(before) = known.filter(|_| self.is_protected(record.object)) {
            let mut after = before.clone();
            record.sets.iter().for_each(|&set| after.add_set(ClassId(set)));
            merge_into(&mut after, &[]);
            let stated = typed(record.values).find(|(id, _)| *id == WARRANTS).map_or(&[][..], |(_, bytes)| bytes);
            if !self.admits_change(before, &after, origin.node, stated) {
                return Err(WorldError::Forbidden("a change to a protected object is not signed as it must be".into()));
            }
            warrants = Some(self.warrants_after(before, stated));
        }
        let slot = match known {
            Some(object) => object.slot(),
            None => self
                .store
                .insert(Object { stamped_as_of: self.revoicings.count, ..shell(record, &theirs, origin.now) })?,
        };
        let size = record.pdus.0.len() + record.values.iter().map(|(_, value)| value.len()).sum::<usize>();
        if let Err(full) = self.store.has_room_for(size.saturating_sub(self.store.at(slot).stored_bytes())) {
            if is_new {
                self.discard(slot);
            }
            return Err(full);
        }
        let sets_before = self.store.at(slot).attribute_sets().len();
        self.store.edit(slot, |object| record.sets.iter().for_each(|&set| object.add_set(ClassId(set))));
        self.spare(slot);

        let object = self.store.at(slot);
        let (before, old) = (Before::of(object), object.tenures.clone());
        let is_retenured = old.merged(&theirs) != old;
        let all: Vec<_> = if is_retenured { self.attributes_of(object).collect() } else { Vec::new() };
        let word_on = |attribute| Some((attribute, object.node_of(attribute), object.stored(attribute)?.stamp));
        let words: Vec<_> = all.iter().copied().filter_map(word_on).collect();
        let previous = self.journal.keep_state(object);
        let taken = self.store.edit(slot, |object| merge_into(object, &all));
        warrants.into_iter().for_each(|warrants| self.replace_warrants(slot, warrants));

        let object = self.store.at(slot);
        let (what, payload) = if taken.image {
            let rank = if is_new { Rank::Event } else { Rank::State };
            (
                What::Update { slot, rank, previous },
                self.journal.keep_pdus(DisPdus { bytes: record.pdus.0, datagram: 0, padding: 0 }),
            )
        } else {
            (What::Description { slot }, Payload::EMPTY)
        };
        let changed = old.pairs(&object.tenures).filter(|(old, new)| is_new || old != new);
        let mut awaited: Vec<_> = changed.map(|(_, new)| object.node_for(new.owner)).collect();
        let disputed = object.tenures.pairs(&stated).filter(|(ours, stated)| ours > stated);
        awaited.extend(disputed.map(|(ours, _)| object.node_for(ours.owner)).filter(|&node| node != self.node));
        // The keeper repeats what others change, so that all settle on its view whatever each had when it heard.
        if is_retenured || object.attribute_sets().len() > sets_before {
            awaited.push(object.keeper());
            // A node that loses a part says so, after all that it said as its owner.
            let before = old.iter().map(|tenure| object.node_for(tenure.owner));
            awaited.extend(object.nodes().chain(before).find(|&node| node == self.node));
        }
        awaited.sort_unstable();
        awaited.dedup();
        // Tenures of one epoch also differ while two nodes disagree about a death, which no correction can settle.
        let is_one_of_us = |node| node == self.node || is_source(node);
        let claims_to_keep = is_source(stated.of(PRIVILEGE_TO_DELETE).owner.node(record.speaker.node));
        let involves_keeper = claims_to_keep || is_one_of_us(object.keeper());
        let matters = |(ours, stated): (Tenure, Tenure)| {
            ours > stated
                && (is_one_of_us(object.node_for(ours.owner)) || (involves_keeper && ours.epoch > stated.epoch))
        };
        let is_behind = object.tenures.pairs(&theirs).any(matters)
            || (involves_keeper && object.attribute_sets().len() > record.sets.len());
        let is_news = is_new || taken.from_keeper || (is_retenured && !is_source(object.keeper()));
        // The source has had its word, unless this was an old one.
        let has_spoken = taken.from_keeper || !is_source(object.keeper());
        awaited.retain(|&node| !is_source(node) || !has_spoken);
        let is_open = |&(attribute, node, stamp): &(AttributeId, NodeId, u64)| {
            object.node_of(attribute) != node && stamp > if is_source(node) { record.version } else { 0 }
        };
        let last_words = words.into_iter().filter(is_open).map(|(_, node, stamp)| (node, stamp)).collect();
        let is_redescribed = is_retenured || object.attribute_sets().len() > sets_before;
        let is_more_than_a_state = taken.image && is_redescribed && !object.is_plain();

        self.note_handover(slot, &before, origin.now);
        self.record(origin.through, origin.time, what, payload);
        if is_more_than_a_state {
            self.record(origin.through, origin.time, What::Description { slot }, Payload::EMPTY);
        }
        if !taken.values.is_empty() && !is_new {
            let payload = self.journal.keep_values(taken.values.into_iter());
            self.record(origin.through, origin.time, What::Update { slot, rank: Rank::State, previous }, payload);
        }
        if awaited.contains(&self.node) {
            self.record(Member::NODE, origin.now, What::Description { slot }, Payload::EMPTY);
        }
        if is_retenured {
            self.tenures_changed(slot, &before, true, origin.now);
        }
        Ok(Merged { slot, is_news, awaited, last_words, is_behind })
    }
}

/// An object with the record's identity, and nothing yet that merging gives.
fn shell(record: &native::Object<'_>, tenures: &Tenures, now: Time) -> Object {
    let mut object =
        Object::new(record.object, ClassId(record.class), record.exercise, Owner::UNCLAIMED, record.speaker, now);
    object.tenures = tenures.map(|tenure| Tenure { owner: Owner::UNCLAIMED, ..tenure });
    (object.succession, object.nimbus) = (record.succession, record.nimbus.max(0.0));
    if let Some(name) = record.name {
        object.details_mut().name = Some(name.into());
    }
    if record.is_entity {
        object.redraw();
    }
    object
}

struct Taken<'a> {
    image: bool,
    /// Those that differ from what was held.
    values: Vec<(AttributeId, &'a [u8])>,
    from_keeper: bool,
}

/// Takes the values that the source answers for, if they are newer, and those that come with a higher tenure.
fn take_from<'a>(
    object: &mut Object,
    record: &native::Object<'a>,
    stated: &Tenures,
    (origin, voices): (Origin, &Voices),
    is_raised: impl Fn(&Object, AttributeId) -> bool,
    is_speaker_alive: bool,
) -> Taken<'a> {
    let mut taken = Taken { image: false, values: Vec::new(), from_keeper: false };
    if object.is_simulated()
        && stated.of(SPATIAL) == object.tenure(SPATIAL)
        && PduView::new(record.pdus.0).is_ok_and(|pdu| pdu.entity_state().is_some())
    {
        let is_newer = match voices.of(object.updated_by.node) == origin.node {
            true => record.version > object.stamp,
            false => origin.time > object.valid_at || !is_speaker_alive,
        };
        if is_raised(object, SPATIAL) || (voices.of(record.speaker.node) == origin.node && is_newer) {
            taken.image = object.image != record.pdus.0 || !object.placed;
            object.replace_image(record.pdus.0, record.speaker, origin.time, origin.now);
            object.stamp = 0;
        }
    }
    let answers_for = |object: &Object, attribute| {
        voices.of(object.node_of(attribute)) == origin.node && stated.of(attribute) == object.tenure(attribute)
    };
    if answers_for(object, PRIVILEGE_TO_DELETE) && record.version > object.stamp {
        (object.stamp, object.nimbus, taken.from_keeper) = (record.version, record.nimbus.max(0.0), true);
    }
    let stamp_for = |object: &Object, attribute| {
        if answers_for(object, attribute) {
            object.stored(attribute).is_none_or(|old| old.stamp < record.version).then_some(record.version)
        } else {
            is_raised(object, attribute).then_some(0)
        }
    };

    let mut stated_values: Vec<_> = typed(record.values).filter(|(id, _)| *id != DATES).collect();
    stated_values.sort_by_key(|(attribute, _)| *attribute);
    let is_unstated = |attribute: &AttributeId| stated_values.binary_search_by_key(attribute, |(id, _)| *id).is_err();
    let given = object.given_values().map(|(attribute, _)| attribute);
    let dropped: Vec<_> = given.filter(is_unstated).filter(|&it| stamp_for(object, it).is_some()).collect();
    object.drop_values(|value| dropped.contains(&value.attribute));
    for (attribute, value) in stated_values {
        let Some(stamp) = stamp_for(object, attribute) else { continue };
        if object.stored(attribute).is_none_or(|old| old.bytes != value) {
            taken.values.push((attribute, value));
        }
        object.set_value(attribute, value, stamp);
    }
    let has_changed = !taken.values.is_empty() || !dropped.is_empty();
    if has_changed && !object.is_simulated() {
        if object.is_entity() {
            object.redraw();
        }
        if !object.is_entity() || taken.values.iter().any(|(attribute, _)| *attribute == SPATIAL) {
            object.valid_at = origin.time;
        }
        (object.version, object.updated_by, object.heard_at) = (object.version + 1, record.speaker, origin.now);
    }
    taken
}
