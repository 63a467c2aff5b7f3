//! The support services, and the table of all calls in the manual.

use simfed_bridges::hla::messages::{self, Call::*, Response::*, *};

use crate::fleet::*;

#[test]
fn names_and_handles_convert_both_ways() {
    let (fleet @ Fleet { vehicle, truck, cargo, order, urgent, deadline, .. }, [mut me, mut other]) = Fleet::with();
    let object = fleet.shared_truck([&mut other, &mut me]);
    let Name(object_name) = me.ok(GetObjectInstanceName { object }) else { panic!() };
    let Dimension(zone) = me.ok(GetDimensionHandle { name: "Zone".into() }) else { panic!() };
    let name = |name: &str| Name(name.into());
    for (call, response) in [
        (GetFederateHandle { name: "1".into() }, Federate(other.handle)),
        (GetFederateName { federate: other.handle }, name("1")),
        (GetObjectClassName { class: truck }, name("HLAobjectRoot.Vehicle.Truck")),
        (GetObjectInstanceHandle { name: object_name }, Object(object)),
        (GetAttributeName { class: truck, attribute: cargo }, name("Cargo")),
        (GetAttributeHandle { class: vehicle, name: "Fuel".into() }, Attribute(fleet.fuel)),
        (GetInteractionClassName { class: urgent }, name("HLAinteractionRoot.Order.Urgent")),
        (GetParameterName { class: urgent, parameter: deadline }, name("Deadline")),
        (GetOrderType { name: "TimeStamp".into() }, Order(OrderType::Timestamp)),
        (GetOrderName { order: OrderType::Receive }, name("Receive")),
        (GetTransportationTypeHandle { name: "HLAbestEffort".into() }, Transportation(BEST_EFFORT)),
        (GetTransportationTypeName { transportation: RELIABLE }, name("HLAreliable")),
        (GetDimensionName { dimension: zone }, name("Zone")),
        (GetDimensionUpperBound { dimension: zone }, Number(100)),
        (GetAvailableDimensionsForObjectClass { class: truck }, Dimensions(vec![zone])),
        (GetAvailableDimensionsForInteractionClass { class: urgent }, Dimensions(vec![zone])),
        (GetAvailableDimensionsForInteractionClass { class: order }, Dimensions(vec![])),
        (GetUpdateRateValue { rate: "Slow".into() }, Rate(2.0)),
        (GetUpdateRateValueForAttribute { object, attribute: cargo }, Rate(0.0)),
        (NormalizeServiceGroup { group: ServiceGroup::Time }, Number(4)),
        (NormalizeFederateHandle { federate: other.handle }, Number(2)),
        (NormalizeObjectInstanceHandle { object }, Number(1)),
    ] {
        assert_eq!(me.ok(call), response);
    }

    let (nothing, no_class, no_interaction) =
        (|| "Nothing".to_owned(), ObjectClassHandle(0), InteractionClassHandle(0));
    for (call, exception) in [
        (GetFederateHandle { name: nothing() }, "NameNotFound"),
        (GetFederateName { federate: FederateHandle(9) }, "InvalidFederateHandle"),
        (GetObjectClassHandle { name: "Order".into() }, "NameNotFound"),
        (GetObjectClassName { class: no_class }, "InvalidObjectClassHandle"),
        (GetObjectInstanceHandle { name: nothing() }, "ObjectInstanceNotKnown"),
        (GetAttributeHandle { class: vehicle, name: "Cargo".into() }, "NameNotFound"),
        (GetAttributeName { class: vehicle, attribute: cargo }, "AttributeNotDefined"),
        (GetAttributeName { class: vehicle, attribute: AttributeHandle::INVALID }, "InvalidAttributeHandle"),
        (GetParameterHandle { class: no_interaction, name: nothing() }, "InvalidInteractionClassHandle"),
        (GetParameterName { class: order, parameter: deadline }, "InteractionParameterNotDefined"),
        (GetParameterName { class: order, parameter: ParameterHandle(0) }, "InvalidParameterHandle"),
        (GetOrderType { name: nothing() }, "InvalidOrderName"),
        (GetTransportationTypeHandle { name: nothing() }, "InvalidTransportationName"),
        (GetDimensionHandle { name: nothing() }, "NameNotFound"),
        (GetDimensionUpperBound { dimension: DimensionHandle(0) }, "InvalidDimensionHandle"),
        (GetUpdateRateValue { rate: nothing() }, "InvalidUpdateRateDesignator"),
        (NormalizeObjectClassHandle { class: no_class }, "InvalidObjectClassHandle"),
        (NormalizeInteractionClassHandle { class: no_interaction }, "InvalidInteractionClassHandle"),
        (NormalizeObjectInstanceHandle { object: ObjectHandle(9) }, "InvalidObjectInstanceHandle"),
    ] {
        me.fails(call, exception);
    }
}

#[test]
fn switches_start_as_the_fom_says_and_are_each_federates_own() {
    let switches = r#"<attributeScopeAdvisory isEnabled="true"/><automaticResignAction resignAction="DeleteObjects"/>"#;
    let (_fleet, [mut me, mut other]) = Fleet::with_switches(switches);
    assert_eq!(me.ok(GetAutomaticResignDirective), Response::ResignAction(messages::ResignAction::DeleteObjects));
    for (get, set, at_first) in [
        (GetAttributeScopeAdvisorySwitch, SetAttributeScopeAdvisorySwitch { value: false }, true),
        (GetAttributeRelevanceAdvisorySwitch, SetAttributeRelevanceAdvisorySwitch { value: true }, false),
        (GetObjectClassRelevanceAdvisorySwitch, SetObjectClassRelevanceAdvisorySwitch { value: true }, false),
        (GetInteractionRelevanceAdvisorySwitch, SetInteractionRelevanceAdvisorySwitch { value: true }, false),
        (GetConveyRegionDesignatorSetsSwitch, SetConveyRegionDesignatorSetsSwitch { value: true }, false),
    ] {
        assert_eq!(me.ok(get.clone()), Bool(at_first));
        me.ok(set);
        assert_eq!([me.ok(get.clone()), other.ok(get)], [Bool(!at_first), Bool(at_first)]);
    }
}

/// The call with this number and every field absent, or with its one switch set.
fn call_numbered(number: u32, switched_on: bool) -> Call {
    let key = number << 3 | 2;
    let mut bytes = if key < 128 { vec![key as u8] } else { vec![key as u8 | 128, (key >> 7) as u8] };
    bytes.extend(if switched_on { &[2, 8, 1][..] } else { &[0] });
    Call::decode(&bytes).unwrap()
}

#[test]
fn the_manual_gives_the_state_of_every_call() {
    let rows = include_str!("../../../docs/hla-services.md").lines().filter_map(|line| {
        let cells: Vec<_> = line.split('|').map(|cell| cell.trim().trim_matches('`')).collect();
        Some((cells.get(1)?.parse::<u32>().ok()?, cells[2], cells[3]))
    });
    let rows: Vec<_> = rows.collect();
    assert_eq!(rows.iter().map(|row| row.0).collect::<Vec<_>>(), (1..=178).collect::<Vec<_>>());
    let (fleet, [mut federate]) = Fleet::with();
    for (number, name, state) in rows {
        assert!(name.eq_ignore_ascii_case(Call::NAMES[number as usize - 1]), "{number} is not {name}");
        let mut is_implemented = |switched_on| {
            let outcome = federate.call(call_numbered(number, switched_on));
            outcome.as_ref().err().is_none_or(|exception| !exception.details.contains("not implemented"))
        };
        let is_switch = name.starts_with("set") && name.ends_with("Switch");
        assert!(state == "Yes" && is_implemented(false) && (!is_switch || is_implemented(true)), "{name}");
        // Joining afresh ends whatever the call began, such as a save.
        _ = federate.call(resign(messages::ResignAction::CancelThenDeleteThenDivest));
        federate.join(&fleet.name, "again", []);
    }
}
