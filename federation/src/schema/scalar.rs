//! Numbers of up to 64 bits, between bytes and JSON.

use std::ops::RangeInclusive;

use serde_json::Value;

use super::error::ValueError;
use super::module::Number;

/// The JSON for the floats that JSON has no numbers for.
const NOT_FINITE: [(&str, f64); 3] = [("NaN", f64::NAN), ("Infinity", f64::INFINITY), ("-Infinity", f64::NEG_INFINITY)];

#[derive(Clone, Copy)]
pub(super) struct Scalar {
    /// From 1 to 8; 4 or 8 for a float.
    pub bytes: usize,
    pub little_endian: bool,
    pub number: Number,
}

impl Scalar {
    pub const OCTET: Self = Self { bytes: 1, little_endian: false, number: Number::Unsigned };
    /// The count of a variable array and the length of an alternative.
    pub const COUNT: Self = Self { bytes: 4, ..Self::OCTET };

    pub fn read(self, bytes: &[u8]) -> u64 {
        let push = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        if self.little_endian { bytes.iter().rev().fold(0, push) } else { bytes.iter().fold(0, push) }
    }

    pub fn write(self, bits: u64, out: &mut Vec<u8>) {
        if self.little_endian {
            out.extend_from_slice(&bits.to_le_bytes()[..self.bytes]);
        } else {
            out.extend_from_slice(&bits.to_be_bytes()[8 - self.bytes..]);
        }
    }

    fn unused_bits(self) -> usize {
        64 - 8 * self.bytes
    }

    pub fn range(self, number: Number) -> RangeInclusive<i128> {
        let values = 1 << (8 * self.bytes);
        if number == Number::Signed { -values / 2..=values / 2 - 1 } else { 0..=values - 1 }
    }

    pub fn truncate(self, integer: i128) -> u64 {
        integer as u64 & u64::MAX >> self.unused_bits()
    }

    pub fn to_json(self, bits: u64) -> Value {
        let float = match self.number {
            Number::Unsigned => return bits.into(),
            Number::Signed => return ((bits << self.unused_bits()) as i64 >> self.unused_bits()).into(),
            Number::Float if self.bytes == 4 => widen(f32::from_bits(bits as u32)),
            Number::Float => f64::from_bits(bits),
        };
        let word = NOT_FINITE.iter().find(|(_, value)| *value == float || value.is_nan() && float.is_nan());
        word.map_or(float.into(), |&(word, _)| word.into())
    }

    /// The bits for a JSON value. Nothing is rounded to an integer or wrapped.
    pub fn bits(self, value: &Value) -> Result<u64, ValueError> {
        if self.number != Number::Float {
            let range = self.range(self.number);
            // Languages with only floats write 3.0 for 3. From 2^53 on, such a number may already have been rounded.
            let whole = value.as_f64().filter(|float| float.fract() == 0.0 && float.abs() < (1u64 << 53) as f64);
            let integer = value.as_number().and_then(|number| number.as_i128()).or(whole.map(|float| float as i128));
            return integer.filter(|integer| range.contains(integer)).map(|integer| self.truncate(integer)).ok_or_else(
                || ValueError::expected(format!("an integer from {} to {}", range.start(), range.end()), value),
            );
        }
        match float(value) {
            Some(float) if self.bytes == 8 => Ok(float.to_bits()),
            Some(float) if (float as f32).is_finite() == float.is_finite() => Ok((float as f32).to_bits().into()),
            _ => Err(ValueError::expected(format!("a {}-bit floating-point number", 8 * self.bytes), value)),
        }
    }
}

/// The float that a JSON number, or one of our words for the other floats, stands for.
pub(super) fn float(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| NOT_FINITE.iter().find(|(word, _)| value == word).map(|&(_, float)| float))
}

/// Widens by way of the shortest decimal, so that 0.1 shows as 0.1 and not as 0.10000000149011612.
fn widen(float: f32) -> f64 {
    zmij::Buffer::new().format(float).parse().ok().filter(|&wide: &f64| wide as f32 == float).unwrap_or(float.into())
}
