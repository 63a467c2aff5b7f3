//! The station's part in a federation: its sockets, its news and its goodbye.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use simfed_captures::Datagram;
use simfed_federation::link::Link;
use simfed_federation::net::Interfaces;
use simfed_federation::replication::{News, Replica};
use simfed_federation::text::printable;
use simfed_federation::time::Time;
use simfed_federation::world::NodeId;

use super::Station;
use super::sockets::has_followed;
use crate::config::{ConfigError, FederationConfig};

/// A node that leaves stays this long after its last datagram, so that the others can have it repaired.
const LINGER: Duration = Duration::from_millis(300);
const LONGEST_GOODBYE: Duration = Duration::from_secs(2);
const GOODBYE_STEP: Duration = Duration::from_millis(5);

/// The federation's sockets.
#[derive(Debug)]
pub(super) struct Sockets {
    pub link: Link,
    /// The latest failure to receive, or to find the interface, that has not been logged.
    trouble: Option<String>,
}

impl Sockets {
    /// A gateway hears the whole pool.
    pub fn open(config: &FederationConfig) -> Result<Self, ConfigError> {
        let mut link = Link::open(&config.addresses).map_err(|error| config.error(error))?;
        link.listen_to(1..=config.settings.pool).map_err(|error| config.error(error))?;
        Ok(Self { link, trouble: None })
    }

    pub fn describe(&self, config: &FederationConfig, node: NodeId) -> String {
        let trust = if config.settings.key.is_some() { "with a key" } else { "with no key" };
        format!("federation: joins {} as {:?} (node {node}), {trust}", self.link.description(), config.settings.name)
    }

    /// A line for the log, if the sockets have moved.
    pub fn follow(&mut self, interfaces: &Interfaces) -> Option<String> {
        has_followed(self.link.follow(interfaces), &mut self.trouble)
            .then(|| format!("federation: is now on {}", self.link.description()))
    }

    pub fn take_troubles(&mut self) -> impl Iterator<Item = String> {
        let sending = self.link.take_send_error().map(|error| format!("cannot send: {error}"));
        self.trouble.take().into_iter().chain(sending).map(|trouble| format!("federation: {trouble}"))
    }
}

impl Station {
    pub fn replica(&self) -> Option<&Replica> {
        self.hub.federation.as_ref().map(|federation| &federation.replica)
    }

    /// Passes on one batch from the federation, and says whether there was one.
    pub(super) fn receive_native(&mut self, cx: &mut Context<'_>) -> bool {
        let Some(Sockets { link, trouble }) = &mut self.native else { return false };
        let Poll::Ready(received) = link.poll_receive(cx, &mut self.inbox) else { return false };
        if let Err(error) = received {
            *trouble = Some(format!("cannot receive: {error}"));
            return true;
        }
        if let Some(recorder) = &mut self.recorder {
            let (own, port, time) = (link.local_address(), link.addresses().group.port(), SystemTime::now().into());
            for received in self.inbox.iter().filter(|it| (it.source.ip(), it.source.port()) != (own.ip(), own.port()))
            {
                let (source, destination) = (received.source, SocketAddr::new(received.destination, port));
                recorder.record(&Datagram { frame: 0, time, source, destination, payload: received.payload });
            }
        }
        self.hub.receive_native(self.inbox.iter().map(|received| received.payload), self.clock.now());
        self.send(cx);
        true
    }

    /// Sends what the pace allows, and says whether the socket took it all.
    pub(super) fn send_native(&mut self, cx: &mut Context<'_>) -> bool {
        let (Some(sockets), Some(federation)) = (&mut self.native, &mut self.hub.federation) else { return true };
        sockets.link.poll_send(cx, &mut federation.replica, &self.hub.world, self.clock.now()).is_ready()
    }

    /// Serves repairs for a moment, and then tells the others, so that they need not wait for our silence.
    pub(super) async fn leave_federation(&mut self) {
        self.hub.stand_down(self.clock.now());
        let latest = self.clock.now() + LONGEST_GOODBYE;
        let mut leave_at = Time::NEVER;
        while let Some(replica) = self.replica().filter(|replica| replica.peers().next().is_some()) {
            let now = self.clock.now();
            if replica.is_flushed() {
                leave_at = leave_at.min(now + LINGER);
            }
            if now >= leave_at.min(latest) {
                break;
            }
            if !self.step(true).await {
                tokio::time::sleep(GOODBYE_STEP).await;
            }
        }
        let Some(federation) = &mut self.hub.federation else { return };
        federation.replica.leave(&mut self.hub.world, self.clock.now());
        self.step(false).await;
    }

    /// Sends what is ready, after doing what has come up if the node `is_member`. Says whether anything arrived.
    async fn step(&mut self, is_member: bool) -> bool {
        tokio::task::yield_now().await;
        poll_fn(|cx| {
            let has_received = is_member && self.receive_native(cx);
            if is_member {
                self.keep_time(self.clock.now());
            }
            self.send(cx);
            Poll::Ready(has_received)
        })
        .await
    }
}

/// Writes news to the log. Names and causes come from the network, so they are escaped.
pub(super) fn log(news: &News) {
    match news {
        News::Joined { node, name, restart_of: None } => {
            tracing::info!("federation: {name:?} (node {node}) has joined")
        }
        News::Joined { node, name, restart_of: Some(earlier) } => {
            tracing::info!("federation: {name:?} (node {node}) has restarted; it was node {earlier}");
        }
        News::Returned { node, name } => tracing::info!("federation: {name:?} (node {node}) is back"),
        News::Left { node, name, fell_silent: false } => tracing::info!("federation: {name:?} (node {node}) has left"),
        News::Left { node, name, fell_silent: true } => {
            tracing::warn!("federation: {name:?} (node {node}) has fallen silent, and is taken for dead");
        }
        News::Gap { node, datagrams } => {
            tracing::warn!("federation: {datagrams} datagrams of events from node {node} are lost for good");
        }
        News::Mismatch { node, cause } => {
            tracing::warn!("federation: node {node}: {}", printable(cause));
        }
    }
}
