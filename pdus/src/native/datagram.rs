//! The header, and the framing of records.

use serde::Serialize;

use super::field::{Field, sequences};
use super::ids::{NodeId, ObjectId};
use super::records::Record;

/// No DIS PDU starts like this.
const MAGIC: [u8; 2] = *b"SF";
/// The protocol version. Nodes of different versions ignore each other.
pub const VERSION: u8 = 1;
/// The length of the tag that ends an authenticated datagram.
pub const TAG_LENGTH: usize = 16;

/// One numbered series of datagrams from one node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Stream(pub u16);

impl Stream {
    /// The state of objects that are in no cell. Streams from 1 hold the state in each group of the pool.
    pub const BASE: Self = Self(0);
    /// What is delivered once and in order.
    pub const EVENTS: Self = Self(0xfffe);
    /// Heartbeats and requests, which are not numbered and not repaired.
    pub const CONTROL: Self = Self(0xffff);

    /// The multicast group that carries the stream: 0 for the base group, else its place in the pool, from 1.
    pub fn group(self) -> u16 {
        if self >= Self::EVENTS { 0 } else { self.0 }
    }
}

/// What every datagram starts with, after the magic and the version.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Header {
    pub authenticated: bool,
    /// A hash of the world's name.
    pub world: u32,
    pub source: NodeId,
    /// Counts every datagram that the node sends, repairs included, so that a replay can be told.
    pub serial: u64,
    /// Nanoseconds by the source's clock, as are all times in its records.
    pub sent_at: i64,
    pub stream: Stream,
    /// The datagram's number in its stream, from 1.
    pub sequence: u64,
}

sequences! {
    Stream { 0 }
    Header { authenticated, world, source, serial, sent_at, stream, sequence }
}

impl Header {
    pub const LENGTH: usize = 42;

    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(&[MAGIC[0], MAGIC[1], VERSION]);
        self.write(out);
    }
}

/// Why bytes are not a datagram or a record of this protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("it does not start with a federation header")]
    Header,
    #[error("it has protocol version {0}, not {VERSION}")]
    Version(u8),
    #[error("the record at byte {offset} of the body runs past the end")]
    Length { offset: usize },
    #[error("the field {field} of a {record} record is cut short or invalid")]
    Field { record: &'static str, field: &'static str },
}

/// A datagram whose header is sound.
#[derive(Clone, Copy, Debug)]
pub struct Datagram<'a> {
    pub header: Header,
    /// The records.
    pub body: &'a [u8],
    /// Empty unless the datagram is authenticated. It covers every byte before it.
    pub tag: &'a [u8],
}

impl<'a> Datagram<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Result<Self, Malformed> {
        let rest = match bytes.strip_prefix(&MAGIC).and_then(<[u8]>::split_first) {
            Some((&VERSION, rest)) => rest,
            Some((&version, _)) => return Err(Malformed::Version(version)),
            None => return Err(Malformed::Header),
        };
        let (rest, header) = Header::read(rest).map_err(|_| Malformed::Header)?;
        let length = rest.len().checked_sub(if header.authenticated { TAG_LENGTH } else { 0 });
        let (body, tag) = rest.split_at(length.filter(|_| header.source != NodeId::NONE).ok_or(Malformed::Header)?);
        Ok(Self { header, body, tag })
    }

    #[inline]
    pub fn records(&self) -> Records<'a> {
        records(self.body)
    }
}

/// Whether a datagram of unknown origin is of this protocol.
pub fn looks_like_native(bytes: &[u8]) -> bool {
    Datagram::new(bytes)
        .is_ok_and(|datagram| !datagram.records().any(|record| matches!(record, Err(Malformed::Length { .. }))))
}

/// The records in a datagram's body, or in reassembled fragments.
#[inline]
pub fn records(body: &[u8]) -> Records<'_> {
    Records { body, offset: 0 }
}

/// The objects that a body's Update and Entity records are about, found without decoding the rest.
#[inline]
pub fn updated_objects(body: &[u8]) -> impl Iterator<Item = ObjectId> {
    let mut records = records(body);
    let frames = std::iter::from_fn(move || records.next_frame()?.ok());
    frames.filter(|&(kind, _)| matches!(kind, UPDATE | ENTITY)).filter_map(|(_, it)| Some(ObjectId::read(it).ok()?.1))
}

/// The kinds of the records that begin with the object that they update.
const UPDATE: u8 = 17;
const ENTITY: u8 = 18;

/// Each record is a kind, a 24-bit length and that many bytes. A bad length ends the iteration; a bad field does not.
#[derive(Clone, Debug)]
pub struct Records<'a> {
    body: &'a [u8],
    offset: usize,
}

impl<'a> Iterator for Records<'a> {
    type Item = Result<Record<'a>, Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        Some(self.next_frame()?.and_then(|(kind, content)| Record::decode(kind, content)))
    }
}

impl<'a> Records<'a> {
    /// The next record's kind and content.
    #[inline]
    fn next_frame(&mut self) -> Option<Result<(u8, &'a [u8]), Malformed>> {
        let offset = self.offset;
        let rest = self.body.get(offset..).filter(|rest| !rest.is_empty())?;
        let framed = u32::read(rest)
            .ok()
            .and_then(|(rest, word)| Some((word >> 24, rest.get(..word as usize & Record::LONGEST)?)));
        let Some((kind, content)) = framed else {
            self.offset = self.body.len();
            return Some(Err(Malformed::Length { offset }));
        };
        self.offset += Record::HEADER_LENGTH + content.len();
        Some(Ok((kind as u8, content)))
    }
}
