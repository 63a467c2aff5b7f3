//! What an Entity State does not say of an object: its class, owners, further attributes, parent and model.

use std::borrow::Cow;

use glam::{DQuat, DVec3};
use serde::{Deserialize, Serialize};
use simfed_federation::filter::Values;
use simfed_federation::geodesy::{Euler, LocalFrame};
use simfed_federation::motion::Kinematics;
use simfed_federation::rpr::{self, Encoding, Typed};
use simfed_federation::schema::{AttributeId, ClassId};
use simfed_federation::vocabulary::{class, typed};
use simfed_federation::world::ObjectId;
use simfed_pdus::dis::patch;

use super::saved;

/// Where an object rides on its parent, in the parent's body axes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Mount {
    #[serde(with = "saved::id")]
    pub parent: ObjectId,
    pub offset: DVec3,
    pub rotation: DQuat,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Details {
    /// Its class, and then its attribute sets.
    pub classes: Vec<u64>,
    pub class_name: String,
    pub name: Option<String>,
    pub is_entity: bool,
    pub owner: String,
    /// The names of the attributes that have another owner, with that owner.
    pub owners: Vec<(String, String)>,
    /// What its Entity State does not carry, in the HLA encoding.
    pub values: Vec<(u64, Vec<u8>)>,
    /// The attributes of classes that only a gateway knows, by name, as JSON.
    pub foreign: Vec<(String, String)>,
    /// Tells cheaply that an update has changed none of this.
    pub digest: u64,
    /// These follow from the values.
    pub mount: Option<Mount>,
    pub participant: Option<String>,
    /// It has nothing to draw, like a codelet.
    pub is_abstract: bool,
}

impl Details {
    /// Fills in what follows from the values, by the rules of `World::kinematics_of`.
    pub fn interpreted(mut self, is_simulated: bool) -> Self {
        let is_avatar = self.class() == class::AVATAR;
        let transform = self.get(typed::TRANSFORM);
        let is_anchored = is_avatar || self.get(typed::PLACE).is_some();
        let rides = if self.is_entity { transform.is_some() && !is_simulated } else { !is_anchored };
        self.is_abstract =
            !self.is_entity && transform.is_none() && self.get(typed::MODEL_RESOURCE).flatten().is_none();
        let (offset, rotation) = (transform.unwrap_or_default().offset(), transform.unwrap_or_default().rotation());
        self.mount = self.parent().filter(|_| rides).map(|parent| Mount { parent, offset, rotation });
        self.participant = is_avatar.then(|| self.get(typed::PARTICIPANT).unwrap_or_default().0);
        self
    }

    pub fn class(&self) -> ClassId {
        ClassId(self.classes.first().copied().unwrap_or_default())
    }

    pub fn parent(&self) -> Option<ObjectId> {
        self.get(typed::PARENT).flatten()
    }

    /// An attribute that has a value which decodes.
    pub fn get<T: Encoding>(&self, attribute: Typed<T>) -> Option<T> {
        attribute.decode(&self.value(attribute.id)?).ok()
    }

    /// An Entity State to stand for an object that has none, at its viewpoint or its place if it has either.
    pub fn stand_in(&self, exercise: u8) -> Vec<u8> {
        let anchored = self.get(typed::PLACE).map(LocalFrame::at).map(|frame| {
            let transform = self.get(typed::TRANSFORM).unwrap_or_default();
            let orientation = Euler::from_rotation(frame.rotation * transform.rotation());
            Kinematics { position: frame.to_world(transform.offset()), orientation, ..Kinematics::default() }
        });
        let mut image = rpr::blank_entity_state();
        patch::set_exercise(&mut image, exercise);
        self.get(typed::VIEWPOINT).or(anchored).inspect(|motion| motion.write_to(&mut image));
        image
    }
}

impl Values for Details {
    fn value(&self, attribute: AttributeId) -> Option<Cow<'_, [u8]>> {
        self.values.iter().find(|(id, _)| *id == attribute.0).map(|(_, bytes)| bytes.into())
    }
}
