//! `/api/resources`.

use std::task::Poll;
use std::time::Duration;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use serde::Serialize;
use simfed_federation::resources::{Resource, ResourceError, ResourceId};
use utoipa::ToSchema;

use super::{Api, Failure};

/// How often a request that waits for a fetch looks at it.
const LOOK_EVERY: Duration = Duration::from_millis(5);

#[derive(Serialize, ToSchema)]
pub(super) struct ResourceList {
    resources: Vec<HeldResource>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct HeldResource {
    /// Its BLAKE3 hash, in 64 hexadecimal digits.
    id: String,
    size: usize,
    /// It was added here, and not merely fetched, so it is never dropped for room.
    added: bool,
}

impl Api {
    /// Keeps bytes as a resource. The caller has yet to acknowledge that.
    async fn keep_resource(&self, bytes: Bytes) -> Result<ResourceId, Failure> {
        let resource = tokio::task::spawn_blocking(|| Resource::new(bytes)).await?;
        Ok(self.gateway.ask(|station| station.hub.upload(resource, station.clock.now())).await??)
    }

    pub(super) async fn fetch_resource(&self, id: &str) -> Result<Bytes, Failure> {
        let id = id.parse()?;
        loop {
            match self.gateway.ask(move |station| station.hub.resources.fetch(id)).await? {
                Poll::Ready(outcome) => return Ok(outcome?),
                Poll::Pending => tokio::time::sleep(LOOK_EVERY).await,
            }
        }
    }
}

/// Lists the resources that this gateway has.
#[utoipa::path(get, path = "/api/resources", responses((status = OK, body = ResourceList)))]
pub(super) async fn list_resources(State(api): State<Api>) -> Result<Json<ResourceList>, Failure> {
    let held = api.gateway.ask(|station| station.hub.resources.held().collect::<Vec<_>>()).await?;
    let resources = held.into_iter().map(|(id, size, added)| HeldResource { id: id.to_string(), size, added });
    Ok(Json(ResourceList { resources: resources.collect() }))
}

/// Adds a script, a model or any other bytes, which every node can then fetch.
#[utoipa::path(
    post,
    path = "/api/resources",
    request_body(content = String, content_type = "application/octet-stream"),
    responses((status = CREATED, body = HeldResource))
)]
pub(super) async fn add_resource(
    State(api): State<Api>,
    body: Result<Bytes, BytesRejection>,
) -> Result<(StatusCode, Json<HeldResource>), Failure> {
    let bytes = body?;
    let (size, id) = (bytes.len(), api.keep_resource(bytes).await?);
    api.acknowledge().await?;
    Ok((StatusCode::CREATED, Json(HeldResource { id: id.to_string(), size, added: true })))
}

/// Gets a resource, from another node if need be.
#[utoipa::path(
    get,
    path = "/api/resources/{resource}",
    params(("resource" = String, Path, description = "Its id")),
    responses((status = OK, body = String, content_type = "application/octet-stream"))
)]
pub(super) async fn get_resource(
    State(api): State<Api>,
    id: Result<Path<String>, PathRejection>,
) -> Result<Bytes, Failure> {
    api.fetch_resource(&id?.0).await
}

/// Drops this gateway's copy of a resource.
#[utoipa::path(
    delete,
    path = "/api/resources/{resource}",
    params(("resource" = String, Path, description = "Its id")),
    responses((status = NO_CONTENT))
)]
pub(super) async fn delete_resource(
    State(api): State<Api>,
    id: Result<Path<String>, PathRejection>,
) -> Result<StatusCode, Failure> {
    let id = id?.parse()?;
    if !api.gateway.ask(move |station| station.hub.drop_resource(id, station.clock.now())).await? {
        return Err(Failure(StatusCode::NOT_FOUND, "this gateway does not have the resource".into()));
    }
    api.acknowledge().await.map(|()| StatusCode::NO_CONTENT)
}

impl From<ResourceError> for Failure {
    fn from(error: ResourceError) -> Self {
        let status = match error {
            ResourceError::NotAnId => StatusCode::BAD_REQUEST,
            ResourceError::NotFound => StatusCode::NOT_FOUND,
            ResourceError::TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            ResourceError::Full(_) => StatusCode::INSUFFICIENT_STORAGE,
            ResourceError::TooMany => StatusCode::SERVICE_UNAVAILABLE,
            ResourceError::Corrupt(_) | ResourceError::Stalled(_) => StatusCode::BAD_GATEWAY,
        };
        Self(status, error.to_string())
    }
}
