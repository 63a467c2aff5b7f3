//! Subscribers that arrive and bridges that go, in a world too large to be judged in one piece.

use std::collections::BTreeSet;
use std::task::Waker;
use std::time::Duration;

use simfed::Hub;
use simfed_bridges::dis::Arrival;
use simfed_bridges::hla::messages::{Call, Callback, ObjectHandle, Response};
use simfed_bridges::hla::rti::{Rti, RtiSettings};
use simfed_bridges::hla::{Outlet, SessionId};
use simfed_bridges::json::{Command, Writer};
use simfed_federation::rpr::class;
use simfed_federation::time::Time;
use simfed_federation::world::{Member, NodeId, ObjectId, Registration, World};
use simfed_pdus::dis::{EntityId, patch};

const FLEET: usize = 4000;
const TICK: Duration = Duration::from_millis(1);

fn fleet(world: &mut World) -> (Member, Vec<ObjectId>) {
    let pilot = world.join("pilot");
    world.publish(pilot, class::AIRCRAFT, None).unwrap();
    let ids = (0..FLEET).map(|_| world.register(pilot, Registration::of(class::AIRCRAFT), Time::ZERO).unwrap());
    (pilot, ids.collect())
}

#[test]
fn a_websocket_snapshot_is_whole_when_it_says_so() {
    let (mut hub, mut now) = (Hub::new(&Default::default(), NodeId(1)), Time::ZERO);
    fleet(&mut hub.world);
    hub.end_turn(now);
    let client = hub.json.connect(&mut hub.world, "map", None, Waker::noop().clone()).unwrap();
    let command = Command::parse(br#"{"op": "subscribe", "form": "brief"}"#).remove(0);
    let context = command.look_up(&hub.world, now);
    hub.json.obey(&mut hub.world, client, command.encode(context), now);
    hub.end_turn(now);
    assert!(hub.next_deadline() <= now, "the rest of the review is due");

    let (mut writer, mut text) = (Writer::new(Default::default()), String::new());
    while !text.contains("synced") {
        assert!(now < Time::ZERO + 100 * TICK);
        // A client may ask much more often than the world's deadlines come.
        (0..20).for_each(|_| text.extend(writer.write(hub.json.collect(&hub.world, client, now).unwrap())));
        now += TICK;
        hub.on_time(now);
    }
    assert_eq!(text.split("synced").map(|part| part.matches("Aircraft").count()).collect::<Vec<_>>(), [FLEET, 0]);
}

struct Known(BTreeSet<ObjectHandle>);

impl Outlet for Known {
    fn callback(&mut self, _: SessionId, callback: &Callback) {
        match callback {
            Callback::DiscoverObjectInstance { object, .. } => assert!(self.0.insert(*object)),
            Callback::RemoveObjectInstance { object, .. } => assert!(self.0.remove(object)),
            _ => {}
        }
    }

    fn is_backed_up(&self, _: SessionId) -> bool {
        false
    }
}

#[test]
fn the_first_hla_federate_is_left_with_no_object_that_has_ended() {
    let (mut world, mut now) = (World::new(NodeId(1)), Time::ZERO);
    let mut rti =
        Rti::new(&mut world, RtiSettings { name: "world".into(), exercise: 1, fom_folder: None, report_file: None });
    let (pilot, mut fleet) = fleet(&mut world);
    world.end_turn();
    let mut call = |call| rti.call(&mut world, SessionId(1), call, Time::ZERO).unwrap();
    call(Call::Connect);
    call(Call::JoinFederationExecution { federate_type: "test".into(), federation: "world".into() });
    let Response::ObjectClass(class) = call(Call::GetObjectClassHandle { name: "BaseEntity".into() }) else { panic!() };
    let Response::Attribute(spatial) = call(Call::GetAttributeHandle { class, name: "Spatial".into() }) else {
        panic!()
    };
    call(Call::SubscribeObjectClassAttributes { class, attributes: vec![spatial] });

    let (mut known, mut random) = (Known(BTreeSet::new()), fastrand::Rng::with_seed(1));
    for turn in 0..100 {
        world.delete(pilot, fleet.swap_remove(random.usize(..fleet.len())), now).unwrap();
        // The federate's search could go faster than the review.
        if turn % 10 == 9 {
            world.on_time(now);
        }
        rti.deliver(&mut world, now, &mut known);
        world.end_turn();
        now += TICK;
    }
    assert_eq!(known.0.len(), fleet.len());
}

#[test]
fn a_removed_bridge_takes_its_entities_a_part_at_a_time() {
    let config = "[[dis]]\nname = 'a'\nlisten = '127.0.0.1:3000'\n[[dis]]\nname = 'b'\nlisten = '127.0.0.1:3001'";
    let (mut hub, now) = (Hub::new(&config.parse().unwrap(), NodeId(1)), Time::ZERO + TICK);
    let mut state = simfed_federation::rpr::blank_entity_state();
    for number in 1..=FLEET as u16 {
        patch::set_entity_id(&mut state, EntityId::new(1, 1, number));
        patch::set_exercise(&mut state, 1);
        let source = ([192, 0, 2, 1], 3000).into();
        hub.receive_dis(
            usize::from(number.is_multiple_of(4)),
            Arrival { source, time: now, frame: None, payload: &state },
        );
    }
    let federates = hub.world.federate_count();
    hub.dis.remove_bridge(&mut hub.world, 0, now);
    hub.end_turn(now);
    assert!((FLEET * 3 / 4..FLEET).contains(&hub.world.object_count()));
    while hub.next_deadline() <= now {
        hub.on_time(now);
    }
    assert_eq!((hub.world.object_count(), hub.world.federate_count()), (FLEET / 4, federates - 1));
}
