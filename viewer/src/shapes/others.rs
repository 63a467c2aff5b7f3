//! Satellites, buildings, participants, and whatever has no shape of its own.

use super::mesh::{GLASS, METAL, Mesh, Model, PAINT, PALE, SHADE};

pub fn satellite() -> Model {
    let body = Mesh::default()
        .block(SHADE, [-1.0, 1.8, -0.04], [1.0, 7.0, 0.04])
        .rod(METAL, [0.0; 3], [0.0, 1.8, 0.0], [0.08; 2])
        .mirrored()
        .block(PAINT, [-1.3, -0.9, -0.9], [1.3, 0.9, 0.9])
        .rod(PALE, [0.0, 0.0, -0.9], [0.0, 0.0, -1.6], [0.15, 1.1]);
    Model::of(body)
}

pub fn building() -> Model {
    let body = Mesh::default()
        .block(PALE, [-8.0, -5.0, 0.0], [8.0, 5.0, 6.0])
        .block(GLASS, [-7.0, -5.05, 3.0], [7.0, 5.05, 4.4])
        .slab(PAINT, 0.0, 0.02, &[[-8.4, 5.5, 6.0, 9.0], [8.4, 5.5, 6.0, 9.0]]);
    Model::of(body)
}

pub fn marker() -> Model {
    let body = Mesh::default().rod(SHADE, [0.0; 3], [0.0, 0.0, 1.3], [0.0, 0.6]).rod(
        PAINT,
        [0.0, 0.0, 1.3],
        [0.0, 0.0, 2.0],
        [0.6, 0.0],
    );
    Model::of(body)
}

/// A camera, which looks where its participant does.
pub fn avatar() -> Model {
    let body = Mesh::default()
        .block(PAINT, [-1.0, -0.3, -0.35], [0.3, 0.3, 0.35])
        .rod(PALE, [0.3, 0.0, 0.0], [0.95, 0.0, 0.0], [0.18, 0.45])
        .rod(GLASS, [0.95, 0.0, 0.0], [1.0, 0.0, 0.0], [0.38; 2])
        .rod(SHADE, [-0.7, -0.12, 0.65], [-0.7, 0.12, 0.65], [0.34; 2])
        .rod(SHADE, [0.0, -0.12, 0.65], [0.0, 0.12, 0.65], [0.34; 2]);
    Model::of(body)
}
