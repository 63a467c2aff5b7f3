//! The sockets of one bridge.

use std::net::{IpAddr, SocketAddr};

use simfed_bridges::dis::NetworkNames;
use simfed_federation::net::{Listener, Sender, local_addresses};

use super::Station;
use crate::config::{ConfigError, DisConfig};

#[derive(Debug)]
pub(super) struct Link {
    pub listener: Option<Listener>,
    pub senders: Vec<Sender>,
    /// If it listens to a wildcard, the addresses by which it alone is reached.
    pub own_addresses: Vec<IpAddr>,
    /// The latest failure of a socket that has not been logged.
    pub trouble: Option<String>,
}

impl Link {
    pub fn open(bridge: &DisConfig) -> Result<Self, ConfigError> {
        Ok(Self::new(Self::open_listener(bridge)?, Self::open_senders(bridge)?))
    }

    pub fn open_listener(bridge: &DisConfig) -> Result<Option<Listener>, ConfigError> {
        let listener = bridge.listen.map(|address| Listener::open(address, bridge.interface.as_ref()));
        listener.transpose().map_err(|error| bridge.error(error))
    }

    pub fn open_senders(bridge: &DisConfig) -> Result<Vec<Sender>, ConfigError> {
        let senders = bridge.send.iter().map(|&address| Sender::open(address, bridge.interface.as_ref(), bridge.ttl));
        senders.collect::<Result<_, _>>().map_err(|error| bridge.error(error))
    }

    pub fn new(listener: Option<Listener>, senders: Vec<Sender>) -> Self {
        let is_wildcard = listener.as_ref().is_some_and(|listener| listener.local_address().ip().is_unspecified());
        let own_addresses = if is_wildcard { local_addresses() } else { Vec::new() };
        Self { listener, senders, own_addresses, trouble: None }
    }

    /// The addresses that it sends from.
    pub fn sources(&self) -> impl Iterator<Item = SocketAddr> {
        self.senders.iter().map(Sender::local_address)
    }

    pub fn network_names(&self, bridge: &DisConfig) -> Result<NetworkNames, ConfigError> {
        Ok(NetworkNames { sources: self.sources().collect(), ..bridge.network_names()? })
    }

    pub fn describe(&self, bridge: &DisConfig) -> String {
        let settings = &bridge.settings;
        let mut parts = vec![
            self.listener.as_ref().map_or("does not listen".into(), |it| format!("listens to {}", it.description())),
        ];
        parts.extend(self.senders.iter().map(|sender| format!("sends to {}", sender.description())));
        parts.extend(self.senders.is_empty().then(|| "sends nothing".into()));
        parts.push(match (settings.exercise, settings.wire_exercise) {
            (None, _) => "all exercises".into(),
            (Some(exercise), None) => format!("exercise {exercise}"),
            (Some(exercise), Some(wire)) => format!("exercise {exercise}, here numbered {wire}"),
        });
        parts.extend(settings.version.map(|version| format!("as version {version}")));
        format!("bridge {}: {}", settings.name, parts.join("; "))
    }
}

impl Station {
    /// Where each bridge listens, and where it sends.
    pub fn addresses(&self) -> Vec<(Option<SocketAddr>, Vec<SocketAddr>)> {
        let of = |link: &Link| {
            (
                link.listener.as_ref().map(Listener::local_address),
                link.senders.iter().map(Sender::destination).collect(),
            )
        };
        self.links.iter().map(of).collect()
    }
}
