//! The console: its files, and its behaviour in a browser.

use std::process::Command;

use serde_json::json;
use simfed_tests::*;

use crate::{aircraft, bytes};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../gateway/console");

#[test]
fn every_file_is_served_without_the_token() {
    let mut command = simfed();
    command.env("SIMFED_TOKEN", "open sesame");
    let gateway = Gateway::start_with(command, "[http]\nlisten = '127.0.0.1:0'\ntoken_env = 'SIMFED_TOKEN'");
    for file in std::fs::read_dir(FOLDER).unwrap().map(|entry| entry.unwrap().path()) {
        let path = match file.extension().and_then(|extension| extension.to_str()) {
            Some("html") => "/".into(),
            Some("js" | "css" | "svg") => format!("/console/{}", file.file_name().unwrap().display()),
            _ => continue,
        };
        assert!(gateway.get(&path) == (200, std::fs::read_to_string(file).unwrap()), "{path}");
    }
    assert_eq!(["/console/other.js", "/api/bridges"].map(|path| gateway.get(path).0), [401, 401]);
}

#[test]
fn bridges_are_listed_with_their_traffic_and_drops() {
    let network = group();
    let gateway = Gateway::start(&bridge("range", network, "accept = 'entity != 2'"));
    [bytes(aircraft(1)), bytes(aircraft(2)), vec![7; 5]].iter().for_each(|pdu| Peer::new().send(network, pdu));
    gateway.await_metric("simfed_pdus_dropped_total", &[], 2);
    let listed = gateway.json("/api/bridges")["bridges"][0].take();
    assert_eq!((&listed["listen"], &listed["accept"]), (&json!(network), &json!("entity != 2")));
    assert_eq!((&listed["received"], &listed["lost"]), (&json!({"pdus": 2, "bytes": 293}), &json!(1)));
    assert_eq!(listed["dropped"]["accept_filter"], 1);
}

#[test]
#[ignore = "needs chromium, and python3 with playwright and pillow"]
fn it_works_in_chromium() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/peers/console_browser.py");
    assert!(Command::new("python3").arg(script).env("SIMFED", simfed().get_program()).status().unwrap().success());
}
