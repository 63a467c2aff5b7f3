//! The file's tables. `docs/store.md` specifies them.

use std::fs::{File, OpenOptions, TryLockError};
use std::io::ErrorKind;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};

use bytes::Bytes;
use redb::{
    Builder, Database, ReadableDatabase, ReadableTable, ReadableTableMetadata, TableDefinition, WriteTransaction,
};

use super::backend::{Disk, Trial};
use super::error::{Fault, StoreError};
use super::holdings::Held;
use super::keeper::{Batch, Contents};
use crate::resources::ResourceId;
use crate::world::{MOST_DELETIONS, ObjectId};

/// Raise this when an earlier release could no longer read the file, and keep reading the earlier formats.
pub(super) const FORMAT: u32 = 1;
const META: TableDefinition<&str, &[u8]> = TableDefinition::new("simfed");
const OBJECTS: TableDefinition<u128, &[u8]> = TableDefinition::new("objects");
const DELETIONS: TableDefinition<u64, (u128, &[u8])> = TableDefinition::new("deletions");
const RESOURCES: TableDefinition<&[u8; 32], (bool, &[u8])> = TableDefinition::new("resources");
/// The world holds everything, so the file is read only once.
const CACHE_BYTES: usize = 16 << 20;

/// A store's file, locked for as long as this lives.
#[derive(Debug)]
pub(super) struct StoreFile {
    pub path: PathBuf,
    disk: Disk,
    /// None until it is opened for writing, and after a failure, from which redb recovers only by opening it again.
    database: Option<Database>,
}

impl StoreFile {
    /// Checks and reads the whole file without changing it, or creates it.
    pub fn read(path: &Path) -> Result<(Self, Contents), StoreError> {
        let opened = match OpenOptions::new().read(true).write(true).open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Self::create(path),
            opened => opened.map_err(Fault::from).and_then(|file| Self::load(path, file)),
        };
        opened.map_err(|fault| fault.at(path))
    }

    fn locked(path: &Path, file: File) -> Result<Self, Fault> {
        match file.try_lock() {
            Ok(()) => Ok(Self { path: path.into(), disk: Disk::new(file), database: None }),
            Err(TryLockError::WouldBlock) => Err(Fault::InUse),
            Err(TryLockError::Error(error)) => Err(Fault::Io(format!("it cannot be locked: {error}"))),
        }
    }

    fn create(path: &Path) -> Result<(Self, Contents), Fault> {
        // It gets its name only when it is whole, or a crash now would leave what passes for a damaged store.
        let draft = path.with_added_extension("simfed-draft");
        let file = match OpenOptions::new().read(true).write(true).create(true).truncate(false).open(&draft) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Err(Fault::Io("its folder is missing".into())),
            opened => opened?,
        };
        let mut created = Self::locked(path, file)?;
        created.begin(&draft).inspect_err(|_| drop(std::fs::remove_file(&draft)))?;
        // The name must survive a power cut too. Not every system can sync a folder.
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        _ = File::open(folder).and_then(|folder| folder.sync_all());
        Ok((created, Contents::default()))
    }

    /// Makes an empty store of the draft. Its lock keeps other gateways from taking the name meanwhile.
    fn begin(&mut self, draft: &Path) -> Result<(), Fault> {
        match self.path.symlink_metadata() {
            Ok(found) if found.is_symlink() => return Err(Fault::Io("it is a link to nothing".into())),
            Ok(_) => return Err(Fault::InUse),
            Err(_) => self.disk.clear()?,
        }
        self.try_commit(&[])?;
        Ok(std::fs::rename(draft, &self.path)?)
    }

    fn load(path: &Path, file: File) -> Result<(Self, Contents), Fault> {
        let metadata = file.metadata()?;
        if !metadata.is_file() {
            return Err(Fault::Io("it is not a regular file".into()));
        }
        let file = Self::locked(path, file)?;
        if metadata.len() == 0 {
            return Err(Fault::Damaged("it is empty".into()));
        }
        let trial = Trial::new(file.disk.clone(), metadata.len());
        let contents = guarded(|| read_all(&builder().set_check_integrity_on_open(true).create_with_backend(trial)?))?;
        Ok((file, contents))
    }

    pub fn open_for_writing(&mut self) -> Result<(), StoreError> {
        guarded(|| self.database().map(drop)).map_err(|fault| fault.at(&self.path))
    }

    fn database(&mut self) -> Result<&Database, Fault> {
        let database = self.database.take().map_or_else(|| builder().create_with_backend(self.disk.clone()), Ok)?;
        Ok(self.database.insert(database))
    }

    /// Writes all of the batches or none, and returns when they are on the disk.
    pub fn commit(&mut self, batches: &[Batch]) -> Result<(), StoreError> {
        self.try_commit(batches).map_err(|fault| fault.at(&self.path))
    }

    fn try_commit(&mut self, batches: &[Batch]) -> Result<(), Fault> {
        let committed = guarded(|| {
            let mut transaction = self.database()?.begin_write()?;
            // Otherwise damage to the last commit would pass for a crash within it, and be rolled back in silence.
            transaction.set_two_phase_commit(true);
            write_all(&transaction, batches)?;
            Ok(transaction.commit()?)
        });
        if committed.is_err() {
            let failed = self.database.take();
            _ = catch_unwind(AssertUnwindSafe(|| drop(failed)));
        }
        committed
    }
}

fn builder() -> Builder {
    let mut builder = Builder::new();
    builder.set_cache_size(CACHE_BYTES);
    builder
}

/// redb may panic on bytes that it did not write.
fn guarded<T>(work: impl FnOnce() -> Result<T, Fault>) -> Result<T, Fault> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(Fault::Damaged("its pages make no sense".into())))
}

fn key(id: ObjectId) -> u128 {
    u128::from(id.node) << 64 | u128::from(id.serial)
}

fn object_id(key: u128) -> ObjectId {
    ObjectId { node: (key >> 64) as u64, serial: key as u64 }
}

fn read_all(database: &Database) -> Result<Contents, Fault> {
    let transaction = database.begin_read()?;
    let meta = transaction.open_table(META)?;
    match meta.get("format")?.and_then(|format| format.value().try_into().ok()).map(u32::from_be_bytes) {
        Some(FORMAT) => {}
        Some(format) if format > FORMAT => return Err(Fault::Newer(format)),
        _ => return Err(Fault::Damaged("it has no format number".into())),
    }
    let classes = meta.get("classes")?.map(|json| serde_json::from_slice(json.value())).transpose();
    let classes = classes.map_err(|error| Fault::Damaged(format!("its classes cannot be read: {error}")))?;
    let mut contents = Contents { classes, ..Contents::default() };
    for row in transaction.open_table(OBJECTS)?.iter()? {
        let (id, record) = row?;
        contents.objects.insert(object_id(id.value()), Bytes::copy_from_slice(record.value()));
    }
    for row in transaction.open_table(DELETIONS)?.iter()? {
        let (_, deletion) = row?;
        let (id, proof) = deletion.value();
        contents.deletions.push((object_id(id), Bytes::copy_from_slice(proof)));
    }
    for row in transaction.open_table(RESOURCES)?.iter()? {
        let (id, held) = row?;
        let (is_upload, bytes) = held.value();
        contents.resources.insert(ResourceId(*id.value()), Held { bytes: Bytes::copy_from_slice(bytes), is_upload });
    }
    Ok(contents)
}

fn write_all(transaction: &WriteTransaction, batches: &[Batch]) -> Result<(), Fault> {
    let (mut meta, mut objects) = (transaction.open_table(META)?, transaction.open_table(OBJECTS)?);
    let (mut deletions, mut resources) = (transaction.open_table(DELETIONS)?, transaction.open_table(RESOURCES)?);
    if meta.get("format")?.is_none() {
        meta.insert("format", &FORMAT.to_be_bytes()[..])?;
    }
    for batch in batches {
        if let Some(classes) = &batch.classes {
            meta.insert("classes", &serde_json::to_vec(classes).expect("a module is plain data")[..])?;
        }
        for (id, record) in &batch.objects {
            match record {
                Some(record) => objects.insert(key(*id), &record[..])?,
                None => objects.remove(key(*id))?,
            };
        }
        let next = deletions.last()?.map_or(0, |(last, _)| last.value() + 1);
        for (number, (id, proof)) in (next..).zip(&batch.deletions) {
            deletions.insert(number, (key(*id), &proof[..]))?;
        }
        for (ResourceId(id), held) in &batch.resources {
            match held {
                Some(held) => resources.insert(id, (held.is_upload, &held.bytes[..]))?,
                None => resources.remove(id)?,
            };
        }
    }
    while deletions.len()? > MOST_DELETIONS as u64 {
        deletions.pop_first()?;
    }
    Ok(())
}
