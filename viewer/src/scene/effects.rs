//! Shots and detonations.

use glam::{DVec3, Vec3};
use serde::{Deserialize, Serialize};
use simfed_federation::rpr::{Encoding, Typed, class, typed};
use simfed_federation::schema::{AttributeId, ClassId};
use simfed_federation::time::Time;

use super::{Scene, Side, is_a_place};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum EffectKind {
    /// A shot towards a place, which takes so many seconds. `side` is an index into [`Side::ALL`].
    Fire {
        to: DVec3,
        flight: f64,
        side: u8,
    },
    Detonation,
}

/// Something that is seen for a few seconds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Effect {
    pub kind: EffectKind,
    pub at: DVec3,
}

impl Effect {
    /// No effect shows for more seconds than this.
    pub const LONGEST: f64 = 20.0;

    /// The effect of an interaction that has one. A missing location is taken from the entity concerned.
    pub fn of(
        scene: &Scene,
        class: ClassId,
        parameters: impl FnOnce() -> Vec<(AttributeId, Vec<u8>)>,
        now: Time,
    ) -> Option<Self> {
        let is_fire = scene.schema.is_a(class, class::WEAPON_FIRE);
        let parameters = (is_fire || scene.schema.is_a(class, class::MUNITION_DETONATION)).then(parameters)?;
        let track = |name| {
            let name: String = read(&parameters, name).filter(|name: &String| !name.is_empty())?;
            let named = || scene.entities.iter().position(|it| it.details.name.as_ref() == Some(&name));
            let index = name.parse().map_or_else(|_| named(), |id| scene.index_of(id))?;
            Some(&scene.tracks[index]).filter(|track| track.is_placed)
        };
        let place = |name| read::<[f64; 3]>(&parameters, name).map(DVec3::from).filter(|&it| is_a_place(it));
        let target = track(typed::TARGET_OBJECT_IDENTIFIER);
        if !is_fire {
            let at = place(typed::DETONATION_LOCATION).or_else(|| Some(target?.position(now)))?;
            return Some(Self { kind: EffectKind::Detonation, at });
        }
        let shooter = track(typed::FIRING_OBJECT_IDENTIFIER);
        let at = place(typed::FIRING_LOCATION).or_else(|| Some(shooter?.position(now)))?;
        let velocity = read(&parameters, typed::INITIAL_VELOCITY_VECTOR).map(Vec3::from).filter(|it| it.is_finite());
        let velocity = velocity.unwrap_or_default().as_dvec3();
        let range = read(&parameters, typed::FIRE_CONTROL_SOLUTION_RANGE).filter(|range| (1.0..1e7).contains(range));
        let aimed = velocity.try_normalize().zip(range).map(|(along, range)| at + along * f64::from(range));
        let to = aimed.or(target.map(|target| target.position(now))).filter(|&to| is_a_place(to));
        let to = to.unwrap_or(at + velocity);
        let flight = (at.distance(to) / velocity.length().max(300.0)).clamp(0.05, Self::LONGEST - 4.0);
        Some(Self { kind: EffectKind::Fire { to, flight, side: shooter.map_or(Side::Other, |it| it.side) as u8 }, at })
    }
}

fn read<T: Encoding>(parameters: &[(AttributeId, Vec<u8>)], name: Typed<T>) -> Option<T> {
    name.decode(&parameters.iter().find(|(id, _)| *id == name.id)?.1).ok()
}
