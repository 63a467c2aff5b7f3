//! The outlines of the land, for maps: Natural Earth 4.1.0 at 1:10 million, simplified to about a kilometre.
//!
//! Rings are closed, largest first, and are filled together by the even-odd rule, since a few are inland seas. They are
//! cut at the antimeridian, so an edge along it or along the South Pole is no coast.

/// The rings, one after another, as zigzag LEB128 numbers.
///
/// A ring is its number of points, and then each point's longitude and latitude in [`UNITS_PER_DEGREE`], less those of
/// the point before. A ring's first point is given whole, and is not repeated at its end.
pub const BYTES: &[u8] = include_bytes!("coastlines/land.bin");

/// The unit of [`BYTES`].
pub const UNITS_PER_DEGREE: f64 = 400.0;

/// Each ring's points, as degrees east and north.
pub fn rings() -> impl Iterator<Item = Vec<[f64; 2]>> {
    let mut bytes = BYTES.iter();
    let mut number = move || {
        let mut zigzag = 0;
        for (index, byte) in bytes.by_ref().enumerate() {
            zigzag |= i32::from(byte & 0x7f) << (7 * index);
            if byte & 0x80 == 0 {
                return Some((zigzag >> 1) ^ -(zigzag & 1));
            }
        }
        None
    };
    std::iter::from_fn(move || {
        let mut point = [0; 2];
        let points = (0..number()?).map(|_| {
            point = [point[0] + number()?, point[1] + number()?];
            Some(point.map(|units| f64::from(units) / UNITS_PER_DEGREE))
        });
        points.collect()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn known_places_are_land_or_sea() {
        let rings: Vec<_> = rings().collect();
        assert!(rings.iter().flatten().all(|[x, y]| x.abs() <= 180.0 && y.abs() <= 90.0));
        let is_land = |[x, y]: [f64; 2]| {
            let edges = rings.iter().flat_map(|ring| ring.iter().zip(ring.iter().cycle().skip(1)));
            let crossed = edges.filter(|(a, b)| (a[1] > y) != (b[1] > y));
            crossed.filter(|(a, b)| x < a[0] + (y - a[1]) / (b[1] - a[1]) * (b[0] - a[0])).count() % 2 == 1
        };
        // Salinas, Paris, Chukotka on both sides of the antimeridian, Antarctica and Hawaii.
        for land in [[-121.65, 36.68], [2.35, 48.86], [179.5, 67.0], [-179.0, 67.5], [0.0, -89.0], [-155.5, 19.6]] {
            assert!(is_land(land), "{land:?}");
        }
        // Monterey Bay, the Gulf of Guinea, the Caspian Sea and the North Pole.
        for sea in [[-121.9, 36.8], [0.0, 0.0], [51.0, 39.0], [0.0, 89.0]] {
            assert!(!is_land(sea), "{sea:?}");
        }
    }
}
