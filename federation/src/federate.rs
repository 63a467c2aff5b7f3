//! A simulator's way into a federation.
//!
//! A [`Federate`] is a node with a thread of its own, which sends, receives and repairs however long the program's
//! frames take. Its methods change the node's world at once and report mistakes themselves. [`Federate::tick`] gives a
//! [`Frame`]: the objects as they are now, and what has changed. `docs/federates.md` is the manual.
//!
//! ```
//! use simfed_federation::federate::{All, Change, Config, Federate, Pose};
//! use simfed_federation::link::Addresses;
//! use std::time::Duration;
//!
//! let addresses = Addresses { interface: Some("127.0.0.1".parse()?), ..Addresses::new("239.255.77.1:0".parse()?) };
//! let pilot = Federate::join(Config::new("pilot", addresses))?;
//! pilot.publish("Aircraft", All)?;
//! let jet = pilot.register("Aircraft", ())?;
//! pilot.report_motion(jet, &Pose::at(36.6, -121.9, 3000.0).heading(90.0).moving(200.0))?;
//!
//! let tower = Federate::join(Config::new("tower", pilot.addresses().clone()))?;
//! tower.subscribe("PhysicalEntity", All)?;
//! let frame = tower.tick_within(Duration::from_secs(1))?;
//! assert!(frame.changes().any(|change| matches!(change, Change::Discovered(object) if object.id() == jet)));
//! assert!(frame.object(jet).unwrap().pose().unwrap().position.longitude > -121.9);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod config;
mod error;
mod fields;
mod frame;
mod mailbox;
mod names;
mod network;
mod node;
mod objects;
mod ownership;
mod pose;
mod resources;
mod tree;
mod values;
mod view;
mod waiting;

use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

pub use config::Config;
pub use error::{Error, Result};
pub use fields::Fields;
pub use frame::{Change, Frame, Instance, Interaction, Update};
pub use names::Attributes::All;
pub use names::{Attributes, ClassName, attribute as find_attribute, classes_of};
pub use objects::NewObject;
pub use ownership::Request;
pub use pose::Pose;
pub use values::{IntoValues, Values};
pub use view::differences;

use self::node::Shared;
use self::view::View;
use self::waiting::block_on;
use crate::filter::Filter;
use crate::link::Addresses;
use crate::replication::Counters;
pub use crate::replication::{Key, News};
use crate::schema::{ClassKind, Module, Schema};
use crate::time::Time;
pub use crate::world::{Area, FederateId, ObjectId, Outcome, OwnershipNotice, Removal, Succession, Terms};

/// One simulator's membership of a federation. Threads and tasks may share it. Dropping it resigns.
#[derive(Debug)]
pub struct Federate {
    id: FederateId,
    addresses: Addresses,
    shared: Arc<Shared>,
    view: Mutex<Arc<View>>,
    thread: Option<JoinHandle<()>>,
}

/// Another node of the federation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Peer {
    /// Where to send an interaction for a simulator that uses this library. A gateway has a federate for each bridge
    /// and client, whose ids come with their objects and interactions.
    pub id: FederateId,
    /// It comes from the network.
    pub name: String,
    pub round_trip: Option<Duration>,
}

impl Federate {
    /// Joins, and returns once this node has met the others and has their classes and objects.
    pub fn join(config: Config) -> Result<Self> {
        block_on(Self::join_async(config))
    }

    /// The same for an async program, on any runtime.
    pub async fn join_async(config: Config) -> Result<Self> {
        let (node, link) = config.open()?;
        let (id, addresses) = (node.id, link.addresses().clone());
        let shared = Arc::new(Shared::new(node));
        let thread = Some(network::start(Arc::clone(&shared), link)?);
        let federate = Self { id, addresses, shared, view: Mutex::default(), thread };
        let deadline = federate.now() + config.join_timeout;
        federate.shared.until(|node| node.joining(deadline)).await??;
        Ok(federate)
    }

    /// Sends what is waiting, stays a moment for repairs, and tells the others. Each object is deleted, orphaned or
    /// adopted, as it was registered. It blocks for 2 s at most.
    pub fn resign(self) {}

    /// The same without blocking.
    pub async fn resign_async(self) {
        self.shared.resign();
        // The wait ends when the thread does, which reads as an error.
        let _ = self.shared.until(|_| None::<()>).await;
    }

    pub fn id(&self) -> FederateId {
        self.id
    }

    /// Where the federation meets, with the port obtained.
    pub fn addresses(&self) -> &Addresses {
        &self.addresses
    }

    /// The clock by which updates and frames are timed.
    pub fn now(&self) -> Time {
        self.shared.clock.now()
    }

    /// The classes known so far, whoever added them.
    pub fn schema(&self) -> Schema {
        self.shared.read(|node| node.world.schema().clone())
    }

    /// Adds FOM modules, all or nothing. They reach every other node, and those that join later.
    pub fn add_modules(&self, modules: impl IntoIterator<Item = Module>) -> Result<()> {
        let modules: Vec<_> = modules.into_iter().collect();
        self.shared.change(|node, _| Ok(node.world.merge_modules(modules)?))
    }

    /// The other nodes that are alive.
    pub fn federates(&self) -> Vec<Peer> {
        self.shared.read(|node| {
            let peers = node.replica.peers().map(|peer| Peer {
                // Every node of this library numbers its one federate alike.
                id: FederateId { node: peer.node, ..self.id },
                name: peer.name.clone(),
                round_trip: peer.round_trip,
            });
            peers.collect()
        })
    }

    /// What has been sent, received, lost and repaired.
    pub fn counters(&self) -> Counters {
        self.shared.read(|node| node.replica.counters())
    }

    /// Lets this federate register objects of a class and own these attributes, or send interactions of a class.
    pub fn publish<'a>(&self, class: impl Into<ClassName<'a>>, attributes: impl Into<Attributes<'a>>) -> Result<()> {
        let (class, attributes) = (class.into(), attributes.into());
        self.shared.change(|node, _| {
            let class = class.find(node.world.schema(), ClassKind::Object)?;
            let (id, attributes) = (class.id, attributes.of_class(class)?);
            Ok(node.world.publish(node.member, id, attributes.as_deref())?)
        })
    }

    pub fn unpublish<'a>(&self, class: impl Into<ClassName<'a>>) -> Result<()> {
        let class = class.into();
        self.shared.change(|node, _| {
            node.world.unpublish(node.member, class.find(node.world.schema(), ClassKind::Object)?.id);
            Ok(())
        })
    }

    /// Asks for the objects or interactions of a class and its subclasses, and for changes of these attributes.
    /// The next frame discovers the objects that exist already.
    pub fn subscribe<'a>(&self, class: impl Into<ClassName<'a>>, attributes: impl Into<Attributes<'a>>) -> Result<()> {
        let (class, attributes) = (class.into(), attributes.into());
        self.shared.change(|node, _| {
            let class = class.find(node.world.schema(), ClassKind::Object)?;
            let (id, attributes) = (class.id, attributes.of_class(class)?);
            Ok(node.world.subscribe(node.member, id, attributes.as_deref())?)
        })
    }

    pub fn unsubscribe<'a>(&self, class: impl Into<ClassName<'a>>) -> Result<()> {
        let class = class.into();
        self.shared.change(|node, _| {
            node.world.unsubscribe(node.member, class.find(node.world.schema(), ClassKind::Object)?.id);
            Ok(())
        })
    }

    /// Narrows all subscriptions to what passes a filter, such as `force == "opposing"`, or widens them again.
    pub fn set_filter<'a>(&self, filter: impl Into<Option<&'a str>>) -> Result<()> {
        let filter = filter.into().map(str::parse::<Filter>).transpose()?;
        self.shared.change(|node, _| {
            filter.iter().try_for_each(|filter| filter.check(node.world.schema()))?;
            node.world.set_filter(node.member, filter);
            Ok(())
        })
    }

    /// Narrows all subscriptions to the entities around a place or an entity, or widens them again. With a pool, only
    /// the groups that serve the area are heard. It may be moved in every frame.
    pub fn set_area(&self, area: impl Into<Option<Area>>) -> Result<()> {
        let area = area.into();
        self.shared.change(|node, _| {
            node.world.set_area(node.member, area);
            Ok(())
        })
    }

    /// The objects as they are now, and what has changed since the last frame. It does not wait.
    ///
    /// Drop the last frame first: if it is still held, it keeps its view and the table of objects is copied.
    pub fn tick(&self) -> Result<Frame> {
        let mut view = self.view.lock().unwrap_or_else(PoisonError::into_inner);
        let next = Arc::make_mut(&mut view);
        self.shared.tick(next)?;
        Ok(Frame::new(Arc::clone(&view)))
    }

    /// Waits until something may have changed, and ticks. If the future is dropped, nothing is lost.
    pub async fn next_frame(&self) -> Result<Frame> {
        self.changed().await?;
        self.tick()
    }

    /// Blocks until something may have changed or the time is up, and ticks.
    pub fn tick_within(&self, timeout: Duration) -> Result<Frame> {
        waiting::block_on_for(self.changed(), timeout).transpose()?;
        self.tick()
    }

    async fn changed(&self) -> Result<()> {
        self.shared.until(|node| node.mailbox.has_mail().then_some(())).await
    }

    /// Whether more is being sent than the pace allows. Updates are then merged, so that only the newest goes out.
    pub fn is_congested(&self) -> bool {
        self.shared.read(|node| node.replica.is_congested())
    }

    /// Waits until the backlog is well below congestion. A few hundred updates can then follow with none merged.
    pub async fn ready(&self) -> Result<()> {
        self.shared.until(|node| node.replica.has_headroom().then_some(())).await
    }

    /// The same, blocking.
    pub fn wait_until_ready(&self) -> Result<()> {
        block_on(self.ready())
    }
}

impl Drop for Federate {
    fn drop(&mut self) {
        self.shared.resign();
        // If the thread has panicked, it has said so itself.
        let _ = self.thread.take().map(JoinHandle::join);
    }
}
