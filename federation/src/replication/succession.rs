//! What is left when objects end and nodes die.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use foldhash::HashMap;

use super::Replica;
use super::peer::Standing;
use crate::deadlines::Deadlines;
use crate::motion::Kinematics;
use crate::time::Time;
use crate::world::{Member, NodeId, Object, ObjectId, Owner, Removal, Succession, Tenure, Tenures, World};

const MOST_TOMBSTONES: usize = 262_144;
const MOST_EARLIER_WORDS: usize = 8;
/// Longer than any record is delayed: events are repaired for half of this.
const TOMBSTONE_LIFE: Duration = Duration::from_secs(60);
/// The living node with the highest id takes custody after this, and each lower one waits as long again.
const CLAIM_STEP: Duration = Duration::from_millis(150);
const LONGEST_CLAIM_WAIT: Duration = Duration::from_secs(2);

/// How many slots are mourned, or objects claimed, before other work has its turn.
const SLICE: usize = 128;

/// Keeps a late record from bringing an object back.
#[derive(Clone, Copy, Debug)]
pub(super) struct Tombstone {
    /// Whose word it was, and that word's version.
    pub node: NodeId,
    pub version: u64,
    /// The right to delete under which it was deleted, if it was.
    pub tenure: Option<Tenure>,
    pub cause: Removal,
}

impl Tombstone {
    /// For an object that we no longer hold, and that may well live on or return.
    pub fn unheld(node: NodeId, version: u64) -> Self {
        Self { node, version, tenure: None, cause: Removal::OutOfRange }
    }
}

/// An object that was made persistent behind a partition outlives an owner that it had on the other side.
pub(super) fn can_end(cause: Removal, succession: Succession) -> bool {
    cause != Removal::OwnerLost || succession == Succession::Delete
}

#[derive(Debug, Default)]
pub(super) struct Estate {
    tombstones: HashMap<ObjectId, (Tombstone, Time)>,
    /// The tenures of buried objects that had changed hands and that we let go.
    last_tenures: HashMap<ObjectId, Tenures>,
    /// For objects that several nodes have spoken of, the versions that earlier tombstones had, oldest first.
    earlier_words: HashMap<ObjectId, VecDeque<(NodeId, u64)>>,
    burials: VecDeque<(Time, ObjectId)>,
    /// When to take custody of each object, if no other node has by then.
    claims: BTreeSet<(Time, ObjectId)>,
    /// When each DIS entity whose gateway has died times out, unless another gateway hears it.
    silences: Deadlines,
    /// Dead nodes, each with the slot at which the search for its objects goes on.
    mourned: Vec<(NodeId, usize)>,
    mourned_at: Time,
}

impl Estate {
    #[inline]
    pub fn tombstone(&self, id: ObjectId) -> Option<Tombstone> {
        self.tombstones.get(&id).map(|(tombstone, _)| *tombstone)
    }

    /// The version of a node's last word on a buried object, or 0. Its records up to that are late.
    pub fn last_word(&self, id: ObjectId, node: NodeId) -> u64 {
        let Some(tombstone) = self.tombstone(id) else { return 0 };
        let earlier = self.earlier_words.get(&id).into_iter().flatten().copied();
        let words = earlier.chain([(tombstone.node, tombstone.version)]);
        words.filter(|(of, _)| *of == node).map(|(_, version)| version).max().unwrap_or(0)
    }

    /// The tombstone, if it stands against this right to delete. A DIS entity may return under the same id and tenure.
    pub fn ending(&self, id: ObjectId, right: Tenure, succession: Succession) -> Option<Tombstone> {
        let stands = |ended| right <= ended && !right.owner.is_simulator();
        self.tombstone(id).filter(|it| it.tenure.is_some_and(stands) && can_end(it.cause, succession))
    }

    /// Notes an object that has ended with its owner, so that no earlier owner's record brings it back. The owner's own
    /// does, since it may only have been cut off.
    pub fn bury_with_owner(&mut self, id: ObjectId, right: Tenure, now: Time) {
        if right.epoch > 0 {
            let tenure = Some(Tenure { owner: Owner::UNCLAIMED, ..right });
            self.bury(id, Tombstone { node: NodeId::NONE, version: 0, tenure, cause: Removal::OwnerLost }, now);
        }
    }

    pub fn bury(&mut self, id: ObjectId, mut tombstone: Tombstone, now: Time) {
        while let Some(&(at, oldest)) = self
            .burials
            .front()
            .filter(|(at, _)| self.burials.len() >= MOST_TOMBSTONES || now.since(*at) > TOMBSTONE_LIFE)
        {
            self.burials.pop_front();
            if self.tombstones.get(&oldest).is_some_and(|(_, latest)| *latest == at) {
                self.tombstones.remove(&oldest);
                self.last_tenures.remove(&oldest);
                self.earlier_words.remove(&oldest);
            }
        }
        if let Some(earlier) = self.tombstone(id) {
            if earlier.tenure > tombstone.tenure {
                (tombstone.tenure, tombstone.cause) = (earlier.tenure, earlier.cause);
            }
            tombstone.version = tombstone.version.max(self.last_word(id, tombstone.node));
            if earlier.node != tombstone.node && earlier.version > 0 {
                let words = self.earlier_words.entry(id).or_default();
                words.retain(|(of, _)| *of != tombstone.node);
                words.drain(..words.len().saturating_sub(MOST_EARLIER_WORDS - 1));
                words.push_back((earlier.node, earlier.version));
            }
        }
        self.tombstones.insert(id, (tombstone, now));
        self.burials.push_back((now, id));
    }

    /// Notes an object that lives on in a cell that we do not hear.
    pub fn let_go(&mut self, object: &Object, keeper: NodeId, outdated: u64, now: Time) {
        self.bury(object.id(), Tombstone::unheld(keeper, outdated), now);
        // A DIS entity may end unheard and return, with its first tenures.
        if object.tenures().highest_epoch() > 0 && !object.is_simulated() {
            self.last_tenures.insert(object.id(), object.tenures().clone());
        }
    }

    pub fn last_tenures(&self, id: ObjectId) -> Option<&Tenures> {
        self.last_tenures.get(&id)
    }

    pub fn begin_mourning(&mut self, node: NodeId) {
        self.mourned.retain(|(earlier, _)| *earlier != node);
        self.mourned.push((node, 0));
    }

    /// Deals with a dead node's part in the next slice of the world, and returns the slots of what lives on.
    pub fn mourn_next(
        &mut self,
        world: &mut World,
        through: Member,
        is_alive: &impl Fn(NodeId) -> bool,
        now: Time,
    ) -> Vec<usize> {
        let Some((node, start)) = self.mourned.pop() else { return Vec::new() };
        let end = start + SLICE;
        self.mourned.extend((end < world.slots()).then_some((node, end)));
        self.mourned_at = now;
        world.mourn(through, node, start..end, is_alive, now, |id, right| self.bury_with_owner(id, right, now))
    }

    pub fn next_deadline(&self) -> Time {
        let mourning = if self.mourned.is_empty() { Time::NEVER } else { self.mourned_at };
        self.claims.first().map_or(Time::NEVER, |(at, _)| *at).min(self.silences.next()).min(mourning)
    }
}

fn silent_until(object: &Object) -> Time {
    object.heard_at() + object.entity_state().map(Kinematics::from).unwrap_or_default().timeout()
}

impl Replica {
    /// Deals with all that a dead node had a part in: in a small world at once, and otherwise a slice at each deadline.
    pub(super) fn mourn(&mut self, world: &mut World, node: NodeId, now: Time) {
        self.estate.begin_mourning(node);
        self.go_on_mourning(world, now);
    }

    fn go_on_mourning(&mut self, world: &mut World, now: Time) {
        let is_alive = Self::liveness(self.node, &self.peers, world.voices());
        let slots = self.estate.mourn_next(world, self.member, &is_alive, now);
        drop(is_alive);
        slots.into_iter().for_each(|slot| self.notice_vacancies(world, slot, now));
    }

    /// Arranges for what no living node answers for to be claimed, or to time out.
    pub(super) fn notice_vacancies(&mut self, world: &World, slot: usize, now: Time) {
        let Some(object) = world.object_at(slot) else { return };
        if object.is_simulated() && !Self::liveness(self.node, &self.peers, world.voices())(object.updated_by().node) {
            self.estate.silences.set(slot, silent_until(object));
        }
        if !self.settings.passive && object.tenures().has_vacancy() {
            let rank = self.peers().filter(|peer| peer.node > self.node).count() as u32;
            // The owner may be a node that we have yet to meet.
            let is_meeting = self.peers.values().any(|peer| matches!(peer.standing, Standing::Stranger(_)));
            let turn = (CLAIM_STEP * (rank + 1)).min(LONGEST_CLAIM_WAIT);
            let wait = if self.is_whole(now) && !is_meeting { turn } else { LONGEST_CLAIM_WAIT };
            self.estate.claims.insert((now + wait, object.id()));
        }
    }

    pub(super) fn settle_estate(&mut self, world: &mut World, now: Time) {
        self.go_on_mourning(world, now);
        for _ in 0..SLICE {
            let Some(&(_, id)) = self.estate.claims.first().filter(|(at, _)| *at <= now) else { break };
            self.estate.claims.pop_first();
            world.take_custody(id, now);
        }
        let is_alive = Self::liveness(self.node, &self.peers, world.voices());
        for slot in self.estate.silences.take_due(now) {
            match world
                .object_at(slot)
                .filter(|it| it.is_simulated() && !is_alive(it.updated_by().node))
                .map(silent_until)
            {
                Some(until) if until <= now => world.time_out(self.member, slot, now),
                Some(until) => self.estate.silences.set(slot, until),
                None => {}
            }
        }
    }
}
