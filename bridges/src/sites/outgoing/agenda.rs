//! The state that waits for room on a link, most wrong first, and the round that finds what else the far site lacks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::time::Duration;

use simfed_federation::motion::Need;
use simfed_federation::time::Time;
use simfed_federation::world::{Object, Removal};

use super::{AS_WRONG_AS_A_CHANGE, Outgoing, Site};
use crate::sites::items;
use crate::sites::keys::Topic;
use crate::sites::round::Round;

/// A state that is not wrong at all lets newer ones go first for this long, and one that is `n` times its threshold
/// wrong for a `1 + n`th of it. So nothing waits for ever.
const LONGEST_COURTESY: Duration = Duration::from_secs(10);
/// The part of the budget that state gets even when events would take it all.
const SHARE_OF_STATE: f64 = 0.2;
/// Thinned motion waits up to this long for other things to share a packet with. The thinner sees that much further
/// ahead, so only an entity that does the unforeseen is this wrong, and then nothing waits.
pub(super) const MOTION_BATCH: Duration = Duration::from_millis(200);
const TOO_WRONG_TO_WAIT: f64 = 1.5;
/// The most objects that one batch sends or first looks at, so that the world's thread is not held up.
const MOST_PER_BATCH: usize = 8192;
/// About what an entity's motion, and an object without its values, take in a stream.
const MOTION_BYTES: usize = 40;
const OBJECT_BYTES: usize = 160;
/// State that has waited is let into a stream as if its window were this large. Events wait behind it if it is not.
const HOPED_WINDOW: usize = 32 << 10;

#[derive(Debug, Default)]
pub(in crate::sites) struct Agenda {
    /// Places and slots. One counts only while it is its object's `due`.
    queue: BinaryHeap<Reverse<(Time, usize)>>,
    /// How many objects wait, and how many have never been sent.
    pub waiting: usize,
    pub(super) unsent: usize,
    /// The last batch had no room for all that waited.
    pub(super) is_behind: bool,
    /// The bytes that state may add to a backlog of events.
    share: f64,
    /// When what waits must go, if there is room.
    send_by: Option<Time>,
    round: Round,
    has_gone_round: bool,
    has_sent_all: bool,
    chosen: Vec<(Topic, usize)>,
}

impl Outgoing {
    /// Has an object's newest state sent in a later batch.
    #[inline]
    pub(super) fn put_off(&mut self, object: &Object, wrongness: f64, now: Time) {
        let courtesy = LONGEST_COURTESY.div_f64(1.0 + if wrongness >= 0.0 { wrongness } else { AS_WRONG_AS_A_CHANGE });
        let send_by = if self.thin.is_some() && wrongness < TOO_WRONG_TO_WAIT { now + MOTION_BATCH } else { now };
        self.agenda.send_by = Some(self.agenda.send_by.map_or(send_by, |earlier| earlier.min(send_by)));
        let (due, told) = (now + courtesy, self.entry(object));
        // Moving up by a little is not worth another entry.
        if told.due.is_none_or(|earlier| due + courtesy / 4 + LONGEST_COURTESY / 100 < earlier) {
            let is_new = told.due.replace(due).is_none();
            self.agenda.waiting += usize::from(is_new);
            self.agenda.queue.push(Reverse((due, object.slot())));
        }
    }

    /// Fills the batch with the state that there is room for.
    pub fn gather(&mut self, site: Site<'_>, next_batch: Time) {
        let earned = self.stream.refill(site.now) * SHARE_OF_STATE;
        self.go_round(site);
        self.review(site);
        if self.stream.backlog() == 0
            && !self.agenda.is_behind
            && self.agenda.send_by.is_some_and(|it| it >= next_batch)
        {
            return;
        }
        self.agenda.send_by = None;
        let is_owed = self.agenda.is_behind && !self.stream.is_blocked();
        self.agenda.share = if is_owed { self.agenda.share + earned } else { 0.0 };
        let mut left = MOST_PER_BATCH;
        while self.agenda.waiting > 0 && left > 0 {
            let (room, backlog) =
                (self.stream.room(HOPED_WINDOW).max(self.agenda.share as usize), self.stream.backlog());
            let count = self.send_most_wrong(site, room, left);
            self.agenda.share -= self.stream.backlog().saturating_sub(backlog) as f64;
            left = if count == 0 { 0 } else { left - count };
        }
        self.agenda.is_behind = self.agenda.waiting > 0;
        if !self.agenda.is_behind {
            self.agenda.queue.clear();
        }
        if self.agenda.has_gone_round
            && self.agenda.unsent == 0
            && !std::mem::replace(&mut self.agenda.has_sent_all, true)
        {
            items::put_whole_world(self.stream.item(Topic::default()));
        }
    }

    /// Sends up to `most` objects in about `room` bytes, those of a topic together, and returns how many.
    fn send_most_wrong(&mut self, site: Site<'_>, mut room: usize, most: usize) -> usize {
        let mut chosen = std::mem::take(&mut self.agenda.chosen);
        while room > 0
            && chosen.len() < most
            && let Some(Reverse((due, slot))) = self.agenda.queue.pop()
        {
            let Some(object) = site.world.object_at(slot) else { continue };
            let Some(told) = self.told(object).filter(|told| told.due == Some(due)) else { continue };
            let whole = || OBJECT_BYTES + object.given_values().map(|(_, value)| value.len()).sum::<usize>();
            room = room.saturating_sub(if told.needs_whole { whole() } else { MOTION_BYTES });
            chosen.push((self.topic(object), slot));
        }
        chosen.sort_unstable();
        chosen.dedup();
        for (topic, object) in chosen.iter().filter_map(|&(topic, slot)| Some((topic, site.world.object_at(slot)?))) {
            self.stream.divide(topic);
            let is_ours = site.delegate.site().contains(&object.node_of(super::SPATIAL));
            // Its parent, or the filter, may have changed since.
            if !self.shows(site, object) {
                self.withdraw(object, Removal::OutOfRange, &[]);
            } else if self.entry(object).needs_whole || !is_ours || object.entity_state().is_none() {
                self.send_whole(site, object, &[]);
            } else {
                self.send_motion(site, object);
            }
        }
        let count = chosen.len();
        chosen.clear();
        self.agenda.chosen = chosen;
        count
    }

    /// Looks again at thinned entities whose sources have said nothing since.
    fn review(&mut self, site: Site<'_>) {
        let Some(thresholds) = self.thin else { return };
        for _ in 0..MOST_PER_BATCH / 1024 {
            for object in self.reviews.take_due(site.now).into_iter().filter_map(|slot| site.world.object_at(slot)) {
                if self.told(object).is_none() || !self.is_thinnable(site, object) {
                    continue;
                }
                let thinner = &mut self.entry(object).thinner;
                let (need, next) =
                    (thinner.review(&thresholds, object.pdus(), object.valid_at(), site.now), thinner.review_at());
                match need {
                    Need::Motion(error) => self.put_off(object, error, site.now),
                    _ => self.reviews.set(object.slot(), next),
                }
            }
        }
    }

    /// Judges some objects that may not have changed. The first round is the far site's snapshot, and later ones follow
    /// changes of parent, host, filter and membership.
    fn go_round(&mut self, site: Site<'_>) {
        let least = if self.agenda.has_gone_round { 0 } else { MOST_PER_BATCH };
        let slots = self.agenda.round.next(site.world, least, site.now);
        self.agenda.has_gone_round |= slots.end >= site.world.slots();
        for object in site.world.objects_in(slots) {
            let (is_told, is_ours) = (self.told(object).is_some(), site.delegate.has_part_in(object));
            if !is_told && !is_ours {
                continue;
            }
            match (is_told, self.shows(site, object)) {
                (true, false) => self.withdraw(object, Removal::OutOfRange, &[]),
                (true, true) if !is_ours => {
                    self.send_whole(site, object, &[]);
                    self.forget(object.slot());
                }
                (false, true) => self.put_off(object, AS_WRONG_AS_A_CHANGE, site.now),
                _ => {}
            }
        }
    }
}
