//! What scripts reach through their functions: the scene, their timers and listeners, and the round's report.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::hash::BuildHasher;
use std::ops::Range;
use std::rc::Rc;
use std::time::Duration;

use foldhash::HashMap;
use mlua::{Error, Function, Lua, Result, Table};

use super::scene::Scene;
use super::vm::{self, Seat, Vm};
use crate::codelets::Caps;
use crate::codelets::exchange::{Action, Batch, Deed, IDS_AT_ONCE, Report, Start};
use crate::time::Time;
use crate::world::ObjectId;

/// The most timers, listeners and open requests that a codelet has, of each.
const MOST_WAITING: usize = 4096;
/// A codelet may print this many lines at once, and then as many a second.
const LINES_A_SECOND: f64 = 20.0;

struct Timer {
    function: Function,
    due: Time,
    period: Option<Duration>,
    /// When it was set, or last went off.
    since: Time,
}

/// One running codelet.
pub(super) struct Instance {
    pub globals: Table,
    /// The hash of its state as it was last saved.
    pub saved: u64,
    pub callbacks: HashMap<u64, Function>,
    host: ObjectId,
    exercise: u8,
    timers: HashMap<u64, Timer>,
    handlers: HashMap<Rc<str>, Function>,
    /// The time and the lines that it has left, as of `refilled_at`.
    allowance: Duration,
    lines: f64,
    refilled_at: Time,
    /// The bytes of its actions in the round of `refilled_at`.
    output: usize,
    shares_state: bool,
    save_at: Option<Time>,
    seat: Seat,
}

impl Instance {
    pub fn new(start: &Start, seat: Seat, globals: Table, allowance: Duration, now: Time) -> Self {
        let (callbacks, timers, handlers) = Default::default();
        Self {
            globals,
            saved: 0,
            callbacks,
            host: start.host,
            exercise: start.exercise,
            timers,
            handlers,
            allowance,
            lines: LINES_A_SECOND,
            refilled_at: now,
            output: 0,
            shares_state: start.shares_state,
            save_at: None,
            seat,
        }
    }
}

#[derive(Default)]
pub(super) struct Context {
    pub now: Time,
    pub caps: Caps,
    pub scene: Scene,
    pub instances: HashMap<ObjectId, Instance>,
    /// The codelet that is running.
    pub current: ObjectId,
    pub hasher: foldhash::quality::RandomState,
    schedule: BTreeMap<(Time, u64), ObjectId>,
    saves: VecDeque<(Time, ObjectId)>,
    /// Who listens for each name, and which codelets each host has.
    listening: HashMap<Rc<str>, BTreeSet<ObjectId>>,
    hosted: BTreeSet<(ObjectId, ObjectId)>,
    /// Numbers timers and requests.
    tickets: u64,
    /// The node, and the serial numbers that are left for new objects.
    ids: (u64, Range<u64>),
    report: Report,
    report_bytes: usize,
}

impl Context {
    pub fn begin_round(&mut self, batch: &mut Batch) {
        (self.now, self.caps, self.report_bytes) = (batch.now, batch.caps, 0);
        if let Some(first) = batch.ids {
            self.ids = (first.node, first.serial..first.serial + IDS_AT_ONCE);
        }
        self.report.spares = self.scene.refresh(batch);
    }

    pub fn end_round(&mut self) -> Report {
        let timer = self.schedule.first_key_value().map(|((due, _), _)| *due);
        let next = timer.into_iter().chain(self.saves.front().map(|(due, _)| *due)).min();
        let needs_ids = self.ids.1.end - self.ids.1.start < IDS_AT_ONCE * 3 / 4;
        Report { now: self.now, next, needs_ids, ..std::mem::take(&mut self.report) }
    }

    pub fn add(&mut self, codelet: ObjectId, instance: Instance) {
        self.hosted.insert((instance.host, codelet));
        self.instances.insert(codelet, instance);
    }

    pub fn remove(&mut self, codelet: ObjectId) {
        let Some(instance) = self.instances.remove(&codelet) else { return };
        self.hosted.remove(&(instance.host, codelet));
        for (&ticket, timer) in &instance.timers {
            self.schedule.remove(&(timer.due, ticket));
        }
        instance.handlers.keys().for_each(|name| self.stop_listening(codelet, name));
    }

    /// Makes a codelet the running one, and gives its machine, its seat and the time that it has left.
    pub fn enter(&mut self, codelet: ObjectId, save_after: Duration) -> Option<(Rc<Vm>, usize, Duration)> {
        let instance = self.instances.get_mut(&codelet)?;
        if instance.refilled_at != self.now {
            let seconds = self.now.seconds_since(instance.refilled_at).clamp(0.0, 1.0);
            instance.allowance = (instance.allowance + self.caps.time.mul_f64(seconds)).min(self.caps.time);
            instance.lines = (instance.lines + LINES_A_SECOND * seconds).min(LINES_A_SECOND);
            (instance.refilled_at, instance.output) = (self.now, 0);
        }
        if instance.shares_state && instance.save_at.is_none() {
            instance.save_at = Some(self.now + save_after);
            self.saves.push_back((self.now + save_after, codelet));
        }
        (self.current, self.scene.exercise) = (codelet, instance.exercise);
        self.report.calls += 1;
        Some((instance.seat.vm.clone(), instance.seat.number, instance.allowance))
    }

    pub fn leave(&mut self, spent: Duration) {
        let instance = self.running();
        instance.allowance = instance.allowance.saturating_sub(spent);
    }

    fn running(&mut self) -> &mut Instance {
        self.instances.get_mut(&self.current).expect("a codelet ends only between its calls")
    }

    /// The running codelet's host.
    pub fn host(&self) -> ObjectId {
        self.instances[&self.current].host
    }

    /// Adds to the report what the running codelet has asked for. That counts as its memory until the round ends.
    pub fn act(&mut self, lua: &Lua, deed: Deed) -> Result<()> {
        let (most, instance) = (self.caps.memory, self.running());
        instance.output += deed.bytes();
        if instance.output > most {
            return Err(Error::runtime(format!("its changes in one round take more than its {most} bytes of memory")));
        }
        self.tell(self.current, vm::line(lua), deed);
        Ok(())
    }

    pub fn tell(&mut self, codelet: ObjectId, line: Option<usize>, deed: Deed) {
        self.report_bytes += deed.bytes();
        self.report.actions.push(Action { codelet, line, deed });
    }

    pub fn print(&mut self, text: String) {
        let instance = self.running();
        if instance.lines < 1.0 {
            self.report.dropped_lines += 1;
        } else {
            instance.lines -= 1.0;
            self.tell(self.current, None, Deed::Print(text));
        }
    }

    pub fn new_id(&mut self) -> Option<ObjectId> {
        Some(ObjectId { node: self.ids.0, serial: self.ids.1.next()? })
    }

    pub fn set_timer(&mut self, delay: Duration, repeats: bool, function: Function) -> Result<u64> {
        has_room(self.running().timers.len(), "timers")?;
        self.tickets += 1;
        let (ticket, due, since) = (self.tickets, self.now + delay, self.now);
        self.running().timers.insert(ticket, Timer { function, due, period: repeats.then_some(delay), since });
        self.schedule.insert((due, ticket), self.current);
        Ok(ticket)
    }

    pub fn cancel_timer(&mut self, ticket: u64) {
        if let Some(timer) = self.running().timers.remove(&ticket) {
            self.schedule.remove(&(timer.due, ticket));
        }
    }

    /// The next timer to go off, with the seconds since it last did, unless the report has outgrown `most_bytes`.
    pub fn due_timer(&mut self, most_bytes: usize) -> Option<(ObjectId, Function, f64)> {
        let first =
            self.schedule.first_entry().filter(|it| it.key().0 <= self.now && self.report_bytes < most_bytes)?;
        let ((_, ticket), codelet) = first.remove_entry();
        let timers = &mut self.instances.get_mut(&codelet)?.timers;
        let timer = timers.get_mut(&ticket)?;
        let seconds = self.now.seconds_since(std::mem::replace(&mut timer.since, self.now));
        let Some(period) = timer.period else { return Some((codelet, timers.remove(&ticket)?.function, seconds)) };
        // One that has fallen behind does not catch up.
        timer.due = if timer.due + period > self.now { timer.due + period } else { self.now + period };
        self.schedule.insert((timer.due, ticket), codelet);
        Some((codelet, timer.function.clone(), seconds))
    }

    pub fn due_save(&mut self) -> Option<ObjectId> {
        while let Some((due, codelet)) = self.saves.pop_front_if(|(due, _)| *due <= self.now) {
            if self.instances.get_mut(&codelet).is_some_and(|it| it.save_at.take_if(|at| *at == due).is_some()) {
                return Some(codelet);
            }
        }
        None
    }

    /// Reports a codelet's state, if that has changed.
    pub fn note_state(&mut self, codelet: ObjectId, state: String) {
        let hash = self.hasher.hash_one(&state[..]);
        if self.instances.get_mut(&codelet).is_some_and(|it| std::mem::replace(&mut it.saved, hash) != hash) {
            self.tell(codelet, None, Deed::Saved(state));
        }
    }

    /// Numbers a request, and keeps the function that is to hear how it ends.
    pub fn expect_answer(&mut self, callback: Option<Function>) -> Result<u64> {
        has_room(self.running().callbacks.len(), "open requests")?;
        self.tickets += 1;
        let ticket = self.tickets;
        self.running().callbacks.extend(callback.map(|function| (ticket, function)));
        Ok(ticket)
    }

    pub fn listen(&mut self, name: &str, function: Option<Function>) -> Result<()> {
        let (codelet, handlers) = (self.current, &mut self.running().handlers);
        let Some(function) = function else {
            handlers.remove(name);
            self.stop_listening(codelet, name);
            return Ok(());
        };
        has_room(handlers.len(), "listeners")?;
        let name: Rc<str> = name.into();
        handlers.insert(name.clone(), function);
        self.listening.entry(name).or_default().insert(codelet);
        Ok(())
    }

    fn stop_listening(&mut self, codelet: ObjectId, name: &str) {
        if self.listening.get_mut(name).is_some_and(|codelets| codelets.remove(&codelet) && codelets.is_empty()) {
            self.listening.remove(name);
        }
    }

    /// Who hears an event: all that listen for it, or only the `target` and the codelets on it.
    pub fn listeners(&self, name: &str, exercise: u8, target: Option<ObjectId>) -> Vec<(ObjectId, Function)> {
        let handler = |codelet: ObjectId| {
            let instance = self.instances.get(&codelet).filter(|it| it.exercise == exercise)?;
            Some((codelet, instance.handlers.get(name)?.clone()))
        };
        let Some(target) = target else {
            return self.listening.get(name).into_iter().flatten().copied().filter_map(handler).collect();
        };
        let hosted = self.hosted.range((target, ObjectId::default())..).take_while(|(host, _)| *host == target);
        hosted.map(|(_, codelet)| *codelet).chain([target]).filter_map(handler).collect()
    }
}

fn has_room(count: usize, what: &str) -> Result<()> {
    if count >= MOST_WAITING {
        return Err(Error::runtime(format!("a codelet can have at most {MOST_WAITING} {what}")));
    }
    Ok(())
}
