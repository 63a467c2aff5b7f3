//! The size of a request's body, the time that it may take, and the memory of all bodies and answers together.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, BodyDataStream, Bytes, HttpBody, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::Response;
use futures_util::StreamExt;
use simfed_federation::resources::LARGEST_RESOURCE;
use simfed_federation::schema::limits::XML_BYTES;
use simfed_federation::store::subtree::LONGEST_FILE;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

use super::Failure;
use super::overloads::{Overload, Overloads};

/// The bytes of all bodies that are arriving or in use, and of all answers that clients have yet to take.
const ROOM: usize = 1 << 30;
/// So much of each takes no room, and small requests go on when large ones have taken it all.
const FREE_BYTES: usize = 64 << 10;
const LONGEST_STALL: Duration = Duration::from_secs(20);

#[derive(Clone)]
pub(super) struct Room {
    free: Arc<Semaphore>,
    overloads: Overloads,
}

/// Bytes, and the room that they take.
struct Held(Bytes, Option<OwnedSemaphorePermit>);

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl Room {
    pub fn new(overloads: Overloads) -> Self {
        Self { free: Semaphore::new(ROOM).into(), overloads }
    }

    /// Makes `taken` enough for a body of `length`.
    fn take(&self, taken: &mut Option<OwnedSemaphorePermit>, length: usize) -> Result<(), Failure> {
        let have = taken.as_ref().map_or(0, OwnedSemaphorePermit::num_permits);
        let lacking = length.min(ROOM).saturating_sub(FREE_BYTES + have);
        let more = self.free.clone().try_acquire_many_owned(lacking as u32).map_err(|_| {
            let cause = format!("other requests and answers fill the {ROOM} bytes that there are for them; try again");
            self.overloads.refuse(Overload::NoRoom, StatusCode::SERVICE_UNAVAILABLE, cause)
        })?;
        match taken {
            Some(taken) => taken.merge(more),
            None => *taken = Some(more),
        }
        Ok(())
    }

    /// A body that states its length is refused before any of it is read.
    async fn receive(&self, stream: &mut BodyDataStream, stated: usize, most: usize) -> Result<Held, Failure> {
        let (mut bytes, mut taken) = (Vec::new(), None);
        loop {
            let length = stated.max(bytes.len());
            if length > most {
                let cause = format!("a body for this page has at most {most} bytes");
                return Err(self.overloads.refuse(Overload::TooLarge, StatusCode::PAYLOAD_TOO_LARGE, cause));
            }
            self.take(&mut taken, length)?;
            let piece = timeout(LONGEST_STALL, stream.next()).await.map_err(|_| {
                let cause = format!("nothing more of the body came for {} s", LONGEST_STALL.as_secs());
                self.overloads.refuse(Overload::Timeout, StatusCode::REQUEST_TIMEOUT, cause)
            })?;
            let Some(piece) = piece else { return Ok(Held(bytes.into_boxed_slice().into(), taken)) };
            bytes.extend_from_slice(&piece.map_err(Failure::bad_request)?);
        }
    }
}

pub(super) async fn bound(State(room): State<Room>, request: Request, next: Next) -> Result<Response, Failure> {
    let (head, body) = request.into_parts();
    let most = match head.uri.path() {
        "/api/subtrees" => LONGEST_FILE,
        "/api/resources" => LARGEST_RESOURCE,
        _ => XML_BYTES,
    };
    let stated = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
    let mut stream = body.into_data_stream();
    let Held(body, taken) = match room.receive(&mut stream, stated, most).await {
        Ok(held) => held,
        Err(failure) if failure.0 == StatusCode::REQUEST_TIMEOUT => return Err(failure),
        Err(failure) => {
            // Many clients send it all before they listen, and would take a closed socket for the answer.
            tokio::spawn(timeout(LONGEST_STALL, async move { while let Some(Ok(_)) = stream.next().await {} }));
            return Err(failure);
        }
    };
    // A change that has been made must be answered.
    let may_refuse = head.method == Method::GET;
    let response = next.run(Request::from_parts(head, body.into())).await;
    // What the world has kept of the body, such as a resource, has a limit of its own.
    drop(taken);
    let length = response.body().size_hint().lower() as usize;
    if !may_refuse || length <= FREE_BYTES {
        return Ok(response);
    }
    let (head, body) = response.into_parts();
    let bytes = to_bytes(body, usize::MAX).await;
    let mut held = Held(bytes.map_err(|error| Failure(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?, None);
    room.take(&mut held.1, length)?;
    Ok(Response::from_parts(head, Body::from(Bytes::from_owner(held))))
}
