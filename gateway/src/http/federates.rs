//! `/api/federates`.

use axum::Json;
use axum::extract::State;
use serde::Serialize;
use simfed_federation::replication::Peer;
use simfed_federation::world::{FederateId, NodeId};
use utoipa::ToSchema;

use super::{Api, Failure};
use crate::live::Station;

#[derive(Serialize, ToSchema)]
#[schema(as = Federates)]
pub(super) struct Page {
    #[schema(value_type = String)]
    node: NodeId,
    name: Option<String>,
    ready: bool,
    members: Vec<Member>,
    federates: Vec<Federate>,
}

/// A bridge, or another federate that lives in this gateway.
#[derive(Serialize, ToSchema)]
struct Member {
    #[schema(value_type = String)]
    id: FederateId,
    name: String,
    standby: bool,
}

#[derive(Serialize, ToSchema)]
struct Federate {
    #[schema(value_type = String)]
    node: NodeId,
    name: String,
    round_trip: Option<f64>,
    age: f64,
    datagrams_received: u64,
    datagrams_lost: u64,
}

/// Lists this gateway's members, and the other nodes of its federation.
#[utoipa::path(get, path = "/api/federates", responses((status = OK, body = Page)))]
pub(super) async fn list_federates(State(api): State<Api>) -> Result<Json<Page>, Failure> {
    Ok(Json(api.gateway.ask(|station| page(station)).await?))
}

fn page(station: &Station) -> Page {
    let (hub, now) = (&station.hub, station.clock.now());
    let member = |(id, name): (FederateId, &str)| {
        let standby = hub.dis.bridges().iter().any(|bridge| bridge.settings().name == name && bridge.stands_by());
        Member { id, name: name.into(), standby }
    };
    let federate = |peer: &Peer| Federate {
        node: peer.node,
        name: peer.name.clone(),
        round_trip: peer.round_trip.map(|time| time.as_secs_f64()),
        age: now.seconds_since(peer.heard_at),
        datagrams_received: peer.datagrams_received,
        datagrams_lost: peer.datagrams_lost,
    };
    Page {
        node: hub.world.node(),
        name: hub.node_name(hub.world.node()).map(String::from),
        ready: hub.is_ready(),
        members: hub.world.federates().map(member).collect(),
        federates: station.replica().into_iter().flat_map(|replica| replica.peers()).map(federate).collect(),
    }
}
