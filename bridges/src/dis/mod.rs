//! The DIS bridge.
//!
//! Each network has a [`Bridge`]. They live together in [`Networks`], because loops, senders and findings concern
//! all of a gateway's networks at once.

mod absences;
pub mod check;
mod intake;
mod loops;
mod outlet;
mod prefetch;
mod reconfiguring;
mod senders;
mod settings;
mod standby;
mod transfer;
mod why;

use std::net::SocketAddr;
use std::time::Duration;

use simfed_federation::deadlines::Deadlines;
use simfed_federation::motion::Kinematics;
use simfed_federation::net::Outbox;
use simfed_federation::time::Time;
use simfed_federation::world::{DisKey, Member, Removal, World};

pub use absences::MOST_ABSENCES;
pub use senders::{MOST_SENDERS, Sender};
pub use settings::{Bundling, Settings};
pub use standby::NetworkNames;
pub use why::{Explanation, Fate, Query};

use self::absences::{Absences, Cause};
use self::check::Checker;
use self::loops::LoopMemory;
use self::senders::{SenderId, Senders};
use self::standby::Duty;
use self::transfer::Transfers;
use crate::counters::Counters;

const TIDY_EVERY: Duration = Duration::from_secs(10);

/// A datagram as it arrived on a bridge.
#[derive(Clone, Copy, Debug)]
pub struct Arrival<'a> {
    pub source: SocketAddr,
    pub time: Time,
    /// The number by which findings cite it: its frame in a capture. Live datagrams are counted per bridge.
    pub frame: Option<u64>,
    pub payload: &'a [u8],
}

/// The gateway's end of one DIS network.
#[derive(Debug)]
pub struct Bridge {
    settings: Settings,
    member: Member,
    pub counters: Counters,
    /// Whoever sends these must tell `counters` what became of each.
    pub outbox: Outbox,
    outlet: outlet::State,
    /// Only in a federation.
    duty: Option<Box<Duty>>,
}

impl Bridge {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }
}

/// All the DIS networks of one gateway.
#[derive(Debug)]
pub struct Networks {
    bridges: Vec<Bridge>,
    departures: Vec<reconfiguring::Departure>,
    /// The addresses that the gateway sends from.
    own_sources: Vec<SocketAddr>,
    senders: Senders,
    loops: LoopMemory,
    /// The node that brought the changes of this turn, if they came from the federation.
    remote_source: Option<SenderId>,
    timeouts: Deadlines,
    absences: Absences,
    transfers: Transfers,
    checker: Checker,
    tidy_at: Time,
    datagrams: u32,
    scratch: Vec<u8>,
}

impl Networks {
    /// Joins a bridge to the world for each of `networks`.
    pub fn new(world: &mut World, networks: impl IntoIterator<Item = Settings>, checker: Checker) -> Self {
        let mut all = Self {
            bridges: Vec::new(),
            departures: Vec::new(),
            own_sources: Vec::new(),
            senders: Senders::default(),
            loops: LoopMemory::default(),
            remote_source: None,
            timeouts: Deadlines::default(),
            absences: Absences::default(),
            transfers: Transfers::new(world),
            checker,
            tidy_at: Time::NEVER,
            datagrams: 0,
            scratch: Vec::new(),
        };
        networks.into_iter().for_each(|settings| all.add_bridge(world, settings));
        all
    }

    #[inline]
    pub fn is_own(&self, source: SocketAddr) -> bool {
        // An IPv6 source may or may not come with its scope.
        self.own_sources.iter().any(|own| own.port() == source.port() && own.ip() == source.ip())
    }

    pub fn bridges(&self) -> &[Bridge] {
        &self.bridges
    }

    pub fn bridges_mut(&mut self) -> &mut [Bridge] {
        &mut self.bridges
    }

    pub fn senders(&self) -> impl Iterator<Item = &Sender> {
        self.senders.iter()
    }

    pub fn checker(&self) -> &Checker {
        &self.checker
    }

    pub fn checker_mut(&mut self) -> &mut Checker {
        &mut self.checker
    }

    /// Reads the world's changes, puts them in the outbox of each network that they are for, and says if it did.
    #[inline]
    pub fn deliver(&mut self, world: &mut World, now: Time) -> bool {
        let remote = self.remote_source.take();
        let queued = self
            .bridges
            .iter_mut()
            .fold(false, |queued, bridge| bridge.deliver(world, &mut self.loops, remote, now) | queued);
        self.carry_on_transfers(world, now) | queued
    }

    /// When [`Self::on_time`] next has something to do.
    pub fn next_deadline(&self) -> Time {
        let heartbeats = self.bridges.iter().map(|bridge| bridge.outlet.next_heartbeat());
        let others = [self.timeouts.next(), self.tidy_at, self.transfers.next_deadline(), self.next_departure()];
        heartbeats.chain(others).fold(Time::NEVER, Time::min)
    }

    /// Times out silent entities, and makes the heartbeats that are due.
    pub fn on_time(&mut self, world: &mut World, now: Time) {
        self.go_on_departing(world, now);
        self.retry_transfers(world, now);
        for slot in self.timeouts.take_due(now) {
            self.time_out(world, slot, now);
        }
        for bridge in &mut self.bridges {
            bridge.beat(world, &mut self.loops, now);
        }
        if now >= self.tidy_at {
            self.senders.forget_silent(now);
            self.checker.tidy(now);
            self.transfers.forget_ended(world);
            self.tidy_at = if self.senders.iter().next().is_some() { now + TIDY_EVERY } else { Time::NEVER };
        }
    }

    fn time_out(&mut self, world: &mut World, slot: usize, now: Time) -> Option<()> {
        let object = world.object_at(slot).filter(|object| object.is_simulated())?;
        let index = self.bridges.iter().position(|bridge| world.federate_id(bridge.member) == object.updated_by())?;
        let bridge = &mut self.bridges[index];
        let (id, state) = (object.id(), object.entity_state()?);
        let key = DisKey { exercise: object.exercise(), entity: state.entity_id() };
        // A bridge that has stood down does not know whether the simulator went on.
        let is_listening = bridge.duty.as_ref().is_none_or(|duty| duty.hearing.is_working());
        let sender =
            is_listening.then(|| self.checker.fell_silent(&self.senders, &bridge.settings, object, now)).flatten();
        let cause = Cause::TimedOut { stationary: Kinematics::from(state).is_stationary() };
        self.absences.note(index, key, cause, state, sender, now);
        bridge.counters.timeouts += 1;
        world.withdraw(bridge.member, id, Removal::TimedOut, now).ok()
    }
}
