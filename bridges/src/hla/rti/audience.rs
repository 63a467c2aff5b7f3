//! Which federates subscribe to a class, worked out once so that a message does not ask them all.

use std::sync::Arc;

use foldhash::HashMap;
use simfed_federation::schema::ClassId;
use simfed_federation::world::World;

use super::Execution;
use super::federate::Federate;
use crate::hla::messages::FederateHandle;

#[derive(Debug, Default)]
pub(super) struct Audiences {
    by_class: HashMap<ClassId, Arc<[FederateHandle]>>,
    schema_changes: u64,
}

impl Audiences {
    /// After a federate has subscribed or resigned.
    pub fn forget(&mut self) {
        self.by_class.clear();
    }
}

impl Execution {
    /// In order, the federates that subscribe to a class or one above it, in any region, and perhaps some that did.
    /// Directed interactions do not count.
    pub fn audience(&mut self, world: &World, class: ClassId) -> Arc<[FederateHandle]> {
        if std::mem::replace(&mut self.audiences.schema_changes, world.schema_changes()) != world.schema_changes() {
            self.audiences.forget();
        }
        if let Some(audience) = self.audiences.by_class.get(&class) {
            return Arc::clone(audience);
        }
        let subscribes =
            |it: &&Federate| it.candidate_class(world, class).or(self.received_class(world, it, class, None)).is_some();
        let audience: Arc<[_]> = self.federates.values().filter(subscribes).map(|it| it.handle).collect();
        // Other nodes can name any number of classes that do not exist.
        if world.schema().class(class).is_some() {
            self.audiences.by_class.insert(class, Arc::clone(&audience));
        }
        audience
    }
}
