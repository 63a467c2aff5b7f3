//! What a node's operator decides about codelets.

use std::time::Duration;

use bytes::Bytes;

use crate::motion::Thresholds;
use crate::rights::{User, UserKey};
use crate::schema::ClassId;
use crate::vocabulary::RunsOn;
use crate::world::OwnedValues;

/// The most bytes in a script.
pub const LONGEST_SCRIPT: usize = 256 << 10;

/// Whose code a node runs, within what limits, and which codelets it starts with.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Settings {
    /// The node's own scripts, which need no signature.
    pub files: Vec<ScriptFile>,
    pub seeds: Vec<Seed>,
    pub caps: Caps,
    /// Whom the codelets act as.
    pub key: Option<UserKey>,
    pub trusted: Vec<User>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScriptFile {
    pub name: String,
    pub source: Bytes,
}

/// The limits of codelets.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Caps {
    /// The bytes that one may hold.
    pub memory: usize,
    /// The bytes that all may hold together.
    pub total_memory: usize,
    /// The processor time that one may use in a second.
    pub time: Duration,
    /// How many objects that one has spawned may be alive at once.
    pub objects: usize,
    /// When a codelet's motion is sent.
    pub thresholds: Thresholds,
}

impl Default for Caps {
    fn default() -> Self {
        Self {
            memory: 4_000_000,
            total_memory: 1_000_000_000,
            time: Duration::from_millis(100),
            objects: 10_000,
            thresholds: Thresholds::default(),
        }
    }
}

/// A codelet that a node starts with, and its host, which is made unless an object has that name.
#[derive(Clone, Debug, PartialEq)]
pub struct Seed {
    pub host: String,
    pub class: ClassId,
    pub values: OwnedValues,
    pub exercise: u8,
    pub is_persistent: bool,
    pub script: ScriptFile,
    pub runs_on: RunsOn,
    /// JSON.
    pub arguments: String,
}

impl Seed {
    /// The name of the codelet's object.
    pub fn name(&self) -> String {
        format!("{}/{}", self.host, self.script.name)
    }
}
