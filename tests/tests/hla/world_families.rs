//! Radios, emitters, designators, IFF, aggregates and simulation management, between DIS and federates.

use std::collections::BTreeMap;

use simfed_bridges::hla::messages::{Call::*, Callback::*, *};
use simfed_tests::Peer;
use simfed_tests::hla::Federate;

use crate::fleet::*;
use crate::world::{LOCATION, aircraft, gateway_for, spatial};

#[path = "../../../gateway/tests/virtual_clock/rpr/literal.rs"]
mod literal;

use literal::{LiteralCase, SYSTEM, literal_cases};

fn register_named(federate: &mut Federate, class: ObjectClassHandle, name: &str) -> ObjectHandle {
    federate.ok(ReserveObjectInstanceName { name: name.into() });
    let Response::Object(object) = federate.ok(RegisterObjectInstanceWithName { class, name: name.into() }) else {
        panic!()
    };
    object
}

/// Registers the host of every case.
fn host(federate: &mut Federate) {
    let (class, all @ [kind, id, place, _]) = aircraft(federate);
    federate.publish(class, &all);
    let jet = register_named(federate, class, "jet");
    federate
        .update(jet, &[(kind, &[1, 2, 0, 225, 1, 3, 3, 0]), (id, &[0, 1, 0, 2, 0, 3]), (place, &spatial(LOCATION))]);
}

fn is_object(case: &LiteralCase) -> bool {
    [23, 24, 25, 27, 28, 33].contains(&case.pdu[2])
}

#[test]
fn each_pdu_reaches_a_federate_with_its_values() {
    let simulator = Peer::new();
    let (gateway, address) = gateway_for(&simulator, "");
    let (mut pilot, mut federate) = (gateway.join("pilot"), gateway.join("observer"));
    host(&mut pilot);
    for case in literal_cases() {
        let mut expected = Vec::new();
        for (name, values) in &case.parts {
            let wanted: BTreeMap<_, _> = if is_object(&case) {
                let class = federate.object_class(name);
                let wanted: BTreeMap<_, _> =
                    values.iter().map(|(name, value)| (federate.attribute(class, name), value.clone())).collect();
                federate.subscribe(class, &Vec::from_iter(wanted.keys().copied()));
                wanted.into_iter().map(|(handle, value)| (handle.0, value)).collect()
            } else {
                let class = federate.interaction_class(name);
                federate.ok(SubscribeInteractionClass { class });
                values.iter().map(|(name, value)| (federate.parameter(class, name).0, value.clone())).collect()
            };
            expected.push(wanted);
        }
        simulator.send(address, &case.pdu);
        let heard = expected.iter().map(|_| {
            federate.await_callback(|callback| match callback {
                ReflectAttributeValues { values, .. } => {
                    Some(values.iter().map(|(it, value)| (it.0, value.to_vec())).collect())
                }
                ReceiveInteraction { values, .. } => {
                    Some(values.iter().map(|(it, value)| (it.0, value.to_vec())).collect())
                }
                _ => None,
            })
        });
        assert_eq!(heard.collect::<Vec<BTreeMap<_, _>>>(), expected, "{}", case.parts[0].0);
    }
}

#[test]
fn each_object_and_interaction_reaches_dis_as_its_pdu() {
    let simulator = Peer::new();
    let (gateway, _) = gateway_for(&simulator, "");
    let mut federate = gateway.join("pilot");
    host(&mut federate);
    for case in literal_cases() {
        let mut objects = Vec::new();
        for (name, values) in &case.parts {
            if is_object(&case) {
                let class = federate.object_class(name);
                let values: AttributeValues =
                    values.iter().map(|(name, value)| (federate.attribute(class, name), value)).collect();
                federate.publish(class, &values.iter().map(|it| it.0).collect::<Vec<_>>());
                let object = if name == "EmitterSystem" {
                    register_named(&mut federate, class, SYSTEM)
                } else {
                    federate.register(class)
                };
                federate.ok(UpdateAttributeValues { object, values, tag: tag("") });
                objects.push(object);
            } else {
                let class = federate.interaction_class(name);
                let values = values.iter().map(|(name, value)| (federate.parameter(class, name), value)).collect();
                federate.ok(PublishInteractionClass { class });
                federate.ok(SendInteraction { class, values, tag: tag("") });
            }
        }
        // Heartbeats, last PDUs and a system with some of its beams come in between. The timestamp is the gateway's.
        let mut heard = std::iter::repeat_with(|| simulator.hear(1).remove(0)).take(20);
        assert!(heard.any(|pdu| pdu[..4] == case.pdu[..4] && pdu[8..] == case.pdu[8..]), "{}", case.parts[0].0);
        objects.into_iter().for_each(|object| _ = federate.ok(DeleteObjectInstance { object, tag: tag("") }));
    }
}
