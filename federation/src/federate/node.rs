//! The world and its replica, which the program's threads and the network thread take turns at.

use std::pin::pin;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use foldhash::HashMap;
use tokio::sync::{Notify, oneshot};

use super::mailbox::{Entry, Mailbox};
use super::view::View;
use super::{Config, Error, Result};
use crate::motion::Thresholds;
use crate::replication::{News, Rejection, Replica, Settings};
use crate::resources::Resources;
use crate::time::{Clock, Time};
use crate::world::{FederateId, Member, NodeId, Notice, ObjectId, Outcome, OwnershipNotice, RequestId, World};

/// The program's changes are passed on after this many at the latest, which keeps the journal small and in the cache.
const CALLS_IN_A_TURN: usize = 64;
/// Nodes that are alive share their classes within this long, unless they conflict.
const CLASSES_PATIENCE: Duration = Duration::from_secs(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stage {
    Member,
    /// The federate has resigned, and the network thread is sending the last of what it said.
    Leaving,
    Stopped,
}

#[derive(Debug)]
pub(super) struct Node {
    pub world: World,
    pub replica: Replica,
    pub resources: Resources,
    pub member: Member,
    pub id: FederateId,
    pub exercise: u8,
    pub thresholds: Thresholds,
    pub mailbox: Mailbox,
    pub requests: HashMap<RequestId, oneshot::Sender<Outcome>>,
    pub stage: Stage,
    /// Whether the network thread will come round soon without being woken.
    pub is_attended: bool,
    /// Whether the program has changed anything since the network thread last came round.
    pub is_changed: bool,
    /// Where a value is encoded, so that updating allocates nothing.
    pub scratch: Vec<u8>,
    clock: Clock,
    started_at: Time,
    calls: usize,
    warning: Option<String>,
    /// The nodes that were found not to suit this one while it was joining.
    mismatches: Option<HashMap<NodeId, String>>,
}

impl Node {
    pub fn new(mut world: World, config: &Config) -> Self {
        let clock = Clock::start();
        let (member, now) = (world.join(&config.settings.name), clock.now());
        let settings = Settings { pool: config.addresses.pool_size(), ..config.settings.clone() };
        world.set_exercise(member, Some(config.exercise));
        world.set_area(member, config.area);
        world.act_as(member, config.user.clone());
        Self {
            replica: Replica::new(&mut world, settings, now),
            resources: Resources::new(&mut world, Resources::ROOM),
            id: world.federate_id(member),
            world,
            member,
            exercise: config.exercise,
            thresholds: config.thresholds,
            mailbox: Mailbox::new(config.queued_events, config.queued_bytes),
            requests: HashMap::default(),
            stage: Stage::Member,
            is_attended: true,
            is_changed: false,
            scratch: Vec::new(),
            clock,
            started_at: now,
            calls: 0,
            warning: None,
            mismatches: Some(HashMap::default()),
        }
    }

    /// Passes the world's changes to the mailbox and to the replica.
    pub fn end_turn(&mut self, now: Time) {
        if self.stage == Stage::Member {
            self.world.read(self.member, |world, notice| {
                if let Notice::Ownership(OwnershipNotice::Answered { request, outcome, .. }) = notice
                    && let Some(waiter) = self.requests.remove(request)
                {
                    // The program need not have kept the request.
                    let _ = waiter.send(*outcome);
                }
                self.mailbox.take(world, self.id, notice);
            });
        }
        for news in self.replica.take_news() {
            if let (News::Mismatch { node, cause }, Some(mismatches)) = (&news, &mut self.mismatches) {
                mismatches.insert(*node, cause.clone());
            }
            self.mailbox.push(Entry::News(Box::new(news)));
        }
        self.resources.deliver(&mut self.world, now);
        self.replica.deliver(&mut self.world, now);
        self.world.end_turn();
        self.calls = 0;
    }

    /// Has the next frame show a change that the federate makes itself, of which the world does not tell it.
    #[inline]
    pub fn mark(&mut self, id: ObjectId) {
        self.world.object(id).into_iter().for_each(|object| self.mailbox.mark(object));
    }

    /// Tells the program of trouble with the network, unless that would only repeat the last warning.
    pub fn warn(&mut self, text: String) {
        if self.warning.as_ref() != Some(&text) {
            self.mailbox.push(Entry::Warning(text.clone()));
            self.warning = Some(text);
        }
    }

    /// How joining has ended, if it has.
    pub fn joining(&mut self, deadline: Time) -> Option<Result<()>> {
        let now = self.clock.now();
        let mismatches = self.mismatches.as_ref()?;
        let fail = |cause| Some(Err(Error::Join(cause)));
        if let Some(warning) = &self.warning {
            return fail(warning.clone());
        }
        let has_classes =
            self.replica.agrees_on_classes() || !mismatches.is_empty() || now >= self.started_at + CLASSES_PATIENCE;
        let names = || self.replica.peers().map(|peer| format!("{:?}", peer.name)).collect::<Vec<_>>().join(", ");
        if !(self.replica.is_whole(now) && has_classes) {
            let cause = match names() {
                _ if now < deadline => return None,
                names if names.is_empty() => "the time ran out while listening for other nodes".into(),
                names => format!("the time ran out while fetching the objects of {names}"),
            };
            return fail(cause);
        }
        // One node that is set up wrongly must not keep others out, so this one is at fault only if it suits none.
        if self.replica.peers().all(|peer| mismatches.contains_key(&peer.node)) {
            if let Some(peer) = self.replica.peers().next() {
                return fail(format!("the node {:?} does not suit this one: {}", peer.name, mismatches[&peer.node]));
            }
            if self.replica.counters().rejected(Rejection::Unauthenticated) > 0 {
                if self.replica.settings().key.is_none() {
                    return fail("the nodes of this world use a key".into());
                }
                // Whoever lacks the key must not be able to keep the federation's first node from starting.
                self.warn("the only other nodes of this world use another key, or none, and are ignored".into());
            }
        }
        self.mismatches = None;
        Some(Ok(()))
    }
}

#[derive(Debug)]
pub(super) struct Shared {
    node: Mutex<Node>,
    pub clock: Clock,
    /// Wakes the network thread.
    pub attention: Notify,
    /// Wakes those who wait for something, after each of the network thread's rounds.
    pub progress: Notify,
}

impl Shared {
    pub fn new(node: Node) -> Self {
        Self { clock: node.clock, node: Mutex::new(node), attention: Notify::new(), progress: Notify::new() }
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, Node> {
        self.node.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn read<T>(&self, look: impl FnOnce(&Node) -> T) -> T {
        look(&self.lock())
    }

    /// Changes the world for the program, and sees that the change is sent.
    #[inline]
    pub fn change<T>(&self, change: impl FnOnce(&mut Node, Time) -> Result<T>) -> Result<T> {
        let mut node = self.lock();
        if node.stage != Stage::Member {
            return Err(Error::Stopped);
        }
        let now = self.clock.now();
        let result = change(&mut node, now);
        node.calls += 1;
        if node.calls >= CALLS_IN_A_TURN {
            node.end_turn(now);
        }
        node.is_changed = true;
        if !std::mem::replace(&mut node.is_attended, true) {
            drop(node);
            self.attention.notify_one();
        }
        result
    }

    pub fn tick(&self, view: &mut View) -> Result<()> {
        let mut node = self.lock();
        if node.stage != Stage::Member {
            return Err(Error::Stopped);
        }
        let now = self.clock.now();
        node.end_turn(now);
        view.refresh(&mut node, now);
        Ok(())
    }

    pub fn resign(&self) {
        // An error means that it has resigned or stopped already.
        let _ = self.change(|node, now| {
            node.end_turn(now);
            node.world.resign(node.member, now);
            node.stage = Stage::Leaving;
            node.requests.clear();
            Ok(())
        });
    }

    /// Waits until `probe` finds something.
    pub async fn until<T>(&self, mut probe: impl FnMut(&mut Node) -> Option<T>) -> Result<T> {
        loop {
            let progress = pin!(self.progress.notified());
            match &mut *self.lock() {
                node if node.stage == Stage::Stopped => return Err(Error::Stopped),
                node => {
                    if let Some(found) = probe(node) {
                        return Ok(found);
                    }
                }
            }
            progress.await;
        }
    }
}
