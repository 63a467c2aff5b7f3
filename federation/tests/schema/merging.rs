//! Classes, their ids, and what modules may and may not add.

use serde_json::{Value, json};
use simfed_federation::rpr::{attribute, class};
use simfed_federation::schema::{AttributeId, ClassId, MergeError, Module, Schema, Transportation, limits};

use crate::{assert_fails, depot, module, of_type};

fn with_attribute(class: &str, name: &str, data_type: &str) -> Value {
    json!({"name": "M", "classes": [{"name": class, "attributes": [{"name": name, "data_type": data_type}]}]})
}

fn with_type(name: &str, kind: Value) -> Value {
    json!({"name": "M", "data_types": [{"name": name, "kind": kind}]})
}

fn record(field: &str, data_type: &str) -> Value {
    json!({"fixed_record": {"fields": [{"name": field, "data_type": data_type}]}})
}

fn cargo_kind(name: &str, value: i32) -> Value {
    let enumerators = json!([{"name": name, "values": [value]}]);
    with_type("CargoKind", json!({"enumerated": {"representation": "HLAoctet", "enumerators": enumerators}}))
}

fn cargo(name: &str, encoding: &str, enumerator: &str) -> Value {
    let alternatives = json!([{"enumerators": [enumerator], "field": {"name": "Grams", "data_type": "HLAoctet"}}]);
    let discriminant = json!({"name": "Kind", "data_type": "CargoKind"});
    with_type(
        name,
        json!({"variant_record": {"discriminant": discriminant, "alternatives": alternatives, "encoding": encoding}}),
    )
}

#[test]
fn ids_are_fnv_1a() {
    // The published test vector.
    assert_eq!(AttributeId::of("foobar").0, 0x8594_4171_f739_67e8);
    assert_eq!(class::BASE_ENTITY, ClassId::of("HLAobjectRoot.BaseEntity"));
}

#[test]
fn classes_inherit_and_are_found_by_any_clear_name() {
    fn shareable<T: Clone + Send + Sync>(value: T) -> T {
        value
    }
    let mut schema = shareable(Schema::builtin());
    let full = "HLAobjectRoot.BaseEntity.PhysicalEntity.Platform.Aircraft";
    for name in [full, &full[14..], "Platform.Aircraft", "Aircraft"] {
        assert_eq!(schema.object_class(name).unwrap().id, class::AIRCRAFT);
    }
    assert!(["craft", "", "WeaponFire"].iter().all(|name| schema.object_class(name).is_none()));
    assert_eq!(schema.interaction_class("DIS_PDU").unwrap().id, class::DIS_PDU);

    let aircraft = schema.class(class::AIRCRAFT).unwrap();
    assert_eq!((aircraft.leaf_name(), aircraft.parent), ("Aircraft", Some(class::PLATFORM)));
    assert_eq!(aircraft.attributes().count(), 47);
    assert_eq!(aircraft.attribute_by_id(attribute::SPATIAL).unwrap().class, class::BASE_ENTITY);
    assert!(schema.is_a(class::AIRCRAFT, class::OBJECT_ROOT) && schema.is_a(class::AIRCRAFT, class::AIRCRAFT));
    assert!(!schema.is_a(class::PLATFORM, class::AIRCRAFT) && !schema.is_a(ClassId(1), class::OBJECT_ROOT));

    schema.merge(module(json!({"classes": [{"name": "HLAobjectRoot.Toys.Aircraft"}]}))).unwrap();
    assert!(schema.object_class("Aircraft").is_none());
    assert_eq!(schema.object_class("Toys").unwrap().parent, Some(class::OBJECT_ROOT));
}

#[test]
fn a_module_adds_to_what_is_there_and_leaves_clones_alone() {
    let (before, mut schema) = (depot(), depot());
    let modules = [
        cargo("OpenCargo", "extendable", "Gold"),
        with_attribute("HLAobjectRoot.BaseEntity", "Load", "OpenCargo"),
        cargo_kind("Gold", 77),
    ];
    schema.merge_all(modules.map(module)).unwrap();
    let load = schema.class(class::AIRCRAFT).unwrap().attribute("Load").unwrap();
    assert_eq!(schema.to_json(load, &[77, 0, 0, 0, 0, 0, 0, 1, 5]).unwrap(), json!({"Kind": "Gold", "Grams": 5}));
    assert_eq!(before.to_json(&of_type("CargoKind"), &[77]).unwrap(), json!(77));
}

#[test]
fn definitions_cross_as_json_and_a_duplicate_changes_nothing() {
    let mut schema = depot();
    let sent: Module = serde_json::from_str(&serde_json::to_string(schema.definitions()).unwrap()).unwrap();
    schema.merge_all([sent.clone(), sent.clone()]).unwrap();
    assert_eq!(schema.definitions(), &sent);
    assert_eq!(Schema::from_modules([sent.clone()]).unwrap().definitions(), &sent);
}

#[test]
fn another_transportation_or_no_type_is_no_conflict() {
    let mut restated = with_attribute("HLAobjectRoot.BaseEntity", "Spatial", "NA");
    restated["classes"][0]["attributes"][0]["delivery"] = json!({"transportation": "reliable", "dimensions": ["Area"]});
    let mut schema = Schema::builtin();
    schema.merge(module(restated)).unwrap();
    let spatial = schema.class(class::AIRCRAFT).unwrap().attribute("Spatial").unwrap();
    assert_eq!((spatial.transportation, &*spatial.data_type), (Transportation::BestEffort, "SpatialVariantStruct"));
    assert_eq!(spatial.dimensions, ["Area"]);
}

#[test]
fn a_refusal_names_its_cause_and_merges_nothing() {
    const BASE: &str = "HLAobjectRoot.BaseEntity";
    for (refused, expected) in [
        (
            with_attribute(BASE, "Spatial", "Pair"),
            "module \"M\" conflicts over HLAobjectRoot.BaseEntity.Spatial: the data type is Pair here but SpatialVariantStruct",
        ),
        (with_attribute(BASE, "Marking", "Pair"), "PhysicalEntity.Marking: the class already inherits this name from"),
        (with_attribute(BASE, "X", "Nope"), "BaseEntity.X: no module defines its data type Nope"),
        (
            with_attribute(BASE, "X\u{1b}", "Pair"),
            "\"X\\u{1b}\" in HLAobjectRoot.BaseEntity: a name has 1 to 256 bytes",
        ),
        (with_attribute("Depot", "X", "Pair"), "starts with HLAobjectRoot"),
        (with_attribute(&format!("{BASE}{}", ".A".repeat(40)), "X", "Pair"), "classes nest at most 32 deep"),
        (with_type("Pair", record("N", "HLAinteger32BE")), "data type Pair: the field is absent here but O (HLAoctet)"),
        (with_type("Trim", record("N", "Pair")), "the kind is fixed record here but simple already"),
        (with_type("Loop", record("N", "Loop")), "it contains itself: Loop > Loop"),
        (with_type("Hole", record("N", "Nope")), "data type Hole: no module defines Nope"),
        (cargo_kind("Fuel", 50), "the enumerator Fuel is [50] here but [1] already"),
        (cargo_kind("Gold", 1), "the name of 1 is Gold here but Fuel already"),
        (cargo_kind("Gold", 256), "Gold needs a value that fits in 8 bits"),
        (cargo("OpenCargo", "extendable", "Mail"), "the alternative for Mail is Grams (HLAoctet) here but Count"),
        (cargo("OpenCargo", "extendable", "Gold"), "Gold is not an enumerator or a range of CargoKind"),
        (cargo("Cargo", "plain", "Oil"), "Oil selects two alternatives"),
        (
            json!({"dimensions": [{"name": "Area", "upper_bound": 5}]}),
            "dimension Area: the upper bound is 5 here but 100",
        ),
        (json!({"time_type": "HLAfloat64Time"}), "logical time"),
    ] {
        let mut schema = depot();
        assert_fails(schema.merge_all([module(with_attribute(BASE, "Fine", "Pair")), module(refused)]), expected);
        assert_eq!(schema.definitions(), depot().definitions());
    }
}

#[test]
fn a_new_alternative_may_not_move_the_old_ones() {
    let mut schema = depot();
    schema.merge_all([cargo("Small", "plain", "Fuel"), cargo("Small", "plain", "Oil")].map(module)).unwrap();
    let mut wide = cargo("Small", "plain", "Mail");
    wide["data_types"][0]["kind"]["variant_record"]["alternatives"][0]["field"]["data_type"] = json!("Pair");
    assert_fails(schema.merge(module(wide)), "data type Small: a new alternative would change the padding");
}

#[test]
fn names_with_one_hash_are_refused() {
    let [one, other] = ["8yn0iYCKYHlIj4-BwPqk", "GReLUrM4wMqfg9yzV3KQ"];
    let mut schema = Schema::builtin();
    schema.merge(module(with_attribute("HLAobjectRoot.A", one, "NA"))).unwrap();
    assert!(schema.object_class("A").unwrap().attribute(other).is_none());
    let refused = schema.merge(module(with_attribute("HLAobjectRoot.B", other, "NA")));
    assert_eq!(refused, Err(MergeError::Collision(one.into(), other.into())));
}

#[test]
fn nesting_and_size_are_limited() {
    let link = |level: usize| {
        let inner = if level == 0 { "HLAoctet".into() } else { format!("T{}", level - 1) };
        module(with_type(&format!("T{level}"), record("F", &inner)))
    };
    Schema::builtin().merge_all((0..limits::NESTING - 1).map(link)).unwrap();
    assert_fails(Schema::builtin().merge_all((0..limits::NESTING).map(link)), "nest at most 32 deep");
    assert_fails(Schema::builtin().merge_all((0..5000).rev().map(link)), "nest at most 32 deep");

    let classes: Vec<_> = (0..limits::CLASSES).map(|n| json!({"name": format!("HLAobjectRoot.C{n}")})).collect();
    assert_fails(Schema::builtin().merge(module(json!({"classes": classes}))), "at most 20000 classes");
}

#[test]
fn a_new_class_does_not_have_the_whole_schema_compiled_again() {
    let (mut schema, definitions) = (Schema::builtin(), Schema::builtin().definitions().clone());
    let cart: Module = serde_json::from_value(json!({"classes": [{"name": "HLAobjectRoot.Cart"}]})).unwrap();
    let whole = allocation_counter::measure(|| drop(Schema::from_modules([definitions.clone(), cart.clone()])));
    let added = allocation_counter::measure(|| schema.merge(cart).unwrap());
    println!("{} allocations for {}", added.count_total, whole.count_total);
    assert!(schema.object_class("Cart").is_some() && added.count_total * 3 < whole.count_total * 2);
}
