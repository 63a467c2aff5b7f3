//! Which codelets run on this node.
//!
//! An owner-side codelet runs where this federate owns its `State`, so the rules of ownership see to it that only one
//! node runs it, and that its state goes along. The node that answers for the host asks for `State`.

use std::collections::{BTreeSet, VecDeque};

use bytes::Bytes;

use super::exchange::{Order, Start};
use super::sources::Verdict;
use super::{Codelets, Life, Standing, is_codelet};
use crate::resources::{ResourceId, Resources};
use crate::time::Time;
use crate::vocabulary::attribute::{FAULT, STATE};
use crate::vocabulary::{RunsOn, Text, class, typed};
use crate::world::{NodeId, Object, ObjectId, Owner, Touch, World};

/// Forwarding gets a turn after this many codelets, whose signatures may need verifying, or this many slots searched.
const PLACEMENTS_AT_ONCE: usize = 4;
const SLOTS_AT_ONCE: usize = 2048;

/// What makes a codelet the one that it is. If any of it changes, the codelet starts again.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Spec {
    pub script: Option<ResourceId>,
    pub host: Option<ObjectId>,
    pub runs_on: RunsOn,
    arguments: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Phase {
    #[default]
    Idle,
    Running,
    Stopping,
}

/// What this node knows about one codelet.
#[derive(Debug, Default)]
pub(super) struct Placement {
    pub spec: Spec,
    pub phase: Phase,
    pub standing: Standing,
    pub reason: String,
    pub log: VecDeque<String>,
    /// The state of one that is not owner-side, between its runs here.
    pub own_state: Option<String>,
    /// The hash of `State` as an owner-side one started from it or last saved it.
    pub shared_state: Option<blake3::Hash>,
    /// The objects that end with it.
    pub dependants: Vec<ObjectId>,
    /// When its script, its state and its host may next be asked for.
    pub fetch_at: Time,
    pub ask_after: Time,
    pub adopt_after: Time,
    pub verdict: Option<Verdict>,
    /// Whether its `Fault` has been given this node's reason, so that emptying it means "try again".
    is_fault_shown: bool,
}

impl Placement {
    /// Whether `State` has been replaced behind the codelet's back, as by a store that has a later one.
    pub fn is_outdated(&self, codelet: &Object) -> bool {
        self.shared_state.is_some_and(|hash| hash != state_hash(codelet))
    }
}

pub(super) fn state_hash(codelet: &Object) -> blake3::Hash {
    blake3::hash(&codelet.value(STATE).unwrap_or_default())
}

#[derive(Debug, Default)]
pub(super) struct Host {
    /// The node that answered for it when its codelets were last placed.
    node: NodeId,
    codelets: BTreeSet<ObjectId>,
}

type Hindrance = (Standing, String);

fn waiting<T>(reason: impl Into<String>) -> Result<T, Hindrance> {
    Err((Standing::Waiting, reason.into()))
}

fn text(object: &Object, attribute: crate::rpr::Typed<Text>) -> String {
    object.get(attribute).unwrap_or_default().0
}

impl Codelets {
    /// Marks the codelets that a change to an object may concern.
    pub(super) fn notice(&mut self, world: &World, object: &Object, touch: Touch) {
        if is_codelet(world, object) {
            self.dirty.insert(object.id());
        }
        let Some(host) = self.hosts.get_mut(&object.id()) else { return };
        let node = object.node_of(object.chief_attribute());
        if std::mem::replace(&mut host.node, node) != node || touch != Touch::Update {
            self.dirty.extend(&host.codelets);
        }
    }

    pub(super) fn place(&mut self, world: &mut World, resources: &mut Resources, now: Time) {
        let slots = self.unsearched.by_ref().take(SLOTS_AT_ONCE);
        let found = slots.filter_map(|slot| world.object_at(slot)).filter(|object| is_codelet(world, object));
        self.dirty.extend(found.map(Object::id));
        while let Some(&(_, id)) = self.retries.first().filter(|(at, _)| *at <= now) {
            self.retries.pop_first();
            self.dirty.insert(id);
        }
        for _ in 0..PLACEMENTS_AT_ONCE {
            // Seeds come first, or a codelet would be refused for a script that its seed is about to replace.
            if let Some(seed) = self.unsown.pop_front() {
                self.sow(world, &seed, now);
                continue;
            }
            self.asked_for.pop_first().into_iter().for_each(|id| self.give_way(world, id, now));
            self.dirty.pop_first().into_iter().for_each(|id| self.reconsider(world, resources, id, now));
        }
    }

    fn reconsider(&mut self, world: &mut World, resources: &mut Resources, id: ObjectId, now: Time) {
        let Some(codelet) = world.object(id) else { return self.forget(world, id, now) };
        self.watched.grow_and_insert(codelet.slot());
        let spec = Spec {
            script: codelet.get(typed::SCRIPT).flatten(),
            host: codelet.get(typed::PARENT).flatten(),
            runs_on: codelet.get(typed::RUNS_ON).unwrap_or_default(),
            arguments: text(codelet, typed::ARGUMENTS),
        };
        let is_forgiven = text(codelet, typed::FAULT).is_empty();
        let is_new = self.take_spec(id, spec);
        let is_wanted = self.is_asked_for(world, id);
        let Some(placement) = self.placements.get(&id) else { return };
        let is_outdated = placement.phase == Phase::Running && placement.is_outdated(codelet);
        let (phase, is_forgiven) = (placement.phase, is_forgiven && placement.is_fault_shown);
        if placement.standing == Standing::Failed && (is_new || is_wanted || is_forgiven) {
            self.set_standing(world, id, (Standing::Waiting, "it is about to start again".into()), now);
        }
        match phase {
            Phase::Stopping => return,
            Phase::Running if is_new || is_wanted || is_outdated => return self.stop(id),
            Phase::Idle if is_wanted => self.hand_over(world, id, now),
            _ => {}
        }
        match (self.judge(world, resources, id, now), phase) {
            (Ok(source), Phase::Idle) => self.start(world, id, source, now),
            (Ok(_), _) => {}
            (Err(_), Phase::Running) => self.stop(id),
            (Err(hindrance), _) => self.set_standing(world, id, hindrance, now),
        }
    }

    /// Says whether it differs from the one before.
    fn take_spec(&mut self, id: ObjectId, spec: Spec) -> bool {
        let placement = self.placements.entry(id).or_insert_with(|| {
            self.totals.standings[Standing::default() as usize] += 1;
            Placement::default()
        });
        if placement.spec == spec {
            return false;
        }
        let (new_host, old) = (spec.host, std::mem::replace(&mut placement.spec, spec));
        (placement.verdict, self.is_awake) = (None, true);
        self.unhost(id, old.host);
        new_host.into_iter().for_each(|host| _ = self.hosts.entry(host).or_default().codelets.insert(id));
        true
    }

    fn unhost(&mut self, id: ObjectId, host: Option<ObjectId>) {
        let Some(host) = host else { return };
        if self.hosts.get_mut(&host).is_some_and(|host| host.codelets.remove(&id) && host.codelets.is_empty()) {
            self.hosts.remove(&host);
        }
    }

    /// The codelet's source if it is to run here, and otherwise why not. It asks for whatever is lacking.
    fn judge(
        &mut self,
        world: &mut World,
        resources: &mut Resources,
        id: ObjectId,
        now: Time,
    ) -> Result<Bytes, Hindrance> {
        let (Some(placement), Some(codelet)) = (self.placements.get_mut(&id), world.object(id)) else {
            return waiting("it is gone");
        };
        let Spec { script: Some(script), host: Some(host), runs_on, .. } = placement.spec else {
            return waiting("it needs a Script and a Parent");
        };
        if self.life == Life::Ending {
            return waiting("the gateway is stopping");
        }
        if !self.files.contains_key(&script) {
            let verdict = Verdict::on(codelet, &self.settings.trusted, &mut placement.verdict);
            verdict.map_err(|reason| (Standing::Refused, reason))?;
        }
        let Some(host) = world.parent_of(id) else {
            return match world.object(host) {
                Some(_) => Err((Standing::Refused, "the rules of its host do not let its author extend it".into())),
                None => waiting(format!("its host, {host}, is not here")),
            };
        };
        self.watched.grow_and_insert(host.slot());
        let (host_id, node) = (host.id(), host.node_of(host.chief_attribute()));
        self.hosts.entry(host_id).and_modify(|host| host.node = node);
        let is_hosts_node = node == world.node();
        if runs_on == RunsOn::Others && is_hosts_node {
            return Err((Standing::Elsewhere, "its host is owned on this node".into()));
        }
        let failure = (placement.standing == Standing::Failed).then(|| placement.reason.clone());
        let source = match placement.phase {
            Phase::Idle => self.source(resources, id, script, now).or_else(waiting)?,
            // One that runs has no more need of its script, which the cache may have let go.
            _ => Bytes::new(),
        };
        if runs_on == RunsOn::Owner {
            self.claim_state(world, id, is_hosts_node, now)?;
            self.adopt_host(world, id, host_id, now);
        }
        failure.map_or(Ok(source), |reason| Err((Standing::Failed, reason)))
    }

    /// Succeeds once this federate owns the codelet's `State`.
    fn claim_state(
        &mut self,
        world: &mut World,
        id: ObjectId,
        is_hosts_node: bool,
        now: Time,
    ) -> Result<(), Hindrance> {
        let ours = Owner::Federate(world.federate_id(self.member));
        let state = |world: &World| world.object(id).map(|it| (it.owner(STATE), it.node_of(STATE)));
        let Some((owner, node)) = state(world).filter(|(owner, _)| *owner != ours) else { return Ok(()) };
        let is_free = owner.is_nobody() && owner != Owner::UNCLAIMED;
        if !(is_hosts_node || is_free || node == world.node()) {
            return Err((Standing::Elsewhere, format!("its State is with {owner}")));
        }
        // Only the host's node takes it from another. For the rest it is theirs if nobody else has been quicker.
        let only_if_available = is_free && !is_hosts_node;
        self.ask_for_state(world, id, only_if_available, now)
            .map_err(|error| (Standing::Refused, error.to_string()))?;
        match state(world) {
            Some((owner, _)) if owner != ours => waiting(format!("its State is with {owner}")),
            _ => Ok(()),
        }
    }

    fn start(&mut self, world: &mut World, id: ObjectId, source: Bytes, now: Time) {
        let (Some(placement), Some(codelet)) = (self.placements.get(&id), world.object(id)) else { return };
        let Spec { script: Some(script), host: Some(host), runs_on, ref arguments } = placement.spec else { return };
        let shares_state = runs_on == RunsOn::Owner;
        let own_state = placement.own_state.clone().filter(|_| !shares_state);
        let start = Start {
            codelet: id,
            host,
            exercise: world.object(host).unwrap_or(codelet).exercise(),
            script,
            source,
            arguments: arguments.clone(),
            state: own_state.unwrap_or_else(|| text(codelet, typed::STATE)),
            shares_state,
        };
        let shared_state = shares_state.then(|| state_hash(codelet));
        match self.runtime(world) {
            Ok(running) => {
                running.codelets += 1;
                running.orders.push(Order::Start(start.into()));
                self.placements
                    .entry(id)
                    .and_modify(|placement| (placement.phase, placement.shared_state) = (Phase::Running, shared_state));
                self.set_standing(world, id, (Standing::Running, String::new()), now);
            }
            Err(error) => self.fail(world, id, format!("cannot start the scripts' thread: {error}"), now),
        }
    }

    pub(super) fn stop(&mut self, id: ObjectId) {
        let placement = self.placements.get_mut(&id).filter(|placement| placement.phase == Phase::Running);
        if let (Some(placement), Some(running)) = (placement, &mut self.running) {
            placement.phase = Phase::Stopping;
            running.orders.push(Order::Stop(id));
        }
    }

    /// Notes that the scripts' thread no longer has a codelet.
    pub(super) fn note_end(&mut self, id: ObjectId) {
        let placement = self.placements.get_mut(&id).filter(|placement| placement.phase != Phase::Idle);
        if let (Some(placement), Some(running)) = (placement, &mut self.running) {
            (placement.phase, running.codelets) = (Phase::Idle, running.codelets - 1);
            self.dirty.insert(id);
        }
    }

    pub(super) fn fail(&mut self, world: &mut World, id: ObjectId, reason: String, now: Time) {
        self.totals.faults += 1;
        self.set_standing(world, id, (Standing::Failed, reason), now);
    }

    fn set_standing(&mut self, world: &mut World, id: ObjectId, (standing, reason): Hindrance, now: Time) {
        let Some(placement) = self.placements.get_mut(&id) else { return };
        if (placement.standing, &placement.reason) == (standing, &reason) {
            return;
        }
        self.totals.standings[std::mem::replace(&mut placement.standing, standing) as usize] -= 1;
        self.totals.standings[standing as usize] += 1;
        placement.reason.clone_from(&reason);
        let fault = match standing {
            Standing::Failed => reason,
            Standing::Refused => format!("refused: {reason}"),
            _ => String::new(),
        };
        let is_stale = world.object(id).is_some_and(|codelet| text(codelet, typed::FAULT) != fault);
        let value = vec![(FAULT, typed::FAULT.encode(&fault.as_str().into()))];
        let is_shown = is_stale && self.write(world, id, &value, now, now).is_ok();
        self.placements.entry(id).and_modify(|placement| placement.is_fault_shown = is_shown);
        match standing {
            Standing::Failed => self.announce_for(world, id, format!("stopped: {fault}"), true),
            Standing::Refused => self.announce_for(world, id, fault, true),
            _ => {}
        }
    }

    fn forget(&mut self, world: &mut World, id: ObjectId, now: Time) {
        if self.placements.get(&id).is_some_and(|placement| placement.phase != Phase::Idle) {
            return self.stop(id);
        }
        let Some(placement) = self.placements.remove(&id) else { return };
        self.totals.standings[placement.standing as usize] -= 1;
        self.unhost(id, placement.spec.host);
        for dependant in placement.dependants {
            if world.object(dependant).is_some_and(|object| !world.carries(object, class::PERSISTENT)) {
                // It may be another's by now.
                let _ = world.delete(self.member, dependant, now);
            }
        }
    }
}
