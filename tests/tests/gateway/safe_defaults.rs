//! What the program does not do unless it is told to.

use std::fs;

use serde_json::json;
use simfed_captures::{Datagram, Format, Writer};
use simfed_federation::time::Time;
use simfed_tests::*;

use crate::{aircraft, bytes};

#[test]
fn a_replay_never_sends_to_the_addresses_in_its_capture() {
    let (folder, [source, destination, named]) = (tempfile::tempdir().unwrap(), [(); 3].map(|()| Peer::new()));
    let mut writer = Writer::new(Vec::new(), Format::Pcap).unwrap();
    let (time, payload) = (Time::from_nanos(1 << 60), &bytes(aircraft(1)));
    let datagram = Datagram { frame: 0, time, source: source.address(), destination: destination.address(), payload };
    writer.write(&datagram).unwrap();
    fs::write(folder.path().join("in.pcap"), writer.finish().unwrap()).unwrap();
    let replay = |options: &str| {
        let line = format!("replay in.pcap {options}");
        Running::start(simfed().current_dir(&folder).args(line.split_whitespace())).finish().0.code()
    };
    assert_eq!(replay(""), Some(2));
    for manner in ["", "--raw", "--speed max"] {
        assert_eq!(replay(&format!("--to {} {manner}", named.address())), Some(0));
    }
    named.hear(3);
    assert!(source.hear_the_rest().is_empty() && destination.hear_the_rest().is_empty());
}

#[test]
fn off_loopback_nothing_starts_without_a_credential() {
    let folder = tempfile::tempdir().unwrap();
    // No machine has these addresses, so nothing would be opened even if the refusal were missing.
    for address in ["192.0.2.1:0", "[2001:db8::1]:0"] {
        for (line, config, cause) in [
            ("run --http AT", "", "open to other machines"),
            ("run --http 127.0.0.1:0 --hla AT", "", "open to other machines"),
            ("demo --http AT", "", "open to other machines"),
            ("demo --hla AT", "", "open to other machines"),
            ("run simfed.toml", "[http]\nlisten = 'AT'", "open to other machines"),
            ("run simfed.toml", "[hla]\nlisten = ['127.0.0.1:0', 'ws://AT']", "open to other machines"),
            ("run simfed.toml", "[sites]\nlisten = 'tcp/AT'", "needs mutual TLS"),
        ] {
            fs::write(folder.path().join("simfed.toml"), config.replace("AT", address)).unwrap();
            let line = line.replace("AT", address);
            let (status, log) = Running::start(simfed().current_dir(&folder).args(line.split(' '))).finish();
            assert!(status.code() == Some(2) && log.contains(cause), "{line} {config}: {log}");
        }
    }
}

#[test]
#[ignore = "needs root, unshare and iproute2"]
fn only_what_is_configured_listens_and_by_default_on_loopback() {
    let host = Host::start();
    for (config, expected) in [
        ("[http]", &["127.0.0.1:8080"][..]),
        (
            "[http]\n[hla]\n[sites]\nlisten = 'tcp/127.0.0.1:7447'",
            &["127.0.0.1:15164", "127.0.0.1:7447", "127.0.0.1:8080"],
        ),
    ] {
        let _gateway = Gateway::start_with(host.command(program()), config);
        let sockets = host.shell("ss -Hatun");
        let mut addresses: Vec<_> = sockets.lines().filter_map(|line| line.split_whitespace().nth(4)).collect();
        addresses.sort();
        assert_eq!(addresses, expected);
    }
}

#[test]
#[ignore = "needs root, unshare and iproute2"]
fn off_loopback_a_token_or_auth_none_opens_http_to_any_host_but_no_foreign_origin() {
    let (server, client) = (Host::start(), Host::start());
    server.connect(&client, "cable", 1);
    let status = |headers: &str| {
        let script = r#"exec 3<>/dev/tcp/10.1.0.1/8080; printf %s "$0" >&3; head -c 12 <&3"#;
        let request = format!("GET /api/entities HTTP/1.0\r\nHost: range.test\r\n{headers}\r\n");
        String::from_utf8(client.command("bash").args(["-ec", script, &request]).output().unwrap().stdout).unwrap()
    };
    for (guard, without_token) in [("token_env = 'SIMFED_TOKEN'", 401), ("auth = 'none'", 200)] {
        let mut command = server.command(program());
        command.env("SIMFED_TOKEN", "sesame");
        let _gateway = Gateway::start_with(command, &format!("[http]\nlisten = '10.1.0.1:8080'\n{guard}"));
        let token = "Authorization: Bearer sesame\r\n";
        let statuses = ["", token, &format!("{token}Origin: http://other.test\r\n")].map(status);
        assert_eq!(statuses, [without_token, 200, 403].map(|code| format!("HTTP/1.0 {code}")));
    }
}

#[test]
fn a_loopback_client_may_edit_the_world_and_its_objects_are_in_exercise_1() {
    let gateway = Gateway::start("");
    assert_eq!(gateway.create(json!({"class": "Node", "name": "mine"}))["exercise"], 1);
    let foreign = http_request(gateway.http, "DELETE", "/api/objects/mine", &["Origin: http://other.test"], b"");
    assert_eq!((foreign.unwrap().0, gateway.request("DELETE", "/api/objects/mine", b"").0), (403, 204));
}

#[test]
fn no_command_overwrites_a_file_without_force() {
    let (gateway, folder) = (Gateway::start(""), tempfile::tempdir().unwrap());
    gateway.create(json!({"class": "Node", "name": "it"}));
    let start = |line: &str| Running::start(simfed().current_dir(&folder).args(line.split(' ')));
    fs::copy(sample_capture(), folder.path().join("in.pcap")).unwrap();
    fs::write(folder.path().join("simfed.toml"), "[record]\npath = 'heard.pcap'").unwrap();
    let exports = ["out.pcap", "out.pcapng", "out.csv", "out.kml", "out.acmi"];
    let others = [
        ("simulate --entities 1 --duration 1s -o made.pcap".into(), "made.pcap"),
        ("record --from 127.0.0.1:0 --duration 10ms -o kept.pcap".into(), "kept.pcap"),
        ("run simfed.toml".into(), "heard.pcap"),
        (format!("subtree save it --gateway {} -o it.json", gateway.http), "it.json"),
        ("keys user user.key".into(), "user.key"),
        ("keys ca .".into(), "ca.key"),
        ("keys ca .".into(), "ca.pem"),
        ("keys site north --ca . -o .".into(), "site.key"),
    ];
    for (line, file) in exports.map(|file| (format!("export in.pcap -o {file}"), file)).into_iter().chain(others) {
        let path = folder.path().join(file);
        fs::write(&path, "precious").unwrap();
        let (status, log) = start(&line).finish();
        assert!(status.code() == Some(2) && log.contains("--force"), "{line}: {log}");
        assert_eq!(fs::read(&path).unwrap(), b"precious", "{line}");

        let mut forced = start(&format!("{line} --force"));
        if line.starts_with("run") {
            forced.line_with("is up");
            forced.signal("TERM");
        }
        let (status, log) = forced.finish();
        assert!(status.success() && !fs::read(&path).unwrap().starts_with(b"precious"), "{line}: {log}");
    }

    let numbered = folder.path().join("part-00001.pcap");
    fs::write(&numbered, "precious").unwrap();
    assert!(start("record --from 127.0.0.1:0 --duration 10ms --rotate-every 1h -o part.pcap").finish().0.success());
    assert!(fs::read(numbered).unwrap() == b"precious" && folder.path().join("part-00002.pcap").exists());
}
