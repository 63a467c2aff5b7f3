//! A user's serde structs as attribute values, by way of their JSON form.

use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, IntoDeserializer, Visitor};
use serde::{Deserializer, Serialize, forward_to_deserialize_any};
use serde_json::Value;

use super::error::{choices, excerpt};
use super::layout::{Layout, Member, Shape};
use super::{Attribute, AttributeId, Class, Schema, ValueError, decode, encode, scalar};

type Result<T> = std::result::Result<T, ValueError>;

impl Schema {
    /// Encodes a struct, a map or a JSON object whose fields are named as the class's attributes or parameters.
    ///
    /// A field that is `None` is left out. So is a float that is not finite, which JSON cannot tell from `None`; inside
    /// a record or an array it is an error.
    pub fn to_attributes(&self, class: &Class, value: &impl Serialize) -> Result<Vec<(AttributeId, Vec<u8>)>> {
        let fields = match serde_json::to_value(value).map_err(ValueError::new)? {
            Value::Object(fields) => fields,
            other => return Err(ValueError::expected("a struct or a map", &other)),
        };
        let encode = |(name, value): (&String, _)| {
            let attribute = class.attribute(name).ok_or_else(|| {
                let valid = choices(class.attributes().map(|attribute| attribute.name.as_str()));
                ValueError::new(format!("{} has no \"{}\"; it has {valid}", class.name, excerpt(name)))
            })?;
            Ok((attribute.id, self.from_json(attribute, value)?))
        };
        fields.iter().filter(|(_, value)| !value.is_null()).map(encode).collect()
    }

    /// Decodes attributes or parameters into a struct, a map or a JSON object. Ids that the class lacks are skipped.
    ///
    /// An enumeration reads as a Rust enum, a string or an integer, and octets or characters as a string or as numbers.
    pub fn from_attributes<T: DeserializeOwned>(
        &self,
        class: &Class,
        values: impl IntoIterator<Item = (AttributeId, impl AsRef<[u8]>)>,
    ) -> Result<T> {
        self.from_values(values.into_iter().filter_map(|(id, bytes)| Some((class.attribute_by_id(id)?, bytes))))
    }

    /// The same for attributes of any classes.
    pub fn from_values<'a, T: DeserializeOwned>(
        &self,
        values: impl IntoIterator<Item = (&'a Attribute, impl AsRef<[u8]>)>,
    ) -> Result<T> {
        let mut decoded = Vec::new();
        for (attribute, bytes) in values {
            let pair = self.with_layout(attribute, |layout| {
                Ok((layout, decode::decode(layout, bytes.as_ref(), serde_json::value::Serializer)?))
            })?;
            decoded.push((attribute.name.as_str(), pair));
        }
        let fields = decoded.iter().map(|(name, (layout, value))| Node::field(name, Some(layout), value));
        T::deserialize(MapDeserializer::new(fields))
    }
}

/// A decoded value that still knows its type, and so can take the form that the user's field asks for.
#[derive(Clone, Copy)]
struct Node<'a> {
    step: Step<'a>,
    layout: Option<&'a Layout>,
    value: &'a Value,
}

/// How a node is reached from its parent, for the path in an error.
#[derive(Clone, Copy)]
enum Step<'a> {
    Field(&'a str),
    Element(usize),
}

impl<'a> Node<'a> {
    fn field(name: &'a str, layout: Option<&'a Layout>, value: &'a Value) -> (&'a str, Self) {
        (name, Self { step: Step::Field(name), layout, value })
    }

    fn shape(self) -> Option<&'a Shape> {
        self.layout.map(|layout| &layout.shape)
    }

    fn located<T>(self, result: Result<T>) -> Result<T> {
        result.map_err(|error| match self.step {
            Step::Field(name) => error.in_field(name),
            Step::Element(index) => error.in_element(index),
        })
    }

    /// The layout of a record's field or of a variant's discriminant or alternative. `position` is its place in JSON.
    fn part(self, position: usize, members: &mut impl Iterator<Item = &'a Member>) -> Option<&'a Layout> {
        match self.shape()? {
            Shape::Variant(variant) if position == 0 => Some(&variant.enumeration),
            Shape::Variant(variant) => {
                let bits = encode::enumerator(variant.enumeration(), &self.value[&variant.discriminant]).ok()?;
                Some(&variant.select(bits)?.layout)
            }
            _ => Some(&members.next()?.layout),
        }
    }

    fn visit<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.located(match self.value {
            Value::Array(elements) => {
                let layout = if let Some(Shape::Array(array)) = self.shape() { Some(&*array.element) } else { None };
                let nodes = elements.iter().enumerate().map(|(index, value)| Node {
                    step: Step::Element(index),
                    layout,
                    value,
                });
                SeqDeserializer::new(nodes).deserialize_any(visitor)
            }
            Value::Object(fields) => {
                let members = if let Some(Shape::Record(members)) = self.shape() { &members[..] } else { &[] };
                let mut members = members.iter().filter(|member| !member.is_padding());
                let nodes = fields.iter().enumerate();
                let nodes =
                    nodes.map(|(position, (name, value))| Node::field(name, self.part(position, &mut members), value));
                MapDeserializer::new(nodes).deserialize_any(visitor)
            }
            plain => plain.clone().deserialize_any(visitor).map_err(ValueError::new),
        })
    }

    fn visit_integer<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let Some(Shape::Enumerated(enumeration)) = self.shape() else { return self.visit(visitor) };
        let number = enumeration.scalar.to_json(encode::enumerator(enumeration, self.value)?);
        Node { value: &number, ..self }.visit(visitor)
    }

    fn visit_float<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match scalar::float(self.value) {
            Some(float) => self.located(visitor.visit_f64(float)),
            None => self.visit(visitor),
        }
    }

    fn visit_sequence<'de, V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let numbers: Value = match (self.value, self.shape()) {
            (Value::String(text), Some(Shape::Array(array))) if let Shape::Unit(_, packing) = array.element.shape => {
                let mut units = encode::pack(text, packing)?;
                if array.extent.min == array.extent.max {
                    units.resize(units.len().max(array.extent.min as usize), 0);
                }
                units.into()
            }
            (Value::String(_), Some(Shape::Opaque) | None) => encode::octets(self.value)?.into(),
            _ => return self.visit(visitor),
        };
        Node { value: &numbers, ..self }.visit(visitor)
    }
}

macro_rules! forward {
    ($($target:ident: $($method:ident($($unused:ty),*))*;)*) => {$($(
        fn $method<V: Visitor<'de>>(self, $(_: $unused,)* visitor: V) -> Result<V::Value> {
            self.$target(visitor)
        }
    )*)*};
}

impl<'de> Deserializer<'de> for Node<'_> {
    type Error = ValueError;

    forward! {
        visit: deserialize_any();
        visit_integer: deserialize_u8() deserialize_u16() deserialize_u32() deserialize_u64() deserialize_u128()
            deserialize_i8() deserialize_i16() deserialize_i32() deserialize_i64() deserialize_i128();
        visit_float: deserialize_f32() deserialize_f64();
        visit_sequence: deserialize_seq() deserialize_tuple(usize) deserialize_tuple_struct(&'static str, usize)
            deserialize_bytes() deserialize_byte_buf();
    }

    forward_to_deserialize_any!(bool char str string unit unit_struct map struct identifier ignored_any);

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_some(self)
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value> {
        // A number with no name is offered as text, so that a `#[serde(other)]` variant can take it.
        let name = self.value.as_str().map_or_else(|| self.value.to_string(), Into::into);
        self.located(visitor.visit_enum(name.into_deserializer()))
    }
}

impl IntoDeserializer<'_, ValueError> for Node<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl serde::de::Error for ValueError {
    fn custom<T: std::fmt::Display>(cause: T) -> Self {
        Self::new(cause)
    }
}
