//! Land and sea as pictures for the ground's shader: the whole Earth, and two ever finer patches around the camera.

use std::sync::{LazyLock, OnceLock};
use std::thread::JoinHandle;

use glam::DVec2;
use simfed_federation::coastlines;
use simfed_federation::geodesy::Geodetic;

/// A mask's width and height in texels.
pub const SIZE: usize = 1024;
/// A texel is this many samples wide and high.
const FINE: usize = 4;

/// Patches of at most so many degrees would show the data's corners, and get rounded coasts.
const ROUNDED_BELOW: f64 = 4.0;

struct Ring {
    points: Vec<[f64; 2]>,
    rounded: OnceLock<Vec<[f64; 2]>>,
    low: DVec2,
    high: DVec2,
}

static RINGS: LazyLock<Vec<Ring>> = LazyLock::new(|| {
    let ring = |points: Vec<[f64; 2]>| {
        let corners = points.iter().copied().map(DVec2::from);
        let (low, high) = corners.fold((DVec2::MAX, DVec2::MIN), |(low, high), it| (low.min(it), high.max(it)));
        Ring { points, rounded: OnceLock::new(), low, high }
    };
    coastlines::rings().map(ring).collect()
});

/// Chaikin's rounding, by at most a kilometre. The corners along the antimeridian are no coast, and stay.
fn cut_corners(ring: &[[f64; 2]]) -> Vec<[f64; 2]> {
    let towards = |from: DVec2, to: DVec2| match from.x.abs() < 180.0 {
        true => from + ((to - from) / 4.0).clamp_length_max(0.01),
        false => from,
    };
    let edges = ring.iter().zip(ring.iter().cycle().skip(1)).map(|(&a, &b)| (DVec2::from(a), DVec2::from(b)));
    edges.flat_map(|(a, b)| [towards(a, b).into(), towards(b, a).into()]).collect()
}

/// A range of longitude and latitude, in degrees.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Patch {
    pub centre: DVec2,
    pub span: DVec2,
}

impl Patch {
    const EARTH: Self = Self { centre: DVec2::ZERO, span: DVec2::new(360.0, 180.0) };

    /// A patch at least so many metres across. Its size and place go in steps, so that it seldom changes.
    fn around(place: Geodetic, metres: f64) -> Self {
        let height = (metres / 111_000.0).log2().ceil().exp2().clamp(0.5, 128.0);
        let snap = |degrees: f64, span: f64| (degrees / span * 8.0).round() * span / 8.0;
        let latitude = snap(place.latitude, height);
        let width = (height / latitude.to_radians().cos().max(1e-3)).min(360.0);
        Self { centre: DVec2::new(snap(place.longitude, width), latitude), span: DVec2::new(width, height) }
    }

    /// How much of each texel is land, from 0 to 255, in rows from the south.
    pub fn mask(self) -> Vec<u8> {
        const SAMPLES: usize = SIZE * FINE;
        const WORDS: usize = SAMPLES / 64;
        // A bit is flipped wherever an edge crosses a row of samples. Land is where an odd number lie to the west.
        let mut flips = vec![0_u64; SAMPLES * WORDS];
        for turn in [-360.0, 0.0, 360.0] {
            let corner = self.centre - self.span / 2.0 + DVec2::X * turn;
            let scale = SAMPLES as f64 / self.span;
            let overlaps = |ring: &&Ring| ring.high.cmpgt(corner).all() && ring.low.cmplt(corner + self.span).all();
            for ring in RINGS.iter().filter(overlaps) {
                let in_samples = |point: &[f64; 2]| ((point[0] - corner.x) * scale.x, (point[1] - corner.y) * scale.y);
                let points = if self.span.y <= ROUNDED_BELOW {
                    ring.rounded.get_or_init(|| cut_corners(&cut_corners(&ring.points)))
                } else {
                    &ring.points
                };
                let mut from = in_samples(&points[points.len() - 1]);
                for to in points.iter().map(in_samples) {
                    for row in (from.1.min(to.1) + 0.5) as usize..((from.1.max(to.1) + 0.5) as usize).min(SAMPLES) {
                        let x = from.0 + (row as f64 + 0.5 - from.1) / (to.1 - from.1) * (to.0 - from.0);
                        let column = (x + 0.5) as usize;
                        if column < SAMPLES {
                            flips[row * WORDS + column / 64] ^= 1 << (column % 64);
                        }
                    }
                    from = to;
                }
            }
        }
        let mut mask = vec![0_u8; SIZE * SIZE];
        for (row, words) in flips.chunks(WORDS).enumerate() {
            let mut carried = 0;
            for (&word, texels) in words.iter().zip(mask[row / FINE * SIZE..].chunks_mut(64 / FINE)) {
                let land = [1, 2, 4, 8, 16, 32].iter().fold(word, |word, shift| word ^ word << shift) ^ carried;
                carried = 0_u64.wrapping_sub(land >> 63);
                for (index, texel) in texels.iter_mut().enumerate().take_while(|_| land != 0) {
                    *texel = texel.saturating_add((land >> (index * FINE) & 0xf).count_ones() as u8 * 16);
                }
            }
        }
        mask
    }
}

/// One of the three masks. A new one is made on another thread, so that moving the camera costs a frame nothing.
#[derive(Debug, Default)]
pub struct Layer {
    /// What the mask shows, once there is one.
    pub patch: Option<Patch>,
    making: Option<(Patch, JoinHandle<Vec<u8>>)>,
}

impl Layer {
    /// The patches for a camera that looks at a place from a distance, coarsest first.
    pub fn patches(place: Geodetic, distance: f64) -> [Patch; 3] {
        let near = (distance * 2.0).max(50_000.0);
        [Patch::EARTH, Patch::around(place, near * 6.0), Patch::around(place, near)]
    }

    /// Works towards a patch, and gives a mask when there is a new one.
    pub fn update(&mut self, wanted: Patch, waits: bool) -> Option<Vec<u8>> {
        if self.making.is_none() && self.patch != Some(wanted) {
            self.making = Some((wanted, std::thread::spawn(move || wanted.mask())));
        }
        let (patch, thread) = self.making.take_if(|(_, thread)| waits || thread.is_finished())?;
        self.patch = Some(patch);
        thread.join().ok()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn masks_have_land_where_it_is_even_across_the_antimeridian() {
        // Places as longitude and latitude: Monterey Bay and Salinas; the Gulf of Anadyr and Chukotka.
        for (sea, land) in [([-121.9, 36.8], [-121.65, 36.68]), ([-179.5, 64.0], [179.5, 66.0])] {
            let place = Geodetic { latitude: sea[1], longitude: sea[0], height: 0.0 };
            for patch in Layer::patches(place, if sea[1] > 60.0 { 3e5 } else { 4e4 }).into_iter().skip(1) {
                let mask = patch.mask();
                let at = |[x, y]: [f64; 2]| {
                    let offset = DVec2::new((x - patch.centre.x + 540.0) % 360.0 - 180.0, y - patch.centre.y);
                    let texel = (offset / patch.span + 0.5) * SIZE as f64;
                    mask[texel.y as usize * SIZE + texel.x as usize]
                };
                assert_eq!((at(sea), at(land)), (0, 255), "{patch:?}");
            }
        }
    }
}
