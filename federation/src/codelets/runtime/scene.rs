//! The world as scripts see it: a copy that stands still for a round, except for what they do to it themselves.

use std::collections::BTreeSet;
use std::rc::Rc;

use foldhash::HashMap;
use glam::DVec3;
use indexmap::IndexMap;

use super::geo::{Place, ground_distance};
use crate::codelets::exchange::Batch;
use crate::filter::{Filter, FilterError, Subject};
use crate::geodesy::Geodetic;
use crate::motion::Kinematics;
use crate::rpr::attribute::SPATIAL;
use crate::schema::{AttributeId, Schema};
use crate::time::Time;
use crate::world::{FederateId, Object, ObjectId, Owner};

/// Compiled filters are forgotten when there are more than this.
const MOST_FILTERS: usize = 256;
/// How far, in radians, the direction of a point from the Earth's centre can be from that of the ground below it.
const TILT: f64 = 0.004;

pub(super) struct Entry {
    pub object: Object,
    pub parent: Option<ObjectId>,
    /// The motion that a codelet last gave, which may not have been worth sending.
    pub truth: Option<Box<Truth>>,
}

pub(super) struct Truth {
    pub motion: Kinematics,
    pub time: Time,
    /// The time of the motion that the object had then. If that changes, someone else has moved it.
    pub valid_at: Time,
}

#[derive(Default)]
pub(super) struct Scene {
    pub schema: Schema,
    /// The running codelet's, which sees no other.
    pub exercise: u8,
    pub writers: Vec<FederateId>,
    now: Time,
    entries: IndexMap<ObjectId, Entry, foldhash::fast::RandomState>,
    names: HashMap<Box<str>, ObjectId>,
    /// Parents and their children.
    family: BTreeSet<(ObjectId, ObjectId)>,
    /// The direction from the Earth's centre of all that has a position, made when a round first needs it.
    directions: Option<Vec<(DVec3, ObjectId)>>,
    filters: HashMap<Rc<str>, Filter>,
}

impl Scene {
    /// Takes a batch's changes, and returns the copies that they replace.
    pub fn refresh(&mut self, batch: &mut Batch) -> Vec<Object> {
        (self.now, self.directions) = (batch.now, None);
        (self.schema, self.writers) = (batch.schema.clone(), std::mem::take(&mut batch.writers));
        batch.gone.iter().for_each(|&id| self.remove(id));
        batch.copies.drain(..).filter_map(|(object, parent)| self.put(object, parent)).collect()
    }

    /// Adds an object, or replaces and returns the one with its id.
    pub fn put(&mut self, object: Object, parent: Option<ObjectId>) -> Option<Object> {
        let id = object.id();
        let Some(entry) = self.entries.get_mut(&id) else {
            self.names.extend(object.given_name().map(|name| (name.into(), id)));
            self.family.extend(parent.map(|parent| (parent, id)));
            self.entries.insert(id, Entry { object, parent, truth: None });
            return None;
        };
        if entry.parent != parent {
            entry.parent.map(|old| self.family.remove(&(old, id)));
            self.family.extend(parent.map(|parent| (parent, id)));
            entry.parent = parent;
        }
        Some(std::mem::replace(&mut entry.object, object))
    }

    pub fn remove(&mut self, id: ObjectId) {
        let Some(entry) = self.entries.swap_remove(&id) else { return };
        entry.parent.map(|parent| self.family.remove(&(parent, id)));
        if let Some(name) = entry.object.given_name().filter(|&name| self.names.get(name) == Some(&id)) {
            self.names.remove(name);
        }
    }

    pub fn entry(&self, id: ObjectId) -> Option<&Entry> {
        self.entries.get(&id).filter(|entry| entry.object.exercise() == self.exercise)
    }

    pub fn entry_mut(&mut self, id: ObjectId) -> Option<&mut Entry> {
        self.entries.get_mut(&id).filter(|entry| entry.object.exercise() == self.exercise)
    }

    pub fn object(&self, id: ObjectId) -> Option<&Object> {
        self.entry(id).map(|entry| &entry.object)
    }

    pub fn objects(&self) -> impl Iterator<Item = &Object> {
        self.entries.values().map(|entry| &entry.object).filter(|object| object.exercise() == self.exercise)
    }

    /// Names are unique across exercises.
    pub fn named(&self, name: &str) -> Option<ObjectId> {
        self.names.get(name).copied()
    }

    pub fn children(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> {
        self.family.range((id, ObjectId::default())..).take_while(move |pair| pair.0 == id).map(|pair| pair.1)
    }

    /// Whether this gateway may write the attribute.
    pub fn owns(&self, object: &Object, attribute: AttributeId) -> bool {
        matches!(object.owner(attribute), Owner::Federate(owner) if self.writers.contains(&owner))
    }

    /// An object's motion at the round's time: an entity's own, or what its place on its parent gives it.
    pub fn motion(&self, id: ObjectId) -> Option<Kinematics> {
        self.motion_of(self.entry(id)?, crate::world::DEEPEST_TREE)
    }

    fn motion_of(&self, Entry { object, parent, truth }: &Entry, depth: usize) -> Option<Kinematics> {
        let is_current = |truth: &&Truth| truth.valid_at == object.valid_at() && self.owns(object, SPATIAL);
        match truth.as_deref().filter(is_current) {
            Some(truth) => Some(truth.motion.after(self.now.seconds_since(truth.time))),
            None if object.is_entity() => object.kinematics_at(self.now),
            None => object.placed_by(|| self.motion_of(self.entries.get(parent.as_ref()?)?, depth.checked_sub(1)?)),
        }
    }

    /// The entities within a distance along the ground, the nearest first. It goes by where the round found them.
    pub fn near(&mut self, place: &Place, metres: f64) -> Vec<ObjectId> {
        let directions = self.directions.take().unwrap_or_else(|| {
            let entities = self.entries.iter().filter(|(_, entry)| entry.object.is_entity());
            entities.filter_map(|(&id, it)| Some((self.motion_of(it, 0)?.position.try_normalize()?, id))).collect()
        });
        let centre = place.ground();
        let (direction, reach) = (centre.normalize(), 1.01 * metres / centre.length() + TILT);
        let candidates = directions.iter().filter(|(it, _)| it.distance_squared(direction) <= reach * reach);
        let measured = candidates.filter_map(|&(_, id)| {
            let ground = Place(Geodetic::from_ecef(self.motion(id)?.position)).ground();
            Some((ground_distance(centre, ground), id))
        });
        let mut found: Vec<_> = measured.filter(|(distance, _)| *distance <= metres).collect();
        self.directions = Some(directions);
        found.sort_by(|a, b| a.0.total_cmp(&b.0));
        found.into_iter().map(|(_, id)| id).collect()
    }

    pub fn filter(&mut self, text: &str) -> Result<Filter, FilterError> {
        if let Some(filter) = self.filters.get(text) {
            return Ok(filter.clone());
        }
        let filter: Filter = text.parse()?;
        filter.check(&self.schema)?;
        if self.filters.len() >= MOST_FILTERS {
            self.filters.clear();
        }
        self.filters.insert(text.into(), filter.clone());
        Ok(filter)
    }

    pub fn passes(&self, filter: Option<&Filter>, object: &Object) -> bool {
        filter.is_none_or(|filter| {
            let position = self.motion(object.id()).map(|motion| motion.position);
            filter.evaluate(&Subject { position, ..object.subject(&self.schema) }) == Some(true)
        })
    }
}
