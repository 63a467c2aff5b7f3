//! A FOM module as plain data. Nothing here is checked until the module is merged.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::error::excerpt;

/// The data type of an attribute or alternative for which the FOM states none.
pub const NO_TYPE: &str = "NA";

/// Definitions to add to a schema. They may use and extend those of other modules.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Module {
    /// What messages call this module.
    pub name: String,
    /// Object and interaction classes, in any order. A parent that no module lists is implied.
    pub classes: Vec<ClassDefinition>,
    /// Data types, in any order.
    pub data_types: Vec<DataType>,
    /// The dimensions of data distribution management.
    pub dimensions: Vec<Dimension>,
    /// The data type of logical time.
    pub time_type: Option<String>,
    /// The data type of an interval of logical time.
    pub interval_type: Option<String>,
}

/// The tables of a FOM that concern only an RTI.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RtiOptions {
    /// Names and values as the XML has them: `autoProvide` and `true`.
    pub switches: Vec<(String, String)>,
    /// Names, each with its rate in hertz.
    pub update_rates: Vec<(String, f64)>,
    /// Dimensions, each with the range of a region that does not name it.
    pub default_ranges: Vec<(String, std::ops::Range<u32>)>,
}

/// What one module says of a class.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ClassDefinition {
    /// The full name, which starts with `HLAobjectRoot` or `HLAinteractionRoot`.
    pub name: String,
    /// The attributes or parameters that the class adds to those it inherits.
    pub attributes: Vec<AttributeDefinition>,
    /// How an interaction of this class travels.
    pub delivery: Delivery,
    /// The interaction classes that may be directed at an object of this class.
    pub directed_interactions: Vec<String>,
}

/// An attribute or a parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct AttributeDefinition {
    /// Unique within the class and its ancestors.
    pub name: String,
    /// The name of a data type, or [`NO_TYPE`].
    pub data_type: String,
    /// How updates travel. A parameter travels with its interaction.
    #[serde(default)]
    pub delivery: Delivery,
}

/// How an attribute or an interaction travels, as far as the module says.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delivery {
    /// Reliable unless stated.
    pub transportation: Option<Transportation>,
    /// Receive order unless stated.
    pub order: Option<Order>,
    /// The names of the dimensions that its regions may use.
    pub dimensions: Vec<String>,
}

/// Whether a message may be lost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Transportation {
    /// `HLAreliable`.
    #[default]
    Reliable,
    /// `HLAbestEffort`.
    BestEffort,
}

/// The order in which messages are delivered.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// As they arrive.
    #[default]
    Receive,
    /// By logical time.
    Timestamp,
}

/// An axis of data distribution management.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Dimension {
    /// Unique within the schema.
    pub name: String,
    /// One more than the highest coordinate.
    pub upper_bound: Option<u64>,
}

/// A named encoding.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DataType {
    /// Unique within the schema.
    pub name: String,
    /// What the values are made of.
    pub kind: TypeKind,
}

/// The kinds of data type of IEEE 1516.2. Other types are referred to by name.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum TypeKind {
    /// A number of any size.
    Basic { bits: u32, little_endian: bool, number: Number },
    /// Another name for a type.
    Simple { representation: String },
    /// A value that identifies an object of `class` by one of its attributes, or by its name or handle.
    Reference { representation: String, class: String, attribute: Option<String> },
    /// Named integers. Later modules may add enumerators.
    Enumerated { representation: String, enumerators: Vec<Enumerator> },
    /// Elements of one type, with an extent for each dimension, outermost first.
    Array { element: String, cardinality: Vec<Extent>, encoding: ArrayEncoding },
    /// `HLAfixedRecord`.
    FixedRecord { fields: Vec<Field> },
    /// An enumerated discriminant and the alternative that it selects. Later modules may add alternatives.
    VariantRecord { discriminant: Field, alternatives: Vec<Alternative>, encoding: VariantEncoding },
    /// An encoding that the FOM names but we do not know. Its values, and those of types that hold it, stay bytes.
    Custom { encoding: String },
}

/// How the bits of a basic type are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Number {
    /// An unsigned integer.
    Unsigned,
    /// A two's complement integer.
    Signed,
    /// IEEE 754.
    Float,
}

/// A name for an integer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Enumerator {
    /// Unique within the type.
    pub name: String,
    /// Nearly always one. The first is what the name encodes to.
    pub values: Vec<i128>,
}

/// A part of a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Field {
    /// Unique within the record.
    pub name: String,
    /// The name of a data type.
    pub data_type: String,
}

/// One form of a variant record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Alternative {
    /// What selects it: each an enumerator, a range `[First..Last]` in the enumeration's order, or `HLAother`.
    pub enumerators: Vec<String>,
    /// What follows the discriminant, if anything does.
    pub field: Option<Field>,
}

/// How many elements one dimension of an array has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Extent {
    /// The fewest.
    pub min: u32,
    /// The most.
    pub max: u32,
}

impl Extent {
    /// Any number.
    pub const DYNAMIC: Self = Self { min: 0, max: i32::MAX as u32 };
}

impl FromStr for Extent {
    type Err = String;

    /// Reads `3`, `[1..8]` or `Dynamic`.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim();
        if text.eq_ignore_ascii_case("Dynamic") {
            return Ok(Self::DYNAMIC);
        }
        let (min, max) = split_range(text).unwrap_or((text, text));
        match (min.parse(), max.parse()) {
            (Ok(min), Ok(max)) => Ok(Self { min, max }),
            _ => Err(format!("the cardinality \"{}\" is not a number, a range like [1..8] or Dynamic", excerpt(text))),
        }
    }
}

impl fmt::Display for Extent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { min, max } if min == max => write!(f, "{min}"),
            Self { min, max } if max == Self::DYNAMIC.max => write!(f, "{min} or more"),
            Self { min, max } => write!(f, "{min} to {max}"),
        }
    }
}

/// The two ends of `[First..Last]`.
pub(super) fn split_range(text: &str) -> Option<(&str, &str)> {
    let (first, last) = text.strip_prefix('[')?.strip_suffix(']')?.split_once("..")?;
    Some((first.trim(), last.trim()))
}

/// How an array says where it ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ArrayEncoding {
    /// `HLAfixedArray`: the type gives the count.
    Fixed,
    /// `HLAvariableArray`: a 32-bit count comes first.
    Variable,
    /// `RPRlengthlessArray`: it takes the rest of the value.
    Lengthless,
    /// `RPRnullTerminatedArray`: a zero element follows.
    NullTerminated,
    /// `RPRpaddingTo32Array`: zeros up to a multiple of 4 bytes.
    PaddingTo32,
    /// `RPRpaddingTo64Array`: zeros up to a multiple of 8 bytes.
    PaddingTo64,
}

impl ArrayEncoding {
    pub(super) const NAMES: [(&str, Self); 6] = [
        ("HLAfixedArray", Self::Fixed),
        ("HLAvariableArray", Self::Variable),
        ("RPRlengthlessArray", Self::Lengthless),
        ("RPRnullTerminatedArray", Self::NullTerminated),
        ("RPRpaddingTo32Array", Self::PaddingTo32),
        ("RPRpaddingTo64Array", Self::PaddingTo64),
    ];
}

/// What lies between a discriminant and its alternative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum VariantEncoding {
    /// `HLAvariantRecord`: padding to the widest alternative.
    Plain,
    /// `HLAextendableVariantRecord`: the alternative's length, then padding to 8 bytes.
    Extendable,
    /// `RPRextendedVariantRecord`: the alternative's length, then padding to the widest alternative.
    Extended,
}

/// What a table of names gives for this one, whatever its letter case.
pub(super) fn look_up<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|&(_, value)| value)
}
