//! Receiving.

mod pool;

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::num::NonZeroU32;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use socket2::{Domain, SockRef, Socket, Type};
use tokio::io::Interest;

use super::following::Tether;
use super::inbox::SLOTS;
use super::interface::Interfaces;
#[cfg(target_os = "linux")]
use super::linux;
use super::{Addressing, Inbox, Interface, InterfaceChoice, NetError, address, portable};

const RECEIVE_BUFFER: usize = 8 << 20;

/// Hears one address and port, and any [pool of groups](Self::hear_pool).
///
/// Multicast, broadcast and wildcard ports are shared with other programs; a specific unicast address is not, since
/// each datagram would reach only one of them. A broadcast listener hears both its subnet's broadcast address and
/// 255.255.255.255, on its interface alone.
#[derive(Debug)]
pub struct Listener {
    /// A socket per address. One wildcard socket for them all would take other programs' unicast traffic.
    endpoints: Vec<Endpoint>,
    /// The endpoint to try first, so that a busy one starves no other.
    turn: usize,
    addressing: Addressing,
    tether: Option<Tether>,
    options: Options,
    drops_of_closed_sockets: u64,
    waiting: portable::Waiting,
}

#[derive(Clone, Copy, Debug)]
struct Options {
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    timestamps: bool,
    #[cfg_attr(not(target_os = "linux"), expect(dead_code))]
    batched: bool,
}

impl Listener {
    /// Opens `address` on the chosen interface. With no choice, the wildcard address hears every interface, and a
    /// group hears the one that the routing table picks. Port 0 takes any free port.
    pub fn open(address: SocketAddr, choice: Option<&InterfaceChoice>) -> Result<Self, NetError> {
        let address = address::canonical(address);
        let (ip, interfaces) = (address.ip(), Interfaces::list()?);
        let addressing = interfaces.addressing(ip);
        let interface = if ip.is_unspecified() && choice.is_none() {
            None
        } else if needs_device(ip) {
            Some(interfaces.choose(choice, address)?)
        } else {
            Some(interfaces.owner(choice, address)?)
        };
        let options = Options { timestamps: true, batched: !*portable::IS_CHOSEN };
        let shared = addressing != Addressing::Unicast || ip.is_unspecified();
        let mut endpoints = vec![Endpoint::open(address, interface.as_ref(), shared, options)?];
        if let (Addressing::Broadcast, Some(interface)) = (addressing, &interface) {
            let other = if ip == Ipv4Addr::BROADCAST { interface.broadcast } else { Some(Ipv4Addr::BROADCAST) };
            let other = other.map(|other| SocketAddr::from((other, endpoints[0].address.port())));
            // Not every system allows this one; the description says whether it is heard.
            endpoints.extend(other.and_then(|other| Endpoint::open(other, Some(interface), true, options).ok()));
        }
        let waiting = portable::Waiting::default();
        let tether = interface.map(|interface| Tether::new(interface, choice));
        Ok(Self { endpoints, turn: 0, addressing, tether, options, drops_of_closed_sockets: 0, waiting })
    }

    /// Listens anew, to the same addresses and groups, if its interface has been made anew, and says whether it did.
    /// It is an error while the interface is missing. Call it [now and then](super::InterfaceWatch).
    pub fn follow(&mut self, interfaces: &Interfaces) -> Result<bool, NetError> {
        let address = self.local_address();
        let Some(tether) = &mut self.tether else { return Ok(false) };
        let Some(interface) = tether.successor(interfaces, address)? else { return Ok(false) };
        let is_new = !tether.is_same_device(&interface);
        let is_renumbered = interface.index != tether.interface.index;
        let is_stranded = |endpoint: &&mut Endpoint| match endpoint.address.ip() {
            IpAddr::V6(ip) if ip.is_unicast_link_local() => is_renumbered,
            ip => is_new && needs_device(ip),
        };
        for endpoint in self.endpoints.iter_mut().filter(is_stranded) {
            let mut fresh =
                Endpoint::open(endpoint.address, Some(&interface), needs_device(endpoint.address.ip()), self.options)?;
            endpoint.pool.iter().try_for_each(|&group| fresh.join(group, interface.index))?;
            self.drops_of_closed_sockets += std::mem::replace(endpoint, fresh).drops().unwrap_or(0);
        }
        tether.move_to(interface);
        Ok(is_new)
    }

    /// The address that was opened, with the port obtained.
    pub fn local_address(&self) -> SocketAddr {
        self.endpoints[0].address
    }

    /// Whom that address reaches.
    pub fn addressing(&self) -> Addressing {
        self.addressing
    }

    /// The interface that is heard, or `None` for all of them.
    pub fn interface(&self) -> Option<&Interface> {
        self.tether.as_ref().map(|tether| &tether.interface)
    }

    /// For start-up messages: `multicast 239.1.2.3:3000 on eth0 (192.168.1.7)`.
    pub fn description(&self) -> String {
        let mut addresses: Vec<_> = self.endpoints.iter().map(|it| it.address.to_string()).collect();
        // A pool's sockets are all bound alike.
        addresses.dedup();
        let is_wildcard = self.local_address().ip().is_unspecified();
        let kind = if is_wildcard { "unicast and broadcast".into() } else { self.addressing.to_string() };
        let place = self.interface().map_or("every interface".into(), Interface::to_string);
        format!("{kind} {} on {place}", addresses.join(" and "))
    }

    /// The bytes of receive buffer obtained. 8 MB are asked for; without privilege `net.core.rmem_max` is the limit.
    pub fn receive_buffer_size(&self) -> usize {
        let size = SockRef::from(&self.endpoints[0].socket).recv_buffer_size().unwrap_or(0);
        // Linux reports double, to allow for its bookkeeping.
        if cfg!(target_os = "linux") { size / 2 } else { size }
    }

    /// How often the kernel has dropped a message for want of buffer, where the system tells. A run of datagrams
    /// that receive offload had merged counts once.
    pub fn kernel_drops(&self) -> Option<u64> {
        Some(self.drops_of_closed_sockets + self.endpoints.iter().map(Endpoint::drops).sum::<Option<u64>>()?)
    }

    /// Turns kernel timestamps off, which saves a little on each datagram, or on again.
    pub fn set_timestamps(&mut self, timestamps: bool) -> io::Result<()> {
        self.configure(Options { timestamps, ..self.options })
    }

    /// Takes one plain system call per datagram, as systems other than Linux do. Call it before traffic arrives.
    pub fn use_portable_path(&mut self) -> io::Result<()> {
        self.configure(Options { batched: false, ..self.options })
    }

    fn configure(&mut self, options: Options) -> io::Result<()> {
        self.options = options;
        self.endpoints.iter_mut().try_for_each(|it| it.configure(options))
    }

    /// Replaces the inbox's contents with what has arrived, waiting up to `timeout` for the first datagram and not at
    /// all for more. The inbox is left empty if the time runs out or a signal interrupts the wait.
    pub fn receive(&mut self, inbox: &mut Inbox, timeout: Duration) -> io::Result<()> {
        inbox.messages.clear();
        self.waiting.until_readable(self.endpoints.iter().map(|it| &*it.socket), timeout)?;
        for index in self.in_turn() {
            if self.waiting.is_readable(index) {
                self.turn = index + 1;
                return self.endpoints[index].fill(inbox);
            }
        }
        Ok(())
    }

    /// The same for tokio: ready once the inbox holds at least one datagram.
    ///
    /// # Panics
    /// Outside a tokio runtime with I/O enabled.
    pub fn poll_receive(&mut self, cx: &mut Context<'_>, inbox: &mut Inbox) -> Poll<io::Result<()>> {
        inbox.messages.clear();
        for index in self.in_turn() {
            if let Poll::Ready(result) = self.endpoints[index].poll_fill(cx, inbox) {
                self.turn = index + 1;
                return Poll::Ready(result);
            }
        }
        Poll::Pending
    }

    fn in_turn(&self) -> impl Iterator<Item = usize> + use<> {
        let first = self.turn.min(self.endpoints.len());
        (first..self.endpoints.len()).chain(0..first)
    }
}

/// One bound socket.
#[derive(Debug)]
struct Endpoint {
    /// Made at the first poll, so that opening needs no runtime.
    readiness: Option<portable::Readiness>,
    socket: Arc<UdpSocket>,
    address: SocketAddr,
    /// The groups of a pool that share this socket.
    pool: Vec<IpAddr>,
    options: Options,
}

impl Endpoint {
    fn open(
        address: SocketAddr,
        interface: Option<&Interface>,
        shared: bool,
        options: Options,
    ) -> Result<Self, NetError> {
        let open = || {
            let socket = Arc::new(bind(address, interface, shared)?);
            let address = SocketAddr::new(address.ip(), socket.local_addr()?.port());
            let mut endpoint = Self { readiness: None, socket, address, pool: Vec::new(), options };
            endpoint.configure(options).map(|()| endpoint)
        };
        open().map_err(|cause: io::Error| {
            let explained = |text: &str| io::Error::new(cause.kind(), text);
            let cause = match cause.kind() {
                ErrorKind::AddrInUse if shared => explained("another program has the port and does not share it"),
                ErrorKind::AddrInUse => explained("the port is in use, and a unicast port cannot be shared"),
                _ => cause,
            };
            NetError::System { action: format!("listen on {address}"), cause }
        })
    }

    fn configure(&mut self, options: Options) -> io::Result<()> {
        self.options = options;
        #[cfg(target_os = "linux")]
        linux::configure_receiver(&self.socket, self.address, options.batched, options.timestamps)?;
        Ok(())
    }

    fn drops(&self) -> Option<u64> {
        cfg_select! {
            target_os = "linux" => linux::drops(&self.socket),
            _ => None,
        }
    }

    /// Takes what is waiting, which may be nothing.
    fn fill(&self, inbox: &mut Inbox) -> io::Result<()> {
        let receive = portable::receive;
        #[cfg(target_os = "linux")]
        let receive = if self.options.batched { linux::receive } else { receive };
        match receive(&self.socket, self.address.ip(), inbox) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(()),
            result => result,
        }
    }

    fn poll_fill(&mut self, cx: &mut Context<'_>, inbox: &mut Inbox) -> Poll<io::Result<()>> {
        loop {
            let Some(readiness) = &self.readiness else {
                self.readiness = Some(portable::register(&self.socket, Interest::READABLE)?);
                continue;
            };
            let mut ready = std::task::ready!(readiness.poll_read_ready(cx))?;
            self.fill(inbox)?;
            // A short batch has emptied the queue, which saves the call that would only say so.
            if inbox.messages.len() < SLOTS {
                ready.clear_ready();
            }
            if !inbox.is_empty() {
                return Poll::Ready(Ok(()));
            }
        }
    }
}

/// Any other address implies its interface.
fn needs_device(ip: IpAddr) -> bool {
    ip.is_unspecified() || ip == Ipv4Addr::BROADCAST || ip.is_multicast()
}

fn bind(address: SocketAddr, interface: Option<&Interface>, shared: bool) -> io::Result<UdpSocket> {
    let ip = address.ip();
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    if ip.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    // Linux caps the size silently, but the BSDs refuse one that is too large.
    let _ = (0..6).find(|halvings| socket.set_recv_buffer_size(RECEIVE_BUFFER >> halvings).is_ok());
    #[cfg(target_os = "linux")]
    linux::prepare_receiver(&socket, ip, RECEIVE_BUFFER);

    if needs_device(ip) {
        match (ip, interface.and_then(|it| NonZeroU32::new(it.index))) {
            (_, None) => {}
            // Membership should be enough, but recent Linux deals a group's datagrams out among the sockets that share
            // its port, wherever they joined. Kernels that refuse this option to ordinary users do not.
            (IpAddr::V4(group), index) if group.is_multicast() => drop(socket.bind_device_by_index_v4(index)),
            (IpAddr::V4(_), index) => socket.bind_device_by_index_v4(index)?,
            (IpAddr::V6(_), index) => socket.bind_device_by_index_v6(index)?,
        }
    }
    // Other programs set either option, and a port is shared only between sockets that have one in common.
    let share = || socket.set_reuse_address(shared).and_then(|()| socket.set_reuse_port(shared));
    // With sharing already on, "any free port" could be one that is taken.
    if address.port() != 0 {
        share()?;
    }
    socket.bind(&interface.map_or(address, |it| it.scope(address)).into())?;
    share()?;

    match (ip, interface) {
        (IpAddr::V4(group), Some(interface)) if group.is_multicast() => {
            socket.join_multicast_v4_n(&group, &socket2::InterfaceIndexOrAddress::Index(interface.index))?;
        }
        (IpAddr::V6(group), Some(interface)) if group.is_multicast() => {
            socket.join_multicast_v6(&group, interface.index)?;
        }
        _ => {}
    }
    Ok(socket.into())
}
