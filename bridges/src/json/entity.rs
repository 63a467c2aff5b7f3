//! An entity as people describe it: degrees, metres and DIS's ids.

use glam::DVec3;
use serde::{Deserialize, Serialize};
use simfed_federation::federate::{Pose, Values};
use simfed_federation::geodesy::{Attitude, Geodetic};
use simfed_federation::motion::Kinematics;
use simfed_federation::rpr::{DamageStatus, typed};
use simfed_federation::time::Time;
use simfed_federation::world::Object;
use simfed_pdus::dis::{EntityId, EntityType, Force, Marking};
use simfed_pdus::names::Names;
use utoipa::ToSchema;

use super::Refusal;

const LONGEST_MARKING: usize = 11;
/// In metres, or metres a second. It is past the Moon, and far within what DIS's numbers hold.
const FARTHEST: f64 = 1e9;

/// A shorthand for an entity's usual attributes. What is left out stays as it is.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct EntityDraft {
    #[schema(value_type = Option<String>, example = "1:2:3")]
    dis_id: Option<EntityId>,
    marking: Option<String>,
    /// The leading parts of an entity type; the rest are 0.
    #[serde(rename = "type")]
    #[schema(example = "1.2.225.1.3.3.0")]
    entity_type: Option<String>,
    /// 1 is friendly, 2 opposing and 3 neutral.
    force: Option<u8>,
    /// From 0, none, to 3, destroyed.
    damage: Option<u8>,
    latitude: Option<f64>,
    longitude: Option<f64>,
    /// Metres above the WGS 84 ellipsoid.
    height: Option<f64>,
    heading: Option<f64>,
    pitch: Option<f64>,
    roll: Option<f64>,
    /// Metres a second, straight ahead.
    speed: Option<f64>,
    /// Metres a second north, east and down, in place of `speed`.
    velocity: Option<[f64; 3]>,
}

impl EntityDraft {
    pub(super) fn entity_type(&self) -> Result<Option<EntityType>, Refusal> {
        let Some(text) = &self.entity_type else { return Ok(None) };
        let zeros = ".0".repeat(6_usize.saturating_sub(text.matches('.').count()));
        format!("{text}{zeros}").parse().map(Some).map_err(|error| Refusal::invalid(format!("entity.type: {error}")))
    }

    /// Adds the attributes that it stands for, given how the entity moves now.
    pub(super) fn add_to(&self, mut values: Values, current: Option<Kinematics>) -> Result<Values, Refusal> {
        if let Some(entity_type) = self.entity_type()? {
            values = values.with(typed::ENTITY_TYPE, &entity_type);
        }
        if let Some(id) = &self.dis_id {
            values = values.with(typed::ENTITY_IDENTIFIER, id);
        }
        if let Some(marking) = &self.marking {
            if marking.len() > LONGEST_MARKING || !marking.is_ascii() {
                return Err(Refusal::invalid(format!("entity.marking is at most {LONGEST_MARKING} ASCII characters")));
            }
            values = values.with(typed::MARKING, &Marking::new(marking));
        }
        if let Some(force) = self.force {
            values = values.with(typed::FORCE_IDENTIFIER, &Force(force));
        }
        if let Some(damage) = self.damage {
            within("damage", Some(damage.into()), 0.0, 3.0)?;
            values = values.with(typed::DAMAGE_STATE, &DamageStatus::from(u32::from(damage)));
        }
        Ok(match self.motion(current)? {
            Some(motion) => values.with(typed::SPATIAL, &motion),
            None => values,
        })
    }

    fn motion(&self, current: Option<Kinematics>) -> Result<Option<Kinematics>, Refusal> {
        let Self { latitude, longitude, height, heading, pitch, roll, speed, velocity, .. } = *self;
        let turns = heading.or(pitch).is_some();
        if latitude.or(longitude).or(height).or(roll).or(speed).is_none() && !turns && velocity.is_none() {
            return Ok(None);
        }
        within("latitude", latitude, -90.0, 90.0)?;
        within("longitude", longitude, -360.0, 360.0)?;
        within("height", height, -FARTHEST, FARTHEST)?;
        within("speed", speed, -FARTHEST, FARTHEST)?;
        velocity.into_iter().flatten().try_for_each(|part| within("velocity", Some(part), -FARTHEST, FARTHEST))?;
        let was = match (current, latitude.zip(longitude)) {
            (Some(current), _) => Pose::from(current),
            (None, Some((latitude, longitude))) => Pose::at(latitude, longitude, 0.0),
            (None, None) => {
                return Err(Refusal::invalid("an entity's first position needs `latitude` and `longitude`"));
            }
        };
        let position = Geodetic {
            latitude: latitude.unwrap_or(was.position.latitude),
            longitude: longitude.unwrap_or(was.position.longitude),
            height: height.unwrap_or(was.position.height),
        };
        let attitude = Attitude {
            heading: heading.unwrap_or(was.attitude.heading),
            pitch: pitch.unwrap_or(was.attitude.pitch),
            roll: roll.unwrap_or(was.attitude.roll),
        };
        let pose = Pose { position, attitude };
        let drift = current.map_or(DVec3::ZERO, |current| local_velocity(&current, was.position));
        let local = match (speed, velocity) {
            (Some(_), Some(_)) => return Err(Refusal::invalid("give an entity `speed` or `velocity`, not both")),
            (Some(speed), None) => return Ok(Some(pose.moving(speed))),
            (None, None) if turns => return Ok(Some(pose.moving(drift.length()))),
            (None, velocity) => velocity.map_or(drift, DVec3::from),
        };
        let velocity = position.local_to_world() * local;
        Ok(Some(Kinematics { velocity, ..pose.moving(0.0) }.with_fitting_algorithm()))
    }
}

fn within(field: &str, value: Option<f64>, least: f64, most: f64) -> Result<(), Refusal> {
    match value.filter(|value| !(least..=most).contains(value)) {
        Some(value) => Err(Refusal::invalid(format!("entity.{field} must be from {least} to {most}, not {value}"))),
        None => Ok(()),
    }
}

/// North, east and down.
fn local_velocity(motion: &Kinematics, place: Geodetic) -> DVec3 {
    if motion.frozen || !motion.algorithm.moves() {
        return DVec3::ZERO;
    }
    place.local_to_world().inverse() * motion.world_velocity()
}

/// An entity, dead-reckoned to the time of the answer, to about a millimetre.
#[derive(Clone, Debug, Serialize, ToSchema)]
pub struct ShownEntity {
    #[schema(value_type = String)]
    dis_id: EntityId,
    marking: String,
    #[serde(rename = "type")]
    #[schema(value_type = String)]
    entity_type: EntityType,
    type_name: String,
    force: u8,
    damage: u8,
    latitude: f64,
    longitude: f64,
    height: f64,
    heading: f64,
    pitch: f64,
    roll: f64,
    /// Metres a second north, east and down.
    velocity: [f64; 3],
}

impl ShownEntity {
    pub(super) fn of(object: &Object, names: &Names, now: Time) -> Option<Self> {
        let (state, motion) = (object.entity_state()?, object.kinematics_at(now)?);
        let Pose { position, attitude } = motion.into();
        Some(Self {
            dis_id: state.entity_id(),
            marking: state.marking().text().into_owned(),
            entity_type: state.entity_type(),
            type_name: names.entity_type(state.entity_type()).to_string(),
            force: state.force().0,
            damage: state.appearance().damage(),
            latitude: rounded(position.latitude, 1e8),
            longitude: rounded(position.longitude, 1e8),
            height: rounded(position.height, 1e3),
            heading: rounded(attitude.heading, 1e3) % 360.0,
            pitch: rounded(attitude.pitch, 1e3),
            roll: rounded(attitude.roll, 1e3),
            velocity: local_velocity(&motion, position).to_array().map(|part| rounded(part, 1e3)),
        })
    }
}

/// To so many steps in one. Adding zero turns -0 into 0.
pub(super) fn rounded(value: f64, steps: f64) -> f64 {
    (value * steps).round() / steps + 0.0
}
