//! Real PDUs of radios, emitters, IFF, aggregates and simulation management, against the real FOM and tshark.

use std::borrow::Cow;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;
use simfed_captures::{Datagram, Format, Reader, Writer};
use simfed_federation::filter::Values;
use simfed_federation::rpr::{self, Kind, State, class};
use simfed_federation::schema::{AttributeId, Schema};
use simfed_federation::time::Time;
use simfed_pdus::dis::{AntennaPattern, Body, Modulation, PduType, PduView, SimulationAddress, frames};

use crate::foms::{Everyone, files, real_rpr};

/// The corpus's PDUs of these families, each with the name of its file.
fn pdus() -> Vec<(String, Vec<u8>)> {
    let mut pdus = Vec::new();
    let mut add = |path: &std::path::Path, bytes: &[u8]| {
        let is_ours = |pdu: &PduView<'_>| matches!(pdu.pdu_type().0, 11..=28 | 33 | 51..=65);
        let name = path.file_name().unwrap().to_string_lossy();
        pdus.extend(frames(bytes).flatten().filter(is_ours).map(|pdu| (name.to_string(), pdu.bytes().to_vec())));
    };
    for path in [files("pdus/dis6"), files("pdus/dis7")].concat() {
        add(&path, &std::fs::read(&path).unwrap());
    }
    for path in files("captures") {
        let mut reader = Reader::open(&path).unwrap();
        while let Some(datagram) = reader.next_datagram().unwrap() {
            add(&path, datagram.payload);
        }
    }
    assert!(pdus.len() >= 22, "{}", pdus.len());
    pdus
}

struct Given<'a>(&'a State);

impl Values for Given<'_> {
    fn value(&self, attribute: AttributeId) -> Option<Cow<'_, [u8]>> {
        self.0.values.iter().find(|(id, _)| *id == attribute).map(|(_, value)| value.into())
    }
}

/// A PDU's objects or its interaction as the schema decodes them, and the body that they map back to.
fn there_and_back(schema: &Schema, pdu: PduView<'_>) -> (Vec<Value>, Body) {
    let reflect = |class, values: &Vec<(AttributeId, Vec<u8>)>| {
        let class = schema.class(class).unwrap();
        let json: Value = schema.from_attributes(class, values.clone()).unwrap();
        assert_eq!(json.as_object().unwrap().len(), values.len());
        json
    };
    let class = rpr::pdu_class(pdu);
    if class != class::DIS_PDU {
        let values = rpr::read_parameters(pdu, &Everyone).unwrap();
        let borrowed: Vec<_> = values.iter().map(|(id, value)| (*id, &value[..])).collect();
        let body = rpr::write_interaction(class, &borrowed, &Everyone, SimulationAddress::default());
        return (vec![reflect(class, &values)], body.unwrap().unwrap());
    }
    let (states, mut body) = (rpr::read_objects(pdu, &Everyone).unwrap().states, None);
    for state in &states {
        let own = rpr::write_object(schema, state.class, state.key, &Given(state), 0.0, &Everyone);
        match (&mut body, own) {
            (Some(Body::ElectromagneticEmission(all)), None) if state.key.kind == Kind::Beam => {
                let is_jammer = state.class == class::JAMMER_BEAM;
                rpr::add_beam(all.systems.last_mut().unwrap(), is_jammer, &Given(state), &Everyone);
            }
            (Some(Body::ElectromagneticEmission(all)), Some(Body::ElectromagneticEmission(one))) => {
                all.systems.extend(one.systems);
            }
            (body, own) => *body = own,
        }
    }
    (states.iter().map(|state| reflect(state.class, &state.values)).collect(), body.unwrap())
}

/// A body as JSON, without what RPR has no place for.
fn placed(mut body: Body) -> Value {
    match &mut body {
        Body::Transmitter(radio) => {
            const TIME_HOPPING: u16 = 4;
            radio.spread_spectrum &= TIME_HOPPING;
            radio.parameters.clear();
            if !matches!(radio.modulation, Modulation::Sincgars(_)) {
                radio.modulation = Modulation::default();
            }
            // The corpus's spherical harmonic is of order 1, and its padding is not zero.
            if let AntennaPattern::Bytes(bytes) = &mut radio.pattern {
                bytes.truncate(18);
            }
        }
        Body::Signal(signal) if signal.encoding.class() != 0 => signal.samples = 0,
        Body::Iff(iff) => {
            const ALTERNATE_MODE_C: u8 = 4;
            iff.options &= ALTERNATE_MODE_C;
            (iff.system_designator, iff.system_data, iff.information_layers) = (0, 0, 0);
        }
        _ => {}
    }
    fn strip(value: &mut Value) {
        const DROPPED: [&str; 6] =
            ["padding", "padding_2", "length_counts_header", "missing_datums", "start_of_message", "clear_channel"];
        match value {
            Value::Array(items) => items.iter_mut().for_each(strip),
            Value::Object(fields) => {
                fields.retain(|name, _| !DROPPED.contains(&name.as_str()));
                fields.values_mut().for_each(strip);
            }
            _ => {}
        }
    }
    let mut json = serde_json::to_value(body).unwrap();
    strip(&mut json);
    json
}

#[test]
#[ignore = "needs the corpus"]
fn values_decode_by_the_real_fom_and_keep_every_field_that_it_has_a_place_for() {
    let schema = real_rpr();
    for (name, bytes) in pdus() {
        let pdu = PduView::new(&bytes).unwrap();
        assert_eq!(placed(there_and_back(&schema, pdu).1), placed(pdu.decode().unwrap().body), "{name}");
    }
}

/// Where tshark's fields are in the JSON of a PDU's objects.
const FIELDS: [(&str, &str); 20] = [
    ("entity_id_entity", "/0/EntityIdentifier/EntityNumber"),
    ("aggregate_id__aggregate", "/0/EntityIdentifier/EntityNumber"),
    ("entity_id_site", "/0/OriginatingEntity/FederateIdentifier/SiteID"),
    ("request_id", "/0/RequestIdentifier"),
    ("radio.radio_id", "/0/RadioIndex"),
    ("radio.frequency", "/0/Frequency"),
    ("radio.encryption_key.id", "/0/EncryptionKeyIdentifier"),
    ("radio.sample_rate", "/0/AudioData/SampleRate"),
    ("radio.data_length", "/0/AudioData/DataLength"),
    ("radio.num_of_samples", "/0/AudioData/SampleCount"),
    ("em.beam.id_number", "/1/BeamIdentifier"),
    ("em.fund.frequency", "/1/EmissionFrequency"),
    ("em.fund.effective_radiated_power", "/1/EffectiveRadiatedPower"),
    ("em.fund.pulse_width", "/1/PulseWidth"),
    ("iff.system_status.system_onoff", "/0/SystemIsOn"),
    ("iff.mode_status", "/0/Mode1IsOn"),
    ("aggregate.country", "/0/EntityType/CountryCode"),
    ("aggregate.center_of_mass_x", "/0/Spatial/SpatialFPW/WorldLocation/X"),
    ("aggregate.dimensions_y", "/0/Dimensions/YAxisLength"),
    ("aggregate.number_of_silent_entity_types", "/0/NumberOfSilentEntities"),
];

#[test]
#[ignore = "needs the corpus and tshark"]
fn key_fields_agree_with_tshark() {
    let (schema, pdus, mut capture) = (real_rpr(), pdus(), Vec::new());
    let mut writer = Writer::new(&mut capture, Format::Pcap).unwrap();
    let address = "127.0.0.1:3000".parse().unwrap();
    for (_, payload) in &pdus {
        writer.write(&Datagram { frame: 0, time: Time::ZERO, source: address, destination: address, payload }).unwrap();
    }
    writer.finish().unwrap();
    let mut tshark = Command::new("tshark");
    tshark.args(["-r", "-", "-T", "fields", "-E", "occurrence=f"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut tshark = tshark.args(FIELDS.map(|(field, _)| format!("-edis.{field}"))).spawn().expect("tshark runs");
    tshark.stdin.take().unwrap().write_all(&capture).unwrap();
    let output = String::from_utf8(tshark.wait_with_output().unwrap().stdout).unwrap();
    assert_eq!(output.lines().count(), pdus.len());

    let mut compared = [0; FIELDS.len()];
    for ((name, bytes), line) in pdus.iter().zip(output.lines()) {
        let pdu = PduView::new(bytes).unwrap();
        let objects = Value::from(there_and_back(&schema, pdu).0);
        for (((field, pointer), theirs), count) in FIELDS.iter().zip(line.split('\t')).zip(&mut compared) {
            // An aggregate's first entity id is that of a member.
            let is_member = pdu.pdu_type() == PduType::AGGREGATE_STATE && field.starts_with("entity_id");
            let Some(ours) = objects.pointer(pointer).filter(|_| !theirs.is_empty() && !is_member) else { continue };
            let ours = ours.as_f64().or(ours.as_bool().map(f64::from)).unwrap();
            let hex = theirs.strip_prefix("0x").map(|digits| u32::from_str_radix(digits, 16).unwrap().into());
            let theirs: f64 = hex.unwrap_or_else(|| theirs.parse().unwrap());
            assert!((ours - theirs).abs() <= theirs.abs() * 1e-5, "{name}: {field} is {theirs}, not {ours}");
            *count += 1;
        }
    }
    assert!(compared.iter().all(|&count| count > 0), "{compared:?}");
}
