//! Examples and tables in the manual that the libraries can check.

use simfed_federation::cells::group_of;
use simfed_federation::filter::Filter;
use simfed_federation::geodesy::Geodetic;

use crate::pages::{Page, check_each};

#[test]
fn every_filter_is_valid() {
    let filters = |page: &Page| page.blocks("filter").concat().lines().map(String::from).collect();
    check_each(6, filters, |_, text| {
        let filter = text.parse::<Filter>().map_err(|error| error.to_string())?;
        filter.check(&Default::default()).map_err(|error| error.to_string())
    });
}

#[test]
fn places_map_to_the_groups_that_are_listed() {
    let page = Page::read("docs/interest.md");
    let rows: Vec<_> = page.text.lines().filter(|line| line.contains("ffffffff`")).collect();
    assert_eq!(rows.len(), 4);
    for row in rows {
        let cells: Vec<_> = row.split('|').map(str::trim).collect();
        let place = Geodetic { latitude: cells[1].parse().unwrap(), longitude: cells[2].parse().unwrap(), height: 0.0 };
        assert_eq!([254, 16].map(|pool| group_of(place.to_ecef(), 0.0, pool).to_string()), cells[4..6], "{row}");
    }
}
