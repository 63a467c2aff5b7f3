//! The JSON form of fields. It differs from serde's own where that would lose bits or be hard to read.

use std::fmt;

use serde::de::{self, Deserializer, Visitor};
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize, Serializer};

use super::Padding;

/// How a field appears in JSON.
pub(in crate::dis) trait Json: Sized {
    fn to_json<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error>;

    fn from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error>;

    /// Whether the field is left out, because it is its default and says nothing.
    fn is_omitted(&self) -> bool {
        false
    }

    /// Lists are arrays, except that bytes override this to be hex.
    fn list_to_json<S: Serializer>(items: &[Self], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(items.iter().map(Out))
    }

    fn list_from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Self>, D::Error> {
        Ok(Vec::<In<Self>>::deserialize(deserializer)?.into_iter().map(|item| item.0).collect())
    }
}

/// Serialises a field in its [`Json`] form.
pub(in crate::dis) struct Out<'a, T>(pub &'a T);

impl<T: Json> Serialize for Out<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.to_json(serializer)
    }
}

/// Deserialises a field from its [`Json`] form.
pub(in crate::dis) struct In<T>(pub T);

impl<T: Json> In<T> {
    /// Reads the next value of `map` into `field`.
    pub fn fill<'de, M: de::MapAccess<'de>>(field: &mut T, map: &mut M) -> Result<(), M::Error> {
        map.next_value().map(|Self(value)| *field = value)
    }
}

impl<'de, T: Json> Deserialize<'de> for In<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::from_json(deserializer).map(Self)
    }
}

/// For `#[serde(with)]`.
pub(in crate::dis) mod field {
    use super::{Deserializer, Json, Serializer};

    pub fn serialize<T: Json, S: Serializer>(value: &T, serializer: S) -> Result<S::Ok, S::Error> {
        value.to_json(serializer)
    }

    pub fn deserialize<'de, T: Json, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
        T::from_json(deserializer)
    }
}

/// Writes one field of an object, unless it is omitted. Inlined, its name is copied as a constant.
#[inline(always)]
pub(in crate::dis) fn entry<M: SerializeMap, T: Json>(map: &mut M, name: &str, value: &T) -> Result<(), M::Error> {
    if value.is_omitted() { Ok(()) } else { map.serialize_entry(name, &Out(value)) }
}

/// A struct whose fields can be set by name.
pub(in crate::dis) trait Object: Default {
    const NAME: &'static str;
    const KEYS: &'static [&'static str];

    /// Reads the next value of `map` into the field called `key`.
    fn set<'de, M: de::MapAccess<'de>>(&mut self, key: &str, map: &mut M) -> Result<(), M::Error>;
}

/// Reads an object. A missing field keeps its default, and an unknown one is an error.
pub(in crate::dis) fn object<'de, T: Object, D: Deserializer<'de>>(deserializer: D) -> Result<T, D::Error> {
    struct Filler<T>(T);

    impl<'de, T: Object> Visitor<'de> for Filler<T> {
        type Value = T;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "the fields of {}", T::NAME)
        }

        fn visit_map<M: de::MapAccess<'de>>(mut self, mut map: M) -> Result<T, M::Error> {
            while let Some(key) = map.next_key::<String>()? {
                self.0.set(&key, &mut map)?;
            }
            Ok(self.0)
        }
    }

    deserializer.deserialize_map(Filler(T::default()))
}

/// Gives a type whose serde form is already right the same form as a field.
macro_rules! as_serde {
    ($name:ty $(; $($extra:tt)*)?) => {
        impl $crate::dis::wire::json::Json for $name {
            fn to_json<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serde::Serialize::serialize(self, serializer)
            }

            fn from_json<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                serde::Deserialize::deserialize(deserializer)
            }

            $($($extra)*)?
        }
    };
}
pub(in crate::dis) use as_serde;

as_serde!(bool);
as_serde!(u16);
as_serde!(u32);
as_serde!(u64);
as_serde!(i8);
as_serde!(i16);
as_serde!(i32);
as_serde! {
    u8;

    fn list_to_json<S: Serializer>(bytes: &[u8], serializer: S) -> Result<S::Ok, S::Error> {
        // The short arrays of common PDUs need no allocation.
        match [0; 128].get_mut(..2 * bytes.len()) {
            Some(digits) => serializer.serialize_str(hex::encode_to_str(bytes, digits).map_err(serde::ser::Error::custom)?),
            None => serializer.serialize_str(&hex::encode(bytes)),
        }
    }

    fn list_from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<u8>, D::Error> {
        hex::decode(String::deserialize(deserializer)?).map_err(|error| de::Error::custom(format!("bad hex: {error}")))
    }
}

/// JSON has no number for these, so they are text: `"inf"`, `"-inf"`, `"NaN"`, or `"NaN:ffc00001"` with other bits.
macro_rules! floats {
    ($($float:ident $bits:ident $quiet_nan:literal),*) => {$(
        impl Json for $float {
            fn to_json<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                if self.is_finite() {
                    self.serialize(serializer)
                } else if self.is_infinite() || self.to_bits() == $quiet_nan {
                    serializer.collect_str(self)
                } else {
                    serializer.collect_str(&format_args!("NaN:{:x}", self.to_bits()))
                }
            }

            fn from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = deserializer.deserialize_any(NumberText)?;
                let value = match text.as_str() {
                    "inf" | "-inf" => text.parse().ok(),
                    "NaN" => Some(Self::from_bits($quiet_nan)),
                    _ => match text.strip_prefix("NaN:") {
                        Some(bits) => $bits::from_str_radix(bits, 16).ok().map(Self::from_bits).filter(|n| n.is_nan()),
                        None => text.parse().ok().filter(|number: &Self| number.is_finite()),
                    },
                };
                value.ok_or_else(|| de::Error::custom(format!("{text:?} is not an {}", stringify!($float))))
            }
        }
    )*};
}
floats!(f32 u32 0x7fc0_0000, f64 u64 0x7ff8_0000_0000_0000);

/// Takes a float as text, because narrowing an `f64` would round twice and could miss the `f32` that was written.
struct NumberText;

impl Visitor<'_> for NumberText {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(r#"a number, "inf", "-inf" or "NaN""#)
    }

    fn visit_f64<E>(self, number: f64) -> Result<String, E> {
        Ok(format!("{number:e}"))
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_u64<E>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.to_owned())
    }
}

impl<T: Json> Json for Option<T> {
    fn to_json<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.as_ref().map(Out).serialize(serializer)
    }

    fn from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Option::<In<T>>::deserialize(deserializer)?.map(|value| value.0))
    }

    fn is_omitted(&self) -> bool {
        self.is_none()
    }
}

impl<T: Json> Json for Vec<T> {
    fn to_json<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        T::list_to_json(self, serializer)
    }

    fn from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        T::list_from_json(deserializer)
    }
}

impl<T: Json, const N: usize> Json for [T; N] {
    fn to_json<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        T::list_to_json(self, serializer)
    }

    fn from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let wrong_length = |items: Vec<T>| de::Error::invalid_length(items.len(), &N.to_string().as_str());
        T::list_from_json(deserializer)?.try_into().map_err(wrong_length)
    }
}

impl<const N: usize> Json for Padding<N> {
    fn to_json<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.to_json(serializer)
    }

    fn from_json<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Json::from_json(deserializer).map(Self)
    }

    fn is_omitted(&self) -> bool {
        self.0 == [0; N]
    }
}
