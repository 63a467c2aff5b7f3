//! A `thin` table: how wrong a receiver's dead reckoning may become.

use serde::Deserialize;
use simfed_federation::motion::Thresholds;

/// A bound that is above zero and finite.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "f64")]
struct Bound(f64);

impl TryFrom<f64> for Bound {
    type Error = String;

    fn try_from(bound: f64) -> Result<Self, String> {
        match bound.is_finite() && bound > 0.0 {
            true => Ok(Self(bound)),
            false => Err(format!("a bound of `thin` must be above 0, and this one is {bound}")),
        }
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { position_m = 1.0, orientation_deg = 3.0 }, or {}")]
pub(super) struct Table {
    position_m: Option<Bound>,
    orientation_deg: Option<Bound>,
    articulation_deg: Option<Bound>,
    articulation_m: Option<Bound>,
}

impl From<Table> for Thresholds {
    fn from(table: Table) -> Self {
        let (usual, or) = (Self::default(), |bound: Option<Bound>, usual| bound.map_or(usual, |bound| bound.0));
        Self {
            position_m: or(table.position_m, usual.position_m),
            orientation_deg: or(table.orientation_deg, usual.orientation_deg),
            articulation_deg: or(table.articulation_deg, usual.articulation_deg),
            articulation_m: or(table.articulation_m, usual.articulation_m),
            ..usual
        }
    }
}
