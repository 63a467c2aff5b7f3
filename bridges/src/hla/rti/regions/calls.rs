//! The calls that make, change and use regions.

use std::collections::BTreeSet;

use simfed_federation::schema::Class;

use super::{Region, RegionsByAttribute};
use crate::hla::messages::{
    AttributeRegions, Call, DimensionHandle, DimensionRange, InteractionClassHandle, LogicalTime, ObjectClassHandle,
    ObjectHandle, ParameterValues, RangeBounds, RegionHandle, Response, Tag,
};
use crate::hla::rti::federate::Subscription;
use crate::hla::rti::objects::distinct;
use crate::hla::rti::routing::Message;
use crate::hla::rti::{Request, Result, not_implemented};

/// In one execution.
const MOST_REGIONS: usize = 100_000;
const MOST_DIMENSIONS: usize = 64;
/// For one attribute or interaction.
const MOST_IN_SET: usize = 1024;

fn check_set(regions: usize) -> Result<()> {
    require!(regions <= MOST_IN_SET, RTIinternalError, "an attribute or interaction has at most {MOST_IN_SET} regions");
    Ok(())
}

fn check_room(subscription: Option<&Subscription>, added: &BTreeSet<RegionHandle>) -> Result<()> {
    let held = subscription.into_iter().flat_map(|it| it.regions.keys().flatten());
    check_set(held.filter(|region| !added.contains(region)).count() + added.len())
}

impl Request<'_> {
    pub fn region_call(&mut self, call: Call) -> Result {
        match call {
            Call::CreateRegion { dimensions } => return self.create_region(dimensions).map(Response::Region),
            Call::CommitRegionModifications { regions } => self.commit(distinct(regions))?,
            Call::DeleteRegion { region } => self.delete_region(region)?,
            Call::GetDimensionHandleSet { region } => {
                return Ok(Response::Dimensions(self.region(region)?.ranges.keys().copied().collect()));
            }
            Call::GetRangeBounds { region, dimension } => return self.range(region, dimension).map(Response::Bounds),
            Call::SetRangeBounds { region, dimension, bounds } => self.set_range(region, dimension, bounds)?,

            Call::RegisterObjectInstanceWithRegions { class, pairs } => return self.register_in(class, pairs, None),
            Call::RegisterObjectInstanceWithNameAndRegions { class, pairs, name } => {
                return self.register_in(class, pairs, Some(&name));
            }
            Call::AssociateRegionsForUpdates { object, pairs } => {
                let pairs = self.pairs(self.known(object)?.1, pairs, true)?;
                self.associate(object, pairs)?;
            }
            Call::UnassociateRegionsForUpdates { object, pairs } => {
                let pairs = self.pairs(self.known(object)?.1, pairs, false)?;
                self.execution.instances.get_mut(object).regions.retain(|attribute, regions| {
                    regions.retain(|region| pairs.get(attribute).is_none_or(|named| !named.contains(region)));
                    !regions.is_empty()
                });
                self.rejudge(&[object]);
            }
            Call::SubscribeObjectClassAttributesWithRegions { class, pairs, active } => {
                self.subscribe_in(class, pairs, active, "")?;
            }
            Call::SubscribeObjectClassAttributesWithRegionsAndRate { class, pairs, active, rate } => {
                self.subscribe_in(class, pairs, active, &rate)?;
            }
            Call::UnsubscribeObjectClassAttributesWithRegions { class, pairs } => self.unsubscribe_in(class, pairs)?,
            Call::RequestAttributeValueUpdateWithRegions { class, pairs, tag } => {
                self.request_in(class, pairs, &tag)?
            }

            Call::SubscribeInteractionClassWithRegions { class, active, regions } => {
                let class = self.interaction_class(class)?;
                let (class, regions) = (class.id, self.region_set(Some(class), regions)?);
                self.check_may_hear(class)?;
                let subscribed = &mut self.federate_mut().declared.subscribed_interactions;
                check_room(subscribed.get(&class), &regions)?;
                regions.into_iter().for_each(|it| subscribed.entry(class).or_default().add(Some(it), active, None));
                self.execution.advise_all(self.world);
            }
            Call::UnsubscribeInteractionClassWithRegions { class, regions } => {
                let (class, regions) = (self.interaction_class(class)?.id, self.region_set(None, regions)?);
                let subscribed = &mut self.federate_mut().declared.subscribed_interactions;
                subscribed.retain(|id, it| *id != class || it.keeps_without(regions.iter().copied().map(Some)));
                self.execution.advise_all(self.world);
            }
            Call::SendInteractionWithRegions { class, values, regions, tag } => {
                return self.send_in(class, values, regions, tag, None);
            }
            Call::SendInteractionWithRegionsAndTime { class, values, regions, tag, time } => {
                return self.send_in(class, values, regions, tag, Some(time));
            }
            other => return Err(not_implemented(&other)),
        }
        Ok(Response::Done)
    }

    fn region(&self, handle: RegionHandle) -> Result<&Region> {
        let region = self.execution.regions.by_handle.get(&handle);
        region.ok_or_else(|| exception!(InvalidRegion, "no region has the handle {}", handle.0))
    }

    fn own_region(&self, handle: RegionHandle) -> Result<&Region> {
        let region = self.region(handle)?;
        require!(region.creator == self.me, RegionNotCreatedByThisFederate, "region {} is another's", handle.0);
        Ok(region)
    }

    /// Regions of the caller's. If they are for use with a class, they are committed and have only its dimensions.
    fn region_set(&self, class: Option<&Class>, regions: Vec<RegionHandle>) -> Result<BTreeSet<RegionHandle>> {
        let (regions, context) = (BTreeSet::from_iter(regions), class.map(|it| (&it.name, self.dimensions_of(it))));
        check_set(regions.len())?;
        for &handle in &regions {
            let (region, Some((name, available))) = (self.own_region(handle)?, &context) else { continue };
            require!(region.committed.is_some(), InvalidRegion, "region {} has never been committed", handle.0);
            let fits = region.ranges.keys().all(|dimension| available.contains(dimension));
            require!(fits, InvalidRegionContext, "region {} has a dimension that {name} lacks", handle.0);
        }
        Ok(regions)
    }

    /// Checks pairs, and gathers each attribute's regions.
    fn pairs(&self, class: &Class, pairs: Vec<AttributeRegions>, are_for_use: bool) -> Result<RegionsByAttribute> {
        let mut gathered = RegionsByAttribute::new();
        for AttributeRegions { attributes, regions } in pairs {
            let regions = self.region_set(are_for_use.then_some(class), regions)?;
            for attribute in distinct(attributes) {
                self.execution.handles.defined(class, attribute)?;
                let set = gathered.entry(attribute).or_default();
                set.extend(&regions);
                check_set(set.len())?;
            }
        }
        Ok(gathered)
    }

    fn create_region(&mut self, dimensions: Vec<DimensionHandle>) -> Result<RegionHandle> {
        let dimensions = distinct(dimensions);
        dimensions.iter().try_for_each(|&dimension| self.execution.handles.dimension_name(dimension).map(drop))?;
        let regions = &mut self.execution.regions;
        require!(dimensions.len() <= MOST_DIMENSIONS, RTIinternalError, "at most {MOST_DIMENSIONS} dimensions fit");
        require!(regions.by_handle.len() < MOST_REGIONS, RTIinternalError, "at most {MOST_REGIONS} regions can exist");
        require!(regions.last_handle < i32::MAX as u64, RTIinternalError, "the region handles have run out");
        regions.last_handle += 1;
        let (handle, ranges) = (RegionHandle(regions.last_handle), dimensions.into_iter().map(|it| (it, None)));
        regions.insert(
            handle,
            Region { creator: self.me, ranges: ranges.collect(), committed: None, users: Default::default() },
        );
        Ok(handle)
    }

    /// A range that has not been set reads as the whole dimension.
    fn range(&self, region: RegionHandle, dimension: DimensionHandle) -> Result<RangeBounds> {
        match self.region(region)?.ranges.get(&dimension) {
            Some(Some(bounds)) => Ok(*bounds),
            Some(None) => Ok(RangeBounds { lower: 0, upper: self.upper_bound(dimension)? }),
            None => Err(exception!(
                RegionDoesNotContainSpecifiedDimension,
                "region {} has no dimension with the handle {}",
                region.0,
                dimension.0
            )),
        }
    }

    fn set_range(&mut self, region: RegionHandle, dimension: DimensionHandle, bounds: RangeBounds) -> Result<()> {
        self.own_region(region)?;
        self.range(region, dimension)?;
        let (RangeBounds { lower, upper }, most) = (bounds, self.upper_bound(dimension)?);
        require!(lower < upper && upper <= most, InvalidRangeBound, "[{lower}, {upper}) is empty or ends past {most}");
        self.execution.regions.by_handle.entry(region).and_modify(|it| _ = it.ranges.insert(dimension, Some(bounds)));
        Ok(())
    }

    /// Commits all of the regions or none.
    fn commit(&mut self, regions: Vec<RegionHandle>) -> Result<()> {
        let mut committed = Vec::new();
        for &handle in &regions {
            let ranges = self.own_region(handle)?.ranges.iter();
            let ranges = ranges.map(|(&dimension, &bounds)| Some(DimensionRange { dimension, bounds: bounds? }));
            let ranges: Option<Vec<_>> = ranges.collect();
            require!(ranges.is_some(), InvalidRegion, "region {} has a dimension with no range", handle.0);
            committed.push(ranges);
        }
        // What is in the default region overlaps a region wherever that moves, so only objects with regions matter.
        let mut affected = regions.clone();
        for (handle, committed) in regions.into_iter().zip(committed) {
            let mut subscriptions = self.federate().declared.subscribed_attributes.values().flat_map(|it| it.values());
            let is_subscribed = subscriptions.any(|it| it.regions.contains_key(&Some(handle)));
            let all = &mut self.execution.regions;
            let Some(region) = all.remove(handle) else { continue };
            for ranges in region.committed.iter().chain(&committed).filter(|_| is_subscribed) {
                all.find_overlapping(ranges, &mut affected);
            }
            all.insert(handle, Region { committed, ..region });
        }
        let execution = &*self.execution;
        let moved = distinct(affected).into_iter().flat_map(|it| execution.regions.users(it, &execution.instances));
        self.rejudge(&distinct(moved.collect()));
        Ok(())
    }

    /// Brings discovery and advisories up to date for objects whose overlaps may have changed.
    fn rejudge(&mut self, handles: &[ObjectHandle]) {
        for &handle in handles {
            let instance = self.execution.instances.get_mut(handle);
            instance.judged = None;
            if let Some(object) = instance.object(self.world) {
                self.execution.offer_for_discovery(self.world, object, Some(handle));
            }
        }
    }

    fn delete_region(&mut self, region: RegionHandle) -> Result<()> {
        self.own_region(region)?;
        let (execution, declared) = (&*self.execution, &self.federate().declared);
        let of_attributes = declared.subscribed_attributes.values().flat_map(|it| it.values());
        let mut subscriptions = of_attributes.chain(declared.subscribed_interactions.values());
        let is_associated = execution.regions.users(region, &execution.instances).any(|handle| {
            let instance = &execution.instances.by_handle[&handle];
            let Some(object) = instance.object(self.world) else { return false };
            instance
                .regions
                .keys()
                .flat_map(|&it| execution.update_regions(instance, object, it))
                .any(|it| it.0 == region)
        });
        let is_used = is_associated || subscriptions.any(|it| it.regions.contains_key(&Some(region)));
        require!(!is_used, RegionInUseForUpdateOrSubscription, "region {} is in use", region.0);
        self.execution.regions.remove(region);
        Ok(())
    }

    fn register_in(&mut self, handle: ObjectClassHandle, pairs: Vec<AttributeRegions>, name: Option<&str>) -> Result {
        let (class, me) = (self.object_class(handle)?, self.federate());
        let pairs = self.pairs(class, pairs, true)?;
        let is_published = me.declared.published_attributes.contains_key(&class.id);
        require!(is_published, ObjectClassNotPublished, "{} is not published", class.name);
        for &attribute in pairs.keys() {
            let name = &self.execution.handles.defined(class, attribute)?.name;
            require!(me.publishes(class.id, attribute), AttributeNotPublished, "{name} is not published");
        }
        let object = self.register(handle, name)?;
        self.associate(object, pairs).map(|()| Response::Object(object))
    }

    /// Attributes that the caller does not own are passed over.
    fn associate(&mut self, handle: ObjectHandle, mut pairs: RegionsByAttribute) -> Result<()> {
        let (execution, instance) = (&*self.execution, self.known(handle)?.0);
        let Some(object) = instance.object(self.world) else { return Ok(()) };
        pairs.retain(|&attribute, regions| !regions.is_empty() && execution.owns(self.federate(), object, attribute));
        for (&attribute, regions) in &mut pairs {
            regions.extend(execution.update_regions(instance, object, attribute).map(|(region, _)| region));
            check_set(regions.len())?;
        }
        let used: Vec<_> = pairs.values().flatten().copied().collect();
        self.execution.instances.get_mut(handle).regions.extend(pairs);
        used.into_iter().for_each(|it| self.execution.regions.add_user(it, handle, &self.execution.instances));
        self.rejudge(&[handle]);
        Ok(())
    }

    fn subscribe_in(
        &mut self,
        class: ObjectClassHandle,
        pairs: Vec<AttributeRegions>,
        is_active: bool,
        rate: &str,
    ) -> Result<()> {
        let class = self.object_class(class)?;
        let (class, pairs, rate) = (class.id, self.pairs(class, pairs, true)?, self.execution.fom.rate_named(rate)?);
        pairs.iter().try_for_each(|(&it, regions)| check_room(self.federate().subscription(class, it), regions))?;
        let classes = &mut self.federate_mut().declared.subscribed_attributes;
        for (attribute, regions) in pairs {
            for region in regions {
                classes.entry(class).or_default().entry(attribute).or_default().add(Some(region), is_active, rate);
            }
        }
        self.execution.begin_search(self.world, self.me, self.now);
        self.execution.advise_all(self.world);
        Ok(())
    }

    fn unsubscribe_in(&mut self, class: ObjectClassHandle, pairs: Vec<AttributeRegions>) -> Result<()> {
        let class = self.object_class(class)?;
        let (class, pairs) = (class.id, self.pairs(class, pairs, false)?);
        let classes = &mut self.federate_mut().declared.subscribed_attributes;
        let Some(subscribed) = classes.get_mut(&class) else { return Ok(()) };
        subscribed
            .retain(|attribute, it| it.keeps_without(pairs.get(attribute).into_iter().flatten().copied().map(Some)));
        if subscribed.is_empty() {
            classes.remove(&class);
            self.execution.begin_search(self.world, self.me, self.now);
        }
        self.execution.advise_all(self.world);
        Ok(())
    }

    /// Asks for what a subscription with these regions would take.
    fn request_in(&mut self, class: ObjectClassHandle, pairs: Vec<AttributeRegions>, tag: &Tag) -> Result<()> {
        let pairs = self.pairs(self.object_class(class)?, pairs, true)?.into_iter().filter(|it| !it.1.is_empty());
        let as_subscription = |(attribute, regions): (_, BTreeSet<_>)| {
            let regions = regions.into_iter().map(|region| (Some(region), true)).collect();
            (attribute, Subscription { regions, ..Subscription::default() })
        };
        let wanted: Vec<_> = pairs.map(as_subscription).collect();
        for handle in self.instances_of(class, &[])? {
            let object = self.execution.instances.by_handle[&handle].object(self.world);
            let met =
                wanted.iter().filter(|(id, it)| object.is_none_or(|object| self.execution.overlaps(object, *id, it)));
            let attributes: Vec<_> = met.map(|(attribute, _)| *attribute).collect();
            if !attributes.is_empty() {
                self.request_values(handle, &attributes, tag);
            }
        }
        Ok(())
    }

    /// An empty set of regions overlaps nothing, so that interaction goes nowhere.
    fn send_in(
        &mut self,
        class: InteractionClassHandle,
        values: ParameterValues,
        regions: Vec<RegionHandle>,
        tag: Tag,
        time: Option<LogicalTime>,
    ) -> Result {
        let message = self.interaction(class, None, values, tag)?;
        let handles = self.region_set(Some(self.interaction_class(class)?), regions)?;
        let regions = handles.iter().filter_map(|&it| self.execution.regions.committed(it)).cloned().collect();
        let stamp = time.map(|time| self.stamp(time)).transpose()?;
        if !handles.is_empty() {
            self.send(Message { stamp, regions: Some(regions), ..message })?;
        }
        Ok(stamp.map_or(Response::Done, |stamp| Response::Retraction(stamp.retraction.into())))
    }
}
