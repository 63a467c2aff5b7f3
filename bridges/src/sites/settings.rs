//! How a gateway links its site, apart from its addresses.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use simfed_federation::filter::Filter;
use simfed_federation::motion::Thresholds;

/// The least budget, in bytes a second. Keeping a link alive takes about a tenth of it.
pub const LEAST_BUDGET: u64 = 2000;

/// The settings of all of a gateway's site links. The default carries everything, unchanged.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// This site's name, for people.
    pub site: String,
    /// What other sites are to send us. They apply it, so that the rest does not cross the link.
    pub accept: Option<Filter>,
    /// What may leave this site.
    pub forward: Option<Filter>,
    /// How wrong the other end may be. Only the position and the orientation are taken from a far gateway's.
    pub thin: Option<Thresholds>,
    /// The most bytes a second on each link, each way.
    pub budget: Option<u64>,
    /// How long changes are gathered before they are sent.
    pub batch: Duration,
    /// A link that is silent for this long is lost, and its entities are stale.
    pub stale_after: Duration,
    /// They are removed when it has been silent for this long.
    pub timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            site: "site".into(),
            accept: None,
            forward: None,
            thin: None,
            budget: None,
            batch: Duration::from_millis(20),
            stale_after: Duration::from_secs(5),
            timeout: Duration::from_secs(15),
        }
    }
}

/// What a gateway asks of those that send to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Terms {
    pub site: String,
    pub accept: Option<Filter>,
    /// Metres and degrees.
    pub thin: Option<(f64, f64)>,
    pub budget: Option<u64>,
    /// It must hear from us several times within this.
    pub stale_after: Option<Duration>,
}

impl Settings {
    pub(super) fn terms(&self) -> Terms {
        let thin = self.thin.map(|it| (it.position_m, it.orientation_deg));
        Terms {
            site: self.site.clone(),
            accept: self.accept.clone(),
            thin,
            budget: self.budget,
            stale_after: Some(self.stale_after),
        }
    }

    /// A link is thinned if either end says so, and to the sender's bounds if both do.
    pub(super) fn thin_towards(&self, far: &Terms) -> Option<Thresholds> {
        let asked = far.thin.filter(|&(metres, degrees)| metres > 0.0 && degrees > 0.0);
        let asked =
            asked.map(|(position_m, orientation_deg)| Thresholds { position_m, orientation_deg, ..Default::default() });
        // Nothing is lost on a link, so it needs no heartbeats.
        let silence = Duration::MAX;
        self.thin.or(asked).map(|it| Thresholds { heartbeat: silence, stationary_heartbeat: silence, ..it })
    }

    pub(super) fn budget_towards(&self, far: &Terms) -> Option<u64> {
        self.budget.into_iter().chain(far.budget).min().map(|budget| budget.max(LEAST_BUDGET))
    }
}
