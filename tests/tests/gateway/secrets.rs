//! Tokens, passwords and keys stay out of all that the program says.

use std::fs;
use std::path::Path;

use simfed_bridges::hla::messages::{Call, Configuration};
use simfed_bridges::hla::session::Password;
use simfed_tests::hla::{Federate, HlaGateway, dial};
use simfed_tests::*;

use crate::saved_files::said;

const SECRET: &str = "hunter2hunter2hunter2";

/// Looks for it as text, in hexadecimal, and as Rust shows bytes and UTF-16.
#[track_caller]
fn assert_hidden(secret: &str, output: &str) {
    let bytes = |between| secret.bytes().take(8).map(|it| it.to_string()).collect::<Vec<_>>().join(between);
    for form in [secret.into(), hex::encode(secret), bytes(", "), bytes(", 0, ")] {
        assert!(!output.contains(&form), "{output}");
    }
}

#[test]
fn a_secret_in_the_wrong_place_is_not_repeated() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    // As when a key has been through a form that drops line ends.
    let joined = format!("-----BEGIN PRIVATE KEY----- {SECRET} -----END PRIVATE KEY----- \"\n");
    ["joined", "ca.pem"].iter().for_each(|name| fs::write(at.join(name), &joined).unwrap());
    fs::write(at.join("latin"), [SECRET.as_bytes(), b"\xe5"].concat()).unwrap();
    for (config, cause) in [
        ("SECRET", "line 1"),
        ("SECRET==", "line 1"),
        ("[http]\nTOKEN = 'SECRET'", "`token_file`"),
        ("[http]\nbearer = SECRET", "line 2"),
        ("[http]\nauth = 'SECRET'", "`auth`"),
        ("[http]\ntoken_env = 'SECRET'", "not set"),
        ("[http]\ntoken_file = 'latin'", "not UTF-8"),
        ("[hla]\npassword_env = 'SECRET'", "not set"),
        ("[hla]\ncertificate = 'joined'\nprivate_key = 'joined'", "line ends"),
        ("[sites]\nlisten = 'tls/127.0.0.1:0'\nkeys = '.'", "line ends"),
        ("[rights]\nkey_env = 'SECRET'", "not set"),
        ("[rights]\nkey_file = 'joined'", "not an Ed25519"),
        ("[rights]\ntrust = ['SECRET']", "hexadecimal"),
        ("[federation]\ngroup = '239.7.7.7:1'\nkey_env = 'SECRET'", "not set"),
    ] {
        fs::write(at.join("simfed.toml"), config.replace("SECRET", SECRET)).unwrap();
        let output = said(at, "validate simfed.toml");
        assert!(output.contains(cause), "{config}: {output}");
        assert_hidden(SECRET, &output);
    }
    for options in ["http://me:SECRET@127.0.0.1:0", "127.0.0.1:0/?token=SECRET", "127.0.0.1:0 --token-env SECRET"] {
        let output = said(at, &format!("subtree save it --gateway {}", options.replace("SECRET", SECRET)));
        assert!(output.contains("--token-env"), "{output}");
        assert_hidden(SECRET, &output);
    }
}

fn first_line_of_key(path: &Path) -> String {
    fs::read_to_string(path).unwrap().lines().nth(1).unwrap().into()
}

#[test]
fn a_gateway_with_every_kind_of_secret_shows_none() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path().to_owned();
    for line in ["keys ca .", "keys site north --ca . --host 127.0.0.1", "keys user user.key"] {
        said(&at, line);
    }
    fs::write(at.join("secret"), SECRET).unwrap();
    // A port of ours that never answers, so that a link fails while Zenoh logs.
    let deaf = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!(
        "[http]\nlisten = '127.0.0.1:0'\ntoken_file = 'secret'\n[rights]\nkey_file = 'user.key'\n\
         [federation]\ngroup = '{}'\ninterface = '127.0.0.1'\nkey_file = 'secret'\n\
         [sites]\nlisten = 'tls/127.0.0.1:0'\nconnect = 'tls/{}'\nkeys = 'north'\n\
         [hla]\nlisten = ['127.0.0.1:0', 'tls://127.0.0.1:0']\npassword_file = 'secret'\nreport_file = 'reports'\n\
         certificate = 'north/site.pem'\nprivate_key = 'north/site.key'\n",
        group(),
        deaf.local_addr().unwrap()
    );
    let path = at.join("simfed.toml");
    fs::write(&path, &config).unwrap();
    let mut shown = format!("{:?}", simfed::Config::load(&path).unwrap());
    let mut rti =
        HlaGateway::adopt(Running::start(simfed().env("SIMFED_ZENOH_LOG", "1").arg("run").arg(&path)), folder);
    drop(deaf.accept());

    let (http, bearer) = (rti.gateway.http, format!("Authorization: Bearer {SECRET}"));
    let get = |path: &str, header: &str| http_get(http, path, &[header]).unwrap().1;
    let description: serde_json::Value = serde_json::from_str(&get("/api/openapi.json", &bearer)).unwrap();
    for page in description["paths"].as_object().unwrap().keys() {
        shown += &(get(page, &bearer)
            + &get(page, &format!("{bearer}0"))
            + &get(&format!("{page}?token={SECRET}"), &bearer));
    }

    let mut federate = Federate::open(dial(rti.addresses[0]));
    let connect = || Call::ConnectWithCredentials { credentials: Password::new(SECRET).credentials() };
    federate.ok(connect());
    federate.join("simfed", "pilot", []);
    federate.ok(Call::SetSendServiceReportsToFileSwitch { value: true });
    federate.ok(Call::SetServiceReportingSwitch { value: true });
    let configuration =
        Configuration { additional_settings: format!("simfed.password={SECRET}"), ..Default::default() };
    for call in [connect(), Call::ConnectWithConfiguration { configuration }] {
        shown += &federate.fails(call, "AlreadyConnected");
    }
    federate.object_class("BaseEntity");
    shown += &fs::read_to_string(at.join("reports")).unwrap();
    assert!(shown.contains("getObjectClassHandle"));

    fs::write(&path, format!("{config}{SECRET}")).unwrap();
    rti.gateway.process.signal("HUP");
    rti.gateway.process.line_with("reload refused");
    // Zenoh would quote its settings, and the key among them, if it were the one to find this fault.
    let authority = fs::read_to_string(at.join("ca.pem")).unwrap();
    fs::write(at.join("north/ca.pem"), authority + "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n")
        .unwrap();
    fs::write(&path, &config).unwrap();
    rti.gateway.process.signal("HUP");
    rti.gateway.process.line_with("north/ca.pem");
    let keys = ["user.key", "north/site.key"].map(|name| first_line_of_key(&at.join(name)));
    shown += &rti.gateway.stop("TERM").1;
    // The last is how any PEM text starts in base64, which is how Zenoh is given the site's key.
    [SECRET, &keys[0], &keys[1], "LS0tLS1CRUdJTi"].iter().for_each(|secret| assert_hidden(secret, &shown));
}
