//! An entity's PDUs as their difference from the last ones sent.
//!
//! Both are read as 32-bit words, and only the words that differ from a forecast are written. On a thinned link the
//! motion is first rounded to a grid, where the differences are small whole numbers. Both ends must forecast alike, so
//! the arithmetic is only what IEEE 754 defines exactly.

use std::ops::Range;

use simfed_federation::motion::{Algorithm, Thresholds};
use simfed_pdus::dis::{EntityStateView, Timestamp};

use super::wire::{Input, Malformed, put_signed};

// The words of an Entity State.
const TIMESTAMP: usize = 1;
const VELOCITY: Range<usize> = 9..12;
const LOCATION: usize = 12;
const ORIENTATION: Range<usize> = 18..21;
const ALGORITHM: usize = 22;
const ACCELERATION: Range<usize> = 26..29;
const SPIN: Range<usize> = 29..32;

/// How finely motion is rounded: to so many binary places of a metre and of a radian.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Grid {
    pub position: u8,
    pub angle: u8,
}

impl Grid {
    const FINEST: u8 = 16;

    /// A grid whose rounding is a small part of the thresholds.
    pub fn within(thresholds: &Thresholds) -> Self {
        let places = |step: f64| (-step.log2()).ceil().clamp(0.0, Self::FINEST.into()) as u8;
        Self {
            position: places(thresholds.position_m / 16.0),
            angle: places(thresholds.orientation_deg.to_radians() / 32.0),
        }
    }

    pub fn checked(self) -> Result<Self, Malformed> {
        if self.position.max(self.angle) <= Self::FINEST { Ok(self) } else { Err(Malformed) }
    }

    fn steps_a_metre(self) -> f64 {
        f64::from(1 << self.position)
    }

    /// Each word that holds an `f32` of motion, and its steps to the unit. Rates are finer, since their errors add up.
    fn floats(self) -> impl Iterator<Item = (usize, f64)> {
        let places = [
            (VELOCITY, self.position + 3),
            (ACCELERATION, self.position + 4),
            (ORIENTATION, self.angle),
            (SPIN, self.angle + 3),
        ];
        places.into_iter().flat_map(|(words, places)| words.map(move |word| (word, f64::from(1 << places))))
    }

    /// Replaces the motion by numbers of steps, and says whether each fits.
    fn count(self, words: &mut [u32]) -> bool {
        let mut fits = true;
        for (word, steps) in self.floats() {
            let exact = f64::from(f32::from_bits(words[word])) * steps;
            // An angle must not be rounded beyond its range.
            let count = if ORIENTATION.contains(&word) { exact.trunc() } else { exact.round() };
            fits &= count.abs() < f64::from(1 << 24);
            words[word] = (count as i32).cast_unsigned();
        }
        change_location(words, |_, bits| {
            let count = (f64::from_bits(bits) * self.steps_a_metre()).round();
            fits &= count.abs() < 1e15;
            (count as i64).cast_unsigned()
        });
        fits
    }

    fn measure(self, words: &mut [u32]) {
        for (word, steps) in self.floats() {
            words[word] = ((f64::from(words[word].cast_signed()) / steps) as f32).to_bits();
        }
        change_location(words, |_, count| (count.cast_signed() as f64 / self.steps_a_metre()).to_bits());
    }
}

fn change_location(words: &mut [u32], mut change: impl FnMut(usize, u64) -> u64) {
    for (axis, pair) in words[LOCATION..][..6].chunks_exact_mut(2).enumerate() {
        let changed = change(axis, u64::from(pair[0]) << 32 | u64::from(pair[1]));
        (pair[0], pair[1]) = ((changed >> 32) as u32, changed as u32);
    }
}

fn read_words(bytes: &[u8], words: &mut Vec<u32>) {
    words.clear();
    words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_be_bytes(word)));
}

/// Room to work in, so that nothing is allocated for a PDU.
#[derive(Debug, Default)]
pub(super) struct Differ {
    forecast: Vec<u32>,
    words: Vec<u32>,
}

impl Differ {
    /// Whether `new` can be written as a difference from `old`.
    pub fn applies(old: &[u8], new: &[u8]) -> bool {
        old.len() == new.len() && new.len().is_multiple_of(4) && new.len() > 4 * TIMESTAMP
    }

    /// Rounds an Entity State's motion to the grid, and says whether it could.
    pub fn round(&mut self, pdus: &mut [u8], grid: Grid) -> bool {
        read_words(pdus, &mut self.words);
        let fits = EntityStateView::new(pdus).is_some() && grid.count(&mut self.words);
        if fits {
            grid.measure(&mut self.words);
            self.write_words(pdus);
        }
        fits
    }

    fn write_words(&self, bytes: &mut [u8]) {
        bytes.as_chunks_mut().0.iter_mut().zip(&self.words).for_each(|(bytes, word)| *bytes = word.to_be_bytes());
    }

    /// Works out the words that are expected `nanos` after `old`.
    fn foresee(&mut self, old: &[u8], nanos: i64, grid: Option<Grid>) {
        let words = &mut self.forecast;
        read_words(old, words);
        let later = nanos.rem_euclid(Timestamp::NANOS_PER_HOUR.cast_signed()).cast_unsigned();
        words[TIMESTAMP] = words[TIMESTAMP].wrapping_add(Timestamp::from_nanos_past_hour(later, false).0);
        let Some(grid) = grid else { return };
        grid.count(words);
        let (algorithm, seconds) = (Algorithm((words[ALGORITHM] >> 24) as u8), nanos as f64 / 1e9);
        if !algorithm.moves() {
            return;
        }
        let mut travel = [0.0; 3];
        for (axis, (velocity, acceleration)) in VELOCITY.zip(ACCELERATION).enumerate() {
            // In steps of velocity, which are two of acceleration and an eighth of one of position.
            let gain = if algorithm.accelerates() {
                f64::from(words[acceleration].cast_signed()) * seconds / 2.0
            } else {
                0.0
            };
            travel[axis] = (f64::from(words[velocity].cast_signed()) + gain / 2.0) * seconds / 8.0;
            words[velocity] = words[velocity].wrapping_add_signed(gain as i32);
        }
        if !algorithm.uses_body_axes() {
            change_location(words, |axis, count| count.wrapping_add_signed(travel[axis] as i64));
        }
    }

    /// Writes `new`, which was true `nanos` after `old`. With a grid it must have been [rounded](Self::round).
    pub fn encode(&mut self, old: &[u8], new: &[u8], nanos: i64, grid: Option<Grid>, out: &mut Vec<u8>) {
        self.foresee(old, nanos, grid);
        read_words(new, &mut self.words);
        grid.into_iter().for_each(|grid| _ = grid.count(&mut self.words));
        // For each 64 words a byte says which eights have a change, and for each of those a byte says which words.
        for (words, forecast) in self.words.chunks(64).zip(self.forecast.chunks(64)) {
            let eights = out.len();
            out.push(0);
            for (eight, (words, forecast)) in
                words.chunks(8).zip(forecast.chunks(8)).enumerate().filter(|(_, (a, b))| a != b)
            {
                let mask = out.len();
                out.push(0);
                out[eights] |= 1 << eight;
                for (index, (word, expected)) in words.iter().zip(forecast).enumerate().filter(|(_, (a, b))| a != b) {
                    out[mask] |= 1 << index;
                    put_signed(out, word.wrapping_sub(*expected).cast_signed().into());
                }
            }
        }
    }

    /// Turns the old PDUs into the new.
    pub fn decode(
        &mut self,
        pdus: &mut [u8],
        nanos: i64,
        grid: Option<Grid>,
        input: &mut Input<'_>,
    ) -> Result<(), Malformed> {
        if !Self::applies(pdus, pdus) || (grid.is_some() && pdus.len() < EntityStateView::FIXED_LENGTH) {
            return Err(Malformed);
        }
        self.foresee(pdus, nanos, grid);
        std::mem::swap(&mut self.words, &mut self.forecast);
        let bits = |mask: u8| (0..8).filter(move |bit| mask >> bit & 1 == 1);
        for words in self.words.chunks_mut(64) {
            for eight in bits(input.byte()?) {
                for index in bits(input.byte()?) {
                    let word = words.get_mut(8 * eight + index).ok_or(Malformed)?;
                    *word = word.wrapping_add(input.signed()? as u32);
                }
            }
        }
        grid.into_iter().for_each(|grid| grid.measure(&mut self.words));
        self.write_words(pdus);
        Ok(())
    }
}
