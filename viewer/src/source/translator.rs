//! From a world's objects and interactions to a scene's changes.

use std::hash::{BuildHasher, Hash, Hasher};
use std::time::Duration;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use simfed_federation::rpr::{self, attribute};
use simfed_federation::schema::Class;
use simfed_federation::time::Time;
use simfed_federation::vocabulary::{self, class};
use simfed_federation::world::{NodeId, Notice, Object, Owner, World};

use super::Sink;
use crate::scene::{Change, Details, Effect};

#[derive(Clone, Debug, Default)]
pub struct Translator {
    /// The only exercise to show.
    exercise: Option<u8>,
    /// What the nodes of a federation call themselves.
    pub node_names: HashMap<NodeId, String>,
}

impl Translator {
    pub fn new(exercise: Option<u8>) -> Self {
        Self { exercise, ..Self::default() }
    }

    /// Passes on what a world tells. `ahead` is how far the world's clock is ahead of the scene's.
    pub fn notice(&self, world: &World, notice: Notice<'_>, now: Time, ahead: Duration, sink: &mut impl Sink) {
        match notice {
            Notice::Discovered(object, update) | Notice::Updated(object, update) if !update.superseded => {
                self.object(object, now, object.valid_at() - ahead, sink);
            }
            Notice::Removed(object, ..) | Notice::LeftScope(object, _) => sink.take(now, Change::Gone(object.id())),
            Notice::Interaction(it) if self.exercise.is_none_or(|exercise| exercise == it.exercise) => {
                if let Some(effect) = Effect::of(sink.scene(), it.class, || world.parameters(it), now) {
                    sink.take(now, Change::Effect(effect));
                }
            }
            _ => {}
        }
    }

    /// Passes on an entity or a node of the tree. It allocates only if more has changed than an Entity State carries.
    pub fn object(&self, object: &Object, now: Time, true_at: Time, sink: &mut impl Sink) {
        let is_node = || object.classes().any(|it| sink.scene().schema().is_a(it, class::NODE));
        if self.exercise.is_some_and(|it| it != object.exercise()) || !(object.is_entity() || is_node()) {
            return;
        }
        let (id, digest) = (object.id(), digest(object));
        let is_known = sink.scene().entity(id).is_some_and(|entity| entity.details.digest == digest);
        let details = (!is_known).then(|| Box::new(self.details(object, digest, sink)));
        match (object.entity_state(), &details) {
            (Some(state), _) => sink.take(now, Change::State { id, true_at, image: state.bytes() }),
            (None, Some(details)) => {
                sink.take(now, Change::State { id, true_at: now, image: &details.stand_in(object.exercise()) });
            }
            (None, None) => {}
        }
        details.into_iter().for_each(|details| sink.take(now, Change::Details(id, details)));
    }

    fn details(&self, object: &Object, digest: u64, sink: &impl Sink) -> Details {
        let schema = sink.scene().schema();
        let owner = object.owner(if object.is_entity() { attribute::SPATIAL } else { attribute::PRIVILEGE_TO_DELETE });
        let attributes = object.classes().filter_map(|class| schema.class(class)).flat_map(Class::attributes);
        let others = attributes.filter(|it| object.owner(it.id) != owner);
        let details = Details {
            classes: object.classes().map(|class| class.0).collect(),
            class_name: schema.class(object.class()).map_or("Object", Class::leaf_name).into(),
            name: object.given_name().map(String::from),
            is_entity: object.is_entity(),
            owner: self.name_of(owner),
            owners: others.map(|it| (it.name.clone(), self.name_of(object.owner(it.id)))).collect(),
            values: further_values(object).map(|(id, bytes)| (id, bytes.to_vec())).collect(),
            digest,
            ..Details::default()
        };
        details.interpreted(object.is_simulated())
    }

    fn name_of(&self, owner: Owner) -> String {
        match owner {
            Owner::Federate(federate) if let Some(name) = self.node_names.get(&federate.node) => {
                format!("{name} ({owner})")
            }
            _ => owner.to_string(),
        }
    }
}

fn further_values(object: &Object) -> impl Iterator<Item = (u64, &[u8])> {
    let values = object.given_values().filter(|(id, _)| !(object.is_entity() && rpr::is_carried(*id)));
    values.map(|(id, bytes)| (id.0, bytes))
}

fn digest(object: &Object) -> u64 {
    let mut hasher = FixedState::default().build_hasher();
    object.classes().for_each(|class| class.0.hash(&mut hasher));
    object.tenures().iter().for_each(|tenure| tenure.hash(&mut hasher));
    [attribute::SPATIAL, vocabulary::attribute::TRANSFORM].map(|it| object.owner(it)).hash(&mut hasher);
    further_values(object).for_each(|value| value.hash(&mut hasher));
    hasher.finish()
}
