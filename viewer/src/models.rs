//! Which model an entity is drawn with: its own resource, one that the user chose for its type, or a built-in shape.

mod gltf_file;

use std::path::Path;

use anyhow::Context;
use foldhash::HashMap;
use simfed_federation::filter::{Filter, Subject};
use simfed_federation::resources::ResourceId;
use simfed_federation::text::read_bytes;
use simfed_federation::vocabulary::typed;

use crate::scene::Entity;
use crate::shapes::{Model, Shape};
pub use gltf_file::decode;

/// Objects with further models are drawn as shapes.
const MOST_RESOURCES: usize = 128;
const MOST_RESOURCE_BYTES: usize = 1 << 30;

/// A model's place in the library, which it keeps.
pub type ModelId = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fetch {
    Wanted,
    Asked,
    Loaded(ModelId),
    Failed,
}

#[derive(Debug)]
pub struct Library {
    models: Vec<Model>,
    by_type: Vec<(Filter, ModelId)>,
    resources: HashMap<ResourceId, Fetch>,
    resource_bytes: usize,
}

impl Default for Library {
    fn default() -> Self {
        Self {
            models: Shape::models().collect(),
            by_type: Vec::new(),
            resources: HashMap::default(),
            resource_bytes: 0,
        }
    }
}

impl Library {
    /// Takes `TYPE=FILE`, where the type is as in a filter. The first that matches an entity counts.
    pub fn map(&mut self, mapping: &str) -> anyhow::Result<()> {
        let (pattern, path) = mapping.split_once('=').context("--model takes TYPE=FILE, such as 1.2.225.1=f16.glb")?;
        let filter = format!("type == {pattern:?}").parse().with_context(|| format!("--model {pattern} is no type"))?;
        let path = Path::new(path);
        let model =
            read_bytes(path, MOST_RESOURCE_BYTES).map_err(Into::into).and_then(|bytes| decode(&bytes, path.parent()));
        self.models.push(model.with_context(|| format!("cannot use the model {}", path.display()))?);
        self.by_type.push((filter, self.models.len() - 1));
        Ok(())
    }

    pub fn model(&self, id: ModelId) -> &Model {
        &self.models[id]
    }

    /// An entity's model and its scale. A resource that is not here is put on the list of those wanted.
    pub fn choose(&mut self, entity: &Entity, shape: Shape) -> (ModelId, f32) {
        if let Some(id) = entity.details.get(typed::MODEL_RESOURCE).flatten()
            && (self.resources.len() < MOST_RESOURCES || self.resources.contains_key(&id))
            && let Fetch::Loaded(model) = *self.resources.entry(id).or_insert(Fetch::Wanted)
        {
            let scale = entity.details.get(typed::MODEL_SCALE).filter(|scale| (1e-6..1e6).contains(scale));
            return (model, scale.unwrap_or(1.0));
        }
        let subject = || Subject::of_pdu(entity.state().pdu(), None);
        let chosen = self.by_type.iter().find(|(filter, _)| filter.evaluate(&subject()) == Some(true));
        (chosen.filter(|_| entity.details.is_entity).map_or(shape as usize, |(_, model)| *model), 1.0)
    }

    /// Asks for the resources that are wanted. `fetch` says whether an answer will come.
    pub fn ask(&mut self, mut fetch: impl FnMut(ResourceId) -> bool) {
        for (&id, state) in self.resources.iter_mut().filter(|(_, state)| **state == Fetch::Wanted) {
            *state = if fetch(id) { Fetch::Asked } else { Fetch::Failed };
        }
    }

    /// Forgets the fetches that gave nothing, so that they are tried again.
    pub fn retry(&mut self) {
        self.resources.retain(|_, state| matches!(state, Fetch::Loaded(_)));
    }

    pub fn is_waiting(&self) -> bool {
        self.resources.values().any(|state| matches!(state, Fetch::Wanted | Fetch::Asked))
    }

    /// Takes the answer to a fetch. The error is for the user.
    pub fn arrive(&mut self, id: ResourceId, model: Result<Model, String>) -> Result<(), String> {
        self.resources.insert(id, Fetch::Failed);
        let failure = |cause: &str| format!("Cannot show the model {}: {cause}", &id.to_string()[..12]);
        let model = model.map_err(|cause| failure(&cause))?;
        if self.resource_bytes + model.bytes() > MOST_RESOURCE_BYTES {
            return Err(failure("the models so far fill the gigabyte that is kept for them"));
        }
        self.resource_bytes += model.bytes();
        self.resources.insert(id, Fetch::Loaded(self.models.len()));
        self.models.push(model);
        Ok(())
    }
}
