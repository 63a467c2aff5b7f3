//! The changes of one turn, kept in reused buffers until every federate has read them.

use std::ops::Range;

use simfed_pdus::dis::PduView;

use super::ids::{FederateId, RequestId};
use super::member::Member;
use super::notice::{Content, DisPdus, ValueList};
use super::object::Object;
use super::{Negotiation, OwnershipNotice, Removal, World};
use crate::rpr;
use crate::schema::{AttributeId, ClassId};
use crate::time::Time;

#[derive(Debug, Default)]
pub(super) struct Journal {
    pub changes: Vec<Change>,
    pub bytes: Vec<u8>,
    pub keeps_states: bool,
    /// The user tag of the changes that are being made.
    pub tag: Range<usize>,
    values: Vec<(AttributeId, Range<usize>)>,
    /// A notice that has been taken back is `None`.
    pub notices: Vec<Option<OwnershipNotice>>,
    pub negotiations: Vec<Negotiation>,
}

#[derive(Debug)]
pub(crate) struct Change {
    /// The member that made or brought the change, to which it never returns.
    pub through: Member,
    pub time: Time,
    pub what: What,
    pub(super) payload: Payload,
    pub(super) tag: Range<usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum What {
    /// `previous` is where the entity's state before the update starts in the journal's bytes.
    Update {
        slot: usize,
        rank: Rank,
        previous: Option<usize>,
    },
    /// The object is new, or something other than its values has changed.
    Description {
        slot: usize,
    },
    /// A DIS simulator has given the entity up, so the bridges take over its heartbeats.
    Handover {
        slot: usize,
    },
    Removal {
        slot: usize,
        cause: Removal,
        previous: Option<usize>,
    },
    Interaction {
        class: ClassId,
        exercise: u8,
        from: FederateId,
        to: Option<FederateId>,
    },
    /// An index into the negotiations, which are for other nodes.
    Negotiation(usize),
    /// An index into the notices, and the member that this one is for.
    Notice(usize, Member),
}

/// How much an update matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rank {
    /// A newer one came first.
    Superseded,
    /// A newer one may take its place.
    State,
    /// It must be delivered.
    Event,
}

impl What {
    /// A PDU that changes no object.
    #[inline]
    pub fn of_pdu(pdu: PduView<'_>, from: FederateId) -> Self {
        Self::Interaction { class: rpr::pdu_class(pdu), exercise: pdu.exercise(), from, to: None }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Payload {
    Dis { bytes: Range<usize>, datagram: u32, padding: u8 },
    Values(Range<usize>),
}

impl Payload {
    pub const EMPTY: Self = Self::Values(0..0);
}

impl Journal {
    #[inline]
    pub fn note(&mut self, through: Member, time: Time, what: What, payload: Payload) {
        self.changes.push(Change { through, time, what, payload, tag: self.tag.clone() });
    }

    #[inline]
    pub fn keep(&mut self, bytes: &[u8]) -> Range<usize> {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(bytes);
        start..self.bytes.len()
    }

    /// Keeps an entity's state, if anyone may ask what an update changed.
    #[inline]
    pub fn keep_state(&mut self, object: &Object) -> Option<usize> {
        self.keeps_states.then(|| object.entity_state()).flatten().map(|state| self.keep(state.bytes()).start)
    }

    #[inline]
    pub fn keep_pdus(&mut self, pdus: DisPdus<'_>) -> Payload {
        Payload::Dis { bytes: self.keep(pdus.bytes), datagram: pdus.datagram, padding: pdus.padding }
    }

    #[inline]
    pub fn keep_values<'v>(&mut self, values: impl Iterator<Item = (AttributeId, &'v [u8])>) -> Payload {
        let start = self.values.len();
        for (attribute, value) in values {
            let bytes = self.keep(value);
            self.values.push((attribute, bytes));
        }
        Payload::Values(start..self.values.len())
    }

    pub fn notify(&mut self, member: Member, notice: OwnershipNotice) {
        let what = What::Notice(self.notices.len(), member);
        self.notices.push(Some(notice));
        self.note(Member::NODE, Time::ZERO, what, Payload::EMPTY);
    }

    /// Takes back what the notices from `first` on say about a request.
    pub fn forget_answers(&mut self, first: usize, of: RequestId) {
        for notice in &mut self.notices[first..] {
            notice.take_if(|it| matches!(it, OwnershipNotice::Answered { request, .. } | OwnershipNotice::Denied { request, .. } if *request == of));
        }
    }

    /// Takes back a member's notices, since its seat may go to another.
    pub fn forget_notices(&mut self, of: Member) {
        for change in &self.changes {
            if let What::Notice(index, member) = change.what
                && member == of
            {
                self.notices[index] = None;
            }
        }
    }

    #[inline]
    pub fn content(&self, payload: &Payload) -> Content<'_> {
        match payload {
            Payload::Dis { bytes, datagram, padding } => {
                Content::Dis(DisPdus { bytes: &self.bytes[bytes.clone()], datagram: *datagram, padding: *padding })
            }
            Payload::Values(range) => Content::Values(ValueList::new(&self.values[range.clone()], &self.bytes)),
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        self.changes.clear();
        self.bytes.clear();
        self.values.clear();
        self.notices.clear();
        self.negotiations.clear();
    }
}

impl World {
    /// Hands over the changes that the member has not read, in order, but for those of derived objects.
    #[inline]
    pub(crate) fn read_changes(&mut self, member: Member, mut take: impl FnMut(&World, &Change, Content<'_>)) {
        let written = self.journal.changes.len();
        let from = std::mem::replace(&mut self.seat_mut(member).progress.read, written);
        for change in self.journal.changes[from..].iter().filter(|it| it.through != Member::DERIVER) {
            take(self, change, self.journal.content(&change.payload));
        }
    }

    /// The object in a slot that a change of this turn names, even if it has been removed.
    #[inline]
    pub(crate) fn changed_object(&self, slot: usize) -> &Object {
        self.store.at(slot)
    }

    pub(crate) fn negotiation(&self, index: usize) -> &Negotiation {
        &self.journal.negotiations[index]
    }
}
