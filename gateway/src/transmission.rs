//! A command's datagrams on their way to one address.

use std::io;
use std::net::SocketAddr;

use simfed_federation::net::{Outbox, Sender};

/// Sends in batches, blocking, and counts what became of each datagram.
pub struct Transmission {
    senders: [Sender; 1],
    outbox: Outbox,
    pub sent: usize,
    pub failed: usize,
    pub first_error: Option<io::Error>,
}

impl Transmission {
    pub fn new(sender: Sender) -> Self {
        Self { senders: [sender], outbox: Outbox::default(), sent: 0, failed: 0, first_error: None }
    }

    pub fn destination(&self) -> SocketAddr {
        self.senders[0].destination()
    }

    /// How many datagrams the next [`Self::flush`] will send.
    pub fn waiting(&self) -> usize {
        self.outbox.len()
    }

    #[inline]
    pub fn push(&mut self, datagram: &[u8]) {
        if let Err(refused) = self.outbox.push(datagram) {
            self.failed += 1;
            self.first_error.get_or_insert_with(|| io::Error::other(refused));
        }
    }

    pub fn flush(&mut self) {
        self.outbox.send(&mut self.senders, |outcome| match outcome.error {
            None => self.sent += outcome.datagrams.len(),
            Some(error) => {
                self.failed += outcome.datagrams.len();
                self.first_error.get_or_insert(error);
            }
        });
    }

    /// A failure is fatal only while nothing has gone out, since a network can come back.
    pub fn check(&self) -> anyhow::Result<()> {
        match &self.first_error {
            Some(error) if self.sent == 0 => anyhow::bail!("cannot send to {}: {error}", self.destination()),
            _ => Ok(()),
        }
    }
}
