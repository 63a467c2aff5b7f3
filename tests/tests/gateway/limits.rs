//! What is too long or too deep is refused at once and by name, by a program that has little memory and time.

use std::fs::{self, File};
use std::io::{Cursor, Write};
use std::path::Path;
use std::process::Command;

use serde_json::json;
use simfed_bridges::hla::messages::{Call, FomModule};
use simfed_tests::hla::{HlaGateway, module};
use simfed_tests::*;

/// The program with 256 MiB of memory, 20 s of processor time, and the usual 1,024 open files.
pub fn capped() -> Command {
    let mut command = Command::new("sh");
    command.args(["-ec", "ulimit -d 262144; ulimit -t 20; ulimit -Sn 1024; exec \"$@\"", "sh"]).arg(program());
    command
}

pub fn capped_gateway(config: &str) -> HlaGateway {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("simfed.toml"), format!("[http]\nlisten = '127.0.0.1:0'\n{config}")).unwrap();
    HlaGateway::adopt(Running::start(capped().args(["run", "simfed.toml"]).current_dir(&folder)), folder)
}

#[track_caller]
fn assert_refused(folder: &Path, line: &str, cause: &str) {
    let (status, log) = Running::start(capped().current_dir(folder).args(line.split(' '))).finish();
    assert!(status.code() == Some(2) && log.contains(cause) && log.len() < 1000, "{line}: {status} {log}");
}

#[track_caller]
fn assert_invalid(folder: &Path, config: &str, cause: &str) {
    fs::write(folder.join("simfed.toml"), config).unwrap();
    assert_refused(folder, "validate simfed.toml", cause);
}

fn nested(opening: &str) -> String {
    opening.repeat(50_000)
}

#[test]
fn a_huge_or_endless_file_is_refused_wherever_one_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let (at, longer) = (folder.path(), |bytes: usize| format!("longer than {bytes} bytes"));
    for name in ["huge.luau", "ca.pem"] {
        File::create(at.join(name)).unwrap().set_len(64 << 30).unwrap();
    }
    for file in ["huge.luau", "/dev/zero"] {
        for line in
            ["validate FILE", "keys user --show FILE", "subtree save it --gateway 127.0.0.1:0 --token-file FILE"]
        {
            assert_refused(at, &line.replace("FILE", file), &longer(8 << 20));
        }
        for (config, most) in [
            ("foms = ['FILE']", 32 << 20),
            ("[http]\ntoken_file = 'FILE'", 8 << 20),
            ("[rights]\nkey_file = 'FILE'", 8 << 20),
            ("[federation]\ngroup = '239.7.7.7:1'\nkey_file = 'FILE'", 8 << 20),
            ("[hla]\ncertificate = 'FILE'\nprivate_key = 'FILE'", 8 << 20),
        ] {
            assert_invalid(at, &config.replace("FILE", file), &longer(most));
        }
    }
    assert_invalid(at, "siso = 'huge.luau'", &longer(128 << 20));
    assert_invalid(at, "[scripts]\nfolder = '.'", &longer(256 << 10));
    assert_invalid(at, "[sites]\nlisten = 'tls/127.0.0.1:0'\nkeys = '.'", &longer(8 << 20));
    assert_refused(at, "keys site north --ca .", &longer(8 << 20));
    assert_refused(at, "subtree load huge.luau --gateway 127.0.0.1:0", &longer(256 << 20));
}

#[test]
fn deep_nesting_is_refused_in_every_kind_of_file() {
    let folder = tempfile::tempdir().unwrap();
    let at = folder.path();
    for toml in [format!("a = {}", nested("[")), format!("a = {}", nested("{a=")), format!("{}a = 1", nested("a."))] {
        assert_invalid(at, &toml, "max recursion depth");
    }
    for filter in [nested("("), nested("not ")] {
        assert_invalid(at, &format!("[[dis]]\nlisten = '127.0.0.1:0'\naccept = '{filter}'"), "nests at most 64 deep");
    }
    fs::write(at.join("deep.xml"), format!("<objectModel>{}", nested("<a>"))).unwrap();
    assert_invalid(at, "foms = ['deep.xml']", "nest at most 64 deep");
    for script in ["(", "{", "a+", "a..", "f(", "-a^"].map(|it| format!("return {}1", nested(it))) {
        fs::write(at.join("deep.luau"), script).unwrap();
        assert_invalid(at, "[scripts]\nfolder = '.'", "recursion depth");
    }
    let object = r#"{"simfed_subtree": 1, "objects": [{"id": "a", "class": "Node", "attributes": {"a": "#;
    fs::write(at.join("deep.json"), format!("{object}{}{}}}}}]}}", nested("["), nested("]"))).unwrap();
    assert_refused(at, "subtree load deep.json --gateway 127.0.0.1:0", "recursion limit");
}

#[test]
fn a_gzipped_capture_is_never_unpacked_whole() {
    let gzip = |bytes: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(bytes).and(encoder.finish()).unwrap()
    };
    let words = |words: &[u32]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<_>>();
    let (header, megabyte) = (gzip(&words(&[0xa1b2_c3d4, 0x4_0002, 0, 0, 1 << 30, 1])), gzip(&vec![0; 1 << 20]));
    let frame = |megabytes: u32| {
        [gzip(&words(&[1, 0, megabytes << 20, megabytes << 20])), megabyte.repeat(megabytes as usize)].concat()
    };
    let folder = tempfile::tempdir().unwrap();
    // Each holds more than the program has room for.
    for (frames, words) in [(frame(4).repeat(70), "Frames     70"), (frame(1000), "a record claims")] {
        fs::write(folder.path().join("bomb.pcap.gz"), [&header[..], &frames].concat()).unwrap();
        let output = capped().current_dir(&folder).args(["inspect", "bomb.pcap.gz"]).output().unwrap();
        let said = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert!(output.status.success() && said.contains(words), "{} {said}", output.status);
    }
}

/// A ZIP archive whose one entry unpacks to a gigabyte of spaces.
fn zip_bomb() -> Vec<u8> {
    // A full flush ends on a byte and forgets what came before, so the piece can be repeated.
    let (mut deflater, mut piece) =
        (flate2::Compress::new(flate2::Compression::fast(), false), Vec::with_capacity(1 << 20));
    deflater.compress_vec(&vec![b' '; 1 << 20], &mut piece, flate2::FlushCompress::Full).unwrap();
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let stored = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    archive.start_file("bomb.xml", stored).unwrap();
    archive.write_all(&piece.repeat(1024)).unwrap();
    let mut bytes = archive.finish().unwrap().into_inner();
    // Both headers now call the stored bytes deflated, and a gigabyte long.
    let central = bytes.windows(4).rposition(|it| it == b"PK\x01\x02").unwrap();
    for method in [8, central + 10] {
        bytes[method] = 8;
        bytes[method + 14..][..4].copy_from_slice(&(1u32 << 30).to_le_bytes());
    }
    bytes
}

#[test]
fn a_gateway_refuses_bombs_and_deep_nesting_from_its_clients_and_goes_on() {
    let rti = capped_gateway("[hla]\nlisten = '127.0.0.1:0'");
    let (gateway, mut federate) = (&rti.gateway, rti.connect());
    let deep_xml = format!("<objectModel>{}", nested("<a>"));
    for (module, cause) in [(FomModule::Compressed(zip_bomb()), "longer than"), (module(&deep_xml), "64 deep")] {
        let create = Call::CreateFederationExecution { federation: "bomb".into(), module };
        let details = federate.fails(create, "ErrorReadingFOM");
        assert!(details.contains(cause), "{details}");
    }

    let entities: String = (1..30).map(|n| format!("<!ENTITY e{n} '&e{0};&e{0};&e{0};'>", n - 1)).collect();
    let laughs = format!("<!DOCTYPE a [<!ENTITY e0 'ha'>{entities}]><objectModel>&e29;</objectModel>");
    let deep_json = format!(r#"{{"class": "Node", "attributes": {{"a": {}"#, nested("["));
    for (method, path, body, cause) in [
        ("POST", "/api/modules", &*deep_xml, "64 deep"),
        ("POST", "/api/modules", &laughs, "line 1"),
        ("POST", "/api/objects", &deep_json, "recursion limit"),
        ("GET", &format!("/api/entities?filter={}", nested("(")), "", "64 deep"),
    ] {
        let (status, answer) = gateway.request(method, path, body.as_bytes());
        assert!(status == 400 && answer.contains(cause), "{status} {answer}");
    }

    let mut client = JsonFederate::join(gateway, "deep");
    client.socket.send(nested("[").into()).unwrap();
    let reply = client.next("reply").to_string();
    assert!(reply.contains("recursion limit"), "{reply}");
    // Only the head of a frame of a gigabyte.
    client.socket.get_mut().write_all(&[&[0x81, 0xff][..], &(1u64 << 30).to_be_bytes(), &[0; 4]].concat()).unwrap();
    let farewell = std::iter::repeat_with(|| client.socket.read().unwrap()).find(|it| it.is_close()).unwrap();
    assert!(farewell.to_string().contains("too long"), "{farewell}");

    federate.join("simfed", "still here", []);
    gateway.create(json!({"class": "Node"}));
}
