//! A serializer that writes a PDU exactly as serde_json does, in less time, and its names without a second pass.
//!
//! serde_json looks at each byte of each string in turn. Here keys, which are field names, are not looked at, and other
//! strings, most of which are long runs of hexadecimal, are checked many bytes at a time.

use std::ops::Range;

use foldhash::HashMap;
use serde::ser::{self, Error as _, Impossible, Serialize};
use serde_json::Error;
use simfed_pdus::dis::Pdu;
use simfed_pdus::names::{JsonNames, Names};

use crate::text::Line;

/// Beyond this many bytes, the names that were kept are found afresh.
const MAX_KEPT_BYTES: usize = 4 << 20;

/// Writes PDUs and their names.
#[derive(Debug)]
pub struct PduWriter<'a> {
    json: Json,
    names: JsonNames<'a>,
    /// Finding a PDU's names costs half as much as writing it, and most PDUs have those of an earlier one.
    names_by_signature: HashMap<Vec<u8>, Range<usize>>,
    kept_names: Vec<u8>,
    kept_bytes: usize,
}

impl<'a> PduWriter<'a> {
    pub fn new(names: &'a Names) -> Self {
        Self {
            json: Json::default(),
            names: JsonNames::new(names),
            names_by_signature: HashMap::default(),
            kept_names: Vec::new(),
            kept_bytes: 0,
        }
    }

    /// Appends the PDU's JSON, and gives that of its names.
    pub fn write(&mut self, out: &mut Vec<u8>, pdu: &Pdu) -> Result<&[u8], Error> {
        let json = &mut self.json;
        json.path.clear();
        json.signature.clear();
        std::mem::swap(&mut json.out, out);
        let written = pdu.serialize(&mut *json);
        std::mem::swap(&mut json.out, out);
        written?;
        let place = self.names_by_signature.get(&self.json.signature).cloned().unwrap_or_else(|| self.keep_names(pdu));
        Ok(&self.kept_names[place])
    }

    #[cold]
    fn keep_names(&mut self, pdu: &Pdu) -> Range<usize> {
        if self.kept_bytes > MAX_KEPT_BYTES {
            self.names_by_signature.clear();
            self.kept_names.clear();
            self.kept_bytes = 0;
        }
        let start = self.kept_names.len();
        self.names.write(pdu, &mut self.kept_names);
        let place = start..self.kept_names.len();
        self.kept_bytes += self.json.signature.len() + place.len();
        self.names_by_signature.insert(self.json.signature.clone(), place.clone());
        place
    }
}

/// One step of the way to the value that is being written.
#[derive(Debug)]
enum Step {
    /// Where the key is in the output.
    Key(Range<usize>),
    Index(u32),
}

#[derive(Debug, Default)]
struct Json {
    out: Vec<u8>,
    is_key: bool,
    path: Vec<Step>,
    /// The path, the enumeration and the value of each enumerated field, which is all that the names depend on.
    signature: Vec<u8>,
    /// How many steps the path shares with the last one in the signature.
    shared_steps: usize,
}

impl Json {
    #[inline]
    fn open(&mut self, bracket: u8) -> Result<&mut Self, Error> {
        self.out.push(bracket);
        self.path.push(Step::Index(0));
        Ok(self)
    }

    /// Each member is followed by a comma, and the last one's becomes the bracket.
    #[inline]
    fn close(&mut self, bracket: u8) -> Result<(), Error> {
        self.out.pop_if(|last| *last == b',');
        self.out.push(bracket);
        self.path.pop();
        Ok(())
    }

    #[inline]
    fn member(&mut self, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        self.shared_steps = self.shared_steps.min(self.path.len() - 1);
        value.serialize(&mut *self)?;
        if let Some(Step::Index(index)) = self.path.last_mut() {
            *index += 1;
        }
        self.literal(",")
    }

    #[inline(always)]
    fn key(&mut self, key: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        let start = self.out.len();
        self.is_key = true;
        key.serialize(&mut *self)?;
        self.is_key = false;
        if let Some(step) = self.path.last_mut() {
            *step = Step::Key(start..self.out.len());
        }
        self.literal(":")
    }

    /// Adds the value that was written from `start` on to the signature.
    fn sign(&mut self, enumeration: &str, start: usize) {
        self.signature.push(self.shared_steps as u8);
        for step in &self.path[self.shared_steps..] {
            match step {
                Step::Key(key) => self.signature.extend_from_slice(&self.out[key.clone()]),
                Step::Index(index) => self.signature.text(".").extend_from_slice(&index.to_le_bytes()),
            }
        }
        self.signature.text(enumeration).text("=").extend_from_slice(&self.out[start..]);
        self.shared_steps = self.path.len();
    }

    #[inline(never)]
    fn string(&mut self, text: &str) -> Result<(), Error> {
        if needs_escapes(text) { serde_json::to_writer(&mut self.out, text) } else { self.quoted(text) }
    }

    #[inline(always)]
    fn quoted(&mut self, text: &str) -> Result<(), Error> {
        // One check for room serves the three copies.
        self.out.reserve(text.len() + 2);
        self.out.text("\"").text(text);
        self.literal("\"")
    }

    #[inline]
    fn literal(&mut self, text: &str) -> Result<(), Error> {
        self.out.text(text);
        Ok(())
    }
}

/// With no early exit, so that it is vectorised.
fn needs_escapes(text: &str) -> bool {
    text.bytes().fold(false, |found, byte| found | (byte < b' ') | (byte == b'"') | (byte == b'\\'))
}

fn unsupported<T>(name: &str) -> Result<T, Error> {
    Err(Error::custom(format!("{name} has no JSON form")))
}

macro_rules! integers {
    ($($method:ident $type:ty),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<(), Error> {
            match u64::try_from(i128::from(value)) {
                Ok(unsigned) => self.out.integer(unsigned),
                Err(_) => self.out.text(itoa::Buffer::new().format(value)),
            };
            Ok(())
        }
    )*};
}

macro_rules! floats {
    ($($method:ident $type:ty),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result<(), Error> {
            match value.to_bits() {
                0 => self.literal("0.0"),
                _ if value.is_finite() => self.literal(zmij::Buffer::new().format_finite(value)),
                _ => self.literal("null"),
            }
        }
    )*};
}

impl ser::Serializer for &mut Json {
    type Ok = ();
    type Error = Error;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    // No PDU has these shapes.
    type SerializeTupleStruct = Impossible<(), Error>;
    type SerializeTupleVariant = Impossible<(), Error>;
    type SerializeStructVariant = Impossible<(), Error>;

    integers!(serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64);
    integers!(serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64);
    floats!(serialize_f32 f32, serialize_f64 f64);

    fn serialize_bool(self, value: bool) -> Result<(), Error> {
        self.literal(if value { "true" } else { "false" })
    }

    fn serialize_char(self, value: char) -> Result<(), Error> {
        self.serialize_str(value.encode_utf8(&mut [0; 4]))
    }

    #[inline(always)]
    fn serialize_str(self, value: &str) -> Result<(), Error> {
        if self.is_key { self.quoted(value) } else { self.string(value) }
    }

    fn serialize_bytes(self, value: &[u8]) -> Result<(), Error> {
        self.collect_seq(value)
    }

    fn serialize_none(self) -> Result<(), Error> {
        self.literal("null")
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result<(), Error> {
        value.serialize(self)
    }

    fn serialize_unit(self) -> Result<(), Error> {
        self.literal("null")
    }

    fn serialize_unit_struct(self, _: &str) -> Result<(), Error> {
        self.literal("null")
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result<(), Error> {
        self.serialize_str(variant)
    }

    #[inline]
    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, name: &str, value: &T) -> Result<(), Error> {
        let start = self.out.len();
        value.serialize(&mut *self)?;
        // An enumeration's name ends in its number in SISO-REF-010.
        if name.as_bytes().last().is_some_and(u8::is_ascii_digit) {
            self.sign(name, start);
        }
        Ok(())
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &str,
        _: u32,
        variant: &str,
        value: &T,
    ) -> Result<(), Error> {
        self.collect_map([(variant, value)])
    }

    #[inline]
    fn serialize_seq(self, _: Option<usize>) -> Result<Self, Error> {
        self.open(b'[')
    }

    fn serialize_tuple(self, _: usize) -> Result<Self, Error> {
        self.open(b'[')
    }

    #[inline]
    fn serialize_map(self, _: Option<usize>) -> Result<Self, Error> {
        self.open(b'{')
    }

    fn serialize_struct(self, _: &str, _: usize) -> Result<Self, Error> {
        self.open(b'{')
    }

    fn serialize_tuple_struct(self, name: &str, _: usize) -> Result<Impossible<(), Error>, Error> {
        unsupported(name)
    }

    fn serialize_tuple_variant(self, name: &str, _: u32, _: &str, _: usize) -> Result<Impossible<(), Error>, Error> {
        unsupported(name)
    }

    fn serialize_struct_variant(self, name: &str, _: u32, _: &str, _: usize) -> Result<Impossible<(), Error>, Error> {
        unsupported(name)
    }
}

macro_rules! compounds {
    ($($trait:ident until $bracket:literal { $($methods:tt)* })*) => {$(
        impl ser::$trait for &mut Json {
            type Ok = ();
            type Error = Error;

            $($methods)*

            #[inline]
            fn end(self) -> Result<(), Error> {
                self.close($bracket)
            }
        }
    )*};
}

compounds! {
    SerializeSeq until b']' {
        #[inline]
        fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
            self.member(value)
        }
    }
    SerializeTuple until b']' {
        fn serialize_element<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
            self.member(value)
        }
    }
    SerializeMap until b'}' {
        #[inline]
        fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), Error> {
            self.key(key)
        }

        #[inline(always)]
        fn serialize_entry<K: Serialize + ?Sized, V: Serialize + ?Sized>(&mut self, key: &K, value: &V) -> Result<(), Error> {
            self.key(key).and_then(|()| self.member(value))
        }

        #[inline]
        fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), Error> {
            self.member(value)
        }
    }
    SerializeStruct until b'}' {
        fn serialize_field<T: Serialize + ?Sized>(&mut self, key: &'static str, value: &T) -> Result<(), Error> {
            self.key(key).and_then(|()| self.member(value))
        }
    }
}

#[cfg(test)]
mod tests {
    use simfed_pdus::dis::{PduType, PduView};

    use super::*;

    #[test]
    fn every_type_comes_out_as_from_serde_json_and_with_its_own_names() {
        let (mut random, mut writer) = (fastrand::Rng::with_seed(7), PduWriter::new(Names::builtin()));
        for kind in PduType::all().chain([PduType(200)]) {
            let mut compared = 0;
            for round in 0..100 {
                // Mostly zeros and small numbers, so that counts and lengths often fit.
                let byte = |_| match random.u8(..100) {
                    draw if draw >= round => 0,
                    _ if random.bool() => random.u8(..4),
                    _ => random.u8(..),
                };
                let mut bytes: Vec<u8> = (0..512).map(byte).collect();
                bytes[..12].copy_from_slice(&[7, 1, kind.0, kind.family(), 0, 0, 0, 0, 2, 0, 0, 0]);
                let Ok(pdu) = PduView::new(&bytes).unwrap().decode() else { continue };
                let (mut ours, mut names) = (Vec::new(), Vec::new());
                JsonNames::new(Names::builtin()).write(&pdu, &mut names);
                assert_eq!(str::from_utf8(writer.write(&mut ours, &pdu).unwrap()), str::from_utf8(&names));
                assert_eq!(String::from_utf8(ours).unwrap(), serde_json::to_string(&pdu).unwrap());
                compared += 1;
            }
            assert!(compared > 0, "{kind}");
        }
    }
}
