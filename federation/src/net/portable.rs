//! What every Unix offers: one system call per datagram, and `poll`.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, UdpSocket};
use std::os::fd::AsRawFd;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use tokio::io::Interest;
use tokio::io::unix::AsyncFd;

use super::Inbox;
use super::inbox::{Message, SLOT_SIZE};

/// Whether every socket of the process takes this path on Linux too.
pub(super) static IS_CHOSEN: LazyLock<bool> = LazyLock::new(|| std::env::var_os("SIMFED_PORTABLE_UDP").is_some());

/// Fills the inbox, or ends with `WouldBlock` when nothing more is waiting.
pub(super) fn receive(socket: &UdpSocket, destination: IpAddr, inbox: &mut Inbox) -> io::Result<()> {
    for slot in inbox.slots.chunks_exact_mut(SLOT_SIZE) {
        let (len, source) = socket.recv_from(slot)?;
        inbox.messages.push(Message { source, destination, timestamp: None, len, stride: len });
    }
    Ok(())
}

/// A socket's registration with a tokio runtime.
pub(super) type Readiness = AsyncFd<Arc<UdpSocket>>;

/// Registers a socket with the current tokio runtime.
#[expect(unsafe_code, reason = "tokio's own socket can be neither registered for one direction nor shared")]
pub(super) fn register(socket: &Arc<UdpSocket>, interest: Interest) -> io::Result<Readiness> {
    // SAFETY: the registration holds the socket, so its descriptor stays open and unchanged for as long.
    Ok(unsafe { AsyncFd::register_with_interest(Arc::clone(socket), interest) }?)
}

/// A blocking wait on several sockets.
#[derive(Default)]
pub(super) struct Waiting(Vec<libc::pollfd>);

impl Waiting {
    /// Returns when a socket is readable, the time is up or a signal arrives.
    #[expect(unsafe_code, reason = "the standard library cannot wait on several sockets")]
    pub fn until_readable<'a>(
        &mut self,
        sockets: impl Iterator<Item = &'a UdpSocket>,
        timeout: Duration,
    ) -> io::Result<()> {
        self.0.clear();
        self.0.extend(sockets.map(|it| libc::pollfd { fd: it.as_raw_fd(), events: libc::POLLIN, revents: 0 }));
        let milliseconds = timeout.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(libc::c_int::MAX);
        // SAFETY: the pointer and the count describe one live vector.
        if unsafe { libc::poll(self.0.as_mut_ptr(), self.0.len() as libc::nfds_t, milliseconds) } >= 0 {
            return Ok(());
        }
        let error = io::Error::last_os_error();
        if error.kind() == ErrorKind::Interrupted { Ok(()) } else { Err(error) }
    }

    pub fn is_readable(&self, index: usize) -> bool {
        self.0[index].revents != 0
    }
}

impl std::fmt::Debug for Waiting {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Waiting").finish_non_exhaustive()
    }
}
