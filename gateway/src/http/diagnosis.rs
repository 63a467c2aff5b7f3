//! `/api/findings` and `/api/why`.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};
use simfed_bridges::dis::check::Findings;
use simfed_bridges::dis::{self, Explanation};
use simfed_federation::world::{DisKey, ObjectId};
use simfed_pdus::dis::EntityId;
use utoipa::{IntoParams, ToSchema};

use super::scan::SLICE;
use super::{Api, Failure};

/// A marking that more entities than this share says little about any of them.
const MOST_MATCHES: usize = 100;

/// Lists what is wrong with the exercise.
#[utoipa::path(get, path = "/api/findings", responses((status = OK, body = Findings)))]
pub(super) async fn findings(State(api): State<Api>) -> Result<Json<Findings>, Failure> {
    Ok(Json(api.gateway.ask(|station| station.hub.dis.checker().findings_later()).await?()))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameters {
    /// A marking, a DIS id such as 1:2:3, or an object's id or name.
    entity: String,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Why {
    entity: String,
    /// One for each entity that answers to the name; if none does, one with no id.
    matches: Vec<Match>,
}

#[derive(Serialize, ToSchema)]
struct Match {
    #[schema(value_type = Option<String>)]
    id: Option<ObjectId>,
    #[schema(value_type = Option<String>)]
    dis_id: Option<EntityId>,
    exercise: Option<u8>,
    marking: Option<String>,
    in_world: bool,
    federate: Option<String>,
    bridges: Vec<Explanation>,
}

/// Says what became of an entity on each bridge.
#[utoipa::path(get, path = "/api/why", params(Parameters), responses((status = OK, body = Why)))]
pub(super) async fn why(
    State(api): State<Api>,
    parameters: Result<Query<Parameters>, QueryRejection>,
) -> Result<Json<Why>, Failure> {
    let Query(Parameters { entity }) = parameters?;
    if entity.trim().is_empty() {
        return Err(Failure::bad_request("`entity` is empty; give a marking, or an id such as 1:2:3"));
    }
    let query = dis::Query::new(&entity);
    let mut found: Vec<(DisKey, String)> = Vec::new();
    for start in (0..).step_by(SLICE) {
        let asked = query.clone();
        let slice = api.gateway.ask(move |station| {
            let (world, end) = (&station.hub.world, start + SLICE);
            let named = world.objects_in(start..end).filter_map(|object| asked.find(object));
            let named: Vec<_> = named.chain(station.hub.dis.absent(&asked, start..end)).collect();
            (named, end >= world.slots().max(dis::MOST_ABSENCES))
        });
        let (named, is_last) = slice.await?;
        found.extend(named);
        if is_last || found.len() >= MOST_MATCHES {
            break;
        }
    }
    found.sort();
    found.dedup_by_key(|(key, _)| *key);
    found.truncate(MOST_MATCHES);

    let matches = api.gateway.ask(move |station| {
        let (hub, now) = (&station.hub, station.clock.now());
        let explain = |found: Option<(DisKey, String)>| {
            let (key, marking) = found.unzip();
            let object = key.and_then(|key| hub.world.entity(key));
            Match {
                id: object.map(|object| object.id()),
                dis_id: key.map(|key| key.entity),
                exercise: key.map(|key| key.exercise),
                marking,
                in_world: object.is_some(),
                federate: object.and_then(|object| hub.node_name(object.updated_by().node)).map(String::from),
                bridges: hub.dis.explain(&hub.world, key, now),
            }
        };
        if found.is_empty() { vec![explain(None)] } else { found.into_iter().map(Some).map(explain).collect() }
    });
    Ok(Json(Why { entity, matches: matches.await? }))
}
