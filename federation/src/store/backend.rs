//! The bytes under redb. We hold the file and its lock ourselves, so the lock outlasts a failed database, and a file
//! can be tried out before anything is written to it.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use redb::{BackendError, StorageBackend};

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The file itself.
#[derive(Clone, Debug)]
pub(super) struct Disk(Arc<Mutex<File>>);

impl Disk {
    pub fn new(file: File) -> Self {
        Self(Arc::new(Mutex::new(file)))
    }

    pub fn clear(&self) -> io::Result<()> {
        lock(&self.0).set_len(0)
    }

    fn at(&self, offset: u64) -> io::Result<MutexGuard<'_, File>> {
        let mut file = lock(&self.0);
        file.seek(SeekFrom::Start(offset)).map(|_| file)
    }
}

impl StorageBackend for Disk {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(lock(&self.0).metadata()?.len())
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        Ok(self.at(offset)?.read_exact(out)?)
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        Ok(lock(&self.0).set_len(length)?)
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(lock(&self.0).sync_data()?)
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        Ok(self.at(offset)?.write_all(bytes)?)
    }
}

/// The file with every write kept in memory. Even opening a database writes, and so does its recovery from a crash.
#[derive(Debug)]
pub(super) struct Trial {
    disk: Disk,
    changes: Mutex<Changes>,
}

#[derive(Debug)]
struct Changes {
    length: u64,
    /// How much of the file has never been cut off.
    original: u64,
    writes: Vec<(u64, Vec<u8>)>,
}

impl Trial {
    pub fn new(disk: Disk, length: u64) -> Self {
        Self { disk, changes: Mutex::new(Changes { length, original: length, writes: Vec::new() }) }
    }
}

impl StorageBackend for Trial {
    fn len(&self) -> Result<u64, BackendError> {
        Ok(lock(&self.changes).length)
    }

    fn read(&self, offset: u64, out: &mut [u8]) -> Result<(), BackendError> {
        let changes = lock(&self.changes);
        let end = offset.checked_add(out.len() as u64).filter(|end| *end <= changes.length);
        let end = end.ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))?;
        let (original, beyond) = out.split_at_mut((changes.original.clamp(offset, end) - offset) as usize);
        self.disk.read(offset, original)?;
        beyond.fill(0);
        for (start, bytes) in &changes.writes {
            let (from, to) = (offset.max(*start), end.min(start + bytes.len() as u64));
            if from < to {
                let within = |base: u64| (from - base) as usize..(to - base) as usize;
                out[within(offset)].copy_from_slice(&bytes[within(*start)]);
            }
        }
        Ok(())
    }

    fn set_len(&self, length: u64) -> Result<(), BackendError> {
        let mut changes = lock(&self.changes);
        (changes.length, changes.original) = (length, changes.original.min(length));
        changes.writes.iter_mut().for_each(|(start, bytes)| bytes.truncate(length.saturating_sub(*start) as usize));
        Ok(())
    }

    fn sync_data(&self) -> Result<(), BackendError> {
        Ok(())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<(), BackendError> {
        lock(&self.changes).writes.push((offset, bytes.to_vec()));
        Ok(())
    }
}
