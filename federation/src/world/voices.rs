//! The nodes of other sites, and through whom each is heard.

use std::collections::BTreeMap;
use std::sync::Arc;

use foldhash::HashMap;

use super::{NodeId, Object, ObjectId, World};

/// Beyond this many nodes that have changed voice, every node is taken to have.
const MOST_REVOICED: usize = 65_536;

/// How a node of another site is heard.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Voice {
    /// The gateway whose records count as that node's.
    pub through: NodeId,
    /// The link to its site is lost, and may yet return.
    pub is_stale: bool,
}

/// The living nodes of other sites. Clones share the table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Voices(Arc<BTreeMap<NodeId, Voice>>);

impl Voices {
    /// The node that speaks for `node`, which is that node itself unless it is of another site.
    #[inline]
    pub fn of(&self, node: NodeId) -> NodeId {
        self.0.get(&node).map_or(node, |voice| voice.through)
    }

    #[inline]
    pub fn contains(&self, node: NodeId) -> bool {
        self.0.contains_key(&node)
    }

    /// In order of id.
    pub fn iter(&self) -> impl Iterator<Item = (NodeId, Voice)> {
        self.0.iter().map(|(node, voice)| (*node, *voice))
    }
}

/// Of two entries for a node, the later counts.
impl FromIterator<(NodeId, Voice)> for Voices {
    fn from_iter<I: IntoIterator<Item = (NodeId, Voice)>>(entries: I) -> Self {
        Self(Arc::new(entries.into_iter().collect()))
    }
}

/// When nodes came to be heard through another gateway.
///
/// Versions compare only while they come from one node, so such a node's objects must forget theirs. Each does when its
/// next record comes, which spares a search of the world.
#[derive(Debug, Default)]
pub(super) struct Revoicings {
    pub count: u32,
    /// The count at each node's latest, and at that of all the nodes that are not listed.
    latest: HashMap<NodeId, u32>,
    floor: u32,
}

impl Revoicings {
    fn note(&mut self, nodes: Vec<NodeId>) {
        if nodes.is_empty() {
            return;
        }
        if self.latest.len() + nodes.len() > MOST_REVOICED {
            self.latest.clear();
            self.floor = self.count;
        }
        self.count += 1;
        self.latest.extend(nodes.into_iter().map(|node| (node, self.count)));
    }

    fn outdates(&self, object: &Object, node: NodeId) -> bool {
        object.stamped_as_of != self.count && object.stamped_as_of < *self.latest.get(&node).unwrap_or(&self.floor)
    }
}

impl World {
    /// The nodes of other sites, as this node hears them.
    #[inline]
    pub fn voices(&self) -> &Voices {
        &self.voices
    }

    /// Whether the object is kept at a site to which the link is lost, so that its state may be out of date.
    pub fn is_stale(&self, object: &Object) -> bool {
        self.voices.0.get(&object.keeper()).is_some_and(|voice| voice.is_stale)
    }

    /// Returns the nodes that are no longer listed.
    pub(crate) fn set_voices(&mut self, voices: Voices) -> Vec<NodeId> {
        let old = std::mem::replace(&mut self.voices, voices.clone());
        let nodes = old.iter().chain(voices.iter()).map(|(node, _)| node);
        self.revoicings.note(nodes.filter(|&node| old.of(node) != voices.of(node)).collect());
        old.iter().map(|(node, _)| node).filter(|&node| !voices.contains(node)).collect()
    }

    /// The version of the last record about an object from whoever now speaks for its keeper, or 0.
    pub(crate) fn keepers_stamp(&self, object: &Object) -> u64 {
        if self.revoicings.outdates(object, object.keeper()) { 0 } else { object.stamp }
    }

    /// The slot of the object that a record is about, once its stamps can be compared with that record's version.
    #[inline]
    pub(super) fn slot_for_record(&mut self, id: ObjectId) -> Option<usize> {
        let object = self.store.by_id(id)?;
        let slot = object.slot();
        if object.stamped_as_of != self.revoicings.count {
            self.forget_outdated_stamps(slot);
        }
        Some(slot)
    }

    #[cold]
    fn forget_outdated_stamps(&mut self, slot: usize) {
        self.store.edit(slot, |object| {
            object.forget_stamps(|object, it| self.revoicings.outdates(object, object.node_of(it)));
            object.stamped_as_of = self.revoicings.count;
        });
    }
}

#[cfg(test)]
mod tests {
    use simfed_pdus::native::{self, Bytes, Values};

    use super::*;
    use crate::replication::records;
    use crate::rpr::attribute::MARKING;
    use crate::rpr::class::AIRCRAFT;
    use crate::time::Time;
    use crate::world::{Origin, Registration};

    const FAR: NodeId = NodeId(9);

    fn heard_through(gateway: u64, others: std::ops::Range<u64>) -> Voices {
        let voice = Voice { through: NodeId(gateway), is_stale: false };
        others.map(NodeId).chain([FAR]).map(|node| (node, voice)).collect()
    }

    #[test]
    fn versions_start_again_only_for_a_node_that_has_changed_voice() {
        let (mut far, mut world, now) = (World::new(FAR), World::new(NodeId(1)), Time::ZERO);
        let (pilot, through) = (far.join("pilot"), world.join("federation"));
        far.publish(pilot, AIRCRAFT, None).unwrap();
        let jet = far.register(pilot, Registration::of(AIRCRAFT), now).unwrap();
        far.update(pilot, jet, &[(MARKING, &[0])], now, now).unwrap();
        let origin = |gateway| Origin { through, node: NodeId(gateway), time: now, now };
        let is_taken = |world: &mut World, gateway, version: u8| {
            let (value, mut buffer) = ([version], Vec::new());
            let values = Values::new([(MARKING.0, &value[..])], &mut buffer);
            let update = native::Update {
                object: jet,
                version: version.into(),
                time: 0,
                is_event: false,
                values,
                tag: Bytes(&[]),
            };
            world.merge_update(origin(gateway), &update, false).unwrap();
            *world.object(jet).unwrap().value(MARKING).unwrap() == value
        };

        world.set_voices(heard_through(2, 0..0));
        let mut buffer = Vec::new();
        let record = native::Object { version: 100, ..records::object(far.object(jet).unwrap(), &[], &mut buffer) };
        world.merge_object(origin(2), &record, &|_| true).unwrap();
        world.set_voices(heard_through(2, 20..21));
        assert_eq!(world.keepers_stamp(world.object(jet).unwrap()), 100);
        assert!(!is_taken(&mut world, 2, 99));

        world.set_voices(heard_through(3, 0..0));
        assert_eq!(world.keepers_stamp(world.object(jet).unwrap()), 0);
        assert!(is_taken(&mut world, 3, 50));
        assert!(!is_taken(&mut world, 3, 49));

        // The change is not lost when so many follow that the table starts again.
        world.set_voices(heard_through(4, 0..0));
        (1..8).for_each(|round| _ = world.set_voices(heard_through(4, round * 10_000..(round + 1) * 10_000)));
        assert!(world.revoicings.latest.len() <= MOST_REVOICED);
        assert!(is_taken(&mut world, 4, 5));
    }
}
