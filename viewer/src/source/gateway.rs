//! A gateway's JSON WebSocket, which is joined again whenever it is lost.

mod client;

use std::io::ErrorKind;
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow, bail, ensure};
use simfed_federation::resources::{LARGEST_RESOURCE, ResourceId};
use tungstenite::client::IntoClientRequest;
use tungstenite::http::Uri;
use tungstenite::{HandshakeError, Message, WebSocket};

use super::{Command, Shared, Source, Status, waiting};
use client::Client;

const PATIENCE: Duration = Duration::from_secs(5);
const TURN: Duration = Duration::from_millis(15);
const RETRY: Duration = Duration::from_secs(1);
/// The gateway pings every 15 s.
const LONGEST_SILENCE: Duration = Duration::from_secs(40);

/// Where a gateway's HTTP server is, and how to be let in.
#[derive(Clone)]
pub struct GatewayAddress {
    /// The host and the port.
    authority: String,
    token: Option<String>,
}

impl std::fmt::Debug for GatewayAddress {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.authority)
    }
}

impl GatewayAddress {
    /// Reads `http://host:8080`, `ws://host:8080/ws` or `host:8080`.
    pub fn new(url: &str, token: Option<String>) -> anyhow::Result<Self> {
        // The URL is not repeated, as it may have a secret in it.
        let mistake = || "--gateway is not a gateway's address, such as http://127.0.0.1:8080";
        let uri: Uri = url.parse().with_context(mistake)?;
        ensure!(matches!(uri.scheme_str(), None | Some("http" | "ws")), "{}: a gateway has no TLS", mistake());
        let host = uri.host().with_context(mistake)?;
        let usual_port = if uri.scheme().is_some() { 80 } else { 8080 };
        Ok(Self { authority: format!("{host}:{}", uri.port_u16().unwrap_or(usual_port)), token })
    }

    fn connect(&self, exercise: Option<u8>) -> anyhow::Result<WebSocket<TcpStream>> {
        let query = exercise.map(|exercise| format!("&exercise={exercise}")).unwrap_or_default();
        let mut request = format!("ws://{}/ws?name=simfed-view{query}", self.authority).into_client_request()?;
        if let Some(token) = &self.token {
            request.headers_mut().insert("Authorization", format!("Bearer {token}").parse()?);
        }
        let mut stream = Err(anyhow!("the host has no address"));
        for address in self.authority.to_socket_addrs()? {
            stream = stream.or_else(|_| Ok(TcpStream::connect_timeout(&address, PATIENCE)?));
        }
        let stream = stream?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        let socket = match tungstenite::client(request, stream) {
            Ok((socket, _)) => socket,
            Err(HandshakeError::Failure(tungstenite::Error::Http(answer))) if answer.status() == 401 => {
                bail!(if self.token.is_some() {
                    "it does not accept this token"
                } else {
                    "it wants its token; give --token-file"
                })
            }
            Err(HandshakeError::Failure(error)) => return Err(error.into()),
            Err(HandshakeError::Interrupted(_)) => bail!("it does not answer"),
        };
        socket.get_ref().set_read_timeout(Some(TURN))?;
        Ok(socket)
    }

    fn fetch(&self, id: ResourceId) -> anyhow::Result<Vec<u8>> {
        // The token goes only to the address that the user named.
        let config = ureq::Agent::config_builder().proxy(None).max_redirects(0).timeout_global(Some(PATIENCE * 24));
        let mut request = config.build().new_agent().get(format!("http://{}/api/resources/{id}", self.authority));
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let bytes = request.call()?.body_mut().with_config().limit(LARGEST_RESOURCE as u64 + 1).read_to_vec()?;
        ensure!(ResourceId::of(&bytes) == id, "the gateway sent other bytes than its id stands for");
        Ok(bytes)
    }
}

impl Source {
    /// Connects to a gateway. With a participant's name, it publishes an avatar.
    pub fn gateway(address: GatewayAddress, exercise: Option<u8>, participant: Option<String>) -> anyhow::Result<Self> {
        let name = format!("gateway {}", address.authority);
        let mut first = Some(address.connect(exercise).with_context(|| format!("cannot join the {name}"))?);
        Ok(Self::start(name, move |shared, commands| {
            loop {
                let socket = first.take().map_or_else(|| address.connect(exercise), Ok);
                let client = Client::new(participant.clone());
                let Err(cause) = socket.and_then(|socket| serve(socket, client, &address, shared, commands)) else {
                    return Ok(());
                };
                // What it last said would fly on for ever.
                shared.lock().scene.clear();
                shared.lock().status = Status::Retrying(format!("{cause:#}"));
                std::thread::sleep(RETRY);
                if waiting(commands).is_none() {
                    return Ok(());
                }
            }
        }))
    }
}

/// Runs until the viewer closes, or the connection fails.
fn serve(
    mut socket: WebSocket<TcpStream>,
    mut client: Client,
    address: &GatewayAddress,
    shared: &Shared,
    commands: &Receiver<Command>,
) -> anyhow::Result<()> {
    let mut heard = Instant::now();
    while let Some(commands) = waiting(commands) {
        for command in commands {
            if let Command::Fetch(id) = command {
                let address = address.clone();
                shared.load_model(id, move || address.fetch(id));
            }
            client.obey(command);
        }
        if let Some(message) = client.take_message() {
            socket.send(Message::text(message))?;
        }
        match socket.read() {
            Ok(Message::Close(Some(frame))) if !frame.reason.is_empty() => bail!("{}", frame.reason),
            Ok(message) => {
                heard = Instant::now();
                if let Message::Text(text) = message {
                    let event = serde_json::from_str(&text).context("it sent what is not a gateway's JSON")?;
                    client.take_event(event, shared.now(), &mut shared.lock());
                }
            }
            Err(tungstenite::Error::Io(error))
                if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut | ErrorKind::Interrupted) =>
            {
                ensure!(heard.elapsed() < LONGEST_SILENCE, "it has fallen silent");
            }
            Err(error) => return Err(error.into()),
        }
    }
    // Closing with data unread would reset the connection, and the last events could be lost.
    let asked = Instant::now();
    let _ = (socket.get_ref().set_read_timeout(Some(RETRY)), socket.close(None));
    while asked.elapsed() < RETRY && socket.read().is_ok() {}
    Ok(())
}
