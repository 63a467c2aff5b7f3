//! Loading and merging FOMs. The steps are modules, as XML or as the JSON that nodes announce, and values to decode.

use std::sync::LazyLock;

use simfed_federation::schema::{Module, Schema};

use crate::{check_message, steps, values};

pub const DEPOT: &str = include_str!("linked/depot.xml");
const FLEET: &str = include_str!("linked/fleet.xml");

/// It is a small part of the built-in schema, and so much faster to merge into.
static PREDEFINED: LazyLock<Schema> = LazyLock::new(Schema::predefined);

pub fn seeds() -> Vec<Vec<u8>> {
    let value = vec![0, 0, 0, 1, 0, 0, 0, 0];
    let mut seeds = Vec::new();
    for xml in [DEPOT, FLEET, include_str!("carts.xml")] {
        // These two types are not among the predefined.
        let xml = xml.replace("RTIobjectId", "HLAunicodeString").replace("HLAcount", "HLAinteger32BE");
        let short: String = xml.lines().map(str::trim).collect();
        let json = serde_json::to_vec(&Module::from_xml(xml.as_bytes()).unwrap()).unwrap();
        seeds.push(short.encode_utf16().flat_map(u16::to_le_bytes).collect());
        seeds.push(steps::join(&[short.clone().into(), json.clone()]));
        seeds.extend([short.into(), json].map(|module| steps::join(&[module, value.clone()])));
    }
    seeds
}

pub fn check(input: &[u8]) -> usize {
    let (mut schema, mut merged) = (PREDEFINED.clone(), 0);
    for step in steps::split(input).take(4) {
        let module = match step {
            [b'{', ..] => serde_json::from_slice(step).ok(),
            _ => Module::from_xml_with_options(step).inspect_err(check_message).ok().map(|(module, _)| module),
        };
        match module {
            Some(module) => merged += usize::from(merge(&mut schema, module)),
            None if merged > 0 => check_values(&schema, step),
            None => {}
        }
    }
    if merged > 0 {
        check_forms(&schema);
    }
    merged
}

fn merge(schema: &mut Schema, module: Module) -> bool {
    let before = schema.clone();
    if let Err(error) = schema.merge(module.clone()) {
        check_message(&error);
        assert!(schema.definitions() == before.definitions());
        return false;
    }
    assert!(before.classes().all(|class| schema.class(class.id).is_some()), "a class has gone");
    let afresh = Schema::from_modules([before.definitions().clone(), module.clone()]).unwrap();
    assert_eq!(afresh.definitions(), schema.definitions());
    let mut twice = schema.clone();
    twice.merge(module).expect("a module contradicts itself");
    assert_eq!(twice.definitions(), schema.definitions());
    true
}

fn check_values(schema: &Schema, bytes: &[u8]) {
    let own = schema.classes().flat_map(|class| class.attributes().filter(|it| it.class == class.id));
    for attribute in own.take(24) {
        values::check_value(schema, attribute, bytes);
        if let Ok(plainest) = schema.default_value(attribute).inspect_err(check_message) {
            values::check_value(schema, attribute, &plainest);
        }
    }
}

/// Late joiners get the schema as JSON, and HLA federates as XML.
fn check_forms(schema: &Schema) {
    let json = serde_json::to_string(schema.definitions()).unwrap();
    assert_eq!(&serde_json::from_str::<Module>(&json).expect(&json), schema.definitions());
    let _ = Module::from_xml(schema.definitions().to_xml().as_bytes()).inspect_err(check_message);
}
