//! What the RTI keeps for one joined federate.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foldhash::{HashMap, HashSet};
use simfed_federation::schema::ClassId;
use simfed_federation::sender_clock::SenderClock;
use simfed_federation::time::Time;
use simfed_federation::world::{FederateId, Member, Object, Owner};
use simfed_pdus::dis::Timestamp;

use super::time::Standing;
use crate::hla::SessionId;
use crate::hla::messages::{
    AttributeHandle, FederateHandle, OrderType, RegionHandle, ResignAction, TransportationHandle,
};

#[derive(Debug)]
pub(super) struct Federate {
    pub handle: FederateHandle,
    pub session: SessionId,
    pub member: Member,
    pub id: FederateId,
    pub name: String,
    pub federate_type: String,
    pub declared: Declarations,
    pub switches: Switches,
    pub counts: Counts,
    /// The classes for which it was last told that someone subscribes.
    pub advised: HashSet<ClassId>,
    /// The next slot of the world in which to look for an object that it should discover.
    pub search_from: Option<usize>,
    /// The clock behind the timestamps in its RPR tags.
    pub clock: Option<SenderClock>,
    /// As the outbox and the MOM last heard of it.
    pub standing: Standing,
    /// The modules that it joined with, as indices into the execution's.
    pub modules: Vec<usize>,
    /// How often the MOM sends its periodic attributes, and when next.
    pub reporting: Option<(Duration, Time)>,
}

/// What a federate publishes and subscribes to. No class has an empty entry.
#[derive(Clone, Debug, Default)]
pub(super) struct Declarations {
    pub published_attributes: HashMap<ClassId, BTreeSet<AttributeHandle>>,
    pub subscribed_attributes: HashMap<ClassId, BTreeMap<AttributeHandle, Subscription>>,
    pub published_interactions: HashSet<ClassId>,
    pub subscribed_interactions: HashMap<ClassId, Subscription>,
    /// By object class and interaction class.
    pub published_directed: HashSet<(ClassId, ClassId)>,
    pub subscribed_directed: HashMap<(ClassId, ClassId), Reach>,
    /// Where it has chosen another transportation than the FOM's.
    pub attribute_transportation: HashMap<(ClassId, AttributeHandle), TransportationHandle>,
    pub interaction_transportation: HashMap<ClassId, TransportationHandle>,
    /// Where it has chosen another order than the FOM's.
    pub attribute_order: HashMap<(ClassId, AttributeHandle), OrderType>,
    pub interaction_order: HashMap<ClassId, OrderType>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Subscription {
    /// A passive one causes no advisory.
    pub is_active: bool,
    /// An index into the FOM's update rates.
    pub rate: Option<usize>,
    /// Whether it is active in each of its regions. `None` is the default region.
    pub regions: BTreeMap<Option<RegionHandle>, bool>,
}

/// At which objects of a class the directed interactions that a federate wants are aimed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    /// Those of which it owns an attribute.
    Owned,
    Universal,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Switches {
    pub class_relevance: bool,
    pub attribute_relevance: bool,
    pub attribute_scope: bool,
    pub interaction_relevance: bool,
    pub convey_regions: bool,
    pub service_reporting: bool,
    pub exception_reporting: bool,
    pub reports_to_file: bool,
    pub automatic_resign: ResignAction,
}

/// What the MOM counts for each class.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Tally {
    Updates(TransportationHandle),
    Reflections(TransportationHandle),
    Sent(TransportationHandle),
    Received(TransportationHandle),
    ObjectsUpdated,
    ObjectsReflected,
}

#[derive(Debug, Default)]
pub(super) struct Counts {
    pub updates_sent: u64,
    pub reflections: u64,
    pub interactions_sent: u64,
    pub interactions_received: u64,
    pub registered: u64,
    pub discovered: u64,
    pub deleted: u64,
    pub removed: u64,
    /// Messages that it got before their turn, since there was no room for them to wait.
    pub early: u64,
    pub services_reported: u64,
    pub by_class: HashMap<(Tally, ClassId), u64>,
    /// The milliseconds that it has been granted and advancing since the MOM last said, up to `spent_until`.
    pub spent: [f64; 2],
    pub spent_until: Time,
}

impl Counts {
    #[inline]
    pub fn add(&mut self, tally: Tally, class: ClassId) {
        *self.by_class.entry((tally, class)).or_default() += 1;
    }

    pub fn of(&self, tally: Tally) -> BTreeMap<ClassId, u64> {
        self.by_class.iter().filter(|(key, _)| key.0 == tally).map(|(key, count)| (key.1, *count)).collect()
    }

    /// Notes that the federate has had this standing until now.
    pub fn spend(&mut self, standing: Standing, now: Time) {
        let since = std::mem::replace(&mut self.spent_until, now);
        self.spent[usize::from(standing.is_advancing)] += now.seconds_since(since) * 1e3;
    }
}

impl Federate {
    /// Its subscription to an attribute of the objects that it knows by `class`. Discovery, reflection and scope all
    /// go by this.
    #[inline]
    pub fn subscription(&self, class: ClassId, attribute: AttributeHandle) -> Option<&Subscription> {
        self.declared.subscribed_attributes.get(&class)?.get(&attribute)
    }

    pub fn publishes(&self, class: ClassId, attribute: AttributeHandle) -> bool {
        self.declared.published_attributes.get(&class).is_some_and(|published| published.contains(&attribute))
    }

    /// Whether it publishes an interaction class, plainly or as directed at any class.
    pub fn may_send(&self, class: ClassId) -> bool {
        let Declarations { published_interactions, published_directed, .. } = &self.declared;
        published_interactions.contains(&class) || published_directed.iter().any(|pair| pair.1 == class)
    }

    pub fn owner(&self) -> Owner {
        Owner::Federate(self.id)
    }

    pub fn owns_part_of(&self, object: &Object) -> bool {
        object.tenures().iter().any(|tenure| tenure.owner == self.owner())
    }

    /// When what it sends was true: by the DIS timestamp that an RPR tag starts with, or else now.
    #[inline]
    pub fn time_of(&mut self, tag: &[u8], now: Time) -> Time {
        let digit = |stamp: u32, byte: &u8| Some(stamp << 4 | char::from(*byte).to_digit(16)?);
        let Some(stamp) = tag.get(..8).and_then(|digits| digits.iter().try_fold(0, digit)).map(Timestamp) else {
            return now;
        };
        self.clock.get_or_insert_with(|| SenderClock::new(stamp, now)).place(stamp, now).0
    }
}
