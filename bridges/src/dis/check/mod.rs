//! The checker: what is wrong with an exercise, in words that a vendor can act on.
//!
//! It watches PDUs on their way into the world, so a capture and a running gateway give the same findings. It never
//! stops a PDU.

mod entities;
mod events;
mod findings;
mod rules;
mod stream;
mod tracks;

use std::collections::BTreeMap;
use std::net::SocketAddr;

use foldhash::HashSet;
use simfed_federation::tables::BySlot;
use simfed_federation::time::Time;
use simfed_federation::world::DisKey;
use simfed_pdus::dis::{EntityStateView, EntityType, PduView};
use simfed_pdus::names::Names;

pub use findings::{Finding, Findings, MOST_FINDINGS};
pub use rules::{Rule, Severity};
pub(super) use tracks::Step;

use self::findings::{Key, Table, Words};
use super::Settings;
use super::reconfiguring::{renumber_keys, renumbered};
use super::senders::{SenderId, Senders};

/// Where and when a PDU was heard.
#[derive(Clone, Copy)]
pub(super) struct Place<'a> {
    pub settings: &'a Settings,
    pub senders: &'a Senders,
    pub sender: SenderId,
    pub frame: u64,
    pub time: Time,
}

impl Place<'_> {
    fn address(&self) -> SocketAddr {
        self.senders[self.sender].address
    }

    #[inline]
    fn bridge(&self) -> usize {
        self.senders[self.sender].bridge
    }

    fn key(&self, rule: Rule) -> Key {
        (self.bridge(), self.address(), rule)
    }
}

/// The findings so far, and what must be remembered to make more.
#[derive(Debug, Default)]
pub struct Checker {
    names: Names,
    /// Types that have been found in `names`, where a look-up is slow.
    listed_types: HashSet<EntityType>,
    findings: Table,
    tracks: BySlot<tracks::Track>,
    /// By bridge.
    beginnings: Vec<Option<stream::Beginning>>,
    /// Shooters whose first heartbeat may be yet to come, because we have only just begun to listen.
    awaited: BTreeMap<DisKey, events::Awaited>,
}

impl Checker {
    /// A checker that knows the entity types in `names`.
    pub fn new(names: Names) -> Self {
        Self { names, ..Self::default() }
    }

    pub fn findings(&self) -> Findings {
        self.findings_later()()
    }

    /// The findings as they are now, with the copying and sorting left to whichever thread calls for them.
    pub fn findings_later(&self) -> impl FnOnce() -> Findings + Send + use<> {
        let (mut all, awaited) = (self.findings.clone(), self.awaited.values().cloned().collect::<Vec<_>>());
        move || {
            awaited.iter().for_each(|awaited| awaited.add_to(&mut all));
            all.into_findings()
        }
    }

    /// For each rule, how many senders have broken it, and how often.
    pub fn totals(&self) -> [(Rule, usize, u64); Rule::ALL.len()] {
        let mut totals = Rule::ALL.map(|rule| (rule, 0, self.findings.total(rule)));
        self.findings.table.keys().for_each(|&(.., rule)| totals[rule as usize].1 += 1);
        totals
    }

    /// A few of the findings that are new since the last call. Logging these limits the rate by sender and rule.
    pub fn take_news(&mut self) -> Vec<Finding> {
        std::mem::take(&mut self.findings.news)
    }

    pub(super) fn forget_bridge(&mut self, removed: usize) {
        let renumber = |(bridge, sender, rule): Key| Some((renumbered(bridge, removed)?, sender, rule));
        renumber_keys(&mut self.findings.table, renumber);
        self.awaited.retain(|_, awaited| renumber(awaited.key).map(|key| awaited.key = key).is_some());
        if removed < self.beginnings.len() {
            self.beginnings.remove(removed);
        }
    }

    pub(super) fn tidy(&mut self, now: Time) {
        self.findings.make_room(now);
        for (_, awaited) in self.awaited.extract_if(.., |_, awaited| awaited.until <= now) {
            awaited.add_to(&mut self.findings);
        }
    }
}

/// Words about an entity. Its marking comes from the network, so it is quoted and escaped.
fn of_entity(state: EntityStateView<'_>, seen: String, expected: impl Into<String>, advice: &'static str) -> Words {
    let about = format!("Entity {} {:?}", state.entity_id(), state.marking().text());
    Words { entity: Some(state.entity_id()), about, seen, expected: expected.into(), advice }
}

fn of_pdu(pdu: PduView<'_>, seen: String, expected: impl Into<String>, advice: &'static str) -> Words {
    let about = match pdu.subject() {
        Some(entity) => format!("{} PDU of entity {entity}", pdu.pdu_type()),
        None => format!("{} PDU", pdu.pdu_type()),
    };
    Words { entity: pdu.subject(), about, seen, expected: expected.into(), advice }
}
