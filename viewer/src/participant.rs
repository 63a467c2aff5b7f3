//! A user who takes part: from the camera and the pointer to an avatar, events and moved objects.
//!
//! Pointing is resting the pointer on an object, touching is holding the button on it, and grabbing is dragging it.
//! Every start has its stop, and they nest in that order.

use std::collections::VecDeque;

use glam::{DVec3, Vec2};
use serde_json::json;
use simfed_federation::geodesy::{Attitude, Euler, Geodetic};
use simfed_federation::motion::{Kinematics, Pose};
use simfed_federation::rpr;
use simfed_federation::schema::AttributeId;
use simfed_federation::time::Time;
use simfed_federation::vocabulary::{Transform, typed};
use simfed_federation::world::ObjectId;

use crate::camera::View;
use crate::scene::Scene;
use crate::source::Command;

/// The avatar and a dragged object are sent at most this often, in seconds.
const INTERVAL: f64 = 0.05;
/// A viewpoint that has not changed is still repeated, since a gateway that was lost has forgotten it.
const HEARTBEAT: f64 = 2.0;
/// Older commands go if the source takes none for long.
const MOST_WAITING: usize = 256;

#[derive(Debug)]
struct Grab {
    id: ObjectId,
    /// The object when it was grabbed, and where the pointer then was at its height.
    from: Pose,
    handle: Option<DVec3>,
    /// Where it was last asked to go.
    position: DVec3,
}

#[derive(Debug)]
pub struct Participant {
    pub name: String,
    pointed: Option<ObjectId>,
    touched: Option<ObjectId>,
    grab: Option<Grab>,
    /// The last move of a drag is sent whatever the interval.
    last_move: Option<Command>,
    viewpoint: Kinematics,
    since_sent: f64,
    waiting: VecDeque<Command>,
}

impl Participant {
    pub fn new(name: String) -> Self {
        let (pointed, touched, grab, last_move, viewpoint, waiting) = Default::default();
        Self { name, pointed, touched, grab, last_move, viewpoint, since_sent: HEARTBEAT, waiting }
    }

    fn event(&mut self, name: &'static str, target: ObjectId, position: Option<DVec3>) {
        let mut data = json!({ "participant": self.name });
        if let Some(Geodetic { latitude, longitude, height }) = position.map(Geodetic::from_ecef) {
            (data["latitude"], data["longitude"], data["height"]) = (latitude.into(), longitude.into(), height.into());
        }
        self.waiting.push_back(Command::Event { name, target, data: data.to_string() });
    }

    /// Says what the pointer is on.
    pub fn point(&mut self, at: Option<ObjectId>) {
        let before = std::mem::replace(&mut self.pointed, at);
        self.switch(before, at, ["point.stop", "point.start"]);
    }

    /// Says what the button is held on. Letting go ends a grab.
    pub fn touch(&mut self, on: Option<ObjectId>) {
        if let Some(grab) = self.grab.take() {
            self.waiting.extend(self.last_move.take());
            self.event("grab.stop", grab.id, Some(grab.position));
        }
        let before = std::mem::replace(&mut self.touched, on);
        self.switch(before, on, ["touch.stop", "touch.start"]);
    }

    fn switch(&mut self, from: Option<ObjectId>, to: Option<ObjectId>, names: [&'static str; 2]) {
        for (name, target) in names.into_iter().zip([from, to]).filter(|_| from != to) {
            target.into_iter().for_each(|target| self.event(name, target, None));
        }
    }

    /// Moves an object at its own height, as the pointer has gone from the first point to the second.
    pub fn drag(&mut self, id: ObjectId, [start, end]: [Vec2; 2], view: &View, scene: &Scene, now: Time) {
        if self.grab.is_none() {
            let Some(from) = scene.index_of(id).and_then(|index| scene.pose(index, now)) else { return };
            let handle = view.surface_at(start, Geodetic::from_ecef(from.position).height);
            self.grab = Some(Grab { id, from, handle, position: from.position });
            self.event("grab.start", id, Some(from.position));
            self.waiting.extend(moved(scene, id, &from, from.position, now).map(|(it, _)| Command::Take(id, it)));
        }
        let Some(Grab { from, handle: Some(handle), position, .. }) = &mut self.grab else { return };
        let height = Geodetic::from_ecef(from.position).height;
        if let Some(pointed) = view.surface_at(end, height) {
            *position = Geodetic { height, ..Geodetic::from_ecef(from.position + pointed - *handle) }.to_ecef();
            self.last_move = moved(scene, id, from, *position, now).map(|(it, value)| Command::Move(id, it, value));
        }
    }

    /// Lets time pass, with the camera where it now is.
    pub fn advance(&mut self, seconds: f64, view: &View) {
        self.since_sent += seconds;
        let viewpoint = Kinematics {
            position: view.eye,
            orientation: Euler::from_rotation(view.rotation),
            ..Kinematics::default()
        };
        let has_moved = viewpoint != self.viewpoint;
        if self.since_sent >= HEARTBEAT || (self.since_sent >= INTERVAL && (has_moved || self.last_move.is_some())) {
            (self.viewpoint, self.since_sent) = (viewpoint, 0.0);
            self.waiting.extend([Command::Look(viewpoint)].into_iter().chain(self.last_move.take()));
        }
    }

    /// Stops whatever has been started.
    pub fn leave(&mut self) {
        self.touch(None);
        self.point(None);
    }

    /// Offers the commands in order, and keeps those from the first that `send` does not take.
    pub fn flush(&mut self, mut send: impl FnMut(&Command) -> bool) {
        while self.waiting.front().is_some_and(&mut send) || self.waiting.len() > MOST_WAITING {
            self.waiting.pop_front();
        }
    }
}

/// The attribute that places an object, with the value that puts it at `position`. An avatar is its participant's alone.
fn moved(scene: &Scene, id: ObjectId, from: &Pose, position: DVec3, now: Time) -> Option<(AttributeId, Vec<u8>)> {
    let index = scene.index_of(id)?;
    let details = &scene.entities()[index].details;
    let transform = details.get(typed::TRANSFORM).unwrap_or_default();
    let place = Geodetic::from_ecef(position);
    if details.participant.is_some() {
        None
    } else if let Some(parent) = scene.carrier(index).and_then(|(parent, _)| scene.pose(parent, now)) {
        let DVec3 { x, y, z } = parent.rotation.conjugate() * (position - parent.position);
        Some((typed::TRANSFORM.id, typed::TRANSFORM.encode(&Transform { x, y, z, ..transform })))
    } else if details.is_entity {
        let attitude = Attitude::from_euler(Euler::from_rotation(from.rotation), &Geodetic::from_ecef(from.position));
        let at_rest = Kinematics { position, orientation: attitude.to_euler(&place), ..Kinematics::default() };
        Some((rpr::attribute::SPATIAL, rpr::typed::SPATIAL.encode(&at_rest)))
    } else {
        let anchor = Geodetic::from_ecef(position - place.local_to_world() * transform.offset());
        Some((typed::PLACE.id, typed::PLACE.encode(&anchor)))
    }
}
