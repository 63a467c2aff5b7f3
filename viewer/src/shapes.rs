//! The built-in shapes: which an entity type gets, and how each is made.

mod air;
mod land;
mod mesh;
mod others;
mod sea;

use glam::Vec3;
use simfed_pdus::dis::EntityType;

pub use mesh::{Joint, Mesh, Model, Part, Vertex};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Tank,
    FightingVehicle,
    Truck,
    Jet,
    Airliner,
    Drone,
    Helicopter,
    Warship,
    Carrier,
    Merchant,
    Boat,
    Submarine,
    Satellite,
    Missile,
    Person,
    Building,
    Marker,
    Avatar,
}

/// Each shape with its length in metres, the height of a viewpoint on it, and its maker.
type Entry = (Shape, f32, f32, fn() -> Model);
const CATALOGUE: [Entry; 18] = [
    (Shape::Tank, 9.0, 3.2, land::tank),
    (Shape::FightingVehicle, 7.0, 3.4, land::fighting_vehicle),
    (Shape::Truck, 7.5, 2.4, land::truck),
    (Shape::Jet, 16.0, 1.2, air::jet),
    (Shape::Airliner, 40.0, 1.2, air::airliner),
    (Shape::Drone, 12.0, 0.4, air::drone),
    (Shape::Helicopter, 15.0, 1.0, air::helicopter),
    (Shape::Warship, 150.0, 22.0, sea::warship),
    (Shape::Carrier, 320.0, 45.0, sea::carrier),
    (Shape::Merchant, 180.0, 32.0, sea::merchant),
    (Shape::Boat, 24.0, 5.5, sea::boat),
    (Shape::Submarine, 100.0, 12.0, sea::submarine),
    (Shape::Satellite, 14.0, 0.0, others::satellite),
    (Shape::Missile, 4.0, 0.3, air::missile),
    (Shape::Person, 1.8, 1.7, land::person),
    (Shape::Building, 16.0, 10.0, others::building),
    (Shape::Marker, 2.0, 2.0, others::marker),
    (Shape::Avatar, 2.0, 0.0, others::avatar),
];

impl Shape {
    /// By the kinds, domains and categories of SISO-REF-010.
    pub fn of(entity_type: EntityType) -> Self {
        let EntityType { kind, domain, category, subcategory, .. } = entity_type;
        match (kind, domain, category) {
            (1, 1, 1 | 4) => Self::Tank,
            (1, 1, 2 | 3 | 8 | 9 | 28) => Self::FightingVehicle,
            (1, 1, _) => Self::Truck,
            (1, 2, 20..=25 | 90..=92) => Self::Helicopter,
            (1, 2, 50) => Self::Drone,
            (1, 2, 3..=5 | 8 | 57 | 80..=89) => Self::Airliner,
            (1, 2, _) => Self::Jet,
            (1, 3, 1 | 10) => Self::Carrier,
            (1, 3, 7 | 11 | 14 | 15 | 84..=87) => Self::Boat,
            (1, 3, 61) if subcategory >= 3 => Self::Boat,
            (1, 3, 16..=18 | 61 | 80..=83) => Self::Merchant,
            (1, 3, _) => Self::Warship,
            (1, 4, _) => Self::Submarine,
            (1, 5, _) => Self::Satellite,
            (2, ..) => Self::Missile,
            (3, ..) => Self::Person,
            (5, ..) => Self::Building,
            _ => Self::Marker,
        }
    }

    /// Every shape's model, in the order of the variants.
    pub fn models() -> impl Iterator<Item = Model> {
        CATALOGUE.iter().map(|&(_, length, _, make)| Model { length, ..make() })
    }

    /// In metres.
    #[inline]
    pub fn length(self) -> f32 {
        CATALOGUE[self as usize].1
    }

    /// Where the cockpit camera sits, in body axes.
    pub fn cockpit(self) -> Vec3 {
        Vec3::new(self.length() * 0.2, 0.0, -CATALOGUE[self as usize].2)
    }

    /// Whether it stands on the ground or floats, and so tells how high the ground is.
    pub fn is_grounded(self) -> bool {
        use Shape::*;
        matches!(self, Tank | FightingVehicle | Truck | Warship | Carrier | Merchant | Boat | Person | Building)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_shape_is_about_as_long_as_the_catalogue_says() {
        for (index, (model, (shape, length, ..))) in Shape::models().zip(CATALOGUE).enumerate() {
            assert_eq!(shape as usize, index);
            let vertices = &model.parts[0].mesh.vertices;
            assert!(vertices.iter().all(|vertex| Vec3::from(vertex.normal).is_normalized()), "{shape:?}");
            assert!((0.7..1.3).contains(&(Model::extent(&model.parts) / length)), "{shape:?}");
        }
    }

    #[test]
    fn types_get_the_shapes_that_their_names_suggest() {
        let cases = [
            ("1.1.225.1.1.3.0", "Abrams", Shape::Tank),
            ("1.1.222.2.2.1.0", "BMP", Shape::FightingVehicle),
            ("1.2.225.1.3.3.0", "F-16", Shape::Jet),
            ("1.2.225.20.1.4.0", "AH-64", Shape::Helicopter),
            ("1.2.225.4.1.0.0", "C-130", Shape::Airliner),
            ("1.3.225.1.1.0.0", "Nimitz", Shape::Carrier),
            ("1.3.225.61.4.0.0", "Fishing", Shape::Boat),
            ("1.4.225.1.1.0.0", "James Madison", Shape::Submarine),
            ("2.1.225.1.2.3.0", "AIM-120", Shape::Missile),
        ];
        for (text, word, shape) in cases {
            let name = simfed_pdus::names::Names::builtin().entity_type(text.parse().unwrap());
            assert!(name.levels().iter().flatten().any(|level| level.contains(word)), "{text} is {name}");
            assert_eq!(Shape::of(text.parse().unwrap()), shape, "{name}");
        }
    }
}
