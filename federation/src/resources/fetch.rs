//! One fetch: ask who has the resource, take it from one holder a window at a time, and try the next if that fails.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::Bytes;

use super::{LARGEST_RESOURCE, ResourceError, ResourceId, ResourceTotals};
use crate::time::Time;
use crate::world::FederateId;

pub(super) const CHUNK: usize = 16 << 10;
/// Other events queue behind at most this many chunks. The window starts at two, and grows while chunks come promptly.
const WIDEST_WINDOW: usize = 16;
const PROMPT: Duration = Duration::from_millis(250);
const QUERIES: u8 = 4;
const QUERY_PATIENCE: Duration = Duration::from_secs(1);
/// Two chunks take this long at 26 kbit/s.
const CHUNK_PATIENCE: Duration = Duration::from_secs(10);
const MOST_HOLDERS: usize = 16;

pub(super) enum Step {
    Wait,
    Query,
    Request(FederateId, Vec<u64>),
    End(Result<Bytes, ResourceError>),
}

#[derive(Debug, Default)]
pub(super) struct Fetch {
    queries: u8,
    query_at: Option<Time>,
    /// Holders that are yet to be tried, the quickest to answer first, each with the size that it gave.
    offers: VecDeque<(FederateId, usize)>,
    offered_by: Vec<FederateId>,
    transfer: Option<Box<Transfer>>,
    failure: Option<ResourceError>,
}

#[derive(Debug)]
struct Transfer {
    holder: FederateId,
    size: usize,
    bytes: Vec<u8>,
    hasher: blake3::Hasher,
    /// When each chunk that is yet to come was asked for.
    awaited: VecDeque<Time>,
    window: usize,
    heard_at: Time,
}

impl Fetch {
    pub fn is_receiving(&self) -> bool {
        self.transfer.is_some()
    }

    /// When [`Self::step`] has something to do. `may_start` says that a further transfer may begin.
    pub fn deadline(&self, may_start: bool) -> Time {
        match &self.transfer {
            Some(transfer) => transfer.heard_at + CHUNK_PATIENCE,
            None if self.offers.is_empty() => self.query_at.unwrap_or(Time::ZERO),
            None if may_start => Time::ZERO,
            None => Time::NEVER,
        }
    }

    pub fn hear_offer(&mut self, from: FederateId, size: u64) {
        if self.offered_by.contains(&from) || self.offered_by.len() >= MOST_HOLDERS {
            return;
        }
        self.offered_by.push(from);
        if size > LARGEST_RESOURCE as u64 {
            self.failure = Some(ResourceError::TooLarge(size));
        } else {
            self.offers.push_back((from, size as usize));
        }
    }

    /// Chunks are events, so they come in the order in which they were asked for.
    pub fn hear_chunk(&mut self, from: FederateId, offset: u64, data: &[u8], now: Time) {
        let Some(transfer) = self.transfer.as_mut().filter(|it| it.holder == from) else { return };
        let at = transfer.bytes.len();
        if offset != at as u64 || data.len() != CHUNK.min(transfer.size - at) {
            return;
        }
        let Some(asked_at) = transfer.awaited.pop_front() else { return };
        transfer.bytes.extend_from_slice(data);
        transfer.hasher.update(data);
        transfer.heard_at = now;
        let window = if now.since(asked_at) < PROMPT { transfer.window + 1 } else { transfer.window - 1 };
        transfer.window = window.clamp(2, WIDEST_WINDOW);
    }

    pub fn step(&mut self, id: ResourceId, may_start: bool, totals: &mut ResourceTotals, now: Time) -> Step {
        loop {
            let Some(transfer) = &mut self.transfer else {
                match self.offers.front() {
                    None => return self.ask_around(now),
                    Some(_) if !may_start => return Step::Wait,
                    Some(&(holder, size)) => self.start(holder, size, now),
                }
                continue;
            };
            self.failure = Some(if transfer.bytes.len() == transfer.size {
                if transfer.hasher.finalize() == id.0 {
                    let bytes = std::mem::take(&mut transfer.bytes);
                    self.transfer = None;
                    return Step::End(Ok(bytes.into()));
                }
                totals.corrupt += 1;
                ResourceError::Corrupt(transfer.holder)
            } else if now >= transfer.heard_at + CHUNK_PATIENCE {
                ResourceError::Stalled(transfer.holder)
            } else {
                let unasked = (transfer.bytes.len()..transfer.size).step_by(CHUNK).take(transfer.window);
                let offsets: Vec<_> = unasked.skip(transfer.awaited.len()).map(|offset| offset as u64).collect();
                transfer.awaited.extend(offsets.iter().map(|_| now));
                return Step::Request(transfer.holder, offsets);
            });
            self.transfer = None;
        }
    }

    fn start(&mut self, holder: FederateId, size: usize, now: Time) {
        self.offers.pop_front();
        let (bytes, hasher, awaited) = (Vec::with_capacity(size), blake3::Hasher::new(), VecDeque::new());
        self.transfer = Some(Box::new(Transfer { holder, size, bytes, hasher, awaited, window: 2, heard_at: now }));
    }

    fn ask_around(&mut self, now: Time) -> Step {
        if self.query_at.is_some_and(|at| now < at) {
            Step::Wait
        } else if self.queries == QUERIES {
            Step::End(Err(self.failure.take().unwrap_or(ResourceError::NotFound)))
        } else {
            (self.queries, self.query_at) = (self.queries + 1, Some(now + QUERY_PATIENCE));
            Step::Query
        }
    }
}
