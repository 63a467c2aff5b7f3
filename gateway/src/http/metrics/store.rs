//! The store's metrics.

use simfed_federation::store::{Progress, Totals};

use super::Families;

pub(super) fn add(page: &mut Families, (totals, progress): &(Totals, Progress)) {
    page.gauge("store_objects", "Objects in the store.", &[], totals.objects);
    page.gauge("store_resources", "Resources in the store.", &[], totals.resources);
    let help = "Resources that stored objects name and that no node has given yet.";
    page.gauge("store_missing_resources", help, &[], totals.missing_resources);
    page.gauge("store_waiting_objects", "Changed objects that wait to be written.", &[], totals.waiting);
    page.gauge("store_failing", "1 while the store cannot be written.", &[], progress.failure.is_some().into());
    page.counter("store_commits", "Commits that reached the disk.", &[], progress.commits);
    page.counter("store_failed_commits", "Commits that failed, and were tried again.", &[], progress.failed_commits);
    page.counter("store_restored", "Objects that the world lacked and was given.", &[], totals.restored);
    page.counter(
        "store_corrected",
        "Times that an object was given newer values from the store.",
        &[],
        totals.corrected,
    );
    page.counter("store_refused", "Times that the world would not take a stored object.", &[], totals.refused);
}
