//! The writer thread's side of a recording: files, their rotation, and failure.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use simfed_federation::time::Time;

use super::sink::{Sink, Stream};
use super::{Batch, RecordError, RecordOptions, RecordStatus};
use crate::{Datagram, Format, Writer};

struct Open {
    writer: Writer<Sink>,
    /// The writer's count at the last flush, and how much of that the file would not take.
    flushed_bytes: u64,
    lost_bytes: u64,
    unflushed_datagrams: u64,
    first_time: Option<Time>,
}

pub struct Files {
    options: RecordOptions,
    /// Of the next file.
    number: u64,
    path: PathBuf,
    /// Otherwise `path` only names a stream.
    is_on_disk: bool,
    /// `None` while the next file cannot be begun.
    open: Option<Open>,
    status: Arc<RecordStatus>,
}

impl Files {
    pub fn create(options: RecordOptions, status: Arc<RecordStatus>) -> Result<Self, RecordError> {
        let mut files = Self { path: options.path.clone(), options, number: 1, is_on_disk: true, open: None, status };
        files.open_next().map_err(|cause| files.error(cause))?;
        Ok(files)
    }

    pub fn on_stream(
        stream: Stream,
        path: PathBuf,
        format: Format,
        status: Arc<RecordStatus>,
    ) -> Result<Self, RecordError> {
        let mut files =
            Self { path, options: RecordOptions::default(), number: 1, is_on_disk: false, open: None, status };
        files.begin(Sink::on_stream(stream), format).map_err(|cause| files.error(cause))?;
        Ok(files)
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Writes and flushes a batch, or counts what it could not write.
    pub fn write(&mut self, batch: &Batch) {
        let written_before = self.status.written.load(Relaxed);
        let appended = batch.datagrams().try_for_each(|datagram| self.append(&datagram));
        let result = appended.and(self.flush());
        let written = self.status.written.load(Relaxed) - written_before;
        self.status.dropped.fetch_add(batch.entries.len() as u64 - written, Relaxed);
        // A file that is deleted to make room gives it up only once it is closed.
        if result.is_err() && self.is_on_disk && !self.path.exists() {
            self.open = None;
        }
        self.status.note(result.err().map(|cause| self.error(cause)));
    }

    fn append(&mut self, datagram: &Datagram<'_>) -> io::Result<()> {
        if self.is_due_to_rotate(datagram.time) {
            self.flush()?;
            self.open = None;
        }
        if self.open.is_none() {
            self.open_next()?;
        }
        let open = self.open.as_mut().expect("a file has just been begun");
        open.writer.write(datagram)?;
        open.first_time.get_or_insert(datagram.time);
        open.unflushed_datagrams += 1;
        Ok(())
    }

    fn is_due_to_rotate(&self, time: Time) -> bool {
        let Some(Open { writer, lost_bytes, first_time: Some(first_time), .. }) = &self.open else { return false };
        // A clock that is set back must not keep one file open for that much longer.
        let apart = time.since(*first_time).max(first_time.since(time));
        self.options.rotate_size.is_some_and(|size| writer.bytes() - lost_bytes >= size)
            || self.options.rotate_every.is_some_and(|period| apart >= period)
    }

    fn flush(&mut self) -> io::Result<()> {
        let Some(open) = &mut self.open else { return Ok(()) };
        let (datagrams, bytes) =
            (std::mem::take(&mut open.unflushed_datagrams), open.writer.bytes() - open.flushed_bytes);
        open.flushed_bytes += bytes;
        open.writer.flush().inspect_err(|_| open.lost_bytes += bytes)?;
        self.status.written.fetch_add(datagrams, Relaxed);
        self.status.bytes.fetch_add(bytes, Relaxed);
        Ok(())
    }

    fn open_next(&mut self) -> io::Result<()> {
        let rotates = self.options.rotate_size.is_some() || self.options.rotate_every.is_some();
        let file = loop {
            if rotates {
                self.path = numbered(&self.options.path, self.number);
            }
            match if self.options.overwrite { File::create(&self.path) } else { File::create_new(&self.path) } {
                Err(error) if rotates && error.kind() == ErrorKind::AlreadyExists => self.number += 1,
                created => break created?,
            }
        };
        let format = Format::of_path(&self.path).unwrap_or(Format::Pcapng);
        let begun = self.begin(Sink::on_file(file)?, format);
        if begun.is_ok() {
            self.number += 1;
        } else if fs::symlink_metadata(&self.path).is_ok_and(|it| it.is_file()) {
            // Without its header it is no capture, and its number is tried again.
            let _ = fs::remove_file(&self.path);
        }
        begun
    }

    fn begin(&mut self, sink: Sink, format: Format) -> io::Result<()> {
        let mut writer = Writer::new(sink, format)?;
        writer.flush()?;
        self.status.files.fetch_add(1, Relaxed);
        self.status.bytes.fetch_add(writer.bytes(), Relaxed);
        self.open = Some(Open {
            flushed_bytes: writer.bytes(),
            writer,
            lost_bytes: 0,
            unflushed_datagrams: 0,
            first_time: None,
        });
        Ok(())
    }

    fn error(&self, cause: io::Error) -> RecordError {
        match cause.kind() {
            ErrorKind::AlreadyExists => RecordError::Exists(self.path.clone()),
            _ => RecordError::Write { path: self.path.clone(), cause: cause.into() },
        }
    }
}

fn numbered(path: &Path, number: u64) -> PathBuf {
    let mut name = path.file_stem().unwrap_or_default().to_owned();
    name.push(format!("-{number:05}"));
    if let Some(extension) = path.extension() {
        name.push(".");
        name.push(extension);
    }
    path.with_file_name(name)
}
