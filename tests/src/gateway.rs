//! A running gateway, and its HTTP API.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::program::{PATIENCE, Running, simfed};

/// Waits until `probe` gives something.
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Makes one request with exactly these header lines, and returns the status and the body.
pub fn http_get(server: SocketAddr, path: &str, headers: &[&str]) -> std::io::Result<(u16, String)> {
    http_request(server, "GET", path, headers, b"")
}

/// The same with any method, and a body.
pub fn http_request(
    server: SocketAddr,
    method: &str,
    path: &str,
    headers: &[&str],
    body: &[u8],
) -> std::io::Result<(u16, String)> {
    let mut stream = TcpStream::connect(server)?;
    stream.set_read_timeout(Some(PATIENCE))?;
    let headers: String = headers.iter().flat_map(|header| [header, "\r\n"]).collect();
    stream.write_all(&[format!("{method} {path} HTTP/1.0\r\n{headers}\r\n").as_bytes(), body].concat())?;
    let mut response = String::new();
    stream.read_to_string(&mut response)?;
    let (head, body) = response.split_once("\r\n\r\n").ok_or(std::io::ErrorKind::UnexpectedEof)?;
    Ok((head[9..12].parse().expect("a status"), body.into()))
}

/// [`Gateway::metric`] for a page that has been fetched.
pub fn metric_in(page: &str, name: &str, labels: &[&str]) -> f64 {
    let series = page.lines().filter(|line| line.strip_prefix(name).is_some_and(|rest| rest.starts_with(['{', ' '])));
    let matching = series.filter(|line| labels.iter().all(|label| line.contains(label)));
    matching.map(|line| line.rsplit(' ').next().and_then(|value| value.parse::<f64>().ok()).expect("a number")).sum()
}

#[derive(Debug)]
pub struct Gateway {
    pub process: Running,
    pub http: SocketAddr,
    /// Holds the configuration, and whatever the gateway writes.
    pub folder: TempDir,
}

impl Gateway {
    /// Runs `config`, with HTTP on a free port unless it has an `[http]` table.
    pub fn start(config: &str) -> Self {
        Self::start_with(simfed(), config)
    }

    pub fn start_with(command: Command, config: &str) -> Self {
        let (process, folder) = Self::launch(command, config);
        Self::adopt(process, folder)
    }

    pub(crate) fn launch(mut command: Command, config: &str) -> (Running, TempDir) {
        let folder = tempfile::tempdir().expect("a temporary folder");
        let http = if config.contains("[http]") { "" } else { "[http]\nlisten = '127.0.0.1:0'" };
        let path = folder.path().join("simfed.toml");
        std::fs::write(&path, format!("{config}\n{http}\n")).expect("the configuration is written");
        (Running::start(command.arg("run").arg(path)), folder)
    }

    /// Takes over a process that has been started as a gateway.
    pub fn adopt(mut process: Running, folder: TempDir) -> Self {
        let line = process.line_with("http://");
        let address = line.split("http://").nth(1).and_then(|url| url.trim_end_matches('/').parse().ok());
        Self { process, http: address.expect("the URL is printed"), folder }
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        self.request("GET", path, b"")
    }

    pub fn request(&self, method: &str, path: &str, body: &[u8]) -> (u16, String) {
        let headers = [&*format!("Host: {}", self.http), &format!("Content-Length: {}", body.len())];
        http_request(self.http, method, path, &headers, body).expect("the gateway answers")
    }

    /// A request with JSON both ways. An empty answer is null.
    pub fn call(&self, method: &str, path: &str, body: &serde_json::Value) -> (u16, serde_json::Value) {
        let (status, answer) = self.request(method, path, body.to_string().as_bytes());
        (status, serde_json::from_str(&answer).unwrap_or_default())
    }

    /// Creates an object, and returns it.
    pub fn create(&self, object: serde_json::Value) -> serde_json::Value {
        let (status, answer) = self.call("POST", "/api/objects", &object);
        assert_eq!(status, 201, "{answer}");
        answer
    }

    pub fn json(&self, path: &str) -> serde_json::Value {
        let (status, body) = self.get(path);
        assert_eq!(status, 200, "{body}");
        serde_json::from_str(&body).expect("JSON")
    }

    /// The sum of the series of `name` that have all of `labels`, each written as `key="value"`.
    pub fn metric(&self, name: &str, labels: &[&str]) -> f64 {
        metric_in(&self.get("/metrics").1, name, labels)
    }

    pub fn await_metric(&self, name: &str, labels: &[&str], value: u64) {
        let mut seen = 0.0;
        eventually(&format!("{name}{labels:?} to be {value}"), || {
            seen = self.metric(name, labels);
            (seen >= value as f64).then_some(())
        });
        assert_eq!(seen, value as f64, "{name}{labels:?}");
    }

    /// Ends the gateway with a signal, and returns its status, its log and its folder.
    pub fn stop(self, signal: &str) -> (ExitStatus, String, TempDir) {
        self.process.signal(signal);
        let (status, log) = self.process.finish();
        (status, log, self.folder)
    }
}
