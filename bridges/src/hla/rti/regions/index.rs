//! Finding the regions that a region overlaps, and the objects that are updated with one, without trying them all.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included, Unbounded};

use super::{Region, Regions};
use crate::hla::messages::{DimensionHandle, DimensionRange, ObjectHandle, RegionHandle};
use crate::hla::rti::discovery::Instances;

/// A committed region by its first two ranges.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Place {
    /// The dimension of each, and the bits of its width.
    shape: [(DimensionHandle, u32); 2],
    /// The first's lower bound without those bits, and the second's.
    column: u64,
    lower: u64,
    handle: RegionHandle,
}

fn place(handle: RegionHandle, region: &Region) -> Option<Place> {
    let ranges = region.committed.as_ref()?;
    let [(first, left), (second, lower)] = [0, 1].map(|index| match ranges.get(index) {
        Some(DimensionRange { dimension, bounds }) => {
            ((*dimension, (bounds.upper - bounds.lower).ilog2() + 1), u64::from(bounds.lower))
        }
        None => ((DimensionHandle::INVALID, 0), 0),
    });
    Some(Place { shape: [first, second], column: left >> first.1, lower, handle })
}

/// The objects that are updated with a region, and some that were.
#[derive(Clone, Debug, Default)]
pub(super) struct Users {
    objects: BTreeSet<ObjectHandle>,
    prune_at: usize,
}

impl Regions {
    pub fn insert(&mut self, handle: RegionHandle, region: Region) {
        self.places.extend(place(handle, &region));
        self.by_handle.insert(handle, region);
    }

    pub fn remove(&mut self, handle: RegionHandle) -> Option<Region> {
        let region = self.by_handle.remove(&handle)?;
        place(handle, &region).map(|place| self.places.remove(&place));
        Some(region)
    }

    pub fn clear(&mut self) {
        self.by_handle.clear();
        self.places.clear();
    }

    /// Adds to `found` the committed regions that overlap these ranges.
    pub(super) fn find_overlapping(&self, ranges: &[DimensionRange], found: &mut Vec<RegionHandle>) {
        let overlaps = |it: &RegionHandle| self.committed(*it).is_some_and(|it| self.overlap(ranges, it));
        found.extend(self.near(ranges).filter(overlaps));
    }

    /// The regions that start where one of their shape could reach these ranges from.
    fn near(&self, ranges: &[DimensionRange]) -> impl Iterator<Item = RegionHandle> {
        let mut rest = self.places.range(..);
        std::iter::from_fn(move || {
            loop {
                let place @ Place { shape, column, lower, handle } = *rest.next()?;
                let [(left, right), (bottom, top)] = shape.map(|(dimension, bits)| {
                    self.bounds(ranges, dimension).map_or((0, u64::from(u32::MAX)), |bounds| {
                        (u64::from(bounds.lower).saturating_sub(1 << bits), u64::from(bounds.upper))
                    })
                });
                let (left, right) = (left >> shape[0].1, right >> shape[0].1);
                let start_of = |column| Included(Place { column, lower: bottom, handle: RegionHandle(0), ..place });
                let next = if column > right {
                    Excluded(Place { column: u64::MAX, ..place })
                } else if column < left || lower < bottom {
                    start_of(column.max(left))
                } else if lower > top {
                    start_of(column + 1)
                } else {
                    return Some(handle);
                };
                rest = self.places.range((next, Unbounded));
            }
        })
    }

    /// Call this once the instance has the region.
    pub(super) fn add_user(&mut self, handle: RegionHandle, object: ObjectHandle, instances: &Instances) {
        let Some(Region { users, .. }) = self.by_handle.get_mut(&handle) else { return };
        users.objects.insert(object);
        if users.objects.len() > users.prune_at {
            users.objects.retain(|&object| is_user(instances, object, handle));
            users.prune_at = 2 * users.objects.len();
        }
    }

    /// The instances that have a region, though the association may have lapsed.
    pub(super) fn users(&self, handle: RegionHandle, instances: &Instances) -> impl Iterator<Item = ObjectHandle> {
        let objects = self.by_handle.get(&handle).into_iter().flat_map(|region| &region.users.objects);
        objects.copied().filter(move |&object| is_user(instances, object, handle))
    }
}

fn is_user(instances: &Instances, object: ObjectHandle, region: RegionHandle) -> bool {
    instances.by_handle.get(&object).is_some_and(|it| it.regions.values().any(|regions| regions.contains(&region)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hla::messages::RangeBounds;

    #[test]
    fn a_search_in_a_plane_tries_only_the_neighbours() {
        let square = |corner: [u32; 2]| {
            let range = |(dimension, lower)| {
                let bounds = RangeBounds { lower, upper: lower + 100 };
                DimensionRange { dimension: DimensionHandle(dimension), bounds }
            };
            (1..).zip(corner).map(range).collect::<Vec<_>>()
        };
        let mut regions = Regions::default();
        for number in 0..10_000 {
            let ((creator, ranges, users), corner) = (Default::default(), [number % 100 * 100, number / 100 * 100]);
            let region = Region { creator, ranges, committed: Some(square(corner)), users };
            regions.insert(RegionHandle(u64::from(number) + 1), region);
        }
        assert!((4..=12).contains(&regions.near(&square([5050, 5050])).count()));
    }

    #[test]
    fn the_index_finds_what_trying_every_region_does() {
        let (mut random, mut regions) = (fastrand::Rng::with_seed(1), Regions::default());
        regions.defaults.insert(DimensionHandle(2), RangeBounds { lower: 100, upper: 300 });
        let mut ranges = || {
            let mut range = |dimension| {
                let (lower, widest) = (random.u32(..1000), 1 << random.u32(..32));
                let bounds = RangeBounds { lower, upper: lower + random.u32(1..=widest) };
                random.bool().then_some(DimensionRange { dimension: DimensionHandle(dimension), bounds })
            };
            (1..=3).filter_map(&mut range).collect::<Vec<_>>()
        };
        for step in 0..600 {
            let (handle, committed, mut found) = (RegionHandle(step % 200 + 1), Some(ranges()), Vec::new());
            let (creator, pending, users) = Default::default();
            regions.remove(handle);
            regions.insert(handle, Region { creator, ranges: pending, committed, users });
            let view = ranges();
            regions.find_overlapping(&view, &mut found);
            found.sort();
            let meets = |it: &RegionHandle| regions.committed(*it).is_some_and(|it| regions.overlap(&view, it));
            assert_eq!(found, (1..=200).map(RegionHandle).filter(meets).collect::<Vec<_>>());
        }
    }
}
