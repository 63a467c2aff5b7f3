//! The codelets' metrics.

use simfed_federation::codelets::{CodeletTotals, Standing};

use super::Families;

pub(super) fn add(page: &mut Families, totals: &CodeletTotals) {
    for (standing, count) in Standing::ALL.into_iter().zip(totals.standings) {
        page.gauge("codelets", "Codelets, by how they stand on this gateway.", &[("status", standing.name())], count);
    }
    page.gauge("codelet_memory_bytes", "Memory of the codelets that run here.", &[], totals.memory);
    page.counter("codelet_calls", "Calls of codelets' functions.", &[], totals.calls);
    page.counter("codelet_faults", "Codelets that were stopped for an error or a limit.", &[], totals.faults);
    page.total("codelet_busy_seconds", "Time that the scripts' thread has worked.", &[], totals.seconds);
    for (what, count) in
        [("change", totals.dropped_changes), ("event", totals.dropped_events), ("line", totals.dropped_lines)]
    {
        page.counter("codelet_dropped", "Late changes, and events and lines with no room.", &[("what", what)], count);
    }
}
