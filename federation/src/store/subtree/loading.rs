//! From the file to new objects. Everything is checked and encoded before the world is touched.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::{HashMap, HashSet};
use serde_json::Value;

use super::{Content, Fate, RAW, Saved, Subtree, SubtreeError};
use crate::federate::{ClassName, find_attribute};
use crate::resources::{Bytes, Resource, ResourceId};
use crate::rights::Right;
use crate::schema::{Attribute, Class, ClassId, ClassKind, Module, Schema};
use crate::time::Time;
use crate::vocabulary::attribute::PARENT;
use crate::vocabulary::class::{CODELET, NODE};
use crate::vocabulary::typed;
use crate::world::{Member, ObjectId, OwnedValues, Registration, Succession, World, WorldError};

/// What a file adds to a world, in the order in which to add it.
#[derive(Debug)]
pub struct Loading {
    pub classes: Option<Module>,
    pub resources: Vec<Resource>,
    /// Codelets are last, so that each starts with the whole subtree in place.
    pub objects: Vec<NewObject>,
}

/// One object of a file, encoded.
#[derive(Debug)]
pub struct NewObject {
    pub id: ObjectId,
    pub name: Option<String>,
    class: ClassId,
    sets: Vec<ClassId>,
    exercise: u8,
    succession: Succession,
    nimbus: f32,
    values: OwnedValues,
}

/// The new id for each one in the file, as text.
type Renaming = HashMap<String, String>;

impl Loading {
    /// The objects get consecutive ids from `first`, which [`World::reserve_ids`] has given, and the first is the root.
    pub fn new(
        file: Subtree,
        mut schema: Schema,
        first: ObjectId,
        parent: Option<ObjectId>,
    ) -> Result<Self, SubtreeError> {
        let classes = file.classes.map(|classes| Module { name: "the file".into(), ..classes });
        let merged = classes.clone().map(|classes| schema.merge(classes)).transpose();
        merged.map_err(|error| SubtreeError(format!("its classes do not fit this world's: {error}")))?;

        let mut renaming = Renaming::default();
        let resources = file.resources.into_iter().map(|(id, content)| resource(&id, content, &mut renaming));
        let resources = resources.collect::<Result<_, _>>()?;
        let (ids, mut names) = ((first.serial..).map(|serial| ObjectId { serial, ..first }), HashSet::default());
        for (Saved { id, name, .. }, new) in file.objects.iter().zip(ids.clone()) {
            if id.len() != 32 || !id.bytes().all(|byte| byte.is_ascii_hexdigit()) {
                return Err(SubtreeError(format!("the id {id:?} is not 32 hexadecimal digits")));
            }
            if renaming.insert(id.to_lowercase(), new.to_string()).is_some() {
                return Err(SubtreeError(format!("two objects have the id {id}")));
            }
            if let Some(name) = name.as_ref().filter(|name| name.is_empty() || !names.insert(*name)) {
                return Err(SubtreeError(format!("the name {name:?} is empty, or two objects have it")));
            }
        }

        let mut objects = Vec::new();
        for (saved, id) in file.objects.into_iter().zip(ids) {
            let called = saved.name.clone().unwrap_or_else(|| saved.id.clone());
            let object = NewObject::encode(saved, id, &schema, &renaming);
            objects.push(object.map_err(|cause| SubtreeError(format!("object {called:?}: {cause}")))?);
        }
        objects[0].set_parent(parent, &schema);
        objects.sort_by_key(|object| object.id != first && schema.is_a(object.class, CODELET));
        Ok(Self { classes, resources, objects })
    }
}

fn resource(id: &str, content: Content, renaming: &mut Renaming) -> Result<Resource, SubtreeError> {
    let fault = |cause: &dyn std::fmt::Display| SubtreeError(format!("resource {id:?}: {cause}"));
    let stated: ResourceId = id.parse().map_err(|error| fault(&error))?;
    let (bytes, may_be_edited) = match content {
        Content::Lines(lines) => (lines.join("\n").into_bytes(), true),
        Content::Base64(text) => (BASE64_STANDARD.decode(text).map_err(|error| fault(&error))?, false),
    };
    let resource = Resource::new(Bytes::from(bytes));
    if resource.id() != stated && !may_be_edited {
        return Err(fault(&"its bytes do not have that hash"));
    }
    renaming.insert(stated.to_string(), resource.id().to_string());
    Ok(resource)
}

/// Replaces the file's ids wherever they are in text, so that a codelet's arguments and state follow too.
fn rename(value: &mut Value, renaming: &Renaming) {
    match value {
        Value::String(text) => {
            let words = text.split_inclusive(|c: char| !c.is_ascii_hexdigit()).flat_map(|piece| {
                let (word, rest) = piece.split_at(piece.trim_end_matches(|c: char| !c.is_ascii_hexdigit()).len());
                let new = (word.len() >= 32).then(|| renaming.get(&word.to_lowercase())).flatten();
                [new.map_or(word, String::as_str), rest]
            });
            *text = words.collect();
        }
        Value::Array(items) => items.iter_mut().for_each(|item| rename(item, renaming)),
        Value::Object(fields) => fields.values_mut().for_each(|field| rename(field, renaming)),
        _ => {}
    }
}

fn encode_value(schema: &Schema, attribute: &Attribute, value: &Value) -> Result<Vec<u8>, String> {
    match value.as_object().filter(|fields| fields.len() == 1).and_then(|fields| fields.get(RAW)?.as_str()) {
        Some(digits) => hex::decode(digits).map_err(|error| format!("{}: {error}", attribute.name)),
        None => schema.from_json(attribute, value).map_err(|error| error.to_string()),
    }
}

impl NewObject {
    fn encode(saved: Saved, id: ObjectId, schema: &Schema, renaming: &Renaming) -> Result<Self, String> {
        let find = |name: &String| ClassName::Text(name).find(schema, ClassKind::Object).map_err(|it| it.to_string());
        let classes: Vec<&Class> =
            std::iter::once(&saved.class).chain(&saved.sets).map(find).collect::<Result<_, _>>()?;
        let mut values = OwnedValues::new();
        for (name, mut value) in saved.attributes {
            let attribute = find_attribute(classes.iter().copied(), &name).map_err(|error| error.to_string())?;
            rename(&mut value, renaming);
            values.push((attribute.id, encode_value(schema, attribute, &value)?));
        }
        Ok(Self {
            id,
            name: saved.name,
            class: classes[0].id,
            sets: classes[1..].iter().map(|set| set.id).collect(),
            exercise: saved.exercise.map_or(1, u8::from),
            succession: match saved.succession {
                Fate::Delete => Succession::Delete,
                Fate::Orphan => Succession::Orphan,
                Fate::Adopt => Succession::Adopt,
            },
            nimbus: saved.nimbus.unwrap_or(0.0),
            values,
        })
    }

    fn set_parent(&mut self, parent: Option<ObjectId>, schema: &Schema) {
        if parent.is_none() {
            return;
        }
        if !self.classes().any(|class| schema.is_a(class, NODE)) {
            self.sets.push(NODE);
        }
        self.values.retain(|(attribute, _)| *attribute != PARENT);
        self.values.push((PARENT, typed::PARENT.encode(&parent)));
    }

    fn classes(&self) -> impl Iterator<Item = ClassId> {
        std::iter::once(self.class).chain(self.sets.iter().copied())
    }

    /// Creates the object as `member`, which must publish nothing else. If that fails, nothing of it is left.
    pub fn create(&self, world: &mut World, member: Member, now: Time) -> Result<(), WorldError> {
        let Self { id, class, exercise, succession, nimbus, .. } = *self;
        let registration = Registration { class, name: self.name.as_deref(), exercise, succession, nimbus };
        let values: Vec<_> = self.values.iter().map(|(attribute, value)| (*attribute, &value[..])).collect();
        // The loader could neither finish such a subtree nor take it back.
        let rules = values.iter().find(|(attribute, _)| *attribute == typed::RULES.id);
        if let Some(rules) = rules.and_then(|(_, value)| typed::RULES.decode(value).ok())
            && let Some(user) = world.user_of(member)
            && !rules.administer.is_empty()
            && !rules.allow(user, Right::Change)
        {
            let cause = format!("the file has rules that do not let the user {user} change what it makes");
            return Err(WorldError::Forbidden(cause));
        }
        let published = self.classes().try_for_each(|class| world.publish(member, class, None));
        let created = published.and_then(|()| world.register_as(member, id, registration, now)).and_then(|()| {
            let attached = self.sets.iter().try_for_each(|&set| world.attach(member, id, set, now));
            let filled = attached.and_then(|()| world.update_reliably(member, id, &values, now, now));
            filled.inspect_err(|_| _ = world.delete(member, id, now))
        });
        self.classes().for_each(|class| world.unpublish(member, class));
        created
    }
}
