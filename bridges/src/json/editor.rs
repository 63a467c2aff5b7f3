//! The member that owns what the HTTP API makes.

use std::fmt;
use std::time::Duration;

use simfed_federation::rights::UserKey;
use simfed_federation::time::Time;
use simfed_federation::world::{Member, Negotiation, Notice, ObjectId, OwnershipNotice, World};

use super::actor::{Actor, Errand};
use super::{Context, Creation, Edit, Refusal};

/// How long an owner has to answer.
const PATIENCE: Duration = Duration::from_secs(5);

/// One edit through the API.
#[derive(Clone, Debug)]
pub enum Write {
    Create(Creation),
    /// With `acquire`, what others own is taken over. Otherwise they are asked to make the change.
    Change {
        edit: Edit,
        acquire: bool,
    },
    /// Of the object with this id or name.
    Delete(String),
}

struct Waiter(Box<dyn FnOnce(Result<ObjectId, Refusal>) + Send>);

impl fmt::Debug for Waiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Waiter")
    }
}

/// The federate `api`. It simulates nothing, so it grants whatever it is asked for.
#[derive(Debug)]
pub struct Editor {
    actor: Actor<Waiter>,
}

impl Editor {
    pub(super) fn new(world: &mut World, key: Option<UserKey>) -> Self {
        Self { actor: Actor::join(world, "api", key) }
    }

    pub fn member(&self) -> Member {
        self.actor.member
    }

    /// Starts an edit. `done` is called once, when it has been made or has failed, which may take an owner's answer.
    pub fn write(
        &mut self,
        world: &mut World,
        write: Write,
        now: Time,
        done: impl FnOnce(Result<ObjectId, Refusal>) + Send + 'static,
    ) {
        let actor = &mut self.actor;
        let errand = match write {
            Write::Create(creation) => actor.create(world, creation, 1, now).map(Errand::done),
            Write::Change { edit, acquire } => actor.change(world, edit, acquire, PATIENCE, now),
            Write::Delete(name) => {
                Context::find(world, &name).map(|it| it.id()).and_then(|id| actor.delete(world, id, PATIENCE, now))
            }
        };
        actor.pursue(world, errand, Waiter(Box::new(done)), now);
        tell_waiters(actor);
    }

    #[inline]
    pub(super) fn deliver(&mut self, world: &mut World, now: Time) {
        if !world.has_ownership_notices() {
            return;
        }
        let (actor, mut notices) = (&mut self.actor, Vec::new());
        world.read(actor.member, |_, notice| {
            if let Notice::Ownership(notice) = notice {
                notices.push(notice.clone());
            }
        });
        for notice in notices {
            match notice {
                OwnershipNotice::Answered { request, outcome, .. } => actor.hear_answer(world, request, outcome, now),
                OwnershipNotice::ReleaseRequested(request) | OwnershipNotice::ChangeRequested(request) => {
                    grant(actor, world, &request, now);
                }
                _ => {}
            }
        }
        tell_waiters(actor);
    }
}

fn grant(actor: &Actor<Waiter>, world: &mut World, request: &Negotiation, now: Time) {
    if actor.grant(world, request, now).is_err() {
        // This fails only if the attributes have gone meanwhile, and then their new owner answers.
        let _ = world.refuse(actor.member, request.object, Some(request.request), None, now);
    }
}

fn tell_waiters(actor: &mut Actor<Waiter>) {
    actor.ended.drain(..).for_each(|(Waiter(tell), result)| tell(result));
}
