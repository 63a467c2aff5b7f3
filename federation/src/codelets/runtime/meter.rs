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

/// The clock is read at one interrupt in this many.
const LOOK_EVERY: u32 = 4;
/// Calls are charged processor time, so that a codelet is not blamed for a busy machine. Reading that clock is a system
/// call, so a reading serves this long, and a call shorter than this goes by the wall clock.
const BRIEF: Duration = Duration::from_micros(500);
/// Luau takes memory from the system in pages, one or two for each size of object.
const PAGE_SLACK: usize = 2 << 20;

#[derive(Clone, Copy)]
struct Call {
    seat: usize,
    allowance: Duration,
    started: Instant,
    /// The processor's clock, briefly before that.
    processor: ThreadTime,
    /// Spent on audits, which are not the codelet's doing.
    excused: Duration,
}

impl Call {
    fn spent(&self) -> Duration {
        let wall = self.started.elapsed();
        if wall < BRIEF { wall } else { wall.min(self.processor.elapsed()) }.saturating_sub(self.excused)
    }

    fn is_overdue(&self) -> bool {
        self.started.elapsed() > self.allowance && self.spent() > self.allowance
    }
}

/// What the machines of one thread have in common.
#[derive(Default)]
pub(super) struct Shared {
    pub caps: Cell<Caps>,
    /// The sum of their pages.
    pub memory: Cell<usize>,
    reading: Cell<Option<(Instant, ThreadTime)>>,
}

impl Shared {
    pub fn is_full(&self) -> bool {
        self.memory.get() > self.caps.get().total_memory
    }

    pub fn out_of_memory(&self) -> String {
        let most = self.caps.get().total_memory;
        format!("the codelets of this gateway together need more than their {most} bytes of memory")
    }
}

/// Why a codelet must stop, and the line that it had reached.
pub(super) type Verdict = (Option<usize>, String);

pub(super) struct Meter {
    call: Cell<Option<Call>>,
    interrupts: Cell<u32>,
    verdict: RefCell<Option<Verdict>>,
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
    /// This machine's pages at the last audit.
    pages: Cell<usize>,
    shared: Rc<Shared>,
}

impl Meter {
    pub fn new(lua: &Lua, shared: Rc<Shared>) -> Result<Self> {
        let (call, interrupts, verdict, empty, weighed, occupants, audit_at, pages) = Default::default();
        let (count, weights) = (lua.globals().get("collectgarbage")?, [0; SEATS].into());
        Ok(Self { call, interrupts, verdict, count, empty, weighed, weights, occupants, audit_at, pages, shared })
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
        let started = Instant::now();
        let recent = self.shared.reading.get().filter(|(at, _)| started - *at < BRIEF);
        let reading = recent.unwrap_or_else(|| (started, ThreadTime::now()));
        self.shared.reading.set(Some(reading));
        self.call.set(Some(Call { seat, allowance, started, processor: reading.1, excused: Duration::ZERO }));
    }

    /// Ends a call, and gives the time that it took.
    pub fn finish(&self) -> std::result::Result<Duration, Verdict> {
        let (spent, allowance) = self.call.take().map(|call| (call.spent(), call.allowance)).unwrap_or_default();
        match self.verdict.take() {
            Some(verdict) => Err(verdict),
            None if spent > allowance => Err((None, self.out_of_time())),
            None => Ok(spent),
        }
    }

    #[inline]
    pub fn interrupt(&self, lua: &Lua) -> Result<()> {
        let Some(call) = self.call.get() else { return Ok(()) };
        if self.verdict.borrow().is_none() {
            let count = self.interrupts.replace(self.interrupts.get().wrapping_add(1));
            let reason = if count.is_multiple_of(LOOK_EVERY) && call.is_overdue() {
                self.out_of_time()
            } else if lua.used_memory() > self.audit_at.get() && !self.audit(lua)? {
                self.shared.out_of_memory()
            } else if self.weights.borrow()[call.seat] > self.shared.caps.get().memory {
                self.out_of_memory()
            } else {
                return Ok(());
            };
            self.verdict.replace(Some((vm::line(lua), reason)));
        }
        Err(Error::runtime("the codelet is being stopped"))
    }

    /// Frees the garbage, sets the next limits by what is left, and gives its size in bytes.
    pub fn collect(&self, lua: &Lua) -> Result<usize> {
        lua.gc_collect()?;
        let pages = lua.used_memory();
        self.shared.memory.set(self.shared.memory.get() + pages - self.pages.replace(pages));
        self.audit_at.set(pages + (self.shared.caps.get().memory / 4).max(pages / 4));
        // Only one allocation that is itself too large can get from the next audit to this.
        lua.set_memory_limit(self.audit_at.get() + self.shared.caps.get().memory * 3 / 2 + PAGE_SLACK)?;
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
        call.excused += started.elapsed();
        self.call.set(Some(call));
        live.map(|_| !self.shared.is_full() || self.pages.get() <= pages)
    }

    fn weigh(&self, lua: &Lua, running: usize, live: usize) {
        let mut weights = self.weights.borrow_mut();
        let heaviest = weights.iter().copied().max().unwrap_or(0);
        let (growth, room) = (live - self.weighed.get(), self.shared.caps.get().memory.saturating_sub(heaviest));
        let occupants = self.occupants.get();
        if occupants > 1 && growth <= room.max(self.shared.caps.get().memory / 4).max(live / 8) {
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
        format!("it needs more than its {} bytes of memory", self.shared.caps.get().memory)
    }

    fn out_of_time(&self) -> String {
        format!(
            "it used more than its {} of processor time in a second",
            humantime::format_duration(self.shared.caps.get().time)
        )
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.shared.memory.set(self.shared.memory.get() - self.pages.get());
    }
}
