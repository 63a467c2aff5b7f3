//! Triangles, and a few solids to build shapes from.
//!
//! Shapes are written with x forward, y right and z *up*, in metres. Meshes are in body axes, where z is down.

use std::f32::consts::TAU;

use glam::Vec3;

/// A colour in linear RGB, and how much of it is instead the brightness of the side's colour.
pub type Finish = [f32; 4];
pub const PAINT: Finish = [0.8, 0.8, 0.8, 1.0];
pub const SHADE: Finish = [0.42, 0.42, 0.42, 0.94];
pub const PALE: Finish = [0.85, 0.85, 0.85, 0.5];
pub const METAL: Finish = [0.16, 0.17, 0.18, 0.15];
pub const RUBBER: Finish = [0.025, 0.025, 0.028, 0.0];
pub const GLASS: Finish = [0.01, 0.03, 0.05, 0.0];

#[repr(C)]
#[derive(Clone, Copy, Debug, bytemuck::Pod, bytemuck::Zeroable)]
pub struct Vertex {
    pub position: [f32; 3],
    pub normal: [f32; 3],
    pub finish: Finish,
    pub uv: [f32; 2],
}

/// Separate triangles, with a texture or none.
#[derive(Clone, Debug, Default)]
pub struct Mesh {
    pub vertices: Vec<Vertex>,
    pub texture: Option<std::sync::Arc<image::RgbaImage>>,
}

/// How a part moves. Pivots are in the model's body axes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Joint {
    Fixed,
    /// It turns with the primary turret's azimuth.
    Turret {
        pivot: Vec3,
    },
    /// It turns with the turret, and rises with the primary gun's elevation.
    Gun {
        pivot: Vec3,
        trunnion: Vec3,
    },
    /// It spins about the upright axis.
    Rotor {
        pivot: Vec3,
    },
}

#[derive(Clone, Debug)]
pub struct Part {
    pub mesh: Mesh,
    pub joint: Joint,
}

#[derive(Clone, Debug)]
pub struct Model {
    pub parts: Vec<Part>,
    /// In metres.
    pub length: f32,
}

impl Model {
    /// The longest side of the box around some parts.
    pub fn extent(parts: &[Part]) -> f32 {
        let points = parts.iter().flat_map(|part| &part.mesh.vertices).map(|vertex| Vec3::from(vertex.position));
        let (low, high) = points.fold((Vec3::MAX, Vec3::MIN), |(low, high), it| (low.min(it), high.max(it)));
        (high - low).max_element()
    }

    /// The memory that it takes, at most.
    pub fn bytes(&self) -> usize {
        self.parts.iter().map(|part| part.mesh.bytes()).sum()
    }

    pub(super) fn of(body: Mesh) -> Self {
        Self { parts: Vec::new(), length: 0.0 }.with(body, Joint::Fixed)
    }

    pub(super) fn with(mut self, mesh: Mesh, joint: Joint) -> Self {
        self.parts.push(Part { mesh, joint });
        self
    }

    /// Adds a turret that turns about `pivot` metres forward, and a gun that is hinged at `trunnion`.
    pub(super) fn armed(self, turret: Mesh, pivot: f32, gun: Mesh, trunnion: [f32; 3]) -> Self {
        let pivot = Vec3::X * pivot;
        self.with(turret, Joint::Turret { pivot }).with(gun, Joint::Gun { pivot, trunnion: in_body(trunnion.into()) })
    }
}

fn in_body(point: Vec3) -> Vec3 {
    point.with_z(-point.z)
}

/// A cut across a body: how far forward, half its width, and its bottom and top.
pub type Section = [f32; 4];

impl Mesh {
    pub fn bytes(&self) -> usize {
        size_of_val(&self.vertices[..]) + self.texture.as_ref().map_or(0, |texture| texture.len())
    }

    fn triangle(&mut self, finish: Finish, corners: [Vec3; 3]) {
        let [a, b, c] = corners.map(in_body);
        if let Some(normal) = (b - a).cross(c - a).try_normalize() {
            let vertex = |corner: Vec3| Vertex { position: corner.into(), normal: normal.into(), finish, uv: [0.0; 2] };
            self.vertices.extend([a, b, c].map(vertex));
        }
    }

    /// A closed surface through convex rings that have equally many points.
    fn skin(mut self, finish: Finish, rings: &[Vec<Vec3>]) -> Self {
        for (near, far) in rings.iter().zip(&rings[1..]) {
            for (this, next) in (0..near.len()).map(|index| (index, (index + 1) % near.len())) {
                self.triangle(finish, [near[this], near[next], far[next]]);
                self.triangle(finish, [near[this], far[next], far[this]]);
            }
        }
        for end in [&rings[0], &rings[rings.len() - 1]] {
            end[1..].windows(2).for_each(|pair| self.triangle(finish, [end[0], pair[0], pair[1]]));
        }
        self
    }

    /// A body through sections. `outline` has points from -1 to 1 across, and from 0 to 1 upwards.
    fn loft(self, finish: Finish, y: f32, outline: &[[f32; 2]], sections: &[Section]) -> Self {
        let ring = |&[x, half, bottom, top]: &Section| {
            outline.iter().map(|[across, up]| Vec3::new(x, y + across * half, bottom + up * (top - bottom))).collect()
        };
        self.skin(finish, &sections.iter().map(ring).collect::<Vec<_>>())
    }

    /// A rounded body, `y` to the right of the centre line.
    pub(super) fn tube(self, finish: Finish, y: f32, sections: &[Section]) -> Self {
        let outline: Vec<_> = circle(12).map(|(sine, cosine)| [sine, 0.5 + cosine / 2.0]).collect();
        self.loft(finish, y, &outline, sections)
    }

    /// A flat-sided body whose top is `taper` times as wide as its bottom.
    pub(super) fn slab(self, finish: Finish, y: f32, taper: f32, sections: &[Section]) -> Self {
        let (bottom, top) = (taper.max(1.0).recip(), taper.min(1.0));
        self.loft(finish, y, &[[-bottom, 0.0], [bottom, 0.0], [top, 1.0], [-top, 1.0]], sections)
    }

    /// A box between two opposite corners.
    pub(super) fn block(self, finish: Finish, [x0, y0, z0]: [f32; 3], [x1, y1, z1]: [f32; 3]) -> Self {
        self.slab(finish, y0.midpoint(y1), 1.0, &[x0, x1].map(|x| [x, (y1 - y0) / 2.0, z0, z1]))
    }

    /// A cylinder or a cone, with a radius for each end.
    pub(super) fn rod(self, finish: Finish, from: [f32; 3], to: [f32; 3], radii: [f32; 2]) -> Self {
        let (u, v) = (Vec3::from(to) - Vec3::from(from)).normalize().any_orthonormal_pair();
        let ring = |centre, radius| circle(10).map(|(a, b)| Vec3::from(centre) + (u * a + v * b) * radius).collect();
        self.skin(finish, &[ring(from, radii[0]), ring(to, radii[1])])
    }

    /// A wing or a fin, from the leading edge and chord at its root to those at its tip.
    pub(super) fn wing(self, finish: Finish, root: ([f32; 3], f32), tip: ([f32; 3], f32)) -> Self {
        let thick = (Vec3::from(tip.0) - Vec3::from(root.0)).cross(Vec3::X).normalize() * 0.035;
        let ring = |(edge, chord): ([f32; 3], f32)| {
            let profile = [Vec3::ZERO, thick - Vec3::X * 0.35, Vec3::NEG_X, -thick - Vec3::X * 0.35];
            profile.iter().map(|point| Vec3::from(edge) + point * chord).collect()
        };
        self.skin(finish, &[ring(root), ring(tip)])
    }

    /// Adds the mirror image of all that there is so far.
    pub(super) fn mirrored(mut self) -> Self {
        let flip = |[x, y, z]: [f32; 3]| [x, -y, z];
        let twins =
            self.vertices.iter().map(|it| Vertex { position: flip(it.position), normal: flip(it.normal), ..*it });
        self.vertices.extend(twins.collect::<Vec<_>>());
        self
    }
}

fn circle(points: u8) -> impl Iterator<Item = (f32, f32)> {
    (0..points).map(move |point| (f32::from(point) * TAU / f32::from(points)).sin_cos())
}
