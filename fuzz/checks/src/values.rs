//! Values in their HLA encoding, and the RPR mappings. An input is one of:
//! - an attribute's index, and a value as bytes or as JSON;
//! - a PDU, and steps that each replace one of the values that it maps to.

use std::borrow::Cow;
use std::sync::LazyLock;

use serde_json::Value;
use simfed_federation::filter::Values;
use simfed_federation::rpr::{self, Directory, Key, Kind};
use simfed_federation::schema::{Attribute, AttributeId, ClassId, Module, Schema};
use simfed_pdus::dis::{Body, EmitterSystem, EntityStateView, Pdu, PduView, SimulationAddress, Timestamp};

use crate::steps::{self, Choices, step};
use crate::{check_message, dis, fom};

const BYTES: u8 = b'b';
const JSON: u8 = b'j';

static SCHEMA: LazyLock<Schema> = LazyLock::new(|| {
    let mut schema = Schema::builtin();
    schema.merge(Module::from_xml(fom::DEPOT.as_bytes()).unwrap()).unwrap();
    schema
});

/// One of each data type.
static ATTRIBUTES: LazyLock<Vec<&Attribute>> = LazyLock::new(|| {
    let mut all: Vec<_> = SCHEMA.classes().flat_map(|class| class.attributes()).collect();
    all.sort_by_key(|it| &it.data_type);
    all.dedup_by_key(|it| &it.data_type);
    all
});

#[derive(Clone)]
struct List(Vec<(AttributeId, Vec<u8>)>);

impl Values for List {
    fn value(&self, attribute: AttributeId) -> Option<Cow<'_, [u8]>> {
        self.0.iter().find(|(id, _)| *id == attribute).map(|(_, value)| value.into())
    }
}

/// Every entity exists, and is named by its id.
struct Everything;

impl Directory for Everything {
    fn exercise(&self) -> u8 {
        1
    }

    fn name(&self, key: Key) -> Option<String> {
        Some(key.host.to_string())
    }

    fn key(&self, name: &str) -> Option<Key> {
        name.parse().ok().map(Key::entity)
    }

    fn transmitter(&self, _: u64) -> Option<Key> {
        None
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let mut seeds = Vec::new();
    for (index, attribute) in ATTRIBUTES.iter().enumerate() {
        let Ok(value) = SCHEMA.default_value(attribute) else { continue };
        let [high, low] = (index as u16).to_be_bytes();
        let json = SCHEMA.to_json(attribute, &value).unwrap().to_string();
        seeds.extend([step(&[BYTES, high, low], &value), step(&[JSON, high, low], json.as_bytes())]);
    }
    seeds.extend(dis::pdus().into_iter().map(|pdu| steps::join(&[pdu, vec![0, 1, 0, 0]])));
    seeds
}

pub fn check(input: &[u8]) -> usize {
    let mut choices = Choices(input);
    match (choices.byte(), ATTRIBUTES[choices.index(ATTRIBUTES.len())]) {
        (BYTES, attribute) => check_value(&SCHEMA, attribute, choices.0).into(),
        (JSON, attribute) => serde_json::from_slice(choices.0).map_or(0, |json| check_json(attribute, &json).into()),
        _ => {
            let mut steps = steps::split(input);
            let pdu = dis::with_length(steps.next().unwrap());
            let changes: Vec<_> = steps.take(8).collect();
            PduView::new(&pdu).map_or(0, |pdu| check_pdu(pdu, &changes))
        }
    }
}

/// What decodes must encode, to bytes that mean the same.
pub fn check_value(schema: &Schema, attribute: &Attribute, bytes: &[u8]) -> bool {
    let (decoded, mut text) = (schema.to_json(attribute, bytes), Vec::new());
    let written = schema.write_json(attribute, bytes, &mut text).map(|()| serde_json::from_slice(&text).unwrap());
    assert_eq!(written, decoded);
    let Ok(json) = decoded.inspect_err(check_message) else { return false };
    match schema.from_json(attribute, &json) {
        Ok(encoded) => assert_eq!(schema.to_json(attribute, &encoded), Ok(json)),
        // An array's bounds are checked only on writing.
        Err(error) => assert!(error.to_string().contains("elements, found"), "{error}: {json}"),
    }
    true
}

fn check_json(attribute: &Attribute, json: &Value) -> bool {
    let Ok(bytes) = SCHEMA.from_json(attribute, json).inspect_err(check_message) else { return false };
    assert!(check_value(&SCHEMA, attribute, &bytes), "{json} gives {bytes:?}: {:?}", SCHEMA.to_json(attribute, &bytes));
    true
}

fn check_pdu(pdu: PduView<'_>, changes: &[&[u8]]) -> usize {
    if let Some(state) = pdu.entity_state().filter(|_| pdu.validate().is_ok()) {
        check_entity(state, changes);
        return 1;
    }
    let Ok(reading) = rpr::read_objects(pdu, &Everything).inspect_err(check_message) else { return 0 };
    for state in reading.states.into_iter().take(16) {
        let values = changed(state.class, state.values, changes);
        if state.key.kind == Kind::Beam {
            let is_jammer = state.class == rpr::class::JAMMER_BEAM;
            rpr::add_beam(&mut EmitterSystem::default(), is_jammer, &values, &Everything);
        }
        rpr::write_object(&SCHEMA, state.class, state.key, &values, 1.0, &Everything).into_iter().for_each(check_body);
    }
    let class = rpr::pdu_class(pdu);
    let values = changed(class, rpr::read_parameters(pdu, &Everything).unwrap(), changes);
    let values: Vec<_> = values.0.iter().map(|(id, value)| (*id, &value[..])).collect();
    match rpr::write_interaction(class, &values, &Everything, SimulationAddress::new(1, 1)) {
        Ok(Some(body)) if class != rpr::class::DIS_PDU => check_body(body),
        Ok(_) => {}
        Err(error) => check_message(&error),
    }
    1
}

/// Checks that the schema, which shares no code with the mappings, reads what they made. Then it applies the changes,
/// each of which is a value's index, how much of it to keep, and the bytes to put after that.
fn changed(class: ClassId, mut values: Vec<(AttributeId, Vec<u8>)>, changes: &[&[u8]]) -> List {
    for (id, value) in &values {
        let Some(attribute) = SCHEMA.class(class).unwrap().attribute_by_id(*id) else { continue };
        SCHEMA.to_json(attribute, value).unwrap_or_else(|error| panic!("{error}: {value:?}"));
    }
    for mut change in changes.iter().map(|change| Choices(change)) {
        let Some(index) = usize::from(change.byte()).checked_rem(values.len()) else { break };
        let (value, mode) = (&mut values[index].1, change.byte());
        let start = usize::from(mode / 2).min(value.len());
        let end = if mode % 2 == 0 { value.len() } else { value.len().min(start + change.0.len()) };
        value.splice(start..end, change.0.iter().copied());
    }
    List(values)
}

fn check_entity(state: EntityStateView<'_>, changes: &[&[u8]]) {
    let values = rpr::carried_attributes(state).map(|id| (id, rpr::read_attribute(state, id).unwrap())).collect();
    let mut image = rpr::blank_entity_state();
    for (id, value) in changed(rpr::entity_class(state.entity_type()), values, changes).0 {
        let before = image.clone();
        if let Err(error) = rpr::write_attribute(&mut image, id, &value) {
            assert!(image == before && !changes.is_empty(), "{error}");
        }
    }
    dis::decode(&image);
    if changes.is_empty() {
        let image = EntityStateView::new(&image).unwrap();
        for id in rpr::carried_attributes(state) {
            assert_eq!(rpr::read_attribute(image, id), rpr::read_attribute(state, id));
        }
    }
}

/// A federate's values never become a malformed PDU.
fn check_body(body: Body) {
    if let Ok(bytes) = Pdu::new(7, 1, Timestamp(0), body).to_bytes() {
        dis::decode(&bytes);
    }
}
