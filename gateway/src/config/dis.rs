//! A `[[dis]]` table.

use std::net::SocketAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;
use simfed_bridges::dis::{Bundling, Settings};
use simfed_federation::filter::Filter;
use simfed_federation::net::{Addressing, Interface, InterfaceChoice, Listener, MAX_DATAGRAM, Sender};
use simfed_federation::schema::Schema;
use simfed_pdus::dis::SimulationAddress;
use toml::Spanned;

use super::source::{ConfigError, Place, Source};
use super::values::{self, Destination, ListenAddress, Period};

/// Fits an Ethernet frame with room for a tunnel's headers.
const BUNDLE_BYTES: usize = 1400;
const HEARTBEATS: RangeInclusive<Duration> = Duration::from_millis(10)..=Duration::from_secs(3600);

/// One DIS network: its addresses and how it is bridged.
#[derive(Clone, Debug)]
pub struct DisConfig {
    pub place: Place,
    pub listen: Option<SocketAddr>,
    pub send: Vec<SocketAddr>,
    pub interface: Option<InterfaceChoice>,
    pub ttl: Option<u8>,
    /// What the federation's gateways call this network, if its addresses do not tell.
    pub network: Option<String>,
    pub settings: Settings,
}

impl DisConfig {
    /// The bridge that `--dis ADDR` stands for, which comes after `index` others.
    pub fn from_command_line(
        option: &str,
        listen: SocketAddr,
        interface: Option<InterfaceChoice>,
        index: usize,
    ) -> Self {
        let send = default_destinations(Some(listen));
        let settings = Settings { name: default_name(index), sends: !send.is_empty(), ..Settings::default() };
        Self {
            place: Place::new(format!("{option} {listen}")),
            listen: Some(listen),
            send,
            interface,
            ttl: None,
            network: None,
            settings,
        }
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> ConfigError {
        self.place.error(format!("bridge {:?}: {cause}", self.settings.name))
    }

    /// Checks that this machine can use each address. It sends nothing, joins no group and takes no configured port.
    pub fn check_addresses(&self) -> Result<(), ConfigError> {
        let interface = self.interface.as_ref();
        let listening = self.listen.map(|listen| match listen.ip() {
            group if group.is_multicast() => Interface::choose(interface, listen).map(drop),
            ip => Listener::open(SocketAddr::new(ip, 0), interface).map(drop),
        });
        let sending = self.send.iter().map(|&address| Sender::open(address, interface, self.ttl).map(drop));
        listening.into_iter().chain(sending).collect::<Result<(), _>>().map_err(|error| self.error(error))
    }

    /// Whether one datagram can reach both bridges, however their addresses and interfaces are spelt.
    fn overhears(&self, other: &Self) -> bool {
        let Some((ours, theirs)) = self.listen.zip(other.listen) else { return false };
        if ours.port() == 0 || ours.port() != theirs.port() || ours.is_ipv4() != theirs.is_ipv4() {
            return false;
        }
        let hears_broadcast =
            |it: SocketAddr| it.ip().is_unspecified() || Addressing::of(it.ip()) == Addressing::Broadcast;
        let hears_everywhere = |bridge: &Self, it: SocketAddr| it.ip().is_unspecified() && bridge.interface.is_none();
        let device = |bridge: &Self, it| Interface::choose(bridge.interface.as_ref(), it).ok().map(|it| it.index);
        let share_a_device = match device(self, ours).zip(device(other, theirs)) {
            _ if hears_everywhere(self, ours) || hears_everywhere(other, theirs) => true,
            Some((ours, theirs)) => ours == theirs,
            None => self.interface == other.interface,
        };
        share_a_device && (ours == theirs || (hears_broadcast(ours) && hears_broadcast(theirs)))
    }

    pub(super) fn check_beside(&self, other: &Self) -> Result<(), ConfigError> {
        if self.settings.name == other.settings.name {
            return Err(self.error("another bridge has this name"));
        }
        let wire = |bridge: &Self| bridge.settings.wire_exercise.or(bridge.settings.exercise);
        let share_an_exercise = wire(self).zip(wire(other)).is_none_or(|(ours, theirs)| ours == theirs);
        match self.listen {
            Some(listen) if share_an_exercise && self.overhears(other) => Err(self.error(format!(
                "bridge {:?} also hears {listen}, so each PDU would come in twice; \
                     give them different addresses, interfaces or exercises",
                other.settings.name
            ))),
            _ => Ok(()),
        }
    }
}

fn default_name(index: usize) -> String {
    format!("dis{}", index + 1)
}

fn default_destinations(listen: Option<SocketAddr>) -> Vec<SocketAddr> {
    listen.into_iter().filter(|listen| Addressing::of(listen.ip()) != Addressing::Unicast).collect()
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    name: Option<Spanned<String>>,
    listen: Option<ListenAddress>,
    #[serde(default, deserialize_with = "values::destinations")]
    send: Option<Vec<Destination>>,
    interface: Option<InterfaceChoice>,
    ttl: Option<Spanned<i64>>,
    network: Option<Spanned<String>>,
    exercise: Option<Spanned<i64>>,
    wire_exercise: Option<Spanned<i64>>,
    version: Option<Spanned<i64>>,
    simulation_address: Option<SimulationAddress>,
    accept: Option<Spanned<Filter>>,
    forward: Option<Spanned<Filter>>,
    thin: Option<super::thin::Table>,
    bundle: Option<bool>,
    bundle_bytes: Option<Spanned<i64>>,
    #[serde(default)]
    centripetal: bool,
    heartbeat: Option<Spanned<Period>>,
    timeout: Option<Period>,
    stationary_timeout: Option<Period>,
}

pub(super) fn check(
    table: Spanned<Table>,
    index: usize,
    schema: &Schema,
    source: &Source<'_>,
) -> Result<DisConfig, ConfigError> {
    let place = source.place(&table);
    let table = table.into_inner();
    let byte =
        |key, value, least, most| source.number(key, value, least, most).map(|value| value.map(|value| value as u8));

    let listen = table.listen.map(|listen| listen.0);
    let send = table.send.map_or_else(|| default_destinations(listen), |send| send.iter().map(|to| to.0).collect());
    let bundle_bytes = source.number("bundle_bytes", &table.bundle_bytes, 144, MAX_DATAGRAM as i64)?;
    let mut usual = Settings::default();
    if let Some(heartbeat) = &table.heartbeat {
        if !HEARTBEATS.contains(&heartbeat.get_ref().0) {
            return Err(source.place(heartbeat).error("`heartbeat` must be from 10ms to 1h"));
        }
        usual.set_heartbeat(heartbeat.get_ref().0);
        if [table.timeout, table.stationary_timeout].iter().flatten().any(|timeout| timeout.0 <= usual.heartbeat) {
            let cause =
                "`timeout` and `stationary_timeout` must be longer than `heartbeat`, or entities would come and go";
            return Err(source.place(heartbeat).error(cause));
        }
    }
    let settings = Settings {
        name: table.name.map_or_else(|| Ok(default_name(index)), |name| source.name(name))?,
        listens: listen.is_some(),
        sends: !send.is_empty(),
        exercise: byte("exercise", &table.exercise, 1, 255)?,
        wire_exercise: byte("wire_exercise", &table.wire_exercise, 1, 255)?,
        version: byte("version", &table.version, 6, 7)?,
        simulation_address: table.simulation_address.unwrap_or(usual.simulation_address),
        accept: source.filter(table.accept, schema)?,
        forward: source.filter(table.forward, schema)?,
        thin: table.thin.map(Into::into),
        bundling: match table.bundle {
            None => Bundling::AsReceived,
            Some(false) => Bundling::Never,
            Some(true) => Bundling::UpTo(bundle_bytes.map_or(BUNDLE_BYTES, |bytes| bytes as usize)),
        },
        centripetal: table.centripetal,
        heartbeat: usual.heartbeat,
        moving_timeout: table.timeout.map_or(usual.moving_timeout, |period| period.0),
        stationary_timeout: table.stationary_timeout.map_or(usual.stationary_timeout, |period| period.0),
    };
    let network = table.network.map(|name| source.label("network", name)).transpose()?;
    let bridge = DisConfig {
        place,
        listen,
        send,
        interface: table.interface,
        ttl: byte("ttl", &table.ttl, 0, 255)?,
        network,
        settings,
    };
    match contradiction(&bridge, bundle_bytes.is_some() && table.bundle != Some(true)) {
        Some(cause) => Err(bridge.error(cause)),
        None => Ok(bridge),
    }
}

fn contradiction(bridge: &DisConfig, has_idle_bundle_size: bool) -> Option<&'static str> {
    let settings = &bridge.settings;
    let is_repeated = |(index, address)| bridge.send[..index].contains(address);
    let rules = [
        (!settings.listens && !settings.sends, "it has neither `listen` nor `send`"),
        (
            [settings.simulation_address.site, settings.simulation_address.application]
                .iter()
                .any(|it| [0, u16::MAX].contains(it)),
            "the site and application of `simulation_address` must be from 1 to 65534",
        ),
        (
            settings.wire_exercise.is_some() && settings.exercise.is_none(),
            "`wire_exercise` needs `exercise`, to say which exercise it renumbers",
        ),
        (settings.accept.is_some() && !settings.listens, "`accept` filters what comes in, but there is no `listen`"),
        (settings.forward.is_some() && !settings.sends, "`forward` filters what goes out, but there is no `send`"),
        (settings.thin.is_some() && !settings.sends, "`thin` thins what goes out, but there is no `send`"),
        (bridge.send.iter().enumerate().any(is_repeated), "`send` has the same address twice"),
        (has_idle_bundle_size, "`bundle_bytes` needs `bundle = true`"),
    ];
    rules.into_iter().find_map(|(is_broken, cause)| is_broken.then_some(cause))
}
