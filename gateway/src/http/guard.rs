//! Who may use the API.

use std::net::IpAddr;

use axum::extract::{Request, State};
use axum::http::header::{
    AUTHORIZATION, HOST, ORIGIN, SEC_WEBSOCKET_PROTOCOL, WWW_AUTHENTICATE, X_CONTENT_TYPE_OPTIONS,
};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::{Failure, console};
use crate::config::{Credential, HttpConfig};

#[derive(Clone, Debug)]
pub(super) struct Guard {
    on_loopback: bool,
    credential: Option<Credential>,
}

impl Guard {
    pub fn new(config: &HttpConfig) -> Self {
        Self { on_loopback: config.listen.ip().is_loopback(), credential: config.credential.clone() }
    }

    /// Whether a request with these headers could have any page.
    pub fn admits(&self, headers: &HeaderMap) -> bool {
        why_foreign(headers, self.on_loopback).is_none() && self.has_credential(headers)
    }

    fn has_credential(&self, headers: &HeaderMap) -> bool {
        self.credential.as_ref().is_none_or(|ours| offered_token(headers).is_some_and(|token| ours.matches(&token)))
    }
}

pub(super) async fn check(State(guard): State<Guard>, request: Request, next: Next) -> Response {
    let mut response = match refusal(&guard, &request) {
        Some(refusal) => refusal,
        None => next.run(request).await,
    };
    response.headers_mut().insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    response
}

/// Why a request is taken to come from a web page that is not ours, if it is.
pub fn why_foreign(headers: &HeaderMap, on_loopback: bool) -> Option<&'static str> {
    let header = |name| headers.get(name).map(|value| value.to_str().unwrap_or_default());
    let host = header(HOST);
    // A page elsewhere can point its own name at 127.0.0.1, and would then pass for our origin.
    if on_loopback && host.is_some_and(|host| !is_loopback(host)) {
        return Some("on loopback the Host must be localhost or a loopback address");
    }
    let is_ours = |origin: &str| {
        origin.split_once("://").zip(host).is_some_and(|((_, from), host)| from.eq_ignore_ascii_case(host))
    };
    header(ORIGIN).is_some_and(|origin| !is_ours(origin)).then_some("requests from pages of another origin are refused")
}

fn refusal(guard: &Guard, request: &Request) -> Option<Response> {
    if let Some(cause) = why_foreign(request.headers(), guard.on_loopback) {
        return Some(Failure(StatusCode::FORBIDDEN, cause.into()).into_response());
    }
    let path = request.uri().path();
    if path == "/healthz" || console::has(path) || guard.has_credential(request.headers()) {
        return None;
    }
    let failure = Failure(StatusCode::UNAUTHORIZED, "send the token as `Authorization: Bearer TOKEN`".into());
    Some(([(WWW_AUTHENTICATE, "Bearer")], failure).into_response())
}

/// A browser cannot add a header to a WebSocket's request, and offers its token as a subprotocol, in hexadecimal.
fn offered_token(headers: &HeaderMap) -> Option<String> {
    let header = |name| headers.get(name)?.to_str().ok();
    if let Some((scheme, token)) = header(AUTHORIZATION).and_then(|value| value.split_once(' ')) {
        return scheme.eq_ignore_ascii_case("bearer").then(|| token.trim().into());
    }
    let token = header(SEC_WEBSOCKET_PROTOCOL)?.split(',').find_map(|offer| offer.trim().strip_prefix("bearer."))?;
    String::from_utf8(hex::decode(token).ok()?).ok()
}

fn is_loopback(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host();
        name.eq_ignore_ascii_case("localhost")
            || name.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
    })
}
