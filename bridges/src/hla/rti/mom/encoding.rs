//! The MIM's data types, every one of which is aligned to 4 bytes.

use simfed_federation::schema::AttributeId;

use crate::hla::messages::ParameterValues;
use crate::hla::rti::Result;
use crate::hla::rti::handles::Handles;

/// The exception for a parameter that is missing or malformed. It appears only in a report.
pub const BAD_PARAMETER: &str = "InvalidParameterValue";

/// A count, a boolean or an enumerator.
pub fn number(value: impl TryInto<i32>) -> Vec<u8> {
    value.try_into().unwrap_or(i32::MAX).to_be_bytes().into()
}

fn opaque(bytes: &[u8]) -> Vec<u8> {
    [&number(bytes.len()), bytes].concat()
}

pub fn handle(number: u64) -> Vec<u8> {
    opaque(&(number as u32).to_be_bytes())
}

/// A time or an interval. One that is undefined is empty.
pub fn time(bits: Option<u64>) -> Vec<u8> {
    bits.map_or_else(|| opaque(&[]), |bits| opaque(&bits.to_be_bytes()))
}

pub fn text(text: &str) -> Vec<u8> {
    let units = text.encode_utf16();
    number(units.clone().count()).into_iter().chain(units.flat_map(u16::to_be_bytes)).collect()
}

pub fn list(elements: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    let elements: Vec<_> = elements.into_iter().collect();
    elements.iter().fold(number(elements.len()), |mut bytes, element| {
        bytes.resize(bytes.len().next_multiple_of(4), 0);
        bytes.extend_from_slice(element);
        bytes
    })
}

/// A record of a handle and a number.
pub fn pair(of: u64, value: impl TryInto<i32>) -> Vec<u8> {
    [handle(of), number(value)].concat()
}

fn take_number(input: &mut &[u8]) -> Option<u32> {
    Some(u32::from_be_bytes(input.split_off(..4)?.try_into().ok()?))
}

/// The elements of an array, each of `size` bytes.
fn take_array<'a>(input: &mut &'a [u8], size: usize) -> Option<&'a [u8]> {
    let length = (take_number(input)? as usize).checked_mul(size)?;
    input.split_off(..length)
}

fn take_handle(input: &mut &[u8]) -> Option<u64> {
    Some(u32::from_be_bytes(take_array(input, 1)?.try_into().ok()?).into())
}

/// The parameters of an interaction that a federate has sent to the RTI.
pub struct Given(Vec<(AttributeId, Vec<u8>)>);

impl Given {
    pub fn new(handles: &Handles, values: &ParameterValues) -> Self {
        Self(values.iter().filter_map(|(it, value)| Some((handles.member_id(it.0)?, value.into()))).collect())
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|(id, _)| *id == AttributeId::of(name))
    }

    fn read<T>(&self, name: &str, decode: impl FnOnce(&mut &[u8]) -> Option<T>) -> Result<T> {
        let value = self.0.iter().find(|(id, _)| *id == AttributeId::of(name));
        let cause = if value.is_some() { "malformed" } else { "missing" };
        let refusal = || crate::hla::Exception::new(BAD_PARAMETER, format!("{name} is {cause}"));
        value.and_then(|(_, value)| decode(&mut &value[..])).ok_or_else(refusal)
    }

    /// A number that is not negative.
    pub fn number(&self, name: &str) -> Result<u32> {
        self.read(name, |input| take_number(input).filter(|it| it.cast_signed() >= 0))
    }

    /// The one of `choices` that an enumerator stands for, counting from `first`.
    pub fn choice<T: Copy>(&self, name: &str, first: u32, choices: &[T]) -> Result<T> {
        self.read(name, |input| choices.get(take_number(input)?.checked_sub(first)? as usize).copied())
    }

    pub fn flag(&self, name: &str) -> Result<bool> {
        self.choice(name, 0, &[false, true])
    }

    /// It may lack its count, as it does when Pitch's client encodes it.
    pub fn handle(&self, name: &str) -> Result<u64> {
        self.read(name, |input| if input.len() == 4 { take_number(input).map(u64::from) } else { take_handle(input) })
    }

    pub fn handles(&self, name: &str) -> Result<Vec<u64>> {
        self.read(name, |input| (0..take_number(input)?).map(|_| take_handle(input)).collect())
    }

    /// A time or an interval, which may lack its count too.
    pub fn time(&self, name: &str) -> Result<u64> {
        self.read(name, |input| {
            let bytes = if input.len() == 8 { *input } else { take_array(input, 1)? };
            bytes.try_into().ok().map(u64::from_be_bytes)
        })
    }

    pub fn bytes(&self, name: &str) -> Result<Vec<u8>> {
        self.read(name, |input| take_array(input, 1).map(Vec::from))
    }

    pub fn text(&self, name: &str) -> Result<String> {
        self.read(name, |input| {
            let units = take_array(input, 2)?.as_chunks().0.iter().map(|unit| u16::from_be_bytes(*unit));
            char::decode_utf16(units).map(|it| it.ok()).collect()
        })
    }
}
