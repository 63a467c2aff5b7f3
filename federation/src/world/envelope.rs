//! What travels beside a change: the user tag, and the federate that a host reads it for.

use super::journal::Change;
use super::{FederateId, Member, World, WorldError};

/// The most bytes in a user tag.
pub const LONGEST_TAG: usize = 1 << 20;

/// What comes with a [notice](super::Notice).
#[derive(Clone, Copy, Debug)]
pub struct Envelope<'a> {
    /// The bytes that the change was [tagged](World::tagged) with. State that was lost and repaired has none.
    pub tag: &'a [u8],
    /// The reader, or for a notice about ownership the guest that it concerns.
    pub to: Member,
}

impl World {
    /// Gives a user tag to the updates, interactions, deletions, grants and refusals that `change` makes. It reaches
    /// every subscriber untouched, on any node.
    #[inline]
    pub fn tagged<T>(
        &mut self,
        tag: &[u8],
        change: impl FnOnce(&mut Self) -> Result<T, WorldError>,
    ) -> Result<T, WorldError> {
        if tag.len() > LONGEST_TAG {
            return Err(WorldError::TooLarge { what: "a user tag", most: LONGEST_TAG });
        }
        self.with_tag(tag, change)
    }

    #[inline]
    pub(crate) fn with_tag<T>(&mut self, tag: &[u8], change: impl FnOnce(&mut Self) -> T) -> T {
        self.journal.tag = self.journal.keep(tag);
        let result = change(self);
        self.journal.tag = 0..0;
        result
    }

    #[inline]
    pub(crate) fn tag_of(&self, change: &Change) -> &[u8] {
        &self.journal.bytes[change.tag.clone()]
    }

    /// Adds a federate that never reads: its host is told of its ownership and of the interactions meant for it, in
    /// order with everything else. A server reads the journal once for all of its clients this way.
    pub fn join_as_guest(&mut self, host: Member, name: impl Into<String>) -> Member {
        let guest = self.join(name);
        self.seat_mut(guest).host = Some(host);
        self.readers.pop();
        guest
    }

    pub(super) fn reads_for(&self, reader: Member, member: Member) -> bool {
        reader == member || self.seat(member).host == Some(reader)
    }

    pub(super) fn hosts(&self, host: Member, guest: FederateId) -> bool {
        self.member_of(guest).is_some_and(|guest| self.seat(guest).host == Some(host))
    }
}
