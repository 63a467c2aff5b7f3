//! The schema and the RPR mapping, through their public interface.

mod entities;
mod interactions;
mod merging;
mod structs;
mod values;
mod xml;

use serde_json::Value;
use simfed_federation::schema::{Attribute, Module, Schema};

const DEPOT: &str = include_str!("depot.xml");

/// The built-in vocabulary with our sample module, which has every kind of data type.
fn depot() -> Schema {
    let mut schema = Schema::builtin();
    schema.merge(Module::from_xml(DEPOT.as_bytes()).unwrap()).unwrap();
    schema
}

fn module(json: Value) -> Module {
    serde_json::from_value(json).unwrap()
}

/// An attribute `A` of any data type.
fn of_type(data_type: &str) -> Attribute {
    let any = Schema::builtin().object_class("BaseEntity").unwrap().attribute("Spatial").unwrap().clone();
    Attribute { name: "A".into(), data_type: data_type.into(), ..any }
}

fn bytes(spaced_hex: &str) -> Vec<u8> {
    hex::decode(spaced_hex.replace(' ', "")).unwrap()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(result: Result<T, impl ToString>, expected: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.contains(expected), "{message:?} lacks {expected:?}");
}
