//! Keeping sockets on an interface that is made anew or gets another address.
//!
//! A socket is tied to a device's number. A cable that is pulled changes nothing, but a USB adapter, a VLAN or a tunnel
//! comes back under a new number, and a listener is not told: it just never hears again.

use std::net::SocketAddr;
use std::time::{Duration, Instant};

use super::{Interface, InterfaceChoice, Interfaces, NetError};

const LOOK_EVERY: Duration = Duration::from_millis(500);

/// Lists the interfaces now and then, for [`Listener::follow`](super::Listener::follow) and
/// [`Sender::follow`](super::Sender::follow).
#[derive(Debug, Default)]
pub struct InterfaceWatch {
    looked_at: Option<Instant>,
}

impl InterfaceWatch {
    /// The interfaces, unless they were listed within the last half second or the system will not list them.
    pub fn look(&mut self) -> Option<Interfaces> {
        if self.looked_at.is_some_and(|at| at.elapsed() < LOOK_EVERY) {
            return None;
        }
        self.looked_at = Some(Instant::now());
        Interfaces::list().ok()
    }
}

/// The interface that a socket is on, and how to find it again.
#[derive(Debug)]
pub(super) struct Tether {
    pub interface: Interface,
    choice: InterfaceChoice,
    /// It has been missing, so even a device with the same number may be a new one.
    was_cut: bool,
}

impl Tether {
    /// With no choice the device's name is followed, since the routing table could lead onto another network.
    pub fn new(interface: Interface, choice: Option<&InterfaceChoice>) -> Self {
        let choice = choice.cloned().unwrap_or_else(|| InterfaceChoice::Name(interface.name.clone()));
        Self { interface, choice, was_cut: false }
    }

    /// Where a socket for `address` now belongs, if anything has changed. It is an error while the interface is missing.
    pub fn successor(&mut self, interfaces: &Interfaces, address: SocketAddr) -> Result<Option<Interface>, NetError> {
        if interfaces.iter().any(|it| *it == self.interface) {
            return Ok(self.was_cut.then(|| self.interface.clone()));
        }
        interfaces.choose(Some(&self.choice), address).map(Some).inspect_err(|_| self.was_cut = true)
    }

    pub fn is_same_device(&self, successor: &Interface) -> bool {
        !self.was_cut && self.interface.index == successor.index
    }

    pub fn move_to(&mut self, successor: Interface) {
        (self.interface, self.was_cut) = (successor, false);
    }
}
