//! Attributes by name, in their JSON form.

use serde_json::{Map, Value};
use simfed_pdus::dis::{EntityType, Marking};

use crate::federate::{Result, Values};
use crate::rpr::typed;
use crate::schema::{Class, Schema, ValueError};
use crate::world::OwnedValues;

/// Encodes attributes or parameters of `classes`. `Marking` and `EntityType` may also be given as text.
pub fn encode<'s>(
    schema: &Schema,
    classes: impl Iterator<Item = &'s Class> + Clone,
    json: Map<String, Value>,
) -> Result<OwnedValues> {
    let mut values = Values::new();
    for (name, value) in json {
        values = match (name.as_str(), value) {
            ("Marking", Value::String(text)) if text.is_ascii() && text.len() <= 11 => {
                values.with(typed::MARKING, &Marking::new(&text))
            }
            ("Marking", Value::String(_)) => Err(ValueError::new("a Marking is at most 11 ASCII characters"))?,
            ("EntityType", Value::String(text)) => {
                let kind: EntityType = text.parse().map_err(|error| ValueError::new(format!("EntityType: {error}")))?;
                values.with(typed::ENTITY_TYPE, &kind)
            }
            (_, value) => values.with_json(name, value),
        };
    }
    values.encode(schema, classes)
}
