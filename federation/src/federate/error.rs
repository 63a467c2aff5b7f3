//! What can go wrong.

use std::path::PathBuf;

use crate::filter::FilterError;
use crate::net::NetError;
use crate::resources::ResourceError;
use crate::schema::{MergeError, ValueError};
use crate::world::{FederateId, WorldError};

pub type Result<T> = std::result::Result<T, Error>;

/// Why a call did nothing.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Not the owner, not published, no such object, or a limit.
    #[error(transparent)]
    World(#[from] WorldError),
    #[error("no class is named {name:?}; {hint}")]
    UnknownClass { name: String, hint: String },
    #[error("{class} has no {name:?}; {hint}")]
    UnknownAttribute { class: String, name: String, hint: String },
    #[error("{0} is not another living federate")]
    UnknownFederate(FederateId),
    /// A value does not suit its data type.
    #[error(transparent)]
    Value(#[from] ValueError),
    #[error(transparent)]
    Filter(#[from] FilterError),
    /// FOM modules contradict each other, or the classes that are known.
    #[error(transparent)]
    Merge(#[from] MergeError),
    #[error("cannot read the FOM {}: {cause}", path.display())]
    Fom { path: PathBuf, cause: String },
    #[error("{0}")]
    Config(&'static str),
    #[error(transparent)]
    Net(#[from] NetError),
    #[error(transparent)]
    Resource(#[from] ResourceError),
    #[error("cannot join: {0}")]
    Join(String),
    /// The network thread has panicked.
    #[error("the federate has stopped")]
    Stopped,
}
