//! What turns the tables into types with their encoders and decoders. Fields are numbered from 1, in order.

/// Appends each of the fields.
macro_rules! put_fields {
    ($out:expr; $($field:expr),*) => {{
        let mut _number = 0;
        $(_number += 1; Wire::put($field, _number, $out);)*
    }};
}

/// Reads a message into the fields, and skips those that it does not know.
macro_rules! merge_fields {
    ($message:expr; $($field:expr),*) => {{
        let mut rest: &[u8] = $message;
        while !rest.is_empty() {
            let (_found, _raw) = wire::next_field(&mut rest)?;
            let mut _number = 0;
            $(_number += 1; if _found == _number { Wire::merge($field, _raw)?; })*
        }
    }};
}

/// A `oneof` of messages, as an enum.
macro_rules! alternatives {
    ($(#[$doc:meta])* $enum:ident: $($number:literal $name:ident $({ $($field:ident: $type:ty),* $(,)? })?;)*) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub enum $enum {
            $($name $({ $($field: $type),* })?,)*
        }

        impl $enum {
            /// Every name, in the order of the numbers, which start at 1.
            pub const NAMES: &[&str] = &[$(stringify!($name)),*];

            /// The number of its field in the `oneof`.
            #[inline]
            pub fn number(&self) -> u32 {
                match self {
                    $(Self::$name { .. } => $number,)*
                }
            }

            pub fn name(&self) -> &'static str {
                Self::NAMES[self.number() as usize - 1]
            }

            /// Shows each field, with its name.
            pub fn show_fields(&self, mut show: impl FnMut(&str, &dyn std::fmt::Debug)) {
                match self {
                    $(Self::$name $({ $($field),* })? => { $($(show(stringify!($field), $field);)*)? })*
                }
            }

            /// Appends the whole protobuf message.
            pub fn encode(&self, out: &mut Vec<u8>) {
                wire::put_nested(self.number(), out, |out| match self {
                    $(Self::$name $({ $($field),* })? => put_fields!(out; $($($field),*)?),)*
                });
            }

            /// Reads the whole protobuf message.
            pub fn decode(message: &[u8]) -> Result<Self, Malformed> {
                let (number, body) = wire::alternative(message)?;
                // A function for each keeps the frame of this one small.
                let decode: fn(&[u8]) -> Result<Self, Malformed> = match number {
                    $($number => |body| {
                        $($(let mut $field = <$type>::default();)*)?
                        merge_fields!(body; $($(&mut $field),*)?);
                        Ok(Self::$name $({ $($field),* })?)
                    },)*
                    _ => return Err(Malformed::UnknownAlternative(number)),
                };
                decode(body)
            }
        }
    };
}

macro_rules! calls {
    (@blank) => { Response::Done };
    (@blank $result:ident) => { Response::$result(Default::default()) };
    ($($number:literal $name:ident $({ $($fields:tt)* })? $(-> $result:ident)?;)*) => {
        alternatives! {
            /// What a federate asks of the RTI.
            Call: $($number $name $({ $($fields)* })?;)*
        }

        impl Call {
            /// A response of the kind that the call with this number gets.
            pub fn blank_response(number: u32) -> Option<Response> {
                Some(match number {
                    $($number => calls!(@blank $($result)?),)*
                    _ => return None,
                })
            }
        }
    };
}

macro_rules! responses {
    ($($name:ident($type:ty),)*) => {
        /// The result of a call that succeeded. The table of calls says which kind each one gets.
        #[derive(Clone, Debug, PartialEq)]
        pub enum Response {
            /// The call has no result.
            Done,
            $($name($type),)*
        }

        impl Response {
            #[inline]
            fn put(&self, out: &mut Vec<u8>) {
                match self {
                    Self::Done => {}
                    $(Self::$name(result) => result.put(1, out),)*
                }
            }

            fn merge(&mut self, body: &[u8]) -> Result<(), Malformed> {
                match self {
                    Self::Done => {}
                    $(Self::$name(result) => merge_fields!(body; result),)*
                }
                Ok(())
            }
        }
    };
}

/// Plain messages, as structs.
macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct $name {
            $(pub $field: $type),*
        }

        impl Wire for $name {
            fn put(&self, number: u32, out: &mut Vec<u8>) {
                wire::put_nested(number, out, |out| put_fields!(out; $(&self.$field),*));
            }

            fn merge(&mut self, raw: Raw<'_>) -> Result<(), Malformed> {
                merge_fields!(raw.bytes()?; $(&mut self.$field),*);
                Ok(())
            }
        }

        impl wire::Element for $name {}
    )*};
}

/// Enumerations whose values count from 0.
macro_rules! enumerations {
    ($($(#[$doc:meta])* $name:ident { $first:ident $(, $other:ident)* $(,)? })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub enum $name {
            #[default]
            $first,
            $($other),*
        }

        impl Wire for $name {
            fn put(&self, number: u32, out: &mut Vec<u8>) {
                (*self as u32).put(number, out);
            }

            fn merge(&mut self, raw: Raw<'_>) -> Result<(), Malformed> {
                let value = raw.varint()?;
                let known = usize::try_from(value).ok().and_then(|at| [Self::$first, $(Self::$other),*].get(at));
                *self = *known.ok_or(Malformed::UnknownValue { of: stringify!($name), value })?;
                Ok(())
            }
        }
    )*};
}

/// Messages whose one field is a big-endian number, in `$shortest` bytes if it fits and otherwise in 8.
macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident: $shortest:literal,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name(pub u64);

        impl $name {
            /// Stands for one that was absent or had a length that the RTI never gives out.
            pub const INVALID: Self = Self(u64::MAX);

            /// The bytes that a federate sees.
            pub fn to_bytes(self) -> Vec<u8> {
                self.0.to_be_bytes()[8 - wire::number_length(self.0, $shortest)..].to_vec()
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::INVALID
            }
        }

        impl Wire for $name {
            #[inline]
            fn put(&self, number: u32, out: &mut Vec<u8>) {
                wire::put_number(number, self.0, $shortest, out);
            }

            #[inline]
            fn merge(&mut self, raw: Raw<'_>) -> Result<(), Malformed> {
                self.0 = wire::read_number(raw, $shortest)?.unwrap_or(Self::INVALID.0);
                Ok(())
            }
        }

        impl wire::Element for $name {}
    )*};
}
