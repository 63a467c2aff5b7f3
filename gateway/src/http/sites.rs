//! `/api/sites`.

use axum::Json;
use axum::extract::State;
use axum::http::StatusCode;
use serde::Serialize;
use simfed_bridges::sites::{self, Status};
use utoipa::ToSchema;

use super::{Api, Failure};
use crate::live::SitesSnapshot;

/// This gateway's site, and its links to the others.
#[derive(Serialize, ToSchema)]
pub(super) struct SitePage {
    site: String,
    node: String,
    /// False while another gateway of the federation speaks for the site, or none reaches another site.
    active: bool,
    links: Vec<SiteLink>,
}

#[derive(Serialize, ToSchema)]
struct SiteLink {
    site: String,
    /// The gateway that speaks for it.
    node: String,
    state: sites::State,
    /// Whether what is sent to it is thinned.
    thinned: bool,
    /// In seconds.
    round_trip: Option<f64>,
    /// Its clock less ours, in seconds.
    clock_offset: Option<f64>,
    /// Seconds since it was last heard.
    age: f64,
    objects_sent: usize,
    objects_received: usize,
    bytes_sent: u64,
    bytes_received: u64,
    /// What would have been sent without thinning and compression.
    bytes_offered: u64,
    /// Bytes offered for each byte sent.
    saving: Option<f64>,
    queue_bytes: usize,
    queue_objects: usize,
    /// In bytes a second.
    budget: Option<u64>,
}

impl From<Status> for SiteLink {
    fn from(link: Status) -> Self {
        let Status {
            site,
            state,
            clock_offset,
            objects_sent,
            objects_received,
            queue_bytes,
            queue_objects,
            budget,
            ..
        } = link;
        let sites::Counters { bytes_sent, bytes_received, bytes_offered, .. } = link.counters;
        Self {
            site,
            node: link.node.to_string(),
            state,
            thinned: link.is_thinned,
            round_trip: link.round_trip.map(|time| time.as_secs_f64()),
            clock_offset,
            age: link.age.as_secs_f64(),
            objects_sent,
            objects_received,
            bytes_sent,
            bytes_received,
            bytes_offered,
            saving: link.counters.saving(),
            queue_bytes,
            queue_objects,
            budget,
        }
    }
}

/// The links to other sites.
#[utoipa::path(get, path = "/api/sites", responses((status = OK, body = SitePage), (status = NOT_FOUND, description = "There is no [sites] table", body = super::openapi::Refusal)))]
pub(super) async fn list_sites(State(api): State<Api>) -> Result<Json<SitePage>, Failure> {
    let snapshot = api.gateway.ask(|station| station.sites_snapshot()).await?;
    let SitesSnapshot { site, node, is_active, links, .. } =
        snapshot.ok_or_else(|| Failure(StatusCode::NOT_FOUND, "this gateway has no [sites] table".into()))?;
    Ok(Json(SitePage {
        site,
        node: node.to_string(),
        active: is_active,
        links: links.into_iter().map(Into::into).collect(),
    }))
}
