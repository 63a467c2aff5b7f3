//! `/api/objects`.

use std::num::NonZeroUsize;

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::{IntoResponse, Response};
use serde::Deserialize;
use simfed_bridges::json::{Context, Draft, ShownObject, Write};
use simfed_federation::federate::ClassName;
use simfed_federation::schema::ClassKind;
use simfed_federation::time::Time;
use simfed_federation::vocabulary::typed::PARENT;
use simfed_federation::world::Object;
use utoipa::{IntoParams, ToSchema};

use super::scan::{Paging, passes, read_filter};
use super::writes::json_body;
use super::{Api, Failure};
use crate::hub::Hub;

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Choice {
    /// Only objects of this class or a subclass, or that carry it as a set.
    class: Option<String>,
    /// Only the children of the object with this id or name.
    parent: Option<String>,
    /// An expression of the filter language.
    filter: Option<String>,
    /// The page's size: 1,000 by default, and never more than 100,000.
    #[param(value_type = Option<usize>, minimum = 1)]
    limit: Option<NonZeroUsize>,
    /// The `next` of the page before.
    next: Option<usize>,
}

#[derive(ToSchema)]
#[expect(dead_code, reason = "it describes what `scan` writes")]
pub(super) struct ObjectPage {
    objects: Vec<ShownObject>,
    next: Option<String>,
}

/// Lists objects of any class.
#[utoipa::path(get, path = "/api/objects", params(Choice), responses((status = OK, body = ObjectPage)))]
pub(super) async fn list_objects(
    State(api): State<Api>,
    choice: Result<Query<Choice>, QueryRejection>,
) -> Result<Response, Failure> {
    let Query(Choice { class, parent, filter, limit, next }) = choice?;
    let schema = api.schema().await?;
    let filter = read_filter(filter, &schema)?;
    let class = class.map(|name| ClassName::Text(&name).find(&schema, ClassKind::Object).map(|class| class.id));
    let class = class.transpose().map_err(Failure::bad_request)?;
    let parent = api.gateway.ask(|it| parent.map(|name| Context::find(&it.hub.world, &name).map(Object::id)));
    let parent = parent.await?.transpose()?;
    let copy = move |Hub { world, .. }: &Hub, object: &Object, now: Time| {
        let is_wanted = class.is_none_or(|class| world.carries(object, class))
            && (parent.is_none() || object.get(PARENT) == Some(parent))
            && passes(world, object, filter.as_ref(), now);
        is_wanted.then(|| (object.clone(), now))
    };
    let names = api.names.clone();
    let show = move |(object, now)| ShownObject::new(&object, &schema, &names, now);
    Ok(api.scan("objects", Paging { limit, next }, copy, show))
}

/// Gets one object.
#[utoipa::path(
    get,
    path = "/api/objects/{object}",
    params(("object" = String, Path, description = "Its id or name")),
    responses((status = OK, body = ShownObject))
)]
pub(super) async fn get_object(
    State(api): State<Api>,
    object: Result<Path<String>, PathRejection>,
) -> Result<Json<ShownObject>, Failure> {
    show(&api, object?.0).await
}

/// Creates an object, which the gateway's `api` member owns.
#[utoipa::path(post, path = "/api/objects", request_body = Draft, responses((status = CREATED, body = ShownObject)))]
pub(super) async fn create_object(
    State(api): State<Api>,
    body: Result<Bytes, BytesRejection>,
) -> Result<impl IntoResponse, Failure> {
    let (draft, context) = look_up(&api, None, json_body(body)?).await?;
    let id = api.write(Write::Create(draft.into_creation(context)?)).await?;
    Ok((StatusCode::CREATED, [(LOCATION, format!("/api/objects/{id}"))], show(&api, id.to_string()).await?))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct Manner {
    /// Take over the attributes that others own, in place of asking them to make the change.
    #[serde(default)]
    acquire: bool,
}

/// Changes an object, whoever owns it.
#[utoipa::path(
    patch,
    path = "/api/objects/{object}",
    params(("object" = String, Path, description = "Its id or name"), Manner),
    request_body = Draft,
    responses((status = OK, body = ShownObject))
)]
pub(super) async fn change_object(
    State(api): State<Api>,
    object: Result<Path<String>, PathRejection>,
    manner: Result<Query<Manner>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Result<Json<ShownObject>, Failure> {
    let acquire = manner?.acquire;
    let (draft, context) = look_up(&api, Some(object?.0), json_body(body)?).await?;
    let id = api.write(Write::Change { edit: draft.into_edit(context)?, acquire }).await?;
    show(&api, id.to_string()).await
}

/// Deletes an object, having asked its owner for the right to.
#[utoipa::path(
    delete,
    path = "/api/objects/{object}",
    params(("object" = String, Path, description = "Its id or name")),
    responses((status = NO_CONTENT))
)]
pub(super) async fn delete_object(
    State(api): State<Api>,
    object: Result<Path<String>, PathRejection>,
) -> Result<StatusCode, Failure> {
    api.write(Write::Delete(object?.0)).await.map(|_| StatusCode::NO_CONTENT)
}

async fn look_up(api: &Api, object: Option<String>, draft: Draft) -> Result<(Draft, Context), Failure> {
    api.await_load().await?;
    let found = api.gateway.ask(move |station| {
        Context::new(&station.hub.world, object.as_deref(), Some(&draft), station.clock.now()).map(|it| (draft, it))
    });
    Ok(found.await??)
}

async fn show(api: &Api, name: String) -> Result<Json<ShownObject>, Failure> {
    let copy = api.gateway.ask(move |station| {
        let world = &station.hub.world;
        Context::find(world, &name).map(|object| (object.clone(), world.schema().clone(), station.clock.now()))
    });
    let (object, schema, now) = copy.await??;
    Ok(Json(ShownObject::new(&object, &schema, &api.names, now)))
}
