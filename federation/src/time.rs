//! The time that protocol logic is handed. Only [`Clock`] reads a real one.

use std::ops::{Add, AddAssign, Sub};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

/// An instant, in nanoseconds since the Unix epoch: live, from a capture, or virtual. Arithmetic saturates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(i64);

impl Time {
    /// The Unix epoch, where virtual clocks start.
    pub const ZERO: Self = Self(0);
    /// Later than any deadline.
    pub const NEVER: Self = Self(i64::MAX);

    pub const fn from_nanos(nanos: i64) -> Self {
        Self(nanos)
    }

    pub const fn as_nanos(self) -> i64 {
        self.0
    }

    /// The part that a DIS timestamp holds.
    pub const fn nanos_past_hour(self) -> u64 {
        self.0.rem_euclid(3_600_000_000_000).unsigned_abs()
    }

    /// Nanoseconds since `earlier`, negative if that is in fact later.
    pub const fn nanos_since(self, earlier: Self) -> i64 {
        self.0.saturating_sub(earlier.0)
    }

    /// Seconds since `earlier`, negative if that is in fact later.
    #[inline]
    pub fn seconds_since(self, earlier: Self) -> f64 {
        self.nanos_since(earlier) as f64 * 1e-9
    }

    /// Time since `earlier`, or zero if that is in fact later.
    #[inline]
    pub fn since(self, earlier: Self) -> Duration {
        Duration::from_nanos(self.nanos_since(earlier).max(0).unsigned_abs())
    }
}

#[inline]
fn nanos(duration: Duration) -> i64 {
    i64::try_from(duration.as_nanos()).unwrap_or(i64::MAX)
}

impl Add<Duration> for Time {
    type Output = Self;

    #[inline]
    fn add(self, duration: Duration) -> Self {
        Self(self.0.saturating_add(nanos(duration)))
    }
}

impl AddAssign<Duration> for Time {
    #[inline]
    fn add_assign(&mut self, duration: Duration) {
        *self = *self + duration;
    }
}

impl Sub<Duration> for Time {
    type Output = Self;

    #[inline]
    fn sub(self, duration: Duration) -> Self {
        Self(self.0.saturating_sub(nanos(duration)))
    }
}

impl From<SystemTime> for Time {
    fn from(time: SystemTime) -> Self {
        match time.duration_since(UNIX_EPOCH) {
            Ok(after) => Self::ZERO + after,
            Err(before) => Self::ZERO - before.duration(),
        }
    }
}

impl From<Time> for SystemTime {
    fn from(time: Time) -> Self {
        UNIX_EPOCH + time.since(Time::ZERO)
    }
}

/// RFC 3339 in UTC, to the millisecond.
impl serde::Serialize for Time {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&humantime::format_rfc3339_millis((*self).into()))
    }
}

/// Reads `90`, `1.5s` or `1h5m`, in either case: `5M` is five minutes, where humantime would take it for months.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let duration = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text.to_lowercase()).ok(),
    };
    duration.ok_or("a time is a number of seconds, or has units, as in 500ms, 90s or 1h5m")
}

/// The live clock: the wall clock when it was made, monotonic from then on, so a step times nothing out.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    started: Instant,
    wall_at_start: Time,
}

impl Clock {
    pub fn start() -> Self {
        Self { started: Instant::now(), wall_at_start: SystemTime::now().into() }
    }

    pub fn now(&self) -> Time {
        self.wall_at_start + self.started.elapsed()
    }

    /// The instant to sleep until in order to wake at `time`.
    pub fn instant(&self, time: Time) -> Instant {
        self.started + time.since(self.wall_at_start)
    }
}
