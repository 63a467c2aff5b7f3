//! How fast a node may send.

use std::time::Duration;

use crate::time::Time;

/// The backlog that counts as congestion is what the pace sends in this long.
const TOLERABLE_DELAY: f64 = 0.05;
/// The largest burst is what the pace sends in this long, which is more than a timer is late by.
const BURST: f64 = 0.002;
const SMALLEST_BURST: f64 = 32_768.0;
/// A cut takes this share of the pace, at most once in this long; then it regains a tenth in each such time.
const CUT: f64 = 0.3;
const CUT_EVERY: Duration = Duration::from_millis(10);
/// A pace far above what is being sent would take several cuts to bite, so a cut starts from that, up to this share.
const DEEPEST_CUT: f64 = 0.75;
const SLOWEST: f64 = 0.02;
/// What is being sent is averaged over about this many seconds.
const USE_PERIOD: f64 = 0.02;

/// Rates are in bytes a second.
#[derive(Debug)]
pub(super) struct Pace {
    most: f64,
    rate: f64,
    used: f64,
    allowance: f64,
    at: Time,
    cut_at: Time,
}

impl Pace {
    pub fn new(most: u64, now: Time) -> Self {
        let most = most.max(10_000) as f64;
        Self { most, rate: most, used: 0.0, allowance: SMALLEST_BURST, at: now, cut_at: Time::ZERO }
    }

    pub fn advance(&mut self, now: Time) {
        let elapsed = now.seconds_since(self.at).clamp(0.0, 1.0);
        if now >= self.cut_at + 2 * CUT_EVERY {
            self.rate = (self.rate * (1.0 + 0.1 * elapsed / CUT_EVERY.as_secs_f64())).min(self.most);
        }
        self.allowance = (self.allowance + self.rate * elapsed).min((self.rate * BURST).max(SMALLEST_BURST));
        self.used *= (-elapsed / USE_PERIOD).exp();
        self.at = now;
    }

    /// The bytes that may be sent. The last datagram may overdraw it.
    pub fn allowance(&self) -> f64 {
        self.allowance
    }

    pub fn spend(&mut self, bytes: usize) {
        self.allowance -= bytes as f64;
        self.used += bytes as f64 / USE_PERIOD;
    }

    /// Slows down for a receiver unless it has only just done so, and says whether it did.
    pub fn cut(&mut self, now: Time) -> bool {
        let is_due = now >= self.cut_at + CUT_EVERY;
        if is_due {
            self.advance(now);
            let rate = (self.rate.min(self.used) * (1.0 - CUT)).max(self.rate * (1.0 - DEEPEST_CUT));
            (self.rate, self.cut_at) = (rate.max(self.most * SLOWEST), now);
        }
        is_due
    }

    #[inline]
    pub fn tolerable_backlog(&self) -> f64 {
        (self.rate * TOLERABLE_DELAY).max(2.0 * SMALLEST_BURST)
    }

    /// When there is an allowance again.
    pub fn next_turn(&self) -> Time {
        self.at + Duration::from_secs_f64((-self.allowance / self.rate).clamp(0.001, 1.0))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_cut_slows_a_sender_that_was_far_below_its_pace() {
        let mut now = Time::ZERO;
        let mut pace = Pace::new(250_000_000, now);
        for _ in 0..200 {
            now += Duration::from_millis(1);
            pace.advance(now);
            pace.spend(100_000);
        }
        assert!(pace.cut(now) && !pace.cut(now));
        assert!((69e6..73e6).contains(&pace.rate), "{}", pace.rate);
    }
}
