//! Reading many objects, a few at a time, so that forwarding never waits long.

use std::num::NonZeroUsize;
use std::sync::Arc;

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};
use simfed_federation::filter::Filter;
use simfed_federation::schema::Schema;
use simfed_federation::time::Time;
use simfed_federation::world::{Object, World};

use super::{Api, Failure};
use crate::hub::Hub;

const USUAL_PAGE: usize = 1000;
const LARGEST_PAGE: usize = 100_000;
/// How many slots are looked at in one request to the world's task.
pub(super) const SLICE: usize = 512;
/// A slice ends once it has copied this many bytes of values, and a page once it has 64 times as many.
const SLICE_BYTES: usize = 1 << 20;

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

    /// One page of what `copy` takes from each object on the world's thread, as `show` puts it on this one, and where
    /// the next page starts. Each row becomes text at once, since a tree of JSON values takes ten times the memory.
    pub(super) async fn scan<Row: Send + 'static, Shown: Serialize>(
        &self,
        paging: Paging,
        copy: impl Fn(&Hub, &Object, Time) -> Option<Row> + Send + Sync + 'static,
        mut show: impl FnMut(Row) -> Shown,
    ) -> Result<(Vec<Box<RawValue>>, Option<String>), Failure> {
        let limit = paging.limit.map_or(USUAL_PAGE, |limit| limit.get().min(LARGEST_PAGE));
        let (copy, mut page, mut page_bytes) = (Arc::new(copy), Vec::new(), 0);
        let mut next = Some(paging.next.unwrap_or(0));
        while let Some(start) = next {
            let copy = copy.clone();
            let slice = self.gateway.ask(move |station| {
                let (world, now) = (&station.hub.world, station.clock.now());
                let (mut rows, mut end, mut bytes) = (Vec::new(), start.saturating_add(SLICE), 0);
                for object in world.objects_in(start..end) {
                    if bytes > SLICE_BYTES {
                        end = object.slot();
                        break;
                    }
                    if let Some(row) = copy(&station.hub, object, now) {
                        bytes += object.given_values().map(|(_, value)| value.len()).sum::<usize>();
                        rows.push((object.slot(), row));
                    }
                }
                (rows, bytes, Some(end).filter(|&end| end < world.slots()))
            });
            let (rows, bytes, end) = slice.await?;
            for (slot, row) in rows {
                if page.len() == limit || page_bytes > 64 * SLICE_BYTES {
                    return Ok((page, Some(slot.to_string())));
                }
                page.push(to_raw_value(&show(row)).expect("its keys are text"));
            }
            (next, page_bytes) = (end, page_bytes + bytes);
        }
        Ok((page, None))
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
