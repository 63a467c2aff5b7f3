//! The sockets of one bridge.

use std::net::{IpAddr, SocketAddr};

use simfed_bridges::dis::NetworkNames;
use simfed_federation::net::{Interface, Interfaces, Listener, NetError, Sender, local_addresses};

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
        let own_addresses = if is_wildcard(listener.as_ref()) { local_addresses() } else { Vec::new() };
        Self { listener, senders, own_addresses, trouble: None }
    }

    /// Says whether any socket has moved. One that cannot holds up no other.
    fn follow(&mut self, interfaces: &Interfaces) -> bool {
        if is_wildcard(self.listener.as_ref()) {
            self.own_addresses = interfaces.iter().map(Interface::address).collect();
        }
        let listening = self.listener.iter_mut().map(|listener| listener.follow(interfaces));
        let sending = self.senders.iter_mut().map(|sender| sender.follow(interfaces));
        let mut has_moved = false;
        for outcome in listening.chain(sending) {
            has_moved |= has_followed(outcome, &mut self.trouble);
        }
        has_moved
    }

    fn interfaces(&self) -> impl Iterator<Item = &Interface> {
        self.senders.iter().map(Sender::interface).chain(self.listener.as_ref().and_then(Listener::interface))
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

fn is_wildcard(listener: Option<&Listener>) -> bool {
    listener.is_some_and(|listener| listener.local_address().ip().is_unspecified())
}

pub(super) fn has_followed(outcome: Result<bool, NetError>, trouble: &mut Option<String>) -> bool {
    outcome.map_err(|error| *trouble = Some(error.to_string())).unwrap_or(false)
}

impl Station {
    /// Moves sockets to interfaces that have been made anew or have other addresses, and returns lines for the log.
    pub(super) fn follow(&mut self, interfaces: &Interfaces) -> Vec<String> {
        let mut lines = Vec::new();
        for (bridge, link) in self.hub.dis.bridges().iter().zip(&mut self.links) {
            if link.follow(interfaces) {
                let interface = link.interfaces().next();
                lines.extend(interface.map(|it| format!("bridge {}: is now on {it}", bridge.settings().name)));
            }
        }
        if !lines.is_empty() {
            self.hub.dis.set_own_sources(self.links.iter().flat_map(Link::sources));
            let networks = self.hub.dis.bridges().iter().zip(&self.links).filter_map(|(bridge, link)| {
                Some(NetworkNames { sources: link.sources().collect(), ..bridge.network_names()?.clone() })
            });
            let networks: Vec<_> = networks.collect();
            self.hub.share_networks(&networks, self.clock.now());
        }
        let connected = self.links.iter().map(|link| link.interfaces().all(|it| interfaces.is_connected(it)));
        self.hub.set_connected(connected, self.clock.now());
        lines.extend(self.native.as_mut().and_then(|native| native.follow(interfaces)));
        lines
    }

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
