//! The changes that other nodes must be told of.

use foldhash::HashSet;

use crate::rpr;
use crate::world::{Change, Content, Interaction, Negotiation, Object, ObjectId, Rank, Removal, Update, What, World};

/// One change. An object shows the state at the end of the turn.
#[derive(Clone, Copy, Debug)]
pub enum Happening<'a> {
    /// The object is new, or something other than its values has changed.
    Described(&'a Object),
    /// The object has new values, or a new Entity State.
    Updated(&'a Object, Update<'a>),
    /// The content is its last Entity State, if that is what ended it.
    Removed(&'a Object, Removal, Update<'a>),
    Interaction(Interaction<'a>),
    Negotiation(&'a Negotiation),
}

/// The objects that have been described in this turn, whose records therefore have the turn's values already.
#[derive(Debug, Default)]
pub(super) struct Turn(HashSet<ObjectId>);

impl Turn {
    #[inline]
    pub fn begin(&mut self) {
        self.0.clear();
    }

    /// What a change comes to, unless it has been said or is of no concern to others.
    #[inline]
    pub fn happening<'a>(&mut self, world: &'a World, change: &Change, content: Content<'a>) -> Option<Happening<'a>> {
        let (time, is_tagged) = (change.time, !world.tag_of(change).is_empty());
        let update = |rank| {
            let (superseded, is_event) = (rank == Rank::Superseded, rank == Rank::Event);
            Update { time, superseded, is_event, content, previous: None }
        };
        Some(match change.what {
            What::Update { slot, rank, .. } => {
                let object = world.changed_object(slot);
                match (content, rank) {
                    (Content::Dis(_), Rank::Superseded) => {
                        let (class, exercise, from) = (rpr::class::DIS_PDU, object.exercise(), object.updated_by());
                        Happening::Interaction(Interaction { class, exercise, from, to: None, time, content })
                    }
                    (Content::Values(_), Rank::State) if !is_tagged && self.0.contains(&object.id()) => return None,
                    _ => Happening::Updated(object, update(rank)),
                }
            }
            What::Description { slot } => {
                let object = world.changed_object(slot);
                (self.0.insert(object.id()) || is_tagged).then_some(Happening::Described(object))?
            }
            What::Removal { slot, cause, .. } => {
                let object = world.changed_object(slot);
                self.0.remove(&object.id());
                Happening::Removed(object, cause, update(Rank::Event))
            }
            What::Interaction { class, exercise, from, to } => {
                Happening::Interaction(Interaction { class, exercise, from, to, time, content })
            }
            What::Negotiation(index) => Happening::Negotiation(world.negotiation(index)),
            What::Notice(..) | What::Handover { .. } => return None,
        })
    }
}
