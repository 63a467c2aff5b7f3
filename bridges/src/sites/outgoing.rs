//! From this site's changes to one link's stream: which of them cross, and which wait.

mod agenda;
mod told;
mod writing;

use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use simfed_federation::deadlines::Deadlines;
use simfed_federation::filter::Filter;
use simfed_federation::motion::{Need, Thresholds};
use simfed_federation::replication::{Delegate, Happening, records};
use simfed_federation::rpr::attribute::SPATIAL;
use simfed_federation::tables::BySlot;
use simfed_federation::time::Time;
use simfed_federation::world::{Content, Interaction, NodeId, Object, Removal, Update, ValueList, World};
use simfed_pdus::native::{self, Record};

use self::agenda::Agenda;
use self::told::Told;
use super::difference::Grid;
use super::items::{self, Context};
use super::keys::Topic;
use super::screen::Screen;
use super::settings::{Settings, Terms};
use super::status::{Counters, Dropped};
use super::stream::Sending;
use super::window;

/// How wrong a new object, or a change other than of motion, counts as. An error at its threshold counts as 1.
const AS_WRONG_AS_A_CHANGE: f64 = 10.0;
/// Voice and other interactions are dropped behind a backlog of so many seconds of the budget, within these bounds.
const VOICE_BACKLOG: (f64, usize, usize) = (0.5, 1 << 10, 512 << 10);
const EVENT_BACKLOG: (f64, usize, usize) = (5.0, 64 << 10, 16 << 20);

/// What a link needs to know of its gateway.
#[derive(Clone, Copy)]
pub(super) struct Site<'a> {
    pub world: &'a World,
    pub delegate: &'a Delegate,
    pub forward: Option<&'a Filter>,
    pub now: Time,
}

/// One session's sending side.
#[derive(Debug)]
pub(super) struct Outgoing {
    pub stream: Sending,
    far: NodeId,
    accept: Option<Filter>,
    pub thin: Option<Thresholds>,
    context: Context,
    /// By slot, which is also the object's handle.
    told: BySlot<Option<Box<Told>>>,
    pub objects: usize,
    pub agenda: Agenda,
    reviews: Deadlines,
    values: Vec<u8>,
    pdus: Vec<u8>,
}

impl Outgoing {
    pub fn new(site: Site<'_>, far: NodeId, session: u64) -> Self {
        let mut outgoing = Self {
            stream: Sending::new(session, site.now),
            far,
            accept: None,
            thin: None,
            context: Context::default(),
            told: BySlot::default(),
            objects: 0,
            agenda: Agenda::default(),
            reviews: Deadlines::default(),
            values: Vec::new(),
            pdus: Vec::new(),
        };
        outgoing.send_nodes(site.delegate);
        Delegate::all_classes(site.world).into_iter().for_each(|json| outgoing.send_classes(&json, true));
        outgoing
    }

    pub fn set_terms(&mut self, settings: &Settings, far: &Terms) {
        (self.accept, self.stream.budget) = (far.accept.clone(), settings.budget_towards(far));
        let thin = settings.thin_towards(far);
        if std::mem::replace(&mut self.thin, thin) != thin {
            self.context.put_grid(self.stream.item(Topic::default()), thin.as_ref().map(Grid::within));
        }
    }

    pub fn send_nodes(&mut self, delegate: &Delegate) {
        items::put_nodes(self.stream.item(Topic::default()), delegate.site().iter().copied());
    }

    pub fn send_classes(&mut self, json: &str, is_complete: bool) {
        self.send_record(&Record::Module(native::Module { is_complete, json }));
    }

    /// Sends items that were written before there was a stream for them, and clears them.
    pub fn send_items(&mut self, items: &mut Vec<u8>) {
        self.stream.item(Topic::default()).append(items);
    }

    /// Sends an object whole, if the filters let it, whoever answers for it.
    pub fn restate(&mut self, site: Site<'_>, object: &Object) {
        if self.shows(site, object) {
            self.describe(site, object, &[]);
        }
    }

    fn send_record(&mut self, record: &Record<'_>) {
        items::put_record(self.stream.item(Topic::default()), record);
    }

    /// Takes one change. `may_leave` is the verdict of our `forward` on it.
    #[inline]
    pub fn take(
        &mut self,
        site: Site<'_>,
        happening: &Happening<'_>,
        tag: &[u8],
        may_leave: bool,
        counters: &mut Counters,
    ) {
        let object = match *happening {
            Happening::Described(object) | Happening::Updated(object, _) | Happening::Removed(object, ..) => {
                Some(object)
            }
            Happening::Interaction(it) if it.to.is_some_and(|to| site.world.voices().of(to.node) != self.far) => return,
            Happening::Interaction(_) | Happening::Negotiation(_) => None,
        };
        if object.is_some_and(|object| self.told(object).is_none() && !site.delegate.has_part_in(object)) {
            return;
        }
        // A request is for whoever has the attributes, and what a site has a part in is wanted there.
        let is_owed =
            matches!(happening, Happening::Negotiation(_)) || object.is_some_and(|it| self.is_theirs(site, it));
        let is_wanted = || {
            is_owed || self.accept.as_ref().is_none_or(|filter| Screen { world: site.world, filter }.passes(happening))
        };
        if !may_leave || !is_wanted() {
            counters.drop(if may_leave { Dropped::Unwanted } else { Dropped::Forward });
            return object.into_iter().for_each(|object| self.withdraw(object, Removal::OutOfRange, &[]));
        }
        counters.bytes_offered += size_of(happening) as u64;
        match *happening {
            Happening::Described(object) => self.describe(site, object, tag),
            Happening::Updated(object, update) => self.update(site, object, update, tag, counters),
            Happening::Removed(object, cause, update) => self.end(site, object, cause, update, tag),
            Happening::Interaction(interaction) => self.interact(site, interaction, tag, counters),
            Happening::Negotiation(negotiation) => {
                // The far site cannot act on a request about an object that it has yet to get.
                if let Some(object) = site.world.object(negotiation.object).filter(|it| self.is_unsent(it)) {
                    self.send_whole(site, object, &[]);
                }
                let record = Record::Negotiation(records::negotiation(negotiation, tag, &mut self.values));
                items::put_record(self.stream.item(Topic::default()), &record);
            }
        }
    }

    fn is_theirs(&self, site: Site<'_>, object: &Object) -> bool {
        self.accept.is_some() && object.nodes().any(|node| site.world.voices().of(node) == self.far)
    }

    /// Whether both sites' filters let an object across as it is now.
    fn shows(&self, site: Site<'_>, object: &Object) -> bool {
        let accept = self.accept.as_ref().filter(|_| !self.is_theirs(site, object));
        site.forward.into_iter().chain(accept).all(|filter| Screen { world: site.world, filter }.shows(object))
    }

    /// Whether state must wait its turn.
    #[inline]
    fn is_congested(&self) -> bool {
        self.agenda.is_behind || self.stream.room(window::AMPLE) == 0
    }

    /// Whether the thinner may hold back and alter the entity's motion. Signed values must cross as they are.
    fn is_thinnable(&self, site: Site<'_>, object: &Object) -> bool {
        self.thin.is_some()
            && object.entity_state().is_some()
            && site.delegate.site().contains(&object.node_of(SPATIAL))
            && (object.is_simulated() || !site.world.is_protected(object.id()))
    }

    fn describe(&mut self, site: Site<'_>, object: &Object, tag: &[u8]) {
        // A change of hands is never put off: a third site would be left with an owner that says nothing.
        let is_new =
            self.told(object).is_none_or(|told| !told.is_sent) && object.tenures().iter().all(|it| it.epoch == 0);
        if is_new && tag.is_empty() && self.is_congested() {
            return self.put_off(object, AS_WRONG_AS_A_CHANGE, site.now);
        }
        self.send_whole(site, object, tag);
        if !site.delegate.has_part_in(object) {
            self.forget(object.slot());
        }
    }

    #[inline]
    fn update(&mut self, site: Site<'_>, object: &Object, update: Update<'_>, tag: &[u8], counters: &mut Counters) {
        let values = match update.content {
            Content::Values(values) => Some(values),
            Content::Dis(_) => None,
        };
        let is_event = values.is_some() && (update.is_event || update.superseded || !tag.is_empty());
        let (is_congested, is_thinned) = (self.is_congested(), !is_event && self.is_thinnable(site, object));
        let thresholds = self.thin.unwrap_or_default();
        let told = self.entry(object);
        let is_placing = values.map_or(object.is_simulated(), |it| !object.is_simulated() && it.get(SPATIAL).is_some());
        let mut need = match values {
            _ if is_placing && (is_thinned || is_congested) => {
                told.thinner.observe(&thresholds, object.pdus(), object.valid_at())
            }
            _ if is_thinned => Need::None,
            _ => Need::Change,
        };
        if let Some(digest) = values.and_then(digest_of_others)
            && std::mem::replace(&mut told.other_values, digest) != digest
        {
            need = Need::Change;
        }
        let (is_sent, is_waiting) = (told.is_sent, told.due.is_some());
        let wrongness = match need {
            _ if !is_sent => AS_WRONG_AS_A_CHANGE,
            Need::None if is_thinned => {
                let review_at = told.thinner.review_at();
                self.reviews.set(object.slot(), review_at);
                return counters.drop(Dropped::Thinned);
            }
            Need::None => 0.0,
            Need::Motion(error) => error,
            Need::Change => AS_WRONG_AS_A_CHANGE,
        };
        let is_motion = is_thinned && is_sent && need != Need::Change;
        if is_motion || (is_congested && !is_event) {
            told.needs_whole |= values.is_some() && !is_motion;
            if is_waiting {
                counters.drop(Dropped::Merged);
            }
            return self.put_off(object, wrongness, site.now);
        }
        let is_first_state = update.content.pdu().is_some_and(|pdu| pdu.entity_state().is_some()) && object.is_plain();
        if !is_sent && !is_first_state {
            self.send_whole(site, object, &[]);
            if !is_event {
                return;
            }
        }
        match update.content {
            Content::Dis(_) if is_thinned => self.send_motion(site, object),
            Content::Dis(pdus) => self.send_pdus(site, object, pdus, update.time),
            Content::Values(values) => {
                let topic = self.topic(object);
                let record = records::update(object, values.iter(), is_event, update.time, tag, &mut self.values);
                items::put_record(self.stream.item(topic), &Record::Update(record));
                if update.superseded {
                    // The far site takes it for the newest.
                    self.send_whole(site, object, &[]);
                } else if is_placing && is_thinned && self.entry(object).thinner.is_estimating() {
                    self.send_motion(site, object);
                } else if is_placing {
                    self.note_sent(object, object.pdus(), object.valid_at());
                }
            }
        }
    }

    fn end(&mut self, site: Site<'_>, object: &Object, cause: Removal, update: Update<'_>, tag: &[u8]) {
        match update.content {
            // Its last state says that it ends. One that came from another site is that site's to tell.
            Content::Dis(pdus) if site.delegate.site().contains(&object.updated_by().node) => {
                self.send_pdus(site, object, pdus, update.time);
                self.forget(object.slot());
            }
            // The far simulators have had our heartbeats, and so have not heard the silence.
            _ if cause == Removal::TimedOut && self.thin.is_some() => self.withdraw(object, Removal::OwnerLost, tag),
            _ => self.withdraw(object, cause, tag),
        }
    }

    fn withdraw(&mut self, object: &Object, cause: Removal, tag: &[u8]) {
        let Some(&Told { is_sent, topic, .. }) = self.told(object) else { return };
        // The far site may have it from an earlier session.
        if is_sent || cause != Removal::OutOfRange {
            items::put_record(self.stream.item(topic), &Record::Gone(records::gone(object, cause, tag)));
        }
        self.forget(object.slot());
    }

    fn interact(&mut self, site: Site<'_>, interaction: Interaction<'_>, tag: &[u8], counters: &mut Counters) {
        let is_voice = records::is_signal(site.world, interaction);
        let (seconds, least, most) = if is_voice { VOICE_BACKLOG } else { EVENT_BACKLOG };
        let limit = self.stream.budget.map_or(most, |budget| ((budget as f64 * seconds) as usize).clamp(least, most));
        if self.stream.backlog() > limit || (is_voice && self.stream.window.is_swamped_by(self.stream.unconfirmed())) {
            return counters.drop(Dropped::Backlog);
        }
        let record = records::interaction(interaction, site.world.node(), tag, &mut self.values);
        items::put_record(self.stream.item(Topic::of(interaction.exercise, interaction.class)), &record);
        self.stream.open_interactions += 1;
    }
}

/// A digest of an update's values other than `Spatial`, if it has any.
fn digest_of_others(values: ValueList<'_>) -> Option<u64> {
    let (mut hasher, mut others) =
        (FixedState::default().build_hasher(), values.iter().filter(|(id, _)| *id != SPATIAL).peekable());
    others.peek()?;
    for (attribute, value) in others {
        hasher.write_u64(attribute.0);
        hasher.write(value);
    }
    Some(hasher.finish())
}

/// The bytes that a change has without thinning or compression: its PDUs, or its values with their ids and lengths.
#[inline]
fn size_of(happening: &Happening<'_>) -> usize {
    const ENTRY: usize = 12;
    let of_content = |content| match content {
        Content::Dis(pdus) => pdus.bytes.len(),
        Content::Values(values) => values.iter().map(|(_, value)| ENTRY + value.len()).sum(),
    };
    match *happening {
        Happening::Described(object) => object.given_values().map(|(_, value)| ENTRY + value.len()).sum(),
        Happening::Updated(_, Update { content, .. })
        | Happening::Removed(_, _, Update { content, .. })
        | Happening::Interaction(Interaction { content, .. }) => of_content(content),
        Happening::Negotiation(it) => it.values.iter().map(|(_, value)| ENTRY + value.len()).sum(),
    }
}
