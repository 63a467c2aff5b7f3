// What every shader shares. Positions are offsets from the eye, in world axes and metres.

struct Frame {
    right: vec3f, centre_x: f32,
    down: vec3f, centre_y: f32,
    forward: vec3f, focal: f32,
    // The window in points; the Earth's equatorial radius, and that over the polar one.
    size: vec2f, radius: f32, squash: f32,
    sun: vec3f, eye_height: f32,
    up: vec3f, has_grid: f32,
    // The eye where the Earth is the unit sphere, and its squared length less one.
    scaled_eye: vec3f, clearance: f32,
    // The direction of the eye's meridian, and the eye in that plane, in equatorial radii.
    outward: vec2f, in_meridian: vec2f,
    // The eye's longitude and latitude; the graticule's step; the distance to what the camera looks at.
    degrees: vec2f, graticule: f32, range: f32,
    // The grid's axes, and where the eye is within its largest cell.
    north: vec3f, cell_north: f32,
    east: vec3f, cell_east: f32,
    on_grid: vec2f, spacing: f32, unused: f32,
    // For each land mask: the eye's offset from its centre, and its span, in degrees.
    patches: array<vec4f, 3>,
}

@group(0) @binding(0) var masks: texture_2d_array<f32>;
@group(0) @binding(1) var mask_sampler: sampler;
@group(0) @binding(2) var<uniform> frame: Frame;

const NEAR = 0.2;

fn rgb(red: f32, green: f32, blue: f32) -> vec3f {
    return pow(vec3f(red, green, blue) / 255.0, vec3f(2.2));
}

// Depth is NEAR over the distance: 1 at the near plane, and 0 at infinity.
fn project(offset: vec3f) -> vec4f {
    let ahead = dot(offset, frame.forward);
    let points = vec2f(frame.centre_x, frame.centre_y) * ahead
        + vec2f(dot(offset, frame.right), dot(offset, frame.down)) * frame.focal;
    let clip = points * 2.0 / frame.size - ahead;
    return vec4f(clip.x, -clip.y, NEAR, ahead);
}

fn nudged(clip: vec4f, points: vec2f) -> vec4f {
    return vec4f(clip.xy + points * 2.0 / frame.size * clip.w, clip.zw);
}

// How much the air hides ground that is so many metres away.
fn haze(distance: f32) -> f32 {
    let heights = max(frame.eye_height, 1.0) / 6000.0;
    let path = distance * (1.0 - exp(-heights)) / heights;
    return 1.0 - exp(-pow(path / 90000.0, 1.5));
}
