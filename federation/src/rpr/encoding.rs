//! Rust values in their HLA encoding, without going through the schema or JSON.

use std::marker::PhantomData;

use simfed_pdus::dis::{CollisionType, DetonationResult, EntityId, EntityType, Force, Fuse, Marking, Warhead};

use crate::schema::{AttributeId, Cursor, ValueError, pad};

/// An attribute or parameter whose values are `T`s.
#[derive(Debug)]
pub struct Typed<T> {
    /// Its id.
    pub id: AttributeId,
    /// Its name.
    pub name: &'static str,
    value: PhantomData<fn(T) -> T>,
}

impl<T: Encoding> Typed<T> {
    /// The attribute or parameter of this name.
    pub const fn new(name: &'static str) -> Self {
        Self { id: AttributeId::of(name), name, value: PhantomData }
    }

    /// The value's HLA encoding.
    pub fn encode(&self, value: &T) -> Vec<u8> {
        let mut out = Vec::with_capacity(size_of::<T>());
        value.put(&mut out);
        out
    }

    /// The value that `bytes` encode.
    #[inline]
    pub fn decode(&self, bytes: &[u8]) -> Result<T, ValueError> {
        let mut input = Cursor::new(bytes);
        let value = T::get(&mut input).and_then(|value| input.finish(T::ALIGNMENT).map(|()| value));
        value.map_err(|error| error.in_field(self.name))
    }
}

impl<T> Clone for Typed<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Typed<T> {}

/// A Rust type that stands for one of RPR's data types. Use it through [`Typed`].
pub trait Encoding: Sized {
    /// The octet boundary.
    const ALIGNMENT: usize;

    /// Appends the value, after the padding that it needs.
    fn put(&self, out: &mut Vec<u8>);

    /// Reads the value, after its padding.
    fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError>;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Encoding for $number {
            const ALIGNMENT: usize = size_of::<Self>();

            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                pad(out, Self::ALIGNMENT);
                out.extend_from_slice(&self.to_be_bytes());
            }

            #[inline]
            fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
                input.align(Self::ALIGNMENT);
                Ok(Self::from_be_bytes(input.take(size_of::<Self>())?.try_into().expect("it took as many as asked")))
            }
        }
    )*};
}
numbers!(u8 u16 i16 u32 u64 f32 f64);

/// Encodes structs as fixed records of the fields given, in that order. The number is the widest field's boundary.
/// A struct's other fields, which RPR lacks, come from what follows `..`.
macro_rules! records {
    ($($name:ident($alignment:literal) { $($field:tt),* } $(..$rest:expr;)?)*) => {$(
        impl Encoding for $name {
            const ALIGNMENT: usize = $alignment;

            fn put(&self, out: &mut Vec<u8>) {
                pad(out, Self::ALIGNMENT);
                $(self.$field.put(out);)*
            }

            #[inline]
            fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
                input.align(Self::ALIGNMENT);
                Ok(Self { $($field: Encoding::get(input)?,)* $(..$rest)? })
            }
        }
    )*};
}
pub(crate) use records;

records! {
    EntityId(2) { site, application, entity }
    EntityType(2) { kind, domain, country, category, subcategory, specific, extra }
    Marking(1) { character_set, bytes }
    Force(1) { 0 }
    Fuse(2) { 0 }
    Warhead(2) { 0 }
    DetonationResult(1) { 0 }
    CollisionType(1) { 0 }
}

/// `HLAtoken`, which has no bytes.
impl Encoding for () {
    const ALIGNMENT: usize = 1;

    fn put(&self, _: &mut Vec<u8>) {}

    fn get(_: &mut Cursor<'_>) -> Result<Self, ValueError> {
        Ok(())
    }
}

/// `RPRboolean`.
impl Encoding for bool {
    const ALIGNMENT: usize = 1;

    fn put(&self, out: &mut Vec<u8>) {
        out.push(u8::from(*self));
    }

    #[inline]
    fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
        Ok(u8::get(input)? != 0)
    }
}

/// A fixed array, or a record of like fields.
impl<T: Encoding + Copy + Default, const N: usize> Encoding for [T; N] {
    const ALIGNMENT: usize = T::ALIGNMENT;

    #[inline]
    fn put(&self, out: &mut Vec<u8>) {
        self.iter().for_each(|element| element.put(out));
    }

    #[inline]
    fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
        let mut elements = [T::default(); N];
        for element in &mut elements {
            *element = T::get(input)?;
        }
        Ok(elements)
    }
}

/// Encodes a `Vec` of each type as a lengthless array.
macro_rules! lengthless_arrays {
    ($($element:ty)*) => {$(
        impl Encoding for Vec<$element> {
            const ALIGNMENT: usize = <$element>::ALIGNMENT;

            fn put(&self, out: &mut Vec<u8>) {
                self.iter().for_each(|element| element.put(out));
            }

            fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
                input.elements(None, Self::ALIGNMENT, Encoding::get)
            }
        }
    )*};
}
pub(super) use lengthless_arrays;
lengthless_arrays!(u8);

/// An `HLAvariableArray`.
#[derive(Debug, Default)]
pub(crate) struct Counted<T>(pub Vec<T>);

impl<T: Encoding> Encoding for Counted<T> {
    const ALIGNMENT: usize = if T::ALIGNMENT > u32::ALIGNMENT { T::ALIGNMENT } else { u32::ALIGNMENT };

    fn put(&self, out: &mut Vec<u8>) {
        pad(out, Self::ALIGNMENT);
        (self.0.len() as u32).put(out);
        self.0.iter().for_each(|element| element.put(out));
    }

    fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
        input.align(Self::ALIGNMENT);
        let count = u32::get(input)? as usize;
        input.elements(Some(count), T::ALIGNMENT, T::get).map(Self)
    }
}

/// `RTIobjectId`: an object's name, or nothing for no object. A character that it cannot hold becomes `?`.
impl Encoding for String {
    const ALIGNMENT: usize = 1;

    fn put(&self, out: &mut Vec<u8>) {
        out.extend(self.chars().map(|c| u8::try_from(c).ok().filter(|&byte| byte != 0).unwrap_or(b'?')).chain([0]));
    }

    fn get(input: &mut Cursor<'_>) -> Result<Self, ValueError> {
        let name = input.take(input.count_to_terminator(1)?)?;
        input.take(1)?;
        Ok(name.iter().map(|&byte| char::from(byte)).collect())
    }
}
