//! The members of a timeline in the orders that settling needs, so that a call looks at only a few of them.

use std::collections::{BTreeMap, BTreeSet};

use super::member::Member;
use crate::hla::messages::FederateHandle;

pub const UNBOUNDED: u64 = u64::MAX;

type Order = BTreeSet<(u64, FederateHandle)>;

/// A member is either filed, and then must not change, or open.
#[derive(Clone, Debug, Default)]
pub struct Agenda {
    open: BTreeSet<FederateHandle>,
    /// Regulators, by the least timestamp that each can send unprompted.
    stamps: Order,
    /// Regulators that a message may wake, by lookahead.
    sleepers: Order,
    /// Members that wait, by the GALT that lets each get something.
    waiters: Order,
}

/// The least timestamp that any federate can still send, whose it is, and the least of everyone else.
pub struct Horizon {
    first: (u64, Option<FederateHandle>),
    second: u64,
}

impl Horizon {
    pub fn galt(&self, federate: FederateHandle) -> u64 {
        if self.first.1 == Some(federate) { self.second } else { self.first.0 }
    }
}

fn unprompted_stamp<M>(member: &Member<M>) -> Option<u64> {
    member.lookahead.map(|_| member.least_stamp_at(member.stop(UNBOUNDED)))
}

impl Agenda {
    fn places<M>(&mut self, member: &Member<M>) -> impl Iterator<Item = (&mut Order, u64)> {
        let lookahead = member.lookahead.filter(|_| member.stop(0) != member.stop(UNBOUNDED));
        let keys = [unprompted_stamp(member), lookahead, member.awaited_galt()];
        let orders = [&mut self.stamps, &mut self.sleepers, &mut self.waiters];
        orders.into_iter().zip(keys).filter_map(|(order, key)| Some((order, key?)))
    }

    /// Call this before a member changes.
    pub fn open<M>(&mut self, federate: FederateHandle, member: &Member<M>) {
        if self.open.insert(federate) {
            self.places(member).for_each(|(order, key)| _ = order.remove(&(key, federate)));
        }
    }

    pub fn file<M>(&mut self, federate: FederateHandle, member: &Member<M>) {
        self.open.remove(&federate);
        self.places(member).for_each(|(order, key)| _ = order.insert((key, federate)));
    }

    pub fn remove<M>(&mut self, federate: FederateHandle, member: &Member<M>) {
        self.open(federate, member);
        self.open.remove(&federate);
    }

    /// A federate that waits for its next message can be woken by one that has yet to be sent, and then answer it.
    /// No answer is earlier than its cause, so the earliest message of all is the only cause to consider.
    pub fn horizon<M>(&self, members: &BTreeMap<FederateHandle, Member<M>>) -> Horizon {
        let open = self.open.iter().filter_map(|&it| Some((unprompted_stamp(&members[&it])?, it)));
        let (mut first, mut second) = ((UNBOUNDED, None), UNBOUNDED);
        for (least, federate) in self.stamps.iter().copied().take(2).chain(open.clone()) {
            second = second.min(least.max(first.0));
            if least < first.0 {
                first = (least, Some(federate));
            }
        }
        let answer = |federate| {
            let member: &Member<M> = &members[&federate];
            if first.1 == Some(federate) { UNBOUNDED } else { member.least_stamp_at(member.stop(first.0)) }
        };
        second = open.map(|(_, federate)| answer(federate)).fold(second, u64::min);
        for &(lookahead, federate) in &self.sleepers {
            if members[&federate].time_type.sum(first.0, lookahead) >= second {
                break;
            }
            second = second.min(answer(federate));
        }
        Horizon { first, second }
    }

    /// The members that may be able to proceed, in order.
    pub fn due(&self, horizon: &Horizon) -> Vec<FederateHandle> {
        let released = self.waiters.iter().take_while(|(galt, _)| *galt <= horizon.first.0).map(|(_, it)| *it);
        let mut due: Vec<_> = self.open.iter().copied().chain(released).chain(horizon.first.1).collect();
        due.sort_unstable();
        due.dedup();
        due
    }
}
