use std::fs;
use std::os::unix::fs::symlink;

use clap::Parser;
use simfed::Config;
use simfed::commands::Cli;
use tempfile::TempDir;

use crate::pages::{Page, check_each, checkout};

const EXAMPLE: &str = include_str!("../../../../gateway/simfed.example.toml");

/// A folder with the files that the manual's configurations name.
struct Folder(TempDir);

impl Folder {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let at = |name: &str| folder.path().join(name);
        for keys in ["ca @keys", "site north --ca @keys", "site south --ca @keys", "user @alice.key"] {
            let words = keys.split(' ').map(|word| word.strip_prefix('@').map_or(word.into(), at));
            Cli::parse_from(["simfed".into(), "keys".into()].into_iter().chain(words)).run().unwrap();
        }
        for secret in ["simfed.token", "federation.key", "hla.password"] {
            fs::write(at(secret), "a secret of enough characters").unwrap();
        }
        ["scripts", "foms"].into_iter().for_each(|name| fs::create_dir(at(name)).unwrap());
        fs::write(at("scripts/circle.luau"), &Page::read("docs/codelets.md").blocks("lua")[0]).unwrap();
        for (name, source) in [
            ("chain.pem", at("keys/north/site.pem")),
            ("key.pem", at("keys/north/site.key")),
            ("scripts/zone.luau", checkout().join("gateway/scripts/zone.luau")),
            ("Depot.xml", checkout().join("federation/tests/schema/depot.xml")),
            ("SISO-REF-010.xml", checkout().join("pdus/tests/names/private.xml")),
        ] {
            symlink(source, at(name)).unwrap();
        }
        Self(folder)
    }

    fn load(&self, text: &str) -> Result<(), String> {
        let path = self.0.path().join("simfed.toml");
        fs::write(&path, text).unwrap();
        Config::load(&path).map(drop).map_err(|error| error.to_string())
    }
}

#[test]
fn every_configuration_in_the_manual_is_valid() {
    let folder = Folder::new();
    let check = |_: &Page, text: &str| match text.starts_with("# Cargo.toml") {
        true => text.parse::<toml::Table>().map(drop).map_err(|error| error.to_string()),
        false => folder.load(text),
    };
    check_each(10, |page| page.blocks("toml"), check);
}

/// The example with each setting that is commented out switched on.
fn whole_example() -> String {
    let lines = EXAMPLE.lines().filter(|line| !line.starts_with("# "));
    lines.map(|line| line.trim_start_matches('#')).collect::<Vec<_>>().join("\n")
}

#[test]
fn the_example_is_valid_with_every_setting_switched_on() {
    Folder::new().load(&whole_example()).unwrap();
}

/// The keys that a table takes, as the refusal of another lists them.
fn keys_under(heading: &str) -> Vec<String> {
    let refusal = format!("{heading}\nstranger = 1").parse::<Config>().unwrap_err().to_string();
    let (_, choices) = refusal.split_once("expected").unwrap_or_else(|| panic!("{refusal}"));
    choices.split('`').skip(1).step_by(2).map(String::from).collect()
}

#[test]
fn the_example_and_the_reference_have_every_key() {
    let has = |text: &str, key: &str| text.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == key);
    let (example, manual) = (whole_example(), Page::all().into_iter().map(|page| page.text).collect::<String>());
    let tables: Vec<_> = example.split("\n[").skip(1).map(|table| format!("[{table}")).collect();
    let mut places = vec![("", example.clone()), ("[[dis]]\n[dis.thin]", example.clone())];
    for heading in tables.iter().filter_map(|table| table.lines().next()) {
        places.push((heading, tables.iter().filter(|table| table.starts_with(heading)).cloned().collect()));
    }
    for (heading, text) in places {
        let keys = keys_under(heading);
        assert!(!keys.is_empty(), "{heading}");
        for key in keys.iter().filter(|key| !example.contains(&format!("{key}]"))) {
            assert!(has(&text, key), "the example lacks `{key}` in {heading}");
            assert!(
                manual.contains(&format!("`{key}`")) || manual.contains(&format!("\n{key} = ")),
                "the manual lacks `{key}`"
            );
        }
    }
}
