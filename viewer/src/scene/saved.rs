//! A scene as bytes, to the last bit, so that a seek can start from it.

use std::borrow::Cow;

use glam::DVec3;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use simfed_federation::motion::Smoother;
use simfed_federation::time::Time;
use simfed_federation::world::ObjectId;
use simfed_pdus::dis::EntityStateView;

use super::entity::CONVERGENCE;
use super::{Details, Effect, Entity, Scene, Trail};

#[derive(Serialize, Deserialize)]
struct SavedEntity<'a> {
    #[serde(with = "id")]
    id: ObjectId,
    /// When it was heard, was true and was corrected.
    times: [i64; 3],
    correction: [DVec3; 4],
    #[serde(serialize_with = "bytes")]
    image: &'a [u8],
    trail: Cow<'a, Trail>,
    details: Cow<'a, Details>,
}

impl Scene {
    /// Everything but the filter and the schema.
    pub fn save(&self) -> postcard::Result<Vec<u8>> {
        let entities = self.entities.iter().map(|entity| {
            let (corrected_at, correction) = entity.smoother_at(entity.heard_at).correction();
            SavedEntity {
                id: entity.id,
                times: [entity.heard_at, entity.true_at, corrected_at].map(Time::as_nanos),
                correction,
                image: &entity.image,
                trail: Cow::Borrowed(&entity.trail),
                details: Cow::Borrowed(&entity.details),
            }
        });
        let effects = self.effects.iter().map(|(time, effect)| (time.as_nanos(), effect));
        postcard::to_stdvec(&(entities.collect::<Vec<_>>(), effects.collect::<Vec<_>>()))
    }

    /// Becomes the scene that was saved.
    pub fn restore(&mut self, saved: &[u8]) -> postcard::Result<()> {
        let (entities, effects): (Vec<SavedEntity<'_>>, Vec<(i64, Effect)>) = postcard::from_bytes(saved)?;
        self.clear();
        for SavedEntity { id, times, correction, image, trail, details } in entities {
            let [heard_at, true_at, corrected_at] = times.map(Time::from_nanos);
            let state = EntityStateView::new(image).ok_or(postcard::Error::DeserializeBadEncoding)?;
            let smoother = Smoother::new(CONVERGENCE, state.into(), true_at).with_correction(corrected_at, correction);
            let (trail, details) = (trail.into_owned(), Box::new(details.into_owned()));
            self.insert(Entity {
                id,
                heard_at,
                trail,
                details,
                true_at,
                image: image.to_vec(),
                smoother,
                is_behind: false,
            });
        }
        self.effects.extend(effects.into_iter().map(|(nanos, effect)| (Time::from_nanos(nanos), effect)));
        Ok(())
    }
}

/// In one copy, where a plain slice would go byte by byte.
pub fn bytes<S: Serializer>(bytes: &&[u8], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_bytes(bytes)
}

/// These types' own serialised forms are for people, and lose precision or time.
pub mod id {
    use super::*;

    pub fn serialize<S: Serializer>(id: &ObjectId, serializer: S) -> Result<S::Ok, S::Error> {
        (id.node, id.serial).serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectId, D::Error> {
        Deserialize::deserialize(deserializer).map(|(node, serial)| ObjectId { node, serial })
    }
}

pub mod time {
    use super::*;

    pub fn serialize<S: Serializer>(time: &Time, serializer: S) -> Result<S::Ok, S::Error> {
        time.as_nanos().serialize(serializer)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Time, D::Error> {
        i64::deserialize(deserializer).map(Time::from_nanos)
    }
}
