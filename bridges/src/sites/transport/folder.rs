//! The private folder for the sockets between Zenoh and the tunnels.

use std::fs::{self, DirEntry, File, Permissions};
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "simfed-sites-";

/// Dropping it removes it.
#[derive(Debug)]
pub(super) struct Folder {
    folder: tempfile::TempDir,
    /// The lock tells other gateways, and systemd's cleaning of `/tmp`, that the folder is in use.
    _lock: File,
}

impl Folder {
    /// Also removes those that this user's killed gateways have left in `parent`.
    pub fn make_in(parent: &Path) -> io::Result<Self> {
        let folder =
            tempfile::Builder::new().prefix(PREFIX).permissions(Permissions::from_mode(0o700)).tempdir_in(parent)?;
        let lock = File::open(folder.path())?;
        // Some file systems have no locks, and the sockets work without one.
        if lock.lock_shared().is_ok() {
            let user = lock.metadata()?.uid();
            fs::read_dir(parent).into_iter().flatten().flatten().for_each(|it| _ = remove_if_abandoned(&it, user));
        }
        Ok(Self { folder, _lock: lock })
    }

    pub fn socket(&self, name: impl ToString) -> PathBuf {
        self.folder.path().join(name.to_string())
    }
}

fn remove_if_abandoned(entry: &DirEntry, user: u32) -> io::Result<()> {
    let is_named = entry.file_name().to_string_lossy().starts_with(PREFIX);
    if !is_named || !entry.metadata().is_ok_and(|it| it.is_dir() && it.uid() == user) {
        return Ok(());
    }
    let lock = File::open(entry.path())?;
    lock.try_lock()?;
    // One with no socket may be so new that it has no lock yet.
    if fs::read_dir(entry.path())?.flatten().any(|it| it.file_type().is_ok_and(|it| it.is_socket())) {
        fs::remove_dir_all(entry.path())?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use super::*;

    #[test]
    fn it_is_private_and_clears_away_only_what_a_dead_gateway_left() {
        let parent = tempfile::tempdir().unwrap();
        let living = Folder::make_in(parent.path()).unwrap();
        assert_eq!(living.folder.path().metadata().unwrap().mode() & 0o777, 0o700);
        let [dead, new, other, link] =
            ["simfed-sites-dead", "simfed-sites-new", "other", "simfed-sites-link"].map(|it| parent.path().join(it));
        [&dead, &new, &other].into_iter().for_each(|folder| fs::create_dir(folder).unwrap());
        std::os::unix::fs::symlink(&other, &link).unwrap();
        let sockets = [dead.join("router"), other.join("router"), living.socket("router")];
        sockets.iter().for_each(|path| drop(UnixListener::bind(path).unwrap()));

        let _next = Folder::make_in(parent.path()).unwrap();
        assert_eq!(
            [&dead, &new, &link, &sockets[1], &sockets[2]].map(|it| it.exists()),
            [false, true, true, true, true]
        );
    }
}
