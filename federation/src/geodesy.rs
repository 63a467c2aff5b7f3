//! WGS 84 positions, attitudes and local frames.
//!
//! World coordinates are Earth-centred and Earth-fixed (ECEF), in metres. Body axes point forward, right and down;
//! local axes point north, east and down. Results are finite at the poles and at the Earth's centre too.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use glam::{DQuat, DVec2, DVec3};

/// The ellipsoid's semi-major axis, in metres.
pub const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
/// The ellipsoid's semi-minor axis, in metres.
pub const POLAR_RADIUS: f64 = EQUATORIAL_RADIUS * (1.0 - FLATTENING);

const FLATTENING: f64 = 1.0 / 298.257_223_563;
const ECCENTRICITY_SQUARED: f64 = FLATTENING * (2.0 - FLATTENING);

/// A place: degrees north, degrees east, and metres above the ellipsoid.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Geodetic {
    pub latitude: f64,
    pub longitude: f64,
    pub height: f64,
}

impl Geodetic {
    /// The place in world coordinates.
    pub fn to_ecef(self) -> DVec3 {
        let latitude = DVec2::from_angle(self.latitude.to_radians());
        let up = (DVec2::from_angle(self.longitude.to_radians()) * latitude.x).extend(latitude.y);
        position_by_normal(up, self.height)
    }

    /// The place at a world position: good to a micrometre from 3,000 km down to beyond the Moon, and finite below.
    pub fn from_ecef(position: DVec3) -> Self {
        // Bowring's iteration, with angles held as (cosine, sine) so that it needs no trigonometry.
        const FOCAL_SQUARED: f64 = ECCENTRICITY_SQUARED * EQUATORIAL_RADIUS * EQUATORIAL_RADIUS;
        const RADII: DVec2 = DVec2::new(EQUATORIAL_RADIUS, POLAR_RADIUS);
        // `hypot` is slow, and needed only where squares overflow.
        let from_axis = Some(position.truncate().length()).filter(|it| it.is_finite());
        let point = DVec2::new(from_axis.unwrap_or_else(|| position.x.hypot(position.y)), position.z);
        let mut reduced = point * DVec2::new(POLAR_RADIUS, EQUATORIAL_RADIUS);
        let mut normal = DVec2::X;
        for _ in 0..2 {
            let unit = reduced.normalize_or(DVec2::X);
            let centre_of_curvature =
                unit * unit * unit * DVec2::new(FOCAL_SQUARED / EQUATORIAL_RADIUS, -FOCAL_SQUARED / POLAR_RADIUS);
            normal = point - centre_of_curvature;
            // Within 43 km of the Earth's centre the normal can point across the axis.
            normal.x = normal.x.max(0.0);
            reduced = normal * RADII;
        }
        let latitude = normal.normalize_or(DVec2::X);
        Self {
            latitude: latitude.to_angle().to_degrees(),
            longitude: position.y.atan2(position.x).to_degrees(),
            height: point.dot(latitude) - (latitude * RADII).length(),
        }
    }

    /// The rotation from north, east and down at this place to world axes.
    pub fn local_to_world(self) -> DQuat {
        DQuat::from_rotation_z(self.longitude.to_radians())
            * DQuat::from_rotation_y(-FRAC_PI_2 - self.latitude.to_radians())
    }
}

/// A DIS orientation: radians about z, then the new y, then the new x, taking world axes to body axes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Euler {
    pub psi: f64,
    pub theta: f64,
    pub phi: f64,
}

impl Euler {
    /// The rotation that takes a vector in body axes to world axes.
    pub fn to_rotation(self) -> DQuat {
        DQuat::from_rotation_z(self.psi) * DQuat::from_rotation_y(self.theta) * DQuat::from_rotation_x(self.phi)
    }

    /// The angles of a rotation, with `theta` within ±π/2 and the others within ±π. In gimbal lock `phi` is zero.
    pub fn from_rotation(q: DQuat) -> Self {
        // Half the sum and half the difference of psi and phi keep their precision right up to gimbal lock.
        const LOCKED: f64 = 1e-9;
        let sum = DVec2::new(q.w - q.y, q.z + q.x);
        let difference = DVec2::new(q.w + q.y, q.z - q.x);
        let half_sum = if sum.length() < LOCKED { difference } else { sum }.to_angle();
        let half_difference = if difference.length() < LOCKED { sum } else { difference }.to_angle();
        Self {
            psi: wrap_angle(half_sum + half_difference),
            theta: 2.0 * difference.length().atan2(sum.length()) - FRAC_PI_2,
            phi: wrap_angle(half_sum - half_difference),
        }
    }

    /// The smallest turn that takes this orientation to `other`, in radians.
    pub fn angle_to(self, other: Self) -> f64 {
        if self == other { 0.0 } else { turn_between(self.to_rotation(), other.to_rotation()).length() }
    }
}

impl From<[f32; 3]> for Euler {
    #[inline]
    fn from([psi, theta, phi]: [f32; 3]) -> Self {
        Self { psi: psi.into(), theta: theta.into(), phi: phi.into() }
    }
}

impl From<Euler> for [f32; 3] {
    #[inline]
    fn from(euler: Euler) -> Self {
        [euler.psi as f32, euler.theta as f32, euler.phi as f32]
    }
}

/// An orientation against the local horizon, in degrees: clockwise from north, nose up, right side down.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Attitude {
    pub heading: f64,
    pub pitch: f64,
    pub roll: f64,
}

impl Attitude {
    /// The attitude of a body at `place`, with the heading from 0 up to 360.
    pub fn from_euler(orientation: Euler, place: &Geodetic) -> Self {
        let local = Euler::from_rotation(place.local_to_world().conjugate() * orientation.to_rotation());
        let turned = local.psi.to_degrees() + 360.0;
        Self {
            heading: if turned < 360.0 { turned } else { turned - 360.0 },
            pitch: local.theta.to_degrees(),
            roll: local.phi.to_degrees(),
        }
    }

    /// The DIS orientation of a body with this attitude at `place`.
    pub fn to_euler(self, place: &Geodetic) -> Euler {
        let local =
            Euler { psi: self.heading.to_radians(), theta: self.pitch.to_radians(), phi: self.roll.to_radians() };
        Euler::from_rotation(place.local_to_world() * local.to_rotation())
    }
}

/// Cartesian axes that point north, east and down at one place. Their plane does not follow the Earth's curve.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LocalFrame {
    /// The place, in world coordinates.
    pub origin: DVec3,
    /// Takes a direction in local axes to world axes.
    pub rotation: DQuat,
}

impl LocalFrame {
    /// The frame whose origin is `place`.
    pub fn at(place: Geodetic) -> Self {
        Self { origin: place.to_ecef(), rotation: place.local_to_world() }
    }

    /// The world position of a point given in metres north, east and down.
    pub fn to_world(&self, local: DVec3) -> DVec3 {
        self.origin + self.rotation * local
    }

    /// A world position in metres north, east and down.
    pub fn to_local(&self, world: DVec3) -> DVec3 {
        self.rotation.conjugate() * (world - self.origin)
    }
}

/// The world position at `height` over the point of the ellipsoid whose unit normal is `up`.
pub fn position_by_normal(up: DVec3, height: f64) -> DVec3 {
    let normal_radius = EQUATORIAL_RADIUS / (1.0 - ECCENTRICITY_SQUARED * up.z * up.z).sqrt();
    up * (normal_radius + height) - DVec3::Z * (ECCENTRICITY_SQUARED * normal_radius * up.z)
}

/// The same angle within ±π.
pub fn wrap_angle(radians: f64) -> f64 {
    if radians.abs() <= PI { radians } else { (radians + PI).rem_euclid(TAU) - PI }
}

/// The shortest turn from one orientation to another: its axis in world axes, scaled by its angle in radians.
pub fn turn_between(from: DQuat, to: DQuat) -> DVec3 {
    let turn = to * from.conjugate();
    let (axis, sine) = turn.xyz().normalize_and_length();
    if turn.is_finite() { axis * (2.0 * sine.atan2(turn.w.abs())).copysign(turn.w) } else { DVec3::NAN }
}
