//! Data distribution management.

use simfed_bridges::hla::messages::{Call::*, Callback::*, *};
use simfed_tests::hla::Federate;

use crate::fleet::*;
use crate::time::{TO, Timed, retraction};

fn dimension(federate: &mut Federate, name: &str) -> DimensionHandle {
    let Response::Dimension(handle) = federate.ok(GetDimensionHandle { name: name.into() }) else { panic!() };
    handle
}

pub fn region(federate: &mut Federate, name: &str, lower: u32, upper: u32) -> RegionHandle {
    let dimension = dimension(federate, name);
    let Response::Region(region) = federate.ok(CreateRegion { dimensions: vec![dimension] }) else { panic!() };
    federate.ok(SetRangeBounds { region, dimension, bounds: RangeBounds { lower, upper } });
    federate.ok(CommitRegionModifications { regions: vec![region] });
    region
}

fn pairs(attribute: AttributeHandle, region: RegionHandle) -> Vec<AttributeRegions> {
    vec![AttributeRegions { attributes: vec![attribute], regions: vec![region] }]
}

#[test]
fn overlap_decides_discovery_scope_delivery_and_requests() {
    let (Fleet { truck: class, fuel, gateway: _gateway, .. }, [mut writer, mut reader]) = Fleet::with_switches(
        r#"<attributeScopeAdvisory isEnabled="true"/><conveyRegionDesignatorSets isEnabled="true"/>"#,
    );
    let (sent, wanted) = (region(&mut writer, "Zone", 0, 10), region(&mut reader, "Zone", 10, 20));
    reader.ok(SubscribeObjectClassAttributesWithRegions { class, pairs: pairs(fuel, wanted), active: true });
    let register = RegisterObjectInstanceWithNameAndRegions { class, pairs: pairs(fuel, sent), name: "tanker".into() };
    writer.fails(register.clone(), "ObjectClassNotPublished");
    writer.publish(class, &[fuel]);
    writer.fails(register.clone(), "ObjectInstanceNameNotReserved");
    writer.ok(ReserveObjectInstanceName { name: "tanker".into() });
    let Response::Object(object) = writer.ok(register.clone()) else { panic!() };
    writer.fails(register, "ObjectInstanceNameInUse");
    let (dimension, bounds) = (dimension(&mut writer, "Zone"), RangeBounds { lower: 0, upper: 11 });
    let request = RequestAttributeValueUpdateWithRegions { class, pairs: pairs(fuel, wanted), tag: tag("") };
    writer.ok(SetRangeBounds { region: sent, dimension, bounds });
    writer.update(object, &[(fuel, b"1")]);
    reader.ok(request.clone());
    assert_eq!((told(&mut writer), reader.callbacks()), (vec!["ObjectInstanceNameReservationSucceeded"], vec![]));

    writer.ok(CommitRegionModifications { regions: vec![sent] });
    writer.update(object, &[(fuel, b"2")]);
    reader.ok(request);
    let [DiscoverObjectInstance { name, .. }, AttributesInScope { .. }, ReflectAttributeValues { regions, .. }] =
        &reader.callbacks()[..]
    else {
        panic!("no discovery")
    };
    assert_eq!((&name[..], regions), ("tanker", &Some(vec![vec![DimensionRange { dimension, bounds }]])));
    assert_eq!(told(&mut writer), ["ProvideAttributeValueUpdate"]);

    let far = region(&mut writer, "Zone", 90, 100);
    writer.ok(AssociateRegionsForUpdates { object, pairs: pairs(fuel, far) });
    writer.fails(DeleteRegion { region: sent }, "RegionInUseForUpdateOrSubscription");
    writer.ok(UnassociateRegionsForUpdates { object, pairs: pairs(fuel, sent) });
    writer.ok(DeleteRegion { region: sent });
    writer.update(object, &[(fuel, b"3")]);
    assert_eq!(told(&mut reader), ["AttributesOutOfScope"]);
    reader.fails(DeleteRegion { region: wanted }, "RegionInUseForUpdateOrSubscription");
    reader.ok(UnsubscribeObjectClassAttributesWithRegions { class, pairs: pairs(fuel, wanted) });
    reader.ok(DeleteRegion { region: wanted });
}

#[test]
fn a_subscription_with_regions_can_have_a_rate() {
    let (Fleet { truck: class, position, gateway: _gateway, .. }, [mut writer, mut reader]) = Fleet::with();
    let (sent, wanted) = (region(&mut writer, "Zone", 0, 10), region(&mut reader, "Zone", 5, 6));
    let at = |rate: &str| SubscribeObjectClassAttributesWithRegionsAndRate {
        class,
        pairs: pairs(position, wanted),
        active: true,
        rate: rate.into(),
    };
    reader.fails(at("Fast"), "InvalidUpdateRateDesignator");
    reader.ok(at("Slow"));
    writer.publish(class, &[position]);
    let Response::Object(object) = writer.ok(RegisterObjectInstanceWithRegions { class, pairs: pairs(position, sent) })
    else {
        panic!()
    };
    assert_eq!(reader.ok(GetUpdateRateValueForAttribute { object, attribute: position }), Response::Rate(2.0));
    for value in 0..=200 {
        writer.send(&UpdateAttributeValues {
            object,
            values: [(position, [value])].into_iter().collect(),
            tag: tag(""),
        });
    }
    (0..=200).for_each(|_| _ = writer.response().unwrap());
    let is_last = |it| matches!(it, ReflectAttributeValues { values, .. } if values.get(position) == Some(&[200]));
    assert!(std::iter::repeat_with(|| reader.callback()).position(is_last).unwrap() < 100);
}

#[test]
fn interactions_go_where_regions_overlap_and_in_timestamp_order() {
    for mut it in Timed::both() {
        let (class, clock) = (it.fleet.urgent, it.clock);
        let [near, far] = [0, 50].map(|lower| region(&mut it.sender, "Zone", lower, lower + 10));
        let wanted = region(&mut it.reader, "Zone", 9, 20);
        let send = |region, time| SendInteractionWithRegionsAndTime {
            class,
            values: values(&[]),
            regions: vec![region],
            tag: tag(""),
            time: clock.at(time),
        };
        it.sender.fails(send(near, 1), "InteractionClassNotPublished");
        it.sender.ok(PublishInteractionClass { class });
        it.sender.ok(ChangeInteractionOrderType { class, order: OrderType::Timestamp });
        it.reader.ok(UnsubscribeInteractionClass { class: it.fleet.order });
        it.reader.ok(SubscribeInteractionClassWithRegions { class, active: true, regions: vec![wanted] });
        it.sender.fails(send(near, 0), "InvalidLogicalTime");
        it.sender.fails(send(wanted, 1), "RegionNotCreatedByThisFederate");
        let sent = [(near, 5), (far, 4), (near, 3), (near, 2)]
            .map(|(region, time)| retraction(it.sender.ok(send(region, time))));
        it.sender.ok(Retract { retraction: sent[2] });
        it.sender.ok(SendInteractionWithRegions { class, values: values(&[]), regions: vec![near], tag: tag("") });
        it.advance_sender(9);
        assert_eq!(it.ask(TO, 9), "ReceiveInteraction, order 2, order 5, grant 9");
        it.reader.ok(UnsubscribeInteractionClassWithRegions { class, regions: vec![wanted] });
        it.sender.ok(send(near, 10));
        it.advance_sender(12);
        assert_eq!(it.ask(TO, 12), "grant 12");
    }
}

#[test]
fn a_region_has_the_default_range_in_a_dimension_that_it_does_not_name() {
    for (default, expected) in [("[5..10)", [0, 1, 0]), ("[5..10]", [0, 1, 1]), ("4", [1, 0, 0]), ("Excluded", [0; 3])]
    {
        let xml = format!(
            "<interactions><interactionClass><name>HLAinteractionRoot</name><interactionClass><name>Order</name>\
             <dimensions><dimension>Band</dimension></dimensions></interactionClass></interactionClass></interactions>\
             <dimensions><dimension><name>Band</name><value>{default}</value></dimension></dimensions>"
        );
        let (Fleet { urgent: class, gateway: _gateway, .. }, [mut writer, mut reader]) = Fleet::with_tables(&xml, "");
        let regions = vec![region(&mut reader, "Zone", 0, 1)];
        reader.ok(SubscribeInteractionClassWithRegions { class, active: true, regions });
        writer.ok(PublishInteractionClass { class });
        let received = [4, 9, 10].map(|band| {
            let regions = vec![region(&mut writer, "Band", band, band + 1)];
            writer.ok(SendInteractionWithRegions { class, values: values(&[]), regions, tag: tag("") });
            reader.callbacks().len()
        });
        assert_eq!(received, expected, "{default}");
    }
}

#[test]
fn wrong_regions_are_refused() {
    let (Fleet { order: class, urgent, gateway: _gateway, .. }, [mut owner, mut other]) = Fleet::with();
    let (dimension, foreign) = (dimension(&mut owner, "Zone"), dimension(&mut owner, "HLAfederate"));
    owner.fails(CreateRegion { dimensions: vec![DimensionHandle(99)] }, "InvalidDimensionHandle");
    let Response::Region(region) = owner.ok(CreateRegion { dimensions: vec![dimension] }) else { panic!() };
    let set = |dimension, lower, upper| SetRangeBounds { region, dimension, bounds: RangeBounds { lower, upper } };
    let subscribe = |class| SubscribeInteractionClassWithRegions { class, active: true, regions: vec![region] };
    owner.fails(CommitRegionModifications { regions: vec![region] }, "InvalidRegion");
    owner.fails(subscribe(urgent), "InvalidRegion");
    owner.fails(set(dimension, 5, 5), "InvalidRangeBound");
    owner.fails(set(dimension, 5, 101), "InvalidRangeBound");
    owner.fails(set(foreign, 5, 6), "RegionDoesNotContainSpecifiedDimension");
    other.fails(set(dimension, 5, 6), "RegionNotCreatedByThisFederate");
    other.fails(DeleteRegion { region }, "RegionNotCreatedByThisFederate");
    owner.ok(set(dimension, 5, 6));
    owner.ok(CommitRegionModifications { regions: vec![region] });
    assert_eq!(owner.ok(GetDimensionHandleSet { region }), Response::Dimensions(vec![dimension]));
    assert_eq!(owner.ok(GetRangeBounds { region, dimension }), Response::Bounds(RangeBounds { lower: 5, upper: 6 }));
    owner.fails(subscribe(class), "InvalidRegionContext");
    owner.ok(DeleteRegion { region });
    owner.fails(GetRangeBounds { region, dimension }, "InvalidRegion");
}
