//! A decoded PDU: its header, and the way between the whole and its bytes or JSON.

use serde::ser::SerializeMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::error::Fault;
use super::wire::json::{In, entry};
use super::wire::{Fixed, Purpose, Read, Reading, Write, Writer, finish, narrow};
use super::*;

/// The header of a PDU, without the type and the length, which follow from the body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// 6 for IEEE 1278.1a-1998, 7 for IEEE 1278.1-2012.
    pub version: u8,
    pub exercise: u8,
    pub family: ProtocolFamily,
    pub timestamp: Timestamp,
    /// Padding before version 7, and the subprotocol number in a Live Entity PDU.
    pub status: u8,
    pub padding: Padding<1>,
}

/// Where the header's fields are.
pub(super) mod at {
    pub const VERSION: usize = 0;
    pub const EXERCISE: usize = 1;
    pub const PDU_TYPE: usize = 2;
    pub const FAMILY: usize = 3;
    pub const TIMESTAMP: usize = 4;
    pub const LENGTH: usize = 8;
    pub const STATUS: usize = 10;
    pub const PADDING: usize = 11;
}

impl Header {
    /// The size of the header on the wire.
    pub const LENGTH: usize = 12;
    /// The status bit which says that an Attribute PDU follows in the same datagram and belongs to this PDU.
    pub const COUPLED: u8 = 0x08;

    #[inline]
    pub(super) fn get(bytes: &[u8; Self::LENGTH]) -> Self {
        Self {
            version: bytes[at::VERSION],
            exercise: bytes[at::EXERCISE],
            family: ProtocolFamily(bytes[at::FAMILY]),
            timestamp: Fixed::get(&bytes[at::TIMESTAMP..]),
            status: bytes[at::STATUS],
            padding: Fixed::get(&bytes[at::PADDING..]),
        }
    }

    #[inline]
    fn put(&self, pdu_type: PduType, bytes: &mut [u8; Self::LENGTH]) {
        bytes[at::VERSION] = self.version;
        bytes[at::EXERCISE] = self.exercise;
        bytes[at::PDU_TYPE] = pdu_type.0;
        bytes[at::FAMILY] = self.family.0;
        self.timestamp.put(&mut bytes[at::TIMESTAMP..]);
        bytes[at::STATUS] = self.status;
        self.padding.put(&mut bytes[at::PADDING..]);
    }
}

/// A PDU with every field decoded. It encodes to the bytes that it was decoded from.
#[derive(Clone, Debug, PartialEq)]
pub struct Pdu {
    pub header: Header,
    pub body: Body,
    /// Bytes within the PDU's length but after its type's layout.
    pub trailing: Vec<u8>,
}

impl Pdu {
    /// A PDU with the family and the status that its body calls for.
    #[inline]
    pub fn new(version: u8, exercise: u8, timestamp: Timestamp, body: impl Into<Body>) -> Self {
        let body = body.into();
        let family = ProtocolFamily(body.pdu_type().family());
        let status = descriptor_of(&body).filter(|_| version >= 7).map_or(0, Descriptor::indicator);
        let header = Header { version, exercise, family, timestamp, status, padding: Padding::default() };
        Self { header, body, trailing: Vec::new() }
    }

    #[inline]
    pub(super) fn decode(view: PduView<'_>) -> Result<Self, DecodeError> {
        // Most traffic is Entity State, so its reader is inlined into the caller, and builds the result in place.
        if view.pdu_type() == PduType::ENTITY_STATE { Self::read_as(view, Body::EntityState) } else { Self::read(view) }
    }

    #[inline]
    pub(super) fn read_as<T: Read>(view: PduView<'_>, variant: impl FnOnce(T) -> Body) -> Result<Self, DecodeError> {
        match finish(T::read(Reading::new(view, Purpose::Decode).body())) {
            Ok((body, trailing)) => {
                Ok(Self { header: view.header(), trailing: trailing.to_vec(), body: variant(body) })
            }
            Err(_) => Err(super::validate::explain(view)),
        }
    }

    /// Appends the PDU to `out`, which is unchanged after an error.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) -> Result<(), EncodeError> {
        let start = out.len();
        match self.write(Writer::new(out, self.header.version)) {
            Ok(length) => {
                length.put(&mut out[start + at::LENGTH..]);
                Ok(())
            }
            Err(fault) => {
                out.truncate(start);
                Err(EncodeError(fault.of(self.body.pdu_type())))
            }
        }
    }

    /// The PDU's bytes in a buffer of their own.
    pub fn to_bytes(&self) -> Result<Vec<u8>, EncodeError> {
        let mut bytes = Vec::new();
        self.encode(&mut bytes).map(|()| bytes)
    }

    /// Writes all but the length, and returns that.
    #[inline]
    fn write(&self, mut out: Writer<'_>) -> Result<u16, Fault> {
        if let Body::EntityState(state) = &self.body {
            self.header.put(PduType::ENTITY_STATE, out.extend_by());
            state.write(&mut out)?;
        } else {
            self.check_header()?;
            self.header.put(self.body.pdu_type(), out.extend_by());
            self.body.write(&mut out)?;
        }
        self.trailing.write(&mut out)?;
        out.close()?;
        narrow(out.offset(), "length", at::LENGTH)
    }

    /// Refuses a header that would make a receiver read the body as something else.
    fn check_header(&self) -> Result<(), Fault> {
        let Header { version, status, .. } = self.header;
        let refuse = |field, offset, why| Err(Fault::new(offset, Problem::Invalid(why)).within(field));
        match descriptor_of(&self.body).map(Descriptor::indicator) {
            Some(1..) if version < 7 => {
                refuse("version", at::VERSION, "must be 7 for a descriptor other than Munition")
            }
            Some(kind) if version >= 7 && kind != Descriptor::indicator_in(status, self.body.pdu_type()) => {
                refuse("status", at::STATUS, "does not announce this kind of descriptor")
            }
            _ => match &self.body {
                Body::Transmitter(radio) if version < 7 && !radio.parameters.is_empty() => {
                    refuse("version", at::VERSION, "must be 7 for variable transmitter parameters")
                }
                Body::Transmitter(radio) if version >= 7 && radio.version_6_padding != 0 => {
                    refuse("version", at::VERSION, "must be less than 7 for version_6_padding")
                }
                _ => Ok(()),
            },
        }
    }
}

fn descriptor_of(body: &Body) -> Option<&Descriptor> {
    match body {
        Body::Fire(Fire { descriptor, .. }) | Body::Detonation(Detonation { descriptor, .. }) => Some(descriptor),
        _ => None,
    }
}

impl Serialize for Pdu {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Header { version, exercise, family, timestamp, status, padding } = &self.header;
        let mut map = serializer.serialize_map(None)?;
        entry(&mut map, "version", version)?;
        entry(&mut map, "exercise", exercise)?;
        if family.0 != self.body.pdu_type().family() {
            entry(&mut map, "family", family)?;
        }
        entry(&mut map, "timestamp", timestamp)?;
        if *status != 0 {
            entry(&mut map, "status", status)?;
        }
        entry(&mut map, "padding", padding)?;
        self.body.add_to(&mut map)?;
        if !self.trailing.is_empty() {
            entry(&mut map, "trailing", &self.trailing)?;
        }
        map.end()
    }
}

/// Other keys beside these are ignored, so that a line which adds a frame number or a sender still reads as a PDU.
#[derive(Deserialize)]
struct PduJson {
    version: u8,
    exercise: u8,
    family: Option<ProtocolFamily>,
    #[serde(default)]
    timestamp: Timestamp,
    status: Option<u8>,
    padding: Option<In<Padding<1>>>,
    #[serde(flatten)]
    body: Body,
    trailing: Option<In<Vec<u8>>>,
}

impl<'de> Deserialize<'de> for Pdu {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = PduJson::deserialize(deserializer)?;
        let Self { mut header, body, .. } = Self::new(json.version, json.exercise, json.timestamp, json.body);
        header.family = json.family.unwrap_or(header.family);
        header.status = json.status.unwrap_or(header.status);
        header.padding = json.padding.map_or(header.padding, |padding| padding.0);
        Ok(Self { header, body, trailing: json.trailing.map_or_else(Vec::new, |bytes| bytes.0) })
    }
}
