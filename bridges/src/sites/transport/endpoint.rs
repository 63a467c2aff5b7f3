//! Where a gateway listens for other sites, and dials them.

use std::fmt;
use std::net::IpAddr;

use super::Keys;

/// Where to listen or connect: `tcp/HOST:PORT` or `tls/HOST:PORT`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint {
    pub is_tls: bool,
    host: String,
    port: u16,
}

impl Endpoint {
    pub fn is_loopback(&self) -> bool {
        self.host.eq_ignore_ascii_case("localhost") || self.address().0.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// The port, and the host without brackets.
    pub(super) fn address(&self) -> (&str, u16) {
        (self.host.trim_matches(['[', ']']), self.port)
    }
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = text.split_once('/').and_then(|(protocol, address)| Some((protocol, address.rsplit_once(':')?)));
        let is_host = |host: &str| match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
            None => !host.is_empty() && host.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it)),
        };
        match parts.map(|(protocol, (host, port))| (protocol.to_ascii_lowercase(), host, port.parse())) {
            Some((protocol, host, Ok(port))) if matches!(&*protocol, "tcp" | "tls") && is_host(host) => {
                Ok(Self { is_tls: protocol == "tls", host: host.into(), port })
            }
            _ => {
                Err(format!("{text:?} is not an endpoint such as \"tls/north.example:7447\" or \"tcp/127.0.0.1:7447\""))
            }
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}:{}", if self.is_tls { "tls" } else { "tcp" }, self.host, self.port)
    }
}

/// How a gateway reaches the others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Endpoints {
    pub listen: Vec<Endpoint>,
    pub connect: Vec<Endpoint>,
    pub keys: Option<Keys>,
}
