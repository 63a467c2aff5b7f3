//! What a federate joins with.

use std::path::{Path, PathBuf};
use std::time::Duration;

use super::node::Node;
use super::{Error, Result};
use crate::link::{Addresses, Link};
use crate::motion::Thresholds;
use crate::replication::Settings;
use crate::rights::UserKey;
use crate::schema::Module;
use crate::world::{Area, Limits, NodeId, World};

/// What a federate joins with. Start from [`Config::new`].
#[derive(Clone, Debug)]
pub struct Config {
    /// The group, the pool and the interface.
    pub addresses: Addresses,
    /// The world's name, this node's name, the key, the pace and the timers. `pool` is taken from `addresses`.
    pub settings: Settings,
    /// FOM XML files, merged with the built-in classes in any order.
    pub foms: Vec<PathBuf>,
    /// The exercise of this federate's objects and interactions, and the only one that it sees.
    pub exercise: u8,
    /// The area to start with, so that joining fetches no more than that.
    pub area: Option<Area>,
    /// How far receivers' dead reckoning may drift before [`report_motion`](super::Federate::report_motion) sends.
    pub thresholds: Thresholds,
    /// How long joining may take.
    pub join_timeout: Duration,
    /// The most events that wait for the next frame.
    pub queued_events: usize,
    /// The most bytes of values in them.
    pub queued_bytes: usize,
    /// How much the node's world holds.
    pub limits: Limits,
    /// The user that this federate acts as, which protected subtrees and codelets ask for.
    pub user: Option<UserKey>,
}

impl Config {
    /// A node with this name in the world `simfed`, exercise 1.
    pub fn new(name: impl Into<String>, addresses: Addresses) -> Self {
        Self {
            addresses,
            settings: Settings { name: name.into(), ..Settings::default() },
            foms: Vec::new(),
            exercise: 1,
            area: None,
            thresholds: Thresholds::default(),
            join_timeout: Duration::from_secs(10),
            queued_events: 262_144,
            queued_bytes: 64 << 20,
            limits: Limits::default(),
            user: None,
        }
    }

    pub(super) fn open(&self) -> Result<(Node, Link)> {
        let Settings { heartbeat, timeout, .. } = self.settings;
        if self.settings.world.is_empty() {
            return Err(Error::Config("the world needs a name"));
        }
        if heartbeat.is_zero() || timeout / 2 < heartbeat {
            return Err(Error::Config("the heartbeat must be longer than 0, and at most half of the timeout"));
        }
        let mut world = World::with_limits(NodeId::random(), self.limits);
        if !self.foms.is_empty() {
            world.merge_modules(self.foms.iter().map(|path| read_fom(path)).collect::<Result<Vec<_>>>()?)?;
        }
        let link = Link::open(&self.addresses)?;
        Ok((Node::new(world, self), link))
    }
}

fn read_fom(path: &Path) -> Result<Module> {
    let fail = |cause: String| Error::Fom { path: path.to_owned(), cause };
    let bytes =
        crate::text::read_bytes(path, crate::schema::limits::XML_BYTES).map_err(|error| fail(error.to_string()))?;
    Module::from_xml(&bytes).map_err(|error| fail(error.to_string()))
}
