//! From records to datagrams: bundling, fragmenting, numbering and pacing.

use std::collections::VecDeque;

use simfed_pdus::native::{Bytes, Fragment, Gap, Header, Record, Stream, TAG_LENGTH, Tail};

use super::event_log::EventLog;
use super::pace::Pace;
use super::restatements::Restatements;
use super::restating::HOLD_DOWN;
use super::settings::Sending;
use super::{Key, Settings};
use crate::net::MAX_DATAGRAM;
use crate::time::Time;
use crate::world::NodeId;

/// A fragment's record header, two flags and a length.
const FRAGMENT_OVERHEAD: usize = Record::HEADER_LENGTH + 6;
/// Requests and heartbeats are repeated anyway, so beyond this many waiting datagrams the oldest is dropped.
const MOST_CONTROL: usize = 1024;
const MOST_SPARE_BUFFERS: usize = 1024;

/// One state stream.
#[derive(Debug, Default)]
struct Lane {
    open: Vec<u8>,
    sealed: u64,
    sent: u64,
}

/// A sealed datagram that waits its turn. An event's body is in the log.
#[derive(Debug)]
struct Queued {
    stream: Stream,
    sequence: u64,
    size: usize,
    body: Vec<u8>,
}

#[derive(Debug)]
pub(super) struct Transmitter {
    header: Header,
    key: Option<Key>,
    /// The most bytes of records in a datagram.
    capacity: usize,
    pub events: EventLog,
    open_events: Vec<u8>,
    /// By stream. One that has never been used is `None`, and is not advertised.
    lanes: Vec<Option<Lane>>,
    open_lanes: Vec<Stream>,
    restatements: Restatements,
    /// Since when the state datagrams being made are restatements.
    restating: Option<Time>,
    control: VecDeque<Vec<u8>>,
    backlog: VecDeque<Queued>,
    backlog_bytes: usize,
    pace: Pace,
    spare: Vec<Vec<u8>>,
    record: Vec<u8>,
    datagram: Vec<u8>,
    pub counters: Sending,
}

impl Transmitter {
    pub fn new(node: NodeId, settings: &Settings, now: Time) -> Self {
        let authenticated = settings.key.is_some();
        let mut lanes: Vec<_> = (0..=settings.pool).map(|_| None).collect();
        lanes[0] = Some(Lane::default());
        Self {
            header: Header { authenticated, world: settings.hashed_world(), source: node, ..Header::default() },
            key: settings.key.clone(),
            capacity: settings.datagram_bytes.clamp(576, MAX_DATAGRAM)
                - Header::LENGTH
                - if authenticated { TAG_LENGTH } else { 0 },
            events: EventLog::default(),
            open_events: Vec::new(),
            lanes,
            open_lanes: Vec::new(),
            restatements: Restatements::default(),
            restating: None,
            control: VecDeque::new(),
            backlog: VecDeque::new(),
            backlog_bytes: 0,
            pace: Pace::new(settings.rate, now),
            spare: Vec::new(),
            record: Vec::new(),
            datagram: Vec::new(),
            counters: Sending::default(),
        }
    }

    #[inline]
    fn encode(&mut self, record: &Record<'_>) -> bool {
        self.record.clear();
        let fits = record.encode(&mut self.record);
        self.counters.unsent += u64::from(!fits);
        fits
    }

    pub fn push_control(&mut self, record: &Record<'_>) {
        self.encode(record);
        match self.control.back_mut().filter(|body| body.len() + self.record.len() <= self.capacity) {
            Some(body) => body.extend_from_slice(&self.record),
            None => self.control.push_back(self.record.clone()),
        }
        if self.control.len() > MOST_CONTROL {
            self.control.pop_front();
            self.counters.unsent += 1;
        }
    }

    /// Makes the next control record the first of a datagram.
    pub fn seal_control(&mut self) {
        self.control.push_back(Vec::new());
    }

    pub fn push_tails(&mut self) {
        self.push_control(&Record::Tail(Tail { stream: Stream::EVENTS, last: self.events.sent }));
        for index in 0..self.lanes.len() {
            if let Some(last) = self.lanes[index].as_ref().map(|lane| lane.sent) {
                self.push_control(&Record::Tail(Tail { stream: Stream(index as u16), last }));
            }
        }
    }

    pub fn push_event(&mut self, record: &Record<'_>, now: Time) {
        if self.encode(record) {
            self.push_encoded_event(now);
        }
    }

    fn push_encoded_event(&mut self, now: Time) {
        self.counters.records += 1;
        // What was said before an event leaves before it, so that a network that loses nothing keeps the order.
        self.seal_lanes();
        if self.open_events.len() + self.record.len() > self.capacity {
            self.seal_events(now);
        }
        if self.record.len() <= self.capacity {
            return self.open_events.extend_from_slice(&self.record);
        }
        let whole = std::mem::take(&mut self.record);
        let pieces = whole.chunks(self.capacity - FRAGMENT_OVERHEAD);
        let last = pieces.len() - 1;
        for (index, piece) in pieces.enumerate() {
            self.seal_events(now);
            Record::Fragment(Fragment { is_first: index == 0, is_last: index == last, bytes: Bytes(piece) })
                .encode(&mut self.open_events);
        }
    }

    /// Returns the number of the datagram that the record is in. One too long for a datagram goes as an event.
    #[inline]
    pub fn push_state(&mut self, stream: Stream, record: &Record<'_>, now: Time) -> Option<u64> {
        self.encode(record).then_some(())?;
        if self.record.len() > self.capacity {
            self.push_encoded_event(now);
            return None;
        }
        self.counters.records += 1;
        self.seal_events(now);
        let length = self.lane(stream).open.len();
        if length == 0 {
            self.open_lanes.push(stream);
        } else if length + self.record.len() > self.capacity {
            self.seal_lane(stream);
        }
        let lane = self.lanes[usize::from(stream.0)].get_or_insert_default();
        lane.open.extend_from_slice(&self.record);
        Some(lane.sealed + 1)
    }

    #[inline]
    fn lane(&mut self, stream: Stream) -> &mut Lane {
        self.lanes[usize::from(stream.0)].get_or_insert_default()
    }

    /// Advertises a stream from now on, so that those who hear it fetch its state.
    pub fn open_stream(&mut self, stream: Stream) {
        self.lane(stream);
    }

    /// The last datagram of a state stream that has been sent.
    pub fn sent(&self, stream: Stream) -> Option<u64> {
        self.lanes.get(usize::from(stream.0))?.as_ref().map(|lane| lane.sent)
    }

    /// The number that the latest event has or will have.
    pub fn last_event(&self) -> u64 {
        self.events.last() + u64::from(!self.open_events.is_empty())
    }

    fn seal_lane(&mut self, stream: Stream) {
        let fresh = self.spare.pop().unwrap_or_default();
        let lane = self.lane(stream);
        lane.sealed += 1;
        let (sequence, body) = (lane.sealed, std::mem::replace(&mut lane.open, fresh));
        self.restating.into_iter().for_each(|now| self.restatements.keep(stream, sequence, &body, now));
        self.enqueue(Queued { stream, sequence, size: body.len(), body });
    }

    fn seal_lanes(&mut self) {
        while let Some(stream) = self.open_lanes.pop() {
            self.seal_lane(stream);
        }
    }

    #[inline]
    fn seal_events(&mut self, now: Time) {
        if self.open_events.is_empty() {
            return;
        }
        let unsent = self.events.unsent;
        self.events.push(&self.open_events, now);
        self.enqueue(Queued {
            stream: Stream::EVENTS,
            sequence: self.events.last(),
            size: self.open_events.len(),
            body: Vec::new(),
        });
        self.open_events.clear();
        // While nothing can be sent, the backlog must not outgrow the log.
        if self.events.unsent / 4096 > unsent / 4096 {
            self.backlog.retain(|it| it.stream != Stream::EVENTS || it.sequence > self.events.forgotten);
            self.backlog_bytes = self.backlog.iter().map(|it| it.size + Header::LENGTH).sum();
        }
    }

    fn enqueue(&mut self, queued: Queued) {
        self.backlog_bytes += queued.size + Header::LENGTH;
        self.backlog.push_back(queued);
    }

    pub fn repair_events(&mut self, first: u64, last: u64, now: Time) {
        if first <= self.events.forgotten {
            self.push_control(&Record::Gap(Gap { last: self.events.forgotten }));
        }
        self.events.request(first, last, now);
    }

    /// Begins or ends a run of state datagrams that only restate.
    pub fn set_restating(&mut self, since: Option<Time>) {
        self.seal_lanes();
        self.restating = since;
    }

    /// Sends again the restatements among some state datagrams, and returns the runs of others.
    pub fn repeat_restatements(&mut self, stream: Stream, first: u64, last: u64, now: Time) -> Vec<(u64, u64)> {
        let (mut others, mut next) = (Vec::new(), first);
        let mut room = self.pace.tolerable_backlog() - self.backlog_bytes as f64;
        for (sequence, (body, repeated_at)) in self.restatements.among(stream, first, last) {
            others.extend((next < sequence).then(|| (next, sequence - 1)));
            next = sequence + 1;
            if room > 0.0 && now >= *repeated_at + HOLD_DOWN {
                (*repeated_at, room) = (now, room - body.len() as f64);
                self.counters.repairs += 1;
                self.backlog_bytes += body.len() + Header::LENGTH;
                self.backlog.push_back(Queued { stream, sequence, size: body.len(), body: body.clone() });
            }
        }
        others.extend((next <= last).then_some((next, last)));
        others
    }

    pub fn slow_down(&mut self, now: Time) {
        self.counters.slowdowns += u64::from(self.pace.cut(now));
    }

    #[inline]
    pub fn is_congested(&self) -> bool {
        self.backlog_bytes as f64 > self.pace.tolerable_backlog()
    }

    #[inline]
    pub fn has_headroom(&self) -> bool {
        (self.backlog_bytes as f64) < self.pace.tolerable_backlog() / 4.0
    }

    pub fn backlog_bytes(&self) -> usize {
        self.backlog_bytes
    }

    /// How many bytes may be sent now.
    pub fn allowance(&mut self, now: Time) -> usize {
        self.pace.advance(now);
        self.pace.allowance() as usize
    }

    pub fn is_idle(&self) -> bool {
        self.backlog.is_empty()
            && self.control.is_empty()
            && self.open_lanes.is_empty()
            && self.open_events.is_empty()
            && !self.events.has_repairs()
    }

    /// When to try again with what is waiting.
    pub fn next_turn(&self) -> Time {
        self.pace.next_turn()
    }

    /// Sends what the pace allows, and says whether any of it was numbered.
    pub fn transmit(&mut self, now: Time, send: &mut impl FnMut(u16, &[u8]) -> bool) -> bool {
        self.seal_lanes();
        self.seal_events(now);
        self.pace.advance(now);
        self.counters.unsent += std::mem::take(&mut self.events.unsent);
        while let Some(body) = self.control.pop_front() {
            if !body.is_empty() && !self.emit(Stream::CONTROL, 0, Some(&body), now, send) {
                self.control.push_front(body);
                return false;
            }
        }
        let before = self.counters.datagrams;
        while self.pace.allowance() > 0.0 {
            if let Some(number) = self.events.next_repair() {
                if !self.emit(Stream::EVENTS, number, None, now, send) {
                    break;
                }
                self.counters.repairs += 1;
                continue;
            }
            let Some(mut queued) = self.backlog.pop_front() else { break };
            if !self.emit(
                queued.stream,
                queued.sequence,
                (queued.stream != Stream::EVENTS).then_some(&queued.body),
                now,
                send,
            ) {
                self.backlog.push_front(queued);
                break;
            }
            self.backlog_bytes -= queued.size + Header::LENGTH;
            if queued.body.capacity() > 0 && self.spare.len() < MOST_SPARE_BUFFERS {
                queued.body.clear();
                self.spare.push(queued.body);
            }
        }
        self.counters.datagrams > before
    }

    /// Sends one datagram, with the event log's body if none is given. False means that it was not taken.
    fn emit(
        &mut self,
        stream: Stream,
        sequence: u64,
        body: Option<&[u8]>,
        now: Time,
        send: &mut impl FnMut(u16, &[u8]) -> bool,
    ) -> bool {
        let Some(body) = body.or_else(|| self.events.body(sequence)) else { return true };
        let header =
            Header { serial: self.header.serial + 1, sent_at: now.as_nanos(), stream, sequence, ..self.header };
        self.datagram.clear();
        header.encode(&mut self.datagram);
        self.datagram.extend_from_slice(body);
        if let Some(key) = &self.key {
            let tag = key.tag(&self.datagram);
            self.datagram.extend_from_slice(&tag);
        }
        if !send(stream.group(), &self.datagram) {
            return false;
        }
        self.header = header;
        self.counters.datagrams += 1;
        self.counters.bytes += self.datagram.len() as u64;
        match stream {
            Stream::CONTROL => return true,
            Stream::EVENTS => self.events.mark_sent(sequence, now),
            _ => self.lane(stream).sent = sequence.max(self.lane(stream).sent),
        }
        self.pace.spend(self.datagram.len());
        true
    }
}
