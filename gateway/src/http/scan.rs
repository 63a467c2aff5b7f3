//! Reading many objects, a few at a time, so that forwarding never waits long.

use std::mem;
use std::num::NonZeroUsize;
use std::sync::Arc;

use axum::body::Body;
use axum::http::header::CONTENT_TYPE;
use axum::response::{IntoResponse, Response};
use futures_util::stream;
use serde::Serialize;
use simfed_federation::filter::Filter;
use simfed_federation::schema::Schema;
use simfed_federation::time::Time;
use simfed_federation::world::{Object, World};

use super::{Api, Failure};
use crate::hub::Hub;
use crate::live::{Handle, Stopped};

const USUAL_PAGE: usize = 1000;
const LARGEST_PAGE: usize = 100_000;
/// How many slots are looked at in one request to the world's task.
pub(super) const SLICE: usize = 512;
/// A slice ends with this many rows, since forwarding also waits for their text if the two threads share a core.
const SLICE_ROWS: usize = 128;
/// A slice and a page also end once they have this many bytes of values.
const SLICE_BYTES: usize = 1 << 20;
const PAGE_BYTES: usize = 64 << 20;

/// Which page of a list is wanted.
pub(super) struct Paging {
    pub limit: Option<NonZeroUsize>,
    /// The `next` of the page before.
    pub next: Option<usize>,
}

impl Api {
    pub(super) async fn schema(&self) -> Result<Schema, Failure> {
        Ok(self.gateway.ask(|station| station.hub.world.schema().clone()).await?)
    }

    /// A page, as `{"<name>": [...], "next": ...}`, of what `copy` takes from each object on the world's thread, as
    /// `show` puts it on this one. It is made a slice at a time, as the client reads it.
    pub(super) fn scan<Row: Send + 'static, Shown: Serialize>(
        &self,
        name: &str,
        paging: Paging,
        copy: impl Fn(&Hub, &Object, Time) -> Option<Row> + Send + Sync + 'static,
        show: impl Fn(Row) -> Shown + Send + 'static,
    ) -> Response {
        let page = Page {
            gateway: self.gateway.clone(),
            copy: Arc::new(copy),
            show,
            start: paging.next.unwrap_or(0),
            room: paging.limit.map_or(USUAL_PAGE, |limit| limit.get().min(LARGEST_PAGE)),
            bytes: 0,
            separator: "",
            text: format!(r#"{{"{name}":["#).into_bytes(),
        };
        let pieces = stream::try_unfold(Some(page), async |page| match page {
            Some(page) => page.next_piece().await.map(Some),
            None => Ok(None),
        });
        ([(CONTENT_TYPE, "application/json")], Body::from_stream(pieces)).into_response()
    }
}

type Copier<Row> = Arc<dyn Fn(&Hub, &Object, Time) -> Option<Row> + Send + Sync>;

/// A page that is being written.
struct Page<Row, Show> {
    gateway: Handle,
    copy: Copier<Row>,
    show: Show,
    /// The slot to go on from.
    start: usize,
    /// How many more rows it may have.
    room: usize,
    /// The size of its objects' values.
    bytes: usize,
    separator: &'static str,
    text: Vec<u8>,
}

impl<Row: Send + 'static, Shown: Serialize, Show: Fn(Row) -> Shown> Page<Row, Show> {
    /// More of the text, and the rest of the page unless that was its end.
    async fn next_piece(mut self) -> Result<(Vec<u8>, Option<Self>), Stopped> {
        loop {
            let (copy, start) = (self.copy.clone(), self.start);
            let slice = self.gateway.ask(move |it| Slice::take(&it.hub, start, it.clock.now(), &copy)).await?;
            for (slot, row) in slice.rows {
                if self.room == 0 || self.bytes > PAGE_BYTES {
                    return Ok((self.end(&format!("\"{slot}\"")), None));
                }
                self.room -= 1;
                self.text.extend(mem::replace(&mut self.separator, ",").bytes());
                serde_json::to_writer(&mut self.text, &(self.show)(row)).expect("its keys are text");
            }
            let Some(end) = slice.end else { return Ok((self.end("null"), None)) };
            (self.start, self.bytes) = (end, self.bytes + slice.bytes);
            if !self.text.is_empty() {
                return Ok((mem::take(&mut self.text), Some(self)));
            }
        }
    }

    fn end(mut self, next: &str) -> Vec<u8> {
        self.text.extend(format!(r#"],"next":{next}}}"#).bytes());
        self.text
    }
}

/// What one request to the world's task brings.
struct Slice<Row> {
    rows: Vec<(usize, Row)>,
    bytes: usize,
    /// Where the next one starts, if there are more slots.
    end: Option<usize>,
}

impl<Row> Slice<Row> {
    fn take(hub: &Hub, start: usize, now: Time, copy: &Copier<Row>) -> Self {
        let (mut rows, mut end, mut bytes) = (Vec::new(), start.saturating_add(SLICE), 0);
        for object in hub.world.objects_in(start..end) {
            if rows.len() == SLICE_ROWS || bytes > SLICE_BYTES {
                end = object.slot();
                break;
            }
            if let Some(row) = copy(hub, object, now) {
                bytes += object.given_values().map(|(_, value)| value.len()).sum::<usize>();
                rows.push((object.slot(), row));
            }
        }
        Self { rows, bytes, end: Some(end).filter(|&end| end < hub.world.slots()) }
    }
}

/// The `filter` parameter, checked against the schema.
pub(super) fn read_filter(text: Option<String>, schema: &Schema) -> Result<Option<Filter>, Failure> {
    let filter = text.filter(|text| !text.trim().is_empty()).map(|text| text.parse::<Filter>());
    let filter = filter.transpose().map_err(Failure::bad_request)?;
    filter.iter().try_for_each(|filter| filter.check(schema)).map_err(Failure::bad_request)?;
    Ok(filter)
}

/// Whether an object passes a filter, where dead reckoning has it now.
pub(super) fn passes(world: &World, object: &Object, filter: Option<&Filter>, now: Time) -> bool {
    filter.is_none_or(|filter| {
        let mut subject = world.subject(object);
        subject.position = object.kinematics_at(now).map(|motion| motion.position);
        filter.evaluate(&subject) == Some(true)
    })
}
