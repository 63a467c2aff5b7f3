//! Writes a module as the XML of IEEE 1516.2.

use std::fmt::{Display, Write};

use foldhash::HashMap;
use quick_xml::escape::escape;

use super::{CLASS_TREES, TYPE_TABLES, VARIANT_ENCODINGS};
use crate::schema::{
    ArrayEncoding, ClassDefinition, ClassKind, DataType, Delivery, Extent, Field, Module, Number, Order,
    Transportation, TypeKind,
};

/// The classes by the full name of their parent, which for a root is empty.
type Children<'a> = HashMap<&'a str, Vec<&'a ClassDefinition>>;

impl Module {
    /// The XML of merged definitions, in the format of 2010 unless they need that of 2025.
    pub fn to_xml(&self) -> String {
        let is_2025 = self.data_types.iter().any(|it| matches!(it.kind, TypeKind::Reference { .. }))
            || self.classes.iter().any(|it| {
                let is_placed = it.name.starts_with(ClassKind::Object.root()) && !it.delivery.dimensions.is_empty();
                is_placed || !it.directed_interactions.is_empty()
            });
        let edition = if is_2025 { 2025 } else { 2010 };
        let mut out = Writer(format!("<objectModel xmlns=\"http://standards.ieee.org/IEEE1516-{edition}\">"));
        out.nest("modelIdentification", |out| out.cell("name", &self.name));
        let mut children = Children::default();
        for class in &self.classes {
            children.entry(class.name.rsplit_once('.').map_or("", |it| it.0)).or_default().push(class);
        }
        for ([tree, tag, member], kind) in CLASS_TREES.into_iter().zip([ClassKind::Object, ClassKind::Interaction]) {
            let roots = children.get("").into_iter().flatten().filter(|it| it.name == kind.root());
            out.rows(tree, tag, roots, |out, root| out.class(root, &children, tag, member));
        }
        out.rows("dimensions", "dimension", &self.dimensions, |out, dimension| {
            out.cell("name", &dimension.name);
            out.cells("upperBound", dimension.upper_bound);
        });
        out.nest("time", |out| {
            let names = if is_2025 { ["logicalTime", "logicalTimeInterval"] } else { ["timeStamp", "lookahead"] };
            for (name, data_type) in names.into_iter().zip([&self.time_type, &self.interval_type]) {
                data_type.iter().for_each(|it| out.nest(name, |out| out.cell("dataType", it)));
            }
        });
        out.nest("dataTypes", |out| {
            for (index, (table, row, _)) in TYPE_TABLES.into_iter().enumerate() {
                let types = self.data_types.iter().filter(|it| table_of(&it.kind) == index);
                out.rows(table, row, types, Writer::data_type);
            }
        });
        out.0 + "</objectModel>"
    }
}

/// An index into [`TYPE_TABLES`]. Of a custom encoding only the name is known, so it is a record with no fields.
fn table_of(kind: &TypeKind) -> usize {
    match kind {
        TypeKind::Basic { .. } => 0,
        TypeKind::Simple { .. } => 1,
        TypeKind::Reference { .. } => 2,
        TypeKind::Enumerated { .. } => 3,
        TypeKind::Array { .. } => 4,
        TypeKind::FixedRecord { .. } | TypeKind::Custom { .. } => 5,
        TypeKind::VariantRecord { .. } => 6,
    }
}

fn names_of<'a, T: PartialEq>(table: &'a [(&'a str, T)], value: &'a T) -> impl Iterator<Item = &'a str> {
    table.iter().filter(move |it| it.1 == *value).map(|it| it.0)
}

fn extent(extent: &Extent) -> String {
    match *extent {
        Extent::DYNAMIC => "Dynamic".into(),
        Extent { min, max } if min == max => min.to_string(),
        Extent { min, max } => format!("[{min}..{max}]"),
    }
}

struct Writer(String);

impl Writer {
    fn nest(&mut self, tag: &str, content: impl FnOnce(&mut Self)) {
        _ = write!(self.0, "<{tag}>");
        content(self);
        _ = write!(self.0, "</{tag}>");
    }

    fn cell(&mut self, tag: &str, text: impl Display) {
        self.nest(tag, |out| out.0.push_str(&escape(text.to_string())));
    }

    fn cells(&mut self, tag: &str, texts: impl IntoIterator<Item: Display>) {
        texts.into_iter().for_each(|text| self.cell(tag, text));
    }

    /// A table, unless it would be empty.
    fn rows<T>(&mut self, table: &str, row: &str, items: impl IntoIterator<Item = T>, fill: impl Fn(&mut Self, T)) {
        let mut items = items.into_iter().peekable();
        if items.peek().is_some() {
            self.nest(table, |out| items.for_each(|item| out.nest(row, |out| fill(out, item))));
        }
    }

    fn class(&mut self, class: &ClassDefinition, children: &Children<'_>, tag: &str, member: &str) {
        self.cells("name", class.name.rsplit('.').next());
        class.directed_interactions.iter().for_each(|it| self.nest("directedInteraction", |out| out.cell("name", it)));
        self.delivery(&class.delivery);
        for attribute in &class.attributes {
            self.nest(member, |out| {
                out.cell("name", &attribute.name);
                out.cell("dataType", &attribute.data_type);
                out.delivery(&attribute.delivery);
            });
        }
        for child in children.get(&*class.name).into_iter().flatten() {
            self.nest(tag, |out| out.class(child, children, tag, member));
        }
    }

    fn delivery(&mut self, Delivery { transportation, order, dimensions }: &Delivery) {
        self.rows("dimensions", "dimension", dimensions, |out, name| out.0.push_str(&escape(name)));
        let reliable = |it| if it == Transportation::Reliable { "HLAreliable" } else { "HLAbestEffort" };
        self.cells("transportation", transportation.map(reliable));
        self.cells("order", order.map(|it| if it == Order::Receive { "Receive" } else { "TimeStamp" }));
    }

    fn field(&mut self, name: &str, field: &Field) {
        self.cell(name, &field.name);
        self.cell("dataType", &field.data_type);
    }

    fn data_type(&mut self, DataType { name, kind }: &DataType) {
        self.cell("name", name);
        match kind {
            TypeKind::Basic { bits, little_endian, number } => {
                let meanings = [("unsigned", Number::Unsigned), ("signed", Number::Signed), ("float", Number::Float)];
                self.cell("size", bits);
                self.cells("interpretation", names_of(&meanings, number));
                self.cell("endian", if *little_endian { "Little" } else { "Big" });
            }
            TypeKind::Simple { representation } => self.cell("representation", representation),
            TypeKind::Reference { representation, class, attribute } => {
                self.cell("representation", representation);
                self.cell("referenceClass", class);
                self.cells("referencedAttribute", attribute);
            }
            TypeKind::Enumerated { representation, enumerators } => {
                self.cell("representation", representation);
                for enumerator in enumerators {
                    self.nest("enumerator", |out| {
                        out.cell("name", &enumerator.name);
                        out.cells("value", &enumerator.values);
                    });
                }
            }
            TypeKind::Array { element, cardinality, encoding } => {
                self.cell("dataType", element);
                self.cell("cardinality", cardinality.iter().map(extent).collect::<Vec<_>>().join(","));
                self.cells("encoding", names_of(&ArrayEncoding::NAMES, encoding));
            }
            TypeKind::FixedRecord { fields } => {
                self.cell("encoding", "HLAfixedRecord");
                fields.iter().for_each(|field| self.nest("field", |out| out.field("name", field)));
            }
            TypeKind::VariantRecord { discriminant, alternatives, encoding } => {
                self.field("discriminant", discriminant);
                for alternative in alternatives {
                    self.nest("alternative", |out| {
                        out.cell("enumerator", alternative.enumerators.join(","));
                        alternative.field.iter().for_each(|field| out.field("name", field));
                    });
                }
                self.cells("encoding", names_of(&VARIANT_ENCODINGS, encoding));
            }
            TypeKind::Custom { encoding } => self.cell("encoding", encoding),
        }
    }
}
