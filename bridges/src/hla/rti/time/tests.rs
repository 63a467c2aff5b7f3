//! The timeline by itself, under seeded federates.

mod services;

use std::collections::{BTreeMap, BTreeSet};

use super::member::{Advance, Event, MOST_WAITING};
use super::timeline::Timeline;
use crate::hla::messages::{FederateHandle, OrderType, RetractionHandle};
use crate::hla::rti::execution::TimeType;

const ADVANCES: [Advance; 5] =
    [Advance::To, Advance::ToAvailable, Advance::Next, Advance::NextAvailable, Advance::Flush];

/// What a federate knows from its own calls and callbacks.
#[derive(Default)]
struct Model {
    time: u64,
    /// It has been promised everything stamped with its time.
    is_complete: bool,
    last_stamp: u64,
    /// Only a federate that begins to regulate can lower it.
    galt: u64,
    asked: Option<(Advance, u64)>,
    awaits_regulation: bool,
    awaits_constraint: bool,
    is_constrained: bool,
    /// What was sent to it and has not arrived.
    due: BTreeSet<(u64, RetractionHandle)>,
    sent: Vec<(u64, RetractionHandle)>,
}

struct Run {
    random: fastrand::Rng,
    time_type: TimeType,
    timeline: Timeline<(u64, RetractionHandle)>,
    federates: BTreeMap<FederateHandle, Model>,
    joined: u64,
    delivered: usize,
}

impl Run {
    /// A short span, often none, so that times coincide. Tenths make floats round.
    fn span(&mut self) -> u64 {
        let steps = self.random.u64(..5).saturating_sub(1);
        if self.time_type == TimeType::Float { (steps as f64 / 10.0).to_bits() } else { steps }
    }

    fn join(&mut self) {
        self.joined += 1;
        self.timeline.join(FederateHandle(self.joined), self.time_type);
        self.federates.insert(FederateHandle(self.joined), Model::default());
    }

    fn advance(&mut self, me: FederateHandle, kind: Advance, time: u64) {
        if self.timeline.request(me, kind, time).is_ok() {
            self.federates.get_mut(&me).unwrap().asked = Some((kind, time));
        }
    }

    fn send(&mut self, me: FederateHandle, time: u64) {
        let Ok(Some(handle)) = self.timeline.stamp(me, time) else { return };
        let weight = if self.random.u8(..8) == 0 { MOST_WAITING / 2 } else { 1 };
        for (&to, model) in &mut self.federates {
            if to == me {
                model.sent.push((time, handle));
            } else if self.random.bool() && self.timeline.must_wait(to, Some(time)) {
                self.timeline.hold(to, Some(time), Some(handle), weight, (time, handle));
                model.due.insert((time, handle));
            }
        }
    }

    /// Any call at any moment. The timeline must refuse those that would do harm.
    fn step(&mut self) {
        let me = *self.random.choice(self.federates.keys()).unwrap();
        let (span, other_span, kind) = (self.span(), self.span(), self.random.choice(ADVANCES).unwrap());
        let model = self.federates.get_mut(&me).unwrap();
        let soon = self.time_type.sum(model.time, span);
        match self.random.u8(..100) {
            0..30 => self.advance(me, kind, self.time_type.sum(soon, other_span)),
            30..50 => self.send(me, soon),
            50..70 => self.send(me, self.time_type.sum(soon, other_span)),
            70..78 if self.timeline.regulate(me, span).is_ok() => {
                model.awaits_regulation = true;
                self.federates.values_mut().for_each(|model| model.galt = 0);
            }
            70..78 => {}
            78..88 => model.awaits_constraint |= self.timeline.change(me).constrain().is_ok(),
            88..92 => _ = self.timeline.change(me).set_lookahead(span),
            92 => _ = self.timeline.change(me).stop_regulating(),
            93 if self.timeline.change(me).unconstrain().is_ok() => model.is_constrained = false,
            95 => _ = self.timeline.request_save(me, self.time_type.sum(soon, other_span)),
            94 => {
                self.timeline.leave(me);
                self.federates.remove(&me);
                self.join();
            }
            _ => {
                if let Some(sent) = model.sent.pop().filter(|sent| self.timeline.retract(me, sent.1).is_ok()) {
                    self.federates.values_mut().for_each(|model| _ = model.due.remove(&sent));
                }
            }
        }
        self.check();
    }

    fn check(&mut self) {
        self.timeline.settle();
        while let Some((to, event)) = self.timeline.next_event() {
            let model = self.federates.get_mut(&to).unwrap();
            match event {
                Event::Message(message @ (stamp, _), order) => {
                    assert!(model.due.remove(&message), "it was retracted, or came twice");
                    assert_eq!(order == OrderType::Timestamp, model.is_constrained);
                    if model.is_constrained {
                        assert!(model.asked.is_some() || model.awaits_regulation, "it came between advances");
                        assert!(stamp >= model.time + u64::from(model.is_complete), "it is in the past");
                        assert!(stamp >= model.last_stamp, "it is out of order");
                        if model.asked.is_none_or(|(kind, _)| kind != Advance::Flush) {
                            model.last_stamp = stamp;
                        }
                        self.delivered += 1;
                    }
                }
                Event::Early(message @ (stamp, _)) => {
                    assert!(model.due.remove(&message), "it was retracted, or came twice");
                    assert!(stamp >= model.time + u64::from(model.is_complete), "it is in the past");
                }
                Event::Granted(time) | Event::Flushed { time, .. } => {
                    let (kind, asked) = model.asked.take().unwrap();
                    assert!((model.time..=asked).contains(&time));
                    assert!(time == asked || !matches!(kind, Advance::To | Advance::ToAvailable));
                    assert!(model.due.first().is_none_or(|(stamp, _)| *stamp > time), "a message was left behind");
                    assert!(model.last_stamp <= time || !model.is_constrained);
                    let closes = model.is_constrained && matches!(kind, Advance::To | Advance::Next);
                    (model.is_complete, model.time) = (closes || (model.is_complete && time == model.time), time);
                }
                Event::Regulating(time) => {
                    assert!(std::mem::take(&mut model.awaits_regulation) && time >= model.time);
                    (model.is_complete, model.time) = (model.is_complete && time == model.time, time);
                }
                Event::Constrained(time) => {
                    assert!(std::mem::take(&mut model.awaits_constraint) && time == model.time);
                    (model.is_constrained, model.is_complete, model.last_stamp) = (true, false, 0);
                }
                Event::Retracted(_) => unreachable!("no delivery is noted"),
            }
        }
        if self.timeline.is_ready_to_save() {
            let save = self.timeline.take_save_time().unwrap();
            let mut constrained = self.federates.values().filter(|it| it.is_constrained);
            assert!(constrained.all(|it| it.due.first().is_none_or(|(stamp, _)| *stamp > save)), "the save is early");
            return self.check();
        }
        for (&federate, model) in &mut self.federates {
            let galt = self.timeline.galt(federate).unwrap_or(u64::MAX);
            assert!(std::mem::replace(&mut model.galt, galt) <= galt, "GALT has fallen");
        }
        let waits = |it: &Model| it.asked.is_some() || it.awaits_regulation || it.awaits_constraint;
        assert!(!self.federates.values().all(waits), "deadlock");
    }
}

#[test]
fn messages_come_in_order_and_never_in_the_past_and_nobody_deadlocks() {
    let mut delivered = 0;
    for seed in 0..200 {
        println!("seed {seed}");
        let time_type = if seed % 2 == 0 { TimeType::Float } else { TimeType::Integer };
        let (random, (timeline, federates)) = (fastrand::Rng::with_seed(seed), Default::default());
        let mut run = Run { random, time_type, timeline, federates, joined: 0, delivered: 0 };
        (0..2 + seed % 5).for_each(|_| run.join());
        (0..1000).for_each(|_| run.step());

        let end = if time_type == TimeType::Float { 1e6_f64.to_bits() } else { 1_000_000 };
        for _ in 0..1000 {
            let Some((&me, _)) = run
                .federates
                .iter()
                .find(|(_, it)| it.time < end && it.asked.is_none() && !it.awaits_regulation && !it.awaits_constraint)
            else {
                break;
            };
            run.advance(me, Advance::Next, end);
            run.check();
        }
        assert!(run.federates.values().all(|it| it.time == end && it.due.is_empty()), "not all reached the end");
        delivered += run.delivered;
    }
    assert!(delivered > 2000, "only {delivered} messages were checked");
}

#[test]
fn a_full_queue_gives_up_its_first_message_in_receive_order() {
    let (mut timeline, me) = (Timeline::default(), FederateHandle(1));
    timeline.join(me, TimeType::Integer);
    timeline.change(me).constrain().unwrap();
    timeline.settle();
    assert_eq!(timeline.next_event(), Some((me, Event::Constrained(0))));
    for (times, first) in [([Some(7), Some(5), Some(6)], 1), ([None; 3], 0)] {
        for (number, time) in times.into_iter().enumerate() {
            assert_eq!(timeline.next_event(), None);
            timeline.hold(me, time, None, MOST_WAITING / 2, number);
        }
        assert_eq!(timeline.next_event(), Some((me, Event::Early(first))));
    }
}
