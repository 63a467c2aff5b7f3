//! The macros in which layouts are stated.

/// Declares a struct with public fields, and its JSON form. The fields after `;` are shown only when not default.
macro_rules! fields {
    (
        $(#[$meta:meta])* $name:ident
        $({ $(#[$doc:meta])* $field:ident: $type:ty })* ; $({ $(#[$note_doc:meta])* $note:ident: $note_type:ty })*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
            $($(#[$note_doc])* pub $note: $note_type,)*
        }

        const _: () = {
            use serde::ser::SerializeMap;
            use $crate::dis::wire::json;

            impl serde::Serialize for $name {
                fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                    let mut map = serializer.serialize_map(None)?;
                    $(json::entry(&mut map, stringify!($field), &self.$field)?;)*
                    $(if self.$note != <$note_type>::default() {
                        json::entry(&mut map, stringify!($note), &self.$note)?;
                    })*
                    map.end()
                }
            }

            impl json::Object for $name {
                const NAME: &'static str = stringify!($name);
                const KEYS: &'static [&'static str] = &[$(stringify!($field),)* $(stringify!($note),)*];

                fn set<'de, M: serde::de::MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error> {
                    match key {
                        $(stringify!($field) => json::In::fill(&mut self.$field, map),)*
                        $(stringify!($note) => json::In::fill(&mut self.$note, map),)*
                        _ => Err(serde::de::Error::unknown_field(key, Self::KEYS)),
                    }
                }
            }

            impl<'de> serde::Deserialize<'de> for $name {
                fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                    json::object(deserializer)
                }
            }

            json::as_serde!($name);
        };
    };
}

/// States records of constant size: their fields in wire order.
macro_rules! record {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $crate::dis::wire::fields! { $(#[$meta])* #[derive(Copy)] $name $({ $(#[$doc])* $field: $type })* ; }

        impl $crate::dis::wire::Fixed for $name {
            const SIZE: usize = 0 $(+ <$type as $crate::dis::wire::Fixed>::SIZE)*;

            #[inline]
            fn get(bytes: &[u8]) -> Self {
                let (bytes, offset) = (&bytes[..Self::SIZE], &mut 0);
                Self { $($field: $crate::dis::wire::Fixed::get_next(bytes, offset),)* }
            }

            #[inline]
            fn put(&self, bytes: &mut [u8]) {
                let (bytes, offset) = (&mut bytes[..Self::SIZE], &mut 0);
                $($crate::dis::wire::Fixed::put_next(&self.$field, bytes, offset);)*
            }
        }
    )*};
}

/// States PDU bodies and records of varying size.
///
/// ```text
/// Name {
///     field: Type,                        // the fixed part, in wire order: its length is checked once
///     [count: u8 = items.len()]           // on the wire before the next field, but derived and not in the struct
///     other: Type,
/// } => {
///     items: Vec<Item> = list(count),     // the variable part: each field has a nom parser, which sees those before it
/// } + {
///     odd: bool = count > 9,              // in the struct but not on the wire: what else `count` has to be rebuilt from
/// } ! {
///     items: items.len() != 1 => "why",   // what must hold between fields, or the bytes would read as something else
/// }
/// ```
macro_rules! layout {
    ($(
        $(#[$meta:meta])* $name:ident {
            $($([$count:ident: $count_type:ty = $count_value:expr])* $(#[$doc:meta])* $field:ident: $type:ty,)*
        } $(=> {
            $(
                $([$late:ident: $late_type:ty = $late_value:expr])*
                $(#[$tail_doc:meta])* $tail:ident: $tail_type:ty = $parser:expr,
            )*
        })? $(+ {
            $($(#[$note_doc:meta])* $note:ident: $note_type:ty = $note_value:expr,)*
        })? $(! {
            $($checked:ident: $condition:expr => $why:literal,)*
        })?
    )*) => {$(
        $crate::dis::wire::fields! {
            $(#[$meta])* $name
            $({ $(#[$doc])* $field: $type })* $($({ $(#[$tail_doc])* $tail: $tail_type })*)? ;
            $($({ $(#[$note_doc])* $note: $note_type })*)?
        }

        #[allow(unused, reason = "a layout may lack any of its parts")]
        const _: () = {
            use $crate::dis::error::{Fault, Problem};
            use $crate::dis::wire::{self, Fixed};

            const FIXED_SIZE: usize = 0 $($(+ <$count_type>::SIZE)* + <$type>::SIZE)*;

            impl $name {
                pub(in crate::dis) const FIELDS: wire::Fields =
                    &[$($((stringify!($count), <$count_type>::SIZE),)* (stringify!($field), <$type>::SIZE),)*];
            }

            impl wire::Read for $name {
                const LEAST: usize = FIXED_SIZE;

                #[inline(always)]
                fn read(input: wire::Input<'_>) -> wire::Parsed<'_, Self> {
                    let Some((bytes, rest)) = input.rest.split_first_chunk::<FIXED_SIZE>() else {
                        return Err(input.truncated(Self::FIELDS));
                    };
                    let (input, record, offset) = (wire::Input { rest, ..input }, input.offset(), &mut 0);
                    $(
                        $(let $count = <$count_type>::get_next(bytes, offset);)*
                        let $field = <$type>::get_next(bytes, offset);
                    )*
                    $($(
                        $(let (input, $late) = wire::field(stringify!($late), <$late_type as wire::Read>::read(input))?;)*
                        input.reading.record.set(record);
                        let (input, $tail): (_, $tail_type) =
                            wire::field(stringify!($tail), ($parser)(input))?;
                    )*)?
                    $($(let $note = $note_value;)*)?
                    Ok((input, Self { $($field,)* $($($tail,)*)? $($($note,)*)? }))
                }
            }

            impl wire::Write for $name {
                #[inline]
                fn write(&self, out: &mut wire::Writer<'_>) -> Result<(), Fault> {
                    let Self { $($field,)* $($($tail,)*)? $($($note,)*)? } = self;
                    let (start, offset) = (out.offset(), &mut 0);
                    $($(if !$condition {
                        return Err(Fault::new(start, Problem::Invalid($why)).within(stringify!($checked)));
                    })*)?
                    let bytes = out.extend_by::<FIXED_SIZE>();
                    $(
                        $(wire::narrow::<$count_type>($count_value, stringify!($count), start + *offset)?
                            .put_next(bytes, offset);)*
                        $field.put_next(bytes, offset);
                    )*
                    $($(
                        $(wire::narrow::<$late_type>($late_value, stringify!($late), out.offset())?.write(out)?;)*
                        out.record = start;
                        $tail.write(out).map_err(|fault| fault.within(stringify!($tail)))?;
                    )*)?
                    Ok(())
                }
            }
        };
    )*};
}

/// States content whose layout depends on a tag that was read earlier. Under any other tag it stays bytes.
macro_rules! choice {
    ($($(#[$meta:meta])* $name:ident by $tag_type:ty { $($tag:pat => $variant:ident($type:ty),)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        pub enum $name {
            $($variant($type),)*
            /// Of a kind that has no layout here, or not of the size that its kind has.
            #[serde(with = "crate::dis::wire::json::field")]
            Bytes(Vec<u8>),
        }

        #[allow(dead_code, reason = "a choice is read in one of two ways")]
        const _: () = {
            use $crate::dis::wire::{self, Input, Parsed, Read};

            wire::json::as_serde!($name);

            impl Default for $name {
                fn default() -> Self {
                    Self::Bytes(Vec::new())
                }
            }

            impl $name {
                /// Reads the layout that `tag` selects, or else `unknown_length` bytes.
                #[inline(always)]
                pub(in crate::dis) fn read_as(tag: $tag_type, unknown_length: usize, input: Input<'_>) -> Parsed<'_, Self> {
                    match tag {
                        $($tag => Read::read(input).map(|(rest, content)| (rest, Self::$variant(content))),)*
                        _ => Self::read_bytes(unknown_length, input),
                    }
                }

                #[inline(always)]
                fn read_bytes(length: usize, input: Input<'_>) -> Parsed<'_, Self> {
                    wire::bytes(length)(input).map(|(rest, bytes)| (rest, Self::Bytes(bytes)))
                }

                /// Reads all of the input: as the layout that `tag` selects if that fits exactly, and as bytes if not.
                pub(in crate::dis) fn whole<'a>(tag: $tag_type) -> impl Fn(Input<'a>) -> Parsed<'a, Self> {
                    #[inline(always)]
                    move |input| match Self::read_as(tag, input.rest.len(), input) {
                        Ok((left, content)) if left.rest.is_empty() => Ok((left, content)),
                        _ => Self::read_bytes(input.rest.len(), input),
                    }
                }

                /// Whether this may be written under `tag`.
                pub(in crate::dis) fn suits(&self, tag: $tag_type) -> bool {
                    matches!((tag, self), $(($tag, Self::$variant(_)))|* | (_, Self::Bytes(_)))
                }
            }

            impl wire::Write for $name {
                fn write(&self, out: &mut wire::Writer<'_>) -> Result<(), $crate::dis::error::Fault> {
                    match self {
                        $(Self::$variant(content) => content.write(out)?,)*
                        Self::Bytes(bytes) => bytes.write(out)?,
                    }
                    out.close()
                }
            }
        };
    )*};
}

/// States newtypes that keep any number, each with the UID of its SISO-REF-010 table if it has one table.
macro_rules! enumerations {
    ($($(#[$meta:meta])* $name:ident($number:ty) $(= $uid:literal)?;)*) => {$(
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub $number);

        $(impl $name {
            /// The table of SISO-REF-010 that names the values.
            pub const UID: u16 = $uid;
        })?

        impl $crate::dis::wire::Fixed for $name {
            const SIZE: usize = size_of::<$number>();

            #[inline]
            fn get(bytes: &[u8]) -> Self {
                Self($crate::dis::wire::Fixed::get(bytes))
            }

            #[inline]
            fn put(&self, bytes: &mut [u8]) {
                $crate::dis::wire::Fixed::put(&self.0, bytes);
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_newtype_struct(concat!(stringify!($name) $(, "#", $uid)?), &self.0)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                serde::Deserialize::deserialize(deserializer).map(Self)
            }
        }

        $crate::dis::wire::json::as_serde!($name);
    )*};
}

pub(in crate::dis) use {choice, enumerations, fields, layout, record};
