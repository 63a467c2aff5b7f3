//! Carrying messages over Zenoh, on threads of its own.
//!
//! Each gateway is a Zenoh router, so it reaches every gateway that any of its neighbours reaches, by whatever route is
//! left. Our queues and Zenoh's are bounded, and what they drop the streams send again.

mod upkeep;

use std::fmt;
use std::net::IpAddr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll};
use std::thread::{self, JoinHandle};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use simfed_federation::world::NodeId;
use zenoh::qos::{CongestionControl, Priority};
use zenoh::sample::Locality;
use zenoh::{Session, Wait};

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

/// Where to listen or connect: `tcp/HOST:PORT` or `tls/HOST:PORT`.
#[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct Endpoint {
    pub is_tls: bool,
    host: String,
    port: u16,
}

impl Endpoint {
    pub fn is_loopback(&self) -> bool {
        self.host.eq_ignore_ascii_case("localhost")
            || self.host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    }

    /// Zenoh takes all before the port as the name that the certificate must have, and none has brackets.
    fn to_dial(&self) -> Self {
        let host = if self.is_tls { self.host.trim_matches(['[', ']']) } else { &self.host };
        Self { host: host.into(), ..*self }
    }
}

impl TryFrom<String> for Endpoint {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parts = text.split_once('/').and_then(|(protocol, address)| Some((protocol, address.rsplit_once(':')?)));
        let is_host = |host: &str| match host.strip_prefix('[').and_then(|it| it.strip_suffix(']')) {
            Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
            None => !host.is_empty() && host.chars().all(|it| it.is_ascii_alphanumeric() || "-._".contains(it)),
        };
        match parts.map(|(protocol, (host, port))| (protocol.to_ascii_lowercase(), host, port.parse())) {
            Some((protocol, host, Ok(port))) if matches!(&*protocol, "tcp" | "tls") && is_host(host) => {
                Ok(Self { is_tls: protocol == "tls", host: host.into(), port })
            }
            _ => {
                Err(format!("{text:?} is not an endpoint such as \"tls/north.example:7447\" or \"tcp/127.0.0.1:7447\""))
            }
        }
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}:{}", if self.is_tls { "tls" } else { "tcp" }, self.host, self.port)
    }
}

/// How a gateway reaches the others.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Endpoints {
    pub listen: Vec<Endpoint>,
    pub connect: Vec<Endpoint>,
    pub keys: Option<Keys>,
}

/// What a site proves itself with, and checks others by, in PEM. It is never printed.
#[derive(Clone, PartialEq, Eq)]
pub struct Keys {
    pub authority: String,
    pub certificate: String,
    pub private_key: String,
}

impl fmt::Debug for Keys {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Keys(..)")
    }
}

impl Endpoints {
    fn zenoh_config(&self) -> Value {
        let texts = |endpoints: &[Endpoint]| endpoints.iter().map(Endpoint::to_string).collect::<Vec<_>>();
        let connect: Vec<_> = self.connect.iter().map(Endpoint::to_dial).collect();
        let tls = self.keys.as_ref().map_or(json!({}), |keys| {
            let [authority, certificate, key] =
                [&keys.authority, &keys.certificate, &keys.private_key].map(|pem| BASE64_STANDARD.encode(pem));
            json!({
                "root_ca_certificate_base64": authority,
                "enable_mtls": true,
                "listen_certificate_base64": certificate,
                "listen_private_key_base64": key,
                "connect_certificate_base64": certificate,
                "connect_private_key_base64": key,
                // Zenoh also trusts the public authorities when it dials, so without this any web server would pass.
                "verify_name_on_connect": true,
                "close_link_on_expiration": true,
            })
        });
        json!({
            "mode": "router",
            "listen": { "endpoints": texts(&self.listen) },
            "connect": { "endpoints": texts(&connect), "retry": { "period_init_ms": 250, "period_max_ms": 2000 } },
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
                    "tls": tls,
                },
            },
        })
    }
}

/// Why Zenoh could not be started.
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
    listening: Vec<String>,
}

impl Transport {
    /// Listens at once, and connects in the background for as long as it runs.
    pub fn open(endpoints: &Endpoints, world: &str, node: NodeId) -> Result<Self, TransportError> {
        let config = zenoh::Config::from_json5(&endpoints.zenoh_config().to_string()).map_err(TransportError::of)?;
        let ((outgoing, to_send), (arrivals, incoming)) =
            (mpsc::sync_channel(QUEUE), tokio::sync::mpsc::channel(QUEUE));
        let (root, overflows, (opened, outcome)) = (keys::root(world), Arc::new(AtomicU64::new(0)), mpsc::channel());
        let dropped = overflows.clone();
        let arrive =
            move |message| _ = dropped.fetch_add(arrivals.try_send(message).is_err().into(), Ordering::Relaxed);
        // Zenoh's calls block, which they may not do on the thread of a runtime.
        let run = move || match join(config, &root, node, arrive) {
            Ok(session) => {
                _ = opened.send(Ok(session.info().locators().wait().iter().map(ToString::to_string).collect()));
                send_all(&session, &root, node, to_send);
                _ = session.close().wait();
            }
            Err(error) => _ = opened.send(Err(TransportError::of(error))),
        };
        let thread = thread::Builder::new().name("sites".into()).spawn(run).map_err(TransportError::of)?;
        let listening = outcome.recv().map_err(|_| TransportError::of("Zenoh failed as it started"))??;
        Ok(Self { outgoing: Some(outgoing), incoming, overflows, thread: Some(thread), listening })
    }

    /// The endpoints that it listens on, with the ports that it was given.
    pub fn listening(&self) -> &[String] {
        &self.listening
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
