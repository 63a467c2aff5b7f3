//! A subtree as a readable file: its objects with their values in JSON, and the classes and resources that they need.
//!
//! Only copying objects out of the world, and creating them in it, is done on the world's thread.

mod loading;
mod saving;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

pub use self::loading::{Loading, NewObject};
pub use self::saving::Saving;
use crate::schema::Module;

/// Raise this when an earlier release could no longer read the file.
const FORMAT: u32 = 1;
/// The most objects in one file.
pub const MOST_OBJECTS: usize = 50_000;

/// The most bytes in one file.
pub const LONGEST_FILE: usize = 256 << 20;

/// The file.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Subtree {
    simfed_subtree: u32,
    /// The root is first.
    objects: Vec<Saved>,
    /// What they need beyond the built-in classes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    classes: Option<Module>,
    /// By id.
    #[serde(default, skip_serializing_if = "IndexMap::is_empty")]
    resources: IndexMap<String, Content>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Saved {
    /// What the file's other objects call it. It gets a new id when it is loaded.
    id: String,
    class: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    name: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    sets: Vec<String>,
    exercise: Option<std::num::NonZeroU8>,
    #[serde(default, deserialize_with = "crate::text::in_any_case")]
    succession: Fate,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    nimbus: Option<f32>,
    #[serde(default)]
    attributes: Map<String, Value>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Fate {
    #[default]
    Delete,
    Orphan,
    Adopt,
}

/// A resource's bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Content {
    /// Text, cut at each line feed. It may be edited, and then gets another id.
    Lines(Vec<String>),
    Base64(String),
}

/// The key of a value that is kept as hexadecimal bytes, since JSON would not give the same bytes back.
const RAW: &str = "undecodable";

/// Why a subtree cannot be saved or loaded.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", crate::schema::abridged(.0))]
pub struct SubtreeError(String);

impl Subtree {
    /// Reads a file.
    pub fn parse(json: &[u8]) -> Result<Self, SubtreeError> {
        #[derive(Deserialize)]
        struct Heading {
            simfed_subtree: u32,
        }
        let json = crate::text::decode(json).map_err(|error| SubtreeError(error.to_string()))?;
        let unreadable = |error| SubtreeError(format!("this is no subtree file: {error}"));
        let format = serde_json::from_str::<Heading>(&json).map_err(unreadable)?.simfed_subtree;
        if format != FORMAT {
            return Err(SubtreeError(format!("the file has format {format}, and this release reads {FORMAT}")));
        }
        let subtree: Self = serde_json::from_str(&json).map_err(unreadable)?;
        check_count(subtree.objects.len()).map(|()| subtree)
    }

    pub fn object_count(&self) -> usize {
        self.objects.len()
    }

    /// The file's text.
    pub fn to_json(&self) -> String {
        serde_json::to_string_pretty(self).expect("its keys are text") + "\n"
    }
}

fn check_count(objects: usize) -> Result<(), SubtreeError> {
    match objects {
        1..=MOST_OBJECTS => Ok(()),
        _ => Err(SubtreeError(format!("a file has from 1 to {MOST_OBJECTS} objects, and this subtree has {objects}"))),
    }
}
