//! Time management, with both types of time.

use simfed_bridges::hla::messages::{Call::*, Callback::*, *};
use simfed_tests::hla::Federate;

use crate::fleet::*;
use crate::ownership::about;

/// The sender regulates with a lookahead of 1 and has a truck, and the reader is constrained and subscribes. All that the
/// sender sends has timestamp order.
pub struct Timed {
    pub fleet: Fleet,
    pub sender: Federate,
    pub reader: Federate,
    pub truck: ObjectHandle,
    pub clock: Clock,
}

/// Whether time is a float.
#[derive(Clone, Copy)]
pub struct Clock(bool);

impl Clock {
    pub fn at(self, time: i32) -> LogicalTime {
        LogicalTime(if self.0 { f64::from(time).to_bits() } else { i64::from(time).cast_unsigned() })
    }

    pub fn span(self, length: i32) -> Interval {
        Interval(self.at(length).0)
    }

    pub fn advance(self, federate: &mut Federate, time: i32) {
        federate.ok(TimeAdvanceRequest { time: self.at(time) });
    }

    /// A federate's callbacks in short: a message by its time, and by its received order unless that is the timestamp's.
    pub fn told(self, federate: &mut Federate) -> String {
        let number = |time: LogicalTime| if self.0 { f64::from_bits(time.0) } else { time.0 as f64 };
        let message = |what, time, order| {
            format!("{what} {}{}", number(time), if order == OrderType::Receive { " early" } else { "" })
        };
        let short = |callback| match callback {
            ReflectAttributeValuesWithTime { time, received_order, .. } => message("update", time, received_order),
            ReceiveInteractionWithTime { time, received_order, .. } => message("order", time, received_order),
            ReceiveDirectedInteractionWithTime { time, received_order, .. } => {
                message("directed", time, received_order)
            }
            RemoveObjectInstanceWithTime { time, received_order, .. } => message("removal", time, received_order),
            TimeAdvanceGrant { time } => format!("grant {}", number(time)),
            FlushQueueGrant { time, optimistic_time } => format!("flush {} {}", number(time), number(optimistic_time)),
            TimeRegulationEnabled { time } => format!("regulating {}", number(time)),
            InitiateFederateSaveWithTime { label, time } => format!("save {label} {}", number(time)),
            other => other.name().into(),
        };
        federate.callbacks().into_iter().map(short).collect::<Vec<_>>().join(", ")
    }
}

pub fn retraction(response: Response) -> RetractionHandle {
    let Response::Retraction(RetractionReturn { valid: true, handle }) = response else { panic!("{response:?}") };
    handle
}

impl Timed {
    pub fn both() -> impl Iterator<Item = Self> {
        [("HLAfloat64Time", Clock(true)), ("HLAinteger64Time", Clock(false))].into_iter().map(|(name, clock)| {
            let (fleet, [mut sender, mut reader]) = Fleet::with_tables("", name);
            let (class, order) = (fleet.order, OrderType::Timestamp);
            sender.ok(ChangeDefaultAttributeOrderType { class: fleet.truck, attributes: fleet.all(), order });
            let truck = fleet.shared_truck([&mut sender, &mut reader]);
            sender.ok(PublishInteractionClass { class });
            sender.ok(ChangeInteractionOrderType { class, order });
            reader.ok(SubscribeInteractionClass { class });
            sender.ok(EnableTimeRegulation { lookahead: clock.span(1) });
            reader.ok(EnableTimeConstrained);
            assert_eq!([clock.told(&mut sender), clock.told(&mut reader)], ["regulating 0", "TimeConstrainedEnabled"]);
            Self { fleet, sender, reader, truck, clock }
        })
    }

    pub fn ordering(&self, time: i32) -> Call {
        SendInteractionWithTime {
            class: self.fleet.order,
            values: values(&[]),
            tag: tag(""),
            time: self.clock.at(time),
        }
    }

    pub fn order(&mut self, time: i32) -> RetractionHandle {
        retraction(self.sender.ok(self.ordering(time)))
    }

    pub fn update(&mut self, time: i32) -> RetractionHandle {
        let (values, time) = (values(&[(self.fleet.fuel, "full")]), self.clock.at(time));
        retraction(self.sender.ok(UpdateAttributeValuesWithTime { object: self.truck, values, tag: tag(""), time }))
    }

    pub fn delete(&mut self, time: i32) -> RetractionHandle {
        let time = self.clock.at(time);
        retraction(self.sender.ok(DeleteObjectInstanceWithTime { object: self.truck, tag: tag(""), time }))
    }

    pub fn advance_sender(&mut self, time: i32) {
        self.clock.advance(&mut self.sender, time);
        assert_eq!(self.clock.told(&mut self.sender), format!("grant {time}"));
    }

    /// What the reader is told when it asks to go to a time.
    pub fn ask(&mut self, request: fn(LogicalTime) -> Call, time: i32) -> String {
        self.reader.ok(request(self.clock.at(time)));
        self.told()
    }

    pub fn told(&mut self) -> String {
        self.clock.told(&mut self.reader)
    }
}

pub const TO: fn(LogicalTime) -> Call = |time| TimeAdvanceRequest { time };
pub const TO_AVAILABLE: fn(LogicalTime) -> Call = |time| TimeAdvanceRequestAvailable { time };
pub const NEXT: fn(LogicalTime) -> Call = |time| NextMessageRequest { time };
pub const NEXT_AVAILABLE: fn(LogicalTime) -> Call = |time| NextMessageRequestAvailable { time };
pub const FLUSH: fn(LogicalTime) -> Call = |time| FlushQueueRequest { time };

#[test]
fn each_request_gives_its_messages_in_order_and_then_its_grant() {
    for mut it in Timed::both() {
        _ = [it.order(30), it.update(9), it.update(3), it.order(2), it.order(3), it.order(6), it.order(12)];
        assert_eq!(it.told(), "");
        it.advance_sender(2);
        assert_eq!(it.ask(TO_AVAILABLE, 3), "order 2, update 3, order 3, grant 3");
        assert_eq!(it.ask(TO, 3), "", "another message can come at 3");
        it.order(3);
        it.advance_sender(5);
        assert_eq!(it.told(), "order 3, grant 3");
        assert_eq!(it.ask(NEXT_AVAILABLE, 20), "order 6, grant 6");
        assert_eq!(it.ask(NEXT, 20), "");
        it.order(7);
        it.advance_sender(9);
        assert_eq!(it.told(), "order 7, grant 7");
        assert_eq!(it.ask(NEXT, 8), "grant 8");
        let query = |time| Response::TimeQuery(Some(it.clock.at(time)).into());
        assert_eq!([it.reader.ok(QueryGALT), it.reader.ok(QueryLITS)], [query(10), query(9)]);
        assert_eq!(it.sender.ok(QueryGALT), Response::TimeQuery(None.into()));
        assert_eq!(it.ask(FLUSH, 20), "update 9, order 12, order 30, flush 9 9");
        assert_eq!(it.ask(FLUSH, 20), "flush 10 20");
        assert_eq!(it.reader.ok(QueryLogicalTime), Response::Time(it.clock.at(10)));
    }
}

#[test]
fn a_retracted_message_never_comes_or_is_called_back() {
    for mut it in Timed::both() {
        let [near, withdrawn, flushed] = [it.order(1), it.update(4), it.order(5)];
        it.sender.fails(Retract { retraction: near }, "MessageCanNoLongerBeRetracted");
        it.sender.ok(Retract { retraction: withdrawn });
        it.sender.fails(Retract { retraction: withdrawn }, "MessageCanNoLongerBeRetracted");
        it.sender.fails(Retract { retraction: RetractionHandle(77) }, "InvalidMessageRetractionHandle");
        it.reader.fails(Retract { retraction: flushed }, "TimeRegulationIsNotEnabled");
        assert_eq!(it.ask(FLUSH, 9), "order 1, order 5, flush 1 1");
        it.sender.ok(Retract { retraction: flushed });
        assert_eq!(it.reader.callbacks(), [RequestRetraction { retraction: flushed }]);
    }
}

#[test]
fn a_retracted_deletion_brings_the_object_back_for_all() {
    for mut it in Timed::both() {
        let (object, mut hasty) = (it.truck, it.fleet.gateway.connect());
        hasty.join(&it.fleet.name, "hasty", []);
        hasty.subscribe(it.fleet.truck, &it.fleet.all());
        let retraction = it.delete(5);
        it.sender.fails(GetObjectInstanceName { object }, "ObjectInstanceNotKnown");
        hasty.subscribe(it.fleet.truck, &it.fleet.all());
        assert_eq!(it.clock.told(&mut hasty), "DiscoverObjectInstance, removal 5 early");
        it.sender.ok(Retract { retraction });
        it.update(6);
        assert_eq!(it.clock.told(&mut hasty), "RequestRetraction, update 6 early");
        let retraction = it.delete(7);
        it.advance_sender(10);
        it.sender.fails(Retract { retraction }, "MessageCanNoLongerBeRetracted");
        assert_eq!(it.ask(TO, 10), "update 6, removal 7, grant 10");
        hasty.callbacks();
        hasty.fails(NormalizeObjectInstanceHandle { object }, "InvalidObjectInstanceHandle");
    }
}

#[test]
fn the_owner_of_a_part_can_update_it_until_the_time_of_the_deletion() {
    for mut it in Timed::both() {
        let (object, cargo) = (it.truck, it.fleet.cargo);
        it.sender.ok(about!(UnconditionalAttributeOwnershipDivestiture, object, [cargo], ""));
        it.reader.ok(about!(AttributeOwnershipAcquisition, object, [cargo], ""));
        it.delete(5);
        it.advance_sender(10);
        it.reader.update(object, &[(cargo, b"late")]);
        it.told();
        assert_eq!(it.ask(TO, 6), "removal 5, grant 6");
        it.reader.fails(NormalizeObjectInstanceHandle { object }, "InvalidObjectInstanceHandle");
    }
}

#[test]
fn directed_interactions_have_timestamp_order_too() {
    for mut it in Timed::both() {
        let (class, interactions) = (it.fleet.vehicle, vec![it.fleet.order]);
        it.sender.ok(PublishObjectClassDirectedInteractions { class, interactions: interactions.clone() });
        it.reader.ok(SubscribeObjectClassDirectedInteractionsUniversally { class, interactions });
        let (class, object, clock) = (it.fleet.order, it.truck, it.clock);
        let direct = |time| SendDirectedInteractionWithTime {
            class,
            object,
            values: values(&[]),
            tag: tag(""),
            time: clock.at(time),
        };
        it.sender.fails(direct(0), "InvalidLogicalTime");
        let [_, retraction, _] = [4, 3, 2].map(|time| retraction(it.sender.ok(direct(time))));
        it.sender.ok(Retract { retraction });
        it.advance_sender(9);
        assert_eq!(it.ask(TO, 9), "directed 2, directed 4, grant 9");
    }
}

#[test]
fn receive_order_waits_for_an_advance_unless_delivery_is_asynchronous() {
    for mut it in Timed::both() {
        let class = it.fleet.order;
        it.sender.ok(ChangeInteractionOrderType { class, order: OrderType::Receive });
        assert_eq!(it.sender.ok(it.ordering(0)), Response::Retraction(None.into()));
        assert_eq!(it.told(), "");
        assert_eq!(it.ask(TO, 0), "order 0 early, grant 0");
        it.sender.ok(it.ordering(50));
        it.reader.ok(EnableAsynchronousDelivery);
        it.reader.fails(EnableAsynchronousDelivery, "AsynchronousDeliveryAlreadyEnabled");
        it.update(8);
        assert_eq!(it.told(), "order 50 early");
        it.reader.ok(DisableAsynchronousDelivery);
        it.reader.ok(DisableTimeConstrained);
        assert_eq!(it.told(), "update 8 early");
    }
}

#[test]
fn a_late_regulator_starts_ahead_and_one_that_stops_or_dies_holds_nobody_back() {
    for mut it in Timed::both() {
        it.advance_sender(9);
        assert_eq!(it.ask(TO, 8), "grant 8");
        let mut late = it.fleet.gateway.connect();
        late.join(&it.fleet.name, "late", []);
        late.ok(EnableTimeRegulation { lookahead: it.clock.span(2) });
        assert_eq!(it.clock.told(&mut late), "regulating 8");
        assert_eq!(it.ask(TO, 20), "");
        it.sender.ok(DisableTimeRegulation);
        assert_eq!(it.told(), "");
        late.terminate();
        assert_eq!(it.reader.callback(), TimeAdvanceGrant { time: it.clock.at(20) });
    }
}

#[test]
fn calls_out_of_turn_and_bad_times_are_refused() {
    for Timed { mut sender, mut reader, clock, fleet, truck } in Timed::both() {
        let (lookahead, order) = (clock.span(3), OrderType::Receive);
        sender.ok(ModifyLookahead { lookahead });
        assert_eq!(sender.ok(QueryLookahead), Response::Interval(lookahead));
        sender.fails(EnableTimeRegulation { lookahead }, "TimeRegulationAlreadyEnabled");
        sender.fails(ModifyLookahead { lookahead: clock.span(-1) }, "InvalidLookahead");
        sender.fails(DisableTimeConstrained, "TimeConstrainedIsNotEnabled");
        sender.fails(DisableAsynchronousDelivery, "AsynchronousDeliveryAlreadyDisabled");
        reader.fails(EnableTimeConstrained, "TimeConstrainedAlreadyEnabled");
        reader.fails(ChangeAttributeOrderType { object: truck, attributes: fleet.all(), order }, "AttributeNotOwned");
        reader.fails(ChangeInteractionOrderType { class: fleet.order, order }, "InteractionClassNotPublished");
        for call in [DisableTimeRegulation, QueryLookahead, ModifyLookahead { lookahead }] {
            reader.fails(call, "TimeRegulationIsNotEnabled");
        }
        let refuse = |reader: &mut Federate, time, exception| {
            [TO, TO_AVAILABLE, NEXT, NEXT_AVAILABLE, FLUSH].map(|ask| reader.fails(ask(clock.at(time)), exception))
        };
        refuse(&mut reader, -1, "InvalidLogicalTime");
        clock.advance(&mut reader, 2);
        refuse(&mut reader, 1, "LogicalTimeAlreadyPassed");
        clock.advance(&mut reader, 9);
        refuse(&mut reader, 9, "InTimeAdvancingState");
        reader.fails(EnableTimeRegulation { lookahead }, "InTimeAdvancingState");
        reader.ok(DisableTimeConstrained);
        reader.ok(EnableTimeConstrained);
        refuse(&mut reader, 9, "RequestForTimeConstrainedPending");
    }
}

#[test]
fn a_full_queue_gives_its_earliest_message_early_and_counts_it() {
    let gateway = simfed_tests::hla::HlaGateway::start("");
    let ([mut sender, mut reader], clock) = (["sender", "reader"].map(|name| gateway.join(name)), Clock(true));
    let class = sender.interaction_class("Comment");
    sender.ok(PublishInteractionClass { class });
    sender.ok(ChangeInteractionOrderType { class, order: OrderType::Timestamp });
    sender.ok(EnableTimeRegulation { lookahead: clock.span(1) });
    reader.ok(SubscribeInteractionClass { class });
    reader.ok(EnableTimeConstrained);
    let values: ParameterValues =
        [(sender.parameter(class, "VariableDatumSet"), vec![0; 7 << 20])].into_iter().collect();
    for time in [9, 5, 8, 7, 6] {
        sender.ok(SendInteractionWithTime { class, values: values.clone(), tag: tag(""), time: clock.at(time) });
    }
    assert_eq!(clock.told(&mut reader), "TimeConstrainedEnabled, order 5 early");
    gateway.gateway.await_metric("simfed_hla_early_messages_total", &["federate=\"reader\""], 1);
}
