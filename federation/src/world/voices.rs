//! The nodes of other sites, and through whom each is heard.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{NodeId, Object, World};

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
        // Versions are comparable only while they come from one node.
        let has_moved = |node| old.of(node) != voices.of(node);
        if old.iter().chain(voices.iter()).any(|(node, _)| has_moved(node)) {
            let concerned = self.objects().filter(|object| object.nodes().any(has_moved));
            for slot in concerned.map(Object::slot).collect::<Vec<_>>() {
                self.store.edit(slot, |object| object.forget_stamps(|object, it| has_moved(object.node_of(it))));
            }
        }
        old.iter().map(|(node, _)| node).filter(|&node| !voices.contains(node)).collect()
    }
}
