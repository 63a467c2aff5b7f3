//! Codelets: Luau scripts that are attached to objects. `docs/codelets.md` is their manual.
//!
//! [`Codelets`] is a federate, driven like a bridge. It decides which codelets run on this node, and never runs one
//! itself: it gathers a batch for the scripts' thread, and applies that thread's report, both in short steps between
//! which forwarding goes on. One batch is under way at a time, so a virtual clock gives the same result every time.

mod actions;
mod exchange;
mod feed;
mod ownership;
mod placement;
mod runtime;
mod seeds;
mod settings;
mod sources;
mod status;
mod values;
mod worker;

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::task::Waker;
use std::time::Duration;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;

use self::exchange::{Action, Batch, IDS_AT_ONCE, Message, Order, Report, bytes_in};
use self::feed::Feed;
use self::placement::{Host, Phase, Placement};
pub use self::runtime::check;
pub use self::settings::{Caps, LONGEST_SCRIPT, ScriptFile, Seed, Settings};
pub use self::status::{CodeletStatus, CodeletTotals, News, Standing};
pub use self::values::encode;
use self::worker::Worker;
use crate::resources::{ResourceId, Resources};
use crate::rpr;
use crate::schema::ClassId;
use crate::time::Time;
use crate::vocabulary::class;
use crate::world::{Member, Notice, Object, ObjectId, RequestId, Touch, World};

/// The shortest time between two rounds, and so the resolution of timers.
const GRAIN: Duration = Duration::from_millis(10);
/// Forwarding gets a turn after this many actions, or this many codelets whose signatures may need verifying.
const ACTIONS_AT_ONCE: usize = 128;
const PLACEMENTS_AT_ONCE: usize = 4;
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

#[derive(Debug)]
struct Running {
    worker: Worker,
    feed: Feed,
    stage: Stage,
    /// The codelets that the thread has, or has been told to start.
    codelets: usize,
    orders: Vec<Order>,
    messages: Vec<Message>,
    message_bytes: usize,
    subscriptions: Vec<ClassId>,
    needs_ids: bool,
    timer_at: Time,
    not_before: Time,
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
        self.life = Life::Begun;
        let codelets = world.objects().filter(|object| is_codelet(world, object));
        self.dirty.extend(codelets.map(Object::id));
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

    fn post(&mut self, message: Message) {
        let is_dropped = self.running.as_mut().is_some_and(|running| !running.queue(message));
        self.totals.dropped_events += u64::from(is_dropped);
    }

    /// When [`Self::on_time`] next has something to do.
    #[inline]
    pub fn next_deadline(&self) -> Time {
        let round = match self.running.as_deref() {
            Some(Running { stage: Stage::Running, worker, .. }) if self.waker.is_some() && !worker.has_report() => {
                Time::NEVER
            }
            Some(running @ Running { stage: Stage::Idle, .. }) => running.next_round(),
            Some(_) => Time::ZERO,
            None => Time::NEVER,
        };
        if !self.dirty.is_empty() || !self.asked_for.is_empty() || (self.has_begun() && !self.unsown.is_empty()) {
            return Time::ZERO;
        }
        self.retries.first().map_or(round, |(at, _)| round.min(*at))
    }

    /// Takes one short step. The turn must end before the next.
    pub fn on_time(&mut self, world: &mut World, resources: &mut Resources, now: Time) {
        if now < self.next_deadline() {
            return;
        }
        self.place(world, resources, now);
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
    fn runtime(&mut self, world: &mut World) -> std::io::Result<&mut Running> {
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

#[inline]
fn is_codelet(world: &World, object: &Object) -> bool {
    world.schema().is_a(object.class(), class::CODELET)
}
