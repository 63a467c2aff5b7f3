//! Reads the built-in vocabulary. The top of `builtin.txt` describes its form.

use super::module::{
    Alternative, ArrayEncoding, AttributeDefinition, ClassDefinition, DataType, Delivery, Enumerator, Field, Module,
    Number, Order, Transportation, TypeKind, VariantEncoding, look_up,
};

const NUMBERS: [(&str, Number); 3] =
    [("unsigned", Number::Unsigned), ("signed", Number::Signed), ("float", Number::Float)];

pub(super) fn module() -> Module {
    let mut statements: Vec<Vec<&str>> = Vec::new();
    for line in concat!(include_str!("builtin.txt"), include_str!("../vocabulary/classes.txt"))
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        match statements.last_mut() {
            Some(words) if line.starts_with(' ') => words.extend(line.split_ascii_whitespace()),
            _ => statements.push(line.split_ascii_whitespace().collect()),
        }
    }
    let mut module = Module { name: "built-in vocabulary".into(), ..Default::default() };
    for words in statements {
        add(&mut module, &words).unwrap_or_else(|| panic!("builtin.txt has a malformed statement: {words:?}"));
    }
    module
}

fn add(module: &mut Module, words: &[&str]) -> Option<()> {
    let mut define = |name: &str, kind| module.data_types.push(DataType { name: name.into(), kind });
    match *words {
        ["basic", number, bits, ref names @ ..] => {
            let (bits, number) = (bits.parse().ok()?, look_up(&NUMBERS, number)?);
            for name in names {
                define(name, TypeKind::Basic { bits, little_endian: name.ends_with("LE"), number });
            }
        }
        ["simple", representation, ref names @ ..] => {
            names.iter().for_each(|name| define(name, TypeKind::Simple { representation: representation.into() }));
        }
        ["enum", name, representation, ref list @ ..] => {
            define(
                name,
                TypeKind::Enumerated { representation: representation.into(), enumerators: enumerators(list)? },
            );
        }
        ["array", name, element, extent, encoding] => {
            let (cardinality, encoding) = (vec![extent.parse().ok()?], look_up(&ArrayEncoding::NAMES, encoding)?);
            define(name, TypeKind::Array { element: element.into(), cardinality, encoding });
        }
        ["record", name, ref list @ ..] => define(name, TypeKind::FixedRecord { fields: fields(list)? }),
        ["variant", name, discriminant, ref list @ ..] => {
            let alternatives = list.iter().map(|word| {
                let (enumerator, rest) = word.split_once('>')?;
                Some(Alternative { enumerators: vec![enumerator.into()], field: Some(field(rest)?) })
            });
            let (discriminant, alternatives) = (field(discriminant)?, alternatives.collect::<Option<_>>()?);
            define(name, TypeKind::VariantRecord { discriminant, alternatives, encoding: VariantEncoding::Plain });
        }
        ["root", name, ref list @ ..] => {
            module.classes.push(class(name.into(), fields(list)?, Transportation::Reliable, Order::Timestamp));
        }
        [word @ ("class" | "reliable"), parent, name, ref list @ ..] => {
            let transportation = if word == "class" { Transportation::BestEffort } else { Transportation::Reliable };
            let parent = module.classes.iter().find(|class| class.name.rsplit('.').next() == Some(parent))?;
            let name = format!("{}.{name}", parent.name);
            module.classes.push(class(name, fields(list)?, transportation, Order::Receive));
        }
        _ => return None,
    }
    Some(())
}

fn class(name: String, fields: Vec<Field>, transportation: Transportation, order: Order) -> ClassDefinition {
    let stated = Delivery { transportation: Some(transportation), order: Some(order), dimensions: Vec::new() };
    let (of_attributes, delivery) =
        if name.starts_with("HLAobjectRoot") { (stated, Delivery::default()) } else { (Delivery::default(), stated) };
    let attribute =
        |Field { name, data_type }| AttributeDefinition { name, data_type, delivery: of_attributes.clone() };
    ClassDefinition { name, attributes: fields.into_iter().map(attribute).collect(), delivery, ..Default::default() }
}

fn field(word: &str) -> Option<Field> {
    word.split_once(':').map(|(name, data_type)| Field { name: name.into(), data_type: data_type.into() })
}

fn fields(words: &[&str]) -> Option<Vec<Field>> {
    words.iter().map(|word| field(word)).collect()
}

fn enumerators(words: &[&str]) -> Option<Vec<Enumerator>> {
    let mut value = -1;
    let enumerator = |word: &&str| {
        let (name, stated) = word.split_once('=').unwrap_or((word, ""));
        value = if stated.is_empty() { value + 1 } else { stated.parse().ok()? };
        Some(Enumerator { name: name.into(), values: vec![value] })
    };
    words.iter().map(enumerator).collect()
}
