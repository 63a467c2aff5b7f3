// The sky and the ellipsoid, traced for each pixel.

struct Pixel {
    @builtin(position) clip: vec4f,
    @location(0) point: vec2f,
}

@vertex
fn whole_window(@builtin(vertex_index) index: u32) -> Pixel {
    let corner = vec2f(f32(index & 1u), f32(index >> 1u)) * 2.0;
    return Pixel(vec4f(corner.x * 2.0 - 1.0, 1.0 - corner.y * 2.0, 0.0, 1.0), corner * frame.size);
}

fn hash(cell: vec2i) -> f32 {
    let mixed = u32(cell.x) * 1597334677u ^ u32(cell.y) * 3812015801u;
    return f32((mixed ^ (mixed >> 15u)) * 2246822519u >> 16u) / 65535.0 - 0.5;
}

fn noise(at: vec2f) -> f32 {
    let cell = vec2i(floor(at));
    let blend = smoothstep(vec2f(0.0), vec2f(1.0), fract(at));
    let south = mix(hash(cell), hash(cell + vec2i(1, 0)), blend.x);
    return mix(south, mix(hash(cell + vec2i(0, 1)), hash(cell + vec2i(1, 1)), blend.x), blend.y);
}

// Mottling that shows distance and motion. It is no terrain. `blur` is the metres that a pixel covers.
fn mottle(metres: vec2f, blur: f32) -> f32 {
    var at = metres / 9000.0;
    var size = 9000.0;
    var sum = 0.0;
    for (var octave = 0; octave < 8; octave++) {
        sum += noise(at) * (1.0 - smoothstep(0.04, 0.3, blur / size)) * (1.0 - 0.08 * f32(octave));
        at = mat2x2f(2.88, 2.16, -2.16, 2.88) * at;
        size /= 3.6;
    }
    return sum;
}

// Lines a pixel wide at whole numbers, which fade where they would crowd. `blur` is how much of a cell a pixel covers.
fn ruled(at: vec2f, blur: vec2f) -> f32 {
    let cover = saturate(1.0 - abs(fract(at + 0.5) - 0.5) / max(blur, vec2f(1e-9)));
    return max(cover.x, cover.y) * (1.0 - smoothstep(0.02, 0.16, max(blur.x, blur.y)));
}

// Degrees east and north of the eye, from differences, which keep their precision close up.
fn degrees_from_eye(offset: vec3f) -> vec2f {
    let eye = frame.in_meridian;
    let step = vec3f(dot(offset.xy, frame.outward), dot(offset.yx, frame.outward * vec2f(1.0, -1.0)), offset.z) / frame.radius;
    let further = (2.0 * eye.x * step.x + dot(step.xy, step.xy)) / (length(vec2f(eye.x + step.x, step.y)) + eye.x);
    let stretch = vec2f(1.0, frame.squash * frame.squash);
    let normal = eye * stretch;
    let turn = vec2f(further, step.z) * stretch;
    let north = atan2(normal.x * turn.y - normal.y * turn.x, dot(normal, normal + turn));
    return degrees(vec2f(atan2(step.y, eye.x + step.x), north));
}

// How much of the surroundings is land, by the finest mask that has the place and is not too fine for the pixel.
fn land_share(from_eye: vec2f, blur: f32) -> f32 {
    var share = 0.0;
    for (var layer = 0; layer < 3; layer++) {
        let area = frame.patches[layer];
        let offset = area.xy + from_eye;
        let uv = vec2f(offset.x - 360.0 * round(offset.x / 360.0), offset.y) / area.zw;
        let inside = 1.0 - smoothstep(0.42, 0.49, max(abs(uv.x), abs(uv.y)));
        let sharp = 1.0 - smoothstep(3.0, 6.0, blur * 1024.0 / area.w);
        let weight = select(inside * sharp, 1.0, layer == 0);
        share = mix(share, textureSampleLevel(masks, mask_sampler, uv + 0.5, layer, 0.0).r, weight);
    }
    return share;
}

@fragment
fn earth(pixel: Pixel) -> @location(0) vec4f {
    let from_centre = pixel.point - vec2f(frame.centre_x, frame.centre_y);
    let ray = normalize(frame.forward * frame.focal + frame.right * from_centre.x + frame.down * from_centre.y);
    let stretched = ray * vec3f(1.0, 1.0, frame.squash);
    let descent = -dot(frame.scaled_eye, normalize(stretched));
    let horizon = sqrt(frame.clearance);
    // Above 0 the ray meets the Earth. Others are taken as grazing it, so that every pixel has derivatives.
    let below = descent - horizon;
    let meeting = max(descent, horizon);
    let distance = frame.clearance / (meeting + sqrt(max(meeting * meeting - frame.clearance, 0.0))) * frame.radius / length(stretched);
    let offset = ray * distance;

    let air = rgb(176.0, 196.0, 214.0);
    let nearest = select(frame.eye_height, (sqrt(1.0 + max(frame.clearance - descent * descent, 0.0)) - 1.0) * frame.radius, descent > 0.0);
    let thickness = max(22000.0, frame.eye_height * 0.004);
    let blue = mix(rgb(5.0, 8.0, 16.0), rgb(52.0, 104.0, 178.0), exp(-nearest / thickness));
    let sky = mix(blue, air, exp(min(below, 0.0) * 9.0 - nearest / (thickness * 0.45)));

    let from_eye = degrees_from_eye(offset);
    let degrees_blur = min(fwidth(from_eye), vec2f(5.0));
    let share = land_share(from_eye, degrees_blur.y);
    let edge = (share - 0.5) / max(fwidth(share), 1e-4);
    let level = vec2f(dot(offset, frame.north), dot(offset, frame.east));
    let blur = fwidth(level);
    let is_local = 1.0 - smoothstep(200000.0, 600000.0, distance);
    let texture = mottle(level + frame.on_grid, max(blur.x, blur.y)) * is_local;
    let latitude = abs(frame.degrees.y + from_eye.y);

    var land = mix(rgb(62.0, 80.0, 60.0), rgb(100.0, 99.0, 74.0), saturate(0.45 + texture * 0.5));
    land = mix(land, rgb(150.0, 160.0, 165.0), smoothstep(62.0, 76.0, latitude));
    let sea = rgb(18.0, 52.0, 86.0) * (1.0 + texture * 0.08);
    var ground = mix(sea, land, mix(saturate(edge + 0.5), share, smoothstep(0.3, 0.9, fwidth(share))));
    ground = mix(ground, rgb(168.0, 178.0, 160.0), saturate(1.2 - abs(edge)) * 0.3 * saturate(fwidth(share) * 4000.0) * (1.0 - smoothstep(0.3, 0.9, fwidth(share))));

    let cells = (level + vec2f(frame.cell_north, frame.cell_east)) / frame.spacing;
    let cell_blur = blur / frame.spacing;
    let grid = max(max(ruled(cells, cell_blur) * 0.4, ruled(cells / 10.0, cell_blur / 10.0) * 0.75), ruled(cells / 100.0, cell_blur / 100.0));
    let near_grid = 1.0 - smoothstep(100000.0, 300000.0, max(distance, frame.range));
    let graticule = ruled((frame.degrees % frame.graticule + from_eye) / frame.graticule, degrees_blur / frame.graticule);
    ground = mix(ground, air, max(grid * near_grid * 0.11, graticule * 0.1) * frame.has_grid);

    let facing = -dot(normalize(frame.scaled_eye + stretched * distance / frame.radius), ray);
    ground *= mix(1.0, 0.45 + 0.75 * facing, smoothstep(5e5, 5e6, frame.eye_height));
    ground = mix(ground, air, max(haze(distance), exp(-max(below, 0.0) * 260.0) * 0.9));
    return vec4f(mix(sky, ground, saturate(below / max(fwidth(below), 1e-9) + 0.5)), 1.0);
}
