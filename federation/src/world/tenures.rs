//! Who holds each attribute of one object.

use super::ids::{Owner, Tenure};
use crate::rights::seal_of;
use crate::schema::AttributeId;

/// One tenure for the whole object, and exceptions to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tenures {
    rest: Tenure,
    /// Sorted by attribute, and never equal to `rest`, so that equal tables compare equal.
    exceptions: Vec<(AttributeId, Tenure)>,
}

impl Tenures {
    pub(crate) fn new(rest: Tenure, exceptions: impl IntoIterator<Item = (AttributeId, Tenure)>) -> Self {
        let mut exceptions: Vec<_> = exceptions.into_iter().collect();
        exceptions.sort_by_key(|(attribute, _)| attribute.0);
        exceptions.dedup_by_key(|(attribute, _)| *attribute);
        exceptions.retain(|(_, tenure)| *tenure != rest);
        Self { rest, exceptions }
    }

    pub(crate) fn whole(owner: Owner) -> Self {
        Self { rest: Tenure::first(owner), exceptions: Vec::new() }
    }

    #[inline]
    pub fn of(&self, attribute: AttributeId) -> Tenure {
        if self.exceptions.is_empty() {
            return self.rest;
        }
        let find = |attribute: AttributeId| self.exceptions.binary_search_by_key(&attribute.0, |(id, _)| id.0);
        // A seal goes with the attribute that it signs.
        find(attribute).or_else(|_| find(seal_of(attribute))).map_or(self.rest, |at| self.exceptions[at].1)
    }

    /// The tenure of every attribute that is no exception.
    pub fn rest(&self) -> Tenure {
        self.rest
    }

    pub fn exceptions(&self) -> &[(AttributeId, Tenure)] {
        &self.exceptions
    }

    /// Each tenure that occurs, at least once.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Tenure> + Clone {
        std::iter::once(self.rest).chain(self.exceptions.iter().map(|(_, tenure)| *tenure))
    }

    /// Whether no node answers for some attribute.
    pub(crate) fn has_vacancy(&self) -> bool {
        self.iter().any(|tenure| tenure.owner == Owner::UNCLAIMED)
    }

    pub(crate) fn highest_epoch(&self) -> u32 {
        self.iter().map(|tenure| tenure.epoch).fold(0, u32::max)
    }

    pub(crate) fn map(&self, change: impl Fn(Tenure) -> Tenure) -> Self {
        Self::new(change(self.rest), self.exceptions.iter().map(|&(attribute, tenure)| (attribute, change(tenure))))
    }

    /// The two tables' tenures side by side, for the rest and for each exception of either.
    pub(crate) fn pairs<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (Tenure, Tenure)> + 'a {
        let attributes = self.exceptions.iter().chain(&other.exceptions).map(|(attribute, _)| *attribute);
        std::iter::once((self.rest, other.rest))
            .chain(attributes.map(|attribute| (self.of(attribute), other.of(attribute))))
    }

    /// The greater tenure of each attribute. The order of merging does not matter, which is why nodes come to agree.
    pub(crate) fn merged(&self, other: &Self) -> Self {
        let attributes = self.exceptions.iter().chain(&other.exceptions).map(|(attribute, _)| *attribute);
        Self::new(
            self.rest.max(other.rest),
            attributes.map(|attribute| (attribute, self.of(attribute).max(other.of(attribute)))),
        )
    }

    /// The table after `moved`, which are among the object's attributes `all`, have passed to `owner`.
    pub(crate) fn passed(&self, moved: &[AttributeId], all: &[AttributeId], owner: Owner) -> Self {
        let new = Tenure { epoch: self.highest_epoch().saturating_add(1), owner };
        let is_rest = |attribute: &&AttributeId| self.of(**attribute) == self.rest;
        let takes_the_rest =
            all.iter().any(|it| is_rest(&it)) && all.iter().filter(is_rest).all(|it| moved.contains(it));
        // Of two entries for an attribute the first counts.
        let entries = moved.iter().map(|&attribute| (attribute, new)).chain(self.exceptions.iter().copied());
        Self::new(if takes_the_rest { new } else { self.rest }, entries)
    }
}
