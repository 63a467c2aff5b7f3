//! UDP multicast, broadcast and unicast over IPv4 and IPv6: the only module that touches sockets.
//!
//! A [`Listener`] fills an [`Inbox`] with whatever has arrived, and an [`Outbox`] is sent through one or more
//! [`Sender`]s. Both have a blocking form and a `poll_` form for tokio, and neither allocates per datagram.
//! Linux moves a whole batch in one system call; other Unix systems take one call per datagram, and so does
//! Linux if the environment has `SIMFED_PORTABLE_UDP`.
//!
//! ```
//! use simfed_federation::net::{Inbox, Listener, Outbox, Sender};
//! use std::time::Duration;
//!
//! let loopback = "127.0.0.1".parse()?;
//! let mut listener = Listener::open("239.1.2.3:0".parse()?, Some(&loopback))?;
//! let mut senders = [Sender::open(listener.local_address(), Some(&loopback), None)?];
//!
//! let mut outbox = Outbox::default();
//! outbox.push(b"hello")?;
//! outbox.send(&mut senders, |outcome| assert!(outcome.error.is_none()));
//!
//! let mut inbox = Inbox::new();
//! listener.receive(&mut inbox, Duration::from_secs(5))?;
//! assert_eq!(inbox.iter().next().unwrap().payload, b"hello");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod address;
mod following;
mod inbox;
mod interface;
#[cfg(target_os = "linux")]
mod linux;
mod listener;
mod outbox;
mod portable;
mod sender;
mod strangers;
#[cfg(test)]
mod tests;

use std::io;

pub use address::{Addressing, parse_address, parse_listen_address};
pub use following::InterfaceWatch;
pub use inbox::{Inbox, Received};
pub use interface::{Interface, InterfaceChoice, Interfaces, local_addresses};
pub use listener::Listener;
pub use outbox::{Datagrams, Outbox, Outcome, Refused};
pub use sender::Sender;
pub use strangers::{Stranger, Strangers};

/// The largest payload that UDP carries over both IPv4 and IPv6.
pub const MAX_DATAGRAM: usize = 65_507;

/// Why an address or interface cannot be used. The message names the cause and, where there are any, the choices.
#[derive(Debug, thiserror::Error)]
pub enum NetError {
    /// The address itself is at fault.
    #[error("cannot use the address \"{}\": {cause}", address.escape_debug())]
    Address { address: String, cause: String },
    /// The interface is unknown or does not suit the address.
    #[error("{cause}; the interfaces here are {choices}")]
    Interface { cause: String, choices: String },
    /// The operating system refused.
    #[error("cannot {action}: {cause}")]
    System { action: String, cause: io::Error },
}

impl NetError {
    fn address(address: impl ToString, cause: impl Into<String>) -> Self {
        Self::Address { address: address.to_string(), cause: cause.into() }
    }
}
