//! The metrics of resources.

use simfed_federation::resources::ResourceTotals;

use super::Families;

pub(super) fn add(page: &mut Families, (held_bytes, totals): (usize, ResourceTotals)) {
    page.gauge("resource_bytes", "The size of the resources that this gateway has.", &[], held_bytes);
    for (outcome, value) in [("fetched", totals.fetched), ("failed", totals.failed)] {
        page.counter("resource_fetches", "Fetches from other nodes that have ended.", &[("outcome", outcome)], value);
    }
    page.counter("resource_corrupt_copies", "Copies that had the wrong hash.", &[], totals.corrupt);
    page.counter("resource_bytes_received", "Bytes of resources from other nodes.", &[], totals.bytes_received);
    page.counter("resource_bytes_served", "Bytes of resources sent to other nodes.", &[], totals.bytes_served);
}
