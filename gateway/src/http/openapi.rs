//! What the OpenAPI description says beyond what the handlers and their types do.

use axum::http::StatusCode;
use serde::Serialize;
use utoipa::openapi::security::{Http, HttpAuthScheme, SecurityScheme};
use utoipa::openapi::{Content, Ref, RefOr, ResponseBuilder};
use utoipa::{OpenApi, ToSchema};

#[derive(OpenApi)]
#[openapi(
    info(title = "simfed", description = "The HTTP API of a simfed gateway."),
    components(schemas(Refusal)),
    security((), ("token" = []))
)]
pub(super) struct Description;

/// Why a request failed.
#[derive(Serialize, ToSchema)]
pub(super) struct Refusal {
    pub error: String,
}

/// Adds what every route has in common: the token, and the form of a refusal.
pub(super) fn complete(mut description: utoipa::openapi::OpenApi) -> utoipa::openapi::OpenApi {
    let token = SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer));
    description.components.get_or_insert_default().add_security_scheme("token", token);
    let refusal = ResponseBuilder::new()
        .description("A refusal")
        .content("application/json", Content::new(Some(Ref::from_schema_name(Refusal::name()))))
        .build();
    for path in description.paths.paths.values_mut() {
        for operation in [&mut path.get, &mut path.post, &mut path.patch, &mut path.delete].into_iter().flatten() {
            // OpenAPI 3.1 wants every response described.
            for (status, response) in &mut operation.responses.responses {
                if let RefOr::T(response) = response
                    && response.description.is_empty()
                {
                    let reason = status.parse().ok().and_then(|status: StatusCode| status.canonical_reason());
                    response.description = reason.unwrap_or(status).into();
                }
            }
            operation.responses.responses.insert("default".into(), refusal.clone().into());
        }
    }
    description
}
