//! The local network interfaces, and choosing one.

use std::fmt;
use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::str::FromStr;

use ipnet::IpNet;
use serde::{Deserialize, Deserializer, de};
use socket2::{Domain, Socket, Type};

use super::{Addressing, NetError};

/// A user's choice of interface: `eth0`, `192.168.1.7` or `192.168.1.0/24`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum InterfaceChoice {
    Name(String),
    Address(IpAddr),
    Subnet(IpNet),
}

impl InterfaceChoice {
    fn matches(&self, interface: &Interface) -> bool {
        match self {
            Self::Name(name) => interface.name == *name,
            Self::Address(address) => interface.address() == *address,
            Self::Subnet(subnet) => subnet.contains(&interface.address()),
        }
    }
}

impl FromStr for InterfaceChoice {
    type Err = NetError;

    fn from_str(text: &str) -> Result<Self, NetError> {
        if let Ok(address) = text.parse() {
            Ok(Self::Address(address))
        } else if let Ok(subnet) = text.parse() {
            Ok(Self::Subnet(subnet))
        } else if text.is_empty() || text.contains('/') {
            let cause = format!("{text:?} is not an interface's name, an address or a subnet such as 10.1.0.0/16");
            Err(Interfaces::list()?.error(cause))
        } else {
            Ok(Self::Name(text.to_owned()))
        }
    }
}

impl<'de> Deserialize<'de> for InterfaceChoice {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(de::Error::custom)
    }
}

impl fmt::Display for InterfaceChoice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => name.escape_debug().fmt(f),
            Self::Address(address) => address.fmt(f),
            Self::Subnet(subnet) => subnet.fmt(f),
        }
    }
}

/// A network interface with one of its addresses. It displays as `eth0 (192.168.1.7)`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Interface {
    pub name: String,
    /// The system's number for the device.
    pub index: u32,
    /// The address, with the length of its subnet's prefix.
    pub network: IpNet,
    /// The subnet's broadcast address, if it has one.
    pub broadcast: Option<Ipv4Addr>,
}

impl Interface {
    /// Every address of every interface.
    pub fn all() -> Result<Vec<Self>, NetError> {
        Interfaces::list().map(|interfaces| interfaces.all)
    }

    /// The chosen interface or, with no choice, the one by which the routing table reaches `destination`.
    /// Its address is of the same family as `destination`. Nothing is sent.
    pub fn choose(choice: Option<&InterfaceChoice>, destination: SocketAddr) -> Result<Self, NetError> {
        Interfaces::list()?.choose(choice, destination)
    }

    /// The interface's own address.
    pub fn address(&self) -> IpAddr {
        self.network.addr()
    }

    fn from_system(found: if_addrs::Interface) -> Option<Self> {
        let (network, declared) = match found.addr {
            if_addrs::IfAddr::V4(v4) => (IpNet::new(v4.ip.into(), v4.prefixlen).ok()?, v4.broadcast),
            if_addrs::IfAddr::V6(v6) => (IpNet::new(v6.ip.into(), v6.prefixlen).ok()?, None),
        };
        // Loopback, and addresses added without `brd`, declare none but still answer to their subnet's last address.
        let implied = match network {
            IpNet::V4(v4) if v4.prefix_len() < 31 => Some(v4.broadcast()),
            _ => None,
        };
        let declared = declared.filter(|&it| !it.is_unspecified() && !it.is_broadcast() && network.addr() != it);
        Some(Self { name: found.name, index: found.index?, network, broadcast: declared.or(implied) })
    }

    /// Whether `address` is this interface's own, or its subnet's broadcast address.
    fn answers_to(&self, address: IpAddr) -> bool {
        self.address() == address
            || self.broadcast.is_some_and(|broadcast| address == broadcast)
            || (address.is_loopback() && self.network.contains(&address))
    }

    /// Ties an IPv6 address to this interface, without which a link-local one means nothing.
    pub(super) fn scope(&self, mut address: SocketAddr) -> SocketAddr {
        if let SocketAddr::V6(v6) = &mut address
            && (v6.ip().is_unicast_link_local() || v6.ip().is_multicast())
        {
            v6.set_scope_id(self.index);
        }
        address
    }
}

impl fmt::Display for Interface {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.name, self.address())
    }
}

/// The addresses of this host's interfaces, or none if the system will not list them.
pub fn local_addresses() -> Vec<IpAddr> {
    Interface::all().unwrap_or_default().iter().map(Interface::address).collect()
}

/// The interfaces at one moment.
#[derive(Debug)]
pub struct Interfaces {
    all: Vec<Interface>,
    /// The numbers of the devices that are up and have a carrier.
    running: Vec<u32>,
}

impl Interfaces {
    /// Asks the system, so keep it off the packet path.
    pub fn list() -> Result<Self, NetError> {
        let found = if_addrs::get_if_addrs()
            .map_err(|cause| NetError::System { action: "list the network interfaces".into(), cause })?;
        let running = found.iter().filter(|it| it.is_oper_up()).filter_map(|it| it.index).collect();
        Ok(Self { all: found.into_iter().filter_map(Interface::from_system).collect(), running })
    }

    /// Whether an interface still exists, is up and has a carrier.
    pub fn is_connected(&self, interface: &Interface) -> bool {
        self.running.contains(&interface.index) && self.all.contains(interface)
    }

    /// Every address of every interface.
    pub fn iter(&self) -> impl Iterator<Item = &Interface> {
        self.all.iter()
    }

    pub(super) fn addressing(&self, address: IpAddr) -> Addressing {
        Addressing::among(address, &self.all)
    }

    pub(super) fn choose(
        &self,
        choice: Option<&InterfaceChoice>,
        destination: SocketAddr,
    ) -> Result<Interface, NetError> {
        let ip = destination.ip();
        let Some(choice) = choice else {
            return self.all.iter().find(|it| it.answers_to(ip)).cloned().map_or_else(|| self.route(destination), Ok);
        };
        let Some(device) = self.all.iter().find(|it| choice.matches(it)) else {
            return Err(self.error(format!("no interface with an address matches \"{choice}\"")));
        };
        if let InterfaceChoice::Subnet(subnet) = choice
            && let Some(other) = self.all.iter().find(|it| choice.matches(it) && it.index != device.index)
        {
            return Err(self.error(format!("both {device} and {other} are in {subnet}, so name one")));
        }
        self.address_on(device.index, ip, |it| choice.matches(it)).ok_or_else(|| {
            let family = if ip.is_ipv4() { "IPv4" } else { "IPv6" };
            self.error(format!("{} has no {family} address, which {ip} needs", device.name))
        })
    }

    /// The interface that has `address` as its own or as its subnet's broadcast address.
    pub(super) fn owner(&self, choice: Option<&InterfaceChoice>, address: SocketAddr) -> Result<Interface, NetError> {
        let ip = address.ip();
        let named = choice.map(|choice| self.choose(Some(choice), address)).transpose()?;
        let owns = |it: &&Interface| it.answers_to(ip) && named.as_ref().is_none_or(|named| named.index == it.index);
        let owner = self.all.iter().filter(owns).min_by_key(|&it| Some(it) != named.as_ref());
        owner.cloned().ok_or_else(|| {
            let place = named.as_ref().map_or("this host", |named| &named.name);
            self.error(format!("{ip} is neither an address of {place} nor the broadcast address of its subnet"))
        })
    }

    /// The device's address that best suits `destination`, from among the `preferred` ones if there are any.
    fn address_on(&self, index: u32, destination: IpAddr, preferred: impl Fn(&Interface) -> bool) -> Option<Interface> {
        let is_link_local = |address| matches!(address, IpAddr::V6(v6) if v6.is_unicast_link_local());
        (self.all.iter())
            .filter(|it| it.index == index && it.address().is_ipv4() == destination.is_ipv4())
            .min_by_key(|it| (!preferred(it), !it.network.contains(&destination), is_link_local(it.address())))
            .cloned()
    }

    fn route(&self, destination: SocketAddr) -> Result<Interface, NetError> {
        let ip = destination.ip();
        let no_route = |why: &dyn fmt::Display| self.error(format!("no route to {ip} ({why}), so name an interface"));
        let source = routed_source(destination).map_err(|error| no_route(&error))?;
        // A route may borrow its source from another device, as one that keeps multicast on loopback does.
        #[cfg(target_os = "linux")]
        if !*super::portable::IS_CHOSEN
            && let Some(index) = super::linux::routed_device(destination)
            && let Some(interface) = self.address_on(index, ip, |it| it.address() == source)
        {
            return Ok(interface);
        }
        self.all.iter().find(|it| it.address() == source).cloned().ok_or_else(|| no_route(&"its device has no address"))
    }

    fn error(&self, cause: String) -> NetError {
        let choices: Vec<_> = self.all.iter().map(|it| format!("{} ({})", it.name, it.network)).collect();
        let choices = if choices.is_empty() { "all without an address".into() } else { choices.join(", ") };
        NetError::Interface { cause, choices }
    }
}

/// Connecting a UDP socket consults the routing table and sends nothing.
fn routed_source(destination: SocketAddr) -> io::Result<IpAddr> {
    let probe = Socket::new(Domain::for_address(destination), Type::DGRAM, None)?;
    probe.set_broadcast(true)?;
    probe.connect(&destination.into())?;
    Ok(std::net::UdpSocket::from(probe).local_addr()?.ip())
}
