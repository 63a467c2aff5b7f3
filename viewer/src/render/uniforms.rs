//! What the shaders know of a frame. Whatever would lose precision in f32 is worked out here, as an offset from the eye.

use glam::{DVec2, DVec3, DVec4};
use simfed_federation::geodesy::{Geodetic, LocalFrame};

use crate::camera::radii;
use crate::land::Patch;
use crate::picture::Layer;
use crate::viewer::Viewer;

/// The grid's origin stays put until the camera has gone this many metres from it.
const ANCHOR_REACH: f64 = 150_000.0;

/// Where the ground grid is fixed to the Earth.
#[derive(Debug, Default)]
pub struct Anchor(Option<LocalFrame>);

/// `Frame` in `frame.wgsl` says what each row is.
#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Uniforms([[f32; 4]; 15]);

impl Uniforms {
    pub fn new(viewer: &Viewer, anchor: &mut Anchor, patches: [Patch; 3]) -> Self {
        let (view, eye) = (&viewer.view, viewer.view.eye);
        let (centre, size, place) = (view.viewport.centre(), view.viewport.size.as_dvec2(), Geodetic::from_ecef(eye));
        let radii = radii(viewer.ground);
        let (scaled, squash) = (eye / radii, radii.x / radii.z);
        let latitude = (eye.z * squash * squash).atan2(eye.truncate().length()).to_degrees();
        let degrees = DVec2::new(place.longitude, latitude);

        let below = Geodetic { height: 0.0, ..Geodetic::from_ecef(viewer.rig.target) };
        let rounded = || Geodetic { latitude: below.latitude.round(), longitude: below.longitude.round(), height: 0.0 };
        let kept = anchor.0.take().filter(|frame| frame.origin.distance(below.to_ecef()) < ANCHOR_REACH);
        let frame = anchor.0.insert(kept.unwrap_or_else(|| LocalFrame::at(rounded())));
        let on_grid = frame.to_local(eye).truncate();
        let spacing = viewer.grid_spacing();
        let within_cell = on_grid.map(|metres| metres.rem_euclid(spacing * 100.0));
        let has_grid = f64::from(u8::from(viewer.layers.has(Layer::Grid)));

        let [earth, wide, near] = patches.map(|Patch { centre, span }| {
            let east = (degrees.x - centre.x + 540.0).rem_euclid(360.0) - 180.0;
            DVec4::new(east, degrees.y - centre.y, span.x, span.y)
        });
        let outward = DVec2::from_angle(place.longitude.to_radians());
        let rows = [
            (view.rotation * DVec3::Y).extend(centre.x),
            (view.rotation * DVec3::Z).extend(centre.y),
            (view.rotation * DVec3::X).extend(view.viewport.focal()),
            DVec4::new(size.x, size.y, radii.x, squash),
            viewer.sun().extend(place.height - viewer.ground),
            (place.local_to_world() * DVec3::NEG_Z).extend(has_grid),
            scaled.extend((scaled.length_squared() - 1.0).max(1e-8)),
            DVec4::new(outward.x, outward.y, eye.truncate().length() / radii.x, eye.z / radii.x),
            DVec4::new(degrees.x, degrees.y, if view.range > 1.5e6 { 10.0 } else { 1.0 }, view.range),
            (frame.rotation * DVec3::X).extend(within_cell.x),
            (frame.rotation * DVec3::Y).extend(within_cell.y),
            DVec4::new(on_grid.x, on_grid.y, spacing, 0.0),
            earth,
            wide,
            near,
        ];
        Self(rows.map(|row| row.as_vec4().into()))
    }
}
