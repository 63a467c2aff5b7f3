//! Clients that are too many, say nothing, or send too much.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use simfed_bridges::hla::messages::Call;
use simfed_bridges::hla::session::frame::{Header, Sequence, VERSION, kind, word, words};
use simfed_tests::hla::dial;
use simfed_tests::*;

use crate::limits::{capped, capped_gateway};

const TOKEN: &str = "Authorization: Bearer sesame";

fn guarded_gateway() -> Gateway {
    let mut command = capped();
    command.env("SIMFED_TOKEN", "sesame");
    Gateway::start_with(command, "[http]\nlisten = '127.0.0.1:0'\ntoken_env = 'SIMFED_TOKEN'")
}

fn many<T>(count: usize, open: impl FnMut() -> T) -> Vec<T> {
    let (_, most) = getrlimit(Resource::RLIMIT_NOFILE).unwrap();
    setrlimit(Resource::RLIMIT_NOFILE, most, most).unwrap();
    std::iter::repeat_with(open).take(count).collect()
}

fn sending(address: SocketAddr, text: &str) -> TcpStream {
    let mut socket = dial(address);
    socket.set_read_timeout(Some(Duration::from_secs(90))).unwrap();
    socket.write_all(text.as_bytes()).unwrap();
    socket
}

fn status(socket: &TcpStream) -> u16 {
    BufReader::new(socket).lines().next().unwrap().unwrap()[9..12].parse().unwrap()
}

/// So many connections, each of which has sent `text` and been answered with the `expected` status.
fn answered(count: usize, address: SocketAddr, text: &str, expected: u16) -> Vec<TcpStream> {
    let mut all = Vec::new();
    while all.len() < count {
        let some = many(64.min(count - all.len()), || sending(address, text));
        some.iter().for_each(|socket| assert_eq!(status(socket), expected));
        all.extend(some);
    }
    all
}

/// All that comes until the gateway closes the connection.
fn rest(mut socket: &TcpStream) -> String {
    let mut bytes = Vec::new();
    socket.read_to_end(&mut bytes).unwrap();
    String::from_utf8_lossy(&bytes).into()
}

fn overloads(gateway: &Gateway, reason: &str) -> f64 {
    let (_, page) = http_get(gateway.http, "/metrics", &[TOKEN]).unwrap();
    metric_in(&page, "simfed_http_overloads_total", &[reason])
}

#[test]
fn strangers_make_way_for_each_other_and_never_keep_a_client_out() {
    let gateway = guarded_gateway();
    let request = format!("HEAD /api/bridges HTTP/1.1\r\n{TOKEN}\r\n\r\n");
    let mut client = sending(gateway.http, &request);
    assert_eq!(status(&client), 200);
    let strangers = answered(600, gateway.http, "HEAD /healthz HTTP/1.1\r\n\r\n", 200);
    assert_eq!(rest(&strangers[0]), "");
    assert!(overloads(&gateway, "displaced") >= 1.0);
    client.write_all(request.as_bytes()).unwrap();
    assert_eq!(status(&client), 200);
}

#[test]
fn a_client_too_many_is_told_so_until_another_leaves() {
    let gateway = guarded_gateway();
    let clients = answered(1024, gateway.http, &format!("HEAD /none HTTP/1.1\r\n{TOKEN}\r\n\r\n"), 404);
    let (code, answer) = http_get(gateway.http, "/metrics", &[TOKEN]).unwrap();
    assert!(code == 503 && answer.contains("1024 HTTP connections"), "{code} {answer}");
    drop(clients);
    eventually("a free seat", || (overloads(&gateway, "connections") >= 1.0).then_some(()));
}

#[test]
fn silence_ends_a_connection_at_any_point_but_not_a_websocket_or_a_session() {
    let rti = capped_gateway("[hla]\nlisten = ['127.0.0.1:0', 'ws://127.0.0.1:0']");
    let (gateway, mut federate) = (&rti.gateway, rti.connect());
    let mut client = JsonFederate::join(gateway, "quiet");
    let hla = rti.addresses.iter().map(|&address| dial(address)).collect::<Vec<_>>();
    let cases = [
        ("", ""),
        ("GET /healthz HTTP/1.1\r\nHo", ""),
        ("GET /healthz HTTP/1.1\r\n\r\n", "HTTP/1.1 200"),
        ("POST /api/objects HTTP/1.1\r\nContent-Length: 9\r\n\r\n{", "HTTP/1.1 408"),
    ];
    for (socket, start) in cases.map(|(text, start)| (sending(gateway.http, text), start)) {
        let answer = rest(&socket);
        assert!(answer.starts_with(start), "{answer}");
    }
    hla.iter().for_each(|socket| drop(rest(socket)));
    gateway.await_metric("simfed_http_overloads_total", &["timeout"], 3);
    federate.ok(Call::ListFederationExecutions);
    assert_eq!(client.ask(serde_json::json!({"op": "subscribe"}))["event"], "reply");
}

#[test]
fn a_request_that_is_too_long_is_refused_before_it_has_come() {
    let gateway = Gateway::start_with(capped(), "");
    for (path, most) in [("objects", 32 << 20), ("modules", 32 << 20), ("resources", 64 << 20), ("subtrees", 256 << 20)]
    {
        let head = |length: usize| {
            format!("POST /api/{path} HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {length}\r\n\r\n")
        };
        assert_eq!([most, most + 1].map(|length| status(&sending(gateway.http, &head(length)))), [100, 413]);
    }
    // These two clients send it all before they listen.
    let (code, answer) = gateway.request("POST", "/api/objects", &vec![b' '; 33 << 20]);
    assert!(code == 413 && answer.contains("at most 33554432 bytes"), "{code} {answer}");
    let chunks = format!("100000\r\n{}\r\n", " ".repeat(1 << 20)).repeat(40);
    let chunked = format!("POST /api/objects HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n{chunks}");
    assert_eq!(status(&sending(gateway.http, &chunked)), 413);

    assert_eq!(status(&sending(gateway.http, &format!("GET /{} HTTP/1.1\r\n\r\n", "a".repeat(64 << 10)))), 414);
    let head = format!("GET / HTTP/1.1\r\nLong: {}", "a".repeat(128 << 10));
    assert_eq!(status(&sending(gateway.http, &head[..128 << 10])), 431);
    gateway.await_metric("simfed_http_overloads_total", &["too_large"], 8);
}

#[test]
fn large_bodies_and_answers_share_a_bounded_room_and_small_ones_need_none() {
    let gateway = Gateway::start_with(capped(), "");
    let megabyte = vec![b'a'; 1 << 20];
    let resource: serde_json::Value =
        serde_json::from_str(&gateway.request("POST", "/api/resources", &megabyte).1).unwrap();
    let path = format!("/api/resources/{}", resource["id"].as_str().unwrap());
    let head = format!("POST /api/subtrees HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n", 256 << 20);
    let uploads = answered(4, gateway.http, &head, 100);
    for (code, answer) in [gateway.request("POST", "/api/resources", &megabyte), gateway.get(&path)] {
        assert!(code == 503 && answer.contains("try again"), "{code}");
    }
    gateway.create(serde_json::json!({"class": "Node"}));
    assert_eq!(overloads(&gateway, "no_room"), 2.0);
    drop(uploads);
    eventually("room", || (gateway.get(&path).1.as_bytes() == megabyte).then_some(()));
}

#[test]
fn a_websocket_client_too_many_is_told_so() {
    let gateway = Gateway::start_with(capped(), "");
    let _clients = many(256, || JsonFederate::join(&gateway, "one"));
    let (mut socket, _) = tungstenite::client(format!("ws://{}/ws", gateway.http), dial(gateway.http)).unwrap();
    let farewell = socket.read().unwrap();
    assert!(farewell.is_close() && farewell.to_string().contains("256"), "{farewell}");
    assert_eq!(gateway.metric("simfed_websocket_clients", &[]), 256.0);
}

#[test]
fn an_hla_session_too_many_is_refused_and_harms_no_federate() {
    let rti = capped_gateway("[hla]\nlisten = '127.0.0.1:0'\nmax_sessions = 1");
    let (mut federate, mut second, mut bytes) = (rti.join("first"), dial(rti.addresses[0]), Vec::new());
    Header { sequence: Sequence(0), key: 0, last_received: Sequence::NONE, kind: kind::NEW_SESSION }
        .write(&mut bytes, words([VERSION]));
    second.write_all(&std::mem::take(&mut bytes)).and_then(|()| second.read_to_end(&mut bytes)).unwrap();
    assert_eq!(word(&bytes[Header::LENGTH..], 0), Some(2), "out of resources");

    federate.ok(Call::ListFederationExecutions);
}

#[test]
fn idle_hla_connections_make_way_and_keep_no_federate_out() {
    let mut rti = capped_gateway("[hla]\nlisten = ['127.0.0.1:0', 'ws://127.0.0.1:0']\nmax_sessions = 2");
    let mut first = rti.join("first");
    let _idle = many(300, || dial(rti.addresses[0]));
    rti.connect().ok(Call::ListFederationExecutions);
    assert!(rti.gateway.metric("simfed_hla_endings_total", &["too_many_sessions"]) >= 1.0);
    let _silent = many(520, || dial(rti.addresses[1]));
    rti.gateway.process.line_with("512 handshakes are under way");
    first.ok(Call::ListFederationExecutions);
}
