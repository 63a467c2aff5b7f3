//! Faults, grouped by sender and rule.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use foldhash::HashMap;
use serde::Serialize;
use simfed_federation::time::Time;
use simfed_pdus::dis::EntityId;
use utoipa::ToSchema;

use super::{Place, Rule, Severity};

/// The most findings that are kept. Faults beyond them are still counted by rule.
pub const MOST_FINDINGS: usize = 10_000;
/// When the table is full, findings that have not recurred for this long make room.
const STALE_AFTER: Duration = Duration::from_secs(600);
/// The most new findings that wait to be logged.
const MOST_NEWS: usize = 4;

/// Every breach of one rule by one sender. The details are those of the first.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Finding {
    #[schema(value_type = String)]
    pub rule: Rule,
    #[schema(value_type = String)]
    pub severity: Severity,
    pub bridge: String,
    #[schema(value_type = String)]
    pub sender: SocketAddr,
    pub count: u64,
    pub frame: u64,
    #[serde(rename = "first_at")]
    #[schema(value_type = String, format = DateTime)]
    pub first: Time,
    #[serde(rename = "last_at")]
    #[schema(value_type = String, format = DateTime)]
    pub last: Time,
    #[schema(value_type = Option<String>)]
    pub entity: Option<EntityId>,
    pub seen: String,
    pub expected: String,
    /// What was seen, what was expected, and what to do about it.
    pub message: String,
}

/// All that is wrong.
#[derive(Clone, Debug, PartialEq, Serialize, ToSchema)]
pub struct Findings {
    /// Errors first, and then in the order in which they first occurred.
    pub findings: Vec<Finding>,
    /// Faults that are in no finding, because there were too many findings.
    pub unlisted: u64,
}

/// One breach, in words. It is put into words only if it is the first of its finding.
pub(super) struct Words {
    pub entity: Option<EntityId>,
    /// What the finding is about, such as `Entity 1:2:3 "T-72"`.
    pub about: String,
    pub seen: String,
    pub expected: String,
    pub advice: &'static str,
}

impl Finding {
    pub(super) fn new(rule: Rule, place: Place<'_>, words: Words) -> Self {
        let Words { entity, about, seen, expected, advice } = words;
        Self {
            rule,
            severity: rule.severity(),
            bridge: place.settings.name.clone(),
            sender: place.address(),
            count: 0,
            frame: place.frame,
            first: place.time,
            last: place.time,
            entity,
            message: format!("{about}: {seen}; expected {expected}. {advice}"),
            seen,
            expected,
        }
    }
}

/// The bridge, the sender and the rule.
pub(super) type Key = (usize, SocketAddr, Rule);

/// A copy shares its findings with the original, and so is quick to make.
#[derive(Clone, Debug, Default)]
pub(super) struct Table {
    pub table: HashMap<Key, Arc<Finding>>,
    totals: [u64; Rule::ALL.len()],
    unlisted: u64,
    pub news: Vec<Finding>,
}

impl Table {
    #[cold]
    pub fn report(&mut self, rule: Rule, place: Place<'_>, count: u64, words: impl FnOnce() -> Words) {
        self.add(place.key(rule), count, place.time, || Finding::new(rule, place, words()));
    }

    pub fn add(&mut self, key: Key, count: u64, time: Time, first: impl FnOnce() -> Finding) {
        self.totals[key.2 as usize] += count;
        if let Some(finding) = self.table.get_mut(&key).map(Arc::make_mut) {
            finding.count += count;
            finding.last = time.max(finding.last);
        } else if self.table.len() < MOST_FINDINGS {
            let finding = Finding { count, ..first() };
            if self.news.len() < MOST_NEWS {
                self.news.push(finding.clone());
            }
            self.table.insert(key, finding.into());
        } else {
            self.unlisted += count;
        }
    }

    pub fn total(&self, rule: Rule) -> u64 {
        self.totals[rule as usize]
    }

    pub fn make_room(&mut self, now: Time) {
        if self.table.len() >= MOST_FINDINGS {
            self.table.retain(|_, finding| now.since(finding.last) < STALE_AFTER);
        }
    }

    pub fn into_findings(self) -> Findings {
        let mut findings: Vec<_> = self.table.into_values().map(Arc::unwrap_or_clone).collect();
        findings.sort_by(|a, b| {
            let order = |f: &Finding| (f.severity, f.frame, f.sender, f.rule);
            order(a).cmp(&order(b)).then_with(|| a.bridge.cmp(&b.bridge))
        });
        Findings { findings, unlisted: self.unlisted }
    }
}
