//! Records datagrams from a packet path that must never wait for a disk.

mod files;
mod sink;

use std::io::{self, Write};
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, SyncSender, TrySendError};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use simfed_federation::time::Time;

use self::files::Files;
use crate::{Datagram, Format};

/// Writing a batch takes about 0.1 ms, for which the packet path waits if it shares the writer's core.
const BATCH_BYTES: usize = 32 << 10;
/// A stalled disk is bridged for 64 MB, or for 7 minutes of slow traffic. Then new datagrams are dropped.
const QUEUED_BYTES: usize = 64 << 20;
const QUEUED_BATCHES: usize = QUEUED_BYTES / BATCH_BYTES;
const SPARE_BATCHES: usize = 64;
/// How long a batch may wait to fill, and so about what a kill loses.
const MAX_DELAY: Duration = Duration::from_millis(200);

/// Where to record.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RecordOptions {
    /// Written as pcapng unless it ends in `.pcap`. With rotation, `a.pcapng` stands for `a-00001.pcapng` and on.
    pub path: PathBuf,
    /// Replace files that exist. Otherwise a single file is refused, and rotation passes over their numbers.
    pub overwrite: bool,
    /// Start a new file once this many bytes are in one.
    pub rotate_size: Option<u64>,
    /// Start a new file for a datagram that is this much later than the first in the file.
    pub rotate_every: Option<Duration>,
}

/// Why a recording could not start, or lacks some datagrams.
#[derive(Clone, Debug, thiserror::Error)]
pub enum RecordError {
    #[error("{} exists", .0.display())]
    Exists(PathBuf),
    #[error("cannot write {}: {cause}", path.display())]
    Write { path: PathBuf, cause: Arc<io::Error> },
}

/// What has become of the datagrams so far. Those in neither count are on their way to the disk.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordCounts {
    /// Datagrams handed to the operating system.
    pub written: u64,
    /// Datagrams lost because the disk was too slow or had failed.
    pub dropped: u64,
    /// The size of all the files together.
    pub bytes: u64,
    pub files: u64,
}

/// A view of a recording for other threads.
#[derive(Debug, Default)]
pub struct RecordStatus {
    written: AtomicU64,
    dropped: AtomicU64,
    bytes: AtomicU64,
    files: AtomicU64,
    failure: OnceLock<RecordError>,
    present_failure: Mutex<Option<RecordError>>,
}

impl RecordStatus {
    pub fn counts(&self) -> RecordCounts {
        let [written, dropped, bytes, files] =
            [&self.written, &self.dropped, &self.bytes, &self.files].map(|count| count.load(Relaxed));
        RecordCounts { written, dropped, bytes, files }
    }

    /// The first failure to write. What cannot be written is counted as dropped. A file goes on as soon as it can be
    /// written again, and a stream never does.
    pub fn failure(&self) -> Option<&RecordError> {
        self.failure.get()
    }

    /// Why the latest datagrams could not be written, if they could not.
    pub fn present_failure(&self) -> Option<RecordError> {
        self.present_failure.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    fn note(&self, failure: Option<RecordError>) {
        if let Some(error) = &failure {
            self.failure.get_or_init(|| error.clone());
        }
        *self.present_failure.lock().unwrap_or_else(PoisonError::into_inner) = failure;
    }
}

#[derive(Debug)]
struct Entry {
    time: Time,
    source: SocketAddr,
    destination: SocketAddr,
    length: usize,
}

#[derive(Debug, Default)]
struct Batch {
    entries: Vec<Entry>,
    payloads: Vec<u8>,
}

impl Batch {
    fn size(&self) -> usize {
        self.payloads.len() + self.entries.len() * size_of::<Entry>()
    }

    fn datagrams(&self) -> impl Iterator<Item = Datagram<'_>> {
        self.entries.iter().scan(0, |end, &Entry { time, source, destination, length }| {
            *end += length;
            Some(Datagram { frame: 0, time, source, destination, payload: &self.payloads[*end - length..*end] })
        })
    }
}

/// Copies datagrams into batches, which a thread of its own writes. Only finishing, or dropping it, waits.
///
/// ```no_run
/// # fn run(datagram: simfed_captures::Datagram, now: simfed_federation::time::Time) -> Result<(), simfed_captures::RecordError> {
/// use simfed_captures::{RecordOptions, Recorder};
///
/// let mut recorder = Recorder::start(RecordOptions { path: "today.pcapng".into(), ..Default::default() })?;
/// recorder.record(&datagram);
/// let poll_again_at = recorder.poll(now);
/// println!("{} datagrams", recorder.finish()?.written);
/// # Ok(()) }
/// ```
#[derive(Debug)]
pub struct Recorder {
    batch: Batch,
    deadline: Time,
    /// `None` once finished.
    writer: Option<(SyncSender<Batch>, JoinHandle<()>)>,
    emptied: Receiver<Batch>,
    /// The size of the batches that wait, of which one with a large datagram takes more than its share.
    queued: Arc<AtomicUsize>,
    status: Arc<RecordStatus>,
}

impl Recorder {
    /// Creates the first file and starts the thread.
    pub fn start(options: RecordOptions) -> Result<Self, RecordError> {
        let status = Arc::default();
        Self::spawn(Files::create(options, Arc::clone(&status))?, status)
    }

    /// Records to a stream, such as standard output, which errors call `name`.
    pub fn to_stream(stream: impl Write + Send + 'static, name: &str, format: Format) -> Result<Self, RecordError> {
        let status = Arc::default();
        Self::spawn(Files::on_stream(Box::new(stream), name.into(), format, Arc::clone(&status))?, status)
    }

    fn spawn(mut files: Files, status: Arc<RecordStatus>) -> Result<Self, RecordError> {
        let (queue, batches) = mpsc::sync_channel::<Batch>(QUEUED_BATCHES);
        let (recycle, emptied) = mpsc::sync_channel(SPARE_BATCHES);
        let path = files.path().to_owned();
        let queued = Arc::new(AtomicUsize::new(0));
        let unwritten = Arc::clone(&queued);
        let write_batches = move || {
            for mut batch in batches {
                files.write(&batch);
                unwritten.fetch_sub(batch.size(), Relaxed);
                batch.entries.clear();
                batch.payloads.clear();
                // With enough spares already, this one is freed.
                let _ = recycle.try_send(batch);
            }
        };
        let thread = thread::Builder::new().name("recorder".into()).spawn(write_batches);
        let thread = thread.map_err(|cause| RecordError::Write { path, cause: cause.into() })?;
        Ok(Self {
            batch: Batch::default(),
            deadline: Time::NEVER,
            writer: Some((queue, thread)),
            emptied,
            queued,
            status,
        })
    }

    /// Takes a copy of the datagram, or counts it as dropped if the queue is full.
    #[inline]
    pub fn record(&mut self, datagram: &Datagram<'_>) {
        if self.batch.size() >= BATCH_BYTES && !self.hand_over() {
            self.status.dropped.fetch_add(1, Relaxed);
            return;
        }
        let Datagram { time, source, destination, payload, .. } = *datagram;
        self.batch.entries.push(Entry { time, source, destination, length: payload.len() });
        self.batch.payloads.extend_from_slice(payload);
    }

    /// Passes on a batch that has waited long enough. Call it after each burst of datagrams and again at the time that
    /// it returns, which is [`Time::NEVER`] when nothing waits.
    pub fn poll(&mut self, now: Time) -> Time {
        let is_new = self.deadline == Time::NEVER && !self.batch.entries.is_empty();
        if is_new || (now >= self.deadline && !self.hand_over()) {
            self.deadline = now + MAX_DELAY;
        }
        self.deadline
    }

    /// The counts and any failure. Clone it for another thread.
    pub fn status(&self) -> &Arc<RecordStatus> {
        &self.status
    }

    /// Writes what is left and closes the file. It is an error if any write has failed.
    pub fn finish(mut self) -> Result<RecordCounts, RecordError> {
        self.close();
        self.status.failure().cloned().map_or(Ok(self.status.counts()), Err)
    }

    fn hand_over(&mut self) -> bool {
        let Some((queue, _)) = &self.writer else { return false };
        if self.queued.load(Relaxed) >= QUEUED_BYTES {
            return false;
        }
        self.queued.fetch_add(self.batch.size(), Relaxed);
        match queue.try_send(std::mem::take(&mut self.batch)) {
            Ok(()) => {
                self.batch = self.emptied.try_recv().unwrap_or_default();
                self.deadline = Time::NEVER;
                true
            }
            Err(TrySendError::Full(batch) | TrySendError::Disconnected(batch)) => {
                self.queued.fetch_sub(batch.size(), Relaxed);
                self.batch = batch;
                false
            }
        }
    }

    fn close(&mut self) {
        if let Some((queue, thread)) = self.writer.take() {
            // Both fail only if the thread has panicked, which it has reported.
            let _ = queue.send(std::mem::take(&mut self.batch));
            drop(queue);
            let _ = thread.join();
        }
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.close();
    }
}
