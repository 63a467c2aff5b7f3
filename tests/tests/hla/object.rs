//! Object management.

use simfed_bridges::hla::messages::{Call::*, Callback::*, *};

use crate::fleet::*;

#[test]
fn names_are_reserved_before_use_all_or_none() {
    let (fleet @ Fleet { truck: class, .. }, [mut first, mut second]) = Fleet::with();
    fleet.shared_truck([&mut first, &mut second]);
    let (name, names) =
        (|| "Rosie".to_owned(), |names: &[&str]| names.iter().map(|&it| it.into()).collect::<Vec<String>>());
    first.fails(ReserveObjectInstanceName { name: "HLAmine".into() }, "IllegalName");
    first.fails(ReserveMultipleObjectInstanceNames { names: Vec::new() }, "NameSetWasEmpty");
    first.fails(RegisterObjectInstanceWithName { class, name: name() }, "ObjectInstanceNameNotReserved");
    first.ok(ReserveObjectInstanceName { name: name() });
    assert_eq!(first.callback(), ObjectInstanceNameReservationSucceeded { name: name() });

    second.fails(ReleaseObjectInstanceName { name: name() }, "ObjectInstanceNameNotReserved");
    second.ok(ReserveMultipleObjectInstanceNames { names: names(&["Ada", "Rosie"]) });
    assert_eq!(second.callback(), MultipleObjectInstanceNameReservationFailed { names: names(&["Ada", "Rosie"]) });
    first.ok(ReserveMultipleObjectInstanceNames { names: names(&["Ada", "Bea"]) });
    assert_eq!(first.callback(), MultipleObjectInstanceNameReservationSucceeded { names: names(&["Ada", "Bea"]) });
    first.fails(ReleaseMultipleObjectInstanceNames { names: names(&["Ada", "Cy"]) }, "ObjectInstanceNameNotReserved");
    first.ok(ReleaseMultipleObjectInstanceNames { names: names(&["Ada", "Bea"]) });

    let Response::Object(object) = first.ok(RegisterObjectInstanceWithName { class, name: name() }) else { panic!() };
    assert_eq!(second.callback(), DiscoverObjectInstance { object, class, name: name(), producer: first.handle });
    first.fails(RegisterObjectInstanceWithName { class, name: name() }, "ObjectInstanceNameInUse");
    first.ok(ReleaseObjectInstanceName { name: name() });
    second.ok(ReserveObjectInstanceName { name: name() });
    assert_eq!(second.callback(), ObjectInstanceNameReservationFailed { name: name() });
}

#[test]
fn values_and_tags_pass_untouched_split_by_transportation() {
    let (fleet @ Fleet { fuel, position, .. }, [mut owner, mut reader]) = Fleet::with();
    let object = fleet.shared_truck([&mut owner, &mut reader]);
    let update = |object, pairs| UpdateAttributeValues { object, values: values(pairs), tag: tag("\0any bytes") };
    let both = [(position, ""), (fuel, "no integer")];
    owner.ok(update(object, &both));
    let expected = [(both[1], RELIABLE), (both[0], BEST_EFFORT)];
    assert_eq!(reader.callbacks(), expected.map(|(pair, way)| reflection(object, &[pair], "\0any bytes", way, &owner)));
    assert_eq!(owner.callbacks(), []);

    reader.fails(update(object, &both), "AttributeNotOwned");
    owner.fails(update(ObjectHandle(99), &both), "ObjectInstanceNotKnown");
    owner.fails(update(object, &[(fuel, "1"), (AttributeHandle(fleet.text.0), "2")]), "AttributeNotDefined");
    reader.fails(DeleteObjectInstance { object, tag: tag("") }, "DeletePrivilegeNotHeld");
    owner.ok(DeleteObjectInstance { object, tag: tag("bye") });
    assert_eq!(reader.callbacks(), [RemoveObjectInstance { object, tag: tag("bye"), producer: owner.handle }]);
    for federate in [&mut owner, &mut reader] {
        federate.fails(GetObjectInstanceName { object }, "ObjectInstanceNotKnown");
    }
}

#[test]
fn a_time_from_a_federate_that_does_not_regulate_arrives_in_receive_order() {
    let (fleet, [mut owner, mut reader]) = Fleet::with();
    let object = fleet.shared_truck([&mut owner, &mut reader]);
    let [time, negative] = [2.5_f64, -1.0].map(|it| LogicalTime(it.to_bits()));
    let update =
        |time| UpdateAttributeValuesWithTime { object, values: values(&[(fleet.fuel, "1")]), tag: tag(""), time };
    owner.fails(update(negative), "InvalidLogicalTime");
    assert_eq!(owner.ok(update(time)), Response::Retraction(None.into()));
    assert!(
        matches!(reader.callback(), ReflectAttributeValuesWithTime { time: it, received_order: OrderType::Receive, .. } if it == time)
    );
    owner.ok(DeleteObjectInstanceWithTime { object, tag: tag(""), time });
    assert!(matches!(reader.callback(), RemoveObjectInstanceWithTime { time: it, retraction: None, .. } if it == time));
}

#[test]
fn an_interaction_is_promoted_to_the_subscribed_class() {
    let (Fleet { order, urgent, text, deadline, gateway: _gateway, .. }, [mut sender, mut general, mut special]) =
        Fleet::with();
    let both = [(text, "go"), (deadline, "now")];
    let send = |class| SendInteraction { class, values: values(&both), tag: tag("t") };
    for federate in [&mut sender, &mut general, &mut special] {
        federate.ok(SubscribeInteractionClass { class: order });
    }
    special.ok(SubscribeInteractionClassPassively { class: urgent });
    sender.ok(PublishInteractionClass { class: order });
    sender.fails(send(urgent), "InteractionClassNotPublished");
    sender.fails(send(order), "InteractionParameterNotDefined");
    sender.ok(PublishInteractionClass { class: urgent });
    sender.ok(send(urgent));
    let producer = sender.handle;
    let received = |class, pairs| ReceiveInteraction {
        class,
        values: values(pairs),
        tag: tag("t"),
        transportation: RELIABLE,
        producer,
        regions: None,
    };
    assert_eq!(general.callbacks(), [received(order, &both[..1])]);
    assert_eq!(special.callbacks(), [received(urgent, &both)]);
    assert_eq!(sender.callbacks(), []);
    sender.ok(UnpublishInteractionClass { class: urgent });
    sender.fails(send(urgent), "InteractionClassNotPublished");
}

#[test]
fn requests_for_values_go_to_each_owner() {
    let (fleet @ Fleet { vehicle, fuel, position, .. }, [mut first, mut second, mut asker]) = Fleet::with();
    let object = fleet.shared_truck([&mut first, &mut second, &mut asker]);
    second.ok(AttributeOwnershipAcquisition { object, attributes: vec![fuel], tag: tag("") });
    first.ok(AttributeOwnershipDivestitureIfWanted { object, attributes: vec![fuel], tag: tag("") });
    asker.fails(
        RequestClassAttributeValueUpdate { class: vehicle, attributes: fleet.all(), tag: tag("") },
        "AttributeNotDefined",
    );
    asker.ok(RequestClassAttributeValueUpdate { class: vehicle, attributes: vec![fuel, position], tag: tag("class") });
    first.ok(RequestInstanceAttributeValueUpdate { object, attributes: fleet.all(), tag: tag("one") });
    let provide = |attribute, text| ProvideAttributeValueUpdate { object, attributes: vec![attribute], tag: tag(text) };
    assert_eq!(first.callbacks()[1..], [provide(position, "class")]);
    assert_eq!(second.callbacks()[1..], [provide(fuel, "class"), provide(fuel, "one")]);
}

#[test]
fn auto_provide_asks_on_discovery_and_a_local_delete_lasts_until_the_next_update() {
    let (Fleet { truck, fuel, gateway: _gateway, .. }, [mut owner, mut reader]) =
        Fleet::with_switches(r#"<autoProvide isEnabled="True"/>"#);
    owner.publish(truck, &[fuel]);
    let object = owner.register(truck);
    reader.subscribe(truck, &[fuel]);
    assert_eq!(owner.callbacks(), [ProvideAttributeValueUpdate { object, attributes: vec![fuel], tag: tag("") }]);
    owner.update(object, &[(fuel, b"1")]);
    reader.callbacks();

    owner.fails(LocalDeleteObjectInstance { object }, "FederateOwnsAttributes");
    reader.ok(LocalDeleteObjectInstance { object });
    reader.fails(LocalDeleteObjectInstance { object }, "ObjectInstanceNotKnown");
    owner.update(object, &[(fuel, b"2")]);
    assert_eq!(told(&mut reader), ["DiscoverObjectInstance", "ReflectAttributeValues"]);
}

#[test]
fn transportation_changes_by_instance_by_default_and_by_interaction() {
    let (fleet @ Fleet { truck, fuel, order: class, .. }, [mut owner, mut reader]) = Fleet::with();
    let object = fleet.shared_truck([&mut owner, &mut reader]);
    let change =
        |transportation| RequestAttributeTransportationTypeChange { object, attributes: vec![fuel], transportation };
    reader.fails(change(BEST_EFFORT), "AttributeNotOwned");
    owner.fails(change(TransportationHandle(3)), "InvalidTransportationTypeHandle");
    owner.ok(change(BEST_EFFORT));
    assert_eq!(told(&mut owner), ["ConfirmAttributeTransportationTypeChange"]);
    owner.update(object, &[(fuel, b"1")]);
    assert_eq!(reader.callback(), reflection(object, &[(fuel, "1")], "", BEST_EFFORT, &owner));

    let before = reader.register(truck);
    reader.ok(ChangeDefaultAttributeTransportationType {
        class: truck,
        attributes: vec![fuel],
        transportation: BEST_EFFORT,
    });
    for (object, transportation) in [(before, RELIABLE), (reader.register(truck), BEST_EFFORT)] {
        reader.ok(QueryAttributeTransportationType { object, attribute: fuel });
        assert_eq!(reader.callback(), ReportAttributeTransportationType { object, attribute: fuel, transportation });
    }

    let (federate, transportation) = (owner.handle, BEST_EFFORT);
    owner.fails(RequestInteractionTransportationTypeChange { class, transportation }, "InteractionClassNotPublished");
    owner.ok(PublishInteractionClass { class });
    owner.ok(RequestInteractionTransportationTypeChange { class, transportation });
    assert_eq!(owner.callbacks().pop(), Some(ConfirmInteractionTransportationTypeChange { class, transportation }));
    reader.ok(QueryInteractionTransportationType { federate, class });
    assert_eq!(reader.callback(), ReportInteractionTransportationType { federate, class, transportation });
}

#[test]
fn a_late_subscriber_discovers_every_object_once() {
    let (Fleet { truck: class, fuel, gateway: _gateway, .. }, [mut owner, mut reader]) = Fleet::with();
    owner.publish(class, &[fuel]);
    (0..1500).for_each(|_| owner.send(&RegisterObjectInstance { class }));
    let registered: Vec<_> = (0..1500).map(|_| owner.response().unwrap()).collect();
    reader.subscribe(class, &[fuel]);
    for response in registered {
        assert!(
            matches!(reader.callback(), DiscoverObjectInstance { object, .. } if Response::Object(object) == response)
        );
    }
    assert_eq!(reader.callbacks(), []);
}
