//! The kinds of value that several tables share.

use std::fmt;
use std::marker::PhantomData;
use std::net::SocketAddr;
use std::time::Duration;

use ipnet::IpNet;
use serde::de::{self, Deserialize, Deserializer, IntoDeserializer, Visitor};
use simfed_federation::net::{parse_address, parse_listen_address};

use crate::quantities::{parse_period, parse_size};

/// A value that is written as text, or as a number where that makes sense, and read as on the command line.
macro_rules! parsed {
    ($($name:ident($type:ty) = $parse:expr, $expecting:literal;)*) => {$(
        #[derive(Clone, Copy)]
        pub(super) struct $name(pub $type);

        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                let text = deserializer.deserialize_any(Text($expecting))?;
                $parse(&text).map(Self).map_err(de::Error::custom)
            }
        }
    )*};
}

parsed! {
    Destination(SocketAddr) = parse_address, "an address such as \"239.1.2.3:3000\"";
    ListenAddress(SocketAddr) = parse_listen_address, "an address with a port, such as \"127.0.0.1:3000\"";
    Period(Duration) = parse_period, "a time such as \"12s\"";
    Pool(IpNet) = parse_pool, "a range of groups such as \"239.255.78.0/24\"";
    Size(u64) = parse_size, "a size such as \"500MB\"";
}

fn parse_pool(text: &str) -> Result<IpNet, &'static str> {
    text.parse().map_err(|_| "a pool is a range of multicast groups, such as 239.255.78.0/24")
}

struct Text(&'static str);

impl Visitor<'_> for Text {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.trim().into())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_f64<E>(self, number: f64) -> Result<String, E> {
        Ok(number.to_string())
    }
}

/// A list, in which a single text stands for a list of one.
struct List<T>(&'static str, PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for List<T> {
    type Value = Vec<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Vec<T>, E> {
        T::deserialize(text.into_deserializer()).map(|one| vec![one])
    }

    fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        Vec::deserialize(de::value::SeqAccessDeserializer::new(items))
    }
}

pub(super) fn destinations<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Vec<Destination>>, D::Error> {
    deserializer.deserialize_any(List("a list of addresses such as [\"239.1.2.3:3000\"]", PhantomData)).map(Some)
}

pub(super) fn one_or_more<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<Vec<T>>, D::Error> {
    deserializer.deserialize_any(List("a text, or a list of them", PhantomData)).map(Some)
}

pub(super) fn tables<'de, D: Deserializer<'de>, T: Deserialize<'de>>(deserializer: D) -> Result<Vec<T>, D::Error> {
    deserializer.deserialize_any(List("tables headed with double brackets, as in [[dis]]", PhantomData))
}
