//! Shots, detonations, smoke and flames. Each is a function of time alone, so it looks the same after a seek.

use glam::{DVec3, Vec3};
use simfed_federation::time::Time;

use super::figures::Figure;
use super::{Layer, Look, Picture, Seen, Shot};
use crate::scene::{EffectKind, Side};

/// Only the newest so many in view are drawn.
const MOST_SHOWN: usize = 300;
const FLAME: [u8; 3] = [255, 128, 28];
const FLASH: [u8; 3] = [255, 232, 160];
const SOOT: [u8; 3] = [34, 32, 32];
const DUST: [u8; 3] = [104, 98, 92];
/// Appearance bits of platforms and cultural features.
const SMOKE_PLUME: u32 = 1 << 5;
const FLAMING: u32 = 1 << 15;

/// A fixed direction of at most unit length, for each seed.
fn scatter(seed: f64) -> Vec3 {
    DVec3::new(12.9898, 78.233, 37.719).map(|rate| ((seed * rate).sin() * 43_758.545).fract()).as_vec3() * 0.57
}

impl Picture {
    pub(super) fn add_effects(&mut self, shot: &Shot<'_>) {
        let shown = shot.scene.effects(shot.now).rev().filter(|(_, effect)| !shot.view.is_beyond_horizon(effect.at));
        let is_near_window = |position| {
            let size = shot.view.viewport.size;
            shot.view.project(position).is_some_and(|(at, _)| (at - size / 2.0).abs().cmplt(size).all())
        };
        let shown = shown.filter(|(age, effect)| match effect.kind {
            EffectKind::Fire { to, flight, .. } => {
                *age < flight + 3.0 && (is_near_window(effect.at) || is_near_window(to))
            }
            EffectKind::Detonation => *age < 9.0 && is_near_window(effect.at),
        });
        for (age, effect) in shown.take(MOST_SHOWN) {
            match effect.kind {
                EffectKind::Fire { to, flight, side } => {
                    self.add_shot(shot, [effect.at, to], age, flight, Side::ALL[usize::from(side)]);
                }
                EffectKind::Detonation => self.add_detonation(shot, effect.at, age as f32),
            }
        }
    }

    fn add_shot(&mut self, shot: &Shot<'_>, [from, to]: [DVec3; 2], age: f64, flight: f64, side: Side) {
        let (done, left) = ((age / flight).min(1.0), (1.0 - (age - flight).max(0.0) / 3.0) as f32);
        let along = |share: f64| shot.offset(from.lerp(to, share));
        self.line([along(0.0), along(1.0)], side.colour(), [0.3 * left; 2], 1.0);
        self.line([along(0.0), along(done)], FLASH, [0.15 * left, 0.9 * left], 1.8);
        if done < 1.0 {
            self.sprite(Look::Glow, along(done), 7.0, FLASH, 1.0);
        }
        if age < 0.5 {
            self.sprite(Look::Glow, along(0.0), 18.0, FLAME, 1.0 - age as f32 * 2.0);
        }
    }

    fn add_detonation(&mut self, shot: &Shot<'_>, at: DVec3, age: f32) {
        let (centre, up) = (shot.offset(at), at.normalize().as_vec3());
        let per_metre = shot.view.points_per_metre(centre.length().into()) as f32;
        let enlarged = (13.0 * (5000.0 / centre.length()).powf(0.2)).clamp(3.0, 14.0);
        let least = if shot.layers.has(Layer::Enlargement) { enlarged } else { 3.0 };
        let points = (7.0 * per_metre).clamp(least, 400.0);
        let (metres, growth) = (points / per_metre, 1.0 - (-age * 3.0).exp() * 0.6);
        // Towards the camera, or what was hit would hide it.
        let centre = centre - centre.normalize_or_zero() * metres;
        for puff in 0..6_u8 {
            let drift = scatter(at.x + f64::from(puff)) * growth + up * (0.2 + age * 0.07 * f32::from(puff));
            let colour = if puff % 2 == 0 { SOOT } else { DUST };
            self.sprite(
                Look::Puff,
                centre + drift * metres,
                points * (0.8 * growth + age * 0.05),
                colour,
                0.7 * (1.0 - age / 9.0),
            );
        }
        if age < 3.0 {
            let heat = 1.0 - age / 3.0;
            self.sprite(Look::Glow, centre + up * metres * 0.2, points * 2.2 * growth, FLAME, heat);
            self.sprite(Look::Glow, centre + up * metres * 0.2, points * 1.1 * growth, FLASH, heat * heat);
            self.sprite(Look::Ring, centre, points * (0.8 + age * 0.7), FLAME, heat * heat * 0.8);
        }
    }

    pub(super) fn add_damage(&mut self, shot: &Shot<'_>, seen: &Seen, figure: &Figure) {
        const PUFFS: u8 = 14;
        const LIFE: f64 = 7.0;
        let state = shot.scene.entities()[seen.index].state();
        let bits = if matches!(state.entity_type().kind, 1 | 5) { state.appearance().0 } else { 0 };
        let is_burning = bits & FLAMING != 0;
        if !is_burning && bits & SMOKE_PLUME == 0 {
            return;
        }
        let (seconds, size) = (shot.now.seconds_since(Time::ZERO), figure.length * 0.16);
        let base = shot.offset(figure.pose.position) + figure.up * size * 1.3;
        let wind = figure.up.any_orthonormal_vector() * size * 4.0;
        let behind = (-figure.pose.velocity.as_vec3() * LIFE as f32).clamp_length_max(figure.length * 3.0);
        let points =
            |at: Vec3, metres: f32| (metres * shot.view.points_per_metre(at.length().into()) as f32).min(600.0);
        for puff in 0..PUFFS {
            let phase = seconds / LIFE + f64::from(puff) / f64::from(PUFFS);
            let (age, wander) = (phase.fract() as f32, scatter(phase.floor() % 97.0 + f64::from(puff) * 0.37));
            let at = base + (figure.up * 9.0 + wander * 1.6) * size * age + wind * age * age + behind * age;
            let opacity = (age * 10.0).min(1.0) * (1.0 - age) * 0.85;
            self.sprite(
                Look::Puff,
                at,
                points(at, size * (0.9 + 1.9 * age)),
                if is_burning { SOOT } else { DUST },
                opacity,
            );
        }
        if is_burning {
            let flicker = 1.0 + 0.15 * (seconds * 13.0).sin() as f32;
            let at = base + figure.up * size * 0.4 - base.normalize_or_zero() * size * 2.0;
            self.sprite(Look::Glow, at, points(at, size * 2.4 * flicker), FLAME, 0.95);
            self.sprite(Look::Glow, at, points(at, size * flicker), FLASH, 0.8);
        }
    }
}
