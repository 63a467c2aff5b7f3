//! `/api/senders`.

use std::net::SocketAddr;
use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use dashmap::DashMap;
use serde::Serialize;
use simfed_bridges::dis::Networks;
use simfed_federation::time::Time;
use utoipa::ToSchema;

use super::Api;

/// The senders' statistics, which the world's task publishes and any task reads.
#[derive(Clone, Debug, Default)]
pub struct SenderTable(Arc<DashMap<(usize, SocketAddr), Row>>);

#[derive(Clone, Debug, Serialize, ToSchema)]
#[schema(as = Sender)]
struct Row {
    bridge: String,
    #[schema(value_type = String)]
    address: SocketAddr,
    exercise: u8,
    version: u8,
    pdus: u64,
    bytes: u64,
    malformed: u64,
    relays: bool,
    #[schema(value_type = String, format = DateTime)]
    first_heard: Time,
    #[schema(value_type = String, format = DateTime)]
    last_heard: Time,
    #[serde(skip)]
    is_current: bool,
}

impl SenderTable {
    pub fn publish(&self, networks: &Networks) {
        for sender in networks.senders() {
            let row = Row {
                bridge: networks.bridges()[sender.bridge].settings().name.clone(),
                address: sender.address,
                exercise: sender.exercise,
                version: sender.version,
                pdus: sender.pdus,
                bytes: sender.bytes,
                malformed: sender.malformed,
                relays: sender.relays,
                first_heard: sender.first_heard,
                last_heard: sender.last_heard,
                is_current: true,
            };
            self.0.insert((sender.bridge, sender.address), row);
        }
        self.0.retain(|_, row| std::mem::take(&mut row.is_current));
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct Senders {
    senders: Vec<Row>,
}

/// Lists the source addresses heard in the last 150 s.
#[utoipa::path(get, path = "/api/senders", responses((status = OK, body = Senders)))]
pub(super) async fn list_senders(State(api): State<Api>) -> Json<Senders> {
    let mut senders: Vec<_> = api.senders.0.iter().map(|row| row.value().clone()).collect();
    senders.sort_by(|a, b| (&a.bridge, a.address).cmp(&(&b.bridge, b.address)));
    Json(Senders { senders })
}
