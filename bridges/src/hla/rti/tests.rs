//! What needs a virtual clock or a session that is backed up. The services are tested over sockets, in `tests/`.

use std::time::Duration;

use simfed_federation::rpr::class::AIRCRAFT;
use simfed_federation::world::{NodeId, Registration};

use super::*;
use crate::hla::messages::*;

const WRITER: SessionId = SessionId(1);
const READER: SessionId = SessionId(2);
const RATES: &str =
    "<objectModel><updateRates><updateRate><name>Slow</name><rate>2</rate></updateRate></updateRates></objectModel>";

/// The reader's callbacks.
#[derive(Default)]
struct Inbox {
    callbacks: Vec<Callback>,
    /// How many it holds before it is backed up.
    room: usize,
}

impl Outlet for Inbox {
    fn callback(&mut self, session: SessionId, callback: &Callback) {
        self.callbacks.extend((session == READER).then(|| callback.clone()));
    }

    fn is_backed_up(&self, _: SessionId) -> bool {
        self.callbacks.len() >= self.room
    }
}

struct Rig {
    world: World,
    rti: Rti,
    inbox: Inbox,
    now: Time,
    class: ObjectClassHandle,
    /// Two that are best effort.
    attributes: [AttributeHandle; 2],
    object: ObjectHandle,
}

impl Rig {
    /// The writer has an aircraft, which the reader has discovered.
    fn new(rate: &str) -> Self {
        let mut world = World::new(NodeId(1));
        let rti = Rti::new(&mut world, RtiSettings { name: "world".into(), exercise: 1, ..Default::default() });
        let (inbox, now) = (Inbox { room: usize::MAX, ..Inbox::default() }, Time::ZERO);
        let (class, attributes, object) = Default::default();
        let mut rig = Self { world, rti, inbox, now, class, attributes, object };
        for session in [WRITER, READER] {
            let modules = vec![FomModule::File { name: "rates".into(), content: RATES.into() }];
            rig.call(session, Call::Connect);
            rig.call(
                session,
                Call::JoinFederationExecutionWithModules {
                    federate_type: "test".into(),
                    federation: "world".into(),
                    modules,
                },
            );
        }
        let handles = &rig.rti.executions[&SHARED].execution.handles;
        let attribute = |name| handles.attribute(simfed_federation::schema::AttributeId::of(name));
        (rig.class, rig.attributes) = (handles.object_class(AIRCRAFT), ["Marking", "ForceIdentifier"].map(attribute));
        let (class, attributes) = (rig.class, rig.attributes.to_vec());
        rig.call(WRITER, Call::PublishObjectClassAttributes { class, attributes: attributes.clone() });
        rig.call(READER, Call::SubscribeObjectClassAttributesWithRate { class, attributes, rate: rate.into() });
        let Response::Object(object) = rig.call(WRITER, Call::RegisterObjectInstance { class }) else { panic!() };
        rig.object = object;
        rig.inbox.callbacks.clear();
        rig
    }

    fn call(&mut self, session: SessionId, call: Call) -> Response {
        let response = self.rti.call(&mut self.world, session, call, self.now).unwrap();
        self.end_turn();
        response
    }

    fn end_turn(&mut self) {
        self.rti.deliver(&mut self.world, self.now, &mut self.inbox);
        self.world.end_turn();
    }

    fn update(&mut self, attribute: usize, value: u8) {
        let values = [(self.attributes[attribute], [value])].into_iter().collect();
        self.call(WRITER, Call::UpdateAttributeValues { object: self.object, values, tag: Tag::new() });
    }

    fn wake(&mut self) {
        self.now = self.rti.next_deadline().max(self.now);
        assert_ne!(self.now, Time::NEVER);
        self.end_turn();
    }

    /// The two attributes in each of the reader's callbacks, which are taken.
    fn reflected(&mut self) -> Vec<[Option<u8>; 2]> {
        let pair = |callback| match callback {
            Callback::ReflectAttributeValues { values, .. } => self.attributes.map(|it| Some(values.get(it)?[0])),
            _ => [None; 2],
        };
        self.inbox.callbacks.drain(..).map(pair).collect()
    }
}

#[test]
fn a_federate_that_is_behind_gets_the_newest_state_and_then_the_removal() {
    let mut rig = Rig::new("");
    rig.inbox.room = 0;
    rig.update(0, 7);
    (0..=200).for_each(|value| rig.update(1, value));
    rig.wake();
    assert_eq!(rig.reflected(), [[None; 2]; 0]);
    rig.inbox.room = 1;
    rig.wake();
    assert_eq!(rig.reflected(), [[Some(7), Some(200)]]);
    assert_eq!(rig.rti.next_deadline(), Time::NEVER);

    rig.inbox.room = 0;
    rig.update(0, 8);
    rig.call(WRITER, Call::DeleteObjectInstance { object: rig.object, tag: Tag::new() });
    assert_eq!(rig.inbox.callbacks[1].name(), "RemoveObjectInstance");
    assert_eq!(rig.reflected()[0], [Some(8), None]);
}

#[test]
fn an_update_rate_thins_best_effort_state_and_loses_no_last_value() {
    let mut rig = Rig::new("Slow");
    (1..=3).for_each(|value| rig.update(0, value));
    assert_eq!(rig.reflected(), [[Some(1), None]]);
    rig.wake();
    assert_eq!((rig.now, rig.reflected()), (Time::ZERO + Duration::from_millis(500), vec![[Some(3), None]]));
    rig.wake();
    assert_eq!(rig.rti.next_deadline(), Time::NEVER);
}

#[test]
fn a_late_subscriber_discovers_a_large_world_at_its_own_pace() {
    let mut rig = Rig::new("");
    rig.call(READER, Call::UnsubscribeObjectClass { class: rig.class });
    let native = rig.world.join("native");
    rig.world.publish(native, AIRCRAFT, None).unwrap();
    (0..5000).for_each(|_| _ = rig.world.register(native, Registration::of(AIRCRAFT), rig.now).unwrap());
    rig.inbox.room = 100;
    rig.call(READER, Call::SubscribeObjectClassAttributes { class: rig.class, attributes: rig.attributes.into() });
    let mut discovered = 0;
    while rig.rti.next_deadline() < Time::NEVER {
        assert!(rig.inbox.callbacks.len() < 200);
        discovered += rig.reflected().len();
        rig.wake();
    }
    assert_eq!(discovered + rig.reflected().len(), 5000);
}

#[test]
fn an_update_allocates_nothing() {
    let mut rig = Rig::new("");
    rig.inbox.callbacks.reserve(100);
    (0..4).for_each(|value| rig.update(1, value));
    let allocations = allocation_counter::measure(|| (0..50).for_each(|value| rig.update(1, value)));
    assert_eq!((allocations.count_total, rig.reflected().len()), (0, 54));
}

#[test]
fn state_that_a_rate_holds_back_reaches_a_constrained_federate_only_while_it_advances() {
    let mut rig = Rig::new("Slow");
    (1..=2).for_each(|value| rig.update(0, value));
    rig.call(READER, Call::EnableTimeConstrained);
    rig.reflected();
    rig.now += Duration::from_secs(1);
    rig.end_turn();
    assert_eq!((rig.reflected(), rig.rti.next_deadline()), (vec![], Time::NEVER));
    rig.call(READER, Call::TimeAdvanceRequest { time: LogicalTime(0) });
    assert_eq!(rig.reflected(), [[Some(2), None], [None; 2]]);
}
