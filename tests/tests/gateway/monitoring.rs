//! The alert rules and the dashboard, against Prometheus and the gateway's metrics.

use std::collections::BTreeSet;
use std::process::Command;

use serde_json::Value;
use simfed_tests::*;

use crate::{aircraft, bytes};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../monitoring");
const RULES: &str = include_str!("../../../monitoring/alerts.yml");
const DASHBOARD: &str = include_str!("../../../monitoring/dashboard.json");

const HARMFUL_NAME: &str = "Zoë \"the\" \\clock\\";

/// Two sites' gateways. The first has every kind of metric, for as long as the HLA federate lives.
fn busy_gateways(network: std::net::SocketAddr) -> ([Gateway; 2], impl Sized) {
    let link = format!("tcp/127.0.0.1:{}", free_port());
    let federation = format!("[federation]\ngroup = '{}'\ninterface = '127.0.0.1'\n", group());
    let files = "[store]\npath = 'world.redb'\n[record]\npath = 'range.pcapng'\n";
    let more = format!("{federation}{files}[sites]\nsite = 'north'\nlisten = ['{link}']\n");
    let north = hla::HlaGateway::start(&(bridge("range", network, "") + &bridge("other", group(), "") + &more));
    let south = Gateway::start(&format!("[sites]\nsite = 'south'\nconnect = ['{link}']"));
    let (federate, north) = (north.join(HARMFUL_NAME), north.gateway);
    north.await_metric("simfed_site_link_up", &[], 1);
    north.await_metric("simfed_federation_ready", &[], 1);
    let neighbour = Gateway::start(&federation);
    eventually("round trips", || {
        let page = north.get("/metrics").1;
        ["federation", "site"]
            .iter()
            .all(|it| page.contains(&format!("simfed_{it}_round_trip_seconds{{")))
            .then_some(())
    });
    ([north, south], (federate, neighbour))
}

fn dashboard_queries() -> Vec<String> {
    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().filter_map(|panel| panel["targets"].as_array());
    targets.flatten().map(|target| target["expr"].as_str().unwrap().into()).collect()
}

fn metric_names(text: &str) -> BTreeSet<&str> {
    text.split(|it: char| !it.is_alphanumeric() && it != '_').filter(|word| word.starts_with("simfed_")).collect()
}

#[test]
fn every_query_names_metrics_and_label_values_that_exist() {
    let ([gateway, _south], _others) = busy_gateways(group());
    let page = gateway.get("/metrics").1;
    let series: Vec<_> = page.lines().filter(|line| !line.starts_with('#')).collect();
    let (served, mut named) = (metric_names(&page), metric_names(DASHBOARD));
    named.extend(metric_names(RULES));
    assert!(named.len() > 20 && dashboard_queries().iter().all(|query| query.contains("simfed_")));
    assert_eq!(named.difference(&served).collect::<Vec<_>>(), [&""; 0]);

    for selector in dashboard_queries().join("\n").split("simfed_").chain(RULES.split("simfed_")) {
        let Some((name, rest)) = selector.split_once('{').filter(|(name, _)| !name.contains([' ', '[', ')'])) else {
            continue;
        };
        let matchers = rest.split('}').next().unwrap().split(", ").filter(|matcher| !matcher.contains('$'));
        for (label, values) in matchers.map(|matcher| matcher.split_once('"').unwrap()) {
            for value in values.trim_end_matches('"').split('|') {
                let pair = format!("{}=\"{value}\"", label.trim_end_matches(['=', '~', '!']));
                let is_it = |line: &&str| line.starts_with(&format!("simfed_{name}{{")) && line.contains(&pair);
                assert!(series.iter().any(is_it), "no simfed_{name} has {pair}");
            }
        }
    }
}

#[test]
fn every_pdu_type_has_a_series_of_its_own_and_a_wild_position_spoils_no_sum() {
    let (network, simulator) = (group(), Peer::new());
    let gateway = Gateway::start(&bridge("range", network, ""));
    for east in [0.0, 1e100, 0.0, 3.0] {
        let mut state = aircraft(1);
        state.location[1] += east;
        simulator.send(network, &bytes(state));
    }
    for pdu_type in 2..=255 {
        let mut pdu = bytes(aircraft(2));
        pdu[2] = pdu_type;
        simulator.send(network, &pdu);
    }
    gateway.await_metric("simfed_pdus_received_total", &[], 258);
    let page = gateway.get("/metrics").1;
    let series: Vec<_> = page.lines().filter_map(|line| line.strip_prefix("simfed_")?.rsplit_once(' ')).collect();
    assert_eq!(series.iter().map(|(series, _)| series).collect::<BTreeSet<_>>().len(), series.len());
    assert_eq!(metric_in(&page, "simfed_dead_reckoning_error_meters_sum", &[]).round(), 3.0);
}

#[test]
#[ignore = "needs promtool"]
fn promtool_passes_the_rules_and_their_tests() {
    for arguments in [&["check", "rules", "alerts.yml"], &["test", "rules", "alerts.test.yml"]] {
        assert!(Command::new("promtool").current_dir(FOLDER).args(arguments).status().unwrap().success());
    }
}

#[test]
#[ignore = "needs prometheus and promtool"]
fn prometheus_answers_every_panel_and_raises_alerts_for_real_faults() {
    let network = group();
    let ([gateway, south], _others) = busy_gateways(network);
    let (folder, port) = (gateway.folder.path(), free_port());
    std::fs::write(folder.join("metrics.txt"), gateway.get("/metrics").1).unwrap();
    let page = std::fs::File::open(folder.join("metrics.txt")).unwrap();
    assert!(Command::new("promtool").args(["check", "metrics"]).stdin(page).status().unwrap().success());

    let example = std::fs::read_to_string(format!("{FOLDER}/prometheus.yml")).unwrap();
    let config = example.replace("127.0.0.1:8080", &gateway.http.to_string()).replace(": 5s", ": 1s");
    std::fs::write(folder.join("prometheus.yml"), config)
        .and(std::fs::write(folder.join("alerts.yml"), RULES))
        .unwrap();
    let options = ["--config.file=prometheus.yml", &format!("--web.listen-address=127.0.0.1:{port}")];
    let _prometheus = Running::start(Command::new("prometheus").current_dir(folder).args(options));
    let await_answer = |query: &str, meanwhile: &dyn Fn()| {
        let encoded: String = query.bytes().map(|byte| format!("%{byte:02x}")).collect();
        eventually(query, || {
            meanwhile();
            let answer =
                http_get(([127, 0, 0, 1], port).into(), &format!("/api/v1/query?query={encoded}"), &[]).ok()?;
            assert_ne!(answer.0, 400, "{query}: {}", answer.1);
            serde_json::from_str::<Value>(&answer.1).ok()?["data"]["result"].get(0).map(drop)
        });
    };
    for query in dashboard_queries() {
        await_answer(&query.replace("$instance", ".+").replace("$__rate_interval", "1m"), &|| {});
    }

    await_answer(&format!("simfed_hla_calls_total{{federate={HARMFUL_NAME:?}}}"), &|| {});

    // Two simulators use one id, in two places.
    let simulators = [Peer::new(), Peer::new()];
    await_answer("ALERTS{alertname=\"SimfedDuplicateIds\"}", &|| {
        for (index, simulator) in simulators.iter().enumerate() {
            let mut state = aircraft(1);
            state.location[0] += 5000.0 * index as f64 + fastrand::f64();
            simulator.send(network, &bytes(state));
        }
    });
    south.stop("KILL");
    await_answer("ALERTS{alertname=\"SimfedSiteLinkLost\", site=\"south\"}", &|| {});
}
