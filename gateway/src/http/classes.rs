//! `/api/classes` and `/api/modules`.

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use simfed_federation::federate::ClassName;
use simfed_federation::schema::{Attribute, Class, ClassKind, Module, Schema, Transportation};
use utoipa::{IntoParams, ToSchema};

use super::{Api, Failure};

#[derive(Serialize, ToSchema)]
pub(super) struct ClassList {
    classes: Vec<ClassSummary>,
}

#[derive(Serialize, ToSchema)]
struct ClassSummary {
    /// The full name, root included.
    name: String,
    /// `object` or `interaction`.
    kind: &'static str,
}

impl ClassSummary {
    fn of(class: &Class) -> Self {
        Self { name: class.name.clone(), kind: if class.kind == ClassKind::Object { "object" } else { "interaction" } }
    }
}

#[derive(Serialize, ToSchema)]
pub(super) struct ClassDetails {
    #[serde(flatten)]
    summary: ClassSummary,
    /// Its attributes or parameters, inherited ones first.
    attributes: Vec<AttributeDetails>,
}

#[derive(Serialize, ToSchema)]
struct AttributeDetails {
    name: String,
    #[serde(rename = "type")]
    data_type: String,
    reliable: bool,
    /// The plainest value, which shows the shape of the JSON.
    default: Value,
}

/// Lists the object and interaction classes, parents first.
#[utoipa::path(get, path = "/api/classes", responses((status = OK, body = ClassList)))]
pub(super) async fn list_classes(State(api): State<Api>) -> Result<Json<ClassList>, Failure> {
    Ok(Json(ClassList { classes: api.schema().await?.classes().map(ClassSummary::of).collect() }))
}

/// Gets a class with its attributes.
#[utoipa::path(
    get,
    path = "/api/classes/{class}",
    params(("class" = String, Path, description = "Its name, or an ending that no other class has")),
    responses((status = OK, body = ClassDetails))
)]
pub(super) async fn get_class(
    State(api): State<Api>,
    name: Result<Path<String>, PathRejection>,
) -> Result<Json<ClassDetails>, Failure> {
    let (name, schema) = (name?.0, api.schema().await?);
    let class = ClassName::Text(&name).find(&schema, ClassKind::Object);
    let class = class.map_err(|error| Failure(StatusCode::NOT_FOUND, error.to_string()))?;
    let details = |attribute: &Attribute| AttributeDetails {
        name: attribute.name.clone(),
        data_type: attribute.data_type.clone(),
        reliable: attribute.transportation == Transportation::Reliable,
        default: schema.default_value(attribute).and_then(|it| schema.to_json(attribute, &it)).unwrap_or_default(),
    };
    Ok(Json(ClassDetails { summary: ClassSummary::of(class), attributes: class.attributes().map(details).collect() }))
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub(super) struct ModuleSource {
    /// The id of a resource that is the module, in place of a body.
    resource: Option<String>,
}

/// Adds a FOM module, which reaches every node. The answer lists the classes that are new.
#[utoipa::path(
    post,
    path = "/api/modules",
    params(ModuleSource),
    request_body(content = String, content_type = "application/xml", description = "An IEEE 1516.2 FOM module"),
    responses((status = CREATED, body = ClassList))
)]
pub(super) async fn add_module(
    State(api): State<Api>,
    source: Result<Query<ModuleSource>, QueryRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Result<(StatusCode, Json<ClassList>), Failure> {
    let xml = match (source?.0.resource, body?) {
        (None, body) => body,
        (Some(id), body) if body.is_empty() => api.fetch_resource(&id).await?,
        _ => return Err(Failure::bad_request("give a module in the body or as `resource`, not both")),
    };
    let before = api.schema().await?;
    // Forwarding waits for a merge, so only one that is known to work is made there.
    let (module, classes) = tokio::task::spawn_blocking(move || try_out(&xml, &before)).await??;
    api.gateway.ask(|station| station.hub.world.merge_modules([module])).await?.map_err(Failure::conflict)?;
    api.acknowledge().await?;
    Ok((StatusCode::CREATED, Json(ClassList { classes })))
}

fn try_out(xml: &[u8], before: &Schema) -> Result<(Module, Vec<ClassSummary>), Failure> {
    let (module, mut after) = (Module::from_xml(xml).map_err(Failure::bad_request)?, before.clone());
    after.merge(module.clone()).map_err(Failure::conflict)?;
    Ok((module, after.classes().filter(|class| before.class(class.id).is_none()).map(ClassSummary::of).collect()))
}
