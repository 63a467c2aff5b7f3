//! The hierarchy, as it is at the time of the call.

use super::{Federate, ObjectId, Result, Values};
use crate::motion::Kinematics;
use crate::vocabulary::{Transform, class, typed};
use crate::world::Object;

impl Federate {
    /// Makes any object the child of another. With a transform it is carried along; without, it only belongs there.
    pub fn set_parent(&self, id: ObjectId, parent: ObjectId, transform: Option<Transform>) -> Result<()> {
        let has_transform = self.change_object(id, |node, now| {
            let member = node.member;
            if !node.world.carries(node.object(id)?, class::NODE) {
                node.world.publishing(member, &[class::NODE], |world| world.attach(member, id, class::NODE, now))?;
            }
            Ok(node.object(id)?.get(typed::TRANSFORM).is_some())
        })?;
        let values = Values::new().with(typed::PARENT, &Some(parent));
        let values = match transform {
            Some(transform) => values.with(typed::TRANSFORM, &transform),
            // A value cannot be taken away, but an empty one is no transform.
            None if has_transform => values.with_bytes(typed::TRANSFORM.id, Vec::new()),
            None => values,
        };
        self.update(id, values)
    }

    pub fn parent_of(&self, id: ObjectId) -> Option<ObjectId> {
        self.shared.read(|node| node.world.parent_of(id).map(Object::id))
    }

    pub fn children_of(&self, id: ObjectId) -> Vec<ObjectId> {
        self.shared.read(|node| node.world.children_of(id).map(Object::id).collect())
    }

    /// Any object's motion in world coordinates now, through its ancestors if need be.
    pub fn locate(&self, id: ObjectId) -> Option<Kinematics> {
        self.shared.read(|node| node.world.kinematics_of(node.world.object(id)?, self.now()))
    }

    /// Narrows all subscriptions to a subtree and those of its root's `Neighbours`, or widens them again.
    pub fn set_locale(&self, root: impl Into<Option<ObjectId>>) -> Result<()> {
        let root = root.into();
        self.shared.change(|node, _| {
            node.world.set_locale(node.member, root);
            Ok(())
        })
    }
}
