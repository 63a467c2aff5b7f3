//! What can be wrong with a store.

use std::io;
use std::path::{Path, PathBuf};

use super::file::FORMAT;
use crate::schema::{MergeError, abridged};

/// Why a store cannot be opened or written.
#[derive(Clone, Debug, thiserror::Error)]
#[error("the store {} {fault}", path.display())]
pub struct StoreError {
    pub path: PathBuf,
    pub fault: Fault,
}

/// What is wrong, as the rest of a sentence about the store.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Fault {
    #[error("is in use by another program; give each gateway a file of its own")]
    InUse,
    #[error(
        "is damaged or is no store ({}); it is left as it was, so restore a copy, or move it away to start afresh",
        abridged(.0)
    )]
    Damaged(String),
    #[error("has format {0}, and this release reads up to {FORMAT}; it is left as it was")]
    Newer(u32),
    #[error("has classes that do not fit the configured ones: {0}; it is left as it was")]
    Classes(String),
    #[error("cannot be written, as its disk is full")]
    DiskFull,
    #[error("cannot be used: {0}")]
    Io(String),
}

impl Fault {
    pub(super) fn at(self, path: &Path) -> StoreError {
        StoreError { path: path.into(), fault: self }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Self::DiskFull,
            io::ErrorKind::UnexpectedEof => Self::Damaged("it is cut short".into()),
            io::ErrorKind::InvalidData => Self::Damaged(error.to_string()),
            _ => Self::Io(error.to_string()),
        }
    }
}

impl From<MergeError> for Fault {
    fn from(error: MergeError) -> Self {
        Self::Classes(error.to_string())
    }
}

macro_rules! from_redb {
    ($($error:ident),*) => {$(
        impl From<redb::$error> for Fault {
            fn from(error: redb::$error) -> Self {
                match redb::Error::from(error) {
                    redb::Error::Io(error) => error.into(),
                    redb::Error::Corrupted(cause) => Self::Damaged(cause),
                    error @ redb::Error::PreviousIo => Self::Io(error.to_string()),
                    error => Self::Damaged(error.to_string()),
                }
            }
        }
    )*};
}
from_redb!(DatabaseError, TransactionError, TableError, StorageError, CommitError);
