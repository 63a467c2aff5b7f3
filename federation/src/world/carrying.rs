//! Where an object is, given its parent, and keeping an entity's `Spatial` in step with that.

use std::collections::BTreeSet;
use std::time::Duration;

use glam::{DQuat, DVec3};

use super::changes::borrowed;
use super::journal::{Payload, Rank, What};
use super::member::Member;
use super::object::Object;
use super::{ObjectId, Owner, World};
use crate::geodesy::Euler;
use crate::motion::{Kinematics, Reporter, Thresholds};
use crate::rpr::typed::SPATIAL;
use crate::time::Time;
use crate::vocabulary::{Transform, class, typed};

/// Dead reckoning does not follow the arc of a point on a turning parent, so that is looked at this often.
const LOOK_EVERY: Duration = Duration::from_millis(100);
/// What shows on a deck. Bridges make the heartbeats.
const POSITION_M: f64 = 0.1;
const ORIENTATION_DEG: f64 = 0.5;

#[derive(Debug, Default)]
pub(super) struct Carrying {
    /// The entities that have a `Transform`, and whose `Spatial` this node answers for.
    riders: BTreeSet<ObjectId>,
    /// Those that are to be compared with their parents.
    due: BTreeSet<ObjectId>,
    /// Those that were being carried when last compared, and of those the ones that were moving.
    carried: BTreeSet<ObjectId>,
    moving: BTreeSet<ObjectId>,
    look_at: Option<Time>,
}

impl Carrying {
    #[inline]
    pub fn next_deadline(&self) -> Time {
        if self.due.is_empty() { self.look_at.unwrap_or(Time::NEVER) } else { Time::ZERO }
    }
}

impl Transform {
    /// The motion of a point that is fixed to a body.
    fn on(&self, body: Kinematics) -> Kinematics {
        let (to_world, spin) = (body.orientation.to_rotation(), body.spin());
        let (arm, world_spin) = (to_world * self.offset(), to_world * spin);
        let (velocity, acceleration) = body.world_rates();
        Kinematics {
            position: body.position + arm,
            velocity: velocity + world_spin.cross(arm),
            acceleration: acceleration + world_spin.cross(world_spin.cross(arm)),
            orientation: Euler::from_rotation(to_world * self.rotation()),
            angular_velocity: self.rotation().conjugate() * spin,
            ..Kinematics::default()
        }
        .with_fitting_algorithm()
    }
}

fn at_rest(position: DVec3, rotation: DQuat) -> Kinematics {
    Kinematics { position, orientation: Euler::from_rotation(rotation), ..Kinematics::default() }
}

fn is_finite(motion: &Kinematics) -> bool {
    motion.position.is_finite() && motion.orientation.to_rotation().is_finite()
}

impl Object {
    /// The motion that a node has from its `Place` or its parent's motion, and its `Transform`.
    pub(crate) fn placed_by(&self, parent: impl FnOnce() -> Option<Kinematics>) -> Option<Kinematics> {
        let transform = self.get(typed::TRANSFORM);
        if self.is_entity() && transform.is_none() {
            return None;
        }
        let base = match self.get(typed::PLACE).filter(|_| !self.is_entity()) {
            Some(place) => at_rest(place.to_ecef(), place.local_to_world()),
            None => parent()?,
        };
        Some(transform.unwrap_or_default().on(base)).filter(is_finite)
    }

    /// Whether dead reckoning from the entity's last update has drifted from the truth, or a heartbeat is due.
    #[inline]
    pub(crate) fn is_motion_due(&self, thresholds: &Thresholds, now: Time, truth: &Kinematics) -> bool {
        let mut receivers = Reporter::default();
        self.entity_state().into_iter().for_each(|sent| receivers.sent(self.valid_at, &sent.into(), []));
        receivers.due(thresholds, now, truth, []).is_some()
    }
}

impl World {
    /// Any object's motion in world coordinates at `now`.
    ///
    /// An entity moves by itself unless it has a `Transform` and a parent that is somewhere. Any other node is at its
    /// `Place`, or else at its parent, and from there at its `Transform`.
    pub fn kinematics_of(&self, object: &Object, now: Time) -> Option<Kinematics> {
        self.by_parent(object, now, super::DEEPEST_TREE).or_else(|| object.kinematics_at(now))
    }

    fn by_parent(&self, object: &Object, now: Time, depth: usize) -> Option<Kinematics> {
        if !self.carries(object, class::NODE) || object.is_simulated() {
            return None;
        }
        object.placed_by(|| {
            let parent = self.parent_of(object.id)?;
            self.by_parent(parent, now, depth.checked_sub(1)?).or_else(|| parent.kinematics_at(now))
        })
    }

    /// Has the entities at and below an object that has changed compared with their parents.
    pub(super) fn carry_below(&mut self, slot: usize) {
        let (object, Carrying { riders, due, carried, .. }) = (self.store.at(slot), &mut self.carrying);
        let has_transform = object.is_entity() && object.stored(typed::TRANSFORM.id).is_some();
        if has_transform && !object.removed && object.node_of(SPATIAL.id) == self.node {
            riders.insert(object.id);
        } else if riders.remove(&object.id) {
            carried.remove(&object.id);
        }
        if !riders.is_empty() {
            let below = self.tree.declared_subtree(object.id).into_iter().map(|(id, _)| id);
            due.extend(below.filter(|id| riders.contains(id)));
        }
    }

    #[inline]
    pub(super) fn carry(&mut self, now: Time) {
        if now < self.carrying.next_deadline() {
            return;
        }
        let mut due = std::mem::take(&mut self.carrying.due);
        if self.carrying.look_at.take_if(|at| now >= *at).is_some() {
            due.append(&mut self.carrying.moving);
        }
        due.into_iter().for_each(|id| self.carry_one(id, now));
        // Each has been placed by its topmost ancestor, so the updates just made call for no more.
        self.carrying.due.clear();
        if !self.carrying.moving.is_empty() {
            self.carrying.look_at.get_or_insert(now + LOOK_EVERY);
        }
    }

    fn carry_one(&mut self, id: ObjectId, now: Time) {
        let was_carried = self.carrying.carried.remove(&id);
        let Some(object) = self.store.by_id(id).filter(|it| it.node_of(SPATIAL.id) == self.node) else { return };
        let truth = match self.by_parent(object, now, super::DEEPEST_TREE) {
            Some(truth) => {
                self.carrying.carried.insert(id);
                self.carrying.moving.extend((!truth.is_stationary()).then_some(id));
                truth
            }
            // Its parent has gone, and it must not sail on alone. One that has left its parent is its owner's to move.
            None if was_carried && object.get(typed::PARENT).flatten().is_some() && !object.is_simulated() => {
                let Some(last) = object.kinematics_at(now) else { return };
                at_rest(last.position, last.orientation.to_rotation())
            }
            None => return,
        };
        let never = Duration::from_secs(u32::MAX.into());
        let thresholds = Thresholds {
            position_m: POSITION_M,
            orientation_deg: ORIENTATION_DEG,
            heartbeat: never,
            stationary_heartbeat: never,
            ..Thresholds::default()
        };
        if object.is_motion_due(&thresholds, now, &truth) {
            self.move_for_owner(object.slot(), &truth, now);
        }
    }

    fn move_for_owner(&mut self, slot: usize, truth: &Kinematics, now: Time) {
        let object = self.store.at(slot);
        let mut values = vec![(SPATIAL.id, SPATIAL.encode(truth))];
        if self.is_protected(object.id) {
            let Some(key) = self.key_for(object, SPATIAL.id) else { return };
            values.push(super::guard::seal(key, object, SPATIAL.id, &values[0].1, now));
        }
        match object.owner(SPATIAL.id) {
            Owner::Federate(owner) => self.apply(Member::NODE, slot, borrowed(&values), Rank::State, (owner, now, now)),
            // Other nodes take a custodian's word only with the whole object.
            _ => {
                self.apply(Member::DERIVER, slot, borrowed(&values), Rank::State, (object.updated_by, now, now));
                self.record(Member::NODE, now, What::Description { slot }, Payload::EMPTY);
            }
        }
    }
}
