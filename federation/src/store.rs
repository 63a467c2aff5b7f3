//! Keeping persistent objects, classes and resources in a file, so that they outlive every node.
//!
//! A [`Keeper`] decides what is written and what is restored, and has no file and no clock. A [`Store`] is a keeper with
//! a redb file, which a thread of its own writes. `docs/store.md` gives the rules and the format.
//!
//! Whoever drives the world calls [`Store::deliver`] before each [`World::end_turn`], and [`Store::on_time`] at the
//! [next deadline](Store::next_deadline).
//!
//! ```
//! use simfed_federation::resources::Resources;
//! use simfed_federation::store::{Company, Store};
//! use simfed_federation::time::Time;
//! use simfed_federation::vocabulary::class::{NODE, PERSISTENT};
//! use simfed_federation::world::{NodeId, Registration, World};
//!
//! # let folder = tempfile::tempdir()?;
//! let (path, now) = (folder.path().join("world.redb"), Time::ZERO);
//! let start = || {
//!     let mut world = World::new(NodeId::random());
//!     let mut resources = Resources::new(&mut world, Resources::ROOM);
//!     Store::open(&path, &mut world, &mut resources).map(|store| (store, world, resources))
//! };
//!
//! let (store, mut world, mut resources) = start()?;
//! let builder = world.join("builder");
//! world.publish(builder, NODE, None)?;
//! world.publish(builder, PERSISTENT, None)?;
//! let harbour = world.register(builder, Registration::of(NODE), now)?;
//! world.attach(builder, harbour, PERSISTENT, now)?;
//! store.close(&mut world, &mut resources, now)?;
//!
//! let (mut store, mut world, mut resources) = start()?;
//! store.on_time(&mut world, &mut resources, Company::Met(None), now);
//! assert!(world.object(harbour).is_some());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod entry;
mod error;
mod file;
mod holdings;
mod keeper;
mod restoring;
pub mod subtree;
mod writer;

use std::path::Path;
use std::time::Duration;

pub use error::{Fault, StoreError};
pub use holdings::Held;
pub use keeper::{Batch, Contents, Keeper, Totals};
pub use restoring::Company;
pub use writer::{Progress, Receipt};

use self::file::StoreFile;
use self::writer::Writer;
use crate::resources::{Bytes, ResourceId, Resources};
use crate::time::Time;
use crate::world::{ObjectId, World};

/// How soon the writer is offered a batch again when it had no room.
const RETRY_AFTER: Duration = Duration::from_millis(5);

/// A world's persistent part, and the file that holds it.
#[derive(Debug)]
pub struct Store {
    keeper: Keeper,
    writer: Writer,
    /// No batch is made before this, since the writer had no room.
    blocked_until: Time,
}

impl Store {
    /// Opens or creates the file, and adds its classes to the world. Its objects follow in [`Self::on_time`].
    /// A file that is refused is left exactly as it was.
    pub fn open(path: &Path, world: &mut World, resources: &mut Resources) -> Result<Self, StoreError> {
        let (mut file, contents) = StoreFile::read(path)?;
        let keeper = Keeper::new(world, resources, contents).map_err(|fault| fault.at(path))?;
        file.open_for_writing()?;
        Ok(Self { keeper, writer: Writer::start(file)?, blocked_until: Time::ZERO })
    }

    pub fn keeper(&self) -> &Keeper {
        &self.keeper
    }

    /// What the file's thread has done, and whether it is failing.
    pub fn progress(&self) -> Progress {
        self.writer.progress()
    }

    /// Notes what has changed in this turn.
    #[inline]
    pub fn deliver(&mut self, world: &mut World, now: Time) {
        self.keeper.deliver(world, now);
    }

    pub fn next_deadline(&self) -> Time {
        self.keeper.restoring_deadline().min(self.keeper.batch_deadline().max(self.blocked_until))
    }

    /// Restores a few objects, and hands a few changes to the file's thread.
    pub fn on_time(&mut self, world: &mut World, resources: &mut Resources, company: Company<'_>, now: Time) {
        self.keeper.restore(world, company, now);
        if !self.writer.has_room() {
            self.blocked_until = now + RETRY_AFTER;
        } else if let Some(batch) = self.keeper.take_batch(world, resources, now) {
            self.writer.write(batch);
        }
    }

    /// Stores a resource whether or not any object names it, or with no bytes drops it.
    pub fn set_upload(&mut self, id: ResourceId, bytes: Option<Bytes>, now: Time) {
        self.keeper.set_upload(id, bytes, now);
    }

    /// Hurries all changes so far to the disk. If they were `about` an object that is not persistent, there is
    /// nothing to wait for.
    pub fn receipt(&mut self, world: &mut World, about: Option<ObjectId>, now: Time) -> Receipt {
        self.keeper.deliver(world, now);
        let is_concerned = about.is_none_or(|id| self.keeper.knows(world, id));
        self.writer.receipt(if is_concerned { self.keeper.hurry(now) } else { 0 })
    }

    /// Writes what is left, and closes the file.
    pub fn close(mut self, world: &mut World, resources: &mut Resources, now: Time) -> Result<(), StoreError> {
        self.keeper.deliver(world, now);
        self.keeper.hurry(now);
        self.writer.finish(std::iter::from_fn(|| self.keeper.take_batch(world, resources, now)))
    }
}
