//! `/ws`: moving one client's messages between its socket and the JSON bridge.

use std::collections::VecDeque;
use std::num::NonZeroU8;
use std::sync::Arc;
use std::task::{Wake, Waker};
use std::time::Duration;

use axum::extract::rejection::QueryRejection;
use axum::extract::ws::rejection::WebSocketUpgradeRejection;
use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use axum::extract::{Query, State};
use axum::response::Response;
use futures_util::stream::{SplitSink, SplitStream};
use futures_util::{FutureExt, SinkExt, StreamExt};
use serde::Deserialize;
use serde_json::json;
use simfed_bridges::json::{Command, Order, Writer};
use simfed_federation::world::FederateId;
use tokio::sync::Notify;
use tokio::time::{Instant, timeout, timeout_at};
use utoipa::IntoParams;

use super::{Api, Failure};
use crate::live::{Station, Stopped};

/// The subprotocol that is agreed on if a client offers any.
const PROTOCOL: &str = "simfed";
const LONGEST_MESSAGE: usize = 4 << 20;
const LONGEST_NAME: usize = 64;
const PING_EVERY: Duration = Duration::from_secs(15);
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
/// Commands that have arrived together go to the world together, up to about this many.
const GATHERED_COMMANDS: usize = 64;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Joining {
    /// The federate's name.
    name: Option<String>,
    /// The exercise that it sees and writes to. Without one it sees all, and writes to 1.
    #[param(value_type = Option<u8>, minimum = 1)]
    exercise: Option<NonZeroU8>,
}

#[derive(Default)]
struct Bell(Notify);

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.0.notify_one();
    }
}

/// Joins the world as a federate that speaks JSON over WebSocket.
#[utoipa::path(get, path = "/ws", params(Joining), responses((status = SWITCHING_PROTOCOLS)))]
pub(super) async fn join(
    State(api): State<Api>,
    joining: Result<Query<Joining>, QueryRejection>,
    upgrade: Result<WebSocketUpgrade, WebSocketUpgradeRejection>,
) -> Result<Response, Failure> {
    let Query(Joining { name, exercise }) = joining?;
    let upgrade =
        upgrade.map_err(|it| Failure::bad_request(format!("/ws is for WebSocket clients: {}", it.body_text())))?;
    let name = name.unwrap_or_else(|| "websocket".into());
    if name.is_empty() || name.len() > LONGEST_NAME || name.contains(char::is_control) {
        return Err(Failure::bad_request(format!("`name` is 1 to {LONGEST_NAME} bytes of printable text")));
    }
    let upgrade = upgrade.protocols([PROTOCOL]).max_message_size(LONGEST_MESSAGE).max_frame_size(LONGEST_MESSAGE);
    // It fails only when the gateway stops, which closes the socket.
    Ok(upgrade.on_upgrade(move |socket| serve(api, socket, name, exercise.map(NonZeroU8::get)).map(drop)))
}

async fn serve(api: Api, socket: WebSocket, name: String, exercise: Option<u8>) -> Result<(), Stopped> {
    let (bell, (mut sink, stream)) = (Arc::new(Bell::default()), socket.split());
    let waker = Waker::from(bell.clone());
    let joined = api.gateway.ask(move |it| it.hub.json.connect(&mut it.hub.world, &name, exercise, waker));
    let (code, cause) = match joined.await? {
        Err(refusal) => (close_code::AGAIN, refusal.message),
        Ok(client) => {
            // The two run apart, so that a client which is slow to read is still obeyed.
            let ending = tokio::select! {
                ending = listen(&api, client, stream) => ending,
                ending = speak(&api, client, &mut sink, &bell) => ending,
            };
            api.gateway.ask(move |it| it.hub.json.disconnect(&mut it.hub.world, client, it.clock.now())).await?;
            ending.err().map_or((close_code::NORMAL, String::new()), |Ending(cause)| (close_code::POLICY, cause))
        }
    };
    // A close frame has room for 123 bytes. The client may have gone already.
    let frame = CloseFrame { code, reason: cause[..cause.floor_char_boundary(123)].into() };
    let _ =
        timeout(Duration::from_secs(1), async { (sink.send(Message::Close(Some(frame))).await, sink.close().await) })
            .await;
    Ok(())
}

/// Why the gateway ends a connection.
struct Ending(String);

impl<E: std::error::Error> From<E> for Ending {
    fn from(error: E) -> Self {
        Self(error.to_string())
    }
}

async fn listen(api: &Api, client: FederateId, mut stream: SplitStream<WebSocket>) -> Result<(), Ending> {
    let mut commands = VecDeque::new();
    loop {
        let message = match commands.len() {
            0 => Some(timeout(LONGEST_SILENCE, stream.next()).await.map_err(|_| Ending("no answer to pings".into()))?),
            1..GATHERED_COMMANDS => stream.next().now_or_never(),
            _ => None,
        };
        match message {
            Some(Some(Ok(Message::Text(text)))) => commands.extend(Command::parse(text.as_bytes())),
            Some(Some(Ok(Message::Binary(bytes)))) => commands.extend(Command::parse(&bytes)),
            Some(Some(Ok(Message::Ping(_) | Message::Pong(_)))) => {}
            None => obey(api, client, &mut commands).await?,
            // What a client said before it left still counts.
            Some(end) => {
                obey(api, client, &mut commands).await?;
                return Ok(end.transpose().map(drop)?);
            }
        }
    }
}

async fn obey(api: &Api, client: FederateId, commands: &mut VecDeque<Command>) -> Result<(), Stopped> {
    while !commands.is_empty() {
        let (slight, independent) = (Command::slight(commands.iter()), Command::independent(commands.iter()));
        let run: Vec<_> = commands.drain(..slight.max(independent)).collect();
        if slight >= independent {
            let obeyed = api.gateway.ask(move |station| {
                for command in run {
                    let context = command.look_up(&station.hub.world, station.clock.now());
                    carry_out(station, client, command.encode(context));
                }
            });
            obeyed.await?;
            continue;
        }
        let found = api.gateway.ask(move |station| {
            let (world, now) = (&station.hub.world, station.clock.now());
            run.into_iter().map(|command| (command.look_up(world, now), command)).collect::<Vec<_>>()
        });
        let orders: Vec<_> = found.await?.into_iter().map(|(context, command)| command.encode(context)).collect();
        api.gateway.ask(move |station| orders.into_iter().for_each(|order| carry_out(station, client, order))).await?;
    }
    Ok(())
}

fn carry_out(station: &mut Station, client: FederateId, order: Order) {
    let (hub, now) = (&mut station.hub, station.clock.now());
    hub.json.obey(&mut hub.world, client, order, now);
    hub.end_turn(now);
}

async fn speak(
    api: &Api,
    client: FederateId,
    sink: &mut SplitSink<WebSocket, Message>,
    bell: &Bell,
) -> Result<(), Ending> {
    let welcome =
        json!({ "event": "welcome", "federate": client, "world": *api.world, "version": env!("CARGO_PKG_VERSION") });
    let (mut writer, mut next_ping) = (Writer::new(api.names.clone()), Instant::now() + PING_EVERY);
    let (mut messages, mut due) = (vec![welcome.to_string()], next_ping);
    loop {
        let ping = (Instant::now() >= next_ping).then(|| Message::Ping(Default::default()));
        next_ping += if ping.is_some() { next_ping.elapsed() + PING_EVERY } else { Duration::ZERO };
        let mut outgoing = futures_util::stream::iter(messages.into_iter().map(Message::text).chain(ping).map(Ok));
        if sink.send_all(&mut outgoing).await.is_err() {
            // The commands that have arrived are still to be obeyed, and then reading finds the end too.
            return std::future::pending().await;
        }
        if due > Instant::now() {
            let _ = timeout_at(due.min(next_ping), bell.0.notified()).await;
        }
        let batch = api.gateway.ask(move |it| it.hub.json.collect(&it.hub.world, client, it.clock.now()));
        let Some(batch) = batch.await? else { return Ok(()) };
        if batch.needs_durability() {
            api.acknowledge().await.map_err(|failure| Ending(failure.1))?;
        }
        due = Instant::now() + batch.pause.unwrap_or(PING_EVERY);
        messages = writer.write(batch);
    }
}
