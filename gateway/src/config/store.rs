//! The `[store]` table.

use std::path::PathBuf;

use serde::Deserialize;
use toml::Spanned;

use super::source::{ConfigError, Place, Source};

/// Where the world's persistent part is kept.
#[derive(Clone, Debug)]
pub struct StoreConfig {
    pub place: Place,
    pub path: PathBuf,
}

impl StoreConfig {
    /// Checks that the file could be created. It is not opened, since a running gateway may have it.
    pub fn check_path(&self) -> Result<(), ConfigError> {
        match self.path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
            Some(folder) => Err(self.place.error(format!("[store]: there is no folder {}", folder.display()))),
            None => Ok(()),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Table {
    path: Spanned<PathBuf>,
}

pub(super) fn check(table: Table, source: &Source<'_>) -> Result<StoreConfig, ConfigError> {
    let (place, path) = (source.place(&table.path), source.folder.join(table.path.get_ref()));
    if table.path.get_ref().as_os_str().is_empty() || path.is_dir() {
        return Err(place.error("the store's `path` must name a file, such as \"world.redb\""));
    }
    Ok(StoreConfig { place, path })
}
