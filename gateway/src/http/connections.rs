//! Accepting HTTP connections, and bounding their number and their time.

use std::convert::Infallible;
use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use axum::Router;
use axum::http::header::CONNECTION;
use axum::http::{Request, StatusCode};
use axum::response::IntoResponse;
use axum::serve::Listener;
use futures_util::future::{Either, ok};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use simfed_federation::net::{Stranger, Strangers};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{Notify, Semaphore};
use tokio::time::timeout;

use super::guard::Guard;
use super::overloads::{Overload, Overloads};

/// Connections that have made a permitted request. A WebSocket is counted among the JSON bridge's clients instead.
const MOST_CLIENTS: usize = 1024;
/// Connections that have not. The oldest gives way to a new one.
const MOST_STRANGERS: usize = 512;
/// A request's line and headers.
const LONGEST_HEAD: usize = 128 << 10;
/// The time to send them in, which is also how long a connection may be idle.
const HEAD_TIME: Duration = Duration::from_secs(20);
/// The time to send a body and to take the answer, however slowly.
const EXCHANGE_TIME: Duration = Duration::from_secs(15 * 60);

#[derive(Clone)]
struct Door {
    router: Router,
    guard: Guard,
    seats: Arc<Semaphore>,
    overloads: Overloads,
}

pub(super) async fn serve(mut listener: TcpListener, router: Router, guard: Guard, overloads: Overloads) -> Infallible {
    let door = Door { router, guard, seats: Semaphore::new(MOST_CLIENTS).into(), overloads };
    let mut strangers = Strangers::new(MOST_STRANGERS);
    loop {
        // This waits out a failure, such as for want of file descriptors.
        let (socket, _) = Listener::accept(&mut listener).await;
        if strangers.take_on(|stranger| door.clone().serve(socket, stranger)).await {
            door.overloads.count(Overload::Displaced);
        }
    }
}

impl Door {
    async fn serve(self, socket: TcpStream, stranger: Arc<Stranger>) {
        // If this fails, a WebSocket's small messages only wait a little longer.
        _ = socket.set_nodelay(true);
        let (routes, requested) = (TowerToHyperService::new(self.router.clone()), Notify::new());
        let seat = OnceLock::new();
        let service = service_fn(|request: Request<Incoming>| {
            requested.notify_one();
            if seat.get().is_none() && self.guard.admits(request.headers()) {
                let Ok(permit) = self.seats.clone().try_acquire_owned() else {
                    let cause = format!("the gateway has {MOST_CLIENTS} HTTP connections, which is the most");
                    let refusal = self.overloads.refuse(Overload::Connections, StatusCode::SERVICE_UNAVAILABLE, cause);
                    return Either::Left(ok::<_, Infallible>(([(CONNECTION, "close")], refusal).into_response()));
                };
                seat.get_or_init(|| permit);
                stranger.becomes_known();
            }
            Either::Right(routes.call(request))
        });
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(HEAD_TIME).max_buf_size(LONGEST_HEAD);
        let mut connection = pin!(http.serve_connection(TokioIo::new(socket), service).with_upgrades());
        let overdue = async { while timeout(EXCHANGE_TIME, requested.notified()).await.is_ok() {} };
        tokio::select! {
            outcome = &mut connection => match outcome {
                Err(error) if error.is_parse_too_large() => self.overloads.count(Overload::TooLarge),
                // A client that has merely not come back has lost nothing.
                Err(error) if error.is_timeout() && seat.get().is_none() => self.overloads.count(Overload::Timeout),
                _ => {}
            },
            () = overdue => self.overloads.count(Overload::Timeout),
        }
    }
}
