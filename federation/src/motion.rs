//! Dead reckoning: where an entity is between updates, when its owner must send one, and how to hide the correction.

mod algorithm;
mod articulation;
mod kinematics;
mod reporter;
mod smoother;
mod thinner;

use std::time::Duration;

pub use algorithm::Algorithm;
pub use articulation::{Articulation, articulations};
pub use kinematics::{Kinematics, MOVING_TIMEOUT, STATIONARY_TIMEOUT};
pub use reporter::{Reason, Reporter, Thresholds};
use simfed_pdus::dis::{EntityStateView, Timestamp, patch};
pub use smoother::{Convergence, Pose, Smoother};
pub use thinner::{Need, Thinner};

/// Dead-reckons an Entity State PDU in place, articulated parts included, and leaves its timestamp to the caller.
///
/// Nothing changes if the entity is frozen or the bytes are not an Entity State.
pub fn advance_entity_state(entity_state: &mut [u8], seconds: f64) {
    let Some(kinematics) = EntityStateView::new(entity_state).map(Kinematics::from) else { return };
    if kinematics.frozen {
        return;
    }
    if !kinematics.is_stationary() {
        kinematics.after(seconds).write_to(entity_state);
    }
    articulation::advance(entity_state, seconds);
}

/// The same, and moves the timestamp on by as much, so that it stays on its simulator's clock.
pub fn retime_entity_state(entity_state: &mut [u8], later: Duration) {
    let Some(state) = EntityStateView::new(entity_state).filter(|_| !later.is_zero()) else { return };
    let stamp = state.pdu().timestamp();
    let nanos = stamp.nanos_past_hour() + (later.as_nanos() % u128::from(Timestamp::NANOS_PER_HOUR)) as u64;
    advance_entity_state(entity_state, later.as_secs_f64());
    patch::set_timestamp(entity_state, Timestamp::from_nanos_past_hour(nanos, stamp.is_absolute()));
}
