//! Finding the action.

use glam::DVec3;
use simfed_federation::geodesy::{Geodetic, LocalFrame};
use simfed_federation::time::Time;

use super::Viewport;
use super::rig::{FURTHEST, looking};
use crate::scene::Scene;
use crate::shapes::Shape;

/// A larger exercise is judged by a sample.
const MOST_SAMPLES: usize = 1000;
/// An entity this many times further out than nine in ten are is a stray, such as one left at 0° N 0° E.
const STRAY: f64 = 6.0;
/// How much of the clear part of the window the action fills.
const FILL: f64 = 0.86;

pub struct Framing {
    pub target: DVec3,
    pub distance: f64,
    pub tilt: f64,
}

/// The camera that shows what passes the filter, if anything does. Unless it is given, the tilt grows with the area.
pub fn fit(scene: &Scene, now: Time, viewport: &Viewport, heading: f64, tilt: Option<f64>) -> Option<Framing> {
    let tracks = scene.tracks();
    // Participants who framed each other's viewpoints would back away for ever.
    let counts = |&index: &usize| tracks[index].passes && tracks[index].shape != Shape::Avatar;
    // An odd stride, since simulators often number two sides in turn.
    let stride = |count: usize| count.div_ceil(MOST_SAMPLES) | 1;
    let mut indexes: Vec<_> = (0..tracks.len()).step_by(stride(tracks.len())).filter(counts).collect();
    if indexes.len() < MOST_SAMPLES / 10 {
        let all: Vec<_> = (0..tracks.len()).filter(counts).collect();
        indexes = all.iter().copied().step_by(stride(all.len())).collect();
    }
    let mut points: Vec<_> = indexes.iter().filter_map(|&index| scene.shown_position(index, now)).collect();
    let first = &tracks[*indexes.first().filter(|_| !points.is_empty())?];

    let middle = DVec3::from([0, 1, 2].map(|axis| quantile(points.iter().map(|point| point[axis]), 0.5)));
    let reach = STRAY * quantile(points.iter().map(|point| point.distance(middle)), 0.9);
    points.retain(|point| point.distance(middle) <= reach.max(50_000.0));

    let local = LocalFrame::at(Geodetic { height: 0.0, ..Geodetic::from_ecef(middle) });
    let corners = points.iter().map(|&point| local.to_local(point));
    let (low, high) = corners.fold((DVec3::MAX, DVec3::MIN), |(low, high), it| (low.min(it), high.max(it)));
    let lowest = points.iter().map(|&point| Geodetic::from_ecef(point).height).fold(f64::MAX, f64::min);
    let place = Geodetic { height: lowest, ..Geodetic::from_ecef(local.to_world(low.midpoint(high))) };
    let tilt = tilt.unwrap_or(32.0 + 58.0 * ((low.distance(high) / 2e5).log10() / 1.3).clamp(0.0, 1.0));

    let (target, to_camera) = (place.to_ecef(), (place.local_to_world() * looking(heading, tilt)).conjugate());
    let half =
        ((viewport.clear[1] - viewport.clear[0]).as_dvec2() * (FILL / 2.0 / viewport.focal())).max([0.01; 2].into());
    let needed = points.iter().map(|&point| {
        let offset = to_camera * (point - target);
        (offset.y.abs() / half.x).max(offset.z.abs() / half.y) - offset.x
    });
    // A lone entity needs room for itself, and for what it covers while the camera catches up.
    let least = f64::from(first.shape.length()) * 6.0 + first.motion.velocity.length().min(1e4) * 3.0;
    Some(Framing { target, distance: needed.fold(least, f64::max).min(FURTHEST), tilt })
}

fn quantile(values: impl Iterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.collect();
    let rank = ((values.len() - 1) as f64 * share).round() as usize;
    *values.select_nth_unstable_by(rank, f64::total_cmp).1
}
