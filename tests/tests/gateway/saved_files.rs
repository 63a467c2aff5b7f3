//! Files as Windows and its editors save them.

use std::fs;
use std::path::Path;

use simfed_tests::*;

type Save = fn(&str) -> Vec<u8>;

const WAYS: [Save; 4] = [
    |text| text.into(),
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
    |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect(),
    |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_be_bytes).collect(),
];

pub fn said(folder: &Path, line: &str) -> String {
    let output = simfed().current_dir(folder).args(line.split(' ')).output().unwrap();
    String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
}

#[test]
fn a_configuration_and_all_that_it_names_may_be_saved_in_any_usual_way() {
    let folder = tempfile::tempdir().unwrap();
    let (at, files) = (folder.path(), folder.path().join("Übung été"));
    said(at, "keys ca made");
    said(at, "keys site north --ca made --host 127.0.0.1");
    let user = simfed_federation::rights::UserKey::generate().to_pem();
    let made = |name| fs::read_to_string(at.join("made").join(name)).unwrap();
    let config = "name = 'Übung'\n[http]\ntoken_file = 'Übung été/a token'\n[rights]\nkey_file = 'Übung été/user.key'\n\
        [hla]\nlisten = 'TLS://127.0.0.1:0'\ntimeout = '90S'\nmax_queue = '32mb'\n\
        certificate = 'Übung été/site.pem'\nprivate_key = 'Übung été/site.key'\n";
    fs::create_dir(&files).unwrap();
    for save in WAYS {
        fs::write(at.join("simfed.toml"), save(config)).unwrap();
        for (name, text) in [
            ("a token", "a-token-that-is-long-enough\n".into()),
            ("user.key", user.replace('\n', " \n")),
            ("site.pem", made("north/site.pem")),
            ("site.key", made("north/site.key")),
        ] {
            fs::write(files.join(name), save(&text)).unwrap();
        }
        let output = said(at, "validate simfed.toml");
        assert!(output.starts_with("valid: world \"Übung\""), "{output}");
    }
}

#[test]
fn nodes_agree_on_a_key_however_each_has_saved_it() {
    let (folder, federation) = (tempfile::tempdir().unwrap(), group());
    let gateways = [0, 1, 2].map(|way| {
        let path = folder.path().join(way.to_string());
        fs::write(&path, WAYS[way]("a secret that base64\nhas wrapped\n")).unwrap();
        Gateway::start(&format!("[federation]\ngroup = '{federation}'\ninterface = '127.0.0.1'\nkey_file = {path:?}"))
    });
    gateways[0].await_metric("simfed_federates", &[], 2);
}

#[test]
fn another_encoding_is_refused_with_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let unmarked_utf16: Vec<_> = "name = 'a'".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (bytes, line) in [(&b"name = 'a'\n# \xdcbung\n"[..], 2), (&unmarked_utf16, 1)] {
        fs::write(folder.path().join("simfed.toml"), bytes).unwrap();
        let output = said(folder.path(), "validate simfed.toml");
        assert!(output.contains(&format!("line {line} is not UTF-8 text")), "{output}");
    }
}

#[test]
fn a_site_links_with_keys_that_were_saved_in_any_usual_way() {
    let (folder, port) = (tempfile::tempdir().unwrap(), free_port());
    let at = folder.path();
    said(at, "keys ca .");
    let gateways = [0, 1, 2, 3].map(|way| {
        said(at, &format!("keys site site{way} --ca . --host 127.0.0.1 -o é{way}"));
        let keys = at.join(format!("é{way}"));
        for path in ["ca.pem", "site.pem", "site.key"].map(|name| keys.join(name)) {
            fs::write(&path, WAYS[3 - way](&fs::read_to_string(&path).unwrap().replace('\n', " \n"))).unwrap();
        }
        let role = if way == 0 { "listen" } else { "connect" };
        Gateway::start(&format!("[sites]\n{role} = 'TLS/127.0.0.1:{port}'\nkeys = {keys:?}"))
    });
    gateways[0].await_metric("simfed_site_link_up", &[], 3);
}

#[test]
fn scripts_subtrees_and_foms_may_be_saved_in_any_usual_way() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path().join("Übung été");
    fs::create_dir(&at).unwrap();
    let fom = |encoding: &str, class: &str| {
        format!(
            "<?xml version='1.0' encoding='{encoding}'?>\n<objectModel><objects><objectClass><name>HLAobjectRoot</name>\n\
             <objectClass><name>{class}</name></objectClass></objectClass></objects></objectModel>"
        )
    };
    fs::write(at.join("4.xml"), fom("ISO-8859-1", "Fähre4").chars().map(|it| it as u8).collect::<Vec<_>>()).unwrap();
    let foms = [0, 1, 2, 3, 4].map(|way| at.join(format!("{way}.xml")));
    let mut config = format!("foms = {foms:?}\n[scripts]\nfolder = {at:?}\n");
    for (way, save) in WAYS.into_iter().enumerate() {
        fs::write(&foms[way], save(&fom(["UTF-8", "UTF-16"][way / 2], &format!("Fähre{way}")))).unwrap();
        let script = format!("-- Grüße\nprint('way {way}: ' .. #[[é\n]])\n");
        fs::write(at.join(format!("é {way}.luau")), save(&script)).unwrap();
        config += &format!("[[scripts.codelets]]\nscript = 'é {way}.luau'\nhost = 'host{way}'\nruns_on = 'Owner'\n");
    }
    let mut gateway = Gateway::start(&config);
    gateway.create(serde_json::json!({"class": "Fähre4"}));
    for (way, save) in WAYS.into_iter().enumerate() {
        gateway.process.line_with(&format!("way {way}: 3"));
        let subtree = save(&format!(
            "{{\"simfed_subtree\": 1,\n\"objects\": [{{\"id\": \"{:032}\", \"class\": \"Fähre{way}\", \"succession\": \"Orphan\"}}]}}",
            1
        ));
        fs::write(at.join("é.json"), &subtree).unwrap();
        let output = said(&at, &format!("subtree load é.json --gateway {}", gateway.http));
        assert!(output.contains("loaded 1 objects"), "{output}");
        assert_eq!(gateway.request("POST", "/api/subtrees", &subtree).0, 201);
    }
}
