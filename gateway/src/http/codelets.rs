//! `/api/codelets`.

use axum::Json;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, State};
use serde::{Deserialize, Serialize};
use simfed_federation::codelets::CodeletStatus;
use simfed_federation::world::ObjectId;
use utoipa::{IntoParams, ToSchema};

use super::{Api, Failure};

const DEFAULT_LIMIT: usize = 1000;
/// Forwarding waits while this many are read.
const READ_AT_ONCE: usize = 128;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Parameters {
    /// How many at most, 1,000 by default.
    #[param(value_type = Option<u16>, minimum = 1)]
    limit: Option<std::num::NonZeroU16>,
    /// The `next` of the page before, or the id of the first codelet that is wanted.
    next: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct CodeletList {
    codelets: Vec<Codelet>,
    next: Option<String>,
}

/// A codelet, as it stands on this gateway.
#[derive(Serialize, ToSchema)]
struct Codelet {
    id: String,
    name: String,
    host: Option<String>,
    /// The gateway's own file that its script is.
    file: Option<String>,
    /// `Owner`, `Others` or `Everywhere`.
    runs_on: String,
    /// `running`, `waiting`, `elsewhere`, `refused` or `failed`.
    status: &'static str,
    /// Why it is not running here.
    reason: String,
    /// The last lines that it printed here.
    log: Vec<String>,
}

impl From<CodeletStatus> for Codelet {
    fn from(CodeletStatus { id, name, host, file, runs_on, standing, reason, log }: CodeletStatus) -> Self {
        let (id, host, runs_on) = (id.to_string(), host.map(|host| host.to_string()), format!("{runs_on:?}"));
        Self { id, name, host, file, runs_on, status: standing.name(), reason, log }
    }
}

/// Lists the codelets, with why each runs here or does not.
#[utoipa::path(get, path = "/api/codelets", params(Parameters), responses((status = OK, body = CodeletList)))]
pub(super) async fn list_codelets(
    State(api): State<Api>,
    choice: Result<Query<Parameters>, QueryRejection>,
) -> Result<Json<CodeletList>, Failure> {
    let Query(Parameters { limit, next }) = choice?;
    let from =
        next.map(|id| id.parse().map_err(|_| Failure::bad_request("`next` is not an object's id"))).transpose()?;
    let limit = limit.map_or(DEFAULT_LIMIT, |limit| limit.get().into());
    let (mut codelets, mut next): (Vec<Codelet>, Option<ObjectId>) = (Vec::new(), Some(from.unwrap_or_default()));
    while let Some(from) = next.filter(|_| codelets.len() < limit) {
        let count = READ_AT_ONCE.min(limit - codelets.len());
        let read = api.gateway.ask(move |it| it.hub.codelets.statuses(&it.hub.world, from).take(count + 1).collect());
        let statuses: Vec<CodeletStatus> = read.await?;
        next = statuses.get(count).map(|status| status.id);
        codelets.extend(statuses.into_iter().take(count).map(Codelet::from));
    }
    Ok(Json(CodeletList { codelets, next: next.map(|id| id.to_string()) }))
}
