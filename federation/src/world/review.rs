//! Judging every object again for a federate, in slices where the world's thread has other work that cannot wait.

use std::ops::Range;

use super::World;
use super::member::Member;
use crate::rpr::class::OBJECT_ROOT;
use crate::time::Time;

/// How many slots all sliced reviews together cover between two calls of [`World::on_time`].
const SLICE: usize = 1024;

#[derive(Debug)]
pub(super) struct Reviews {
    slots_left: usize,
    /// When to go on with those that ran out of slots.
    pub deadline: Time,
}

impl Default for Reviews {
    fn default() -> Self {
        Self { slots_left: SLICE, deadline: Time::NEVER }
    }
}

impl World {
    /// After a change of the federate's interest in a large world, lets each [`Self::read`] judge only some of the
    /// objects. The rest follow at the world's [deadlines](Self::next_deadline).
    pub fn review_in_slices(&mut self, member: Member) {
        self.seat_mut(member).progress.is_sliced = true;
    }

    /// Has the federate know no object, without telling it of each.
    pub fn forget_scope(&mut self, member: Member) {
        self.seat_mut(member).progress.scope.clear();
    }

    /// While a review is under way, the first slot that it has yet to reach.
    #[inline]
    pub fn unreviewed(&self, member: Member) -> Option<usize> {
        let progress = &self.seat(member).progress;
        if progress.review { Some(0) } else { progress.resume_at }
    }

    /// Judges every object again for those to whom it can matter that classes have been added.
    pub(super) fn review_all(&mut self) {
        for seat in self.seats.iter_mut().flatten() {
            let interest = &seat.interest;
            let takes_all = interest.everything && interest.filter.is_none() && interest.locale.is_none();
            if !takes_all && interest.classes.iter().any(|it| self.schema.is_a(it.class, OBJECT_ROOT)) {
                seat.progress.resume_at = Some(0);
            }
        }
    }

    /// The slots that this read is to judge, of a federate with [unreviewed](Self::unreviewed) ones.
    #[cold]
    pub(super) fn take_review(&mut self, member: Member) -> Range<usize> {
        let (start, slots) = (self.unreviewed(member).unwrap_or(0), self.slots());
        let seat = self.seats[member.0].as_mut().expect("the member has not resigned");
        let progress = &mut seat.progress;
        let is_whole = (std::mem::take(&mut progress.review) && !progress.is_sliced) || slots <= SLICE;
        progress.resume_at = None;
        if !seat.interest.classes.iter().any(|it| self.schema.is_a(it.class, OBJECT_ROOT)) && progress.scope.is_clear()
        {
            return 0..0;
        }
        let end = if is_whole { slots } else { slots.min(start + self.reviews.slots_left) };
        self.reviews.slots_left = self.reviews.slots_left.saturating_sub(end - start);
        if end < slots {
            (progress.resume_at, self.reviews.deadline) = (Some(end), self.now);
        }
        start..end
    }
}
