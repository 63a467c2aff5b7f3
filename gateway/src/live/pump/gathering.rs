//! Under heavy traffic, letting datagrams gather for a moment, as a network card moderates its interrupts.
//!
//! Waking for one datagram costs several times what passing it on does, and the sender pays for it too.

use std::time::Duration;

use simfed_federation::time::Time;

/// The rate is measured over this long.
const WINDOW: Duration = Duration::from_millis(4);
/// About as many as one segmented send carries, and far fewer than the smallest socket buffer holds.
const BATCH: u32 = 48;
const LONGEST: Duration = Duration::from_micros(400);
/// Below 32,000 datagrams a second, each is passed on at once.
const FEWEST_IN_A_WINDOW: u32 = 128;

#[derive(Debug, Default)]
pub(super) struct Gathering {
    window_start: Time,
    in_window: u32,
    /// What the last window called for.
    pause: Option<Duration>,
    has_heard: bool,
}

impl Gathering {
    #[inline]
    pub fn count(&mut self, datagrams: usize, now: Time) {
        let elapsed = now.since(self.window_start);
        if elapsed >= WINDOW {
            let is_heavy = elapsed < 2 * WINDOW && self.in_window >= FEWEST_IN_A_WINDOW;
            self.pause = is_heavy.then(|| (elapsed * BATCH / self.in_window).min(LONGEST));
            (self.window_start, self.in_window) = (now, 0);
        }
        self.in_window = self.in_window.saturating_add(datagrams as u32);
        self.has_heard = true;
    }

    /// How long to sleep now that the sockets are empty. After a sleep in which nothing came, the answer is not at all.
    #[inline]
    pub fn take_pause(&mut self) -> Option<Duration> {
        self.pause.filter(|_| std::mem::take(&mut self.has_heard))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(gathering: &mut Gathering, start_ms: u64, rate: u32) -> Option<Duration> {
        let start = Time::ZERO + Duration::from_millis(start_ms);
        (0..rate / 50).for_each(|n| gathering.count(1, start + Duration::from_secs(n.into()) / rate));
        gathering.take_pause()
    }

    #[test]
    fn only_heavy_traffic_waits_and_the_heavier_the_shorter() {
        let gathering = &mut Gathering::default();
        assert_eq!(after(gathering, 100, 20_000), None);
        assert_eq!(after(gathering, 200, 100_000), Some(LONGEST));
        assert_eq!(after(gathering, 300, 1_000_000), Some(Duration::from_micros(48)));
        assert_eq!(gathering.take_pause(), None, "nothing came during the pause");
        assert_eq!(after(gathering, 400, 50), None, "one datagram after a lull");
    }
}
