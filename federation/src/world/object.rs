//! One object: its identity, values and owners.

use std::borrow::Cow;

use simfed_pdus::dis::EntityStateView;
use simfed_pdus::native::Succession;

use super::ids::{DisKey, FederateId, NodeId, ObjectId, Owner, Tenure};
use super::tenures::Tenures;
use crate::filter::Values;
use crate::motion::Kinematics;
use crate::rpr;
use crate::rpr::attribute::{PRIVILEGE_TO_DELETE, SPATIAL};
use crate::schema::{AttributeId, ClassId};
use crate::time::Time;

/// An instance of an object class.
///
/// An entity keeps what an Entity State PDU can carry as one such PDU, its *image*. An update from DIS is then one
/// copy, and attribute values are made from the image only when someone asks.
#[derive(Clone, Debug)]
pub struct Object {
    pub(super) id: ObjectId,
    pub(super) slot: u32,
    pub(super) class: ClassId,
    pub(super) exercise: u8,
    pub(super) succession: Succession,
    pub(super) nimbus: f32,
    pub(super) removed: bool,
    /// Whether the image has a position yet.
    pub(super) placed: bool,
    pub(super) tenures: Tenures,
    pub(super) version: u64,
    /// The version of the last record about it from its keeper, if that is another node.
    pub(super) stamp: u64,
    /// The count of changes of voices that its stamps allow for.
    pub(super) stamped_as_of: u32,
    pub(super) updated_by: FederateId,
    pub(super) valid_at: Time,
    pub(super) heard_at: Time,
    /// An Entity State, and any PDUs that came coupled to it.
    pub(super) image: Vec<u8>,
    pub(super) details: Option<Box<Details>>,
}

/// What a plain DIS entity does not need.
#[derive(Clone, Debug, Default)]
pub(super) struct Details {
    pub name: Option<Box<str>>,
    /// Further classes whose attributes the object carries, sorted.
    pub sets: Vec<ClassId>,
    /// Sorted by attribute.
    pub values: Vec<Value>,
    /// The sum of their lengths.
    pub value_bytes: usize,
    /// Whether it has had a value that the tree is made from.
    pub bears_on_tree: bool,
}

/// A value exactly as its owner gave it.
#[derive(Clone, Debug)]
pub(super) struct Value {
    pub attribute: AttributeId,
    pub bytes: Vec<u8>,
    /// The version of the record that brought it from its present owner, or 0.
    pub stamp: u64,
}

impl Object {
    pub(super) fn new(id: ObjectId, class: ClassId, exercise: u8, owner: Owner, by: FederateId, now: Time) -> Self {
        Self {
            id,
            slot: 0,
            class,
            exercise,
            succession: Succession::Delete,
            nimbus: 0.0,
            removed: false,
            placed: false,
            tenures: Tenures::whole(owner),
            version: 0,
            stamp: 0,
            stamped_as_of: 0,
            updated_by: by,
            valid_at: now,
            heard_at: now,
            image: Vec::new(),
            details: None,
        }
    }

    #[inline]
    pub fn id(&self) -> ObjectId {
        self.id
    }

    /// A small number that no other live object of this world has, for tables kept beside it. It is reused.
    #[inline]
    pub fn slot(&self) -> usize {
        self.slot as usize
    }

    pub fn class(&self) -> ClassId {
        self.class
    }

    /// The further classes whose attributes this object carries.
    #[inline]
    pub fn attribute_sets(&self) -> &[ClassId] {
        self.details.as_ref().map_or(&[], |details| &details.sets)
    }

    /// Its class, and then its attribute sets.
    #[inline]
    pub fn classes(&self) -> impl Iterator<Item = ClassId> + Clone {
        std::iter::once(self.class).chain(self.attribute_sets().iter().copied())
    }

    #[inline]
    pub fn exercise(&self) -> u8 {
        self.exercise
    }

    pub fn succession(&self) -> Succession {
        self.succession
    }

    /// How far beyond a subscriber's own radius the entity is noticed, in metres.
    #[inline]
    pub fn nimbus(&self) -> f32 {
        self.nimbus
    }

    /// The name given at registration, or else the id as text.
    pub fn name(&self) -> Cow<'_, str> {
        self.given_name().map_or_else(|| self.id.to_string().into(), Cow::from)
    }

    pub fn given_name(&self) -> Option<&str> {
        self.details.as_ref()?.name.as_deref()
    }

    /// How many updates have been applied here, heartbeats included.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// The federate that made the last update, or for a DIS entity the bridge that speaks for it.
    #[inline]
    pub fn updated_by(&self) -> FederateId {
        self.updated_by
    }

    /// When the state was true; for an entity, the time to dead-reckon from.
    #[inline]
    pub fn valid_at(&self) -> Time {
        self.valid_at
    }

    /// When the last update arrived.
    #[inline]
    pub fn heard_at(&self) -> Time {
        self.heard_at
    }

    /// Whether it is of a class that has a position, even if it has none yet.
    #[inline]
    pub fn is_entity(&self) -> bool {
        !self.image.is_empty()
    }

    /// Whether a DIS simulator owns what an Entity State carries.
    #[inline]
    pub fn is_simulated(&self) -> bool {
        self.owner(SPATIAL).is_simulator()
    }

    /// Whether it is a DIS entity whose Entity State says all that there is to it.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.details.is_none()
            && self.tenures.highest_epoch() == 0
            && self.is_simulated()
            && self.dis_key().map(ObjectId::from) == Some(self.id)
    }

    /// The entity's state as of [`Self::valid_at`], once it has a position.
    #[inline]
    pub fn entity_state(&self) -> Option<EntityStateView<'_>> {
        EntityStateView::new(&self.image).filter(|_| self.placed)
    }

    /// The same, followed by any PDUs that came coupled to it.
    pub fn pdus(&self) -> &[u8] {
        if self.placed { &self.image } else { &[] }
    }

    /// The entity's motion, dead-reckoned to `now`.
    pub fn kinematics_at(&self, now: Time) -> Option<Kinematics> {
        Some(Kinematics::from(self.entity_state()?).after(now.seconds_since(self.valid_at).max(0.0)))
    }

    /// How DIS knows this entity.
    #[inline]
    pub fn dis_key(&self) -> Option<DisKey> {
        EntityStateView::new(&self.image).map(|state| DisKey { exercise: self.exercise, entity: state.entity_id() })
    }

    #[inline]
    pub fn tenures(&self) -> &Tenures {
        &self.tenures
    }

    #[inline]
    pub fn tenure(&self, attribute: AttributeId) -> Tenure {
        self.tenures.of(attribute)
    }

    #[inline]
    pub fn owner(&self, attribute: AttributeId) -> Owner {
        self.tenure(attribute).owner
    }

    /// Whether a federate owns the attribute, or is the bridge that speaks for its owner.
    #[inline]
    pub fn is_held_by(&self, federate: FederateId, attribute: AttributeId) -> bool {
        Self::holder(self.owner(attribute), self.updated_by) == Some(federate)
    }

    /// Whether a federate owns any attribute.
    #[inline]
    pub fn is_partly_owned_by(&self, federate: FederateId) -> bool {
        self.tenures.iter().any(|tenure| tenure.owner == Owner::Federate(federate))
    }

    /// The federates that hold a part of it, some of them more than once.
    #[inline]
    pub(super) fn holders(&self) -> impl Iterator<Item = FederateId> {
        self.tenures.iter().filter_map(|tenure| Self::holder(tenure.owner, self.updated_by))
    }

    #[inline]
    pub(super) fn holder(owner: Owner, speaker: FederateId) -> Option<FederateId> {
        match owner {
            Owner::Nobody { .. } => None,
            Owner::Simulator(_) => Some(speaker),
            Owner::Federate(federate) => Some(federate),
        }
    }

    /// The node that answers for what `owner` holds of this object.
    #[inline]
    pub fn node_for(&self, owner: Owner) -> NodeId {
        owner.node(self.updated_by.node)
    }

    #[inline]
    pub fn node_of(&self, attribute: AttributeId) -> NodeId {
        self.node_for(self.owner(attribute))
    }

    /// The node that answers for the object's existence.
    #[inline]
    pub fn keeper(&self) -> NodeId {
        self.node_of(PRIVILEGE_TO_DELETE)
    }

    /// The nodes that answer for any of it, each at least once.
    #[inline]
    pub fn nodes(&self) -> impl Iterator<Item = NodeId> + Clone {
        self.tenures.iter().map(|tenure| self.node_for(tenure.owner))
    }

    /// Whether more than one node answers for it.
    #[inline]
    pub fn is_shared(&self) -> bool {
        let first = self.node_for(self.tenures.rest().owner);
        self.nodes().any(|node| node != first)
    }

    /// The attribute's value in its HLA encoding, if it has one yet.
    pub fn value(&self, attribute: AttributeId) -> Option<Cow<'_, [u8]>> {
        match self.stored(attribute) {
            Some(value) => Some(Cow::from(&value.bytes)),
            None => rpr::read_attribute(self.entity_state()?, attribute).map(Cow::from),
        }
    }

    /// The values that federates have given, as opposed to those that the image implies.
    pub fn given_values(&self) -> impl Iterator<Item = (AttributeId, &[u8])> + Clone {
        self.details.iter().flat_map(|details| &details.values).map(|value| (value.attribute, &value.bytes[..]))
    }

    #[inline]
    pub(super) fn stored(&self, attribute: AttributeId) -> Option<&Value> {
        let values = &self.details.as_ref()?.values;
        values.binary_search_by_key(&attribute.0, |value| value.attribute.0).ok().map(|at| &values[at])
    }

    /// The bytes that count against the world's limit.
    #[inline]
    pub(super) fn stored_bytes(&self) -> usize {
        self.image.len() + self.details.as_ref().map_or(0, |details| details.value_bytes)
    }
}

impl Values for Object {
    fn value(&self, attribute: AttributeId) -> Option<Cow<'_, [u8]>> {
        Self::value(self, attribute)
    }
}
