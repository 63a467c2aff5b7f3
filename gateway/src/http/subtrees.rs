//! `/api/objects/{object}/subtree` and `/api/subtrees`: a subtree as a file.

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use serde::{Deserialize, Serialize};
use simfed_bridges::json::{Context, Refusal};
use simfed_federation::store::subtree::{LONGEST_FILE, Loading, NewObject, Saving, Subtree, SubtreeError};
use simfed_federation::world::{ObjectId, World};
use tokio::task::spawn_blocking;
use utoipa::{IntoParams, ToSchema};

use super::{Api, Failure};

/// How many objects are made or deleted in one turn, while forwarding waits.
const AT_ONCE: usize = 64;

impl From<SubtreeError> for Failure {
    fn from(error: SubtreeError) -> Self {
        Self::bad_request(error)
    }
}

/// Saves an object and all below it, with the classes and resources that they need.
#[utoipa::path(
    get,
    path = "/api/objects/{object}/subtree",
    params(("object" = String, Path, description = "The root's id or name")),
    responses((status = OK, body = Object, description = "A subtree file"))
)]
pub(super) async fn save_subtree(
    State(api): State<Api>,
    root: Result<Path<String>, PathRejection>,
) -> Result<impl IntoResponse, Failure> {
    let root = root?.0;
    api.await_load().await?;
    let copied = api.gateway.ask(move |station| {
        let world = &station.hub.world;
        Saving::of(world, Context::find(world, &root)?.id()).map_err(Failure::conflict)
    });
    let (saving, mut resources) = (copied.await??, BTreeMap::new());
    for id in saving.resources() {
        let fetched = api.fetch_resource(&id.to_string()).await;
        resources
            .insert(id, fetched.map_err(|it| Failure::conflict(format!("the subtree needs resource {id}: {}", it.1)))?);
    }
    let file = spawn_blocking(|| saving.finish(resources).map(|it| it.to_json())).await?.map_err(Failure::conflict)?;
    if file.len() > LONGEST_FILE {
        return Err(Failure::conflict(format!(
            "the file would have more than the {LONGEST_FILE} bytes that can be loaded"
        )));
    }
    Ok(([(CONTENT_TYPE, "application/json")], file))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Destination {
    /// The id or name of the object to load it under.
    parent: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub(super) struct Loaded {
    /// The new root.
    #[schema(value_type = String)]
    id: ObjectId,
    /// How many objects were made.
    objects: usize,
}

/// Makes new objects from a subtree file.
#[utoipa::path(
    post,
    path = "/api/subtrees",
    params(Destination),
    request_body(content = Object, description = "A subtree file"),
    responses((status = CREATED, body = Loaded))
)]
pub(super) async fn load_subtree(
    State(api): State<Api>,
    destination: Result<Query<Destination>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Result<(StatusCode, Json<Loaded>), Failure> {
    let (parent, body) = (destination?.0.parent, body?);
    api.await_load().await?;
    let file = spawn_blocking(move || Subtree::parse(&body)).await??;
    let objects = file.object_count();
    let reserved = api.gateway.ask(move |station| {
        let world = &mut station.hub.world;
        let parent = parent.map(|name| Context::find(world, &name).map(|it| it.id())).transpose()?;
        Ok::<_, Failure>((world.schema().clone(), world.reserve_ids(objects as u64), parent))
    });
    let (schema, id, parent) = reserved.await??;
    let loading = spawn_blocking(move || Loading::new(file, schema, id, parent)).await??;
    // A client that hangs up must not leave half of it behind.
    tokio::spawn(load(api, loading)).await??;
    Ok((StatusCode::CREATED, Json(Loaded { id, objects })))
}

async fn load(api: Api, Loading { classes, resources, objects }: Loading) -> Result<(), Failure> {
    let objects: Arc<[NewObject]> = objects.into();
    let named = objects.clone();
    let prepared = api.gateway.ask(move |station| {
        let hub = &mut station.hub;
        check_names(&hub.world, &named)?;
        classes.map(|classes| hub.world.merge_modules([classes])).transpose().map_err(Failure::conflict)?;
        Ok::<_, Failure>(resources.into_iter().try_for_each(|resource| hub.resources.add(resource).map(drop))?)
    });
    prepared.await??;
    for first in (0..objects.len()).step_by(AT_ONCE) {
        let all = objects.clone();
        let created = api.gateway.ask(move |station| {
            let (member, now) = (station.hub.json.editor.member(), station.clock.now());
            all[first..].iter().take(AT_ONCE).try_for_each(|object| object.create(&mut station.hub.world, member, now))
        });
        if let Err(error) = created.await? {
            undo(&api, &objects[..objects.len().min(first + AT_ONCE)]).await?;
            return Err(Refusal::from(error).into());
        }
    }
    api.acknowledge().await
}

fn check_names(world: &World, objects: &[NewObject]) -> Result<(), Failure> {
    match objects.iter().filter_map(|object| object.name.as_deref()).find(|name| world.object_named(name).is_some()) {
        Some(name) => {
            Err(Failure::conflict(format!("an object named {name:?} exists; delete it, or change the file's `name`")))
        }
        None => Ok(()),
    }
}

async fn undo(api: &Api, objects: &[NewObject]) -> Result<(), Failure> {
    for some in objects.rchunks(AT_ONCE) {
        let ids: Vec<_> = some.iter().rev().map(|object| object.id).collect();
        let deleted = api.gateway.ask(move |station| {
            let (member, now) = (station.hub.json.editor.member(), station.clock.now());
            // One that was never made, or that someone has taken since, is not ours to delete.
            ids.into_iter().for_each(|id| _ = station.hub.world.delete(member, id, now));
        });
        deleted.await?;
    }
    Ok(())
}
