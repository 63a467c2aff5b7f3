//! Holding the codelets of one machine to their time and their memory.
//!
//! Luau interrupts a script at every call, return, turn of a loop and step of a pattern. Once a codelet is over a limit
//! every interrupt fails, so no `pcall` can keep it going.

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use mlua::{Error, Function, Lua, Result};

use super::vm::{self, SEATS};
use crate::codelets::Caps;
use crate::codelets::exchange::at_line;

/// The clock is read at one interrupt in this many.
const LOOK_EVERY: u32 = 4;
/// A call is timed by the cheap wall clock up to this, and from then on by processor time, so that a codelet is not
/// blamed for a busy machine.
const BRIEF: Duration = Duration::from_micros(500);
/// Luau takes memory from the system in pages, one or two for each size of object.
const PAGE_SLACK: usize = 2 << 20;

#[derive(Clone, Copy)]
struct Call {
    seat: usize,
    allowance: Duration,
    started: Instant,
    /// The processor's clock when the call stopped being brief.
    long_since: Option<ThreadTime>,
    /// Spent on audits, which are not the codelet's doing.
    excused: Duration,
}

pub(super) struct Meter {
    caps: Caps,
    call: Cell<Option<Call>>,
    interrupts: Cell<u32>,
    /// Why the running codelet must stop.
    verdict: RefCell<Option<String>>,
    /// Luau's `collectgarbage`, which counts bytes and not pages.
    count: Function,
    /// The bytes of the machine with no codelet, and its bytes when the codelets were last weighed.
    empty: Cell<usize>,
    weighed: Cell<usize>,
    /// What each seat's codelet held then.
    weights: RefCell<[usize; SEATS]>,
    pub occupants: Cell<usize>,
    /// The pages in use at which to collect garbage and look at what is left.
    audit_at: Cell<usize>,
    /// This machine's pages at the last audit, and the sum for all machines.
    pages: Cell<usize>,
    total: Rc<Cell<usize>>,
}

impl Meter {
    pub fn new(lua: &Lua, caps: Caps, total: Rc<Cell<usize>>) -> Result<Self> {
        let (call, interrupts, verdict, empty, weighed, occupants, audit_at, pages) = Default::default();
        let (count, weights) = (lua.globals().get("collectgarbage")?, [0; SEATS].into());
        Ok(Self { caps, call, interrupts, verdict, count, empty, weighed, weights, occupants, audit_at, pages, total })
    }

    /// Takes what the machine holds now as nobody's.
    pub fn tare(&self, lua: &Lua) -> Result<()> {
        self.empty.set(self.collect(lua)?);
        self.weighed.set(self.empty.get());
        Ok(())
    }

    pub fn vacate(&self, seat: usize) {
        self.weights.borrow_mut()[seat] = 0;
    }

    pub fn start(&self, seat: usize, allowance: Duration) {
        let call = Call { seat, allowance, started: Instant::now(), long_since: None, excused: Duration::ZERO };
        self.call.set(Some(call));
    }

    /// Ends a call, and gives the time that it took or why the codelet must stop.
    pub fn finish(&self) -> std::result::Result<Duration, String> {
        let spent = self.spent();
        self.call.set(None);
        self.verdict.take().map_or(Ok(spent), Err)
    }

    #[inline]
    pub fn interrupt(&self, lua: &Lua) -> Result<()> {
        let Some(call) = self.call.get() else { return Ok(()) };
        if self.verdict.borrow().is_none() {
            let count = self.interrupts.replace(self.interrupts.get().wrapping_add(1));
            let reason = if lua.used_memory() > self.audit_at.get() && !self.audit(lua)? {
                out_of_total_memory(&self.caps)
            } else if self.weights.borrow()[call.seat] > self.caps.memory {
                out_of_memory(&self.caps)
            } else if call.allowance.is_zero() || (count.is_multiple_of(LOOK_EVERY) && self.spent() > call.allowance) {
                format!(
                    "it used more than its {} of processor time in a second",
                    humantime::format_duration(self.caps.time)
                )
            } else {
                return Ok(());
            };
            self.verdict.replace(Some(at_line(vm::line(lua), reason)));
        }
        Err(Error::runtime("the codelet is being stopped"))
    }

    fn spent(&self) -> Duration {
        let Some(mut call) = self.call.get() else { return Duration::ZERO };
        let wall = call.started.elapsed();
        if wall < BRIEF && call.long_since.is_none() {
            return wall;
        }
        let processor = call.long_since.get_or_insert_with(ThreadTime::now).elapsed();
        self.call.set(Some(call));
        BRIEF + processor.saturating_sub(call.excused)
    }

    /// Frees the garbage, sets the next limits by what is left, and gives its size in bytes.
    pub fn collect(&self, lua: &Lua) -> Result<usize> {
        lua.gc_collect()?;
        let pages = lua.used_memory();
        self.total.set(self.total.get() + pages - self.pages.replace(pages));
        self.audit_at.set(pages + (self.caps.memory / 4).max(pages / 4));
        // Only one allocation that is itself too large can get from the next audit to this.
        lua.set_memory_limit(self.audit_at.get() + self.caps.memory * 3 / 2 + PAGE_SLACK)?;
        let live = (self.count.call::<f64>("count")? * 1024.0) as usize;
        self.weighed.set(self.weighed.get().min(live));
        Ok(live)
    }

    /// Weighs the codelets if one could be over its cap. False if the machine has grown past the node's total.
    #[cold]
    fn audit(&self, lua: &Lua) -> Result<bool> {
        let (started, pages) = (ThreadTime::now(), self.pages.get());
        let Some(mut call) = self.call.take() else { return Ok(true) };
        let live = self.collect(lua);
        if let Ok(&live) = live.as_ref() {
            self.weigh(lua, call.seat, live);
        }
        call.long_since.get_or_insert(started);
        call.excused += started.elapsed();
        self.call.set(Some(call));
        live.map(|_| self.total.get() <= self.caps.total_memory || self.pages.get() <= pages)
    }

    fn weigh(&self, lua: &Lua, running: usize, live: usize) {
        let mut weights = self.weights.borrow_mut();
        let heaviest = weights.iter().copied().max().unwrap_or(0);
        let (growth, room) = (live - self.weighed.get(), self.caps.memory.saturating_sub(heaviest));
        let occupants = self.occupants.get();
        if occupants > 1 && growth <= room.max(self.caps.memory / 4).max(live / 8) {
            return;
        }
        // Luau knows the bytes of each category, but tells them only in a dump of the heap, which needs a temporary file.
        match (occupants > 1).then(|| lua.heap_dump().ok()).flatten() {
            Some(dump) => {
                let sizes = dump.size_by_category();
                for (seat, weight) in weights.iter_mut().enumerate() {
                    *weight = sizes.get(vm::category(seat)).map_or(0, |&size| size as usize);
                }
            }
            None => weights[running] = live.saturating_sub(self.empty.get()) / occupants.max(1),
        }
        self.weighed.set(live);
    }

    pub fn out_of_memory(&self) -> String {
        out_of_memory(&self.caps)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.total.set(self.total.get() - self.pages.get());
    }
}

fn out_of_memory(caps: &Caps) -> String {
    format!("it needs more than its {} bytes of memory", caps.memory)
}

pub(super) fn out_of_total_memory(caps: &Caps) -> String {
    format!("the codelets of this gateway together need more than their {} bytes of memory", caps.total_memory)
}
