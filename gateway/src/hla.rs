//! The RTI's sockets. The world's thread reads and writes plain TCP itself, a bounded amount in each round. A thread
//! beside it accepts connections and does the work of TLS and WebSocket, and hands over their bytes through a pipe.
//! Another unzips and parses FOM modules.

mod accepting;
mod ration;
mod websocket;

use std::fmt;
use std::future::poll_fn;
use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use simfed_bridges::hla::session::{ConnectionId, Sessions, Standing};
use simfed_federation::time::Clock;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinHandle;

pub use self::accepting::Listeners;
use self::accepting::{Accepted, Arrival};
use crate::hub::{Hub, ReadCall};

/// What is read from all federates in one round, before the other bridges have their turn.
const ROUND_BYTES: usize = 64 << 10;
/// Slow calls end a round once it has taken this long.
const ROUND_TIME: Duration = Duration::from_millis(1);
/// Failed handshakes beyond this many go unlogged, until the log has caught up.
const MOST_TROUBLES: usize = 32;

trait Stream: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Stream for T {}

struct Link {
    id: ConnectionId,
    stream: Box<dyn Stream>,
    /// Dropping it ends the task at the other end of a pipe.
    _held: Option<oneshot::Sender<()>>,
    /// Dropping it says that the client has given the password.
    stranger: Option<oneshot::Sender<()>>,
    /// Calls have been read that the last round had no time for.
    has_backlog: bool,
    is_shut: bool,
}

/// Every federate's socket, as the world's thread has it.
pub struct Sockets {
    arrivals: mpsc::Receiver<Arrival>,
    links: Vec<Link>,
    /// The link that was read last. Each round starts after it, so that none is starved.
    turn: usize,
    buffer: Box<[u8]>,
    troubles: Vec<String>,
    /// The call whose modules are being read.
    reading: Option<JoinHandle<ReadCall>>,
}

impl fmt::Debug for Sockets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sockets").field("links", &self.links.len()).finish_non_exhaustive()
    }
}

impl Sockets {
    fn new(arrivals: mpsc::Receiver<Arrival>) -> Self {
        Self {
            arrivals,
            links: Vec::new(),
            turn: 0,
            buffer: vec![0; ROUND_BYTES].into(),
            troubles: Vec::new(),
            reading: None,
        }
    }

    /// Takes new connections and runs one round of calls. Says whether there was anything to do.
    pub fn receive(&mut self, cx: &mut Context<'_>, hub: &mut Hub, clock: &Clock) -> bool {
        unrationed(cx, |cx| self.accept(cx, hub, clock) | self.read(cx, hub, clock) | self.read_modules(cx, hub, clock))
    }

    /// Writes what the sockets will take. One that takes nothing holds up no other.
    pub fn send(&mut self, cx: &mut Context<'_>, hub: &mut Hub, clock: &Clock) {
        let before = self.links.len();
        unrationed(cx, |cx| {
            self.links.retain_mut(|link| {
                let is_over = link.write(cx, hub.sessions()).is_ready();
                if is_over {
                    hub.close_hla(link.id, clock.now());
                }
                !is_over
            });
        });
        // A federate's going may have left callbacks for those that were served before it.
        if self.links.len() < before {
            cx.waker().wake_by_ref();
        }
    }

    pub fn take_troubles(&mut self, hub: &mut Hub) -> impl Iterator<Item = String> + use<> {
        // Without the port, a client that keeps trying is logged once.
        let faults = hub.sessions().take_faults().into_iter().map(|(peer, ending)| format!("{}: {ending}", peer.ip()));
        faults.chain(std::mem::take(&mut self.troubles)).map(|trouble| format!("HLA: {trouble}"))
    }

    fn accept(&mut self, cx: &mut Context<'_>, hub: &mut Hub, clock: &Clock) -> bool {
        let Poll::Ready(Some(arrival)) = self.arrivals.poll_recv(cx) else { return false };
        let opened = arrival.and_then(|(peer, accepted)| {
            let (stream, _held, stranger): (Box<dyn Stream>, _, _) = match accepted {
                Accepted::Piped { pipe, held, stranger } => (Box::new(pipe), Some(held), Some(stranger)),
                Accepted::Plain(socket) => (
                    Box::new(TcpStream::from_std(socket).map_err(|error| format!("{}: {error}", peer.ip()))?),
                    None,
                    None,
                ),
            };
            let id = hub.sessions().open(peer, clock.now());
            Ok(Link { id, stream, _held, stranger, has_backlog: false, is_shut: false })
        });
        match opened {
            Ok(link) => self.links.push(link),
            Err(trouble) if self.troubles.len() < MOST_TROUBLES => self.troubles.push(trouble),
            Err(_) => {}
        }
        true
    }

    fn read_modules(&mut self, cx: &mut Context<'_>, hub: &mut Hub, clock: &Clock) -> bool {
        if self.reading.is_none() {
            self.reading = hub.take_hla_reading().map(tokio::task::spawn_blocking);
        }
        let Some(Poll::Ready(call)) = self.reading.as_mut().map(|it| Pin::new(it).poll(cx)) else { return false };
        self.reading = None;
        hub.run_read_call(call.expect("reading modules does not panic"), clock.now());
        true
    }

    fn read(&mut self, cx: &mut Context<'_>, hub: &mut Hub, clock: &Clock) -> bool {
        let (mut started, mut total) = (None, 0);
        for _ in 0..self.links.len() {
            self.turn = (self.turn + 1) % self.links.len();
            let link = &mut self.links[self.turn];
            if hub.sessions().is_occupied(link.id) {
                continue;
            }
            let mut read = ReadBuf::new(&mut self.buffer);
            // A socket that failed has given no bytes, like one that closed.
            if !link.has_backlog && Pin::new(&mut link.stream).poll_read(cx, &mut read).is_pending() {
                continue;
            }
            let (now, bytes) = (clock.now(), read.filled());
            let until = *started.get_or_insert(now) + ROUND_TIME;
            if !link.has_backlog && bytes.is_empty() {
                hub.close_hla(self.links.swap_remove(self.turn).id, now);
                break;
            }
            hub.sessions().receive(link.id, bytes, now);
            link.has_backlog = hub.run_hla_calls(link.id, now, || clock.now() < until);
            total += bytes.len();
            let is_over = link.has_backlog || total >= ROUND_BYTES;
            link.has_backlog |= hub.sessions().is_occupied(link.id);
            if is_over {
                break;
            }
        }
        started.is_some()
    }
}

impl Link {
    /// Ready once the socket is of no more use.
    fn write(&mut self, cx: &mut Context<'_>, sessions: &mut Sessions) -> Poll<io::Result<()>> {
        let standing = sessions.standing(self.id);
        if standing == Standing::Dead {
            return Poll::Ready(Ok(()));
        }
        self.stranger.take_if(|_| sessions.is_admitted(self.id));
        while let output @ [_, ..] = sessions.output(self.id) {
            match ready!(Pin::new(&mut self.stream).poll_write(cx, output))? {
                0 => return Poll::Ready(Err(io::ErrorKind::WriteZero.into())),
                written => sessions.mark_sent(self.id, written),
            }
        }
        if standing == Standing::Closing && !self.is_shut {
            ready!(Pin::new(&mut self.stream).poll_shutdown(cx))?;
            self.is_shut = true;
        }
        Poll::Pending
    }
}

/// Runs `work` outside tokio's ration of operations, which many federates would use up at the cost of DIS.
fn unrationed<T>(cx: &mut Context<'_>, mut work: impl FnMut(&mut Context<'_>) -> T) -> T {
    match pin!(tokio::task::unconstrained(poll_fn(|cx| Poll::Ready(work(cx))))).poll(cx) {
        Poll::Ready(result) => result,
        Poll::Pending => unreachable!("the work is done at once"),
    }
}
