//! Any call, with a byte or two choosing each field among values that the RTI knows and some that it does not.

use std::sync::LazyLock;

use prost::encoding::{WireType, encode_key, encode_varint};
use simfed_bridges::hla::messages::{Call, Response};

use super::CARTS;
use crate::steps::Choices;

const OBJECT_CLASSES: [(&str, &[&str]); 5] = [
    ("Cart", &["Load", "Pace", "HLAprivilegeToDeleteObject"]),
    ("BaseEntity.PhysicalEntity.Platform.Aircraft", &["Spatial", "EntityIdentifier", "EntityType", "Marking"]),
    ("EmbeddedSystem.RadioTransmitter", &["EntityIdentifier", "HostObjectIdentifier", "RadioIndex"]),
    ("HLAmanager.HLAfederate", &["HLAfederateName", "HLAlogicalTime"]),
    ("HLAmanager.HLAfederation", &["HLAfederatesInFederation", "HLAcurrentFDD"]),
];
const INTERACTION_CLASSES: [(&str, &[&str]); 3] =
    [("Horn", &["Load"]), ("WeaponFire", &["FiringObjectIdentifier", "EventIdentifier"]), ("DIS_PDU", &["PDU"])];
const NAMES: [&str; 8] = ["a", "b", "Cart", "Load", "X", "", "HLAreliable", "\u{1b}é"];
const TIMES: [f64; 10] = [1.0, 2.0, 3.0, 5.0, 0.0, 1e-300, f64::MAX, -1.0, f64::INFINITY, f64::NAN];

/// Each call's fields as `name: blank value`, which is how `Debug` shows them. So no second table of calls is kept.
static FIELDS: LazyLock<Vec<Vec<String>>> = LazyLock::new(|| {
    let fields = |number| {
        let blank = format!("{:#?}", Call::decode(&nested(number, &[])).unwrap());
        let is_field = |line: &&str| line.starts_with(char::is_lowercase);
        blank.lines().filter_map(|line| line.strip_prefix("    ").filter(is_field)).map(String::from).collect()
    };
    (1..=Call::NAMES.len() as u32).map(fields).collect()
});

/// A class's handle, and those of its attributes or parameters.
type Class = (u64, Vec<u64>);

/// The handles that the RTI has given out.
#[derive(Default)]
pub struct Known {
    object_classes: Vec<Class>,
    interaction_classes: Vec<Class>,
    dimensions: Vec<u64>,
    objects: Vec<u64>,
    regions: Vec<u64>,
    retractions: Vec<u64>,
}

impl Known {
    pub fn asking(mut ask: impl FnMut(Call) -> Response) -> Self {
        use simfed_bridges::hla::messages::{InteractionClassHandle, ObjectClassHandle};
        let mut ask = |call| handle_in(&ask(call)).unwrap();
        let mut known = Self::default();
        for (name, attributes) in OBJECT_CLASSES {
            let class = ObjectClassHandle(ask(Call::GetObjectClassHandle { name: name.into() }));
            let attributes = attributes.iter().map(|&name| ask(Call::GetAttributeHandle { class, name: name.into() }));
            known.object_classes.push((class.0, attributes.collect()));
        }
        for (name, parameters) in INTERACTION_CLASSES {
            let class = InteractionClassHandle(ask(Call::GetInteractionClassHandle { name: name.into() }));
            let parameters = parameters.iter().map(|&name| ask(Call::GetParameterHandle { class, name: name.into() }));
            known.interaction_classes.push((class.0, parameters.collect()));
        }
        known.dimensions = ["X", "Y"].map(|name| ask(Call::GetDimensionHandle { name: name.into() })).into();
        known
    }

    pub fn learn(&mut self, response: &Response) {
        match response {
            Response::Object(_) => self.objects.extend(handle_in(response)),
            Response::Region(_) => self.regions.extend(handle_in(response)),
            Response::Retraction(_) => self.retractions.extend(handle_in(response)),
            _ => {}
        }
    }

    /// The protobuf of a call.
    pub fn call(&self, mut choices: Choices<'_>) -> Vec<u8> {
        let index = usize::from(choices.byte()) % FIELDS.len();
        let (fields, choice) = (&FIELDS[index], usize::from(choices.byte()));
        let is_interaction = fields.iter().any(|field| field.starts_with("class: Interaction"));
        let classes = if is_interaction { &self.interaction_classes } else { &self.object_classes };
        let mut draw = Draw { known: self, class: &classes[choice % classes.len()], choices };
        let body: Vec<_> = (1..).zip(fields).flat_map(|(number, field)| draw.field(number, field)).collect();
        nested(index as u32 + 1, &body)
    }
}

fn handle_in(response: &Response) -> Option<u64> {
    Some(match response {
        Response::ObjectClass(it) => it.0,
        Response::Attribute(it) => it.0,
        Response::InteractionClass(it) => it.0,
        Response::Parameter(it) => it.0,
        Response::Dimension(it) => it.0,
        Response::Object(it) => it.0,
        Response::Region(it) => it.0,
        Response::Retraction(it) => it.handle.0,
        _ => return None,
    })
}

struct Draw<'a> {
    known: &'a Known,
    class: &'a Class,
    choices: Choices<'a>,
}

impl Draw<'_> {
    fn field(&mut self, number: u32, field: &str) -> Vec<u8> {
        let Self { known, class: (class, members), .. } = *self;
        let content = match field.split(':').next().unwrap() {
            "class" => handle(*class),
            "attribute" | "parameter" => self.handle(members),
            "attributes" => self.handles(members),
            "interactions" => self.handles(&[known.interaction_classes[0].0]),
            "object" => self.handle(&known.objects),
            "region" => self.handle(&known.regions),
            "regions" => self.handles(&known.regions),
            "dimension" => self.handle(&known.dimensions),
            "dimensions" => self.handles(&known.dimensions),
            "federate" | "transportation" => self.handle(&[2, 1]),
            "federates" => self.handles(&[3, 2, 1]),
            "retraction" => nested(1, &self.number(&known.retractions).to_be_bytes()),
            "time" | "lookahead" => nested(1, &self.choices.one(&TIMES).to_be_bytes()),
            "pairs" => {
                self.list(|it| [nested(1, &it.handles(members)), nested(2, &it.handles(&known.regions))].concat())
            }
            "values" => self.list(|it| [nested(1, &it.handle(members)), nested(2, it.choices.bytes())].concat()),
            "bounds" => [varint(1, self.choices.byte()), varint(2, self.choices.byte().wrapping_add(10))].concat(),
            "names" => self.list(|it| it.choices.one(&NAMES).into()),
            "name" | "label" | "rate" | "tag" | "federate_type" => self.choices.one(&NAMES).into(),
            "federation" => self.choices.one(&["world", "other", ""]).into(),
            "time_type" => self.choices.one(&["HLAfloat64Time", "HLAinteger64Time", "", "x"]).into(),
            "module" | "mim" => self.module(),
            "modules" => self.list(Self::module),
            "credentials" | "configuration" => nested(1, self.choices.bytes()),
            "action" | "order" | "group" => return varint(number, self.choices.byte() % 8),
            "value" | "active" | "successfully" => return varint(number, (self.choices.byte() % 8) ^ 1),
            other => panic!("a call has a new field, {other}"),
        };
        nested(number, &content)
    }

    /// The newest, an older one, or any small number.
    fn number(&mut self, known: &[u64]) -> u64 {
        match self.choices.byte() {
            choice @ ..128 if !known.is_empty() => known[known.len() - 1 - usize::from(choice) % known.len()],
            choice => u64::from(choice % 128),
        }
    }

    fn handle(&mut self, known: &[u64]) -> Vec<u8> {
        handle(self.number(known))
    }

    /// The bits of one choice say which to leave out, and whether to add one that may be unknown or there twice.
    fn handles(&mut self, known: &[u64]) -> Vec<u8> {
        let bits = self.choices.byte();
        let kept = known.iter().rev().take(4).enumerate().filter(|(bit, _)| bits >> bit & 1 == 0).map(|(_, it)| *it);
        let extra = (bits >= 128).then(|| self.number(known));
        kept.chain(extra).flat_map(|number| nested(1, &handle(number))).collect()
    }

    fn list(&mut self, item: impl Fn(&mut Self) -> Vec<u8>) -> Vec<u8> {
        (0..self.choices.one(&[1, 2, 3, 0])).flat_map(|_| nested(1, &item(self))).collect()
    }

    fn module(&mut self) -> Vec<u8> {
        match self.choices.byte() % 8 {
            ..6 => nested(1, &[nested(1, b"carts"), nested(2, CARTS.as_bytes())].concat()),
            other => nested(u32::from(other) - 4, self.choices.bytes()),
        }
    }
}

fn handle(number: u64) -> Vec<u8> {
    nested(1, &simfed_bridges::hla::messages::ObjectHandle(number).to_bytes())
}

fn nested(number: u32, content: &[u8]) -> Vec<u8> {
    let mut out = Vec::new();
    encode_key(number, WireType::LengthDelimited, &mut out);
    encode_varint(content.len() as u64, &mut out);
    out.extend(content);
    out
}

fn varint(number: u32, value: u8) -> Vec<u8> {
    let mut out = Vec::new();
    prost::encoding::uint32::encode(number, &value.into(), &mut out);
    out
}
