//! `/api/bridges`.

use std::collections::BTreeMap;

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use simfed_bridges::counters::{DropReason, Flow};
use simfed_federation::time::Time;
use utoipa::ToSchema;

use super::{Api, Failure};

#[derive(Serialize, ToSchema)]
pub(super) struct BridgeList {
    /// The world's name.
    world: String,
    #[schema(value_type = String, format = DateTime)]
    time: Time,
    bridges: Vec<Bridge>,
}

/// A DIS bridge, with its counts since the gateway started.
#[derive(Serialize, ToSchema)]
struct Bridge {
    name: String,
    listen: Option<String>,
    send: Vec<String>,
    accept: Option<String>,
    forward: Option<String>,
    standby: bool,
    senders: usize,
    received: Traffic,
    sent: Traffic,
    /// PDUs that were not passed on, by reason.
    dropped: BTreeMap<&'static str, u64>,
    /// How many of those were lost, and not stopped on purpose.
    lost: u64,
}

#[derive(Serialize, ToSchema)]
struct Traffic {
    pdus: u64,
    bytes: u64,
}

/// Lists the DIS bridges, with their traffic and drops.
#[utoipa::path(get, path = "/api/bridges", responses((status = OK, body = BridgeList)))]
pub(super) async fn list_bridges(State(api): State<Api>) -> Result<Json<BridgeList>, Failure> {
    let copy = api.gateway.ask(|station| {
        let filters = station.hub.dis.bridges().iter().map(|it| [&it.settings().accept, &it.settings().forward]);
        let filters: Vec<_> = filters.map(|pair| pair.map(Option::clone)).collect();
        (station.snapshot().bridges, filters, station.addresses(), station.clock.now())
    });
    let (snapshots, filters, addresses, time) = copy.await?;
    let traffic = |flow: &Flow| Traffic { pdus: flow.pdus(), bytes: flow.bytes };
    let bridges = snapshots.into_iter().zip(filters).zip(addresses).map(|((bridge, filters), (listen, send))| {
        let ([accept, forward], counters) = (filters.map(|it| it.map(|filter| filter.to_string())), &bridge.counters);
        Bridge {
            listen: listen.map(|address| address.to_string()),
            send: send.iter().map(ToString::to_string).collect(),
            accept,
            forward,
            standby: bridge.stands_by,
            senders: bridge.senders,
            received: traffic(&counters.received),
            sent: traffic(&counters.sent),
            dropped: DropReason::ALL.into_iter().map(|reason| (reason.label(), counters.dropped(reason))).collect(),
            lost: DropReason::ALL.into_iter().filter(|it| it.is_loss()).map(|reason| counters.dropped(reason)).sum(),
            name: bridge.name,
        }
    });
    Ok(Json(BridgeList { world: api.world.to_string(), time, bridges: bridges.collect() }))
}
