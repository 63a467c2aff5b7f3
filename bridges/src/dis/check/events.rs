//! Rules about PDUs other than Entity State.

use std::sync::Arc;
use std::time::Duration;

use simfed_federation::time::Time;
use simfed_federation::world::DisKey;
use simfed_pdus::dis::{Motion, PduType, PduView, Validated};

use super::findings::{Finding, Key, Table};
use super::{Checker, Place, Rule, of_pdu};

/// A stationary DIS 7 entity may keep silent for a minute, so it takes this long to have heard everyone.
const ROLL_CALL: Duration = Duration::from_secs(66);
const FIRST_PRIVATE_TYPE: u8 = 129;
const MOST_AWAITED: usize = 4096;

/// A finding that is withdrawn if its shooter is heard in time.
#[derive(Clone, Debug)]
pub(super) struct Awaited {
    pub key: Key,
    finding: Arc<Finding>,
    pub until: Time,
}

impl Awaited {
    pub fn add_to(&self, findings: &mut Table) {
        findings.add(self.key, self.finding.count, self.finding.last, || Finding::clone(&self.finding));
    }
}

impl Checker {
    /// `stranger` is the entity that the PDU is about, if it has never been heard.
    pub(in crate::dis) fn other_pdu(&mut self, place: Place<'_>, pdu: PduView<'_>, stranger: Option<DisKey>) {
        if pdu.pdu_type().name().is_none() && pdu.pdu_type().0 < FIRST_PRIVATE_TYPE {
            self.findings.report(Rule::UnknownPduType, place, 1, || {
                let advice = "Receivers ignore it. Some libraries leave the header's type at 0 unless it is set.";
                let seen = format!("its type is {}", pdu.pdu_type().0);
                of_pdu(pdu, seen, "1 to 72, or 129 and up for a private type", advice)
            });
        }
        match pdu.validate() {
            Ok(validated) => self.body(place, pdu, validated),
            Err(error) => self.findings.report(Rule::BadLength, place, 1, || {
                let advice = "Make the counts and lengths inside the PDU agree with the length in its header.";
                of_pdu(pdu, error.to_string(), "contents that fit the PDU's length", advice)
            }),
        }
        if let Some(shooter) = stranger.filter(|_| matches!(pdu.pdu_type(), PduType::FIRE | PduType::DETONATION)) {
            self.unknown_shooter(place, pdu, shooter);
        }
    }

    fn body(&mut self, place: Place<'_>, pdu: PduView<'_>, validated: Validated) {
        if validated.datum_length_counts_header {
            self.findings.report(Rule::DatumLength, place, 1, || {
                let id = pdu.decode().ok().and_then(|pdu| Some(pdu.body.variable_datums().first()?.id.0)).unwrap_or(0);
                let seen = format!("the length of variable datum {id} counts the datum's id and length");
                let advice = "Receivers that follow the standard misread this datum and all after it.";
                of_pdu(pdu, seen, "the length of the value alone, in bits", advice)
            });
        }
        let Some(Motion { location, velocity, orientation }) = validated.motion else { return };
        let vectors = [
            ("location", location),
            ("velocity", velocity.map(f64::from)),
            ("orientation", orientation.map(f64::from)),
        ];
        let describe = |seen, expected, advice| of_pdu(pdu, seen, expected, advice);
        // An event may leave its location zero, and give it relative to its target.
        let is_given = location != [0.0; 3] || pdu.pdu_type() == PduType::ENTITY_STATE_UPDATE;
        if self.numbers(place, &vectors, describe) && is_given {
            self.position(place, location.into(), describe);
        }
    }

    fn unknown_shooter(&mut self, place: Place<'_>, pdu: PduView<'_>, shooter: DisKey) {
        let words = || {
            let advice = "Send an Entity State for the shooter, or give the id 0:0:0 for no entity.";
            of_pdu(pdu, "no Entity State has been heard for the shooter".into(), "one before it shoots", advice)
        };
        let until = self.beginnings[place.bridge()].map_or(place.time, |first| first.time + ROLL_CALL);
        if place.time >= until || self.awaited.len() >= MOST_AWAITED {
            return self.findings.report(Rule::UnknownShooter, place, 1, words);
        }
        let key = place.key(Rule::UnknownShooter);
        let first = || Awaited { key, finding: Finding::new(Rule::UnknownShooter, place, words()).into(), until };
        let finding = Arc::make_mut(&mut self.awaited.entry(shooter).or_insert_with(first).finding);
        finding.count += 1;
        finding.last = place.time;
    }
}
