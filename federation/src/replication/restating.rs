//! Saying state anew. A lost update, a late joiner and a congested sender are all served by sending the object as it
//! is now, so no old value is ever kept.

use std::collections::VecDeque;
use std::time::Duration;

use foldhash::HashSet;
use simfed_pdus::native::{Covered, Nack, Record, Stream};

use super::publishing::Publisher;
use crate::time::Time;
use crate::world::{Object, Owner, World};

/// How many updates all streams together remember the datagram of. A loss further back is repaired by a snapshot.
const REMEMBERED_UPDATES: usize = 1 << 20;
const MOST_PROMISES: usize = 1024;
/// A snapshot serves later askers for this long, with repairs for what they missed of it.
const SNAPSHOT_LIFE: Duration = Duration::from_secs(2);
/// Requests this soon after an answer were made before it arrived.
pub(super) const HOLD_DOWN: Duration = Duration::from_millis(15);
/// How much restating may wait in the backlog, ahead of fresh updates.
const MOST_AHEAD: usize = 64 << 10;
const RESTATE_SHARED: Duration = Duration::from_secs(4);
/// How many slots a snapshot looks at in one step.
const SCAN_STEP: usize = 256;

#[derive(Debug)]
enum Job {
    Object(usize),
    /// Sends the stream's objects from this slot on.
    Snapshot(usize),
    /// Says that the jobs before it are done.
    Cover(Covered),
}

/// What one stream has said lately, and is to say again.
#[derive(Debug)]
pub(super) struct Restating {
    /// The datagram and slot of each update, oldest first.
    history: VecDeque<(u64, u32)>,
    capacity: usize,
    /// The history of this datagram and all before it is no longer whole.
    forgotten: u64,
    jobs: VecDeque<Job>,
    queued: HashSet<usize>,
    /// The covers that are queued, or were sent at this time.
    promises: VecDeque<(Covered, Time)>,
    snapshot: Option<(Covered, Time)>,
    snapshots_queued: u8,
}

impl Restating {
    pub fn new(pool: u16) -> Self {
        Self {
            history: VecDeque::new(),
            capacity: (REMEMBERED_UPDATES / (usize::from(pool) + 1)).max(8192),
            forgotten: 0,
            jobs: VecDeque::new(),
            queued: HashSet::default(),
            promises: VecDeque::new(),
            snapshot: None,
            snapshots_queued: 0,
        }
    }

    #[inline]
    pub fn remember(&mut self, sequence: u64, slot: usize) {
        if self.history.len() == self.capacity {
            self.forgotten = self.history.pop_front().map_or(0, |(sequence, _)| sequence);
        }
        self.history.push_back((sequence, slot as u32));
    }
}

impl Publisher {
    fn add_job(&mut self, stream: Stream, job: Job) {
        let jobs = &mut self.restating[usize::from(stream.0)].jobs;
        if jobs.is_empty() {
            self.busy.push_back(stream);
        }
        jobs.push_back(job);
    }

    /// Sends an object whole when the pace allows, once however often this is called until then.
    pub fn queue(&mut self, stream: Stream, slot: usize) {
        if self.restating[usize::from(stream.0)].queued.insert(slot) {
            self.add_job(stream, Job::Object(slot));
        }
    }

    pub fn repair(&mut self, nack: &Nack, now: Time) {
        let stream = nack.stream;
        if stream == Stream::EVENTS {
            return self.transmitter.repair_events(nack.first, nack.last, now);
        }
        let Some(sent) = self.transmitter.sent(stream) else { return };
        let (first, last) = (nack.first, nack.last.min(sent));
        let runs = match first {
            _ if first > last => Vec::new(),
            0 => vec![(first, last)],
            _ => self.transmitter.repeat_restatements(stream, first, last, now),
        };
        runs.into_iter().for_each(|(first, last)| self.restate(&Nack { first, last, ..*nack }, sent, now));
    }

    /// Queues the objects that some lost datagrams spoke of, or a snapshot if that is no longer known.
    fn restate(&mut self, nack: &Nack, sent: u64, now: Time) {
        let stream = nack.stream;
        let (event, version) = (self.transmitter.last_event(), self.version);
        let restating = &mut self.restating[usize::from(stream.0)];
        let (first, last, after_event) = (nack.first, nack.last, nack.after_event.min(event));
        restating.promises.retain(|(_, sent_at)| now < *sent_at + HOLD_DOWN);
        let serves = |cover: &Covered| cover.first <= first && (first > 0 || cover.event >= after_event);
        if restating.promises.len() >= MOST_PROMISES
            || restating.promises.iter().any(|(it, _)| serves(it) && (it.last >= last || first == 0))
        {
            return;
        }
        let recent = restating
            .snapshot
            .clone()
            .filter(|(it, at)| serves(it) && it.last >= first.max(restating.forgotten) && now < *at + SNAPSHOT_LIFE);
        let cover = if first > restating.forgotten {
            let from = restating.history.partition_point(|(sequence, _)| *sequence < first);
            let lost: Vec<_> = restating
                .history
                .range(from..)
                .take_while(|(sequence, _)| *sequence <= last)
                .map(|(_, slot)| *slot)
                .collect();
            self.transmitter.counters.repairs += lost.len() as u64;
            lost.into_iter().for_each(|slot| self.queue(stream, slot as usize));
            Covered { first, last, event, version }
        } else if let Some((cover, _)) = recent {
            cover
        } else if restating.snapshots_queued < 2 {
            restating.snapshots_queued += 1;
            self.transmitter.counters.snapshots += 1;
            self.add_job(stream, Job::Snapshot(0));
            Covered { first: 0, last: sent, event, version }
        } else {
            return;
        };
        self.restating[usize::from(stream.0)].promises.push_back((cover.clone(), Time::NEVER));
        self.add_job(stream, Job::Cover(cover));
    }

    pub fn has_a_share(&self, object: &Object) -> bool {
        let is_ours = |node| self.answers_for(node);
        object.is_shared() && object.nodes().any(is_ours) && !object.nodes().all(is_ours)
    }

    /// Several writers' records reach each node in a different order. Where the order matters, as when a DIS entity
    /// ends and returns under the same id, each one's word every few seconds settles it.
    pub fn restate_shared(&mut self, world: &World, now: Time) {
        if now < self.restate_shared_at {
            return;
        }
        self.restate_shared_at = now + RESTATE_SHARED;
        for id in std::mem::take(&mut self.shared) {
            if let Some(object) = world.object(id).filter(|object| self.has_a_share(object)) {
                self.queue(Stream::BASE, object.slot());
            }
        }
    }

    pub fn is_idle(&self) -> bool {
        self.busy.is_empty() && self.transmitter.is_idle()
    }

    pub fn next_deadline(&self) -> Time {
        if self.is_idle() { Time::NEVER } else { self.transmitter.next_turn() }
    }

    /// Restates as much as the pace has room for, and sends. Says whether anything numbered went out.
    pub fn transmit(&mut self, world: &World, now: Time, send: &mut impl FnMut(u16, &[u8]) -> bool) -> bool {
        if !self.busy.is_empty() {
            // Restating gets a share even when fresh updates would take all the room.
            let (allowance, backlog) = (self.transmitter.allowance(now), self.transmitter.backlog_bytes());
            let limit =
                (allowance + MOST_AHEAD).max(if self.transmitter.is_congested() { 0 } else { backlog + allowance / 4 });
            let mut steps = 0;
            self.transmitter.set_restating(Some(now));
            while self.transmitter.backlog_bytes() < limit
                && steps < 16_384
                && let Some(stream) = self.busy.pop_front()
            {
                steps += self.step(world, stream, now);
                if !self.restating[usize::from(stream.0)].jobs.is_empty() {
                    self.busy.push_back(stream);
                }
            }
            self.transmitter.set_restating(None);
        }
        self.transmitter.transmit(now, send)
    }

    /// Does a little of a stream's jobs, and returns a measure of the work.
    fn step(&mut self, world: &World, stream: Stream, now: Time) -> usize {
        let restating = &mut self.restating[usize::from(stream.0)];
        match restating.jobs.pop_front() {
            Some(Job::Object(slot)) => {
                restating.queued.remove(&slot);
                world.object_at(slot).into_iter().for_each(|object| self.send_object(stream, object, now));
                1
            }
            Some(Job::Snapshot(start)) => {
                let (slots, end) = match stream {
                    Stream::BASE => ((start..start + SCAN_STEP).collect(), start + SCAN_STEP),
                    _ => self.homes.next_slots(stream, start, SCAN_STEP),
                };
                if end < world.slots() {
                    restating.jobs.push_front(Job::Snapshot(end));
                } else {
                    restating.snapshots_queued -= 1;
                }
                for object in slots.iter().filter_map(|&slot| world.object_at(slot)) {
                    if self.belongs_in_snapshot(stream, object) {
                        self.send_object(stream, object, now);
                    }
                }
                SCAN_STEP
            }
            Some(Job::Cover(cover)) => {
                restating.promises.iter_mut().filter(|(it, _)| *it == cover).for_each(|(_, sent_at)| *sent_at = now);
                if cover.first == 0 && restating.snapshot.as_ref().is_none_or(|(it, _)| *it != cover) {
                    restating.snapshot = Some((cover.clone(), now));
                }
                self.transmitter.push_state(stream, &Record::Covered(cover), now);
                1
            }
            None => 1,
        }
    }

    /// An object that has changed hands is in the base snapshot too. Two nodes that were cut off from each other may
    /// both claim it, and neither need be listening to its cell.
    fn belongs_in_snapshot(&self, stream: Stream, object: &Object) -> bool {
        let creator = object.id().node;
        let has_changed_hands = || {
            object
                .tenures()
                .iter()
                .any(|it| it.epoch > 0 || matches!(it.owner, Owner::Nobody { custodian } if custodian.0 != creator))
        };
        object.nodes().any(|node| self.answers_for(node))
            && (self.homes.of(object) == stream || (stream == Stream::BASE && has_changed_hands()))
    }
}
