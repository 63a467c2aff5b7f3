//! The JSON bridge's metrics.

use simfed_bridges::json::JsonCounts;

use super::Families;

pub(super) fn add(page: &mut Families, counts: JsonCounts) {
    page.gauge("websocket_clients", "Federates that are connected to /ws.", &[], counts.clients);
    page.counter("websocket_commands", "Commands from them.", &[], counts.commands);
    page.counter("websocket_refusals", "Commands that failed.", &[], counts.refusals);
    page.counter("websocket_states", "Object states sent to them.", &[], counts.states);
    page.counter("websocket_events", "Events sent to them.", &[], counts.events);
    page.counter("websocket_events_dropped", "Events that did not fit a slow client's queue.", &[], counts.dropped);
}
