//! The RTI's metrics. There are no more federates than sessions, and their names are cut short.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use simfed_bridges::hla::session::Ending;

use super::Families;
use crate::live::HlaSnapshot;

const LONGEST_LABEL: usize = 64;

pub(super) fn add(page: &mut Families, hla: &HlaSnapshot) {
    page.gauge(
        "hla_sessions",
        "Federate Protocol sessions, those that may yet resume included.",
        &[],
        hla.sessions.open,
    );
    page.gauge("hla_federates", "Joined HLA federates.", &[], hla.federates.len());
    page.counter("hla_resumes", "Sessions that went on over a new connection.", &[], hla.sessions.resumes);
    page.counter("hla_lost_reports", "Service reports that the report file did not take.", &[], hla.lost_reports);
    for (reason, count) in Ending::LABELS.into_iter().zip(hla.sessions.endings) {
        page.counter("hla_endings", "Sessions ended and connections refused.", &[("reason", reason)], count);
    }
    for federate in &hla.federates {
        let (execution, name, counts) = (label(&federate.execution), label(&federate.name), federate.counts);
        let labels = [("execution", execution.as_str()), ("federate", &name)];
        page.counter("hla_calls", "Calls in a federate's session.", &labels, counts.calls);
        page.counter("hla_exceptions", "Calls that were answered with an exception.", &labels, counts.exceptions);
        page.counter("hla_updates", "Calls to update attribute values.", &labels, counts.updates);
        page.counter("hla_interactions", "Calls to send an interaction.", &labels, counts.interactions);
        page.counter("hla_callbacks", "Callbacks to a federate.", &labels, counts.callbacks);
        page.counter("hla_early_messages", "Messages that had no room to wait their turn.", &labels, federate.early);
        page.gauge("hla_queued_bytes", "Bytes waiting for a federate to read them.", &labels, counts.queued_bytes);
        page.measure("hla_logical_time", "A federate's logical time.", &labels, federate.logical_time);
    }
}

/// The name itself if it is short and printable. Otherwise its start, and a hash that keeps it apart from others.
fn label(name: &str) -> String {
    if name.len() <= LONGEST_LABEL && !name.contains(char::is_control) {
        return name.into();
    }
    let start = name[..name.floor_char_boundary(LONGEST_LABEL)].replace(char::is_control, "?");
    format!("{start}~{:016x}", BuildHasherDefault::<DefaultHasher>::default().hash_one(name))
}
