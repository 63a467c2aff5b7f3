//! Literal bytes for each class, in both directions.

use simfed_federation::schema::Schema;

use super::literal::{LiteralCase, SYSTEM, literal_cases};
use super::*;

pub struct Case {
    /// With the timestamp that [`raw`] gives.
    pub pdu: Vec<u8>,
    pub parts: Vec<(ClassId, Values)>,
}

pub fn cases() -> Vec<Case> {
    let schema = Schema::builtin();
    let case = |LiteralCase { pdu, parts }| {
        let parts = parts.into_iter().map(|(name, values)| {
            let class = schema.object_class(&name).or(schema.interaction_class(&name)).expect(&name);
            (class.id, values.into_iter().map(|(name, value)| (AttributeId::of(&name).0, value)).collect())
        });
        Case { pdu: raw(pdu[2], pdu[3], pdu.len() as u16, &pdu[12..]), parts: parts.collect() }
    };
    literal_cases().into_iter().map(case).collect()
}

#[test]
fn every_pdu_gives_its_values() {
    for Case { pdu, parts } in cases() {
        let mut observer = Observer::new("");
        pilot(&mut observer.hub.world, START);
        parts.iter().for_each(|(class, _)| assert_eq!(observer.subscribe(*class), ""));
        observer.hear(&pdu);
        assert_eq!(observer.values.len(), parts.len(), "type {}", pdu[2]);
        for ((class, heard), (expected_class, expected)) in observer.values.iter().zip(&parts) {
            let schema = observer.hub.world.schema();
            let (name, attributes) = schema.class(*class).map(|it| (&it.name, it.attributes())).unwrap();
            assert_eq!(class, expected_class, "{name}");
            let unmapped = [attribute::PRIVILEGE_TO_DELETE, attribute::IS_PART_OF, attribute::RELATIVE_SPATIAL];
            let attributes: Vec<_> = attributes.filter(|it| !unmapped.contains(&it.id)).collect();
            assert_eq!(attributes.len(), heard.len(), "{name}");
            for attribute in attributes {
                let value = &heard[&attribute.id.0];
                assert_eq!(value, expected.get(&attribute.id.0).unwrap_or(value), "{name}.{}", attribute.name);
                schema.to_json(attribute, value).unwrap();
            }
        }
    }
}

/// Sends a case's interaction, or registers its objects, and returns their ids.
pub fn perform(rig: &mut Rig, pilot: Member, parts: &[(ClassId, Values)]) -> Vec<ObjectId> {
    rig.gateway.edit(|world, now| {
        let one = |(class, values): &(ClassId, Values)| {
            if world.schema().is_a(*class, class::OBJECT_ROOT) {
                let name = (*class == class::EMITTER_SYSTEM).then_some(SYSTEM);
                return Some(register(world, pilot, *class, name, values, now));
            }
            world.publish(pilot, *class, None).unwrap();
            world.interact(pilot, *class, 1, &borrowed(values), None, now).unwrap();
            None
        };
        parts.iter().filter_map(one).collect()
    })
}

#[test]
fn every_object_and_interaction_gives_its_pdu() {
    for Case { mut pdu, parts } in cases() {
        let mut rig = Rig::new(&[""]);
        let (pilot, _) = rig.gateway.edit(pilot);
        rig.gateway.take_sent();
        perform(&mut rig, pilot, &parts);
        simfed_pdus::dis::patch::set_timestamp(&mut pdu, rig.now().into());
        assert_eq!(rig.sent("a"), [pdu.clone()], "type {}", pdu[2]);
        assert_eq!(rig.entities(), 1);
    }
}

#[test]
fn dis_gets_the_same_bundle_once_whoever_subscribes() {
    let mut rig = Rig::new(&["", ""]);
    rig.gateway.edit(|world, _| {
        let member = world.join("observer");
        world.subscribe_to_everything(member);
    });
    let bundle: Vec<u8> = cases().into_iter().flat_map(|case| case.pdu).collect();
    rig.hear("a", &bundle);
    assert_eq!((rig.gateway.world().object_count(), rig.entities()), (12, 0));
    rig.wait(300.0);
    let sent: Vec<_> = rig.gateway.take_sent().into_iter().map(|sent| sent.payload).collect();
    assert_eq!((sent, rig.gateway.world().object_count()), (vec![bundle], 0));
}

#[test]
fn damaged_pdus_and_values_do_no_harm() {
    let mut random = fastrand::Rng::with_seed(1);
    let (mut observer, mut rig) = (Observer::new(""), Rig::new(&["forward = 'force == \"friendly\"'"]));
    let (pilot, _) = rig.gateway.edit(pilot);
    observer.hub.world.subscribe_to_everything(observer.member);
    let mut damage = |bytes: &mut [u8]| {
        bytes.iter_mut().for_each(|byte| *byte = if random.u8(..16) == 0 { random.u8(..) } else { *byte })
    };
    for Case { mut pdu, mut parts } in (0..40).flat_map(|_| cases()) {
        damage(&mut pdu[12..]);
        observer.hear(&pdu);
        parts.iter_mut().flat_map(|(_, values)| values.values_mut()).for_each(|value| damage(value));
        for object in perform(&mut rig, pilot, &parts) {
            rig.gateway.edit(|world, now| world.delete(pilot, object, now).unwrap());
        }
    }
    for (class, values) in &observer.values {
        let schema = observer.hub.world.schema();
        for (id, value) in borrowed(values) {
            schema.to_json(schema.class(*class).unwrap().attribute_by_id(id).unwrap(), value).unwrap();
        }
    }
    let sent = rig.sent("a");
    assert!(sent.len() > 1000 && observer.hub.world.derivation_failures() > 0);
    sent.iter().for_each(|bytes| _ = simfed_pdus::dis::PduView::new(bytes).unwrap().decode().unwrap());
}
