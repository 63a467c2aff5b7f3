//! Decides what a replay sends and when. It has no socket and no clock: an [`Outlet`] has both.

mod fit;
mod republish;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::str::FromStr;
use std::time::Duration;

use simfed_federation::filter::Filter;
use simfed_federation::motion::advance_entity_state;
use simfed_federation::time::Time;
use simfed_pdus::dis::{EntityStateView, PduType, PduView, patch};

use self::fit::{Lags, fit};
pub use self::republish::{RepublishCounts, Republisher, Venue};
use crate::select::{Memory, copy_pdus};
use crate::states::{Cadence, Key};
use crate::{Classifier, Datagram, Protocol, Selector, Span, Timeline};

/// Between the states that open or close a pass, so that a large exercise does not overflow its receivers.
const STATE_SPACING: Duration = Duration::from_micros(20);
/// Between passes, so that the new states are clearly later than the deactivations.
const LOOP_PAUSE: Duration = Duration::from_millis(100);

/// How fast to replay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Speed {
    /// This multiple of the recorded pace.
    Times(f64),
    /// Without waiting, and so raw: no rate could be fitted to it.
    Max,
}

impl Default for Speed {
    fn default() -> Self {
        Self::Times(1.0)
    }
}

impl FromStr for Speed {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        match text.strip_suffix('x').unwrap_or(text).parse() {
            _ if text == "max" => Ok(Self::Max),
            Ok(factor) if (0.001..=1e6).contains(&factor) => Ok(Self::Times(factor)),
            _ => Err("a speed is `max` or a number from 0.001 to 1000000, such as 0.5 or 4"),
        }
    }
}

/// What to replay, and how.
#[derive(Clone, Debug, Default)]
pub struct ReplayOptions {
    /// A [`Player`] sends native traffic raw and unfiltered. A [`Republisher`] fits it.
    pub protocol: Protocol,
    pub speed: Speed,
    /// Send the bytes as captured, malformed ones too, and add nothing.
    pub raw: bool,
    pub span: Span,
    pub filter: Option<Filter>,
}

/// Where a replay goes.
pub trait Outlet {
    /// The present. It is asked once in each pass, when the first datagram of the span has been found.
    fn now(&mut self) -> Time;

    /// Sends a datagram at `due`, which never goes back. An error ends the replay.
    fn send(&mut self, due: Time, payload: &[u8]) -> io::Result<()>;
}

/// What a replay has done, over all its passes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ReplayCounts {
    /// Datagrams of the capture that were sent, whole or in part.
    pub replayed: u64,
    /// Datagrams that the replay made: opening states, heartbeats and deactivations.
    pub added: u64,
    /// Datagrams of which a malformed part was left out.
    pub malformed: u64,
    /// Datagrams of the other protocol.
    pub foreign: u64,
}

/// Maps positions in the capture to the times of one pass.
#[derive(Clone, Copy, Debug)]
struct Schedule {
    /// When the span's start is due.
    origin: Time,
    start: Time,
    speed: f64,
}

impl Schedule {
    fn due(&self, position: Time) -> Time {
        let nanos = position.nanos_since(self.start) as f64 / self.speed;
        Time::from_nanos(self.origin.as_nanos().saturating_add(nanos as i64))
    }

    fn position(&self, due: Time) -> Time {
        let nanos = (due.as_nanos() - self.origin.as_nanos()) as f64 * self.speed;
        Time::from_nanos(self.start.as_nanos().saturating_add(nanos as i64))
    }
}

/// Turns a capture's datagrams into a schedule of datagrams to send.
///
/// Unless it is raw, timestamps and rates are fitted to the replay, so that receivers dead-reckon along the recorded
/// paths at the new pace.
#[derive(Debug)]
pub struct Player {
    options: ReplayOptions,
    classifier: Classifier,
    timeline: Timeline,
    /// Its times are positions in the capture.
    selector: Selector,
    lags: Lags,
    /// `None` until the pass reaches the span.
    schedule: Option<Schedule>,
    /// At most one for each state.
    heartbeats: BinaryHeap<Reverse<(Time, Key)>>,
    /// No pass begins before this.
    next_pass: Time,
    buffer: Vec<u8>,
    kept_states: Vec<Key>,
    counts: ReplayCounts,
}

impl Player {
    pub fn new(mut options: ReplayOptions) -> Self {
        options.raw |= options.speed == Speed::Max || options.protocol == Protocol::Native;
        options.filter.take_if(|_| options.protocol == Protocol::Native);
        let memory = if options.raw { Memory::Nothing } else { Memory::EntitiesAndEquipment };
        Self {
            selector: Selector::remembering(options.filter.clone(), memory),
            options,
            classifier: Classifier::default(),
            timeline: Timeline::default(),
            lags: Lags::default(),
            schedule: None,
            heartbeats: BinaryHeap::new(),
            next_pass: Time::ZERO,
            buffer: Vec::new(),
            kept_states: Vec::new(),
            counts: ReplayCounts::default(),
        }
    }

    /// Takes the capture's next datagram, of any protocol. Returns false once the span is over.
    pub fn play(&mut self, datagram: &Datagram<'_>, outlet: &mut impl Outlet) -> io::Result<bool> {
        let protocol = self.classifier.classify(datagram);
        if protocol != Some(self.options.protocol) {
            self.counts.foreign += u64::from(protocol.is_some());
            return Ok(true);
        }
        let has_ended = self.advance(datagram.time, outlet)?;
        let position = Time::ZERO + self.position();
        match self.schedule {
            _ if has_ended => {}
            _ if !self.options.raw => {
                let true_at = |lags: &mut Lags, pdu: PduView<'_>| position - lags.lag(pdu, datagram.source, position);
                self.play_fitted(datagram.payload, position, true_at, outlet)?;
            }
            schedule => {
                let payload = self.selector.trim(datagram.payload, position, &mut self.buffer);
                if let Some((schedule, payload)) = schedule.zip(payload) {
                    outlet.send(schedule.due(position), payload)?;
                    self.counts.replayed += 1;
                }
            }
        }
        Ok(!has_ended)
    }

    /// Ends a pass, deactivating the entities that it sent, so that the capture can be played again.
    pub fn rewind(&mut self, outlet: &mut impl Outlet) -> io::Result<()> {
        let mut next = Self::new(self.options.clone());
        if let Some(schedule) = self.schedule {
            let mut due = schedule.due(Time::ZERO + self.position());
            let held = self.selector.states.held.iter();
            let sent = held.filter(|(key, held)| key.kind == PduType::ENTITY_STATE && held.sent.is_some());
            let mut keys: Vec<Key> = sent.map(|(key, _)| *key).collect();
            keys.sort_unstable();
            for key in keys {
                due += STATE_SPACING;
                self.reckon(key, schedule.position(due));
                if let Some(appearance) = EntityStateView::new(&self.buffer).map(|entity| entity.appearance()) {
                    patch::set_appearance(&mut self.buffer, appearance.with_deactivated(true));
                }
                self.send_reckoned(key, schedule, due, outlet)?;
            }
            next.next_pass = if self.options.speed == Speed::Max { due } else { due + LOOP_PAUSE };
        }
        *self = Self { counts: self.counts, ..next };
        Ok(())
    }

    /// How far into the capture this pass has come.
    pub fn position(&self) -> Duration {
        self.timeline.position().min(self.options.span.end.unwrap_or(Duration::MAX))
    }

    pub fn counts(&self) -> ReplayCounts {
        self.counts
    }

    /// See [`Selector::untracked`]. Such states get no heartbeats and no deactivation either.
    pub fn untracked(&self) -> u64 {
        self.selector.untracked()
    }

    /// Moves on to a datagram's time, sending what falls due before it, and says whether the span is over.
    #[inline]
    fn advance(&mut self, time: Time, outlet: &mut impl Outlet) -> io::Result<bool> {
        let (position, span) = (self.timeline.advance(time), self.options.span);
        if self.schedule.is_none() && position >= span.start {
            self.begin(outlet)?;
        }
        if let Some(schedule) = self.schedule {
            self.beat_until(schedule, schedule.due(Time::ZERO + self.position()), outlet)?;
        }
        Ok(span.has_ended(position))
    }

    /// Fixes the pass's schedule, and sends the state that the part before the span has left.
    fn begin(&mut self, outlet: &mut impl Outlet) -> io::Result<()> {
        let start = Time::ZERO + self.options.span.start;
        let states = &self.selector.states;
        let alive = states.held.keys().filter_map(|&key| Some((key, states.alive(key, start)?.time)));
        let mut opening: Vec<_> = alive.filter(|_| !self.options.raw).collect();
        // Entities go before their equipment, and a change after what it changes.
        opening.sort_unstable_by_key(|&(key, time)| (key.kind, time, key));

        let mut due = outlet.now().max(self.next_pass);
        let speed = match self.options.speed {
            Speed::Times(factor) => factor,
            Speed::Max => f64::INFINITY,
        };
        let schedule = Schedule { origin: due + STATE_SPACING * opening.len() as u32, start, speed };
        self.schedule = Some(schedule);
        for (key, _) in opening {
            due += STATE_SPACING;
            self.restate(key, schedule, due, outlet)?;
        }
        Ok(())
    }

    fn play_fitted(
        &mut self,
        payload: &[u8],
        position: Time,
        true_at: impl Fn(&mut Lags, PduView<'_>) -> Time,
        outlet: &mut impl Outlet,
    ) -> io::Result<()> {
        let error = copy_pdus(payload, &mut self.buffer, |pdu, copy| {
            let true_at = true_at(&mut self.lags, pdu);
            let is_kept = self.selector.accepts(pdu, true_at);
            if is_kept && let Some(schedule) = self.schedule {
                fit(copy, schedule.due(true_at), schedule.speed);
                self.kept_states.extend(self.selector.updated());
            }
            is_kept
        });
        let Some(schedule) = self.schedule else { return Ok(()) };
        self.counts.malformed += u64::from(error.is_some());
        let due = schedule.due(position);
        while let Some(key) = self.kept_states.pop() {
            self.note_sent(key, schedule, due);
        }
        if !self.buffer.is_empty() {
            outlet.send(due, &self.buffer)?;
            self.counts.replayed += 1;
        }
        Ok(())
    }

    fn note_sent(&mut self, key: Key, schedule: Schedule, due: Time) {
        let Some(held) = self.selector.states.held.get_mut(&key) else { return };
        let is_gone = EntityStateView::new(&held.pdu).is_some_and(|entity| entity.appearance().is_deactivated());
        held.sent = (!is_gone).then_some(due);
        // At full speed or more, the capture's own heartbeats come often enough.
        if schedule.speed < 1.0
            && !held.is_queued
            && let Some(cadence) = Cadence::of(key.kind)
        {
            held.is_queued = true;
            self.heartbeats.push(Reverse((due + cadence.heartbeat, key)));
        }
    }

    /// Sends the heartbeats that fall due before `limit`.
    fn beat_until(&mut self, schedule: Schedule, limit: Time, outlet: &mut impl Outlet) -> io::Result<()> {
        while let Some(&Reverse((due, key))) = self.heartbeats.peek().filter(|Reverse((due, _))| *due < limit) {
            self.heartbeats.pop();
            let Some(held) = self.selector.states.held.get_mut(&key) else { continue };
            match held.sent.zip(Cadence::of(key.kind)).map(|(sent, cadence)| sent + cadence.heartbeat) {
                Some(later) if later > due => self.heartbeats.push(Reverse((later, key))),
                _ => {
                    held.is_queued = false;
                    self.restate(key, schedule, due, outlet)?;
                }
            }
        }
        Ok(())
    }

    /// Sends a state as it is at `due`, if it is alive then and the filter is true of it.
    fn restate(&mut self, key: Key, schedule: Schedule, due: Time, outlet: &mut impl Outlet) -> io::Result<()> {
        let position = schedule.position(due);
        if self.selector.states.alive(key, position).is_some() {
            self.reckon(key, position);
            if PduView::new(&self.buffer).is_ok_and(|pdu| self.selector.is_true_of(pdu)) {
                self.send_reckoned(key, schedule, due, outlet)?;
                self.note_sent(key, schedule, due);
            }
        }
        Ok(())
    }

    /// Puts a state in the buffer, dead-reckoned to `position`.
    fn reckon(&mut self, key: Key, position: Time) {
        let held = &self.selector.states.held[&key];
        self.buffer.clone_from(&held.pdu);
        // One that timed out long ago would be reckoned off the Earth.
        if self.selector.states.alive(key, position).is_some() {
            advance_entity_state(&mut self.buffer, position.seconds_since(held.time));
        }
    }

    fn send_reckoned(&mut self, key: Key, schedule: Schedule, due: Time, outlet: &mut impl Outlet) -> io::Result<()> {
        fit(&mut self.buffer, due, schedule.speed);
        let attribute = &self.selector.states.held[&key].attribute;
        // The Attribute PDU may have come with an update, and not with the state that it was laid over.
        if !attribute.is_empty() && patch::set_coupled(&mut self.buffer, true) {
            let start = self.buffer.len().next_multiple_of(8);
            self.buffer.resize(start, 0);
            self.buffer.extend_from_slice(attribute);
            fit(&mut self.buffer[start..], due, schedule.speed);
        }
        outlet.send(due, &self.buffer)?;
        self.counts.added += 1;
        Ok(())
    }
}
