//! The sockets of one [`Replica`].
//!
//! A link hears the base group and any of the pool's, and sends to all of them. It takes two file descriptors, and one
//! more for each 20 groups of the pool that it hears.

mod addresses;
#[cfg(test)]
mod tests;

use std::collections::VecDeque;
use std::io;
use std::net::SocketAddr;
use std::task::{Context, Poll, ready};
use std::time::Duration;

pub use addresses::Addresses;

use crate::net::{Inbox, Interfaces, Listener, NetError, Outbox, Sender};
use crate::replication::Replica;
use crate::time::Time;
use crate::world::World;

/// The most that is taken from the replica at a time. The rest waits there, where it counts as congestion.
const MOST_STAGED_BYTES: usize = 1 << 20;
const MOST_SPARE_OUTBOXES: usize = 256;
/// Asking the kernel for its drops takes a system call for each socket.
const DROPS_EVERY: Duration = Duration::from_millis(10);

/// The sockets of one [`Replica`]. The `poll_` methods need a tokio runtime with I/O enabled.
#[derive(Debug)]
pub struct Link {
    addresses: Addresses,
    listener: Listener,
    sender: Sender,
    /// Datagrams on their way out, in runs for one group each.
    runs: VecDeque<(u16, Outbox)>,
    spare: Vec<Outbox>,
    send_failures: u64,
    send_error: Option<io::Error>,
    has_received: bool,
    drops_seen: u64,
    drops_seen_at: Time,
}

impl Link {
    /// Checks the addresses and joins the base group. Port 0 takes any free port, which suits a test.
    /// None of the pool is heard before [`listen_to`](Self::listen_to).
    pub fn open(addresses: &Addresses) -> Result<Self, NetError> {
        addresses.check()?;
        let interface = addresses.interface.as_ref();
        let mut listener = Listener::open(addresses.group, interface)?;
        listener
            .set_timestamps(false)
            .map_err(|cause| NetError::System { action: format!("listen on {}", addresses.group), cause })?;
        let open = if addresses.pool.is_some() { Sender::open_for_groups } else { Sender::open };
        Ok(Self {
            sender: open(listener.local_address(), interface, addresses.ttl)?,
            addresses: Addresses { group: listener.local_address(), ..addresses.clone() },
            listener,
            runs: VecDeque::new(),
            spare: Vec::new(),
            send_failures: 0,
            send_error: None,
            has_received: false,
            drops_seen: 0,
            drops_seen_at: Time::ZERO,
        })
    }

    /// What was opened, with the port obtained.
    pub fn addresses(&self) -> &Addresses {
        &self.addresses
    }

    /// The source that receivers see.
    pub fn local_address(&self) -> SocketAddr {
        self.sender.local_address()
    }

    /// For start-up messages: `multicast 239.255.77.1:7700 and the pool 239.255.78.0/24 on eth0 (192.168.1.7)`.
    pub fn description(&self) -> String {
        let pool = self.addresses.pool.map(|pool| format!(" and the pool {}", pool.trunc())).unwrap_or_default();
        format!("multicast {}{pool} on {}", self.addresses.group, self.sender.interface())
    }

    /// Hears these groups of the pool, numbered from 1 as [`Replica::groups`] gives them, and leaves its others.
    pub fn listen_to(&mut self, groups: impl IntoIterator<Item = u16>) -> Result<(), NetError> {
        self.listener.hear_pool(&groups.into_iter().filter_map(|group| self.addresses.pool_group(group)).collect())
    }

    /// Moves to its interface if that has been made anew or has another address, and says whether it did.
    pub fn follow(&mut self, interfaces: &Interfaces) -> Result<bool, NetError> {
        Ok(self.listener.follow(interfaces)? | self.sender.follow(interfaces)?)
    }

    /// Ready once the inbox holds at least one datagram for [`Replica::receive`].
    pub fn poll_receive(&mut self, cx: &mut Context<'_>, inbox: &mut Inbox) -> Poll<io::Result<()>> {
        let received = self.listener.poll_receive(cx, inbox);
        self.has_received |= received.is_ready();
        received
    }

    /// Sends what the replica may send now, and tells it if the kernel has dropped datagrams since the last call.
    /// Pending while the socket's buffer is full. A datagram that the system refuses is counted, and repaired like any
    /// other that is lost.
    pub fn poll_send(&mut self, cx: &mut Context<'_>, replica: &mut Replica, world: &World, now: Time) -> Poll<()> {
        ready!(self.poll_flush(cx));
        self.stage(replica, world, now);
        self.poll_flush(cx)
    }

    /// The half of [`poll_send`](Self::poll_send) that needs the replica, and sends nothing.
    pub(crate) fn stage(&mut self, replica: &mut Replica, world: &World, now: Time) {
        if self.has_received && now >= self.drops_seen_at + DROPS_EVERY {
            let drops = self.kernel_drops().unwrap_or(0);
            if drops > self.drops_seen {
                replica.note_overrun();
            }
            (self.has_received, self.drops_seen, self.drops_seen_at) = (false, drops, now);
        }
        let mut staged = 0;
        replica.transmit(world, now, |group, datagram| {
            staged += datagram.len();
            staged <= MOST_STAGED_BYTES && self.run_for(group).push(datagram).is_ok()
        });
    }

    /// How many sends it will take to flush what is staged.
    pub(crate) fn staged_runs(&self) -> usize {
        self.runs.len()
    }

    /// Datagrams that the kernel dropped because they were not read in time, where the system counts them.
    pub fn kernel_drops(&self) -> Option<u64> {
        self.listener.kernel_drops()
    }

    /// Datagrams that the system refused to send.
    pub fn send_failures(&self) -> u64 {
        self.send_failures
    }

    /// Why the latest of them was refused, if any was since the last call.
    pub fn take_send_error(&mut self) -> Option<io::Error> {
        self.send_error.take()
    }

    /// Where a group's next datagram goes. State joins an earlier run of its group, so that segmentation offload can
    /// take them as one, but nothing changes places with a datagram of the base group.
    fn run_for(&mut self, group: u16) -> &mut Outbox {
        let found = self.runs.iter().rposition(|&(other, _)| other == group || other == 0 || group == 0);
        let index = found.filter(|&index| self.runs[index].0 == group).unwrap_or_else(|| {
            self.runs.push_back((group, self.spare.pop().unwrap_or_default()));
            self.runs.len() - 1
        });
        &mut self.runs[index].1
    }

    /// The other half: ready once all that was staged has gone.
    pub(crate) fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while let Some((group, outbox)) = self.runs.front_mut() {
            if self.addresses.pool.is_some() {
                self.sender.aim_at(self.addresses.pool_group(*group).unwrap_or(self.addresses.group.ip()));
            }
            ready!(outbox.poll_send(cx, std::slice::from_mut(&mut self.sender), |outcome| {
                if outcome.error.is_some() {
                    self.send_failures += outcome.datagrams.len() as u64;
                    self.send_error = outcome.error;
                }
            }));
            let sent = self.runs.pop_front().filter(|_| self.spare.len() < MOST_SPARE_OUTBOXES);
            self.spare.extend(sent.map(|(_, outbox)| outbox));
        }
        Poll::Ready(())
    }
}
