//! Codelets: Luau scripts that are attached to objects. `docs/codelets.md` is their manual.
//!
//! [`Codelets`] is a federate, driven like a bridge. It decides which codelets run on this node, and never runs one
//! itself: it gathers a batch for the scripts' thread, and applies that thread's report, both in short steps between
//! which forwarding goes on. One batch is under way at a time, so a virtual clock gives the same result every time.
//!
//! ```
//! use simfed_federation::codelets::{Codelets, ScriptFile, Seed, Settings};
//! use simfed_federation::resources::Resources;
//! use simfed_federation::time::Time;
//! use simfed_federation::vocabulary::{RunsOn, class};
//! use simfed_federation::world::{NodeId, World};
//!
//! let script = ScriptFile { name: "hello.luau".into(), source: "print('hello from', host.name)".into() };
//! let seed = Seed {
//!     host: "harbour".into(),
//!     class: class::NODE,
//!     values: Vec::new(),
//!     exercise: 1,
//!     is_persistent: false,
//!     script: script.clone(),
//!     runs_on: RunsOn::Owner,
//!     arguments: String::new(),
//! };
//! let (mut world, now) = (World::new(NodeId::random()), Time::ZERO);
//! let mut resources = Resources::new(&mut world, Resources::ROOM);
//! let settings = Settings { files: vec![script], seeds: vec![seed], ..Settings::default() };
//! let mut codelets = Codelets::new(&mut world, &mut resources, settings);
//!
//! codelets.begin(&world);
//! while codelets.next_deadline() <= now {
//!     codelets.on_time(&mut world, &mut resources, now);
//!     codelets.deliver(&mut world, &resources);
//!     world.end_turn();
//! }
//! assert_eq!(codelets.take_news()[0].text, "hello from harbour");
//! ```

mod actions;
mod exchange;
mod feed;
mod ownership;
mod placement;
mod rounds;
mod runtime;
mod seeds;
mod settings;
mod sources;
mod status;
mod values;
mod worker;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::ops::Range;
use std::task::Waker;
use std::time::Duration;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use self::exchange::Message;
use self::placement::{Host, Placement};
use self::rounds::Running;
pub use self::runtime::check;
pub use self::settings::{Caps, LONGEST_SCRIPT, ScriptFile, Seed, Settings};
pub use self::status::{CodeletStatus, CodeletTotals, News, Standing};
pub use self::values::encode;
use crate::resources::{ResourceId, Resources};
use crate::time::Time;
use crate::vocabulary::class;
use crate::world::{Member, Notice, Object, ObjectId, RequestId, Touch, World};

/// The shortest time between two rounds, and so the resolution of timers.
const GRAIN: Duration = Duration::from_millis(10);

/// A node's codelets.
#[derive(Debug)]
pub struct Codelets {
    member: Member,
    /// The node's other federates through which codelets may write.
    partners: Vec<Member>,
    settings: Settings,
    files: HashMap<ResourceId, ScriptFile>,
    /// The seeds that have yet to be made, and the objects made for seeds that end with them.
    unsown: VecDeque<Seed>,
    sown: BTreeSet<ObjectId>,
    /// The codelets whose scripts are on their way, as of that count of [`Resources::changes`].
    fetching: BTreeSet<ObjectId>,
    resource_changes: u64,
    placements: BTreeMap<ObjectId, Placement>,
    hosts: HashMap<ObjectId, Host>,
    /// The slots of codelets and their hosts, and perhaps of objects that once were.
    watched: FixedBitSet,
    /// The slots that have yet to be searched for codelets from before the beginning.
    unsearched: Range<usize>,
    /// The codelets to think about again: now, and later.
    dirty: BTreeSet<ObjectId>,
    retries: BTreeSet<(Time, ObjectId)>,
    /// Other objects that someone has asked this federate for.
    asked_for: BTreeSet<ObjectId>,
    /// The scripts' own requests, each with its codelet and ticket.
    requests: HashMap<RequestId, (ObjectId, u64)>,
    /// There is a thread, and a copy of the world for it, only while a codelet runs.
    running: Option<Box<Running>>,
    waker: Option<Waker>,
    life: Life,
    /// Until the first codelet appears, nothing else in the world is looked at.
    is_awake: bool,
    totals: CodeletTotals,
    news: Vec<News>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Life {
    Unbegun,
    Begun,
    Ending,
}

impl Codelets {
    /// Joins the world, and offers the node's own scripts to others. Nothing runs until [`Self::begin`].
    pub fn new(world: &mut World, resources: &mut Resources, settings: Settings) -> Self {
        let (files, fetching, placements, hosts, watched, unsown, sown) = Default::default();
        let (partners, dirty, retries, asked_for, requests, totals, news) = Default::default();
        let mut codelets = Self {
            member: world.join("scripts"),
            partners,
            settings: Settings::default(),
            files,
            unsown,
            sown,
            fetching,
            resource_changes: 0,
            placements,
            hosts,
            watched,
            unsearched: 0..0,
            dirty,
            retries,
            asked_for,
            requests,
            running: None,
            waker: None,
            life: Life::Unbegun,
            is_awake: false,
            totals,
            news,
        };
        world.review_in_slices(codelets.member);
        codelets.configure(world, resources, settings, Time::ZERO);
        codelets
    }

    /// Takes new settings. Codelets that are no longer trusted stop, and those of the settings are made, changed or
    /// deleted to match them.
    pub fn configure(&mut self, world: &mut World, resources: &mut Resources, settings: Settings, now: Time) {
        world.act_as(self.member, settings.key.clone());
        for file in &settings.files {
            // With no room it still runs here.
            let _ = resources.add(file.source.clone());
        }
        self.files = settings.files.iter().map(|file| (ResourceId::of(&file.source), file.clone())).collect();
        let old = std::mem::replace(&mut self.settings, settings);
        self.replace_seeds(world, &old.seeds, now);
        self.placements.values_mut().for_each(|placement| placement.verdict = None);
        self.dirty.extend(self.placements.keys());
    }

    pub fn member(&self) -> Member {
        self.member
    }

    /// Lets codelets write what another federate of this node owns, and take it without asking.
    pub fn add_partner(&mut self, member: Member) {
        self.partners.push(member);
    }

    /// Has `waker` woken when the scripts' thread has done a round, after which [`Self::next_deadline`] is past.
    /// Without one [`Self::on_time`] waits for the round, as a virtual clock needs.
    pub fn wake_through(&mut self, waker: Waker) {
        self.waker = Some(waker);
    }

    pub fn has_begun(&self) -> bool {
        self.life != Life::Unbegun
    }

    /// Lets codelets run, and the seeds be made. The world should hold by now what the store and other nodes have.
    pub fn begin(&mut self, world: &World) {
        (self.life, self.unsearched) = (Life::Begun, 0..world.slots());
    }

    /// Has every codelet save its state and stop. [`Self::on_time`] waits for the scripts from here on.
    pub fn end(&mut self) {
        (self.life, self.waker) = (Life::Ending, None);
        self.unsown.clear();
        if let Some(running) = &mut self.running {
            running.worker.end();
            running.not_before = Time::ZERO;
        }
        self.placements.keys().copied().collect::<Vec<_>>().into_iter().for_each(|id| self.stop(id));
    }

    /// Whether any codelet runs here, or has yet to stop.
    pub fn is_running(&self) -> bool {
        self.running.is_some()
    }

    /// Notes what the turn has changed. It changes nothing itself.
    #[inline]
    pub fn deliver(&mut self, world: &mut World, resources: &Resources) {
        if self.is_awake {
            if std::mem::replace(&mut self.resource_changes, resources.changes()) != resources.changes() {
                self.dirty.extend(std::mem::take(&mut self.fetching));
            }
            self.take_changes(world);
        } else if self.life == Life::Begun {
            let described = world.touched(self.member).filter(|(_, touch)| *touch == Touch::Description);
            described.filter(|(object, _)| is_codelet(world, object)).for_each(|it| _ = self.dirty.insert(it.0.id()));
        }
    }

    fn take_changes(&mut self, world: &mut World) {
        for (object, touch) in world.touched(self.member) {
            if let Some(running) = &mut self.running {
                running.feed.note(world, object, touch);
            }
            if touch == Touch::Description || (touch != Touch::OwnUpdate && self.watched.contains(object.slot())) {
                self.notice(world, object, touch);
            }
        }
        world.read(self.member, |world, notice| match notice {
            Notice::Interaction(it) => {
                self.post(Message { class: it.class, exercise: it.exercise, values: world.parameters(it) });
            }
            Notice::Ownership(notice) => self.hear_of_ownership(notice),
            _ => {}
        });
    }

    /// When [`Self::on_time`] next has something to do.
    #[inline]
    pub fn next_deadline(&self) -> Time {
        let is_starting = !self.unsearched.is_empty() || (self.has_begun() && !self.unsown.is_empty());
        if is_starting || !self.dirty.is_empty() || !self.asked_for.is_empty() {
            return Time::ZERO;
        }
        let round = self.round_deadline();
        self.retries.first().map_or(round, |(at, _)| round.min(*at))
    }

    /// Takes one short step. The turn must end before the next.
    pub fn on_time(&mut self, world: &mut World, resources: &mut Resources, now: Time) {
        if now < self.next_deadline() {
            return;
        }
        self.place(world, resources, now);
        self.advance_round(world, now);
    }
}

#[inline]
fn is_codelet(world: &World, object: &Object) -> bool {
    world.schema().is_a(object.class(), class::CODELET)
}
