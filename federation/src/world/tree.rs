//! The hierarchy: who is whose parent, and the locales that subscribers choose in it.
//!
//! An object *declares* its parent in an attribute. Which declarations count follows from the values alone, so nodes
//! that agree on the values agree on the tree.

use std::cell::{Cell, OnceCell};
use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::journal::{Payload, What};
use super::member::Member;
use super::object::Object;
use super::{ObjectId, World, WorldError};
use crate::rights::{Right, Rules, User, seal_of};
use crate::rpr::{Encoding, Typed};
use crate::schema::{AttributeId, ClassId};
use crate::time::Time;
use crate::vocabulary::attribute::{PARENT, RULES};
use crate::vocabulary::{class, typed};

/// The most ancestors that an object has.
pub const DEEPEST_TREE: usize = 64;

#[derive(Debug, Default)]
pub(super) struct Tree {
    /// The slots of the objects that bear on it, and of some that did.
    indexed: fixedbitset::FixedBitSet,
    /// By child.
    links: HashMap<ObjectId, Link>,
    /// Those that declare each parent, which need not exist.
    declared: HashMap<ObjectId, BTreeSet<ObjectId>>,
    /// The parents that did not exist when last looked at.
    absent: HashSet<ObjectId>,
    /// The rules that protect something, by the object that has them.
    pub rules: HashMap<ObjectId, Sealed<Rules>>,
    /// Rises with each change to the links or the rules.
    edition: u64,
    /// The neighbours of the roots of locales, as subscribers were last told.
    neighbours: HashMap<ObjectId, Vec<ObjectId>>,
}

#[derive(Debug)]
struct Link {
    parent: Sealed<ObjectId>,
    /// Whether it counts, as of an edition of the tree.
    verdict: Cell<Option<(u64, bool)>>,
}

/// An attribute's value, with its seal.
#[derive(Debug)]
pub(super) struct Sealed<T> {
    pub value: T,
    seal: Vec<u8>,
    /// The seal is verified only if someone asks, and then once.
    signer: OnceCell<Option<User>>,
}

impl<T> Sealed<T> {
    fn new(value: T, object: &Object, attribute: AttributeId) -> Self {
        let seal = object.stored(seal_of(attribute)).map(|seal| seal.bytes.clone()).unwrap_or_default();
        Self { value, seal, signer: OnceCell::new() }
    }
}

impl<T: PartialEq> PartialEq for Sealed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value && self.seal == other.seal
    }
}

impl Tree {
    /// An id, and then its declared ancestors. In a cycle they repeat until the bound.
    pub fn lineage(&self, id: ObjectId) -> impl Iterator<Item = ObjectId> + Clone {
        std::iter::successors(Some(id), |id| self.links.get(id).map(|link| link.parent.value)).take(DEEPEST_TREE + 1)
    }

    /// An id and all that are declared below it, parents first, each with its depth.
    pub fn declared_subtree(&self, root: ObjectId) -> Vec<(ObjectId, usize)> {
        let (mut found, mut next) = (vec![(root, 0)], 0);
        while let Some(&(id, depth)) = found.get(next).filter(|(_, depth)| *depth < DEEPEST_TREE) {
            // Each has one parent, so a cycle can only close at the root.
            let children = self.declared.get(&id).into_iter().flatten().filter(|&&child| child != root);
            found.extend(children.map(|&child| (child, depth + 1)));
            next += 1;
        }
        found
    }

    /// Says whether anything changed.
    fn set_link(&mut self, child: ObjectId, parent: Option<Sealed<ObjectId>>) -> bool {
        if self.links.get(&child).map(|old| &old.parent) == parent.as_ref() {
            return false;
        }
        if let Some(old) = self.links.remove(&child).map(|old| old.parent.value)
            && let Some(siblings) = self.declared.get_mut(&old)
            && siblings.remove(&child)
            && siblings.is_empty()
        {
            self.declared.remove(&old);
            self.absent.remove(&old);
        }
        if let Some(parent) = parent {
            self.declared.entry(parent.value).or_default().insert(child);
            self.links.insert(child, Link { parent, verdict: Cell::new(None) });
        }
        self.edition += 1;
        true
    }

    /// Says whether anything changed.
    fn set_rules(&mut self, id: ObjectId, rules: Option<Sealed<Rules>>) -> bool {
        if self.rules.get(&id) == rules.as_ref() {
            return false;
        }
        match rules {
            Some(rules) => self.rules.insert(id, rules),
            None => self.rules.remove(&id),
        };
        self.edition += 1;
        true
    }
}

impl Object {
    /// An attribute's value, if it has one that decodes.
    pub fn get<T: Encoding>(&self, attribute: Typed<T>) -> Option<T> {
        attribute.decode(&self.value(attribute.id)?).ok()
    }
}

impl World {
    /// Whether the object's class, or one of its attribute sets, is `class` or below it.
    pub fn carries(&self, object: &Object, class: ClassId) -> bool {
        !self.is_plain && object.classes().any(|it| self.schema.is_a(it, class))
    }

    /// The object's parent, if that exists and its rules allow the child.
    ///
    /// Nodes can close a cycle between them before they hear of each other. Its lowest id then has no parent.
    pub fn parent_of(&self, child: ObjectId) -> Option<&Object> {
        let link = self.tree.links.get(&child)?;
        let counts = match link.verdict.get() {
            Some((edition, counts)) if edition == self.tree.edition => counts,
            _ => self.counts(child, link.parent.value),
        };
        link.verdict.set(Some((self.tree.edition, counts)));
        self.object(link.parent.value).filter(|_| counts)
    }

    /// Whether a declared link is part of the tree. This walks the whole lineage.
    fn counts(&self, child: ObjectId, parent: ObjectId) -> bool {
        let is_lowest_in_cycle = self.tree.lineage(parent).find(|&id| id <= child) == Some(child);
        let may = |user: Option<User>, right| user.is_some_and(|user| self.permits(user, parent, right));
        let has_allowed_rules =
            || self.tree.rules.get(&child).is_none_or(|it| may(self.signer_of(child, RULES, it), Right::Administer));
        !is_lowest_in_cycle
            && (!self.is_protected(parent) || (may(self.author_of(child), Right::Extend) && has_allowed_rules()))
    }

    /// The object's parent, its parent, and so on.
    pub fn ancestors_of(&self, id: ObjectId) -> impl Iterator<Item = &Object> {
        std::iter::successors(self.parent_of(id), |object| self.parent_of(object.id)).take(DEEPEST_TREE)
    }

    /// The objects whose [parent](Self::parent_of) this is, in order of id.
    pub fn children_of(&self, id: ObjectId) -> impl Iterator<Item = &Object> {
        let declared = self.tree.declared.get(&id).into_iter().flatten();
        declared.filter(|&&child| self.parent_of(child).is_some()).filter_map(|&child| self.object(child))
    }

    /// The object and all below it, parents before their children.
    pub fn subtree(&self, root: ObjectId) -> Vec<&Object> {
        let (mut found, mut next) = (Vec::from_iter(self.object(root)), 0);
        while let Some(object) = found.get(next) {
            found.extend(self.children_of(object.id).filter(|child| child.id != root));
            next += 1;
        }
        found
    }

    /// The user who gave the object its parent.
    pub(super) fn author_of(&self, child: ObjectId) -> Option<User> {
        self.signer_of(child, PARENT, &self.tree.links.get(&child)?.parent)
    }

    fn signer_of<T>(&self, id: ObjectId, attribute: AttributeId, sealed: &Sealed<T>) -> Option<User> {
        *sealed.signer.get_or_init(|| self.object(id)?.signer(attribute))
    }

    /// Narrows a federate's objects to a subtree and the subtrees of its root's `Neighbours`, or widens them again.
    pub fn set_locale(&mut self, member: Member, root: Option<ObjectId>) {
        self.change_interest(member, |interest| interest.locale = root);
    }

    /// Keeps the neighbours of just those roots that some federate has chosen.
    pub(super) fn list_locales(&mut self) {
        let roots = self.seats.iter().flatten().filter_map(|seat| seat.interest.locale);
        self.tree.neighbours = roots.map(|root| (root, self.neighbours_of(root))).collect();
    }

    /// Whether the object is in the locale of `root`, which need not be any federate's.
    pub fn is_in_locale(&self, root: ObjectId, id: ObjectId) -> bool {
        let decoded = OnceCell::new();
        let neighbours =
            || self.tree.neighbours.get(&root).unwrap_or_else(|| decoded.get_or_init(|| self.neighbours_of(root)));
        let mut lineage = std::iter::once(id).chain(self.ancestors_of(id).map(Object::id));
        lineage.any(|id| id == root || neighbours().contains(&id))
    }

    fn neighbours_of(&self, root: ObjectId) -> Vec<ObjectId> {
        self.object(root).and_then(|root| root.get(typed::NEIGHBOURS)).unwrap_or_default()
    }

    /// Refuses a parent that would close a cycle or make the tree too deep.
    pub(super) fn check_parent(&self, child: ObjectId, parent: ObjectId) -> Result<(), WorldError> {
        if self.tree.lineage(parent).any(|id| id == child) {
            return Err(WorldError::Cycle { child, parent });
        }
        let above = 1 + self.ancestors_of(parent).count();
        let below = self.tree.declared_subtree(child).last().map_or(0, |(_, depth)| *depth);
        if above + below > DEEPEST_TREE {
            return Err(WorldError::TooLarge { what: "a chain of parents", most: DEEPEST_TREE });
        }
        Ok(())
    }

    /// Keeps the tree true to an object that has changed or ended.
    #[inline]
    pub(super) fn follow_in_tree(&mut self, slot: usize, time: Time) {
        let object = self.store.at(slot);
        let is_parent = || !self.tree.declared.is_empty() && self.tree.declared.contains_key(&object.id);
        if object.details.as_ref().is_some_and(|details| details.bears_on_tree) || is_parent() {
            self.index(slot, time);
        }
    }

    /// Indexes the objects whose classes have only now become known.
    pub(super) fn index_all(&mut self) {
        for slot in std::mem::take(&mut self.tree.indexed).into_ones() {
            if self.object_at(slot).is_some() {
                self.follow_in_tree(slot, self.now);
            }
        }
    }

    #[cold]
    fn index(&mut self, slot: usize, time: Time) {
        self.tree.indexed.grow_and_insert(slot);
        let object = self.store.at(slot);
        let (id, has) = (object.id, |class| !object.removed && self.carries(object, class));
        let parent = object.get(typed::PARENT).flatten().filter(|_| has(class::NODE));
        let rules = object.get(typed::RULES).filter(|rules| !rules.administer.is_empty() && has(class::RIGHTS));
        let is_relinked = self.tree.set_link(id, parent.map(|parent| Sealed::new(parent, object, PARENT)));
        let has_new_rules = self.tree.set_rules(id, rules.map(|rules| Sealed::new(rules, object, RULES)));
        self.tree.absent.extend(parent.filter(|&parent| self.store.by_id(parent).is_none()));
        let has_come_or_gone = match object.removed {
            true => self.tree.declared.contains_key(&id) && self.tree.absent.insert(id),
            false => self.tree.absent.remove(&id),
        };
        if self.tree.neighbours.get(&id).is_some_and(|told| *told != self.neighbours_of(id)) {
            self.tree.neighbours.insert(id, self.neighbours_of(id));
            self.review_all();
        }
        if is_relinked || has_come_or_gone || has_new_rules {
            self.reshaped(id, time);
        }
        self.carry_below(slot);
    }

    /// Follows a change in which objects are below `root`, or in the rules that they are under.
    fn reshaped(&mut self, root: ObjectId, time: Time) {
        let is_watched = !self.tree.neighbours.is_empty();
        if !is_watched && !self.is_protected(root) {
            return;
        }
        for (id, _) in self.tree.declared_subtree(root) {
            let Some(slot) = self.object(id).map(Object::slot) else { continue };
            if is_watched {
                self.journal.note(Member::DERIVER, time, What::Description { slot }, Payload::EMPTY);
            }
            self.sign_anew(slot, time);
        }
    }
}
