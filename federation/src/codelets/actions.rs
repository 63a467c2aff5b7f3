//! Doing in the world what the scripts have asked for.

use super::Codelets;
use super::exchange::{Action, Deed, Message, Order, at_line};
use super::placement::{Phase, state_hash};
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::schema::ClassId;
use crate::time::Time;
use crate::vocabulary::attribute::STATE;
use crate::vocabulary::{RunsOn, class, typed};
use crate::world::{ObjectId, Outcome, OwnedValues, Owner, Registration, Succession, Terms, World, WorldError};

/// Each request for an object is weighed against all the others for it, on the world's thread.
const MOST_OPEN: usize = 8;

/// Why an action was not done.
#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    World(#[from] WorldError),
    #[error("it has {0} objects alive, and may have no more")]
    TooManyObjects(usize),
}

impl Codelets {
    /// `time` is that of the round in which the script asked.
    pub(super) fn apply(&mut self, world: &mut World, Action { codelet, line, deed }: Action, time: Time, now: Time) {
        let foreseen = match deed {
            Deed::Update { object, .. }
            | Deed::Spawn { object, .. }
            | Deed::Attach { object, .. }
            | Deed::Delete { object } => Some(object),
            _ => None,
        };
        match self.perform(world, codelet, deed, time, now) {
            Ok(()) => {}
            // The world moved on while the script ran, which is no fault of the script's.
            Err(Refusal::World(WorldError::NotOwner { .. } | WorldError::UnknownObject(_))) => {
                self.totals.dropped_changes += 1
            }
            Err(refusal) if self.phase(codelet) == Phase::Running => {
                self.fail(world, codelet, at_line(line, refusal), now);
                self.stop(codelet);
            }
            Err(_) => self.totals.dropped_changes += 1,
        }
        if let (Some(id), Some(running)) = (foreseen, &mut self.running) {
            running.feed.correct(world, id);
        }
    }

    fn phase(&self, codelet: ObjectId) -> Phase {
        self.placements.get(&codelet).map_or(Phase::Idle, |placement| placement.phase)
    }

    fn perform(
        &mut self,
        world: &mut World,
        codelet: ObjectId,
        deed: Deed,
        time: Time,
        now: Time,
    ) -> Result<(), Refusal> {
        match deed {
            Deed::Update { object, values } => self.write(world, object, &values, time, now)?,
            Deed::Spawn { object, class, name, is_persistent } => {
                let exercise = self.exercise(world, codelet);
                self.add_dependant(world, codelet, object)?;
                let new = Registration { name: name.as_deref(), exercise, ..Registration::of(class) };
                self.create(world, object, new, is_persistent, now)?;
            }
            Deed::Attach { object, class } => self.attach(world, object, class, now)?,
            Deed::Delete { object } => world.delete(self.writer(world, object, PRIVILEGE_TO_DELETE), object, now)?,
            Deed::Acquire { object, ticket, stands_in } => {
                let terms = if stands_in { Terms::to_stand_in() } else { Terms::default() };
                let is_crowded = world.open_requests(self.member, object).nth(MOST_OPEN - 1).is_some();
                let asked = match (is_crowded, stands_in) {
                    (true, _) => Err(Refusal::World(WorldError::TooManyRequests(MOST_OPEN))),
                    (false, true) => self.add_dependant(world, codelet, object),
                    (false, false) => Ok(()),
                };
                match asked.and_then(|()| Ok(self.acquire(world, object, terms, now)?)) {
                    Ok(request) => drop(self.requests.insert(request, (codelet, ticket))),
                    Err(refusal) => {
                        let is_gone = matches!(refusal, Refusal::World(WorldError::UnknownObject(_)));
                        let outcome = if is_gone { Outcome::ObjectGone } else { Outcome::Refused };
                        self.running
                            .iter_mut()
                            .for_each(|it| it.orders.push(Order::Answer { codelet, ticket, outcome }));
                    }
                }
            }
            Deed::Send { class, values } => self.send(world, class, self.exercise(world, codelet), values, time)?,
            Deed::Listen(class) => {
                if let Some(running) = self.running.as_mut().filter(|it| !it.subscriptions.contains(&class)) {
                    world.subscribe(self.member, class, None)?;
                    running.subscriptions.push(class);
                }
            }
            Deed::Print(text) => self.print(world, codelet, text),
            Deed::Saved(state) => self.save(world, codelet, state, now)?,
            // One that was being stopped anyway is about to be replaced, and `Stopped` is still to come.
            Deed::Failed(reason) if self.phase(codelet) != Phase::Running => {
                self.announce_for(world, codelet, format!("failed as it stopped: {reason}"), true);
            }
            Deed::Failed(reason) => {
                self.fail(world, codelet, reason, now);
                self.note_end(codelet);
            }
            Deed::Stopped => self.note_end(codelet),
        }
        Ok(())
    }

    fn exercise(&self, world: &World, codelet: ObjectId) -> u8 {
        world.parent_of(codelet).or(world.object(codelet)).map_or(1, |object| object.exercise())
    }

    /// Registers an object that this federate owns. A persistent one is adopted when this node has gone.
    pub(super) fn create(
        &self,
        world: &mut World,
        id: ObjectId,
        new: Registration<'_>,
        is_persistent: bool,
        now: Time,
    ) -> Result<(), WorldError> {
        let new = Registration { succession: if is_persistent { Succession::Adopt } else { new.succession }, ..new };
        world.publishing(self.member, &[new.class], |world| world.register_as(self.member, id, new, now))?;
        if is_persistent { self.attach(world, id, class::PERSISTENT, now) } else { Ok(()) }
    }

    fn attach(&self, world: &mut World, id: ObjectId, class: ClassId, now: Time) -> Result<(), WorldError> {
        world.publishing(self.member, &[class], |world| world.attach(self.member, id, class, now))
    }

    fn add_dependant(&mut self, world: &World, codelet: ObjectId, object: ObjectId) -> Result<(), Refusal> {
        let (most, ours) = (self.settings.caps.objects, Owner::Federate(world.federate_id(self.member)));
        let Some(dependants) = self.placements.get_mut(&codelet).map(|it| &mut it.dependants) else { return Ok(()) };
        if dependants.len() >= most {
            dependants.retain(|&id| world.object(id).is_some_and(|it| it.owner(PRIVILEGE_TO_DELETE) == ours));
        }
        if dependants.len() >= most {
            return Err(Refusal::TooManyObjects(most));
        }
        dependants.push(object);
        Ok(())
    }

    /// The world does not tell a federate of its own interactions, and this one speaks for many codelets.
    fn send(
        &mut self,
        world: &mut World,
        class: ClassId,
        exercise: u8,
        values: OwnedValues,
        time: Time,
    ) -> Result<(), WorldError> {
        let borrowed: Vec<_> = values.iter().map(|(parameter, value)| (*parameter, &value[..])).collect();
        world.publishing(self.member, &[class], |world| {
            world.interact(self.member, class, exercise, &borrowed, None, time)
        })?;
        self.post(Message { class, exercise, values });
        Ok(())
    }

    fn save(&mut self, world: &mut World, codelet: ObjectId, state: String, now: Time) -> Result<(), WorldError> {
        let Some(placement) = self.placements.get_mut(&codelet) else { return Ok(()) };
        if placement.spec.runs_on != RunsOn::Owner {
            placement.own_state = Some(state);
            return Ok(());
        }
        if world.object(codelet).is_some_and(|object| placement.is_outdated(object)) {
            self.stop(codelet);
            return Ok(());
        }
        self.write(world, codelet, &vec![(STATE, typed::STATE.encode(&state.into()))], now, now)?;
        self.placements.entry(codelet).and_modify(|it| it.shared_state = world.object(codelet).map(state_hash));
        Ok(())
    }
}
