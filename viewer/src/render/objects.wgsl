// Models, shadows, lines and sprites. Colours go out premultiplied, so a glow can add light and cover nothing.

@group(1) @binding(0) var skin: texture_2d<f32>;
@group(1) @binding(1) var skin_sampler: sampler;

struct Surface {
    @builtin(position) clip: vec4f,
    @location(0) offset: vec3f,
    @location(1) normal: vec3f,
    @location(2) colour: vec3f,
    @location(3) uv: vec2f,
}

@vertex
fn place_model(
    @location(0) x: vec3f, @location(1) y: vec3f, @location(2) z: vec3f, @location(3) origin: vec3f, @location(4) paint: vec4f,
    @location(5) position: vec3f, @location(6) normal: vec3f, @location(7) finish: vec4f, @location(8) uv: vec2f,
) -> Surface {
    let axes = mat3x3f(x, y, z);
    let offset = origin + axes * position;
    let colour = finish.rgb * mix(vec3f(1.0), paint.rgb, finish.a);
    return Surface(project(offset), offset, axes * normal, mix(colour, vec3f(0.012), paint.a), uv);
}

@fragment
fn model(surface: Surface) -> @location(0) vec4f {
    let to_eye = -normalize(surface.offset);
    let normal = normalize(surface.normal) * select(-1.0, 1.0, dot(surface.normal, to_eye) > 0.0);
    let light = vec3f(1.0, 0.95, 0.86) * max(dot(normal, frame.sun), 0.0) * 0.85
        + vec3f(0.9, 0.95, 1.0) * (0.22 + 0.11 * dot(normal, frame.up) + 0.3 * dot(normal, to_eye));
    let gleam = pow(max(dot(normal, normalize(frame.sun + to_eye)), 0.0), 30.0) * 0.12;
    return vec4f(surface.colour * textureSample(skin, skin_sampler, surface.uv).rgb * light + gleam, 1.0);
}

struct Shade {
    @location(0) colour: vec4f,
    @builtin(frag_depth) depth: f32,
}

// One depth for all, just in front of the Earth, so that a pixel is darkened only once.
@fragment
fn shadow(surface: Surface) -> Shade {
    return Shade(vec4f(0.0, 0.0, 0.0, 0.55 * (1.0 - haze(length(surface.offset)))), 1e-20);
}

struct Stroke {
    @builtin(position) clip: vec4f,
    @location(0) colour: vec4f,
}

@vertex
fn place_line(
    @builtin(vertex_index) index: u32,
    @location(0) start: vec3f, @location(1) end: vec3f, @location(2) start_colour: vec4f, @location(3) end_colour: vec4f,
    @location(4) width: f32,
) -> Stroke {
    var a = project(start);
    var b = project(end);
    // An end that is behind the camera is drawn in to just before it.
    let least = max(NEAR * 2.0, max(a.w, b.w) * 1e-3);
    if (max(a.w, b.w) <= least) {
        return Stroke(vec4f(0.0, 0.0, -1.0, 1.0), vec4f(0.0));
    } else if (a.w < least) {
        a = mix(b, a, (b.w - least) / (b.w - a.w));
    } else if (b.w < least) {
        b = mix(a, b, (a.w - least) / (a.w - b.w));
    }
    let along = (b.xy / b.w - a.xy / a.w) * frame.size;
    let across = vec2f(-along.y, along.x) / max(length(along), 1e-6) * width * (f32(index & 1u) - 0.5);
    return Stroke(nudged(select(a, b, index > 1u), across), select(start_colour, end_colour, index > 1u));
}

@fragment
fn line(stroke: Stroke) -> @location(0) vec4f {
    return vec4f(stroke.colour.rgb, 1.0) * stroke.colour.a;
}

const DOT = 0u;
const PUFF = 1u;
const GLOW = 2u;
const RING = 3u;
const DIAMOND = 4u;

struct Disc {
    @builtin(position) clip: vec4f,
    @location(0) from_centre: vec2f,
    @location(1) @interpolate(flat) radius: f32,
    @location(2) @interpolate(flat) colour: vec4f,
    @location(3) @interpolate(flat) look: u32,
}

@vertex
fn place_sprite(
    @builtin(vertex_index) index: u32,
    @location(0) centre: vec3f, @location(1) radius: f32, @location(2) colour: vec4f, @location(3) look: u32,
) -> Disc {
    let corner = (vec2f(f32(index & 1u), f32(index >> 1u)) * 2.0 - 1.0) * (radius + 1.5);
    var clip = nudged(project(centre), corner);
    // A model must not hide the marks of its own position.
    if (look >= RING && clip.w > NEAR) {
        clip.z = clip.w * 0.99;
    }
    return Disc(clip, corner, radius, vec4f(pow(colour.rgb, vec3f(2.2)), colour.a), look);
}

@fragment
fn sprite(disc: Disc) -> @location(0) vec4f {
    let distance = select(length(disc.from_centre), abs(disc.from_centre.x) + abs(disc.from_centre.y), disc.look == DIAMOND);
    let inward = disc.radius - distance;
    let share = saturate(inward / disc.radius);
    var colour = vec4f(disc.colour.rgb, 1.0);
    if (disc.look == DOT) {
        colour = vec4f(colour.rgb * saturate(inward + 0.5), max(saturate(inward + 0.5), saturate(inward + 1.5) * 0.6));
    } else if (disc.look == PUFF) {
        colour *= smoothstep(0.0, 0.7, share);
    } else if (disc.look == GLOW) {
        colour *= vec4f(2.2, 2.2, 2.2, 0.6) * share * share;
    } else {
        colour *= saturate(1.2 - abs(inward));
    }
    return colour * disc.colour.a;
}
