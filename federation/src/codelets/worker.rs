//! The scripts' thread. It has at most one batch at a time, so neither queue can grow.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::task::Waker;

use super::exchange::{Batch, Report};
use super::runtime::Runtime;

/// Luau's compiler and its calls through C recurse, to limits that assume a main thread's stack.
const STACK_BYTES: usize = 64 << 20;

/// The thread ends when this is dropped.
#[derive(Debug)]
pub(super) struct Worker {
    batches: SyncSender<(Batch, Option<Waker>)>,
    reports: Receiver<Option<Report>>,
    has_report: Arc<AtomicBool>,
    is_ending: Arc<AtomicBool>,
}

impl Worker {
    pub fn start() -> io::Result<Self> {
        let (batches, inbox) = sync_channel::<(Batch, Option<Waker>)>(1);
        let (outbox, reports) = sync_channel(1);
        let has_report = Arc::new(AtomicBool::new(false));
        let is_ending = Arc::new(AtomicBool::new(false));
        let (flag, hurry) = (has_report.clone(), is_ending.clone());
        std::thread::Builder::new().name("scripts".into()).stack_size(STACK_BYTES).spawn(move || {
            let mut runtime = Runtime::new(hurry);
            for (batch, waker) in inbox {
                let report = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| runtime.run(batch)));
                if outbox.send(report.ok()).is_err() {
                    return;
                }
                flag.store(true, Ordering::Release);
                waker.into_iter().for_each(Waker::wake);
            }
        })?;
        Ok(Self { batches, reports, has_report, is_ending })
    }

    pub fn send(&self, batch: Batch, waker: Option<Waker>) {
        // If the thread has gone, `report` says so.
        let _ = self.batches.send((batch, waker));
    }

    /// From the next call on, even in the middle of a round, the thread runs no script and only stops codelets.
    pub fn end(&self) {
        self.is_ending.store(true, Ordering::Relaxed);
    }

    pub fn has_report(&self) -> bool {
        self.has_report.load(Ordering::Acquire)
    }

    /// Waits for the report on the last batch. There is none if the runtime has panicked.
    pub fn report(&self) -> Option<Report> {
        let report = self.reports.recv().ok()?;
        // The flag follows the report within an instant, and must not be left standing for the next round.
        while !self.has_report.swap(false, Ordering::AcqRel) {
            std::thread::yield_now();
        }
        report
    }
}
