//! Data types with their names resolved and their alignment worked out: what the decoder and the encoder walk.

use std::ops::RangeInclusive;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use serde::Serialize;
use serde_json::Value;

use super::module::{ArrayEncoding, Extent, VariantEncoding};
use super::scalar::Scalar;

/// The JSON key of an alternative that we have no type for, but whose length the record gives.
pub(super) const UNKNOWN_ALTERNATIVE: &str = "HLAunknown";

pub(super) struct Layout {
    /// The octet boundary: a value starts at a multiple of this from the start of the attribute.
    pub alignment: usize,
    /// Levels of types, this one included. Capping it bounds every recursion over a value.
    pub depth: usize,
    pub shape: Shape,
}

impl Layout {
    /// Whether both are variant records, and their alternatives start on different boundaries.
    pub fn moves_alternatives_of(&self, earlier: &Self) -> bool {
        matches!(
            (&self.shape, &earlier.shape),
            (Shape::Variant(now), Shape::Variant(before)) if now.alternative_alignment != before.alternative_alignment
        )
    }
}

pub(super) enum Shape {
    Scalar(Scalar),
    /// An unsigned scalar that arrays pack into a JSON string.
    Unit(Scalar, Packing),
    Enumerated(Enumeration),
    Array(Array),
    /// Zeros up to a multiple of so many bytes.
    Padding(usize),
    Record(Vec<Member>),
    Variant(Variant),
    /// The whole value, as bytes.
    Opaque,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    Hex,
    /// HLA says ASCII; reading the upper half as Latin-1 keeps every byte.
    Latin1,
    Utf16,
}

pub(super) struct Enumeration {
    pub scalar: Scalar,
    pub is_boolean: bool,
    /// Each name, with the bits that it encodes to.
    pub enumerators: Vec<(String, u64)>,
    pub by_name: HashMap<String, usize>,
    pub by_bits: HashMap<u64, usize>,
    /// By name in lower case, with `None` where that is ambiguous. Made when first needed.
    pub by_folded_name: OnceLock<HashMap<String, Option<usize>>>,
}

impl Enumeration {
    /// The bits for a name, in any letter case if that leaves no doubt.
    pub fn bits_of(&self, name: &str) -> Option<u64> {
        let fold = || {
            let mut folded = HashMap::default();
            for (position, (name, _)) in self.enumerators.iter().enumerate() {
                folded.entry(name.to_lowercase()).and_modify(|holder| *holder = None).or_insert(Some(position));
            }
            folded
        };
        let exact = self.by_name.get(name).copied();
        let position = exact.or_else(|| *self.by_folded_name.get_or_init(fold).get(&name.to_lowercase())?)?;
        Some(self.enumerators[position].1)
    }

    /// The name for these bits, or the number if no name would encode back to them.
    pub fn shown(&self, bits: u64) -> Shown<'_> {
        if self.is_boolean && bits < 2 {
            return Shown::Truth(bits == 1);
        }
        match self.by_bits.get(&bits).map(|&position| &self.enumerators[position]) {
            Some((name, first)) if *first == bits => Shown::Name(name),
            _ => Shown::Number(self.scalar.to_json(bits)),
        }
    }
}

/// An enumerated value in JSON.
#[derive(Serialize)]
#[serde(untagged)]
pub(super) enum Shown<'a> {
    Truth(bool),
    Name(&'a str),
    Number(Value),
}

pub(super) struct Array {
    pub element: Arc<Layout>,
    pub extent: Extent,
    pub encoding: ArrayEncoding,
}

pub(super) struct Member {
    pub name: String,
    pub layout: Arc<Layout>,
    pub counted_by: Option<Counter>,
}

impl Member {
    /// Padding carries nothing, so JSON leaves it out.
    pub fn is_padding(&self) -> bool {
        matches!(self.layout.shape, Shape::Padding(_))
    }
}

/// An earlier field of the record that says how long a lengthless array is.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub field: &'static str,
    pub elements: fn(u64) -> u64,
}

impl Counter {
    /// The length, from the value of that field.
    pub fn count(self, field: &Value) -> Option<usize> {
        usize::try_from((self.elements)(field.as_f64()? as u64)).ok()
    }
}

pub(super) struct Variant {
    pub discriminant: String,
    pub enumeration: Arc<Layout>,
    pub encoding: VariantEncoding,
    /// The boundary on which every alternative starts.
    pub alternative_alignment: usize,
    pub alternatives: Vec<Option<Member>>,
    /// Positions in the enumeration, sorted and disjoint, and the alternative that they select.
    pub selections: Vec<(RangeInclusive<usize>, usize)>,
    /// The alternative for `HLAother`.
    pub other: Option<usize>,
}

impl Variant {
    pub fn enumeration(&self) -> &Enumeration {
        match &self.enumeration.shape {
            Shape::Enumerated(enumeration) => enumeration,
            _ => unreachable!("a variant is only built on an enumeration"),
        }
    }

    /// What follows a discriminant with these bits.
    pub fn select(&self, bits: u64) -> Option<&Member> {
        let listed = self.enumeration().by_bits.get(&bits).and_then(|position| {
            let candidate = self.selections.partition_point(|(range, _)| range.end() < position);
            self.selections.get(candidate).filter(|(range, _)| range.contains(position)).map(|&(_, index)| index)
        });
        self.alternatives[listed.or(self.other)?].as_ref()
    }
}
