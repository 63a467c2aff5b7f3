//! The thread that accepts federates' connections, and unwraps those that come by TLS or WebSocket.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use simfed_federation::net::{Stranger, Strangers};
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncWriteExt, DuplexStream};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{mpsc, oneshot};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::ration::Rationed;
use super::{Sockets, Stream, websocket};
use crate::config::{ConfigError, Endpoint, HlaConfig};

const HANDSHAKE_TIME: Duration = Duration::from_secs(10);
/// On one port. The oldest gives way to a new one.
const MOST_HANDSHAKES: usize = 512;
/// Connections that wait for the world's thread.
const MOST_ARRIVALS: usize = 128;
/// What a pipe to the world's thread holds, each way.
pub(super) const PIPE_BYTES: usize = 64 << 10;
/// How long a write may go on after the world's thread has let go of the pipe.
const LINGER: Duration = Duration::from_millis(500);
/// The pause after a failure to accept, such as for want of file descriptors.
const RETRY: Duration = Duration::from_millis(200);
/// MAK's client sends no heartbeats, so TCP has to find out that its machine is gone.
const KEEPALIVE: TcpKeepalive =
    TcpKeepalive::new().with_time(Duration::from_secs(30)).with_interval(Duration::from_secs(5));

pub(super) enum Accepted {
    Plain(std::net::TcpStream),
    Piped {
        pipe: DuplexStream,
        /// A sign of life: the pipe's task ends soon after this is dropped.
        held: oneshot::Sender<()>,
        /// To be dropped once the client has given the password.
        stranger: oneshot::Sender<()>,
    },
}

/// A connection, or why one came to nothing.
pub(super) type Arrival = Result<(SocketAddr, Accepted), String>;

/// The RTI's ports, bound but not yet served.
#[derive(Debug)]
pub struct Listeners {
    config: Arc<HlaConfig>,
    bound: Vec<(Endpoint, std::net::TcpListener)>,
}

impl Listeners {
    pub fn bind(config: &HlaConfig) -> Result<Self, ConfigError> {
        let bind = |endpoint: &Endpoint| {
            let listener = match std::net::TcpListener::bind(endpoint.address) {
                Err(error) if config.gives_way && error.kind() == ErrorKind::AddrInUse => {
                    std::net::TcpListener::bind((endpoint.address.ip(), 0))
                }
                bound => bound,
            }?;
            listener.set_nonblocking(true)?;
            Ok((Endpoint { address: listener.local_addr()?, ..*endpoint }, listener))
        };
        let bound = config.listen.iter().map(|it| bind(it).map_err(|error| config.cannot_listen(it, error)));
        Ok(Self { bound: bound.collect::<Result<_, _>>()?, config: config.clone().into() })
    }

    pub fn describe(&self, execution: &str) -> String {
        let endpoints: Vec<_> = self.bound.iter().map(|(endpoint, _)| endpoint.to_string()).collect();
        let trust = if self.config.sessions.password.is_some() { "a password" } else { "no password" };
        let (endpoints, exercise) = (endpoints.join(" and "), self.config.exercise);
        format!("HLA: listens on {endpoints} with {trust}; the execution {execution:?} is exercise {exercise}")
    }

    /// Starts the thread, which ends when the sockets are dropped.
    pub fn serve(self) -> io::Result<Sockets> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (arrivals, inbox) = mpsc::channel(MOST_ARRIVALS);
        for (endpoint, listener) in self.bound {
            let _inside = runtime.enter();
            let port = Port { endpoint, config: self.config.clone(), arrivals: arrivals.clone() };
            runtime.spawn(port.accept(TcpListener::from_std(listener)?));
        }
        thread::Builder::new().name("hla".into()).spawn(move || runtime.block_on(arrivals.closed()))?;
        Ok(Sockets::new(inbox))
    }
}

#[derive(Clone)]
struct Port {
    endpoint: Endpoint,
    config: Arc<HlaConfig>,
    arrivals: mpsc::Sender<Arrival>,
}

impl Port {
    async fn accept(self, listener: TcpListener) {
        let mut handshakes = Strangers::new(MOST_HANDSHAKES);
        // While the world's thread is behind, new connections wait in the kernel and displace none.
        while self.arrivals.reserve().await.is_ok() {
            match listener.accept().await {
                Ok((socket, peer)) => {
                    if handshakes.take_on(|stranger| self.clone().serve(socket, peer, stranger)).await {
                        let cause = format!("{MOST_HANDSHAKES} handshakes are under way, so the oldest was ended");
                        self.report(Err(format!("{}: {cause}", self.endpoint))).await;
                    }
                }
                Err(error) => {
                    self.report(Err(format!("cannot accept on {}: {error}", self.endpoint))).await;
                    tokio::time::sleep(RETRY).await;
                }
            }
        }
    }

    async fn serve(self, socket: TcpStream, peer: SocketAddr, newcomer: Arc<Stranger>) {
        if let Err(error) = self.hand_over(socket, peer, newcomer).await {
            self.report(Err(format!("{}: no handshake on {}: {error}", peer.ip(), self.endpoint))).await;
        }
    }

    /// Fails only before the world's thread has the connection. After that, the session tells how it ended.
    async fn hand_over(&self, socket: TcpStream, peer: SocketAddr, newcomer: Arc<Stranger>) -> io::Result<()> {
        socket.set_nodelay(true)?;
        SockRef::from(&socket).set_tcp_keepalive(&KEEPALIVE)?;
        let mut stream: Box<dyn Stream> = match self.config.tls.clone().filter(|_| self.endpoint.is_secure) {
            Some(tls) => Box::new(timeout(HANDSHAKE_TIME, TlsAcceptor::from(tls).accept(socket)).await??),
            None if self.endpoint.is_websocket => Box::new(socket),
            None => {
                self.report(Ok((peer, Accepted::Plain(socket.into_std()?)))).await;
                return Ok(());
            }
        };
        let (ours, theirs) = tokio::io::duplex(PIPE_BYTES);
        let ((held, released), (stranger, admission)) = (oneshot::channel(), oneshot::channel());
        let arrive = async {
            self.report(Ok((peer, Accepted::Piped { pipe: theirs, held, stranger }))).await;
            newcomer.becomes_known();
        };
        if self.endpoint.is_websocket {
            let (reader, writer) = tokio::io::split(stream);
            let stream = Box::new(tokio::io::join(Rationed::new(reader, admission), writer));
            let socket = timeout(HANDSHAKE_TIME, websocket::accept(stream, self.endpoint, &self.config)).await??;
            arrive.await;
            websocket::carry(socket, ours, released).await;
        } else {
            arrive.await;
            let ((mut from_world, mut to_world), (mut from_peer, mut to_peer)) =
                (tokio::io::split(ours), tokio::io::split(&mut stream));
            let outward = async {
                tokio::io::copy(&mut from_world, &mut to_peer).await?;
                to_peer.shutdown().await
            };
            both_ways(tokio::io::copy(&mut from_peer, &mut to_world), outward, released).await;
        }
        Ok(())
    }

    async fn report(&self, arrival: Arrival) {
        // It fails only when the gateway is stopping.
        let _ = self.arrivals.send(arrival).await;
    }
}

/// Carries both directions until the client's ends, or the world's thread has `released` the connection.
pub(super) async fn both_ways(inward: impl Future, outward: impl Future, released: oneshot::Receiver<()>) {
    let outward = async {
        outward.await;
        std::future::pending().await
    };
    let lingering = async {
        let _ = released.await;
        tokio::time::sleep(LINGER).await;
    };
    tokio::select! {
        _ = inward => {}
        () = outward => {}
        () = lingering => {}
    }
}
