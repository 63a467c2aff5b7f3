//! Vehicles and people, standing on z = 0.

use super::mesh::{GLASS, METAL, Mesh, Model, PAINT, PALE, RUBBER, SHADE};

/// Both tracks, with their wheels and skirts.
fn running_gear(half_length: f32, half_width: f32, wheels: u8) -> Mesh {
    let (end, y) = (half_length - 0.8, half_width - 0.32);
    let belt =
        [[-half_length, 0.3, 0.55, 0.95], [-end, 0.3, 0.0, 1.0], [end, 0.3, 0.0, 1.0], [half_length, 0.3, 0.6, 0.95]];
    let skirt = [
        [-half_length, 0.36, 0.85, 1.2],
        [-end, 0.36, 0.62, 1.2],
        [end, 0.36, 0.62, 1.2],
        [half_length + 0.1, 0.36, 0.9, 1.05],
    ];
    let gear = Mesh::default().slab(RUBBER, y, 1.0, &belt).slab(SHADE, y, 1.0, &skirt);
    let places = (0..wheels).map(|wheel| end * 0.94 * (2.0 * f32::from(wheel) / f32::from(wheels - 1) - 1.0));
    places.fold(gear, |gear, x| gear.rod(METAL, [x, y, 0.38], [x, half_width, 0.38], [0.33, 0.3])).mirrored()
}

pub fn tank() -> Model {
    let hull = running_gear(3.8, 1.85, 7)
        .slab(
            PAINT,
            0.0,
            0.92,
            &[
                [-3.9, 1.75, 0.9, 1.65],
                [-1.8, 1.8, 0.9, 1.65],
                [-1.4, 1.8, 0.9, 1.5],
                [2.2, 1.8, 0.9, 1.5],
                [3.95, 1.7, 0.95, 1.1],
            ],
        )
        .block(METAL, [-3.7, -1.1, 1.6], [-2.5, 1.1, 1.69]);
    let turret = Mesh::default()
        .slab(
            PAINT,
            0.0,
            0.8,
            &[[-2.4, 1.25, 1.85, 2.3], [-1.0, 1.6, 1.55, 2.4], [1.1, 1.6, 1.55, 2.4], [2.2, 0.6, 1.7, 2.1]],
        )
        .block(METAL, [-2.85, -1.1, 1.9], [-2.4, 1.1, 2.2])
        .rod(SHADE, [-0.3, 0.6, 2.4], [-0.3, 0.6, 2.65], [0.45, 0.38])
        .rod(SHADE, [-0.3, -0.6, 2.4], [-0.3, -0.6, 2.48], [0.36; 2])
        .block(METAL, [0.5, -0.85, 2.4], [0.9, -0.45, 2.7])
        .rod(RUBBER, [-0.3, 0.6, 2.8], [0.9, 0.6, 2.85], [0.07, 0.03])
        .rod(RUBBER, [-2.0, -0.9, 2.3], [-2.2, -0.9, 4.2], [0.025, 0.012]);
    let gun = Mesh::default().rod(SHADE, [1.8, 0.0, 1.95], [6.2, 0.0, 1.95], [0.15, 0.1]).rod(
        METAL,
        [3.6, 0.0, 1.95],
        [4.3, 0.0, 1.95],
        [0.19; 2],
    );
    Model::of(hull).armed(turret, 0.0, gun, [1.8, 0.0, 1.95])
}

pub fn fighting_vehicle() -> Model {
    let hull = running_gear(3.2, 1.65, 6)
        .slab(PAINT, 0.0, 0.8, &[[-3.3, 1.6, 0.9, 2.0], [1.2, 1.6, 0.9, 2.0], [3.4, 1.5, 0.95, 1.2]])
        .block(SHADE, [-2.9, -0.7, 2.0], [-1.7, 0.7, 2.08]);
    let turret = Mesh::default()
        .slab(PAINT, 0.0, 0.72, &[[-1.3, 0.8, 2.1, 2.7], [0.3, 1.0, 2.0, 2.75], [1.0, 0.5, 2.1, 2.5]])
        .block(METAL, [-0.9, -1.4, 2.3], [0.5, -0.95, 2.8])
        .rod(SHADE, [-0.4, 0.3, 2.7], [-0.4, 0.3, 2.9], [0.33, 0.28]);
    let gun = Mesh::default().rod(METAL, [0.8, 0.0, 2.35], [3.3, 0.0, 2.35], [0.11, 0.06]);
    Model::of(hull).armed(turret, -0.2, gun, [0.8, 0.0, 2.35])
}

pub fn truck() -> Model {
    let wheel = |wheels: Mesh, x| wheels.rod(RUBBER, [x, 0.8, 0.55], [x, 1.25, 0.55], [0.55; 2]);
    let body = [2.5, -1.2, -2.5]
        .into_iter()
        .fold(Mesh::default(), wheel)
        .mirrored()
        .block(METAL, [-3.6, -0.8, 0.6], [3.7, 0.8, 1.1])
        .slab(PAINT, 0.0, 0.92, &[[1.0, 1.2, 1.05, 1.95], [2.5, 1.2, 1.05, 1.95], [3.7, 0.95, 1.05, 1.75]])
        .slab(GLASS, 0.0, 0.92, &[[1.05, 1.08, 1.95, 2.6], [2.1, 1.08, 1.95, 2.6], [2.45, 1.08, 1.95, 1.96]])
        .block(PAINT, [1.0, -1.05, 2.6], [2.15, 1.05, 2.7])
        .block(PAINT, [-3.7, -1.25, 1.1], [0.85, 1.25, 1.9])
        .slab(SHADE, 0.0, 0.8, &[[-3.7, 1.25, 1.9, 3.1], [0.85, 1.25, 1.9, 3.1]]);
    Model::of(body)
}

pub fn person() -> Model {
    let body = Mesh::default()
        .rod(SHADE, [0.0, 0.13, 0.0], [0.0, 0.1, 0.9], [0.07, 0.11])
        .rod(PAINT, [0.0, 0.25, 1.42], [0.25, 0.2, 1.05], [0.07, 0.05])
        .mirrored()
        .slab(PAINT, 0.0, 1.25, &[[-0.12, 0.23, 0.88, 1.48], [0.12, 0.23, 0.88, 1.48]])
        .block(METAL, [-0.3, -0.16, 1.0], [-0.12, 0.16, 1.45])
        .rod(PALE, [0.0, 0.0, 1.48], [0.0, 0.0, 1.68], [0.07, 0.1])
        .rod(SHADE, [0.0, 0.0, 1.66], [0.0, 0.0, 1.8], [0.14, 0.07]);
    Model::of(body)
}
