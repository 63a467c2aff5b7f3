//! An object as JSON.

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use simfed_federation::federate::classes_of;
use simfed_federation::schema::{Attribute, AttributeId, Class, ClassId, ClassKind, Schema};
use simfed_federation::time::Time;
use simfed_federation::vocabulary::class::PERSISTENT;
use simfed_federation::vocabulary::typed::PARENT;
use simfed_federation::world::{Object, ObjectId, Owner};
use simfed_pdus::names::Names;
use utoipa::ToSchema;

use super::entity::ShownEntity;

/// Any object of the world.
#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = WorldObject)]
pub struct ShownObject {
    #[schema(value_type = String)]
    id: ObjectId,
    /// The last part of its class's name, or all of it if another class ends alike.
    class: String,
    /// Null if it was given none.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    name: Option<Option<String>>,
    exercise: u8,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = bool)]
    persistent: Option<bool>,
    /// The further classes whose attributes it carries.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    sets: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<String>,
    /// Who moves an entity, or may delete any other object: a federate's id, `dis:1:2` or `nobody`.
    #[schema(value_type = String)]
    owner: Owner,
    /// The attributes that have another owner than `owner`.
    #[serde(skip_serializing_if = "Map::is_empty")]
    #[schema(value_type = HashMap<String, String>)]
    owners: Map<String, Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) entity: Option<ShownEntity>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    pub(super) stale: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    pub(super) age: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(ignore)]
    pub(super) pdu: Option<String>,
    /// The attributes that have values. One that does not decode is `{"undecodable": "<hex>"}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = HashMap<String, Value>)]
    pub(super) attributes: Option<Box<RawValue>>,
}

impl ShownObject {
    /// All that there is to say of an object, with an entity dead-reckoned to `now`.
    pub fn new(object: &Object, schema: &Schema, names: &Names, now: Time) -> Self {
        let bare = Self::bare(object, schema);
        Self {
            name: bare.name.clone().or(Some(None)),
            persistent: bare.persistent.or(Some(false)),
            entity: ShownEntity::of(object, names, now),
            attributes: Some(values_of(object, schema, |_| true)),
            ..bare
        }
    }

    /// Who and whose it is, without the fields that say nothing.
    pub(super) fn bare(object: &Object, schema: &Schema) -> Self {
        let owner = object.owner(object.chief_attribute());
        let is_other = |other: Owner| other != owner && !(other.is_nobody() && owner.is_nobody());
        let mut owners = Map::new();
        if object.tenures().iter().any(|tenure| is_other(tenure.owner)) {
            let others =
                classes_of(schema, object).flat_map(Class::attributes).filter(|it| is_other(object.owner(it.id)));
            owners.extend(others.map(|it| (it.name.clone(), json!(object.owner(it.id)))));
        }
        Self {
            id: object.id(),
            class: class_name(schema, object.class()),
            name: object.given_name().map(|name| Some(name.into())),
            exercise: object.exercise(),
            persistent: object.classes().any(|class| class == PERSISTENT).then_some(true),
            sets: object.attribute_sets().iter().map(|&set| class_name(schema, set)).collect(),
            parent: object.get(PARENT).flatten().map(|id| id.to_string()),
            owner,
            owners,
            entity: None,
            stale: None,
            age: None,
            pdu: None,
            attributes: None,
        }
    }
}

/// The shortest name by which a client can refer to a class. One that is not known here is a number.
pub fn class_name(schema: &Schema, id: ClassId) -> String {
    let Some(class) = schema.class(id) else { return format!("{:#018x}", id.0) };
    let find = if class.kind == ClassKind::Object { Schema::object_class } else { Schema::interaction_class };
    let is_unique = find(schema, class.leaf_name()).is_some_and(|found| found.id == id);
    if is_unique { class.leaf_name() } else { &class.name }.into()
}

/// Those of an object's values that are wanted, as a JSON object. It is written as text, since a tree of an entity's
/// values would take several times as long to build.
pub(super) fn values_of(object: &Object, schema: &Schema, is_wanted: impl Fn(AttributeId) -> bool) -> Box<RawValue> {
    let (classes, mut text) = (classes_of(schema, object), Vec::with_capacity(2048));
    text.push(b'{');
    for (index, class) in classes.clone().enumerate() {
        let is_repeat = |id| classes.clone().take(index).any(|earlier| earlier.attribute_by_id(id).is_some());
        for attribute in class.attributes().filter(|it| is_wanted(it.id) && !is_repeat(it.id)) {
            let Some(bytes) = object.value(attribute.id) else { continue };
            text.extend((text.len() > 1).then_some(b','));
            append(&mut text, &attribute.name);
            text.push(b':');
            if schema.write_json(attribute, &bytes, &mut text).is_err() {
                append(&mut text, &undecodable(&bytes));
            }
        }
    }
    text.push(b'}');
    RawValue::from_string(String::from_utf8(text).expect("JSON is UTF-8")).expect("it was written as JSON")
}

fn append(text: &mut Vec<u8>, value: &impl Serialize) {
    serde_json::to_writer(text, value).expect("memory takes any text");
}

pub(super) fn entry(schema: &Schema, attribute: &Attribute, bytes: &[u8]) -> (String, Value) {
    (attribute.name.clone(), schema.to_json(attribute, bytes).unwrap_or_else(|_| undecodable(bytes)))
}

fn undecodable(bytes: &[u8]) -> Value {
    json!({ "undecodable": hex::encode(bytes) })
}
