//! Counting the connections and requests that a limit has stopped.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use axum::http::StatusCode;

use super::Failure;

#[derive(Clone, Copy)]
pub(super) enum Overload {
    Connections,
    Displaced,
    Timeout,
    TooLarge,
    NoRoom,
}

const LABELS: [&str; 5] = ["connections", "displaced", "timeout", "too_large", "no_room"];

#[derive(Clone, Default)]
pub(super) struct Overloads(Arc<[AtomicU64; LABELS.len()]>);

impl Overloads {
    pub fn count(&self, overload: Overload) {
        self.0[overload as usize].fetch_add(1, Ordering::Relaxed);
    }

    pub fn refuse(&self, overload: Overload, status: StatusCode, cause: String) -> Failure {
        self.count(overload);
        Failure(status, cause)
    }

    pub fn by_label(&self) -> impl Iterator<Item = (&'static str, u64)> {
        LABELS.into_iter().zip(self.0.iter().map(|count| count.load(Ordering::Relaxed)))
    }
}
