//! From datagrams to records: in order and once for events, at once for state.

use std::time::Duration;

use simfed_pdus::native::{self, Covered, Datagram, Fragment, Record, Slow, Stream};

use super::missing::Missing;
use super::peer::{Events, State};
use super::repair::OTHER_SOCKETS;
use super::{News, Rejection, Replica};
use crate::time::Time;
use crate::world::{NodeId, World};

/// The most bytes of one peer's events that wait for an earlier one. Later ones are dropped, and repaired in turn.
const MOST_HELD: usize = 16 << 20;
/// State that has waited this long in our socket means that we are falling behind.
const TOLERABLE_LAG: Duration = Duration::from_millis(15);
const SLOW_EVERY: Duration = Duration::from_millis(10);
/// How long a passive node waits for others to have an event repaired.
pub(super) const PASSIVE_PATIENCE: Duration = Duration::from_millis(500);

impl Replica {
    /// Takes a datagram from any of the groups. `now` is when it is handled, not when it arrived.
    pub fn receive(&mut self, world: &mut World, bytes: &[u8], now: Time) {
        let datagram = Datagram::new(bytes);
        if datagram.is_ok_and(|datagram| datagram.header.source == self.node) {
            return;
        }
        self.counters.datagrams_received += 1;
        self.counters.bytes_received += bytes.len() as u64;
        let taken = datagram.map_err(|_| Rejection::Malformed).and_then(|datagram| {
            self.admit(&datagram, bytes)?;
            match datagram.header.stream {
                Stream::CONTROL => self.receive_control(world, &datagram, now),
                _ => self.receive_numbered(world, &datagram, now),
            }
        });
        taken.unwrap_or_else(|reason| self.counters.reject(reason));
    }

    fn admit(&self, datagram: &Datagram<'_>, bytes: &[u8]) -> Result<(), Rejection> {
        if datagram.header.world != self.settings.hashed_world() {
            return Err(Rejection::OtherWorld);
        }
        let is_genuine = match &self.settings.key {
            Some(key) => datagram.header.authenticated && key.verifies(bytes),
            // Tags prove who sent a datagram and hide nothing, so a capture can be read without the key.
            None => !datagram.header.authenticated || self.settings.passive,
        };
        if is_genuine { Ok(()) } else { Err(Rejection::Unauthenticated) }
    }

    fn receive_numbered(&mut self, world: &mut World, datagram: &Datagram<'_>, now: Time) -> Result<(), Rejection> {
        let native::Header { source: node, stream, sequence, serial, sent_at, .. } = datagram.header;
        if sequence == 0 || sequence == u64::MAX {
            return Err(Rejection::Malformed);
        }
        if !self.hears(stream) {
            return Ok(());
        }
        if self.settings.passive {
            let peer = self.meet(datagram, now)?;
            if stream == Stream::EVENTS {
                peer.events.get_or_insert_with(|| Events::starting_at(sequence));
            }
        }
        let peer = self
            .peers
            .get_mut(&node)
            .filter(|peer| peer.is_alive() && serial >= peer.least_serial)
            .ok_or(Rejection::Stranger)?;
        peer.datagrams_received += 1;
        let is_newest = serial > peer.highest_serial;
        if is_newest {
            (peer.highest_serial, peer.heard_at) = (serial, now);
        }
        // The pool has sockets of its own, so what waits in a busy one is overtaken by whatever comes by another.
        let is_overtaken =
            !is_newest && stream.group() != 0 && peer.missing(stream).is_some_and(|it| it.lacks(sequence));
        if is_overtaken && serial < peer.control_serial {
            peer.pool_read_at = now + OTHER_SOCKETS.min(self.settings.heartbeat / 4);
        }
        if is_newest || is_overtaken {
            let is_behind = now.since(peer.local_time(sent_at)) > TOLERABLE_LAG || std::mem::take(&mut self.is_overrun);
            if is_behind && now >= peer.slowed_at + SLOW_EVERY {
                peer.slowed_at = now;
                self.publisher.transmitter.push_control(&Record::Slow(Slow { of: node }));
            }
        }
        self.hear_tail(node, stream, sequence - 1, now);
        if stream == Stream::EVENTS {
            return self.receive_events(world, node, sequence, datagram.body, now);
        }
        if !self.missing(node, stream).is_some_and(|missing| missing.arrive(sequence)) {
            return Err(Rejection::Duplicate);
        }
        if !self.merge_all(world, node, stream, sequence, datagram.body, now) {
            // It spoke of an object that we lack. Its repair brings the whole object.
            let ask_at = self.ask_soon(now);
            self.missing(node, stream).into_iter().for_each(|missing| missing.add(sequence, sequence, ask_at));
        }
        Ok(())
    }

    fn missing(&mut self, node: NodeId, stream: Stream) -> Option<&mut Missing> {
        self.peers.get_mut(&node)?.missing(stream)
    }

    /// A time to ask for a repair. It is random, so that one node asks first and the others need not.
    pub(super) fn ask_soon(&mut self, now: Time) -> Time {
        let spread = Duration::from_millis(4 + 2 * self.peers.len().min(50) as u64);
        let ask_at = now
            + if self.settings.passive { PASSIVE_PATIENCE } else { spread.mul_f64(0.25 + 0.75 * self.random.f64()) };
        self.repair_at = self.repair_at.min(ask_at);
        ask_at
    }

    /// Learns that a peer has sent a stream's datagrams up to `last`.
    #[inline]
    pub(super) fn hear_tail(&mut self, node: NodeId, stream: Stream, last: u64, now: Time) {
        let is_heard = self.hears(stream) && stream != Stream::CONTROL;
        let Some(peer) = self.peers.get_mut(&node).filter(|peer| peer.is_alive() && is_heard) else { return };
        if peer.missing(stream).map_or(stream == Stream::EVENTS, |missing| missing.tail >= last) {
            return;
        }
        let ask_at = self.ask_soon(now);
        let Some(peer) = self.peers.get_mut(&node) else { return };
        if let Some(missing) = peer.missing(stream) {
            let lost = missing.extend_to(last.min(u64::MAX - 1), || ask_at);
            let is_loss =
                peer.states.get(&stream).is_none_or(|state| state.snapshot_end.is_some()) || self.settings.passive;
            peer.datagrams_lost = peer.datagrams_lost.saturating_add(lost * u64::from(is_loss));
            self.counters.datagrams_lost = self.counters.datagrams_lost.saturating_add(lost * u64::from(is_loss));
            return;
        }
        let mut missing = Missing::after(last);
        missing.add(0, last, ask_at);
        let state = State {
            missing,
            after_event: peer.last_event(),
            snapshot_end: None,
            snapshot_version: 0,
            needs_sweep: false,
        };
        peer.states.insert(stream, state);
    }

    fn receive_events(
        &mut self,
        world: &mut World,
        node: NodeId,
        sequence: u64,
        body: &[u8],
        now: Time,
    ) -> Result<(), Rejection> {
        let events = self.events(node).ok_or(Rejection::Stranger)?;
        if sequence > events.next && events.held_bytes + body.len() > MOST_HELD {
            self.hear_tail(node, Stream::EVENTS, sequence, now);
            return Err(Rejection::NoRoom);
        }
        if !events.missing.arrive(sequence) || sequence < events.next || events.held.contains_key(&sequence) {
            return Err(Rejection::Duplicate);
        }
        if sequence > events.next {
            events.held_bytes += held_size(body);
            events.held.insert(sequence, body.to_vec());
            return Ok(());
        }
        events.next += 1;
        self.merge_all(world, node, Stream::EVENTS, sequence, body, now);
        self.release_events(world, node, now);
        Ok(())
    }

    fn events(&mut self, node: NodeId) -> Option<&mut Events> {
        self.peers.get_mut(&node)?.events.as_mut()
    }

    fn release_events(&mut self, world: &mut World, node: NodeId, now: Time) {
        while let Some(events) = self.events(node)
            && let Some(body) = events.held.remove(&events.next)
        {
            let sequence = events.next;
            (events.next, events.held_bytes) = (sequence + 1, events.held_bytes - held_size(&body));
            self.merge_all(world, node, Stream::EVENTS, sequence, &body, now);
        }
    }

    /// Stops waiting for a peer's events up to `last`: says so, delivers those that did come, and fetches its objects.
    pub(super) fn give_up_events(&mut self, world: &mut World, node: NodeId, last: u64, now: Time) {
        let last = last.min(u64::MAX - 2);
        while let Some(events) = self.events(node).filter(|events| events.next <= last) {
            let resume = events.held.keys().next().map_or(last + 1, |&held| held.min(last + 1));
            let datagrams = resume - std::mem::replace(&mut events.next, resume);
            events.missing.remove(0, resume - 1);
            (events.missing.tail, events.partial) = (events.missing.tail.max(resume - 1), None);
            self.counters.gaps = self.counters.gaps.saturating_add(datagrams);
            self.tell(News::Gap { node, datagrams });
            self.resynchronise(node, now);
            self.release_events(world, node, now);
        }
    }

    /// Asks for a fresh snapshot of each of a peer's streams.
    pub(super) fn resynchronise(&mut self, node: NodeId, now: Time) {
        let ask_at = self.ask_soon(now);
        let Some(peer) = self.peers.get_mut(&node) else { return };
        let after_event = peer.last_event();
        for state in peer.states.values_mut() {
            state.missing.add(0, 0, ask_at);
            state.after_event = after_event;
        }
    }

    /// Applies a datagram's records, and says whether each could be judged.
    fn merge_all(
        &mut self,
        world: &mut World,
        node: NodeId,
        stream: Stream,
        sequence: u64,
        body: &[u8],
        now: Time,
    ) -> bool {
        let Some(offset) = self.peers.get(&node).map(|peer| peer.offset) else { return true };
        let mut is_complete = true;
        world.prefetch_ids(native::updated_objects(body));
        for record in native::records(body) {
            match record {
                Ok(Record::Covered(covered)) => self.hear_covered(node, stream, sequence, &covered, now),
                Ok(Record::Fragment(fragment)) if stream == Stream::EVENTS => {
                    let Some(whole) = self.reassemble(node, &fragment) else { continue };
                    match native::records(&whole).next() {
                        Some(Ok(record)) => _ = self.merge(world, node, offset, stream, record, now),
                        _ => self.counters.reject(Rejection::Malformed),
                    }
                }
                Ok(record) => is_complete &= self.merge(world, node, offset, stream, record, now),
                Err(_) => self.counters.reject(Rejection::Malformed),
            }
        }
        is_complete
    }

    /// The rest of a record whose start we were not owed, or lost in a gap, is passed over.
    fn reassemble(&mut self, node: NodeId, fragment: &Fragment<'_>) -> Option<Vec<u8>> {
        let partial = &mut self.events(node)?.partial;
        if fragment.is_first {
            *partial = Some(Vec::new());
        }
        partial.as_mut()?.extend_from_slice(fragment.bytes.0);
        if partial.take_if(|bytes| bytes.len() > Record::HEADER_LENGTH + Record::LONGEST).is_some() {
            self.counters.reject(Rejection::Malformed);
            return None;
        }
        partial.take_if(|_| fragment.is_last)
    }

    fn hear_covered(&mut self, node: NodeId, stream: Stream, sequence: u64, covered: &Covered, now: Time) {
        let Some(state) = self.peers.get_mut(&node).and_then(|peer| peer.states.get_mut(&stream)) else { return };
        let is_snapshot = covered.first == 0 && covered.event >= state.after_event;
        let was_awaited =
            state.missing.remove(if is_snapshot { 0 } else { covered.first.max(1) }, covered.last.min(sequence));
        if is_snapshot && was_awaited {
            state.snapshot_end.get_or_insert(sequence);
            (state.snapshot_version, state.needs_sweep) = (covered.version, true);
            self.ask_soon(now);
        }
    }
}

/// An empty body takes room in the table too.
fn held_size(body: &[u8]) -> usize {
    body.len() + 64
}
