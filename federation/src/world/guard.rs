//! Rights: who may do what, and the signing of what this node's federates do.
//!
//! An object is *protected* if it, or an ancestor that it declares, has rules. A user needs a right under all of them.

mod admission;

use super::changes::borrowed;
use super::journal::{Payload, Rank, What};
use super::member::Member;
use super::object::Object;
use super::{Negotiation, ObjectId, OwnedValues, Owner, World, WorldError};
use crate::rights::{Right, Seal, Subject, User, UserKey, WARRANTS, Warrant, is_always_signed, seal_of};
use crate::rpr::attribute::PRIVILEGE_TO_DELETE;
use crate::schema::AttributeId;
use crate::time::Time;
use crate::vocabulary::attribute::{PARENT, RULES};
use crate::vocabulary::{class, typed};

/// The seal for an attribute's next value, as a value. Its serial is the time if it can be, so that of two sides of a
/// partition the later edit has the higher.
pub(super) fn seal(
    key: &UserKey,
    object: &Object,
    attribute: AttributeId,
    value: &[u8],
    now: Time,
) -> (AttributeId, Vec<u8>) {
    let serial =
        object.seal(attribute).map_or(0, |old| old.serial.saturating_add(1)).max(now.as_nanos().unsigned_abs());
    (seal_of(attribute), Seal::new(key, object.id, attribute, value, serial).to_bytes())
}

fn forbidden(cause: impl Into<String>) -> WorldError {
    WorldError::Forbidden(cause.into())
}

impl Object {
    fn seal(&self, attribute: AttributeId) -> Option<Seal> {
        Seal::read(&self.stored(seal_of(attribute))?.bytes)
    }

    /// The user whose signature is on an attribute's value. Each call verifies it.
    pub fn signer(&self, attribute: AttributeId) -> Option<User> {
        let (seal, value) = (self.seal(attribute)?, self.stored(attribute)?);
        seal.fits(self.id, attribute, &value.bytes).then_some(seal.user)
    }

    fn warrants(&self) -> impl Iterator<Item = Warrant> + Clone {
        Warrant::read_all(self.stored(WARRANTS).map_or(&[], |value| &value.bytes))
    }

    /// Keeps the first of `warrants` for each of its owners and attribute sets.
    fn set_warrants(&mut self, warrants: impl Iterator<Item = Warrant>) {
        let owners = self.tenures.iter().map(|tenure| Subject::from(tenure.owner));
        let subjects: Vec<_> = owners.chain(self.attribute_sets().iter().map(|&set| set.into())).collect();
        let mut kept: Vec<_> = warrants.filter(|warrant| subjects.contains(&warrant.subject)).collect();
        kept.sort_by_key(|warrant| warrant.subject);
        kept.dedup_by_key(|warrant| warrant.subject);
        if !kept.is_empty() || self.stored(WARRANTS).is_some() {
            self.set_value(WARRANTS, &kept.into_iter().flat_map(Warrant::to_bytes).collect::<Vec<_>>(), 0);
        }
    }
}

impl World {
    /// Has a federate act as a user from now on: its changes are signed where that is needed.
    pub fn act_as(&mut self, member: Member, key: Option<UserKey>) {
        self.seat_mut(member).key = key;
    }

    /// The user that a federate acts as.
    pub fn user_of(&self, member: Member) -> Option<User> {
        self.seat(member).key.as_ref().map(UserKey::user)
    }

    /// Whether any rules apply to the object.
    #[inline]
    pub fn is_protected(&self, id: ObjectId) -> bool {
        !self.tree.rules.is_empty() && self.tree.lineage(id).any(|id| self.tree.rules.contains_key(&id))
    }

    /// Whether all the rules that apply to an object give the user a right over it.
    pub fn permits(&self, user: User, id: ObjectId, right: Right) -> bool {
        self.objector(user, id, right).is_none()
    }

    /// The object whose rules stand in the user's way.
    fn objector(&self, user: User, id: ObjectId, right: Right) -> Option<ObjectId> {
        let denies =
            |right| move |id: &ObjectId| self.tree.rules.get(id).is_some_and(|it| !it.value.allow(user, right));
        let lineage = self.tree.lineage(id);
        let objector = lineage.clone().find(denies(right))?;
        // Those who may only add go on changing what they added.
        let is_author = || lineage.skip(1).find(denies(Right::Extend)).is_none() && self.author_of(id) == Some(user);
        (right != Right::Change || objector == id || !is_author()).then_some(objector)
    }

    /// A new parent would put the object's own rules under others.
    fn right_to_set(&self, id: ObjectId, attribute: AttributeId) -> Right {
        let bears_on_rules = attribute == RULES || (attribute == PARENT && self.tree.rules.contains_key(&id));
        if bears_on_rules { Right::Administer } else { Right::Change }
    }

    /// The key with which a federate signs for a protected object, and none for any other.
    pub(super) fn entitled(&self, member: Member, id: ObjectId, right: Right) -> Result<Option<&UserKey>, WorldError> {
        if !self.is_protected(id) {
            return Ok(None);
        }
        let name = |id| self.object(id).map_or_else(|| id.to_string(), |object| format!("{:?}", object.name()));
        let Some(key) = &self.seat(member).key else {
            return Err(forbidden(format!("{} is protected, and only a user with a key may {right} it", name(id))));
        };
        match self.objector(key.user(), id, right) {
            None => Ok(Some(key)),
            Some(root) => {
                let (user, root, object) = (key.user(), name(root), name(id));
                Err(forbidden(format!("the rules of {root} do not let the user {user} {right} {object}")))
            }
        }
    }

    /// The key of a federate here that may set an attribute: its owner's, if possible.
    pub(super) fn key_for(&self, object: &Object, attribute: AttributeId) -> Option<&UserKey> {
        let seats = self.seats.iter().flatten();
        let owner = seats.clone().filter(|seat| object.owner(attribute) == Owner::Federate(seat.id));
        let mut keys = owner.chain(seats).filter_map(|seat| seat.key.as_ref());
        keys.find(|key| self.permits(key.user(), object.id, self.right_to_set(object.id, attribute)))
    }

    /// Checks a federate's update, and returns the seals that must go with it.
    #[inline]
    pub(super) fn seals_for(
        &self,
        member: Member,
        object: &Object,
        values: &[(AttributeId, &[u8])],
        now: Time,
    ) -> Result<OwnedValues, WorldError> {
        if self.is_protected(object.id) || values.iter().any(|(attribute, _)| is_always_signed(*attribute)) {
            self.check_and_seal(member, object, values, now)
        } else {
            Ok(Vec::new())
        }
    }

    #[cold]
    fn check_and_seal(
        &self,
        member: Member,
        object: &Object,
        values: &[(AttributeId, &[u8])],
        now: Time,
    ) -> Result<OwnedValues, WorldError> {
        let (id, key) = (object.id, self.seat(member).key.as_ref());
        let mut is_protected = self.is_protected(id);
        let protects = |value: &[u8]| typed::RULES.decode(value).is_ok_and(|rules| !rules.administer.is_empty());
        // Rules that a child brings along bind the administrators above it too.
        let has_rules =
            self.tree.rules.contains_key(&id) || values.iter().any(|&(it, value)| it == RULES && protects(value));
        let to_link = if has_rules { Right::Administer } else { Right::Extend };
        for &(attribute, value) in values {
            self.entitled(member, id, self.right_to_set(id, attribute))?;
            let will_be_protected = match attribute {
                PARENT if self.carries(object, class::NODE) => self.check_link(member, id, value, to_link)?,
                RULES if self.carries(object, class::RIGHTS) => check_rules(key, value)?,
                _ => false,
            };
            if will_be_protected && !is_protected && !object.is_held_by(self.federate_id(member), PRIVILEGE_TO_DELETE) {
                return Err(forbidden(format!("only the owner of {:?} may bring it under rules", object.name())));
            }
            is_protected |= will_be_protected;
        }
        let signed = values.iter().filter(|(attribute, _)| is_protected || is_always_signed(*attribute));
        Ok(signed.filter_map(|&(attribute, value)| Some(seal(key?, object, attribute, value, now))).collect())
    }

    /// Checks a value of `Parent`, and says whether that parent is protected.
    fn check_link(&self, member: Member, child: ObjectId, value: &[u8], right: Right) -> Result<bool, WorldError> {
        let Some(parent) = typed::PARENT.decode(value).map_err(WorldError::Malformed)? else { return Ok(false) };
        self.check_parent(child, parent)?;
        Ok(self.entitled(member, parent, right)?.is_some())
    }

    /// The warrant that a federate needs, if the object is protected.
    pub(super) fn warrant_for(
        &self,
        member: Member,
        id: ObjectId,
        subject: impl Into<Subject>,
    ) -> Result<Option<Warrant>, WorldError> {
        Ok(self.entitled(member, id, Right::Change)?.map(|key| Warrant::new(key, id, subject.into())))
    }

    /// Keeps warrants with an object, whose description must then be recorded.
    pub(super) fn keep_warrants(&mut self, id: ObjectId, new: impl IntoIterator<Item = Warrant>) {
        let mut new = new.into_iter().peekable();
        let Some(object) = self.object(id).filter(|_| new.peek().is_some()) else { return };
        let (slot, all) = (object.slot(), new.chain(object.warrants()).collect::<Vec<_>>());
        self.store.edit(slot, |object| object.set_warrants(all.into_iter()));
    }

    /// Signs what this node's federates did to an object before its present rules came to apply, so that a node
    /// which knows the rules and missed the change takes it.
    pub(super) fn sign_anew(&mut self, slot: usize, now: Time) {
        let id = self.store.at(slot).id;
        if !self.is_protected(id) {
            return;
        }
        for (member, federate) in self.members().collect::<Vec<_>>() {
            let (object, owner) = (self.store.at(slot), Owner::Federate(federate));
            let has_part = object.is_partly_owned_by(federate);
            let Some(key) = has_part.then(|| self.entitled(member, id, Right::Change).ok().flatten()).flatten() else {
                continue;
            };
            // A signature on code, a parent or rules says who chose them, and is never given unasked.
            let is_ours = |&it: &AttributeId| object.owner(it) == owner && !is_always_signed(it);
            let is_unsigned = |&it: &AttributeId| {
                object.seal(it).is_none_or(|seal| !self.permits(seal.user, id, Right::Change))
                    || object.signer(it).is_none()
            };
            let mut values = OwnedValues::new();
            for attribute in self.attributes_of(object).filter(is_ours) {
                if let Some(value) = object.stored(attribute).filter(|_| is_unsigned(&attribute)) {
                    values.extend([(attribute, value.bytes.clone()), seal(key, object, attribute, &value.bytes, now)]);
                }
            }
            let sets = object.attribute_sets().iter().map(|&set| Subject::from(set));
            let lacks = |&subject: &Subject| !self.is_warranted(id, object.warrants(), subject);
            let warrants: Vec<_> =
                sets.chain([owner.into()]).filter(lacks).map(|it| Warrant::new(key, id, it)).collect();
            if !values.is_empty() || !warrants.is_empty() {
                let time = object.valid_at;
                self.keep_warrants(id, warrants);
                self.journal.note(Member::NODE, now, What::Description { slot }, Payload::EMPTY);
                if !values.is_empty() {
                    self.apply(member, slot, borrowed(&values), Rank::Event, (federate, time, now));
                }
            }
        }
    }

    /// Whether another federate's request to acquire or change attributes of an object may be heard.
    pub(super) fn may_ask(&self, request: &Negotiation) -> bool {
        // The owner's signature would stand for the asker's choice.
        if !request.is_acquisition() && request.attributes.iter().any(|&it| is_always_signed(it)) {
            return false;
        }
        let party = request.party.filter(|_| request.is_acquisition()).unwrap_or(Owner::Federate(request.request.by));
        !self.is_protected(request.object) || self.is_warranted(request.object, request.warrants(), party.into())
    }

    fn is_warranted(&self, id: ObjectId, mut warrants: impl Iterator<Item = Warrant>, subject: Subject) -> bool {
        let first = warrants.find(|warrant| warrant.subject == subject);
        first.is_some_and(|warrant| self.permits(warrant.user, id, Right::Change) && warrant.fits(id))
    }
}

impl Negotiation {
    pub(super) fn warrants(&self) -> impl Iterator<Item = Warrant> {
        self.values.iter().filter(|(id, _)| *id == WARRANTS).flat_map(|(_, bytes)| Warrant::read_all(bytes))
    }
}

/// Checks a value of `Rules`, and says whether it protects anything.
fn check_rules(key: Option<&UserKey>, value: &[u8]) -> Result<bool, WorldError> {
    let rules = typed::RULES.decode(value).map_err(WorldError::Malformed)?;
    match key {
        _ if rules == Default::default() => Ok(false),
        _ if rules.administer.is_empty() => Err(forbidden("rules need an administrator, or nobody could change them")),
        None => Err(forbidden("only a user with a key may set rules")),
        Some(_) => Ok(true),
    }
}
