//! From JSON to the HLA encoding.

use serde_json::{Map, Value};

use super::cursor::pad;
use super::error::{ValueError, choices, excerpt};
use super::layout::{Array, Enumeration, Layout, Member, Packing, Shape, UNKNOWN_ALTERNATIVE, Variant};
use super::limits;
use super::module::{ArrayEncoding, VariantEncoding};
use super::scalar::Scalar;

type Result<T> = std::result::Result<T, ValueError>;

pub(super) fn encode(layout: &Layout, value: &Value) -> Result<Vec<u8>> {
    let mut encoder = Encoder(Vec::new());
    encoder.value(layout, value)?;
    Ok(encoder.0)
}

struct Encoder(Vec<u8>);

impl Encoder {
    fn align(&mut self, boundary: usize) {
        pad(&mut self.0, boundary);
    }

    fn bits(&mut self, scalar: Scalar, bits: u64) {
        self.align(scalar.bytes.next_power_of_two());
        scalar.write(bits, &mut self.0);
    }

    fn check_room(&self, more: usize) -> Result<()> {
        if self.0.len().saturating_add(more) > limits::VALUE_BYTES {
            return Err(ValueError::new(format!("a value has at most {} bytes", limits::VALUE_BYTES)));
        }
        Ok(())
    }

    fn value(&mut self, layout: &Layout, value: &Value) -> Result<()> {
        self.align(layout.alignment);
        match &layout.shape {
            Shape::Unit(scalar, packing @ (Packing::Latin1 | Packing::Utf16)) if let Value::String(text) = value => {
                let [unit] = pack(text, *packing)?[..] else {
                    return Err(ValueError::expected("one character", value));
                };
                self.bits(*scalar, unit.into());
            }
            Shape::Scalar(scalar) | Shape::Unit(scalar, _) => self.bits(*scalar, scalar.bits(value)?),
            Shape::Enumerated(enumeration) => self.bits(enumeration.scalar, enumerator(enumeration, value)?),
            Shape::Array(array) => self.array(array, value)?,
            Shape::Padding(boundary) => self.align(*boundary),
            Shape::Record(members) => {
                let record = object(value)?;
                check_keys(record, members.iter().filter(|m| !m.is_padding()).map(|m| m.name.as_str()))?;
                members.iter().try_for_each(|member| self.member(member, record))?;
            }
            Shape::Variant(variant) => self.variant(variant, object(value)?)?,
            Shape::Opaque => self.0.extend(octets(value)?),
        }
        self.check_room(0)
    }

    fn member(&mut self, member: &Member, record: &Map<String, Value>) -> Result<()> {
        let value = if member.is_padding() { &Value::Null } else { field(record, &member.name)? };
        if let (Some(counter), Some(elements)) = (member.counted_by, value.as_array())
            && let Some(count) = record.get(counter.field).and_then(|field| counter.count(field))
            && count != elements.len()
        {
            let cause = format!("has {} elements, but {} calls for {count}", elements.len(), counter.field);
            return Err(ValueError::new(cause).in_field(&member.name));
        }
        self.value(&member.layout, value).map_err(|error| error.in_field(&member.name))
    }

    fn array(&mut self, array: &Array, value: &Value) -> Result<()> {
        let element = &*array.element;
        let start = match (value, &element.shape) {
            (Value::String(text), &Shape::Unit(scalar, packing)) => {
                let mut units = pack(text, packing)?;
                if array.encoding == ArrayEncoding::Fixed && packing != Packing::Hex {
                    self.check_room(array.extent.min as usize)?;
                    units.resize(units.len().max(array.extent.min as usize), 0);
                }
                let start = self.begin_array(array, units.len())?;
                units.iter().for_each(|&unit| scalar.write(unit.into(), &mut self.0));
                start
            }
            (Value::Array(elements), _) => {
                let start = self.begin_array(array, elements.len())?;
                for (index, value) in elements.iter().enumerate() {
                    self.value(element, value).map_err(|error| error.in_element(index))?;
                }
                start
            }
            (_, Shape::Unit(..)) => return Err(ValueError::expected("a string", value)),
            _ => return Err(ValueError::expected("an array", value)),
        };
        if array.encoding == ArrayEncoding::NullTerminated {
            self.align(element.alignment);
            if self.0[start..].chunks(element.alignment).any(|element| element.iter().all(|&byte| byte == 0)) {
                return Err(ValueError::new("a null-terminated array cannot hold a zero"));
            }
            self.0.resize(self.0.len() + element.alignment, 0);
        }
        Ok(())
    }

    /// Checks the count and writes it if the encoding has one. Returns the offset after it.
    fn begin_array(&mut self, array: &Array, count: usize) -> Result<usize> {
        if !(array.extent.min as usize..=array.extent.max as usize).contains(&count) {
            return Err(ValueError::new(format!("expected {} elements, found {count}", array.extent)));
        }
        if array.encoding == ArrayEncoding::Variable {
            self.bits(Scalar::COUNT, count as u64);
        }
        Ok(self.0.len())
    }

    fn variant(&mut self, variant: &Variant, record: &Map<String, Value>) -> Result<()> {
        let (discriminant, enumeration) = (variant.discriminant.as_str(), variant.enumeration());
        let bits = enumerator(enumeration, field(record, discriminant)?).map_err(|e| e.in_field(discriminant))?;
        let alternative = variant.select(bits);
        let has_length = variant.encoding != VariantEncoding::Plain;
        let key = alternative.map(|member| member.name.as_str()).or(has_length.then_some(UNKNOWN_ALTERNATIVE));
        check_keys(record, [discriminant].into_iter().chain(key))?;

        self.bits(enumeration.scalar, bits);
        if has_length {
            self.bits(Scalar::COUNT, 0);
        } else if alternative.is_none() {
            return Ok(());
        }
        let after_length = self.0.len();
        self.align(variant.alternative_alignment);
        let start = self.0.len();
        match (alternative, record.get(UNKNOWN_ALTERNATIVE)) {
            (Some(member), _) => self.member(member, record)?,
            (None, Some(bytes)) => self.0.extend(octets(bytes).map_err(|error| error.in_field(UNKNOWN_ALTERNATIVE))?),
            (None, None) => {}
        }
        if has_length {
            let length = (self.0.len() - start) as u32;
            self.0[after_length - Scalar::COUNT.bytes..after_length].copy_from_slice(&length.to_be_bytes());
        }
        Ok(())
    }
}

/// The bits for an enumerator's name or for a number, named or not.
pub(super) fn enumerator(enumeration: &Enumeration, value: &Value) -> Result<u64> {
    let names = || enumeration.enumerators.iter().map(|(name, _)| name.as_str());
    let bits = match value {
        Value::Bool(flag) if enumeration.is_boolean => return Ok(u64::from(*flag)),
        Value::Number(_) => return enumeration.scalar.bits(value),
        Value::String(name) => enumeration.bits_of(name),
        _ => None,
    };
    bits.ok_or_else(|| match enumeration {
        Enumeration { is_boolean: true, .. } => ValueError::expected("true or false", value),
        _ if enumeration.enumerators.is_empty() => ValueError::expected("a number", value),
        _ => ValueError::expected(format!("a number or one of {}", choices(names())), value),
    })
}

fn object(value: &Value) -> Result<&Map<String, Value>> {
    value.as_object().ok_or_else(|| ValueError::expected("an object", value))
}

fn field<'a>(record: &'a Map<String, Value>, name: &str) -> Result<&'a Value> {
    record.get(name).ok_or_else(|| ValueError::new("is missing").in_field(name))
}

/// Refuses a key that is not among `names`, which would otherwise be lost without a word.
fn check_keys<'a>(record: &Map<String, Value>, names: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
    if names.clone().filter(|name| record.contains_key(*name)).count() == record.len() {
        return Ok(());
    }
    let known: foldhash::HashSet<_> = names.clone().collect();
    let unknown = record.keys().find(|key| !known.contains(key.as_str())).map_or("", String::as_str);
    Err(ValueError::new(format!("there is no field \"{}\"; the fields are {}", excerpt(unknown), choices(names))))
}

/// Bytes, given in hexadecimal or as an array of numbers.
pub(super) fn octets(value: &Value) -> Result<Vec<u8>> {
    match value {
        Value::String(text) => from_hex(text),
        Value::Array(numbers) => numbers.iter().map(|number| Ok(Scalar::OCTET.bits(number)? as u8)).collect(),
        _ => Err(ValueError::expected("bytes in hexadecimal", value)),
    }
}

fn from_hex(text: &str) -> Result<Vec<u8>> {
    hex::decode(text).map_err(|_| ValueError::expected("pairs of hexadecimal digits", &text.into()))
}

/// The elements that a string stands for.
pub(super) fn pack(text: &str, packing: Packing) -> Result<Vec<u16>> {
    match packing {
        Packing::Hex => Ok(from_hex(text)?.into_iter().map(u16::from).collect()),
        Packing::Latin1 if let Some(wide) = text.chars().find(|&character| character > '\u{ff}') => {
            Err(ValueError::new(format!("{wide:?} does not fit in a one-byte character")))
        }
        Packing::Latin1 | Packing::Utf16 => Ok(text.encode_utf16().collect()),
    }
}
