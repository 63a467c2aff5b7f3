//! Putting what is stored into the world, by the same merging as any other node's records.

use std::collections::VecDeque;
use std::time::Duration;

use simfed_pdus::native;

use super::entry::{Lack, PROTECTED, decode};
use super::keeper::Keeper;
use crate::replication::Replica;
use crate::rights::seal_of;
use crate::schema::{AttributeId, Class, ClassId};
use crate::time::Time;
use crate::world::{Member, NodeId, Object, ObjectId, Origin, Owner, Tenure, World};

/// How often to look whether the other nodes have had their say.
const LOOK_EVERY: Duration = Duration::from_millis(20);
/// A node that does not answer within this is taken to know nothing.
const LONGEST_INQUIRY: Duration = Duration::from_secs(4);
/// How long other sites are waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(5);
/// The most questions that are open at once, over all peers.
const MOST_QUESTIONS: usize = 16_384;
/// How many objects are restored in one turn, while forwarding waits.
const AT_ONCE: usize = 256;
/// A stored record is no node's word, so its values are taken only under a new tenure.
const NO_NODE: NodeId = NodeId(u64::MAX);

/// Who else may know of the stored objects.
#[derive(Debug)]
pub enum Company<'a> {
    /// The node is still meeting the others, so nothing is restored yet.
    Awaited,
    /// It has met its federation, and other sites may yet bring the objects. They are waited for, for a while.
    Expected(Option<&'a mut Replica>),
    /// The world has what the others had to give. Those of this federation are asked about the rest.
    Met(Option<&'a mut Replica>),
}

/// The stored objects that the world may lack. Each goes through the three lists in turn.
#[derive(Debug, Default)]
pub(super) struct Restoring {
    unasked: VecDeque<ObjectId>,
    asked: Vec<ObjectId>,
    asked_until: Time,
    /// Each with the epoch to restore it at.
    missing: VecDeque<(ObjectId, u32)>,
    due: Time,
    began_at: Option<Time>,
}

impl Restoring {
    pub fn of(stored: impl Iterator<Item = ObjectId>) -> Self {
        Self { unasked: stored.collect(), ..Self::default() }
    }

    pub fn is_done(&self) -> bool {
        self.unasked.is_empty() && self.asked.is_empty() && self.missing.is_empty()
    }

    /// Brings back an object that a node has ended with its owner, not knowing it to be persistent.
    pub fn again(&mut self, object: &Object, due: Time) {
        self.due = if self.is_done() { due } else { self.due };
        self.missing.push_back((object.id(), object.tenures().highest_epoch().saturating_add(1)));
    }

    /// Moves objects on towards `missing`, as the peers answer.
    fn inquire(&mut self, world: &World, replica: Option<&mut Replica>, now: Time) {
        // At the first epoch, anyone who turns out to hold the object keeps it.
        let unheld = |id| (id, 0);
        let Some(replica) = replica.filter(|replica| replica.peers().next().is_some()) else {
            return self.missing.extend(self.asked.drain(..).chain(self.unasked.drain(..)).map(unheld));
        };
        let is_settled = |id: &mut ObjectId| now >= self.asked_until || !replica.is_inquiring(*id);
        self.missing.extend(self.asked.extract_if(.., is_settled).map(unheld));
        if self.asked.is_empty() {
            let count = self.unasked.len().min(MOST_QUESTIONS / replica.peers().count());
            self.asked.extend(self.unasked.drain(..count).filter(|&id| world.object(id).is_none()));
            self.asked.iter().for_each(|&id| replica.inquire(id, now));
            self.asked_until = now + LONGEST_INQUIRY;
        }
    }
}

impl Keeper {
    /// When [`Self::restore`] next has something to do.
    pub fn restoring_deadline(&self) -> Time {
        if self.restoring.is_done() { Time::NEVER } else { self.restoring.due }
    }

    /// Restores a few of the objects that no other node holds or knows to be deleted.
    pub fn restore(&mut self, world: &mut World, company: Company<'_>, now: Time) {
        if now < self.restoring_deadline() {
            return;
        }
        self.restoring.due = now + LOOK_EVERY;
        let has_waited = now >= *self.restoring.began_at.get_or_insert(now) + LONGEST_WAIT;
        let mut replica = match company {
            Company::Met(replica) => replica,
            Company::Expected(replica) if has_waited => replica,
            _ => return,
        };
        if replica.as_ref().is_some_and(|replica| replica.is_congested()) {
            return;
        }
        if self.restoring.missing.is_empty() {
            self.restoring.inquire(world, replica.as_deref_mut(), now);
        }
        for _ in 0..AT_ONCE {
            let Some((id, epoch)) = self.restoring.missing.pop_front() else { break };
            let is_lacking = world.object(id).is_none() && !world.deletions.contains(id);
            let Some(entry) = self.entries.get_mut(&id).filter(|_| is_lacking) else { continue };
            let Some(record) = decode(&entry.record) else { continue };
            // The deletion of a protected object is judged once its rules are in force, when it is announced again.
            if record.tag.0 != PROTECTED && replica.as_ref().is_some_and(|it| it.has_heard_of_deletion(id)) {
                world.deletions.note(id, Default::default());
                continue;
            }
            entry.is_inherited = false;
            let tenure = Tenure { epoch, owner: Owner::Nobody { custodian: world.node() } };
            let record = native::Object { tenure, speaker: world.federate_id(self.member), ..record };
            match merge(world, self.member, &record, now) {
                true => self.totals.restored += 1,
                false => self.totals.refused += 1,
            }
        }
        if !self.restoring.missing.is_empty() {
            self.restoring.due = now;
        }
        if self.restoring.is_done() {
            self.deliver(world, now);
            self.loaded_through = self.loaded_through.or(Some(self.hurry(now)));
        }
    }
}

/// Gives an object the values and sets that it lacks. Values travel with a rising tenure, so each gets a higher epoch,
/// under the owner that it has. Says whether the world took them.
pub(super) fn reinstate(world: &mut World, member: Member, record: native::Object<'_>, lack: &Lack, now: Time) -> bool {
    let Some(object) = world.object(record.object) else { return false };
    let (tenures, epoch) = (object.tenures(), object.tenures().highest_epoch().saturating_add(1));
    // A seal goes with the attribute that it signs.
    let is_lacking = |id: &AttributeId| [*id, seal_of(*id)].iter().any(|id| lack.values.binary_search(id).is_ok());
    let classes =
        std::iter::once(&record.class).chain(&record.sets).filter_map(|&id| world.schema().class(ClassId(id)));
    let lacking = classes.flat_map(Class::attributes).map(|it| it.id).filter(is_lacking);
    let owner = |id| match object.owner(id) {
        owner @ Owner::Federate(_) if world.attribute(object, id).is_ok() => owner,
        _ => Owner::Nobody { custodian: world.node() },
    };
    let exceptions =
        lacking.map(|id| (id, Tenure { epoch, owner: owner(id) })).chain(tenures.exceptions().iter().copied());
    let exceptions = exceptions.map(|(attribute, tenure)| (attribute.0, tenure)).collect();
    let record = native::Object { tenure: tenures.rest(), tenures: exceptions, speaker: object.updated_by(), ..record };
    merge(world, member, &record, now)
}

fn merge(world: &mut World, through: Member, record: &native::Object<'_>, now: Time) -> bool {
    // An entity carries on from where it was, and not from where dead reckoning would have taken it since.
    let time = if record.is_entity { now } else { Time::from_nanos(record.time).min(now) };
    world.merge_object(Origin { through, node: NO_NODE, time, now }, record, &|_| true).is_ok()
}
