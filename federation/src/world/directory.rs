//! Radios, emitters, designators, IFF and aggregates: how DIS knows them, whoever made them, and how filters judge them.

use simfed_pdus::dis::{Body, EntityId, EntityStateView, Marking, PduType, PduView, patch};

use super::World;
use super::ids::{DisKey, default_entity_id};
use super::object::Object;
use crate::filter::{Filter, Subject};
use crate::rpr::attribute::{ENTITY_TYPE, FORCE_IDENTIFIER, SPATIAL};
use crate::rpr::{self, Encoding, Key, Kind, Typed};
use crate::time::Time;

/// The objects of one exercise.
pub(super) struct Directory<'a>(pub &'a World, pub u8);

impl rpr::Directory for Directory<'_> {
    fn exercise(&self) -> u8 {
        self.1
    }

    fn name(&self, key: Key) -> Option<String> {
        let Self(world, exercise) = *self;
        let object = match key.kind {
            Kind::Entity => world.entity(DisKey { exercise, entity: key.host }),
            Kind::Transmitter => world
                .object(key.object_id(exercise))
                .or_else(|| self.transmitters().find(|radio| world.key(radio) == Some(key))),
            _ => None,
        };
        object.map(|object| object.name().into_owned())
    }

    fn key(&self, name: &str) -> Option<Key> {
        self.0.key(self.0.object_named(name)?)
    }

    fn transmitter(&self, stream_tag: u64) -> Option<Key> {
        self.0.key(self.transmitters().find(|radio| value(radio, STREAM_TAG) == Some(stream_tag))?)
    }
}

impl<'a> Directory<'a> {
    fn transmitters(&self) -> impl Iterator<Item = &'a Object> {
        let Self(world, exercise) = *self;
        world.derived.transmitters.iter().map(|&slot| world.store.at(slot)).filter(move |it| it.exercise == exercise)
    }
}

/// With no articulated parts.
const ENTITY_STATE_BYTES: usize = 144;

const HOST: Typed<String> = Typed::new("HostObjectIdentifier");
const SYSTEM: Typed<String> = Typed::new("EmitterSystemIdentifier");
const STREAM_TAG: Typed<u64> = Typed::new("StreamTag");
const RADIO_INDEX: Typed<u16> = Typed::new("RadioIndex");
const EMITTER_INDEX: Typed<u8> = Typed::new("EmitterIndex");
const BEAM_IDENTIFIER: Typed<u8> = Typed::new("BeamIdentifier");
const CODE_NAME: Typed<u16> = Typed::new("CodeName");
const SYSTEM_TYPE: Typed<u16> = Typed::new("SystemType");
const AGGREGATE_MARKING: Typed<Vec<u8>> = Typed::new("AggregateMarking");

fn value<T: Encoding>(object: &Object, attribute: Typed<T>) -> Option<T> {
    attribute.decode(&object.stored(attribute.id)?.bytes).ok()
}

fn given_id(object: &Object) -> Option<EntityId> {
    value(object, rpr::typed::ENTITY_IDENTIFIER).filter(|id| id.is_specific())
}

impl Object {
    /// The name of the emitter system that a beam says it belongs to.
    pub fn emitter_system(&self) -> Option<String> {
        value(self, SYSTEM)
    }
}

impl World {
    /// The kind of an object that is not an entity, if DIS has a PDU for it.
    pub fn kind(&self, object: &Object) -> Option<Kind> {
        Kind::of_class(&self.schema, object.class)
    }

    /// How DIS knows an object. A federate's radio or the like has no key until it says what its host is.
    pub fn key(&self, object: &Object) -> Option<Key> {
        if let Some(key) = object.dis_key() {
            return Some(Key::entity(key.entity));
        }
        if object.is_derived() {
            return Key::of_object_id(object.id);
        }
        let kind = self.kind(object)?;
        let named = |name: Typed<String>, kinds: &[Option<Kind>]| {
            let other = self.object_named(&value(object, name)?)?;
            kinds.contains(&self.kind(other)).then(|| self.key(other))?
        };
        let number: u32 = match kind {
            Kind::Entity | Kind::Aggregate => {
                return Some(Key::new(kind, given_id(object).unwrap_or(default_entity_id(object.id)), 0u8));
            }
            Kind::Beam => {
                let system = named(SYSTEM, &[Some(Kind::Emitter)])?;
                let number = system.number << 8 | u32::from(value(object, BEAM_IDENTIFIER)?);
                return Some(Key::new(kind, system.host, number));
            }
            Kind::Transmitter | Kind::Receiver => value(object, RADIO_INDEX).unwrap_or(0).into(),
            Kind::Emitter => value(object, EMITTER_INDEX).unwrap_or(0).into(),
            Kind::Designator => value(object, CODE_NAME).unwrap_or(0).into(),
            Kind::Iff => u32::from(value(object, SYSTEM_TYPE).unwrap_or(0)) << 8,
        };
        let host = named(HOST, &[None, Some(Kind::Aggregate)]).map(|host| host.host).or_else(|| given_id(object))?;
        Some(Key::new(kind, host, number))
    }

    /// A federate's object as the body of a PDU, once it has a key and, if it is an aggregate, a position.
    ///
    /// An aggregate is dead-reckoned from `placed_at` to `now`. An emitter system gets those of `beams` that have a key.
    pub fn as_body<'a>(
        &self,
        object: &Object,
        beams: impl Iterator<Item = &'a Object>,
        placed_at: Time,
        now: Time,
    ) -> Option<Body> {
        let (key, directory) = (self.key(object)?, Directory(self, object.exercise));
        if key.kind == Kind::Aggregate {
            value(object, rpr::typed::SPATIAL)?;
        }
        let elapsed = now.seconds_since(placed_at);
        let mut body = rpr::write_object(&self.schema, object.class, key, object, elapsed, &directory)?;
        match &mut body {
            Body::Transmitter(radio) if radio.antenna_location == [0.0; 3] => {
                let motion = self.host(object, key).and_then(|host| host.kinematics_at(now));
                radio.antenna_location = motion.map_or([0.0; 3], |motion| motion.position.into());
            }
            Body::ElectromagneticEmission(emission) => {
                for beam in beams.filter(|beam| self.key(beam).is_some()) {
                    let is_jammer = self.schema.is_a(beam.class, rpr::class::JAMMER_BEAM);
                    rpr::add_beam(&mut emission.systems[0], is_jammer, beam, &directory);
                }
            }
            _ => {}
        }
        Some(body)
    }

    fn host(&self, object: &Object, key: Key) -> Option<&Object> {
        self.entity(DisKey { exercise: object.exercise, entity: key.host })
    }

    /// Whether a filter lets through an object of some [`Self::kind`].
    ///
    /// It is judged as its PDU is, by its host, and an aggregate as an entity of its own force, type and position. An
    /// undecided answer stops it, since its host may turn out to be one that the filter hides.
    pub fn shows(&self, filter: &Filter, object: &Object) -> bool {
        let Some(key) = self.key(object) else { return false };
        let likeness = (key.kind == Kind::Aggregate).then(|| likeness(object, key.host));
        let entity = match &likeness {
            Some(likeness) => EntityStateView::new(likeness),
            None => self.host(object, key).and_then(Object::entity_state),
        };
        let subject = Subject {
            pdu_type: Some(key.kind.pdu_type()),
            version: entity.map(|state| state.pdu().version()),
            entity_id: Some(key.host),
            entity,
            ..self.subject(object)
        };
        filter.evaluate(&subject) == Some(true)
    }
}

/// An Entity State with what an aggregate has in common with an entity.
fn likeness(aggregate: &Object, id: EntityId) -> Vec<u8> {
    let mut state = rpr::blank_entity_state();
    for attribute in [ENTITY_TYPE, FORCE_IDENTIFIER, SPATIAL] {
        if let Some(value) = aggregate.stored(attribute) {
            // A malformed value counts as zero, as it does in the aggregate's PDU.
            _ = rpr::write_attribute(&mut state, attribute, &value.bytes);
        }
    }
    patch::set_entity_id(&mut state, id);
    let marking = value(aggregate, AGGREGATE_MARKING).unwrap_or_default();
    if let Some(&[character_set, ref bytes @ ..]) = marking.first_chunk::<12>() {
        patch::set_marking(&mut state, Marking { character_set, bytes: *bytes });
    }
    state
}

/// The same for an Aggregate State, unless it is cut short. It allocates nothing.
pub(super) fn likeness_of_pdu(pdu: PduView<'_>) -> Option<[u8; ENTITY_STATE_BYTES]> {
    /// Each field's offset in an Aggregate State and in an Entity State, and its length: the id and force, the type, the
    /// marking, the orientation, the position and the velocity.
    const FIELDS: [(usize, usize, usize); 6] =
        [(12, 12, 7), (20, 20, 8), (32, 128, 12), (76, 72, 12), (88, 48, 24), (112, 36, 12)];
    let mut state = [0; ENTITY_STATE_BYTES];
    state[..4].copy_from_slice(&[pdu.version(), pdu.exercise(), PduType::ENTITY_STATE.0, 1]);
    state[8..10].copy_from_slice(&(ENTITY_STATE_BYTES as u16).to_be_bytes());
    for (from, to, length) in FIELDS {
        state[to..to + length].copy_from_slice(pdu.bytes().get(from..from + length)?);
    }
    Some(state)
}
