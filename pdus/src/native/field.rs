//! How each kind of field is read and written. Numbers are big-endian, and nothing is padded.

use nom::bytes::complete::take;
use nom::combinator::{fail, map_res};
use nom::number::complete as number;
use nom::{IResult, Parser};
use serde::ser::{Serialize, Serializer};

use super::ids::{FederateId, NodeId, ObjectId, Owner, RequestId, Tenure};
use crate::dis::SimulationAddress;

pub(super) type Parsed<'a, T> = IResult<&'a [u8], T, ()>;

pub(super) trait Field<'a>: Sized {
    fn read(input: &'a [u8]) -> Parsed<'a, Self>;
    fn write(&self, out: &mut Vec<u8>);
}

macro_rules! numbers {
    ($($type:ty: $parser:ident),*) => {$(
        impl<'a> Field<'a> for $type {
            #[inline]
            fn read(input: &'a [u8]) -> Parsed<'a, Self> {
                number::$parser(input)
            }

            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                out.extend_from_slice(&self.to_be_bytes());
            }
        }
    )*};
}
numbers!(u8: be_u8, u16: be_u16, u32: be_u32, u64: be_u64, i64: be_i64, f32: be_f32);

/// Structures that are their fields in order.
macro_rules! sequences {
    ($($type:ty { $($field:tt),* })*) => {$(
        impl<'a> Field<'a> for $type {
            #[inline]
            fn read(mut input: &'a [u8]) -> $crate::native::field::Parsed<'a, Self> {
                let value = Self { $($field: $crate::native::field::next(&mut input)?),* };
                Ok((input, value))
            }

            #[inline]
            fn write(&self, out: &mut Vec<u8>) {
                $(self.$field.write(out);)*
            }
        }
    )*};
}
pub(super) use sequences;

#[inline]
pub(super) fn next<'a, T: Field<'a>>(input: &mut &'a [u8]) -> Result<T, nom::Err<()>> {
    let (rest, value) = T::read(input)?;
    *input = rest;
    Ok(value)
}

sequences! {
    NodeId { 0 }
    FederateId { node, number }
    ObjectId { node, serial }
    RequestId { by, number }
    Tenure { epoch, owner }
}

impl<'a> Field<'a> for bool {
    #[inline]
    fn read(input: &'a [u8]) -> Parsed<'a, Self> {
        u8::read.map_opt(|byte| (byte < 2).then_some(byte == 1)).parse(input)
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        out.push((*self).into());
    }
}

/// A kind, a node and a number: always 13 bytes.
impl<'a> Field<'a> for Owner {
    fn read(input: &'a [u8]) -> Parsed<'a, Self> {
        let (rest, (kind, FederateId { node, number })) = (u8::read, FederateId::read).parse(input)?;
        let owner = match (kind, node, number) {
            (0, custodian, 0) => Self::Nobody { custodian },
            (1, NodeId::NONE, _) => Self::Simulator(SimulationAddress::new((number >> 16) as u16, number as u16)),
            (2, ..) => Self::Federate(FederateId { node, number }),
            _ => return fail().parse(input),
        };
        Ok((rest, owner))
    }

    fn write(&self, out: &mut Vec<u8>) {
        let (kind, node, number) = match *self {
            Self::Nobody { custodian } => (0, custodian, 0),
            Self::Simulator(at) => (1, NodeId::NONE, u32::from(at.site) << 16 | u32::from(at.application)),
            Self::Federate(FederateId { node, number }) => (2, node, number),
        };
        out.push(kind);
        FederateId { node, number }.write(out);
    }
}

/// A byte that says whether the value follows.
impl<'a, T: Field<'a>> Field<'a> for Option<T> {
    #[inline]
    fn read(input: &'a [u8]) -> Parsed<'a, Self> {
        let (input, is_present) = bool::read(input)?;
        nom::combinator::cond(is_present, T::read).parse(input)
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        self.is_some().write(out);
        self.iter().for_each(|value| value.write(out));
    }
}

/// The node of another site that a record's source speaks for. It ends a record, and is left out if there is none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct OnBehalf(pub Option<NodeId>);

impl OnBehalf {
    #[inline]
    pub fn of(author: NodeId, source: NodeId) -> Self {
        Self((author != source).then_some(author))
    }

    /// The record's author.
    #[inline]
    pub fn or(self, source: NodeId) -> NodeId {
        self.0.unwrap_or(source)
    }

    pub(super) fn is_none(&self) -> bool {
        self.0.is_none()
    }
}

impl<'a> Field<'a> for OnBehalf {
    #[inline]
    fn read(input: &'a [u8]) -> Parsed<'a, Self> {
        nom::combinator::opt(NodeId::read).map(|node| Self(node.filter(|&it| it != NodeId::NONE))).parse(input)
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        self.0.iter().for_each(|node| node.write(out));
    }
}

/// A 32-bit count, and the items.
impl<'a, T: Field<'a>> Field<'a> for Vec<T> {
    fn read(input: &'a [u8]) -> Parsed<'a, Self> {
        let (mut input, count) = u32::read(input)?;
        // Collecting reserves nothing in advance, so a false count costs no memory.
        let items = (0..count).map(|_| next(&mut input)).collect::<Result<_, _>>()?;
        Ok((input, items))
    }

    fn write(&self, out: &mut Vec<u8>) {
        (self.len() as u32).write(out);
        self.iter().for_each(|item| item.write(out));
    }
}

impl<'a, A: Field<'a>, B: Field<'a>> Field<'a> for (A, B) {
    #[inline]
    fn read(input: &'a [u8]) -> Parsed<'a, Self> {
        (A::read, B::read).parse(input)
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        self.0.write(out);
        self.1.write(out);
    }
}

/// A 32-bit length, and that many bytes. In JSON they are hexadecimal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bytes<'a>(pub &'a [u8]);

impl<'a> Field<'a> for Bytes<'a> {
    #[inline]
    fn read(input: &'a [u8]) -> Parsed<'a, Self> {
        u32::read.flat_map(take).map(Self).parse(input)
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        (self.0.len() as u32).write(out);
        out.extend_from_slice(self.0);
    }
}

impl Serialize for Bytes<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&hex::encode(self.0))
    }
}

impl<'a> Field<'a> for &'a str {
    fn read(input: &'a [u8]) -> Parsed<'a, Self> {
        map_res(Bytes::read, |bytes| std::str::from_utf8(bytes.0)).parse(input)
    }

    fn write(&self, out: &mut Vec<u8>) {
        Bytes(self.as_bytes()).write(out);
    }
}

/// Attribute or parameter values: [`Bytes`] that hold, for each, its 64-bit id and its value as [`Bytes`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Values<'a>(&'a [u8]);

impl<'a> Values<'a> {
    /// Lays values out in `buffer`, replacing what it held.
    #[inline]
    pub fn new<'v>(values: impl IntoIterator<Item = (u64, &'v [u8])>, buffer: &'a mut Vec<u8>) -> Self {
        buffer.clear();
        values.into_iter().for_each(|(id, value)| (id, Bytes(value)).write(buffer));
        Self(buffer)
    }

    #[inline]
    pub fn iter(self) -> impl Iterator<Item = (u64, &'a [u8])> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || next(&mut rest).ok().map(|(id, Bytes(value))| (id, value)))
    }
}

impl<'a> Field<'a> for Values<'a> {
    #[inline]
    fn read(input: &'a [u8]) -> Parsed<'a, Self> {
        let (input, Bytes(all)) = Bytes::read(input)?;
        let mut rest = all;
        while !rest.is_empty() {
            next::<(u64, Bytes<'_>)>(&mut rest)?;
        }
        Ok((input, Self(all)))
    }

    #[inline]
    fn write(&self, out: &mut Vec<u8>) {
        Bytes(self.0).write(out);
    }
}

impl Serialize for Values<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter().map(|(id, value)| (format!("{id:016x}"), Bytes(value))))
    }
}
