//! Deciding what one subscriber is told of each change.

use fixedbitset::FixedBitSet;
use simfed_pdus::dis::{Body, EntityStateView, PduType, PduView};

use super::area::Watch;
use super::filtering::passes;
use super::ids::DisKey;
use super::journal::{Change, Rank, What};
use super::member::{Interest, Member, Seat};
use super::notice::{Content, Interaction, Notice, Obstacle, Update, ValueList};
use super::object::Object;
use super::{Removal, World};
use crate::filter::Subject;
use crate::rpr;

pub(super) struct Reader<'a, 's> {
    pub world: &'a World,
    pub member: Member,
    pub seat: &'a Seat,
    pub scope: &'s mut FixedBitSet,
    pub watch: Option<&'s mut Watch>,
}

impl<'a> Reader<'a, '_> {
    fn interest(&self) -> &'a Interest {
        &self.seat.interest
    }

    #[inline]
    pub fn judge(&mut self, change: &'a Change) -> Option<Notice<'a>> {
        let own = change.through == self.member;
        let content = self.world.journal.content(&change.payload);
        let update = Update { time: change.time, superseded: false, is_event: false, content, previous: None };
        match change.what {
            What::Removal { slot, cause, previous } => {
                let update = Update { previous: self.kept(previous), ..update };
                let known = self.scope.contains(slot);
                self.scope.remove(slot);
                if own { None } else { self.removal(self.world.store.at(slot), known, cause, update) }
            }
            _ if own => None,
            What::Negotiation(_) => None,
            What::Notice(index, member) => self.world.journal.notices[index]
                .as_ref()
                .filter(|_| self.world.reads_for(self.member, member))
                .map(Notice::Ownership),
            What::Description { slot } => self.review(self.world.store.at(slot)),
            What::Handover { slot } => {
                let object = self.world.store.at(slot);
                let is_bridge = self.interest().everything && !self.has_part_in(object);
                is_bridge.then(|| self.update(object, update)).flatten()
            }
            What::Update { slot, rank, previous } => {
                let (superseded, is_event) = (rank == Rank::Superseded, rank == Rank::Event);
                let previous = self.kept(previous);
                self.update(self.world.store.at(slot), Update { superseded, is_event, previous, ..update })
            }
            What::Interaction { class, exercise, from, to } => {
                self.interaction(Interaction { class, exercise, from, to, time: change.time, content })
            }
        }
    }

    #[inline]
    fn kept(&self, start: Option<usize>) -> Option<EntityStateView<'a>> {
        EntityStateView::new(&self.world.journal.bytes[start?..])
    }

    #[inline]
    fn covers(&self, object: &Object) -> bool {
        let covered = |class: &_| self.interest().covers(&self.world.schema, *class);
        let has_its_pdus = self.interest().speaks_dis && object.is_derived();
        !has_its_pdus && (covered(&object.class) || object.attribute_sets().iter().any(covered))
    }

    #[inline]
    fn is_near(&mut self, object: &Object, known: bool) -> bool {
        self.watch.as_mut().is_none_or(|watch| watch.holds(object, known)) || self.has_part_in(object)
    }

    fn has_part_in(&self, object: &Object) -> bool {
        object.holders().any(|holder| holder == self.seat.id)
    }

    /// Whether it is a Fire or Detonation outside the area, between entities that are out of scope.
    fn is_distant(&self, interaction: Interaction<'_>) -> bool {
        let (Some(watch), None, mut encoded) = (&self.watch, interaction.to, Vec::new()) else { return false };
        let pdu = self.world.as_pdus(interaction, &mut encoded).and_then(|pdus| PduView::new(pdus.bytes).ok());
        let is_outside = |&pdu: &PduView<'_>| Subject::of_pdu(pdu, None).position.is_some_and(|it| !watch.contains(it));
        let Some(pdu) = pdu.filter(is_outside) else { return false };
        let target = match pdu.decode().map(|pdu| pdu.body) {
            Ok(Body::Fire(fire)) => Some(fire.target_id),
            Ok(Body::Detonation(detonation)) => Some(detonation.target_id),
            _ => None,
        };
        let parties = pdu.subject().into_iter().chain(target);
        let mut parties =
            parties.filter_map(|entity| self.world.entity(DisKey { exercise: interaction.exercise, entity }));
        !parties.any(|object| self.scope.contains(object.slot()) || self.has_part_in(object))
    }

    #[inline]
    fn obstacle(&self, object: &Object, content: Content<'_>) -> Option<Obstacle> {
        if self.interest().exercise.is_some_and(|exercise| exercise != object.exercise) {
            return Some(Obstacle::Exercise);
        }
        if self.interest().locale.is_some_and(|root| !self.world.is_in_locale(root, object.id)) {
            return Some(Obstacle::Filter);
        }
        let filter = self.interest().filter.as_ref()?;
        if !object.is_entity() && self.world.kind(object).is_some() {
            return (!self.interest().speaks_dis && !self.world.shows(filter, object)).then_some(Obstacle::Filter);
        }
        let mut subject = self.world.subject(object);
        // The object may have moved on within the turn; an Entity State is judged by what it says itself.
        subject.entity = content.pdu().and_then(|pdu| pdu.entity_state()).or(subject.entity);
        let shown =
            if object.image.is_empty() { passes(filter, &subject) } else { filter.evaluate(&subject) == Some(true) };
        (!shown).then_some(Obstacle::Filter)
    }

    /// A filter can let an entity through and still stop its Entity State Updates, or the other way round.
    #[inline]
    fn admits_partial_update(&self, object: &Object, content: Content<'_>) -> Option<bool> {
        let filter = self.interest().filter.as_ref()?;
        let pdu_type = content.pdu().map(|pdu| pdu.pdu_type()).filter(|&kind| kind != PduType::ENTITY_STATE)?;
        Some(passes(filter, &Subject { pdu_type: Some(pdu_type), ..self.world.subject(object) }))
    }

    #[inline]
    fn update(&mut self, object: &'a Object, update: Update<'a>) -> Option<Notice<'a>> {
        // A bridge is not told of the entity that it speaks for, whoever else owns a part of it.
        if !self.covers(object)
            || (matches!(update.content, Content::Values(_))
                && object.is_simulated()
                && object.updated_by == self.seat.id)
        {
            return None;
        }
        let known = self.scope.contains(object.slot());
        if !self.is_near(object, known) {
            self.scope.remove(object.slot());
            return known.then_some(Notice::LeftScope(object, update));
        }
        let obstacle = self.obstacle(object, update.content);
        let filtered = Notice::Withheld(Obstacle::Filter, update.content);
        Some(match (obstacle, known) {
            (Some(_), true) if !update.superseded => {
                self.scope.remove(object.slot());
                Notice::LeftScope(object, update)
            }
            (Some(Obstacle::Filter), false) if self.admits_partial_update(object, update.content) == Some(true) => {
                Notice::Interaction(opaque(object, update))
            }
            (Some(obstacle), _) => Notice::Withheld(obstacle, update.content),
            (None, _) if self.admits_partial_update(object, update.content) == Some(false) => filtered,
            (None, false) if update.superseded && self.interest().filter.is_some() => filtered,
            (None, false) => {
                self.scope.insert(object.slot());
                Notice::Discovered(object, update)
            }
            (None, true) if self.wants_any(object, update) => Notice::Updated(object, update),
            (None, true) => return None,
        })
    }

    #[inline]
    fn wants_any(&self, object: &Object, update: Update<'_>) -> bool {
        let (interest, schema) = (self.interest(), &self.world.schema);
        if interest.classes.iter().all(|wanted| wanted.attributes.is_none()) {
            return true;
        }
        let is_wanted = |id| object.classes().any(|class| interest.covers_attribute(schema, class, id));
        update.attributes(object).any(is_wanted)
    }

    fn removal(&self, object: &'a Object, known: bool, cause: Removal, update: Update<'a>) -> Option<Notice<'a>> {
        // A last state that the filter stops is not shown, even to say goodbye.
        let is_hidden = || update.content.pdu().is_some() && self.obstacle(object, update.content).is_some();
        if known && (cause == Removal::OutOfRange || is_hidden()) {
            return Some(Notice::LeftScope(object, update));
        }
        if known {
            return Some(Notice::Removed(object, cause, update));
        }
        if update.content.pdu().is_none() || !self.covers(object) || self.watch.is_some() {
            return None;
        }
        Some(match self.obstacle(object, update.content) {
            Some(obstacle) => Notice::Withheld(obstacle, update.content),
            None => Notice::Removed(object, cause, update),
        })
    }

    #[inline]
    fn interaction(&self, interaction: Interaction<'a>) -> Option<Notice<'a>> {
        let interest = self.interest();
        if interaction.to.is_some_and(|to| to != self.seat.id && !self.world.hosts(self.member, to))
            || !interest.covers(&self.world.schema, interaction.class)
            || self.is_distant(interaction)
        {
            return None;
        }
        let obstacle = if interest.exercise.is_some_and(|exercise| exercise != interaction.exercise) {
            Obstacle::Exercise
        } else if interest.filter.as_ref().is_some_and(|filter| !self.world.admits_interaction(filter, interaction)) {
            Obstacle::Filter
        } else {
            return Some(Notice::Interaction(interaction));
        };
        Some(Notice::Withheld(obstacle, interaction.content))
    }

    /// Judges an object with no update to go by: it is new, or the federate's interest has changed.
    pub fn review(&mut self, object: &'a Object) -> Option<Notice<'a>> {
        let content = Content::Values(ValueList::default());
        let update = Update { time: object.valid_at, superseded: false, is_event: false, content, previous: None };
        let known = self.scope.contains(object.slot());
        if !known && object.is_held_by(self.seat.id, rpr::attribute::PRIVILEGE_TO_DELETE) {
            return None;
        }
        let wanted = self.covers(object) && self.is_near(object, known) && self.obstacle(object, content).is_none();
        self.scope.set(object.slot(), wanted);
        match (known, wanted) {
            (false, true) => Some(Notice::Discovered(object, update)),
            (true, false) => Some(Notice::LeftScope(object, update)),
            _ => None,
        }
    }
}

/// An update that passes a filter which its object does not: the PDU crosses, and the object stays unknown.
fn opaque<'a>(object: &Object, update: Update<'a>) -> Interaction<'a> {
    let Update { time, content, .. } = update;
    Interaction {
        class: rpr::class::DIS_PDU,
        exercise: object.exercise,
        from: object.updated_by,
        to: None,
        time,
        content,
    }
}
