//! The scripts' side: running codelets against a copy of the world, one round at a time.

mod api;
mod context;
mod geo;
mod handle;
mod json;
mod meter;
mod scene;
mod vm;

use std::cell::RefCell;
use std::hash::BuildHasher;
use std::rc::{Rc, Weak};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use mlua::{Function, IntoLuaMulti, Lua, Value};

use self::context::{Context, Instance};
use self::handle::Handle;
use self::vm::Vm;
pub use self::vm::check;
use super::exchange::{Batch, Deed, Message, Order, Report, Start};
use crate::resources::ResourceId;
use crate::rpr::Typed;
use crate::schema::Class;
use crate::vocabulary::{Text, class, typed};
use crate::world::{ObjectId, Outcome};

/// A codelet's state is saved this long after the first call that may have changed it.
const SAVE_AFTER: Duration = Duration::from_secs(1);
/// The most bytes of JSON in a codelet's state.
const LONGEST_STATE: usize = 256 << 10;
/// Once a round's report is this large, the timers that are left wait for the next.
const LARGEST_REPORT: usize = 16 << 20;

/// A script that is running, and the machines that its codelets are in.
struct Program {
    bytecode: Result<Vec<u8>, String>,
    machines: Vec<Weak<Vm>>,
}

pub(super) struct Runtime {
    context: Rc<RefCell<Context>>,
    programs: HashMap<ResourceId, Program>,
    shared: Rc<meter::Shared>,
    is_ending: Arc<AtomicBool>,
}

impl Runtime {
    pub fn new(is_ending: Arc<AtomicBool>) -> Self {
        Self { context: Rc::default(), programs: HashMap::default(), shared: Rc::default(), is_ending }
    }

    pub fn run(&mut self, mut batch: Batch) -> Report {
        let started = Instant::now();
        self.shared.caps.set(batch.caps);
        self.context.borrow_mut().begin_round(&mut batch);
        let has_orders = !batch.orders.is_empty();
        for order in batch.orders {
            match order {
                Order::Start(start) => self.start(&start),
                Order::Stop(codelet) => {
                    self.save(codelet);
                    self.end(codelet, Deed::Stopped);
                }
                Order::Answer { codelet, ticket, outcome } => self.answer(codelet, ticket, outcome),
            }
        }
        batch.messages.iter().for_each(|message| self.hear(message));
        while let Some((codelet, function, seconds)) = self.with(|it| it.due_timer(LARGEST_REPORT)) {
            self.call(codelet, &function, |_| Ok(seconds));
        }
        while let Some(codelet) = self.with(Context::due_save) {
            self.save(codelet);
        }
        if has_orders {
            self.programs.retain(|_, program| {
                program.machines.retain(|machine| machine.strong_count() > 0);
                !program.machines.is_empty()
            });
        }
        Report {
            seconds: started.elapsed().as_secs_f64(),
            memory: self.shared.memory.get(),
            ..self.with(Context::end_round)
        }
    }

    /// Scripts borrow the context too, so it is never held across a call.
    fn with<T>(&self, work: impl FnOnce(&mut Context) -> T) -> T {
        work(&mut self.context.borrow_mut())
    }

    fn start(&mut self, start: &Start) {
        match self.instantiate(start) {
            Ok(main) => self.call(start.codelet, &main, |_| Ok(())),
            Err(reason) => self.end(start.codelet, Deed::Failed(reason)),
        }
    }

    fn instantiate(&mut self, start: &Start) -> Result<Function, String> {
        if self.shared.is_full() {
            return Err(self.shared.out_of_memory());
        }
        let compile = || Program { bytecode: vm::compile(&start.source), machines: Vec::new() };
        let Program { bytecode, machines } = self.programs.entry(start.script).or_insert_with(compile);
        let seated = machines.iter().rev().filter_map(Weak::upgrade).find_map(|vm| vm.take_seat());
        let seat = match seated {
            Some(seat) => seat,
            None => {
                let context = Rc::downgrade(&self.context);
                let vm = Vm::new(bytecode.as_ref()?, context, self.shared.clone()).map_err(vm::reason)?;
                machines.push(Rc::downgrade(&vm));
                vm.take_seat().expect("a new machine is empty")
            }
        };
        let table = |lua: &Lua, name: &str, text: &str| match json::parse(lua, text) {
            Ok(Value::Nil) => lua.create_table(),
            Ok(Value::Table(table)) => Ok(table),
            Ok(_) => Err(mlua::Error::runtime(format!("its {name} must be a JSON object"))),
            Err(error) => Err(mlua::Error::runtime(format!("cannot read its {name}: {}", vm::reason(error)))),
        };
        let (main, globals) = seat
            .instantiate(|lua, globals| {
                globals.raw_set("codelet", Handle(start.codelet))?;
                globals.raw_set("host", Handle(start.host))?;
                globals.raw_set("args", table(lua, "Arguments", &start.arguments)?)?;
                globals.raw_set("state", table(lua, "State", &start.state)?)
            })
            .map_err(vm::reason)?;
        self.with(|context| {
            let mut instance = Instance::new(start, seat, globals, context.caps.time, context.now);
            instance.saved = context.hasher.hash_one(if start.state.is_empty() { "{}" } else { &start.state });
            context.add(start.codelet, instance);
        });
        Ok(main)
    }

    /// Calls one of a codelet's functions, and ends the codelet if that fails.
    fn call<A: IntoLuaMulti>(
        &mut self,
        codelet: ObjectId,
        function: &Function,
        arguments: impl FnOnce(&Lua) -> mlua::Result<A>,
    ) {
        if self.is_ending.load(Ordering::Relaxed) {
            return;
        }
        let Some((vm, seat, allowance)) = self.with(|context| context.enter(codelet, SAVE_AFTER)) else { return };
        match vm.call(seat, allowance, function, arguments) {
            Ok(spent) => self.with(|context| context.leave(spent)),
            Err(reason) => {
                self.end(codelet, Deed::Failed(reason));
                vm.tidy();
            }
        }
    }

    fn end(&mut self, codelet: ObjectId, deed: Deed) {
        self.with(|context| {
            context.remove(codelet);
            context.tell(codelet, None, deed);
        });
    }

    fn save(&mut self, codelet: ObjectId) {
        let Some(globals) = self.with(|it| it.instances.get(&codelet).map(|it| it.globals.clone())) else { return };
        let state = globals.raw_get("state").map_err(vm::reason);
        match state.and_then(|state| json::fields(&state, LONGEST_STATE)) {
            Ok(state) => self.with(|context| context.note_state(codelet, serde_json::Value::from(state).to_string())),
            Err(reason) => self.end(codelet, Deed::Failed(format!("its state cannot be saved: {reason}"))),
        }
    }

    fn answer(&mut self, codelet: ObjectId, ticket: u64, outcome: Outcome) {
        let waiting = self.with(|context| context.instances.get_mut(&codelet)?.callbacks.remove(&ticket));
        let reason = match outcome {
            Outcome::Granted => None,
            Outcome::TimedOut => Some("timed out"),
            Outcome::ObjectGone => Some("gone"),
            _ => Some("refused"),
        };
        if let Some(function) = waiting {
            self.call(codelet, &function, |_| Ok((reason.is_none(), reason)));
        }
    }

    /// Gives an event, or another interaction, to the codelets that have asked for it.
    fn hear(&mut self, message: &Message) {
        let schema = self.with(|context| context.scene.schema.clone());
        let value = |id| message.values.iter().find(|value| value.0 == id).map(|value| &value.1[..]);
        if schema.is_a(message.class, class::EVENT) {
            let text = |it: Typed<Text>| value(it.id).and_then(|bytes| it.decode(bytes).ok()).unwrap_or_default().0;
            let [source, target] =
                [typed::EVENT_SOURCE, typed::EVENT_TARGET].map(|it| it.decode(value(it.id)?).ok()?);
            // Data that is not JSON is its sender's mistake, which must not stop those who listen.
            let data = serde_json::from_str(&text(typed::EVENT_DATA)).unwrap_or_default();
            return self.dispatch(&text(typed::EVENT_NAME), message.exercise, &data, source, target);
        }
        let Some(own_class) = schema.class(message.class) else { return };
        let decoded = own_class.attributes().filter_map(|it| Some((&it.name, schema.to_json(it, value(it.id)?).ok()?)));
        let data = decoded.collect();
        for class in std::iter::successors(Some(own_class), |it: &&Class| schema.class(it.parent?)) {
            self.dispatch(&class.name, message.exercise, &data, None, None);
        }
    }

    fn dispatch(
        &mut self,
        name: &str,
        exercise: u8,
        data: &serde_json::Value,
        source: Option<ObjectId>,
        target: Option<ObjectId>,
    ) {
        for (codelet, function) in self.with(|context| context.listeners(name, exercise, target)) {
            self.call(codelet, &function, |lua| Ok((json::to_lua(lua, data)?, source.map(Handle))));
        }
    }
}
