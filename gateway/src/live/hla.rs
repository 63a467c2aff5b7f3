//! The station's part in HLA: its federates' sockets and figures.

use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::Duration;

use simfed_bridges::hla::session::{SessionCounts, SessionTotals};

use super::Station;
use crate::hub::Hla;

/// Time for the last callbacks to get through TLS and WebSocket.
const GOODBYE: Duration = Duration::from_millis(50);

#[derive(Clone, Debug)]
pub struct HlaSnapshot {
    pub sessions: SessionTotals,
    pub lost_reports: u64,
    pub federates: Vec<FederateSnapshot>,
}

#[derive(Clone, Debug)]
pub struct FederateSnapshot {
    pub execution: String,
    pub name: String,
    pub counts: SessionCounts,
    pub logical_time: f64,
    pub early: u64,
}

impl HlaSnapshot {
    pub(super) fn of(hla: &Hla) -> Self {
        let federates = hla.rti.federates().filter_map(|federate| {
            Some(FederateSnapshot {
                counts: hla.sessions.counts(federate.session)?,
                execution: federate.execution.into(),
                name: federate.name.into(),
                logical_time: federate.logical_time,
                early: federate.early,
            })
        });
        Self { sessions: hla.sessions.totals(), lost_reports: hla.rti.lost_reports(), federates: federates.collect() }
    }
}

impl Station {
    /// Runs one round of the federates' calls, and says whether there was one.
    pub(super) fn receive_hla(&mut self, cx: &mut Context<'_>) -> bool {
        let is_busy = self.hla.as_mut().is_some_and(|sockets| sockets.receive(cx, &mut self.hub, &self.clock));
        if is_busy {
            self.send(cx);
        }
        is_busy
    }

    pub(super) fn send_hla(&mut self, cx: &mut Context<'_>) {
        if let Some(sockets) = &mut self.hla {
            sockets.send(cx, &mut self.hub, &self.clock);
        }
    }

    /// Tells the federates that the gateway is stopping, and resigns them.
    pub(super) async fn dismiss_federates(&mut self) {
        let Some(hla) = self.hub.hla.as_mut().filter(|hla| hla.sessions.totals().open > 0) else { return };
        hla.sessions.stop();
        self.hub.end_turn(self.clock.now());
        poll_fn(|cx| Poll::Ready(self.send(cx))).await;
        tokio::time::sleep(GOODBYE).await;
    }
}
