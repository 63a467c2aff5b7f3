//! The site links' metrics.

use simfed_bridges::sites::{Dropped, State, Status};

use super::Families;
use crate::live::SitesSnapshot;

pub(super) fn add(page: &mut Families, sites: &SitesSnapshot) {
    page.gauge("sites_active", "1 while this gateway speaks for its site.", &[], sites.is_active.into());
    for (reason, value) in [("stray", sites.strays), ("queue_full", sites.overflows)] {
        page.counter("sites_messages_dropped", "Messages that reached no link.", &[("reason", reason)], value);
    }
    sites.links.iter().for_each(|link| add_link(page, link));
}

fn add_link(page: &mut Families, link: &Status) {
    let (site, counters) = (("site", link.site.as_str()), link.counters);
    for (name, help, value) in [
        ("link_up", "1 while both sites' changes cross.", (link.state == State::Up).into()),
        ("link_stale", "1 while the link is lost and its objects are still here.", (link.state == State::Stale).into()),
        ("queue_bytes", "Bytes that wait for room on the link.", link.queue_bytes),
        ("queue_objects", "Objects whose newest state waits for room.", link.queue_objects),
        ("objects_sent", "Objects that the site is kept told of.", link.objects_sent),
        ("objects_received", "Objects that the site keeps us told of.", link.objects_received),
    ] {
        page.gauge(&format!("site_{name}"), help, &[site], value);
    }
    for (name, help, value) in [
        ("round_trip_seconds", "The smoothed round-trip time.", link.round_trip.map(|it| it.as_secs_f64())),
        ("clock_offset_seconds", "The site's clock less ours.", link.clock_offset),
        ("saving_ratio", "Bytes offered for each byte sent, since the start.", counters.saving()),
    ] {
        value.into_iter().for_each(|value| page.measure(&format!("site_{name}"), help, &[site], value));
    }
    for (name, help, value) in [
        ("bytes_sent", "Bytes of messages sent, before Zenoh and TLS.", counters.bytes_sent),
        ("bytes_received", "Bytes of messages received.", counters.bytes_received),
        ("bytes_offered", "Bytes of PDUs and values, before thinning and compression.", counters.bytes_offered),
        ("bytes_lost", "Bytes that were waiting or under way when the link was lost.", counters.bytes_lost),
        ("messages_repeated", "Messages sent again.", counters.messages_repeated),
        ("sessions", "Times that the link has come up.", counters.sessions),
    ] {
        page.counter(&format!("site_{name}"), help, &[site], value);
    }
    for (reason, label) in Dropped::ALL {
        let help = "Updates and events that were not sent, or not taken.";
        page.counter("site_dropped", help, &[site, ("reason", label)], counters.dropped(reason));
    }
}
