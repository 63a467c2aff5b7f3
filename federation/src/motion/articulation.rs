//! Articulated parts. A value and its rate travel in separate records, and a value without a rate is held.

use simfed_pdus::dis::{ArticulatedPart, EntityStateView, VariableParameter, patch};

use crate::geodesy::wrap_angle;

/// One degree of freedom of a part, with its rate.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Articulation {
    /// The part's class plus the value's metric, such as 4096 + 11 for the primary turret's azimuth.
    pub parameter: u32,
    pub value: f32,
    /// Per second; zero if none was sent.
    pub rate: f32,
}

pub(super) enum Unit {
    Fraction,
    Metres,
    Radians,
    Unknown,
}

impl Articulation {
    /// The part `seconds` later. A moving angle wraps to ±π, and a moving position stops at 0 or 1.
    pub fn after(self, seconds: f64) -> Self {
        if self.rate == 0.0 || seconds == 0.0 {
            return self;
        }
        let start = f64::from(self.value);
        let value = start + f64::from(self.rate) * seconds;
        let value = match self.unit() {
            Unit::Radians => wrap_angle(value),
            // Some senders use a scale of their own.
            Unit::Fraction if (0.0..=1.0).contains(&start) => value.clamp(0.0, 1.0),
            _ => value,
        };
        Self { value: value as f32, ..self }
    }

    /// Whether a record of this type holds a rate. Of the metrics 1 to 16, each even one is the rate of the one before.
    #[inline]
    pub fn is_rate(parameter: u32) -> bool {
        matches!(parameter % 32, 2..=16) && parameter.is_multiple_of(2)
    }

    pub(super) fn distance_to(self, other: Self) -> f64 {
        let difference = f64::from(other.value) - f64::from(self.value);
        if matches!(self.unit(), Unit::Radians) { wrap_angle(difference) } else { difference }.abs()
    }

    pub(super) fn unit(self) -> Unit {
        match self.parameter % 32 {
            1 => Unit::Fraction,
            3 | 5 | 7 | 9 => Unit::Metres,
            11 | 13 | 15 => Unit::Radians,
            _ => Unit::Unknown,
        }
    }

    /// What a record says, unless it is a rate, which belongs to the record whose metric is one lower.
    fn of(part: ArticulatedPart, entity: EntityStateView<'_>) -> Option<Self> {
        if Self::is_rate(part.parameter_type) {
            return None;
        }
        let rate = parts(entity)
            .filter(|rate| Self::is_rate(rate.parameter_type) && rate.parameter_type - 1 == part.parameter_type)
            .min_by_key(|rate| rate.attached_to != part.attached_to)
            .map_or(0.0, |rate| rate.value);
        Some(Self { parameter: part.parameter_type, value: part.value, rate })
    }
}

/// An entity's articulated parts, each value joined with its rate.
pub fn articulations(entity: EntityStateView<'_>) -> impl Iterator<Item = Articulation> + Clone {
    parts(entity).filter_map(move |part| Articulation::of(part, entity))
}

pub(super) fn advance(entity_state: &mut [u8], seconds: f64) {
    // The view is taken anew for each record, because writing one ends the borrow.
    for index in 0.. {
        let Some(entity) = EntityStateView::new(entity_state) else { return };
        let Some(record) = entity.parameters().nth(index) else { return };
        if let VariableParameter::ArticulatedPart(part) = record
            && let Some(Articulation { value, .. }) = Articulation::of(part, entity).map(|part| part.after(seconds))
            && value != part.value
        {
            let moved = ArticulatedPart { value, ..part };
            patch::set_parameter(entity_state, index, VariableParameter::ArticulatedPart(moved));
        }
    }
}

fn parts(entity: EntityStateView<'_>) -> impl Iterator<Item = ArticulatedPart> + Clone {
    entity.parameters().filter_map(|record| match record {
        VariableParameter::ArticulatedPart(part) => Some(part),
        _ => None,
    })
}
