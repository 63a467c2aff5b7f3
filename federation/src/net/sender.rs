//! Sending.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, SocketAddr, UdpSocket};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use socket2::{Domain, Socket, Type};
use tokio::io::Interest;

use super::following::Tether;
use super::interface::Interfaces;
#[cfg(target_os = "linux")]
use super::linux;
use super::{Addressing, Datagrams, Interface, InterfaceChoice, NetError, address, portable};

/// Holds a burst, and the datagrams that wait while a silent neighbour's hardware address is sought.
const SEND_BUFFER: usize = 1 << 20;

/// Sends to one destination from a port of its own. [`Outbox::send`](super::Outbox::send) and
/// [`Outbox::poll_send`](super::Outbox::poll_send) send batches through it.
#[derive(Debug)]
pub struct Sender {
    /// Present only while the buffer is full: a registered socket would wake the runtime after every send.
    readiness: Option<portable::Readiness>,
    socket: Arc<UdpSocket>,
    local_address: SocketAddr,
    destination: SocketAddr,
    /// The destination, if each send must name it.
    named: Option<SocketAddr>,
    addressing: Addressing,
    tether: Tether,
    ttl: Option<u8>,
    #[cfg(target_os = "linux")]
    batcher: Option<linux::Batcher>,
}

impl Sender {
    /// Opens a socket towards `destination` on the chosen interface, or on the one that the routing table picks.
    /// For unicast the interface gives the source address and the routing table gives the way.
    /// `ttl` defaults to 1 for multicast and to the system's value otherwise.
    pub fn open(destination: SocketAddr, choice: Option<&InterfaceChoice>, ttl: Option<u8>) -> Result<Self, NetError> {
        Self::open_as(destination, choice, ttl, false)
    }

    /// The same for a socket that [`aim_at`](Self::aim_at) turns to other groups, at a route look-up per send.
    pub(crate) fn open_for_groups(
        group: SocketAddr,
        choice: Option<&InterfaceChoice>,
        ttl: Option<u8>,
    ) -> Result<Self, NetError> {
        Self::open_as(group, choice, ttl, true)
    }

    fn open_as(
        destination: SocketAddr,
        choice: Option<&InterfaceChoice>,
        ttl: Option<u8>,
        turns: bool,
    ) -> Result<Self, NetError> {
        let destination = address::canonical(destination);
        let ip = destination.ip();
        if ip.is_unspecified() || destination.port() == 0 {
            let cause = "a destination needs a host, a group or a broadcast address, and a port other than 0";
            return Err(NetError::address(destination, cause));
        }
        if ttl == Some(0) && !ip.is_multicast() {
            return Err(NetError::address(destination, "only multicast can have a TTL of 0"));
        }
        let interfaces = Interfaces::list()?;
        let addressing = interfaces.addressing(ip);
        let interface = match addressing {
            Addressing::Broadcast if ip != Ipv4Addr::BROADCAST => interfaces.owner(choice, destination)?,
            _ => interfaces.choose(choice, destination)?,
        };
        if addressing == Addressing::Unicast && interface.address().is_loopback() {
            interfaces.owner(None, destination).map_err(|_| {
                NetError::address(destination, format!("another host cannot be reached from {interface}"))
            })?;
        }
        // A connected socket saves a route look-up per send, but a unicast one would fail after every ICMP "port
        // unreachable".
        let named = (turns || addressing == Addressing::Unicast).then(|| interface.scope(destination));
        let (socket, local_address) = bind(destination, addressing, &interface, ttl, named.is_none())?;
        Ok(Self {
            #[cfg(target_os = "linux")]
            batcher: (!*portable::IS_CHOSEN).then(|| linux::Batcher::new(&socket, named)),
            named,
            readiness: None,
            socket: Arc::new(socket),
            local_address,
            destination,
            addressing,
            tether: Tether::new(interface, choice),
            ttl,
        })
    }

    /// Sends from a new socket, and so from a new [`local_address`](Self::local_address), if its interface has been made
    /// anew or has another address, and says whether it does. It is an error while the interface is missing. Call it
    /// [now and then](super::InterfaceWatch).
    pub fn follow(&mut self, interfaces: &Interfaces) -> Result<bool, NetError> {
        let Some(interface) = self.tether.successor(interfaces, self.destination)? else { return Ok(false) };
        let (socket, local_address) =
            bind(self.destination, self.addressing, &interface, self.ttl, self.named.is_none())?;
        self.named = self.named.map(|_| interface.scope(self.destination));
        #[cfg(target_os = "linux")]
        if let Some(batcher) = &mut self.batcher {
            *batcher = linux::Batcher::new(&socket, self.named);
        }
        (self.readiness, self.socket, self.local_address) = (None, Arc::new(socket), local_address);
        self.tether.move_to(interface);
        Ok(true)
    }

    /// Sends to another group of the same family from now on. Only for [`open_for_groups`](Self::open_for_groups).
    pub(crate) fn aim_at(&mut self, group: IpAddr) {
        self.destination.set_ip(group);
        self.named = Some(self.interface().scope(self.destination));
        #[cfg(target_os = "linux")]
        if let Some(batcher) = &mut self.batcher {
            batcher.destination = self.named.map(Into::into);
        }
    }

    /// The source that receivers see, by which a program knows its own datagrams when they come back.
    pub fn local_address(&self) -> SocketAddr {
        self.local_address
    }

    /// Where the datagrams go.
    pub fn destination(&self) -> SocketAddr {
        self.destination
    }

    /// Whom the destination reaches.
    pub fn addressing(&self) -> Addressing {
        self.addressing
    }

    /// The interface that gives the source address.
    pub fn interface(&self) -> &Interface {
        &self.tether.interface
    }

    /// For start-up messages: `multicast 239.1.2.3:3000 on eth0 (192.168.1.7)`.
    pub fn description(&self) -> String {
        format!("{} {} on {}", self.addressing, self.destination, self.interface())
    }

    /// Takes one plain system call per datagram, as systems other than Linux do. A packet capture on this host then
    /// shows each datagram, where segmentation offload would show a run of them as one.
    pub fn use_portable_path(&mut self) {
        #[cfg(target_os = "linux")]
        self.batcher.take();
    }

    /// Sends at least the first of `datagrams` and says how many went, or gives the first one's error.
    fn try_send(&mut self, mut datagrams: Datagrams<'_>) -> io::Result<usize> {
        #[cfg(target_os = "linux")]
        if let Some(batcher) = &mut self.batcher {
            return batcher.send(&self.socket, datagrams);
        }
        let Some(datagram) = datagrams.next() else { return Ok(0) };
        match self.named {
            Some(destination) => self.socket.send_to(datagram, destination).map(|_| 1),
            None => self.socket.send(datagram).map(|_| 1),
        }
    }

    /// [`try_send`](Self::try_send), blocking while the buffer is full.
    pub(super) fn send(&mut self, datagrams: Datagrams<'_>) -> io::Result<usize> {
        let mut result = self.try_send(datagrams.clone());
        while result.as_ref().is_err_and(|it| matches!(it.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted)) {
            self.socket.set_nonblocking(false)?;
            result = self.try_send(datagrams.clone());
            self.socket.set_nonblocking(true)?;
        }
        result
    }

    /// [`try_send`](Self::try_send), pending while the buffer is full.
    pub(super) fn poll_send(&mut self, cx: &mut Context<'_>, datagrams: Datagrams<'_>) -> Poll<io::Result<usize>> {
        loop {
            if let Some(readiness) = &self.readiness {
                let waited = ready!(readiness.poll_write_ready(cx)).map(drop);
                self.readiness = None;
                waited?;
            }
            match self.try_send(datagrams.clone()) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    self.readiness = Some(portable::register(&self.socket, Interest::WRITABLE)?);
                }
                result => return Poll::Ready(result),
            }
        }
    }
}

fn bind(
    destination: SocketAddr,
    addressing: Addressing,
    interface: &Interface,
    ttl: Option<u8>,
    connected: bool,
) -> Result<(UdpSocket, SocketAddr), NetError> {
    open_socket(destination, addressing, interface, ttl, connected)
        .map_err(|cause| NetError::System { action: format!("send to {destination} from {interface}"), cause })
}

fn open_socket(
    destination: SocketAddr,
    addressing: Addressing,
    interface: &Interface,
    ttl: Option<u8>,
    connected: bool,
) -> io::Result<(UdpSocket, SocketAddr)> {
    let socket = Socket::new(Domain::for_address(destination), Type::DGRAM, None)?;
    socket.set_nonblocking(true)?;
    socket.set_send_buffer_size(SEND_BUFFER)?;
    match (interface.address(), addressing, ttl.map(u32::from)) {
        (IpAddr::V4(source), Addressing::Multicast, ttl) => {
            socket.set_multicast_if_v4(&source)?;
            socket.set_multicast_ttl_v4(ttl.unwrap_or(1))?;
            socket.set_multicast_loop_v4(true)?;
        }
        (IpAddr::V6(_), Addressing::Multicast, ttl) => {
            socket.set_multicast_if_v6(interface.index)?;
            socket.set_multicast_hops_v6(ttl.unwrap_or(1))?;
            socket.set_multicast_loop_v6(true)?;
        }
        (IpAddr::V4(_), _, Some(ttl)) => socket.set_ttl_v4(ttl)?,
        (IpAddr::V6(_), _, Some(ttl)) => socket.set_unicast_hops_v6(ttl)?,
        (_, _, None) => {}
    }
    if destination.is_ipv4() {
        // For unicast too: the broadcast address of a subnet that comes up later looks like a host now.
        socket.set_broadcast(true)?;
        #[cfg(target_os = "linux")]
        linux::allow_fragments(&socket)?;
    }
    socket.bind(&interface.scope(SocketAddr::new(interface.address(), 0)).into())?;
    let socket = UdpSocket::from(socket);
    if connected {
        socket.connect(interface.scope(destination))?;
    }
    socket.local_addr().map(|local_address| (socket, local_address))
}
