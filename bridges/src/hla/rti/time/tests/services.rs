//! The calls, callbacks and exceptions of time management, through the whole RTI.

use simfed_federation::time::Time;
use simfed_federation::world::{NodeId, World};

use crate::hla::messages::{Call::*, Callback::*, *};
use crate::hla::rti::{Rti, RtiSettings};
use crate::hla::{Outlet, SessionId};

const SENDER: SessionId = SessionId(1);
const READER: SessionId = SessionId(2);
const FOM: &str = "<objectModel><objects><objectClass><name>HLAobjectRoot</name><objectClass><name>Ball</name>
    <attribute><name>Place</name><dataType>HLAopaqueData</dataType><order>TimeStamp</order></attribute>
    <attribute><name>Colour</name><dataType>HLAopaqueData</dataType><order>Receive</order></attribute>
    </objectClass></objectClass></objects><interactions><interactionClass><name>HLAinteractionRoot</name>
    <interactionClass><name>Kick</name><order>Receive</order></interactionClass>
    </interactionClass></interactions></objectModel>";

/// The reader's callbacks.
struct Inbox(Vec<Callback>);

impl Outlet for Inbox {
    fn callback(&mut self, session: SessionId, callback: &Callback) {
        self.0.extend((session == READER).then(|| callback.clone()));
    }

    fn is_backed_up(&self, _: SessionId) -> bool {
        false
    }
}

struct Pair {
    world: World,
    rti: Rti,
}

fn at(time: f64) -> LogicalTime {
    LogicalTime(time.to_bits())
}

fn span(length: f64) -> Interval {
    Interval(length.to_bits())
}

impl Pair {
    /// The sender regulates with a lookahead of 1, and the reader is constrained.
    fn new() -> Self {
        let mut world = World::new(NodeId(1));
        let rti = Rti::new(&mut world, RtiSettings { name: "world".into(), exercise: 1, ..Default::default() });
        let mut pair = Self { world, rti };
        for session in [SENDER, READER] {
            let modules = vec![FomModule::File { name: "ball".into(), content: FOM.into() }];
            let (federate_type, federation) = ("test".into(), "world".into());
            pair.ok(session, Connect);
            pair.ok(session, JoinFederationExecutionWithModules { federate_type, federation, modules });
        }
        assert_eq!(pair.ok(READER, QueryGALT), Response::TimeQuery(None.into()));
        pair.ok(SENDER, EnableTimeRegulation { lookahead: span(1.0) });
        pair.ok(READER, EnableTimeConstrained);
        assert_eq!(pair.callbacks(), [TimeConstrainedEnabled { time: at(0.0) }]);
        pair
    }

    #[track_caller]
    fn ok(&mut self, session: SessionId, call: Call) -> Response {
        self.rti.call(&mut self.world, session, call, Time::ZERO).unwrap()
    }

    #[track_caller]
    fn fails(&mut self, session: SessionId, call: Call, exception: &str) {
        assert_eq!(self.rti.call(&mut self.world, session, call, Time::ZERO).unwrap_err().name, exception);
    }

    #[track_caller]
    fn send(&mut self, call: Call) -> RetractionHandle {
        let Response::Retraction(RetractionReturn { valid: true, handle }) = self.ok(SENDER, call) else { panic!() };
        handle
    }

    fn callbacks(&mut self) -> Vec<Callback> {
        let mut inbox = Inbox(Vec::new());
        self.rti.deliver(&mut self.world, Time::ZERO, &mut inbox);
        self.world.end_turn();
        inbox.0
    }

    /// The reader's callbacks in short: a message by its time and received order.
    fn told(&mut self) -> Vec<String> {
        let short = |callback| match callback {
            ReflectAttributeValuesWithTime { time, received_order, .. }
            | ReceiveInteractionWithTime { time, received_order, .. }
            | RemoveObjectInstanceWithTime { time, received_order, .. } => {
                format!("{} {received_order:?}", f64::from_bits(time.0))
            }
            TimeAdvanceGrant { time } => format!("grant {}", f64::from_bits(time.0)),
            other => other.name().into(),
        };
        self.callbacks().into_iter().map(short).collect()
    }
}

#[test]
fn interactions_wait_for_their_time_and_can_be_retracted() {
    let mut pair = Pair::new();
    let Response::InteractionClass(class) = pair.ok(SENDER, GetInteractionClassHandle { name: "Kick".into() }) else {
        panic!()
    };
    let kick = |time| SendInteractionWithTime { class, values: Values::default(), tag: Tag::new(), time: at(time) };
    let ordered = || ChangeInteractionOrderType { class, order: OrderType::Timestamp };
    pair.fails(SENDER, ordered(), "InteractionClassNotPublished");
    pair.ok(SENDER, PublishInteractionClass { class });
    pair.ok(READER, SubscribeInteractionClass { class });
    assert_eq!(pair.ok(SENDER, kick(0.5)), Response::Retraction(None.into()));
    assert!(pair.told().is_empty());
    pair.ok(READER, EnableAsynchronousDelivery);
    assert_eq!(pair.told(), ["0.5 Receive"]);

    pair.ok(SENDER, ordered());
    pair.fails(SENDER, kick(0.5), "InvalidLogicalTime");
    let [last, withdrawn, first, _] = [9.0, 2.0, 3.0, 4.0].map(|time| pair.send(kick(time)));
    assert_eq!(last.to_bytes().len(), 8);
    pair.ok(SENDER, Retract { retraction: withdrawn });
    pair.ok(READER, NextMessageRequest { time: at(8.0) });
    pair.fails(READER, TimeAdvanceRequest { time: at(8.0) }, "InTimeAdvancingState");
    pair.ok(SENDER, TimeAdvanceRequest { time: at(2.0) });
    assert!(pair.told().is_empty());
    pair.ok(SENDER, TimeAdvanceRequest { time: at(5.0) });
    assert_eq!(pair.told(), ["3 Timestamp", "grant 3"]);
    assert_eq!(pair.rti.federates().map(|it| it.logical_time).collect::<Vec<_>>(), [5.0, 3.0]);
    assert_eq!(pair.ok(READER, QueryGALT), Response::TimeQuery(Some(at(6.0)).into()));
    assert_eq!(pair.ok(READER, QueryLITS), Response::TimeQuery(Some(at(4.0)).into()));
    pair.fails(SENDER, Retract { retraction: first }, "MessageCanNoLongerBeRetracted");

    pair.ok(READER, FlushQueueRequest { time: at(8.0) });
    assert_eq!(pair.told(), ["4 Timestamp", "9 Timestamp", "FlushQueueGrant"]);
    assert_eq!(pair.ok(READER, QueryLogicalTime), Response::Time(at(4.0)));
    pair.ok(SENDER, Retract { retraction: last });
    assert_eq!(pair.callbacks(), [RequestRetraction { retraction: last }]);
}

#[test]
fn updates_split_by_order_and_a_dead_regulator_releases_the_others() {
    let mut pair = Pair::new();
    let Response::ObjectClass(class) = pair.ok(SENDER, GetObjectClassHandle { name: "Ball".into() }) else { panic!() };
    let attributes =
        ["Place", "Colour"].map(|name| match pair.ok(SENDER, GetAttributeHandle { class, name: name.into() }) {
            Response::Attribute(attribute) => attribute,
            other => panic!("{other:?}"),
        });
    pair.ok(SENDER, PublishObjectClassAttributes { class, attributes: attributes.into() });
    pair.ok(READER, SubscribeObjectClassAttributes { class, attributes: attributes.into() });
    let Response::Object(object) = pair.ok(SENDER, RegisterObjectInstance { class }) else { panic!() };
    let values: AttributeValues = attributes.map(|it| (it, [1])).into_iter().collect();
    let update =
        |time| UpdateAttributeValuesWithTime { object, values: values.clone(), tag: Tag::new(), time: at(time) };
    let ordered = || ChangeAttributeOrderType { object, attributes: attributes.into(), order: OrderType::Timestamp };
    pair.send(update(3.0));
    pair.fails(READER, ordered(), "AttributeNotOwned");
    pair.ok(SENDER, ordered());
    pair.send(update(2.0));
    pair.send(update(6.0));
    pair.send(DeleteObjectInstanceWithTime { object, tag: Tag::new(), time: at(5.0) });
    pair.ok(READER, TimeAdvanceRequest { time: at(10.0) });
    assert_eq!(pair.told(), ["DiscoverObjectInstance", "3 Receive"]);
    pair.rti.session_ended(&mut pair.world, SENDER, "it died", Time::ZERO);
    assert_eq!(pair.told(), ["2 Timestamp", "3 Timestamp", "5 Timestamp", "grant 10"]);
    pair.ok(READER, TimeAdvanceRequest { time: at(11.0) });
    assert_eq!(pair.told(), ["grant 11"]);
}

#[test]
fn lookahead_shrinks_as_time_advances_and_calls_out_of_turn_are_refused() {
    let mut pair = Pair::new();
    pair.ok(SENDER, ModifyLookahead { lookahead: span(0.0) });
    for (time, lookahead) in [(0.25, 0.75), (2.0, 0.0)] {
        pair.ok(SENDER, TimeAdvanceRequestAvailable { time: at(time) });
        assert_eq!(pair.ok(SENDER, QueryLookahead), Response::Interval(span(lookahead)));
    }
    pair.ok(READER, TimeAdvanceRequestAvailable { time: at(2.0) });
    pair.ok(READER, TimeAdvanceRequest { time: at(2.0) });
    assert_eq!(pair.told(), ["grant 2"]);
    pair.ok(SENDER, TimeAdvanceRequest { time: at(2.0) });
    assert_eq!(pair.told(), ["grant 2"]);
    for (session, call, exception) in [
        (SENDER, EnableTimeRegulation { lookahead: span(1.0) }, "TimeRegulationAlreadyEnabled"),
        (SENDER, ModifyLookahead { lookahead: span(-1.0) }, "InvalidLookahead"),
        (SENDER, DisableTimeConstrained, "TimeConstrainedIsNotEnabled"),
        (SENDER, Retract { retraction: RetractionHandle::INVALID }, "InvalidMessageRetractionHandle"),
        (READER, EnableTimeConstrained, "TimeConstrainedAlreadyEnabled"),
        (READER, QueryLookahead, "TimeRegulationIsNotEnabled"),
        (READER, DisableAsynchronousDelivery, "AsynchronousDeliveryAlreadyDisabled"),
        (READER, TimeAdvanceRequest { time: at(1.0) }, "LogicalTimeAlreadyPassed"),
        (READER, NextMessageRequestAvailable { time: at(f64::NAN) }, "InvalidLogicalTime"),
    ] {
        pair.fails(session, call, exception);
    }
}

#[test]
fn a_restore_brings_back_time_and_waiting_messages_and_a_resigned_receiver_is_forgotten() {
    let mut pair = Pair::new();
    let Response::InteractionClass(class) = pair.ok(SENDER, GetInteractionClassHandle { name: "Kick".into() }) else {
        panic!()
    };
    pair.ok(SENDER, PublishInteractionClass { class });
    pair.ok(SENDER, ChangeInteractionOrderType { class, order: OrderType::Timestamp });
    pair.ok(READER, SubscribeInteractionClass { class });
    let retraction =
        pair.send(SendInteractionWithTime { class, values: Values::default(), tag: Tag::new(), time: at(3.0) });
    pair.ok(SENDER, RequestFederationSave { label: "start".into() });
    for session in [SENDER, READER] {
        pair.ok(session, FederateSaveBegun);
        pair.ok(session, FederateSaveComplete);
    }
    pair.callbacks();
    for session in [SENDER, READER] {
        pair.ok(session, TimeAdvanceRequest { time: at(5.0) });
    }
    assert_eq!(pair.told(), ["3 Timestamp", "grant 5"]);
    pair.ok(SENDER, RequestFederationRestore { label: "start".into() });
    for session in [SENDER, READER] {
        pair.ok(session, FederateRestoreComplete);
    }
    pair.callbacks();
    assert_eq!(pair.ok(READER, QueryLogicalTime), Response::Time(at(0.0)));
    pair.ok(READER, FlushQueueRequest { time: at(5.0) });
    assert_eq!(pair.told(), ["3 Timestamp", "FlushQueueGrant"]);
    pair.ok(READER, ResignFederationExecution { action: ResignAction::NoAction });
    pair.ok(SENDER, Retract { retraction });
    assert!(pair.told().is_empty());
}
