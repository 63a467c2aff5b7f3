//! What is in the exercise at one moment. Every source feeds a [`Scene`] the same [`Change`]s.

mod details;
mod effects;
mod entity;
mod saved;
mod trail;

use std::collections::VecDeque;

use foldhash::HashMap;
use glam::DVec3;
use serde::{Deserialize, Serialize};
use simfed_federation::filter::Filter;
use simfed_federation::motion::Pose;
use simfed_federation::schema::Schema;
use simfed_federation::time::Time;
use simfed_federation::world::ObjectId;
use simfed_pdus::dis::EntityStateView;

pub use details::{Details, Mount};
pub use effects::{Effect, EffectKind};
pub use entity::{Entity, Side, Track};
pub use trail::Trail;

/// Further objects are counted and left out.
const MOST_OBJECTS: usize = 500_000;
const MOST_EFFECTS: usize = 4096;
/// A longer chain of parents is taken for a cycle.
const DEEPEST: usize = 32;

/// One step from a scene to the next.
#[derive(Debug, Serialize, Deserialize)]
pub enum Change<'a> {
    /// An object's Entity State. One that is no entity has a blank one, with a position if it has any.
    State {
        #[serde(with = "saved::id")]
        id: ObjectId,
        #[serde(with = "saved::time")]
        true_at: Time,
        #[serde(serialize_with = "saved::bytes")]
        image: &'a [u8],
    },
    /// Everything else about an object whose state has been given.
    Details(#[serde(with = "saved::id")] ObjectId, Box<Details>),
    Gone(#[serde(with = "saved::id")] ObjectId),
    Effect(Effect),
}

/// The objects and the recent shots. An object's index holds until the next change.
#[derive(Debug)]
pub struct Scene {
    /// Apart from the entities, so that a frame reads no more memory than it must.
    tracks: Vec<Track>,
    entities: Vec<Entity>,
    indexes: HashMap<ObjectId, usize>,
    effects: VecDeque<(Time, Effect)>,
    schema: Schema,
    filter: Option<Filter>,
    revision: u64,
    left_out: u64,
}

impl Default for Scene {
    fn default() -> Self {
        let (tracks, entities, indexes, effects) = Default::default();
        Self { tracks, entities, indexes, effects, schema: Schema::builtin(), filter: None, revision: 0, left_out: 0 }
    }
}

impl Scene {
    /// Takes a change that arrived at `now`.
    pub fn apply(&mut self, now: Time, change: Change<'_>) {
        match change {
            Change::State { id, true_at, image } => self.report(now, id, true_at, image),
            Change::Details(id, details) => {
                if let Some(index) = self.index_of(id) {
                    self.entities[index].details = details;
                    self.review(index);
                }
            }
            Change::Gone(id) => self.remove(id),
            Change::Effect(effect) => {
                let is_over = |(time, _): &(Time, Effect)| now.seconds_since(*time) > Effect::LONGEST;
                while self.effects.len() >= MOST_EFFECTS || self.effects.front().is_some_and(is_over) {
                    self.effects.pop_front();
                }
                self.effects.push_back((now, effect));
            }
        }
    }

    fn report(&mut self, now: Time, id: ObjectId, true_at: Time, image: &[u8]) {
        let Some(state) = EntityStateView::new(image) else { return };
        match self.index_of(id) {
            Some(index) => {
                let before = self.entities[index].state();
                self.revision +=
                    u64::from((before.marking(), before.entity_type()) != (state.marking(), state.entity_type()));
                self.entities[index].report(now, state, true_at);
                self.review(index);
            }
            None if self.entities.len() == MOST_OBJECTS => self.left_out += 1,
            None => self.insert(Entity::new(id, now, state, true_at)),
        }
    }

    fn insert(&mut self, entity: Entity) {
        self.indexes.insert(entity.id, self.entities.len());
        self.tracks.push(entity.track(&self.schema, self.filter.as_ref()));
        self.entities.push(entity);
        self.revision += 1;
    }

    fn remove(&mut self, id: ObjectId) {
        let Some(index) = self.indexes.remove(&id) else { return };
        self.tracks.swap_remove(index);
        self.entities.swap_remove(index);
        self.indexes.extend(self.entities.get(index).map(|moved| (moved.id, index)));
        self.revision += 1;
    }

    fn review(&mut self, index: usize) {
        let track = self.entities[index].track(&self.schema, self.filter.as_ref());
        let old = std::mem::replace(&mut self.tracks[index], track);
        self.revision += u64::from((old.passes, old.side) != (track.passes, track.side));
    }

    /// Forgets the objects and the shots, and keeps the filter and the schema.
    pub fn clear(&mut self) {
        self.tracks.clear();
        self.entities.clear();
        self.indexes.clear();
        self.effects.clear();
        self.revision += 1;
    }

    pub fn set_filter(&mut self, filter: Option<Filter>) {
        self.filter = filter;
        (0..self.entities.len()).for_each(|index| self.review(index));
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn set_schema(&mut self, schema: &Schema) {
        self.schema.clone_from(schema);
    }

    /// It rises when an object comes, goes, changes its marking, type or side, or crosses the filter.
    pub fn revision(&self) -> u64 {
        self.revision
    }

    /// How many states found the scene full.
    pub fn left_out(&self) -> u64 {
        self.left_out
    }

    pub fn tracks(&self) -> &[Track] {
        &self.tracks
    }

    /// In the order of [`Self::tracks`].
    pub fn entities(&self) -> &[Entity] {
        &self.entities
    }

    pub fn index_of(&self, id: ObjectId) -> Option<usize> {
        self.indexes.get(&id).copied()
    }

    pub fn entity(&self, id: ObjectId) -> Option<&Entity> {
        self.index_of(id).map(|index| &self.entities[index])
    }

    /// The object with this object id, DIS id, name or marking.
    pub fn find(&self, text: &str) -> Option<&Entity> {
        let dis_id = text.parse().ok();
        let is_called = |entity: &&Entity| {
            Some(entity.state().entity_id()) == dis_id
                || entity.details.name.as_deref() == Some(text)
                || entity.label().eq_ignore_ascii_case(text)
        };
        text.parse().ok().and_then(|id| self.entity(id)).or_else(|| self.entities.iter().find(is_called))
    }

    /// The shots and detonations that show at `now`, each with its age in seconds.
    pub fn effects(&self, now: Time) -> impl DoubleEndedIterator<Item = (f64, &Effect)> {
        let aged = self.effects.iter().map(move |(time, effect)| (now.seconds_since(*time), effect));
        aged.filter(|(age, _)| (0.0..Effect::LONGEST).contains(age))
    }

    /// The parent of an object that rides on one, and where on it.
    pub fn carrier(&self, index: usize) -> Option<(usize, &Mount)> {
        let mount = self.entities[index].details.mount.as_ref()?;
        Some((self.index_of(mount.parent)?, mount))
    }

    /// The objects whose `Parent` is this one.
    pub fn children(&self, id: ObjectId) -> impl Iterator<Item = &Entity> {
        let having_parents = self.tracks.iter().zip(&self.entities).filter(|(track, _)| track.has_parent);
        having_parents.map(|(_, entity)| entity).filter(move |entity| entity.details.parent() == Some(id))
    }

    /// Where to draw an object, if it has a place. A child is placed from its parent, so the two never drift apart.
    pub fn pose(&self, index: usize, now: Time) -> Option<Pose> {
        self.pose_within(index, now, DEEPEST)
    }

    fn pose_within(&self, index: usize, now: Time, depth: usize) -> Option<Pose> {
        let carried = self.carrier(index).and_then(|(parent, mount)| {
            let parent = self.pose_within(parent, now, depth.checked_sub(1)?)?;
            let position = parent.position + parent.rotation * mount.offset;
            Some(Pose { position, rotation: parent.rotation * mount.rotation, ..parent })
        });
        let own = || self.tracks[index].is_placed.then(|| self.entities[index].smoother_at(now).pose(now));
        carried.or_else(own).filter(|pose| is_a_place(pose.position) && pose.rotation.is_finite())
    }

    /// The position of an object that passes the filter. It is cheaper than [`Self::pose`], for it is not smoothed.
    #[inline]
    pub fn shown_position(&self, index: usize, now: Time) -> Option<DVec3> {
        match &self.tracks[index] {
            Track { passes: false, .. } => None,
            Track { is_carried: true, .. } => self.pose(index, now).map(|pose| pose.position),
            track => Some(track.position(now)).filter(|&position| track.is_placed && is_a_place(position)),
        }
    }
}

/// Simulators that have no position yet send zeros, which is the Earth's centre.
fn is_a_place(position: DVec3) -> bool {
    (6e6 * 6e6..1e9 * 1e9).contains(&position.length_squared())
}
