//! Classes that one node adds reach the others, and those who join later.

use std::time::Duration;

use simfed_pdus::native::{self, Record};

use super::{News, Rejection, Replica};
use crate::schema::{AttributeId, MergeError, Module, Schema};
use crate::time::Time;
use crate::world::{NodeId, World};

/// Of the nodes that could answer a newcomer, each waits this much longer than the one before.
const TURN: Duration = Duration::from_millis(400);
/// Nodes whose classes conflict never agree, so they try less and less often.
const FIRST_RETRY: Duration = Duration::from_secs(2);
const LONGEST_RETRY: Duration = Duration::from_secs(600);

#[derive(Debug)]
pub(super) struct Classes {
    /// What the others have been sent, or can be expected to ask for by their digests.
    shared: Schema,
    changes: u64,
    pub digest: u64,
    last_conflict: Option<(NodeId, String)>,
}

impl Classes {
    pub fn new(world: &World) -> Self {
        Self {
            shared: world.schema().clone(),
            changes: world.schema_changes(),
            digest: digest(world.schema()),
            last_conflict: None,
        }
    }

    /// What the world has gained, other than by [`Self::merge`], since the last call, as JSON.
    #[inline]
    pub fn take_additions(&mut self, world: &World) -> Option<String> {
        let earlier = (world.schema_changes() != self.changes).then(|| std::mem::replace(self, Self::new(world)))?;
        additions_as_json(world.schema(), &earlier.shared)
    }

    pub fn all_additions(world: &World) -> Option<String> {
        additions_as_json(world.schema(), &Schema::builtin())
    }

    /// Adds classes that the others have already.
    pub fn merge(&mut self, world: &mut World, module: Module) -> Result<(), MergeError> {
        let has_unsent = world.schema_changes() != self.changes;
        world.merge_modules([module])?;
        if !has_unsent {
            *self = Self::new(world);
        }
        Ok(())
    }
}

/// A sum over names, so the order of merging does not matter.
fn digest(schema: &Schema) -> u64 {
    let classes = schema
        .classes()
        .flat_map(|class| class.attributes().map(|it| it.id.0).chain([1]).map(|id| class.id.0.wrapping_mul(id | 1)));
    let types = schema.definitions().data_types.iter().map(|data_type| AttributeId::of(&data_type.name).0);
    classes.chain(types).fold(0, u64::wrapping_add)
}

/// What `schema` has that `base` has not, if anything, as JSON.
pub(crate) fn additions(schema: &Schema, base: &Schema) -> Option<Module> {
    let (mut module, base) = (schema.definitions().clone(), base.definitions());
    let classes: foldhash::HashMap<_, _> = base.classes.iter().map(|class| (&class.name, class)).collect();
    let types: foldhash::HashMap<_, _> = base.data_types.iter().map(|data_type| (&data_type.name, data_type)).collect();
    module.classes.retain(|class| classes.get(&class.name) != Some(&class));
    module.data_types.retain(|data_type| types.get(&data_type.name) != Some(&data_type));
    (!module.classes.is_empty() || !module.data_types.is_empty()).then_some(module)
}

fn additions_as_json(schema: &Schema, base: &Schema) -> Option<String> {
    serde_json::to_string(&additions(schema, base)?).ok()
}

impl Replica {
    /// Whether every living node has said that it has the classes that this one has.
    pub fn agrees_on_classes(&self) -> bool {
        self.peers().all(|peer| peer.schema == self.classes.digest)
    }

    /// Sends what this node's federates have just added, ahead of any object of those classes.
    #[inline]
    pub(super) fn announce_classes(&mut self, world: &World, now: Time) {
        let json = self.classes.take_additions(world);
        self.send_classes(json, false, now);
    }

    /// Sends all our classes if a peer's digest has differed from ours for a while.
    pub(super) fn share_classes(&mut self, world: &World, now: Time) {
        let (ours, mut is_due) = (self.classes.digest, false);
        let rank = self.peers().filter(|peer| peer.schema == ours && peer.node > self.node).count().min(8) as u32;
        for peer in self.peers.values_mut().filter(|peer| peer.is_alive()) {
            peer.classes_due = match peer.classes_due {
                _ if peer.schema == ours => None,
                None => Some((now + TURN * rank + TURN / 8, FIRST_RETRY)),
                Some((at, retry)) if at <= now => {
                    is_due = true;
                    Some((now + retry, (retry * 2).min(LONGEST_RETRY)))
                }
                waiting => waiting,
            };
        }
        if is_due {
            self.send_classes(Classes::all_additions(world), true, now);
        }
    }

    fn send_classes(&mut self, json: Option<String>, is_complete: bool, now: Time) {
        if let Some(json) = json {
            self.publisher.transmitter.push_event(&Record::Module(native::Module { is_complete, json: &json }), now);
        }
    }

    pub(super) fn merge_classes(&mut self, world: &mut World, node: NodeId, record: &native::Module<'_>) {
        let Ok(module) = serde_json::from_str::<Module>(record.json) else {
            return self.counters.reject(Rejection::Malformed);
        };
        match self.classes.merge(world, module) {
            Ok(()) => {}
            // A part may lean on classes that we have yet to get. The digests then differ, and the whole is sent.
            Err(_) if !record.is_complete => {}
            Err(conflict) => {
                let cause = format!("its classes were not taken: {conflict}");
                if self.classes.last_conflict.replace((node, cause.clone())) != Some((node, cause.clone())) {
                    self.tell(News::Mismatch { node, cause });
                }
            }
        }
    }
}
