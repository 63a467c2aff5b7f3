//! What one frame shows, as plain lists: culling, the choice between model and point, and picking.
//!
//! Positions in the lists are offsets from the eye, in world axes.

mod effects;
mod figures;
pub mod labels;

use bytemuck::{Pod, Zeroable};
use glam::{DVec3, Vec2, Vec3, Vec4};
use simfed_federation::time::Time;

use crate::camera::View;
use crate::models::{Library, ModelId};
use crate::scene::{Scene, Side};

/// The nearest so many are models, and the rest points.
const MOST_MODELS: usize = 300;
/// Up to so many in view all have trails and drop lines. Beyond that only models do.
const MOST_DECORATED: usize = 600;
/// In a crowd, only what is truly this many points long is a model.
const LEAST_MODEL_POINTS: f32 = 2.5;
/// How near to an entity a click must be, in points.
const REACH: f32 = 9.0;

/// What can be switched on and off.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Layer {
    Labels,
    Trails,
    DropLines,
    /// The ground grid and the graticule
    Grid,
    /// Reported against extrapolated positions
    Reckoning,
    /// Models that would be too small to recognise are drawn larger
    Enlargement,
    /// The list, the inspector and the timeline
    Panels,
}

/// The layers that are on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layers(u8);

impl Default for Layers {
    fn default() -> Self {
        Self(!(1 << Layer::Reckoning as u8))
    }
}

impl Layers {
    pub fn has(self, layer: Layer) -> bool {
        self.0 & 1 << layer as u8 != 0
    }

    pub fn set(&mut self, layer: Layer, is_on: bool) {
        self.0 = self.0 & !(1 << layer as u8) | u8::from(is_on) << layer as u8;
    }
}

/// What a picture is made from.
#[derive(Clone, Copy, Debug)]
pub struct Shot<'a> {
    pub scene: &'a Scene,
    pub now: Time,
    pub view: &'a View,
    pub layers: Layers,
    /// The height of the ground above the ellipsoid.
    pub ground: f64,
    /// Towards the sun.
    pub sun: DVec3,
    pub selected: Option<usize>,
    /// The entity that the camera sits in.
    pub hidden: Option<usize>,
}

impl Shot<'_> {
    fn offset(&self, position: DVec3) -> Vec3 {
        (position - self.view.eye).as_vec3()
    }
}

/// One part of a model, placed.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Placement {
    /// The images of the three axes, and of the origin.
    pub transform: [[f32; 3]; 4],
    /// The side's colour, and how burnt it is.
    pub paint: [f32; 4],
}

/// A segment of a constant width in points.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Line {
    pub ends: [[f32; 3]; 2],
    pub colours: [[f32; 4]; 2],
    pub width: f32,
}

/// The numbers are those in the shader.
#[derive(Clone, Copy, Debug)]
#[repr(u32)]
enum Look {
    Dot,
    Puff,
    Glow,
    Ring,
    Diamond,
}

/// Something round that faces the camera.
#[repr(C)]
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
pub struct Sprite {
    pub centre: [f32; 3],
    /// In points.
    pub radius: f32,
    /// In sRGB, with the opacity.
    pub colour: [u8; 4],
    look: u32,
}

/// An object that is in view.
#[derive(Clone, Copy, Debug)]
pub struct Seen {
    /// In the scene.
    pub index: usize,
    /// In the window.
    pub at: Vec2,
    /// About how large it is drawn, in points.
    pub radius: f32,
    pub depth: f32,
    offset: Vec3,
    side: Side,
    is_destroyed: bool,
}

#[derive(Debug, Default)]
pub struct Picture {
    /// Models first, nearest first, and then points.
    pub seen: Vec<Seen>,
    pub model_count: usize,
    /// Each with its model and the index of its part, sorted by those.
    pub parts: Vec<((ModelId, usize), Placement)>,
    /// The same parts, flattened on the ground.
    pub shadows: Vec<((ModelId, usize), Placement)>,
    pub lines: Vec<Line>,
    pub sprites: Vec<Sprite>,
}

impl Picture {
    /// Becomes the picture of a shot, in the memory that it has.
    pub fn compose(&mut self, shot: &Shot<'_>, library: &mut Library) {
        self.parts.clear();
        self.shadows.clear();
        self.lines.clear();
        self.sprites.clear();
        self.cull(shot);
        self.choose_models(shot);

        let radius = (5.0 - (self.seen.len() as f32).log10() * 0.7).clamp(2.0, 4.0);
        for seen in &mut self.seen[self.model_count..] {
            let [red, green, blue] =
                seen.side.colour().map(|part| if seen.is_destroyed { part / 3 + 30 } else { part });
            seen.radius = radius;
            self.sprites.push(Sprite {
                centre: seen.offset.into(),
                radius,
                colour: [red, green, blue, 255],
                look: Look::Dot as u32,
            });
        }
        let decorated = if self.seen.len() <= MOST_DECORATED { self.seen.len() } else { self.model_count };
        let selected =
            self.seen.iter().position(|seen| Some(seen.index) == shot.selected).filter(|&it| it >= decorated);
        // The furthest first, so that near smoke covers far smoke.
        for rank in selected.into_iter().chain((0..decorated).rev()) {
            self.add_figure(shot, library, rank);
        }
        self.add_effects(shot);
        self.parts.sort_unstable_by_key(|(part, _)| *part);
        self.shadows.sort_unstable_by_key(|(part, _)| *part);
    }

    fn cull(&mut self, shot: &Shot<'_>) {
        let Shot { scene, now, view, .. } = *shot;
        let size = view.viewport.size;
        self.seen.clear();
        for (index, track) in scene.tracks().iter().enumerate() {
            let Some(position) = scene.shown_position(index, now) else { continue };
            let (offset, length) = (shot.offset(position), track.shape.length());
            // A ship can be in view while its centre is behind the camera.
            let is_close = offset.length_squared() < (length * 2.0).max(100.0).powi(2);
            let Some((at, depth)) = view.project(position).or(is_close.then_some((-size, 1.0))) else { continue };
            let radius = length * view.points_per_metre(depth) as f32;
            let is_in_window = at.cmpgt(Vec2::splat(-radius - 60.0)).all() && at.cmplt(size + radius + 60.0).all();
            if (is_close || is_in_window && !view.is_beyond_horizon(position)) && Some(index) != shot.hidden {
                let (depth, side, is_destroyed) = (depth as f32, track.side, track.is_destroyed);
                self.seen.push(Seen { index, at, radius, depth, offset, side, is_destroyed });
            }
        }
    }

    /// Moves the models to the front of `seen`.
    fn choose_models(&mut self, shot: &Shot<'_>) {
        let reach = (shot.view.range * 2.0).clamp(40_000.0, 250_000.0) as f32;
        let is_roomy = shot.layers.has(Layer::Enlargement)
            && self.seen.iter().filter(|seen| seen.depth < reach).nth(MOST_MODELS).is_none();
        let mut count = 0;
        for rank in 0..self.seen.len() {
            let seen = &self.seen[rank];
            if seen.radius >= LEAST_MODEL_POINTS || (is_roomy && seen.depth < reach) {
                self.seen.swap(rank, count);
                count += 1;
            }
        }
        let by_depth = |a: &Seen, b: &Seen| a.depth.total_cmp(&b.depth);
        if count > MOST_MODELS {
            self.seen[..count].select_nth_unstable_by(MOST_MODELS, by_depth);
        }
        self.model_count = count.min(MOST_MODELS);
        self.seen[..self.model_count].sort_unstable_by(by_depth);
    }

    /// The object at a point of the window. Of several, it is the one whose middle is nearest, for its size.
    pub fn pick(&self, point: Vec2) -> Option<&Seen> {
        let scored =
            self.seen.iter().map(|seen| (seen.at.distance_squared(point) / seen.radius.max(REACH).powi(2), seen));
        scored.filter(|(score, _)| *score <= 1.0).min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, seen)| seen)
    }

    fn line(&mut self, ends: [Vec3; 2], colour: [u8; 3], opacities: [f32; 2], width: f32) {
        let colours = opacities.map(|opacity| linear(colour).with_w(opacity).into());
        self.lines.push(Line { ends: ends.map(Into::into), colours, width });
    }

    fn sprite(&mut self, look: Look, centre: Vec3, radius: f32, [red, green, blue]: [u8; 3], opacity: f32) {
        let colour = [red, green, blue, (opacity * 255.0) as u8];
        self.sprites.push(Sprite { centre: centre.into(), radius, colour, look: look as u32 });
    }
}

/// Near enough to undoing sRGB, and cheap.
fn linear(colour: [u8; 3]) -> Vec4 {
    let colour = Vec3::from(colour.map(f32::from)) / 255.0;
    (colour * colour * (0.75 + 0.25 * colour)).extend(1.0)
}
