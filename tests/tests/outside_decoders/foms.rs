//! Our names, encodings and mapping against the published FOMs and real traffic.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};
use simfed_captures::Reader;
use simfed_federation::rpr::{self, Directory, Key, Kind, class};
use simfed_federation::schema::{Attribute, Module, Schema, TypeKind};
use simfed_pdus::dis::{EntityStateView, frames};

/// A world in which every entity exists, and has its id for a name.
pub struct Everyone;

impl Directory for Everyone {
    fn exercise(&self) -> u8 {
        1
    }

    fn name(&self, key: Key) -> Option<String> {
        (key.kind == Kind::Entity).then(|| key.host.to_string())
    }

    fn key(&self, name: &str) -> Option<Key> {
        name.parse().ok().map(Key::entity)
    }

    fn transmitter(&self, _: u64) -> Option<Key> {
        None
    }
}

pub fn files(folder: &str) -> Vec<PathBuf> {
    let folder = simfed_tests::corpus(folder);
    let mut files: Vec<_> = fs::read_dir(folder).expect("the corpus").map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files
}

/// An attribute of a data type that the schema has.
fn of_type(schema: &Schema, data_type: &str) -> Attribute {
    let spatial = schema.object_class("BaseEntity").unwrap().attribute("Spatial").unwrap();
    Attribute { data_type: data_type.into(), ..spatial.clone() }
}

fn modules(folder: &str) -> Vec<Module> {
    let load = |path: &PathBuf| Module::from_xml(&fs::read(path).unwrap()).unwrap_or_else(|e| panic!("{path:?}: {e}"));
    files(folder).iter().map(load).collect()
}

/// RPR FOM 2.0 with nothing of ours.
pub fn real_rpr() -> Schema {
    Schema::from_modules(modules("foms/rpr2")).unwrap()
}

#[test]
#[ignore = "needs the corpus"]
fn the_built_in_vocabulary_is_rprs() {
    let (ours, real) = (Schema::builtin(), real_rpr());
    use simfed_federation::vocabulary::class::{EVENT, MODEL, NODE, PERSISTENT, RESOURCE, RIGHTS};
    let not_rprs = [class::DIS_PDU, NODE, MODEL, PERSISTENT, RIGHTS, EVENT, RESOURCE];
    for class in ours.classes().filter(|class| !not_rprs.iter().any(|&own| ours.is_a(class.id, own))) {
        let theirs = real.class(class.id).unwrap_or_else(|| panic!("{}", class.name));
        assert_eq!(
            (&class.name, class.transportation, class.order),
            (&theirs.name, theirs.transportation, theirs.order)
        );
        assert_eq!(class.attributes().collect::<Vec<_>>(), theirs.attributes().collect::<Vec<_>>());
    }
    // The unsigned integers came with IEEE 1516-2025, after the corpus's MIM.
    let is_rprs = |name: &str| !["DIS_PDUBytes", "HLAunsignedInteger", "Simfed"].iter().any(|it| name.starts_with(it));
    for data_type in ours.definitions().data_types.iter().filter(|data_type| is_rprs(&data_type.name)) {
        let mut theirs = real.definitions().data_types.iter().find(|t| t.name == data_type.name).unwrap().clone();
        if let TypeKind::Enumerated { enumerators, .. } = &mut theirs.kind
            && enumerators.len() > 100
        {
            enumerators.clear();
        }
        assert_eq!(data_type, &theirs);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_fom_merges_in_any_order_and_every_type_has_a_default_that_survives_json() {
    let mut modules = [modules("foms/rpr2"), modules("foms/netn")].concat();
    assert_eq!(modules.len(), 29);
    let mut outcomes = Vec::new();
    for seed in 0..3 {
        fastrand::Rng::with_seed(seed).shuffle(&mut modules);
        let mut schema = Schema::builtin();
        schema.merge_all(modules.clone()).unwrap();
        let once = schema.definitions().clone();
        schema.merge_all(modules.clone()).unwrap();
        assert_eq!(schema.definitions(), &once);
        assert!(once.data_types.iter().all(|data_type| !matches!(data_type.kind, TypeKind::Custom { .. })));

        let attributes = schema.classes().flat_map(|class| class.attributes().cloned());
        let mut defaults = std::collections::BTreeMap::new();
        for attribute in attributes.chain(once.data_types.iter().map(|data_type| of_type(&schema, &data_type.name))) {
            let default = schema.default_value(&attribute).unwrap();
            let text = schema.to_json(&attribute, &default).unwrap().to_string();
            assert_eq!(schema.from_json(&attribute, &serde_json::from_str(&text).unwrap()).unwrap(), default, "{text}");
            defaults.insert((attribute.name, attribute.data_type), default);
        }
        outcomes.push(defaults);
    }
    assert!(outcomes[0].len() > 1000 && outcomes.iter().all(|defaults| *defaults == outcomes[0]));
}

#[test]
#[ignore = "needs the corpus"]
fn a_lengthless_array_within_a_record_is_counted_by_its_sibling() {
    let schema = real_rpr();
    let silent = of_type(&schema, "SilentEntityStructLengthlessArray");
    let two = hex::decode("0005 0001 010100e101010300 00000018  0002 0000 010200e101030300".replace(' ', "")).unwrap();
    let mut value = schema.to_json(&silent, &two).unwrap();
    assert_eq!([&value[0]["EntityAppearance"], &value[1]["EntityAppearance"]], [&json!([24]), &json!([])]);
    assert_eq!(schema.from_json(&silent, &value).unwrap(), two);
    value[1]["NumberOfAppearanceRecords"] = json!(2);
    let refusal = schema.from_json(&silent, &value).unwrap_err().to_string();
    assert!(refusal.contains("[1].EntityAppearance: has 0 elements, but NumberOfAppearanceRecords"), "{refusal}");

    let antenna = hex::decode("00000001 3f800000 3f800000 3f800000 3f800000 01000000".replace(' ', "")).unwrap();
    let value = schema.to_json(&of_type(&schema, "SphericalHarmonicAntennaStruct"), &antenna).unwrap();
    assert_eq!(value["Coefficients"], json!([1.0, 1.0, 1.0, 1.0]));
}

fn check_entity(schema: &Schema, state: EntityStateView<'_>) {
    let class = schema.class(rpr::entity_class(state.entity_type())).unwrap();
    let values: Vec<_> =
        rpr::carried_attributes(state).map(|id| (id, rpr::read_attribute(state, id).unwrap())).collect();
    let value: Value = schema.from_attributes(class, values.clone()).unwrap();
    assert_eq!(schema.to_attributes(class, &value).unwrap(), values);

    let spatial = value["Spatial"].as_object().unwrap().values().nth(1).unwrap();
    assert_eq!(["X", "Y", "Z"].map(|axis| spatial["WorldLocation"][axis].as_f64().unwrap()), state.location());
    assert_eq!(value["EntityIdentifier"]["EntityNumber"], state.entity_id().entity);
    assert_eq!(value["EntityType"]["CountryCode"], state.entity_type().country);
    assert!(value["Marking"]["MarkingData"].as_str().unwrap().starts_with(&*state.marking().text()));

    let mut image = rpr::blank_entity_state();
    values.iter().for_each(|(id, value)| assert_eq!(rpr::write_attribute(&mut image, *id, value), Ok(true)));
    assert_eq!(rpr::changed_attributes(state, EntityStateView::new(&image).unwrap()).count(), 0);
}

#[test]
#[ignore = "needs the corpus"]
fn real_traffic_decodes_by_the_real_foms_types() {
    let schema = real_rpr();
    let (mut entities, mut interactions) = (0, 0);
    for path in files("captures") {
        let mut reader = Reader::open(path).unwrap();
        while let Some(datagram) = reader.next_datagram().unwrap() {
            for pdu in frames(datagram.payload).flatten() {
                if let Some(state) = pdu.entity_state() {
                    check_entity(&schema, state);
                    entities += 1;
                } else if pdu.event_location().is_some() {
                    let class = schema.class(rpr::pdu_class(pdu)).unwrap();
                    let values = rpr::read_parameters(pdu, &Everyone).unwrap();
                    let value: Value = schema.from_attributes(class, values.clone()).unwrap();
                    assert_eq!(value["FiringObjectIdentifier"], pdu.subject().unwrap().to_string());
                    assert_eq!(schema.to_attributes(class, &value).unwrap(), values);
                    interactions += 1;
                }
            }
        }
    }
    assert_eq!((entities, interactions), (929, 30));
}

#[test]
#[ignore = "needs the corpus"]
fn a_schema_that_is_written_as_xml_reads_back_the_same() {
    for folders in [&["foms/rpr2"][..], &["foms/rpr2", "foms/netn"]] {
        let mut schema = Schema::builtin();
        schema.merge_all(folders.iter().flat_map(|folder| modules(folder))).unwrap();
        let [written, read] =
            [schema.definitions(), &Module::from_xml(schema.definitions().to_xml().as_bytes()).unwrap()].map(
                |module| {
                    let mut module = module.clone();
                    module.classes.sort_by(|a, b| a.name.cmp(&b.name));
                    module.data_types.sort_by(|a, b| a.name.cmp(&b.name));
                    module
                },
            );
        written.classes.iter().zip(&read.classes).for_each(|(a, b)| assert_eq!(a, b));
        written.data_types.iter().zip(&read.data_types).for_each(|(a, b)| assert_eq!(a, b));
        assert!(written == read);
    }
}
