//! A DIS entity that ends, and returns under the same id.

use simfed_federation::rpr::class;
use simfed_federation::world::*;
use simfed_pdus::dis::{Appearance, EntityId, EntityState, Pdu, PduView};

use crate::rig::*;

const ENTITY: EntityId = EntityId::new(1, 1, 1);

fn hear(net: &mut Net, bridge: Federate, kilometres: f64, is_last: bool) {
    let state = EntityState {
        entity_id: ENTITY,
        entity_type: "1.2.225.1.3.3.0".parse().unwrap(),
        location: east(kilometres).into(),
        appearance: Appearance(0).with_deactivated(is_last),
        ..EntityState::default()
    };
    let bytes = Pdu::new(7, 1, net.now.into(), state).to_bytes().unwrap();
    let (pdu, pdus) = (PduView::new(&bytes).unwrap(), DisPdus { bytes: &bytes, datagram: 0, padding: 0 });
    net.act(bridge, |world, member, time| world.relay(member, Heard { pdu, pdus, exercise: 1, time, arrival: time }));
}

#[test]
fn what_was_attached_ends_with_the_entity_though_its_next_life_is_heard_of_first() {
    let id = ObjectId::from(DisKey { exercise: 1, entity: ENTITY });
    for is_deactivated in [true, false] {
        let mut net = Net::new(2, 0);
        let [bridge, attacher, observer] = [0, 0, 1].map(|node| net.join(node));
        hear(&mut net, bridge, 0.0, false);
        net.attach(attacher, id, class::ENVIRONMENTAL_ENTITY).unwrap();
        net.run(1.0);
        assert_eq!(net.agreed(|world| world.object(id).unwrap().attribute_sets().len()), 1);

        // The end and the return are lost. They are repaired after a later state has come.
        net.nodes[1].is_cut_off = true;
        if is_deactivated {
            hear(&mut net, bridge, 0.0, true);
        } else {
            net.act(bridge, |world, member, now| world.withdraw(member, id, Removal::TimedOut, now)).unwrap();
        }
        hear(&mut net, bridge, 1.0, false);
        net.run(0.003);
        net.nodes[1].is_cut_off = false;
        hear(&mut net, bridge, 2.0, false);
        net.run(2.0);

        let contents = |object: &Object| (object.attribute_sets().len(), object.entity_state().unwrap().location());
        assert_eq!(net.agreed(|world| world.object(id).map(contents)), Some((0, east(2.0).into())));
        assert_eq!(net.told(observer), [Told::Discovered(id), Told::Removed(id), Told::Discovered(id)]);
    }
}
