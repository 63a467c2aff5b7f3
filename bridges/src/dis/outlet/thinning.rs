//! Holding back the Entity States that this network's dead reckoning makes needless.

use simfed_federation::deadlines::Deadlines;
use simfed_federation::motion::{Need, Thinner, Thresholds, retime_entity_state};
use simfed_federation::tables::BySlot;
use simfed_federation::time::Time;
use simfed_federation::world::{Content, DisPdus, Member, Object, ObjectId, Update, World};
use simfed_pdus::dis::{EntityStateView, Timestamp, patch};

use super::Outlet;
use crate::counters::DropReason;
use crate::dis::Settings;

/// A source's heartbeat that comes a little early must still pass, or we would make one of our own just after it.
const HEARTBEAT_SHARE: f64 = 0.9;
/// Receivers ignore a state that is up to this much older than the last.
const REORDERING_NANOS: i64 = 2_000_000_000;

/// What the network's receivers believe.
#[derive(Debug, Default)]
pub(in crate::dis) struct Thinning {
    beliefs: BySlot<Option<Box<Belief>>>,
    pub reviews: Deadlines,
}

#[derive(Debug, Default)]
struct Belief {
    object: ObjectId,
    thinner: Thinner,
    /// That of the last state, if we moved it on from its simulator's.
    retimed_to: Option<Timestamp>,
}

impl Settings {
    fn thresholds(&self) -> Option<Thresholds> {
        let heartbeat = self.heartbeat.mul_f64(HEARTBEAT_SHARE);
        self.thin.map(|thin| Thresholds { heartbeat, stationary_heartbeat: heartbeat, ..thin })
    }
}

impl Thinning {
    fn belief(&mut self, object: &Object) -> &mut Belief {
        let belief = self.beliefs.entry(object.slot(), || None).get_or_insert_default();
        if belief.object != object.id() {
            **belief = Belief { object: object.id(), ..Belief::default() };
        }
        belief
    }

    /// The entity's next state is sent, whatever it is.
    pub(super) fn forget(&mut self, object: &Object) {
        self.beliefs.get_mut(object.slot()).map(Option::take);
        self.reviews.clear(object.slot());
    }

    fn plan_review(&mut self, object: &Object) {
        match self.belief(object).thinner.review_at() {
            Time::NEVER => self.reviews.clear(object.slot()),
            at => self.reviews.set(object.slot(), at),
        }
    }

    /// Gives a copy of the entity's newest state the velocity that its source leaves out.
    pub(super) fn complete(&mut self, object: &Object, pdus: &mut [u8]) {
        self.belief(object).thinner.complete(pdus);
    }

    /// Takes a state that is about to go as the receivers' own, and keeps it from seeming older than the one before.
    pub(super) fn note_sent(&mut self, object: &Object, pdus: &mut [u8], time: Time) {
        let (belief, stamp) = (self.belief(object), EntityStateView::new(pdus).map(|state| state.pdu().timestamp()));
        let is_ahead = |last: &Timestamp| stamp.is_some_and(|it| (1..REORDERING_NANOS).contains(&last.nanos_since(it)));
        belief.retimed_to = belief.retimed_to.filter(is_ahead);
        belief.retimed_to.into_iter().for_each(|last| _ = patch::set_timestamp(pdus, last));
        belief.thinner.sent(pdus, time);
        self.plan_review(object);
    }
}

impl Outlet<'_> {
    /// Whether a state that was true at `time` must go. One that need not is counted.
    pub(super) fn is_needed(&mut self, object: &Object, pdus: &[u8], time: Time) -> bool {
        let Some(thresholds) = self.settings.thresholds() else { return true };
        let is_needed = self.state.thinning.belief(object).thinner.observe(&thresholds, pdus, time) != Need::None;
        if !is_needed {
            self.state.thinning.plan_review(object);
            self.counters.count_dropped_pdus(DropReason::Thinned, pdus);
        }
        is_needed
    }

    /// Passes on a simulator's PDU about an entity, unless it is an Entity State that is not needed.
    pub(super) fn thin(&mut self, object: &Object, update: Update<'_>) {
        let Content::Dis(pdus) = update.content else { return };
        if EntityStateView::new(pdus.bytes).is_none() {
            // An Entity State Update is laid over whatever the receiver has.
            self.state.thinning.forget(object);
            self.send(pdus, object.exercise(), false);
        } else if update.superseded {
            self.counters.count_dropped_pdus(DropReason::Thinned, pdus.bytes);
        } else if self.is_needed(object, pdus.bytes, update.time) {
            let mut made = std::mem::take(&mut self.state.made);
            pdus.bytes.clone_into(&mut made);
            self.state.thinning.complete(object, &mut made);
            self.state.thinning.note_sent(object, &mut made, update.time);
            self.send(DisPdus { bytes: &made, ..pdus }, object.exercise(), made != pdus.bytes);
            self.state.made = made;
        }
    }

    /// Looks again at entities whose sources are silent, since a state that was held back may have become needed.
    pub(super) fn review_thinned(&mut self, world: &World, member: Member) {
        let Some(thresholds) = self.settings.thresholds() else { return };
        for object in self.state.thinning.reviews.take_due(self.now).into_iter().filter_map(|it| world.object_at(it)) {
            let is_from_here = object.is_simulated() && object.updated_by() == world.federate_id(member);
            if !world.is_in_scope(member, object) || is_from_here || self.is_from_a_twin(object) {
                self.state.thinning.forget(object);
                continue;
            }
            let thinner = &mut self.state.thinning.belief(object).thinner;
            match thinner.review(&thresholds, object.pdus(), object.valid_at(), self.now) {
                Need::None => self.state.thinning.plan_review(object),
                _ if object.is_simulated() => self.send_retimed(object),
                _ => self.announce(object, self.now, self.settings.heartbeat),
            }
        }
    }

    /// Sends a simulator's last state as its own dead reckoning has it now.
    fn send_retimed(&mut self, object: &Object) {
        let (mut made, thinning) = (std::mem::take(&mut self.state.made), &mut self.state.thinning);
        object.pdus().clone_into(&mut made);
        thinning.complete(object, &mut made);
        retime_entity_state(&mut made, self.now.since(object.valid_at()));
        thinning.note_sent(object, &mut made, self.now);
        thinning.belief(object).retimed_to = EntityStateView::new(&made).map(|state| state.pdu().timestamp());
        self.send(DisPdus { bytes: &made, datagram: 0, padding: 0 }, object.exercise(), true);
        self.state.made = made;
    }
}
