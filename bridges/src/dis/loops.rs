//! Telling a PDU that has come round a loop from one that its sender repeats.

use std::hash::{BuildHasher, Hasher};
use std::time::Duration;

use foldhash::fast::RandomState;
use simfed_federation::tables::Recent;
use simfed_federation::time::Time;
use simfed_pdus::dis::PduView;

use super::senders::SenderId;

/// How long a PDU is remembered: longer than any trip round a loop, shorter than a heartbeat.
const MEMORY: Duration = Duration::from_secs(1);
/// Above this many PDUs a second the memory gets shorter.
const GENERATION: usize = 900_000;
/// A gateway that stalls for longer than [`MEMORY`] can start a PDU circling, which then looks like a repeat to every
/// gateway. So a source that has been seen to relay cannot repeat a PDU more often than this in a row.
const REPEATS_BY_A_RELAY: u8 = 16;
const HEADER: usize = 12;

#[derive(Clone, Copy, Debug, Default)]
struct Sighting {
    /// False while it only holds the place of a PDU that is about to come.
    has_come: bool,
    /// None for what the gateway made or changed itself.
    source: Option<SenderId>,
    repeats: u8,
    at_millis: u32,
}

#[derive(Debug)]
pub(super) struct LoopMemory {
    hasher: RandomState,
    seen: Recent<u64, Sighting>,
    age_at: Time,
}

impl Default for LoopMemory {
    fn default() -> Self {
        Self { hasher: RandomState::default(), seen: Recent::new(GENERATION), age_at: Time::ZERO }
    }
}

impl LoopMemory {
    /// Remembers a PDU of the world's `exercise`, and says whether it has lately come from another source.
    #[inline]
    pub fn is_loop(&mut self, pdu: PduView<'_>, exercise: u8, source: SenderId, relays: bool, now: Time) -> bool {
        let key = self.key(pdu, exercise);
        let repeats = match self.recall(key, now) {
            None => 0,
            Some(first) if first.source != Some(source) => return true,
            Some(first) if relays && first.repeats >= REPEATS_BY_A_RELAY => {
                self.remember(key, Some(source), 0, now);
                return true;
            }
            Some(first) => first.repeats.saturating_add(1),
        };
        self.remember(key, Some(source), repeats, now);
        false
    }

    /// Whether the PDU came from another node at about the time of its `arrival`, or later.
    pub fn is_from_federation(&self, pdu: PduView<'_>, exercise: u8, arrival: Time) -> bool {
        self.recall(self.key(pdu, exercise), arrival).and_then(|seen| seen.source).is_some_and(SenderId::is_node)
    }

    /// Remembers a PDU that the gateway sends in a form in which it did not arrive.
    pub fn remember_sent(&mut self, pdu: PduView<'_>, exercise: u8, now: Time) {
        let key = self.key(pdu, exercise);
        if self.recall(key, now).is_none_or(|first| first.source.is_none()) {
            self.remember(key, None, 0, now);
        }
    }

    /// Only writing an entry brings its place into the cache.
    #[inline]
    pub fn prefetch(&mut self, key: u64) {
        if self.seen.get(&key).is_none() {
            self.seen.insert(key, Sighting::default());
        }
    }

    /// Of the header only the type and timestamp count, since gateways patch the rest.
    #[inline]
    pub fn key(&self, pdu: PduView<'_>, exercise: u8) -> u64 {
        let mut hasher = self.hasher.build_hasher();
        hasher.write_u64(u64::from(pdu.timestamp().0) << 16 | u64::from(pdu.pdu_type().0) << 8 | u64::from(exercise));
        hasher.write(&pdu.bytes()[HEADER..]);
        hasher.finish()
    }

    #[inline]
    fn recall(&self, key: u64, now: Time) -> Option<Sighting> {
        // Sockets are read in turn, so an arrival may be a little earlier than the one handled before it.
        let age = |seen: &Sighting| millis(now).wrapping_sub(seen.at_millis).cast_signed();
        self.seen.get(&key).copied().filter(|seen| seen.has_come && age(seen) < MEMORY.as_millis() as i32)
    }

    #[inline]
    fn remember(&mut self, key: u64, source: Option<SenderId>, repeats: u8, now: Time) {
        if now >= self.age_at {
            self.seen.age();
            self.age_at = now + MEMORY;
        }
        self.seen.insert(key, Sighting { has_come: true, source, repeats, at_millis: millis(now) });
    }
}

#[inline]
fn millis(time: Time) -> u32 {
    (time.as_nanos() / 1_000_000) as u32
}
