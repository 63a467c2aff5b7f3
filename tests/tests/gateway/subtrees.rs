//! Subtree files, through `simfed subtree` and the API.

use std::fs;
use std::path::Path;

use serde_json::{Value, json};
use simfed_tests::*;

use crate::store::{DEPOT, upload};

/// Whether the command succeeded, its output and its log.
fn subtree(gateway: &Gateway, folder: &Path, line: &str) -> (bool, String, String) {
    let mut command = simfed();
    command.current_dir(folder).arg("subtree").args(line.split(' ')).arg(format!("--gateway=http://{}", gateway.http));
    let output = command.output().unwrap();
    (output.status.success(), String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}

fn object(gateway: &Gateway, name: &str) -> Value {
    gateway.json(&format!("/api/objects/{name}"))
}

fn count(gateway: &Gateway) -> usize {
    gateway.json("/api/objects")["objects"].as_array().unwrap().len()
}

#[test]
fn a_subtree_moves_to_another_world_with_its_classes_resources_and_references() {
    let (here, there, folder) = (Gateway::start(""), Gateway::start(""), tempfile::tempdir().unwrap());
    let at = folder.path();
    for module in [DEPOT.into(), DEPOT.replace("Depot", "Unrelated").replace("Litres", "Other")] {
        assert_eq!(here.request("POST", "/api/modules", module.as_bytes()).0, 201);
    }
    let (script, model) = (upload(&here, b"-- one\r\nreturn {}\n"), upload(&here, b"glTF\x02\0\0\0"));
    here.create(json!({"class": "Node", "name": "world"}));
    let base = here.create(json!({"class": "Depot", "name": "base é", "parent": "world", "persistent": true,
        "sets": ["Model"], "attributes": {"Litres": 7, "ModelResource": model}}));
    let base = base["id"].as_str().unwrap();
    let jet = here.create(json!({"name": "jet", "parent": base,
        "entity": {"type": "1.2.225.1", "marking": "VIPER", "latitude": 36.6, "longitude": -121.9, "height": 10}}));
    let without_codelet = here.json(&format!("/api/objects/{base}/subtree"));
    assert_eq!(without_codelet["classes"]["classes"].as_array().unwrap().len(), 1);
    let arguments = json!({"target": jet["id"]}).to_string();
    here.create(json!({"class": "Codelet", "name": "guard", "parent": base,
        "attributes": {"Script": script, "Arguments": arguments}}));

    assert!(subtree(&here, at, &format!("save {base} -o base.json")).0);
    let saved = fs::read_to_string(at.join("base.json")).unwrap();
    assert!(saved.contains("\"Litres\": 7") && saved.contains("\"return {}\""), "{saved}");
    // It is edited, and saved as PowerShell would.
    let edited = format!("\u{feff}{}", saved.replace("-- one", "-- two").replace('\n', "\r\n"));
    fs::write(at.join("base.json"), edited.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap();
    assert!(subtree(&here, at, "save world -o base.json").2.contains("give --force"));

    let range = there.create(json!({"class": "Node", "name": "range"}));
    let (is_loaded, root, log) = subtree(&there, at, "load base.json --parent range");
    assert!(is_loaded && log.contains("loaded 3 objects"), "{log}");
    let [copy, jet, guard] = [root.trim(), "jet", "guard"].map(|name| object(&there, name));
    assert!(copy["id"] != base && copy["name"] == "base é" && copy["persistent"] == true);
    assert_eq!((&copy["parent"], &jet["parent"], &guard["parent"]), (&range["id"], &copy["id"], &copy["id"]));
    assert_eq!((&copy["attributes"]["Litres"], &jet["entity"]["latitude"]), (&json!(7), &json!(36.6)));
    assert_eq!(guard["attributes"]["Arguments"], json!({"target": jet["id"]}).to_string());
    let resource = |id: &Value| there.get(&format!("/api/resources/{}", id.as_str().unwrap())).1;
    assert_eq!(resource(&guard["attributes"]["Script"]), "-- two\r\nreturn {}\n");
    assert_eq!(resource(&copy["attributes"]["ModelResource"]), "glTF\x02\0\0\0");

    let (is_loaded, _, log) = subtree(&there, at, "load base.json");
    assert!(!is_loaded && log.contains("an object named \"base é\" exists") && count(&there) == 4, "{log}");
    assert!(subtree(&here, at, "save world -o base.json --force").0);
    assert_eq!(subtree(&here, at, "save world").1, fs::read_to_string(at.join("base.json")).unwrap());
    assert!(subtree(&here, at, "save nothing -o nothing.json").2.contains("no object has"));
    assert!(!at.join("nothing.json").exists());
}

#[test]
fn the_manuals_file_loads_and_each_mistake_in_it_is_named_and_leaves_nothing() {
    let page = include_str!("../../../docs/store.md");
    let file = page.split("```json").nth(1).and_then(|rest| rest.split("```").next()).unwrap();
    let (gateway, id) = (Gateway::start(""), |number: u8| format!("{number:032}"));
    let parent = |number| format!("\"Parent\": \"{}\"", id(number));
    for (text, words) in [
        (file.replace("\"simfed_subtree\": 1", "\"simfed_subtree\": 2"), "has format 2"),
        (file[..file.len() / 2].into(), "EOF"),
        (file.replace("\"Codelet\"", "\"Codelett\""), "Codelett"),
        (file.replace("\"Script\"", "\"Scrip\""), "Scrip"),
        (file.replace(&format!("\"id\": \"{}\"", id(2)), &format!("\"id\": \"{}\"", id(1))), "two objects have the id"),
        (file.replace("{\"lines\": [\"-- a script\", \"\"]}", "{\"base64\": \"AAAA\"}"), "do not have that hash"),
        // Only the world finds this one, when the first object has been made.
        (file.replace(&parent(1), &parent(2)), "cannot be the parent"),
    ] {
        let (status, answer) = gateway.request("POST", "/api/subtrees", text.as_bytes());
        assert!(status == 400 && answer.contains(words) && count(&gateway) == 0, "{words}: {status} {answer}");
    }
    assert_eq!(gateway.request("POST", "/api/subtrees?parent=nobody", file.as_bytes()).0, 404);
    assert_eq!(gateway.request("POST", "/api/subtrees", file.as_bytes()).0, 201);
    assert_eq!(gateway.json("/api/objects?parent=harbour")["objects"][0]["class"], "Codelet");
}

#[test]
fn the_command_takes_a_token() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("token"), "s3cret\n").unwrap();
    let http = format!("[http]\nlisten = '127.0.0.1:0'\ntoken_file = '{}'", folder.path().join("token").display());
    let gateway = Gateway::start(&http);
    assert!(subtree(&gateway, folder.path(), "save it").2.contains("give --token-file"));
    assert!(subtree(&gateway, folder.path(), "save it --token-file token").2.contains("no object has"));
}
