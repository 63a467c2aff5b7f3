//! Turns the definitions of data types into layouts, and refuses those that cannot be encoded.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::error::{MergeError, excerpt};
use super::layout::{Array, Counter, Enumeration, Layout, Member, Packing, Shape, Variant};
use super::limits;
use super::module::{
    Alternative, ArrayEncoding, Enumerator, Extent, Field, Module, NO_TYPE, Number, TypeKind, VariantEncoding,
    split_range,
};
use super::scalar::Scalar;

/// The types whose arrays are strings in JSON. A simple type inherits this from its representation.
const PACKINGS: [(&str, Packing); 4] = [
    ("HLAbyte", Packing::Hex),
    ("Octet", Packing::Hex),
    ("HLAASCIIchar", Packing::Latin1),
    ("HLAunicodeChar", Packing::Utf16),
];
/// RPR declares markings as octets, but they are text.
const TEXT_ARRAYS: [&str; 2] = ["MarkingArray11", "MarkingArray31"];
const BOOLEANS: [&str; 2] = ["HLAboolean", "RPRboolean"];
/// RPR's lengthless arrays that do not run to the end of the value, by record and field. The FOM has this only in prose.
const COUNTERS: [(&str, &str, Counter); 2] = [
    ("SilentEntityStruct", "EntityAppearance", Counter { field: "NumberOfAppearanceRecords", elements: |n| n }),
    (
        "SphericalHarmonicAntennaStruct",
        "Coefficients",
        Counter { field: "Order", elements: |order| order.saturating_add(1).saturating_pow(2) },
    ),
];

/// By the names of their types.
pub(super) type Layouts = HashMap<String, Arc<Layout>>;

/// Compiles the types that are not `done` yet.
pub(super) fn layouts(module: &Module, mut done: Layouts) -> Result<Layouts, MergeError> {
    done.entry(NO_TYPE.to_owned()).or_insert_with(|| layout(1, Shape::Opaque, []));
    let mut compiler = Compiler {
        definitions: module.data_types.iter().map(|t| (t.name.as_str(), &t.kind)).collect(),
        done,
        open: Vec::new(),
    };
    for data_type in &module.data_types {
        compiler.named(&data_type.name)?;
    }
    Ok(compiler.done)
}

struct Compiler<'a> {
    definitions: HashMap<&'a str, &'a TypeKind>,
    done: Layouts,
    /// The types being compiled, outermost first.
    open: Vec<&'a str>,
}

type Compiled = Result<Arc<Layout>, MergeError>;

impl<'a> Compiler<'a> {
    fn invalid(&self, cause: impl std::fmt::Display) -> MergeError {
        MergeError::invalid(format!("data type {}", self.open.last().unwrap_or(&"")), cause)
    }

    fn too_deep(&self) -> MergeError {
        self.invalid(format!("data types nest at most {} deep", limits::NESTING))
    }

    fn named(&mut self, name: &'a str) -> Compiled {
        if let Some(layout) = self.done.get(name) {
            return Ok(layout.clone());
        }
        let Some(&kind) = self.definitions.get(name) else {
            return Err(self.invalid(format!("no module defines {}, which it uses", excerpt(name))));
        };
        if let Some(start) = self.open.iter().position(|open| *open == name) {
            return Err(self.invalid(format!("it contains itself: {} > {name}", self.open[start..].join(" > "))));
        }
        // Other names for a type add no depth to its layout, so there is room for one at each level.
        if self.open.len() == 2 * limits::NESTING {
            return Err(self.too_deep());
        }
        self.open.push(name);
        let layout = self.compile(name, kind)?;
        if layout.depth > limits::NESTING {
            return Err(self.too_deep());
        }
        self.open.pop();
        self.done.insert(name.into(), layout.clone());
        Ok(layout)
    }

    fn compile(&mut self, name: &str, kind: &'a TypeKind) -> Compiled {
        match kind {
            &TypeKind::Basic { bits, little_endian, number } => self.basic(bits, little_endian, number),
            TypeKind::Simple { representation } | TypeKind::Reference { representation, .. } => {
                let inner = self.named(representation)?;
                Ok(match (&inner.shape, PACKINGS.iter().find(|(packed, _)| *packed == name)) {
                    (&Shape::Scalar(scalar), Some(&(_, packing))) => unit(scalar, packing).unwrap_or(inner),
                    _ => inner,
                })
            }
            TypeKind::Enumerated { representation, enumerators } => {
                let inner = self.named(representation)?;
                self.enumerated(inner, enumerators, BOOLEANS.contains(&name))
            }
            TypeKind::Array { element, cardinality, encoding } => {
                let mut layout = self.named(element)?;
                if let Shape::Unit(scalar, _) = layout.shape
                    && TEXT_ARRAYS.contains(&name)
                {
                    layout = unit(scalar, Packing::Latin1).unwrap_or(layout);
                }
                if !(1..=limits::NESTING).contains(&cardinality.len()) {
                    return Err(self.invalid(format!("an array has 1 to {} dimensions", limits::NESTING)));
                }
                cardinality.iter().rev().try_fold(layout, |element, &extent| {
                    let is_fixed_dimension = cardinality.len() > 1 && extent.min == extent.max;
                    self.array(element, extent, if is_fixed_dimension { ArrayEncoding::Fixed } else { *encoding })
                })
            }
            TypeKind::FixedRecord { fields } => self.record(name, fields),
            TypeKind::VariantRecord { discriminant, alternatives, encoding } => {
                self.variant(discriminant, alternatives, *encoding)
            }
            TypeKind::Custom { .. } => self.named(NO_TYPE),
        }
    }

    fn basic(&self, bits: u32, little_endian: bool, number: Number) -> Compiled {
        if !(1..=limits::BASIC_BITS).contains(&bits) {
            return Err(self.invalid(format!("its size is {bits} bits, not 1 to {}", limits::BASIC_BITS)));
        }
        let bytes = bits.div_ceil(8);
        let is_number = if number == Number::Float { bits == 32 || bits == 64 } else { bits <= 64 };
        let shape = if is_number {
            Shape::Scalar(Scalar { bytes: bytes as usize, little_endian, number })
        } else {
            let element = layout(1, Shape::Unit(Scalar::OCTET, Packing::Hex), []);
            Shape::Array(Array { element, extent: Extent { min: bytes, max: bytes }, encoding: ArrayEncoding::Fixed })
        };
        Ok(layout(bytes.next_power_of_two() as usize, shape, []))
    }

    fn enumerated(&self, inner: Arc<Layout>, list: &[Enumerator], is_boolean: bool) -> Compiled {
        let (Shape::Scalar(scalar) | Shape::Unit(scalar, _)) = inner.shape else {
            return Err(self.invalid("its representation is not a number of up to 64 bits"));
        };
        // FOMs write 255 for a signed octet and -1 for an unsigned one.
        let range = *scalar.range(Number::Signed).start()..=*scalar.range(Number::Unsigned).end();
        let bits = |value: &i128| match scalar.number {
            Number::Float => scalar.bits(&(*value as f64).into()).ok(),
            _ => range.contains(value).then(|| scalar.truncate(*value)),
        };
        let (mut enumerators, mut by_name, mut by_bits) = (Vec::new(), HashMap::default(), HashMap::default());
        for (position, Enumerator { name, values }) in list.iter().enumerate() {
            let all_bits = values.iter().map(bits).collect::<Option<Vec<_>>>().unwrap_or_default();
            let Some(&first) = all_bits.first() else {
                return Err(self.invalid(format!("{name} needs a value that fits in {} bits", 8 * scalar.bytes)));
            };
            enumerators.push((name.clone(), first));
            by_name.insert(name.clone(), position);
            for bits in all_bits {
                by_bits.entry(bits).or_insert(position);
            }
        }
        let enumeration =
            Enumeration { scalar, is_boolean, enumerators, by_name, by_bits, by_folded_name: Default::default() };
        Ok(layout(inner.alignment, Shape::Enumerated(enumeration), []))
    }

    fn array(&self, element: Arc<Layout>, extent: Extent, encoding: ArrayEncoding) -> Compiled {
        let alignment = match (encoding, &element.shape) {
            _ if extent.min > extent.max => return Err(self.invalid(format!("its cardinality, {extent}, is empty"))),
            (ArrayEncoding::Fixed, _) if extent.min != extent.max => {
                return Err(self.invalid(format!("a fixed array cannot have {extent} elements")));
            }
            (ArrayEncoding::PaddingTo32, _) => return Ok(layout(1, Shape::Padding(4), [])),
            (ArrayEncoding::PaddingTo64, _) => return Ok(layout(1, Shape::Padding(8), [])),
            (
                ArrayEncoding::NullTerminated,
                Shape::Array(_) | Shape::Record(_) | Shape::Variant(_) | Shape::Padding(_),
            ) => {
                return Err(self.invalid("the elements of a null-terminated array must be numbers or characters"));
            }
            (ArrayEncoding::Variable, _) => Scalar::COUNT.bytes,
            _ => 1,
        };
        Ok(layout(alignment, Shape::Array(Array { element: element.clone(), extent, encoding }), [element]))
    }

    fn member(&mut self, field: &'a Field) -> Result<Member, MergeError> {
        Ok(Member { name: field.name.clone(), layout: self.named(&field.data_type)?, counted_by: None })
    }

    fn record(&mut self, name: &str, fields: &'a [Field]) -> Compiled {
        let (mut members, mut names) = (Vec::new(), HashSet::default());
        for field in fields {
            let counter = COUNTERS.iter().find(|(record, array, _)| *record == name && *array == field.name);
            let counted_by = counter.map(|&(.., counter)| counter).filter(|counter| names.contains(counter.field));
            members.push(Member { counted_by, ..self.member(field)? });
            if !names.insert(field.name.as_str()) {
                return Err(self.invalid(format!("it has two fields named {}", field.name)));
            }
        }
        let parts: Vec<_> = members.iter().map(|member| member.layout.clone()).collect();
        Ok(layout(1, Shape::Record(members), parts))
    }

    fn variant(&mut self, discriminant: &'a Field, list: &'a [Alternative], encoding: VariantEncoding) -> Compiled {
        let discriminant_layout = self.named(&discriminant.data_type)?;
        let Shape::Enumerated(enumeration) = &discriminant_layout.shape else {
            return Err(self.invalid(format!("its discriminant's type, {}, is not enumerated", discriminant.data_type)));
        };
        let (mut alternatives, mut selections, mut other) = (Vec::new(), Vec::new(), None);
        for (index, alternative) in list.iter().enumerate() {
            let mut member = alternative.field.as_ref().map(|field| self.member(field)).transpose()?;
            // The two share a JSON object.
            if let Some(member) = member.as_mut().filter(|member| member.name == discriminant.name) {
                member.name += "Value";
            }
            alternatives.push(member);
            for selector in &alternative.enumerators {
                if selector == "HLAother" {
                    other = Some(index);
                    continue;
                }
                let (first, last) = split_range(selector).unwrap_or((selector, selector));
                match (enumeration.by_name.get(first), enumeration.by_name.get(last)) {
                    (Some(&first), Some(&last)) if first <= last => selections.push((first..=last, index)),
                    _ => {
                        let (selector, of) = (excerpt(selector), &discriminant.data_type);
                        return Err(self.invalid(format!("{selector} is not an enumerator or a range of {of}")));
                    }
                }
            }
        }
        selections.sort_by_key(|(range, _)| *range.start());
        selections.dedup();
        if let Some([_, (range, _)]) = selections.array_windows().find(|[(a, _), (b, _)]| a.end() >= b.start()) {
            return Err(self.invalid(format!("{} selects two alternatives", enumeration.enumerators[*range.start()].0)));
        }

        let mut parts: Vec<_> = alternatives.iter().flatten().map(|member| member.layout.clone()).collect();
        let widest = parts.iter().map(|part| part.alignment).max().unwrap_or(1);
        let (alignment, alternative_alignment) = match encoding {
            VariantEncoding::Plain => (1, widest),
            VariantEncoding::Extended => (Scalar::COUNT.bytes, widest),
            VariantEncoding::Extendable if widest <= 8 => (8, 8),
            VariantEncoding::Extendable => return Err(self.invalid("an alternative is aligned to more than 8 bytes")),
        };
        parts.push(discriminant_layout.clone());
        let (discriminant, enumeration) = (discriminant.name.clone(), discriminant_layout);
        let variant =
            Variant { discriminant, enumeration, encoding, alternative_alignment, alternatives, selections, other };
        Ok(layout(alignment, Shape::Variant(variant), parts))
    }
}

/// A layout that is aligned to its widest part. If we cannot tell where one part ends, the whole stays bytes.
fn layout(alignment: usize, shape: Shape, parts: impl IntoIterator<Item = Arc<Layout>>) -> Arc<Layout> {
    let mut whole = Layout { alignment, depth: 1, shape };
    for part in parts {
        if matches!(part.shape, Shape::Opaque) {
            return part;
        }
        whole.alignment = whole.alignment.max(part.alignment);
        whole.depth = whole.depth.max(part.depth + 1);
    }
    Arc::new(whole)
}

/// `None` if the scalar is not the size that the packing needs.
fn unit(scalar: Scalar, packing: Packing) -> Option<Arc<Layout>> {
    let bytes = if packing == Packing::Utf16 { 2 } else { 1 };
    (scalar.bytes == bytes)
        .then(|| layout(bytes, Shape::Unit(Scalar { number: Number::Unsigned, ..scalar }, packing), []))
}
