//! One round of the scripts: gathering a batch for their thread, and applying its report, each in short steps.

use std::collections::VecDeque;

use super::exchange::{Action, Batch, IDS_AT_ONCE, Message, Order, Report, bytes_in};
use super::feed::Feed;
use super::placement::Phase;
use super::worker::Worker;
use super::{Codelets, GRAIN, Life};
use crate::rpr;
use crate::schema::ClassId;
use crate::time::Time;
use crate::vocabulary::class;
use crate::world::World;

/// Forwarding gets a turn after this many actions.
const ACTIONS_AT_ONCE: usize = 128;
/// Events that wait for a round are dropped beyond these.
const MOST_MESSAGES: usize = 16_384;
const MOST_MESSAGE_BYTES: usize = 16 << 20;

#[derive(Debug)]
enum Stage {
    Idle,
    Gathering(Box<Batch>),
    Running,
    /// With the time of the round that asked for them.
    Applying(Time, VecDeque<Action>),
}

#[derive(Debug)]
pub(super) struct Running {
    pub worker: Worker,
    pub feed: Feed,
    stage: Stage,
    /// The codelets that the thread has, or has been told to start.
    pub codelets: usize,
    pub orders: Vec<Order>,
    messages: Vec<Message>,
    message_bytes: usize,
    pub subscriptions: Vec<ClassId>,
    needs_ids: bool,
    timer_at: Time,
    pub not_before: Time,
}

impl Running {
    fn next_round(&self) -> Time {
        let has_input = !self.orders.is_empty() || !self.messages.is_empty();
        if has_input { self.not_before } else { self.timer_at.max(self.not_before) }
    }

    /// False if there is no room.
    fn queue(&mut self, message: Message) -> bool {
        let bytes = self.message_bytes + bytes_in(&message.values);
        let has_room = self.messages.len() < MOST_MESSAGES && bytes <= MOST_MESSAGE_BYTES;
        if has_room {
            self.messages.push(message);
            self.message_bytes = bytes;
        }
        has_room
    }
}

impl Codelets {
    pub(super) fn post(&mut self, message: Message) {
        let is_dropped = self.running.as_mut().is_some_and(|running| !running.queue(message));
        self.totals.dropped_events += u64::from(is_dropped);
    }

    #[inline]
    pub(super) fn round_deadline(&self) -> Time {
        match self.running.as_deref() {
            Some(Running { stage: Stage::Running, worker, .. }) if self.waker.is_some() && !worker.has_report() => {
                Time::NEVER
            }
            Some(running @ Running { stage: Stage::Idle, .. }) => running.next_round(),
            Some(_) => Time::ZERO,
            None => Time::NEVER,
        }
    }

    pub(super) fn advance_round(&mut self, world: &mut World, now: Time) {
        let Some(running) = self.running.as_deref_mut() else { return };
        match std::mem::replace(&mut running.stage, Stage::Idle) {
            Stage::Idle => self.begin_round(world, now),
            Stage::Running if self.waker.is_some() && !running.worker.has_report() => running.stage = Stage::Running,
            Stage::Gathering(batch) => self.gather(world, batch),
            Stage::Running => match running.worker.report() {
                Some(report) => self.take_report(report),
                None => self.lose_runtime(world, now),
            },
            Stage::Applying(time, mut actions) => {
                for action in actions.drain(..actions.len().min(ACTIONS_AT_ONCE)) {
                    self.apply(world, action, time, now);
                }
                match self.running.as_deref_mut() {
                    Some(running) if !actions.is_empty() => running.stage = Stage::Applying(time, actions),
                    Some(running) if running.codelets == 0 => self.stop_runtime(world),
                    _ => {}
                }
            }
        }
    }

    fn begin_round(&mut self, world: &mut World, now: Time) {
        let Some(running) = self.running.as_deref_mut().filter(|running| now >= running.next_round()) else { return };
        let members = std::iter::once(&self.member).chain(&self.partners);
        let mut batch = Box::new(Batch {
            now,
            caps: self.settings.caps,
            writers: members.map(|&member| world.federate_id(member)).collect(),
            ids: std::mem::take(&mut running.needs_ids).then(|| world.reserve_ids(IDS_AT_ONCE)),
            orders: std::mem::take(&mut running.orders),
            messages: std::mem::take(&mut running.messages),
            ..Batch::default()
        });
        (running.message_bytes, running.not_before) = (0, if self.life == Life::Ending { now } else { now + GRAIN });
        // This turn's changes have yet to be delivered, and the round must not miss a host that has just appeared.
        world.touched(self.member).for_each(|(object, touch)| running.feed.note(world, object, touch));
        running.feed.begin(&mut batch);
        self.gather(world, batch);
    }

    fn gather(&mut self, world: &World, mut batch: Box<Batch>) {
        let Some(running) = self.running.as_deref_mut() else { return };
        if !running.feed.gather(world, &mut batch) {
            running.stage = Stage::Gathering(batch);
            return;
        }
        batch.schema.clone_from(world.schema());
        running.worker.send(*batch, self.waker.clone());
        running.stage = Stage::Running;
    }

    fn take_report(&mut self, report: Report) {
        let Some(running) = self.running.as_deref_mut() else { return };
        self.totals.calls += report.calls;
        self.totals.seconds += report.seconds;
        self.totals.dropped_lines += report.dropped_lines;
        self.totals.memory = report.memory;
        (running.timer_at, running.needs_ids) = (report.next.unwrap_or(Time::NEVER), report.needs_ids);
        if !report.spares.is_empty() {
            running.feed.spares = report.spares;
        }
        running.stage = Stage::Applying(report.now, report.actions.into());
    }

    /// The thread and its copy of the world, which are made if this is the first codelet to run.
    pub(super) fn runtime(&mut self, world: &mut World) -> std::io::Result<&mut Running> {
        if let Some(running) = self.running.take() {
            return Ok(self.running.insert(running));
        }
        let worker = Worker::start()?;
        // Radios and emitters become objects only for a subscriber.
        let subscriptions = vec![class::EVENT, rpr::class::OBJECT_ROOT];
        for &class in &subscriptions {
            world.subscribe(self.member, class, None).expect("the class is built in");
        }
        Ok(self.running.insert(Box::new(Running {
            worker,
            feed: Feed::of_everything(world),
            stage: Stage::Idle,
            codelets: 0,
            orders: Vec::new(),
            messages: Vec::new(),
            message_bytes: 0,
            subscriptions,
            needs_ids: true,
            timer_at: Time::NEVER,
            not_before: Time::ZERO,
        })))
    }

    fn stop_runtime(&mut self, world: &mut World) {
        let subscriptions = self.running.take().into_iter().flat_map(|running| running.subscriptions);
        subscriptions.for_each(|class| world.unsubscribe(self.member, class));
        self.totals.memory = 0;
    }

    fn lose_runtime(&mut self, world: &mut World, now: Time) {
        let running = self.placements.iter().filter(|(_, placement)| placement.phase != Phase::Idle);
        for id in running.map(|(id, _)| *id).collect::<Vec<_>>() {
            self.fail(world, id, "the scripts' thread has panicked".into(), now);
            self.note_end(id);
        }
        self.stop_runtime(world);
    }
}
