//! The thread that writes the file, so that the world never waits for a disk.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use tokio::sync::{mpsc, watch};

use super::error::{Fault, StoreError};
use super::file::StoreFile;
use super::keeper::Batch;

/// Batches that wait, and that share a commit. Beyond this, changes merge in the keeper until there is room.
const MOST_BATCHES: usize = 32;
const RETRY_AFTER: Duration = Duration::from_millis(500);
const CLOSING_STEP: Duration = Duration::from_millis(2);

/// What has reached the disk.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// The number of the last change.
    through: u64,
    pub commits: u64,
    pub failed_commits: u64,
    /// Why the last commit failed, if it did. It is being tried again.
    pub failure: Option<StoreError>,
}

/// Changes that are on their way to the disk.
#[derive(Debug)]
pub struct Receipt {
    through: u64,
    progress: watch::Receiver<Progress>,
}

impl Receipt {
    /// Completes when they are there. After an error they are still in the world, and are written when they can be.
    pub async fn stored(mut self) -> Result<(), StoreError> {
        // The thread ends only after one or the other.
        _ = self.progress.wait_for(|progress| progress.through >= self.through || progress.failure.is_some()).await;
        let progress = self.progress.borrow();
        progress.failure.clone().filter(|_| progress.through < self.through).map_or(Ok(()), Err)
    }
}

#[derive(Debug)]
pub(super) struct Writer {
    batches: mpsc::Sender<Batch>,
    progress: watch::Receiver<Progress>,
    thread: JoinHandle<()>,
}

impl Writer {
    pub fn start(file: StoreFile) -> Result<Self, StoreError> {
        let ((batches, inbox), (report, progress)) = (mpsc::channel(MOST_BATCHES), watch::channel(Progress::default()));
        let path = file.path.clone();
        let thread = thread::Builder::new().name("store".into()).spawn(move || run(file, inbox, &report));
        Ok(Self { batches, progress, thread: thread.map_err(|error| Fault::from(error).at(&path))? })
    }

    pub fn progress(&self) -> Progress {
        self.progress.borrow().clone()
    }

    pub fn has_room(&self) -> bool {
        self.batches.capacity() > 0
    }

    pub fn write(&self, batch: Batch) {
        self.batches.try_send(batch).expect("there was room, and the thread outlives its sender");
    }

    pub fn receipt(&self, through: u64) -> Receipt {
        Receipt { through, progress: self.progress.clone() }
    }

    /// Writes the last batches. A disk that is failing gets one more try.
    pub fn finish(self, last: impl Iterator<Item = Batch>) -> Result<(), StoreError> {
        let failures = self.progress().failed_commits;
        for batch in last {
            while !self.has_room() {
                match self.progress() {
                    Progress { failure: Some(failure), failed_commits, .. } if failed_commits > failures => {
                        return Err(failure);
                    }
                    _ => thread::sleep(CLOSING_STEP),
                }
            }
            self.write(batch);
        }
        let Self { batches, progress, thread } = self;
        drop(batches);
        thread.join().expect("the thread catches redb's panics");
        progress.borrow().failure.clone().map_or(Ok(()), Err)
    }
}

fn run(mut file: StoreFile, mut inbox: mpsc::Receiver<Batch>, report: &watch::Sender<Progress>) {
    let mut batches = Vec::new();
    while inbox.blocking_recv_many(&mut batches, MOST_BATCHES) > 0 {
        loop {
            let is_last_try = inbox.is_closed();
            let is_idle = batches.iter().all(Batch::is_empty);
            let Err(failure) = (if is_idle { Ok(()) } else { file.commit(&batches) }) else {
                let through = batches.drain(..).map(|batch| batch.through).fold(0, u64::max);
                report.send_modify(|it| {
                    *it = Progress { through, commits: it.commits + u64::from(!is_idle), failure: None, ..*it }
                });
                break;
            };
            report.send_modify(|it| (it.failure, it.failed_commits) = (Some(failure), it.failed_commits + 1));
            if is_last_try {
                return;
            }
            thread::sleep(RETRY_AFTER);
        }
    }
}
