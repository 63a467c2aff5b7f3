//! Files that commands write.

use std::fs::File;
use std::io::{ErrorKind, Write};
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

/// The same with all of its bytes. A failure, such as a full disk, leaves a file that was there as it was.
pub fn write_whole(path: &Path, bytes: &[u8], force: bool) -> anyhow::Result<()> {
    let cannot = |error| anyhow!("cannot write {}: {error}", path.display());
    if !path.symlink_metadata().is_ok_and(|it| it.is_file()) {
        return create(path, force)?.write_all(bytes).map_err(cannot);
    }
    check_free(path, force)?;
    let replace = || {
        let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        draft.write_all(bytes)?;
        draft.as_file().set_permissions(path.metadata()?.permissions())?;
        draft.persist(path).map(drop).map_err(|failure| failure.error)
    };
    replace().map_err(cannot)
}

/// Fails as [`create`] would for a file that is already there, without touching anything.
pub fn check_free(path: &Path, force: bool) -> anyhow::Result<()> {
    if force || path.symlink_metadata().is_err() { Ok(()) } else { Err(in_the_way(path)) }
}

fn in_the_way(path: &Path) -> anyhow::Error {
    anyhow!("{} exists; give --force to overwrite it", path.display())
}
