//! Hexagonal cells of the Earth, and the multicast groups that carry their state.
//!
//! The mapping is part of the wire protocol. `docs/interest.md` states it.

use std::collections::BTreeSet;

use glam::DVec3;
use h3o::{CellIndex, LatLng, Resolution};

use crate::geodesy::Geodetic;

/// Cells are about 45 km across.
const RESOLUTION: Resolution = Resolution::Four;
/// An entity that is noticed from further than this is in the base group, which everyone hears.
pub const LARGEST_NIMBUS_IN_A_CELL: f32 = 2000.0;
/// An entity's cell is worked out again once it has moved this far, so one on a border does not flap.
pub const STRIDE: f32 = 500.0;
/// The ellipsoid's least radius of curvature, where a metre turns the vertical most.
const TIGHTEST_CURVE: f64 = 6_335_439.0;
/// In radians, about 1,000 km. So many cells take up nearly all of the largest pool.
const WIDEST_COVER: f64 = 0.19;

/// The group that carries an entity's state: from 1 to `pool`, or 0 for the base group.
pub fn group_of(position: DVec3, nimbus: f32, pool: u16) -> u16 {
    let place = Geodetic::from_ecef(position);
    match LatLng::new(place.latitude, place.longitude) {
        Ok(place) if pool > 0 && nimbus <= LARGEST_NIMBUS_IN_A_CELL && position.is_finite() => {
            group_of_cell(place.to_cell(RESOLUTION), pool)
        }
        _ => 0,
    }
}

/// A position's cell by its base cell and digits, which is all of its index that differs from other cells'.
pub fn short_name(position: DVec3) -> Option<u32> {
    let place = Geodetic::from_ecef(position);
    let cell = LatLng::new(place.latitude, place.longitude).ok()?.to_cell(RESOLUTION);
    Some((u64::from(cell) >> 33) as u32 & 0x7_ffff)
}

/// The groups of all positions within `radius` metres of `centre`, or `None` if that is about all of the pool.
pub fn groups_within(centre: DVec3, radius: f64, pool: u16) -> Option<BTreeSet<u16>> {
    let place = Geodetic::from_ecef(centre);
    let angle = radius / (TIGHTEST_CURVE + place.height.min(0.0) - radius);
    let place = LatLng::new(place.latitude, place.longitude).ok()?;
    if pool == 0 || !centre.is_finite() || !(0.0..WIDEST_COVER).contains(&angle) {
        return None;
    }
    let (up, first) = (vertical(place), place.to_cell(RESOLUTION));
    let (mut groups, mut seen, mut covered) = (BTreeSet::new(), BTreeSet::from([first]), vec![first]);
    while let Some(cell) = covered.pop() {
        groups.insert(group_of_cell(cell, pool));
        if groups.len() == usize::from(pool) {
            return None;
        }
        covered.extend(cell.grid_disk_safe(1).filter(|&next| seen.insert(next) && border_is_within(next, up, angle)));
    }
    Some(groups)
}

/// Deals the groups out over each base cell as a lattice. A hash would give some groups several times their share of
/// an exercise's cells.
fn group_of_cell(cell: CellIndex, pool: u16) -> u16 {
    const STEPS: [(i64, i64); 7] = [(0, 0), (-1, -1), (0, 1), (-1, 0), (1, 0), (0, -1), (1, 1)];
    /// A prime above the largest pool, so its powers only reorder the groups. Each base cell gets an order of its own.
    const SHUFFLE: i64 = 1031;
    let (mut i, mut j) = (0, 0);
    for (level, digit) in
        Resolution::range(Resolution::One, RESOLUTION).flat_map(|it| cell.direction_at(it)).enumerate()
    {
        (i, j) = if level % 2 == 0 { (2 * i + j, 3 * j - i) } else { (3 * i - j, i + 2 * j) };
        let (step_i, step_j) = STEPS[usize::from(u8::from(digit))];
        (i, j) = (i + step_i, j + step_j);
    }
    let (pool, base) = (i64::from(pool), i64::from(u8::from(cell.base_cell())));
    let shuffle = (0..base).fold(1, |power, _| power * SHUFFLE % pool);
    ((i + (pool.isqrt() + 1) * j + base) * shuffle).rem_euclid(pool) as u16 + 1
}

fn vertical(place: LatLng) -> DVec3 {
    let ((sin_lat, cos_lat), (sin_lng, cos_lng)) = (place.lat_radians().sin_cos(), place.lng_radians().sin_cos());
    DVec3::new(cos_lat * cos_lng, cos_lat * sin_lng, sin_lat)
}

fn border_is_within(cell: CellIndex, up: DVec3, angle: f64) -> bool {
    // A side's chord runs up to 20 m below its arc.
    const SAG: f64 = 4e-6;
    let corners: Vec<_> = cell.boundary().iter().map(|&corner| vertical(corner)).collect();
    corners.iter().zip(corners.iter().cycle().skip(1)).any(|(&from, &to)| {
        let along = ((up - from).dot(to - from) / from.distance_squared(to)).clamp(0.0, 1.0);
        up.distance(from.lerp(to, along)) <= angle + SAG
    })
}
