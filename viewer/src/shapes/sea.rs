//! Ships, with the waterline at z = 0.

use super::mesh::{GLASS, METAL, Mesh, Model, PAINT, PALE, RUBBER, SHADE};

/// A flared hull with a rising bow, and its deck.
fn hull(length: f32, beam: f32, freeboard: f32) -> Mesh {
    let lines = [
        [-0.5, 0.8, 0.0, 1.0],
        [-0.25, 1.0, 0.0, 1.0],
        [0.15, 1.0, 0.0, 1.0],
        [0.33, 0.68, 0.0, 1.15],
        [0.45, 0.25, 0.0, 1.35],
        [0.5, 0.02, 1.3, 1.45],
    ];
    let sections =
        lines.map(|[x, width, bottom, top]| [x * length, width * beam / 2.0, bottom * freeboard, top * freeboard]);
    let deck = sections.map(|[x, half, _, top]| [x * 0.99, half * 0.9, top, top + freeboard * 0.03]);
    Mesh::default().slab(PAINT, 0.0, 1.25, &sections).slab(SHADE, 0.0, 1.0, &deck)
}

pub fn warship() -> Model {
    let funnel = |ship: Mesh, x: f32| {
        ship.slab(
            PAINT,
            0.0,
            0.6,
            &[
                [x - 6.0, 4.5, 10.0, 11.0],
                [x - 4.0, 4.5, 10.0, 19.0],
                [x + 3.0, 4.5, 10.0, 19.0],
                [x + 5.0, 4.5, 10.0, 11.0],
            ],
        )
        .block(RUBBER, [x - 3.0, -1.8, 19.0], [x + 2.0, 1.8, 20.5])
    };
    let body = [-2.0, -22.0]
        .into_iter()
        .fold(hull(150.0, 21.0, 6.0), funnel)
        .slab(PALE, 0.0, 0.85, &[[-46.0, 8.0, 6.0, 11.0], [30.0, 8.0, 6.0, 11.0]])
        .slab(PALE, 0.0, 0.75, &[[9.0, 8.0, 11.0, 19.0], [24.0, 8.0, 11.0, 19.0], [28.0, 5.0, 11.0, 17.0]])
        .block(GLASS, [19.0, -6.3, 17.0], [26.6, 6.3, 18.2])
        .rod(METAL, [16.0, 0.0, 19.0], [12.0, 0.0, 39.0], [1.6, 0.3])
        .block(METAL, [13.2, -6.0, 30.0], [14.2, 6.0, 30.6])
        .block(METAL, [33.0, -3.0, 6.0], [39.0, 3.0, 7.6])
        .rod(PALE, [-38.0, 0.0, 11.0], [-38.0, 0.0, 15.0], [1.8, 1.2])
        .rod(METAL, [-61.0, 0.0, 6.0], [-61.0, 0.0, 6.4], [6.5; 2]);
    let turret =
        Mesh::default().slab(PALE, 0.0, 0.6, &[[44.0, 2.6, 7.0, 10.4], [48.0, 2.6, 7.0, 10.4], [50.5, 1.6, 7.0, 8.6]]);
    let gun = Mesh::default().rod(METAL, [49.0, 0.0, 9.2], [58.0, 0.0, 9.2], [0.45, 0.3]);
    Model::of(body).armed(turret, 47.0, gun, [49.0, 0.0, 9.2])
}

pub fn carrier() -> Model {
    let deck = [[-160.0, 20.0], [-120.0, 37.0], [60.0, 37.0], [90.0, 18.0], [160.0, 13.0]]
        .map(|[x, half]| [x, half, 17.0, 20.0]);
    let body = hull(310.0, 42.0, 13.0)
        .block(PAINT, [-150.0, -17.0, 13.0], [90.0, 17.0, 17.0])
        .slab(SHADE, 0.0, 1.05, &deck)
        .rod(PALE, [-155.0, 6.0, 19.6], [55.0, -24.0, 19.6], [0.9; 2])
        .block(PALE, [-55.0, 23.0, 20.0], [-20.0, 34.0, 38.0])
        .block(GLASS, [-32.0, 22.5, 34.0], [-19.5, 34.5, 36.0])
        .rod(METAL, [-40.0, 28.0, 38.0], [-40.0, 28.0, 60.0], [2.0, 0.5]);
    Model::of(body)
}

pub fn merchant() -> Model {
    let stack = |ship: Mesh, bay: u8| {
        let (x, finish) = (f32::from(bay) * 17.0 - 52.0, [METAL, PALE, PAINT][usize::from(bay % 3)]);
        ship.block(finish, [x, -11.0, 9.0], [x + 15.0, 11.0, 17.0 + f32::from(bay % 2) * 2.6])
    };
    let body = (0..6)
        .fold(hull(180.0, 28.0, 9.0), stack)
        .block(PALE, [-74.0, -11.0, 9.0], [-60.0, 11.0, 29.0])
        .block(GLASS, [-66.0, -13.0, 26.0], [-59.5, 13.0, 27.6])
        .rod(RUBBER, [-79.0, 0.0, 9.0], [-79.0, 0.0, 31.0], [3.0, 2.4]);
    Model::of(body)
}

pub fn boat() -> Model {
    let body = hull(24.0, 6.5, 1.9)
        .slab(PALE, 0.0, 0.88, &[[-1.0, 2.1, 1.9, 5.0], [3.6, 2.1, 1.9, 5.0], [4.6, 1.9, 1.9, 3.4]])
        .block(GLASS, [1.0, -2.0, 3.9], [4.3, 2.0, 4.6])
        .rod(METAL, [0.5, 0.0, 5.0], [0.5, 0.0, 9.5], [0.18, 0.08])
        .rod(METAL, [-1.0, 0.0, 3.0], [-8.5, 0.0, 7.0], [0.16, 0.1]);
    Model::of(body)
}

pub fn submarine() -> Model {
    let lines = [[-50.0, 0.4], [-32.0, 4.2], [-20.0, 5.0], [38.0, 5.0], [46.0, 3.6], [50.0, 0.8]];
    let body = Mesh::default()
        .wing(SHADE, ([-40.0, 1.0, 0.0], 6.0), ([-43.0, 8.0, 0.0], 3.0))
        .wing(SHADE, ([24.0, 0.5, 8.5], 3.5), ([23.0, 6.0, 8.5], 2.2))
        .mirrored()
        .tube(PAINT, 0.0, &lines.map(|[x, radius]| [x, radius, -radius, radius]))
        .slab(SHADE, 0.0, 0.8, &[[15.0, 0.3, 4.0, 11.0], [22.0, 1.5, 4.0, 11.5], [26.5, 0.7, 4.0, 11.2]])
        .wing(SHADE, ([-40.0, 0.0, 1.0], 6.0), ([-43.0, 0.0, 8.0], 3.0))
        .rod(METAL, [22.0, 0.0, 11.0], [22.0, 0.0, 15.0], [0.25; 2]);
    Model::of(body)
}
