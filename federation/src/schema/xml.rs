//! Reads a FOM module from the XML of IEEE 1516.2-2010 or -2025.

mod tree;
mod writer;

use foldhash::HashMap;

use super::error::{XmlError, choices, excerpt};
use super::limits;
use super::module::{
    Alternative, ArrayEncoding, AttributeDefinition, ClassDefinition, DataType, Delivery, Dimension, Enumerator,
    Extent, Field, Module, NO_TYPE, Number, Order, RtiOptions, Transportation, TypeKind, VariantEncoding, look_up,
};
use tree::Element;

type Result<T> = std::result::Result<T, XmlError>;
type ReadType = fn(&Element) -> Result<TypeKind>;

/// Each table of data types, the element for one of its rows, and the reader of that.
const TYPE_TABLES: [(&str, &str, ReadType); 7] = [
    ("basicDataRepresentations", "basicData", basic),
    ("simpleDataTypes", "simpleData", |row| Ok(TypeKind::Simple { representation: text(row, "representation")? })),
    ("referenceDataTypes", "referenceDataType", reference),
    ("enumeratedDataTypes", "enumeratedData", enumerated),
    ("arrayDataTypes", "arrayData", array),
    ("fixedRecordDataTypes", "fixedRecordData", fixed_record),
    ("variantRecordDataTypes", "variantRecordData", variant_record),
];
/// Each tree of classes, the element for a class, and the element for its members.
const CLASS_TREES: [[&str; 3]; 2] =
    [["objects", "objectClass", "attribute"], ["interactions", "interactionClass", "parameter"]];
const VARIANT_ENCODINGS: [(&str, VariantEncoding); 3] = [
    ("HLAvariantRecord", VariantEncoding::Plain),
    ("HLAextendableVariantRecord", VariantEncoding::Extendable),
    ("RPRextendedVariantRecord", VariantEncoding::Extended),
];

impl Module {
    /// Reads a module in the encoding that its byte-order mark or declaration gives. No entity is expanded and nothing
    /// is fetched. The names that it uses are looked up only when it is merged.
    pub fn from_xml(bytes: &[u8]) -> Result<Self> {
        Self::from_root(&tree::parse(bytes)?)
    }

    /// The same, with what the module says to an RTI, which is no part of a schema.
    pub fn from_xml_with_options(bytes: &[u8]) -> Result<(Self, RtiOptions)> {
        let root = tree::parse(bytes)?;
        let switches = root.all("switches").flat_map(Element::children);
        let rates = root.within("updateRates", "updateRate").map(|row| {
            let cell = row.required("rate")?;
            let hertz = cell.text().parse().ok().filter(|hertz: &f64| hertz.is_finite() && *hertz >= 0.0);
            let fault = || cell.error(format!("<rate> is \"{}\", not a number of hertz", excerpt(cell.text())));
            Ok((text(row, "name")?, hertz.ok_or_else(fault)?))
        });
        let range = |row| Some((optional_text(row, "name")?, default_range(row.stated("value")?.text())?));
        let options = RtiOptions {
            default_ranges: root.within("dimensions", "dimension").filter_map(range).collect(),
            switches: switches.map(|switch| (switch.name.to_string(), switch.text().to_owned())).collect(),
            update_rates: rates.collect::<Result<_>>()?,
        };
        Ok((Self::from_root(&root)?, options))
    }

    fn from_root(root: &Element) -> Result<Self> {
        if &*root.name != "objectModel" {
            return Err(root.error(format!("the root element is <{}>, not <objectModel>", excerpt(&root.name))));
        }
        let mut reader = ClassReader { transportations: transportations(root)?, classes: Vec::new() };
        for [tree, class, member] in CLASS_TREES {
            root.all(tree).try_for_each(|tree| tree.allow_only(&[class]))?;
            root.within(tree, class).try_for_each(|top| reader.class(top, "", member))?;
        }
        let dimensions = root.within("dimensions", "dimension").map(|row| {
            Ok(Dimension { name: text(row, "name")?, upper_bound: row.stated("upperBound").map(integer).transpose()? })
        });
        // The first of each pair is the name of 2010, the second that of 2025.
        let time_type = |names: [&str; 2]| {
            names.iter().find_map(|name| root.within("time", name).find_map(|row| optional_text(row, "dataType")))
        };
        Ok(Self {
            name: root.all("modelIdentification").find_map(|about| optional_text(about, "name")).unwrap_or_default(),
            classes: reader.classes,
            data_types: data_types(root)?,
            dimensions: dimensions.collect::<Result<_>>()?,
            time_type: time_type(["timeStamp", "logicalTime"]),
            interval_type: time_type(["lookahead", "logicalTimeInterval"]),
        })
    }
}

/// Reads `7`, `[0..10)` or `[0..9]`. `Excluded` is no range, nor is prose.
fn default_range(text: &str) -> Option<std::ops::Range<u32>> {
    let inner = text.trim_matches(['[', ']', ')']);
    let (lower, upper) = inner.split_once("..").unwrap_or((inner, inner));
    let (lower, upper): (u32, u32) = (lower.trim().parse().ok()?, upper.trim().parse().ok()?);
    let is_half_open = inner.contains("..") && text.ends_with(')');
    Some(lower..upper.saturating_add((!is_half_open).into())).filter(|range| !range.is_empty())
}

/// What each transportation that the module may name comes to, by its name in lower case.
fn transportations(root: &Element) -> Result<HashMap<String, Transportation>> {
    let mut known = HashMap::from_iter([("hlabesteffort".to_owned(), Transportation::BestEffort)]);
    for row in root.within("transportations", "transportation") {
        if let Some(reliable) = row.stated("reliable") {
            let kind = keyword(reliable, &[("Yes", Transportation::Reliable), ("No", Transportation::BestEffort)])?;
            known.insert(text(row, "name")?.to_ascii_lowercase(), kind);
        }
    }
    Ok(known)
}

struct ClassReader {
    transportations: HashMap<String, Transportation>,
    classes: Vec<ClassDefinition>,
}

impl ClassReader {
    fn class(&mut self, element: &Element, prefix: &str, member: &str) -> Result<()> {
        let tag = &*element.name;
        let common = ["name", "sharing", "dimensions", "transportation", "order", "semantics", "directedInteraction"];
        element.allow_only(&[&[tag, member][..], &common].concat())?;
        let leaf = element.required("name")?;
        if leaf.text().contains('.') {
            return Err(leaf.error(format!("a class's own name cannot have a dot: {}", excerpt(leaf.text()))));
        }
        // Checked here as well as in the merge, because every subclass repeats the name.
        let name = format!("{prefix}{}", leaf.text());
        if name.len() > limits::CLASS_NAME_BYTES {
            return Err(leaf.error(format!("a class's full name has at most {} bytes", limits::CLASS_NAME_BYTES)));
        }
        if self.classes.len() == limits::CLASSES {
            return Err(element.error(format!("a schema holds at most {} classes", limits::CLASSES)));
        }
        let attributes = element.all(member).map(|row| {
            let data_type = optional_text(row, "dataType").unwrap_or(NO_TYPE.into());
            Ok(AttributeDefinition { name: text(row, "name")?, data_type, delivery: self.delivery(row)? })
        });
        let prefix = format!("{name}.");
        self.classes.push(ClassDefinition {
            name,
            attributes: attributes.collect::<Result<_>>()?,
            delivery: self.delivery(element)?,
            directed_interactions: element
                .all("directedInteraction")
                .map(|row| text(row, "name"))
                .collect::<Result<_>>()?,
        });
        element.all(tag).try_for_each(|child| self.class(child, &prefix, member))
    }

    fn delivery(&self, row: &Element) -> Result<Delivery> {
        // Another module may define the transportation. Reliable is never wrong.
        let transportation = |name: &Element| self.transportations.get(&name.text().to_ascii_lowercase()).copied();
        let order = |order| keyword(order, &[("Receive", Order::Receive), ("TimeStamp", Order::Timestamp)]);
        let dimensions = row.within("dimensions", "dimension").map(Element::text);
        Ok(Delivery {
            transportation: row.stated("transportation").map(|name| transportation(name).unwrap_or_default()),
            order: row.stated("order").map(order).transpose()?,
            dimensions: dimensions.filter(|name| !matches!(*name, "" | "NA")).map(Into::into).collect(),
        })
    }
}

fn data_types(root: &Element) -> Result<Vec<DataType>> {
    let mut types = Vec::new();
    for tables in root.all("dataTypes") {
        tables.allow_only(&TYPE_TABLES.map(|(table, ..)| table))?;
        for (table, row, read) in TYPE_TABLES {
            tables.all(table).try_for_each(|table| table.allow_only(&[row]))?;
            for row in tables.within(table, row) {
                types.push(DataType { name: text(row, "name")?, kind: read(row)? });
            }
        }
    }
    Ok(types)
}

fn basic(row: &Element) -> Result<TypeKind> {
    // The standard leaves the meaning of the bits to prose, so the first cell that gives a hint decides.
    const HINTS: [(&str, Number); 8] = [
        ("float", Number::Float),
        ("unsigned", Number::Unsigned),
        ("uint", Number::Unsigned),
        ("[0", Number::Unsigned),
        ("signed", Number::Signed),
        ("complement", Number::Signed),
        ("[-", Number::Signed),
        ("754", Number::Float),
    ];
    let cells =
        ["name", "interpretation", "encoding"].map(|cell| optional_text(row, cell).unwrap_or_default().to_lowercase());
    let hinted = cells.iter().find_map(|cell| HINTS.iter().find(|(hint, _)| cell.contains(hint)));
    let unhinted = if cells[0].contains("integer") { Number::Signed } else { Number::Unsigned };
    let little_endian = row.stated("endian").map(|endian| keyword(endian, &[("Big", false), ("Little", true)]));
    Ok(TypeKind::Basic {
        bits: integer(row.required("size")?)?,
        little_endian: little_endian.transpose()?.unwrap_or(false),
        number: hinted.map_or(unhinted, |&(_, number)| number),
    })
}

fn reference(row: &Element) -> Result<TypeKind> {
    Ok(TypeKind::Reference {
        representation: text(row, "representation")?,
        class: text(row, "referenceClass")?,
        attribute: optional_text(row, "referencedAttribute"),
    })
}

fn enumerated(row: &Element) -> Result<TypeKind> {
    row.allow_only(&["name", "representation", "semantics", "enumerator"])?;
    let enumerators = row.all("enumerator").map(|enumerator| {
        enumerator.required("value")?;
        let values =
            enumerator.all("value").flat_map(|cell| cell.text().split(',').map(|value| parse_integer(cell, value)));
        Ok(Enumerator { name: text(enumerator, "name")?, values: values.collect::<Result<_>>()? })
    });
    Ok(TypeKind::Enumerated {
        representation: text(row, "representation")?,
        enumerators: enumerators.collect::<Result<_>>()?,
    })
}

fn array(row: &Element) -> Result<TypeKind> {
    let cell = row.required("cardinality")?;
    let extents = cell.text().split(',').map(|extent| extent.parse::<Extent>().map_err(|cause| cell.error(cause)));
    let (element, cardinality) = (text(row, "dataType")?, extents.collect::<Result<Vec<_>>>()?);
    let is_fixed = cardinality.iter().all(|extent| extent.min == extent.max);
    let usual = if is_fixed { ArrayEncoding::Fixed } else { ArrayEncoding::Variable };
    Ok(encoded(row, &ArrayEncoding::NAMES, usual, |encoding| TypeKind::Array { element, cardinality, encoding }))
}

fn fixed_record(row: &Element) -> Result<TypeKind> {
    row.allow_only(&["name", "encoding", "semantics", "field"])?;
    let fields = row.all("field").map(|row| field(row, "name")).collect::<Result<_>>()?;
    Ok(encoded(row, &[("HLAfixedRecord", ())], (), |()| TypeKind::FixedRecord { fields }))
}

fn variant_record(row: &Element) -> Result<TypeKind> {
    row.allow_only(&["name", "discriminant", "dataType", "alternative", "encoding", "semantics"])?;
    let alternatives = row.all("alternative").map(|row| {
        row.required("enumerator")?;
        let enumerators = row.all("enumerator").flat_map(|cell| cell.text().split(','));
        Ok(Alternative {
            enumerators: enumerators.map(|enumerator| enumerator.trim().into()).collect(),
            field: row.stated("dataType").map(|_| field(row, "name")).transpose()?,
        })
    });
    let (discriminant, alternatives) = (field(row, "discriminant")?, alternatives.collect::<Result<_>>()?);
    let variant = |encoding| TypeKind::VariantRecord { discriminant, alternatives, encoding };
    Ok(encoded(row, &VARIANT_ENCODINGS, VariantEncoding::Plain, variant))
}

/// The type in the encoding that the row states, or in the usual one if it states none.
fn encoded<T: Copy>(row: &Element, known: &[(&str, T)], usual: T, build: impl FnOnce(T) -> TypeKind) -> TypeKind {
    match optional_text(row, "encoding") {
        Some(encoding) => look_up(known, &encoding).map_or(TypeKind::Custom { encoding }, build),
        None => build(usual),
    }
}

fn field(row: &Element, name: &str) -> Result<Field> {
    Ok(Field { name: text(row, name)?, data_type: text(row, "dataType")? })
}

fn text(row: &Element, name: &str) -> Result<String> {
    Ok(row.required(name)?.text().into())
}

fn optional_text(row: &Element, name: &str) -> Option<String> {
    Some(row.stated(name)?.text().into())
}

fn keyword<T: Copy>(cell: &Element, known: &[(&str, T)]) -> Result<T> {
    look_up(known, cell.text()).ok_or_else(|| {
        let valid = choices(known.iter().map(|&(name, _)| name));
        cell.error(format!("<{}> is \"{}\", not one of {valid}", cell.name, excerpt(cell.text())))
    })
}

fn integer<T: TryFrom<i128>>(cell: &Element) -> Result<T> {
    parse_integer(cell, cell.text())
}

fn parse_integer<T: TryFrom<i128>>(cell: &Element, text: &str) -> Result<T> {
    let text = text.trim();
    let (digits, radix) = text.strip_prefix("0x").or(text.strip_prefix("0X")).map_or((text, 10), |digits| (digits, 16));
    let integer = i128::from_str_radix(digits, radix).ok().and_then(|integer| integer.try_into().ok());
    integer.ok_or_else(|| cell.error(format!("<{}> is \"{}\", not an integer that fits", cell.name, excerpt(text))))
}
