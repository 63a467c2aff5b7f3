//! Declaration management, and the advisories that follow from it.

use simfed_bridges::hla::messages::{Call::*, Callback::*, *};

use crate::fleet::*;

#[test]
fn an_object_is_known_by_the_nearest_subscribed_class() {
    let (fleet @ Fleet { vehicle, truck, fuel, cargo, position, .. }, [mut owner, mut general, mut special]) =
        Fleet::with();
    general.subscribe(vehicle, &[fuel]);
    special.subscribe(vehicle, &[position]);
    special.subscribe(truck, &[cargo]);
    owner.publish(truck, &fleet.all());
    let object = owner.register(truck);
    owner.update(object, &[(fuel, b"full"), (cargo, b"sand"), (position, b"here")]);
    for (federate, known, pair) in [(&mut general, vehicle, (fuel, "full")), (&mut special, truck, (cargo, "sand"))] {
        assert!(matches!(federate.callback(), DiscoverObjectInstance { class, .. } if class == known));
        assert_eq!(federate.callbacks(), [reflection(object, &[pair], "", RELIABLE, &owner)]);
    }

    general.subscribe(truck, &[cargo]);
    owner.update(object, &[(cargo, b"gravel")]);
    assert_eq!(general.callbacks(), [], "the known class never changes");
    assert_eq!(general.ok(GetKnownObjectClassHandle { object }), Response::ObjectClass(vehicle));
}

#[test]
fn subscriptions_add_up_and_end_by_attribute() {
    let (Fleet { truck, fuel, cargo, gateway: _gateway, .. }, [mut owner, mut reader]) = Fleet::with();
    owner.publish(truck, &[fuel]);
    let bare = owner.register(truck);
    reader.subscribe(truck, &[cargo]);
    assert_eq!(reader.callbacks(), [], "nobody owns what it subscribes to");
    owner.publish(truck, &[cargo]);
    owner.fails(
        UpdateAttributeValues { object: bare, values: values(&[(cargo, "")]), tag: tag("") },
        "AttributeNotOwned",
    );
    let object = owner.register(truck);
    reader.subscribe(truck, &[fuel]);
    assert_eq!(told(&mut reader), ["DiscoverObjectInstance"; 2]);

    reader.ok(UnsubscribeObjectClassAttributes { class: truck, attributes: vec![cargo] });
    owner.update(object, &[(fuel, b"1"), (cargo, b"2")]);
    assert_eq!(reader.callbacks(), [reflection(object, &[(fuel, "1")], "", RELIABLE, &owner)]);
    reader.ok(UnsubscribeObjectClass { class: truck });
    owner.update(object, &[(fuel, b"3")]);
    owner.ok(DeleteObjectInstance { object, tag: tag("") });
    assert_eq!(told(&mut reader), ["RemoveObjectInstance"], "what was discovered stays known");
}

#[test]
fn unpublishing_gives_attributes_up() {
    let (fleet @ Fleet { truck: class, fuel, .. }, [mut owner, mut other]) = Fleet::with();
    let object = fleet.shared_truck([&mut owner, &mut other]);
    other.ok(AttributeOwnershipAcquisition { object, attributes: vec![fuel], tag: tag("") });
    other.fails(UnpublishObjectClass { class }, "OwnershipAcquisitionPending");
    owner.ok(UnpublishObjectClassAttributes { class, attributes: vec![fuel] });
    assert_eq!(told(&mut other), ["AttributeOwnershipAcquisitionNotification"]);
    owner.ok(UnpublishObjectClass { class });
    assert_eq!(told(&mut other), ["RequestAttributeOwnershipAssumption"]);
    owner.fails(RegisterObjectInstance { class }, "ObjectClassNotPublished");
    owner.fails(DeleteObjectInstance { object, tag: tag("") }, "DeletePrivilegeNotHeld");
}

#[test]
fn declarations_name_what_is_undefined() {
    let (Fleet { vehicle: class, cargo, fuel, order, gateway: _gateway, .. }, [mut federate]) = Fleet::with();
    federate.fails(PublishObjectClassAttributes { class, attributes: vec![fuel, cargo] }, "AttributeNotDefined");
    federate.fails(RegisterObjectInstance { class }, "ObjectClassNotPublished");
    federate
        .fails(SubscribeObjectClassAttributes { class, attributes: vec![AttributeHandle(0)] }, "AttributeNotDefined");
    federate.fails(UnsubscribeObjectClass { class: ObjectClassHandle(order.0) }, "ObjectClassNotDefined");
    federate.fails(PublishInteractionClass { class: InteractionClassHandle(class.0) }, "InteractionClassNotDefined");
    federate.fails(SubscribeInteractionClass { class: InteractionClassHandle::INVALID }, "InteractionClassNotDefined");
    let fast = SubscribeObjectClassAttributesWithRate { class, attributes: vec![fuel], rate: "Fast".into() };
    federate.fails(fast, "InvalidUpdateRateDesignator");
    let interactions = vec![federate.interaction_class("HLAinteractionRoot")];
    federate.fails(PublishObjectClassDirectedInteractions { class, interactions }, "InteractionClassNotDefined");
}

#[test]
fn active_subscriptions_turn_registration_and_interactions_on() {
    let switches =
        r#"<objectClassRelevanceAdvisory isEnabled="true"/><interactionRelevanceAdvisory isEnabled="true"/>"#;
    let (Fleet { vehicle, truck, fuel, position, order, urgent, gateway: _gateway, .. }, [mut writer, mut reader]) =
        Fleet::with_switches(switches);
    writer.publish(truck, &[fuel]);
    writer.ok(PublishInteractionClass { class: urgent });
    writer.subscribe(truck, &[fuel]);
    reader.subscribe(vehicle, &[position]);
    reader.ok(SubscribeObjectClassAttributesPassively { class: vehicle, attributes: vec![fuel] });
    reader.ok(SubscribeInteractionClassPassively { class: order });
    assert_eq!(writer.callbacks(), []);

    reader.subscribe(vehicle, &[fuel]);
    reader.ok(SubscribeInteractionClass { class: order });
    assert_eq!(
        writer.callbacks(),
        [StartRegistrationForObjectClass { class: truck }, TurnInteractionsOn { class: urgent }]
    );
    reader.ok(UnsubscribeInteractionClass { class: order });
    reader.ok(resign(ResignAction::NoAction));
    assert_eq!(
        writer.callbacks(),
        [TurnInteractionsOff { class: urgent }, StopRegistrationForObjectClass { class: truck }]
    );
}

#[test]
fn scope_and_relevance_follow_subscriptions_and_owners() {
    let (Fleet { truck: class, fuel, gateway: _gateway, .. }, [mut owner, mut reader]) = Fleet::with();
    let attributes = || vec![fuel];
    owner.ok(SetAttributeRelevanceAdvisorySwitch { value: true });
    reader.ok(SetAttributeScopeAdvisorySwitch { value: true });
    owner.publish(class, &[fuel]);
    let object = owner.register(class);
    reader.ok(SubscribeObjectClassAttributesPassively { class, attributes: attributes() });
    assert_eq!(reader.callbacks()[1..], [AttributesInScope { object, attributes: attributes() }]);
    assert_eq!(owner.callbacks(), []);

    reader.ok(SubscribeObjectClassAttributesWithRate { class, attributes: attributes(), rate: "Slow".into() });
    reader.subscribe(class, &[fuel]);
    reader.ok(UnsubscribeObjectClass { class });
    let advice = [
        TurnUpdatesOnForObjectInstanceWithRate { object, attributes: attributes(), rate: "Slow".into() },
        TurnUpdatesOnForObjectInstance { object, attributes: attributes() },
        TurnUpdatesOffForObjectInstance { object, attributes: attributes() },
    ];
    assert_eq!(owner.callbacks(), advice);
    reader.subscribe(class, &[fuel]);
    owner.ok(UnconditionalAttributeOwnershipDivestiture { object, attributes: attributes(), tag: tag("") });
    assert_eq!(told(&mut reader), ["AttributesOutOfScope", "AttributesInScope", "AttributesOutOfScope"]);
}

#[test]
fn a_directed_interaction_reaches_owners_and_universal_subscribers() {
    let (fleet @ Fleet { vehicle: class, order, text, .. }, [mut owner, mut sender, mut bystander, mut logger]) =
        Fleet::with();
    let object = fleet.shared_truck([&mut owner, &mut sender, &mut bystander, &mut logger]);
    let interactions = || vec![order];
    let send = SendDirectedInteraction { class: order, object, values: values(&[(text, "halt")]), tag: tag("t") };
    owner.ok(SubscribeObjectClassDirectedInteractions { class, interactions: interactions() });
    bystander.ok(SubscribeObjectClassDirectedInteractions { class, interactions: interactions() });
    bystander.ok(SubscribeInteractionClass { class: order });
    logger.ok(SubscribeObjectClassDirectedInteractionsUniversally { class, interactions: interactions() });
    sender.fails(send.clone(), "InteractionClassNotPublished");
    sender.ok(PublishObjectClassDirectedInteractions { class, interactions: interactions() });
    sender.fails(SendInteraction { class: order, values: values(&[]), tag: tag("") }, "InteractionClassNotPublished");

    sender.ok(send.clone());
    let (values, producer) = (values(&[(text, "halt")]), sender.handle);
    let received = [ReceiveDirectedInteraction {
        class: order,
        object,
        values,
        tag: tag("t"),
        transportation: RELIABLE,
        producer,
    }];
    assert_eq!([owner.callbacks(), logger.callbacks()], [received.clone(), received]);
    owner.ok(UnsubscribeObjectClassDirectedInteractions { class });
    logger.ok(UnsubscribeObjectClassDirectedInteractionsWithSet { class, interactions: interactions() });
    sender.ok(send.clone());
    assert_eq!([owner.callbacks(), logger.callbacks(), bystander.callbacks()].concat(), []);
    sender.ok(UnpublishObjectClassDirectedInteractionsWithSet { class, interactions: interactions() });
    sender.fails(send, "InteractionClassNotPublished");
}
