//! The buffer that listeners receive into.

use std::fmt;
use std::net::{IpAddr, SocketAddr};

use crate::time::Time;

/// Messages taken in one receive. With receive offload each may hold many datagrams.
pub(super) const SLOTS: usize = 64;
/// Room for the largest message, plus three cache lines so that the slots do not all compete for one cache set.
pub(super) const SLOT_SIZE: usize = 65_536 + 192;

/// One datagram in an [`Inbox`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Received<'a> {
    pub source: SocketAddr,
    /// Where it was sent. Outside Linux a wildcard listener reports the wildcard.
    pub destination: IpAddr,
    /// When the kernel took it in, by the wall clock.
    pub timestamp: Option<Time>,
    pub payload: &'a [u8],
}

/// What fills one slot: a datagram, or several of `stride` bytes each, of which the last may be shorter.
#[derive(Clone, Copy)]
pub(super) struct Message {
    pub source: SocketAddr,
    pub destination: IpAddr,
    pub timestamp: Option<Time>,
    pub len: usize,
    pub stride: usize,
}

/// The datagrams of the latest receive, which the next one replaces. One inbox can serve any number of listeners.
///
/// It reserves 4 MB of address space, of which only the pages that datagrams reach become memory.
pub struct Inbox {
    pub(super) slots: Vec<u8>,
    pub(super) messages: Vec<Message>,
    #[cfg(target_os = "linux")]
    pub(super) headers: super::linux::ReceiveHeaders,
}

impl Inbox {
    /// An empty inbox.
    pub fn new() -> Self {
        Self {
            slots: vec![0; SLOTS * SLOT_SIZE],
            messages: Vec::with_capacity(SLOTS),
            #[cfg(target_os = "linux")]
            headers: super::linux::ReceiveHeaders::new(),
        }
    }

    /// Whether the latest receive found nothing.
    pub fn is_empty(&self) -> bool {
        self.messages.is_empty()
    }

    /// How many times the kernel has had to hand something over. With receive offload that is fewer than the datagrams.
    pub fn message_count(&self) -> usize {
        self.messages.len()
    }

    /// The datagrams, in order of arrival.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Received<'_>> {
        let (mut slot, mut offset) = (0, 0);
        std::iter::from_fn(move || {
            let &Message { source, destination, timestamp, len, stride } = self.messages.get(slot)?;
            let end = len.min(offset + stride);
            let payload = &self.slots[slot * SLOT_SIZE..][offset..end];
            (slot, offset) = if end == len { (slot + 1, 0) } else { (slot, end) };
            Some(Received { source, destination, timestamp, payload })
        })
    }
}

impl Default for Inbox {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Inbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.iter()).finish()
    }
}
