//! Connections that have yet to show who they are. They are bounded apart, and the oldest gives way to a new one, so
//! that idle ones never keep a client out.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use tokio::task::AbortHandle;

/// Held by a connection's task.
#[derive(Debug, Default)]
pub struct Stranger {
    is_known: AtomicBool,
}

impl Stranger {
    /// From now on it no longer gives way.
    pub fn becomes_known(&self) {
        self.is_known.store(true, Ordering::Relaxed);
    }
}

/// Those of one port.
#[derive(Debug)]
pub struct Strangers {
    most: usize,
    tasks: VecDeque<(Weak<Stranger>, AbortHandle)>,
}

impl Strangers {
    /// With room for so many.
    pub fn new(most: usize) -> Self {
        Self { most, tasks: VecDeque::new() }
    }

    /// Starts the task of a new connection, and says whether another was ended to make room.
    pub async fn take_on<F>(&mut self, serve: impl FnOnce(Arc<Stranger>) -> F) -> bool
    where
        F: Future<Output = ()> + Send + 'static,
    {
        self.tasks.retain(|(it, _)| it.upgrade().is_some_and(|it| !it.is_known.load(Ordering::Relaxed)));
        let is_full = self.tasks.len() == self.most;
        self.tasks.pop_front_if(|_| is_full).into_iter().for_each(|(_, oldest)| oldest.abort());
        let stranger = Arc::<Stranger>::default();
        self.tasks.push_back((Arc::downgrade(&stranger), tokio::spawn(serve(stranger)).abort_handle()));
        // The others are served between the connections of a flood.
        tokio::task::yield_now().await;
        is_full
    }
}
