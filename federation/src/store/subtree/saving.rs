//! From objects to the file.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU8;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value, json};

use super::{Content, FORMAT, Fate, RAW, Saved, Subtree, SubtreeError, check_count};
use crate::replication::additions;
use crate::resources::{Bytes, ResourceId};
use crate::rpr::attribute::ENTITY_IDENTIFIER;
use crate::schema::{Attribute, Class, Module, Schema, TypeKind};
use crate::vocabulary::attribute::{FAULT, PARENT};
use crate::vocabulary::class::CODELET;
use crate::world::{Object, ObjectId, Succession, World};

/// A subtree that has been copied out of the world.
#[derive(Debug)]
pub struct Saving {
    schema: Schema,
    objects: Vec<Object>,
}

impl Saving {
    /// Copies an object and all below it.
    pub fn of(world: &World, root: ObjectId) -> Result<Self, SubtreeError> {
        let objects = world.subtree(root);
        check_count(objects.len())?;
        Ok(Self { schema: world.schema().clone(), objects: objects.into_iter().cloned().collect() })
    }

    /// The resources that [`Self::finish`] needs.
    pub fn resources(&self) -> BTreeSet<ResourceId> {
        let named_by = |object| {
            let naming = self.attributes(object).filter(|it| it.names_resource());
            naming.filter_map(|it| Some(ResourceId(object.value(it.id)?[..].try_into().ok()?)))
        };
        self.objects.iter().flat_map(named_by).collect()
    }

    pub fn finish(self, resources: BTreeMap<ResourceId, Bytes>) -> Result<Subtree, SubtreeError> {
        let mut names = BTreeSet::new();
        if let Some(name) = self.objects.iter().filter_map(name_of).find(|&name| !names.insert(name)) {
            return Err(SubtreeError(format!("two objects are named {name:?}, so the file could not be loaded")));
        }
        Ok(Subtree {
            simfed_subtree: FORMAT,
            objects: self.objects.iter().map(|object| self.describe(object)).collect::<Result<_, _>>()?,
            classes: self.classes(),
            resources: resources.iter().map(|(id, bytes)| (id.to_string(), content(bytes))).collect(),
        })
    }

    fn attributes<'a>(&'a self, object: &'a Object) -> impl Iterator<Item = &'a Attribute> {
        object.classes().filter_map(|class| self.schema.class(class)).flat_map(Class::attributes)
    }

    fn describe(&self, object: &Object) -> Result<Saved, SubtreeError> {
        let unknown = || SubtreeError(format!("this node does not know every class of {:?}", object.name()));
        let name = |id| self.schema.class(id).map(|class| class.name.to_string()).ok_or_else(unknown);
        // A copy is another entity to DIS, has not failed yet, and its root goes wherever it is loaded.
        let is_root = object.id() == self.objects[0].id();
        let is_saved = |it: &&Attribute| ![ENTITY_IDENTIFIER, FAULT].contains(&it.id) && (!is_root || it.id != PARENT);
        let values = self.attributes(object).filter(is_saved).filter_map(|it| Some((it, object.value(it.id)?)));
        let attributes: Map<_, _> = values.map(|(it, bytes)| (it.name.clone(), self.value(it, &bytes))).collect();
        Ok(Saved {
            id: object.id().to_string(),
            class: name(object.class())?,
            name: name_of(object).map(String::from),
            sets: object.attribute_sets().iter().map(|&set| name(set)).collect::<Result<_, _>>()?,
            exercise: NonZeroU8::new(object.exercise()),
            succession: match object.succession() {
                Succession::Delete => Fate::Delete,
                Succession::Orphan => Fate::Orphan,
                Succession::Adopt => Fate::Adopt,
            },
            nimbus: Some(object.nimbus()).filter(|metres| *metres > 0.0),
            attributes,
        })
    }

    fn value(&self, attribute: &Attribute, bytes: &[u8]) -> Value {
        let is_faithful = |json: &Value| self.schema.from_json(attribute, json).is_ok_and(|again| again == bytes);
        let json = self.schema.to_json(attribute, bytes).ok().filter(is_faithful);
        json.unwrap_or_else(|| json!({ RAW: hex::encode(bytes) }))
    }

    /// The added classes that the objects have, with their types. A codelet may use any, so it takes them all.
    fn classes(&self) -> Option<Module> {
        let mut module = additions(&self.schema, &Schema::builtin())?;
        let used: foldhash::HashSet<_> = self.objects.iter().flat_map(Object::classes).collect();
        let is_used = |class| used.iter().any(|&it| self.schema.is_a(it, class));
        if is_used(CODELET) {
            return Some(module);
        }
        module.classes.retain(|class| self.schema.object_class(&class.name).is_some_and(|class| is_used(class.id)));
        module.classes.iter_mut().for_each(|class| class.directed_interactions.clear());
        let kinds: BTreeMap<_, _> =
            self.schema.definitions().data_types.iter().map(|it| (&it.name, &it.kind)).collect();
        let mut pending: Vec<_> = module.classes.iter().flat_map(|it| &it.attributes).map(|it| &it.data_type).collect();
        let mut needed = BTreeSet::new();
        while let Some(name) = pending.pop() {
            if needed.insert(name.clone()) {
                pending.extend(kinds.get(name).into_iter().flat_map(|kind| parts_of(kind)));
            }
        }
        module.data_types.retain(|it| needed.contains(&it.name));
        (module.time_type, module.interval_type) = (None, None);
        Some(module).filter(|module| !module.classes.is_empty())
    }
}

/// The types that one is made of.
fn parts_of(kind: &TypeKind) -> Vec<&String> {
    match kind {
        TypeKind::Basic { .. } | TypeKind::Custom { .. } => Vec::new(),
        TypeKind::Simple { representation }
        | TypeKind::Reference { representation, .. }
        | TypeKind::Enumerated { representation, .. } => vec![representation],
        TypeKind::Array { element, .. } => vec![element],
        TypeKind::FixedRecord { fields } => fields.iter().map(|field| &field.data_type).collect(),
        TypeKind::VariantRecord { discriminant, alternatives, .. } => {
            alternatives.iter().flat_map(|it| &it.field).chain([discriminant]).map(|field| &field.data_type).collect()
        }
    }
}

/// An empty name is none.
fn name_of(object: &Object) -> Option<&str> {
    object.given_name().filter(|name| !name.is_empty())
}

fn content(bytes: &[u8]) -> Content {
    let is_plain = |text: &&str| !text.contains(|c: char| c.is_control() && !c.is_ascii_whitespace());
    match std::str::from_utf8(bytes).ok().filter(is_plain) {
        Some(text) => Content::Lines(text.split('\n').map(String::from).collect()),
        None => Content::Base64(BASE64_STANDARD.encode(bytes)),
    }
}
