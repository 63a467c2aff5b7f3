//! Carrying messages over Zenoh, on threads of its own.
//!
//! Each gateway is a Zenoh router, so it reaches every gateway that any of its neighbours reaches, by whatever route is
//! left. Our queues and Zenoh's are bounded, and what they drop the streams send again.

mod endpoint;
mod folder;
mod tls;
mod tunnels;
mod upkeep;

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll};
use std::thread::{self, JoinHandle};

use serde_json::{Value, json};
use simfed_federation::world::NodeId;
use zenoh::qos::{CongestionControl, Priority};
use zenoh::sample::Locality;
use zenoh::{Session, Wait};

pub use self::endpoint::{Endpoint, Endpoints};
pub use self::tls::{Keys, tls_provider};
use self::tunnels::Tunnels;
use self::upkeep::Upkeep;
use super::keys::{self, Envelope};

/// The messages that wait each way. At their largest they take 64 MiB.
const QUEUE: usize = 4096;
/// Room for a piece of a stream, or a hello with a long filter.
const LARGEST_MESSAGE: usize = 128 << 10;
/// A neighbour that is silent or takes nothing for this long is given up, and traffic goes round it.
const LEASE_MILLIS: u64 = 2500;
/// A neighbour that takes nothing holds up the others for this long. Then its messages are dropped until it has room.
const CONGESTION_MILLIS: u64 = 250;

/// Zenoh listens and dials only within the folder of the [`Tunnels`].
fn zenoh_config(tunnels: &Tunnels) -> Value {
    let endpoint = |path: &PathBuf| format!("unixsock-stream/{}", path.display());
    let connect: Vec<_> = tunnels.exits.iter().map(endpoint).collect();
    json!({
        "mode": "router",
        "listen": { "endpoints": [endpoint(&tunnels.router)] },
        "connect": { "endpoints": connect, "retry": { "period_init_ms": 250, "period_max_ms": 2000 } },
        // Traffic goes only to addresses that the user named.
        "scouting": { "delay": 0, "multicast": { "enabled": false }, "gossip": { "enabled": false } },
        "timestamping": { "enabled": false },
        "transport": {
            "unicast": { "open_timeout": 2 * LEASE_MILLIS, "accept_timeout": 2 * LEASE_MILLIS },
            "link": {
                "tx": {
                    "lease": LEASE_MILLIS,
                    "queue": {
                        "size": { "data": 16 },
                        "congestion_control": {
                            "drop": { "wait_before_drop": 1000 * CONGESTION_MILLIS },
                            "block": { "wait_before_close": 1000 * LEASE_MILLIS },
                        },
                    },
                },
                "rx": { "max_message_size": LARGEST_MESSAGE },
            },
        },
    })
}

/// Why a transport could not be started.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TransportError(String);

impl TransportError {
    /// Zenoh's errors end with the place in its source that made them.
    fn of(error: impl fmt::Display) -> Self {
        let text = error.to_string();
        Self(text.split(" at /").next().unwrap_or(&text).into())
    }
}

/// A running Zenoh router. Dropping it sends what waits, and closes its connections.
#[derive(Debug)]
pub struct Transport {
    outgoing: Option<mpsc::SyncSender<Envelope>>,
    incoming: tokio::sync::mpsc::Receiver<Vec<u8>>,
    overflows: Arc<AtomicU64>,
    thread: Option<JoinHandle<()>>,
    /// They outlast the router, whose last words they carry.
    tunnels: Tunnels,
}

impl Transport {
    /// Listens at once, and connects in the background for as long as it runs.
    pub fn open(endpoints: &Endpoints, world: &str, node: NodeId) -> Result<Self, TransportError> {
        let tunnels = Tunnels::open(endpoints).map_err(TransportError)?;
        let config = zenoh::Config::from_json5(&zenoh_config(&tunnels).to_string()).map_err(TransportError::of)?;
        let ((outgoing, to_send), (arrivals, incoming)) =
            (mpsc::sync_channel(QUEUE), tokio::sync::mpsc::channel(QUEUE));
        let (root, overflows, (opened, outcome)) = (keys::root(world), Arc::new(AtomicU64::new(0)), mpsc::channel());
        let dropped = overflows.clone();
        let arrive =
            move |message| _ = dropped.fetch_add(arrivals.try_send(message).is_err().into(), Ordering::Relaxed);
        // Zenoh's calls block, which they may not do on the thread of a runtime.
        let run = move || match join(config, &root, node, arrive) {
            Ok(session) => {
                _ = opened.send(Ok(()));
                send_all(&session, &root, node, to_send);
                _ = session.close().wait();
            }
            Err(error) => _ = opened.send(Err(TransportError::of(error))),
        };
        let thread = thread::Builder::new().name("sites".into()).spawn(run).map_err(TransportError::of)?;
        outcome.recv().map_err(|_| TransportError::of("Zenoh failed as it started"))??;
        Ok(Self { outgoing: Some(outgoing), incoming, overflows, thread: Some(thread), tunnels })
    }

    /// The endpoints that it listens on, with the ports that it was given.
    pub fn listening(&self) -> &[String] {
        &self.tunnels.listening
    }

    /// Why TLS has refused connections since the last call, for the log.
    pub fn take_troubles(&self) -> impl Iterator<Item = String> {
        self.tunnels.troubles.try_iter()
    }

    pub fn send(&self, envelope: Envelope) {
        let is_dropped = self.outgoing.as_ref().is_none_or(|queue| queue.try_send(envelope).is_err());
        self.overflows.fetch_add(is_dropped.into(), Ordering::Relaxed);
    }

    /// The next message, if one has come. If not, the task is woken when one does.
    pub fn poll_receive(&mut self, cx: &mut Context<'_>) -> Option<Vec<u8>> {
        match self.incoming.poll_recv(cx) {
            Poll::Ready(message) => message,
            Poll::Pending => None,
        }
    }

    /// How many messages a full queue has dropped.
    pub fn overflows(&self) -> u64 {
        self.overflows.load(Ordering::Relaxed)
    }
}

impl Drop for Transport {
    fn drop(&mut self) {
        self.outgoing = None;
        _ = self.thread.take().map(JoinHandle::join);
    }
}

fn join(
    config: zenoh::Config,
    root: &str,
    node: NodeId,
    arrive: impl Fn(Vec<u8>) + Clone + Send + Sync + 'static,
) -> zenoh::Result<Session> {
    let session = zenoh::open(config).wait()?;
    for key in keys::subscriptions(node) {
        let (subscriber, arrive) = (session.declare_subscriber(format!("{root}/{key}")), arrive.clone());
        let subscriber = subscriber.allowed_origin(Locality::Remote);
        subscriber.callback(move |sample| arrive(sample.payload().to_bytes().into_owned())).background().wait()?;
    }
    Ok(session)
}

fn send_all(session: &Session, root: &str, node: NodeId, envelopes: mpsc::Receiver<Envelope>) {
    let mut upkeep = Upkeep::new(session, root, node);
    loop {
        match envelopes.recv_timeout(upkeep.run_if_due()) {
            Ok(envelope) => put(session, root, envelope),
            Err(mpsc::RecvTimeoutError::Timeout) => {}
            Err(mpsc::RecvTimeoutError::Disconnected) => return,
        }
    }
}

fn put(session: &Session, root: &str, envelope: Envelope) {
    let priority = if envelope.is_urgent() { Priority::InteractiveHigh } else { Priority::Data };
    let put = session.put(format!("{root}/{}", envelope.key()), envelope.payload);
    // A message that fails here is lost as any other may be.
    _ = put.priority(priority).congestion_control(CongestionControl::Drop).wait();
}
