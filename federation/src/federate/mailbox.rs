//! What waits for the next frame: events in a bounded queue, and a mark on each object whose state has changed.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use crate::replication::News;
use crate::schema::ClassId;
use crate::time::Time;
use crate::world::{
    Content, FederateId, Notice, Object, ObjectId, Outcome, OwnedValues, OwnershipNotice, Removal, Update, World,
};

/// One line of a frame's list of changes.
#[derive(Clone, Debug)]
pub(super) enum Entry {
    Discovered(ObjectId),
    /// The newest state. Only a frame has these; the range is in its list of attributes.
    Changed {
        slot: usize,
        attributes: Range<usize>,
    },
    Reliable {
        object: ObjectId,
        time: Time,
        values: OwnedValues,
    },
    /// The object as it last was. With no cause it lives on, out of scope.
    Gone(Box<Object>, Option<Removal>),
    Interaction {
        class: ClassId,
        from: FederateId,
        to: Option<FederateId>,
        time: Time,
        values: OwnedValues,
    },
    Ownership(Box<OwnershipNotice>),
    News(Box<News>),
    Missed(u64),
    Warning(String),
}

impl Entry {
    fn value_bytes(&self) -> usize {
        let total = |values: &OwnedValues| values.iter().map(|value| size_of_val(value) + value.1.len()).sum();
        match self {
            Self::Reliable { values, .. } | Self::Interaction { values, .. } => total(values),
            Self::Gone(object, _) => object.given_values().map(|(_, value)| value.len()).sum(),
            Self::Ownership(notice) => match &**notice {
                OwnershipNotice::ReleaseRequested(it)
                | OwnershipNotice::ChangeRequested(it)
                | OwnershipNotice::Offered(it) => total(&it.values) + it.tag.len() + size_of_val(&it.attributes[..]),
                _ => 0,
            },
            _ => 0,
        }
    }
}

#[derive(Debug)]
pub(super) struct Mailbox {
    most_events: usize,
    most_bytes: usize,
    events: Vec<Entry>,
    bytes: usize,
    missed: u64,
    /// The slots of the objects that the next frame must look at again.
    pub marked: FixedBitSet,
    /// Whether another federate caused any of the marks.
    has_updates: bool,
}

impl Mailbox {
    pub fn new(most_events: usize, most_bytes: usize) -> Self {
        let (events, marked) = Default::default();
        Self { most_events, most_bytes, events, bytes: 0, missed: 0, marked, has_updates: false }
    }

    pub fn has_mail(&self) -> bool {
        self.has_updates || !self.events.is_empty() || self.missed > 0
    }

    #[inline]
    pub fn mark(&mut self, object: &Object) {
        self.marked.grow_and_insert(object.slot());
    }

    /// Once an event has been dropped all later ones are, so that a frame has one gap, after the events that it has.
    pub fn push(&mut self, entry: Entry) {
        self.bytes += entry.value_bytes();
        if self.missed > 0 || self.events.len() >= self.most_events || self.bytes > self.most_bytes {
            self.missed += 1;
        } else {
            self.events.push(entry);
        }
    }

    /// Moves the events to the end of `entries`, and says whether some were dropped.
    pub fn empty_into(&mut self, entries: &mut Vec<Entry>) -> bool {
        let missed = std::mem::take(&mut self.missed);
        entries.append(&mut self.events);
        entries.extend((missed > 0).then_some(Entry::Missed(missed)));
        (self.bytes, self.has_updates) = (0, false);
        missed > 0
    }

    #[inline]
    pub fn take(&mut self, world: &World, me: FederateId, notice: Notice<'_>) {
        match notice {
            Notice::Updated(object, update) => self.take_update(object, update),
            Notice::Discovered(object, update) => {
                self.push(Entry::Discovered(object.id()));
                self.take_update(object, update);
            }
            Notice::LeftScope(object, _) if object.is_partly_owned_by(me) => self.mark(object),
            Notice::LeftScope(object, _) => self.take_departure(object, None),
            Notice::Removed(object, cause, _) => self.take_departure(object, Some(cause)),
            Notice::Interaction(it) => {
                let (class, from, to, time) = (it.class, it.from, it.to, it.time);
                self.push(Entry::Interaction { class, from, to, time, values: world.parameters(it) });
            }
            Notice::Ownership(notice) => {
                if let OwnershipNotice::Acquired { object, .. }
                | OwnershipNotice::Lost { object, .. }
                | OwnershipNotice::Answered { object, outcome: Outcome::Granted, .. } = notice
                {
                    world.object(*object).into_iter().for_each(|object| self.mark(object));
                }
                self.push(Entry::Ownership(Box::new(notice.clone())));
            }
            Notice::Withheld(..) => {}
        }
    }

    #[inline]
    fn take_update(&mut self, object: &Object, update: Update<'_>) {
        self.mark(object);
        self.has_updates = true;
        if let (true, Content::Values(values)) = (update.is_event, update.content) {
            let values = values.iter().map(|(attribute, value)| (attribute, value.to_vec())).collect();
            self.push(Entry::Reliable { object: object.id(), time: update.time, values });
        }
    }

    fn take_departure(&mut self, object: &Object, cause: Option<Removal>) {
        self.mark(object);
        self.push(Entry::Gone(Box::new(object.clone()), cause));
    }
}
