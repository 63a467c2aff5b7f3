//! One near entity: its model and moving parts, shadow, trail, drop line and dead reckoning.

use glam::{Affine3A, DVec3, Mat3, Quat, Vec3};
use simfed_federation::geodesy::Geodetic;
use simfed_federation::motion::{Pose, articulations};
use simfed_federation::time::Time;

use super::{Layer, Look, Picture, Placement, Seen, Shot, linear};
use crate::models::Library;
use crate::scene::Trail;
use crate::shapes::{Joint, Shape};

/// Primary turret 1's azimuth, and primary gun 1's elevation.
const TURRET_AZIMUTH: u32 = 4096 + 11;
const GUN_ELEVATION: u32 = 4416 + 13;
/// Slower than a real rotor, which a screen cannot show.
const ROTOR_RADIANS_PER_SECOND: f64 = 17.0;
const REPORTED: [u8; 3] = [255, 200, 60];
const EXTRAPOLATED: [u8; 3] = [255, 255, 255];

/// A model as it is drawn.
pub(super) struct Figure {
    pub pose: Pose,
    pub up: Vec3,
    /// In metres, with the enlargement.
    pub length: f32,
}

/// How many times larger than life something of this length is drawn. Further away, it still looks a little smaller.
fn enlargement(shot: &Shot<'_>, length: f32, depth: f32) -> f32 {
    if !shot.layers.has(Layer::Enlargement) {
        return 1.0;
    }
    let least_points = 34.0 * (length / 9.0).powf(0.18) * (2000.0 / depth).powf(0.12).clamp(0.62, 1.15);
    (least_points / (length * shot.view.points_per_metre(depth.into()) as f32)).max(1.0)
}

impl Picture {
    pub(super) fn add_figure(&mut self, shot: &Shot<'_>, library: &mut Library, rank: usize) {
        let seen = self.seen[rank];
        let Some(pose) = shot.scene.pose(seen.index, shot.now) else { return };
        let place = Geodetic::from_ecef(pose.position);
        let up = place.local_to_world() * DVec3::NEG_Z;
        let shape = shot.scene.tracks()[seen.index].shape;
        let is_riding = shot.scene.carrier(seen.index).is_some();
        let clearance = if shape.is_grounded() { 0.0 } else { place.height - shot.ground };
        if rank < self.model_count {
            let figure = self.add_model(shot, library, rank, Figure { pose, up: up.as_vec3(), length: 0.0 }, clearance);
            self.add_damage(shot, &seen, &figure);
        }
        if shot.layers.has(Layer::Trails) && shape != Shape::Avatar && !is_riding {
            self.add_trail(shot, &seen, pose.position);
        }
        if shot.layers.has(Layer::DropLines) && clearance.abs() > 5.0 && !is_riding {
            let ends = [pose.position, pose.position - up * clearance].map(|end| shot.offset(end));
            self.line(ends, seen.side.colour(), [0.35, 0.12], 1.0);
            self.sprite(Look::Ring, ends[1], 3.0, seen.side.colour(), 0.5);
        }
        if shot.layers.has(Layer::Reckoning) && !is_riding {
            let track = &shot.scene.tracks()[seen.index];
            let ends = [track.motion.position, track.position(shot.now)].map(|end| shot.offset(end));
            self.line(ends, REPORTED, [1.0; 2], 1.5);
            self.sprite(Look::Diamond, ends[0], 7.0, REPORTED, 1.0);
            self.sprite(Look::Ring, ends[1], 7.0, EXTRAPOLATED, 1.0);
        }
    }

    fn add_model(
        &mut self,
        shot: &Shot<'_>,
        library: &mut Library,
        rank: usize,
        mut figure: Figure,
        clearance: f64,
    ) -> Figure {
        let Seen { index, depth, side, is_destroyed, .. } = self.seen[rank];
        let (entity, track) = (&shot.scene.entities()[index], &shot.scene.tracks()[index]);
        let (id, scale) = library.choose(entity, track.shape);
        let model = library.model(id);
        let mut factor = enlargement(shot, model.length * scale, depth);
        // What stands on a deck grows with the ship, or the ship would swallow it.
        if let Some((parent, mount)) = shot.scene.carrier(index)
            && let length = shot.scene.tracks()[parent].shape.length()
            && mount.offset.length() < f64::from(length)
        {
            factor = enlargement(shot, length, depth);
            let arm = figure.pose.rotation * mount.rotation.conjugate() * mount.offset;
            figure.pose.position += arm * f64::from(factor - 1.0);
        }
        figure.length = model.length * scale * factor;
        let seen = &mut self.seen[rank];
        seen.radius = figure.length / 2.0 * shot.view.points_per_metre(depth.into()) as f32;
        seen.at = shot.view.project(figure.pose.position).map_or(seen.at, |(at, _)| at);

        let (rotation, origin) = (figure.pose.rotation.as_quat(), shot.offset(figure.pose.position));
        let body = Affine3A::from_scale_rotation_translation(Vec3::splat(scale * factor), rotation, origin);
        let elapsed = if track.motion.frozen { 0.0 } else { shot.now.seconds_since(track.true_at) };
        let angle = |parameter| {
            let part = articulations(entity.state()).find(|part| part.parameter == parameter);
            part.map(|part| part.after(elapsed).value).filter(|angle| angle.is_finite()).unwrap_or(0.0)
        };
        let spin = shot.now.seconds_since(Time::ZERO) * ROTOR_RADIANS_PER_SECOND % std::f64::consts::TAU;
        let about = |pivot: Vec3, turn: Quat| Affine3A::from_rotation_translation(turn, pivot - turn * pivot);
        let slewed = |pivot| about(pivot, Quat::from_rotation_z(angle(TURRET_AZIMUTH)));
        let burn = [0.0, 0.25, 0.55, 0.93][usize::from(entity.state().appearance().damage())];
        let paint = linear(side.colour()).with_w(burn).into();
        let is_low = (0.0..f64::from(model.length * scale) * 30.0).contains(&clearance);
        let flatten = is_low.then(|| shadow(shot.sun.as_vec3(), figure.up, origin - figure.up * clearance as f32));
        for (number, part) in model.parts.iter().enumerate() {
            let transform = body
                * match part.joint {
                    Joint::Turret { pivot } => slewed(pivot),
                    Joint::Gun { pivot, trunnion } => {
                        slewed(pivot) * about(trunnion, Quat::from_rotation_y(angle(GUN_ELEVATION)))
                    }
                    Joint::Rotor { pivot } if !is_destroyed => about(pivot, Quat::from_rotation_z(spin as f32)),
                    Joint::Rotor { .. } | Joint::Fixed => Affine3A::IDENTITY,
                };
            let placed =
                |transform: Affine3A| ((id, number), Placement { transform: transform.to_cols_array_2d(), paint });
            self.parts.push(placed(transform));
            self.shadows.extend(flatten.map(|flatten| placed(flatten * transform)));
        }
        figure
    }

    fn add_trail(&mut self, shot: &Shot<'_>, seen: &Seen, head: DVec3) {
        let (strength, width) = if Some(seen.index) == shot.selected { (0.9, 2.2) } else { (0.6, 1.6) };
        let opacity = |age: f64| strength * (1.0 - age / Trail::SPAN).clamp(0.0, 1.0) as f32;
        let mut from = (shot.offset(head), strength);
        for (point, age) in shot.scene.entities()[seen.index].trail.points(shot.now) {
            let to = (shot.offset(point), opacity(age));
            self.line([from.0, to.0], seen.side.colour(), [from.1, to.1], width);
            if age >= Trail::SPAN {
                return;
            }
            from = to;
        }
    }
}

/// Projects along the sun's rays onto the level plane through a point.
fn shadow(sun: Vec3, up: Vec3, through: Vec3) -> Affine3A {
    let slant = sun / sun.dot(up).max(0.3);
    let flatten = Mat3::IDENTITY - Mat3::from_cols(slant * up.x, slant * up.y, slant * up.z);
    Affine3A::from_mat3_translation(flatten, slant * up.dot(through))
}
