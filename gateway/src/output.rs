//! Files that commands write.

use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::anyhow;

/// Creates `path`, replacing a file that is already there only if `force` is set.
pub fn create(path: &Path, force: bool) -> anyhow::Result<File> {
    let created = if force { File::create(path) } else { File::create_new(path) };
    created.map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => in_the_way(path),
        _ => anyhow!("cannot create {}: {error}", path.display()),
    })
}

/// Fails as [`create`] would for a file that is already there, without touching anything.
pub fn check_free(path: &Path, force: bool) -> anyhow::Result<()> {
    if force || path.symlink_metadata().is_err() { Ok(()) } else { Err(in_the_way(path)) }
}

fn in_the_way(path: &Path) -> anyhow::Error {
    anyhow!("{} exists; give --force to overwrite it", path.display())
}
