//! Data distribution management: regions, and which of them overlap. Its calls are in `calls`.
//!
//! Whatever names no region uses the default one, which overlaps every other. So does all that comes from outside HLA.

mod calls;
mod index;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use simfed_federation::schema::ClassId;
use simfed_federation::world::{Object, World};

use super::Execution;
use super::discovery::{Instance, Subject};
use super::federate::{Federate, Subscription};
use super::handles::lineage;
use super::routing::{Body, Message};
use crate::hla::messages::{
    AttributeHandle, ConveyedRegion, DimensionHandle, DimensionRange, FederateHandle, RangeBounds, RegionHandle,
};

pub(super) type RegionsByAttribute = BTreeMap<AttributeHandle, BTreeSet<RegionHandle>>;

#[derive(Debug, Default)]
pub(super) struct Regions {
    pub by_handle: HashMap<RegionHandle, Region>,
    /// The range of a region in a dimension that it does not name, unless the FOM excludes that dimension.
    pub defaults: BTreeMap<DimensionHandle, RangeBounds>,
    places: BTreeSet<index::Place>,
    last_handle: u64,
}

#[derive(Clone, Debug)]
pub(super) struct Region {
    pub creator: FederateHandle,
    /// What the next commit puts into effect.
    pub ranges: BTreeMap<DimensionHandle, Option<RangeBounds>>,
    committed: Option<ConveyedRegion>,
    users: index::Users,
}

impl Regions {
    fn bounds(&self, region: &[DimensionRange], dimension: DimensionHandle) -> Option<RangeBounds> {
        let named = region.iter().find(|range| range.dimension == dimension).map(|range| range.bounds);
        named.or_else(|| self.defaults.get(&dimension).copied())
    }

    /// Two regions overlap if they share a dimension, and their ranges meet in all that they share.
    fn overlap(&self, one: &[DimensionRange], other: &[DimensionRange]) -> bool {
        let dimensions = one.iter().chain(other).map(|range| range.dimension);
        let mut shared = dimensions.filter_map(|it| self.bounds(one, it).zip(self.bounds(other, it))).peekable();
        shared.peek().is_some() && shared.all(|(a, b)| a.lower < b.upper && b.lower < a.upper)
    }

    fn committed(&self, handle: RegionHandle) -> Option<&ConveyedRegion> {
        self.by_handle.get(&handle)?.committed.as_ref()
    }

    /// Whether a subscription takes what is sent with this region.
    fn admits(&self, subscription: &Subscription, sent: &ConveyedRegion) -> bool {
        let meets = |region| self.committed(region).is_some_and(|region| self.overlap(region, sent));
        subscription.regions.keys().any(|region| region.is_none_or(meets))
    }
}

impl Subscription {
    /// Adds a region, or with `None` the default one.
    pub fn add(&mut self, region: Option<RegionHandle>, is_active: bool, rate: Option<usize>) {
        self.regions.insert(region, is_active);
        (self.is_active, self.rate) = (self.regions.values().any(|&is_active| is_active), rate);
    }

    /// Takes regions out, and says whether any is left.
    pub fn keeps_without(&mut self, regions: impl IntoIterator<Item = Option<RegionHandle>>) -> bool {
        regions.into_iter().for_each(|region| _ = self.regions.remove(&region));
        self.is_active = self.regions.values().any(|&is_active| is_active);
        !self.regions.is_empty()
    }
}

impl Execution {
    /// The regions with which an attribute is updated. An association lapses when its federate loses the attribute.
    fn update_regions<'a>(
        &'a self,
        instance: &'a Instance,
        object: &Object,
        attribute: AttributeHandle,
    ) -> impl Iterator<Item = (RegionHandle, &'a ConveyedRegion)> + use<'a> {
        let associated = instance.regions.get(&attribute);
        let owner = associated.and_then(|_| self.federate_owning(object.owner(self.handles.member_id(attribute.0)?)));
        associated.into_iter().flatten().filter_map(move |&handle| {
            let region = self.regions.by_handle.get(&handle)?;
            (region.creator == owner?.handle).then_some((handle, region.committed.as_ref()?))
        })
    }

    /// Whether the regions of an object's attribute overlap those of a subscription to it.
    #[inline]
    pub fn overlaps(&self, object: &Object, attribute: AttributeHandle, subscription: &Subscription) -> bool {
        if self.regions.by_handle.is_empty() {
            return true;
        }
        let Some(handle) = self.instances.handle_of(Subject::Object(object.id())) else { return true };
        let mut sent = self.update_regions(&self.instances.by_handle[&handle], object, attribute).peekable();
        sent.peek().is_none() || sent.any(|(_, region)| self.regions.admits(subscription, region))
    }

    /// Gives an update the regions of its attributes if anyone wants them conveyed. Returns its object if it has any.
    #[inline]
    pub fn place_update<'w>(&self, world: &'w World, message: &mut Message) -> Option<&'w Object> {
        let (Body::Reflect { object, values }, false) = (&message.body, self.regions.by_handle.is_empty()) else {
            return None;
        };
        let instance = self.instances.by_handle.get(object).filter(|instance| !instance.regions.is_empty())?;
        let object = instance.object(world)?;
        if self.conveys_regions {
            let sent: BTreeMap<_, _> =
                values.iter().flat_map(|(attribute, _)| self.update_regions(instance, object, attribute)).collect();
            message.regions = (!sent.is_empty()).then(|| sent.into_values().cloned().collect());
        }
        Some(object)
    }

    /// The nearest class at or above `class` as which a federate receives an interaction sent with these regions.
    pub fn class_in_regions(
        &self,
        world: &World,
        federate: &Federate,
        class: ClassId,
        sent: &[ConveyedRegion],
    ) -> Option<ClassId> {
        lineage(world.schema(), class).map(|class| class.id).find(|class| {
            let subscription = federate.declared.subscribed_interactions.get(class);
            subscription.is_some_and(|it| sent.iter().any(|region| self.regions.admits(it, region)))
        })
    }

    /// A federate's regions end when it resigns.
    pub fn drop_regions(&mut self, federate: FederateHandle) {
        let theirs = self.regions.by_handle.iter().filter(|(_, region)| region.creator == federate);
        theirs.map(|(handle, _)| *handle).collect::<Vec<_>>().into_iter().for_each(|it| _ = self.regions.remove(it));
    }
}
