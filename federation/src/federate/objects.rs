//! Registering, updating and deleting objects, and sending interactions.

use super::names::{self, classes_of};
use super::node::Node;
use super::values::borrowed;
use super::{ClassName, Federate, IntoValues, Result, Values};
use crate::motion::Kinematics;
use crate::rpr::{Encoding, Typed, typed};
use crate::schema::{ClassId, ClassKind, ValueError};
use crate::time::Time;
use crate::world::{FederateId, Object, ObjectId, OwnedValues, Registration, Succession, WorldError};

/// What a new object is to be. A class alone stands for one with no name, which ends with its owner.
#[derive(Clone, Copy, Debug)]
pub struct NewObject<'a> {
    class: ClassName<'a>,
    name: Option<&'a str>,
    succession: Succession,
    nimbus: f32,
}

impl<'a> NewObject<'a> {
    pub fn of(class: impl Into<ClassName<'a>>) -> Self {
        Self { class: class.into(), name: None, succession: Succession::Delete, nimbus: 0.0 }
    }

    /// Gives it a name that no object known to this node has.
    #[must_use]
    pub fn named(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }

    /// Says what becomes of it when its owner resigns or dies.
    #[must_use]
    pub fn succession(self, succession: Succession) -> Self {
        Self { succession, ..self }
    }

    /// Has it noticed this many metres beyond the edge of a subscriber's area.
    #[must_use]
    pub fn nimbus(self, nimbus: f32) -> Self {
        Self { nimbus, ..self }
    }
}

impl<'a> From<&'a str> for NewObject<'a> {
    fn from(class: &'a str) -> Self {
        Self::of(class)
    }
}

impl From<ClassId> for NewObject<'_> {
    fn from(class: ClassId) -> Self {
        Self::of(class)
    }
}

impl Federate {
    /// Creates an object of a published class. Others discover it with these first values, which may be `()`.
    pub fn register<'a>(&self, new: impl Into<NewObject<'a>>, values: impl IntoValues) -> Result<ObjectId> {
        let (NewObject { class, name, succession, nimbus }, values) = (new.into(), values.into_values()?);
        self.shared.change(|node, now| {
            let (class, values) = node.encode_for_class(class, ClassKind::Object, values)?;
            let registration = Registration { class, name, exercise: node.exercise, succession, nimbus };
            let id = node.world.register(node.member, registration, now)?;
            if let Err(refusal) = node.world.update(node.member, id, &borrowed(&values), now, now) {
                node.world.delete(node.member, id, now)?;
                return Err(refusal.into());
            }
            node.mark(id);
            Ok(id)
        })
    }

    /// Sets attributes that this federate owns, all or none. A newer update may take this one's place on its way,
    /// unless the FOM makes one of the attributes reliable.
    pub fn update(&self, id: ObjectId, values: impl IntoValues) -> Result<()> {
        let values = values.into_values()?;
        self.change_object(id, |node, now| {
            let values = node.encode_for_object(id, values)?;
            Ok(node.world.update(node.member, id, &borrowed(&values), now, now)?)
        })
    }

    /// The same as an event, which every subscriber gets once and in order.
    pub fn update_reliably(&self, id: ObjectId, values: impl IntoValues) -> Result<()> {
        let values = values.into_values()?;
        self.change_object(id, |node, now| {
            let values = node.encode_for_object(id, values)?;
            Ok(node.world.update_reliably(node.member, id, &borrowed(&values), now, now)?)
        })
    }

    /// Updates one built-in attribute, and allocates nothing.
    #[inline]
    pub fn set<T: Encoding>(&self, id: ObjectId, attribute: Typed<T>, value: &T) -> Result<()> {
        self.change_object(id, |node, now| node.set(id, attribute, value, now))
    }

    /// Gives an entity's true motion, as in every frame, and says whether it was sent: that is when dead reckoning from
    /// the last update has drifted past the [thresholds](super::Config::thresholds), or a heartbeat is due.
    pub fn report_motion(&self, id: ObjectId, truth: &Kinematics) -> Result<bool> {
        let parts = [truth.position, truth.velocity, truth.acceleration, truth.angular_velocity];
        if !parts.iter().all(|part| part.is_finite()) || !truth.orientation.to_rotation().is_finite() {
            return Err(ValueError::new("the motion has a number that is not finite").into());
        }
        self.change_object(id, |node, now| {
            // The object holds what every receiver has, even if the last update was another owner's.
            let object = node.object(id)?;
            let is_due =
                !object.is_held_by(node.id, typed::SPATIAL.id) || object.is_motion_due(&node.thresholds, now, truth);
            if is_due {
                node.set(id, typed::SPATIAL, truth, now)?;
            }
            Ok(is_due)
        })
    }

    /// Gives an object, whoever made it, the attributes of a further published class. This federate owns them.
    pub fn attach<'a>(&self, id: ObjectId, class: impl Into<ClassName<'a>>) -> Result<()> {
        let class = class.into();
        self.change_object(id, |node, now| {
            let class = class.find(node.world.schema(), ClassKind::Object)?.id;
            Ok(node.world.attach(node.member, id, class, now)?)
        })
    }

    /// Changes how many metres beyond the edge of a subscriber's area an entity is noticed.
    pub fn set_nimbus(&self, id: ObjectId, metres: f32) -> Result<()> {
        self.change_object(id, |node, now| Ok(node.world.set_nimbus(node.member, id, metres, now)?))
    }

    pub fn delete(&self, id: ObjectId) -> Result<()> {
        self.change_object(id, |node, now| Ok(node.world.delete(node.member, id, now)?))
    }

    /// Sends an interaction of a published class to its subscribers.
    pub fn send<'a>(&self, class: impl Into<ClassName<'a>>, parameters: impl IntoValues) -> Result<()> {
        self.interact(None, class.into(), parameters.into_values()?)
    }

    /// The same to one federate, at this site or another, which must subscribe to it too.
    pub fn send_to<'a>(
        &self,
        to: FederateId,
        class: impl Into<ClassName<'a>>,
        parameters: impl IntoValues,
    ) -> Result<()> {
        self.interact(Some(to), class.into(), parameters.into_values()?)
    }

    fn interact(&self, to: Option<FederateId>, class: ClassName<'_>, parameters: Values) -> Result<()> {
        self.shared.change(|node, now| {
            let is_alive = |id| node.world.voices().contains(id) || node.replica.peers().any(|peer| peer.node == id);
            if let Some(to) = to.filter(|to| !is_alive(to.node)) {
                return Err(super::Error::UnknownFederate(to));
            }
            let (class, parameters) = node.encode_for_class(class, ClassKind::Interaction, parameters)?;
            Ok(node.world.interact(node.member, class, node.exercise, &borrowed(&parameters), to, now)?)
        })
    }

    #[inline]
    pub(super) fn change_object<T>(
        &self,
        id: ObjectId,
        change: impl FnOnce(&mut Node, Time) -> Result<T>,
    ) -> Result<T> {
        self.shared.change(|node, now| {
            node.mark(id);
            change(node, now)
        })
    }
}

impl Node {
    pub(super) fn object(&self, id: ObjectId) -> Result<&Object> {
        Ok(self.world.object(id).ok_or(WorldError::UnknownObject(id))?)
    }

    pub(super) fn encode_for_object(&self, id: ObjectId, values: Values) -> Result<OwnedValues> {
        values.encode(self.world.schema(), classes_of(self.world.schema(), self.object(id)?))
    }

    fn encode_for_class(
        &self,
        class: ClassName<'_>,
        kind: ClassKind,
        values: Values,
    ) -> Result<(ClassId, OwnedValues)> {
        let class = class.find(self.world.schema(), kind)?;
        Ok((class.id, values.encode(self.world.schema(), std::iter::once(class))?))
    }

    #[inline]
    fn set<T: Encoding>(&mut self, id: ObjectId, attribute: Typed<T>, value: &T, now: Time) -> Result<()> {
        self.scratch.clear();
        value.put(&mut self.scratch);
        self.world.update(self.member, id, &[(attribute.id, &self.scratch)], now, now).or_else(|refusal| {
            // The world knows an attribute that the class lacks only by its id.
            names::attribute(classes_of(self.world.schema(), self.object(id)?), attribute.name)?;
            Err(refusal.into())
        })
    }
}
