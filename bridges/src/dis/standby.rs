//! Of the gateways of one federation on one DIS network, one works and the others stand by.
//!
//! A bridge that stands by holds what it hears, and what it would send, until the working gateway has shown that it was
//! alive to deal with it. So what is left when that gateway dies is what it missed, and the successor passes that on.

mod duty;
mod held;

use std::net::SocketAddr;
use std::time::Duration;

use foldhash::HashSet;
use simfed_federation::replication::Replica;
use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, World};
use simfed_pdus::dis::frames;

pub(super) use self::duty::Duty;
pub use self::duty::NetworkNames;
use super::loops::LoopMemory;
use super::senders::SenderId;
use super::settings::Settings;
use super::{Arrival, Bridge, Networks};
use crate::counters::{Counters, DropReason};

/// The working gateway may not yet have read what arrived this shortly before its last word.
const READING_LAG: Duration = Duration::from_millis(250);
/// Well within the loop memory, which is what tells that a datagram has been published.
const CHECK_EVERY: Duration = Duration::from_millis(100);

/// What is kept beside a datagram that was heard while standing by.
#[derive(Clone, Copy, Debug)]
struct Overheard {
    source: SocketAddr,
    /// Another gateway has put it into the federation.
    is_published: bool,
}

impl Networks {
    /// Makes each bridge share its network, named as in `names`, with the federation's other gateways.
    /// Until the first [review](Self::review_duties) gives them their duties they stand by. Calling this again leaves
    /// alone those whose names are the same.
    pub fn federate(&mut self, world: &mut World, replica: &mut Replica, names: &[NetworkNames]) {
        for (bridge, names) in self.bridges.iter_mut().zip(names) {
            if bridge.duty.as_ref().is_none_or(|duty| duty.names != *names) {
                bridge.duty = Some(Box::new(Duty::new(names, world.federate_id(bridge.member))));
                bridge.subscribe(world);
            }
        }
        self.offer_roles(replica);
    }

    /// Hands every network to another gateway, if there is one.
    pub fn give_up_duties(&mut self, replica: &mut Replica) {
        self.bridges.iter_mut().flat_map(|bridge| &mut bridge.duty).for_each(|duty| duty.give_up());
        self.offer_roles(replica);
    }

    /// Says of each bridge whether its interface is connected. One that is not leaves its network to another gateway
    /// meanwhile. Call it a few times a second, since the others' offers change too.
    pub fn set_connected(&mut self, connected: impl IntoIterator<Item = bool>, replica: &mut Replica) {
        let mut has_changed = false;
        for (bridge, is_connected) in self.bridges.iter_mut().zip(connected) {
            has_changed |= bridge.duty.as_mut().is_some_and(|duty| duty.set_connected(is_connected, replica));
        }
        if has_changed {
            self.offer_roles(replica);
        }
    }

    fn offer_roles(&self, replica: &mut Replica) {
        replica.set_roles(self.bridges.iter().flat_map(|bridge| &bridge.duty).flat_map(|duty| duty.roles()).collect());
    }

    /// Says that the changes for the next [`Self::deliver`] came from another node.
    pub fn expect_from(&mut self, node: NodeId) {
        self.remote_source = Some(SenderId::of_node(node));
    }

    /// Works out which bridges stand by. After the turn, [`Self::catch_up`] is due.
    pub fn review_duties(&mut self, replica: &Replica, now: Time) {
        for bridge in &mut self.bridges {
            bridge.review_duty(replica, &self.loops, now);
        }
    }

    /// Takes one datagram that the gateway before this one missed, and says whether there was any.
    pub fn catch_up(&mut self, world: &mut World) -> bool {
        let is_behind = |duty: &Duty| duty.hearing.is_working() && !duty.heard.is_empty();
        let Some(index) = self.bridges.iter().position(|it| it.duty.as_deref().is_some_and(is_behind)) else {
            return false;
        };
        let Bridge { duty: Some(duty), counters, settings, .. } = &mut self.bridges[index] else { return false };
        let Some((time, overheard, payload)) = duty.heard.pop_through(Time::NEVER) else { return false };
        let (source, payload) = (overheard.source, payload.to_vec());
        if overheard.is_published || duty.is_twin_source(source) || is_published(&self.loops, settings, &payload, time)
        {
            count_overheard(counters, &payload);
        } else {
            self.receive_addressed(world, index, Arrival { source, time, frame: None, payload: &payload });
        }
        true
    }
}

impl Bridge {
    /// What the federation calls its networks, if there is a federation.
    pub fn network_names(&self) -> Option<&NetworkNames> {
        self.duty.as_ref().map(|duty| &duty.names)
    }

    /// Whether another gateway does some or all of this bridge's work.
    pub fn stands_by(&self) -> bool {
        self.duty.as_ref().is_some_and(|duty| !duty.hearing.is_working() || !duty.sending.is_working())
    }

    /// Takes a datagram that is another gateway's business, and says whether this was one.
    #[inline]
    pub(super) fn sets_aside(&mut self, arrival: Arrival<'_>) -> bool {
        let Some(duty) = &mut self.duty else { return false };
        if duty.hearing.is_working() {
            let is_echo = duty.is_twin_source(arrival.source);
            if is_echo {
                self.counters.count_dropped_pdus(DropReason::Echo, arrival.payload);
            }
            return is_echo;
        }
        duty.heard.push(arrival.time, Overheard { source: arrival.source, is_published: false }, arrival.payload);
        while let Some(payload) = duty.heard.pop_excess() {
            count_overheard(&mut self.counters, payload);
        }
        true
    }

    fn review_duty(&mut self, replica: &Replica, loops: &LoopMemory, now: Time) {
        let Self { duty: Some(duty), counters, settings, outbox, outlet, .. } = self else { return };
        let was_sending = duty.sending.is_working();
        duty.review(replica, now);

        while let Some((.., payload)) = duty.heard.pop_through(duty.hearing.covered_until() - READING_LAG) {
            count_overheard(counters, payload);
        }
        if now >= duty.checked_at + CHECK_EVERY {
            duty.checked_at = now;
            duty.heard.for_each(|time, overheard, payload| {
                overheard.is_published = overheard.is_published || is_published(loops, settings, payload, time);
            });
        }
        while let Some((.., pdus)) = duty.unsent.pop_through(duty.sending.covered_until()) {
            counters.count_dropped_pdus(DropReason::Standby, pdus);
        }
        if was_sending || !duty.sending.is_working() {
            return;
        }

        // The last gateway may have sent more after its last word to the federation.
        let key = |pdu: simfed_pdus::dis::PduView<'_>| loops.key(pdu, pdu.exercise());
        let (mut sent, mut heard) = (HashSet::default(), std::mem::take(&mut duty.heard));
        heard.for_each(|_, overheard, payload| {
            if duty.is_twin_source(overheard.source) {
                sent.extend(frames(payload).flatten().map(key));
            }
        });
        duty.heard = heard;
        if duty.unsent.has_lost_after(duty.sending.covered_until()) {
            outlet.restate_all(now);
        }
        while let Some((.., pdus)) = duty.unsent.pop_through(Time::NEVER) {
            if frames(pdus).flatten().any(|pdu| sent.contains(&key(pdu))) {
                counters.count_dropped_pdus(DropReason::Standby, pdus);
            } else if outbox.push(pdus).is_err() {
                counters.count_dropped_pdus(DropReason::QueueFull, pdus);
            }
        }
    }
}

fn is_published(loops: &LoopMemory, settings: &Settings, datagram: &[u8], arrival: Time) -> bool {
    frames(datagram).flatten().any(|pdu| {
        settings.exercise_in(pdu.exercise()).is_some_and(|exercise| loops.is_from_federation(pdu, exercise, arrival))
    })
}

fn count_overheard(counters: &mut Counters, datagram: &[u8]) {
    counters.received.count_datagram(datagram.len());
    for pdu in frames(datagram).flatten() {
        counters.received.count_pdu(pdu.pdu_type());
        counters.count_drops(DropReason::Standby, 1);
    }
}
