//! The DIS codec. An input is a datagram, or a PDU as JSON.

use simfed_federation::rpr::blank_entity_state;
use simfed_pdus::dis::{Pdu, PduView, convert_version, frames, looks_like_dis, patch};

use crate::{check_message, samples};

pub fn seeds() -> Vec<Vec<u8>> {
    let json = |pdu: &Vec<u8>| serde_json::to_vec(&decode(pdu)).unwrap();
    pdus().iter().map(json).chain(pdus()).chain([pdus()[..3].concat()]).collect()
}

/// One or more of every type.
pub fn pdus() -> Vec<Vec<u8>> {
    samples::all().into_iter().map(|sample| sample.bytes).collect()
}

/// Makes the length field agree with the bytes, which a mutation seldom does.
pub fn with_length(bytes: &[u8]) -> Vec<u8> {
    let mut pdu = bytes.to_vec();
    if let Some(field) = pdu.get_mut(8..10) {
        field.copy_from_slice(&(bytes.len() as u16).to_be_bytes());
    }
    pdu
}

#[track_caller]
pub fn decode(bytes: &[u8]) -> Pdu {
    let pdu = PduView::new(bytes).unwrap();
    assert_eq!(pdu.bytes().len(), bytes.len());
    pdu.decode().unwrap_or_else(|error| panic!("{error}: {}", hex::encode(bytes)))
}

pub fn check(input: &[u8]) -> usize {
    if input.starts_with(b"{") {
        let bytes = serde_json::from_slice::<Pdu>(input).ok().and_then(|pdu| pdu.to_bytes().ok());
        return bytes.map_or(0, |bytes| check_datagram(&bytes));
    }
    let whole = with_length(input);
    check_datagram(input) + if whole == input { 0 } else { check_datagram(&whole) }
}

fn check_datagram(datagram: &[u8]) -> usize {
    assert!(!looks_like_dis(datagram) || PduView::new(datagram).is_ok());
    frames(datagram).filter(|pdu| pdu.inspect_err(check_message).is_ok_and(check_pdu)).count()
}

fn check_pdu(view: PduView<'_>) -> bool {
    let decoded = view.decode();
    assert_eq!(view.validate().err().as_ref(), decoded.as_ref().err(), "validating and decoding disagree");
    let _ = (view.subject(), view.origin(), view.event_location());
    if let Some(state) = view.entity_state() {
        assert!(state.marking().text().bytes().all(|byte| matches!(byte, b' '..=b'~')));
        assert_eq!(state.parameters().len(), state.parameters().count());
    }
    let mut state = blank_entity_state();
    if patch::merge_update(&mut state, view).is_ok() {
        decode(&state);
    }
    check_conversion(view, decoded.is_ok());
    let Ok(pdu) = decoded.inspect_err(check_message) else { return false };
    assert_eq!(pdu.to_bytes().as_deref(), Ok(view.bytes()), "encoding gives other bytes");
    let json = serde_json::to_string(&pdu).unwrap();
    let again: Pdu = serde_json::from_str(&json).expect(&json);
    assert_eq!(again.to_bytes().as_deref(), Ok(view.bytes()), "{json}");
    true
}

fn check_conversion(view: PduView<'_>, is_sound: bool) {
    let to = if view.version() == 7 { 6 } else { 7 };
    let mut converted = Vec::new();
    match convert_version(view, to, &mut converted) {
        Ok(()) if is_sound => {
            assert_eq!(decode(&converted).header.version, to);
            assert_eq!(PduView::new(&converted).unwrap().subject(), view.subject());
        }
        Ok(()) => {}
        Err(error) => assert!(converted.is_empty(), "{error}"),
    }
}
