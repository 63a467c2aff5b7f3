//! Names from the built-in table and from XML laid over it.

use simfed_pdus::dis::*;
use simfed_pdus::names::{JsonNames, Names, generate_table, uid};

const PRIVATE: &str = include_str!("names/private.xml");

fn described(names: &Names, entity_type: &str) -> String {
    format!("{:#}", names.entity_type(entity_type.parse().unwrap()))
}

#[test]
fn values_and_ranges_have_names() {
    let names = Names::builtin();
    assert_eq!(names.value(DetonationResult::UID, 1), Some("Entity Impact"));
    assert_eq!(names.value(uid::COUNTRY, 225), Some("United States of America (USA)"));
    assert_eq!(names.value(Warhead::UID, 7999), Some("Nuclear, Various Yields"));
    assert_eq!([names.value(Force::UID, 200), names.value(0, 0), names.value(u16::MAX, u32::MAX)], [None; 3]);
    assert_eq!(names.values(Force::UID)[..2], [(0, "Other"), (1, "Friendly")]);
}

#[test]
fn a_type_has_its_own_name_or_that_of_its_nearest_parent() {
    for (entity_type, expected, depth) in [
        ("1.2.225.1.3.3.0", "F-16C", 6),
        ("1.2.225.1.3.0.0", "General Dynamics F-16 Fighting Falcon", 5),
        ("1.2.225.1.3.250.1", "General Dynamics F-16 Fighting Falcon (unknown specific 250)", 5),
        ("1.2.225.250.1.0.0", "Platform, Air, United States of America (USA) (unknown category 250)", 3),
        ("1.2.9999.1.0.0.0", "Fighter/Air Defense (unknown country 9999)", 4),
        ("2.2.0.0.0.0.0", "Munition, Anti-Armor", 2),
        ("1.1.163.81.10.0.0", "Car, Generic", 5),
        ("3.1.78.11.5.0.123", "Army, Assault Rifles, Toddler (1-3 years) (Female)", 7),
        ("3.1.225.1.32.1.0", "Dismounted Infantry, M16A2 assault rifle 5.56-mm, Colt, Individual", 6),
        ("0.0.0.0.0.0.0", "Other", 1),
        ("200.1.0.0.0.0.0", "Unknown (unknown kind 200)", 0),
    ] {
        let name = Names::builtin().entity_type(entity_type.parse().unwrap());
        assert_eq!((format!("{name:#}").as_str(), name.depth()), (expected, depth), "{entity_type}");
        assert_eq!(name.is_exact(), !expected.contains("unknown"));
    }
}

#[test]
fn an_aggregate_of_any_country_has_its_echelon_and_arm() {
    let name = Names::builtin().aggregate_type("1.1.222.3.2.0.0".parse().unwrap());
    assert_eq!(format!("{name:#}"), "Platoon, Armor");

    let state = AggregateState { aggregate_type: "1.1.222.3.2.0.0".parse().unwrap(), ..Default::default() };
    let mut json = Vec::new();
    JsonNames::new(Names::builtin()).write(&Pdu::new(7, 1, Timestamp(0), state), &mut json);
    assert!(String::from_utf8(json).unwrap().contains(r#""body.aggregate_type":"Platoon, Armor""#));
}

#[test]
fn a_private_file_adds_to_the_table_and_wins_over_it() {
    let names = Names::with_xml(PRIVATE.as_bytes()).unwrap();
    let forces = [1, 2, 100, 101, 110, 150, 201].map(|force| names.value(Force::UID, force).unwrap_or("-"));
    assert_eq!(forces, ["Blå & Venner", "Opposing", "Umpires", "Observers", "Press", "Observers", "-"]);
    assert_eq!(names.value(9000, 9), Some("Big Bird"));
    assert_eq!(names.values(Force::UID)[..3], [(0, "Other"), (1, "Blå & Venner"), (2, "Opposing")]);
    for (entity_type, expected) in [
        ("1.2.225.1.3.3.0", "F-16C"),
        ("1.2.225.1.200.0.0", "Test \"Article\""),
        ("1.2.225.1.200.10.0", "Prototype"),
        ("1.2.225.1.200.12.0", "Prototype Twelve"),
        ("1.2.225.1.200.19.1", "Prototype with pod"),
        ("1.2.225.1.200.20.0", "Test \"Article\" (unknown specific 20)"),
        ("1.2.225.240.7.1.0", "Towed target"),
        ("1.2.225.240.8.1.0", "Targets (unknown subcategory 8)"),
        ("1.3.13.240.7.0.0", "Large (unknown category 240)"),
    ] {
        assert!(described(&names, entity_type).ends_with(expected), "{}", described(&names, entity_type));
    }
}

#[test]
fn a_file_reads_the_same_as_windows_saves_it() {
    let windows = format!("\u{feff}{}", PRIVATE.replace('\n', "\r\n"));
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [windows.as_bytes(), &utf16] {
        assert_eq!(generate_table(bytes), generate_table(PRIVATE.as_bytes()));
    }
}

#[test]
fn a_bad_file_is_told_its_line_and_cause() {
    let error = |bytes: &[u8]| Names::with_xml(bytes).unwrap_err().to_string();
    for (good, bad, expected) in [
        (
            r#"value="100""#,
            r#"value="ten""#,
            r#"line 5: value of <enumrow> must be a number from 0 to 4294967295, not "ten""#,
        ),
        (r#" description="Umpires""#, "", "line 5: <enumrow> needs the attribute description"),
        (r#"value_max="200""#, r#"value_max="20""#, "line 6: value_min of <enumrow_range> is above value_max"),
        ("&amp;", "&nbsp;", "line 4: <enumrow> is not valid XML"),
        ("</enum>", "</emun>", "line 8: "),
        (
            "<subcategory value=\"200\"",
            "<subcategory value=\"256\"",
            "line 12: value of <subcategory> must be a number from 0 to 255",
        ),
        ("<specific value=\"12\"", "<extra value=\"12\"", "line 13: <extra> does not belong here"),
        ("</ebv>", "", "the file ends before </ebv>"),
        ("<ebv", "<objectModel", "line 2: SISO-REF-010's format starts with <ebv>, not <objectModel>"),
        (PRIVATE, "1,Friendly", "line 1: the file has no <enumrow>"),
    ] {
        let message = error(PRIVATE.replacen(good, bad, 1).as_bytes());
        assert!(message.contains(expected), "{message}");
    }
    assert!(error(b"<ebv>\n\xe5</ebv>").starts_with("line 2: this is not UTF-8"));
}

#[test]
fn ranges_cannot_take_memory_out_of_proportion() {
    let levels = ["category", "subcategory", "specific", "extra"];
    let open = levels.map(|level| format!(r#"<{level}_range value_min="0" value_max="255" description="x">"#)).concat();
    let close: String = levels.iter().rev().map(|level| format!("</{level}_range>")).collect();
    let xml =
        format!(r#"<ebv><cet uid="30"><entity kind="1" domain="1" country="1">{open}{close}</entity></cet></ebv>"#);
    assert!(Names::with_xml(xml.as_bytes()).unwrap_err().cause.contains("too many types"));
}

#[test]
fn damaged_files_and_random_types_cause_no_panic() {
    for seed in 0..500 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut xml = PRIVATE.as_bytes().to_vec();
        let at = random.usize(..xml.len());
        xml[at] = *random.choice(b"<>/\"&0259 _\xff").unwrap();
        let names = Names::with_xml(&xml).unwrap_or_default();
        let mut small = || random.u8(..5);
        let of = EntityType::new(small(), small(), 222 + u16::from(small()), small(), small(), small(), small());
        assert!(names.entity_type(names.entity_type(of).nearest()).is_exact(), "seed {seed}: {of}");
    }
}

#[test]
fn json_with_names_reads_back_as_the_same_pdu() {
    let names = Names::with_xml(PRIVATE.as_bytes()).unwrap();
    let state = EntityState {
        force: Force(1),
        entity_type: "1.2.225.1.200.0.0".parse().unwrap(),
        alternative_type: "1.2.225.1.3.3.99".parse().unwrap(),
        parameters: vec![VariableParameter::Separation(Default::default()); 2],
        ..EntityState::default()
    };
    let pdu = Pdu::new(7, 1, Timestamp(0), state);
    let mut writer = JsonNames::new(&names);
    // The second time, the types' names are remembered ones.
    for _ in 0..2 {
        let mut line = serde_json::to_vec(&pdu).unwrap();
        line.pop();
        line.extend(br#","names":"#);
        writer.write(&pdu, &mut line);
        line.push(b'}');
        assert_eq!(serde_json::from_slice::<Pdu>(&line).unwrap(), pdu);

        let json: serde_json::Value = serde_json::from_slice(&line).unwrap();
        assert_eq!(json["names"]["body.force"], "Blå & Venner");
        assert_eq!(json["names"]["body.entity_type"], "Test \"Article\"");
        assert_eq!(json["names"]["body.alternative_type"], "F-16C (unknown extra 99)");
        let paths: Vec<_> = json["names"].as_object().unwrap().keys().collect();
        assert!(paths.iter().any(|path| path.starts_with("body.parameters.1.")), "{paths:?}");
        for path in paths {
            assert!(json.pointer(&format!("/{}", path.replace('.', "/"))).is_some(), "{path} is not in {json}");
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn every_name_in_the_corpus_belongs_to_a_field_of_the_json() {
    let (mut writer, mut count) = (JsonNames::new(Names::builtin()), 0);
    for folder in ["dis6", "dis7"] {
        let folder = format!("{}/pdus/{folder}", std::env::var("SIMFED_CORPUS").unwrap());
        for file in std::fs::read_dir(folder).unwrap() {
            let pdu = PduView::new(&std::fs::read(file.unwrap().path()).unwrap()).unwrap().decode().unwrap();
            let (json, mut names) = (serde_json::to_value(&pdu).unwrap(), Vec::new());
            writer.write(&pdu, &mut names);
            for path in serde_json::from_slice::<serde_json::Map<_, _>>(&names).unwrap().keys() {
                let field = json.pointer(&format!("/{}", path.replace('.', "/")));
                assert!(field.is_some_and(|field| field.is_u64() || field.is_string()), "{path} is not in {json}");
                count += 1;
            }
        }
    }
    assert!(count > 70, "{count}");
}
