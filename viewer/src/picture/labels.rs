//! Placing labels so that none covers another, or a model.

use foldhash::HashMap;
use glam::Vec2;
use simfed_federation::world::ObjectId;

use super::{Picture, Seen};
use crate::camera::Viewport;
use crate::scene::{Entity, Scene};

const MOST_LABELS: usize = 60;
/// Of a crowd of points, about so many are considered.
const MOST_TRIED: usize = 120;
/// Where a label may go, from its object: the corners, the best first.
const CORNERS: [Vec2; 4] = [Vec2::new(1.0, -1.0), Vec2::new(-1.0, -1.0), Vec2::new(1.0, 1.0), Vec2::new(-1.0, 1.0)];
const GAP: f32 = 3.0;

#[derive(Clone, Copy, Debug)]
pub struct Label {
    pub seen: Seen,
    /// Its top left and bottom right.
    pub corners: [Vec2; 2],
    /// The line that joins it to its object.
    pub leader: [Vec2; 2],
}

/// The labels of one frame. An object keeps its label and its corner for as long as it can, so that they do not flicker.
#[derive(Debug, Default)]
pub struct Labels {
    pub placed: Vec<Label>,
    last_corners: HashMap<ObjectId, usize>,
}

impl Labels {
    /// `urgent` objects come first, and are labelled even if nothing else is. `measure` gives a label's size.
    pub fn place(
        &mut self,
        (picture, scene, viewport): (&Picture, &Scene, &Viewport),
        urgent: &[usize],
        labels_all: bool,
        mut measure: impl FnMut(&Entity) -> Vec2,
    ) {
        let (models, points) = picture.seen.split_at(picture.model_count);
        // By the index and a power of two, so that the sample holds still as the camera moves.
        let stride = points.len().div_ceil(MOST_TRIED).next_power_of_two();
        let sampled = points.iter().filter(|seen| seen.index & (stride - 1) == 0).take(2 * MOST_TRIED);
        let others = models.iter().chain(sampled).filter(|seen| labels_all && !urgent.contains(&seen.index));
        let id = |seen: &Seen| scene.entities()[seen.index].id;
        let mut candidates: Vec<_> = others.collect();
        candidates.sort_by_cached_key(|seen| !self.last_corners.contains_key(&id(seen)));

        let last_corners = std::mem::take(&mut self.last_corners);
        let most = if points.len() > 20 * MOST_TRIED { MOST_LABELS / 3 } else { MOST_LABELS };
        let spacing = (GAP + picture.seen.len() as f32 / 25.0).min(24.0);
        self.placed.clear();
        for seen in picture.seen.iter().filter(|seen| urgent.contains(&seen.index)).chain(candidates) {
            if self.placed.len() == most {
                break;
            }
            let size = measure(&scene.entities()[seen.index]);
            let tries = last_corners.get(&id(seen)).copied().into_iter().chain(0..CORNERS.len());
            let mut labels = tries.map(|corner| (corner, Label::beside(seen, CORNERS[corner], size)));
            let is_free = |(_, label): &(usize, Label)| {
                let is_inside =
                    label.corners[0].cmpge(viewport.clear[0]).all() && label.corners[1].cmple(viewport.clear[1]).all();
                let covers =
                    |other: &Seen| label.overlaps([other.at - other.radius * 0.6, other.at + other.radius * 0.6], 0.0);
                is_inside
                    && !self.placed.iter().any(|other| label.overlaps(other.corners, spacing))
                    && (urgent.contains(&seen.index) || !models.iter().any(covers))
            };
            if let Some((corner, label)) = labels.find(is_free) {
                self.last_corners.insert(id(seen), corner);
                self.placed.push(label);
            }
        }
    }
}

impl Label {
    fn beside(seen: &Seen, corner: Vec2, size: Vec2) -> Self {
        let start = seen.at + corner * (seen.radius * 0.25).max(GAP);
        let near = seen.at + corner * ((seen.radius * 0.62).min(60.0) + 8.0);
        let far = near + corner * size;
        Self { seen: *seen, corners: [near.min(far), near.max(far)], leader: [start, near] }
    }

    pub fn overlaps(&self, [low, high]: [Vec2; 2], margin: f32) -> bool {
        self.corners[0].cmplt(high + margin).all() && self.corners[1].cmpgt(low - margin).all()
    }
}
