//! One WebSocket client as a federate of the world.

use std::task::Waker;

use serde_json::Value;
use simfed_federation::rights::UserKey;
use simfed_federation::rpr::attribute::PRIVILEGE_TO_DELETE;
use simfed_federation::schema::ClassId;
use simfed_federation::time::Time;
use simfed_federation::vocabulary::class::PERSISTENT;
use simfed_federation::world::{
    Content, FederateId, Interaction, Notice, Object, ObjectId, OwnershipNotice, Removal, Touch, Update, World,
};

use super::actor::{Actor, Errand, borrowed};
use super::command::Action;
use super::feed::{Event, Feed, Form, Item, ReliableUpdate, Reply, Subscription};
use super::{Batch, Fault, JsonCounts, Order, Refusal};

#[derive(Debug)]
pub(super) struct Client {
    /// A request waits with its command's `ref`.
    actor: Actor<Option<Value>>,
    exercise: u8,
    classes: Vec<ClassId>,
    feed: Feed,
}

/// How far a command has got.
enum Progress {
    Done(Option<ObjectId>),
    Asked(Errand),
}

impl Client {
    pub fn join(world: &mut World, name: &str, key: Option<UserKey>, exercise: Option<u8>, bell: Waker) -> Self {
        let actor = Actor::join(world, name, key);
        world.review_in_slices(actor.member);
        world.set_exercise(actor.member, exercise);
        Self { actor, exercise: exercise.unwrap_or(1), classes: Vec::new(), feed: Feed::new(bell) }
    }

    pub fn id(&self) -> FederateId {
        self.actor.id
    }

    pub fn resign(self, world: &mut World, now: Time) {
        world.resign(self.actor.member, now);
    }

    pub fn collect(&mut self, world: &World, now: Time, counts: &mut JsonCounts) -> Batch {
        let (actor, subscribes) = (&self.actor, !self.classes.is_empty());
        // The world keeps a federate's own objects out of its scope.
        let is_shown = |object: &Object| {
            subscribes && (world.is_in_scope(actor.member, object) || object.is_held_by(actor.id, PRIVILEGE_TO_DELETE))
        };
        self.feed.is_held_back &= subscribes && world.unreviewed(actor.member).is_some();
        self.feed.collect(world, is_shown, now, counts)
    }

    pub fn obey(&mut self, world: &mut World, order: Order, now: Time, counts: &mut JsonCounts) {
        counts.commands += 1;
        let Order { reference, action } = order;
        let ends_durably = matches!(action, Ok(Action::Delete(id)) if is_persistent(world, id));
        let result = match action.and_then(|action| self.act(world, action, now, counts)) {
            Ok(Progress::Asked(errand)) => {
                self.actor.pursue(world, Ok(errand), reference, now);
                return self.reply_to_errands(world, counts);
            }
            Ok(Progress::Done(object)) => Ok(object),
            Err(refusal) => Err(refusal),
        };
        self.reply(world, Reply { reference, is_request: false, is_durable: ends_durably, result }, counts);
    }

    fn act(
        &mut self,
        world: &mut World,
        action: Action,
        now: Time,
        counts: &mut JsonCounts,
    ) -> Result<Progress, Refusal> {
        let (actor, member) = (&self.actor, self.actor.member);
        let object = match action {
            Action::Subscribe(subscription) => self.subscribe(world, subscription, now, counts).map(|()| None)?,
            Action::Declare(classes) => self.actor.declare(world, classes).map(|()| None)?,
            Action::Publish(creation) => Some(actor.create(world, creation, self.exercise, now)?),
            Action::Update { edit, reliable } => {
                actor.apply(world, &edit, reliable, now).map(|()| Some(edit.object))?
            }
            Action::Delete(object) => {
                world.delete(member, object, now)?;
                self.feed.push(counts, || Item::Gone(object, Some(Removal::Deleted)));
                Some(object)
            }
            Action::Interact(class, parameters) => {
                let send =
                    |it: &mut World| it.interact(member, class, self.exercise, &borrowed(&parameters), None, now);
                world.publishing(actor.member, &[class], send).map(|()| None)?
            }
            Action::Divest { object, terms, unconditional: true } => {
                world.abandon(member, object, terms.attributes.as_deref(), &[], now).map(|()| Some(object))?
            }
            Action::Answer { object, request, accept } => {
                let waiting = world.waiting_requests(object).find(|it| it.request.to_string() == request).cloned();
                let ended = || Refusal::new(Fault::NotFound, format!("no request {request:?} waits for an answer"));
                match (waiting.ok_or_else(ended)?, accept) {
                    (waiting, true) => actor.grant(world, &waiting, now)?,
                    (waiting, false) => world.refuse(member, object, Some(waiting.request), None, now)?,
                }
                Some(object)
            }
            Action::Divest { object, terms, .. } => return actor.offer(world, object, terms, now).map(Progress::Asked),
            Action::Acquire(object, terms) => return actor.acquire(world, object, terms, now).map(Progress::Asked),
            Action::Change { edit, acquire, timeout } => {
                return actor.change(world, edit, acquire, timeout, now).map(Progress::Asked);
            }
        };
        Ok(Progress::Done(object))
    }

    fn subscribe(
        &mut self,
        world: &mut World,
        Subscription { classes, filter, period, form }: Subscription,
        now: Time,
        counts: &mut JsonCounts,
    ) -> Result<(), Refusal> {
        let member = self.actor.member;
        self.deliver(world, now, counts);
        classes.iter().try_for_each(|&class| world.subscribe(member, class, None))?;
        self.classes.iter().filter(|it| !classes.contains(it)).for_each(|&class| world.unsubscribe(member, class));
        world.set_filter(member, filter);
        (self.classes, self.feed.period, self.feed.form) = (classes, period, form);
        // This only settles the scope, or in a large world begins to. The snapshot says what is in it.
        world.read(member, |_, _| {});
        self.feed.is_held_back = true;
        self.feed.start_snapshot(world, counts);
        Ok(())
    }

    fn reply(&mut self, world: &World, mut reply: Reply, counts: &mut JsonCounts) {
        reply.is_durable |= matches!(reply.result, Ok(Some(id)) if is_persistent(world, id));
        counts.refusals += u64::from(reply.result.is_err());
        if reply.reference.is_some() || reply.result.is_err() {
            self.feed.push_vital(counts, Item::Reply(reply.into()));
        }
    }

    fn reply_to_errands(&mut self, world: &World, counts: &mut JsonCounts) {
        for (reference, result) in std::mem::take(&mut self.actor.ended) {
            self.reply(
                world,
                Reply { reference, is_request: true, is_durable: false, result: result.map(Some) },
                counts,
            );
        }
    }

    #[inline]
    pub fn deliver(&mut self, world: &mut World, now: Time, counts: &mut JsonCounts) {
        if self.classes.is_empty() && !world.has_ownership_notices() {
            return;
        }
        let (feed, me, mut answers, mut lost) = (&mut self.feed, self.actor.id, Vec::new(), Vec::new());
        // No notice tells a federate of its own changes, or of a known object's new owners and sets.
        for (object, touch) in world.touched(self.actor.member).filter(|_| !self.classes.is_empty()) {
            if matches!(touch, Touch::Description | Touch::OwnUpdate) {
                feed.mark(object.slot());
            }
        }
        let mut newest = None;
        feed.is_held_back &= world.unreviewed(self.actor.member).is_some();
        world.read(self.actor.member, |world, notice| match notice {
            // Its first values came with its arrival.
            Notice::Updated(object, _) if object.version() == 1 && newest == Some(object.id()) => {}
            Notice::Updated(object, update) => {
                feed.mark(object.slot());
                take_reliable(feed, object, update, counts);
            }
            Notice::Discovered(object, _) if feed.is_held_back => feed.mark(object.slot()),
            Notice::LeftScope(..) if feed.is_held_back => {}
            Notice::Discovered(object, _) => {
                newest = Some(object.id());
                feed.push_arrival(counts, object);
            }
            Notice::LeftScope(object, _) if object.is_held_by(me, PRIVILEGE_TO_DELETE) => feed.mark(object.slot()),
            Notice::LeftScope(object, _) => feed.push(counts, || Item::Gone(object.id(), None)),
            Notice::Removed(object, cause, _) => feed.push(counts, || Item::Gone(object.id(), Some(cause))),
            Notice::Interaction(interaction) => {
                let form = feed.form;
                feed.push(counts, || Item::Interaction(event(world, interaction, form).into()));
            }
            Notice::Ownership(OwnershipNotice::Answered { request, outcome, .. }) => answers.push((*request, *outcome)),
            Notice::Ownership(OwnershipNotice::Denied { .. }) | Notice::Withheld(..) => {}
            Notice::Ownership(
                notice @ (OwnershipNotice::Acquired { object, .. } | OwnershipNotice::Lost { object, .. }),
            ) => {
                lost.extend(matches!(notice, OwnershipNotice::Lost { .. }).then_some(*object));
                feed.push_vital(counts, ownership(world, *object, notice));
            }
            Notice::Ownership(
                notice @ (OwnershipNotice::ReleaseRequested(request)
                | OwnershipNotice::ChangeRequested(request)
                | OwnershipNotice::Offered(request)),
            ) => feed.push_vital(counts, ownership(world, request.object, notice)),
        });
        for id in lost {
            let is_kept =
                |it: &Object| world.is_in_scope(self.actor.member, it) || it.is_held_by(me, PRIVILEGE_TO_DELETE);
            if !world.object(id).is_some_and(is_kept) {
                feed.push(counts, || Item::Gone(id, world.object(id).is_none().then_some(Removal::Deleted)));
            }
        }
        for (request, outcome) in answers {
            self.actor.hear_answer(world, request, outcome, now);
            self.reply_to_errands(world, counts);
        }
    }
}

fn is_persistent(world: &World, id: ObjectId) -> bool {
    world.object(id).is_some_and(|object| object.classes().any(|class| class == PERSISTENT))
}

#[inline]
fn take_reliable(feed: &mut Feed, object: &Object, update: Update<'_>, counts: &mut JsonCounts) {
    if let (true, Content::Values(values)) = (update.is_event && feed.form != Form::Brief, update.content) {
        let values = || values.iter().map(|(attribute, value)| (attribute, value.to_vec())).collect();
        let classes = || object.classes().collect();
        let whole = || ReliableUpdate { object: object.id(), classes: classes(), time: update.time, values: values() };
        feed.push(counts, || Item::Reliable(whole().into()));
    }
}

fn ownership(world: &World, object: ObjectId, notice: &OwnershipNotice) -> Item {
    Item::Ownership(notice.clone().into(), world.object(object).into_iter().flat_map(Object::classes).collect())
}

fn event(world: &World, interaction: Interaction<'_>, form: Form) -> Event {
    let Interaction { class, exercise, from, time, .. } = interaction;
    let pdu = world.as_pdus(interaction, &mut Vec::new()).map(|pdus| pdus.bytes.to_vec());
    let parameters = (form != Form::Pdu || pdu.is_none()).then(|| world.parameters(interaction));
    Event { class, exercise, from, time, pdu, parameters }
}
