//! How many bytes of a stream may be under way, so that a slow link holds up state here, where the newest replaces it,
//! and not in a socket ahead of events and hellos.

use std::ops::RangeInclusive;
use std::time::Duration;

use simfed_federation::time::Time;

/// The receiver says what it has after this many bytes, without waiting for its next hello.
pub(super) const ACKNOWLEDGE_AFTER: usize = 4 << 10;
pub(super) const SIZES: RangeInclusive<usize> = 2 * ACKNOWLEDGE_AFTER..=16 << 20;
/// A burst of this size is taken as it comes, unless the link has proved slow.
pub(super) const AMPLE: usize = 256 << 10;
/// The window is twice what arrives in this time and a round trip, so a full one takes about half a second more.
const HORIZON: Duration = Duration::from_millis(250);
/// A link is slow once its window has been full for this long, beyond the round trips that it takes to grow.
const PATIENCE: Duration = Duration::from_millis(500);
const ROUND_TRIPS_TO_GROW: u32 = 4;
/// Strain wears off this many times more slowly than it builds up.
const RECOVERY: u32 = 4;

#[derive(Debug)]
pub(super) struct Window {
    size: usize,
    /// With nothing queued. The present one would grow with the window, and the window with it.
    pub least_round_trip: Duration,
    /// The bytes acknowledged since this time.
    arrived: (usize, Time),
    /// How long it has lately been full, as of this time.
    strain: (Duration, Time),
    is_slow: bool,
}

impl Window {
    pub fn new(now: Time) -> Self {
        let (size, least_round_trip) = (*SIZES.start(), Duration::ZERO);
        Self { size, least_round_trip, arrived: (0, now), strain: (Duration::ZERO, now), is_slow: false }
    }

    #[inline]
    pub fn size(&self) -> usize {
        self.size
    }

    /// On a slow link, the most bytes for a piece. Large ones are acknowledged in lumps, which look like speed.
    pub fn largest_piece(&self) -> Option<usize> {
        self.is_slow.then(|| (self.size / 8).max(ACKNOWLEDGE_AFTER / 2))
    }

    /// Whether a slow link would keep so many bytes waiting for long.
    pub fn is_swamped_by(&self, bytes: usize) -> bool {
        self.is_slow && bytes > self.size + self.size / 4
    }

    /// Its size, or `hoped` if that is more and the link has not proved slow.
    #[inline]
    pub fn or_hoped(&self, hoped: usize) -> usize {
        if self.is_slow { self.size } else { self.size.max(hoped) }
    }

    pub fn note_arrival(&mut self, bytes: usize, now: Time) {
        let fitting = |arrived: usize| (2 * arrived).clamp(*SIZES.start(), *SIZES.end());
        if now.since(self.arrived.1) >= HORIZON + self.least_round_trip {
            // A link that had little to carry has not shown what it can.
            self.size = self.size.min(fitting(self.arrived.0).max(if self.is_slow { 0 } else { AMPLE }));
            self.arrived = (0, now);
        }
        self.arrived.0 += bytes;
        self.size = self.size.max(fitting(self.arrived.0));
    }

    /// Notes how many bytes a batch wants under way.
    pub fn note_demand(&mut self, bytes: usize, now: Time) {
        let (strain, passed) = (self.strain.0, now.since(self.strain.1));
        let patience = PATIENCE + ROUND_TRIPS_TO_GROW * self.least_round_trip;
        let strain = match bytes >= self.size {
            true => (strain + passed).min(2 * patience),
            false => strain.saturating_sub(passed / RECOVERY),
        };
        (self.strain, self.is_slow) = ((strain, now), strain > if self.is_slow { Duration::ZERO } else { patience });
    }
}
