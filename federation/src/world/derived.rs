//! The objects that each node derives for itself from the PDUs of radios, emitters, designators, IFF and aggregates.
//!
//! Those PDUs cross the world, and the federation, as they came. A node keeps the latest of them undecoded, and makes
//! objects only of the types that one of its federates subscribes to. The objects are not replicated.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use foldhash::HashMap;
use simfed_pdus::dis::{EntityId, PduType, PduView};

use super::directory::Directory;
use super::ids::{DisKey, FederateId, NodeId, Owner};
use super::journal::{Payload, Rank, What};
use super::member::Member;
use super::object::Object;
use super::{Removal, World, WorldError};
use crate::rpr::{self, Key, Kind, State};
use crate::time::Time;

/// The PDUs that are kept for later subscribers: their bytes in all, each with an overhead, and their number per host.
const MOST_KEPT_BYTES: usize = 64 << 20;
const OVERHEAD: usize = 256;
const MOST_KEPT_PER_HOST: usize = 256;
/// The least time between two searches for what has timed out.
const SWEEP: Duration = Duration::from_secs(1);

/// Stands for the bridge of a derived object. It is of no node, so no node answers for the object to the others.
const NO_BRIDGE: FederateId = FederateId { node: NodeId::NONE, number: 0 };

/// The silence that ends an object from DIS. The defaults are 2.4 times the longest usual heartbeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Timeouts {
    pub transmitter: Duration,
    pub receiver: Duration,
    /// For emitter systems and their beams.
    pub emitter: Duration,
    pub designator: Duration,
    pub iff: Duration,
    pub aggregate: Duration,
}

impl Default for Timeouts {
    fn default() -> Self {
        let [transmitter, receiver, emitter, designator, iff, aggregate] =
            [144, 144, 24, 12, 24, 72].map(Duration::from_secs);
        Self { transmitter, receiver, emitter, designator, iff, aggregate }
    }
}

#[derive(Debug, Default)]
pub(super) struct Derived {
    timeouts: Timeouts,
    /// The types of PDU whose objects some federate subscribes to.
    wanted: Vec<PduType>,
    hosts: HashMap<DisKey, Host>,
    kept_bytes: usize,
    sweep_at: Option<Time>,
    failures: u64,
    /// The slots of the transmitters that federates have made.
    pub transmitters: BTreeSet<usize>,
}

/// What has been heard under one id. An aggregate may share it with an entity.
#[derive(Debug, Default)]
struct Host {
    /// The latest PDU about each thing, oldest first.
    kept: Vec<Kept>,
    /// When each object times out, by its kind and number.
    objects: BTreeMap<(Kind, u32), Time>,
}

#[derive(Clone, Debug)]
struct Kept {
    topic: Topic,
    bytes: Vec<u8>,
    when: When,
}

#[derive(Clone, Copy, Debug)]
struct When {
    /// When the PDU was true.
    time: Time,
    arrival: Time,
    expires: Time,
}

/// A PDU's type, and the bytes that tell it from its host's others of that type.
type Topic = (PduType, [u8; 3]);

impl Derived {
    pub fn next_deadline(&self) -> Time {
        self.sweep_at.unwrap_or(Time::NEVER)
    }

    /// What a PDU is about and for how long it holds, if it describes objects.
    #[inline]
    fn topic(&self, pdu: PduView<'_>) -> Option<(Topic, Duration)> {
        let timeouts = &self.timeouts;
        let (offsets, timeout): (&[usize], _) = match pdu.pdu_type() {
            PduType::TRANSMITTER => (&[18, 19], timeouts.transmitter),
            PduType::RECEIVER => (&[18, 19], timeouts.receiver),
            PduType::DESIGNATOR => (&[18, 19], timeouts.designator),
            // Whether it has only changes, and the number of its first system.
            PduType::ELECTROMAGNETIC_EMISSION => (&[24, 35], timeouts.emitter),
            // The system's type and designator.
            PduType::IFF => (&[36, 37, 42], timeouts.iff),
            PduType::AGGREGATE_STATE => (&[], timeouts.aggregate),
            _ => return None,
        };
        let byte = |index: usize| offsets.get(index).and_then(|&at| pdu.bytes().get(at)).copied().unwrap_or(0);
        Some(((pdu.pdu_type(), std::array::from_fn(byte)), timeout))
    }

    /// Copies a PDU over the last one of its topic. Only a new topic or a longer PDU allocates.
    fn keep(&mut self, host: DisKey, topic: Topic, bytes: &[u8], when: When) {
        self.sweep_at = Some(self.next_deadline().min(when.expires));
        let has_room = self.kept_bytes + OVERHEAD + bytes.len() <= MOST_KEPT_BYTES;
        let host = if has_room { Some(self.hosts.entry(host).or_default()) } else { self.hosts.get_mut(&host) };
        let Some(Host { kept, .. }) = host else { return self.failures += 1 };
        let mut buffer = kept.iter().position(|it| it.topic == topic).map_or_else(Vec::new, |index| {
            self.kept_bytes -= kept[index].cost();
            kept.remove(index).bytes
        });
        if kept.len() >= MOST_KEPT_PER_HOST || !(has_room || bytes.len() <= buffer.capacity()) {
            return self.failures += 1;
        }
        bytes.clone_into(&mut buffer);
        let new = Kept { topic, bytes: buffer, when };
        self.kept_bytes += new.cost();
        kept.push(new);
    }
}

impl Kept {
    fn cost(&self) -> usize {
        OVERHEAD + self.bytes.capacity()
    }
}

impl Host {
    /// Forgets some PDUs, and returns the bytes that this frees.
    fn forget(&mut self, is_over: impl Fn(&Kept) -> bool) -> usize {
        self.kept.extract_if(.., |it| is_over(it)).map(|it| it.cost()).sum()
    }
}

impl Object {
    /// Whether this node made it from PDUs other than Entity State. It is not replicated and cannot change hands.
    #[inline]
    pub fn is_derived(&self) -> bool {
        self.updated_by.node == NO_BRIDGE.node
    }
}

impl World {
    pub fn set_timeouts(&mut self, timeouts: Timeouts) {
        self.derived.timeouts = timeouts;
    }

    /// How often a PDU was not kept for later subscribers or made no object, because it was malformed or had no room.
    pub fn derivation_failures(&self) -> u64 {
        self.derived.failures
    }

    /// Subscribes a DIS bridge to everything but derived objects, whose PDUs it gets instead.
    ///
    /// Its filter is not applied to objects of any [`Self::kind`]. The bridge asks [`Self::shows`] before each PDU,
    /// since a host may enter or leave the filter while its radio stays the same.
    pub fn subscribe_as_dis(&mut self, member: Member) {
        self.seat_mut(member).interest.speaks_dis = true;
        self.subscribe_to_everything(member);
    }

    /// An object that may be given further attributes or other owners.
    pub(super) fn shared(&self, id: super::ObjectId) -> Result<&Object, WorldError> {
        let object = self.existing(id)?;
        if object.is_derived() { Err(self.not_owner(object, rpr::attribute::PRIVILEGE_TO_DELETE)) } else { Ok(object) }
    }

    /// Takes note of a PDU that is crossing the world.
    #[inline]
    pub(super) fn overhear(&mut self, pdu: PduView<'_>, time: Time, now: Time) {
        let Some((topic, timeout)) = self.derived.topic(pdu) else { return };
        let Some(&[a, b, c, d, e, f]) = pdu.bytes()[12..].first_chunk() else { return };
        let [site, application, entity] = [[a, b], [c, d], [e, f]].map(u16::from_be_bytes);
        let host = DisKey { exercise: pdu.exercise(), entity: EntityId { site, application, entity } };
        let when = When { time, arrival: now, expires: now + timeout };
        self.derived.keep(host, topic, pdu.bytes(), when);
        if self.derived.wanted.contains(&pdu.pdu_type()) {
            self.derive(host, pdu, when);
        }
    }

    /// Finds out what the federates now want, and derives from the kept PDUs what none wanted before.
    pub(super) fn reconsider_derived(&mut self) {
        let interests = self.seats.iter().flatten().map(|seat| &seat.interest).filter(|it| !it.speaks_dis);
        let classes = interests.flat_map(|interest| &interest.classes).map(|declared| declared.class);
        let is_wanted = |kind: &Kind| {
            classes.clone().any(|class| self.schema.is_a(class, kind.class()) || self.schema.is_a(kind.class(), class))
        };
        let wanted: Vec<_> = Kind::others().filter(is_wanted).map(Kind::pdu_type).collect();
        let before = std::mem::replace(&mut self.derived.wanted, wanted);
        if before == self.derived.wanted {
            return;
        }
        // Objects that no PDU will update any more must not be there to be found.
        let is_unwanted = |kind: Kind| !self.derived.wanted.contains(&kind.pdu_type());
        let unwanted = self.derived_objects(|kind, _| is_unwanted(kind));
        let is_new = |kept: &&Kept| self.derived.wanted.contains(&kept.topic.0) && !before.contains(&kept.topic.0);
        let hosts = self.derived.hosts.iter();
        let mut pdus: Vec<_> =
            hosts.flat_map(|(&key, host)| host.kept.iter().filter(is_new).map(move |it| (key, it.clone()))).collect();
        pdus.sort_by_key(|(host, _)| *host);
        for (host, kind, number) in unwanted {
            self.end_derived(host, kind, number, Removal::OutOfRange, None);
        }
        for (host, Kept { bytes, when, .. }) in pdus {
            self.derive(host, PduView::new(&bytes).expect("it was kept as a PDU"), when);
        }
    }

    /// Those that a test of their kind and timeout picks, in an order that does not depend on hashing.
    fn derived_objects(&self, is_picked: impl Fn(Kind, Time) -> bool) -> Vec<(DisKey, Kind, u32)> {
        let all = self.derived.hosts.iter().flat_map(|(&key, host)| host.objects.iter().map(move |it| (key, it)));
        let picked = all.filter(|&(_, (&(kind, _), &expires))| is_picked(kind, expires));
        let mut picked: Vec<_> = picked.map(|(host, (&(kind, number), _))| (host, kind, number)).collect();
        picked.sort_unstable();
        picked
    }

    #[cold]
    fn derive(&mut self, host: DisKey, pdu: PduView<'_>, when: When) {
        let Ok(reading) = rpr::read_objects(pdu, &Directory(self, host.exercise)) else {
            return self.derived.failures += 1;
        };
        let living: BTreeSet<_> = reading.states.iter().map(|state| (state.key.kind, state.key.number)).collect();
        for (kind, numbers) in reading.ended {
            let known = self.derived.hosts.get(&host).map(|it| &it.objects).into_iter();
            let covered = known.flat_map(|objects| objects.range((kind, *numbers.start())..=(kind, *numbers.end())));
            for (_, number) in covered.map(|(key, _)| *key).filter(|key| !living.contains(key)).collect::<Vec<_>>() {
                self.end_derived(host, kind, number, Removal::Deleted, Some(when.time));
            }
        }
        for state in reading.states {
            match self.apply_state(host, &state, when) {
                Ok(()) => {
                    let Key { kind, number, .. } = state.key;
                    self.derived.hosts.entry(host).or_default().objects.insert((kind, number), when.expires);
                }
                Err(_) => self.derived.failures += 1,
            }
        }
    }

    fn apply_state(&mut self, host: DisKey, state: &State, When { time, arrival, .. }: When) -> Result<(), WorldError> {
        let id = state.key.object_id(host.exercise);
        let values = super::borrowed(&state.values);
        if self.object(id).is_some_and(|object| object.class != state.class) {
            self.end_derived(host, state.key.kind, state.key.number, Removal::Deleted, Some(time));
        }
        let Some(object) = self.object(id).filter(|object| object.is_derived()) else {
            let owner = Owner::Simulator(host.entity.address());
            let mut object = Object::new(id, state.class, host.exercise, owner, NO_BRIDGE, arrival);
            object.apply(values, 0, NO_BRIDGE, time, arrival);
            let slot = self.store.insert(object)?;
            self.record(Member::DERIVER, time, What::Description { slot }, Payload::EMPTY);
            return Ok(());
        };
        let (slot, is_new) = (object.slot(), |id, value| object.stored(id).is_none_or(|old| old.bytes != value));
        let changed: Vec<_> = values.filter(|&(id, value)| is_new(id, value)).collect();
        self.store.has_room_for(changed.iter().map(|(_, value)| value.len()).sum())?;
        self.store.edit(slot, |object| {
            object.apply(changed.iter().copied(), 0, NO_BRIDGE, time, arrival);
            object.heard_at = arrival;
        });
        // A heartbeat tells subscribers nothing, but has their filters judge the object again.
        let what = match changed.is_empty() {
            true => What::Description { slot },
            false => What::Update { slot, rank: Rank::State, previous: None },
        };
        let payload = self.journal.keep_values(changed.into_iter());
        self.record(Member::DERIVER, time, what, payload);
        Ok(())
    }

    fn end_derived(&mut self, host: DisKey, kind: Kind, number: u32, cause: Removal, time: Option<Time>) {
        if let Some(known) = self.derived.hosts.get_mut(&host) {
            known.objects.remove(&(kind, number));
        }
        let id = Key::new(kind, host.entity, number).object_id(host.exercise);
        if let Some(object) = self.object(id).filter(|object| object.is_derived()) {
            self.remove(Member::DERIVER, object.slot(), cause, time.unwrap_or(object.valid_at));
        }
    }

    pub(super) fn list_transmitter(&mut self, slot: usize) {
        let object = self.store.at(slot);
        if !object.removed && !object.is_derived() && self.schema.is_a(object.class, Kind::Transmitter.class()) {
            self.derived.transmitters.insert(slot);
        }
    }

    /// A host takes its radios and emitters along.
    pub(super) fn end_hosted(&mut self, slot: usize, cause: Removal, time: Time) {
        self.derived.transmitters.remove(&slot);
        // Another entity may hold the same id.
        let Some(key) = self.store.at(slot).dis_key().filter(|&key| self.entity(key).is_none()) else { return };
        let Some(host) = self.derived.hosts.get_mut(&key) else { return };
        self.derived.kept_bytes -= host.forget(|kept| kept.topic.0 != PduType::AGGREGATE_STATE);
        let carried: Vec<_> = host.objects.keys().copied().filter(|&(kind, _)| kind != Kind::Aggregate).collect();
        for (kind, number) in carried.into_iter().rev() {
            self.end_derived(key, kind, number, cause, Some(time));
        }
    }

    /// Ends the objects that have fallen silent, and forgets their PDUs.
    pub(super) fn expire_derived(&mut self, now: Time) {
        if now < self.derived.next_deadline() {
            return;
        }
        for (host, kind, number) in self.derived_objects(|_, expires| expires <= now).into_iter().rev() {
            self.end_derived(host, kind, number, Removal::TimedOut, Some(now));
        }
        let (Derived { hosts, kept_bytes, sweep_at, .. }, mut next) = (&mut self.derived, Time::NEVER);
        hosts.retain(|_, host| {
            *kept_bytes -= host.forget(|kept| kept.when.expires <= now);
            let earliest = host.kept.iter().map(|kept| kept.when.expires).chain(host.objects.values().copied()).min();
            next = next.min(earliest.unwrap_or(Time::NEVER));
            earliest.is_some()
        });
        *sweep_at = (!hosts.is_empty()).then(|| next.max(now + SWEEP));
    }
}
