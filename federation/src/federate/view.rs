//! The program's own copy of the objects that it knows, which changes only when it ticks.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::mailbox::Entry;
use super::node::Node;
use crate::rpr;
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::schema::{AttributeId, Schema};
use crate::time::Time;
use crate::vocabulary::attribute::TRANSFORM;
use crate::world::{FederateId, Object, ObjectId, Removal};

#[derive(Clone, Debug, Default)]
pub(super) struct View {
    pub me: FederateId,
    pub time: Time,
    pub schema: Schema,
    /// By the world's slots. A frame that is kept shares them with later ones until they change.
    pub objects: Vec<Option<Arc<Object>>>,
    pub slots: HashMap<ObjectId, usize>,
    pub entries: Vec<Entry>,
    /// The attributes of every [`Entry::Changed`].
    pub attributes: Vec<AttributeId>,
    /// Where in `entries` the objects are that have gone in this frame.
    gone: HashMap<ObjectId, usize>,
    /// The objects that the program has been told of, and not yet that they have gone.
    told: HashSet<ObjectId>,
}

/// What copying the marked objects found.
#[derive(Default)]
struct Turnover {
    arrived: Vec<ObjectId>,
    left: Vec<Arc<Object>>,
}

impl View {
    #[inline]
    pub fn object(&self, id: ObjectId) -> Option<&Object> {
        self.objects[*self.slots.get(&id)?].as_deref()
    }

    /// An object that is here, or that has gone in this frame.
    pub fn recent_object(&self, id: ObjectId) -> Option<&Object> {
        self.object(id).or_else(|| match &self.entries[*self.gone.get(&id)?] {
            Entry::Gone(object, _) => Some(object),
            _ => None,
        })
    }

    /// Becomes the next frame: first the events, then whatever else it takes to get from the last frame to this one.
    pub fn refresh(&mut self, node: &mut Node, now: Time) {
        (self.me, self.time) = (node.id, now);
        self.schema.clone_from(node.world.schema());
        self.entries.clear();
        self.attributes.clear();
        let has_gap = node.mailbox.empty_into(&mut self.entries);
        let events = self.entries.len();
        let mut turnover = self.copy_marked(node);
        if has_gap {
            turnover.arrived = self.objects.iter().flatten().map(|object| object.id()).collect();
        }
        if events > 0 {
            self.sift_events(node);
        }
        for object in turnover.left {
            if !self.slots.contains_key(&object.id()) && self.told.remove(&object.id()) {
                let cause = node.world.object(object.id()).is_none().then_some(Removal::Deleted);
                self.entries.push(Entry::Gone(Box::new(Arc::unwrap_or_clone(object)), cause));
            }
        }
        self.entries.extend(turnover.arrived.into_iter().filter(|&id| self.told.insert(id)).map(Entry::Discovered));
        self.gone.clear();
        self.gone.extend(self.entries.iter().enumerate().filter_map(|(index, entry)| match entry {
            Entry::Gone(object, _) => Some((object.id(), index)),
            _ => None,
        }));
    }

    fn copy_marked(&mut self, node: &mut Node) -> Turnover {
        let Node { world, member, mailbox, .. } = node;
        let (mut turnover, mut unwatched) = (Turnover::default(), Vec::new());
        self.objects.resize(world.slots().max(self.objects.len()), None);
        for slot in mailbox.marked.ones() {
            let is_in_scope = |object| world.is_in_scope(*member, object);
            let current =
                world.object_at(slot).filter(|object| is_in_scope(object) || object.is_partly_owned_by(self.me));
            // Out of scope, no notice comes when another's object changes or ends, or when a parent carries our own.
            let changes_by_itself =
                |it: &Object| !it.is_held_by(self.me, PRIVILEGE_TO_DELETE) || it.value(TRANSFORM).is_some();
            if current.is_some_and(|it| !is_in_scope(it) && changes_by_itself(it)) {
                unwatched.push(slot);
            }
            match (&mut self.objects[slot], current) {
                (Some(old), Some(new)) if old.id() == new.id() => {
                    let start = self.attributes.len();
                    let is_wanted = |id| !new.is_held_by(self.me, id) && world.subscribes_to(*member, new, id);
                    differences(old, new, |id| self.attributes.extend(is_wanted(id).then_some(id)));
                    if self.attributes.len() > start {
                        self.entries.push(Entry::Changed { slot, attributes: start..self.attributes.len() });
                    }
                    Arc::make_mut(old).copy_from(new);
                }
                (place, new) => {
                    if let Some(old) = std::mem::replace(place, new.cloned().map(Arc::new)) {
                        if self.slots.get(&old.id()) == Some(&slot) {
                            self.slots.remove(&old.id());
                        }
                        turnover.left.push(old);
                    }
                    self.slots.extend(new.map(|new| (new.id(), slot)));
                    turnover.arrived.extend(new.map(Object::id));
                }
            }
        }
        mailbox.marked.clear();
        mailbox.marked.extend(unwatched);
        turnover
    }

    /// Drops what the program must not hear: of an object that it does not know, or the same thing twice.
    fn sift_events(&mut self, node: &Node) {
        let Self { objects, slots, entries, attributes, told, .. } = self;
        let mut last_seen: HashMap<ObjectId, &Object> = HashMap::default();
        let gone = entries.iter().filter_map(|entry| if let Entry::Gone(it, _) = entry { Some(it) } else { None });
        last_seen.extend(gone.map(|object| (object.id(), &**object)));
        let mut wanted_of = HashMap::default();
        for entry in entries.iter() {
            if let Entry::Discovered(id) | Entry::Reliable { object: id, .. } = entry
                && let Some(object) =
                    slots.get(id).and_then(|&slot| objects[slot].as_deref()).or(last_seen.get(id).copied())
            {
                let given = if let Entry::Reliable { values, .. } = entry { &values[..] } else { &[] };
                let wanted: &mut HashMap<AttributeId, bool> = wanted_of.entry(*id).or_default();
                for (attribute, value) in given.iter().filter(|it| node.world.subscribes_to(node.member, object, it.0))
                {
                    wanted.insert(*attribute, object.value(*attribute).is_some_and(|newest| newest == &value[..]));
                }
            }
        }
        // `wanted_of` now has every object that can be shown, and says whether its events end in its newest values.
        entries.retain_mut(|entry| match entry {
            Entry::Discovered(id) => wanted_of.contains_key(id) && told.insert(*id),
            Entry::Gone(object, _) => told.remove(&object.id()),
            Entry::Reliable { object, values, .. } => wanted_of.get(object).is_some_and(|wanted| {
                values.retain(|(attribute, _)| wanted.contains_key(attribute));
                !values.is_empty() && told.contains(object)
            }),
            Entry::Changed { slot, attributes: range } => {
                let Some(id) = objects[*slot].as_ref().map(|it| it.id()).filter(|id| told.contains(id)) else {
                    return false;
                };
                if let Some(wanted) = wanted_of.get(&id) {
                    let is_told = |attribute: &AttributeId| wanted.get(attribute) == Some(&true);
                    attributes[range.clone()].sort_by_key(is_told);
                    range.end -= attributes[range.clone()].iter().filter(|it| is_told(it)).count();
                }
                range.start < range.end
            }
            _ => true,
        });
    }
}

/// Calls `found` once for each attribute that has another value in `new`.
#[inline]
pub fn differences(old: &Object, new: &Object, mut found: impl FnMut(AttributeId)) {
    // What a DIS simulator says is in its PDU alone.
    let is_from_dis = old.is_simulated() || new.is_simulated();
    match (old.entity_state(), new.entity_state().filter(|_| is_from_dis)) {
        (Some(old), Some(new)) => rpr::changed_attributes(old, new).for_each(&mut found),
        (None, Some(new)) => rpr::carried_attributes(new).for_each(&mut found),
        (_, None) => {}
    }
    let mut earlier = old.given_values().peekable();
    for (attribute, value) in new.given_values().filter(|(id, _)| !(is_from_dis && rpr::is_carried(*id))) {
        // Both lists are sorted.
        while earlier.next_if(|(id, _)| id.0 < attribute.0).is_some() {}
        if earlier.peek() != Some(&(attribute, value)) {
            found(attribute);
        }
    }
}
