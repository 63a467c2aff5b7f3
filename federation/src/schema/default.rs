//! The plainest value of a type.

use serde_json::{Map, Value, json};

use super::error::ValueError;
use super::layout::{Enumeration, Layout, Member, Packing, Shape};
use super::limits;
use super::module::ArrayEncoding;

pub(super) fn default(layout: &Layout) -> Result<Value, ValueError> {
    value(layout, &mut { limits::DEFAULT_ELEMENTS })
}

fn value(layout: &Layout, budget: &mut usize) -> Result<Value, ValueError> {
    *budget = budget
        .checked_sub(1)
        .ok_or_else(|| ValueError::new(format!("a default value has at most {} elements", limits::DEFAULT_ELEMENTS)))?;
    Ok(match &layout.shape {
        Shape::Scalar(_) | Shape::Unit(..) => 0.into(),
        Shape::Enumerated(enumeration) => json!(enumeration.shown(plainest(enumeration))),
        Shape::Array(array) => {
            let elements = (0..array.extent.min).map(|_| {
                let zero = value(&array.element, budget)?;
                // A zero would end a null-terminated array early.
                Ok(match (array.encoding, &array.element.shape) {
                    (ArrayEncoding::NullTerminated, Shape::Unit(_, Packing::Latin1 | Packing::Utf16)) => "0".into(),
                    (ArrayEncoding::NullTerminated, _) => 1.into(),
                    _ => zero,
                })
            });
            elements.collect::<Result<_, ValueError>>()?
        }
        Shape::Padding(_) => Value::Null,
        Shape::Record(members) => fields(members.iter(), budget)?.into(),
        Shape::Variant(variant) => {
            let bits = plainest(variant.enumeration());
            let mut record = fields(variant.select(bits).into_iter(), budget)?;
            record.insert(variant.discriminant.clone(), json!(variant.enumeration().shown(bits)));
            record.into()
        }
        Shape::Opaque => "".into(),
    })
}

fn fields<'a>(members: impl Iterator<Item = &'a Member>, budget: &mut usize) -> Result<Map<String, Value>, ValueError> {
    members
        .filter(|m| !m.is_padding())
        .map(|member| Ok((member.name.clone(), value(&member.layout, budget)?)))
        .collect()
}

fn plainest(enumeration: &Enumeration) -> u64 {
    enumeration.enumerators.first().filter(|_| !enumeration.by_bits.contains_key(&0)).map_or(0, |&(_, bits)| bits)
}
