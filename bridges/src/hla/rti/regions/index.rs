//! Finding the regions that a region overlaps, and the objects that are updated with one, without trying them all.

use std::collections::BTreeSet;

use super::{Region, Regions};
use crate::hla::messages::{DimensionHandle, DimensionRange, ObjectHandle, RegionHandle};
use crate::hla::rti::discovery::Instances;

/// A committed region by its first range: the dimension, the bits of its width, and its lower bound.
pub(super) type Place = (DimensionHandle, u32, u32, RegionHandle);

fn place(handle: RegionHandle, region: &Region) -> Option<Place> {
    Some(match region.committed.as_ref()?.first() {
        Some(DimensionRange { dimension, bounds }) => {
            (*dimension, (bounds.upper - bounds.lower).ilog2() + 1, bounds.lower, handle)
        }
        None => (DimensionHandle::INVALID, 0, 0, handle),
    })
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
        let (least, greatest) = (RegionHandle(0), RegionHandle(u64::MAX));
        let mut next = self.places.first();
        while let Some(&(dimension, bits, ..)) = next {
            let (from, to) = self.bounds(ranges, dimension).map_or((0, u32::MAX), |bounds| {
                (u64::from(bounds.lower).saturating_sub(1 << bits) as u32, bounds.upper.max(bounds.lower))
            });
            let near = self.places.range((dimension, bits, from, least)..=(dimension, bits, to, greatest));
            let overlaps = |it: &RegionHandle| self.committed(*it).is_some_and(|it| self.overlap(ranges, it));
            found.extend(near.map(|place| place.3).filter(overlaps));
            next = self.places.range((dimension, bits + 1, 0, least)..).next();
        }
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
