use simfed_pdus::dis::{EntityStateView, Fire};

use super::*;

#[test]
fn every_field_reads_its_value() {
    let pdu = bytes(viper());
    let passing = r#"
        domain == "air" and force != "neutral" and within(36.6, -121.9, 50km)
        pdu in ["Fire", "entitystate"] and pdu == 1 and pdu == "Entity State" and pdu != 137
        version >= 7 and exercise == 4 and exercise not in [1, 2,] and exercise not in []
        id == "1:2:3" and id == 1:*:3 and id in ["9:9:9", "*:2:*"] and site == 1 and application < 3 and entity in [3, 65535]
        marking == "VIPER 1" and marking == 'viper 1 ' and marking like "v*r ?" and marking not like "T-*"
        type == "1.2.225" and type == 1.2.*.1 and type == 1.2.225.1.3.3.0 and type == 1 and type in [1.1, 1.2]
        kind == platform and domain == 2 and domain < 3 and category == 1 and subcategory == 3 and specific == 3 and extra == 0
        country == "usa" and country == "United States of America" and country == 225
        damage == "moderate" and damage > slight and not frozen and frozen == false and not deactivated
        latitude > 36.59 and latitude < 36.61 and longitude > -121.91 and longitude <= -121.89
        height > 2999.99 and height < 3000.01m and height > 9842 ft and height < 9843FT and height < 1.62nm
        speed == 250 and speed > 485kt and speed < 486 kt and speed > 899km/h and speed <= 250m/s
        NOT (Force == Opposing OR force == 200)
        exercise == 4 or exercise == 5 and exercise == 6
    "#;
    assert_all(&subject(&pdu), Some(true), passing);
    let failing = r#"
        id in ["1:2:4", "2:*:*"]
        type in [1.2.22, 1.2.225.1.3.3.1, 2]
        marking in ["VIPER", "VIPER 11", ""] or marking like "VIPER" or marking like "*2*"
        frozen or country == "Norway" or domain == "anti-armor" or kind == "life_form"
        not exercise == 4 and exercise == 5
        (exercise == 4 or exercise == 5) and exercise == 6
    "#;
    assert_all(&subject(&pdu), Some(false), failing);
}

#[test]
fn names_mean_what_they_say_for_munitions_and_further_forces() {
    let missile = bytes(EntityState { entity_type: "2.2.225.1.1.0.0".parse().unwrap(), force: Force(6), ..viper() });
    let source = r#"domain != "air" and domain == "anti-armor" and domain == 2 and force == "neutral" and force != 3"#;
    assert_all(&subject(&missile), Some(true), source);
}

#[test]
fn a_marking_ends_at_its_first_zero_and_may_hold_any_bytes() {
    for (marking, source) in [
        (*b"T-72 \0stale", r#"marking == "t-72" and marking like "*2""#),
        (*b"ELEVEN CHAR", r#"marking == "eleven char" and marking like "???????????""#),
        (*b"\xff\x01\"\0\0\0\0\0\0\0\0", r#"marking like "??\"""#),
        (*b"           ", r#"marking == "" and marking like "*" and marking not like "?*""#),
    ] {
        let pdu = bytes(EntityState { marking: Marking { character_set: 1, bytes: marking }, ..viper() });
        assert_all(&subject(&pdu), Some(true), source);
    }
}

#[test]
fn within_is_the_distance_along_the_ground_at_any_height() {
    // Flinders Peak to Buninyong is Geoscience Australia's example of Vincenty's formulae: 54,972.271 m. A degree of the
    // equator is 111,319.5 m, and the last degree of a meridian 111,694 m.
    let (flinders, buninyong) = ((-37.951_033_417, 144.424_867_889), (-37.652_821_139, 143.926_495_528));
    for ((latitude, longitude), there, metres) in [
        (flinders, buninyong, 54_972.271),
        ((0.0, 179.5), (0.0, -179.5), 111_319.5),
        ((90.0, 0.0), (89.0, 77.0), 111_694.0),
    ] {
        for height in [-10_000.0, 0.0, 12_000.0, 36_000_000.0] {
            let pdu = bytes(EntityState { location: place(there.0, there.1, height), ..viper() });
            let within = |radius| format!("within({latitude}, {longitude}, {radius}m)");
            let source = format!("{} and not {}", within(metres + 1.0), within(metres - 1.0));
            assert_all(&subject(&pdu), Some(true), &source);
        }
    }
    assert_all(
        &subject(&bytes(viper())),
        Some(true),
        "within(-36.6, 58.1, 30000km) and not within(-36.6, 58.1, 19000km)",
    );
}

#[test]
fn what_is_missing_or_not_a_number_is_undecided() {
    let pdu = bytes(EntityState { location: [f64::NAN, 0.0, 0.0], velocity: [f32::NAN; 3], ..viper() });
    assert_all(&subject(&pdu), None, "within(0, 0, 1km)\n height > 0\n latitude < 0\n longitude < 0\n speed != 1");

    let bare = Subject { exercise: Some(1), ..Subject::default() };
    assert_all(&bare, None, "frozen\n not frozen\n frozen and exercise == 1\n frozen or exercise == 2\n site in []");
    assert_all(&bare, Some(true), "frozen or exercise == 1");
    assert_all(&bare, Some(false), "frozen and exercise == 2");
}

#[test]
fn an_event_is_judged_by_its_subject_and_placed_where_it_happened() {
    let shooter = bytes(viper());
    let known = EntityStateView::new(&shooter);
    let fire = |location| bytes(Fire { firing_id: viper().entity_id, location, ..Fire::default() });
    let (placed, unplaced) = (fire(place(10.0, 10.0, 0.0)), fire([0.0; 3]));
    assert_all(&subject(&placed), None, "domain == air\n class == Aircraft");
    assert_all(&subject(&placed), Some(true), "id == 1:2:3 and class == WeaponFire");
    let with_shooter = |pdu| Subject::of_pdu(PduView::new(pdu).unwrap(), known);
    assert_all(
        &with_shooter(&placed),
        Some(true),
        "pdu == fire and domain == air and class == Aircraft and within(10, 10, 1m)",
    );
    assert_all(&with_shooter(&unplaced), Some(true), "within(36.6, -121.9, 1m)");
}

#[test]
fn a_filter_is_its_text_in_serde() {
    let source = r#"marking like "T-*""#;
    assert_eq!(serde_json::to_value(filter(source)).unwrap(), source);
    assert_eq!(serde_json::from_value::<Filter>(source.into()).unwrap().to_string(), source);
    assert!(serde_json::from_value::<Filter>("marking".into()).unwrap_err().to_string().starts_with("column 8"));
}
