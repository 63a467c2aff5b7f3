//! A sandboxed Luau machine. The codelets of one script share its bytecode, and each has globals of its own.

use std::cell::RefCell;
use std::rc::{Rc, Weak};
use std::sync::LazyLock;
use std::time::Duration;

use mlua::chunk::{ChunkMode, Compiler};
use mlua::{Error, Function, IntoLuaMulti, Lua, LuaOptions, Result, StdLib, Table, Value, VmState};

use super::context::Context;
use super::meter::{Meter, Shared};
use super::{api, json};
use crate::codelets::LONGEST_SCRIPT;
use crate::codelets::exchange::at_line;

/// Codelets in one machine. Each needs one of Luau's 255 memory categories, and a small heap is quick to audit.
pub(super) const SEATS: usize = 64;
/// The name of every script in Luau's messages.
const CHUNK: &str = "=script";
/// The most bytes in a reason or a printed line.
const LONGEST_LINE: usize = 1024;

/// These reach files, load code, or see or change what other codelets share.
const REMOVED: [&str; 8] =
    ["require", "loadstring", "getfenv", "setfenv", "collectgarbage", "gcinfo", "newproxy", "_G"];

/// Wraps the built-in functions that would get round the limits.
const PRELUDE: &str = include_str!("prelude.luau");
/// The compiler would call Luau's own in place of the prelude's.
const REPLACED: [&str; 2] = ["pcall", "xpcall"];

pub(super) struct Vm {
    main: Function,
    /// The metatable of each codelet's globals, which leads to the frozen ones that all share.
    inheritance: Table,
    xpcall: Function,
    explain: Function,
    meter: Rc<Meter>,
    free_seats: RefCell<Vec<usize>>,
    lua: Lua,
}

/// A codelet's place in a machine, which lives as long as any is taken.
pub(super) struct Seat {
    pub vm: Rc<Vm>,
    pub number: usize,
}

impl Vm {
    pub fn new(bytecode: &[u8], context: Weak<RefCell<Context>>, shared: Rc<Shared>) -> Result<Rc<Self>> {
        let libraries = StdLib::TABLE | StdLib::STRING | StdLib::MATH | StdLib::UTF8 | StdLib::BIT | StdLib::BUFFER;
        let lua = Lua::new_with(libraries, LuaOptions::new().catch_rust_panics(false))?;
        let (globals, meter) = (lua.globals(), Rc::new(Meter::new(&lua, shared)?));
        lua.set_app_data(context);
        let xpcall = globals.get("xpcall")?;
        let is_native = lua.create_function(|_, function: Function| Ok(function.info().what == "C"))?;
        let in_words = lua.create_function(|_, error: Error| Ok(shortened(reason(error).as_bytes())))?;
        lua.load(PRELUDE).set_name("=prelude").call::<()>((is_native, in_words))?;
        REMOVED.into_iter().try_for_each(|name| globals.raw_remove(name))?;
        api::install(&lua, &globals)?;
        lua.sandbox(true)?;

        let inheritance = lua.create_table_from([("__index", &globals)])?;
        inheritance.set_readonly(true);
        let main = lua.load(bytecode).set_name(CHUNK).set_mode(ChunkMode::Binary).into_function()?;
        let explainer = Rc::downgrade(&meter);
        let no_memory = move || explainer.upgrade().map(|meter| meter.out_of_memory()).unwrap_or_default();
        let explain = lua.create_function(move |lua, error| Ok(explain(line(lua), error, &no_memory())))?;
        meter.tare(&lua)?;
        let watcher = meter.clone();
        lua.set_interrupt(move |lua| watcher.interrupt(lua).map(|()| VmState::Continue));
        let free_seats = RefCell::new((0..SEATS).rev().collect());
        Ok(Rc::new(Self { main, inheritance, xpcall, explain, meter, free_seats, lua }))
    }

    pub fn take_seat(self: &Rc<Self>) -> Option<Seat> {
        let number = self.free_seats.borrow_mut().pop()?;
        self.meter.occupants.update(|count| count + 1);
        Some(Seat { vm: self.clone(), number })
    }

    /// Calls a codelet's function, and gives the time that it took or why the codelet must stop.
    pub fn call<A: IntoLuaMulti>(
        &self,
        seat: usize,
        allowance: Duration,
        function: &Function,
        arguments: impl FnOnce(&Lua) -> Result<A>,
    ) -> std::result::Result<Duration, String> {
        self.lua.set_memory_category(category(seat)).map_err(reason)?;
        self.meter.start(seat, allowance);
        let outcome = arguments(&self.lua)
            .and_then(|arguments| self.xpcall.call::<(bool, Value)>((function, &self.explain, arguments)));
        // Where the line cannot be found, the function's first stands for it.
        let first_line = || function.info().line_defined;
        let spent = self.meter.finish().map_err(|(line, reason)| at_line(line.or_else(first_line), reason))?;
        let error = match outcome {
            Ok((true, _)) => return Ok(spent),
            Ok((false, Value::String(explained))) if explained.as_bytes().starts_with(b"line ") => {
                return Err(explained.to_string_lossy());
            }
            Ok((false, error)) => error,
            Err(error) => Value::Error(error.into()),
        };
        Err(explain(first_line(), error, &self.meter.out_of_memory()))
    }

    /// Frees what a codelet that has failed has left, so that the next is not blamed for it.
    pub fn tidy(&self) {
        // It is tried again at the next audit.
        let _ = self.meter.collect(&self.lua);
    }
}

impl Seat {
    /// Makes the codelet's globals, which `fill` adds to, and a copy of the script's main function that uses them.
    pub fn instantiate(&self, fill: impl FnOnce(&Lua, &Table) -> Result<()>) -> Result<(Function, Table)> {
        let Vm { lua, main, inheritance, .. } = &*self.vm;
        lua.set_memory_category(category(self.number))?;
        let (main, globals) = (main.deep_clone()?, lua.create_table_with_capacity(0, 4)?);
        globals.set_metatable(Some(inheritance.clone()))?;
        fill(lua, &globals).inspect_err(|_| self.vm.tidy())?;
        globals.set_safeenv(true);
        main.set_environment(globals.clone())?;
        Ok((main, globals))
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.vm.free_seats.borrow_mut().push(self.number);
        self.vm.meter.occupants.update(|count| count - 1);
        self.vm.meter.vacate(self.number);
    }
}

pub(super) fn category(seat: usize) -> &'static str {
    static NAMES: LazyLock<[String; SEATS]> = LazyLock::new(|| std::array::from_fn(|seat| seat.to_string()));
    &NAMES[seat]
}

/// Only source is ever accepted: Luau does not verify bytecode.
pub(super) fn compile(source: &[u8]) -> std::result::Result<Vec<u8>, String> {
    if source.len() > LONGEST_SCRIPT {
        return Err(format!("a script can be at most {LONGEST_SCRIPT} bytes"));
    }
    let source = crate::text::decode(source).map_err(|error| error.to_string())?;
    Compiler::new().set_mutable_globals(REPLACED).compile(&*source).map_err(|error| {
        let reason = reason(error);
        let line = reason.split_once(": ").and_then(|(line, rest)| Some((line.parse().ok()?, rest)));
        line.map_or_else(|| reason.clone(), |(line, rest)| at_line(Some(line), rest))
    })
}

/// Says what is wrong with a script's syntax, and on which line.
pub fn check(source: &[u8]) -> std::result::Result<(), String> {
    compile(source).map(drop)
}

/// The line that the running script has reached.
pub(super) fn line(lua: &Lua) -> Option<usize> {
    let line_at = |level| {
        lua.inspect_stack(level, |frame| {
            frame.current_line().filter(|_| frame.source().source.as_deref() == Some(CHUNK))
        })
    };
    (0..).map_while(line_at).flatten().next()
}

/// An error's first cause, without the traceback that mlua adds.
pub(super) fn reason(error: Error) -> String {
    match error {
        Error::CallbackError { cause, .. } => reason((*cause).clone()),
        Error::BadArgument { pos, cause, .. } => format!("argument {pos}: {}", reason((*cause).clone())),
        Error::RuntimeError(message) | Error::MemoryError(message) | Error::SyntaxError { message, .. } => message,
        Error::UserDataTypeMismatch | Error::FromLuaConversionError { from: "missing argument", .. } => {
            "expected an object; a method is called with a colon".into()
        }
        Error::FromLuaConversionError { from, to, .. } => format!("expected {to}, and got {from}"),
        other => other.to_string(),
    }
}

/// Puts what a script has thrown into words, without running any more of it.
fn explain(mut line: Option<usize>, error: Value, no_memory: &str) -> String {
    let mut text = match error {
        Value::String(text) => shortened(&text.as_bytes()),
        Value::Error(error) => reason(*error),
        other => json::from_lua(&other, LONGEST_LINE).map_or(other.type_name().into(), |json| json.to_string()),
    };
    if let Some((_, rest)) = text.strip_prefix("prelude:").and_then(|rest| rest.split_once(": ")) {
        text = rest.to_owned();
    }
    let placed = text.strip_prefix("script:").and_then(|rest| rest.split_once(": "));
    if let Some((Ok(stated), rest)) = placed.map(|(line, rest)| (line.parse(), rest.to_owned())) {
        (line, text) = (Some(stated), rest);
    }
    at_line(line, shortened(if text == "not enough memory" { no_memory } else { &text }.as_bytes()))
}

pub(super) fn shortened(text: &[u8]) -> String {
    let start = String::from_utf8_lossy(&text[..text.len().min(LONGEST_LINE)]);
    if text.len() > LONGEST_LINE { format!("{start}...") } else { start.into() }
}
