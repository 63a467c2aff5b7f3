//! Values that have arrived.

use std::borrow::Cow;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Result, names};
use crate::rpr::{Encoding, Typed};
use crate::schema::{Attribute, AttributeId, Class, ClassId, Schema};
use crate::world::{Object, OwnedValues, attributes_in};

/// The attributes of an object or an update, or the parameters of an interaction, to be read in any form.
#[derive(Clone, Copy, Debug)]
pub struct Fields<'a> {
    pub(super) schema: &'a Schema,
    pub(super) class: ClassId,
    pub(super) sets: &'a [ClassId],
    pub(super) source: Source<'a>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Source<'a> {
    /// All of an object's values, or only some.
    Object(&'a Object, Option<&'a [AttributeId]>),
    List(&'a OwnedValues),
}

impl<'a> Fields<'a> {
    /// A built-in attribute or parameter, if it has a value that decodes.
    #[inline]
    pub fn get<T: Encoding>(&self, attribute: Typed<T>) -> Option<T> {
        attribute.decode(&self.bytes(attribute.id)?).ok()
    }

    /// One of any class by name, as JSON: null if it has no value.
    pub fn json(&self, name: &str) -> Result<Value> {
        let attribute = names::attribute(self.classes(), name)?;
        Ok(self.bytes(attribute.id).map_or(Ok(Value::Null), |bytes| self.schema.to_json(attribute, &bytes))?)
    }

    /// All that have values, as a serde struct, a map or a JSON object. Make a field an `Option` if it may have none.
    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(self.schema.from_values(self.iter())?)
    }

    /// One in its HLA encoding.
    #[inline]
    pub fn bytes(&self, attribute: AttributeId) -> Option<Cow<'a, [u8]>> {
        match self.source {
            Source::Object(object, only) => {
                only.is_none_or(|only| only.contains(&attribute)).then(|| object.value(attribute))?
            }
            Source::List(values) => values.iter().find(|(id, _)| *id == attribute).map(|(_, value)| value.into()),
        }
    }

    /// Those that have values, each with its declaration and its HLA encoding.
    pub fn iter(&self) -> impl Iterator<Item = (&'a Attribute, Cow<'a, [u8]>)> + use<'a> {
        let fields = *self;
        attributes_in(self.classes()).filter_map(move |attribute| Some((attribute, fields.bytes(attribute.id)?)))
    }

    fn classes(&self) -> impl Iterator<Item = &'a Class> + Clone + use<'a> {
        let schema = self.schema;
        [self.class].into_iter().chain(self.sets.iter().copied()).filter_map(|class| schema.class(class))
    }
}
