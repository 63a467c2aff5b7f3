//! From the HLA encoding to JSON, through a serializer, so that text needs no tree of values first.

use std::cell::RefCell;
use std::fmt::Display;

use serde::ser::{Error, Serialize, SerializeMap, SerializeSeq, Serializer};
use serde_json::Value;

use super::cursor::Cursor;
use super::error::ValueError;
use super::layout::{Array, Layout, Member, Packing, Shape, UNKNOWN_ALTERNATIVE, Variant};
use super::limits;
use super::module::{ArrayEncoding, VariantEncoding};
use super::scalar::Scalar;

type Result<T> = std::result::Result<T, ValueError>;

/// After an error, `out` may have had a part of the value.
pub(super) fn decode<S: Serializer>(layout: &Layout, bytes: &[u8], out: S) -> Result<S::Ok> {
    let budget = bytes.len().saturating_mul(limits::ELEMENTS_PER_BYTE).saturating_add(limits::FREE_ELEMENTS);
    let mut input = Cursor::new(bytes);
    let value = Decoder { budget, fault: None }.value(&mut input, layout, None, out)?;
    input.finish(layout.alignment).map(|()| value)
}

fn bits(input: &mut Cursor<'_>, scalar: Scalar) -> Result<u64> {
    input.align(scalar.bytes.next_power_of_two());
    Ok(scalar.read(input.take(scalar.bytes)?))
}

struct Decoder {
    /// How many more JSON values may be made.
    budget: usize,
    /// Why a [`Part`] failed, which a serializer's error has no place for.
    fault: Option<ValueError>,
}

/// A field or an element, which is decoded when the serializer asks for it.
struct Part<'p, 'b> {
    reading: RefCell<(&'p mut Decoder, &'p mut Cursor<'b>)>,
    layout: &'p Layout,
    count: Option<usize>,
}

impl Serialize for Part<'_, '_> {
    fn serialize<S: Serializer>(&self, out: S) -> std::result::Result<S::Ok, S::Error> {
        let (decoder, input) = &mut *self.reading.borrow_mut();
        decoder.value(input, self.layout, self.count, out).map_err(|fault| {
            decoder.fault = Some(fault);
            S::Error::custom("a part does not decode")
        })
    }
}

impl Decoder {
    /// `count` is the length of a lengthless array, if its record gives that.
    fn value<S: Serializer>(
        &mut self,
        input: &mut Cursor<'_>,
        layout: &Layout,
        count: Option<usize>,
        out: S,
    ) -> Result<S::Ok> {
        self.budget = self.budget.checked_sub(1).ok_or_else(|| {
            ValueError::new(format!("the value has more than {} elements for each byte", limits::ELEMENTS_PER_BYTE))
        })?;
        input.align(layout.alignment);
        let written = match &layout.shape {
            Shape::Array(array) => return self.array(input, array, count, out),
            Shape::Record(members) => return self.record(input, members, out),
            Shape::Variant(variant) => return self.variant(input, variant, out),
            Shape::Scalar(scalar) | Shape::Unit(scalar, Packing::Hex) => {
                scalar.to_json(bits(input, *scalar)?).serialize(out)
            }
            Shape::Unit(scalar, _) => {
                let bits = bits(input, *scalar)?;
                match char::from_u32(bits as u32) {
                    Some(character) => out.serialize_char(character),
                    None => out.serialize_u64(bits),
                }
            }
            Shape::Enumerated(enumeration) => enumeration.shown(bits(input, enumeration.scalar)?).serialize(out),
            Shape::Padding(boundary) => {
                input.align(*boundary);
                out.serialize_unit()
            }
            Shape::Opaque => out.serialize_str(&hex::encode(input.take(input.rest().len())?)),
        };
        written.map_err(ValueError::new)
    }

    fn part<T, E: Display>(
        &mut self,
        input: &mut Cursor<'_>,
        layout: &Layout,
        count: Option<usize>,
        write: impl FnOnce(&Part<'_, '_>) -> std::result::Result<T, E>,
    ) -> Result<T> {
        let written = write(&Part { reading: RefCell::new((self, input)), layout, count });
        written.map_err(|error| self.fault.take().unwrap_or_else(|| ValueError::new(error)))
    }

    fn record<S: Serializer>(&mut self, input: &mut Cursor<'_>, members: &[Member], out: S) -> Result<S::Ok> {
        let mut record = out.serialize_map(None).map_err(ValueError::new)?;
        let (counter, mut count) = (members.iter().find_map(|member| member.counted_by), None);
        for member in members {
            match counter.filter(|counter| counter.field == member.name && !member.is_padding()) {
                Some(counter) => {
                    let number = self.value(input, &member.layout, None, serde_json::value::Serializer);
                    let number = number.map_err(|error| error.in_field(&member.name))?;
                    count = counter.count(&number);
                    record.serialize_entry(&member.name, &number).map_err(ValueError::new)?;
                }
                None => self.member(input, member, member.counted_by.and(count), &mut record)?,
            }
        }
        record.end().map_err(ValueError::new)
    }

    fn member(
        &mut self,
        input: &mut Cursor<'_>,
        member: &Member,
        count: Option<usize>,
        record: &mut impl SerializeMap,
    ) -> Result<()> {
        let written = match member.is_padding() {
            true => self.value(input, &member.layout, None, serde_json::value::Serializer).map(drop),
            false => self.part(input, &member.layout, count, |part| record.serialize_entry(&member.name, part)),
        };
        written.map_err(|error| error.in_field(&member.name))
    }

    fn array<S: Serializer>(
        &mut self,
        input: &mut Cursor<'_>,
        array: &Array,
        count: Option<usize>,
        out: S,
    ) -> Result<S::Ok> {
        let element = &*array.element;
        let count = match array.encoding {
            ArrayEncoding::Fixed => Some(array.extent.min as usize),
            ArrayEncoding::Variable => Some(bits(input, Scalar::COUNT)? as usize),
            ArrayEncoding::NullTerminated => Some(input.count_to_terminator(element.alignment)?),
            _ => count,
        };
        let written = if let Shape::Unit(scalar, packing) = element.shape {
            let length = count.unwrap_or(input.rest().len().div_ceil(scalar.bytes)).saturating_mul(scalar.bytes);
            unpack(input.take(length)?, scalar, packing, array.encoding == ArrayEncoding::Fixed).serialize(out)
        } else {
            let mut list = out.serialize_seq(None).map_err(ValueError::new)?;
            input.elements(count, element.alignment, |input| {
                self.part(input, element, None, |part| list.serialize_element(part))
            })?;
            list.end()
        };
        if array.encoding == ArrayEncoding::NullTerminated {
            input.align(element.alignment);
            input.take(element.alignment)?;
        }
        written.map_err(ValueError::new)
    }

    fn variant<S: Serializer>(&mut self, input: &mut Cursor<'_>, variant: &Variant, out: S) -> Result<S::Ok> {
        let enumeration = variant.enumeration();
        let selector = bits(input, enumeration.scalar).map_err(|error| error.in_field(&variant.discriminant))?;
        let mut record = out.serialize_map(None).map_err(ValueError::new)?;
        record.serialize_entry(&variant.discriminant, &enumeration.shown(selector)).map_err(ValueError::new)?;
        let alternative = variant.select(selector);
        if variant.encoding == VariantEncoding::Plain {
            if let Some(member) = alternative {
                input.align(variant.alternative_alignment);
                self.member(input, member, None, &mut record)?;
            }
            return record.end().map_err(ValueError::new);
        }

        let length = bits(input, Scalar::COUNT)? as usize;
        input.align(variant.alternative_alignment);
        let mut body = input.split_off(length)?;
        if let Some(member) = alternative {
            self.member(&mut body, member, None, &mut record)?;
            body.finish(variant.alternative_alignment).map_err(|error| error.in_field(&member.name))?;
        } else if length > 0 {
            record.serialize_entry(UNKNOWN_ALTERNATIVE, &hex::encode(body.rest())).map_err(ValueError::new)?;
        }
        record.end().map_err(ValueError::new)
    }
}

/// An array of octets or characters as a string; as numbers if it is not valid UTF-16.
fn unpack(bytes: &[u8], scalar: Scalar, packing: Packing, is_zero_filled: bool) -> Value {
    if packing == Packing::Hex {
        return hex::encode(bytes).into();
    }
    let units: Vec<u16> = bytes.chunks_exact(scalar.bytes).map(|unit| scalar.read(unit) as u16).collect();
    match String::from_utf16(&units) {
        Ok(text) if is_zero_filled => text.trim_end_matches('\0').into(),
        Ok(text) => text.into(),
        Err(_) => units.into(),
    }
}
