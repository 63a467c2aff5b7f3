//! What a program sees in one frame.

use std::ops::Deref;
use std::sync::Arc;

use super::fields::Source;
use super::mailbox::Entry;
use super::view::View;
use super::{ClassName, Fields, Pose};
use crate::motion::Kinematics;
use crate::replication::News;
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::rpr::{Encoding, Typed};
use crate::schema::{AttributeId, Class, ClassId, ClassKind, Schema};
use crate::time::Time;
use crate::world::{FederateId, Negotiation, Object, ObjectId, OwnershipNotice, Removal};

/// The objects that a federate subscribes to or owns a part of, as they were at one instant, and what has changed since
/// the frame before. It stays as it is for as long as it is held.
#[derive(Clone, Debug)]
pub struct Frame(Arc<View>);

/// One difference between two frames, or something that happened between them.
#[derive(Clone, Copy, Debug)]
pub enum Change<'a> {
    /// It is new or has come into scope. The federate's own objects are listed too, so the changes add up to the frame.
    Discovered(Instance<'a>),
    /// Another federate has changed attributes that this one subscribes to.
    Updated(Update<'a>),
    /// It lives on, outside the subscriptions, the filter or the area.
    LeftScope(Instance<'a>),
    Removed(Instance<'a>, Removal),
    Interaction(Interaction<'a>),
    Ownership(&'a OwnershipNotice),
    /// A node has joined or left, or some of its events are lost for good.
    News(&'a News),
    /// This many events did not fit the queue. The objects are right all the same, and the changes that follow say how.
    Missed(u64),
    /// The system has refused to send, receive or join a group, and the federate keeps trying. Or the only nodes that it
    /// heard as it joined lack its key.
    Warning(&'a str),
}

impl Frame {
    pub(super) fn new(view: Arc<View>) -> Self {
        Self(view)
    }

    /// When it was taken. Poses are dead-reckoned to this time.
    pub fn time(&self) -> Time {
        self.0.time
    }

    pub fn schema(&self) -> &Schema {
        &self.0.schema
    }

    pub fn object(&self, id: ObjectId) -> Option<Instance<'_>> {
        self.0.object(id).map(|object| self.instance(object))
    }

    /// The object with this name, or this id as text. It looks at every object.
    pub fn object_named(&self, name: &str) -> Option<Instance<'_>> {
        self.objects().find(|it| it.given_name() == Some(name)).or_else(|| self.object(name.parse().ok()?))
    }

    pub fn objects(&self) -> impl Iterator<Item = Instance<'_>> {
        self.0.objects.iter().flatten().map(|object| self.instance(object))
    }

    pub fn object_count(&self) -> usize {
        self.0.slots.len()
    }

    /// The events, each once and in its source's order, and then the newest state of whatever else has changed.
    pub fn changes(&self) -> impl Iterator<Item = Change<'_>> {
        self.0.entries.iter().filter_map(|entry| self.change(entry))
    }

    /// The values that come with a request for a change or for ownership, if its object is known.
    pub fn requested_values<'a>(&'a self, request: &'a Negotiation) -> Option<Fields<'a>> {
        Some(self.instance(self.0.recent_object(request.object)?).fields_from(Source::List(&request.values)))
    }

    #[inline]
    fn instance<'a>(&'a self, object: &'a Object) -> Instance<'a> {
        Instance { view: &self.0, object }
    }

    #[inline]
    fn change<'a>(&'a self, entry: &'a Entry) -> Option<Change<'a>> {
        Some(match *entry {
            Entry::Discovered(id) => Change::Discovered(self.instance(self.0.recent_object(id)?)),
            Entry::Changed { slot, ref attributes } => {
                let object = self.instance(self.0.objects[slot].as_deref()?);
                let source = Source::Object(object.object, Some(&self.0.attributes[attributes.clone()]));
                let values = object.fields_from(source);
                Change::Updated(Update { object, values, time: object.valid_at(), is_reliable: false })
            }
            Entry::Reliable { object, time, ref values } => {
                let object = self.instance(self.0.recent_object(object)?);
                Change::Updated(Update {
                    object,
                    values: object.fields_from(Source::List(values)),
                    time,
                    is_reliable: true,
                })
            }
            Entry::Gone(ref object, None) => Change::LeftScope(self.instance(object)),
            Entry::Gone(ref object, Some(cause)) => Change::Removed(self.instance(object), cause),
            Entry::Interaction { class, from, to, time, ref values } => {
                let parameters = Fields { schema: self.schema(), class, sets: &[], source: Source::List(values) };
                Change::Interaction(Interaction { class, from, to, time, parameters })
            }
            Entry::Ownership(ref notice) => Change::Ownership(notice),
            Entry::News(ref news) => Change::News(news),
            Entry::Missed(events) => Change::Missed(events),
            Entry::Warning(ref text) => Change::Warning(text),
        })
    }
}

/// An object in a frame. It also has the methods of [`Object`], such as `id`, `name` and `owner`.
#[derive(Clone, Copy)]
pub struct Instance<'a> {
    view: &'a View,
    object: &'a Object,
}

impl<'a> Instance<'a> {
    /// A built-in attribute, from [`rpr::typed`](crate::rpr::typed), if it has a value that decodes.
    #[inline]
    pub fn get<T: Encoding>(&self, attribute: Typed<T>) -> Option<T> {
        self.values().get(attribute)
    }

    /// All its attributes, for reading by name or into a struct.
    #[inline]
    pub fn values(&self) -> Fields<'a> {
        self.fields_from(Source::Object(self.object, None))
    }

    /// An entity's motion in world coordinates, dead-reckoned to the frame's time.
    pub fn motion(&self) -> Option<Kinematics> {
        self.object.kinematics_at(self.view.time)
    }

    /// An entity's geodetic position and attitude, dead-reckoned to the frame's time.
    pub fn pose(&self) -> Option<Pose> {
        self.motion().map(Pose::from)
    }

    /// The last part of its class's name, once the class is known here.
    pub fn class_name(&self) -> Option<&'a str> {
        self.view.schema.class(self.object.class()).map(Class::leaf_name)
    }

    /// Whether it is of this class or a subclass, or has had one attached.
    pub fn is_a<'n>(&self, class: impl Into<ClassName<'n>>) -> bool {
        let schema = &self.view.schema;
        let wanted = class.into().find(schema, ClassKind::Object);
        wanted.is_ok_and(|wanted| self.object.classes().any(|class| schema.is_a(class, wanted.id)))
    }

    /// Whether this federate owns the attribute.
    pub fn owns(&self, attribute: AttributeId) -> bool {
        self.object.is_held_by(self.view.me, attribute)
    }

    /// Whether this federate may delete it.
    pub fn is_mine(&self) -> bool {
        self.owns(PRIVILEGE_TO_DELETE)
    }

    #[inline]
    fn fields_from(&self, source: Source<'a>) -> Fields<'a> {
        Fields { schema: &self.view.schema, class: self.object.class(), sets: self.object.attribute_sets(), source }
    }
}

impl Deref for Instance<'_> {
    type Target = Object;

    #[inline]
    fn deref(&self) -> &Object {
        self.object
    }
}

impl std::fmt::Debug for Instance<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Instance").field("name", &self.name()).field("class", &self.class_name()).finish()
    }
}

/// New values of some of an object's attributes.
#[derive(Clone, Copy, Debug)]
pub struct Update<'a> {
    /// The object as it is in this frame, which may be newer than a reliable update's values.
    pub object: Instance<'a>,
    /// Only the attributes that the update is about.
    pub values: Fields<'a>,
    /// When a reliable update was true; otherwise the object's [`valid_at`](Object::valid_at).
    pub time: Time,
    /// It is one update as it was sent. Otherwise it is all that differs from the last frame.
    pub is_reliable: bool,
}

impl Update<'_> {
    /// Whether the update is about this attribute.
    #[inline]
    pub fn has(&self, attribute: AttributeId) -> bool {
        match self.values.source {
            Source::Object(_, only) => only.is_none_or(|only| only.contains(&attribute)),
            Source::List(values) => values.iter().any(|(id, _)| *id == attribute),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Interaction<'a> {
    pub class: ClassId,
    pub from: FederateId,
    /// This federate, if it was meant for no other.
    pub to: Option<FederateId>,
    pub time: Time,
    pub parameters: Fields<'a>,
}

impl Interaction<'_> {
    /// Whether it is of this class or a subclass.
    pub fn is_a<'n>(&self, class: impl Into<ClassName<'n>>) -> bool {
        let schema = self.parameters.schema;
        class.into().find(schema, ClassKind::Interaction).is_ok_and(|wanted| schema.is_a(self.class, wanted.id))
    }
}
