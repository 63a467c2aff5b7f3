//! Values on their way out.

use serde::Serialize;
use serde_json::{Map, Value};

use super::{Result, names};
use crate::rpr::{Encoding, Typed};
use crate::schema::{AttributeId, Class, Schema, ValueError};
use crate::world::OwnedValues;

/// Attributes or parameters to send, given in any mixture of forms.
///
/// ```
/// use simfed_federation::federate::Values;
/// use simfed_federation::rpr::{DamageStatus, typed};
///
/// let values = Values::new().with(typed::DAMAGE_STATE, &DamageStatus::Destroyed).with_json("FlamesPresent", true);
/// ```
#[derive(Clone, Debug, Default)]
pub struct Values {
    encoded: OwnedValues,
    /// The names of the typed ones, for error messages.
    typed: Vec<&'static str>,
    json: Map<String, Value>,
}

impl Values {
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a built-in attribute or parameter, from [`rpr::typed`](crate::rpr::typed).
    #[must_use]
    pub fn with<T: Encoding>(mut self, attribute: Typed<T>, value: &T) -> Self {
        self.typed.push(attribute.name);
        self.with_bytes(attribute.id, attribute.encode(value))
    }

    /// Adds one of any class, by name.
    #[must_use]
    pub fn with_json(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        self.json.insert(name.into(), value.into());
        self
    }

    /// Adds one in its HLA encoding, which is not checked.
    #[must_use]
    pub fn with_bytes(mut self, attribute: AttributeId, bytes: impl Into<Vec<u8>>) -> Self {
        self.encoded.retain(|(id, _)| *id != attribute);
        self.encoded.push((attribute, bytes.into()));
        self
    }

    /// The values in their HLA encoding, as attributes or parameters of any of `classes`.
    pub fn encode<'s>(
        mut self,
        schema: &Schema,
        classes: impl Iterator<Item = &'s Class> + Clone,
    ) -> Result<OwnedValues> {
        self.typed.iter().try_for_each(|name| names::attribute(classes.clone(), name).map(drop))?;
        for (name, value) in std::mem::take(&mut self.json) {
            let attribute = names::attribute(classes.clone(), &name)?;
            if !value.is_null() {
                self = self.with_bytes(attribute.id, schema.from_json(attribute, &value)?);
            }
        }
        Ok(self.encoded)
    }
}

/// What can be sent: [`Values`], `()` for none, or any serde struct, map or JSON object whose fields are named as the
/// attributes are. A field that is `None` is left out.
pub trait IntoValues {
    fn into_values(self) -> Result<Values>;
}

impl IntoValues for Values {
    fn into_values(self) -> Result<Values> {
        Ok(self)
    }
}

impl<T: Serialize> IntoValues for T {
    fn into_values(self) -> Result<Values> {
        match serde_json::to_value(self).map_err(ValueError::new)? {
            Value::Null => Ok(Values::new()),
            Value::Object(json) => Ok(Values { json, ..Values::new() }),
            other => Err(ValueError::expected("a struct or a map", &other).into()),
        }
    }
}

/// The form that the world takes.
pub(super) fn borrowed(values: &OwnedValues) -> Vec<(AttributeId, &[u8])> {
    crate::world::borrowed(values).collect()
}
