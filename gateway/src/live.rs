//! The running gateway: a thread that owns the world and does its UDP, and a handle by which others ask it things.

mod federation;
mod hla;
mod pump;
mod reload;
mod sites;
mod snapshot;
mod sockets;
mod status;

use std::thread::{self, JoinHandle};

use anyhow::{Context, anyhow, bail};
use simfed_captures::{RecordError, Recorder};
use simfed_federation::world::NodeId;
use tokio::sync::{mpsc, oneshot};

pub use self::hla::HlaSnapshot;
pub use self::pump::Station;
pub use self::reload::{Plan, Reloads};
pub use self::sites::SitesSnapshot;
pub use self::snapshot::{FederationSnapshot, Snapshot};
pub use self::status::watch;
use crate::config::Config;
use crate::hla::Listeners;
use crate::hub::Hub;

/// Askers beyond this many wait their turn.
const WAITING_REQUESTS: usize = 64;

type Request = Box<dyn FnOnce(&mut Station) + Send>;

/// A way to reach the task that owns the world.
#[derive(Clone, Debug)]
pub struct Handle(mpsc::Sender<Request>);

/// The task that owns the world has ended.
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the gateway has stopped")]
pub struct Stopped;

impl Handle {
    /// Runs `question` between two batches of datagrams. Forwarding waits for it, so it must be brief.
    pub async fn ask<T: Send + 'static>(
        &self,
        question: impl FnOnce(&mut Station) -> T + Send + 'static,
    ) -> Result<T, Stopped> {
        let (reply, answer) = oneshot::channel();
        // An asker that has gone away needs no answer.
        self.0.send(Box::new(|station| drop(reply.send(question(station))))).await.map_err(|_| Stopped)?;
        answer.await.map_err(|_| Stopped)
    }
}

/// A gateway whose sockets are open and which is forwarding.
#[derive(Debug)]
pub struct Gateway {
    handle: Handle,
    thread: JoinHandle<Station>,
    descriptions: Vec<String>,
}

impl Gateway {
    pub fn start(config: &Config) -> anyhow::Result<Self> {
        let links: Vec<_> = config.dis.iter().map(sockets::Link::open).collect::<Result<_, _>>()?;
        let mut descriptions: Vec<_> =
            config.dis.iter().zip(&links).map(|(bridge, link)| link.describe(bridge)).collect();
        let node = NodeId::random();
        let native = config.federation.as_ref().map(federation::Sockets::open).transpose()?;
        descriptions
            .extend(native.iter().zip(&config.federation).map(|(native, config)| native.describe(config, node)));
        let hla = config.hla.as_ref().map(Listeners::bind).transpose()?;
        descriptions.extend(hla.iter().map(|hla| hla.describe(&config.name)));
        let mut hub = Hub::new(config, node);
        descriptions.extend(config.store.as_ref().map(|store| hub.open_store(store)).transpose()?);
        let router = config.sites.as_ref().map(|it| sites::Router::open(it, &config.name, node)).transpose()?;
        descriptions.extend(router.iter().map(|router| router.describe(node)));
        let recorder = match config.record.clone().map(Recorder::start).transpose() {
            Err(error @ RecordError::Exists(_)) => {
                bail!(
                    "[record]: {error}; move it, give --force to overwrite it, or set `rotate_every` for numbered files"
                )
            }
            started => started.context("[record]")?,
        };
        descriptions.extend(config.record.iter().map(|record| format!("recording to {}", record.path.display())));

        let federated = config.dis.iter().zip(&links).filter(|_| native.is_some());
        let networks: Vec<_> = federated.map(|(bridge, link)| link.network_names(bridge)).collect::<Result<_, _>>()?;
        let mut station = Station::new(hub, links, native, recorder);
        if let Some(federation) = &config.federation {
            station.hub.federate(federation.settings.clone(), &networks, station.clock.now());
        }
        router.into_iter().for_each(|router| station.start_sites(router));
        station.hla = hla.map(Listeners::serve).transpose()?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let (requests, inbox) = mpsc::channel(WAITING_REQUESTS);
        let thread = thread::Builder::new().name("world".into()).spawn(move || runtime.block_on(station.run(inbox)))?;
        Ok(Self { handle: Handle(requests), thread, descriptions })
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// A line for each bridge, with the addresses and interfaces that it chose.
    pub fn descriptions(&self) -> &[String] {
        &self.descriptions
    }

    /// Passes on what has arrived, closes the recording, and returns the hub as it ended.
    pub fn stop(self) -> anyhow::Result<Hub> {
        // If the thread has ended already, joining it says why.
        let _ = self.handle.0.blocking_send(Box::new(Station::stop));
        self.thread.join().map_err(|_| anyhow!("the gateway's thread failed"))?.finish()
    }
}
