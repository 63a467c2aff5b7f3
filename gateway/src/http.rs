//! The HTTP API and the metrics.

mod bodies;
mod bridges;
mod classes;
mod codelets;
mod connections;
mod console;
mod diagnosis;
mod entities;
mod federates;
mod guard;
mod metrics;
mod objects;
mod openapi;
mod overloads;
mod resources;
mod scan;
mod senders;
mod sites;
mod subtrees;
mod websocket;
mod writes;

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use axum::extract::rejection::{PathRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::{Json, middleware};
use simfed_pdus::names::Names;
use utoipa::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

pub use self::guard::why_foreign;
pub use self::senders::SenderTable;
use crate::config::{Config, ConfigError, HttpConfig};
use crate::live::{Handle, Stopped};

/// What the handlers share.
#[derive(Clone)]
struct Api {
    gateway: Handle,
    senders: SenderTable,
    names: Names,
    overloads: overloads::Overloads,
    /// The world's name.
    world: Arc<str>,
    description: Arc<utoipa::openapi::OpenApi>,
}

/// An open port that is not yet being served.
#[derive(Debug)]
pub struct Server {
    listener: TcpListener,
    address: SocketAddr,
    guard: guard::Guard,
}

impl Server {
    pub fn bind(config: &HttpConfig) -> Result<Self, ConfigError> {
        let bound = match TcpListener::bind(config.listen) {
            Err(error) if error.kind() == ErrorKind::AddrInUse && config.gives_way => {
                TcpListener::bind((config.listen.ip(), 0))
            }
            bound => bound,
        };
        let opened = bound.and_then(|listener| {
            listener.set_nonblocking(true).and(listener.local_addr()).map(|address| (listener, address))
        });
        let (listener, address) = opened.map_err(|error| {
            let advice =
                if error.kind() == ErrorKind::AddrInUse { "; choose another port, or 0 for any free one" } else { "" };
            config.place.error(format!("cannot serve HTTP on {}: {error}{advice}", config.listen))
        })?;
        Ok(Self { listener, address, guard: guard::Guard::new(config) })
    }

    pub fn url(&self) -> String {
        format!("http://{}/", self.address)
    }

    /// Serves until it is dropped.
    pub async fn serve(self, config: &Config, gateway: Handle, senders: SenderTable) -> io::Result<()> {
        let (routes, description) = OpenApiRouter::with_openapi(openapi::Description::openapi())
            .routes(routes!(health))
            .routes(routes!(describe))
            .routes(routes!(metrics::page))
            .routes(routes!(entities::list_entities))
            .routes(routes!(objects::list_objects, objects::create_object))
            .routes(routes!(objects::get_object, objects::change_object, objects::delete_object))
            .routes(routes!(subtrees::save_subtree))
            .routes(routes!(subtrees::load_subtree))
            .routes(routes!(classes::list_classes))
            .routes(routes!(classes::get_class))
            .routes(routes!(classes::add_module))
            .routes(routes!(codelets::list_codelets))
            .routes(routes!(resources::list_resources, resources::add_resource))
            .routes(routes!(resources::get_resource, resources::delete_resource))
            .routes(routes!(bridges::list_bridges))
            .routes(routes!(senders::list_senders))
            .routes(routes!(federates::list_federates))
            .routes(routes!(sites::list_sites))
            .routes(routes!(diagnosis::findings))
            .routes(routes!(diagnosis::why))
            .routes(routes!(websocket::join))
            .split_for_parts();
        let (world, description) = (config.name.as_str().into(), openapi::complete(description).into());
        let overloads = overloads::Overloads::default();
        let router = routes
            .merge(console::routes())
            .fallback(async || Failure(StatusCode::NOT_FOUND, "no such page; /api/openapi.json lists the pages".into()))
            .method_not_allowed_fallback(async || {
                Failure(StatusCode::METHOD_NOT_ALLOWED, "this page takes other methods".into())
            })
            .layer(DefaultBodyLimit::disable())
            .layer(middleware::from_fn_with_state(bodies::Room::new(overloads.clone()), bodies::bound))
            .layer(middleware::from_fn_with_state(self.guard.clone(), guard::check))
            .with_state(Api {
                gateway,
                senders,
                names: config.names.clone(),
                overloads: overloads.clone(),
                world,
                description,
            });
        let listener = tokio::net::TcpListener::from_std(self.listener)?;
        match connections::serve(listener, router, self.guard, overloads).await {}
    }
}

/// Describes the API in OpenAPI 3.1.
#[utoipa::path(get, path = "/api/openapi.json", responses((status = OK, body = serde_json::Value)))]
async fn describe(State(api): State<Api>) -> Response {
    Json(&*api.description).into_response()
}

/// Answers 200 while every socket is open, the world's thread answers, and it has caught up with the federation.
#[utoipa::path(get, path = "/healthz", security(()), responses((status = OK, body = String)))]
async fn health(State(api): State<Api>) -> Result<&'static str, Failure> {
    match api.gateway.ask(|station| station.hub.is_ready()).await? {
        true => Ok("ok\n"),
        false => {
            Err(Failure(StatusCode::SERVICE_UNAVAILABLE, "still catching up with the federation or the store".into()))
        }
    }
}

/// A refusal, which is sent as `{"error": "..."}`.
struct Failure(StatusCode, String);

impl Failure {
    fn bad_request(cause: impl ToString) -> Self {
        Self(StatusCode::BAD_REQUEST, cause.to_string())
    }

    fn conflict(cause: impl ToString) -> Self {
        Self(StatusCode::CONFLICT, cause.to_string())
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.0, Json(openapi::Refusal { error: self.1 })).into_response()
    }
}

impl From<Stopped> for Failure {
    fn from(stopped: Stopped) -> Self {
        Self(StatusCode::SERVICE_UNAVAILABLE, stopped.to_string())
    }
}

impl From<tokio::task::JoinError> for Failure {
    fn from(error: tokio::task::JoinError) -> Self {
        Self(StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
    }
}

impl From<PathRejection> for Failure {
    fn from(rejection: PathRejection) -> Self {
        Self::bad_request(rejection.body_text())
    }
}

impl From<QueryRejection> for Failure {
    fn from(rejection: QueryRejection) -> Self {
        Self::bad_request(rejection.body_text())
    }
}
