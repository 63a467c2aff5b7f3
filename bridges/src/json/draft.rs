//! What a client writes of an object, and its encoding.

use serde::Deserialize;
use serde_json::{Map, Value};
use simfed_federation::federate::{ClassName, IntoValues};
use simfed_federation::motion::Kinematics;
use simfed_federation::rpr;
use simfed_federation::schema::{Class, ClassId, ClassKind, Schema};
use simfed_federation::time::Time;
use simfed_federation::vocabulary::class::{NODE, PERSISTENT};
use simfed_federation::world::{Object, ObjectId, OwnedValues, Succession, World};
use utoipa::ToSchema;

use super::entity::EntityDraft;
use super::{Fault, Refusal};

/// The most JSON that the attributes of a slight draft have.
const SLIGHT_BYTES: usize = 1024;

/// A new object, or changes to one.
#[derive(Clone, Debug, Default, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Draft {
    /// For a new object. It follows from `entity.type` if it is left out.
    class: Option<String>,
    /// For a new object: a name that no other has.
    pub(super) name: Option<String>,
    /// For a new object.
    exercise: Option<u8>,
    /// For a new object: what becomes of it when its owner leaves.
    #[schema(inline)]
    succession: Option<Fate>,
    /// Attaches the `Persistent` set, so that the object is stored and outlives its creator.
    persistent: Option<bool>,
    /// The id or name of its parent, or null for none. This attaches the `Node` set.
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<String>)]
    parent: Option<Option<String>>,
    /// Further classes whose attributes it is to carry.
    #[serde(default)]
    sets: Vec<String>,
    entity: Option<EntityDraft>,
    /// Values by the name of their attribute.
    #[serde(default)]
    #[schema(value_type = HashMap<String, Value>)]
    attributes: Map<String, Value>,
}

/// Tells null from a field that is left out.
fn given<'de, D: serde::Deserializer<'de>>(field: D) -> Result<Option<Option<String>>, D::Error> {
    Option::deserialize(field).map(Some)
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
enum Fate {
    Delete,
    Orphan,
    Adopt,
}

/// What encoding a command needs to know of the world.
#[derive(Clone, Debug)]
pub struct Context {
    pub(super) schema: Schema,
    /// The object that the command is about. The default if there is none.
    pub(super) object: ObjectId,
    classes: Vec<ClassId>,
    /// The last motion, and the seconds since.
    motion: Option<(Kinematics, f64)>,
    parent: Option<ObjectId>,
}

impl Context {
    /// Looks up an object, given by id or name, and what a draft refers to.
    pub fn new(world: &World, object: Option<&str>, draft: Option<&Draft>, now: Time) -> Result<Self, Refusal> {
        let object = object.map(|name| Self::find(world, name)).transpose()?;
        let parent = draft.and_then(Draft::parent).map(|name| Self::find(world, name));
        let parent = parent.transpose().map_err(|refusal| Refusal::invalid(format!("parent: {refusal}")))?;
        Ok(Self {
            schema: world.schema().clone(),
            object: object.map(Object::id).unwrap_or_default(),
            classes: object.into_iter().flat_map(Object::classes).collect(),
            motion: object.and_then(|it| Some((it.entity_state()?.into(), now.since(it.valid_at()).as_secs_f64()))),
            parent: parent.map(Object::id),
        })
    }

    /// The object with this id or name.
    pub fn find<'w>(world: &'w World, name: &str) -> Result<&'w Object, Refusal> {
        let found = world.object_named(name).filter(|it| Self::may_be_id(name) || it.given_name() == Some(name));
        found.ok_or_else(|| Refusal::new(Fault::NotFound, format!("no object has the id or name {name:?}")))
    }

    /// An id is written in full, or any short hexadecimal name would be read as that of a DIS entity.
    pub(super) fn may_be_id(name: &str) -> bool {
        name.len() == 32
    }

    pub(super) fn classes(&self) -> impl Iterator<Item = &Class> + Clone {
        self.classes.iter().filter_map(|&class| self.schema.class(class))
    }

    pub(super) fn class(&self, name: &str, kind: ClassKind) -> Result<&Class, Refusal> {
        let class = ClassName::Text(name).find(&self.schema, kind)?;
        let wanted = if kind == ClassKind::Object { "an object" } else { "an interaction" };
        if class.kind == kind { Ok(class) } else { Err(Refusal::invalid(format!("{name} is not {wanted} class"))) }
    }

    fn is_a(&self, wanted: ClassId) -> bool {
        self.classes().any(|class| class.is_a(wanted))
    }
}

/// Sets to attach to an object, and values to give it.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    pub(super) object: ObjectId,
    pub(super) sets: Vec<ClassId>,
    pub(super) values: OwnedValues,
}

/// An object to register.
#[derive(Clone, Debug)]
pub struct Creation {
    pub(super) class: ClassId,
    pub(super) name: Option<String>,
    pub(super) exercise: Option<u8>,
    pub(super) succession: Succession,
    pub(super) edit: Edit,
}

impl Draft {
    pub(super) fn parent(&self) -> Option<&str> {
        self.parent.as_ref()?.as_deref().filter(|name| !name.is_empty())
    }

    /// Whether it may give its object further classes.
    pub(super) fn attaches(&self) -> bool {
        !self.sets.is_empty() || self.parent.is_some()
    }

    /// Whether its values are so few that encoding them is quick.
    pub(super) fn is_slight(&self) -> bool {
        self.sets.is_empty() && serde_json::to_writer(&mut [0; SLIGHT_BYTES][..], &self.attributes).is_ok()
    }

    /// Encodes it as a new object.
    pub fn into_creation(mut self, mut context: Context) -> Result<Creation, Refusal> {
        let entity_type = self.entity.as_ref().map(EntityDraft::entity_type).transpose()?.flatten();
        let class = match (self.class.take(), entity_type) {
            (Some(name), _) => context.class(&name, ClassKind::Object)?.id,
            (None, Some(entity_type)) => rpr::entity_class(entity_type),
            (None, None) => return Err(Refusal::invalid("a new object needs `class`, or `entity.type`")),
        };
        let succession = match (self.succession.take(), self.persistent == Some(true)) {
            (Some(Fate::Delete), true) => return Err(Refusal::invalid("a persistent object outlives its owner")),
            (Some(Fate::Delete), false) | (None, false) => Succession::Delete,
            (Some(Fate::Orphan), _) | (None, true) => Succession::Orphan,
            (Some(Fate::Adopt), _) => Succession::Adopt,
        };
        let (name, exercise) = (self.name.take(), self.exercise.take());
        if name.as_deref() == Some("") || exercise == Some(0) {
            return Err(Refusal::invalid("`name` cannot be empty, and `exercise` cannot be 0"));
        }
        context.classes = vec![class];
        Ok(Creation { class, name, exercise, succession, edit: self.into_edit(context)? })
    }

    /// Encodes it as changes to the context's object.
    pub fn into_edit(mut self, mut context: Context) -> Result<Edit, Refusal> {
        if self.class.is_some() || self.name.is_some() || self.exercise.is_some() || self.succession.is_some() {
            return Err(Refusal::invalid("an object's `class`, `name`, `exercise` and `succession` cannot change"));
        }
        if self.persistent == Some(false) && context.is_a(PERSISTENT) {
            return Err(Refusal::new(Fault::Conflict, "a persistent object stays so until it is deleted"));
        }
        let named = self.sets.iter().map(|name| context.class(name, ClassKind::Object).map(|class| class.id));
        let mut wanted = named.collect::<Result<Vec<_>, _>>()?;
        wanted.extend(context.parent.map(|_| NODE));
        wanted.extend((self.persistent == Some(true)).then_some(PERSISTENT));
        let mut sets = Vec::new();
        for set in wanted {
            if !context.is_a(set) {
                context.classes.push(set);
                sets.push(set);
            }
        }
        if self.parent.is_some() && context.is_a(NODE) {
            self.attributes.insert("Parent".into(), context.parent.map(|id| id.to_string()).unwrap_or_default().into());
        }
        let mut values = IntoValues::into_values(self.attributes)?;
        if let Some(entity) = &self.entity {
            values = entity.add_to(values, context.motion.map(|(motion, age)| motion.after(age)))?;
        }
        Ok(Edit { object: context.object, sets, values: values.encode(&context.schema, context.classes())? })
    }
}
