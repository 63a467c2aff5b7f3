//! Projection, picking rays and the horizon, all in f64. Only offsets from the eye are ever made f32, so nothing jitters.

mod framing;
mod rig;

use glam::{DMat3, DQuat, DVec2, DVec3, Vec2};
use simfed_federation::geodesy::{EQUATORIAL_RADIUS, POLAR_RADIUS};

pub use rig::{Mode, Rig, Subject};

/// Nothing nearer than this many metres is drawn.
pub const NEAR: f64 = 0.2;
const VERTICAL_FIELD_DEGREES: f64 = 42.0;
/// What hides things is a little smaller than the Earth, since sea level is below the ellipsoid in places.
const SUNK: f64 = 150.0;

/// The window, in points from its top left.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Viewport {
    pub size: Vec2,
    /// The corners of the part that no panel covers. The camera looks through its middle.
    pub clear: [Vec2; 2],
}

impl Viewport {
    /// A window with no panels.
    pub fn whole(size: Vec2) -> Self {
        Self { size, clear: [Vec2::ZERO, size] }
    }

    /// How many points a metre covers, a metre away.
    pub fn focal(&self) -> f64 {
        f64::from(self.size.y) / 2.0 / (VERTICAL_FIELD_DEGREES / 2.0).to_radians().tan()
    }

    pub fn centre(&self) -> DVec2 {
        self.clear[0].midpoint(self.clear[1]).as_dvec2()
    }
}

/// A camera for one frame.
#[derive(Clone, Copy, Debug)]
pub struct View {
    pub eye: DVec3,
    /// From forward, right and down to world axes, as for any body.
    pub rotation: DQuat,
    pub viewport: Viewport,
    /// How far away the things of interest are, in metres.
    pub range: f64,
    to_camera: DMat3,
    focal: f64,
    centre: DVec2,
    /// The eye, in a space where the Earth is the unit sphere.
    scaled_eye: DVec3,
}

const TO_UNIT_SPHERE: DVec3 =
    DVec3::new(1.0 / (EQUATORIAL_RADIUS - SUNK), 1.0 / (EQUATORIAL_RADIUS - SUNK), 1.0 / (POLAR_RADIUS - SUNK));

impl View {
    pub fn new(eye: DVec3, rotation: DQuat, range: f64, viewport: Viewport) -> Self {
        let (to_camera, focal, centre) = (DMat3::from_quat(rotation.conjugate()), viewport.focal(), viewport.centre());
        Self { eye, rotation, viewport, range, to_camera, focal, centre, scaled_eye: eye * TO_UNIT_SPHERE }
    }

    /// Where a position appears and how far ahead it is, unless it is behind the camera.
    #[inline]
    pub fn project(&self, position: DVec3) -> Option<(Vec2, f64)> {
        let DVec3 { x: ahead, y: right, z: down } = self.to_camera * (position - self.eye);
        (ahead > NEAR).then(|| ((self.centre + DVec2::new(right, down) * (self.focal / ahead)).as_vec2(), ahead))
    }

    /// How many points a metre covers at a distance.
    #[inline]
    pub fn points_per_metre(&self, distance: f64) -> f64 {
        self.focal / distance.max(NEAR)
    }

    /// Whether the Earth's far side hides a position. What is only under the surface, such as a submarine, shows.
    #[inline]
    pub fn is_beyond_horizon(&self, position: DVec3) -> bool {
        let sight = position * TO_UNIT_SPHERE - self.scaled_eye;
        let (towards_centre, horizon) = (-sight.dot(self.scaled_eye), self.scaled_eye.length_squared() - 1.0);
        horizon > 0.0 && towards_centre > horizon && towards_centre * towards_centre > horizon * sight.length_squared()
    }

    /// The direction in which a point of the window looks.
    pub fn ray(&self, point: Vec2) -> DVec3 {
        let offset = point.as_dvec2() - self.centre;
        self.rotation * DVec3::new(self.focal, offset.x, offset.y).normalize()
    }

    /// Where a point's ray first meets the surface at this height above the ellipsoid.
    pub fn surface_at(&self, point: Vec2, height: f64) -> Option<DVec3> {
        let (ray, radii) = (self.ray(point), radii(height));
        let (origin, along) = (self.eye / radii, ray / radii);
        let (a, b, c) = (along.length_squared(), origin.dot(along), origin.length_squared() - 1.0);
        let root = (b * b - a * c).sqrt();
        [-b - root, -b + root].into_iter().find(|&it| it > 0.0).map(|it| self.eye + ray * (it / a))
    }
}

/// The semi-axes of the surface at a height above the ellipsoid.
pub fn radii(height: f64) -> DVec3 {
    DVec3::new(EQUATORIAL_RADIUS, EQUATORIAL_RADIUS, POLAR_RADIUS) + height
}
