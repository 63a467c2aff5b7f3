//! The way of every change that the API makes to the world.

use std::time::{Duration, Instant};

use axum::Json;
use axum::body::Bytes;
use axum::extract::rejection::BytesRejection;
use axum::http::StatusCode;
use serde::de::DeserializeOwned;
use simfed_bridges::json::{Fault, Refusal, Write};
use simfed_federation::world::{ObjectId, Outcome};
use tokio::sync::oneshot;

use super::{Api, Failure};
use crate::live::Stopped;

/// How long a write waits for the store, to load or to commit.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const LOOK_EVERY: Duration = Duration::from_millis(20);

impl Api {
    /// Waits until what has been changed so far may be acknowledged. Every write calls this before it answers.
    pub(super) async fn acknowledge(&self) -> Result<(), Failure> {
        self.await_store(None).await
    }

    /// The same for changes that may be `about` one object, which need no disk unless that is persistent.
    async fn await_store(&self, about: Option<ObjectId>) -> Result<(), Failure> {
        // The change's turn has ended once the world's task takes another request, so every bridge has read it.
        let receipt = self.gateway.ask(move |station| station.hub.receipt(about, station.clock.now())).await?;
        let Some(receipt) = receipt else { return Ok(()) };
        let cause = match tokio::time::timeout(LONGEST_WAIT, receipt.stored()).await {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("the store has not written it within {} s", LONGEST_WAIT.as_secs()),
        };
        Err(Failure(StatusCode::INSUFFICIENT_STORAGE, format!("the change is made but not yet stored: {cause}")))
    }

    /// Waits until the stored objects are back, so that a new one cannot take the name of one of them.
    pub(super) async fn await_load(&self) -> Result<(), Failure> {
        let until = Instant::now() + LONGEST_WAIT;
        while !self.gateway.ask(|station| station.hub.is_loaded()).await? {
            if Instant::now() >= until {
                return Err(Failure(StatusCode::SERVICE_UNAVAILABLE, "still loading the store".into()));
            }
            tokio::time::sleep(LOOK_EVERY).await;
        }
        Ok(())
    }

    /// Has the API's member make an edit, and returns its object once that may be acknowledged.
    pub(super) async fn write(&self, write: Write) -> Result<ObjectId, Failure> {
        self.await_load().await?;
        let (done, result) = oneshot::channel();
        let start = self.gateway.ask(move |station| {
            let (hub, now) = (&mut station.hub, station.clock.now());
            // A client that has gone needs no answer.
            hub.json.editor.write(&mut hub.world, write, now, |result| drop(done.send(result)));
        });
        start.await?;
        let object = result.await.map_err(|_| Stopped)??;
        self.await_store(Some(object)).await?;
        Ok(object)
    }
}

/// Reads a body as JSON whatever its `Content-Type`, so that `curl -d` works. The guard keeps other sites' forms out.
pub(super) fn json_body<T: DeserializeOwned>(body: Result<Bytes, BytesRejection>) -> Result<T, Failure> {
    Json::from_bytes(&body?).map(|Json(value)| value).map_err(|rejection| Failure::bad_request(rejection.body_text()))
}

impl From<BytesRejection> for Failure {
    fn from(rejection: BytesRejection) -> Self {
        Self(rejection.status(), rejection.body_text())
    }
}

impl From<Refusal> for Failure {
    fn from(refusal: Refusal) -> Self {
        let status = match refusal.fault {
            Fault::Invalid => StatusCode::BAD_REQUEST,
            Fault::Forbidden => StatusCode::FORBIDDEN,
            Fault::NotFound | Fault::Denied(Outcome::ObjectGone) => StatusCode::NOT_FOUND,
            Fault::Conflict | Fault::Denied(_) => StatusCode::CONFLICT,
            Fault::Full => StatusCode::INSUFFICIENT_STORAGE,
        };
        Self(status, refusal.message)
    }
}
