//! SIGINT and SIGTERM as a request to stop, for blocking and async code alike.

use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use tokio::sync::watch;

/// Signals this close together are one request: `timeout` signals its command, and then its process group.
const ECHO: Duration = Duration::from_millis(500);

/// A request to stop, shared by its clones.
#[derive(Clone, Debug, Default)]
pub struct Interrupt {
    raised: watch::Sender<bool>,
    sleepers: Arc<(Mutex<()>, Condvar)>,
}

impl Interrupt {
    /// An interrupt that the first SIGINT or SIGTERM raises. A later one ends the process, in case it is stuck.
    pub fn on_signals() -> io::Result<Self> {
        let interrupt = Self::default();
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let mut signals = runtime.block_on(async { Signals::listen() })?;
        let raiser = interrupt.clone();
        thread::Builder::new().name("signals".into()).spawn(move || {
            runtime.block_on(signals.next());
            raiser.raise();
            let first = Instant::now();
            runtime.block_on(signals.next());
            while first.elapsed() < ECHO {
                runtime.block_on(signals.next());
            }
            std::process::exit(130);
        })?;
        Ok(interrupt)
    }

    pub fn raise(&self) {
        let (lock, wake) = &*self.sleepers;
        let _guard = lock.lock().unwrap_or_else(PoisonError::into_inner);
        self.raised.send_replace(true);
        wake.notify_all();
    }

    pub fn is_raised(&self) -> bool {
        *self.raised.borrow()
    }

    /// Sleeps until `deadline`, and returns false at once if interrupted.
    pub fn sleep_until(&self, deadline: Instant) -> bool {
        let (lock, wake) = &*self.sleepers;
        let guard = lock.lock().unwrap_or_else(PoisonError::into_inner);
        let timeout = deadline.saturating_duration_since(Instant::now());
        if !timeout.is_zero() {
            drop(wake.wait_timeout_while(guard, timeout, |()| !self.is_raised()));
        }
        !self.is_raised()
    }

    /// Completes when the interrupt is raised.
    pub async fn raised(&self) {
        // `self` holds the sender, so the channel cannot close.
        let _ = self.raised.subscribe().wait_for(|raised| *raised).await;
    }
}

struct Signals([tokio::signal::unix::Signal; 2]);

impl Signals {
    fn listen() -> io::Result<Self> {
        use tokio::signal::unix::{SignalKind, signal};
        Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
    }

    async fn next(&mut self) {
        let [interrupt, terminate] = &mut self.0;
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    }
}
