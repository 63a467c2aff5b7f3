//! `/metrics`. Labels come from the configuration, fixed lists and bounded tables, so traffic cannot grow the page far.

mod codelets;
mod federation;
mod hla;
mod json;
mod reloads;
mod resources;
mod sites;
mod store;

use axum::extract::State;
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use prometheus::proto::{self, LabelPair, Metric, MetricFamily, MetricType};
use prometheus::{TEXT_FORMAT, TextEncoder};
use simfed_bridges::counters::{Counters, DropReason, Flow, Histogram};
use simfed_pdus::dis::PduType;

use super::{Api, Failure};
use crate::live::Snapshot;

/// The metrics, for Prometheus.
#[utoipa::path(get, path = "/metrics", operation_id = "metrics", responses((status = OK, body = String)))]
pub(super) async fn page(State(api): State<Api>) -> Result<impl IntoResponse, Failure> {
    let (snapshot, clients) = api.gateway.ask(|station| (station.snapshot(), station.hub.json.counts())).await?;
    let mut page = families(&snapshot);
    json::add(&mut page, clients);
    for (reason, count) in api.overloads.by_label() {
        page.counter("http_overloads", "Connections and requests that a limit stopped.", &[("reason", reason)], count);
    }
    let text = TextEncoder::new().encode_to_string(&page.0);
    Ok((
        [(CONTENT_TYPE, format!("{TEXT_FORMAT}; charset=utf-8"))],
        text.map_err(|error| Failure(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?,
    ))
}

fn families(snapshot: &Snapshot) -> Families {
    let mut page = Families::default();
    page.gauge("build_info", "The running version.", &[("version", env!("CARGO_PKG_VERSION"))], 1);
    page.gauge("entities", "Entities in the world.", &[], snapshot.entities);
    page.gauge("objects", "Objects in the world, entities included.", &[], snapshot.objects);
    let help = "Radios, emitters, designators, IFF and aggregates from DIS that were malformed or had no room.";
    page.counter("derivation_failures", help, &[], snapshot.derivation_failures);
    for bridge in &snapshot.bridges {
        let (counters, labels) = (&bridge.counters, [("bridge", bridge.name.as_str())]);
        page.gauge("senders", "Source addresses heard in the last 150 seconds.", &labels, bridge.senders);
        page.gauge(
            "queued_datagrams",
            "Datagrams waiting for the network to take them.",
            &labels,
            bridge.queued_datagrams,
        );
        page.gauge("standby", "1 while another gateway works this network.", &labels, bridge.stands_by.into());
        traffic(&mut page, &bridge.name, "received", &counters.received);
        traffic(&mut page, &bridge.name, "sent", &counters.sent);
        health(&mut page, &bridge.name, counters);
    }
    for (rule, senders, faults) in snapshot.findings {
        let labels = [("rule", rule.name()), ("severity", rule.severity().name())];
        page.gauge("findings", "Senders that have broken a rule.", &labels, senders);
        page.counter("faults", "Times that a rule was broken.", &labels, faults);
    }
    if let Some(snapshot) = &snapshot.federation {
        federation::add(&mut page, snapshot);
    }
    codelets::add(&mut page, &snapshot.codelets);
    snapshot.hla.iter().for_each(|hla| hla::add(&mut page, hla));
    resources::add(&mut page, snapshot.resources);
    snapshot.store.iter().for_each(|it| store::add(&mut page, it));
    snapshot.sites.iter().for_each(|sites| sites::add(&mut page, sites));
    reloads::add(&mut page, snapshot.reloads);
    if let Some(recording) = snapshot.recording {
        page.counter("recorded_datagrams", "Datagrams written to the recording.", &[], recording.written);
        page.counter("recorded_bytes", "Bytes written to the recording.", &[], recording.bytes);
        page.counter(
            "unrecorded_datagrams",
            "Datagrams left out because the disk was slow or had failed.",
            &[],
            recording.dropped,
        );
    }
    page
}

fn traffic(page: &mut Families, bridge: &str, way: &str, flow: &Flow) {
    let labels = [("bridge", bridge)];
    page.counter(&format!("datagrams_{way}"), &format!("UDP datagrams {way}."), &labels, flow.datagrams);
    page.counter(&format!("bytes_{way}"), &format!("UDP payload bytes {way}."), &labels, flow.bytes);
    // Entity State is there from the start, so that an idle bridge shows a rate of zero and not a gap.
    let idle = (flow.pdus_of(PduType::ENTITY_STATE) == 0).then_some((PduType::ENTITY_STATE, 0));
    for (pdu_type, count) in idle.into_iter().chain(flow.by_type()) {
        let name = pdu_type.name().map_or_else(|| pdu_type.0.to_string(), String::from);
        page.counter(
            &format!("pdus_{way}"),
            &format!("Whole PDUs {way}."),
            &[("bridge", bridge), ("type", &name)],
            count,
        );
    }
}

fn health(page: &mut Families, bridge: &str, counters: &Counters) {
    let labels = [("bridge", bridge)];
    for reason in DropReason::ALL {
        let labels = [("bridge", bridge), ("reason", reason.label())];
        page.counter("pdus_dropped", "PDUs that were not passed on.", &labels, counters.dropped(reason));
    }
    page.counter("entity_timeouts", "Entities removed because they fell silent.", &labels, counters.timeouts);
    page.counter(
        "pdus_untracked",
        "Entity States forwarded but not kept, as the world was full.",
        &labels,
        counters.untracked,
    );
    page.counter(
        "pdus_unconverted",
        "PDUs sent as they came, having no form in the bridge's version.",
        &labels,
        counters.unconverted,
    );
    page.histogram(
        "forwarding_latency_seconds",
        "From a datagram's arrival on this bridge until it was sent on.",
        &labels,
        &counters.latency,
    );
    page.histogram(
        "dead_reckoning_error_meters",
        "How far dead reckoning was out at each update.",
        &labels,
        &counters.reckoning_error,
    );
}

type Labels<'a> = &'a [(&'a str, &'a str)];

#[derive(Default)]
struct Families(Vec<MetricFamily>);

impl Families {
    fn gauge(&mut self, name: &str, help: &str, labels: Labels<'_>, value: usize) {
        self.measure(name, help, labels, value as f64);
    }

    fn measure(&mut self, name: &str, help: &str, labels: Labels<'_>, value: f64) {
        let mut gauge = proto::Gauge::default();
        gauge.set_value(value);
        self.add(name, help, MetricType::GAUGE, labels).set_gauge(gauge);
    }

    fn counter(&mut self, name: &str, help: &str, labels: Labels<'_>, value: u64) {
        self.total(name, help, labels, value as f64);
    }

    fn total(&mut self, name: &str, help: &str, labels: Labels<'_>, value: f64) {
        let mut counter = proto::Counter::default();
        counter.set_value(value);
        self.add(&format!("{name}_total"), help, MetricType::COUNTER, labels).set_counter(counter);
    }

    fn histogram(&mut self, name: &str, help: &str, labels: Labels<'_>, observed: &Histogram) {
        let bucket = |(bound, count)| {
            let mut bucket = proto::Bucket::default();
            bucket.set_upper_bound(bound);
            bucket.set_cumulative_count(count);
            bucket
        };
        let mut histogram = proto::Histogram::default();
        histogram.set_sample_count(observed.count());
        histogram.set_sample_sum(observed.sum());
        histogram.set_bucket(observed.cumulative().map(bucket).collect());
        self.add(name, help, MetricType::HISTOGRAM, labels).set_histogram(histogram);
    }

    fn add(&mut self, name: &str, help: &str, kind: MetricType, labels: Labels<'_>) -> &mut Metric {
        let name = format!("simfed_{name}");
        let index = self.0.iter().position(|family| family.name() == name).unwrap_or_else(|| {
            let mut family = MetricFamily::default();
            family.set_name(name);
            family.set_help(help.into());
            family.set_field_type(kind);
            self.0.push(family);
            self.0.len() - 1
        });
        let pair = |&(name, value): &(&str, &str)| {
            let mut pair = LabelPair::default();
            pair.set_name(name.into());
            pair.set_value(value.into());
            pair
        };
        let metrics = self.0[index].mut_metric();
        metrics.push(Metric::from_label(labels.iter().map(pair).collect()));
        metrics.last_mut().expect("one was just added")
    }
}
