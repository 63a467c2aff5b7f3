//! What other nodes have said, merged into this world. The rules give the same result in any order of arrival.

use simfed_pdus::dis::PduView;
use simfed_pdus::native::{self, Succession, Values};

use super::dates::{self, DATES};
use super::dis::Heard;
use super::ids::{DisKey, FederateId, NodeId, ObjectId, Owner, Tenure};
use super::journal::{Change, Payload, Rank, What};
use super::member::Member;
use super::notice::{Content, DisPdus};
use super::object::Object;
use super::ownership::Before;
use super::{Relayed, Removal, Tenures, Voices, World, WorldError};
use crate::rights::WARRANTS;
use crate::rpr::attribute::{PRIVILEGE_TO_DELETE, SPATIAL};
use crate::schema::{AttributeId, ClassId};
use crate::time::Time;

/// Far more than any class has. It bounds the work that one record can cause.
const MOST_ATTRIBUTES: usize = 4096;
/// The same bytes any later than this are a simulator's next heartbeat, which another gateway has heard.
const SAME_HEARING: std::time::Duration = std::time::Duration::from_secs(1);

/// Where a record came from.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Origin {
    /// The replica's own seat.
    pub through: Member,
    pub node: NodeId,
    /// The record's time, by our clock.
    pub time: Time,
    pub now: Time,
}

/// What merging a whole object did.
#[derive(Debug)]
pub(crate) struct Merged {
    pub slot: usize,
    /// The record's view of the object is the freshest that we have had.
    pub is_news: bool,
    /// The nodes whose own word is yet to come: those that answer for something new or disputed, and the keeper.
    pub awaited: Vec<NodeId>,
    /// The source lacks something that is ours, or that it must know.
    pub is_behind: bool,
}

/// Why a record was not applied.
#[derive(Debug)]
pub(crate) enum Unmerged {
    /// It cannot be judged without the whole object.
    Incomplete,
    /// It would pass a limit.
    Refused,
    /// The object is protected, and the record lacks a signature that it needs.
    Forbidden,
}

impl From<WorldError> for Unmerged {
    fn from(error: WorldError) -> Self {
        if matches!(error, WorldError::Forbidden(_)) { Self::Forbidden } else { Self::Refused }
    }
}

#[inline]
fn typed(values: Values<'_>) -> impl Iterator<Item = (AttributeId, &[u8])> + Clone {
    values.iter().map(|(id, value)| (AttributeId(id), value))
}

pub(crate) fn tenures_in(record: &native::Object<'_>) -> Tenures {
    Tenures::new(record.tenure, record.tenures.iter().map(|&(id, tenure)| (AttributeId(id), tenure)))
}

/// A dead node's tenures are vacant at the same epoch, so that it gets them back if it was only cut off.
fn vacated(tenures: &Tenures, is_alive: &impl Fn(NodeId) -> bool) -> Tenures {
    let is_dead = |owner: Owner| !owner.is_simulator() && !is_alive(owner.node(NodeId::NONE));
    tenures.map(|tenure| if is_dead(tenure.owner) { Tenure { owner: Owner::UNCLAIMED, ..tenure } } else { tenure })
}

/// Whether an object with this right to delete has ended with its owner.
pub(crate) fn has_died(succession: Succession, right: Tenure, is_alive: &impl Fn(NodeId) -> bool) -> bool {
    succession == Succession::Delete && matches!(right.owner, Owner::Federate(owner) if !is_alive(owner.node))
}

impl World {
    /// Hands over the changes that the member has not read, in order, but for those of derived objects.
    #[inline]
    pub(crate) fn read_changes(&mut self, member: Member, mut take: impl FnMut(&World, &Change, Content<'_>)) {
        let written = self.journal.changes.len();
        let from = std::mem::replace(&mut self.seat_mut(member).progress.read, written);
        for change in self.journal.changes[from..].iter().filter(|it| it.through != Member::DERIVER) {
            take(self, change, self.journal.content(&change.payload));
        }
    }

    /// The object in a slot that a change of this turn names, even if it has been removed.
    #[inline]
    pub(crate) fn changed_object(&self, slot: usize) -> &Object {
        self.store.at(slot)
    }

    pub(crate) fn negotiation(&self, index: usize) -> &super::Negotiation {
        &self.journal.negotiations[index]
    }

    pub(crate) fn merge_object(
        &mut self,
        origin: Origin,
        record: &native::Object<'_>,
        is_alive: &impl Fn(NodeId) -> bool,
    ) -> Result<Merged, WorldError> {
        let known = self.store.by_id(record.object);
        let held =
            known.map_or(0, |it| it.given_values().count() + it.tenures.exceptions().len() + it.attribute_sets().len());
        if (record.tenures.len() + record.sets.len()).max(record.values.iter().count()).max(held / 3) > MOST_ATTRIBUTES
        {
            return Err(WorldError::TooLarge { what: "an object's attributes", most: MOST_ATTRIBUTES });
        }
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
            None => self.store.insert(shell(record, &theirs, origin.now))?,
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
        let involves_keeper = is_one_of_us(object.keeper());
        let matters = |(ours, stated): (Tenure, Tenure)| {
            ours > stated
                && (is_one_of_us(object.node_for(ours.owner)) || (involves_keeper && ours.epoch > stated.epoch))
        };
        let is_behind = object.tenures.pairs(&stated).any(matters)
            || (involves_keeper && object.attribute_sets().len() > record.sets.len());
        let is_news = is_new || taken.from_keeper || (is_retenured && !is_source(object.keeper()));
        // The source has had its word, unless this was an old one.
        let has_spoken = taken.from_keeper || !is_source(object.keeper());
        awaited.retain(|&node| !is_source(node) || !has_spoken);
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
        Ok(Merged { slot, is_news, awaited, is_behind })
    }

    #[inline]
    pub(crate) fn merge_update(
        &mut self,
        origin: Origin,
        record: &native::Update<'_>,
        is_event: bool,
    ) -> Result<(), Unmerged> {
        let object = self.store.by_id(record.object).ok_or(Unmerged::Incomplete)?;
        let (slot, values) = (object.slot(), typed(record.values));
        let (mut count, mut fresh, mut growth, mut is_owned, mut by) = (0, 0, 0, true, object.updated_by);
        for (attribute, value) in values.clone() {
            count += 1;
            match object.owner(attribute) {
                Owner::Federate(owner) if self.voices.of(owner.node) == origin.node => by = owner,
                _ => is_owned = false,
            }
            let old = object.stored(attribute);
            fresh += usize::from(old.is_none_or(|old| old.stamp < record.version));
            growth += value.len().saturating_sub(old.map_or(0, |old| old.bytes.len()));
            if old.is_none() && count + object.given_values().count() > MOST_ATTRIBUTES {
                return Err(WorldError::TooLarge { what: "an object's attributes", most: MOST_ATTRIBUTES }.into());
            }
        }
        is_owned &= count > 0 || object.nodes().any(|node| self.voices.of(node) == origin.node);
        self.store.has_room_for(growth)?;
        let is_applied = is_owned && (fresh > 0 || count == 0);
        let newer: Option<Vec<_>> = (is_applied && fresh < count).then(|| {
            values
                .clone()
                .filter(|(attribute, _)| object.stored(*attribute).is_none_or(|old| old.stamp < record.version))
                .collect()
        });
        let apply = |object: &mut Object| match &newer {
            Some(newer) => object.apply(newer.iter().copied(), record.version, by, origin.time, origin.now),
            None => object.apply(values.clone(), record.version, by, origin.time, origin.now),
        };
        if self.is_protected(object.id) {
            self.admit_update(object, values.clone(), is_applied.then_some(apply), origin.node)?;
        }
        let previous = self.journal.keep_state(object);
        if is_applied {
            self.store.edit(slot, apply);
        }
        // An event is delivered as it was sent, even when it no longer changes anything.
        if is_applied || is_event {
            let payload = match newer.filter(|_| !is_event) {
                Some(newer) => self.journal.keep_values(newer.into_iter()),
                None => self.journal.keep_values(values),
            };
            let rank = if !is_applied {
                Rank::Superseded
            } else if is_event {
                Rank::Event
            } else {
                Rank::State
            };
            self.record(origin.through, origin.time, What::Update { slot, rank, previous }, payload);
        }
        if is_owned { Ok(()) } else { Err(Unmerged::Incomplete) }
    }

    /// Returns the entity's slot if the record was applied.
    #[inline]
    pub(crate) fn merge_entity(
        &mut self,
        origin: Origin,
        record: &native::Entity<'_>,
    ) -> Result<Option<usize>, Unmerged> {
        let Ok(pdu) = PduView::new(record.pdus.0) else { return Ok(None) };
        let bridge = FederateId { node: record.on_behalf.or(origin.node), number: record.bridge };
        let mut is_judged = false;
        if let Some(object) = self.store.by_id(record.object) {
            let tenure = object.tenure(SPATIAL);
            if record.epoch > tenure.epoch {
                return Err(Unmerged::Incomplete);
            }
            is_judged = self.voices.of(object.updated_by.node) == origin.node;
            if record.epoch < tenure.epoch
                || !tenure.owner.is_simulator()
                || (is_judged && record.version <= object.stamp)
            {
                return Ok(None);
            }
            // Two gateways heard the same PDU. Every node picks the same one to speak for the entity.
            if !is_judged && object.image == record.pdus.0 && origin.time.since(object.valid_at) < SAME_HEARING {
                let (slot, is_senior) = (object.slot(), bridge.node > object.updated_by.node);
                if is_senior {
                    self.store.edit(slot, |object| {
                        (object.updated_by, object.stamp, object.heard_at) = (bridge, record.version, origin.now)
                    });
                }
                return Ok(is_senior.then_some(slot));
            }
        } else {
            let key = pdu.entity_state().map(|state| DisKey { exercise: pdu.exercise(), entity: state.entity_id() });
            if record.epoch > 0 || key.map(ObjectId::from) != Some(record.object) {
                return Err(Unmerged::Incomplete);
            }
        }
        let pdus = DisPdus { bytes: record.pdus.0, datagram: record.datagram, padding: record.padding };
        let heard = Heard { pdu, pdus, exercise: pdu.exercise(), time: origin.time, arrival: origin.now };
        match self.relay_for(origin.through, bridge, heard, record.version, is_judged) {
            Relayed::Created { slot } | Relayed::Updated { slot } => Ok(Some(slot)),
            Relayed::Refused(full) => Err(full.into()),
            _ => Ok(None),
        }
    }

    pub(crate) fn merge_interaction(&mut self, origin: Origin, record: &native::Interaction<'_>) {
        let (class, from) =
            (ClassId(record.class), FederateId { node: record.on_behalf.or(origin.node), number: record.from });
        let payload = self.journal.keep_values(typed(record.values));
        self.record(
            origin.through,
            origin.time,
            What::Interaction { class, exercise: record.exercise, from, to: record.to },
            payload,
        );
    }

    pub(crate) fn merge_dis(&mut self, origin: Origin, record: &native::Dis<'_>) {
        let Ok(pdu) = PduView::new(record.pdus.0) else { return };
        let payload = self.journal.keep_pdus(DisPdus {
            bytes: record.pdus.0,
            datagram: record.datagram,
            padding: record.padding,
        });
        let what = What::of_pdu(pdu, FederateId { node: record.on_behalf.or(origin.node), number: record.bridge });
        self.record(origin.through, origin.time, what, payload);
        self.overhear(pdu, origin.time, origin.now);
    }

    /// Acts on another node's move in a request, and keeps it for whoever passes it on to or from another site.
    pub(crate) fn merge_negotiation(&mut self, through: Member, negotiation: super::Negotiation, now: Time) {
        self.record(through, now, What::Negotiation(self.journal.negotiations.len()), Payload::EMPTY);
        self.journal.negotiations.push(negotiation.clone());
        self.hear_negotiation(negotiation, now);
    }

    /// Deals with what a dead node had a part in among some slots, and returns the slots of what lives on.
    pub(crate) fn mourn(
        &mut self,
        through: Member,
        node: NodeId,
        slots: std::ops::Range<usize>,
        is_alive: &impl Fn(NodeId) -> bool,
        now: Time,
    ) -> Vec<usize> {
        if slots.start == 0 {
            self.forget_requests_of(node);
        }
        let concerned = self.objects_in(slots).filter(|object| object.nodes().any(|it| it == node));
        let mut slots: Vec<_> = concerned.map(Object::slot).collect();
        slots.retain(|&slot| self.outlive(through, slot, is_alive, now));
        slots
    }

    /// Ends an object with its dead owner, or vacates what dead nodes held of it. Says whether it is still there.
    fn outlive(&mut self, through: Member, slot: usize, is_alive: &impl Fn(NodeId) -> bool, now: Time) -> bool {
        self.spare(slot);
        let object = self.store.at(slot);
        if has_died(object.succession, object.tenure(PRIVILEGE_TO_DELETE), is_alive) {
            self.remove(through, slot, Removal::OwnerLost, now);
            return false;
        }
        let tenures = vacated(&object.tenures, is_alive);
        self.store.edit(slot, |object| object.set_tenures(tenures, &[]));
        true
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
