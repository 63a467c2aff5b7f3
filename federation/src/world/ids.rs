//! How DIS ids and object ids stand for each other.

use simfed_pdus::dis::EntityId;
pub use simfed_pdus::native::{FederateId, NodeId, ObjectId, Owner, RequestId, Tenure};

/// What makes a DIS entity the same entity wherever it is heard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct DisKey {
    pub exercise: u8,
    pub entity: EntityId,
}

impl DisKey {
    #[inline]
    pub(super) fn packed(self) -> u64 {
        let EntityId { site, application, entity } = self.entity;
        u64::from(self.exercise) << 48 | u64::from(site) << 32 | u64::from(application) << 16 | u64::from(entity)
    }
}

impl std::hash::Hash for DisKey {
    #[inline]
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        state.write_u64(self.packed());
    }
}

impl From<DisKey> for ObjectId {
    fn from(key: DisKey) -> Self {
        Self { node: NodeId::NONE.0, serial: key.packed() }
    }
}

/// The DIS id that an entity has until its owner gives it one. Every node derives the same.
pub(super) fn default_entity_id(id: ObjectId) -> EntityId {
    // 0 means none, and the three highest numbers are reserved.
    const USABLE: u64 = 65_532;
    let part = |value: u64| (value % USABLE) as u16 + 1;
    EntityId {
        site: part(id.node),
        application: part((id.node >> 32).wrapping_add(id.serial / USABLE)),
        entity: part(id.serial),
    }
}
