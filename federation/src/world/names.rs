//! Object names that a federate has set aside. Other nodes learn of a name only when an object has it.

use super::{LONGEST_NAME, Member, World};

/// The most names that the federates of one node can have reserved.
const MOST_RESERVED_NAMES: usize = 1_000_000;

impl World {
    /// Keeps a name for the federate until it releases it or resigns. False if the name is in use, reserved or too
    /// long, or too many are reserved.
    pub fn reserve_name(&mut self, member: Member, name: &str) -> bool {
        let is_free = self.object_named(name).is_none() && self.reserver(name).is_none();
        let fits = name.len() <= LONGEST_NAME && self.reserved_names.len() < MOST_RESERVED_NAMES;
        is_free && fits && self.reserved_names.insert(name.into(), member).is_none()
    }

    /// Gives a reserved name up. False if the federate had not reserved it.
    pub fn release_name(&mut self, member: Member, name: &str) -> bool {
        self.reserver(name) == Some(member) && self.reserved_names.remove(name).is_some()
    }

    /// Every reserved name, with its federate.
    pub fn reservations(&self) -> impl Iterator<Item = (&str, Member)> {
        self.reserved_names.iter().map(|(name, member)| (&**name, *member))
    }

    /// Replaces a federate's reservations with those that it had earlier, though objects may have the names by now.
    /// A name that another federate has reserved since stays its.
    pub fn restore_reservations(&mut self, member: Member, names: &[String]) {
        self.reserved_names.retain(|_, reserver| *reserver != member);
        let room = MOST_RESERVED_NAMES.saturating_sub(self.reserved_names.len());
        names.iter().take(room).for_each(|name| _ = self.reserved_names.entry(name[..].into()).or_insert(member));
    }

    /// The federate that has reserved a name.
    pub fn reserver(&self, name: &str) -> Option<Member> {
        self.reserved_names.get(name).copied()
    }
}
