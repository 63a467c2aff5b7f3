//! A member that changes the world for a client, and sees its requests through.

use std::time::Duration;

use foldhash::HashMap;
use simfed_federation::rights::{UserKey, is_always_signed};
use simfed_federation::rpr;
use simfed_federation::rpr::attribute::PRIVILEGE_TO_DELETE;
use simfed_federation::schema::{AttributeId, ClassId};
use simfed_federation::time::Time;
use simfed_federation::vocabulary::typed::{PARENT, RULES};
use simfed_federation::world::{
    FederateId, Member, Negotiation, Object, ObjectId, Outcome, OwnedValues, Registration, RequestId, Terms, World,
    WorldError,
};

use super::{Creation, Edit, Fault, Refusal};

/// A request to owners, and what is to be done once it is granted.
#[derive(Debug)]
pub(super) struct Errand {
    object: ObjectId,
    open: Option<RequestId>,
    then: Option<Sequel>,
}

#[derive(Debug)]
enum Sequel {
    /// Acquire on these terms, and then apply the edit.
    Acquire(Box<Terms>, Edit),
    Apply(Edit),
    Delete,
}

/// `T` stands for whoever waits for an errand.
#[derive(Debug)]
pub(super) struct Actor<T> {
    pub member: Member,
    pub id: FederateId,
    /// The classes that it publishes for good. It publishes others only for one call, or it would adopt their orphans.
    declared: Vec<ClassId>,
    errands: HashMap<RequestId, (Errand, T)>,
    /// The errands that have ended, for the caller to take.
    pub ended: Vec<(T, Result<ObjectId, Refusal>)>,
}

impl<T> Actor<T> {
    pub fn join(world: &mut World, name: &str, key: Option<UserKey>) -> Self {
        let member = world.join(name);
        world.act_as(member, key);
        let (declared, errands, ended) = Default::default();
        Self { member, id: world.federate_id(member), declared, errands, ended }
    }

    pub fn declare(&mut self, world: &mut World, classes: Vec<ClassId>) -> Result<(), Refusal> {
        self.declared.iter().for_each(|&class| world.unpublish(self.member, class));
        self.declared = classes;
        Ok(self.declared.iter().try_for_each(|&class| world.publish(self.member, class, None))?)
    }

    pub fn create(&self, world: &mut World, new: Creation, exercise: u8, now: Time) -> Result<ObjectId, Refusal> {
        let Creation { class, name, succession, edit, .. } = new;
        let exercise = new.exercise.unwrap_or(exercise);
        let registration = Registration { name: name.as_deref(), exercise, succession, ..Registration::of(class) };
        let object = world.publishing(self.member, &[class], |world| world.register(self.member, registration, now))?;
        if let Err(refusal) = self.apply(world, &Edit { object, ..edit }, true, now) {
            world.delete(self.member, object, now)?;
            return Err(refusal);
        }
        Ok(object)
    }

    /// Attaches sets, and gives values to attributes that it owns.
    pub fn apply(&self, world: &mut World, edit: &Edit, is_reliable: bool, now: Time) -> Result<(), Refusal> {
        let Edit { object, sets, values } = edit;
        for &set in sets {
            world.publishing(self.member, &[set], |world| world.attach(self.member, *object, set, now))?;
        }
        let update = if is_reliable { World::update_reliably } else { World::update };
        if !values.is_empty() {
            update(world, self.member, *object, &borrowed(values), now, now)?;
        }
        Ok(())
    }

    /// Changes an object, whoever owns it. What is free is acquired; for the rest the owners are asked to make the
    /// change, or with `takes_over` to let go. What the actor can do by itself waits until they have agreed.
    pub fn change(
        &self,
        world: &mut World,
        mut edit: Edit,
        takes_over: bool,
        timeout: Duration,
        now: Time,
    ) -> Result<Errand, Refusal> {
        let (id, mut wanted, mut asked) = (edit.object, Vec::new(), Vec::new());
        let object = existing(world, id)?;
        let is_anothers = |(id, _): &mut (AttributeId, Vec<u8>)| {
            world.attribute(object, *id).is_ok() && !object.is_held_by(self.id, *id)
        };
        for (attribute, value) in edit.values.extract_if(.., is_anothers) {
            let owner = object.owner(attribute);
            let is_free = owner.is_nobody() || (owner.is_simulator() && !rpr::is_carried(attribute));
            // Whoever chooses code, a parent or rules must sign for them, so no owner sets those on request.
            if takes_over || is_free || is_always_signed(attribute) {
                wanted.push((attribute, value));
            } else if owner.is_simulator() {
                let name = &world.attribute(object, attribute)?.name;
                let cause = format!("{name} is owned by {owner}, and DIS has no request for a change; give `acquire`");
                return Err(Refusal::new(Fault::Conflict, cause));
            } else {
                asked.push((attribute, value));
            }
        }
        let protects = |(attribute, value): &(AttributeId, Vec<u8>)| {
            let parent = (*attribute == PARENT.id).then(|| PARENT.decode(value).ok()).flatten().flatten();
            *attribute == RULES.id || parent.is_some_and(|parent| world.is_protected(parent))
        };
        // Only its owner may bring an object under rules.
        let needs_right = !world.is_protected(id)
            && !object.is_simulated()
            && !object.is_held_by(self.id, PRIVILEGE_TO_DELETE)
            && (takes_over || object.owner(PRIVILEGE_TO_DELETE).is_nobody())
            && wanted.iter().chain(&edit.values).any(protects);
        let acquired: Vec<_> = wanted.iter().map(|it| it.0).chain(needs_right.then_some(PRIVILEGE_TO_DELETE)).collect();
        // These are set after the grant, so that a refusal keeps its reason.
        edit.values.extend(wanted.extract_if(.., |it| is_always_signed(it.0)));
        let terms = |values| Terms { attributes: Some(Vec::new()), values, timeout, ..Terms::default() };
        let open = (!asked.is_empty()).then(|| world.request_change(self.member, id, terms(asked), now)).transpose()?;
        let then = match acquired.is_empty() {
            true => Sequel::Apply(edit),
            false => Sequel::Acquire(Terms { attributes: Some(acquired), ..terms(wanted) }.into(), edit),
        };
        Ok(Errand { object: id, open, then: Some(then) })
    }

    pub fn acquire(&self, world: &mut World, object: ObjectId, terms: Terms, now: Time) -> Result<Errand, Refusal> {
        let known = existing(world, object)?.classes().filter(|&class| world.schema().class(class).is_some());
        let classes: Vec<_> = known.collect();
        let request =
            world.publishing(self.member, &classes, |world| world.acquire(self.member, object, terms, now))?;
        Ok(Errand { object, open: Some(request), then: None })
    }

    pub fn offer(&self, world: &mut World, object: ObjectId, terms: Terms, now: Time) -> Result<Errand, Refusal> {
        Ok(Errand { object, open: Some(world.offer(self.member, object, terms, now)?), then: None })
    }

    /// Deletes an object, having acquired the right to if need be.
    pub fn delete(&self, world: &mut World, object: ObjectId, timeout: Duration, now: Time) -> Result<Errand, Refusal> {
        let terms = Terms { attributes: Some(vec![PRIVILEGE_TO_DELETE]), timeout, ..Terms::default() };
        let open = match existing(world, object)?.is_held_by(self.id, PRIVILEGE_TO_DELETE) {
            true => None,
            false => self.acquire(world, object, terms, now)?.open,
        };
        Ok(Errand { object, open, then: Some(Sequel::Delete) })
    }

    /// Releases the attributes that another federate asks for, or makes the change.
    pub fn grant(&self, world: &mut World, request: &Negotiation, now: Time) -> Result<(), WorldError> {
        if !request.is_acquisition() {
            return world.accept_change(self.member, request.object, request.request, now);
        }
        let object = existing(world, request.object)?;
        let held: Vec<_> = request.attributes.iter().copied().filter(|&it| object.is_held_by(self.id, it)).collect();
        world.release(self.member, request.object, Some(&held), now).map(drop)
    }

    /// Takes an errand as far as it goes without an answer.
    pub fn pursue(&mut self, world: &mut World, errand: Result<Errand, Refusal>, waiter: T, now: Time) {
        let next = match errand {
            Err(refusal) => return self.ended.push((waiter, Err(refusal))),
            Ok(errand @ Errand { open: Some(request), .. }) => {
                return drop(self.errands.insert(request, (errand, waiter)));
            }
            Ok(Errand { object, then: None, .. }) => return self.ended.push((waiter, Ok(object))),
            Ok(Errand { object, then: Some(sequel), .. }) => match sequel {
                Sequel::Acquire(terms, edit) => {
                    self.acquire(world, object, *terms, now).map(|it| Errand { then: Some(Sequel::Apply(edit)), ..it })
                }
                Sequel::Apply(edit) => self.apply(world, &edit, true, now).map(|()| Errand::done(object)),
                Sequel::Delete => {
                    world.delete(self.member, object, now).map(|()| Errand::done(object)).map_err(Into::into)
                }
            },
        };
        self.pursue(world, next, waiter, now);
    }

    pub fn hear_answer(&mut self, world: &mut World, request: RequestId, outcome: Outcome, now: Time) {
        if let Some((errand, waiter)) = self.errands.remove(&request) {
            let errand = (outcome == Outcome::Granted).then_some(Errand { open: None, ..errand });
            self.pursue(world, errand.ok_or_else(|| Refusal::denied(outcome)), waiter, now);
        }
    }
}

impl Errand {
    /// One that has nothing left to do.
    pub fn done(object: ObjectId) -> Self {
        Self { object, open: None, then: None }
    }
}

fn existing(world: &World, id: ObjectId) -> Result<&Object, WorldError> {
    world.object(id).ok_or(WorldError::UnknownObject(id))
}

pub(super) fn borrowed(values: &OwnedValues) -> Vec<(AttributeId, &[u8])> {
    values.iter().map(|(attribute, value)| (*attribute, &value[..])).collect()
}
